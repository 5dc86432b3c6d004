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
    /// The matrix product, `out[i, j] = Σ a[i, k] * b[k, j]`. As for NumPy's `@`, a vector is a row on the left and a
    /// column on the right, and the axes before the last two broadcast.
    ///
    /// # Errors
    /// An operand has no axis, the lengths of `k` differ, or the leading axes do not broadcast.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1, 2], [3, 4]])?;
    /// assert_eq!(m.matmul(&m)?.to_vec()?, [7, 10, 15, 22]);
    /// assert_eq!(m.matmul(m.row(0)?)?.to_vec()?, [5, 11]);
    ///
    /// // Casts from `i8` to `i32`, or from a half to `f32`, are made as the product multiplies.
    /// let bytes = CuMatrix::<i8>::full(m.stream(), [1, 3], 100)?;
    /// assert_eq!(bytes.cast::<i32>().matmul(bytes.t().cast::<i32>())?.to_vec()?, [30_000]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("dot", "mm", "bmm"))]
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

    /// [`matmul`](Self::matmul) as a part of an expression, with the [`Precision`](crate::Precision) that the thread
    /// has now. The product applies scalar factors, a bias, a residual and relu as it stores its result.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let mut x = CuMatrix::from_nested(&stream, &[[1.0f32, 2.0]])?;
    /// let weights = CuMatrix::from_nested(&stream, &[[1.0f32, -1.0], [0.0, -1.0]])?;
    /// let bias = CuVector::from_slice(&stream, &[0.5f32, 0.5])?;
    /// assert_eq!((x.matmul_expr(&weights) + &bias).relu().eval()?.to_vec()?, [1.5, 0.0]);
    /// x.update(|x| x - 0.5 * bias.matmul_expr(&weights))?;
    /// assert_eq!(x.to_vec()?, [0.75, 2.5]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn matmul_expr<O: Operand<'a, Self::Element>>(
        self,
        other: O,
    ) -> Expr<'a, Self::Element, <Self::Rank as ProductRank<O::Rank>>::Out>
    where
        Self::Rank: ProductRank<O::Rank>,
    {
        Expr::tagged(self.expr().untyped.matmul_expr(untyped(other)))
    }

    /// The matrix product of `exponent` copies, by repeated squaring: the identity for zero, and a power of the
    /// [`inverse`](crate::Linalg::inverse), with its types and errors, for less. Integers wrap. An error unless the
    /// matrices are square.
    ///
    /// Needs the feature `linalg`.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1, 1], [1, 0]])?;
    /// assert_eq!(m.matrix_power(10)?.to_vec()?, [89, 55, 55, 34]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[cfg(feature = "linalg")]
    fn matrix_power(self, exponent: i64) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.matrix_power(exponent).map(Array::retag)
    }

    /// `Σ a[i] * b[i]`. Neither is conjugated. An error unless both are vectors of one length.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[1, 2])?;
    /// assert_eq!((v.dot(&v)?.item()?, v.outer(&v)?.to_vec()?), (5, vec![1, 2, 2, 4]));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn dot(self, other: impl Value<Self::Element>) -> Result<CuScalar<Self::Element>> {
        self.expr().untyped.dot(untyped(other)).map(Array::retag)
    }

    /// `out[i, j] = a[i] * b[j]`. An error unless both are vectors.
    fn outer(self, other: impl Value<Self::Element>) -> Result<CuMatrix<Self::Element>> {
        self.expr().untyped.outer(untyped(other)).map(Array::retag)
    }

    /// [`outer`](Self::outer) as a part of an expression.
    fn outer_expr(self, other: impl Operand<'a, Self::Element>) -> Expr<'a, Self::Element, R2> {
        Expr::tagged(self.expr().untyped.outer_expr(untyped(other)))
    }

    /// `Σ |x|`.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[1.0f32, -3.0])?;
    /// assert_eq!((v.asum()?.item()?, v.argmax_abs()?.item()?), (4.0, 1));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn asum(self) -> Result<CuScalar<<Self::Element as Element>::Real>>
    where
        Self::Element: Inexact,
    {
        magnitudes(self.expr().untyped).reduce(Reduction::Sum, None).map(Array::retag)
    }

    /// The row-major index, from 0, of the first element of largest magnitude. An error if there is none.
    fn argmax_abs(self) -> Result<CuScalar<i64>> {
        magnitudes(self.expr().untyped).reduce(Reduction::ArgMax, None).map(Array::retag)
    }

    /// The row-major index, from 0, of the first element of smallest magnitude. An error if there is none.
    fn argmin_abs(self) -> Result<CuScalar<i64>> {
        magnitudes(self.expr().untyped).reduce(Reduction::ArgMin, None).map(Array::retag)
    }

    /// `out[i, j] = Σ a[i * down + k, j * across + l] * conj(filter[k, l])`, with no padding. `steps` is `[down,
    /// across]`.
    ///
    /// # Errors
    /// An operand is not a matrix, the filter is larger than the image, or a step is zero.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1, 2, 3], [4, 5, 6]])?;
    /// assert_eq!(m.correlate(m.slice((..1, ..2))?, [1, 1])?.to_vec()?, [5, 8, 14, 17]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "correlate2d")]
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
