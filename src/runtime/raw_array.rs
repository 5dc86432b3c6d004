//! The untyped array that primitives work on.

use std::sync::Arc;

use super::{Access, Buffer, Device, Intent, Stream};
use crate::base::layout::{Footprint, Track, check_size};
use crate::{DType, Layout, Result, Slice};

/// A buffer seen through a layout, every element of which lies inside it.
#[derive(Clone)]
pub struct RawArray {
    pub(crate) buffer: Arc<Buffer>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl RawArray {
    /// A row-major array with arbitrary contents.
    #[inline]
    pub(crate) fn new(stream: &Stream, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let buffer = Buffer::new(stream, RawArray::bytes_for(shape, dtype)?)?;
        Ok(RawArray { buffer, layout: Layout::checked_row_major(shape), dtype })
    }

    /// The same in pinned host memory.
    pub(crate) fn pinned(device: Device, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let buffer = Buffer::pinned(device, RawArray::bytes_for(shape, dtype)?)?;
        Ok(RawArray { buffer, layout: Layout::checked_row_major(shape), dtype })
    }

    /// Pinned memory that holds `bytes`, which has the array's size.
    pub(crate) fn pinned_copy(device: Device, shape: &[usize], dtype: DType, bytes: &[u8]) -> Result<RawArray> {
        let pinned = RawArray::pinned(device, shape, dtype)?;
        let loan = pinned.buffer.lend_to_host(true)?;
        // SAFETY: the buffer is idle host memory, and nothing else has it yet.
        unsafe { std::slice::from_raw_parts_mut(pinned.address() as *mut u8, pinned.bytes()) }.copy_from_slice(bytes);
        drop(loan);
        Ok(pinned)
    }

    /// Of a dense array. Fails unless the shape is within the limits.
    pub(crate) fn bytes_for(shape: &[usize], dtype: DType) -> Result<usize> {
        check_size(shape, dtype.size())
    }

    #[inline]
    pub(crate) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// Of the element whose indices are all zero.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.buffer.address.wrapping_add(self.layout.offset().wrapping_mul(self.dtype.size()))
    }

    /// Of the elements, were they dense.
    pub(crate) fn bytes(&self) -> usize {
        self.layout.len().saturating_mul(self.dtype.size())
    }

    /// The same buffer under a layout that was derived from this one.
    pub(crate) fn viewed(&self, layout: Layout) -> RawArray {
        RawArray { buffer: self.buffer.clone(), layout, dtype: self.dtype }
    }

    /// The same elements with a lock and a history of their own, so that a step on the CPU can call primitives on the
    /// arrays that it has locked.
    ///
    /// # Safety
    /// It may be used only by a step that declares this array, and only as declared.
    pub(crate) unsafe fn unordered_alias(&self) -> RawArray {
        let Buffer { address, bytes, device, .. } = *self.buffer;
        // SAFETY: the caller's.
        RawArray { buffer: unsafe { Buffer::foreign(device, (address, bytes), false, None) }, ..*self }
    }

    pub(crate) fn permuted(&self, order: &[usize]) -> Result<RawArray> {
        Ok(self.viewed(self.layout.permute(order)?))
    }

    pub(crate) fn narrowed(&self, axis: usize, range: impl Into<Slice>) -> Result<RawArray> {
        Ok(self.viewed(self.layout.slice_axis(axis, range)?))
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<RawArray> {
        Ok(self.viewed(self.layout.broadcast(shape)?))
    }

    #[inline]
    pub(crate) fn track(&self) -> Track<'_> {
        self.track_in(self.shape())
    }

    /// For a walk over a shape that the array broadcasts to.
    #[inline]
    pub(crate) fn track_in(&self, shape: &[usize]) -> Track<'_> {
        let (lengths, strides) = (self.shape(), self.layout.strides());
        Track {
            base: self.buffer.address,
            start: self.address(),
            unit: self.dtype.size(),
            strides,
            lengths,
            added_axes: shape.len() - lengths.len(),
        }
    }

    pub(crate) fn footprint(&self) -> Footprint<'_> {
        Footprint { base: self.buffer.address, width: self.dtype.size(), layout: &self.layout }
    }

    #[inline]
    pub(crate) fn read(&self) -> Access<'_> {
        Access::of(self, Intent::Read)
    }

    /// For work that writes every element, and reads none.
    #[inline]
    pub(crate) fn write(&self) -> Access<'_> {
        Access::of(self, if self.bytes() == self.buffer.bytes { Intent::Overwrite } else { Intent::Write })
    }

    /// For work that keeps or changes each element, whatever the others hold.
    pub(crate) fn update(&self) -> Access<'_> {
        Access::of(self, Intent::Update)
    }

    pub(crate) fn modify(&self) -> Access<'_> {
        Access::of(self, Intent::Modify)
    }
}
