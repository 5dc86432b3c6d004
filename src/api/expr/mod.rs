//! Typed expressions: thin wrappers that give the untyped core's operations their types and ranks.

mod along;
mod contract;
mod filters;
mod functions;
mod group;
mod hints;
mod iir;
mod math;
mod operand;
mod operators;
mod order;
mod patterns;
mod products;
mod rearrange;
mod reduce;
mod resample;
mod scan;
mod search;
mod select;
mod statistics;
mod unique;
mod views;

use std::marker::PhantomData;

pub use along::Along;
pub use contract::{Contract, Operands, einsum, einsum_expr};
pub use filters::Filters;
pub use functions::{Functions, RealNumber};
pub use group::{Bins, Group};
pub use iir::{Iir, Sample};
pub use math::Math;
pub use operand::{Argument, Operand, Value};
pub use order::{Order, SortByKey, lexsort};
pub use patterns::{Patterns, broadcast_shapes, index_grid, meshgrid};
pub use products::Products;
pub use rearrange::{Rearrange, concat, concat_expr, indices, stack, stack_expr};
pub use reduce::Reduce;
pub use resample::Resample;
pub use scan::Scan;
pub use search::{Search, Side};
pub use select::{Padded, Select, TakenRank};
pub use statistics::Statistics;
pub use unique::{Unique, UniqueAll};

use crate::expression::Term;
use crate::{Array, DynExpr, Element, Explanation, R0, Rank, RankChecked, Result, Stream};

/// Work that has not run yet. Building it cannot fail; running it reports any mistake.
///
/// [`eval`](Self::eval), [`assign`](Array::assign), [`update`](Array::update) or a reduction runs it, in
/// as few passes over memory as it can. A value that is used twice, by a borrow or a clone, is computed once.
///
/// ```
/// use cuarray::prelude::*;
///
/// let x = CuVector::from_slice(&Device::best().stream(), &[-2.0f32, 3.0])?;
/// let clipped = (2.0 * &x).clip(-1.0, 5.0);
/// assert_eq!((&clipped * &clipped).eval()?.to_vec()?, [1.0, 25.0]);
/// # Ok::<(), cuarray::Error>(())
/// ```
///
/// Its operands cannot change before it runs:
///
/// ```compile_fail,E0502
/// # use cuarray::prelude::*;
/// # let mut x = CuVector::<f32>::zeros(&Device::cpu().stream(), 4).unwrap();
/// let doubled = &x * 2.0;
/// x.fill(1.0).unwrap();
/// doubled.eval().unwrap();
/// ```
///
/// Types never convert unasked:
///
/// ```compile_fail,E0277
/// # use cuarray::prelude::*;
/// # let stream = Device::cpu().stream();
/// let sum = CuVector::<f32>::zeros(&stream, 4).unwrap() + CuVector::<f64>::zeros(&stream, 4).unwrap();
/// ```
#[must_use = "an expression does nothing until `eval`, `assign` or a reduction runs it"]
pub struct Expr<'a, T, R> {
    untyped: DynExpr<'a>,
    tags: PhantomData<fn() -> (T, R)>,
}

impl<T, R> Clone for Expr<'_, T, R> {
    fn clone(&self) -> Self {
        Expr::tagged(self.untyped.clone())
    }
}

impl<'a, T, R> Expr<'a, T, R> {
    /// The caller vouches for the tags and the lifetime.
    #[inline]
    pub(crate) fn new(term: Term) -> Self {
        Expr::tagged(DynExpr::new(term))
    }

    /// The caller vouches for the tags.
    #[inline]
    fn tagged(untyped: DynExpr<'a>) -> Self {
        Expr { untyped, tags: PhantomData }
    }

    #[inline]
    pub(crate) fn into_term(self) -> Term {
        self.untyped.term
    }

    /// The length of each axis, or the first mistake in the expression. Nothing runs.
    pub fn shape(&self) -> Result<&[usize]> {
        self.untyped.shape()
    }

    /// Computes a new row-major array, on the first operand's stream.
    ///
    /// # Errors
    /// The first mistake in the expression, such as shapes that do not broadcast; operands on different devices; or a
    /// lack of memory.
    #[inline]
    pub fn eval(self) -> Result<Array<T, R>> {
        // Typed at once, as each move of an array copies its layout.
        let (term, stream) = (&self.untyped.term, self.untyped.term.stream("eval")?);
        Ok(Array::from_raw(term.evaluate("eval", stream)?, stream))
    }

    /// [`eval`](Self::eval) into an array whose axes lie in memory as those of the largest operand of its rank do.
    /// Images with their channels last stay so.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let images = CuTensor::<f32>::ones(&stream, [8, 5, 5, 3])?.into_permute([0, 3, 1, 2])?;
    /// let bias = CuTensor::ones(&stream, [3, 1, 1])?;
    /// assert_eq!((&images + &bias).relu().eval_keeping_order()?.strides(), images.strides());
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("channels_last", "preserve_format", "NHWC"))]
    pub fn eval_keeping_order(self) -> Result<Array<T, R>> {
        self.untyped.eval_keeping_order().map(Array::retag)
    }

    /// Computes a new row-major array on `stream`.
    pub fn eval_on(self, stream: &Stream) -> Result<Array<T, R>> {
        self.untyped.eval_on(stream).map(Array::retag)
    }

    /// The passes and temporaries of [`eval`](Self::eval) on a GPU. Nothing runs, and arrays on the CPU will do.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let x = CuMatrix::<f32>::ones(&Device::cpu().stream(), [100, 64])?;
    /// let how = (&x / x.along(-1).sum()).explain()?;
    /// println!("{how}");
    /// assert_eq!((how.passes.len(), how.temporaries.len()), (1, 0));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn explain(&self) -> Result<Explanation> {
        self.untyped.explain()
    }

    /// The same expression with its types known only at run time.
    pub fn into_untyped(self) -> DynExpr<'a> {
        self.untyped
    }
}

impl<T: Element, R: Rank> Expr<'_, T, R> {
    /// Computes the elements, and waits for them. They are in row-major order. The errors are [`eval`](Self::eval)'s
    /// and [`Array::to_vec`]'s.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let squares = CuVector::from_slice(&Device::best().stream(), &[1i64, 2])?.into_expr().square();
    /// assert_eq!((squares.shape()?, squares.to_vec()?), (&[2][..], vec![1, 4]));
    /// assert_eq!((squares.sum()? + 1).item()?, 6);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.clone().eval()?.to_vec()
    }

    /// The same for the only element. An error unless there is exactly one.
    pub fn item(&self) -> Result<T> {
        self.clone().eval()?.into_dyn().item()
    }
}

impl<T, R> Array<T, R> {
    /// The array as an expression that owns it, and so can outlive the statement or be returned. Its methods borrow it,
    /// which would end with the statement for a temporary.
    ///
    /// ```
    /// use cuarray::{R2, Result, prelude::*};
    ///
    /// fn layer(x: &CuMatrix<f32>, w: &CuMatrix<f32>) -> Result<Expr<'static, f32, R2>> {
    ///     Ok(x.matmul(w)?.into_expr().relu())
    /// }
    /// let x = CuMatrix::from_nested(&Device::best().stream(), &[[1.0, -1.0], [0.0, 1.0]])?;
    /// assert_eq!(layer(&x, &x)?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    pub fn into_expr<'a>(self) -> Expr<'a, T, R> {
        Expr::new(Term::of(&self))
    }
}

/// A constant as an expression, for generic code to put on the left of an operator.
///
/// ```
/// use cuarray::prelude::*;
///
/// fn complement<T: Float, R: Rank>(p: &Array<T, R>) -> cuarray::Result<Array<T, R>> {
///     (scalar(T::from_f64(1.0)) - p).eval()
/// }
/// let p = CuVector::from_slice(&Device::best().stream(), &[0.25f64])?;
/// assert_eq!(complement(&p)?.to_vec()?, [0.75]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub fn scalar<'a, T: Element>(value: T) -> Expr<'a, T, R0> {
    Expr::new(value.into_term())
}

/// A tuple of expressions that are computed together, in one pass if they have one shape.
///
/// ```
/// use cuarray::prelude::*;
///
/// let x = CuVector::from_slice(&Device::best().stream(), &[7, 9])?;
/// let (quotients, is_odd) = (&x / 2, (&x % 2).equal(1)).eval()?;
/// assert_eq!((quotients.to_vec()?, is_odd.to_vec()?), (vec![3, 4], vec![true, true]));
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Outputs {
    /// A tuple of an array for each expression.
    type Arrays;

    /// Computes new row-major arrays, on the first operand's stream.
    fn eval(self) -> Result<Self::Arrays>;

    /// See [`Expr::explain`].
    fn explain(&self) -> Result<Explanation>;
}

macro_rules! outputs {
    ($($($i:tt $T:ident $R:ident),+;)*) => {$(
        impl<$($T, $R),+> Outputs for ($(Expr<'_, $T, $R>),+) {
            type Arrays = ($(Array<$T, $R>),+);

            fn eval(self) -> Result<Self::Arrays> {
                let mut arrays = DynExpr::eval_all([$(self.$i.untyped),+])?;
                Ok(($(arrays.remove(0).retag::<$T, $R>()),+))
            }

            fn explain(&self) -> Result<Explanation> {
                DynExpr::explain_all([$(self.$i.untyped.clone()),+])
            }
        }
    )*};
}

outputs! {
    0 T0 Q0, 1 T1 Q1;
    0 T0 Q0, 1 T1 Q1, 2 T2 Q2;
    0 T0 Q0, 1 T1 Q1, 2 T2 Q2, 3 T3 Q3;
    0 T0 Q0, 1 T1 Q1, 2 T2 Q2, 3 T3 Q3, 4 T4 Q4;
    0 T0 Q0, 1 T1 Q1, 2 T2 Q2, 3 T3 Q3, 4 T4 Q4, 5 T5 Q5;
}

fn untyped<'a, T>(operand: impl Value<T>) -> DynExpr<'a> {
    DynExpr::new(operand.into_term())
}
