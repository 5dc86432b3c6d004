//! Iterative solvers.

use super::Operator;
use crate::expression::Term;
use crate::routines::iterative::{Apply, Method, Settings, solve};
use crate::runtime::RawArray;
use crate::{Array, CuScalar, CuVector, DynTensor, R1, Result, Scalar, StorageMut, Stream, Value};

/// SciPy's.
const DEFAULT_TOLERANCE: f64 = 1e-5;

/// How a solve ended. The scalars are on its device, so that a graph can compute and use them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Convergence {
    /// The steps that were taken. Each applies the operator once, or twice in BiCGSTAB.
    pub steps: CuScalar<i64>,
    /// `‖b - A x‖ / ‖b‖`, computed anew from the solution. It is zero if `b` is.
    pub residual: CuScalar<f64>,
}

/// Solves `A x = b` for any [`Operator`] `A` on `f32`, `f64` or complex vectors, until `‖b - A x‖ ≤ tolerance ‖b‖`.
///
/// That residual is computed anew from `x`, and is not the method's estimate. The units of `A`, `b` and the
/// preconditioner do not matter.
///
/// ```
/// use cuarray::prelude::*;
/// use cuarray::sparse::{CsrMatrix, Jacobi, Solver};
///
/// let stream = Device::best().stream();
/// let a = CsrMatrix::from_diagonals(&stream, [200, 200], [(-1, -2.0f64), (0, 4.0), (1, -1.0)])?;
/// let (b, jacobi) = (CuVector::ones(&stream, 200)?, Jacobi::new(a.diagonal(0)?)?);
///
/// let (x, convergence) = Solver::bicgstab().tolerance(1e-10).preconditioner(&jacobi).solve(&a, &b)?;
/// assert!(convergence.residual.item()? <= 1e-10 && a.matmul(&x)?.allclose(&b, 1e-8, 0.0)?);
/// assert!(Solver::gmres(20).max_steps(2).solve(&a, &b).is_err());
/// # Ok::<(), cuarray::Error>(())
/// ```
#[must_use = "a solver does nothing until `solve` is called"]
pub struct Solver<'a, T> {
    settings: Settings,
    preconditioner: Option<Box<dyn Operator<T> + 'a>>,
}

fn untyped<T>(operator: &mut dyn Operator<T>, stream: &Stream, x: RawArray) -> Result<RawArray> {
    Ok(operator.apply(&Array::from_raw(x, stream))?.raw())
}

impl<'a, T> Solver<'a, T> {
    fn new(method: Method) -> Self {
        Solver { settings: Settings { method, tolerance: DEFAULT_TOLERANCE, max_steps: None }, preconditioner: None }
    }

    /// Conjugate gradients, for an operator and a preconditioner that are Hermitian and positive definite.
    pub fn cg() -> Self {
        Solver::new(Method::Cg)
    }

    /// Stabilised biconjugate gradients, for any operator. A step applies it twice.
    pub fn bicgstab() -> Self {
        Solver::new(Method::Bicgstab)
    }

    /// The method of least residuals, for any operator. It keeps a vector for each step, and starts afresh after
    /// `restart` of them; SciPy takes 20.
    pub fn gmres(restart: usize) -> Self {
        Solver::new(Method::Gmres { restart })
    }

    /// The largest `‖b - A x‖ / ‖b‖` that will do. The default is 10⁻⁵.
    #[doc(alias = "rtol")]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// The most steps, over all restarts. The default is SciPy's, and at least 1000: ten for each unknown, times
    /// `restart` in GMRES.
    #[doc(alias = "maxiter")]
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.settings.max_steps = Some(steps);
        self
    }

    /// An operator that is near the inverse of `A`, up to a factor.
    pub fn preconditioner(mut self, preconditioner: impl Operator<T> + 'a) -> Self {
        self.preconditioner = Some(Box::new(preconditioner));
        self
    }

    /// Solves from a guess of zero, on the stream of `b`. It waits now and then.
    ///
    /// In a [capture](Stream::capture) or a [loop](Stream::repeat) it does not wait. A closure is then called a few
    /// times to record its work, and a numerical failure is reported by the next read or wait that depends on `x`.
    ///
    /// # Errors
    /// Of kind [`Numerical`](crate::ErrorKind::Numerical), with the steps and the residual in the message: the steps
    /// ran out, the residual stopped falling, or it is not finite. Also shapes or types that do not fit, and any error
    /// of the operator's or the preconditioner's.
    pub fn solve(&mut self, a: impl Operator<T>, b: impl Value<T>) -> Result<(CuVector<T>, Convergence)> {
        let b = b.into_term();
        let x = DynTensor::filled(b.stream("solve")?, b.shape()?, Scalar::of(0.0, b.dtype()?))?;
        self.run(a, &b, x.raw(), x.stream()).map(|convergence| (x.retag(), convergence))
    }

    /// The same from the guess in `x`, which gets the solution, on its stream. After an error `x` has the best that was
    /// found, whose residual is no larger than the guess's.
    pub fn solve_from<S: StorageMut>(
        &mut self,
        a: impl Operator<T>,
        b: impl Value<T>,
        x: &mut Array<T, R1, S>,
    ) -> Result<Convergence> {
        self.run(a, &b.into_term(), x.raw(), x.stream())
    }

    fn run(&mut self, mut a: impl Operator<T>, b: &Term, x: RawArray, stream: &Stream) -> Result<Convergence> {
        let mut preconditioner = self.preconditioner.as_deref_mut().map(|it| move |x| untyped(it, stream, x));
        let preconditioner = preconditioner.as_mut().map(|it| it as Apply);
        let operators = (&mut (|x| untyped(&mut a, stream, x)) as Apply, preconditioner);
        let [steps, residual] = solve(stream, self.settings, operators, b, &x)?;
        Ok(Convergence { steps: Array::from_raw(steps, stream), residual: Array::from_raw(residual, stream) })
    }
}
