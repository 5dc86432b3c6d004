//! Submitting work to a stream, ordered after the work that it depends on.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::buffer::State;
use super::check::Checks;
use super::{Buffer, DeviceCheck, RawArray, Stream, capture};
use crate::Result;
use crate::error::ensure;

thread_local! {
    static SUBMITTED: Cell<u64> = const { Cell::new(0) };
}

/// The pieces of work that this thread has run.
#[inline]
pub fn submitted() -> u64 {
    SUBMITTED.get()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// Keeps or uses some of the old contents.
    Modify,
    /// Replaces all of the contents.
    Overwrite,
}

impl Intent {
    pub(super) fn writes(self) -> bool {
        self != Intent::Read
    }

    /// The intent of work that does both, in no particular order.
    pub(super) fn and(self, other: Intent) -> Intent {
        if self == other { self } else { Intent::Modify }
    }
}

#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub buffer: &'a Arc<Buffer>,
    pub intent: Intent,
}

/// What a piece of work touches.
#[derive(Clone, Copy, Default)]
pub(super) struct Footing<'a> {
    pub accesses: &'a [Access<'a>],
    pub checks: &'a [Arc<DeviceCheck>],
    /// The capture whose replay this is.
    pub replay_of: Option<u64>,
}

enum Guard<'a> {
    /// Reading on the CPU changes no state, so readers run side by side.
    Shared(RwLockReadGuard<'a, State>),
    Exclusive(RwLockWriteGuard<'a, State>),
}

impl Deref for Guard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        match self {
            Guard::Shared(state) => state,
            Guard::Exclusive(state) => state,
        }
    }
}

/// The buffers of one piece of work, locked in address order so that no two threads deadlock.
struct Locked<'a>(SmallVec<[(Guard<'a>, Intent); 6]>);

impl<'a> Locked<'a> {
    fn lock(&mut self, footing: Footing<'a>, is_synchronous: bool) {
        let mut accesses = SmallVec::<[Access; 6]>::from_slice(footing.accesses);
        footing.checks.iter().for_each(|check| accesses.push(Access { buffer: &check.report, intent: Intent::Read }));
        accesses.sort_unstable_by_key(|access| Arc::as_ptr(access.buffer));
        for same in accesses.chunk_by(|a, b| Arc::ptr_eq(a.buffer, b.buffer)) {
            let intent = same.iter().fold(same[0].intent, |intent, access| intent.and(access.intent));
            let state = &same[0].buffer.state;
            let is_shared = is_synchronous && !intent.writes();
            self.0
                .push((if is_shared { Guard::Shared(state.read()) } else { Guard::Exclusive(state.write()) }, intent));
        }
    }

    fn exclusive(&mut self) -> impl Iterator<Item = (&mut State, Intent)> {
        self.0.iter_mut().filter_map(|(guard, intent)| match guard {
            Guard::Exclusive(state) => Some((&mut **state, *intent)),
            Guard::Shared(_) => None,
        })
    }

    /// Refuses work that would read what was never written, or race the host. Returns the checks that it depends on.
    fn admit(&self, footing: Footing) -> Result<Checks> {
        let mut checks = Checks::default();
        for (state, intent) in &self.0 {
            let is_written = state.awaits_replay_of.is_none() || state.awaits_replay_of == footing.replay_of;
            ensure!(
                is_written || *intent == Intent::Overwrite,
                Capture,
                "an array that was made in a capture has no values until its graph is replayed"
            );
            // Other work holds a borrow, which rules a live loan out.
            let is_lent = state.has_host_writer || (state.host_readers > 0 && intent.writes());
            ensure!(
                footing.replay_of.is_none() || !is_lent,
                Busy,
                "replay: the host is using a pinned buffer of this graph; drop its guard first"
            );
            if *intent != Intent::Overwrite {
                checks.extend(&state.checks);
            }
        }
        checks.prune(true);
        footing.checks.iter().for_each(|check| checks.add_run(check));
        Ok(checks)
    }
}

impl Stream {
    /// Runs `work` now, or records it if this thread is capturing. It gets the stream to submit to,
    /// and must touch no array memory but what `accesses` declares.
    #[inline]
    pub(crate) fn submit(
        &self,
        accesses: &[Access],
        work: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.submit_checked(accesses, &[], work)
    }

    /// Like [`Stream::submit`], for work that reports to `checks`.
    #[inline]
    pub(crate) fn submit_checked(
        &self,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        work: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.submit_taken(accesses, checks, &mut Some(work), |work, stream| {
            work.as_ref().map_or(Ok(()), |work| work(stream))
        })
    }

    /// Like [`Stream::submit_checked`], for work that is too large to move unless a capture has to take it.
    #[inline]
    pub(crate) fn submit_taken<W: Default + Send + Sync + 'static>(
        &self,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        work: &mut W,
        run: fn(&W, &Stream) -> Result<()>,
    ) -> Result<()> {
        let footing = Footing { accesses, checks, replay_of: None };
        if capture::is_active() {
            let work = std::mem::take(work);
            return capture::record(self, footing, Box::new(move |stream| run(&work, stream)));
        }
        self.ordered(footing, &mut || run(work, self)).map(drop)
    }

    /// Like [`Stream::submit`], for work that cannot be recorded.
    pub(crate) fn run<R>(&self, what: &str, accesses: &[Access], work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.run_checked(what, accesses, &[], work).map(|(result, _)| result)
    }

    /// Like [`Stream::run`], for work that has brought values to the host by the time that it returns.
    pub(crate) fn read(&self, what: &str, accesses: &[Access], work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.run_checked(what, accesses, &[], work)?.1.verify()
    }

    /// Like [`Stream::read`], for work whose values `wait` waits for, with the buffers' locks let go.
    pub(crate) fn read_later(
        &self,
        accesses: &[Access],
        work: impl FnOnce() -> Result<()>,
        wait: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let ((), checks) = self.run_checked("reading a value", accesses, &[], work)?;
        wait().and_then(|()| checks.verify())
    }

    /// Orders an array for other code's work on this stream. That code cannot be told of a bad
    /// index later, so the array's checks are waited for now.
    pub(crate) fn hand_over(&self, array: &RawArray) -> Result<()> {
        let ((), checks) = self.run_checked("exporting an array", &[array.modify()], &[], || Ok(()))?;
        if !checks.is_empty() {
            self.queue().map_or(Ok(()), |queue| queue.synchronize())?;
        }
        checks.verify()
    }

    /// Notes that other code's work on this stream, up to now, may have used the array.
    pub(crate) fn take_back(&self, array: &RawArray) {
        // This fails only after a fault, when no work is left to be ordered.
        drop(self.ordered(Footing { accesses: &[array.modify()], ..Footing::default() }, &mut || Ok(())));
    }

    /// Like [`Stream::run`], for work that reports to `checks`. Also returns all the checks that it depends on.
    pub(crate) fn run_checked<R>(
        &self,
        what: &str,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        work: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Checks)> {
        capture::forbid(what)?;
        let (mut work, mut result) = (Some(work), None);
        let checks = self.ordered(Footing { accesses, checks, replay_of: None }, &mut || {
            result = work.take().map(|work| work()).transpose()?;
            Ok(())
        })?;
        Ok((result.expect("ordered runs its work or fails"), checks))
    }

    /// Holds the buffers' locks across the waits, the work and the update of their histories.
    pub(super) fn ordered(&self, footing: Footing, work: &mut dyn FnMut() -> Result<()>) -> Result<Checks> {
        self.device().check_health()?;
        SUBMITTED.set(submitted() + 1);
        let mut locked = Locked(SmallVec::new());
        locked.lock(footing, self.queue().is_none());
        let checks = locked.admit(footing)?;
        let outcome = match self.queue() {
            None => work(),
            Some(queue) => {
                let mut is_shared = false;
                for (state, intent) in locked.exclusive() {
                    state.history.order(queue, intent.writes())?;
                    is_shared |= state.history.is_shared;
                }
                // Work that fails may have submitted a part of itself, so it is noted all the same.
                let outcome = work();
                let mark = if is_shared { queue.fence().ok() } else { None };
                for (state, intent) in locked.exclusive() {
                    state.history.note(queue, intent.writes(), mark.clone());
                }
                outcome
            }
        };
        for (state, _) in locked.exclusive().filter(|(_, intent)| intent.writes() && outcome.is_ok()) {
            state.awaits_replay_of = None;
            if !(checks.is_empty() && state.checks.is_empty()) {
                state.checks.clone_from(&checks);
            }
        }
        self.watch(&checks);
        outcome.map(|()| checks)
    }
}
