//! The buffers of one piece of work, while it is submitted.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::buffer::State;
use super::check::Checks;
use super::doubt::Touch;
use super::history::Uses;
use super::submit::Footing;
use super::{Buffer, DeviceCheck, Intent};
use crate::Result;
use crate::base::error::{ensure, error};
use crate::driver::Queue;

/// A forked child may have a lock whose thread it lacks, so it does not wait for ever.
pub(super) static IS_FORKED: AtomicBool = AtomicBool::new(false);
const PATIENCE_IN_A_FORK: Duration = Duration::from_secs(10);

enum Guard<'a> {
    /// Readers submit side by side.
    Shared(RwLockReadGuard<'a, State>),
    Exclusive(RwLockWriteGuard<'a, State>),
}

impl<'a> Guard<'a> {
    #[inline]
    fn new(state: &'a RwLock<State>, writes: bool) -> Self {
        if writes { Guard::Exclusive(state.write()) } else { Guard::Shared(state.read()) }
    }

    #[cold]
    fn in_a_fork(state: &'a RwLock<State>, writes: bool) -> Result<Self> {
        let guard = match writes {
            true => state.try_write_for(PATIENCE_IN_A_FORK).map(Guard::Exclusive),
            false => state.try_read_for(PATIENCE_IN_A_FORK).map(Guard::Shared),
        };
        guard.ok_or_else(|| error!(Busy, "an array stays locked: another thread was using it when the process forked"))
    }
}

impl Deref for Guard<'_> {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        match self {
            Guard::Shared(state) => state,
            Guard::Exclusive(state) => state,
        }
    }
}

struct Entry<'a> {
    buffer: &'a Buffer,
    intent: Intent,
    guard: Guard<'a>,
}

/// In address order, so that no two threads deadlock.
#[derive(Default)]
pub struct Locked<'a>(SmallVec<[Entry<'a>; 6]>);

impl<'a> Locked<'a> {
    #[inline]
    pub(super) fn lock(&mut self, footing: Footing<'a>) -> Result<()> {
        let mut uses = SmallVec::<[(&Buffer, Intent); 6]>::new();
        footing.accesses.iter().for_each(|access| uses.push((access.buffer, access.intent)));
        footing.checks.iter().for_each(|check| uses.push((&check.report, Intent::Read)));
        uses.sort_unstable_by_key(|&(buffer, _)| std::ptr::from_ref(buffer));
        let merged = uses
            .chunk_by(|a, b| std::ptr::eq(a.0, b.0))
            .map(|same| same[1..].iter().fold(same[0], |(buffer, intent), other| (buffer, intent.and(other.1))));
        if IS_FORKED.load(Ordering::Relaxed) {
            for (buffer, intent) in merged {
                self.0.push(Entry { buffer, intent, guard: Guard::in_a_fork(&buffer.state, intent.writes())? });
            }
        } else {
            // Unlike `push`, this writes each entry straight to its place.
            let entry = |(buffer, intent): (&'a Buffer, Intent)| Entry {
                buffer,
                intent,
                guard: Guard::new(&buffer.state, intent.writes()),
            };
            self.0.extend(merged.map(entry));
        }
        Ok(())
    }

    /// Refuses work that would read what was never written, or race the host. Returns whether any buffer has doubts.
    #[inline]
    pub fn admit(&self, is_replay: bool) -> Result<bool> {
        let mut has_doubts = false;
        for Entry { guard: state, intent, .. } in &self.0 {
            ensure!(
                !state.awaits_replay || *intent == Intent::Overwrite,
                Capture,
                "an array that was made in a capture has no values until its graph is replayed"
            );
            // Other work holds a borrow, which rules a live loan out.
            let is_lent = state.has_host_writer || (state.host_readers > 0 && intent.writes());
            ensure!(
                !is_replay || !is_lent,
                Busy,
                "replay: the host is using a pinned buffer of this graph; drop its guard first"
            );
            has_doubts |= !state.doubts.is_empty();
        }
        Ok(has_doubts)
    }

    /// The steps of other queues that work on `queue` must come after.
    #[inline]
    pub fn waits(&mut self, queue: &Arc<Queue>) -> Uses {
        let mut waits = Uses::new();
        for entry in &mut self.0 {
            match &mut entry.guard {
                Guard::Shared(state) if state.ordered_reader.load(Ordering::Acquire) == queue.number + 1 => {}
                Guard::Shared(state) => state.history.lock().order(queue, false, &mut waits),
                Guard::Exclusive(state) => state.history.get_mut().order(queue, true, &mut waits),
            }
        }
        waits
    }

    /// Notes the work as a step of `queue`. Returns whether another queue is likely to wait for it.
    #[inline]
    pub fn note_step(&mut self, queue: &Arc<Queue>, step: u64) -> bool {
        let note = |entry: &mut Entry| match &mut entry.guard {
            Guard::Shared(state) => {
                state.ordered_reader.store(queue.number + 1, Ordering::Release);
                state.history.lock().note(queue, step, false)
            }
            Guard::Exclusive(state) => state.note_write(queue, step),
        };
        self.0.iter_mut().map(note).fold(false, |any, own| any | own)
    }

    #[inline]
    pub fn note_written(&mut self) {
        for entry in &mut self.0 {
            if let Guard::Exclusive(state) = &mut entry.guard {
                state.awaits_replay = false;
            }
        }
    }

    /// Has what a step wrote depend on its own checks and on those of what it read, and returns all of those.
    /// The step must have been submitted.
    pub fn pass_on_doubts(&mut self, touches: &[Touch], own: &[Arc<DeviceCheck>]) -> Checks {
        let place = |entries: &[Entry], touch: &Touch| {
            entries.partition_point(|entry| (std::ptr::from_ref(entry.buffer) as usize) < touch.buffer)
        };
        let mut checks = Checks::of(own);
        for touch in touches.iter().filter(|touch| touch.is_source) {
            self.0[place(&self.0, touch)].guard.doubts.gather(&touch.region, &mut checks);
        }
        checks.shorten();
        for touch in touches.iter().filter(|touch| touch.is_written) {
            let place = place(&self.0, touch);
            if let Guard::Exclusive(state) = &mut self.0[place].guard {
                state.doubts.write(&touch.region, &checks, touch.is_replaced);
            }
        }
        checks
    }
}
