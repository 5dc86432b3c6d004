//! Where an array's elements lie in its buffer. No CUDA, no memory.

mod blas;
mod overlap;
mod position;
mod region;
mod selection;
mod shape;
mod slice;
mod views;
mod walk;
mod windows;

use std::fmt;

pub use blas::BlasForm;
pub(crate) use overlap::{Footprint, Lattice};
pub(crate) use position::{Offset, Offsets};
pub use position::{Position, Positions};
pub(crate) use region::{Region, Remainder};
pub(crate) use selection::{Cut, each_cut};
pub use selection::{NewAxis, RankAfter, Selection, Slices};
pub(crate) use shape::new_lengths;
pub use shape::{NewShape, Shape};
pub use slice::{Bounds, Slice, step};
use smallvec::SmallVec;
pub use views::broadcast_pair;
pub(crate) use walk::{Axis, PerOperand, Track, Walk};

use crate::Result;
use crate::base::error::{ensure, error};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 16;

/// A shape on its own.
pub(crate) type Dims = SmallVec<[usize; 4]>;

/// A set of axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct AxisSet(pub u32);

impl AxisSet {
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The shape with the axes outside this set cut to length one.
    #[inline]
    pub fn mask(self, shape: &[usize]) -> Dims {
        shape.iter().enumerate().map(|(axis, &len)| if self.contains(axis) { len } else { 1 }).collect()
    }

    pub fn complement(self) -> AxisSet {
        AxisSet(!self.0)
    }
}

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
    #[inline]
    pub fn row_major(shape: &[usize]) -> Result<Layout> {
        check_size(shape, 1).map(|_| Layout::checked_row_major(shape))
    }

    /// For a shape that has passed [`check_size`].
    #[inline]
    pub(crate) fn checked_row_major(shape: &[usize]) -> Layout {
        let mut layout = Layout::SCALAR;
        layout.make_row_major(shape);
        layout
    }

    /// The same in place, as moving a layout costs more than writing it.
    #[inline]
    pub(crate) fn make_row_major(&mut self, shape: &[usize]) {
        (self.rank, self.offset) = (shape.len(), 0);
        let mut stride = 1;
        for (axis, &len) in shape.iter().enumerate().rev() {
            (self.shape[axis], self.strides[axis]) = (len, stride);
            stride *= len.max(1) as isize;
        }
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

    /// A layout whose strides count from its first element, as other libraries give them. The offset is the
    /// distance from its lowest element to the first.
    pub fn around_first(shape: &[usize], strides: &[isize]) -> Result<Layout> {
        let backwards = shape.iter().zip(strides).filter(|(_, stride)| **stride < 0);
        let spans = backwards.map(|(len, stride)| len.saturating_sub(1).saturating_mul(stride.unsigned_abs()));
        Layout::new(shape, strides, spans.fold(0, usize::saturating_add))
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

/// The bytes of a dense array. They must fit in an `isize` even with each empty axis counted as one long.
pub(crate) fn check_size(shape: &[usize], width: usize) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, Shape, "shape {shape:?} has more than {MAX_RANK} axes");
    let bytes = shape.iter().fold(width, |bytes, &len| bytes.saturating_mul(len.max(1)));
    ensure!(bytes <= isize::MAX as usize, Shape, "shape {shape:?} has too many elements");
    Ok(if shape.contains(&0) { 0 } else { bytes })
}

/// Returns the axis's length.
pub(crate) fn check_axis(what: &str, shape: &[usize], axis: usize) -> Result<usize> {
    shape.get(axis).copied().ok_or_else(|| error!(Index, "{what}: shape {shape:?} has no axis {axis}"))
}

pub(crate) fn with_length(shape: &[usize], axis: usize, len: usize) -> Dims {
    let mut shape = Dims::from_slice(shape);
    shape[axis] = len;
    shape
}

/// The shape that both broadcast to, by NumPy's rule.
pub(crate) fn broadcast_shapes(a: &[usize], b: &[usize]) -> Option<Dims> {
    let mut shape = Dims::from_slice(a);
    broadcast_with(&mut shape, b).then_some(shape)
}

/// Widens `shape` so that `other` broadcasts to it too; leaves it as it is, and returns false, if they clash.
#[inline]
pub(crate) fn broadcast_with(shape: &mut Dims, other: &[usize]) -> bool {
    // Most operands have the result's shape.
    if shape.is_empty() {
        *shape = Dims::from_slice(other);
        return true;
    }
    if other.len() <= shape.len() && shape.iter().rev().zip(other.iter().rev()).all(|(a, b)| a == b) {
        return true;
    }
    let agree = shape.iter().rev().zip(other.iter().rev()).all(|(&a, &b)| a == b || a == 1 || b == 1);
    if agree {
        shape.iter_mut().rev().zip(other.iter().rev()).filter(|(len, _)| **len == 1).for_each(|(a, &b)| *a = b);
        other.iter().rev().skip(shape.len()).for_each(|&len| shape.insert(0, len));
    }
    agree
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
