//! Reductions of a job's values along some axes.

mod arrangement;
mod cpu;
mod gpu;
mod narrow;
mod output;
pub(super) mod range;
mod reorder;
mod sharing;
mod short_lines;

pub(super) use output::options;

use std::slice::from_ref;

pub use super::kernels::reduce::{MAX_TOGETHER, MOMENTS};
use super::map::Job;
use super::{Accesses, Planned};
use crate::base::layout::AxisSet;
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Reduction, Result, Stream};

/// What is computed of each line. The last two are steps of a GPU's normalisations.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Of(Reduction),
    /// The largest element, and the logarithm or reciprocal of the sum of `exp(element - largest)`, as a complex number.
    SoftmaxLine {
        takes_logarithm: bool,
    },
    /// A variance's partial result, whose [`MOMENTS`] numbers take the place of the last axis.
    Moments,
}

/// The job fits one kernel, and its one result has the reduction's operand type.
pub struct Reduce<'a> {
    pub statistic: Statistic,
    pub job: &'a Job<'a>,
    pub axes: AxisSet,
    pub dense: &'a RawArray,
}

impl Planned for Reduce<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.job.accesses(from_ref(self.dense))
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        let Statistic::Of(reduction) = self.statistic else { unreachable!("the CPU normalises by the definitions") };
        cpu::reduce(stream, &[reduction], self.job, self.axes, from_ref(self.dense))
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::reduce(planner, &[self.statistic], self.job, self.axes, from_ref(self.dense))
    }
}

/// As [`Reduce`], with a reduction and an output for each of up to [`MAX_TOGETHER`] results. The arrays are read once. A GPU
/// must be able to fuse.
pub struct ReduceTogether<'a> {
    pub reductions: &'a [Reduction],
    pub job: &'a Job<'a>,
    pub axes: AxisSet,
    pub dense: &'a [RawArray],
}

impl Planned for ReduceTogether<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.job.accesses(self.dense)
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::reduce(stream, self.reductions, self.job, self.axes, self.dense)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let statistics: Vec<_> = self.reductions.iter().copied().map(Statistic::Of).collect();
        gpu::reduce(planner, &statistics, self.job, self.axes, self.dense)
    }
}
