//! Choosing a device.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use crate::base::error::error;
use crate::driver::Context;
use crate::launch::load;
use crate::{Device, Result};

/// Whether `CUARRAY_REQUIRE_GPU=1` forbids falling back to the CPU.
fn gpu_is_required() -> bool {
    env::var_os("CUARRAY_REQUIRE_GPU").is_some_and(|value| value == "1")
}

impl Device {
    /// Waits for the kernels that are being compiled in the background, and loads them.
    ///
    /// Until its kernel is ready, a new expression runs more slowly, with the same bits. Call this after a warm-up, so
    /// that what follows runs at full speed and never stops to load code.
    pub fn finish_compiling(&self) -> Result<()> {
        self.context().map_or(Ok(()), load::finish_compiling)
    }

    /// The GPU with this number, or an error that says why it cannot be used and what to do.
    pub fn gpu(ordinal: usize) -> Result<Device> {
        Device::open(ordinal, load::check_usable)
    }

    /// GPU 0 if it is usable, or else the CPU, which then says why when it is printed. If that passes over a GPU that
    /// is there, the first call also says why on standard error.
    ///
    /// # Panics
    /// If there is no usable GPU and the environment has `CUARRAY_REQUIRE_GPU=1`.
    pub fn best() -> Device {
        Device::try_best().unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`Device::best`], with an error in place of its panic.
    pub fn try_best() -> Result<Device> {
        static FIRST_GPU: LazyLock<Result<Device>> = LazyLock::new(|| {
            Device::gpu(0).inspect_err(|reason| {
                if !gpu_is_required() && Context::is_any_present() {
                    // Unlike `eprintln`, this does not panic on a closed pipe.
                    drop(writeln!(io::stderr(), "cuarray: running on the CPU, as {reason}"));
                }
            })
        });
        match &*FIRST_GPU {
            Ok(gpu) => Ok(*gpu),
            Err(reason) if gpu_is_required() => Err(error!(Unavailable, "CUARRAY_REQUIRE_GPU is set, but {reason}")),
            Err(reason) => Ok(Device::cpu_because(reason)),
        }
    }
}
