//! Free blocks that wait for an owner of their size.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::source::{Block, Taker};
use crate::driver::Queue;

/// How many of a size's newest blocks are looked at before the driver is asked about any.
const RECENT_BLOCKS: usize = 8;
/// When a taker has run so far ahead that this much of one size is still busy, it waits rather than take more.
const RUN_AHEAD_BYTES: usize = 256 << 20;
const RUN_AHEAD_BLOCKS: usize = 4;

#[derive(Default)]
pub struct Rack {
    /// By size, oldest first.
    shelves: FxHashMap<usize, VecDeque<Block>>,
    /// Moves the poll along, so that busy blocks at both ends of a shelf do not hide the rest.
    polls: usize,
}

impl Rack {
    #[inline]
    pub fn put(&mut self, block: Block) {
        self.shelves.entry(block.size).or_default().push_back(block);
    }

    /// A block for `queue`, or else the host, that needs no wait for unrelated work.
    #[inline]
    pub fn take(&mut self, size: usize, taker: Taker, queue: Option<&Arc<Queue>>) -> Option<Block> {
        let shelf = self.shelves.get_mut(&size)?;
        if shelf.back()?.history.is_free_for(queue) { shelf.pop_back() } else { self.search(size, taker, queue) }
    }

    #[inline(never)]
    fn search(&mut self, size: usize, taker: Taker, queue: Option<&Arc<Queue>>) -> Option<Block> {
        let shelf = self.shelves.get_mut(&size).filter(|shelf| !shelf.is_empty())?;
        let newest = shelf.len() - 1;
        let mut recent = (0..=newest).rev().take(RECENT_BLOCKS);
        let found = recent.find(|&place| shelf[place].history.is_free_for(queue)).or_else(|| {
            let is_ours = |place: &usize| !shelf[*place].was_exported();
            self.polls += 1;
            let mut candidates = [0, newest, self.polls % shelf.len()].into_iter().take(shelf.len()).filter(is_ours);
            candidates.find(|&place| shelf[place].history.poll_for(queue)).or_else(|| {
                let limit = RUN_AHEAD_BLOCKS.max(RUN_AHEAD_BYTES / size);
                let mut own = (0..shelf.len()).filter(|&place| shelf[place].taker == taker).filter(is_ours);
                if shelf.len() >= limit && own.clone().count() >= limit { own.next() } else { None }
            })
        });
        shelf.remove(found?)
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Block> + use<> {
        std::mem::take(&mut self.shelves).into_values().flatten()
    }
}
