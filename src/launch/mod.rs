//! From a kernel's declaration to its launch: cards, plans, and the caches of kernels.

mod background;
mod bind;
mod card;
pub mod condition;
#[allow(dead_code, reason = "the build script uses the rest")]
pub mod declare;
mod disk_cache;
pub mod fields;
#[allow(dead_code, reason = "the build script uses the rest")]
pub mod kernel;
pub mod load;
mod plan;

pub use bind::{Bindings, LoadedPlan, launch_at_once};
pub use card::{Card, FUSION_IN_A_TEST, Fusion, MAX_CLUSTER, PACK_BYTES, SECTOR_BYTES};
pub use declare::{MAX_POSITIONS, THREADS, WARP};
pub use plan::{Formula, Grid, Planner};

/// The exponent of the least power of two that is at least `count`.
#[inline]
pub fn bits_for(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
