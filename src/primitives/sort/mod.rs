//! Stable sorting along the last axis.

mod cpu;
mod gpu;

use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// What a sort gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sorted {
    Values,
    Indices,
}

/// A `bool` is 0 or 1.
pub struct Sort<'a> {
    pub gives: Sorted,
    pub input: &'a RawArray,
    pub output: &'a RawArray,
}

impl Planned for Sort<'_> {
    fn accesses(&self) -> Accesses<'_> {
        [self.input.read(), self.output.write()][..].into()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::sort(stream, self)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::sort(planner, self)
    }
}
