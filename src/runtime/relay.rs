//! Relays: zeroed memory through which the blocks of one launch pass values to one another.
//!
//! A word that is not zero has arrived, and its reader zeroes it again. So a relay is cleared only when it is made.
//! Launches that may overlap must not share one: each stream has its own, and each graph several. Work declares its
//! relay as written, which orders any two steps that do share one.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::submit::Footing;
use super::{Access, Buffer, Stream, capture};
use crate::Result;

/// The most that a launch can ask for.
pub const MAX_RELAY_BYTES: usize = 256 << 10;
/// With this many left by streams whose work still runs, a new stream waits for one rather than add to them.
const MAX_BUSY: usize = 16;
/// A graph's steps take turns with this many of each size, which bounds its memory and leaves its branches independent.
const MAX_CAPTURED: usize = 16;

/// Those of a capture by their size, with the longest unused first.
#[derive(Default)]
pub(super) struct CapturedRelays(FxHashMap<usize, VecDeque<Arc<Buffer>>>);

impl CapturedRelays {
    /// Its size follows from `bytes` alone, so that the rounds of a loop look alike.
    pub fn take(&mut self, stream: &Stream, bytes: usize) -> Result<Arc<Buffer>> {
        let size = bytes.next_power_of_two();
        let relays = self.0.entry(size).or_default();
        if relays.len() < MAX_CAPTURED {
            relays.push_back(stream.zeroed(Buffer::lasting(stream, size)?)?);
        } else {
            relays.rotate_left(1);
        }
        Ok(relays[relays.len() - 1].clone())
    }
}

impl Stream {
    /// A relay of at least `bytes`, for one piece of work on a GPU.
    #[inline]
    pub(crate) fn relay(&self, bytes: usize) -> Result<Arc<Buffer>> {
        if let Some(captured) = capture::relay(self, bytes) {
            return captured;
        }
        if let Some(own) = self.own_relay().get() {
            return Ok(own.clone());
        }
        let relay = self.unowned_relay()?;
        Ok(self.own_relay().get_or_init(|| relay).clone())
    }

    /// These outlast their streams, outside the pool, where one would keep a whole chunk from being trimmed.
    #[cold]
    fn unowned_relay(&self) -> Result<Arc<Buffer>> {
        let (device, context) = (self.device(), self.gpu_queue().context);
        let spare = {
            let relays = device.relays().lock();
            let unowned: Vec<_> = relays.iter().filter(|relay| Arc::strong_count(relay) == 1).collect();
            let idle = unowned.iter().find(|relay| relay.is_free_for(Some(self)));
            idle.or(unowned.get(MAX_BUSY)).copied().cloned()
        };
        if let Some(spare) = spare {
            return Ok(spare);
        }
        let address = context.with_room(|| context.allocate(MAX_RELAY_BYTES))?;
        // SAFETY: the memory is never freed, and is zeroed before any other use.
        let relay = self.zeroed(unsafe { Buffer::foreign(device, (address, MAX_RELAY_BYTES), false, None) })?;
        device.relays().lock().push(relay.clone());
        Ok(relay)
    }

    /// At once, even during a capture.
    fn zeroed(&self, relay: Arc<Buffer>) -> Result<Arc<Buffer>> {
        let footing = Footing { accesses: &[Access::scratch(&relay)], ..Footing::default() };
        // SAFETY: the buffer is declared, so its memory is ordered for the queue.
        self.ordered(footing, &mut || unsafe { self.gpu_queue().zero(relay.address, relay.bytes) })?;
        Ok(relay)
    }
}
