//! Functions of matrices, from the solvers and products.

use std::f64::consts::LN_2;

use super::Problem;
use super::steps::{Input, Over, Steps, as_columns, diagonals, scalars};
use crate::base::error::ensure;
use crate::expression::Term;
use crate::primitives::solve::{Goal, batch, conjugated, sizes, transposed};
use crate::primitives::{Runner, transfer};
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result};

/// A norm of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the elements' squared magnitudes: NumPy's `"fro"`.
    Frobenius,
    /// The largest sum of a column's magnitudes: NumPy's `1`.
    One,
    /// The largest sum of a row's magnitudes: NumPy's `inf`.
    Infinity,
    /// The largest singular value: NumPy's `2`.
    Spectral,
    /// The sum of the singular values: NumPy's `"nuc"`.
    Nuclear,
}

pub fn norm(problem @ Problem { steps, a }: &Problem, norm: MatrixNorm) -> Result<RawArray> {
    if a.layout.is_empty() {
        return steps.filled(batch(a), a.dtype.real(), 0.0);
    }
    let sums = |over| steps.reduce(Reduction::Sum, &steps.apply(Op::Abs, [a])?, over);
    let singular_values = || problem.svd().and_then(|[values]| as_columns(&values));
    let (reduction, parts) = match norm {
        MatrixNorm::Frobenius => (Reduction::Norm, a.clone()),
        MatrixNorm::One => (Reduction::Max, sums(Over::EachColumn)?),
        MatrixNorm::Infinity => (Reduction::Max, sums(Over::EachRow)?),
        MatrixNorm::Spectral => (Reduction::Max, singular_values()?),
        MatrixNorm::Nuclear => (Reduction::Sum, singular_values()?),
    };
    scalars(&steps.reduce(reduction, &parts, Over::Both)?)
}

/// A column of the `i32`s from zero up.
fn places(steps: &Steps, size: usize) -> Result<RawArray> {
    steps.stored(Term::indices(&[size, 1], 0, DType::I32)?)
}

/// Whether element `i` of a column is less than element `j`, as a matrix.
fn precedes(steps: &Steps, column: &RawArray) -> Result<RawArray> {
    steps.apply(Op::Less, [column, &transposed(column)?])
}

/// The determinants' signs, and the logarithms of their magnitudes.
pub fn slogdet(problem @ Problem { steps, a }: &Problem) -> Result<[RawArray; 2]> {
    let [factors, rows, columns, origins] = problem.square()?.working()?.results(Goal::Lu)?;
    let (pivots, wide) = (steps.cast(&diagonals(&factors)?, a.dtype.widest())?, a.dtype.widest());
    let sum = |parts: &RawArray| steps.reduce(Reduction::Sum, parts, Over::Both);

    let taken = steps.cast(&sum(&steps.apply(Op::Add, [&rows, &columns])?)?, DType::F64)?;
    let of_pivots = sum(&steps.apply(Op::Ln, [&steps.apply(Op::Abs, [&pivots])?])?)?;
    let logarithm = steps.apply(Op::Add, [&of_pivots, &steps.with(Op::Mul, &taken, LN_2)?])?;

    // Each pair of rows that ends up out of order turns the sign.
    let in_order = precedes(steps, &places(steps, sizes(a)[0])?)?;
    let turns = sum(&steps.apply(Op::Less, [&precedes(steps, &origins)?, &in_order])?)?;
    let is_odd = steps.cast(&steps.with(Op::BitAnd, &turns, 1.0)?, DType::Bool)?;
    let turned = steps.apply(Op::Select, [&is_odd, &Term::constant(-1.0, wide), &Term::constant(1.0, wide)])?;
    let of_pivots = steps.reduce(Reduction::Prod, &steps.apply(Op::Sign, [&pivots])?, Over::Both)?;
    let sign = steps.apply(Op::Sign, [&steps.apply(Op::Mul, [&of_pivots, &turned])?])?;

    // What follows a zero pivot may be NaN.
    let is_singular = problem.is_singular(&factors)?;
    let finished =
        |values, if_singular, dtype| scalars(&steps.cast(&steps.replaced(values, &is_singular, if_singular)?, dtype)?);
    Ok([finished(&sign, 0.0, a.dtype)?, finished(&logarithm, f64::NEG_INFINITY, a.dtype.real())?])
}

/// Matrices that are divided by their largest parts, so that their singular values are in range.
struct Normalized {
    problem: Problem,
    divisors: RawArray,
    /// The fraction of the largest singular value up to which others count as zero.
    tolerance: f64,
}

impl Normalized {
    /// `None` if the matrices are empty.
    fn new(problem @ Problem { steps, a }: &Problem, tolerance: Option<f64>) -> Result<Option<Normalized>> {
        let ([rows, columns], what) = (sizes(a), steps.what);
        let epsilon = if a.dtype.real() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let tolerance = tolerance.unwrap_or(rows.max(columns) as f64 * epsilon);
        ensure!(tolerance >= 0.0, Argument, "{what}: the tolerance must be zero or more, not {tolerance}");
        if a.layout.is_empty() {
            return Ok(None);
        }
        let mut parts = steps.apply(Op::Abs, [&steps.cast(a, a.dtype.real())?])?;
        if a.dtype.is_complex() {
            parts = steps.apply(Op::Maximum, [&parts, &steps.apply(Op::Abs, [&steps.apply(Op::Im, [a])?])?])?;
        }
        let largest = steps.reduce(Reduction::Max, &parts, Over::Both)?;
        let divisors = steps.cast(&steps.replaced(&largest, &steps.with(Op::Equal, &largest, 0.0)?, 1.0)?, a.dtype)?;
        Ok(Some(Normalized { problem: problem.on(steps.apply(Op::Div, [a, &divisors])?), divisors, tolerance }))
    }

    /// Whether each of the singular values counts, as a column.
    fn counts(&self, values: &RawArray) -> Result<RawArray> {
        let (steps, values) = (&self.problem.steps, as_columns(values)?);
        let least = steps.with(Op::Mul, &values.narrowed(batch(&values).len(), ..1)?, self.tolerance)?;
        steps.apply(Op::Less, [&least, &values])
    }
}

pub fn rank(problem @ Problem { steps, a }: &Problem, tolerance: Option<f64>) -> Result<RawArray> {
    let Some(normalized) = Normalized::new(problem, tolerance)? else { return steps.filled(batch(a), DType::I64, 0.0) };
    let [values] = normalized.problem.svd()?;
    scalars(&steps.cast(&steps.reduce(Reduction::Sum, &normalized.counts(&values)?, Over::Both)?, DType::I64)?)
}

pub fn pinv(problem @ Problem { steps, a }: &Problem, tolerance: Option<f64>) -> Result<RawArray> {
    let Some(normalized) = Normalized::new(problem, tolerance)? else {
        return steps.filled(transposed(a)?.shape(), a.dtype, 0.0);
    };
    let [values, u, vh] = normalized.problem.svd()?;
    let divided = steps.apply(Op::Div, [&vh, &steps.cast(&as_columns(&values)?, a.dtype)?])?;
    let kept = steps.apply(Op::Select, [&normalized.counts(&values)?, &divided, &Term::constant(0.0, a.dtype)])?;
    let adjoint = conjugated(&steps.stream, &steps.product(&u, &kept)?)?;
    steps.apply(Op::Div, [&transposed(&adjoint)?, &normalized.divisors])
}

pub fn power(problem @ Problem { steps, a }: &Problem, exponent: i64) -> Result<RawArray> {
    let problem = problem.square()?;
    let Some(top_bit) = exponent.unsigned_abs().checked_ilog2() else {
        return steps.stored(steps.identity(sizes(a)[0], a.dtype)?.term().broadcast(a.shape())?);
    };
    let working = problem.working()?;
    let [base] = if exponent < 0 { working.results(Goal::Inverse)? } else { [working.a] };
    let power = (0..top_bit).rev().try_fold(base.clone(), |power, bit| {
        let square = steps.product(&power, &power)?;
        if exponent.unsigned_abs() >> bit & 1 == 1 { steps.product(&square, &base) } else { Ok(square) }
    })?;
    steps.stream.copied(&power, a.dtype)
}

/// The degree of the Padé approximant, and the norm up to which it is exact in double precision. Both are from Higham,
/// "The scaling and squaring method for the matrix exponential revisited" (2005). A higher degree would save squarings,
/// but lose more digits than they do to cancellation in the denominator.
const PADE_DEGREE: usize = 9;
const PADE_NORM: f64 = 2.097847961257068;

/// `exp(a)` is the approximant of `a / 2ˢ`, squared `s` times. Each matrix has its own `s`.
///
/// Beside a large rate, a small one's exponential would round to one before it is squared. So a triangle's diagonal is
/// computed anew after each squaring, as Al-Mohy and Higham (2009) propose.
pub fn exponential(problem @ Problem { steps, a }: &Problem) -> Result<RawArray> {
    if problem.square()?.a.layout.is_empty() {
        return steps.filled(a.shape(), a.dtype, 0.0);
    }
    // Each squaring may double the error, which single precision has no room for.
    let wide = steps.cast(a, a.dtype.widest())?;
    let is_above = precedes(steps, &places(steps, sizes(a)[0])?)?;
    let is_nonzero = steps.cast(&wide, DType::Bool)?;
    let has_any =
        |side: &RawArray| steps.reduce(Reduction::Any, &steps.apply(Op::BitAnd, [&is_nonzero, side])?, Over::Both);
    let has_upper_part = has_any(&is_above)?;
    let is_full = steps.apply(Op::BitAnd, [&has_upper_part, &has_any(&transposed(&is_above)?)?])?;
    // A lower triangle is transposed, so that no exchange of rows puts rounding errors among its zeros.
    let turned = |matrices: &RawArray| steps.apply(Op::Select, [&has_upper_part, matrices, &transposed(matrices)?]);
    let halved = |values: &RawArray, times: &RawArray| {
        let factors = steps.apply(Op::Powi, [&Term::constant(0.5, DType::F64), times])?;
        steps.apply(Op::Mul, [values, &steps.cast(&factors, values.dtype)?])
    };

    let wide = turned(&wide)?;
    let squarings = squarings(steps, &wide)?;
    let mut result = pade(problem, &halved(&wide, &squarings)?)?;
    let most = reduce(&steps.stream, &squarings.term(), Reduction::Max, None)?;
    for done in 1..=transfer::to_vec::<i32>(&steps.stream, &most)?[0] {
        let (square, left) = (steps.product(&result, &result)?, steps.with(Op::Sub, &squarings, done.into())?);
        let (diagonal, exact) = (diagonals(&square)?, steps.apply(Op::Exp, [&halved(&diagonals(&wide)?, &left)?])?);
        steps.stream.copy(&diagonal, &steps.apply(Op::Select, [&is_full, &diagonal, &exact])?)?;
        result = steps.apply(Op::Select, [&steps.with(Op::Less, &left, 0.0)?, &result, &square])?;
    }
    steps.cast(&turned(&result)?, a.dtype)
}

/// How often to halve each matrix, as an `i32`; never if it is not finite.
///
/// Halving too often loses digits, and a triangular matrix's powers can grow far more slowly than its norm suggests.
/// The 4th and 5th powers of its magnitudes bound the growth of all those that the approximant leaves out.
fn squarings(steps: &Steps, a: &RawArray) -> Result<RawArray> {
    /// Below this fraction of the norm, the 5th power might have underflowed.
    const LEAST_GROWTH: f64 = 1e-45;
    /// Magnitudes are counted in this unit, so that their sums are finite.
    const UNIT: f64 = (1u64 << 32) as f64;
    let largest = |parts: &RawArray| steps.reduce(Reduction::Max, parts, Over::Both);
    let magnitudes = steps.apply(Op::Abs, [&steps.with(Op::Mul, a, UNIT.recip())?])?;
    let norm = largest(&steps.reduce(Reduction::Sum, &magnitudes, Over::EachColumn)?)?;
    let relative = steps.apply(Op::Div, [&magnitudes, &norm])?;
    let mut column_sums = steps.reduce(Reduction::Sum, &relative, Over::EachColumn)?;
    let mut growth = steps.filled(norm.shape(), DType::F64, LEAST_GROWTH)?;
    for power in 2..=5 {
        column_sums = steps.product(&column_sums, &relative)?;
        if power >= 4 {
            let root = steps.with(Op::Powf, &largest(&column_sums)?, f64::from(power).recip())?;
            growth = steps.apply(Op::Maximum, [&growth, &root])?;
        }
    }
    let bits = steps.apply(Op::Log2, [&steps.apply(Op::Mul, [&norm, &growth])?])?;
    let excess = steps.with(Op::Sub, &bits, (PADE_NORM / UNIT).log2())?;
    let halvings = steps.apply(Op::Ceil, [&steps.with(Op::Maximum, &excess, 0.0)?])?;
    // NaN becomes zero.
    steps.cast(&halvings, DType::I32)
}

/// The solution of `(even - odd) x = even + odd`, which are the parts of the approximant's numerator.
fn pade(problem @ Problem { steps, .. }: &Problem, a: &RawArray) -> Result<RawArray> {
    let mut coefficients = [1.0; PADE_DEGREE + 1];
    for k in 1..=PADE_DEGREE {
        coefficients[k] = coefficients[k - 1] * (PADE_DEGREE + 1 - k) as f64 / (k * (2 * PADE_DEGREE + 1 - k)) as f64;
    }
    // Each part has every other coefficient, times the powers of the square.
    let (square, identity) = (steps.product(a, a)?, steps.identity(sizes(a)[0], a.dtype)?);
    let times_identity = |k: usize| steps.with(Op::Mul, &identity, coefficients[k]);
    let (mut even, mut odd, mut power) = (times_identity(0)?, times_identity(1)?, identity.clone());
    for k in (2..PADE_DEGREE).step_by(2) {
        power = if k == 2 { square.clone() } else { steps.product(&power, &square)? };
        let added = |sum: &RawArray, factor| steps.apply(Op::MulAdd, [&power, &Term::constant(factor, a.dtype), sum]);
        (even, odd) = (added(&even, coefficients[k])?, added(&odd, coefficients[k + 1])?);
    }
    let odd = steps.product(a, &odd)?;
    problem.on(steps.apply(Op::Sub, [&even, &odd])?).solve(&steps.apply(Op::Add, [&even, &odd])?.term())
}
