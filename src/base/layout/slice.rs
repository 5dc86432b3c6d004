//! Ranges along an axis.

use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use smallvec::SmallVec;

/// A range of indices with a step. Any range of `usize` converts to one; [`step`] adds the step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The first index of the range.
    pub start: usize,
    /// One past the last; `None` for the axis's end.
    pub end: Option<usize>,
    /// Negative to walk the range from its last index backwards. Never zero.
    pub step: isize,
}

/// Every `step`-th index of a range, from its last index backwards if `step` is negative.
///
/// ```
/// use cuarray::prelude::*;
///
/// let v = CuVector::arange(&Device::best().stream(), 0, 6, 1)?;
/// assert_eq!(v.slice(step(1.., 2))?.to_vec()?, [1, 3, 5]);
/// assert_eq!(v.slice(step(..5, -2))?.to_vec()?, [4, 2, 0]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub fn step(range: impl RangeBounds<usize>, step: isize) -> Slice {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => Some(last.saturating_add(1)),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => None,
    };
    Slice { start, end, step }
}

macro_rules! from_ranges {
    ($($range:ty),*) => {$(
        impl From<$range> for Slice {
            fn from(range: $range) -> Slice {
                step(range, 1)
            }
        }
    )*};
}

from_ranges!(RangeFull, Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeInclusive<usize>, RangeToInclusive<usize>);

/// Ranges for an array's leading axes: one range, a tuple of them, or a slice of [`Slice`]s.
pub trait Slices {
    #[doc(hidden)]
    fn list(self) -> SmallVec<[Slice; 4]>;
}

impl<A: Into<Slice>> Slices for A {
    fn list(self) -> SmallVec<[Slice; 4]> {
        smallvec::smallvec![self.into()]
    }
}

impl Slices for &[Slice] {
    fn list(self) -> SmallVec<[Slice; 4]> {
        self.into()
    }
}

macro_rules! tuples {
    ($(($($A:ident $i:tt),+))*) => {$(
        impl<$($A: Into<Slice>),+> Slices for ($($A,)+) {
            fn list(self) -> SmallVec<[Slice; 4]> {
                smallvec::smallvec![$(self.$i.into()),+]
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
