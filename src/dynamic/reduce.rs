//! Reductions, running sums and comparisons of whole arrays.

use std::slice::from_ref;

use super::memo::{self, Call};
use super::{DynExpr, Term};
use crate::error::ensure;
use crate::layout::{Dims, check_axis, check_size};
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{Array, CuScalar, DType, DynTensor, Op, Result, Stream};

impl Term {
    /// The result keeps each reduced axis, with length one.
    #[inline]
    pub(super) fn reduce(&self, stream: &Stream, reduction: Reduction, axes: AxisSet) -> Result<RawArray> {
        use Reduction::*;
        let (what, dtype, shape) = (reduction.name(), self.dtype()?, self.shape()?);
        ensure!(reduction.accepts(dtype), DType, "{what} has no meaning for {dtype}");
        check_size(shape, 1)?;
        let mut job = Job::new(shape);
        job.lower(what, stream, from_ref(self))?;
        if reduction.operand_type(dtype) != dtype {
            job.results[0] = job.push_cast(job.results[0], reduction.operand_type(dtype));
        }
        let is_of_nothing = (0..shape.len()).any(|axis| shape[axis] == 0 && axes.contains(axis));
        ensure!(
            !is_of_nothing || !matches!(reduction, Min | Max | ArgMin | ArgMax),
            Shape,
            "{what}: shape {shape:?} has nothing to choose from"
        );

        let result = RawArray::new(stream, &axes.complement().mask(shape), reduction.result_type(dtype))?;
        if shape.contains(&0) {
            let of_nothing = match reduction {
                Prod | All => 1.0,
                Mean | Var { .. } | Std { .. } => f64::NAN,
                _ => 0.0,
            };
            return stream.fill(&result, of_nothing).map(|()| result);
        }
        if job.fits_one_kernel() && !job.arrays.is_empty() {
            stream.backend().reduce(stream, reduction, &job, axes, &result)?;
        } else {
            let values = self.clone().cast(reduction.operand_type(dtype)).evaluate(what, stream)?;
            stream.backend().reduce(stream, reduction, &Job::of(&values), axes, &result)?;
        }
        Ok(result)
    }
}

impl DynExpr<'_> {
    /// Reduces along some axes, which the result drops; along all for `None`. An index counts the
    /// reduced elements in row-major order.
    pub fn reduce(self, reduction: Reduction, axes: Option<&[usize]>) -> Result<DynTensor> {
        let (what, shape) = (reduction.name(), self.term.shape()?);
        let is_internal = matches!(reduction, Reduction::SoftmaxLine { .. } | Reduction::Moments);
        ensure!(!is_internal, Argument, "{reduction:?} is internal");
        let mut set = AxisSet(if axes.is_some() { 0 } else { u32::MAX });
        for &axis in axes.unwrap_or_default() {
            check_axis(what, shape, axis)?;
            ensure!(!set.contains(axis), Index, "{what}: axis {axis} is given twice");
            set.0 |= 1 << axis;
        }
        let stream = self.term.stream(what)?;
        memo::make(stream, Call::Reduce(reduction, set.0), &[&self.term], || {
            let mut result = self.term.reduce(stream, reduction, set)?;
            let kept: Dims = (0..shape.len()).filter(|&axis| !set.contains(axis)).map(|axis| shape[axis]).collect();
            result.layout.make_row_major(&kept);
            Ok(Array::from_raw(result, stream))
        })
    }

    /// See [`Reduce::cumsum`](crate::Reduce::cumsum).
    pub fn cumsum(self, axis: usize) -> Result<DynTensor> {
        check_axis("cumsum", self.term.shape()?, axis)?;
        let stream = self.term.stream("cumsum")?;
        memo::make(stream, Call::Cumsum(axis), &[&self.term], || {
            let input = self.term.to_array("cumsum", stream)?;
            let sums = RawArray::new(stream, input.shape(), input.dtype.sum())?;
            stream.write_dense(&sums, |dense| stream.backend().cumsum(stream, &input, axis, dense))?;
            Ok(Array::from_raw(sums, stream))
        })
    }

    /// See [`Reduce::equals`](crate::Reduce::equals).
    pub fn equals(self, other: DynExpr) -> Result<bool> {
        Ok(self.term.shape()? == other.term.shape()?
            && holds_everywhere(Term::apply(Op::Equal, [self.term, other.term]))?)
    }

    /// See [`Reduce::allclose`](crate::Reduce::allclose).
    pub fn allclose(self, other: DynExpr, relative: f64, absolute: f64) -> Result<bool> {
        super::check_type("allclose", other.term.dtype()?, self.term.dtype()?)?;
        let (dtype, [a, b]) = (self.term.dtype()?, [self.term, other.term]);
        let work = dtype.mean().widest();
        // Quarters of large numbers, so that neither a difference nor a magnitude overflows.
        let scaled = |term: Term, to: DType| {
            if dtype.real() != DType::F64 {
                return term.cast(to);
            }
            let is_small = Term::apply(Op::Less, [Term::apply(Op::Abs, [b.clone()]), Term::constant(1.0, DType::F64)]);
            Term::apply(Op::Select, [is_small, term.clone(), Term::apply(Op::Mul, [term, Term::constant(0.25, to)])])
        };
        let [x, y] = [&a, &b].map(|term| scaled(term.clone(), work));
        let gap = if dtype.is_integer() {
            // Rounding large integers first would lose their difference.
            let ends = [Op::Maximum, Op::Minimum].map(|op| Term::apply(op, [a.clone(), b.clone()]));
            Term::apply(Op::Sub, ends).cast(dtype.unsigned()).cast(work)
        } else {
            Term::apply(Op::Abs, [Term::apply(Op::Sub, [x.clone(), y.clone()])])
        };
        let [factor, margin] = [relative, absolute].map(|bound| Term::constant(bound, DType::F64));
        let allowed = Term::apply(Op::MulAdd, [Term::apply(Op::Abs, [y.clone()]), factor, scaled(margin, DType::F64)]);
        let is_near = [y]
            .into_iter()
            .chain(absolute.is_finite().then_some(x))
            .fold(Term::apply(Op::LessEqual, [gap, allowed]), |is_near, term| {
                Term::apply(Op::BitAnd, [is_near, Term::apply(Op::IsFinite, [term])])
            });
        holds_everywhere(Term::apply(Op::BitOr, [is_near, Term::apply(Op::Equal, [a, b])]))
    }
}

fn holds_everywhere(condition: Term) -> Result<bool> {
    let all: CuScalar<bool> = DynExpr::new(condition).reduce(Reduction::All, None)?.retag();
    all.item()
}
