//! Capturing CUDA graphs, and instantiating them.

use std::ptr::{null, null_mut};

use cuarray_sys::driver as cuda;
use smallvec::SmallVec;

use super::stalls::IS_CAPTURING;
use super::{Context, Function, Geometry, Handle, Queue, call};
use crate::Result;

pub type Nodes = SmallVec<[cuda::CUgraphNode; 2]>;

/// So that other threads' calls stay legal, as does loading cuBLAS's kernels during a capture.
const RELAXED: cuda::CUstreamCaptureMode = cuda::CU_STREAM_CAPTURE_MODE_RELAXED;

pub struct Executable {
    context: &'static Context,
    raw: Handle<cuda::CUgraphExec>,
}

impl Executable {
    /// Captures what `work` submits to `origin`, which must be private.
    pub fn capture(origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Executable> {
        let context = origin.context;
        let (mut graph, mut raw) = (null_mut(), null_mut());
        let capturing = context.capturing.read();
        // SAFETY: the handles are live, and the capture is ended and its graph destroyed on every path.
        unsafe {
            call!(context, cuStreamBeginCapture_v2(origin.raw(), RELAXED))?;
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

/// For a private queue that is being captured.
impl Queue {
    /// The nodes that the next work will follow.
    pub fn last_captured(&self) -> Result<Nodes> {
        self.captured().map(|(_, nodes)| nodes)
    }

    fn captured(&self) -> Result<(cuda::CUgraph, Nodes)> {
        let (mut status, mut graph, mut nodes, mut count) = (0, null_mut(), null(), 0);
        // SAFETY: the pointers are to live values, and the list lasts until the next call on the queue.
        unsafe {
            let (context, raw) = (self.context, self.raw());
            call!(
                context,
                cuStreamGetCaptureInfo_v2(raw, &mut status, null_mut(), &mut graph, &mut nodes, &mut count)
            )?;
            Ok((graph, (0..count).map(|place| nodes.add(place).read()).collect()))
        }
    }

    /// Has the next work follow these nodes alone.
    ///
    /// # Safety
    /// They must be of the graph that is being captured.
    pub unsafe fn capture_after(&self, mut nodes: Nodes) -> Result<()> {
        // The driver refuses a node that is listed twice.
        nodes.sort_unstable();
        nodes.dedup();
        let (count, set) = (nodes.len(), cuda::CU_STREAM_SET_CAPTURE_DEPENDENCIES);
        // SAFETY: the caller's.
        unsafe { call!(self.context, cuStreamUpdateCaptureDependencies(self.raw(), nodes.as_mut_ptr(), count, set)) }
    }

    /// Adds a loop of what `body` submits to `inner`, another private queue. It runs while the byte at `flag` is not zero.
    ///
    /// # Safety
    /// `setter` must be a kernel that takes a condition and that address, which must be valid whenever the graph runs.
    pub unsafe fn capture_while(
        &self,
        setter: Function,
        flag: usize,
        inner: &Queue,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (context, (graph, _), mut handle) = (self.context, self.captured()?, 0);
        // SAFETY: the caller's; the handles are live, and the inner capture is ended on every path.
        unsafe {
            call!(context, cuGraphConditionalHandleCreate(&mut handle, graph, context.raw(), 0, 0))?;
            let set = |queue: &Queue| {
                let one = Geometry { blocks: [1; 3], threads: [1; 3], shared_bytes: 0, cluster: 1 };
                let (mut handle, mut flag) = (handle, flag);
                setter.launch(queue, &one, &mut [(&raw mut handle).cast(), (&raw mut flag).cast()])
            };
            // A default value would hold only for a launch's first run of the node, and an outer loop runs it again.
            set(self)?;

            let (type_, ctx) = (cuda::CU_GRAPH_COND_TYPE_WHILE, context.raw());
            let mut params =
                cuda::CUgraphNodeParams { type_: cuda::CU_GRAPH_NODE_TYPE_CONDITIONAL, ..Default::default() };
            params.__bindgen_anon_1.conditional =
                cuda::CUDA_CONDITIONAL_NODE_PARAMS { handle, type_, size: 1, phGraph_out: null_mut(), ctx };
            let (before, mut node) = (self.last_captured()?, null_mut());
            call!(context, cuGraphAddNode(&mut node, graph, before.as_ptr(), before.len(), &mut params))?;
            self.capture_after(Nodes::from_slice(&[node]))?;

            let mut inner_graph = params.__bindgen_anon_1.conditional.phGraph_out.read();
            call!(context, cuStreamBeginCaptureToGraph(inner.raw(), inner_graph, null(), null(), 0, RELAXED))?;
            let submitted = body().and_then(|()| set(inner));
            submitted.and(call!(context, cuStreamEndCapture(inner.raw(), &mut inner_graph)))
        }
    }
}
