//! Copies between the host and a GPU.
//!
//! The driver copies ordinary host memory through pinned memory on one thread, which is far slower than
//! the bus. Here several threads do that copying, each with two pinned slots: one fills while the other travels.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::copy_nonoverlapping;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::parallel;
use crate::driver::Queue;
use crate::launch::{Grid, THREADS, launch_at_once};
use crate::primitives::Runner;
use crate::primitives::kernels::transfer::{DELIVER, DeliverParams};
use crate::runtime::{Access, Buffer, Intent, RawArray};
use crate::{Result, Stream};

/// Up to here a kernel that reaches across the bus is quicker than the copy engine.
const KERNEL_BYTES: usize = 32 << 10;
/// Up to here one thread and one slot are enough.
const SINGLE_BYTES: usize = 256 << 10;
const MAX_PIECE: usize = 2 << 20;
const MAX_WORKERS: usize = 12;

/// Of one shape and type. One side is contiguous: pinned memory, or another GPU's.
pub fn transfer(stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
    let is_near = [to, from].iter().all(|array| array.buffer.device == stream.device());
    if to.bytes() <= KERNEL_BYTES && is_near {
        return stream.copy(to, from);
    }
    let from = stream.contiguous(from)?;
    stream.write_dense(to, &mut |to| {
        let (destination, source, bytes) = (to.address(), from.address(), to.bytes());
        // SAFETY: both arrays are dense and of this size, and `submit` orders them.
        let copy = move |stream: &Stream| unsafe { stream.gpu_queue().copy(destination, source, bytes) };
        stream.submit(&[from.read(), to.write()], copy)
    })
}

pub fn upload(stream: &Stream, dense: &RawArray, from: &[u8]) -> Result<()> {
    if from.len() <= SINGLE_BYTES {
        return transfer(stream, dense, &RawArray::pinned_copy(stream.device(), dense.shape(), dense.dtype, from)?);
    }
    let (staging, queue) = (Staging::new(stream, from.as_ptr() as usize, from.len())?, stream.gpu_queue());
    // For each slot, the step that empties it.
    let in_flight: Vec<_> = staging.slots.iter().map(|_| AtomicU64::new(0)).collect();
    stream.run("an upload", &staging.accesses(dense.write()), || {
        let earlier_work = queue.end_step();
        queue.mark(earlier_work)?;
        loop {
            staging.each_worker(|slots| {
                for slot in slots.into_iter().cycle() {
                    let (step, address) = (in_flight[slot].load(Ordering::Relaxed), staging.slots[slot].address);
                    // The workers serve every stream, so they leave waiting for a backlog to the caller.
                    if step > 0 && !queue.poll(earlier_work)? {
                        break;
                    }
                    let Some(piece) = staging.pieces().next() else { break };
                    queue.finish(step)?;
                    // SAFETY: the slot is idle and holds a piece, and `run` has ordered the array.
                    unsafe {
                        copy_nonoverlapping(from[piece.clone()].as_ptr(), address as *mut u8, piece.len());
                        queue.copy(dense.address() + piece.start, address, piece.len())?;
                    }
                    in_flight[slot].store(marked_step(queue)?, Ordering::Relaxed);
                }
                Ok(())
            })?;
            if staging.is_done() {
                return Ok(());
            }
            queue.finish(earlier_work)?;
        }
    })
}

/// Ends a step that the host will wait for.
fn marked_step(queue: &Queue) -> Result<u64> {
    let step = queue.end_step();
    queue.mark(step).map(|_| step)
}

pub fn download(stream: &Stream, to: &mut [MaybeUninit<u8>], dense: &RawArray) -> Result<()> {
    let (host, bytes) = (to.as_mut_ptr() as usize, to.len());
    if bytes <= 4 * THREADS {
        return deliver(stream, to, dense);
    }
    if bytes <= SINGLE_BYTES {
        let pinned = RawArray::pinned(stream.device(), dense.shape(), dense.dtype)?;
        transfer(stream, &pinned, dense)?;
        let _loan = pinned.buffer.lend_to_host(false)?;
        // SAFETY: the copy has ended, and both sides have this size.
        unsafe { copy_nonoverlapping(pinned.address() as *const u8, host as *mut u8, bytes) };
        return Ok(());
    }
    let (staging, queue) = (Staging::new(stream, host, bytes)?, stream.gpu_queue());
    stream.read("reading a value", &staging.accesses(dense.read()), || {
        // One thread waits for earlier work, and not all of them.
        queue.finish(queue.end_step())?;
        staging.each_worker(|slots| {
            let slots = slots.map(|slot| staging.slots[slot].address);
            let mut requests = (0..2).cycle().zip(staging.pieces()).map(|(turn, piece)| {
                // SAFETY: the slot holds a piece and was emptied two turns ago, and `read` has ordered the array.
                unsafe { queue.copy(slots[turn], dense.address() + piece.start, piece.len()) }?;
                Ok((slots[turn], piece, marked_step(queue)?))
            });
            let mut next: Option<Result<_>> = requests.next();
            while let Some((slot, piece, step)) = next.transpose()? {
                next = requests.next();
                queue.finish(step)?;
                // SAFETY: the piece has arrived, and its part of `to` is this thread's.
                unsafe { copy_nonoverlapping(slot as *const u8, (host + piece.start) as *mut u8, piece.len()) };
            }
            Ok(())
        })
    })
}

/// Through the kernel of `cuda/transfer/deliver.cuh`.
fn deliver(stream: &Stream, to: &mut [MaybeUninit<u8>], dense: &RawArray) -> Result<()> {
    let mailbox = Buffer::pinned(stream.device(), 8 * THREADS)?;
    mailbox.lend_to_host(true)?;
    // SAFETY: the buffer is aligned host memory that nothing else has, and the kernel writes it word by word.
    let words = unsafe { std::slice::from_raw_parts(mailbox.address as *const AtomicU64, to.len().div_ceil(4)) };
    words.iter().for_each(|word| word.store(0, Ordering::Release));
    let params = DeliverParams { mailbox: mailbox.pointer(), from: dense.pointer(), bytes: to.len() };
    let step = Cell::new(0);
    let launch = || {
        // SAFETY: the array is ordered by then, and the mailbox is not reused before all of it has arrived.
        unsafe { launch_at_once(stream.gpu_queue(), DELIVER.of(()), Grid::of(1), params) }
            .map(|()| step.set(stream.gpu_queue().end_step()))
    };
    let wait = || {
        let (start, step) = (Instant::now(), step.get());
        while words.iter().any(|word| word.load(Ordering::Acquire) == 0) {
            // Only the driver can tell long work from a fault.
            if start.elapsed() > Duration::from_micros(200) {
                return stream.gpu_queue().finish(step).inspect_err(|_| std::mem::forget(mailbox.clone()));
            }
            std::hint::spin_loop();
        }
        Ok(())
    };
    stream.read_later(&[dense.read()], launch, wait)?;
    for (bytes, word) in to.chunks_mut(4).zip(words) {
        bytes.write_copy_of_slice(&word.load(Ordering::Acquire).to_le_bytes()[..bytes.len()]);
    }
    Ok(())
}

struct Staging {
    /// Idle pinned memory, two slots for each worker.
    slots: Vec<Arc<Buffer>>,
    bytes: usize,
    piece: usize,
    /// How far the host's memory starts into a piece. With aligned pieces, no two threads fault in one huge page.
    skew: usize,
    next: AtomicUsize,
}

impl Staging {
    fn new(stream: &Stream, host: usize, bytes: usize) -> Result<Staging> {
        let piece = (bytes / 32).next_power_of_two().clamp(SINGLE_BYTES, MAX_PIECE);
        let workers = parallel::threads().min(MAX_WORKERS).min(bytes.div_ceil(2 * piece));
        let idle_slot = |_| {
            let slot = Buffer::pinned(stream.device(), piece)?;
            slot.lend_to_host(true)?;
            Ok(slot)
        };
        let slots = (0..2 * workers).map(idle_slot).collect::<Result<_>>()?;
        Ok(Staging { slots, bytes, piece, skew: host % piece, next: AtomicUsize::new(0) })
    }

    fn accesses<'a>(&'a self, array: Access<'a>) -> Vec<Access<'a>> {
        self.slots.iter().map(|buffer| Access::whole(buffer, Intent::Overwrite)).chain([array]).collect()
    }

    /// Where a piece starts.
    fn edge(&self, index: usize) -> usize {
        (index * self.piece).saturating_sub(self.skew).min(self.bytes)
    }

    fn is_done(&self) -> bool {
        self.edge(self.next.load(Ordering::Relaxed)) == self.bytes
    }

    /// The pieces that no other worker has taken.
    fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        let claimed = std::iter::repeat_with(|| self.next.fetch_add(1, Ordering::Relaxed));
        claimed.map(|index| self.edge(index)..self.edge(index + 1)).take_while(|piece| !piece.is_empty())
    }

    /// `work` gets the places of a worker's slots.
    fn each_worker(&self, work: impl Fn([usize; 2]) -> Result<()> + Sync) -> Result<()> {
        let outcome = Mutex::new(Ok(()));
        parallel::for_each_range(self.slots.len() / 2, parallel::GRAIN, &|workers| {
            for worker in workers {
                if let Err(error) = work([2 * worker, 2 * worker + 1]) {
                    *outcome.lock() = Err(error);
                }
            }
        });
        outcome.into_inner()
    }
}
