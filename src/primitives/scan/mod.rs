//! Running sums along an axis.

pub(super) mod cpu;
mod gpu;

use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Result, Stream};

pub struct Cumsum<'a> {
    pub input: &'a RawArray,
    pub axis: usize,
    pub dense: &'a RawArray,
}

impl Planned for Cumsum<'_> {
    fn accesses(&self) -> Accesses<'_> {
        [self.input.read(), self.dense.write()][..].into()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::cumsum(stream, self)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::cumsum(planner, self)
    }
}
