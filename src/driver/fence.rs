//! CUDA's events, named apart from the public `Event` that both back ends share.

use cuarray_sys::driver as cuda;

use super::{Context, Handle, call};
use crate::Result;

/// A point in a queue's work.
pub struct Fence {
    context: &'static Context,
    raw: Handle<cuda::CUevent>,
    is_patient: bool,
}

impl Fence {
    /// A `patient` fence keeps time, and waiting for it puts the thread to sleep; both make it dearer.
    pub(super) fn new(context: &'static Context, is_patient: bool) -> Result<Fence> {
        let spare = if is_patient { None } else { context.spare_events.lock().pop() };
        let mut raw = spare.unwrap_or_default();
        if spare.is_none() {
            let flags = if is_patient { cuda::CU_EVENT_BLOCKING_SYNC } else { cuda::CU_EVENT_DISABLE_TIMING };
            // SAFETY: the pointer is to a live handle.
            unsafe { call!(context, cuEventCreate(&mut raw.0, flags)) }?;
        }
        Ok(Fence { context, raw, is_patient })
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
        self.context.beside_captures(|| unsafe { call!(self.context, cuEventSynchronize(self.raw.0)) })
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
