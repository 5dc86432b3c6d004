//! One rank's NCCL communicator, and the watch that turns a lost rank into an error.
//!
//! The communicator is non-blocking, so that no call is inside NCCL when it has to be aborted. An abort ends its
//! kernels with their work undone, so each operation has a check, which is failed first.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cuarray_sys::driver::CUstream;
use cuarray_sys::nccl::*;
use parking_lot::Mutex;

use crate::driver::{Context, Handle, call, library_error};
use crate::error::error;
use crate::runtime::{Access, Buffer, DeviceCheck, Intent};
use crate::{Device, Error, Result, Stream};

pub struct Link {
    shared: Arc<Shared>,
    /// The watch, and what it sees dropped when it should end.
    watch: Option<(Arc<()>, std::thread::JoinHandle<()>)>,
    submitted: u32,
}

struct Shared {
    context: &'static Context,
    timeout: Duration,
    /// `None` once it has ended.
    communicator: Mutex<Option<Handle<ncclComm_t>>>,
    failure: Arc<OnceLock<Error>>,
    /// Pinned; holds the number of the last operation that has ended. The watch reads it without the driver, which a
    /// waiting thread may have locked. As every operation writes it, they run in order.
    progress: Arc<Buffer>,
    pending: Mutex<VecDeque<(u32, Arc<DeviceCheck>)>>,
}

pub fn failure(what: &str, status: ncclResult_t) -> Error {
    if status == cuarray_sys::NOT_BOUND {
        return library_error(&LIBRARY, what, status);
    }
    // SAFETY: that is the function's type. It ignores its argument, and returns a string that lives with the library.
    let text = unsafe {
        let last = LIBRARY.symbol::<unsafe extern "C" fn(ncclComm_t) -> *const c_char>("ncclGetLastError");
        last.map(|last| CStr::from_ptr(last(std::ptr::null_mut())).to_string_lossy()).unwrap_or_default()
    };
    error!(Communication, "{what}: NCCL failed with status {status}: {text}").with_status(status)
}

impl Shared {
    fn ended(&self) -> &AtomicU32 {
        // SAFETY: the buffer is aligned host memory, and is only ever accessed as this word.
        unsafe { &*(self.progress.address as *const AtomicU32) }
    }

    fn late(&self, what: &str) -> Error {
        error!(Communication, "{what}: the other ranks did not answer within {:?}", self.timeout)
    }

    /// Runs a call, and waits until NCCL has done its part on the host. Any error ends the communicator.
    fn call(&self, what: &str, work: impl FnOnce(ncclComm_t) -> ncclResult_t) -> Result<()> {
        let (communicator, start) = (self.communicator.lock(), Instant::now());
        let Some(Handle(raw)) = communicator.filter(|_| self.failure.get().is_none()) else {
            return Err(self.failure.get_or_init(|| self.late(what)).clone());
        };
        let mut status = self.context.enter(|| work(raw));
        while status == ncclInProgress && self.failure.get().is_none() && start.elapsed() < self.timeout {
            if start.elapsed() < Duration::from_millis(1) {
                std::thread::yield_now()
            } else {
                std::thread::sleep(Duration::from_micros(200))
            }
            // SAFETY: the communicator is live while it is locked.
            unsafe { ncclCommGetAsyncError(raw, &mut status) };
        }
        drop(communicator);
        match status {
            0 => Ok(()),
            _ => Err(self.abort(if status == ncclInProgress { self.late(what) } else { failure(what, status) })),
        }
    }

    /// Returns the first cause.
    fn abort(&self, cause: Error) -> Error {
        let cause = self.failure.get_or_init(|| cause).clone();
        let mut communicator = self.communicator.lock();
        self.oldest_pending();
        self.pending.lock().drain(..).for_each(|(_, check)| check.fail(0));
        if let Some(Handle(raw)) = communicator.take() {
            // SAFETY: the communicator was live, and no call is using it.
            self.context.enter(|| unsafe { ncclCommAbort(raw) });
        }
        cause
    }

    /// Forgets the operations that have ended.
    fn oldest_pending(&self) -> Option<u32> {
        let (mut pending, ended) = (self.pending.lock(), self.ended().load(Ordering::Acquire));
        while pending.pop_front_if(|(number, _)| ended.wrapping_sub(*number) as i32 >= 0).is_some() {}
        pending.front().map(|(number, _)| *number)
    }

    /// Until the link is dropped and its operations have ended.
    fn watch(self: Arc<Self>, is_dropped: impl Fn() -> bool) {
        let mut waiting = (None, Instant::now());
        while self.failure.get().is_none() && !(is_dropped() && self.oldest_pending().is_none()) {
            std::thread::sleep(Duration::from_millis(10));
            let (oldest, mut status) = (self.oldest_pending(), ncclSuccess);
            if oldest.is_none() || oldest != waiting.0 {
                waiting = (oldest, Instant::now());
                continue;
            }
            if let Some(&Some(Handle(raw))) = self.communicator.try_lock().as_deref() {
                // SAFETY: the communicator is live while it is locked.
                unsafe { ncclCommGetAsyncError(raw, &mut status) };
            }
            if status != ncclSuccess && status != ncclInProgress {
                self.abort(failure("a rank was lost", status));
            } else if waiting.1.elapsed() > self.timeout {
                self.abort(self.late("an exchange"));
            }
        }
    }
}

impl Link {
    pub fn new(device: Device, id: ncclUniqueId, [rank, size]: [i32; 2], timeout: Duration) -> Result<Link> {
        let context = device.context().ok_or_else(|| error!(Unavailable, "a communicator needs a GPU"))?;
        let (progress, unset) = (Buffer::pinned(device, 4)?, i32::MIN);
        progress.lend_to_host(true)?;
        #[rustfmt::skip]
        let mut config = ncclConfig_t {
            size: size_of::<ncclConfig_t>(), magic: 0xcafe_beef, version: NCCL_VERSION_CODE, blocking: 0,
            cgaClusterSize: unset, minCTAs: unset, maxCTAs: unset, splitShare: unset, trafficClass: unset,
            collnetEnable: unset, CTAPolicy: unset, shrinkShare: unset, nvlsCTAs: unset, nChannelsPerNetPeer: unset,
            nvlinkCentricSched: unset, ..ncclConfig_t::default()
        };
        let mut raw = std::ptr::null_mut();
        // SAFETY: the pointers are to live values.
        let status = context.enter(|| unsafe { ncclCommInitRankConfig(&mut raw, size, id, rank, &mut config) });
        if raw.is_null() {
            return Err(failure("joining the other ranks", status));
        }
        let communicator = Mutex::new(Some(Handle(raw)));
        let shared = Arc::new(Shared {
            context,
            timeout,
            communicator,
            failure: Arc::default(),
            progress,
            pending: Mutex::default(),
        });
        shared.ended().store(0, Ordering::Release);
        shared.call("joining the other ranks", |_| status)?;

        let (watched, alive) = (shared.clone(), Arc::new(()));
        let weak = Arc::downgrade(&alive);
        let watch = std::thread::Builder::new()
            .name("cuarray-nccl".to_owned())
            .spawn(move || watched.watch(|| weak.strong_count() == 0));
        let watch =
            watch.map_err(|cause| shared.abort(error!(Communication, "no thread can watch the ranks: {cause}")))?;
        Ok(Link { shared, watch: Some((alive, watch)), submitted: 0 })
    }

    /// Submits NCCL's calls as one operation.
    ///
    /// # Safety
    /// `work` must be sound, and touch no memory but what `accesses` declares.
    pub unsafe fn run(
        &mut self,
        what: &str,
        stream: &Stream,
        accesses: &[Access],
        work: impl FnOnce(ncclComm_t, CUstream) -> ncclResult_t,
    ) -> Result<()> {
        let (shared, cause, queue) =
            (&self.shared, self.shared.failure.clone(), stream.queue().expect("a GPU's stream"));
        let describe = move |_| cause.get().cloned().unwrap_or_else(|| error!(Communication, "a rank was lost"));
        let check = DeviceCheck::new(stream.device(), true, describe)?;
        let accesses = [accesses, &[Access { buffer: &shared.progress, intent: Intent::Overwrite }]].concat();
        let number = self.submitted.wrapping_add(1);
        self.submitted = number;
        stream
            .run_checked(what, &accesses, std::slice::from_ref(&check), || {
                queue.in_turn(|| {
                    shared.call(what, |raw| {
                        shared.pending.lock().push_back((number, check.clone()));
                        work(raw, queue.raw())
                    })?;
                    // SAFETY: the word is pinned, and ordered for this stream.
                    unsafe {
                        call!(
                            shared.context,
                            cuStreamWriteValue32_v2(queue.raw(), shared.progress.address as _, number, 0)
                        )
                    }
                })
            })
            .map(drop)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        drop(self.watch.take().map(|(alive, watch)| (drop(alive), watch.join())));
        // SAFETY: the communicator is live. Finalising sends what the kernels have left for the network.
        if self.shared.call("leaving the other ranks", |raw| unsafe { ncclCommFinalize(raw) }).is_ok()
            && let Some(Handle(raw)) = self.shared.communicator.lock().take()
        {
            // SAFETY: the communicator is ours, and idle.
            self.shared.context.alone(|| unsafe { ncclCommDestroy(raw) });
        }
    }
}
