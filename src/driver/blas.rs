//! cuBLAS's GEMM, and its handles, which belong to the context and are lent for one call at a time.
//! None is ever destroyed: that would wait for the whole device.

use std::ffi::c_void;
use std::ptr::null_mut;

use cuarray_sys::cublas;
use parking_lot::Mutex;

use super::{Context, Handle, Queue};
use crate::{DType, Result};

/// The workspace that NVIDIA advises. With less, even some small products take a hundred times as long.
pub const ADVISED_WORKSPACE: usize = 32 << 20;

pub struct Blas {
    handle: Handle<cublas::cublasHandle_t>,
    /// The queue's number and the workspace, if the handle is known to have them. Setting them takes microseconds.
    setting: Option<(usize, (usize, usize))>,
}

pub fn check(context: &Context, function: &str, status: cublas::cublasStatus_t) -> Result<()> {
    context.check_library(&cublas::LIBRARY, function, status, cublas::CUBLAS_STATUS_ALLOC_FAILED)
}

fn take(context: &Context, spares: &Mutex<Vec<Blas>>) -> Result<Blas> {
    if let Some(spare) = spares.lock().pop() {
        return Ok(spare);
    }
    let mut raw = null_mut();
    // SAFETY: the pointer is to a live handle.
    let create = || check(context, "cublasCreate", context.enter(|| unsafe { cublas::cublasCreate_v2(&mut raw) }));
    context.new_handle(&cublas::LIBRARY, create)?;
    let mode = cublas::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    // SAFETY: the handle is live.
    check(context, "cublasSetMathMode", context.enter(|| unsafe { cublas::cublasSetMathMode(raw, mode) }))?;
    Ok(Blas { handle: Handle(raw), setting: None })
}

/// Runs `work` with a handle that submits to `queue`. With a workspace of ours, the handle keeps
/// nothing between calls, and a captured call allocates nothing.
///
/// # Safety
/// The workspace must be device memory, aligned to 256 bytes and ordered for writing on `queue`.
pub unsafe fn with_handle(
    queue: &Queue,
    workspace: (usize, usize),
    work: impl FnOnce(cublas::cublasHandle_t) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller's.
    unsafe { lend(&queue.context.spare_blas, queue, workspace, |handle| queue.in_turn(|| work(handle))) }
}

/// The same for users' code, which may wait. It has handles of its own, so the modes that it sets never reach ours.
///
/// # Safety
/// As for [`with_handle`].
pub unsafe fn with_users_handle<R>(
    queue: &Queue,
    workspace: (usize, usize),
    work: impl FnOnce(cublas::cublasHandle_t) -> R,
) -> Result<R> {
    // SAFETY: the caller's.
    unsafe { lend(&queue.context.users_blas, queue, workspace, |handle| Ok(work(handle))) }
}

unsafe fn lend<R>(
    spares: &Mutex<Vec<Blas>>,
    queue: &Queue,
    (workspace, bytes): (usize, usize),
    work: impl FnOnce(cublas::cublasHandle_t) -> Result<R>,
) -> Result<R> {
    let context = queue.context;
    let mut blas = take(context, spares)?;
    let (raw, setting) = (blas.handle.0, Some((queue.number, (workspace, bytes))));
    // SAFETY: the handles are live and ours alone; the workspace is the caller's promise.
    let result = context.enter(|| unsafe {
        if blas.setting.take() != setting {
            check(context, "cublasSetStream", cublas::cublasSetStream_v2(raw, queue.raw()))?;
            check(context, "cublasSetWorkspace", cublas::cublasSetWorkspace_v2(raw, workspace as _, bytes))?;
        }
        // Users' code may set others.
        blas.setting = setting.filter(|_| std::ptr::eq(spares, &context.spare_blas));
        work(raw)
    });
    spares.lock().push(blas);
    result
}

/// A batch of column-major matrices. Distances are in elements.
#[derive(Clone, Copy)]
pub struct Matrices {
    /// Whether the product takes their transposes.
    pub is_transposed: bool,
    pub leading_dimension: i64,
    pub batch_stride: i64,
    /// Of each column, in bytes.
    pub alignment: usize,
}

impl Matrices {
    pub(super) fn operation(&self) -> cublas::cublasOperation_t {
        if self.is_transposed { cublas::CUBLAS_OP_T } else { cublas::CUBLAS_OP_N }
    }
}

/// `c = alpha a b + beta c`, for `count` matrices.
pub struct Gemm {
    pub operand_type: DType,
    pub result_type: DType,
    pub allows_tf32: bool,
    /// Whether `alpha` and `beta` are in device memory.
    pub has_device_factors: bool,
    /// The rows, the columns and the depth.
    pub sizes: [i64; 3],
    pub count: i64,
    pub a: Matrices,
    pub b: Matrices,
    pub c: Matrices,
}

pub(super) fn data_type(dtype: DType) -> cublas::cudaDataType {
    match dtype {
        DType::I8 => cublas::CUDA_R_8I,
        DType::I32 => cublas::CUDA_R_32I,
        DType::F16 => cublas::CUDA_R_16F,
        DType::BF16 => cublas::CUDA_R_16BF,
        DType::F32 => cublas::CUDA_R_32F,
        DType::F64 => cublas::CUDA_R_64F,
        DType::C32 => cublas::CUDA_C_32F,
        _ => cublas::CUDA_C_64F,
    }
}

impl Gemm {
    pub(super) fn compute_type(&self) -> cublas::cublasComputeType_t {
        match self.operand_type.real() {
            DType::I8 => cublas::CUBLAS_COMPUTE_32I,
            DType::F64 => cublas::CUBLAS_COMPUTE_64F,
            DType::F32 if self.allows_tf32 => cublas::CUBLAS_COMPUTE_32F_FAST_TF32,
            _ => cublas::CUBLAS_COMPUTE_32F,
        }
    }

    /// Takes the addresses of `a`, `b` and `c`, and of `alpha` and `beta` in the type that sums are kept in.
    ///
    /// # Safety
    /// The operands must be as described, and ordered for `queue`. See [`with_handle`] for the workspace, which
    /// has the advised size.
    pub unsafe fn run(&self, queue: &Queue, at: [usize; 3], workspace: usize, factors: [usize; 2]) -> Result<()> {
        let &Gemm { sizes: [m, n, k], count, a, b, c, .. } = self;
        let [lda, ldb, ldc] = [a, b, c].map(|matrices| matrices.leading_dimension);
        let [a_step, b_step, c_step] = [a, b, c].map(|matrices| matrices.batch_stride);
        let (op_a, op_b, [a, b, c]) = (a.operation(), b.operation(), at.map(|address| address as *mut c_void));
        let [alpha, beta] = factors.map(|address| address as *const c_void);
        let [data, c_data] = [self.operand_type, self.result_type].map(data_type);
        let (compute, algorithm) = (self.compute_type(), cublas::CUBLAS_GEMM_DEFAULT);
        #[rustfmt::skip]
        // SAFETY: the caller's.
        let gemm = |handle| unsafe {
            match count {
                1 => cublas::cublasGemmEx_64(
                    handle, op_a, op_b, m, n, k, alpha, a, data, lda, b, data, ldb,
                    beta, c, c_data, ldc, compute, algorithm,
                ),
                _ => cublas::cublasGemmStridedBatchedEx_64(
                    handle, op_a, op_b, m, n, k, alpha, a, data, lda, a_step, b, data, ldb, b_step,
                    beta, c, c_data, ldc, c_step, count, compute, algorithm,
                ),
            }
        };
        let point_to = |handle, mode| {
            // SAFETY: the handle is live.
            let set = || unsafe { cublas::cublasSetPointerMode_v2(handle, mode) };
            if self.has_device_factors { check(queue.context, "cublasSetPointerMode", set()) } else { Ok(()) }
        };
        let work = |handle| {
            point_to(handle, cublas::CUBLAS_POINTER_MODE_DEVICE)?;
            check(queue.context, "cublasGemmEx", gemm(handle)).and(point_to(handle, cublas::CUBLAS_POINTER_MODE_HOST))
        };
        // SAFETY: the caller's.
        unsafe { with_handle(queue, (workspace, ADVISED_WORKSPACE), work) }
    }
}
