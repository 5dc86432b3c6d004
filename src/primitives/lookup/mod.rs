//! Elementwise work on a GPU, some of whose inputs are taken at indices, are parts of joins, or are their own positions.

mod gpu;

use std::sync::Arc;

use super::kernels::lookup::{MAX_CLAMPS, MAX_INDICES};
use super::map::Job;
use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Result, Stream};

/// With the indices, this keeps the kernel's parameters within 4 KiB.
const MAX_AXES: usize = 12;

/// How one of a job's arrays gets its values.
#[allow(clippy::large_enum_variant, reason = "a job has few")]
pub enum Source {
    Memory,
    /// The array has no memory. Each of its `i32` or `i64` elements is its position in the layout.
    Positions,
    /// The array is `whole` at index zero of `axis`. Each element is further along that by its index, which is an `i64`.
    /// Without `indices`, they are the job's next result after those for the outputs, and depend on no lookup.
    Taken {
        whole: RawArray,
        axis: usize,
        indices: Option<RawArray>,
    },
    /// The array is `whole` at index zero of some axes. Along those, each element is the nearest of `whole`'s to its
    /// position. No job has both these and taken sources.
    Clamped {
        whole: RawArray,
        clamps: Vec<Clamp>,
    },
}

/// An array lies from `start` on, along the axis that has `behind` after it. That is below `MAX_INDICES`.
#[derive(Clone, Copy)]
pub struct Clamp {
    pub behind: usize,
    pub start: usize,
}

/// An output may coincide with an input from memory. A bad index gives zero.
pub struct Lookups<'a> {
    pub job: &'a Job<'a>,
    /// One for each of the job's arrays.
    pub sources: &'a [Source],
    /// One for each taken source.
    pub checks: &'a [Arc<DeviceCheck>],
    pub outputs: &'a [RawArray],
}

impl Lookups<'_> {
    pub fn fit_one_kernel(&self) -> bool {
        let clamps = |source: &Source| if let Source::Clamped { clamps, .. } = source { clamps.len() } else { 0 };
        let has_room = self.checks.len() <= MAX_INDICES && self.sources.iter().map(clamps).sum::<usize>() <= MAX_CLAMPS;
        has_room && self.job.fits_one_kernel() && self.job.shape.len() <= MAX_AXES
    }
}

impl Planned for Lookups<'_> {
    fn accesses(&self) -> Accesses<'_> {
        let mut accesses: Accesses = self.outputs.iter().map(RawArray::write).collect();
        for (array, source) in self.job.arrays.iter().zip(self.sources) {
            match source {
                Source::Memory => accesses.push(array.read()),
                Source::Positions => {}
                Source::Clamped { whole, .. } => accesses.push(whole.read()),
                Source::Taken { whole, indices, .. } => {
                    accesses.extend(indices.iter().chain([whole]).map(RawArray::read))
                }
            }
        }
        accesses
    }

    fn on_cpu(&self, _: &Stream) -> Result<()> {
        unreachable!("the CPU stores what it looks up")
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::map_with_lookups(planner, self)
    }

    fn checks(&self) -> &[Arc<DeviceCheck>] {
        self.checks
    }
}
