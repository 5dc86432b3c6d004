//! Streams.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, OnceLock};

use cuarray_sys::driver::CUstream;
use parking_lot::Mutex;

use super::check::Checks;
use super::{Buffer, Completion, Device, capture};
use crate::Result;
use crate::base::error::{ensure, error};
use crate::driver::{Queue, Role};

/// A sequence of work on a device. Clones name the same stream.
///
/// On a GPU a call returns once its work is queued, and work on different streams can overlap. Any array
/// can be used on any stream and thread: cuarray inserts the waits. On the CPU a call runs its work
/// before it returns.
///
/// ```
/// use cuarray::prelude::*;
///
/// let device = Device::best();
/// let (first, second) = (device.new_stream()?, device.new_stream()?);
/// let x = CuVector::full(&first, 1000, 2.0f32)?;
/// let y = (&x * &x).eval_on(&second)?; // waits for x, unasked
/// drop(x);                             // its memory is reused only after y is done
/// assert_eq!(y.get([999])?, 4.0);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    device: Device,
    queue: Option<Arc<Queue>>,
    priority: u8,
    /// The checks that its work depends on.
    checks: Mutex<Checks>,
    relay: OnceLock<Arc<Buffer>>,
}

thread_local! {
    /// The checks that this thread's work depends on, on any stream.
    pub(super) static THREADS_CHECKS: RefCell<Checks> = RefCell::default();
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(queue) = &self.queue {
            queue.release();
        }
    }
}

impl Stream {
    pub(super) fn new(device: Device, queue: Option<Arc<Queue>>, priority: u8) -> Stream {
        Stream(Arc::new(Shared { device, queue, priority, checks: Mutex::default(), relay: OnceLock::new() }))
    }

    /// Adopts an application's own CUDA stream, or with null the legacy default stream.
    ///
    /// # Safety
    /// `raw` must belong to the device's primary context, and outlive this value, its clones and
    /// every array and graph on it. It must not be capturing while cuarray uses it, and no
    /// other thread may give it work, except through this value, while a graph is being replayed on it.
    pub unsafe fn from_raw(device: Device, raw: CUstream) -> Result<Stream> {
        const PER_THREAD: usize = 2;
        ensure!(raw as usize != PER_THREAD, Argument, "the per-thread default stream is not one stream; create one");
        // SAFETY: the caller's.
        unsafe { Stream::borrowed(device, raw) }
    }

    /// # Safety
    /// As for [`Stream::from_raw`]; the per-thread stream must stay on this thread.
    pub(crate) unsafe fn borrowed(device: Device, raw: CUstream) -> Result<Stream> {
        let context = device.context().ok_or_else(|| error!(Argument, "the CPU has no CUDA streams"))?;
        // SAFETY: the caller's; the last clone releases the queue.
        Ok(Stream::new(device, Some(unsafe { Queue::of(context, raw, Role::Borrowed) }), 0))
    }

    /// The CUDA stream, if this is a GPU's. [`Stream::with_raw`] also orders arrays for it.
    pub fn raw(&self) -> Option<CUstream> {
        self.queue().map(|queue| queue.raw())
    }

    /// The device that the work runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The priority that the stream was made with.
    pub fn priority(&self) -> u8 {
        self.0.priority
    }

    /// Waits for the work submitted so far. Awaiting `&stream` does so without blocking.
    ///
    /// Fails if the device found an error in that work which no read or wait has reported yet. The values that the
    /// error spoilt stay so; see [`Array::take_error`](crate::Array::take_error).
    pub fn synchronize(&self) -> Result<()> {
        capture::forbid("synchronize")?;
        let checks = self.checks();
        self.queue().map_or(Ok(()), |queue| queue.synchronize())?;
        checks.report_news()
    }

    /// Whether all the work submitted so far has ended.
    pub fn is_idle(&self) -> Result<bool> {
        capture::forbid("is_idle")?;
        self.queue().map_or(Ok(true), |queue| queue.is_idle())
    }

    #[inline]
    pub(crate) fn queue(&self) -> Option<&Arc<Queue>> {
        self.0.queue.as_ref()
    }

    /// For code that only a GPU's streams reach.
    #[inline]
    pub(crate) fn gpu_queue(&self) -> &Queue {
        self.queue().expect("a GPU's stream has a queue")
    }

    #[inline]
    pub(super) fn own_relay(&self) -> &OnceLock<Arc<Buffer>> {
        &self.0.relay
    }

    pub(super) fn checks(&self) -> Checks {
        self.0.checks.lock().clone()
    }

    /// Makes the next wait on this stream, or this thread's next wait on the device, report these checks.
    pub(super) fn watch(&self, checks: &Checks) {
        if !checks.is_empty() {
            self.0.checks.lock().watch(checks);
            // A thread that is being torn down waits no more.
            let _ = THREADS_CHECKS.try_with(|watched| watched.borrow_mut().watch(checks));
        }
    }
}

impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion::after(self.record(), || Ok(()))
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {:p} on {}", self.0, self.0.device)
    }
}
