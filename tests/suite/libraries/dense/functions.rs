//! Functions of matrices, at the ends of the range and with members that have no ordinary result.

use std::f64::consts::LN_2;

use cuarray::Result;
use cuarray::prelude::*;

use super::super::operation::named;
use super::super::{FIELDS, check_near, check_within, widened};
use super::{FIXTURES, Z, coarse, first_result, results, scaled};
use crate::samples::cpu;
use crate::{assert_error, numpy};

crate::tests! {
    Both: slogdet_follows_det, slogdet_of_singular_and_nan, the_units_do_not_matter, tolerances_decide_the_rank,
        exponentials_of_awkward_matrices, powers_take_any_numbers, functions_replay, empty_matrices_work, bad_input_is_an_error;
    Cpu: eigenvalues_match_numpy, eigenvectors_have_small_residuals, unknowns_may_have_their_own_units,
        jordan_blocks_are_exact, repeated_values_have_vectors;
    Gpu: eig_is_refused;
}

fn slogdet_follows_det(stream: &Stream) -> Result<()> {
    let shapes: [&[usize]; _] = [&[1, 1], &[300, 3, 3], &[2, 34, 34], &[40, 40]];
    for (shape, dtype) in shapes.into_iter().flat_map(|shape| FIELDS.map(|dtype| (shape, dtype))) {
        let a = coarse("det", dtype, &[shape])?;
        let det = first_result(&cpu(), "det", dtype, &a)?;
        for power in [0, 126, -138] {
            let parts = results(stream, "slogdet", dtype, &[scaled(&a[0], |_, _| power)?])?;
            check_near(&widened(&parts[0])?, &det.sign().eval()?, dtype)?;
            let logarithm = (det.abs().ln() + f64::from(power) * LN_2 * shape[1] as f64).cast::<Z>().eval()?;
            // An error of ε in the determinant is one of that size in its logarithm.
            let scale = (logarithm.abs() + 1.0).cast::<Z>().eval()?;
            check_within(&widened(&parts[1])?, &logarithm, dtype, &scale)?;
        }
    }
    Ok(())
}

fn slogdet_of_singular_and_nan(stream: &Stream) -> Result<()> {
    let values = [0.0f32, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 2.0, 1.0, 2.0, 2.0, 4.0, 1.0, f32::NAN, 0.0, 1.0];
    let (sign, logarithm) = CuTensor::from_shape(stream, [4, 2, 2], &values)?.slogdet()?;
    let (sign, logarithm) = (sign.to_vec()?, logarithm.to_vec()?);
    assert_eq!((&sign[..3], &logarithm[1..3]), (&[-1.0, 0.0, 0.0][..], &[f32::NEG_INFINITY; 2][..]));
    assert!(logarithm[0].abs() <= f32::EPSILON && sign[3].is_nan() && logarithm[3].is_nan());
    Ok(())
}

fn the_units_do_not_matter(stream: &Stream) -> Result<()> {
    // Each with the power of the matrix's size that its result has.
    let norms = ["matrix_norm:0", "matrix_norm:1", "matrix_norm:2", "matrix_norm:3", "matrix_norm:4"];
    let calls = norms.map(|call| (call, 1)).into_iter().chain([("pinv", -1), ("matrix_rank", 0)]);
    for ((call, degree), dtype) in calls.flat_map(|call| [DType::F32, DType::C32].map(|dtype| (call, dtype))) {
        let a = coarse("any", dtype, &[&[3, 9, 4]])?;
        let plain = first_result(stream, call, dtype, &a)?;
        for &power in if degree == 0 { &[127, -138] } else { &[100, -100] } {
            let moved = first_result(stream, call, dtype, &[scaled(&a[0], |_, _| power)?])?;
            check_near(&(moved * 2f64.powi(-degree * power)).eval()?, &plain, dtype)?;
        }
    }
    Ok(())
}

fn tolerances_decide_the_rank(stream: &Stream) -> Result<()> {
    let a = CuMatrix::from_nested(stream, &[[0.0f32, 8.0], [0.5, 0.0], [0.0, 0.0]])?;
    for (tolerance, rank, small) in [(None, 2, 2.0), (Some(0.06), 2, 2.0), (Some(0.07), 1, 0.0)] {
        assert_eq!(a.matrix_rank(tolerance)?.item()?, rank);
        let expected = CuMatrix::from_nested(stream, &[[0.0, small, 0.0], [0.125, 0.0, 0.0]])?;
        assert!(a.pinv(tolerance)?.allclose(expected, 1e-6, 0.0)?);
    }
    assert_eq!(((&a * 0.0).matrix_rank(None)?.item()?, (&a * 0.0).pinv(Some(0.0))?.to_vec()?), (0, vec![0.0; 6]));
    assert_error!((&a + f32::INFINITY).matrix_rank(None)?.item(), Numerical, "matrix_rank");
    assert_error!((&a + f32::NAN).pinv(None)?.to_vec(), Numerical, "pinv");
    Ok(())
}

fn exponentials_of_awkward_matrices(stream: &Stream) -> Result<()> {
    let (e, (sin, cos)) = (1f64.exp(), 40f64.sin_cos());
    let cases = [
        ([0.0; 4], [1.0, 0.0, 0.0, 1.0]),
        ([0.0, 1e-30, 0.0, 0.0], [1.0, 1e-30, 0.0, 1.0]),
        ([0.0, 1e30, 0.0, 0.0], [1.0, 1e30, 0.0, 1.0]),
        // Halving this until its norm is small would lose the diagonal.
        ([1.0, 1e8, 0.0, -1.0], [e, 1e8 * 1f64.sinh(), 0.0, 1.0 / e]),
        // Halving these for the quick rate's sake rounds the slow one's exponential to one.
        ([-1e30, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, e]),
        ([-1e17, 1e17, 0.0, -1.0], [0.0, 1.0 / e, 0.0, 1.0 / e]),
        ([-1.0, 0.0, 1e20, -1e17], [1.0 / e, 0.0, 1e3 / e, 0.0]),
        ([0.0, -40.0, 40.0, 0.0], [cos, -sin, sin, cos]),
        ([-1e30, 0.0, 0.0, -1e30], [0.0; 4]),
        ([-1e308, 0.0, -1e308, -1e308], [0.0; 4]),
        ([1.0, f64::NAN, 0.0, 1.0], [f64::NAN; 4]),
        ([1.0, 0.0, f64::INFINITY, 1.0], [f64::NAN; 4]),
    ];
    let batch = CuTensor::from_shape(stream, [cases.len(), 2, 2], cases.map(|case| case.0).as_flattened())?;
    for (actual, (a, expected)) in batch.expm()?.to_vec()?.chunks(4).zip(cases) {
        // The relative error that rounding the rotation's angle alone would make is 40 ε.
        let is_near = |(x, y): (&f64, f64)| (x - y).abs() <= 1e-13 * y.abs() || (x.is_nan() && y.is_nan());
        assert!(actual.iter().zip(expected).all(is_near), "{a:?} gives {actual:?}");
    }
    Ok(())
}

fn powers_take_any_numbers(stream: &Stream) -> Result<()> {
    let fibonacci = CuMatrix::from_nested(stream, &[[1i64, 1], [1, 0]])?;
    assert_eq!(fibonacci.matrix_power(90)?.get([0, 1])?, 2_880_067_194_370_816_120);
    assert_eq!(fibonacci.cast::<u8>().matrix_power(14)?.get([0, 1])?, (377 % 256) as u8);
    assert_eq!(fibonacci.cast::<f16>().matrix_power(14)?.get([0, 1])?, f16::from_f32(377.0));
    assert_eq!(fibonacci.matrix_power(0)?.to_vec()?, [1, 0, 0, 1]);
    assert_error!(fibonacci.matrix_power(-1), DType, "matrix_power", "i64");
    assert_error!(cuarray::DynExpr::from(&fibonacci).cast(DType::Bool).matrix_power(2), DType, "bool");
    Ok(())
}

fn functions_replay(stream: &Stream) -> Result<()> {
    let mut a = CuMatrix::<f32>::zeros(stream, [2, 2])?;
    let (graph, norm) = stream.capture(|| a.matrix_power(3)?.matrix_norm(MatrixNorm::One))?;
    for level in [1.0, 3.0] {
        a.fill(level)?;
        graph.replay()?;
        assert_eq!(norm.item()?, 8.0 * level * level * level);
    }
    Ok(())
}

fn empty_matrices_work(stream: &Stream) -> Result<()> {
    let (hollow, flat) = (CuTensor::<f32>::ones(stream, [2, 0, 0])?, CuMatrix::<f32>::ones(stream, [3, 0])?);
    let (sign, logarithm) = hollow.slogdet()?;
    assert_eq!((sign.to_vec()?, logarithm.to_vec()?), (vec![1.0; 2], vec![0.0; 2]));
    assert_eq!(CuTensor::<f32>::ones(stream, [0, 2, 2])?.slogdet()?.0.shape(), [0]);
    for result in [hollow.expm()?, hollow.matrix_power(0)?, hollow.matrix_power(-3)?] {
        assert_eq!(result.shape(), [2, 0, 0]);
    }
    assert_eq!((flat.pinv(None)?.shape(), flat.matrix_rank(None)?.item()?), (&[0, 3][..], 0));
    assert_eq!(flat.matrix_norm(MatrixNorm::Spectral)?.item()?, 0.0);
    Ok(())
}

fn bad_input_is_an_error(stream: &Stream) -> Result<()> {
    let (wide, ones) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuMatrix::<f32>::ones(stream, [2, 2])?);
    assert_error!(wide.slogdet(), Shape, "slogdet", "square");
    assert_error!(wide.expm(), Shape, "expm", "square");
    assert_error!(wide.matrix_power(1), Shape, "matrix_power", "square");
    assert_error!(wide.eigvals(), Shape, "eigvals", "square");
    assert_error!(wide.pinv(Some(-1.0)), Argument, "tolerance");
    assert_error!(wide.matrix_rank(Some(f64::NAN)), Argument, "tolerance");
    assert_error!(ones.matrix_power(i64::MIN)?.to_vec(), Numerical, "matrix_power", "singular");
    assert_error!(stream.capture(|| ones.expm()), Capture, "expm");
    Ok(())
}

fn eigenvalues_match_numpy(stream: &Stream) -> Result<()> {
    let cases = numpy::cases(stream, FIXTURES).collect::<Result<Vec<_>>>()?;
    let cases = Vec::from_iter(cases.into_iter().filter(|case| case.0 == "eigvals"));
    assert_eq!(cases.len(), FIELDS.len());
    cases.into_iter().try_for_each(|(call, inputs, expected)| {
        let (values, wide) = (widened(&named(call)(&inputs)?[0])?, widened(&expected)?);
        let nearest = (values.insert_axis(1)? - wide.insert_axis(2)?).abs().argmin_axis(2)?;
        check_near(&values.take_along_axis(1, &nearest)?, &wide, expected.dtype())
    })
}

fn eigenvectors_have_small_residuals(stream: &Stream) -> Result<()> {
    for (size, dtype) in [1, 2, 7, 90].into_iter().flat_map(|size| FIELDS.map(|dtype| (size, dtype))) {
        let a = coarse("any", dtype, &[&[2, size, size]])?.remove(0);
        for power in [0, 100, -100] {
            let parts = results(stream, "eig", dtype, &[scaled(&a, |_, _| power)?])?;
            let (values, vectors) = ((widened(&parts[0])? * 2f64.powi(-power)).eval()?, widened(&parts[1])?);
            check_within(&a.matmul(&vectors)?, &(&vectors * values.insert_axis(1)?).eval()?, dtype, &values)?;
            assert!(vectors.along(1).norm().allclose(1.0, 1e-6, 0.0)?);
        }
    }
    for defective in [[0.0f64; 4], [0.0, 1.0, 0.0, 0.0], [1.0, 1.0, 0.0, 1.0]] {
        let a = CuMatrix::from_shape(stream, [2, 2], &defective)?;
        let (values, vectors) = a.eig()?;
        assert!(a.cast::<Z>().matmul(&vectors)?.allclose(&vectors * values, 0.0, 1e-14)?, "{a:?}");
    }
    assert_error!(CuMatrix::full(stream, [2, 2], f32::NAN)?.eigvals()?.to_vec(), Numerical, "did not converge");
    Ok(())
}

/// Returns the values and the vectors.
fn checked_eig(a: &CuMatrix<Z>) -> Result<(CuVector<Z>, CuMatrix<Z>)> {
    let ((values, vectors), size) = (a.eig()?, a.shape()[0]);
    let residual = (a.matmul(&vectors)? - &vectors * &values).along(0).norm().max()?.item()?;
    let bound = (size + 16) as f64 * f64::EPSILON * a.norm()?.item()?;
    assert!(residual <= 2.0 * bound, "{residual:e} is over {bound:e} for {a:?}");
    assert!(vectors.along(0).norm().allclose(1.0, 1e-14, 0.0)?);
    Ok((values, vectors))
}

fn square(stream: &Stream, size: usize, element: impl Fn(usize, usize) -> Z) -> Result<CuMatrix<Z>> {
    CuMatrix::from_shape(stream, [size, size], &Vec::from_iter((0..size * size).map(|k| element(k / size, k % size))))
}

fn jordan_blocks_are_exact(stream: &Stream) -> Result<()> {
    for (size, value) in [3, 25, 101].into_iter().flat_map(|size| [Z::ZERO, Z::ONE * 2.0, Z::I].map(|it| (size, it))) {
        // Above the diagonal, below it, and with the unknowns shuffled.
        for (step, scale) in [(1, 1.0), (size - 1, 1e-30), (7, 1e30)] {
            let place = |i: usize| (i + 1) * step % size;
            let a = square(stream, size, |i, j| match place(j).checked_sub(place(i)) {
                Some(0) => value * scale,
                Some(1) => scale.into(),
                _ => Z::ZERO,
            })?;
            assert_eq!(checked_eig(&a)?.0.to_vec()?, vec![value * scale; size]);
            assert_eq!(a.eigvals()?.to_vec()?, vec![value * scale; size]);
        }
    }
    Ok(())
}

fn repeated_values_have_vectors(stream: &Stream) -> Result<()> {
    for size in [4, 26, 50, 120] {
        let turn = |i: usize, j: usize| if i / 2 == j / 2 { i as f64 - j as f64 } else { 0.0 };
        let elements: [&dyn Fn(usize, usize) -> f64; _] = [
            &|i, j| f64::from(j == i + 1) + f64::from(j == i),
            &|i, j| f64::from(j == (i + 1) % size),
            &|i, j| turn(i, j) + f64::from(j == i + 2),
            &|i, j| turn(i, j) * 1e-9 + f64::from(j == i),
            &|i, j| turn(i, j) * if i < 2 { 1.0 } else { 1e-9 * i as f64 } + 1e-9 * f64::from(j >= i + 2),
            &|_, _| 1.0,
        ];
        let basis = square(stream, size, |i, j| ((i * size + j) as f64).powi(2).sin().into())?.qr()?.0;
        for (element, phase) in elements.into_iter().flat_map(|it| [(it, Z::ONE), (it, Z::new(0.6, 0.8))]) {
            let a = square(stream, size, |i, j| phase * element(i, j))?;
            checked_eig(&a)?;
            checked_eig(&basis.matmul(a)?.matmul(basis.t())?)?;
        }
        // Equal rotations have a full set of vectors.
        let turns = basis.matmul(square(stream, size, |i, j| turn(i, j).into())?)?.matmul(basis.t())?;
        assert!(checked_eig(&turns)?.1.singular_values()?.min()?.item()? > 1e-6);
    }
    Ok(())
}

fn unknowns_may_have_their_own_units(stream: &Stream) -> Result<()> {
    for dtype in FIELDS {
        let a = coarse("any", dtype, &[&[2, 6, 6]])?;
        let (plain, power) = (first_result(stream, "eigvals", dtype, &a)?, |line: usize| 20 * line as i32);
        let parts = results(stream, "eig", dtype, &[scaled(&a[0], |i, j| power(i) - power(j))?])?;
        let (values, vectors) = (widened(&parts[0])?, scaled(&widened(&parts[1])?, |i, _| -power(i))?);
        let nearest = (values.insert_axis(1)? - plain.insert_axis(2)?).abs().argmin_axis(2)?;
        check_near(&values.take_along_axis(1, &nearest)?, &plain, dtype)?;
        let vectors = (&vectors / vectors.along(1).norm().cast::<Z>()).eval()?;
        check_within(&a[0].matmul(&vectors)?, &(&vectors * values.insert_axis(1)?).eval()?, dtype, &values)?;
    }
    for shape in [[2, 0, 0], [0, 2, 2]] {
        assert_eq!(CuTensor::<f32>::ones(stream, shape)?.eig()?.1.shape(), shape);
    }
    Ok(())
}

fn eig_is_refused(stream: &Stream) -> Result<()> {
    assert_error!(CuMatrix::<f32>::eye(stream, 2)?.eig(), Unavailable, "eig", "CPU", "to_device");
    Ok(())
}
