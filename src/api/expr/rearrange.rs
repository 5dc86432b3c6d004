//! Indexing and sorting.

use super::{Math, Value, untyped};
use crate::{Array, Ordered, Result};

/// Indexing and sorting of arrays, views and expressions. [`Array::put`] writes at indices;
/// [`concat`](crate::concat()) and [`stack`](crate::stack) join.
///
/// A negative index counts from the end. Only the device can find one that is out of range: the next
/// read or wait that depends on the result reports it, and the device stays usable.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let m = CuMatrix::from_nested(&stream, &[[3, 1, 2], [0, 9, 5]])?;
/// assert_eq!(m.take(1, CuVector::from_slice(&stream, &[-1, 0])?)?.to_vec()?, [2, 3, 5, 0]);
/// assert_eq!(m.take_along_axis(1, m.argsort(1)?)?.to_vec()?, m.sort(1)?.to_vec()?);
///
/// let spoilt = m.take(0, CuVector::from_slice(&stream, &[2])?)?;
/// assert_eq!(spoilt.sum()?.item().unwrap_err().to_string(), "take: axis 0 of shape [2, 3] has no index 2");
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Rearrange<'a>: Math<'a> {
    /// The slices at a vector of indices along an axis.
    fn take(self, axis: usize, indices: impl Value<i64>) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.take(axis, untyped(indices)).map(Array::retag)
    }

    /// For each of `indices`, which has this rank, the element at its place but for that index along `axis`.
    fn take_along_axis(self, axis: usize, indices: impl Value<i64>) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.take_along_axis(axis, untyped(indices)).map(Array::retag)
    }

    /// The elements in ascending order along an axis, with NaN last.
    fn sort(self, axis: usize) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.sort(axis).map(Array::retag)
    }

    /// The indices that would [`sort`](Self::sort) each line; equal elements keep their order.
    fn argsort(self, axis: usize) -> Result<Array<i64, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.argsort(axis).map(Array::retag)
    }
}

impl<'a, M: Math<'a>> Rearrange<'a> for M {}
