//! CUDA's streams and events, named apart from the public `Stream` and `Event` that both back ends share.

use std::ptr::null_mut;
use std::sync::Arc;

use cuarray_sys::driver as cuda;
use parking_lot::{Mutex, ReentrantMutex};

use super::{Context, Handle, call};
use crate::Result;

pub struct Queue {
    pub context: &'static Context,
    raw: Handle<cuda::CUstream>,
    is_owned: bool,
    /// Held for each call that adds to the stream. Driver 580 loses the order between a graph's launch
    /// and what other threads add to its stream meanwhile.
    turn: Mutex<()>,
    /// Keeps replays and users' own submissions apart, for the same reason. Taken before any buffer's lock.
    pub foreign_turn: ReentrantMutex<()>,
    /// The end of a borrowed stream's work, once its owner is free to destroy it.
    last: Mutex<Option<Arc<Fence>>>,
}

impl Queue {
    /// Higher priorities run first; the driver clamps them to the card's range.
    pub fn new(context: &'static Context, priority: u8) -> Result<Queue> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe {
            call!(context, cuStreamCreateWithPriority(&mut raw, cuda::CU_STREAM_NON_BLOCKING, -i32::from(priority)))
        }?;
        Ok(Queue::of(context, raw, true))
    }

    /// # Safety
    /// `raw` must be a stream of this context until [`Queue::release`].
    pub unsafe fn borrow(context: &'static Context, raw: cuda::CUstream) -> Queue {
        Queue::of(context, raw, false)
    }

    fn of(context: &'static Context, raw: cuda::CUstream, is_owned: bool) -> Queue {
        let (turn, foreign_turn, last) = Default::default();
        Queue { context, raw: Handle(raw), is_owned, turn, foreign_turn, last }
    }

    /// Ends the submission of work. Later fences no longer touch a borrowed stream.
    pub fn release(&self) {
        if !self.is_owned {
            let mut last = self.last.lock();
            let mut fence = Fence::new(self.context, false);
            if let Ok(fence) = &mut fence {
                // Only a fault fails this, and then every wait fails too.
                let _ = fence.record(self);
            }
            *last = fence.ok().map(Arc::new);
        }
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

    /// Marks all the work submitted so far.
    pub fn fence(&self) -> Result<Arc<Fence>> {
        self.context.check_health()?;
        let last = self.last.lock();
        last.clone().map_or_else(|| self.new_fence(false).map(Arc::new), Ok)
    }

    /// A `patient` fence keeps time, and waiting for it puts the thread to sleep; both make it dearer.
    pub fn new_fence(&self, is_patient: bool) -> Result<Fence> {
        let mut fence = Fence::new(self.context, is_patient)?;
        fence.record(self)?;
        Ok(fence)
    }

    pub fn wait(&self, fence: &Fence) -> Result<()> {
        // SAFETY: both handles are live.
        self.in_turn(|| unsafe { call!(self.context, cuStreamWaitEvent(self.raw.0, fence.raw.0, 0)) })
    }

    /// Makes later work wait for all that any stream of the context has been given so far.
    pub fn wait_for_all(&self) -> Result<()> {
        let fence = Fence::new(self.context, false)?;
        let no_capture = self.context.capturing.write();
        // SAFETY: both handles are live.
        let recorded = unsafe { call!(self.context, cuCtxRecordEvent(self.context.raw(), fence.raw.0)) };
        drop(no_capture);
        // Drivers before 12.5 cannot record that.
        if recorded.is_ok() { self.wait(&fence) } else { self.context.synchronize() }
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuStreamSynchronize(self.raw.0)) }
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        self.context.poll("cuStreamQuery", || unsafe { cuda::cuStreamQuery(self.raw.0) })
    }

    /// # Safety
    /// Both ranges must be device or pinned memory that stays valid, and free of races, until the copy ends.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        self.in_turn(|| unsafe { call!(self.context, cuMemcpyAsync(to as _, from as _, bytes, self.raw.0)) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the handle is ours, and the driver lets pending work finish.
            let _ = unsafe { call!(self.context, cuStreamDestroy_v2(self.raw.0)) };
        }
    }
}

/// A point in a queue's work.
pub struct Fence {
    context: &'static Context,
    raw: Handle<cuda::CUevent>,
    is_patient: bool,
}

impl Fence {
    fn new(context: &'static Context, is_patient: bool) -> Result<Fence> {
        let spare = if is_patient { None } else { context.spare_events.lock().pop() };
        let mut raw = spare.unwrap_or(Handle(null_mut()));
        if spare.is_none() {
            let flags = if is_patient { cuda::CU_EVENT_BLOCKING_SYNC } else { cuda::CU_EVENT_DISABLE_TIMING };
            // SAFETY: the pointer is to a live handle.
            unsafe { call!(context, cuEventCreate(&mut raw.0, flags)) }?;
        }
        Ok(Fence { context, raw, is_patient })
    }

    fn record(&mut self, queue: &Queue) -> Result<()> {
        // SAFETY: both handles are live.
        queue.in_turn(|| unsafe { call!(self.context, cuEventRecord(self.raw.0, queue.raw.0)) })
    }

    pub fn raw(&self) -> cuda::CUevent {
        self.raw.0
    }

    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        self.context.poll("cuEventQuery", || unsafe { cuda::cuEventQuery(self.raw.0) })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuEventSynchronize(self.raw.0)) }
    }

    /// Both fences must be patient, and reached.
    pub fn milliseconds_since(&self, start: &Fence) -> Result<f32> {
        let mut milliseconds = 0.0;
        // SAFETY: both handles are live, and the pointer is to a live number.
        unsafe { call!(self.context, cuEventElapsedTime(&mut milliseconds, start.raw.0, self.raw.0)) }?;
        Ok(milliseconds)
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        if self.is_patient {
            // SAFETY: the handle is ours, and the driver lets pending waits finish.
            let _ = unsafe { call!(self.context, cuEventDestroy_v2(self.raw.0)) };
        } else {
            // A wait refers to the recording current at its call, so the event can be recorded again at once.
            self.context.spare_events.lock().push(self.raw);
        }
    }
}
