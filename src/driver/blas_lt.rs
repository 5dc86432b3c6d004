//! cuBLASLt's GEMM, which can add a residual and a bias, and apply relu, as it stores its result.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use cuarray_sys::cublaslt as lt;
use parking_lot::Mutex;

use super::blas::{ADVISED_WORKSPACE, Gemm, Matrices, data_type};
use super::plans::Owned;
use super::{Context, Handle, Queue};
use crate::{DType, Result};

/// NVIDIA does not say what the relu epilogue does with NaN, and many of its kernels give 0. These families were seen
/// to keep it, on this architecture and with this major and minor version of the library. The tests check that they do.
const FAMILIES_THAT_KEEP_NAN: [u32; 3] = [43, 55, 66];
const CHECKED_ARCHITECTURE: u32 = 90;
const CHECKED_VERSION: [i32; 2] = [13, 1];
/// The heuristics' suggestions that are considered. Later ones may cost more than a pass over the result.
const CANDIDATES: usize = 4;
/// One of the 600 members of `cublasLtMatmulTile_t`.
const TILE_256_BY_128: u32 = 24;
/// A grid's limit, which some kernels put on a batch.
const MAX_BATCH: i64 = 65_535;

type Suggestion = lt::cublasLtMatmulHeuristicResult_t;

/// What makes a GEMM `c = relu(alpha a b + beta residual + bias)`.
pub struct Extras {
    pub residual: Matrices,
    /// Between the batch's biases. Each is a contiguous column, aligned to 16 bytes.
    pub bias_stride: Option<i64>,
    pub has_relu: bool,
    /// Its approximation by tanh, in place of relu.
    pub has_gelu: bool,
}

/// A GEMM with its extras, and the algorithm that the heuristics chose for it.
pub struct FusedGemm {
    handle: Handle<lt::cublasLtHandle_t>,
    /// Each call sets the bias's address in it.
    operation: Mutex<Owned<lt::cublasLtMatmulDesc_t>>,
    /// Of `a`, `b`, the residual and `c`.
    layouts: [Owned<lt::cublasLtMatrixLayout_t>; 4],
    algorithm: lt::cublasLtMatmulAlgo_t,
    /// What the algorithm needs.
    pub workspace_bytes: usize,
}

fn check(context: &Context, function: &str, status: lt::cublasStatus_t) -> Result<()> {
    context.check_library(&lt::LIBRARY, function, status, lt::CUBLAS_STATUS_ALLOC_FAILED)
}

/// Calls a function of the library, and turns its status into a `Result`.
macro_rules! call {
    ($context:expr, $function:ident($($argument:expr),*)) => {
        check($context, stringify!($function), $context.enter(|| lt::$function($($argument),*)))
    };
}

/// Sets some attributes of a descriptor. Each value must have its attribute's type.
macro_rules! set {
    ($context:expr, $function:ident($descriptor:expr), $($attribute:ident = $value:expr),+) => {$(
        let value = $value;
        call!($context, $function($descriptor.raw, lt::$attribute, from_ref(&value).cast(), size_of_val(&value)))?;
    )+};
}

/// Makes a descriptor that is destroyed when it is dropped.
macro_rules! create {
    ($context:expr, $create:ident($($argument:expr),*), $destroy:ident) => {{
        let mut raw = null_mut();
        call!($context, $create(&mut raw $(, $argument)*))?;
        Owned::of(raw, lt::$destroy)
    }};
}

/// The context's one handle, which any thread may use. It is never destroyed: that would wait for the whole device.
fn handle(context: &Context) -> Result<Handle<lt::cublasLtHandle_t>> {
    if let Some(handle) = context.blas_lt.get() {
        return Ok(*handle);
    }
    let mut raw = null_mut();
    // SAFETY: the pointer is to a live handle.
    context.new_handle(&lt::LIBRARY, || unsafe { call!(context, cublasLtCreate(&mut raw)) })?;
    Ok(*context.blas_lt.get_or_init(|| Handle(raw)))
}

fn layout(
    context: &Context,
    gemm: &Gemm,
    of: &Matrices,
    dtype: DType,
    sizes: [i64; 2],
) -> Result<Owned<lt::cublasLtMatrixLayout_t>> {
    let [rows, columns] = if of.is_transposed { [sizes[1], sizes[0]] } else { sizes }.map(|size| size as u64);
    // SAFETY: the pointers are to live values of the attributes' types.
    unsafe {
        let layout = create!(
            context,
            cublasLtMatrixLayoutCreate(data_type(dtype), rows, columns, of.leading_dimension),
            cublasLtMatrixLayoutDestroy
        );
        set!(
            context,
            cublasLtMatrixLayoutSetAttribute(layout),
            CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = gemm.count as i32,
            CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = of.batch_stride
        );
        Ok(layout)
    }
}

fn operation(context: &Context, gemm: &Gemm, extras: &Extras) -> Result<Owned<lt::cublasLtMatmulDesc_t>> {
    let epilogue = match (extras.bias_stride.is_some(), extras.has_relu) {
        (false, _) if extras.has_gelu => lt::CUBLASLT_EPILOGUE_GELU,
        (true, _) if extras.has_gelu => lt::CUBLASLT_EPILOGUE_GELU_BIAS,
        (false, false) => lt::CUBLASLT_EPILOGUE_DEFAULT,
        (false, true) => lt::CUBLASLT_EPILOGUE_RELU,
        (true, false) => lt::CUBLASLT_EPILOGUE_BIAS,
        (true, true) => lt::CUBLASLT_EPILOGUE_RELU_BIAS,
    };
    // SAFETY: the pointers are to live values of the attributes' types.
    unsafe {
        let operation = create!(
            context,
            cublasLtMatmulDescCreate(gemm.compute_type(), data_type(gemm.result_type.wide())),
            cublasLtMatmulDescDestroy
        );
        set!(
            context,
            cublasLtMatmulDescSetAttribute(operation),
            // The modes for the host and the device are 0 and 1.
            CUBLASLT_MATMUL_DESC_POINTER_MODE = i32::from(gemm.has_device_factors),
            CUBLASLT_MATMUL_DESC_TRANSA = gemm.a.operation(),
            CUBLASLT_MATMUL_DESC_TRANSB = gemm.b.operation(),
            CUBLASLT_MATMUL_DESC_EPILOGUE = epilogue,
            CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE = extras.bias_stride.unwrap_or(0)
        );
        Ok(operation)
    }
}

fn preference(context: &Context, gemm: &Gemm, extras: &Extras) -> Result<Owned<lt::cublasLtMatmulPreference_t>> {
    // The other schemes round partial sums to the result's type.
    let is_narrow = gemm.result_type != gemm.result_type.wide();
    let schemes =
        if is_narrow { lt::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE } else { lt::CUBLASLT_REDUCTION_SCHEME_MASK };
    // SAFETY: the pointers are to live values of the attributes' types.
    unsafe {
        let preference = create!(context, cublasLtMatmulPreferenceCreate(), cublasLtMatmulPreferenceDestroy);
        set!(
            context,
            cublasLtMatmulPreferenceSetAttribute(preference),
            CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = ADVISED_WORKSPACE as u64,
            CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = schemes,
            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = gemm.a.alignment as u32,
            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = gemm.b.alignment as u32,
            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = extras.residual.alignment as u32,
            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = gemm.c.alignment as u32
        );
        Ok(preference)
    }
}

/// An attribute that is a 32-bit integer; zero if the library does not tell.
fn attribute(algorithm: &lt::cublasLtMatmulAlgo_t, attribute: lt::cublasLtMatmulAlgoConfigAttributes_t) -> u32 {
    let mut value = 0;
    // SAFETY: the pointers are to live integers.
    unsafe { lt::cublasLtMatmulAlgoConfigGetAttribute(algorithm, attribute, (&raw mut value).cast(), 4, &mut 0) };
    value
}

fn keeps_nan(context: &Context, algorithm: &lt::cublasLtMatmulAlgo_t) -> bool {
    let version = [lt::MAJOR_VERSION, lt::MINOR_VERSION].map(|part| {
        let mut number = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { lt::cublasLtGetProperty(part, &mut number) };
        number
    });
    (context.specs.architecture, version) == (CHECKED_ARCHITECTURE, CHECKED_VERSION)
        && FAMILIES_THAT_KEEP_NAN.contains(&attribute(algorithm, lt::CUBLASLT_ALGO_CONFIG_ID))
}

/// The first suggestion. But for the halves with extras, tiles of 256 by 128 beat the others unless they leave more of the card
/// idle in the last wave.
fn best(gemm: &Gemm, extras: &Extras, suggestions: &[Suggestion]) -> Option<Suggestion> {
    let has_extras = extras.has_relu || extras.has_gelu || extras.bias_stride.is_some();
    let (first, busy_share) = (suggestions.first()?, |own: &Suggestion| own.wavesCount / own.wavesCount.ceil());
    let is_better = |other: &&Suggestion| {
        let has_large_tiles = attribute(&other.algo, lt::CUBLASLT_ALGO_CONFIG_TILE_ID) == TILE_256_BY_128;
        gemm.operand_type.size() == 2
            && has_large_tiles
            && other.wavesCount > 1.0
            && busy_share(other) >= busy_share(first)
    };
    Some(*suggestions.iter().filter(|_| has_extras).find(is_better).unwrap_or(first))
}

impl FusedGemm {
    /// `None` if the library has no algorithm that will do. Nothing is timed, so the choice is always the same.
    pub fn new(context: &Context, gemm: &Gemm, extras: &Extras) -> Result<Option<FusedGemm>> {
        let strides = [gemm.a, gemm.b, extras.residual, gemm.c].map(|matrices| matrices.leading_dimension);
        if gemm.count > MAX_BATCH || gemm.sizes.iter().chain(&strides).any(|&size| size > i32::MAX.into()) {
            return Ok(None);
        }
        let (handle, [m, n, k]) = (handle(context)?, gemm.sizes);
        let (operation, preference) = (operation(context, gemm, extras)?, preference(context, gemm, extras)?);
        let operand = |of, sizes| layout(context, gemm, of, gemm.operand_type, sizes);
        let result = |of| layout(context, gemm, of, gemm.result_type, [m, n]);
        let layouts =
            [operand(&gemm.a, [m, k])?, operand(&gemm.b, [k, n])?, result(&extras.residual)?, result(&gemm.c)?];

        let [a, b, residual, c] = layouts.each_ref().map(|layout| layout.raw);
        let (mut found, mut count) = ([Suggestion::default(); CANDIDATES], 0);
        #[rustfmt::skip]
        // SAFETY: the descriptors are live, and there is room for the results.
        let status = context.enter(|| unsafe {
            lt::cublasLtMatmulAlgoGetHeuristic(
                handle.0, operation.raw, a, b, residual, c, preference.raw,
                CANDIDATES as i32, found.as_mut_ptr(), &mut count,
            )
        });
        if status == lt::CUBLAS_STATUS_NOT_SUPPORTED {
            return Ok(None);
        }
        check(context, "cublasLtMatmulAlgoGetHeuristic", status)?;
        let will_do = |own: &Suggestion| own.state == 0 && (!extras.has_relu || keeps_nan(context, &own.algo));
        let best = best(gemm, extras, &found.into_iter().take(count as usize).filter(will_do).collect::<Vec<_>>());
        let operation = Mutex::new(operation);
        Ok(best.map(|best| FusedGemm {
            handle,
            operation,
            layouts,
            algorithm: best.algo,
            workspace_bytes: best.workspaceSize,
        }))
    }

    /// Takes the addresses of `a`, `b`, the residual and `c`.
    ///
    /// # Safety
    /// As for [`Gemm::run`].
    pub unsafe fn run(
        &self,
        queue: &Queue,
        at: [usize; 4],
        bias: Option<usize>,
        workspace: usize,
        factors: [usize; 2],
    ) -> Result<()> {
        let (context, operation) = (queue.context, self.operation.lock());
        let [a, b, residual, c] = at.map(|address| address as *mut c_void);
        let [a_layout, b_layout, residual_layout, c_layout] = self.layouts.each_ref().map(|layout| layout.raw);
        let [alpha, beta] = factors.map(|address| address as *const c_void);
        // SAFETY: the caller's.
        unsafe {
            if let Some(bias) = bias {
                set!(context, cublasLtMatmulDescSetAttribute(operation), CUBLASLT_MATMUL_DESC_BIAS_POINTER = bias);
            }
            #[rustfmt::skip]
            let multiply = || call!(context, cublasLtMatmul(
                self.handle.0, operation.raw, alpha, a, a_layout, b, b_layout, beta, residual, residual_layout,
                c, c_layout, &self.algorithm, workspace as _, self.workspace_bytes, queue.raw()
            ));
            queue.in_turn(multiply)
        }
    }
}
