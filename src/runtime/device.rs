//! The CPU and the GPUs.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;

use super::source::Source;
use super::stream::THREADS_CHECKS;
use super::{Buffer, Pool, Stream, capture};
use crate::base::error::error;
use crate::driver::{Context, Queue, Role};
use crate::{Error, Result};

/// Where arrays live and work runs: the CPU or one GPU.
///
/// ```
/// use cuarray::Device;
///
/// match Device::gpu(0) {
///     Ok(gpu) => println!("running on {gpu}"),
///     Err(reason) => println!("{reason}"),
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Device {
    shared: &'static Shared,
    /// Why [`Device::best`] gave the CPU.
    fallback: Option<&'static Error>,
}

struct Shared {
    context: Option<&'static Context>,
    pool: Pool,
    pinned_pool: Pool,
    default_queue: Option<Arc<Queue>>,
    default_stream: OnceLock<Stream>,
    /// Other libraries' memory whose release must wait for the device, from calls that were not allowed to.
    unreleased: Mutex<Vec<Arc<Buffer>>>,
    /// Those that streams have, or have had.
    relays: Mutex<Vec<Arc<Buffer>>>,
}

impl Shared {
    fn new(context: Option<&'static Context>, default_queue: Option<Arc<Queue>>, memory: Source) -> Shared {
        let pinned_pool = Pool::new(context.map_or(Source::Host, Source::Pinned));
        let (default_stream, unreleased, relays) = Default::default();
        Shared { context, pool: Pool::new(memory), pinned_pool, default_queue, default_stream, unreleased, relays }
    }

    fn open(ordinal: usize, check_usable: fn(&Context) -> Result<()>) -> Result<&'static Shared> {
        if let Some(reason) = option_env!("CUARRAY_CPU_ONLY") {
            let remedy = "install a CUDA toolkit, set CUDA_HOME to it and build again";
            return Err(error!(Unavailable, "cuarray was built for the CPU only, as {reason}; {remedy}"));
        }
        let context = &*Box::leak(Box::new(Context::open(ordinal)?));
        check_usable(context)?;
        let default_queue = Queue::new(context, Role::Work { priority: 0 })?;
        let shared = &*Box::leak(Box::new(Shared::new(Some(context), Some(default_queue), Source::of_gpu(context)?)));
        context.free_cached_memory.get_or_init(|| Box::new(|| shared.pool.trim()));
        Ok(shared)
    }
}

impl Device {
    /// The CPU, whose results are the reference for the GPU's.
    pub fn cpu() -> Device {
        static CPU: LazyLock<Shared> = LazyLock::new(|| {
            #[cfg(unix)]
            super::fork::prepare();
            Shared::new(None, None, Source::Host)
        });
        Device { shared: &CPU, fallback: None }
    }

    /// `check_usable` says whether the kernels run on it.
    pub(crate) fn open(ordinal: usize, check_usable: fn(&Context) -> Result<()>) -> Result<Device> {
        static OPENED: Mutex<BTreeMap<usize, &Shared>> = Mutex::new(BTreeMap::new());
        let mut opened = OPENED.lock();
        if let Entry::Vacant(place) = opened.entry(ordinal) {
            let shared = Shared::open(ordinal, check_usable)
                .map_err(|cause| error!(Unavailable, "GPU {ordinal} is not usable: {cause}"))?;
            place.insert(shared);
        }
        Ok(Device { shared: opened[&ordinal], fallback: None })
    }

    /// The CPU, which says why there is no GPU when it is printed.
    pub(crate) fn cpu_because(reason: &'static Error) -> Device {
        Device { fallback: Some(reason), ..Device::cpu() }
    }

    /// The number of GPUs that the driver sees; zero if there is no driver.
    pub fn gpu_count() -> usize {
        Context::count().unwrap_or(0)
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.shared.context.is_some()
    }

    /// A GPU's number.
    pub fn ordinal(&self) -> Option<usize> {
        self.shared.context.map(|context| context.ordinal)
    }

    /// The device's default stream. On a GPU it is an ordinary non-blocking stream, not CUDA's legacy one.
    pub fn stream(&self) -> Stream {
        let device = Device { fallback: None, ..*self };
        self.shared.default_stream.get_or_init(|| Stream::new(device, self.shared.default_queue.clone(), 0)).clone()
    }

    /// Another stream, whose work can overlap the others'.
    pub fn new_stream(&self) -> Result<Stream> {
        self.new_stream_with_priority(0)
    }

    /// Another stream, whose kernels are scheduled ahead of those of lower priority. The default, 0, is
    /// the lowest; priorities past the card's highest count as that.
    pub fn new_stream_with_priority(&self, priority: u8) -> Result<Stream> {
        self.stream_in_role(Role::Work { priority }, priority)
    }

    pub(super) fn stream_in_role(&self, role: Role, priority: u8) -> Result<Stream> {
        let queue = self.shared.context.map(|context| Queue::new(context, role)).transpose()?;
        Ok(Stream::new(Device { fallback: None, ..*self }, queue, priority))
    }

    /// Waits for the work of all streams on this device. Reports errors as [`Stream::synchronize`] does, but only
    /// those in the calling thread's work.
    pub fn synchronize(&self) -> Result<()> {
        capture::forbid("synchronize")?;
        self.shared.context.map_or(Ok(()), Context::synchronize)?;
        self.release_postponed();
        THREADS_CHECKS.try_with(|checks| checks.borrow().on(*self)).unwrap_or_default().report_news()
    }

    /// The pool that this device's arrays come from.
    pub fn pool(&self) -> &'static Pool {
        &self.shared.pool
    }

    /// The pool of host memory for pinned buffers and for transfers.
    pub fn pinned_pool(&self) -> &'static Pool {
        &self.shared.pinned_pool
    }

    /// A GPU's primary context, for your own FFI.
    pub fn raw_context(&self) -> Option<cuarray_sys::driver::CUcontext> {
        self.shared.context.map(Context::raw)
    }

    /// Has cuarray leave this thread's current CUDA context exactly as it finds it, from now on. Otherwise a
    /// thread that has none is left with the GPU's primary context, as by the CUDA runtime.
    #[inline]
    pub fn preserve_current_context() {
        crate::driver::LEAVES_NO_TRACE.set(true);
    }

    /// Lets go of a buffer without waiting for the device, which would break the application's capture.
    pub(crate) fn release_without_waiting(&self, buffer: Arc<Buffer>) {
        if self.is_gpu() && buffer.is_foreign() {
            self.shared.unreleased.lock().push(buffer);
        }
    }

    /// May wait for the device.
    pub(crate) fn release_postponed(&self) {
        // A deleter may call us again, so the lock is let go first.
        let buffers = std::mem::take(&mut *self.shared.unreleased.lock());
        drop(buffers);
    }

    pub(super) fn relays(&self) -> &'static Mutex<Vec<Arc<Buffer>>> {
        &self.shared.relays
    }

    pub(crate) fn context(&self) -> Option<&'static Context> {
        self.shared.context
    }

    #[inline]
    pub(crate) fn check_health(&self) -> Result<()> {
        self.shared.context.map_or(Ok(()), Context::check_health)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.shared, other.shared)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.shared.context, self.fallback) {
            (Some(context), _) => write!(f, "GPU {} ({})", context.ordinal, context.name),
            (None, Some(reason)) => write!(f, "CPU ({reason})"),
            (None, None) => f.write_str("CPU"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
