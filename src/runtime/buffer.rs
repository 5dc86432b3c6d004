//! An allocation, with everything that is known about its contents.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::{Mutex, RwLock};

use super::check::Checks;
use super::doubt::Doubts;
use super::history::{self, History};
use super::source::{Block, Taker};
use super::{Device, Pool, Stream, capture};
use crate::base::layout::Region;
use crate::driver::Queue;
use crate::{ErrorKind, Result};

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
    Pool { pool: &'static Pool, size: usize, taker: Taker },
    Foreign { is_read_only: bool, deleter: Mutex<Option<Deleter>> },
}

#[derive(Default)]
pub(super) struct State {
    /// Readers share the state, and each notes itself here.
    pub history: Mutex<History>,
    /// One more than the number of a queue that has read since the last write, or zero. It needs no further wait, and
    /// can tell that without the history's lock.
    pub ordered_reader: AtomicUsize,
    pub doubts: Doubts,
    /// Whether a capture made the buffer, and nothing has written it for real.
    pub awaits_replay: bool,
    pub host_readers: usize,
    pub has_host_writer: bool,
}

impl State {
    /// Returns what [`History::note`] does.
    #[inline]
    pub fn note_write(&mut self, queue: &Arc<Queue>, step: u64) -> bool {
        *self.ordered_reader.get_mut() = 0;
        self.history.get_mut().note(queue, step, true)
    }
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
        Block { address, size, taker, history }: Block,
        bytes: usize,
    ) -> Arc<Buffer> {
        let state = RwLock::new(State { history: Mutex::new(history), ..State::default() });
        Arc::new(Buffer { address, bytes, device, origin: Origin::Pool { pool, size, taker }, state })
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

    /// A buffer of no memory, which orders the work that shares something else, such as a library's handle.
    pub(crate) fn token(device: Device) -> Arc<Buffer> {
        // SAFETY: there is no memory.
        unsafe { Buffer::foreign(device, (0, 0), false, None) }
    }

    /// Leaves foreign memory to its first owner.
    pub(crate) fn disown(&self) {
        if let Origin::Foreign { deleter, .. } = &self.origin {
            deleter.lock().take();
        }
    }

    pub(super) fn is_foreign(&self) -> bool {
        matches!(self.origin, Origin::Foreign { .. })
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.origin, Origin::Foreign { is_read_only: true, .. })
    }

    /// Whether any of its values may yet turn out to be spoilt.
    pub(crate) fn has_doubts(&self) -> bool {
        self.state.try_read().is_none_or(|state| !state.doubts.is_empty())
    }

    pub(super) fn region(&self) -> Region {
        Region::dense(self.address, self.bytes)
    }

    /// Whether a write on `stream`, or else by the host, would wait for nothing. Never waits, not even for the lock.
    pub(crate) fn is_free_for(&self, stream: Option<&Stream>) -> bool {
        self.state.try_read().is_some_and(|state| state.history.lock().poll_for(stream.and_then(Stream::queue)))
    }

    /// Notes that any work on the device, up to now, may have used the buffer. This makes no call to the driver.
    pub(crate) fn note_unknown_use(&self) {
        if let Some(everything) = self.device.context().map(|context| context.everything()) {
            self.state.write().note_write(everything, everything.end_step());
        }
    }

    /// Waits for the work that conflicts with the host's reading or writing, then keeps replays away.
    /// The caller's borrow keeps other work away. Fails if any of the values are spoilt.
    pub(crate) fn lend_to_host(&self, writes: bool) -> Result<HostLoan<'_>> {
        self.device.check_health()?;
        let mut checks = Checks::default();
        let pending = {
            let mut state = self.state.write();
            // An exclusive borrow shows that earlier loans were forgotten.
            state.host_readers = if writes { 0 } else { state.host_readers + 1 };
            state.has_host_writer = writes;
            state.doubts.gather(&self.region(), &mut checks);
            state.history.get_mut().pending(writes)
        };
        let loan = HostLoan { buffer: self, writes };
        history::finish(pending).and_then(|()| checks.verify()).map(|()| loan)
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
        let history = std::mem::take(self.state.get_mut().history.get_mut());
        match &mut self.origin {
            &mut Origin::Pool { pool, size, taker } => pool.give(Block { address: self.address, size, taker, history }),
            Origin::Foreign { deleter, .. } => {
                // After a fault nothing runs. During the application's capture, nothing may say when its work ends.
                let outcome = history::finish(history.pending(true));
                match deleter.get_mut().take() {
                    deleter if outcome.is_err_and(|error| error.kind() != ErrorKind::Fault) => {
                        std::mem::forget(deleter)
                    }
                    deleter => deleter.into_iter().for_each(|deleter| deleter()),
                }
            }
        }
    }
}
