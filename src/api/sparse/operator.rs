//! What a solver can apply to a vector.

use std::marker::PhantomData;

use super::CsrMatrix;
use crate::base::error::ensure;
use crate::expression::Term;
use crate::routines::iterative::jacobi_divisors;
use crate::routines::product::matmul;
use crate::runtime::RawArray;
use crate::{Array, CuVector, Precision, R2, Rank, Result, Storage, Value};

/// A linear map of vectors: a borrow of a [`CsrMatrix`], of a dense matrix or of a [`Jacobi`], or a closure.
///
/// ```
/// use cuarray::prelude::*;
/// use cuarray::sparse::Solver;
///
/// // A ring of springs, whose matrix is never stored.
/// let springs = |x: &CuVector<f64>| (x * 3.0 - x.roll(0, 1) - x.roll(0, -1)).eval();
/// let force = CuVector::linspace(&Device::best().stream(), 0.0, 1.0, 100)?;
/// let (x, _) = Solver::cg().tolerance(1e-10).solve(springs, &force)?;
/// assert!(springs(&x)?.allclose(&force, 0.0, 1e-9)?);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[doc(alias = "LinearOperator")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operator on vectors of `{T}`",
    note = "borrow a matrix, as in `&a`; give a closure's argument its type, as in `|x: &CuVector<{T}>|`"
)]
pub trait Operator<T> {
    /// The image of `x`, in a new vector.
    fn apply(&mut self, x: &CuVector<T>) -> Result<CuVector<T>>;
}

impl<T, F: FnMut(&CuVector<T>) -> Result<CuVector<T>>> Operator<T> for F {
    fn apply(&mut self, x: &CuVector<T>) -> Result<CuVector<T>> {
        self(x)
    }
}

impl<T> Operator<T> for &CsrMatrix<T> {
    fn apply(&mut self, x: &CuVector<T>) -> Result<CuVector<T>> {
        Ok(Array::from_raw(self.raw.matmul(x.stream(), &Term::of(x))?, x.stream()))
    }
}

impl<T, R: Rank, S: Storage> Operator<T> for &Array<T, R, S> {
    fn apply(&mut self, x: &CuVector<T>) -> Result<CuVector<T>> {
        R2::check("an operator", self.shape())?;
        // A residual from a rounded product would not be the true one.
        let image = Precision::Full.scope(|| matmul(x.stream(), [&Term::of(self), &Term::of(x)]))?;
        Ok(Array::from_raw(image, x.stream()))
    }
}

/// The preconditioner that divides by a matrix's diagonal. [`Solver`](super::Solver) has an example.
pub struct Jacobi<T> {
    divisors: RawArray,
    tag: PhantomData<fn() -> T>,
}

impl<T> Jacobi<T> {
    /// Copies a diagonal, and waits to check it. In a graph, a bad element is instead an error of the solutions.
    ///
    /// # Errors
    /// It is not a vector of `f32`, `f64` or complex numbers, or an element is zero or not finite.
    pub fn new(diagonal: impl Value<T>) -> Result<Self> {
        let diagonal = diagonal.into_term();
        Ok(Jacobi { divisors: jacobi_divisors(diagonal.stream("Jacobi")?, &diagonal)?, tag: PhantomData })
    }
}

impl<T> Operator<T> for &Jacobi<T> {
    fn apply(&mut self, x: &CuVector<T>) -> Result<CuVector<T>> {
        let (own, given) = (self.divisors.shape(), x.shape());
        ensure!(own == given, Shape, "Jacobi: the diagonal has shape {own:?}, but the vector {given:?}");
        let quotients = Term::of(x) / Term::array(&self.divisors);
        Ok(Array::from_raw(quotients.evaluate("Jacobi", x.stream())?, x.stream()))
    }
}
