//! How threads and blocks share lines of one length.
//!
//! A line is cut into *chunks*, each for one block, where 2^`lane_bits` threads share it. Each thread adds a *run* of
//! batches one after another. Short runs and many chunks balance the card best, but leave more partial results to merge.

use crate::launch::{Card, THREADS, bits_for};
use crate::primitives::kernels::reduce::BATCH;

/// The most batches in a run, which keeps the error that of a pairwise sum.
const MAX_RUN: usize = 16;
/// A run of this many batches is always quicker than a second launch.
const SHORT_RUN: usize = 4;
/// Passing partial results through the relay takes as long as this many batches.
const RELAY_RUN: usize = 2;
/// Fewer threads along a row would read only parts of its sectors at once.
const MIN_ALONG: usize = 4;

#[derive(Clone, Copy)]
pub struct Sharing {
    pub lane_bits: usize,
    pub chunk_length: usize,
    pub chunks: usize,
}

/// Some lines of one length.
#[derive(Clone, Copy)]
pub struct Load {
    pub lines: usize,
    pub length: usize,
    /// Where partial results are dear to merge, runs are made this many times as long.
    pub merge_cost: usize,
    /// The most chunks that the same launch can merge.
    pub relayed_chunks: usize,
}

impl Load {
    pub fn of(lines: usize, length: usize) -> Load {
        Load { lines, length, merge_cost: 1, relayed_chunks: 1 }
    }
}

impl Sharing {
    /// Neighbouring threads take neighbouring packs of one line.
    pub fn along(card: &Card, load: Load, pack: usize) -> Sharing {
        Sharing::new(card, load, pack, THREADS)
    }

    /// Neighbouring threads take neighbouring lines: `abreast` of them, where there are so many.
    pub fn across(card: &Card, load: Load, abreast: usize) -> Sharing {
        Sharing::new(card, load, 1, THREADS / load.lines.min(abreast).next_power_of_two())
    }

    /// A thread steps by `pack` elements, and at most `max_sharers` share a line.
    fn new(card: &Card, load: Load, pack: usize, max_sharers: usize) -> Sharing {
        let Load { lines, length, merge_cost, relayed_chunks } = load;
        // With the card filled twice over, the last blocks leave little of it idle.
        let (wanted, block_each) = (2 * card.resident_threads(), card.multiprocessors * THREADS);
        let packs = length.div_ceil(pack);
        // With few lines, a thread for each pack finishes soonest. With many, a thread should have whole batches.
        let for_few = packs.min(block_each / lines).next_power_of_two();
        let for_many = (packs / (2 * BATCH)).max((packs / BATCH).min(4)).max(1);
        // Where merges are dear, a line has only the threads that it takes to fill the card.
        let thrifty =
            (for_many / merge_cost).max(card.resident_threads() / lines).max(if pack > 1 { MIN_ALONG } else { 1 });
        let for_many = for_many.min(thrifty);
        let sharers = for_few.max(1 << for_many.ilog2()).min(max_sharers);
        let batches = packs.div_ceil(BATCH * sharers);
        let is_one_chunk = batches <= SHORT_RUN || (batches <= MAX_RUN && lines * sharers < block_each);
        let work = batches.saturating_mul(lines * sharers);
        let balanced =
            if merge_cost > 1 { work.div_ceil(wanted / merge_cost) } else { work / wanted }.clamp(1, MAX_RUN);
        // Work that cannot fill the card waits for its loads one after another, and for its launches.
        let is_small = work <= card.resident_threads();
        let relayed = batches.div_ceil(relayed_chunks.max(1));
        let run = match is_one_chunk {
            true if is_small && relayed + RELAY_RUN <= batches => relayed,
            true => batches,
            false if is_small && relayed <= SHORT_RUN => relayed,
            false => batches.div_ceil(batches.div_ceil(balanced)),
        };
        let chunk_length = run * BATCH * sharers * pack;
        Sharing { lane_bits: bits_for(sharers), chunk_length, chunks: length.div_ceil(chunk_length) }
    }
}
