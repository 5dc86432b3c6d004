//! Moving elements between the host and devices.

use std::mem::MaybeUninit;

use super::{check_device, check_writable};
use crate::error::ensure;
use crate::runtime::{RawArray, capture};
use crate::{DType, Layout, Result, Stream};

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
    stream.write_dense(to, |dense| stream.backend().upload(stream, dense, bytes))
}

pub fn download(stream: &Stream, to: &mut [MaybeUninit<u8>], from: &RawArray) -> Result<()> {
    capture::forbid("reading a value")?;
    check_device("read_into", from, stream)?;
    check_host_size("read_into", &from.layout, from.dtype, to.len())?;
    if to.is_empty() {
        return stream.device().check_health();
    }
    stream.backend().download(stream, to, &stream.contiguous(&with_valid_values(stream, from)?)?)
}

/// Between an array and contiguous pinned memory of the same shape and type.
pub fn transfer(stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
    if to.layout.is_empty() { Ok(()) } else { stream.backend().transfer(stream, to, &with_valid_values(stream, from)?) }
}

/// Foreign code may leave any byte in a `bool`, which Rust must never see. A copy makes each 0 or 1.
pub fn with_valid_values(stream: &Stream, array: &RawArray) -> Result<RawArray> {
    if array.dtype == DType::Bool { stream.copied(array, array.dtype) } else { Ok(array.clone()) }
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
        (true, true) => stream.backend().transfer(stream, &to, &from),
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
