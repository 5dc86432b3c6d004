//! Dense solvers and factorisations: cuSOLVER and our own kernels on a GPU, faer on the CPU.

mod dynamic;
mod factors;

pub use factors::{DynFactors, Factors, Triangular};

use crate::base::error::ensure;
use crate::{Array, CuMatrix, CuVector, DynExpr, Element, Field, Join, Math, MatrixNorm, Rank, Result, Value};

type Real<T> = <T as Element>::Real;
type ComplexOf<T> = <T as Field>::Complex;
type Lower<R> = <R as Rank>::Lower;
/// For matrices of rank `R`, an array with a vector for each, and one with a number for each.
type Vectors<T, R> = Array<T, Lower<R>>;
type Numbers<T, R> = Array<T, Lower<Lower<R>>>;
/// For matrices of rank `R`, and a right side of rank `Q`.
type Solution<T, R, Q> = Array<T, <Lower<R> as Join<Q>>::Out>;

/// Solvers and factorisations of real and complex matrices, with NumPy's meanings.
///
/// Needs the feature `linalg`.
///
/// Any axes before the last two are a batch. The methods that promise a matrix or a vector, such as [`svd`](Self::svd),
/// leave batches to others, such as [`batch_svd`](Self::batch_svd). A matrix that is singular or not positive definite
/// is reported, with its place in the batch, by the next read or wait that depends on the result. A result may be
/// column-major. All can be captured in a graph but `expm`, and what needs singular values or eigenvalues.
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
    ///
    /// # Errors
    /// The matrices are not square, or `b` has another number of rows. A read of the result reports a singular one.
    fn solve<B: Value<Self::Element>>(self, b: B) -> Result<Solution<Self::Element, Self::Rank, B::Rank>>
    where
        Lower<Self::Rank>: Join<B::Rank>,
    {
        self.expr().into_untyped().solve(DynExpr::new(b.into_term())).map(Array::retag)
    }

    /// The `x` with `self.matmul(x)` the identity. The errors are [`solve`](Self::solve)'s.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[2.0f64, 0.0], [0.0, 4.0]])?;
    /// assert_eq!((m.inverse()?.to_vec()?, m.det()?.item()?), (vec![0.5, 0.0, 0.0, 0.25], 8.0));
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "inv")]
    fn inverse(self) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().inverse().map(Array::retag)
    }

    /// The determinant; zero, and no error, for a singular matrix. An error unless it is square.
    fn det(self) -> Result<Numbers<Self::Element, Self::Rank>> {
        self.expr().into_untyped().det().map(Array::retag)
    }

    /// The lower triangular `l` with `l.matmul(l.t().conj()) == self`. Only the lower triangle is read.
    ///
    /// # Errors
    /// The matrices are not square. A read of the result reports one that is not positive definite.
    fn cholesky(self) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().cholesky().map(Array::retag)
    }

    /// The reduced QR factorisation, with `q.matmul(r) == self`: `q` has `min(rows, columns)` orthonormal columns, and
    /// `r` is upper triangular. An error unless this is a matrix.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let (q, r) = m.qr()?;
    /// assert!(q.matmul(r)?.allclose(&m, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn qr(self) -> Result<(CuMatrix<Self::Element>, CuMatrix<Self::Element>)> {
        one_matrix("qr", self.expr().into_untyped())?.qr().map(|(q, r)| (q.retag(), r.retag()))
    }

    /// The `x` that brings `self.matmul(x)` nearest to a vector or matrix `b`; for a wide matrix, the shortest
    /// that reaches it. A matrix that is not of full rank is an error; [`pinv`](Self::pinv) serves for that.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1.0f64], [1.0]])?;
    /// assert!(m.least_squares(CuVector::from_slice(m.stream(), &[1.0, 3.0])?)?.allclose(2.0, 1e-12, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "lstsq")]
    fn least_squares<B: Value<Self::Element>>(self, b: B) -> Result<Array<Self::Element, B::Rank>> {
        one_matrix("least_squares", self.expr().into_untyped())?
            .least_squares(DynExpr::new(b.into_term()))
            .map(Array::retag)
    }

    /// The reduced singular value decomposition `(u, s, vh)`, with `(u * s).matmul(vh) == self` and `s` descending. An
    /// error unless this is a matrix.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let (u, s, vh) = m.svd()?;
    /// assert!((u * s).matmul(vh)?.allclose(&m, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn svd(self) -> Result<(CuMatrix<Self::Element>, CuVector<Real<Self::Element>>, CuMatrix<Self::Element>)> {
        one_matrix("svd", self.expr().into_untyped())?.svd().map(|(u, s, vh)| (u.retag(), s.retag(), vh.retag()))
    }

    /// The `s` of [`svd`](Self::svd) alone.
    #[doc(alias = "svdvals")]
    fn singular_values(self) -> Result<CuVector<Real<Self::Element>>> {
        one_matrix("singular_values", self.expr().into_untyped())?.singular_values().map(Array::retag)
    }

    /// A Hermitian matrix's eigenvalues `w`, ascending, and its eigenvectors `v` as columns: `self.matmul(v) == v * w`.
    /// Only the lower triangle is read. An error unless this is a square matrix.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let (w, v) = m.eigh()?;
    /// assert!(m.matmul(&v)?.allclose(&v * w, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn eigh(self) -> Result<(CuVector<Real<Self::Element>>, CuMatrix<Self::Element>)> {
        one_matrix("eigh", self.expr().into_untyped())?
            .eigh()
            .map(|(values, vectors)| (values.retag(), vectors.retag()))
    }

    /// The eigenvalues of [`eigh`](Self::eigh) alone.
    fn eigvalsh(self) -> Result<CuVector<Real<Self::Element>>> {
        one_matrix("eigvalsh", self.expr().into_untyped())?.eigvalsh().map(Array::retag)
    }

    /// [`qr`](Self::qr) of each matrix in a batch.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let batch = stack(0, [&m * 1.0, &m * 2.0])?;
    /// let (q, r) = batch.batch_qr()?;
    /// assert!(q.matmul(r)?.allclose(&batch, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn batch_qr(self) -> Result<(Array<Self::Element, Self::Rank>, Array<Self::Element, Self::Rank>)> {
        self.expr().into_untyped().qr().map(|(q, r)| (q.retag(), r.retag()))
    }

    /// [`least_squares`](Self::least_squares) with each matrix in a batch. `b` is as for [`solve`](Self::solve).
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1.0f64], [1.0]])?;
    /// let b = CuVector::from_slice(m.stream(), &[1.0, 3.0])?;
    /// let x = stack(0, [&m * 1.0, &m * 2.0])?.batch_least_squares(&b)?;
    /// assert!(x.allclose(CuMatrix::from_nested(m.stream(), &[[2.0], [1.0]])?, 1e-12, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn batch_least_squares<B: Value<Self::Element>>(self, b: B) -> Result<Solution<Self::Element, Self::Rank, B::Rank>>
    where
        Lower<Self::Rank>: Join<B::Rank>,
    {
        self.expr().into_untyped().least_squares(DynExpr::new(b.into_term())).map(Array::retag)
    }

    /// [`svd`](Self::svd) of each matrix in a batch.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let batch = stack(0, [&m * 1.0, &m * 2.0])?;
    /// let (u, s, vh) = batch.batch_svd()?;
    /// assert!((u * s.insert_axis(1)?).matmul(vh)?.allclose(&batch, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn batch_svd(
        self,
    ) -> Result<(
        Array<Self::Element, Self::Rank>,
        Vectors<Real<Self::Element>, Self::Rank>,
        Array<Self::Element, Self::Rank>,
    )> {
        self.expr().into_untyped().svd().map(|(u, s, vh)| (u.retag(), s.retag(), vh.retag()))
    }

    /// The `s` of [`batch_svd`](Self::batch_svd) alone.
    fn batch_singular_values(self) -> Result<Vectors<Real<Self::Element>, Self::Rank>> {
        self.expr().into_untyped().singular_values().map(Array::retag)
    }

    /// [`eigh`](Self::eigh) of each matrix in a batch.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[3.0f64, 0.0], [0.0, -2.0]])?;
    /// let batch = stack(0, [&m * 1.0, &m * 2.0])?;
    /// let (w, v) = batch.batch_eigh()?;
    /// assert!(batch.matmul(&v)?.allclose(&v * w.insert_axis(1)?, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn batch_eigh(self) -> Result<(Vectors<Real<Self::Element>, Self::Rank>, Array<Self::Element, Self::Rank>)> {
        self.expr().into_untyped().eigh().map(|(values, vectors)| (values.retag(), vectors.retag()))
    }

    /// The eigenvalues of [`batch_eigh`](Self::batch_eigh) alone.
    fn batch_eigvalsh(self) -> Result<Vectors<Real<Self::Element>, Self::Rank>> {
        self.expr().into_untyped().eigvalsh().map(Array::retag)
    }

    /// Any square matrix's eigenvalues `w`, in no particular order, and its eigenvectors `v` as columns of length one:
    /// `self.matmul(v) == v * w`. Both are complex. It runs only on the CPU.
    ///
    /// # Errors
    /// The matrices are on a GPU, or not square. A read of the result reports one that holds NaN or infinity.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let turn = CuMatrix::from_nested(&Device::cpu().stream(), &[[0.0f64, -1.0], [1.0, 0.0]])?;
    /// let (w, v) = turn.eig()?;
    /// assert!(turn.cast::<Complex<f64>>().matmul(&v)?.allclose(&v * w, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn eig(
        self,
    ) -> Result<(Vectors<ComplexOf<Self::Element>, Self::Rank>, Array<ComplexOf<Self::Element>, Self::Rank>)> {
        self.expr().into_untyped().eig().map(|(values, vectors)| (values.retag(), vectors.retag()))
    }

    /// The eigenvalues of [`eig`](Self::eig) alone.
    fn eigvals(self) -> Result<Vectors<ComplexOf<Self::Element>, Self::Rank>> {
        self.expr().into_untyped().eigvals().map(Array::retag)
    }

    /// The LU factors, with partial pivoting, to do [`solve`](Self::solve) with many times. [`Factors`] has an example.
    ///
    /// # Errors
    /// The matrices are not square. A read of a solution reports a singular one.
    #[doc(alias = "lu_factor")]
    #[doc(alias = "lu_solve")]
    fn factor_lu(self) -> Result<Factors<Self::Element, Self::Rank>> {
        self.expr().into_untyped().factor_lu().map(Factors::new)
    }

    /// The same from the [`cholesky`](Self::cholesky) factor of a Hermitian matrix. Only the lower triangle is read.
    ///
    /// # Errors
    /// The matrices are not square. A read of a solution reports one that is not positive definite.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[4.0f64, 2.0], [2.0, 2.0]])?;
    /// let b = CuVector::from_slice(m.stream(), &[8.0, 6.0])?;
    /// assert_eq!(m.factor_cholesky()?.solve(&b)?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "cho_factor")]
    #[doc(alias = "cho_solve")]
    fn factor_cholesky(self) -> Result<Factors<Self::Element, Self::Rank>> {
        self.expr().into_untyped().factor_cholesky().map(Factors::new)
    }

    /// The QR factors of matrices of any shape, to do [`least_squares`](Self::least_squares) with many times.
    ///
    /// # Errors
    /// A read of a solution reports a matrix that is not of full rank.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1.0f64], [1.0]])?;
    /// let b = CuVector::from_slice(m.stream(), &[1.0, 3.0])?;
    /// assert!(m.factor_qr()?.solve(&b)?.allclose(2.0, 1e-12, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn factor_qr(self) -> Result<Factors<Self::Element, Self::Rank>> {
        self.expr().into_untyped().factor_qr().map(Factors::new)
    }

    /// [`solve`](Self::solve) with one triangle of the matrix, by substitution. The rest of it is not read. It can be
    /// captured in a graph.
    ///
    /// # Errors
    /// Those of `solve`. A triangle is singular if its diagonal has a zero.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[4.0f64, 2.0], [2.0, 2.0]])?;
    /// let b = CuVector::from_slice(m.stream(), &[8.0, 6.0])?;
    /// assert_eq!(m.solve_triangular(&b, Triangular::Upper)?.to_vec()?, [0.5, 3.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "trsm")]
    fn solve_triangular<B: Value<Self::Element>>(
        self,
        b: B,
        triangle: Triangular,
    ) -> Result<Solution<Self::Element, Self::Rank, B::Rank>>
    where
        Lower<Self::Rank>: Join<B::Rank>,
    {
        self.expr().into_untyped().solve_triangular(DynExpr::new(b.into_term()), triangle).map(Array::retag)
    }

    /// The `x` with `below[i - 1] x[i - 1] + self[i] x[i] + above[i] x[i + 1] == b[i]`, in double precision, with
    /// partial pivoting where it is needed. It can be captured in a graph.
    ///
    /// A system lies along the last axis of `b`, and the other axes are a batch. This diagonal broadcasts to the shape
    /// of `b`, and the other two to that with one element less in each system, so any of them may be one number. NaN or
    /// infinity in a system makes all of its solution NaN.
    ///
    /// # Errors
    /// A diagonal does not broadcast. A read of the result reports a singular system.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let b = CuVector::from_slice(&Device::best().stream(), &[1.0f32, 0.0, 1.0])?;
    /// assert_eq!(scalar(2.0f32).solve_tridiagonal(-1.0, -1.0, &b)?.to_vec()?, [1.0; 3]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "gtsv")]
    #[doc(alias = "solve_banded")]
    fn solve_tridiagonal<B: Value<Self::Element>>(
        self,
        below: impl Value<Self::Element>,
        above: impl Value<Self::Element>,
        b: B,
    ) -> Result<Array<Self::Element, B::Rank>> {
        let [below, above, b] = [below.into_term(), above.into_term(), b.into_term()].map(DynExpr::new);
        self.expr().into_untyped().solve_tridiagonal(below, above, b).map(Array::retag)
    }

    /// The determinant as `(sign, logarithm)`, with `sign * exp(logarithm) == det`, which stay in range where that does
    /// not. A complex sign has magnitude one. A singular matrix gives 0 and -∞. An error unless it is square.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1e300f64, 0.0], [0.0, -1e300]])?;
    /// let (sign, logarithm) = m.slogdet()?;
    /// assert!(sign.item()? == -1.0 && logarithm.allclose(600.0 * 10f64.ln(), 1e-15, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn slogdet(self) -> Result<(Numbers<Self::Element, Self::Rank>, Numbers<Real<Self::Element>, Self::Rank>)> {
        self.expr().into_untyped().slogdet().map(|(sign, logarithm)| (sign.retag(), logarithm.retag()))
    }

    /// The Moore-Penrose inverse `v diag(1 / s) uᴴ`, from [`svd`](Self::svd). Singular values of up to `tolerance`
    /// times the largest count as zero, and are left out. `None` stands for `max(rows, columns)` ε, as in SciPy.
    ///
    /// # Errors
    /// The tolerance is negative or NaN. A read of the result reports a matrix that holds NaN or infinity.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1.0f64, 1.0], [1.0, 1.0]])?;
    /// assert!(m.pinv(None)?.allclose(0.25, 1e-12, 0.0)?);
    /// assert_eq!(m.matrix_rank(None)?.item()?, 1);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn pinv(self, tolerance: Option<f64>) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().pinv(tolerance).map(Array::retag)
    }

    /// The number of singular values that [`pinv`](Self::pinv) keeps, with the same tolerance and errors.
    fn matrix_rank(self, tolerance: Option<f64>) -> Result<Numbers<i64, Self::Rank>> {
        self.expr().into_untyped().matrix_rank(tolerance).map(Array::retag)
    }

    /// The matrix exponential, `Σ selfᵏ / k!`, by scaling and squaring a Padé approximant in double precision. It waits
    /// for its input, to learn how often to square. An error unless the matrices are square.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[0.0f64, -1.0], [1.0, 0.0]])?;
    /// let (sin, cos) = 1f64.sin_cos();
    /// assert!(m.expm()?.allclose(CuMatrix::from_nested(m.stream(), &[[cos, -sin], [sin, cos]])?, 1e-14, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn expm(self) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().into_untyped().expm().map(Array::retag)
    }

    /// A norm of each matrix; zero for an empty one. The two that come of singular values have the errors of
    /// [`svd`](Self::svd).
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let m = CuMatrix::from_nested(&Device::best().stream(), &[[1.0f64, -2.0], [3.0, 4.0]])?;
    /// assert_eq!(m.matrix_norm(MatrixNorm::Infinity)?.item()?, 7.0);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn matrix_norm(self, norm: MatrixNorm) -> Result<Numbers<Real<Self::Element>, Self::Rank>> {
        self.expr().into_untyped().matrix_norm(norm).map(Array::retag)
    }
}

impl<'a, M: Math<'a, Element: Field>> Linalg<'a> for M {}

/// The expression, unless it is a batch, whose results would not have the ranks that `what` promises.
fn one_matrix<'a>(what: &str, matrix: DynExpr<'a>) -> Result<DynExpr<'a>> {
    let shape = matrix.shape()?;
    ensure!(shape.len() <= 2, Shape, "{what}: shape {shape:?} is not that of a matrix; batch_{what} takes a batch");
    Ok(matrix)
}
