//! Keeps other threads out of NVIDIA's libraries while the process exits, which destroys the libraries' globals.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// The status that a function returns when another thread is ending the process.
pub const EXITING: u32 = 0x7fff_fffe;

/// The calls that are in a library, and the bit that lets no more in.
static CALLS: AtomicUsize = AtomicUsize::new(0);
const CLOSED: usize = 1 << (usize::BITS - 1);
static CLOSED_AT: OnceLock<Instant> = OnceLock::new();
/// The process that made those calls. A forked child has their count, but not their threads.
static CALLER: AtomicU32 = AtomicU32::new(0);

/// How long an exit waits for a call. A compilation can take many seconds, and a wait for a kernel for ever.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a refused call is held. The process is usually gone by then, unless its exit waits for that thread.
const HOLD: Duration = Duration::from_secs(2);

thread_local! {
    static IS_ENDING_THE_PROCESS: Cell<bool> = const { Cell::new(false) };
    static IS_IN_A_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Makes a call into a library, which the process's exit waits for. Once that has begun, gives [`EXITING`] instead.
/// Calls inside `call` count as a part of it, which makes them cheaper.
#[inline]
pub fn unless_exiting(call: impl FnOnce() -> u32) -> u32 {
    if IS_IN_A_CALL.replace(true) {
        return call();
    }
    let is_let_in = CALLS.fetch_add(1, Ordering::Acquire) < CLOSED || IS_ENDING_THE_PROCESS.get();
    let status = is_let_in.then(call);
    CALLS.fetch_sub(1, Ordering::Release);
    IS_IN_A_CALL.set(false);
    status.unwrap_or_else(refuse)
}

#[cold]
fn refuse() -> u32 {
    std::thread::sleep(HOLD.saturating_sub(CLOSED_AT.wait().elapsed()));
    EXITING
}

extern "C" fn close() {
    IS_ENDING_THE_PROCESS.set(true);
    let start = CLOSED_AT.get_or_init(Instant::now);
    CALLS.fetch_or(CLOSED, Ordering::AcqRel);
    let are_ours = CALLER.load(Ordering::Relaxed) == std::process::id();
    while are_ours && CALLS.load(Ordering::Acquire) != CLOSED && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Opens a library. Exit handlers run last first, so the one that this adds comes before those of its globals.
pub(crate) fn opening<R>(open: impl FnOnce() -> R) -> R {
    CALLER.store(std::process::id(), Ordering::Relaxed);
    let opened = open();
    // SAFETY: the handler has no preconditions.
    unsafe { libc::atexit(close) };
    opened
}

/// A library also adds exit handlers while it works, and those come before ours. The main thread's destructors come
/// before any handler, so it gets one when the program is loaded.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    struct CloseOnDrop;
    impl Drop for CloseOnDrop {
        fn drop(&mut self) {
            close();
        }
    }
    thread_local!(static ON_EXIT: CloseOnDrop = const { CloseOnDrop });

    extern "C" fn on_load() {
        // SAFETY: the call has no preconditions. Only the main thread has the process's number.
        if unsafe { libc::syscall(libc::SYS_gettid) } == std::process::id().into() {
            CALLER.store(std::process::id(), Ordering::Relaxed);
            ON_EXIT.with(|_| ());
        }
    }
    on_load
};
