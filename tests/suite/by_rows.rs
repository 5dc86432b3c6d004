//! Reductions of all of some pairwise values that no one kernel takes, against those of the stored values.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{DynExpr, Op, Reduction, Result, Scalar};

use crate::accuracy::{Failures, epsilon_and_tiniest};

crate::tests! {
    Both: every_reduction_goes_by_rows, spreads_keep_their_range, products_keep_their_range, ties_go_to_the_first,
        no_reduction_stores_its_pairs, deep_formulas_go_by_rows;
}

const ALL: [Reduction; 12] = {
    use Reduction::*;
    [Sum, Prod, Mean, Var { ddof: 1 }, Std { ddof: 0 }, Min, Max, ArgMin, ArgMax, Any, All, Norm]
};

/// Just too many pairs to be stored at once.
fn side(stream: &Stream) -> usize {
    if stream.device().is_gpu() { 4100 } else { 730 }
}

/// `row(i) + column(j)`, by way of an inner sum.
fn pairs(
    stream: &Stream,
    dtype: DType,
    row: impl Fn(usize) -> f64,
    column: impl Fn(usize) -> f64,
) -> Result<DynExpr<'static>> {
    let points = |shape: [usize; 3], value: &dyn Fn(usize) -> f64| {
        let values: Vec<_> = (0..side(stream)).flat_map(|index| [value(index), 0.0]).collect();
        DynExpr::from(CuTensor::from_shape(stream, shape, &values)?).cast(dtype).eval().map(DynExpr::from)
    };
    let (a, b) = (points([side(stream), 1, 2], &row)?, points([1, side(stream), 2], &column)?);
    Ok(DynExpr::apply(Op::Add, [a, b]).reduced(Reduction::Sum, Some(&[2])))
}

/// Within the reduction's error bound, for values that do not cancel.
fn check(values: &DynExpr, reduction: Reduction) -> Result<()> {
    let count = values.shape()?.iter().product::<usize>() as f64;
    let actual = without_fusion(|| values.clone().reduce(reduction, Some(&[0, 1])))?;
    let expected = DynExpr::from(values.clone().eval()?).reduce(reduction, Some(&[0, 1]))?;
    let roundings = if reduction == Reduction::Prod { 2.0 * count } else { count.log2() + 2.0 };
    let epsilon = if actual.dtype().is_inexact() { epsilon_and_tiniest(actual.dtype().real()).0 } else { 0.0 };
    compare(&actual, &expected, Tolerance::within((roundings * epsilon).min(0.01), 0.0))
}

fn every_reduction_goes_by_rows(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for dtype in [DType::F32, DType::C64, DType::I32] {
        let mut values = pairs(stream, dtype, |i| (i * 7 % 23) as f64, |j| 1.0 + (j * 5 % 17) as f64)?;
        if dtype.is_complex() {
            values = DynExpr::apply(Op::Mul, [values, Scalar::from(Complex::new(0.6, 0.8)).into()]);
        }
        // These products overflow.
        let is_defined = |reduction: &Reduction| *reduction != Reduction::Prod || !dtype.is_complex();
        for reduction in ALL.into_iter().filter(|reduction| reduction.accepts(dtype)).filter(is_defined) {
            failures.note(check(&values, reduction), || format!("{reduction:?} of {dtype}"));
        }
    }
    failures.finish()
}

fn spreads_keep_their_range(stream: &Stream) -> Result<()> {
    let (mut failures, wave) = (Failures::default(), |index: usize| (index % 3) as f64 - 1.0);
    // Far from zero, near the largest number, tiny, with no spread, and undefined.
    for (dtype, centre, size) in [
        (DType::F32, 16_777_000.0, 1.0),
        (DType::F64, 9e15, 1.0),
        (DType::F32, 0.0, 1.7e38),
        (DType::F64, 0.0, 8e307),
        (DType::F64, 0.0, 1e-300),
        (DType::F32, 0.1, 0.0),
        (DType::F32, f64::INFINITY, 1.0),
    ] {
        let values = pairs(stream, dtype, |i| centre + size * wave(i), |j| size * wave(j / 7).abs())?;
        for reduction in [Reduction::Std { ddof: 1 }, Reduction::Var { ddof: 0 }, Reduction::Norm] {
            failures.note(check(&values, reduction), || format!("{reduction:?} of {centre} ± {size}"));
        }
    }
    failures.finish()
}

fn products_keep_their_range(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for (dtype, huge) in [(DType::F32, 2f64.powi(100)), (DType::F64, 2f64.powi(1010)), (DType::C64, 2f64.powi(900))] {
        // Each row's product is far out of range, and the next row's makes up for it.
        let row = |i: usize| if i.is_multiple_of(2) { huge } else { -huge.recip() };
        let balanced = pairs(stream, dtype, row, |_| 0.0)?;
        for odd_one in [-3.0, -0.0, 2f64.powi(-40), f64::NAN] {
            let mut factors = vec![1.0; side(stream)];
            factors[5] = odd_one;
            let factors = DynExpr::from(CuTensor::from_shape(stream, [side(stream), 1], &factors)?).cast(dtype);
            let is_first = DynExpr::indices(&[side(stream), 1, 1], 0, DType::I64).cast(DType::Bool);
            let once = DynExpr::apply(Op::Select, [is_first, Scalar::from(1).cast(dtype).into(), factors]);
            let values = DynExpr::apply(Op::Mul, [balanced.clone(), once]);
            failures.note(check(&values, Reduction::Prod), || format!("{odd_one} in {dtype}"));
        }
    }
    failures.finish()
}

fn ties_go_to_the_first(stream: &Stream) -> Result<()> {
    for odd_one in [-5.0, 5.0, f64::NAN] {
        let marked = |period: usize| move |index: usize| if index % period == 99 { odd_one } else { 0.0 };
        let values = pairs(stream, DType::F32, marked(200), marked(300))?;
        check(&values, Reduction::ArgMin)?;
        check(&values, Reduction::ArgMax)?;
    }
    Ok(())
}

fn no_reduction_stores_its_pairs(stream: &Stream) -> Result<()> {
    const POINTS: usize = 25_000;
    let (p, q) = (CuTensor::<f32>::zeros(stream, [POINTS, 1, 3])?, CuMatrix::<f32>::zeros(stream, [POINTS, 3])?);
    let squares = (&p - &q).square().along(-1).sum();
    let forces = ((&p - &q) / &squares).along([0, 1]).sum().into_untyped();
    let squares = squares.into_untyped();
    let products = [DType::BF16, DType::C32].map(|dtype| {
        let q = DynExpr::from(DynExpr::from(&q).cast(dtype).eval().unwrap());
        q.clone().matmul_expr(q.t()).reduced(Reduction::Sum, Some(&[1]))
    });
    let alone = ALL.map(|reduction| squares.clone().reduced(reduction, None));
    let together = vec![alone[5].clone(), alone[6].clone()];
    for formulas in alone.into_iter().chain(products).chain([forces]).map(|one| vec![one]).chain([together]) {
        let how = without_fusion(|| DynExpr::explain_all(formulas))?;
        assert!(how.temporaries.iter().all(|&bytes| bytes < POINTS * POINTS), "{how}");
    }
    Ok(())
}

fn deep_formulas_go_by_rows(stream: &Stream) -> Result<()> {
    let after = |steps: i32, pairs: DynExpr<'static>| {
        (0..steps).fold(pairs, |sum, _| DynExpr::apply(Op::Add, [sum, Scalar::from(1i64).into()]))
    };
    let values = pairs(stream, DType::I32, |i| i as f64, |j| -(j as f64))?;
    let largest = without_fusion(|| after(200, values).reduce(Reduction::Max, None))?;
    assert_eq!(largest.into_typed::<i64, cuarray::R0>()?.item()?, side(stream) as i64 + 199);

    const POINTS: usize = 20_000;
    let [p, q] = [[POINTS, 1, 2], [1, POINTS, 2]].map(|shape| CuTensor::<i64>::zeros(stream, shape).unwrap());
    let values = DynExpr::apply(Op::Add, [p.into(), q.into()]).reduced(Reduction::Max, Some(&[2]));
    let how = after(5000, values).reduced(Reduction::Max, Some(&[1])).explain()?;
    assert!(how.temporaries.iter().all(|&bytes| bytes < POINTS * POINTS));
    Ok(())
}
