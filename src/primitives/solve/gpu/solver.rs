//! cuSOLVER's handles, which any stream can borrow for a call.
//!
//! A handle has memory that its calls share, so its work is ordered like that on an array. None is ever destroyed:
//! that would wait for the whole device.

use std::collections::VecDeque;
use std::sync::Arc;

use cuarray_sys::cusolver::{self, LIBRARY, cusolverDnHandle_t};
use parking_lot::Mutex;

use crate::driver::{Context, Handle};
use crate::runtime::{Access, Buffer, Intent};
use crate::{Result, Stream};

/// With this many handles busy on a device, a stream waits for one. Each takes about 100 MB.
const MAX_BUSY: usize = 16;

/// Oldest first.
static SPARE: Mutex<VecDeque<(Handle<cusolverDnHandle_t>, Arc<Buffer>)>> = Mutex::new(VecDeque::new());

pub struct Solver {
    handle: Handle<cusolverDnHandle_t>,
    token: Arc<Buffer>,
}

pub fn check(context: &Context, function: &str, status: u32) -> Result<()> {
    context.check_library(&LIBRARY, function, status, cusolver::CUSOLVER_STATUS_ALLOC_FAILED)
}

impl Solver {
    /// The work must declare [`Solver::access`].
    pub fn for_work_on(stream: &Stream) -> Result<Solver> {
        let context = stream.gpu_queue().context;
        let solver = Solver::spare(stream).map_or_else(|| Solver::new(stream), Ok)?;
        // SAFETY: both handles are live.
        let status = context.enter(|| unsafe { cusolver::cusolverDnSetStream(solver.raw(), stream.gpu_queue().raw()) });
        check(context, "cusolverDnSetStream", status).map(|()| solver)
    }

    fn spare(stream: &Stream) -> Option<Solver> {
        let mut spare = SPARE.lock();
        let places: Vec<_> = (0..spare.len()).filter(|&place| spare[place].1.device == stream.device()).collect();
        let free = places.iter().rfind(|&&place| spare[place].1.is_free_for(Some(stream)));
        let (handle, token) = spare.remove(*free.or(places.first().filter(|_| places.len() >= MAX_BUSY))?)?;
        Some(Solver { handle, token })
    }

    fn new(stream: &Stream) -> Result<Solver> {
        let (context, mut raw) = (stream.gpu_queue().context, std::ptr::null_mut());
        // SAFETY: the pointer is to a live handle.
        let mut create = || context.alone(|| unsafe { cusolver::cusolverDnCreate(&mut raw) });
        context.new_handle(&LIBRARY, || check(context, "cusolverDnCreate", create()))?;
        context.finish_setup()?;
        Ok(Solver { handle: Handle(raw), token: Buffer::token(stream.device()) })
    }

    pub fn raw(&self) -> cusolverDnHandle_t {
        self.handle.0
    }

    pub fn access(&self) -> Access<'_> {
        Access::whole(&self.token, Intent::Overwrite)
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        SPARE.lock().push_back((self.handle, self.token.clone()));
    }
}
