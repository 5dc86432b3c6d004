//! How far a queue's work has come.
//!
//! Each piece of work is a *step*, numbered from 1, so remembering a use of memory costs no driver call. A *mark* is
//! an event after some step. To wait for a step is to wait for the first mark after it, which is recorded then if there
//! is none; the later that is, the more unrelated work it covers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::{Fence, Queue, Role};
use crate::Result;

/// Old marks are dropped whenever this many more have been made.
const MARKS_BETWEEN_POLLS: usize = 16;

#[derive(Default)]
pub(super) struct Progress {
    submitted: AtomicU64,
    /// The last step that is known to have ended.
    ended: AtomicU64,
    /// Oldest first.
    marks: Mutex<VecDeque<Mark>>,
    /// When the last step was begun.
    tick: AtomicU64,
    /// The last step that freed memory.
    pub last_free: AtomicU64,
}

#[derive(Clone)]
pub struct Mark {
    step: u64,
    fence: Arc<Fence>,
}

/// A number that changes every few milliseconds. Every step asks for it, and a precise clock would cost a percent.
#[inline]
fn tick() -> u64 {
    #[cfg(target_os = "linux")]
    {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live value.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
        (time.tv_sec as u64) << 32 | time.tv_nsec as u64
    }
    #[cfg(not(target_os = "linux"))]
    std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

impl Queue {
    /// Comes before a step's work is submitted.
    #[inline]
    pub fn begin_step(&self) -> Result<()> {
        if self.context.is_draining() {
            self.finish(self.last_step())?;
        }
        // So no step is ever waited for together with work that was submitted long after it.
        let now = tick();
        if now != self.progress.tick.load(Ordering::Relaxed) {
            self.progress.tick.store(now, Ordering::Relaxed);
            self.mark(self.last_step())?;
        }
        Ok(())
    }

    /// Numbers the work that this thread has just submitted.
    #[inline]
    pub fn end_step(&self) -> u64 {
        self.progress.submitted.fetch_add(1, Ordering::AcqRel) + 1
    }

    #[inline]
    pub fn last_step(&self) -> u64 {
        self.progress.submitted.load(Ordering::Acquire)
    }

    /// By what is known without asking the driver.
    #[inline]
    pub fn has_ended(&self, step: u64) -> bool {
        step <= self.progress.ended.load(Ordering::Acquire)
    }

    pub fn note_end(&self, step: u64) {
        self.progress.ended.fetch_max(step, Ordering::AcqRel);
    }

    fn known_mark(&self, step: u64) -> Option<Mark> {
        let marks = self.progress.marks.lock();
        marks.get(marks.partition_point(|mark| mark.step < step)).cloned()
    }

    /// The first mark after a step; `None` if the step is known to have ended.
    pub fn mark(&self, step: u64) -> Result<Option<Mark>> {
        if self.has_ended(step) {
            return Ok(None);
        }
        // A launch can hold the turn for as long as the queue is full.
        self.known_mark(step).map_or_else(|| self.mark_in_turn(step, *self.turn.lock()), |known| Ok(Some(known)))
    }

    /// A closed queue has a mark after its last step, unless that has ended.
    pub(super) fn mark_in_turn(&self, step: u64, is_closed: bool) -> Result<Option<Mark>> {
        let known = self.known_mark(step);
        if known.is_some() || is_closed || self.has_ended(step) {
            return Ok(known);
        }
        let mark = Mark { step: self.last_step(), fence: Arc::new(self.fence_in_turn(false)?) };
        let mut marks = self.progress.marks.lock();
        if marks.len() % MARKS_BETWEEN_POLLS == MARKS_BETWEEN_POLLS - 1 {
            self.is_reached(&marks[marks.len() / 2])?;
        }
        while marks.pop_front_if(|old| self.has_ended(old.step)).is_some() {}
        marks.push_back(mark.clone());
        Ok(Some(mark))
    }

    fn is_reached(&self, mark: &Mark) -> Result<bool> {
        let is_reached = mark.fence.is_reached()?;
        self.note_end(if is_reached { mark.step } else { 0 });
        Ok(is_reached)
    }

    /// Asks the driver whether a step has ended. Waits for nothing.
    pub fn poll(&self, step: u64) -> Result<bool> {
        if self.has_ended(step) {
            return Ok(true);
        }
        if let Some(mark) = self.known_mark(step) {
            return self.is_reached(&mark);
        }
        let Some(is_closed) = self.turn.try_lock() else { return Ok(false) };
        if !*is_closed && self.role != Role::Everything && self.is_idle()? {
            return Ok(true);
        }
        // A queue that is never idle can answer the next time.
        self.mark_in_turn(step, *is_closed).map(|mark| mark.is_none())
    }

    /// Has the host wait for a step.
    pub fn finish(&self, step: u64) -> Result<()> {
        self.mark(step)?.map_or(Ok(()), |mark| mark.fence.synchronize().map(|()| self.note_end(mark.step)))
    }

    /// Has later work wait for another queue's step.
    pub fn follow(&self, other: &Queue, step: u64) -> Result<()> {
        other.mark(step)?.map_or(Ok(()), |mark| self.wait(&mark.fence))
    }
}
