//! cuSOLVER's handles, which any stream can borrow for a call.
//!
//! A handle has memory that its calls share, so its work is ordered like that on an array. None is ever destroyed:
//! that would wait for the whole device. A graph keeps the handle that its calls were captured with.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use cuarray_sys::cusolver::{self, LIBRARY, cusolverDnHandle_t};
use parking_lot::Mutex;

use crate::base::error::ensure;
use crate::driver::{Context, Handle};
use crate::runtime::{Access, Buffer, Intent, RawArray, capture};
use crate::{DType, Result, Stream};

/// With this many handles busy on a device, a stream waits for one. Each takes about 100 MB.
const MAX_BUSY: usize = 16;

/// Oldest first.
static SPARE: Mutex<VecDeque<(Handle<cusolverDnHandle_t>, Arc<Buffer>)>> = Mutex::new(VecDeque::new());

thread_local! {
    /// The handles of this thread's graphs, one for each device. No direct call may use one, as the streams inside it
    /// stay in a capture until that ends.
    static CAPTURED: RefCell<Vec<Weak<Solver>>> = const { RefCell::new(Vec::new()) };
}

pub struct Solver {
    handle: Handle<cusolverDnHandle_t>,
    token: Arc<Buffer>,
}

fn check(context: &Context, function: &str, status: u32) -> Result<()> {
    context.check_library(&LIBRARY, function, status, cusolver::CUSOLVER_STATUS_ALLOC_FAILED)
}

impl Solver {
    /// The work must declare [`Solver::accesses`].
    pub fn for_work_on(stream: &Stream) -> Result<Arc<Solver>> {
        let unused = || Solver::spare(stream).map_or_else(|| Solver::new(stream), Ok).map(Arc::new);
        if !capture::is_active() {
            return unused();
        }
        CAPTURED.with_borrow_mut(|captured| {
            captured.retain(|solver| solver.strong_count() > 0);
            let kept = captured.iter().filter_map(Weak::upgrade).find(|solver| solver.token.device == stream.device());
            kept.map_or_else(|| unused().inspect(|solver| captured.push(Arc::downgrade(solver))), Ok)
        })
    }

    /// Has a routine submit its work to `stream`.
    pub fn call(&self, stream: &Stream, name: &str, routine: impl FnOnce(cusolverDnHandle_t) -> u32) -> Result<()> {
        let (queue, context) = (stream.gpu_queue(), stream.gpu_queue().context);
        // SAFETY: both handles are live.
        let status = context.enter(|| unsafe { cusolver::cusolverDnSetStream(self.raw(), queue.raw()) });
        check(context, "cusolverDnSetStream", status)?;
        check(context, name, context.enter(|| queue.in_turn(|| routine(self.raw()))))
    }

    /// A workspace of the bytes that `size` asks for.
    pub fn workspace(
        &self,
        stream: &Stream,
        name: &str,
        size: impl FnOnce(cusolverDnHandle_t, &mut usize) -> u32,
    ) -> Result<RawArray> {
        let (context, mut bytes) = (stream.gpu_queue().context, 0);
        check(context, name, context.enter(|| size(self.raw(), &mut bytes)))?;
        ensure!(bytes <= isize::MAX as usize, Shape, "{name}: the matrix is too large for cuSOLVER");
        RawArray::new(stream, &[bytes], DType::U8)
    }

    fn spare(stream: &Stream) -> Option<Solver> {
        let mut spare = SPARE.lock();
        let places: Vec<_> = (0..spare.len()).filter(|&place| spare[place].1.device == stream.device()).collect();
        let free = places.iter().rfind(|&&place| spare[place].1.is_free_for(Some(stream)));
        let (handle, token) = spare.remove(*free.or(places.first().filter(|_| places.len() >= MAX_BUSY))?)?;
        Some(Solver { handle, token })
    }

    fn new(stream: &Stream) -> Result<Solver> {
        let (context, mut raw) = (stream.gpu_queue().context, std::ptr::null_mut());
        // SAFETY: the pointer is to a live handle.
        let mut create = || context.alone(|| unsafe { cusolver::cusolverDnCreate(&mut raw) });
        context.new_handle(&LIBRARY, || check(context, "cusolverDnCreate", create()))?;
        context.finish_setup()?;
        Ok(Solver { handle: Handle(raw), token: Buffer::token(stream.device()) })
    }

    fn raw(&self) -> cusolverDnHandle_t {
        self.handle.0
    }

    /// Those of a call that modifies `arrays`.
    pub fn accesses<'a>(&'a self, arrays: &[&'a RawArray], workspace: &'a RawArray) -> Vec<Access<'a>> {
        let own = [workspace.write(), Access::whole(&self.token, Intent::Overwrite)];
        arrays.iter().map(|array| array.modify()).chain(own).collect()
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        SPARE.lock().push_back((self.handle, self.token.clone()));
    }
}
