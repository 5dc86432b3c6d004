//! CUDA's streams, named apart from the public `Stream` that both back ends share.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuarray_sys::driver as cuda;
use parking_lot::{Mutex, ReentrantMutex};

use super::progress::Progress;
use super::{Context, Fence, Handle, call};
use crate::Result;

/// The queues that are kept for reuse. Each takes half a mebibyte of the card.
const MAX_SPARE: usize = 128;
/// The driver has room for about 35 streams at first, and stalls the device to make room for each further 43. So past
/// this many, and past the most that there have been, queues are made in batches while the device is drained.
const FIRST_BATCH: usize = 30;
const BATCH: usize = 43;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Higher priorities run first; the driver clamps them to the card's range.
    Work { priority: u8 },
    /// Only ever captured, so nothing else records an event on it.
    Capture { priority: u8 },
    /// The application's own stream.
    Borrowed,
    /// No stream: it stands for all the work of the context, the application's included.
    Everything,
}

pub struct Queue {
    pub context: &'static Context,
    raw: Handle<cuda::CUstream>,
    pub role: Role,
    /// Differs from every other queue's.
    pub number: usize,
    /// Held for each call that adds to the stream. Driver 580 loses the order between a graph's launch
    /// and what other threads add to its stream meanwhile. It guards whether the stream may be gone.
    pub(super) turn: Mutex<bool>,
    /// Keeps replays and users' own submissions apart, for the same reason. Taken before any buffer's lock.
    pub foreign_turn: ReentrantMutex<()>,
    pub(super) progress: Progress,
}

impl Queue {
    /// An idle queue: a spare one, if there is any.
    pub fn new(context: &'static Context, role: Role) -> Result<Arc<Queue>> {
        context.check_health()?;
        let mut spares = context.spare_queues.lock();
        let idle = spares.iter().rposition(|spare| spare.role == role && spare.is_idle() == Ok(true));
        if let Some(spare) = idle.and_then(|place| spares.remove(place)) {
            return Ok(spare);
        }
        drop(spares);
        if context.queues().len() < context.most_queues.load(Ordering::Relaxed).max(FIRST_BATCH) {
            return Queue::create(context, role);
        }
        context.drained(|| {
            (1..BATCH).try_for_each(|_| Queue::create(context, role).map(|spare| spare.release()))?;
            Queue::create(context, role)
                .inspect(|_| context.most_queues.store(context.queues().len(), Ordering::Relaxed))
        })
    }

    fn create(context: &'static Context, role: Role) -> Result<Arc<Queue>> {
        let (Role::Work { priority } | Role::Capture { priority }) = role else {
            unreachable!("the others are borrowed")
        };
        let (mut raw, flags) = (null_mut(), cuda::CU_STREAM_NON_BLOCKING);
        // SAFETY: the pointer is to a live handle, which is then the queue's own.
        let queue = unsafe {
            context.with_room(|| call!(context, cuStreamCreateWithPriority(&mut raw, flags, -i32::from(priority))))?;
            Queue::of(context, raw, role)
        };
        let mut all = context.queues.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&queue));
        Ok(queue)
    }

    /// # Safety
    /// `raw` must be a stream of this context until [`Queue::release`].
    pub unsafe fn of(context: &'static Context, raw: cuda::CUstream, role: Role) -> Arc<Queue> {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let (number, (turn, foreign_turn, progress)) = (CREATED.fetch_add(1, Ordering::Relaxed), Default::default());
        Arc::new(Queue { context, raw: Handle(raw), role, number, turn, foreign_turn, progress })
    }

    /// Ends the owner's use of the queue. Histories may still ask about its steps.
    pub fn release(self: &Arc<Self>) {
        if self.role == Role::Borrowed {
            return self.close();
        }
        let mut spares = self.context.spare_queues.lock();
        spares.push_back(self.clone());
        let surplus = if spares.len() > MAX_SPARE { spares.pop_front() } else { None };
        drop(spares);
        if let Some(surplus) = surplus {
            surplus.close();
            // SAFETY: the handle is ours, nothing touches it again, and the driver lets pending work finish.
            let _ = unsafe { call!(self.context, cuStreamDestroy_v2(surplus.raw.0)) };
        }
    }

    /// Marks the last step, so that no question about progress needs the stream any more.
    fn close(&self) {
        let mut is_closed = self.turn.lock();
        if self.mark_in_turn(self.last_step(), false).is_err() {
            // After a fault this fails too, but then nothing runs.
            let _ = self.synchronize();
        }
        *is_closed = true;
    }

    pub fn raw(&self) -> cuda::CUstream {
        self.raw.0
    }

    /// Runs a call that adds work to the stream, and must not wait for it.
    #[inline]
    pub fn in_turn<R>(&self, call: impl FnOnce() -> R) -> R {
        let _turn = self.turn.lock();
        call()
    }

    /// After all the work submitted so far. See [`Fence::new`] for `is_patient`.
    pub fn fence(&self, is_patient: bool) -> Result<Fence> {
        self.in_turn(|| self.fence_in_turn(is_patient))
    }

    pub(super) fn fence_in_turn(&self, is_patient: bool) -> Result<Fence> {
        let (context, fence) = (self.context, Fence::new(self.context, is_patient)?);
        // SAFETY: the handles are live.
        unsafe {
            if self.role != Role::Everything {
                return call!(context, cuEventRecord(fence.raw(), self.raw.0)).map(|()| fence);
            }
            // Drivers before 12.5 cannot record that. After a wait for the whole context, any event is reached.
            let can_record = context.specs.driver_version >= 12050;
            let is_recorded = || can_record && call!(context, cuCtxRecordEvent(context.raw(), fence.raw())).is_ok();
            context.alone(|| if is_recorded() { Ok(()) } else { call!(context, cuCtxSynchronize()) }).map(|()| fence)
        }
    }

    pub fn wait(&self, fence: &Fence) -> Result<()> {
        // SAFETY: both handles are live.
        self.in_turn(|| unsafe { call!(self.context, cuStreamWaitEvent(self.raw.0, fence.raw(), 0)) })
    }

    pub fn synchronize(&self) -> Result<()> {
        let step = self.last_step();
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuStreamSynchronize(self.raw.0)) }.map(|()| self.note_end(step))
    }

    pub fn is_idle(&self) -> Result<bool> {
        let step = self.last_step();
        // SAFETY: the handle is live.
        let is_idle = self.context.poll("cuStreamQuery", || unsafe { cuda::cuStreamQuery(self.raw.0) })?;
        self.note_end(if is_idle { step } else { 0 });
        Ok(is_idle)
    }

    /// # Safety
    /// Both ranges must be device or pinned memory that stays valid, and free of races, until the copy ends.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        self.in_turn(|| unsafe { call!(self.context, cuMemcpyAsync(to as _, from as _, bytes, self.raw.0)) })
    }

    /// # Safety
    /// The range must be device memory that stays valid, and free of races, until it is zeroed.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        self.in_turn(|| unsafe { call!(self.context, cuMemsetD8Async(address as _, 0, bytes, self.raw.0)) })
    }
}
