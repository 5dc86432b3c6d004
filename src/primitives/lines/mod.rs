//! A job with reductions among its steps, in one pass of a GPU over lines that fit in registers.

mod gpu;
mod program;
mod short;
mod usage;

pub(super) use short::ShortLines;

use super::map::Job;
use super::{Accesses, Planned};
use crate::base::layout::{AxisSet, Lattice};
use crate::launch::{Card, Planner};
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// An output may coincide with an input.
pub struct Lines<'a> {
    /// Its shape is that of every reduction's operand.
    job: Job<'a>,
    /// Of that shape, or of the reductions' own.
    outputs: &'a [RawArray],
    way: Way,
}

enum Way {
    InTeams(gpu::Sharing),
    Short(ShortLines),
}

impl<'a> Lines<'a> {
    /// `None` unless the job's reductions are all alike in shape, and their lines suit the card.
    pub fn new(card: &Card, job: &'a Job, outputs: &'a [RawArray]) -> Option<Self> {
        let mut folds = job.steps.iter().filter_map(|step| step.function.fold());
        let first = folds.next()?;
        let (shape, axes): (&[usize], AxisSet) = (&first.shape, first.axes);
        let is_alike = folds.all(|fold| fold.shape[..] == *shape && fold.axes == axes)
            && (job.shape == shape || *job.shape == *axes.complement().mask(shape));
        (is_alike && card.fuses && !shape.contains(&0) && job.fits_one_kernel()).then_some(())?;

        let mut job = job.over(shape, job.arrays.iter().copied());
        job.copy_bare_results();
        let in_teams = || gpu::Sharing::new(card, &job, axes, outputs).map(Way::InTeams);
        Some(Lines { way: ShortLines::new(card, &job, axes, outputs).map(Way::Short).or_else(in_teams)?, job, outputs })
    }

    /// The same, if each thread can have whole lines.
    pub fn if_short(card: &Card, job: &'a Job, outputs: &'a [RawArray]) -> Option<Self> {
        Lines::new(card, job, outputs).filter(|lines| matches!(lines.way, Way::Short(_)))
    }
}

impl Planned for Lines<'_> {
    fn accesses(&self) -> Accesses<'_> {
        // In place, each new value depends on all of its line's old ones.
        let is_read =
            |output: &RawArray| self.job.arrays.iter().any(|input| input.footprint().may_overlap(&output.footprint()));
        let written = self.outputs.iter().map(|output| if is_read(output) { output.modify() } else { output.write() });
        self.job.arrays.iter().map(|input| input.read()).chain(written).collect()
    }

    fn on_cpu(&self, _: &Stream) -> Result<()> {
        unreachable!("lines are made for a card")
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let job = &self.job;
        match &self.way {
            Way::InTeams(sharing) => gpu::lines(planner, job, sharing),
            Way::Short(lines) => lines.launch(planner, program::short_kernel(job, lines), job, program::options(job)),
        }
    }
}
