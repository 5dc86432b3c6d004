//! Graphs and loops.

use std::ffi::c_void;

use cuarray::{CuScalar, CuTensor, Graph, Result};

use crate::array::{alias, cuarray_array, new_array};
use crate::device::{cuarray_stream, stream_of};
use crate::status::*;

/// Captured work, and every array that it touches. Writing to one of those gives the graph a new input.
pub struct cuarray_graph(Graph);

/// Records, without running them, the calls that `work` makes on this thread. Arrays that it makes have no values
/// until the first replay, and reading one is an error. If `work` returns another status than `CUARRAY_OK`, so does this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_capture(
    stream: *const cuarray_stream,
    work: Option<unsafe extern "C" fn(context: *mut c_void) -> cuarray_status>,
    context: *mut c_void,
    out: *mut *mut cuarray_graph,
) -> cuarray_status {
    with_callbacks(|outcome| {
        handle(out, || {
            let work = work.ok_or_else(|| bad_argument("`work` is null"))?;
            Ok(cuarray_graph(stream_of(stream)?.capture(|| outcome(work(context)))?.0))
        })
    })
}

/// One step of a loop. `step` is an `i64` scalar that counts from zero: read it, but do not write, free or keep it.
pub type cuarray_body =
    Option<unsafe extern "C" fn(step: *const cuarray_array, context: *mut c_void) -> cuarray_status>;

/// Runs `body` for `count` steps. It is only called until it has given the same work twice, and that work is replayed.
/// So what changes from step to step must be in arrays, and it can do only what `cuarray_capture` allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_loop(
    stream: *const cuarray_stream,
    count: usize,
    body: cuarray_body,
    context: *mut c_void,
) -> cuarray_status {
    with_callbacks(|outcome| {
        guard(|| {
            let body = body.ok_or_else(|| bad_argument("`body` is null"))?;
            stream_of(stream)?.repeat(count, |step| outcome(body(&lent(step), context)))
        })
    })
}

/// Like `cuarray_loop`, until a step leaves the `bool` scalar `done` true, or for `max_steps`. Writes a new `i64` scalar
/// of the steps that were taken. The device decides, so the call does not wait, unless the driver is older than 550,
/// there is no NVRTC, or a step has over 16,384 launches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_loop_until(
    stream: *const cuarray_stream,
    max_steps: usize,
    body: cuarray_body,
    context: *mut c_void,
    done: *const cuarray_array,
    steps: *mut *mut cuarray_array,
) -> cuarray_status {
    with_callbacks(|outcome| {
        new_array(steps, || {
            let body = body.ok_or_else(|| bad_argument("`body` is null"))?;
            let done: CuTensor<bool> = alias(done)?.into_typed()?;
            let step = |step: &_| outcome(body(&lent(step), context)).map(|()| &done);
            Ok(stream_of(stream)?.repeat_until(max_steps, step)?.into_untyped())
        })
    })
}

unsafe fn lent(step: &CuScalar<i64>) -> cuarray_array {
    cuarray_array(step.alias().into_untyped())
}

/// Gives `call` a function that turns a callback's status into a result. A callback's failure is what is returned.
fn with_callbacks(call: impl FnOnce(&mut dyn FnMut(cuarray_status) -> Result<()>) -> cuarray_status) -> cuarray_status {
    let mut theirs = CUARRAY_OK;
    let ours = call(&mut |status| {
        theirs = status;
        if status == CUARRAY_OK { Ok(()) } else { Err(bad_argument(last_message())) }
    });
    if theirs == CUARRAY_OK { ours } else { theirs }
}

pub fn last_message() -> String {
    // The message lives until this thread's next failure.
    unsafe { std::ffi::CStr::from_ptr(cuarray_last_error()) }.to_string_lossy().into_owned()
}

/// Runs the work, with new random numbers: on a stream of the same device, or with null the one that it was captured on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_graph_replay(
    graph: *const cuarray_graph,
    stream: *const cuarray_stream,
) -> cuarray_status {
    guard(|| {
        let graph = &borrow(graph, "graph")?.0;
        if stream.is_null() { graph.replay() } else { graph.replay_on(stream_of(stream)?) }
    })
}

/// Frees a graph, or with null nothing. Replays that have begun go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_graph_free(graph: *mut cuarray_graph) {
    free(graph);
}
