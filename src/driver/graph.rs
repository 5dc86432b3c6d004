//! Instantiated CUDA graphs.

use std::ptr::null_mut;

use cuarray_sys::driver as cuda;

use super::stalls::IS_CAPTURING;
use super::{Context, Handle, Queue, call};
use crate::Result;

pub struct Executable {
    context: &'static Context,
    raw: Handle<cuda::CUgraphExec>,
}

impl Executable {
    /// Captures what `work` submits to `origin`, which must be private, and to the queues that it forks and joins.
    pub fn capture(origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Executable> {
        let context = origin.context;
        let (mut graph, mut raw) = (null_mut(), null_mut());
        let capturing = context.capturing.read();
        // SAFETY: the handles are live, and the capture is ended and its graph destroyed on every path.
        unsafe {
            // Relaxed, so that other threads' calls stay legal, as does loading cuBLAS's kernels here.
            call!(context, cuStreamBeginCapture_v2(origin.raw(), cuda::CU_STREAM_CAPTURE_MODE_RELAXED))?;
            IS_CAPTURING.set(true);
            let submitted = work();
            IS_CAPTURING.set(false);
            let ended = call!(context, cuStreamEndCapture(origin.raw(), &mut graph));
            drop(capturing);
            let instantiate = || call!(context, cuGraphInstantiateWithFlags(&mut raw, graph, 0));
            let built = submitted.and(ended).and_then(|()| context.with_room(instantiate));
            if !graph.is_null() {
                let _ = call!(context, cuGraphDestroy(graph));
            }
            built.map(|()| Executable { context, raw: Handle(raw) })
        }
    }

    /// # Safety
    /// The captured work's memory must be valid, and ordered for `queue`.
    pub unsafe fn launch(&mut self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller's; `&mut` keeps other threads from the graph.
        queue.in_turn(|| unsafe { call!(self.context, cuGraphLaunch(self.raw.0, queue.raw())) })
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the driver lets pending launches finish.
        let _ = unsafe { call!(self.context, cuGraphExecDestroy(self.raw.0)) };
    }
}
