//! Reductions and running sums.

use crate::base::error::ensure;
use crate::base::layout::{AxisSet, Dims, check_axis, check_size};
use crate::expression::Term;
use crate::expression::cache::{self, Call};
use crate::primitives::Runner;
use crate::primitives::map::Job;
use crate::primitives::reduce::{Reduce, Statistic};
use crate::primitives::scan::Cumsum;
use crate::runtime::RawArray;
use crate::{Reduction, Result};

/// Along some axes, which the result drops; along all for `None`.
pub fn reduce(runner: &dyn Runner, term: &Term, reduction: Reduction, along: Option<&[usize]>) -> Result<RawArray> {
    let (what, shape) = (reduction.row().name, term.shape()?);
    let mut axes = AxisSet(if along.is_some() { 0 } else { u32::MAX });
    for &axis in along.unwrap_or_default() {
        check_axis(what, shape, axis)?;
        ensure!(!axes.contains(axis), Index, "{what}: axis {axis} is given twice");
        axes.0 |= 1 << axis;
    }
    cache::make(runner, Call::Reduce { reduction, axes }, &[term], |runner, terms| {
        let mut result = reduce_keeping_axes(runner, terms[0], reduction, axes)?;
        let kept: Dims = (0..shape.len()).filter(|&axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
        result.layout.make_row_major(&kept);
        Ok(result)
    })
}

/// The result keeps each reduced axis, with length one.
pub fn reduce_keeping_axes(runner: &dyn Runner, term: &Term, reduction: Reduction, axes: AxisSet) -> Result<RawArray> {
    let (row, dtype, shape) = (reduction.row(), term.dtype()?, term.shape()?);
    let (what, operand) = (row.name, term.clone().cast((row.operand)(dtype)));
    ensure!(reduction.accepts(dtype), DType, "{what} has no meaning for {dtype}");
    check_size(shape, 1)?;
    let mut job = Job::new(shape);
    job.lower(what, runner, [&operand])?;

    let is_of_nothing = (0..shape.len()).any(|axis| shape[axis] == 0 && axes.contains(axis));
    ensure!(!is_of_nothing || row.of_nothing.is_some(), Shape, "{what}: shape {shape:?} has nothing to choose from");
    let dense = runner.array(&axes.complement().mask(shape), reduction.result_type(dtype))?;
    if let Some(value) = row.of_nothing.filter(|_| is_of_nothing) {
        runner.fill(&dense, value)?;
    } else if dense.layout.is_empty() {
        runner.device().check_health()?;
    } else {
        let reduce =
            |job: &Job| runner.apply(&Reduce { statistic: Statistic::Of(reduction), job, axes, dense: &dense });
        job.hoisted(runner, &|job| {
            if job.fits_one_kernel() && !job.arrays.is_empty() {
                return reduce(job);
            }
            let values = runner.array(shape, operand.dtype()?)?;
            runner.compute(job, std::slice::from_ref(&values)).and_then(|()| reduce(&Job::of(&values)))
        })?;
    }
    Ok(dense)
}

pub fn cumsum(runner: &dyn Runner, term: &Term, axis: usize) -> Result<RawArray> {
    check_axis("cumsum", term.shape()?, axis)?;
    cache::make(runner, Call::Cumsum { axis }, &[term], |runner, terms| {
        let input = &terms[0].to_array("cumsum", runner)?;
        let sums = runner.array(input.shape(), input.dtype.sum())?;
        runner.write_dense(&sums, &mut |dense| runner.apply(&Cumsum { input, axis, dense })).map(|()| sums)
    })
}
