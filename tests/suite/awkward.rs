//! Large reductions and scans whose axes are short, ragged or out of order, each of which a GPU arranges in its own way.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Op, Reduction, Result, Scalar};

use crate::accuracy::Failures;
use crate::lines::tolerance;
use crate::samples::Form::{self, *};
use crate::samples::{arrange, cpu, mirror};

crate::tests! {
    Both: moments_of_narrow_integers;
    Gpu: narrow_rows_are_joined, short_lines_take_an_outer_axis, results_are_reordered, ragged_lines_of_narrow_elements,
        scans_of_many_columns, scans_in_another_order, long_columns_keep_their_range;
    LargeGpu: power_sums_hold_up_to_their_limit;
}

/// A shape, the axes to go along, and the array's form.
type Case = (&'static [usize], &'static [usize], Form);

/// Small whole numbers, whose sums are exact in any order. The larger are the rarer, so an extreme can lie anywhere,
/// and the largest comes last.
fn counts(shape: &[usize], dtype: DType) -> Result<DynTensor> {
    let mut values = CuVector::<f32>::zeros(&cpu(), shape.iter().product::<usize>())?;
    Rng::new(1).fill_exponential(&mut values, 1.5)?;
    values.slice_mut(-1..)?.fill(100.0)?;
    DynExpr::from(&values).cast(DType::I32).cast(dtype).eval()?.into_reshape(shape)
}

type Compute = fn(DynExpr, &[usize]) -> Result<DynTensor>;

/// Compares each call with the CPU's. `Flipped` flips only the last axis, so that it no longer continues the others.
fn check(stream: &Stream, cases: &[Case], calls: &[(DType, Compute)]) -> Result<()> {
    let all = Vec::from_iter(cases.iter().flat_map(|case| calls.iter().enumerate().map(move |call| (case, call))));
    Failures::of_all(stream, &all, |stream, &(&(shape, axes, form), (number, &(dtype, compute)))| {
        let outcome = || {
            let on_cpu = arrange(&cpu(), &counts(shape, dtype)?, if form == Flipped { Dense } else { form })?;
            let of = |x: &DynTensor| {
                compute((&if form == Flipped { x.flip(shape.len() - 1)? } else { x.view() }).into(), axes)
            };
            let expected = of(&on_cpu[0])?;
            compare(&of(&mirror(stream, &on_cpu)?[0])?, &expected, tolerance(expected.dtype(), 1.0))
        };
        (outcome(), format!("{number} {shape:?} {axes:?} {form:?}"))
    })
}

const REDUCTIONS: [(DType, Compute); 8] = [
    (DType::I8, |x, axes| x.reduce(Reduction::Sum, Some(axes))),
    (DType::U8, |x, axes| x.reduce(Reduction::ArgMax, Some(axes))),
    (DType::I16, |x, axes| x.reduce(Reduction::ArgMin, Some(axes))),
    (DType::Bool, |x, axes| x.reduce(Reduction::Var { ddof: 1 }, Some(axes))),
    (DType::BF16, |x, axes| x.reduce(Reduction::Std { ddof: 0 }, Some(axes))),
    (DType::F16, |x, axes| x.reduce(Reduction::ArgMax, Some(axes))),
    (DType::F32, |x, axes| x.reduce(Reduction::Sum, Some(axes))),
    (DType::U8, |x, axes| DynExpr::apply(Op::Add, [x, Scalar::from(1u8).into()]).reduce(Reduction::Sum, Some(axes))),
];

/// The first is just too small to be folded, and most others leave a tail. A batch needs 512 rows.
fn narrow_rows_are_joined(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[349_525, 3], &[0], Dense),
        (&[349_527, 3], &[0], Misaligned),
        (&[524_288, 2], &[0], Flipped),
        (&[350_001, 3], &[0, 1], Flipped),
        (&[350_001, 3], &[0], RepeatsFirst),
        (&[350_001, 3], &[0], Padded),
        (&[3, 5, 70_003], &[2], Transposed),
        (&[30, 7001, 5], &[1], Dense),
        (&[700, 513, 3], &[1], Flipped),
        (&[700, 511, 3], &[1], Dense),
        (&[13, 1024, 7], &[1], Padded),
        (&[13, 1023, 7], &[1], Padded),
        (&[9001, 10, 12], &[0, 2], Dense),
        (&[6, 40_001, 5], &[0, 1], Flipped),
        (&[210_011, 41], &[0], Dense),
    ];
    check(stream, cases, &REDUCTIONS)
}

/// Sums of `f32` take up to 64 elements that way.
fn short_lines_take_an_outer_axis(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[2, 8, 8, 17_001], &[0, 2], Dense),
        (&[8, 2, 8, 70_001], &[0, 2], Flipped),
        (&[13, 2, 5, 70_001], &[0, 2], Dense),
        (&[3, 140_001, 22], &[0, 2], Flipped),
        (&[2, 140_001, 3], &[0, 2], Misaligned),
    ];
    check(stream, cases, &REDUCTIONS)
}

fn results_are_reordered(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[1400, 2, 1499], &[1], Transposed),
        (&[1400, 2, 1497], &[1], Transposed),
        (&[220, 3, 600, 2, 16], &[1, 3], Transposed),
    ];
    check(stream, cases, &REDUCTIONS)
}

/// The threads at an array's ends read only its own bytes, and the others whole words.
fn ragged_lines_of_narrow_elements(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[2003, 107], &[1], Dense),
        (&[2003, 107], &[0], Misaligned),
        (&[301, 303], &[1], Flipped),
        (&[301, 303], &[0], Padded),
        (&[301, 303], &[0], Stepped),
        (&[3, 40_001], &[1], Misaligned),
        (&[40, 31, 25], &[1], RepeatsLast),
    ];
    check(stream, cases, &REDUCTIONS)
}

fn moments_of_narrow_integers(stream: &Stream) -> Result<()> {
    // The deviations are tiny beside the mean, which is at an end of the type's range.
    for (dtype, far) in [(DType::I8, -128), (DType::U8, 254), (DType::I16, -32_768), (DType::U16, 65_534)] {
        for (rows, columns) in [(2, 1), (2, 1 << 20), (1 << 16, 1), (3 << 20, 1), (1000, 77)] {
            let pair = CuMatrix::from_nested(stream, &[[far], [far + 1]])?;
            let x = DynExpr::from(&pair.broadcast([rows / 2, 2, columns])?).cast(dtype).eval()?;
            let (far, count) = (f64::from(far), rows as f64);
            let norm = (count / 2.0 * (far * far + (far + 1.0) * (far + 1.0))).sqrt();
            for (reduction, value) in [
                (Reduction::Mean, far + 0.5),
                (Reduction::Var { ddof: 1 }, 0.25 * count / (count - 1.0)),
                (Reduction::Std { ddof: 0 }, 0.5),
                (Reduction::Var { ddof: rows }, f64::INFINITY),
                (Reduction::Norm, norm),
            ] {
                let expected = DynTensor::filled(stream, &[columns], value.into())?;
                compare(&DynExpr::from(&x).reduce(reduction, Some(&[0, 1]))?, &expected, tolerance(DType::F64, 0.0))?;
            }
        }
    }
    Ok(())
}

/// The longer line's squares would overflow 64 bits.
fn power_sums_hold_up_to_their_limit(stream: &Stream) -> Result<()> {
    let row = CuVector::from_slice(stream, &[u16::MAX, u16::MAX - 2].repeat(1 << 15))?;
    for rows in [(1 << 16) - 1, (1 << 16) + 8] {
        let x = row.broadcast([rows, row.len()])?;
        compare(&x.var(0)?, &CuScalar::new(stream, 1.0)?, tolerance(DType::F64, 0.0))?;
        let norm = (x.len() as f64 * (65_534f64.powi(2) + 1.0)).sqrt();
        compare(&x.norm()?, &CuScalar::new(stream, norm)?, tolerance(DType::F64, 0.0))?;
    }
    Ok(())
}

const SCANS: [(DType, Compute); 5] = [
    (DType::BF16, |x, axes| x.cumsum(axes[0])),
    (DType::F32, |x, axes| x.cumsum(axes[0])),
    (DType::I16, |x, axes| x.cumsum(axes[0])),
    (DType::U8, |x, axes| x.cummax(axes[0])),
    (DType::F32, |x, axes| DynExpr::apply(Op::Square, [x]).cumsum(axes[0])),
];

/// A thread has up to 256 elements.
fn scans_of_many_columns(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[33, 70_001], &[0], Padded),
        (&[33, 60_001], &[0], Dense),
        (&[4201, 48, 17], &[1], Flipped),
        (&[257, 68_001], &[0], Dense),
    ];
    check(stream, cases, &SCANS)
}

fn scans_in_another_order(stream: &Stream) -> Result<()> {
    let cases: &[Case] = &[
        (&[300, 200, 37], &[2], Transposed),
        (&[300, 200, 37], &[0], Transposed),
        (&[300, 2, 3600], &[1], Transposed),
        (&[300, 200, 34], &[2], Transposed),
        (&[2_100_001], &[0], Flipped),
        (&[2_100_001], &[0], Stepped),
    ];
    check(stream, cases, &SCANS)
}

/// The sum overflows in one run, and comes back in a later one.
fn long_columns_keep_their_range(stream: &Stream) -> Result<()> {
    let padded = |first: [f32; 2], middle: f32, last: [f32; 2]| {
        let column = CuVector::from_slice(stream, &[&first[..], &[middle; 36], &last].concat())?;
        column.insert_axis(1)?.broadcast([40, 1 << 17])?.to_contiguous()
    };
    let sums = padded([3e38; 2], 0.0, [-3e38; 2])?.cumsum(0)?;
    compare(&sums, &padded([3e38, f32::INFINITY], f32::INFINITY, [3e38, 0.0])?, Tolerance::EXACT)
}
