//! A GPU's primary context.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use cuarray_sys::driver as cuda;
use parking_lot::{Mutex, RwLock};

use super::{Handle, Queue, Specs, call, library_error};
use crate::base::error::{ensure, error};
use crate::{Error, ErrorKind, Result};

/// The statuses after which the context fails every call.
const STICKY: [u32; 13] = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

thread_local! {
    /// Whether a thread that had no context is left with none, which costs two more calls each time.
    pub static LEAVES_NO_TRACE: Cell<bool> = const { Cell::new(false) };
}

/// Never released: CUDA calls after `main` are undefined.
#[derive(Default)]
pub struct Context {
    raw: Handle<cuda::CUcontext>,
    pub ordinal: usize,
    pub name: String,
    /// What cuarray keeps to.
    pub specs: Specs,
    /// Greater while another card is imitated.
    pub real_specs: Specs,
    pub(super) has_memory_pools: bool,
    /// Set once the driver has loaded a kernel from NVRTC, which shows that fusing works.
    pub runs_nvrtcs_code: AtomicBool,
    /// Set by the owner of the cache.
    pub free_cached_memory: OnceLock<Box<dyn Fn() -> Result<()> + Send + Sync>>,
    fault: OnceLock<Error>,
    /// Shared while a stream is captured, during which nothing may wait for the whole context.
    pub(super) capturing: RwLock<()>,
    /// The calls of [`Context::drained`] that are under way.
    pub(super) drains: AtomicUsize,
    pub(super) queues: Mutex<Vec<Weak<Queue>>>,
    pub(super) most_queues: AtomicUsize,
    pub(super) everything: OnceLock<Arc<Queue>>,
    /// See [`Context::rehearse`].
    #[cfg(feature = "fft")]
    pub(super) second: OnceLock<Option<Handle<cuda::CUcontext>>>,
    pub(super) started_libraries: Mutex<Vec<&'static cuarray_sys::Library>>,
    pub(super) spare_queues: Mutex<VecDeque<Arc<Queue>>>,
    pub(super) spare_events: Mutex<Vec<Handle<cuda::CUevent>>>,
    pub(super) spare_blas: Mutex<Vec<super::blas::Blas>>,
    pub(super) users_blas: Mutex<Vec<super::blas::Blas>>,
    pub(super) blas_lt: OnceLock<Handle<cuarray_sys::cublaslt::cublasLtHandle_t>>,
}

/// Calls a driver function that needs no context.
macro_rules! plain {
    ($function:ident($($argument:expr),*)) => {
        check(stringify!($function), cuda::$function($($argument),*))
    };
}

impl Context {
    pub fn count() -> Result<usize> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { plain!(cuInit(0)).and_then(|()| plain!(cuDeviceGetCount(&mut count))) }?;
        Ok(count as usize)
    }

    /// Whether the machine has a GPU, usable or not. A driver that fails to start is there for one.
    pub fn is_any_present() -> bool {
        let is_absent = |status| matches!(status, cuda::CUDA_ERROR_NO_DEVICE | cuda::CUDA_ERROR_STUB_LIBRARY);
        Context::count().map_or_else(|error| error.status().is_some_and(|status| !is_absent(status)), |count| count > 0)
    }

    pub fn open(ordinal: usize) -> Result<Context> {
        let count = Context::count()?;
        ensure!(ordinal < count, Unavailable, "the driver sees {count} GPUs");
        let (mut context, mut device, mut name) = (Context { ordinal, ..Context::default() }, 0, [0u8; 256]);
        let specs = &mut context.real_specs;
        // SAFETY: every pointer is to a live value, and the name's length is the buffer's.
        unsafe {
            plain!(cuDriverGetVersion(&mut specs.driver_version))?;
            plain!(cuDeviceGet(&mut device, ordinal as i32))?;
            plain!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            plain!(cuDeviceTotalMem_v2(&mut specs.memory_bytes, device))?;
            let get = |attribute| {
                let mut value = 0;
                plain!(cuDeviceGetAttribute(&mut value, attribute, device)).map(|()| value as usize)
            };
            let major = get(cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            specs.architecture = (10 * major + get(cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32;
            specs.multiprocessors = get(cuda::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            specs.shared_bytes = get(cuda::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
            specs.threads_per_multiprocessor = get(cuda::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
            specs.l2_bytes = get(cuda::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
            context.has_memory_pools = get(cuda::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            plain!(cuDevicePrimaryCtxRetain(&mut context.raw.0, device))?;
        }
        context.name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        context.specs = context.real_specs;
        if let Some(other) = std::env::var("CUARRAY_IMITATE").ok().filter(|other| !other.is_empty()) {
            context.specs = context.real_specs.imitating(&other)?;
            context.name += &format!(", imitating {other}");
        }
        Ok(context)
    }

    pub fn raw(&self) -> cuda::CUcontext {
        self.raw.0
    }

    /// Fails once any call has seen a kernel fault.
    #[inline]
    pub fn check_health(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs `work` with this context current, and leaves a thread that had another with that one.
    #[inline]
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        // SAFETY: the context was current on this thread a moment ago.
        let restore = |before| _ = unsafe { cuda::cuCtxSetCurrent(before) };
        let mut current = null_mut();
        // SAFETY: the pointer is to a live handle, and ours is never released. A failure here fails `work` too.
        let _restore = unsafe {
            cuda::cuCtxGetCurrent(&mut current);
            if current != self.raw.0 {
                cuda::cuCtxSetCurrent(self.raw.0);
            }
            (current != self.raw.0 && (!current.is_null() || LEAVES_NO_TRACE.get()))
                .then(|| scopeguard::guard(current, restore))
        };
        work()
    }

    #[inline]
    pub fn call(&self, function: &str, work: impl FnOnce() -> cuda::CUresult) -> Result<()> {
        match cuarray_sys::unless_exiting(|| self.enter(work)) {
            cuda::CUDA_SUCCESS => Ok(()),
            status if STICKY.contains(&status) => {
                Err(self.fault.get_or_init(|| driver_error(function, status)).clone())
            }
            status => Err(driver_error(function, status)),
        }
    }

    /// Whether the work that `query` asks about is complete.
    pub(super) fn poll(&self, function: &str, query: impl FnOnce() -> cuda::CUresult) -> Result<bool> {
        let status = self.beside_captures(|| self.enter(query));
        if status == cuda::CUDA_ERROR_NOT_READY { Ok(false) } else { self.call(function, || status).map(|()| true) }
    }

    /// Turns another library's failure into the fault behind it, if there is one.
    pub fn explain(&self, error: Error) -> Error {
        self.memory().err().filter(|cause| cause.kind() == ErrorKind::Fault).unwrap_or(error)
    }

    /// Turns a library's status, of which zero is success, into a `Result`.
    pub fn check_library(
        &self,
        library: &cuarray_sys::Library,
        function: &str,
        status: u32,
        out_of_memory: u32,
    ) -> Result<()> {
        match status {
            0 => Ok(()),
            _ if status == out_of_memory => Err(error!(OutOfMemory, "{function}: out of memory").with_status(status)),
            _ => Err(self.explain(library_error(library, function, status))),
        }
    }

    /// The free and the total bytes.
    pub fn memory(&self) -> Result<(usize, usize)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live integers.
        unsafe { call!(self, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        let hidden = self.real_specs.memory_bytes - self.specs.memory_bytes;
        Ok((free.saturating_sub(hidden), total - hidden))
    }

    /// Memory outside the [`Heap`](super::Heap), which a card may lack.
    pub fn allocate(&self, bytes: usize) -> Result<usize> {
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        self.beside_captures(|| unsafe { call!(self, cuMemAlloc_v2(&mut address, bytes)) })?;
        Ok(address as usize)
    }

    /// Host memory that kernels reach at the same address.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<usize> {
        let mut address = null_mut();
        let flags = cuda::CU_MEMHOSTALLOC_PORTABLE | cuda::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the pointer is to a live pointer.
        self.beside_captures(|| unsafe { call!(self, cuMemHostAlloc(&mut address, bytes, flags)) })?;
        Ok(address as usize)
    }

    /// # Safety
    /// The address must come from `allocate`, or from `allocate_pinned` if `is_pinned`, and be out of use.
    pub unsafe fn free(&self, address: usize, is_pinned: bool) -> Result<()> {
        // SAFETY: the caller's.
        self.alone(|| unsafe {
            if is_pinned { call!(self, cuMemFreeHost(address as _)) } else { call!(self, cuMemFree_v2(address as _)) }
        })
    }
}

fn check(function: &str, status: cuda::CUresult) -> Result<()> {
    if status == cuda::CUDA_SUCCESS { Ok(()) } else { Err(driver_error(function, status)) }
}

#[cold]
fn driver_error(function: &str, status: cuda::CUresult) -> Error {
    let mut text = null();
    // SAFETY: the driver sets the pointer to a static string, or leaves it null.
    let meaning = unsafe {
        cuda::cuGetErrorString(status, &mut text);
        if text.is_null() {
            return library_error(&cuda::LIBRARY, function, status);
        }
        CStr::from_ptr(text).to_string_lossy()
    };
    let outlook = "the GPU is unusable until the process restarts";
    let error = match status {
        cuda::CUDA_ERROR_OUT_OF_MEMORY => error!(OutOfMemory, "{function}: {meaning}"),
        _ if STICKY.contains(&status) => error!(Fault, "a kernel faulted: {meaning} (status {status}); {outlook}"),
        _ => error!(Cuda, "{function}: {meaning} (status {status})"),
    };
    error.with_status(status)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_unknown_status_is_an_error() {
        let error = super::check("cuInit", 12345).unwrap_err();
        let has_driver = cuarray_sys::driver::LIBRARY.load().is_ok();
        assert_eq!(error.status(), has_driver.then_some(12345), "{error}");
    }
}
