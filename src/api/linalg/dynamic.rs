//! Linear algebra on expressions whose types are known at run time. Each of these takes a batch.

use super::{DynFactors, Triangular};
use crate::expression::Term;
use crate::primitives::solve::Goal;
use crate::routines::linalg::factors::{Factors, Method};
use crate::routines::linalg::{Problem, eigen, functions, tridiagonal};
use crate::runtime::RawArray;
use crate::{Array, DynExpr, DynTensor, MatrixNorm, Result};

/// The results of a routine, on the problem's stream.
fn all<const N: usize>(
    problem: Problem,
    routine: impl FnOnce(&Problem) -> Result<[RawArray; N]>,
) -> Result<[DynTensor; N]> {
    Ok(routine(&problem)?.map(|array| Array::from_raw(array, &problem.steps.stream)))
}

fn one(problem: Problem, routine: impl FnOnce(&Problem) -> Result<RawArray>) -> Result<DynTensor> {
    Ok(Array::from_raw(routine(&problem)?, &problem.steps.stream))
}

impl DynExpr<'_> {
    /// For a goal of square matrices that has one result.
    fn of_squares(&self, what: &'static str, goal: Goal) -> Result<DynTensor> {
        all(Problem::capturable(what, &self.term)?, |problem| problem.square()?.results(goal)).map(|[result]| result)
    }

    fn factor(&self, what: &'static str, method: Method) -> Result<DynFactors> {
        Factors::new(&Problem::capturable(what, &self.term)?, method).map(DynFactors)
    }

    /// See [`Linalg::solve`](crate::Linalg::solve).
    pub fn solve(self, b: DynExpr) -> Result<DynTensor> {
        one(Problem::capturable("solve", &self.term)?, |problem| problem.solve(&b.term))
    }

    /// See [`Linalg::inverse`](crate::Linalg::inverse).
    pub fn inverse(self) -> Result<DynTensor> {
        self.of_squares("inverse", Goal::Inverse)
    }

    /// See [`Linalg::det`](crate::Linalg::det).
    pub fn det(self) -> Result<DynTensor> {
        self.of_squares("det", Goal::Determinant)
    }

    /// See [`Linalg::cholesky`](crate::Linalg::cholesky).
    pub fn cholesky(self) -> Result<DynTensor> {
        self.of_squares("cholesky", Goal::Cholesky)
    }

    /// See [`Linalg::batch_qr`](crate::Linalg::batch_qr).
    pub fn qr(self) -> Result<(DynTensor, DynTensor)> {
        all(Problem::capturable("qr", &self.term)?, |problem| problem.results(Goal::Qr)).map(|[r, q]| (q, r))
    }

    /// See [`Linalg::batch_least_squares`](crate::Linalg::batch_least_squares).
    pub fn least_squares(self, b: DynExpr) -> Result<DynTensor> {
        one(Problem::capturable("least_squares", &self.term)?, |problem| problem.least_squares(&b.term))
    }

    /// See [`Linalg::batch_svd`](crate::Linalg::batch_svd).
    pub fn svd(self) -> Result<(DynTensor, DynTensor, DynTensor)> {
        all(Problem::new("svd", &self.term)?, Problem::svd).map(|[s, u, vh]| (u, s, vh))
    }

    /// See [`Linalg::batch_singular_values`](crate::Linalg::batch_singular_values).
    pub fn singular_values(self) -> Result<DynTensor> {
        all(Problem::new("singular_values", &self.term)?, Problem::svd).map(|[s]| s)
    }

    /// See [`Linalg::batch_eigh`](crate::Linalg::batch_eigh).
    pub fn eigh(self) -> Result<(DynTensor, DynTensor)> {
        let goal = Goal::Eigh { wants_vectors: true };
        all(Problem::new("eigh", &self.term)?, |problem| problem.square()?.results::<2>(goal)).map(Into::into)
    }

    /// See [`Linalg::batch_eigvalsh`](crate::Linalg::batch_eigvalsh).
    pub fn eigvalsh(self) -> Result<DynTensor> {
        let goal = Goal::Eigh { wants_vectors: false };
        all(Problem::new("eigvalsh", &self.term)?, |problem| problem.square()?.results(goal)).map(|[values]| values)
    }

    /// See [`Linalg::eig`](crate::Linalg::eig).
    pub fn eig(self) -> Result<(DynTensor, DynTensor)> {
        all(Problem::new("eig", &self.term)?, eigen::eig::<2>).map(Into::into)
    }

    /// See [`Linalg::eigvals`](crate::Linalg::eigvals).
    pub fn eigvals(self) -> Result<DynTensor> {
        all(Problem::new("eigvals", &self.term)?, eigen::eig).map(|[values]| values)
    }

    /// See [`Linalg::factor_lu`](crate::Linalg::factor_lu).
    pub fn factor_lu(self) -> Result<DynFactors> {
        self.factor("factor_lu", Method::Lu)
    }

    /// See [`Linalg::factor_cholesky`](crate::Linalg::factor_cholesky).
    pub fn factor_cholesky(self) -> Result<DynFactors> {
        self.factor("factor_cholesky", Method::Cholesky)
    }

    /// See [`Linalg::factor_qr`](crate::Linalg::factor_qr).
    pub fn factor_qr(self) -> Result<DynFactors> {
        self.factor("factor_qr", Method::Qr)
    }

    /// See [`Linalg::solve_triangular`](crate::Linalg::solve_triangular).
    pub fn solve_triangular(self, b: DynExpr, triangle: Triangular) -> Result<DynTensor> {
        one(Problem::capturable("solve_triangular", &self.term)?, |problem| {
            Factors::new(problem, triangle.method())?.solve(problem.steps.what, &b.term)
        })
    }

    /// See [`Linalg::solve_tridiagonal`](crate::Linalg::solve_tridiagonal).
    pub fn solve_tridiagonal(self, below: DynExpr, above: DynExpr, b: DynExpr) -> Result<DynTensor> {
        let diagonals = [&below.term, &self.term, &above.term];
        let stream = Term::first_stream(tridiagonal::WHAT, [&self.term, &below.term, &above.term, &b.term])?;
        Ok(Array::from_raw(tridiagonal::solve(stream, diagonals, &b.term)?, stream))
    }

    /// See [`Linalg::slogdet`](crate::Linalg::slogdet).
    pub fn slogdet(self) -> Result<(DynTensor, DynTensor)> {
        all(Problem::capturable("slogdet", &self.term)?, functions::slogdet).map(Into::into)
    }

    /// See [`Linalg::pinv`](crate::Linalg::pinv).
    pub fn pinv(self, tolerance: Option<f64>) -> Result<DynTensor> {
        one(Problem::new("pinv", &self.term)?, |problem| functions::pinv(problem, tolerance))
    }

    /// See [`Linalg::matrix_rank`](crate::Linalg::matrix_rank).
    pub fn matrix_rank(self, tolerance: Option<f64>) -> Result<DynTensor> {
        one(Problem::new("matrix_rank", &self.term)?, |problem| functions::rank(problem, tolerance))
    }

    /// See [`Products::matrix_power`](crate::Products::matrix_power).
    pub fn matrix_power(self, exponent: i64) -> Result<DynTensor> {
        let checked = if exponent < 0 { Problem::capturable } else { Problem::of_numbers };
        one(checked("matrix_power", &self.term)?, |problem| functions::power(problem, exponent))
    }

    /// See [`Linalg::expm`](crate::Linalg::expm).
    pub fn expm(self) -> Result<DynTensor> {
        one(Problem::new("expm", &self.term)?, functions::exponential)
    }

    /// See [`Linalg::matrix_norm`](crate::Linalg::matrix_norm).
    pub fn matrix_norm(self, norm: MatrixNorm) -> Result<DynTensor> {
        let needs_svd = matches!(norm, MatrixNorm::Spectral | MatrixNorm::Nuclear);
        let checked = if needs_svd { Problem::new } else { Problem::capturable };
        one(checked("matrix_norm", &self.term)?, |problem| functions::norm(problem, norm))
    }
}
