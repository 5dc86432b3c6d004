//! What the primitives share on the CPU, whose results are the reference for the GPU's.
//!
//! Work runs inside [`Stream::submit`], which holds the locks of the buffers that it declares. The `unsafe` blocks of
//! each primitive's `cpu.rs` rest on that, and on every layout lying inside its initialised buffer.

use std::ops::{Add, Mul, Range};

use num_complex::Complex;

use super::map::cpu::BLOCK;
use super::map::functions;
use crate::base::error::ensure;
use crate::base::parallel;
use crate::runtime::RawArray;
use crate::{Device, Element, Result, Stream};

/// An empty vector with room for `len` elements. One that grew and found no room would abort the process.
pub fn scratch<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    let mut has_room = || vector.try_reserve_exact(len).is_ok();
    let fits = has_room() || Device::cpu().pool().trim().is_ok() && has_room();
    ensure!(fits, OutOfMemory, "out of host memory: {} bytes were asked for", len.saturating_mul(size_of::<T>()));
    Ok(vector)
}

/// Fails unless the allocator has room for the scratch memory that `tasks`, which the threads share out, will take.
pub fn check_room(bytes_each: usize, tasks: usize) -> Result<()> {
    const NEGLIGIBLE_BYTES: usize = 64 << 10;
    if bytes_each > NEGLIGIBLE_BYTES {
        std::hint::black_box(scratch::<u8>(bytes_each.saturating_mul(tasks.min(parallel::threads())))?);
    }
    Ok(())
}

pub unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) -> Result<()> {
    parallel::for_each_range(bytes / 64 + 1, 4, &|lines| {
        let (start, end) = (lines.start * 64, bytes.min(lines.end * 64));
        // SAFETY: the caller's; the ranges do not overlap.
        unsafe { std::ptr::copy_nonoverlapping((from + start) as *const u8, (to + start) as *mut u8, end - start) };
    });
    Ok(())
}

/// The types that sums of any length are kept in.
pub trait Widest: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn scaled(self, factor: usize) -> Self;
}

macro_rules! widest {
    ($($type:ty: $plus:ident, $times:ident, $factor:ty;)*) => {$(
        impl Widest for $type {
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
            fn scaled(self, factor: usize) -> Self {
                self.$times(factor as $factor)
            }
        }
    )*};
}

widest! {
    i64: wrapping_add, wrapping_mul, i64;
    u64: wrapping_add, wrapping_mul, u64;
    f64: add, mul, f64;
    Complex<f64>: add, mul, f64;
}

/// Evaluates an expression with `T` standing for the widest type of a dtype's kind.
macro_rules! with_widest {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_widest!(@arms $dtype, $T, $body, I64 i64, U64 u64, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype.widest() {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
            _ => {
                type $T = $crate::Complex<f64>;
                $body
            }
        }
    };
}
pub(super) use with_widest;

/// A contiguous run of elements.
///
/// # Safety
/// The run must lie in a buffer that is locked for as long as the slice is used.
pub unsafe fn run<'a, T>(address: usize, range: Range<usize>) -> &'a [T] {
    // SAFETY: the caller's.
    unsafe { std::slice::from_raw_parts((address as *const T).add(range.start), range.len()) }
}

/// # Safety
/// As for [`run`]; the lock must be exclusive, and the run this thread's alone.
pub unsafe fn run_mut<'a, T>(address: usize, range: Range<usize>) -> &'a mut [T] {
    // SAFETY: the caller's.
    unsafe { std::slice::from_raw_parts_mut((address as *mut T).add(range.start), range.len()) }
}

/// Cuts some row-major positions into rows of `width`: each row's number, and the columns that it has of them.
pub fn rows_of(positions: Range<usize>, width: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let columns = move |row: usize| positions.start.saturating_sub(row * width)..width.min(positions.end - row * width);
    (positions.start / width..positions.end.div_ceil(width)).map(move |row| (row, columns(row)))
}

/// Fills a dense array with the values that `block` gives for each range of positions, cast to its type.
/// The ranges start at multiples of [`BLOCK`].
pub fn generate<T: Element>(
    stream: &Stream,
    dense: &RawArray,
    reads: &[crate::runtime::Access],
    block: impl Fn(Range<usize>) -> Vec<T> + Send + Sync + 'static,
) -> Result<()> {
    let (out, len, width, cast) =
        (dense.address(), dense.layout.len(), dense.dtype.size(), functions::cast(T::DTYPE, dense.dtype));
    stream.submit(&[reads, &[dense.write()]].concat(), move |_| {
        parallel::for_each_range(len.div_ceil(BLOCK), 4 * BLOCK, &|blocks| {
            for range in blocks.map(|i| i * BLOCK..len.min((i + 1) * BLOCK)) {
                let values = block(range.clone());
                cast((out + range.start * width) as _, &[values[..range.len()].as_ptr().cast()], range.len());
            }
        });
        Ok(())
    })
}
