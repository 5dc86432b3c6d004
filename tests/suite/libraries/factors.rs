//! Factorisations, judged by their residuals.

use cuarray::prelude::*;
use cuarray::{DynExpr, Result};

use super::operation::{named, operands};
use super::{FIELDS, Wide, check_near, check_within, widened};
use crate::accuracy::Failures;
use crate::samples::{Form, arrange, cpu};

crate::tests! {
    Both: qr_has_small_residuals, small_spectra, large_spectra, spectra_of_awkward_matrices,
        nearly_parallel_columns_are_told_apart, residuals_follow_the_norm, a_bad_pivot_is_always_found;
    Gpu: large_cholesky_factors;
}

fn adjoint(matrix: &Wide) -> Result<Wide> {
    matrix.t().conj().eval()
}

fn check_orthonormal(matrix: &Wide, dtype: DType) -> Result<()> {
    // Summed pairwise: over long columns, a matrix product's own rounding would exceed the bound.
    let products = (matrix.insert_axis(2)?.conj() * matrix.insert_axis(1)?).sum_axis(0)?;
    check_near(&products, &CuMatrix::eye(&cpu(), matrix.shape()[1])?.into_dyn(), dtype)
}

fn random(stream: &Stream, call: &str, dtype: DType, shape: [usize; 2], form: Form) -> Result<DynTensor> {
    arrange(stream, &operands(&cpu(), call, dtype, &[&shape])?[0], form).map(|[view, _]| view)
}

/// The factors, and then the matrix.
fn factors<const N: usize>(call: &str, matrix: &DynTensor) -> Result<[Wide; N]> {
    let factors = named(call)(std::slice::from_ref(matrix))?;
    Ok(factors.iter().chain([matrix]).map(widened).collect::<Result<Vec<_>>>()?.try_into().unwrap())
}

/// A matrix of low rank has a norm far above its elements, which the error follows.
fn check_svd(matrix: &DynTensor, has_low_rank: bool) -> Result<()> {
    let ([u, s, vh, a], dtype) = (factors("svd", matrix)?, matrix.dtype());
    assert!(s.to_vec()?.is_sorted_by(|a, b| a.re >= b.re), "{s:?}");
    check_within(&(&u * &s).matmul(&vh)?, &a, dtype, if has_low_rank { &s } else { &a })?;
    check_orthonormal(&u, dtype).and(check_orthonormal(&adjoint(&vh)?, dtype))
}

fn check_eigh(matrix: &DynTensor) -> Result<()> {
    let ([values, vectors, a], dtype) = (factors("eigh", matrix)?, matrix.dtype());
    assert!(values.to_vec()?.is_sorted_by(|a, b| a.re <= b.re), "{values:?}");
    check_near(&(&vectors * &values).matmul(adjoint(&vectors)?)?, &a, dtype).and(check_orthonormal(&vectors, dtype))
}

fn check_qr(matrix: &DynTensor) -> Result<()> {
    let ([q, r, a], dtype, columns) = (factors("qr", matrix)?, matrix.dtype(), matrix.shape()[1]);
    assert_eq!(r.shape(), [matrix.shape()[0].min(columns), columns]);
    assert!(r.to_vec()?.iter().enumerate().all(|(i, x)| i % columns >= i / columns || x.norm() == 0.0));
    check_near(&q.matmul(&r)?, &a, dtype).and(check_orthonormal(&q, dtype))
}

fn qr_has_small_residuals(stream: &Stream) -> Result<()> {
    let shapes = [[1, 1], [7, 4], [4, 7], [32, 32], [90, 50], [15, 60], [300, 9], [33, 1], [130, 130]];
    for (dtype, shape) in FIELDS.into_iter().flat_map(|dtype| shapes.map(|shape| (dtype, shape))) {
        check_qr(&random(stream, "qr", dtype, shape, Form::Stepped)?)?;
    }
    Ok(())
}

fn nearly_parallel_columns_are_told_apart(stream: &Stream) -> Result<()> {
    let values = Vec::from_iter((0..4000).map(|k| f64::from(k / 2).sin() + 1e-12 * f64::from(k % 4 == 1)));
    let matrix = DynTensor::from(CuMatrix::from_shape(stream, [2000, 2], &values)?);
    check_qr(&matrix).and(check_svd(&matrix, true))
}

fn residuals_follow_the_norm(stream: &Stream) -> Result<()> {
    const SIZE: usize = 400;
    let random = widened(&random(&cpu(), "svd", DType::F64, [SIZE; 2], Form::Dense)?)?;
    let faint = |i: usize, j: usize| if i.max(j) < 8 { 1.0 } else { 1e-310 * f64::from(i.abs_diff(j) < 2) };
    let fading = Vec::from_iter((0..SIZE * SIZE).map(|k| Complex::from(faint(k / SIZE, k % SIZE))));
    for a in [(&random + random.t()).eval()?, CuTensor::from_shape(&cpu(), [SIZE; 2], &fading)?] {
        let matrix = DynExpr::from(DynTensor::from(a.to_device(stream)?)).cast(DType::F64).eval()?;
        let ([u, s, vh, _], [values, vectors, _]) = (factors("svd", &matrix)?, factors("eigh", &matrix)?);
        check_within(&(&u * &s).matmul(&vh)?, &a, DType::F64, &s)?;
        check_within(&(&vectors * &values).matmul(adjoint(&vectors)?)?, &a, DType::F64, &s)?;
    }
    Ok(())
}

fn spectra(stream: &Stream, shapes: &[[usize; 2]], sizes: &[usize]) -> Result<()> {
    let mut failures = Failures::default();
    for dtype in FIELDS {
        for (&shape, form) in shapes.iter().flat_map(|s| [Form::Stepped, Form::RepeatsFirst].map(|form| (s, form))) {
            let outcome = check_svd(&random(stream, "svd", dtype, shape, form)?, form == Form::RepeatsFirst);
            failures.note(outcome, || format!("svd {dtype} {shape:?} {form:?}"));
        }
        for &size in sizes {
            let outcome = check_eigh(&random(stream, "eigh", dtype, [size; 2], Form::Flipped)?);
            failures.note(outcome, || format!("eigh {dtype} {size}"));
        }
    }
    failures.finish()
}

fn small_spectra(stream: &Stream) -> Result<()> {
    spectra(stream, &[[1, 1], [7, 4], [4, 7], [32, 32], [33, 1], [60, 37], [700, 3]], &[1, 2, 7, 30])
}

fn large_spectra(stream: &Stream) -> Result<()> {
    spectra(stream, &[[90, 50], [100, 100], [20, 2000], [130, 130]], &[33, 60, 90, 130])
}

fn spectra_of_awkward_matrices(stream: &Stream) -> Result<()> {
    const SIZE: usize = 13;
    type Element = fn(f64, f64) -> f64;
    let matrices: [(_, Element); _] = [
        ("zeros", |_, _| 0.0),
        ("ones", |_, _| 1.0),
        ("the identity", |i, j| f64::from(i == j)),
        ("near the identity", |i, j| f64::from(i == j) + 1e-7 * (i * j).cos()),
        ("a reversal", |i, j| f64::from(i + j == 12.0)),
        ("Hilbert's", |i, j| 1.0 / (i + j + 1.0)),
        ("Wilkinson's", |i, j| if i == j { (i - 6.0).abs() } else { f64::from((i - j).abs() == 1.0) }),
        ("graded", |i, j| (i * j).cos() * 0.03f64.powf(i + j)),
        ("with empty columns", |i, j| i % 2.0 * (j % 2.0) * (i * j).sin()),
    ];
    let mut failures = Failures::default();
    for ((name, element), dtype) in matrices.into_iter().flat_map(|matrix| FIELDS.map(|dtype| (matrix, dtype))) {
        for scale in [1.0, 1e-30, 1e30] {
            let values = Vec::from_iter((0..SIZE * SIZE).map(|k| scale * element((k / SIZE) as _, (k % SIZE) as _)));
            let matrix = DynTensor::from(CuMatrix::from_shape(stream, [SIZE; 2], &values)?);
            let matrix = DynExpr::from(matrix).cast(dtype).eval()?;
            let outcome = check_svd(&matrix, false).and(check_eigh(&matrix)).and(check_qr(&matrix));
            failures.note(outcome, || format!("{name} {dtype} {scale}"));
        }
    }
    let diagonal = CuMatrix::from_nested(stream, &[[1e-25f32, 0.0], [0.0, -3.0]])?;
    assert_eq!(diagonal.singular_values()?.to_vec()?, [3.0, 1e-25]);
    let lower = CuMatrix::from_nested(stream, &[[2.0f32, f32::NAN], [0.0, 1.0]])?;
    assert_eq!(lower.eigvalsh()?.to_vec()?, [1.0, 2.0]);
    crate::assert_error!(lower.t().eigvalsh()?.to_vec(), Numerical, "did not converge");
    failures.finish()
}

/// The largest element of `L Lᵀ - A`, for a matrix with ones on its diagonal.
fn cholesky_residual(a: &CuTensor<f32>) -> Result<f64> {
    let (factor, last) = (a.cholesky()?.cast::<f64>().eval()?, a.shape().len() - 1);
    (factor.matmul_expr(factor.swap_axes(last - 1, last)?) - a.cast::<f64>()).abs().max()?.item()
}

/// On both sides of the size from which an H100 goes by panels.
fn large_cholesky_factors(stream: &Stream) -> Result<()> {
    // The covariances of points on a line. With the short reach, most of them underflow.
    for (count, size, reach) in [(1, 6143, 900.0), (1, 6144, 900.0), (2, 6700, 3.0), (1, 8449, 100.0)] {
        let places = CuVector::arange(stream, 0f32, size as f32, 1.0)?;
        let gaps = (places.insert_axis(1)? - &places).abs() / reach;
        let mut a = (-gaps).exp().broadcast([count, size, size]).eval()?.into_dyn();
        let residual = cholesky_residual(&a)?;
        assert!(residual <= (size as f64).sqrt() * f64::from(f32::EPSILON), "{size}: {residual}");
        for (row, column, flaw) in [(size - 1, size - 1, -1.0), (600, 600, 0.0), (size - 1, 5, f32::NAN)] {
            let old = a.get([count - 1, row, column])?;
            a.set([count - 1, row, column], flaw)?;
            let outcome = a.cholesky()?.get([count - 1, size - 1, size - 1]);
            crate::assert_error!(outcome, Numerical);
            a.set([count - 1, row, column], old)?;
        }
    }
    Ok(())
}

/// cuSOLVER has several kernels, and not all of them report it.
fn a_bad_pivot_is_always_found(stream: &Stream) -> Result<()> {
    for (dtype, size) in FIELDS.into_iter().flat_map(|dtype| [97, 128, 256, 512].map(|size| (dtype, size))) {
        for (count, place, flaw) in [(1, size - 1, -1.0), (1, size - 1, 0.0), (1, 0, -1.0), (13, size - 1, -1.0)] {
            let mut a = CuMatrix::<f32>::eye(stream, size)?.broadcast([count, size, size])?.to_contiguous()?;
            a.set([count - 1, place, place], flaw)?;
            let factor = named("cholesky")(&[DynExpr::from(&a).cast(dtype).eval()?])?;
            crate::assert_error!(factor[0].to_bytes(), Numerical, "not positive definite");
        }
    }
    Ok(())
}
