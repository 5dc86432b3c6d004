//! cuBLAS handles, which belong to the context and are lent for one call at a time.
//! None is ever destroyed: that would wait for the whole device.

use std::ptr::null_mut;

use cuarray_sys::cublas;

use super::{Context, Handle, Queue};
use crate::Result;

pub struct Blas(Handle<cublas::cublasHandle_t>);

pub fn check(context: &Context, function: &str, status: cublas::cublasStatus_t) -> Result<()> {
    context.check_library(&cublas::LIBRARY, function, status, cublas::CUBLAS_STATUS_ALLOC_FAILED)
}

fn take(context: &Context) -> Result<Blas> {
    if let Some(spare) = context.spare_blas.lock().pop() {
        return Ok(spare);
    }
    let mut raw = null_mut();
    // SAFETY: the pointer is to a live handle.
    let create = || check(context, "cublasCreate", context.enter(|| unsafe { cublas::cublasCreate_v2(&mut raw) }));
    context.new_handle(&cublas::LIBRARY, create)?;
    let mode = cublas::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    // SAFETY: the handle is live.
    check(context, "cublasSetMathMode", context.enter(|| unsafe { cublas::cublasSetMathMode(raw, mode) }))?;
    Ok(Blas(Handle(raw)))
}

/// Runs `work` with a handle that submits to `queue`. With a workspace of ours, the handle keeps
/// nothing between calls, and a captured call allocates nothing.
///
/// # Safety
/// The workspace must be device memory, aligned to 256 bytes and ordered for writing on `queue`.
pub unsafe fn with_handle(
    queue: &Queue,
    (workspace, bytes): (usize, usize),
    work: impl FnOnce(cublas::cublasHandle_t) -> Result<()>,
) -> Result<()> {
    let context = queue.context;
    let blas = take(context)?;
    let raw = blas.0.0;
    // SAFETY: the handles are live and ours alone; the workspace is the caller's promise.
    let result = context.enter(|| unsafe {
        check(context, "cublasSetStream", cublas::cublasSetStream_v2(raw, queue.raw()))?;
        check(context, "cublasSetWorkspace", cublas::cublasSetWorkspace_v2(raw, workspace as _, bytes))?;
        queue.in_turn(|| work(raw))
    });
    context.spare_blas.lock().push(blas);
    result
}
