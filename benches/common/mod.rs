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
    let warm = batch(1)?.min(batch(1)?).min(batch(1)?);
    let mut times =
        (0..5).map(|_| batch(((length.as_secs_f64() / warm) as usize).clamp(2, 2000))).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[2] * 1e6)
}

pub const COPY_BYTES: usize = 256 << 20;

/// The microseconds of a bare `cuLaunchKernel`, and of a device-to-device copy of [`COPY_BYTES`].
pub fn limits(stream: &Stream) -> Result<[f64; 2]> {
    const EMPTY: &std::ffi::CStr = c".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }";
    let (from, mut to) = (CuVector::<u8>::ones(stream, COPY_BYTES)?, CuVector::<u8>::zeros(stream, COPY_BYTES)?);
    let (raw, null) = (stream.raw().unwrap_or_default(), std::ptr::null_mut());
    let succeeded = |status| {
        assert_eq!(status, cuda::CUDA_SUCCESS);
        Ok(())
    };
    // SAFETY: the kernel does nothing, and the copy stays inside the two arrays.
    stream.with_raw(args![&mut to, &from], |[to, from]| unsafe {
        let (mut module, mut kernel) = (std::ptr::null_mut(), std::ptr::null_mut());
        succeeded(cuda::cuModuleLoadData(&mut module, EMPTY.as_ptr().cast()))?;
        succeeded(cuda::cuModuleGetFunction(&mut kernel, module, c"empty".as_ptr()))?;
        Ok([
            microseconds(stream, || succeeded(cuda::cuLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, raw, null, null)))?,
            microseconds(stream, || succeeded(cuda::cuMemcpyDtoDAsync_v2(to as _, from as _, COPY_BYTES, raw)))?,
        ])
    })?
}
