//! Dense solvers and factorisations: cuSOLVER and our own kernels on a GPU, faer on the CPU.

use crate::base::error::{ensure, error};
use crate::base::layout::broadcast_pair;
use crate::primitives::solve::{Check, Cholesky, Det, Eigh, LeastSquares, Qr, Solve, Svd, conjugated};
use crate::primitives::{Primitive, Runner, check_type};
use crate::runtime::{DeviceCheck, RawArray, capture};
use crate::{Array, CuMatrix, CuVector, DynExpr, DynTensor, Element, Field, Join, Math, Rank, Result, Stream, Value};

type Real<T> = <T as Element>::Real;
type Lower<R> = <R as Rank>::Lower;

/// Solvers and factorisations of real and complex matrices, with NumPy's meanings.
///
/// [`solve`](Self::solve), [`inverse`](Self::inverse), [`det`](Self::det) and [`cholesky`](Self::cholesky) also take
/// batches: any axes before the last two. A matrix that is singular or not positive definite is reported, with its
/// place in the batch, by the next read or wait that depends on the result. A result may be column-major. None of
/// this can be captured in a graph.
///
/// The units do not matter: scaling a matrix by a power of two only scales the results. A matrix that holds NaN or
/// infinity gives NaN, or an error from [`cholesky`](Self::cholesky), [`svd`](Self::svd) and [`eigh`](Self::eigh).
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let a = CuMatrix::from_nested(&stream, &[[4.0f64, 2.0], [2.0, 2.0]])?;
/// assert_eq!(a.solve(CuVector::from_slice(&stream, &[8.0, 6.0])?)?.to_vec()?, [1.0, 2.0]);
/// assert_eq!(a.cholesky()?.to_vec()?, [2.0, 0.0, 1.0, 1.0]);
///
/// let inverses = stack(0, [&a + 0.0, &a * 0.0])?.inverse()?;
/// assert_eq!(inverses.to_vec().unwrap_err().to_string(), "inverse: matrix [1] of shape [2, 2, 2] is singular");
/// # Ok::<(), cuarray::Error>(())
/// ```
#[allow(clippy::type_complexity, reason = "the results are tuples of arrays")]
pub trait Linalg<'a>: Math<'a, Element: Field> {
    /// The `x` with `self.matmul(x) == b`, by LU with partial pivoting. `b` is a vector, or matrices whose batch
    /// broadcasts with this one's.
    fn solve<B: Value<Self::Element>>(
        self,
        b: B,
    ) -> Result<Array<Self::Element, <Lower<Self::Rank> as Join<B::Rank>>::Out>>
    where
        Lower<Self::Rank>: Join<B::Rank>,
    {
        self.expr().into_untyped().solve(DynExpr::new(b.into_term())).map(Array::retag)
    }

    /// The inverse.
    fn inverse(self) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().inverse().map(Array::retag)
    }

    /// The determinant; zero, and no error, for a singular matrix.
    fn det(self) -> Result<Array<Self::Element, Lower<Lower<Self::Rank>>>> {
        self.expr().into_untyped().det().map(Array::retag)
    }

    /// The lower triangular `l` with `l.matmul(l.t().conj()) == self`. Only the lower triangle is read.
    fn cholesky(self) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().cholesky().map(Array::retag)
    }

    /// The reduced QR factorisation: `q` has `min(rows, columns)` orthonormal columns, and `r` is upper triangular.
    fn qr(self) -> Result<(CuMatrix<Self::Element>, CuMatrix<Self::Element>)> {
        self.expr().into_untyped().qr().map(|(q, r)| (q.retag(), r.retag()))
    }

    /// The `x` that brings `self.matmul(x)` nearest to a vector or matrix `b`; for a wide matrix, the shortest
    /// that reaches it. A matrix that is not of full rank is an error; [`svd`](Self::svd) serves for that.
    fn least_squares<B: Value<Self::Element>>(self, b: B) -> Result<Array<Self::Element, B::Rank>> {
        self.expr().into_untyped().least_squares(DynExpr::new(b.into_term())).map(Array::retag)
    }

    /// The reduced singular value decomposition `(u, s, vh)`, with `(u * s).matmul(vh) == self` and `s` descending.
    fn svd(self) -> Result<(CuMatrix<Self::Element>, CuVector<Real<Self::Element>>, CuMatrix<Self::Element>)> {
        self.expr().into_untyped().svd().map(|(u, s, vh)| (u.retag(), s.retag(), vh.retag()))
    }

    /// The `s` of [`svd`](Self::svd) alone.
    fn singular_values(self) -> Result<CuVector<Real<Self::Element>>> {
        self.expr().into_untyped().singular_values().map(Array::retag)
    }

    /// A Hermitian matrix's eigenvalues, ascending, and its eigenvectors as columns. Only the lower triangle is read.
    fn eigh(self) -> Result<(CuVector<Real<Self::Element>>, CuMatrix<Self::Element>)> {
        self.expr().into_untyped().eigh().map(|(values, vectors)| (values.retag(), vectors.retag()))
    }

    /// The eigenvalues of [`eigh`](Self::eigh) alone.
    fn eigvalsh(self) -> Result<CuVector<Real<Self::Element>>> {
        self.expr().into_untyped().eigvalsh().map(Array::retag)
    }
}

impl<'a, M: Math<'a, Element: Field>> Linalg<'a> for M {}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Matrix,
    Square,
    Squares,
}

/// An operation and its checked first operand.
struct Problem {
    what: &'static str,
    stream: Stream,
    a: RawArray,
}

impl Problem {
    fn new(what: &'static str, matrices: DynExpr, takes: Takes) -> Result<Problem> {
        capture::forbid(what)?;
        let (dtype, shape) = (matrices.dtype()?, matrices.shape()?);
        ensure!(dtype.is_field(), DType, "{what} has no meaning for {dtype}; cast it");
        let (fits, wanted) = match takes {
            Takes::Matrix => (shape.len() == 2, "a matrix"),
            Takes::Square => (matches!(shape, [rows, columns] if rows == columns), "a square matrix"),
            Takes::Squares => (matches!(shape, [.., rows, columns] if rows == columns), "square matrices"),
        };
        ensure!(fits, Shape, "{what}: shape {shape:?} is not that of {wanted}");
        let stream = matrices.term.stream(what)?.clone();
        Ok(Problem { what, a: matrices.term.to_array(what, &stream)?, stream })
    }

    fn check(&self, fault: &'static str) -> Result<Check> {
        let (what, shape) = (self.what, self.a.shape().to_vec());
        DeviceCheck::new(self.stream.device(), move |number| {
            let batch = &shape[..shape.len() - 2];
            let index = |axis: usize| number as usize / batch[axis + 1..].iter().product::<usize>() % batch[axis];
            match (0..batch.len()).map(index).collect::<Vec<_>>() {
                place if place.is_empty() => error!(Numerical, "{what}: the matrix of shape {shape:?} {fault}"),
                place => error!(Numerical, "{what}: matrix {place:?} of shape {shape:?} {fault}"),
            }
        })
    }

    fn wrap(&self, array: RawArray) -> DynTensor {
        Array::from_raw(array, &self.stream)
    }

    fn zeros(&self, shape: &[usize], dtype: crate::DType) -> Result<DynTensor> {
        DynTensor::filled(&self.stream, shape, crate::Scalar::of(0.0, dtype))
    }

    /// Has `solve` work on `b` as matrices, and takes a vector's axis back from its result.
    fn with_right(&self, b: DynExpr, solve: impl FnOnce(RawArray) -> Result<RawArray>) -> Result<DynTensor> {
        let (Problem { what, stream, a }, shape) = (self, b.shape()?);
        check_type(what, b.dtype()?, a.dtype)?;
        let fits = shape.get(shape.len().saturating_sub(2)) == Some(&a.shape()[a.layout.rank() - 2]);
        ensure!(fits, Shape, "{what}: shapes {:?} and {shape:?} are not the sides of a system", a.shape());
        let b = b.term.to_array(what, stream)?;
        if shape.len() > 1 {
            return solve(b).map(|x| self.wrap(x));
        }
        let x = solve(b.viewed(b.layout.insert_axis(1)?))?;
        self.wrap(x.clone()).into_remove_axis(x.layout.rank() - 1)
    }

    fn solve(&self, b: RawArray) -> Result<RawArray> {
        let (Problem { what, stream, a }, rank) = (self, b.layout.rank());
        if a.layout.rank() == 2 && rank > 2 && !b.layout.is_empty() {
            // A batch that shares its matrix is one system with many columns.
            let mut order: Vec<_> = (0..rank).collect();
            order.swap(0, rank - 2);
            let columns = stream.contiguous(&b.permuted(&order)?)?;
            let flat = columns.layout.reshape(&[a.shape()[0], b.layout.len() / a.shape()[0]])?;
            let x = self.solve(columns.viewed(flat))?;
            return x.viewed(x.layout.reshape(columns.shape())?).permuted(&order);
        }
        let [left, right] = broadcast_pair(what, [&a.layout, &b.layout], 2)?;
        if right.is_empty() {
            return RawArray::new(stream, right.shape(), a.dtype);
        }
        let check = Problem { what, stream: stream.clone(), a: a.viewed(left) }.check("is singular")?;
        Solve { a: &a.viewed(left), b: Some(&b.viewed(right)), check: &check }.perform(stream)
    }

    fn least_squares(&self, b: RawArray) -> Result<RawArray> {
        let Problem { what, stream, a } = self;
        let (&[_, columns], &[_, count]) = (a.shape(), b.shape()) else {
            return Err(error!(Shape, "{what}: shape {:?} is not that of a vector or a matrix", b.shape()));
        };
        if a.layout.is_empty() || count == 0 {
            return self.zeros(&[columns, count], a.dtype).map(|zeros| zeros.raw());
        }
        LeastSquares { a, b: &b, check: &self.check("is not of full rank")? }.perform(stream)
    }

    /// The values, and then `u` and `vh` if they are wanted.
    fn svd(&self, wants_vectors: bool) -> Result<Vec<DynTensor>> {
        let (a, [rows, columns]) = (&self.a, [0, 1].map(|axis| self.a.shape()[axis]));
        if a.layout.is_empty() {
            return Ok(vec![
                self.zeros(&[0], a.dtype.real())?,
                self.zeros(&[rows, 0], a.dtype)?,
                self.zeros(&[0, columns], a.dtype)?,
            ]);
        }
        let tall = if rows < columns { a.viewed(a.layout.t()) } else { a.clone() };
        let mut parts =
            Svd { a: &tall, wants_vectors, check: &self.check("did not converge")? }.perform(&self.stream)?;
        if let [_, u, v] = &mut parts[..] {
            *v = conjugated(&self.stream, v)?;
            if rows < columns {
                std::mem::swap(u, v);
            }
            v.layout = v.layout.t();
        }
        Ok(parts.into_iter().map(|part| self.wrap(part)).collect())
    }

    fn eigh(&self, wants_vectors: bool) -> Result<Vec<DynTensor>> {
        if self.a.layout.is_empty() {
            return Ok(vec![self.zeros(&[0], self.a.dtype.real())?, self.zeros(&[0, 0], self.a.dtype)?]);
        }
        let parts =
            Eigh { a: &self.a, wants_vectors, check: &self.check("did not converge")? }.perform(&self.stream)?;
        Ok(parts.into_iter().map(|part| self.wrap(part)).collect())
    }

    /// For a result of the operand's shape.
    fn factor(&self, fault: &'static str, compute: impl FnOnce(&Check) -> Result<RawArray>) -> Result<DynTensor> {
        let a = &self.a;
        if a.layout.is_empty() {
            self.zeros(a.shape(), a.dtype)
        } else {
            compute(&self.check(fault)?).map(|x| self.wrap(x))
        }
    }
}

impl DynExpr<'_> {
    /// See [`Linalg::solve`].
    pub fn solve(self, b: DynExpr) -> Result<DynTensor> {
        let problem = Problem::new("solve", self, Takes::Squares)?;
        problem.with_right(b, |b| problem.solve(b))
    }

    /// See [`Linalg::inverse`].
    pub fn inverse(self) -> Result<DynTensor> {
        let it = Problem::new("inverse", self, Takes::Squares)?;
        it.factor("is singular", |check| Solve { a: &it.a, b: None, check }.perform(&it.stream))
    }

    /// See [`Linalg::det`].
    pub fn det(self) -> Result<DynTensor> {
        let it = Problem::new("det", self, Takes::Squares)?;
        match it.a.layout.is_empty() {
            true => DynTensor::filled(
                &it.stream,
                &it.a.shape()[..it.a.layout.rank() - 2],
                crate::Scalar::of(1.0, it.a.dtype),
            ),
            false => Det { a: &it.a }.perform(&it.stream).map(|det| it.wrap(det)),
        }
    }

    /// See [`Linalg::cholesky`].
    pub fn cholesky(self) -> Result<DynTensor> {
        let it = Problem::new("cholesky", self, Takes::Squares)?;
        it.factor("is not positive definite", |check| Cholesky { a: &it.a, check }.perform(&it.stream))
    }

    /// See [`Linalg::qr`].
    pub fn qr(self) -> Result<(DynTensor, DynTensor)> {
        let it = Problem::new("qr", self, Takes::Matrix)?;
        if let (true, &[rows, columns]) = (it.a.layout.is_empty(), it.a.shape()) {
            return Ok((it.zeros(&[rows, 0], it.a.dtype)?, it.zeros(&[0, columns], it.a.dtype)?));
        }
        let mut parts = Qr { a: &it.a }.perform(&it.stream)?;
        Ok((it.wrap(parts.remove(1)), it.wrap(parts.remove(0))))
    }

    /// See [`Linalg::least_squares`].
    pub fn least_squares(self, b: DynExpr) -> Result<DynTensor> {
        let problem = Problem::new("least_squares", self, Takes::Matrix)?;
        problem.with_right(b, |b| problem.least_squares(b))
    }

    /// See [`Linalg::svd`].
    pub fn svd(self) -> Result<(DynTensor, DynTensor, DynTensor)> {
        let mut parts = Problem::new("svd", self, Takes::Matrix)?.svd(true)?;
        Ok((parts.remove(1), parts.remove(0), parts.remove(0)))
    }

    /// See [`Linalg::singular_values`].
    pub fn singular_values(self) -> Result<DynTensor> {
        Ok(Problem::new("singular_values", self, Takes::Matrix)?.svd(false)?.remove(0))
    }

    /// See [`Linalg::eigh`].
    pub fn eigh(self) -> Result<(DynTensor, DynTensor)> {
        let mut parts = Problem::new("eigh", self, Takes::Square)?.eigh(true)?;
        Ok((parts.remove(0), parts.remove(0)))
    }

    /// See [`Linalg::eigvalsh`].
    pub fn eigvalsh(self) -> Result<DynTensor> {
        Ok(Problem::new("eigvalsh", self, Takes::Square)?.eigh(false)?.remove(0))
    }
}
