//! Devices, streams and a profiler's ranges.

use std::ffi::{CStr, c_char};

use cuarray::sys::driver::CUstream;
use cuarray::{Device, NvtxRange, Result, Stream};

use crate::status::*;

/// A GPU's number, or `CUARRAY_CPU`.
pub type cuarray_device = i32;

pub const CUARRAY_CPU: cuarray_device = -1;

/// A sequence of work on a device.
pub struct cuarray_stream(pub(crate) Stream);

/// What a device's pool holds, in bytes.
#[repr(C)]
pub struct cuarray_memory {
    /// Held by live arrays and graphs.
    pub in_use: usize,
    /// The most that has been in use at once.
    pub peak: usize,
    /// Kept for reuse.
    pub cached: usize,
}

pub fn open(device: cuarray_device) -> Result<Device> {
    match usize::try_from(device) {
        Ok(ordinal) => Device::gpu(ordinal),
        Err(_) if device == CUARRAY_CPU => Ok(Device::cpu()),
        Err(_) => Err(bad_argument(format!("{device} is no device"))),
    }
}

pub fn number(device: Device) -> cuarray_device {
    device.ordinal().map_or(CUARRAY_CPU, |ordinal| ordinal as i32)
}

pub unsafe fn stream_of<'a>(stream: *const cuarray_stream) -> Result<&'a Stream> {
    borrow(stream, "stream").map(|stream| &stream.0)
}

/// The number of GPUs that the driver sees; zero if there is no driver.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_gpu_count() -> i32 {
    Device::gpu_count() as i32
}

/// GPU 0 if it is usable, or else the CPU; with `CUARRAY_REQUIRE_GPU=1` in the environment, an error instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_device_best(out: *mut cuarray_device) -> cuarray_status {
    output(out, || Device::try_best().map(number))
}

/// Waits for the work of all of a device's streams.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_device_synchronize(device: cuarray_device) -> cuarray_status {
    guard(|| open(device)?.synchronize())
}

/// Waits for the kernels that are being compiled in the background, and loads them. Call it after a warm-up.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_device_finish_compiling(device: cuarray_device) -> cuarray_status {
    guard(|| open(device)?.finish_compiling())
}

/// The figures of a device's pool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_device_memory(device: cuarray_device, out: *mut cuarray_memory) -> cuarray_status {
    output(out, || {
        let usage = open(device)?.pool().usage();
        Ok(cuarray_memory { in_use: usage.in_use, peak: usage.peak, cached: usage.cached })
    })
}

/// Gives the pool's cached memory back.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_device_trim(device: cuarray_device) -> cuarray_status {
    guard(|| open(device)?.pool().trim())
}

/// Limits the bytes that the pool holds; `SIZE_MAX` for no limit.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_device_set_cap(device: cuarray_device, bytes: usize) -> cuarray_status {
    guard(|| open(device)?.pool().set_cap((bytes != usize::MAX).then_some(bytes)))
}

/// A handle to the device's default stream, which is not CUDA's legacy one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_default(
    device: cuarray_device,
    out: *mut *mut cuarray_stream,
) -> cuarray_status {
    handle(out, || Ok(cuarray_stream(open(device)?.stream())))
}

/// Another stream. Priority 0 is the lowest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_new(
    device: cuarray_device,
    priority: u8,
    out: *mut *mut cuarray_stream,
) -> cuarray_status {
    handle(out, || open(device)?.new_stream_with_priority(priority).map(cuarray_stream))
}

/// Adopts a `cudaStream_t` of the device's primary context, or with null the legacy default stream. It must outlive
/// the handle and every array, expression and graph on it. While a graph is being replayed on it, other threads must
/// give it work only through this handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_adopt(
    device: cuarray_device,
    raw: CUstream,
    out: *mut *mut cuarray_stream,
) -> cuarray_status {
    handle(out, || Stream::from_raw(open(device)?, raw).map(cuarray_stream))
}

/// The stream's `cudaStream_t`; null on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_raw(stream: *const cuarray_stream, out: *mut CUstream) -> cuarray_status {
    output(out, || Ok(stream_of(stream)?.raw().unwrap_or_default()))
}

/// Waits for the work submitted so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_synchronize(stream: *const cuarray_stream) -> cuarray_status {
    guard(|| stream_of(stream)?.synchronize())
}

/// Frees a handle, or with null nothing. The stream lives on while arrays use it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stream_free(stream: *mut cuarray_stream) {
    free(stream);
}

/// Begins a named NVTX range on this thread, which Nsight shows over the work that the thread submits. Ranges nest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_nvtx_push(name: *const c_char) -> cuarray_status {
    guard(|| borrow(name, "name").map(|_| NvtxRange::push(&CStr::from_ptr(name).to_string_lossy())))
}

/// Ends this thread's innermost range, if it has one.
#[unsafe(no_mangle)]
pub extern "C" fn cuarray_nvtx_pop() {
    NvtxRange::pop();
}
