//! Recursive filters along an axis. They compute in `f64`, and round each result once.

mod basis;
mod cpu;
mod gpu;

use std::slice::from_ref;

use super::map::Job;
use super::map::extended::Ring;
use super::{Runner, planned};
use crate::runtime::RawArray;
use crate::{DType, Result};

pub use super::kernels::recurrence::MAX_STATES;

/// Filters of one order, at least one, each of which feeds the next.
#[derive(Clone, Copy)]
pub struct Cascade<'a> {
    pub order: usize,
    /// Each section's `b`, and then its `a` but for the leading one, which is 1.
    pub coefficients: &'a [f64],
}

impl Cascade<'_> {
    fn section_len(self) -> usize {
        2 * self.order + 1
    }

    pub fn sections(self) -> usize {
        self.coefficients.len() / self.section_len()
    }

    fn states(self) -> usize {
        self.sections() * self.order
    }

    /// Takes a sample and gives one, in the transposed direct form II.
    #[inline]
    fn step<N: Ring + From<f64>>(self, states: &mut [N], mut x: N) -> N {
        let sections = self.coefficients.chunks_exact(self.section_len()).zip(states.chunks_exact_mut(self.order));
        for (b, z) in sections {
            let (a, y) = (&b[self.order..], z[0] + N::from(b[0]) * x);
            for j in 1..=self.order {
                z[j - 1] = z.get(j).copied().unwrap_or(N::from(0.0)) + N::from(b[j]) * x + N::from(-a[j]) * y;
            }
            x = y;
        }
        x
    }
}

#[derive(Clone, Copy)]
pub struct Recurrence<'a> {
    pub cascade: Cascade<'a>,
    /// Its one result is a real float, and may be bare.
    pub job: &'a Job<'a>,
    pub axis: usize,
    /// Of the job's shape, and of any real floating-point type.
    pub dense: &'a RawArray,
    /// The states before the first sample, which are otherwise zero, and after the last. They are contiguous `f64` of
    /// shape `[sections, positions before the axis, order, positions after it]`.
    pub initial: Option<&'a RawArray>,
    pub last: Option<&'a RawArray>,
}

planned!(Recurrence, recurrence, |it| {
    let inputs = it.job.arrays.iter().copied().chain(it.initial);
    inputs.map(RawArray::read).chain([it.dense].into_iter().chain(it.last).map(RawArray::write))
});

impl Recurrence<'_> {
    /// The positions after the axis.
    fn columns(&self) -> usize {
        self.job.shape[self.axis + 1..].iter().product()
    }

    fn lines(&self) -> usize {
        self.dense.layout.len() / self.job.shape[self.axis]
    }

    /// Has `filter` work in place on dense `f64`: a row of samples and a row of states for each line.
    fn in_rows(&self, runner: &dyn Runner, filter: impl FnOnce(&RawArray, &RawArray) -> Result<()>) -> Result<()> {
        let Recurrence { cascade, job, axis, dense, .. } = *self;
        let last_axis = job.shape.len() - 1;
        let rows = runner.array(dense.layout.with_moved_axis(axis, last_axis)?.shape(), DType::F64)?;
        let samples = rows.viewed(rows.layout.with_moved_axis(last_axis, axis)?);
        runner.compute(&job.clone().cast(DType::F64), from_ref(&samples))?;

        let shape = [self.lines() / self.columns(), self.columns(), cascade.sections(), cascade.order];
        let by_line = runner.array(&shape, DType::F64)?;
        let states = by_line.permuted(&[2, 0, 3, 1])?;
        self.initial.map_or_else(|| runner.fill(&by_line, 0.0), |initial| runner.copy(&states, initial))?;
        filter(&rows, &by_line)?;
        self.last.map_or(Ok(()), |last| runner.copy(last, &states))?;
        runner.copy(dense, &samples)
    }
}
