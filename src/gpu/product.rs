//! Matrix products: picks one of our kernels, or else cuBLAS, on views in place wherever it can read them.

use cuarray_sys::cublas;

use super::catalog::Prebuilt;
use super::launch::{Launches, MAX_POSITIONS};
use super::{product_split, product_thin, queue};
use crate::backend::Product;
use crate::driver::blas;
use crate::layout::BlasForm;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Stream};

/// `PRODUCT_TILE` in `cuda/product.cuh`.
pub const TILE: usize = 64;

pub fn product(stream: &Stream, product: Product) -> Result<()> {
    // Our kernels write along rows.
    let is_column_major = !product.sizes()[..2].contains(&1) && product.strides()[0][0] == 1;
    let product = if is_column_major { product.transposed()? } else { product };
    if product_thin::suits(&product) {
        return product_thin::product(stream, product);
    }
    if product.c.dtype.is_integer() {
        let mut launches = Launches::default();
        add_tiled(stream, &mut launches, &product, 0)?;
        // SAFETY: the parameters are a `ProductParams` over these operands.
        return unsafe { launches.submit(stream, &product.accesses(), &[]) };
    }
    if let Some(plan) = product_split::Plan::new(stream, &product) {
        return plan.run(stream, product);
    }
    match [&product.c, &product.a, &product.b].map(form) {
        [Some(c), Some(a), Some(b)] => with_cublas(stream, &product, [c, a, b]),
        [None, ..] => {
            let dtype = product.c.dtype;
            product.through_temporary(stream, dtype, |product| self::product(stream, product))
        }
        [_, None, _] => self::product(stream, Product { a: readable(stream, &product.a)?, ..product }),
        [_, _, None] => self::product(stream, Product { b: readable(stream, &product.b)?, ..product }),
    }
}

fn form(matrices: &RawArray) -> Option<BlasForm> {
    matrices.layout.matrix_form().filter(|_| matrices.layout.axes().all(|(len, stride)| len == 1 || stride >= 0))
}

/// A row-major copy that keeps a broadcast batch broadcast.
fn readable(stream: &Stream, matrices: &RawArray) -> Result<RawArray> {
    let (distinct, batch_rank) = (matrices.layout.without_repeats(), matrices.layout.rank() - 2);
    let shape = [&distinct.shape()[..batch_rank], &matrices.shape()[batch_rank..]].concat();
    stream.copied(&matrices.viewed(distinct.broadcast(&shape)?), matrices.dtype)?.broadcast(matrices.shape())
}

/// The forms are those of `c`, `a` and `b`.
fn with_cublas(stream: &Stream, product: &Product, forms: [BlasForm; 3]) -> Result<()> {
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
        DType::F32 if Precision::current() == Precision::Tf32 => cublas::CUBLAS_COMPUTE_32F_FAST_TF32,
        _ => cublas::CUBLAS_COMPUTE_32F,
    };
    let [alpha, beta] =
        [product.alpha, product.beta].map(|factor| bytemuck::cast::<_, u128>(factor.cast(dtype.wide()).repeated()));

    // One call covers the longest batch axis.
    let mut calls = product.batch();
    let batch = calls.remove((0..calls.axes.len()).max_by_key(|&axis| calls.axes[axis].len));
    let is_large = (rows * columns).saturating_mul(depth) >= 1 << 26;
    let workspace = RawArray::new(stream, &[if is_large { 32 << 20 } else { 1 << 20 }], DType::U8)?;
    let scratch = (workspace.address(), workspace.bytes());

    let [a, b, c] = product.accesses();
    stream.submit(&[a, b, c, workspace.write()], move |stream| {
        let gemm = |handle, call: usize| {
            let [a, b, c] = [first, second, 0].map(|i| calls.address(i, call) as *mut std::ffi::c_void);
            let [a_step, b_step, c_step] = [first, second, 0].map(|i| batch.strides[i] as i64 / dtype.size() as i64);
            let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
            let (count, algorithm) = (batch.len as i64, cublas::CUBLAS_GEMM_DEFAULT);
            #[rustfmt::skip]
            // SAFETY: the forms describe the operands, which `submit` has ordered.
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
            blas::check(queue(stream).context, "cublasGemmEx", status)
        };
        // SAFETY: the workspace is a block of the pool, which `submit` has ordered.
        unsafe {
            blas::with_handle(queue(stream), scratch, |handle| {
                (0..calls.count()).try_for_each(|call| gemm(handle, call))
            })
        }
    })
}

/// Adds the kernel of `cuda/product.cuh`. `wanted` is zero, or the address of a byte for each tile.
pub fn add_tiled(stream: &Stream, launches: &mut Launches, product: &Product, mut wanted: usize) -> Result<()> {
    let (dtype, [rows, columns, depth]) = (product.c.dtype, product_thin::axes(product));
    let (across, down) = (columns.len.div_ceil(TILE), rows.len.div_ceil(TILE));
    product.batch().try_for_each_piece((MAX_POSITIONS / (across * down)).max(1), &mut |batch| {
        let blocks = batch.count() * across * down;
        launches.prebuilt(stream, Prebuilt::Product(dtype.unsigned()), blocks)?;
        launches.pack(Some(product.alpha)).pack(Some(product.beta)).divisor(across).divisor(down).sizes(&[wanted]);
        launches.line(&rows).line(&columns).line(&depth).walk(batch);
        wanted += if wanted == 0 { 0 } else { blocks };
        Ok(())
    })
}
