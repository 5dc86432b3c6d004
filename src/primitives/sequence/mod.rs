//! start, start + step, start + 2 step, ...

use super::cpu::{Widest, generate, with_widest};
use super::kernels::sequence::{SEQUENCE, SequenceParams};
use super::{Accesses, Planned};
use crate::launch::{Grid, Planner, THREADS};
use crate::runtime::RawArray;
use crate::{Result, Scalar, Stream};

/// `start` and `step` have the widest type of the output's kind.
pub struct Sequence<'a> {
    pub start: Scalar,
    pub step: Scalar,
    pub dense: &'a RawArray,
}

impl Planned for Sequence<'_> {
    fn accesses(&self) -> Accesses<'_> {
        [self.dense.write()][..].into()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        with_widest!(self.dense.dtype, T => {
            let (start, step) = (self.start.to::<T>(), self.step.to::<T>());
            generate(stream, self.dense, &[], move |range| range.map(|i| start.plus(step.scaled(i))).collect())
        })
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let Sequence { start, step, dense } = *self;
        let params =
            SequenceParams { out: dense.pointer(), count: dense.layout.len(), start: start.into(), step: step.into() };
        planner.launch(SEQUENCE.of(dense.dtype.unsigned()), Grid::of(dense.bytes().div_ceil(16 * THREADS)), params)
    }
}
