//! Kept factors and triangular systems.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Result, Scalar};

use super::super::operation::named;
use super::super::{FIELDS, Wide, check_near, widened};
use super::{Z, coarse, despite, first_result, narrowed, results, scaled};
use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::assert_error;
use crate::samples::cpu;

crate::tests! {
    Both: lu_agrees_with_solve, cholesky_agrees_with_solve, qr_agrees_with_least_squares, triangles_agree_with_solve,
        powers_of_two_only_scale_solutions, lines_may_have_their_own_units, a_member_fails_alone, nan_stays_in_its_place,
        solves_replay, factorisations_replay, refactoring_replays, batches_broadcast, empty_systems_work, bad_input_is_an_error;
    Gpu: strips_pivot_as_the_cpu_does;
}

/// The calls that read all of a matrix, or a Hermitian one's triangle. Each solves a positive definite system.
const METHODS: [&str; 3] = ["factor_lu", "factor_cholesky", "factor_qr"];
const TRIANGLES: [&str; 4] = ["solve_triangular:0", "solve_triangular:1", "solve_triangular:2", "solve_triangular:3"];

/// On both sides of a warp's rows, and of the size from which a triangle is halved.
const SQUARES: [&[usize]; 9] = [
    &[1, 1],
    &[300, 3, 3],
    &[2, 3, 5, 5],
    &[32, 32],
    &[3, 33, 33],
    &[128, 128],
    &[129, 129],
    &[2, 170, 170],
    &[260, 260],
];

fn system(call: &str, dtype: DType, shape: &[usize]) -> Result<Vec<Wide>> {
    coarse(call, dtype, &[shape, &[&shape[..shape.len() - 1], &[3]].concat()])
}

/// Compares with `reference` on the CPU, which gets the matrices that `read` makes.
fn agree(
    stream: &Stream,
    [call, model, reference]: [&str; 3],
    shapes: &[&[usize]],
    read: impl Fn(&Wide) -> Result<Wide>,
) -> Result<()> {
    let mut failures = Failures::default();
    for (&shape, dtype) in shapes.iter().flat_map(|shape| FIELDS.map(|dtype| (shape, dtype))) {
        let inputs = system(model, dtype, shape)?;
        let expected = first_result(&cpu(), reference, dtype, &[read(&inputs[0])?, inputs[1].clone()])?;
        let outcome = first_result(stream, call, dtype, &inputs).and_then(|x| check_near(&x, &expected, dtype));
        failures.note(outcome, || format!("{call} {dtype} {shape:?}"));
    }
    failures.finish()
}

fn lu_agrees_with_solve(stream: &Stream) -> Result<()> {
    agree(stream, ["factor_lu", "solve", "solve"], &SQUARES, Wide::deep_clone)
}

fn cholesky_agrees_with_solve(stream: &Stream) -> Result<()> {
    agree(stream, ["factor_cholesky", "cholesky", "solve"], &SQUARES, Wide::deep_clone)
}

fn qr_agrees_with_least_squares(stream: &Stream) -> Result<()> {
    let shapes: [&[usize]; _] = [&[1, 1], &[7, 3], &[3, 7], &[700, 5], &[5, 700], &[500, 130], &[130, 500]];
    agree(stream, ["factor_qr", "qr", "least_squares"], &shapes, Wide::deep_clone)?;
    agree(stream, ["least_squares", "solve", "solve"], &[&[300, 3, 3], &[2, 3, 33, 33]], Wide::deep_clone)
}

fn triangles_agree_with_solve(stream: &Stream) -> Result<()> {
    TRIANGLES.into_iter().enumerate().try_for_each(|(number, call)| {
        let (is_lower, left_out) = (number % 2 == 0, number as isize / 2);
        agree(stream, [call, "cholesky", "solve"], &[SQUARES[0], SQUARES[1], SQUARES[4], SQUARES[6]], |a| {
            let ones = CuMatrix::<Z>::eye(&cpu(), a.shape()[a.shape().len() - 1])?.into_expr() * left_out as f64;
            (if is_lower { a.tril(-left_out) } else { a.triu(left_out) } + ones).eval()
        })
    })
}

/// Even exponents near the top of the range and among the subnormal numbers.
fn ends(dtype: DType) -> [i32; 2] {
    if dtype.real() == DType::F32 { [126, -138] } else { [1022, -1062] }
}

fn powers_of_two_only_scale_solutions(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    let squares =
        METHODS.iter().chain(&TRIANGLES[..2]).flat_map(|call| [&[9, 3, 3][..], &[40, 40]].map(|it| (*call, it)));
    for (call, shape) in
        squares.chain([("factor_lu", &[130, 130][..]), ("factor_qr", &[2, 9, 4]), ("factor_qr", &[4, 9])])
    {
        for dtype in FIELDS {
            let is_square = shape[shape.len() - 1] == shape[shape.len() - 2];
            let (inputs, [top, bottom]) =
                (system(if is_square { "cholesky" } else { "qr" }, dtype, shape)?, ends(dtype));
            let plain = first_result(stream, call, dtype, &inputs)?;
            for [left, right] in [[top, top], [bottom, bottom], [100, 0], [-100, -30]] {
                let moved = [scaled(&inputs[0], |_, _| left)?, scaled(&inputs[1], |_, _| right)?];
                let expected = narrowed(&cpu(), &scaled(&plain, |_, _| right - left)?, dtype)?;
                let outcome = results(stream, call, dtype, &moved);
                let outcome = outcome.and_then(|x| compare(&x[0], &expected, Tolerance::ulps(1)));
                failures.note(outcome, || format!("{call} {dtype} {shape:?} times 2^{left}"));
            }
        }
    }
    failures.finish()
}

fn lines_may_have_their_own_units(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (size, dtype) in [4, 40].into_iter().flat_map(|size| FIELDS.map(|dtype| (size, dtype))) {
        let inputs = system("cholesky", dtype, &[size; 2])?;
        let power = |line: usize, share: i32| share * (ends(dtype)[0] * 3 / 8) * if line < size / 2 { 1 } else { -1 };
        // The rows' share of the powers, and the columns'.
        for (call, [rows, columns]) in [
            ("factor_lu", [2, 0]),
            ("factor_lu", [0, 2]),
            ("factor_cholesky", [1, 1]),
            ("factor_qr", [0, 2]),
            (TRIANGLES[0], [2, 0]),
            (TRIANGLES[1], [0, 2]),
        ] {
            let a = scaled(&inputs[0], |i, j| power(i, rows) + power(j, columns))?;
            let x = first_result(stream, call, dtype, &[a, scaled(&inputs[1], |i, _| power(i, rows))?])?;
            let plain = first_result(stream, call, dtype, &inputs)?;
            let outcome = check_near(&scaled(&x, |i, _| power(i, columns))?, &plain, dtype);
            failures.note(outcome, || format!("{call} {dtype} {size} by {rows} and {columns}"));
        }
    }
    failures.finish()
}

fn a_member_fails_alone(stream: &Stream) -> Result<()> {
    let faults = ["is singular", "is not positive definite", "is not of full rank", "is singular"];
    for (call, fault) in METHODS.into_iter().chain([TRIANGLES[0]]).zip(faults) {
        for (size, dtype) in [(3, DType::F32), (40, DType::C64)] {
            let mut inputs = system("cholesky", dtype, &[2, 3, size, size])?;
            let mut expected = first_result(stream, call, dtype, &inputs)?;
            inputs[0].slice_mut((1, 1, .., 1))?.fill(Z::ZERO)?;
            let x = results(stream, call, dtype, &inputs)?.remove(0);
            let mut x = despite(x, &format!("matrix [1, 1] of shape [2, 3, {size}, {size}] {fault}"))?;
            [&mut x, &mut expected].into_iter().try_for_each(|x| x.slice_mut((1, 1))?.fill(Z::ZERO))?;
            compare(&x, &expected, Tolerance::EXACT)?;
        }
    }
    Ok(())
}

fn nan_stays_in_its_place(stream: &Stream) -> Result<()> {
    for (call, size) in ["factor_lu", "factor_qr", TRIANGLES[0]].into_iter().flat_map(|call| [(call, 3), (call, 40)]) {
        let mut inputs = system("cholesky", DType::F32, &[3, size, size])?;
        let mut expected = first_result(stream, call, DType::F32, &inputs)?;
        inputs[0].set([1, 2, 1], f64::INFINITY.into())?;
        inputs[1].set([2, size - 1, 1], f64::NAN.into())?;
        expected.slice_mut(1)?.fill(f64::NAN.into())?;
        expected.slice_mut((2, .., 1))?.fill(f64::NAN.into())?;
        compare(&first_result(stream, call, DType::F32, &inputs)?, &expected, Tolerance::EXACT)?;
    }
    let unread = CuMatrix::from_nested(stream, &[[f32::NAN, f32::NAN], [3.0, f32::NAN]])?;
    assert_eq!(unread.solve_triangular(CuVector::ones(stream, 2)?, Triangular::UnitLower)?.to_vec()?, [1.0, -2.0]);
    Ok(())
}

fn solves_replay(stream: &Stream) -> Result<()> {
    let methods = [DynExpr::factor_lu, DynExpr::factor_cholesky, DynExpr::factor_qr];
    for (factor, shape) in methods.into_iter().flat_map(|it| [(it, &[5, 3, 3][..]), (it, &[140, 140])]) {
        let inputs = system("cholesky", DType::F32, shape)?;
        let [a, b] = [0, 1].map(|side| narrowed(stream, &inputs[side], DType::F32)?.into_typed::<f32, cuarray::Dyn>());
        let (a, mut b) = (a?, b?);
        let mut factors = factor(a.clone().into())?;
        let (graph, x) = stream.capture(|| factors.solve((&b).into()))?;
        for round in 1..4 {
            // The second round's matrices fail, and the third's heal that.
            let matrices = (&a * f64::from(round - 2).abs() * f64::from(round)).eval()?;
            factors.refactor((&matrices).into())?;
            b += 1.0;
            graph.replay()?;
            match round {
                2 => assert_error!(x.to_bytes(), Numerical, "refactor"),
                _ => compare(&x, &factor(matrices.into())?.solve((&b).into())?, Tolerance::EXACT)?,
            }
        }
    }
    let (mut a, b) = (CuMatrix::<f64>::eye(stream, 2)?, CuVector::ones(stream, 2)?);
    let (graph, x) = stream.capture(|| a.solve_triangular(&b, Triangular::Upper))?;
    a.set([0, 1], 3.0)?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, [-2.0, 1.0]);
    a.set([1, 1], 0.0)?;
    graph.replay()?;
    assert_error!(x.to_vec(), Numerical, "solve_triangular", "singular");
    Ok(())
}

/// In our own kernels, in cuSOLVER and in the batched routines.
fn factorisations_replay(stream: &Stream) -> Result<()> {
    let mut shapes: Vec<&[usize]> = vec![&[5, 5], &[130, 130], &[70, 100, 100]];
    shapes.extend(stream.device().is_gpu().then_some(&[1100, 1100][..]));
    let calls = ["solve", "least_squares", "inverse", "det", "cholesky", "factor_lu", "factor_qr"];
    for (shape, dtype) in shapes.into_iter().zip(FIELDS) {
        let wide = system("cholesky", dtype, shape)?;
        for call in calls {
            let sides = wide.iter().take(if matches!(call, "inverse" | "det" | "cholesky") { 1 } else { 2 });
            let mut inputs = sides.map(|side| narrowed(stream, side, dtype)).collect::<Result<Vec<_>>>()?;
            let (graph, mut replayed) = stream.capture(|| named(call)(&inputs))?;
            for scale in [0.5, 0.0, 3.0] {
                inputs[0].assign(narrowed(stream, &(&wide[0] * Z::from(scale)).eval()?, dtype)?)?;
                graph.replay()?;
                if scale == 0.0 && call != "det" {
                    assert!(replayed[0].take_error()?.is_some(), "{call} {shape:?}");
                } else {
                    compare(&replayed[0], &named(call)(&inputs)?[0], Tolerance::EXACT)?;
                }
            }
        }
    }
    Ok(())
}

/// With whole and partial strips, and on both sides of their most rows.
fn strips_pivot_as_the_cpu_does(stream: &Stream) -> Result<()> {
    let shapes: [&[usize]; 6] = [&[97, 97], &[7, 161, 161], &[512, 512], &[2, 513, 513], &[1024, 1024], &[1025, 1025]];
    for (shape, dtype) in shapes.into_iter().flat_map(|shape| FIELDS.map(|dtype| (shape, dtype))) {
        let (size, mut parts) = (shape[1], CuTensor::<f64>::zeros(stream, [&[2], shape].concat())?);
        // Whole numbers often tie.
        Rng::new(size as u64).fill_normal(&mut parts, 0.0, 1.0)?;
        let part = |number: usize| parts.slice(number).map(|part| part.round().cast::<Z>().eval())?;
        let mut a = narrowed(stream, &(part(0)? + part(1)? * Z::I).eval()?, dtype)?;
        let (wide, x) = (widened(&a)?, first_result(stream, "inverse", dtype, &[widened(&a)?])?.to_device(stream)?);
        let residual = (wide.to_device(stream)?.matmul(&x)? - CuMatrix::eye(stream, size)?).norm()?.item()?;
        let epsilon = epsilon_and_tiniest(dtype).0;
        assert!(residual <= 8.0 * epsilon * wide.norm()?.item()? * x.norm()?.item()?, "{dtype} {shape:?}: {residual}");
        let [ours, theirs] = [stream, &cpu()].map(|on| first_result(on, "slogdet", dtype, std::slice::from_ref(&wide)));
        compare(&ours?, &theirs?, Tolerance::within(0.0, 0.1))?;

        a = a.to_contiguous()?;
        a.reshape_mut([wide.len() / size, size])?.slice_mut((.., size - 9))?.assign(Scalar::from(0).cast(dtype))?;
        assert_error!(DynExpr::from(&a).inverse()?.to_bytes(), Numerical, "singular");
    }
    Ok(())
}

fn refactoring_replays(stream: &Stream) -> Result<()> {
    let (mut a, mut x) = (CuMatrix::<f64>::eye(stream, 120)?, CuVector::<f64>::ones(stream, 120)?);
    let mut factors = a.factor_lu()?;
    let (graph, ()) = stream.capture(|| {
        a *= 2.0;
        factors.refactor(&a)?;
        x.assign(factors.solve(&x)?)
    })?;
    (0..3).try_for_each(|_| graph.replay())?;
    assert_eq!(x.to_vec()?, [1.0 / 64.0; 120]);
    Ok(())
}

fn batches_broadcast(stream: &Stream) -> Result<()> {
    let pairs: [[&[usize]; 2]; _] =
        [[&[4, 4], &[2, 3, 4, 2]], [&[2, 1, 4, 4], &[3, 4, 1]], [&[2, 4, 4], &[4]], [&[130, 130], &[2, 130, 1]]];
    for (call, shapes) in METHODS.into_iter().flat_map(|call| pairs.map(|shapes| (call, shapes))) {
        let inputs = coarse("cholesky", DType::F64, &shapes)?;
        let expected = first_result(&cpu(), "solve", DType::F64, &inputs)?;
        check_near(&first_result(stream, call, DType::F64, &inputs)?, &expected, DType::F64)?;
    }
    Ok(())
}

fn empty_systems_work(stream: &Stream) -> Result<()> {
    let ones = |shape: &[usize]| CuTensor::<Z>::ones(&cpu(), shape);
    for call in METHODS.into_iter().chain(TRIANGLES) {
        for [left, right] in [[&[0, 3, 3][..], &[0, 3, 1]], [&[2, 0, 0], &[2, 0, 4]], [&[1, 1], &[1, 0]]] {
            assert_eq!(first_result(stream, call, DType::F32, &[ones(left)?, ones(right)?])?.shape(), right);
        }
    }
    assert_eq!(first_result(stream, "factor_qr", DType::F32, &[ones(&[0, 2])?, ones(&[0])?])?.to_vec()?, [Z::ZERO; 2]);
    assert_eq!(first_result(stream, "factor_qr", DType::F32, &[ones(&[2, 0])?, ones(&[2])?])?.shape(), [0]);
    Ok(())
}

fn bad_input_is_an_error(stream: &Stream) -> Result<()> {
    let (wide, square) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuMatrix::<f32>::eye(stream, 2)?);
    assert_error!(wide.factor_lu(), Shape, "factor_lu", "[2, 3]", "square");
    assert_error!(wide.factor_cholesky(), Shape, "square");
    assert_error!(wide.row(0)?.factor_qr(), Shape, "a matrix");
    assert_error!(wide.solve_triangular(&square, Triangular::Lower), Shape, "square");
    let mut factors = square.factor_lu()?;
    assert_error!(factors.solve(wide.t()), Shape, "[2, 2]", "[3, 2]");
    assert_error!(factors.refactor(&wide), Shape, "[2, 2]", "[2, 3]");
    assert_error!(DynExpr::from(&square).factor_lu()?.solve(DynExpr::from(&square).cast(DType::F64)), DType, "f64");
    let batch = square.broadcast([3, 2, 2])?;
    assert_error!(batch.factor_lu()?.solve(square.broadcast([2, 2, 2])?), Shape, "broadcast");
    Ok(())
}
