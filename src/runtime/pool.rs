//! The stream-ordered memory pool.
//!
//! A freed block goes on its stream's rack, where the next array of its size finds it without a driver call. It keeps
//! its history, so that owner's first write is ordered after its last users like any other write. On a GPU, large
//! blocks and those that find no owner go back to the heap, which can make any size of them.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::history;
use super::rack::Rack;
use super::source::{Block, Source, Taker};
use crate::base::error::error;
use crate::driver::{CHUNK_BYTES, Queue};
use crate::{Error, ErrorKind, Result};

const MIB: usize = 1 << 20;
/// Streams have racks of their own, as far as these go, so that threads do not queue for one lock.
const RACKS: usize = 64;
/// Beyond this, the microsecond that the heap's calls cost the GPU is little beside the work on a block.
const MAX_RACKED_BLOCK: usize = 64 * MIB;
/// Only sizes past this count towards `VARIED_SIZES`.
const LARGE_BYTES: usize = 32 * MIB;
/// The most that the racks keep where freeing waits for nothing.
const MAX_RACKED_BYTES: usize = 1024 * MIB;
/// Racks that are full and still lack the wanted size hold stale blocks. They are cleared after this many such misses.
const STALE_MISSES: u64 = 32;
/// A smaller peak counts as this. The racks of a program with many small sizes would else be cleared all the time.
const MIN_PEAK_BYTES: usize = 192 * MIB;
/// A program that has used this many large sizes is taken to draw new ones all the time.
const VARIED_SIZES: u32 = 12;

/// What a pool holds and has done, in bytes of whole blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Held by live arrays and graphs.
    pub in_use: usize,
    /// The most that has been in use at once.
    pub peak: usize,
    /// Kept for reuse. A GPU's memory comes in chunks of 32 MiB, and the rest of a chunk that is in use is not counted.
    pub cached: usize,
    /// How many times the pool has taken more memory from the card or the system.
    pub allocations: u64,
    /// The limit on `in_use + cached`.
    pub cap: Option<usize>,
}

/// A device's cache of memory blocks. See [`Device::pool`](crate::Device::pool).
///
/// ```
/// use cuarray::prelude::*;
///
/// let device = Device::best();
/// drop(CuVector::<f32>::zeros(&device.stream(), 1 << 20)?);
/// assert!(device.pool().usage().cached >= 4 << 20);
/// device.pool().trim()?;
/// assert_eq!(device.pool().usage().cached, 0);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub struct Pool {
    source: Source,
    /// The standard library's lock is one word, which a forked child can unlock.
    racks: [Mutex<Rack>; RACKS],
    in_use: AtomicUsize,
    /// In use or on a rack.
    held: AtomicUsize,
    peak: AtomicUsize,
    cap: AtomicUsize,
    allocations: AtomicU64,
    /// The heap's free bytes that the last trim could not give back, as they share their chunks with live blocks.
    stranded: AtomicUsize,
    /// A bit for each large size since the last trim.
    large_sizes: AtomicU64,
    /// Whether the racks have been too full for a block since they last lacked one, and how often that has happened.
    were_full: AtomicBool,
    misses_when_full: AtomicU64,
}

/// Eight sizes in each doubling, so a block wastes at most an eighth, and at most 32 MiB.
fn block_size(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).clamp(512, 32 * MIB);
    (bytes.max(1) + step - 1) & !(step - 1)
}

impl Pool {
    pub(super) fn new(source: Source) -> Pool {
        let (in_use, held, peak, allocations, stranded, large_sizes, were_full, misses_when_full) = Default::default();
        let racks = std::array::from_fn(|_| Mutex::default());
        let cap = usize::MAX.into();
        Pool { source, racks, in_use, held, peak, cap, allocations, stranded, large_sizes, were_full, misses_when_full }
    }

    /// The pool's current figures.
    pub fn usage(&self) -> MemoryUsage {
        let in_heap = self.free_in_heap();
        let in_whole_chunks = in_heap - self.stranded.fetch_min(in_heap, Relaxed).min(in_heap);
        MemoryUsage {
            in_use: self.in_use.load(Relaxed),
            peak: self.peak.load(Relaxed),
            cached: self.racked() + in_whole_chunks / CHUNK_BYTES * CHUNK_BYTES,
            allocations: self.allocations.load(Relaxed),
            cap: Some(self.cap.load(Relaxed)).filter(|&cap| cap != usize::MAX),
        }
    }

    /// Gives every cached block back, waiting for the work that last used it.
    pub fn trim(&self) -> Result<()> {
        self.clear_racks(true)?;
        if let Source::Heap(context, heap) = &self.source {
            heap.trim(0, &context.queues())?;
            self.stranded.store(self.free_in_heap(), Relaxed);
            self.large_sizes.store(0, Relaxed);
        }
        Ok(())
    }

    /// Limits the bytes that the pool holds, in use and cached together. Live arrays are left alone.
    pub fn set_cap(&self, cap: Option<usize>) -> Result<()> {
        self.cap.store(cap.unwrap_or(usize::MAX), Relaxed);
        let usage = self.usage();
        if cap.is_some_and(|cap| usage.in_use + usage.cached > cap) { self.trim() } else { Ok(()) }
    }

    fn racked(&self) -> usize {
        self.held.load(Relaxed).saturating_sub(self.in_use.load(Relaxed))
    }

    /// From the card or the system.
    fn taken(&self) -> usize {
        self.held.load(Relaxed) + self.free_in_heap()
    }

    fn free_in_heap(&self) -> usize {
        self.source.heap().map_or(0, |heap| heap.reserved().saturating_sub(self.held.load(Relaxed)))
    }

    #[inline]
    pub(super) fn rack(&self, number: usize) -> MutexGuard<'_, Rack> {
        self.racks[number % RACKS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A block of at least `bytes`, which is at most `isize::MAX`, for use on `queue` or else on the host.
    #[inline]
    pub(super) fn take(&self, bytes: usize, queue: Option<&Arc<Queue>>) -> Result<Block> {
        let (size, taker) = (block_size(bytes), Taker::of(queue));
        let racked = self.rack(taker.rack()).take(size, taker, queue);
        let mut block = match racked {
            Some(block) => block,
            None => self.grow(size, queue).map_err(|cause| self.describe(cause, bytes))?,
        };
        block.taker = taker;
        block.history.forget_ended();
        // The host is one more timeline.
        block.history.is_shared = matches!(self.source, Source::Pinned(_));
        let in_use = self.in_use.fetch_add(size, Relaxed) + size;
        if in_use > self.peak.load(Relaxed) {
            self.peak.fetch_max(in_use, Relaxed);
        }
        Ok(block)
    }

    /// Waits for nothing.
    #[inline]
    pub(super) fn give(&self, block: Block) {
        self.in_use.fetch_sub(block.size, Relaxed);
        let is_surplus = match self.source {
            Source::Heap(..) => block.size > MAX_RACKED_BLOCK || self.notes_full_racks(),
            Source::Host => self.notes_full_racks(),
            Source::Pinned(_) | Source::Card(_) => false,
        };
        if is_surplus && self.source.try_free(&block) {
            self.held.fetch_sub(block.size, Relaxed);
        } else {
            self.rack(block.taker.rack()).put(block);
        }
    }

    /// Whether the racks are full, which the next miss is then told.
    #[inline]
    fn notes_full_racks(&self) -> bool {
        let are_full = self.racked() > MAX_RACKED_BYTES;
        if are_full {
            self.were_full.store(true, Relaxed);
        }
        are_full
    }

    /// Notes that the racks lacked a block. A loop that merely frees more than they hold counts once a round.
    fn are_racks_stale(&self) -> bool {
        self.were_full.swap(false, Relaxed)
            && (self.misses_when_full.fetch_add(1, Relaxed) + 1).is_multiple_of(STALE_MISSES)
    }

    #[cold]
    fn grow(&self, size: usize, queue: Option<&Arc<Queue>>) -> Result<Block> {
        let peak = self.peak.load(Relaxed).max(self.in_use.load(Relaxed).saturating_add(size)).max(MIN_PEAK_BYTES);
        // Sizes that keep changing would otherwise fill the racks with blocks that never fit again.
        let leeway = match self.source {
            Source::Heap(..) => peak / 4 + CHUNK_BYTES,
            Source::Host => peak / 4 + MAX_RACKED_BYTES,
            // Freeing these waits for the device.
            Source::Pinned(_) | Source::Card(_) => peak.saturating_mul(3).max(2 * MAX_RACKED_BYTES),
        };
        let is_near_cap = |cap: usize| cap != usize::MAX && self.taken().saturating_add(size) > cap;
        if self.held.load(Relaxed).saturating_add(size) > peak.saturating_add(leeway)
            || is_near_cap(self.cap.load(Relaxed))
            || self.are_racks_stale()
        {
            self.clear_racks(false)?;
        }
        let allocate = || self.allocate(size, queue, peak);
        let is_exhausted = |outcome: &Result<_>| outcome.as_ref().is_err_and(|e| e.kind() == ErrorKind::OutOfMemory);
        let mut outcome = allocate();
        if is_exhausted(&outcome) {
            outcome = self.trim().and_then(|()| allocate());
        }
        // A heap that fails keeps what it took on the way.
        if is_exhausted(&outcome) { self.trim().and(outcome) } else { outcome }
    }

    fn allocate(&self, size: usize, queue: Option<&Arc<Queue>>, peak: usize) -> Result<Block> {
        let (cap, heap) = (self.cap.load(Relaxed), self.source.heap());
        let within_cap = |held: usize| held.checked_add(size).filter(|&held| held <= cap);
        self.held.fetch_update(Relaxed, Relaxed, within_cap).map_err(|_| error!(OutOfMemory, "past the cap"))?;
        let reserved = || heap.map(|heap| heap.reserved());
        let before = reserved();
        let block = self.source.allocate(size, queue).inspect_err(|_| _ = self.held.fetch_sub(size, Relaxed))?;
        let after = reserved();
        self.allocations.fetch_add((heap.is_none() || after > before).into(), Relaxed);
        if let (Some(heap), Some(queue), Some(reserved)) = (heap, queue, after) {
            // While its frees are pending, the heap grows rather than join ranges that lie apart.
            let limit = cap.min(peak + (peak / 2).max(4 * CHUNK_BYTES));
            // Otherwise it maps them anew, which takes half a millisecond. Some slack saves it that.
            let with_slack = limit.min(peak + peak * 2 / 5);
            // A fault is the next call's to report.
            let wants_slack = self.do_sizes_vary(size) && reserved + peak / 10 + CHUNK_BYTES < with_slack;
            if wants_slack {
                drop(heap.reserve(with_slack.saturating_sub(self.held.load(Relaxed) + CHUNK_BYTES), queue));
            }
            if (wants_slack || after > before) && heap.reserved() > limit {
                drop(heap.trim(limit, [queue]));
            }
        }
        Ok(block)
    }

    /// Notes one more size.
    fn do_sizes_vary(&self, size: usize) -> bool {
        let bit = u64::from(size > LARGE_BYTES) << (size / (LARGE_BYTES / 8) % 61);
        (self.large_sizes.fetch_or(bit, Relaxed) | bit).count_ones() >= VARIED_SIZES
    }

    /// Frees the racks' blocks: all of them if it `waits`, or else those that need no wait.
    fn clear_racks(&self, waits: bool) -> Result<()> {
        let blocks: Vec<_> = (0..RACKS).flat_map(|number| self.rack(number).take_all()).collect();
        let exported: usize = blocks.iter().filter(|block| block.was_exported()).map(|block| block.size).sum();
        let mut outcome = Ok(());
        for block in &blocks {
            if waits {
                outcome = outcome.and_then(|()| history::finish(block.history.pending(true)));
            } else if !block.was_exported() || exported > MAX_RACKED_BYTES {
                block.history.poll_for(None);
            }
        }
        let bytes = |blocks: &[Block]| blocks.iter().map(|block| block.size).sum::<usize>();
        let all_bytes = bytes(&blocks);
        let busy = self.source.free(blocks);
        self.held.fetch_sub(all_bytes - bytes(&busy), Relaxed);
        busy.into_iter().for_each(|block| self.rack(block.taker.rack()).put(block));
        outcome
    }

    fn describe(&self, cause: Error, bytes: usize) -> Error {
        if cause.kind() != ErrorKind::OutOfMemory {
            return cause;
        }
        let (MemoryUsage { in_use, cap, .. }, (place, state)) = (self.usage(), self.source.describe());
        let cap = cap.map_or(String::new(), |cap| format!(", the cap is {cap}"));
        error!(OutOfMemory, "out of {place}: {bytes} bytes were asked for, {in_use} are in use{cap}{state}")
    }
}
