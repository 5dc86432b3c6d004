//! Counts, weighted means, reductions that skip NaN, and covariances.

use crate::base::error::{ensure, error};
use crate::base::layout::AxisSet;
use crate::expression::Term;
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result};

/// A power of two that keeps the sum of any array's elements in range.
const SHRINK: f64 = 1.0 / (1u64 << 62) as f64;

fn select(condition: &Term, if_true: Term, if_false: Term) -> Term {
    Term::apply(Op::Select, [condition.clone(), if_true, if_false])
}

/// `op` of a term and a real factor, which may be of another type.
fn by(op: Op, term: Term, factor: &Term) -> Result<Term> {
    let factor = factor.clone().cast(term.dtype()?);
    Ok(Term::apply(op, [term, factor]))
}

pub fn count_nonzero(x: Term, axes: AxisSet) -> Result<Term> {
    x.cast(DType::Bool).reduced(Reduction::Sum, axes)
}

/// A vector of weights lies along the axis, if there is just one. Other weights broadcast.
pub fn weighted_mean(x: Term, mut weights: Term, axes: AxisSet) -> Result<Term> {
    let (dtype, shape) = (x.dtype()?.mean(), x.shape()?.to_vec());
    check_type("weighted_mean", weights.dtype()?, dtype.real())?;
    let given = weights.shape()?.to_vec();
    if given.len() == 1 && axes.0.is_power_of_two() {
        let trailing = shape.len() - 1 - axes.0.ilog2() as usize;
        weights = (0..trailing).try_fold(weights, |weights, _| weights.with_new_axis(1))?;
    }
    let misfit = |_| error!(Shape, "weighted_mean: weights of shape {given:?} do not fit shape {shape:?}");
    weights.clone().broadcast(&shape).map_err(misfit)?;
    if shape.contains(&0) {
        return x.reduced(Reduction::Mean, axes);
    }
    let own = [&vec![1; shape.len() - weights.shape()?.len()], weights.shape()?].concat();
    let weights = at_most_one(weights.cast(dtype.real().wide()).broadcast(&own)?, axes)?;
    let repeats = (0..shape.len()).filter(|&axis| axes.contains(axis)).map(|axis| (shape[axis] / own[axis]) as f64);
    let total =
        by(Op::Mul, weights.clone().reduced(Reduction::Sum, axes)?, &Term::constant(repeats.product(), DType::F64))?;
    Ok(sum_over(by(Op::Mul, x.cast(dtype.wide()), &weights)?, &total, axes)?.cast(dtype))
}

/// Weights in the same ratios, the largest of them near 1. They cannot make a product overflow, nor all of them underflow.
fn at_most_one(weights: Term, axes: AxisSet) -> Result<Term> {
    let largest = Term::apply(Op::Abs, [weights.clone()]).reduced(Reduction::Max, axes)?;
    // Dividing by a power of two rounds nothing.
    let power = [Op::Log2, Op::Ceil, Op::Exp2].into_iter().fold(largest.clone(), |term, op| Term::apply(op, [term]));
    let is_in_range = Term::apply(Op::IsFinite, [power.clone()]);
    let unit = select(&is_in_range, Term::apply(Op::Maximum, [power, largest.clone()]), largest);
    Ok(Term::apply(Op::Div, [weights, unit]))
}

/// The sum over a divisor, even where the sum alone would overflow.
fn sum_over(x: Term, divisor: &Term, axes: AxisSet) -> Result<Term> {
    let shrink = Term::constant(SHRINK, DType::F64);
    let quotient = |x: Term| by(Op::Div, x.reduced(Reduction::Sum, axes)?, divisor);
    let (plain, shrunk) = (quotient(x.clone())?, quotient(by(Op::Mul, x, &shrink)?)?);
    Ok(select(&Term::apply(Op::IsFinite, [plain.clone()]), plain, by(Op::Div, shrunk, &shrink)?))
}

/// A reduction of the elements that are not NaN.
pub fn skipping_nan(x: Term, reduction: Reduction, axes: AxisSet) -> Result<Term> {
    use Reduction::*;
    let (dtype, name) = (x.dtype()?, reduction.row().name);
    ensure!(
        matches!(reduction, Sum | Prod | Mean | Var { .. } | Std { .. } | Min | Max),
        Argument,
        "there is no nan_{name}"
    );
    if !dtype.is_inexact() {
        return x.reduced(reduction, axes);
    }
    let lines = Gapped { is_gap: Term::apply(Op::IsNan, [x.clone()]), axes };
    let result = match reduction {
        Sum => lines.filled(&x, 0.0)?.reduced(Sum, axes)?,
        Prod => lines.filled(&x, 1.0)?.reduced(Prod, axes)?,
        Mean => lines.mean(&x.cast(dtype.wide()), &lines.count()?)?,
        Var { ddof } | Std { ddof } => lines.spread(&x.cast(dtype.wide()), matches!(reduction, Std { .. }), ddof)?,
        _ => {
            let farthest = if reduction == Min { f64::INFINITY } else { f64::NEG_INFINITY };
            let extreme = lines.filled(&x, farthest)?.reduced(reduction, axes)?;
            select(&lines.is_gap.reduced(All, axes)?, Term::constant(f64::NAN, dtype), extreme)
        }
    };
    Ok(result.cast(reduction.result_type(dtype)))
}

/// Lines in which some places do not count.
struct Gapped {
    is_gap: Term,
    axes: AxisSet,
}

impl Gapped {
    fn filled(&self, x: &Term, value: f64) -> Result<Term> {
        Ok(select(&self.is_gap, Term::constant(value, x.dtype()?), x.clone()))
    }

    fn count(&self) -> Result<Term> {
        Term::apply(Op::BitNot, [self.is_gap.clone()]).reduced(Reduction::Sum, self.axes)
    }

    fn mean(&self, x: &Term, count: &Term) -> Result<Term> {
        sum_over(self.filled(x, 0.0)?, count, self.axes)
    }

    /// Gaps that hold the mean add nothing to the squared deviations, so the plain reduction serves.
    fn spread(&self, x: &Term, takes_root: bool, ddof: usize) -> Result<Term> {
        let count = self.count()?;
        // The mean of data far from zero is too coarse to fill the gaps. That of its deviations is not.
        let Deviations { values, scale } = Deviations::new(x, &self.mean(x, &count)?)?;
        let filled = select(&self.is_gap, self.mean(&values, &count)?, values);
        let plain = if takes_root { Reduction::Std { ddof: 0 } } else { Reduction::Var { ddof: 0 } };

        let number = |value: f64| Term::constant(value, DType::F64);
        let freedom = Term::apply(Op::Sub, [count.cast(DType::F64), number(ddof as f64)]);
        let places = number(self.axes.mask(x.shape()?).iter().product::<usize>() as f64);
        let factor = by(Op::Div, Term::apply(Op::Div, [places, freedom.clone()]), &Term::apply(Op::Square, [scale]))?;
        let factor = select(&Term::apply(Op::Less, [number(0.0), freedom]), factor, number(f64::NAN));
        by(
            Op::Mul,
            filled.reduced(plain, self.axes)?,
            &if takes_root { Term::apply(Op::Sqrt, [factor]) } else { factor },
        )
    }
}

/// `(x - mean) * scale`, where the scale is a power of two that keeps the difference in range.
struct Deviations {
    values: Term,
    scale: Term,
}

impl Deviations {
    fn new(x: &Term, mean: &Term) -> Result<Deviations> {
        let scale = scale_above_one(Term::apply(Op::Abs, [mean.clone()]), 0.5)?;
        Ok(Deviations {
            values: Term::apply(Op::Sub, [by(Op::Mul, x.clone(), &scale)?, by(Op::Mul, mean.clone(), &scale)?]),
            scale,
        })
    }
}

/// `scale` where `size` is above 1, and otherwise 1: only large values can overflow, and only small ones underflow.
fn scale_above_one(size: Term, scale: f64) -> Result<Term> {
    let dtype = size.dtype()?;
    let number = |value| Term::constant(value, dtype);
    Ok(select(&Term::apply(Op::Less, [number(1.0), size]), number(scale), number(1.0)))
}

/// A matrix's variables, with a row for each.
struct Variables {
    /// Their mean is zero.
    centred: Deviations,
    /// Of those.
    deviation: Term,
    observations: usize,
}

impl Variables {
    /// The observations lie along `axis`. A vector is one variable.
    fn new(what: &str, x: &Term, axis: usize) -> Result<Variables> {
        let (shape, along_rows) = (x.shape()?, AxisSet(0b10));
        ensure!(shape.len() <= 2, Shape, "{what}: shape {shape:?} is not that of a vector or a matrix");
        let rows = if shape.len() == 1 { x.with_new_axis(0) } else { x.viewed(|it| it.with_moved_axis(axis, 1)) }?;
        let rows = rows.cast(x.dtype()?.mean().wide());
        let Deviations { values, scale } = Deviations::new(&rows, &rows.clone().reduced(Reduction::Mean, along_rows)?)?;
        // The first mean's rounding would count as variance in data far from zero.
        let [offset, deviation] =
            [Reduction::Mean, Reduction::Std { ddof: 0 }].map(|how| values.clone().reduced(how, along_rows));
        let centred = Deviations { values: Term::apply(Op::Sub, [values, offset?]), scale };
        Ok(Variables { centred, deviation: deviation?, observations: shape[axis] })
    }
}

/// The product of a matrix and its conjugate transpose.
fn gram(what: &str, rows: &RawArray) -> Result<Term> {
    let turned = Term::array(&rows.permuted(&[1, 0])?);
    Term::product(
        what,
        Term::array(rows),
        if rows.dtype.is_complex() { Term::apply(Op::Conj, [turned]) } else { turned },
    )
}

pub fn cov(runner: &dyn Runner, x: &Term, axis: usize, ddof: usize) -> Result<RawArray> {
    let Variables { centred, deviation, observations } = Variables::new("cov", x, axis)?;
    // The sum of the products may overflow although their mean is in range.
    let for_count = (observations as f64).sqrt().log2().ceil().max(0.0).exp2().recip();
    // If the mean is not, products that overflowed with both signs would give NaN. Their squares are in range below this.
    let limit = 2f64.powi(if deviation.dtype()? == DType::F64 { 510 } else { 62 });
    let excess = Term::apply(Op::Mul, [deviation.clone(), Term::constant(limit.recip(), deviation.dtype()?)]);
    let scale =
        Term::apply(Op::Mul, [scale_above_one(deviation, for_count)?, scale_above_one(excess, 0.0625 / limit)?]);
    let terms = [by(Op::Mul, centred.values, &scale)?, Term::apply(Op::Mul, [scale, centred.scale])];
    let [rows, scales] = &Term::evaluate_all("cov", runner, &terms)?[..] else { unreachable!("there are two terms") };
    let freedom = Term::constant(observations.saturating_sub(ddof) as f64, DType::F64);
    let divisors = [freedom, Term::array(scales), Term::array(&scales.permuted(&[1, 0])?)];
    // A product would take a divisor on as its reciprocal.
    let sums = Term::array(&gram("cov", rows)?.evaluate("cov", runner)?);
    divisors
        .iter()
        .try_fold(sums, |sums, divisor| by(Op::Div, sums, divisor))?
        .cast(x.dtype()?.mean())
        .evaluate("cov", runner)
}

pub fn corrcoef(runner: &dyn Runner, x: &Term, axis: usize) -> Result<RawArray> {
    let Variables { centred, deviation, .. } = Variables::new("corrcoef", x, axis)?;
    let standardized = by(Op::Div, centred.values, &deviation)?.evaluate("corrcoef", runner)?;
    let sums = gram("corrcoef", &standardized)?.evaluate("corrcoef", runner)?;
    // Dividing by the diagonal, and not by the count, leaves exactly 1 there.
    let (real, squares) = (sums.dtype.real(), Term::array(&sums.viewed(sums.layout.diagonal(0)?)));
    let squares = squares.cast(real);
    let norms = Term::apply(Op::Sqrt, [Term::apply(Op::Mul, [squares.with_new_axis(1)?, squares])]);
    let part = |sums: Term| {
        let [low, high] = [-1.0, 1.0].map(|end| Term::constant(end, real));
        Term::apply(Op::Clip, [Term::apply(Op::Div, [sums, norms.clone()]), low, high])
    };
    let mut result = part(Term::array(&sums).cast(real));
    if sums.dtype.is_complex() {
        result = Term::apply(Op::FromParts, [result, part(Term::apply(Op::Im, [Term::array(&sums)]))]);
    }
    result.cast(x.dtype()?.mean()).evaluate("corrcoef", runner)
}
