//! Where an array's elements lie in its buffer. No CUDA, no memory.

mod blas;
mod overlap;
mod slice;
mod views;
mod walk;

use std::fmt;

pub use blas::BlasForm;
pub(crate) use overlap::Footprint;
pub use slice::{Slice, Slices, step};
use smallvec::SmallVec;
pub(crate) use walk::{Axis, Track, Walk};

use crate::Result;
use crate::error::{ensure, error};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 16;

/// A shape on its own.
pub(crate) type Dims = SmallVec<[usize; 4]>;

/// A shape, a signed stride for each axis and an offset, all counted in elements.
///
/// Every position that a layout reaches is at least zero and, like the number of elements, fits in an `isize`.
///
/// ```
/// use cuarray::Layout;
///
/// let layout = Layout::row_major(&[2, 3])?.flip(1)?;
/// assert_eq!((layout.strides(), layout.offset()), (&[3, -1][..], 2));
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Layout {
    rank: usize,
    offset: usize,
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
}

impl Layout {
    const SCALAR: Layout = Layout { rank: 0, offset: 0, shape: [0; MAX_RANK], strides: [0; MAX_RANK] };

    /// A dense layout whose last axis is the fastest.
    pub fn row_major(shape: &[usize]) -> Result<Layout> {
        ensure!(shape.len() <= MAX_RANK, Shape, "shape {shape:?} has more than {MAX_RANK} axes");
        let mut layout = Layout { rank: shape.len(), ..Layout::SCALAR };
        let mut stride = 1isize;
        for (axis, &len) in shape.iter().enumerate().rev() {
            (layout.shape[axis], layout.strides[axis]) = (len, stride);
            let next = isize::try_from(len.max(1)).ok().and_then(|len| stride.checked_mul(len));
            stride = next.ok_or_else(|| error!(Shape, "shape {shape:?} has too many elements"))?;
        }
        Ok(layout)
    }

    /// A dense layout whose first axis is the fastest.
    pub fn column_major(shape: &[usize]) -> Result<Layout> {
        Layout::row_major(shape)?;
        Ok(Layout::row_major(&shape.iter().rev().copied().collect::<Dims>())?.t())
    }

    /// Any layout; `offset` is the position of the element whose indices are all zero.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize) -> Result<Layout> {
        ensure!(shape.len() == strides.len(), Shape, "shape {shape:?} and strides {strides:?} differ in length");
        let mut layout = Layout { offset, ..Layout::row_major(shape)? };
        layout.strides[..shape.len()].copy_from_slice(strides);
        let (low, high) = layout.reach();
        ensure!(low >= 0 && high < isize::MAX as i128, Shape, "{layout:?} reaches positions {low} to {high}");
        Ok(layout)
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    /// The distance between neighbours along each axis.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank]
    }

    /// The position of the element whose indices are all zero.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Whether the elements are dense and in row-major order.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        let in_order = |(len, stride): (usize, isize)| {
            let fits = len == 1 || stride == expected;
            expected *= len as isize;
            fits
        };
        self.is_empty() || self.axes().rev().all(in_order)
    }

    /// The elements that a buffer needs to hold this layout.
    pub fn required_len(&self) -> usize {
        if self.is_empty() { 0 } else { self.reach().1 as usize + 1 }
    }

    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator + Clone {
        self.shape().iter().copied().zip(self.strides().iter().copied())
    }

    /// The lowest and highest position.
    fn reach(&self) -> (i128, i128) {
        let spans = self.axes().map(|(len, stride)| len.saturating_sub(1) as i128 * stride as i128);
        spans.fold((self.offset as i128, self.offset as i128), |(low, high), span| {
            (low + span.min(0), high + span.max(0))
        })
    }

    pub(crate) fn check_axis(&self, what: &str, axis: usize) -> Result<usize> {
        check_axis(what, self.shape(), axis)
    }
}

/// Returns the axis's length.
pub(crate) fn check_axis(what: &str, shape: &[usize], axis: usize) -> Result<usize> {
    shape.get(axis).copied().ok_or_else(|| error!(Index, "{what}: shape {shape:?} has no axis {axis}"))
}

/// The shape that both broadcast to, by NumPy's rule.
pub(crate) fn broadcast_shapes(a: &[usize], b: &[usize]) -> Option<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return None;
        }
    }
    Some(shape)
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.offset == other.offset && self.shape() == other.shape() && self.strides() == other.strides()
    }
}

impl Eq for Layout {}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shape {:?} with strides {:?} at offset {}", self.shape(), self.strides(), self.offset)
    }
}
