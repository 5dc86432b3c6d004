//! Unpadded two-dimensional correlation.

mod cpu;
mod gpu;

use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Result, Stream};

pub struct Correlate<'a> {
    pub image: &'a RawArray,
    pub filter: &'a RawArray,
    /// From one window to the next, down and across.
    pub steps: [usize; 2],
    pub dense: &'a RawArray,
}

impl Planned for Correlate<'_> {
    fn accesses(&self) -> Accesses<'_> {
        [self.image.read(), self.filter.read(), self.dense.write()][..].into()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::correlate(stream, self)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::correlate(planner, self)
    }
}
