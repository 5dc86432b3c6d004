//! Compiling kernels side by side, on threads of their own. Those never touch the device: loading code stalls it.
//!
//! NVRTC must not be at work while the process exits or forks. So a thread that ends first finishes the compilations
//! that it has started, which also puts them in the disk cache, and a fork finishes them all.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;

/// A thread that has started this many unfinished compilations waits for its oldest, which bounds the wait at its end.
const MAX_BACKLOG: usize = 32;
const MAX_WORKERS: usize = 8;
/// NVRTC recurses deeply. A main thread usually has this much.
const STACK_BYTES: usize = 8 << 20;

pub struct Compilation {
    image: OnceLock<Result<Vec<u8>>>,
    compile: Box<dyn Fn() -> Result<Vec<u8>> + Send + Sync>,
}

/// Compilations that may be unfinished, oldest first.
#[derive(Default)]
struct Backlog(VecDeque<Arc<Compilation>>);

impl Backlog {
    fn add(&mut self, compilation: &Arc<Compilation>) {
        self.0.retain(|earlier| !earlier.is_finished());
        self.0.push_back(compilation.clone());
    }
}

/// Windows ends the other threads before it runs this, so the wait would never be over.
#[cfg(unix)]
impl Drop for Backlog {
    fn drop(&mut self) {
        // The workers start from the other end.
        self.0.iter().rev().for_each(|compilation| _ = compilation.finish());
    }
}

thread_local! {
    static OWN: RefCell<Backlog> = RefCell::default();
}

/// Those of every thread.
static ALL: Mutex<Backlog> = Mutex::new(Backlog(VecDeque::new()));

/// The process that has the workers. A forked child has only copies of their compilations.
#[cfg(unix)]
static OWNER: LazyLock<u32> = LazyLock::new(std::process::id);

#[cfg(unix)]
extern "C" fn before_a_fork() {
    if *OWNER == std::process::id() {
        let all = Backlog(ALL.lock().0.clone());
        drop(all);
    }
}

/// `None` if the system has no threads to give.
fn workers() -> Option<&'static ThreadPool> {
    static WORKERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        #[cfg(unix)]
        // SAFETY: the handler has no preconditions.
        unsafe {
            LazyLock::force(&OWNER);
            libc::pthread_atfork(Some(before_a_fork), None, None)
        };
        // One core is left to the program.
        let count = std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, MAX_WORKERS);
        let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
        builder.thread_name(|number| format!("cuarray-nvrtc-{number}")).build().ok()
    });
    WORKERS.as_ref()
}

impl Compilation {
    /// It runs once [started](Self::start), or else when it is [finished](Self::finish).
    pub fn new(compile: impl Fn() -> Result<Vec<u8>> + Send + Sync + 'static) -> Arc<Compilation> {
        Arc::new(Compilation { image: OnceLock::new(), compile: Box::new(compile) })
    }

    pub fn start(self: &Arc<Self>) {
        let add = |own: &RefCell<Backlog>| {
            let mut own = own.borrow_mut();
            own.add(self);
            (own.0.len() > MAX_BACKLOG).then(|| own.0[0].clone())
        };
        // A thread that is ending could no longer wait for it.
        let (Some(workers), Ok(oldest)) = (workers(), OWN.try_with(add)) else {
            self.finish();
            return;
        };
        ALL.lock().add(self);
        let this = self.clone();
        // As one call, so that another thread's exit lets it write to the disk cache too.
        workers.spawn(move || _ = cuarray_sys::unless_exiting(|| this.finish().is_err().into()));
        oldest.iter().for_each(|oldest| _ = oldest.finish());
    }

    pub fn is_finished(&self) -> bool {
        self.image.get().is_some()
    }

    /// Compiles on this thread, unless another has begun to.
    pub fn finish(&self) -> &Result<Vec<u8>> {
        self.image.get_or_init(&self.compile)
    }

    /// For an image that the disk cache had.
    pub fn skip(&self, image: Vec<u8>) {
        _ = self.image.set(Ok(image));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use super::*;

    fn slow(runs: &Arc<AtomicUsize>) -> Arc<Compilation> {
        let runs = runs.clone();
        let compilation = Compilation::new(move || {
            std::thread::sleep(Duration::from_millis(5));
            Ok(vec![runs.fetch_add(1, Ordering::Relaxed) as u8])
        });
        compilation.start();
        compilation
    }

    #[test]
    fn each_runs_once_and_the_backlog_is_bounded() {
        let runs = Arc::default();
        let all: Vec<_> = (0..3 * MAX_BACKLOG).map(|_| slow(&runs)).collect();
        assert!(all.iter().filter(|one| !one.is_finished()).count() <= MAX_BACKLOG);
        assert!(all.iter().all(|one| one.finish().is_ok()));
        assert_eq!(runs.load(Ordering::Relaxed), all.len());
    }

    #[test]
    #[cfg(unix)]
    fn a_thread_that_ends_finishes_its_own() {
        let all = std::thread::spawn(|| [(); 20].map(|()| slow(&Arc::default()))).join().unwrap();
        assert!(all.iter().all(|one| one.is_finished()));
    }

    #[test]
    #[cfg(unix)]
    fn a_fork_finishes_them_first() {
        let all = [(); 20].map(|()| slow(&Arc::default()));
        // SAFETY: the child only reads some flags and exits.
        unsafe {
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                libc::_exit(all.iter().any(|one| !one.is_finished()).into());
            }
            assert!(libc::waitpid(child, &mut status, 0) == child && status == 0);
        }
    }
}
