//! Elementwise work: the steps of a job, at each position of a shape.

mod arrangement;
mod bricks;
pub mod complex;
pub(super) mod cpu;
pub(super) mod extended;
pub(super) mod functions;
pub mod fused;
mod gpu;
mod hoist;
mod inverses;
mod job;
mod operand;
mod order;
mod rare;
mod split;
mod tiles;

pub(super) use arrangement::{is_contiguous, mode_of};
pub use job::{Custom, Fold, Function, Job, Loop, Step, Value};
pub(super) use order::sort_by_spacing;
pub use rare::i0;
pub(super) use tiles::is_transposed;

use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// An output may coincide with an input.
pub struct Map<'a> {
    pub job: &'a Job<'a>,
    pub outputs: &'a [RawArray],
}

impl Planned for Map<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.job.accesses(self.outputs)
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::map(stream, self.job, self.outputs)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::map(planner, self.job, self.outputs)
    }
}
