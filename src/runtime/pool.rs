//! The stream-ordered memory pool.
//!
//! A freed block keeps its history, so its next owner's first write is ordered after its last
//! users like any other write. The pool only tries to pick a block for which that costs no wait.

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::history::History;
use crate::driver::{Context, Queue};
use crate::error::error;
use crate::{ErrorKind, Result};

const MIB: usize = 1 << 20;

/// What a pool holds and has done, in bytes of whole blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Held by live arrays and graphs.
    pub in_use: usize,
    /// The most that has been in use at once.
    pub peak: usize,
    /// Kept for reuse.
    pub cached: usize,
    /// How many times the pool has asked the driver or the system for memory.
    pub allocations: u64,
    /// The limit on `in_use + cached`.
    pub cap: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Source {
    Host,
    Device(&'static Context),
    Pinned(&'static Context),
}

pub struct Block {
    pub address: usize,
    pub size: usize,
    pub history: History,
}

#[derive(Default)]
struct Shelves {
    /// By size, oldest first, each with the time at which it came back.
    free: FxHashMap<usize, VecDeque<(u64, Block)>>,
    time: u64,
    usage: MemoryUsage,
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
    shelves: Mutex<Shelves>,
}

/// Eight sizes in each doubling, so a block wastes at most an eighth, and at most 32 MiB.
fn block_size(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 16).clamp(512, 32 * MIB);
    (bytes.max(1) + step - 1) & !(step - 1)
}

impl Pool {
    pub(super) fn new(source: Source) -> Pool {
        Pool { source, shelves: Mutex::default() }
    }

    /// The pool's current figures.
    pub fn usage(&self) -> MemoryUsage {
        self.shelves.lock().usage
    }

    /// Gives every cached block back, waiting for the work that last used it.
    pub fn trim(&self) -> Result<()> {
        self.shrink(&mut self.shelves.lock(), 0)
    }

    /// Limits the bytes that the pool holds, in use and cached together. Live arrays are left alone.
    pub fn set_cap(&self, cap: Option<usize>) -> Result<()> {
        let mut shelves = self.shelves.lock();
        shelves.usage.cap = cap;
        let room = cap.map_or(usize::MAX, |cap| cap.saturating_sub(shelves.usage.in_use));
        self.shrink(&mut shelves, room)
    }

    pub(super) fn is_pinned(&self) -> bool {
        matches!(self.source, Source::Pinned(_))
    }

    /// A block of at least `bytes`, which is at most `isize::MAX`, for use on `queue` or else on the host.
    pub(super) fn take(&self, bytes: usize, queue: Option<&Arc<Queue>>) -> Result<Block> {
        let size = block_size(bytes);
        let shelves = &mut *self.shelves.lock();
        // With this many blocks still busy, waiting for the oldest beats growing further.
        let patience = ((64 * MIB) >> size.ilog2()).clamp(4, 64);
        let mut block = match shelves.reuse(size, queue, patience)? {
            Some(block) => block,
            None => self.grow(shelves, size, queue).map_err(|cause| self.describe(cause, bytes, &shelves.usage))?,
        };
        // The host is one more timeline.
        block.history.is_shared = self.is_pinned();
        shelves.usage.in_use += size;
        shelves.usage.peak = shelves.usage.peak.max(shelves.usage.in_use);
        Ok(block)
    }

    pub(super) fn give(&self, block: Block) {
        let shelves = &mut *self.shelves.lock();
        shelves.usage.in_use -= block.size;
        shelves.usage.cached += block.size;
        shelves.time += 1;
        shelves.free.entry(block.size).or_default().push_back((shelves.time, block));
        if let Source::Host = self.source {
            // Freeing host memory cannot fail, and waits for nothing.
            let _ = self.shrink(shelves, 1024 * MIB);
        }
    }

    fn grow(&self, shelves: &mut Shelves, size: usize, queue: Option<&Arc<Queue>>) -> Result<Block> {
        // Sizes that keep changing would otherwise fill the card with blocks that never fit again.
        self.shrink(shelves, shelves.usage.peak.saturating_mul(4).max(2048 * MIB))?;
        match self.allocate(&mut shelves.usage, size) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => match shelves.reuse(size, queue, 1)? {
                Some(busy) => Ok(busy),
                None => self.shrink(shelves, 0).and_then(|()| self.allocate(&mut shelves.usage, size)),
            },
            other => other,
        }
    }

    fn allocate(&self, usage: &mut MemoryUsage, size: usize) -> Result<Block> {
        let exhausted = || error!(OutOfMemory, "out of memory");
        if usage.cap.is_some_and(|cap| size > cap.saturating_sub(usage.in_use + usage.cached)) {
            return Err(exhausted());
        }
        let address = match self.source {
            Source::Device(context) => context.allocate(size)?,
            Source::Pinned(context) => context.allocate_pinned(size)?,
            Source::Host => {
                let layout = Layout::from_size_align(size, 16).map_err(|_| exhausted())?;
                // SAFETY: the size is not zero. Zeroed, so that Rust never reads uninitialised bytes.
                let start = std::ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(exhausted)?;
                advise_huge_pages(start.as_ptr(), size);
                start.as_ptr() as usize
            }
        };
        usage.allocations += 1;
        Ok(Block { address, size, history: History::default() })
    }

    /// Releases the blocks that have lain longest until at most `limit` bytes are cached.
    fn shrink(&self, shelves: &mut Shelves, limit: usize) -> Result<()> {
        while shelves.usage.cached > limit {
            let oldest = shelves.free.values_mut().min_by_key(|shelf| shelf.front().map_or(u64::MAX, |entry| entry.0));
            let Some((_, mut block)) = oldest.and_then(VecDeque::pop_front) else { break };
            shelves.usage.cached -= block.size;
            block.history.finish()?;
            // SAFETY: the block came from this source with this size, and its last use has ended.
            unsafe {
                match self.source {
                    Source::Host => {
                        alloc::dealloc(block.address as _, Layout::from_size_align_unchecked(block.size, 16))
                    }
                    Source::Device(context) | Source::Pinned(context) => {
                        context.free(block.address, self.is_pinned())?
                    }
                }
            }
        }
        Ok(())
    }

    fn describe(&self, cause: crate::Error, bytes: usize, usage: &MemoryUsage) -> crate::Error {
        if cause.kind() != ErrorKind::OutOfMemory {
            return cause;
        }
        let cap = usage.cap.map_or(String::new(), |cap| format!(", the cap is {cap}"));
        let (place, state) = match self.source {
            Source::Host => ("host memory".to_owned(), None),
            Source::Pinned(_) => ("pinned memory".to_owned(), None),
            Source::Device(context) => (format!("memory on GPU {}", context.ordinal), context.memory().ok()),
        };
        let state = state.map_or(String::new(), |(free, total)| format!(", the card has {free} free of {total}"));
        error!(OutOfMemory, "out of {place}: {bytes} bytes were asked for, {} are in use{cap}{state}", usage.in_use)
    }
}

impl Shelves {
    /// A cached block that needs no wait; failing that the oldest, if at least `patience` are cached.
    fn reuse(&mut self, size: usize, queue: Option<&Arc<Queue>>, patience: usize) -> Result<Option<Block>> {
        let Some(shelf) = self.free.get_mut(&size) else { return Ok(None) };
        let mut recent = shelf.iter_mut().enumerate().rev().take(64);
        let mut found = recent.find_map(|(at, (_, block))| block.history.is_confined_to(queue).then_some(at));
        for (at, (_, block)) in shelf.iter_mut().enumerate().take(if found.is_some() { 0 } else { 4 }) {
            if found.is_none() && block.history.try_retire()? {
                found = Some(at);
            }
        }
        let block = found.or((shelf.len() >= patience).then_some(0)).and_then(|at| shelf.remove(at));
        self.usage.cached -= block.as_ref().map_or(0, |_| size);
        Ok(block.map(|(_, block)| block))
    }
}

/// Asks for huge pages, with which first touching a large allocation is several times quicker.
pub fn advise_huge_pages(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 4 * MIB {
        const PAGE: usize = 1 << 16;
        let skip = start.align_offset(PAGE);
        // SAFETY: this advice changes neither the contents nor the validity of any memory.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), (bytes - skip) / PAGE * PAGE, libc::MADV_HUGEPAGE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (start, bytes);
}
