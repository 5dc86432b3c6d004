//! Submitting work to a stream, ordered after the work that it depends on.

use std::sync::Arc;

use super::check::Checks;
use super::doubt::{Touches, touches};
use super::history::{self, Uses};
use super::locked::Locked;
use super::{Access, DeviceCheck, RawArray, Stream, capture};
use crate::driver::Queue;
use crate::{Error, Result};

/// One step of a graph, as far as its doubts go.
#[derive(Default)]
pub(super) struct Flow {
    pub touches: Touches,
    /// Its places among the graph's checks.
    pub checks: std::ops::Range<usize>,
}

/// What a piece of work touches.
#[derive(Clone, Copy, Default)]
pub(super) struct Footing<'a> {
    pub accesses: &'a [Access<'a>],
    pub checks: &'a [Arc<DeviceCheck>],
    /// For a graph's replay, its steps.
    pub replay: Option<&'a [Flow]>,
}

impl Stream {
    /// Runs `work` now, or records it if this thread is capturing. It gets the stream to submit to,
    /// and must touch no array memory but what `accesses` declares. It keeps addresses, and no buffer.
    #[inline]
    pub(crate) fn submit(
        &self,
        accesses: &[Access],
        work: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.submit_checked(accesses, &[], work)
    }

    /// Like [`Stream::submit`], for work that reports to `checks`. A check serves one piece of work.
    #[inline]
    pub(crate) fn submit_checked(
        &self,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        work: impl Fn(&Stream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        if capture::is_active() {
            return capture::record(self, Footing { accesses, checks, replay: None }, Arc::new(work));
        }
        self.submit_now(accesses, checks, &mut || work(self))
    }

    /// Like [`Stream::submit_checked`], for a thread that is not capturing.
    #[inline]
    pub(crate) fn submit_now(
        &self,
        accesses: &[Access],
        checks: &[Arc<DeviceCheck>],
        work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.ordered(Footing { accesses, checks, replay: None }, work).map(drop)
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
        let checks = self.ordered(Footing { accesses, checks, replay: None }, &mut || {
            result = work.take().map(|work| work()).transpose()?;
            Ok(())
        })?;
        Ok((result.expect("ordered runs its work or fails"), checks))
    }

    /// Holds the buffers' locks across the waits, the work, and the update of their histories and doubts.
    pub(super) fn ordered(&self, footing: Footing, work: &mut dyn FnMut() -> Result<()>) -> Result<Checks> {
        self.device().check_health()?;
        self.queue().map_or(Ok(()), |queue| queue.begin_step())?;
        let mut locked = Locked::default();
        locked.lock(footing)?;
        let has_doubts = locked.admit(footing.replay.is_some())?;
        match self.queue() {
            Some(queue) => in_order(queue, &mut locked, work),
            None => work(),
        }?;
        locked.note_written();
        if !has_doubts && footing.checks.is_empty() {
            return Ok(Checks::default());
        }
        footing.checks.iter().for_each(|check| check.note_run());
        let checks = match footing.replay {
            None => locked.pass_on_doubts(&touches(footing.accesses), footing.checks),
            Some(flows) => {
                for Flow { touches, checks } in flows {
                    locked.pass_on_doubts(touches, &footing.checks[checks.clone()]);
                }
                Checks::of(footing.checks)
            }
        };
        self.watch(&checks);
        Ok(checks)
    }
}

#[inline]
fn in_order(queue: &Arc<Queue>, locked: &mut Locked, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    for earlier in &locked.waits(queue) {
        queue.follow(&earlier.timeline, earlier.step)?;
    }
    // Work that fails may have submitted a part of itself, so it is noted all the same.
    let outcome = work();
    let step = queue.end_step();
    if locked.note_step(queue, step) {
        // Whoever needs the mark makes it if this fails.
        drop(queue.mark(step));
    }
    outcome
}

impl RawArray {
    /// Waits for the values, and takes the failure that spoils them.
    pub(crate) fn take_error(&self) -> Result<Option<Error>> {
        capture::forbid("take_error")?;
        self.buffer.device.check_health()?;
        let pending = {
            let state = self.buffer.state.read();
            if state.doubts.is_empty() { Uses::new() } else { state.history.lock().pending(false) }
        };
        history::finish(pending)?;
        Ok(self.buffer.state.write().doubts.take_failure(&self.read().region()))
    }
}
