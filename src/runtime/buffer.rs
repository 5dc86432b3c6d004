//! An allocation, with everything that is known about its contents.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::check::Checks;
use super::history::History;
use super::pool::{Block, Pool};
use super::{Device, Stream, capture};
use crate::Result;

type Deleter = Box<dyn FnOnce() + Send>;

pub struct Buffer {
    pub(crate) address: usize,
    pub(crate) bytes: usize,
    pub(crate) device: Device,
    origin: Origin,
    /// Held while work is submitted; on the CPU that is while it runs.
    pub(super) state: RwLock<State>,
}

enum Origin {
    Pool { pool: &'static Pool, size: usize },
    Foreign { is_read_only: bool, deleter: Mutex<Option<Deleter>> },
}

#[derive(Default)]
pub(super) struct State {
    pub history: History,
    /// The checks that the contents depend on.
    pub checks: Checks,
    /// The capture that made the buffer, until something writes it for real.
    pub awaits_replay_of: Option<u64>,
    pub host_readers: usize,
    pub has_host_writer: bool,
}

impl Buffer {
    /// Memory for work on `stream`, with arbitrary contents.
    pub(crate) fn new(stream: &Stream, bytes: usize) -> Result<Arc<Buffer>> {
        match capture::allocate(stream, bytes) {
            Some(captured) => captured,
            None => Buffer::lasting(stream, bytes),
        }
    }

    /// Memory that is real at once, even during a capture.
    pub(super) fn lasting(stream: &Stream, bytes: usize) -> Result<Arc<Buffer>> {
        let device = stream.device();
        device.check_health()?;
        Ok(Buffer::pooled(device, device.pool(), device.pool().take(bytes, stream.queue())?, bytes))
    }

    /// Host memory that the device can reach, with arbitrary contents.
    pub(crate) fn pinned(device: Device, bytes: usize) -> Result<Arc<Buffer>> {
        device.check_health()?;
        Ok(Buffer::pooled(device, device.pinned_pool(), device.pinned_pool().take(bytes, None)?, bytes))
    }

    fn pooled(
        device: Device,
        pool: &'static Pool,
        Block { address, size, history }: Block,
        bytes: usize,
    ) -> Arc<Buffer> {
        let state = RwLock::new(State { history, ..State::default() });
        Arc::new(Buffer { address, bytes, device, origin: Origin::Pool { pool, size }, state })
    }

    /// # Safety
    /// The memory must be valid on `device`, and initialised, until the buffer is dropped.
    pub(crate) unsafe fn foreign(
        device: Device,
        (address, bytes): (usize, usize),
        is_read_only: bool,
        deleter: Option<Deleter>,
    ) -> Arc<Buffer> {
        let origin = Origin::Foreign { is_read_only, deleter: Mutex::new(deleter) };
        Arc::new(Buffer { address, bytes, device, origin, state: RwLock::default() })
    }

    /// Leaves foreign memory to its first owner.
    pub(crate) fn disown(&self) {
        if let Origin::Foreign { deleter, .. } = &self.origin {
            deleter.lock().take();
        }
    }

    #[inline]
    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.origin, Origin::Foreign { .. })
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.origin, Origin::Foreign { is_read_only: true, .. })
    }

    /// Whether all its uses are known to have ended. Never waits, not even for the lock.
    pub(crate) fn is_idle(&self) -> bool {
        self.state.try_write().is_some_and(|mut state| state.history.try_retire() == Ok(true))
    }

    /// Waits for the work that conflicts with the host's reading or writing, then keeps replays away.
    /// The caller's borrow keeps other work away.
    pub(crate) fn lend_to_host(&self, writes: bool) -> Result<HostLoan<'_>> {
        self.device.check_health()?;
        let (marks, checks) = {
            let mut state = self.state.write();
            // An exclusive borrow shows that earlier loans were forgotten.
            state.host_readers = if writes { 0 } else { state.host_readers + 1 };
            state.has_host_writer = writes;
            (state.history.marks(writes), state.checks.clone())
        };
        let loan = HostLoan { buffer: self, writes };
        marks?.iter().try_for_each(|mark| mark.synchronize())?;
        if writes { checks.report_new() } else { checks.verify() }?;
        if writes && !checks.is_empty() {
            self.state.write().checks = Checks::default();
        }
        Ok(loan)
    }
}

pub struct HostLoan<'a> {
    buffer: &'a Buffer,
    writes: bool,
}

impl Drop for HostLoan<'_> {
    fn drop(&mut self) {
        let mut state = self.buffer.state.write();
        if self.writes {
            state.has_host_writer = false;
        } else {
            state.host_readers -= 1;
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut history = std::mem::take(&mut self.state.get_mut().history);
        match &mut self.origin {
            Origin::Pool { pool, size } => pool.give(Block { address: self.address, size: *size, history }),
            Origin::Foreign { deleter, .. } => {
                // After a fault nothing runs, so the memory is out of use either way.
                let _ = history.finish();
                if let Some(deleter) = deleter.get_mut().take() {
                    deleter();
                }
            }
        }
    }
}
