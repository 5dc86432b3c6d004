//! Reductions of a job's values along some axes.

mod cpu;
mod gpu;
pub(super) mod range;
mod sharing;

pub(super) use gpu::options;

pub use super::kernels::reduce::MOMENTS;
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
        self.job.accesses(std::slice::from_ref(self.dense))
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        let Statistic::Of(reduction) = self.statistic else { unreachable!("the CPU normalises by the definitions") };
        cpu::reduce(stream, reduction, self.job, self.axes, self.dense)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::reduce(planner, self)
    }
}
