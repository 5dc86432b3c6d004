//! Indexing, joining and sorting.

use super::{Expr, Math, Operand, Value, untyped};
use crate::expression::Term;
use crate::{Array, Axis, DynExpr, Number, Ordered, Rank, Result, Shape};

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
    /// The slices at a vector of indices along an axis. A scalar index counts as a vector of one.
    fn take(self, axis: impl Axis, indices: impl Value<i64>) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.take(axis, untyped(indices)).map(Array::retag)
    }

    /// For each of `indices`, which has this rank, the element at its place but for that index along `axis`.
    fn take_along_axis(self, axis: impl Axis, indices: impl Value<i64>) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.take_along_axis(axis, untyped(indices)).map(Array::retag)
    }

    /// [`take`](Self::take) as a part of an expression.
    fn take_expr(self, axis: impl Axis, indices: impl Operand<'a, i64>) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::tagged(self.expr().untyped.take_expr(axis, untyped(indices)))
    }

    /// [`take_along_axis`](Self::take_along_axis) as a part of an expression.
    fn take_along_axis_expr(
        self,
        axis: impl Axis,
        indices: impl Operand<'a, i64>,
    ) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::tagged(self.expr().untyped.take_along_axis_expr(axis, untyped(indices)))
    }

    /// `out[i] = x[(i - shift) mod n]` along an axis. Running it reports an axis that is missing.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let u = CuVector::from_slice(&Device::best().stream(), &[1, 4, 9])?;
    /// assert_eq!((u.roll(0, 1) + u.roll(0, -1) - &u * 2).eval()?.to_vec()?, [11, 2, -13]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn roll(self, axis: impl Axis, shift: isize) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::tagged(self.expr().untyped.roll(axis, shift))
    }

    /// The elements in a border of `value`. For each axis, `widths` has the border's width before and after them.
    /// Running it reports a wrong number of widths.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[1, 2])?;
    /// assert_eq!(v.pad([[1, 2]], 0).eval()?.to_vec()?, [0, 1, 2, 0, 0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn pad(self, widths: impl AsRef<[[usize; 2]]>, value: Self::Element) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::tagged(self.expr().untyped.pad(widths.as_ref(), value.into()))
    }

    /// The elements in ascending order along an axis, with NaN last. An error if there is no such axis.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[3, 1, 2])?;
    /// assert_eq!((v.sort(-1)?.to_vec()?, v.argsort(-1)?.to_vec()?), (vec![1, 2, 3], vec![1, 2, 0]));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn sort(self, axis: impl Axis) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.sort(axis).map(Array::retag)
    }

    /// The indices that would [`sort`](Self::sort) each line; equal elements keep their order.
    fn argsort(self, axis: impl Axis) -> Result<Array<i64, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.argsort(axis).map(Array::retag)
    }
}

impl<'a, M: Math<'a>> Rearrange<'a> for M {}

/// Joins arrays or expressions along an existing axis.
///
/// # Errors
/// There is no part or no such axis, or the shapes differ along another axis.
///
/// ```
/// use cuarray::prelude::*;
///
/// let v = CuVector::from_slice(&Device::best().stream(), &[1, 2])?;
/// assert_eq!(concat(0, [v.view(), v.flip(0)?])?.to_vec()?, [1, 2, 2, 1]);
/// assert_eq!(stack(1, [&v + 0, &v * 10])?.to_vec()?, [1, 10, 2, 20]);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[doc(alias("concatenate", "cat", "hstack", "vstack", "append"))]
pub fn concat<T, O: Value<T>>(axis: impl Axis, parts: impl IntoIterator<Item = O>) -> Result<Array<T, O::Rank>> {
    join_now("concat", parts, |parts| DynExpr::concat(axis, parts))
}

/// [`concat`](concat()) of parts of one shape, along a new axis.
#[doc(alias("column_stack", "dstack"))]
pub fn stack<T, O: Value<T>>(
    axis: impl Axis,
    parts: impl IntoIterator<Item = O>,
) -> Result<Array<T, <O::Rank as Rank>::Higher>> {
    join_now("stack", parts, |parts| DynExpr::stack(axis, parts))
}

/// On the first array's stream, even if that array is empty.
fn join_now<'a, T, R>(
    what: &str,
    parts: impl IntoIterator<Item = impl Value<T>>,
    join: impl FnOnce(Vec<DynExpr<'a>>) -> DynExpr<'a>,
) -> Result<Array<T, R>> {
    let parts: Vec<_> = parts.into_iter().map(untyped).collect();
    let stream = Term::first_stream(what, parts.iter().map(|part| &part.term))?.clone();
    Ok(Array::from_raw(join(parts).term.evaluate(what, &stream)?, &stream))
}

/// [`concat()`] as a part of an expression.
pub fn concat_expr<'a, T, O: Operand<'a, T>>(
    axis: impl Axis,
    parts: impl IntoIterator<Item = O>,
) -> Expr<'a, T, O::Rank> {
    Expr::tagged(DynExpr::concat(axis, parts.into_iter().map(untyped)))
}

/// [`stack`] as a part of an expression.
pub fn stack_expr<'a, T, O: Operand<'a, T>>(
    axis: impl Axis,
    parts: impl IntoIterator<Item = O>,
) -> Expr<'a, T, <O::Rank as Rank>::Higher> {
    Expr::tagged(DynExpr::stack(axis, parts.into_iter().map(untyped)))
}

/// An expression of some shape in which each element is its own index along `axis`.
///
/// ```
/// use cuarray::prelude::*;
///
/// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1, 2], [3, 4]])?;
/// let [row, column] = [0, 1].map(|axis| indices::<i32, _>([2, 2], axis));
/// assert_eq!(column.less_equal(row).select(&m, 0).eval()?.to_vec()?, [1, 0, 3, 4]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub fn indices<'a, T: Number, Sh: Shape>(shape: Sh, axis: impl Axis) -> Expr<'a, T, Sh::Rank> {
    Expr::tagged(DynExpr::indices(shape.lengths(), axis, T::DTYPE))
}
