//! All that a planner may know of a GPU.

use std::cell::Cell;
use std::sync::LazyLock;

use super::fields::{Lookahead, Pointer};
use crate::driver::{Context, Specs};

/// The most blocks that any card with clusters allows in one.
pub const MAX_CLUSTER: usize = 8;
/// The least that memory moves at a time.
pub const SECTOR_BYTES: usize = 32;
/// The most that a thread moves at a time.
pub const PACK_BYTES: usize = 16;

/// What becomes of work that NVRTC could compile a kernel for.
#[derive(Clone, Copy, PartialEq)]
pub enum Fusion {
    /// It runs step by step.
    Off,
    /// A *stand-in*, a plan with the same bits from prebuilt kernels, runs until the kernel is compiled.
    InBackground,
    /// The first call waits for the kernel.
    Waiting,
    /// The stand-in runs every time.
    StandInsOnly,
}

thread_local! {
    /// Set while a test compares fused results with others.
    pub static FUSION_IN_A_TEST: Cell<Option<Fusion>> = const { Cell::new(None) };
}

impl Fusion {
    /// This thread's.
    #[inline]
    pub fn current() -> Fusion {
        static USUAL: LazyLock<Fusion> = LazyLock::new(|| match std::env::var("CUARRAY_FUSION").as_deref() {
            Ok("0") => Fusion::Off,
            Ok("wait") => Fusion::Waiting,
            _ => Fusion::InBackground,
        });
        FUSION_IN_A_TEST.get().unwrap_or(*USUAL)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Card {
    pub multiprocessors: usize,
    pub threads_per_multiprocessor: usize,
    /// The most shared memory that one block can have.
    pub shared_bytes: usize,
    pub l2_bytes: usize,
    pub memory_bytes: usize,
    /// Whether the kernels that need sm_90a were built, and can run.
    pub has_hopper_kernels: bool,
    /// Whether eight blocks can run as a cluster, and reach one another's shared memory.
    pub has_clusters: bool,
    /// Whether its tensor cores multiply `bf16`, and it copies to shared memory asynchronously, as from sm_80 on.
    #[cfg_attr(not(feature = "nn"), allow(dead_code, reason = "only attention asks"))]
    pub has_bf16_tensor_cores: bool,
    /// Whether several steps may become one kernel, which NVRTC must compile.
    pub fuses: bool,
    /// Whether the plan is a stand-in, which takes prebuilt kernels wherever they give the bits of the fused ones.
    pub stands_in: bool,
}

impl Card {
    /// The oldest card that the kernels are built for.
    pub const T4: Card = Card::with(Specs::T4);

    pub fn of(context: &Context) -> Card {
        Card { fuses: Fusion::current() != Fusion::Off, ..Card::with(context.specs) }
    }

    const fn with(specs: Specs) -> Card {
        Card {
            multiprocessors: specs.multiprocessors,
            threads_per_multiprocessor: specs.threads_per_multiprocessor,
            shared_bytes: specs.shared_bytes,
            l2_bytes: specs.l2_bytes,
            memory_bytes: specs.memory_bytes,
            has_hopper_kernels: cfg!(has_hopper_kernels) && specs.architecture == 90,
            // A cluster must fit one group of multiprocessors, which a small card or a slice of one may lack.
            has_clusters: specs.architecture >= 90 && specs.multiprocessors >= 64,
            has_bf16_tensor_cores: specs.architecture >= 80,
            fuses: true,
            stands_in: false,
        }
    }

    /// The threads that fill the card.
    pub fn resident_threads(&self) -> usize {
        self.multiprocessors * self.threads_per_multiprocessor
    }

    /// The blocks that a prebuilt kernel can have in a cluster.
    pub fn most_in_cluster(&self) -> usize {
        if self.has_clusters && self.has_hopper_kernels { MAX_CLUSTER } else { 1 }
    }

    /// The shared memory that a launch can ask for, beside a kernel's own variables.
    pub fn dynamic_shared_bytes(&self) -> usize {
        self.shared_bytes - 1024
    }

    /// For a grid of `blocks` that sweeps `bytes` from `start` on: each block prefetches the share of the one that
    /// will read `distance` further on.
    pub fn lookahead(&self, swept: Option<(Pointer, usize)>, blocks: usize, distance: usize) -> Lookahead {
        const MAX_SHARE: usize = 256 << 10;
        // An array that fits in the cache with room to spare is likely to be there already.
        let is_worth_it = |&(_, bytes): &(Pointer, usize)| bytes >= (self.l2_bytes / 2).max(4 * distance);
        let Some((start, bytes)) = swept.filter(is_worth_it) else { return Lookahead::default() };
        let share = bytes.div_ceil(blocks).next_multiple_of(16);
        let blocks = if share <= MAX_SHARE { (bytes - distance - 16) / share } else { 0 };
        let skip = (start.address + distance).next_multiple_of(16) - start.address;
        Lookahead { start: start.at(skip).spanning(blocks * share), bytes: share.min(MAX_SHARE), blocks }
    }
}
