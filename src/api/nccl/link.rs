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

use crate::base::error::error;
use crate::driver::{Context, Handle, call, library_error};
use crate::runtime::{Access, Buffer, DeviceCheck, Intent, RawArray};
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
    /// Only a caller drops these: freeing one needs the pool, whose user may be waiting for the driver.
    pending: Mutex<VecDeque<(u32, Arc<DeviceCheck>)>>,
}

/// Bytes to or from another rank.
pub struct Message<'a> {
    pub dense: &'a RawArray,
    pub peer: usize,
    pub is_sent: bool,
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
        if let Some(Handle(raw)) = communicator.take() {
            self.pending.lock().iter().filter(|entry| !self.has_ended(entry.0)).for_each(|(_, check)| check.fail(0));
            // SAFETY: the communicator was live, and no call is using it.
            self.context.enter(|| unsafe { ncclCommAbort(raw) });
        }
        cause
    }

    fn has_ended(&self, number: u32) -> bool {
        self.ended().load(Ordering::Acquire).wrapping_sub(number) as i32 >= 0
    }

    fn oldest_pending(&self) -> Option<u32> {
        self.pending.lock().iter().map(|entry| entry.0).find(|&number| !self.has_ended(number))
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
        if let Some(cause) = self.failure.get() {
            self.abort(cause.clone());
        }
    }
}

impl Link {
    /// Links that share a `failure` end together.
    pub fn new(
        device: Device,
        id: ncclUniqueId,
        [rank, size]: [i32; 2],
        timeout: Duration,
        failure: &Arc<OnceLock<Error>>,
    ) -> Result<Link> {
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
            return Err(self::failure("joining the other ranks", status));
        }
        let (communicator, failure) = (Mutex::new(Some(Handle(raw))), failure.clone());
        let shared = Arc::new(Shared { context, timeout, communicator, failure, progress, pending: Mutex::default() });
        shared.ended().store(0, Ordering::Release);
        shared.call("joining the other ranks", |_| status)?;

        let (watched, alive) = (shared.clone(), Arc::new(()));
        let weak = Arc::downgrade(&alive);
        let thread = std::thread::Builder::new().name("cuarray-nccl".to_owned());
        let watch = thread.spawn(move || watched.watch(|| weak.strong_count() == 0));
        let watch =
            watch.map_err(|cause| shared.abort(error!(Communication, "no thread can watch the ranks: {cause}")))?;
        Ok(Link { shared, watch: Some((alive, watch)), submitted: 0 })
    }

    /// How many operations were submitted, modulo 2^32.
    pub fn submitted(&self) -> u32 {
        self.submitted
    }

    pub fn abort(&self, cause: Error) -> Error {
        self.shared.abort(cause)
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
        let (shared, cause, queue) = (&self.shared, self.shared.failure.clone(), stream.gpu_queue());
        let describe = move |_| cause.get().cloned().unwrap_or_else(|| error!(Communication, "a rank was lost"));
        let check = DeviceCheck::new(stream.device(), describe)?;
        let accesses = [accesses, &[Access::whole(&shared.progress, Intent::Overwrite)]].concat();
        let (submitted, oldest) =
            (&mut self.submitted, || shared.pending.lock().pop_front_if(|entry| shared.has_ended(entry.0)));
        while oldest().is_some() {}
        let (number, word) = (submitted.wrapping_add(1), shared.progress.address as _);
        let submit = || {
            shared.call(what, |raw| {
                shared.pending.lock().push_back((number, check.clone()));
                *submitted = number;
                work(raw, queue.raw())
            })?;
            // SAFETY: the word is pinned, and ordered for this stream.
            unsafe { call!(shared.context, cuStreamWriteValue32_v2(queue.raw(), word, number, 0)) }
        };
        stream.run_checked(what, &accesses, std::slice::from_ref(&check), || queue.in_turn(submit)).map(drop)
    }

    pub fn messages(&mut self, what: &str, stream: &Stream, messages: &[Message]) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let accesses =
            Vec::from_iter(messages.iter().map(|it| if it.is_sent { it.dense.read() } else { it.dense.write() }));
        // SAFETY: the arrays are dense. The group's end reports any of its calls' errors.
        unsafe {
            self.run(what, stream, &accesses, |raw, queue| {
                ncclGroupStart();
                for &Message { dense, peer, is_sent } in messages {
                    match is_sent {
                        true => ncclSend(dense.address() as _, dense.bytes(), ncclUint8, peer as i32, raw, queue),
                        false => ncclRecv(dense.address() as _, dense.bytes(), ncclUint8, peer as i32, raw, queue),
                    };
                }
                ncclGroupEnd()
            })
        }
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
