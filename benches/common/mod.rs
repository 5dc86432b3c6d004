//! The timing method of `peers.py`, and the hardware's limits.

use std::time::{Duration, Instant};

use cuarray::prelude::*;
use cuarray::sys::driver as cuda;
use cuarray::{Result, args};

/// Wall time for each call: three warm-up calls, then the median of five batches of about 20 ms,
/// each ended by one synchronize.
pub fn microseconds<R>(stream: &Stream, call: impl FnMut() -> Result<R>) -> Result<f64> {
    microseconds_in(stream, Duration::from_millis(20), call)
}

/// The same with batches of another length.
pub fn microseconds_in<R>(stream: &Stream, length: Duration, mut call: impl FnMut() -> Result<R>) -> Result<f64> {
    let mut batch = |count: usize| {
        let start = Instant::now();
        let mut _result = None;
        for _ in 0..count {
            _result = Some(call()?);
        }
        stream.synchronize().map(|()| start.elapsed().as_secs_f64() / count as f64)
    };
    let first = batch(1)?;
    stream.device().finish_compiling()?;
    let warm = first.min(batch(1)?).min(batch(1)?);
    let mut times =
        (0..5).map(|_| batch(((length.as_secs_f64() / warm) as usize).clamp(2, 2000))).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[2] * 1e6)
}

pub const COPY_BYTES: usize = 256 << 20;

fn succeeded(status: cuda::CUresult) -> Result<()> {
    assert_eq!(status, cuda::CUDA_SUCCESS);
    Ok(())
}

/// A call that makes a bare `cuLaunchKernel` on a stream, whose context must be current.
pub fn empty_launch(stream: &Stream) -> impl FnMut() -> Result<()> + use<> {
    const EMPTY: &std::ffi::CStr = c".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }";
    let (mut module, mut kernel, null) = (std::ptr::null_mut(), std::ptr::null_mut(), std::ptr::null_mut());
    let stream = stream.clone();
    // SAFETY: the pointers are to live handles, and the kernel does nothing.
    unsafe {
        assert_eq!(cuda::cuModuleLoadData(&mut module, EMPTY.as_ptr().cast()), cuda::CUDA_SUCCESS);
        assert_eq!(cuda::cuModuleGetFunction(&mut kernel, module, c"empty".as_ptr()), cuda::CUDA_SUCCESS);
        move || {
            succeeded(cuda::cuLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, stream.raw().unwrap_or_default(), null, null))
        }
    }
}

/// The microseconds of a bare launch, and of a device-to-device copy of [`COPY_BYTES`].
pub fn limits(stream: &Stream) -> Result<[f64; 2]> {
    let (from, mut to) = (CuVector::<u8>::ones(stream, COPY_BYTES)?, CuVector::<u8>::zeros(stream, COPY_BYTES)?);
    let raw = stream.raw().unwrap_or_default();
    stream.with_raw(args![&mut to, &from], |[to, from]| {
        // SAFETY: the copy stays inside the two arrays.
        let copy = || succeeded(unsafe { cuda::cuMemcpyDtoDAsync_v2(to as _, from as _, COPY_BYTES, raw) });
        Ok([microseconds(stream, empty_launch(stream))?, microseconds(stream, copy)?])
    })?
}
