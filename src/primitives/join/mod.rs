//! Several copies at once, as a concatenation makes.

mod gpu;

use super::{Accesses, Planned, Runner};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// Each is a destination and its source, of one shape and type.
pub struct Copies<'a>(pub &'a [[RawArray; 2]]);

impl Planned for Copies<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.0.iter().flat_map(|[to, from]| [to.write(), from.read()]).collect()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        self.0.iter().try_for_each(|[to, from]| stream.copy(to, from))
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::copy_each(planner, self.0)
    }
}
