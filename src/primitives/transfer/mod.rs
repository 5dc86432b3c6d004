//! Moving elements between the host and devices. Ordinary host memory is free again, or all written, on return.

mod gpu;

use std::mem::MaybeUninit;

use super::cpu::copy_bytes;
use super::{Runner, check_device, check_writable};
use crate::base::error::ensure;
use crate::runtime::{RawArray, advise_huge_pages, capture};
use crate::{DType, Element, Layout, Result, Stream};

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
        let kept = RawArray::pinned_copy(stream.device(), to.shape(), to.dtype, bytes)?;
        capture::note_constants(&kept.buffer, bytes);
        return transfer(stream, to, &kept);
    }
    stream.write_dense(to, &mut |dense| {
        // SAFETY: the sizes are equal, and no slice ever points into an array.
        let copy = || unsafe { copy_bytes(dense.address(), bytes.as_ptr() as _, bytes.len()) };
        if stream.device().is_gpu() {
            gpu::upload(stream, dense, bytes)
        } else {
            stream.run("an upload", &[dense.write()], copy)
        }
    })
}

pub fn download(stream: &Stream, to: &mut [MaybeUninit<u8>], from: &RawArray) -> Result<()> {
    capture::forbid("reading a value")?;
    check_device("read_into", from, stream)?;
    check_host_size("read_into", &from.layout, from.dtype, to.len())?;
    if to.is_empty() {
        return stream.device().check_health();
    }
    let dense = &stream.contiguous(&stream.with_valid_values(from)?)?;
    if stream.device().is_gpu() {
        return gpu::download(stream, to, dense);
    }
    // SAFETY: the sizes are equal, and no slice ever points into an array.
    let copy = || unsafe { copy_bytes(to.as_mut_ptr() as _, dense.address(), to.len()) };
    stream.read("reading a value", &[dense.read()], copy)
}

/// # Safety
/// Only initialised values of `T` may be written through the result.
pub unsafe fn as_uninit_bytes<T>(values: &mut [T]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the same memory, under the same borrow.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// The elements in row-major order. `T` must be their type, or `u8` for their bytes.
pub fn to_vec<T: Element>(stream: &Stream, array: &RawArray) -> Result<Vec<T>> {
    assert!(T::DTYPE == array.dtype || T::DTYPE == DType::U8);
    let bytes = RawArray::bytes_for(array.shape(), array.dtype)?;
    let (mut values, len) = (Vec::<T>::new(), bytes / size_of::<T>());
    ensure!(values.try_reserve_exact(len).is_ok(), OutOfMemory, "out of host memory: {bytes} bytes were asked for");
    advise_huge_pages(values.as_mut_ptr().cast(), bytes);
    // SAFETY: a download that succeeds writes every element, with valid values.
    unsafe {
        download(stream, as_uninit_bytes(&mut values.spare_capacity_mut()[..len]), array)?;
        values.set_len(len);
    }
    Ok(values)
}

/// Between an array and contiguous pinned memory of the same shape and type.
pub fn transfer(stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
    if to.layout.is_empty() {
        return Ok(());
    }
    let from = &stream.with_valid_values(from)?;
    if stream.device().is_gpu() { gpu::transfer(stream, to, from) } else { stream.copy(to, from) }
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
