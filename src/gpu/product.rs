//! Matrix products: through cuBLAS, on views in place wherever it can read them; integers by `cuda/product.cuh`.

use cuarray_sys::cublas;

use super::catalog::Prebuilt;
use super::launch::{Launches, MAX_POSITIONS};
use super::{product_thin, queue};
use crate::backend::Product;
use crate::driver::blas;
use crate::layout::BlasForm;
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// `PRODUCT_TILE` in `cuda/product.cuh`.
const TILE: usize = 64;

pub fn product(stream: &Stream, product: Product) -> Result<()> {
    if product_thin::suits(&product) {
        return product_thin::product(stream, product);
    }
    if product.c.dtype.is_integer() {
        return of_integers(stream, &product);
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
    let operation = move |i: usize| {
        if forms[i].transposed == forms[0].transposed { cublas::CUBLAS_OP_N } else { cublas::CUBLAS_OP_T }
    };
    let leading = move |i: usize| forms[i].leading_dimension as i64;
    let data = match dtype {
        DType::F16 => cublas::CUDA_R_16F,
        DType::BF16 => cublas::CUDA_R_16BF,
        DType::F32 => cublas::CUDA_R_32F,
        DType::F64 => cublas::CUDA_R_64F,
        DType::C32 => cublas::CUDA_C_32F,
        _ => cublas::CUDA_C_64F,
    };
    let compute = if dtype.real() == DType::F64 { cublas::CUBLAS_COMPUTE_64F } else { cublas::CUBLAS_COMPUTE_32F };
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
            let (at, apart) =
                (|i| calls.address(i, call), |i: usize| (batch.strides[i] / dtype.size() as isize) as i64);
            let (m, n, k, alpha, beta) =
                (m as i64, n as i64, depth as i64, (&raw const alpha).cast(), (&raw const beta).cast());
            // SAFETY: the forms describe the operands, which `submit` has ordered.
            let status = unsafe {
                if batch.len == 1 {
                    cublas::cublasGemmEx_64(
                        handle,
                        operation(first),
                        operation(second),
                        m,
                        n,
                        k,
                        alpha,
                        at(first) as _,
                        data,
                        leading(first),
                        at(second) as _,
                        data,
                        leading(second),
                        beta,
                        at(0) as _,
                        data,
                        leading(0),
                        compute,
                        cublas::CUBLAS_GEMM_DEFAULT,
                    )
                } else {
                    cublas::cublasGemmStridedBatchedEx_64(
                        handle,
                        operation(first),
                        operation(second),
                        m,
                        n,
                        k,
                        alpha,
                        at(first) as _,
                        data,
                        leading(first),
                        apart(first),
                        at(second) as _,
                        data,
                        leading(second),
                        apart(second),
                        beta,
                        at(0) as _,
                        data,
                        leading(0),
                        apart(0),
                        batch.len as i64,
                        compute,
                        cublas::CUBLAS_GEMM_DEFAULT,
                    )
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

fn of_integers(stream: &Stream, product: &Product) -> Result<()> {
    let (dtype, [rows, columns, depth]) = (product.c.dtype, product_thin::axes(product));
    let (across, down) = (columns.len.div_ceil(TILE), rows.len.div_ceil(TILE));
    let mut launches = Launches::default();
    product.batch().try_for_each_piece((MAX_POSITIONS / (across * down)).max(1), &mut |batch| {
        let launch = launches.prebuilt(stream, Prebuilt::Product(dtype.unsigned()), batch.count() * across * down)?;
        launch.pack(Some(product.alpha)).pack(Some(product.beta)).divisor(across).divisor(down);
        launch.line(&rows).line(&columns).line(&depth).walk(batch);
        Ok(())
    })?;
    // SAFETY: the parameters are a `ProductParams` over these operands.
    unsafe { launches.submit(stream, &product.accesses(), &[]) }
}
