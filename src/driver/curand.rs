//! cuRAND's generators.

use std::ptr::null_mut;

use cuarray_sys::curand::*;

use super::{Context, Handle, library_error};
use crate::Result;
use crate::base::error::error;

pub struct Generator {
    context: &'static Context,
    raw: Handle<curandGenerator_t>,
}

impl Generator {
    pub fn new(context: &'static Context, kind: curandRngType_t) -> Result<Generator> {
        let (mut generator, mut raw) = (Generator { context, raw: Handle::default() }, null_mut());
        // SAFETY: the pointer is to a live handle.
        generator.call("curandCreateGenerator", |_| unsafe { curandCreateGenerator(&mut raw, kind) })?;
        generator.raw = Handle(raw);
        Ok(generator)
    }

    pub fn call(&mut self, function: &str, mut work: impl FnMut(curandGenerator_t) -> curandStatus_t) -> Result<()> {
        // cuRAND allocates, frees and waits for the device as it likes.
        let attempt = || match self.context.alone(|| work(self.raw.0)) {
            status @ (CURAND_STATUS_ALLOCATION_FAILED | CURAND_STATUS_INITIALIZATION_FAILED) => Err(status),
            status => Ok(status),
        };
        let error = match self.context.with_room(attempt).unwrap_or_else(|status| status) {
            CURAND_STATUS_SUCCESS => return Ok(()),
            CURAND_STATUS_TYPE_ERROR => error!(Argument, "this kind of generator has no {function}"),
            CURAND_STATUS_OUT_OF_RANGE => error!(Argument, "{function}: the argument is out of range"),
            CURAND_STATUS_ALLOCATION_FAILED => error!(OutOfMemory, "{function}: out of memory"),
            status => self.context.explain(library_error(&LIBRARY, function, status)),
        };
        Err(error)
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        if !self.raw.0.is_null() {
            let _ = self.context.synchronize();
            // SAFETY: the handle is ours, and none of its kernels is running.
            let _ = self.call("curandDestroyGenerator", |raw| unsafe { curandDestroyGenerator(raw) });
        }
    }
}
