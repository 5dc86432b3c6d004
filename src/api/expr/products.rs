//! Linear algebra and correlation.

use super::{Expr, Math, Operand, Value, untyped};
use crate::{Array, CuMatrix, CuScalar, DynExpr, Element, Inexact, Number, Op, ProductRank, R2, Reduction, Result};

/// Products of arrays, views and expressions. [`Array::gemm`], [`axpy`](Array::axpy), [`scale`](Array::scale),
/// [`swap_with`](Array::swap_with) and [`add_outer`](Array::add_outer) work in place.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let a = CuMatrix::from_nested(&stream, &[[1.0f32, 2.0], [-2.0, 4.0]])?;
/// let b = CuMatrix::from_nested(&stream, &[[2.0f32, -1.0], [0.0, 1.0]])?;
/// assert_eq!(a.matmul(&b)?.to_vec()?, [2.0, 1.0, -4.0, 6.0]);
/// assert_eq!(a.t().matmul(b.col(1)?)?.to_vec()?, [-3.0, 2.0]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Products<'a>: Math<'a, Element: Number> {
    /// The matrix product, as NumPy's `@`: a vector is a row on the left and a column on the right,
    /// and the axes before the last two broadcast.
    #[allow(clippy::type_complexity, reason = "the rank follows from the operands'")]
    fn matmul<O: Value<Self::Element>>(
        self,
        other: O,
    ) -> Result<Array<Self::Element, <Self::Rank as ProductRank<O::Rank>>::Out>>
    where
        Self::Rank: ProductRank<O::Rank>,
    {
        self.expr().untyped.matmul(untyped(other)).map(Array::retag)
    }

    /// The sum of two vectors' products. Neither is conjugated.
    fn dot(self, other: impl Value<Self::Element>) -> Result<CuScalar<Self::Element>> {
        self.expr().untyped.dot(untyped(other)).map(Array::retag)
    }

    /// The matrix of all products of two vectors' elements.
    fn outer(self, other: impl Value<Self::Element>) -> Result<CuMatrix<Self::Element>> {
        self.expr().untyped.outer(untyped(other)).map(Array::retag)
    }

    /// [`outer`](Self::outer) as a part of an expression.
    fn outer_expr(self, other: impl Operand<'a, Self::Element>) -> Expr<'a, Self::Element, R2> {
        Expr::tagged(self.expr().untyped.outer_expr(untyped(other)))
    }

    /// The sum of the magnitudes.
    fn asum(self) -> Result<CuScalar<<Self::Element as Element>::Real>>
    where
        Self::Element: Inexact,
    {
        magnitudes(self.expr().untyped).reduce(Reduction::Sum, None).map(Array::retag)
    }

    /// The row-major index, from 0, of the first element of largest magnitude.
    fn argmax_abs(self) -> Result<CuScalar<i64>> {
        magnitudes(self.expr().untyped).reduce(Reduction::ArgMax, None).map(Array::retag)
    }

    /// The row-major index, from 0, of the first element of smallest magnitude.
    fn argmin_abs(self) -> Result<CuScalar<i64>> {
        magnitudes(self.expr().untyped).reduce(Reduction::ArgMin, None).map(Array::retag)
    }

    /// The sums of a matrix's windows times the (conjugated) filter, with no padding. `steps` are the
    /// distances between the windows, down and across.
    fn correlate(self, filter: impl Value<Self::Element>, steps: [usize; 2]) -> Result<CuMatrix<Self::Element>> {
        self.expr().untyped.correlate(untyped(filter), steps).map(Array::retag)
    }
}

impl<'a, M: Math<'a, Element: Number>> Products<'a> for M {}

/// Unsigned for integers, in which the most negative one's magnitude fits.
fn magnitudes(values: DynExpr) -> DynExpr {
    let magnitudes = DynExpr::apply(Op::Abs, [values]);
    match magnitudes.dtype() {
        Ok(dtype) => magnitudes.cast(dtype.unsigned()),
        Err(_) => magnitudes,
    }
}
