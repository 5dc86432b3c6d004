//! Reductions inside expressions.

use std::slice::from_ref;
use std::sync::Arc;

use super::Term;
use crate::base::error::ensure;
use crate::base::layout::{AxisSet, check_axis, check_size};
use crate::primitives::Runner;
use crate::primitives::map::{Fold, Function, Job};
use crate::primitives::reduce::{Reduce, Statistic};
use crate::runtime::RawArray;
use crate::{Reduction, Result};

impl Term {
    /// Some of the term's axes; all for `None`.
    pub(crate) fn axes(&self, what: &str, listed: Option<&[usize]>) -> Result<AxisSet> {
        let shape = self.shape()?;
        let mut axes = AxisSet(if listed.is_some() { 0 } else { (1 << shape.len()) - 1 });
        for &axis in listed.unwrap_or_default() {
            check_axis(what, shape, axis)?;
            ensure!(!axes.contains(axis), Index, "{what}: axis {axis} is given twice");
            axes.0 |= 1 << axis;
        }
        Ok(axes)
    }

    /// A reduction that keeps each of its axes, with length one.
    pub(crate) fn reduced(self, reduction: Reduction, axes: AxisSet) -> Result<Term> {
        let (row, dtype, shape) = (reduction.row(), self.dtype()?, self.shape()?);
        ensure!(reduction.accepts(dtype), DType, "{} has no meaning for {dtype}", row.name);
        check_size(shape, 1)?;
        let fold = Fold { reduction, axes, dtype: (row.operand)(dtype), shape: shape.into() };
        let is_defined = row.of_nothing.is_some() || !axes.mask(shape).contains(&0);
        ensure!(is_defined, Shape, "{}: shape {shape:?} has nothing to choose from", row.name);
        Ok(Term::call(Function::Reduce(Arc::new(fold)), smallvec::smallvec![self.cast((row.operand)(dtype))]))
    }

    /// The reduction that this term is, with its operand, if that is elementwise.
    pub(super) fn as_fold(&self) -> Option<(&Fold, &Term)> {
        let node = self.as_node()?;
        node.kind.fold().zip(node.operands.first().filter(|operand| operand.is_elementwise()))
    }
}

/// Reduces elementwise operands of one shape along the same axes, each into its `dense` array.
pub(super) fn reduce_together(runner: &dyn Runner, folds: &[(&Fold, &Term)], dense: &[RawArray]) -> Result<()> {
    folds.iter().zip(dense).try_for_each(|(&(fold, operand), dense)| reduce(runner, fold, operand, dense))
}

fn reduce(runner: &dyn Runner, fold: &Fold, operand: &Term, dense: &RawArray) -> Result<()> {
    let &Fold { reduction, axes, dtype, ref shape } = fold;
    let (row, mut job) = (reduction.row(), Job::new(shape));
    job.lower(row.name, runner, [operand])?;
    if shape.contains(&0) {
        // Unless the lines are empty, there are none.
        return runner.fill(dense, row.of_nothing.unwrap_or(0.0));
    }
    let reduce = |job: &Job| runner.apply(&Reduce { statistic: Statistic::Of(reduction), job, axes, dense });
    job.hoisted(runner, &|job| {
        if job.fits_one_kernel() && !job.arrays.is_empty() {
            return reduce(job);
        }
        let values = runner.array(shape, dtype)?;
        runner.compute(job, from_ref(&values)).and_then(|()| reduce(&Job::of(&values)))
    })
}
