//! Chooses how a GPU multiplies.
//!
//! A small or thin product, which cuBLAS's large tiles would mostly waste, goes to `thin.rs`. Any other of integers goes
//! to our tiled kernel, as cuBLAS has none. A large one of `f32` goes to `split.rs` where that is quicker. The rest go to
//! cuBLAS, on views in place wherever it can read them.

use cuarray_sys::cublas;

use super::{Product, split, thin};
use crate::base::layout::BlasForm;
use crate::driver::blas;
use crate::launch::fields::Pointer;
use crate::launch::{Grid, MAX_POSITIONS, Planner};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::{PRODUCT_TILE, ProductParams, TILED};
use crate::runtime::RawArray;
use crate::{DType, Precision, Result};

/// From this many multiplications on, cuBLAS gets the workspace that NVIDIA advises.
const LARGE: usize = 1 << 26;
const LARGE_WORKSPACE: usize = 32 << 20;
const SMALL_WORKSPACE: usize = 1 << 20;

pub fn product(planner: &Planner, product: Product) -> Result<()> {
    // Our kernels write along rows.
    let is_column_major = !product.sizes()[..2].contains(&1) && product.strides()[0][0] == 1;
    let product = if is_column_major { product.transposed()? } else { product };
    if thin::suits(&product) {
        return thin::product(planner, product);
    }
    if product.c.dtype.is_integer() {
        return tiled(planner, &product, Pointer::default());
    }
    if let Some(split) = split::Split::new(&planner.card, &product) {
        return split.plan(planner, product);
    }
    match [&product.c, &product.a, &product.b].map(form) {
        [Some(c), Some(a), Some(b)] => with_cublas(planner, &product, [c, a, b]),
        [None, ..] => {
            let dtype = product.c.dtype;
            product.through_temporary(planner, dtype, |product| self::product(planner, product))
        }
        [_, None, _] => self::product(planner, Product { a: readable(planner, &product.a)?, ..product }),
        [_, _, None] => self::product(planner, Product { b: readable(planner, &product.b)?, ..product }),
    }
}

fn form(matrices: &RawArray) -> Option<BlasForm> {
    matrices.layout.matrix_form().filter(|_| matrices.layout.axes().all(|(len, stride)| len == 1 || stride >= 0))
}

/// A row-major copy that keeps a broadcast batch broadcast.
fn readable(planner: &Planner, matrices: &RawArray) -> Result<RawArray> {
    let (distinct, batch_rank) = (matrices.layout.without_repeats(), matrices.layout.rank() - 2);
    let shape = [&distinct.shape()[..batch_rank], &matrices.shape()[batch_rank..]].concat();
    planner.copied(&matrices.viewed(distinct.broadcast(&shape)?), matrices.dtype)?.broadcast(matrices.shape())
}

/// The forms are those of `c`, `a` and `b`.
fn with_cublas(planner: &Planner, product: &Product, forms: [BlasForm; 3]) -> Result<()> {
    let (dtype, [rows, columns, depth]) = (product.c.dtype, product.sizes());
    // cuBLAS writes column-major; for a row-major `c` it computes the transpose, with the operands exchanged.
    let (first, second, m, n) = if forms[0].transposed { (2, 1, columns, rows) } else { (1, 2, rows, columns) };
    let is_turned = |i: usize| forms[i].transposed != forms[0].transposed;
    let [op_a, op_b] = [first, second].map(|i| if is_turned(i) { cublas::CUBLAS_OP_T } else { cublas::CUBLAS_OP_N });
    let [lda, ldb, ldc] = [first, second, 0].map(|i| forms[i].leading_dimension as i64);
    let [m, n, k] = [m, n, depth].map(|size| size as i64);
    let data = match dtype {
        DType::F16 => cublas::CUDA_R_16F,
        DType::BF16 => cublas::CUDA_R_16BF,
        DType::F32 => cublas::CUDA_R_32F,
        DType::F64 => cublas::CUDA_R_64F,
        DType::C32 => cublas::CUDA_C_32F,
        _ => cublas::CUDA_C_64F,
    };
    let compute = match dtype.real() {
        DType::F64 => cublas::CUBLAS_COMPUTE_64F,
        DType::F32 if product.precision == Precision::Tf32 => cublas::CUBLAS_COMPUTE_32F_FAST_TF32,
        _ => cublas::CUBLAS_COMPUTE_32F,
    };

    // One call covers the longest batch axis.
    let mut calls = product.batch();
    let batch = calls.remove((0..calls.axes.len()).max_by_key(|&axis| calls.axes[axis].len));
    calls.starts.fill(0);
    let bytes = if (rows * columns).saturating_mul(depth) >= LARGE { LARGE_WORKSPACE } else { SMALL_WORKSPACE };
    let pointers = [&product.c, &product.a, &product.b, &planner.array(&[bytes], DType::U8)?].map(RawArray::pointer);
    let factors = [product.alpha, product.beta].map(|factor| factor.cast(dtype.wide()));
    planner.call_library(&pointers, &factors, move |queue, at, factors| {
        // cuBLAS may read a complex factor as one aligned word.
        let [alpha, beta] = [0, 1].map(|i| bytemuck::cast::<_, u128>(factors[i]));
        let gemm = |handle, call: usize| {
            let [a, b, c] = [first, second, 0].map(|i| at[i].wrapping_add(calls.address(i, call)) as *mut std::ffi::c_void);
            let [a_step, b_step, c_step] = [first, second, 0].map(|i| batch.strides[i] as i64 / dtype.size() as i64);
            let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
            let (count, algorithm) = (batch.len as i64, cublas::CUBLAS_GEMM_DEFAULT);
            #[rustfmt::skip]
            // SAFETY: the forms describe the operands, which the plan's run has ordered.
            let status = unsafe {
                match count {
                    1 => cublas::cublasGemmEx_64(
                        handle, op_a, op_b, m, n, k, alpha, a, data, lda, b, data, ldb, beta, c, data, ldc, compute, algorithm,
                    ),
                    _ => cublas::cublasGemmStridedBatchedEx_64(
                        handle, op_a, op_b, m, n, k, alpha, a, data, lda, a_step, b, data, ldb, b_step,
                        beta, c, data, ldc, c_step, count, compute, algorithm,
                    ),
                }
            };
            blas::check(queue.context, "cublasGemmEx", status)
        };
        // SAFETY: the workspace is one of the plan's temporaries.
        unsafe { blas::with_handle(queue, (at[3], bytes), |handle| (0..calls.count()).try_for_each(|call| gemm(handle, call))) }
    })
}

/// `wanted` is null, or has a byte for each tile.
pub fn tiled(planner: &Planner, product: &Product, mut wanted: Pointer) -> Result<()> {
    let (dtype, axes, [alpha, beta]) = (product.c.dtype, product.axes(), [product.alpha, product.beta].map(Into::into));
    let [tiles_down, tiles_across] = [0, 1].map(|side| axes[side].len.div_ceil(PRODUCT_TILE));
    for batch in product.batch().pieces((MAX_POSITIONS / (tiles_across * tiles_down)).max(1)) {
        let (blocks, batch) = (batch.count() * tiles_across * tiles_down, batch.with_lines(&axes.each_ref()));
        let [rows, columns, depth] = axes.clone();
        let params = ProductParams {
            alpha,
            beta,
            tiles_across,
            tiles_down,
            wanted: wanted.spanning(blocks),
            rows,
            columns,
            depth,
            batch,
        };
        planner.launch(TILED.of(dtype.unsigned()), Grid::of(blocks), params)?;
        wanted = wanted.at(if wanted.base == 0 { 0 } else { blocks });
    }
    Ok(())
}
