//! Moving elements between the host and devices.

mod gpu;

use std::mem::MaybeUninit;

use super::cpu::copy_bytes;
use super::{Primitive, Runner, check_device, check_writable};
use crate::base::error::ensure;
use crate::runtime::{RawArray, capture};
use crate::{DType, Layout, Result, Stream};

/// Between sides of one size. Ordinary host memory is free again, or all written, on return.
enum Transfer<'a> {
    /// Of one shape and type. One side is contiguous: pinned memory, or another GPU's.
    Between {
        to: &'a RawArray,
        from: &'a RawArray,
    },
    Upload {
        dense: &'a RawArray,
        from: &'a [u8],
    },
    Download {
        to: &'a mut [MaybeUninit<u8>],
        dense: &'a RawArray,
    },
}

impl Primitive for Transfer<'_> {
    type Output = ();

    fn on_cpu(self, stream: &Stream) -> Result<()> {
        // SAFETY: the sizes are equal, and no slice ever points into an array.
        let copy = |to: usize, from: usize, bytes: usize| unsafe { copy_bytes(to, from, bytes) };
        match self {
            Transfer::Between { to, from } => stream.copy(to, from),
            Transfer::Upload { dense, from } => {
                stream.run("an upload", &[dense.write()], || copy(dense.address(), from.as_ptr() as _, from.len()))
            }
            Transfer::Download { to, dense } => stream
                .read("reading a value", &[dense.read()], || copy(to.as_mut_ptr() as _, dense.address(), to.len())),
        }
    }

    fn on_gpu(self, stream: &Stream) -> Result<()> {
        match self {
            Transfer::Between { to, from } => gpu::transfer(stream, to, from),
            Transfer::Upload { dense, from } => gpu::upload(stream, dense, from),
            Transfer::Download { to, dense } => gpu::download(stream, to, dense),
        }
    }
}

pub fn check_host_size(what: &str, layout: &Layout, dtype: DType, bytes: usize) -> Result<()> {
    let (shape, given) = (layout.shape(), bytes as f64 / dtype.size() as f64);
    let fits = RawArray::bytes_for(shape, dtype)? == bytes;
    ensure!(fits, Shape, "{what}: shape {shape:?} has {} elements, but the host's data has {given}", layout.len());
    Ok(())
}

pub fn upload(stream: &Stream, to: &RawArray, bytes: &[u8]) -> Result<()> {
    check_writable("write_from", to, stream)?;
    check_host_size("write_from", &to.layout, to.dtype, bytes.len())?;
    if capture::is_active() {
        // The graph keeps today's values, and writes them on every replay.
        return transfer(stream, to, &RawArray::pinned_copy(stream.device(), to.shape(), to.dtype, bytes)?);
    }
    stream.write_dense(to, &mut |dense| Transfer::Upload { dense, from: bytes }.perform(stream))
}

pub fn download(stream: &Stream, to: &mut [MaybeUninit<u8>], from: &RawArray) -> Result<()> {
    capture::forbid("reading a value")?;
    check_device("read_into", from, stream)?;
    check_host_size("read_into", &from.layout, from.dtype, to.len())?;
    if to.is_empty() {
        return stream.device().check_health();
    }
    Transfer::Download { to, dense: &stream.contiguous(&stream.with_valid_values(from)?)? }.perform(stream)
}

/// Between an array and contiguous pinned memory of the same shape and type.
pub fn transfer(stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
    if to.layout.is_empty() {
        Ok(())
    } else {
        Transfer::Between { to, from: &stream.with_valid_values(from)? }.perform(stream)
    }
}

/// A row-major copy on `stream` of an array whose own stream is `source`.
pub fn copy_to_device(stream: &Stream, source: &Stream, from: &RawArray) -> Result<RawArray> {
    if from.buffer.device == stream.device() {
        return stream.copied(from, from.dtype);
    }
    capture::forbid("a copy between devices")?;
    check_device("to_device", from, source)?;
    let (from, to) = (source.contiguous(from)?, RawArray::new(stream, from.shape(), from.dtype)?);
    match (source.device().is_gpu(), stream.device().is_gpu()) {
        _ if to.layout.is_empty() => Ok(()),
        (true, true) => gpu::transfer(stream, &to, &from),
        // SAFETY: the host's array is dense, and locked while the slice lives.
        (false, _) => source.read("to_device", &[from.read()], || unsafe {
            upload(stream, &to, std::slice::from_raw_parts(from.address() as *const u8, from.bytes()))
        }),
        (true, false) => {
            // SAFETY: the host's array is dense, and nothing else has it yet.
            download(source, unsafe { std::slice::from_raw_parts_mut(to.address() as *mut _, to.bytes()) }, &from)
        }
    }?;
    Ok(to)
}
