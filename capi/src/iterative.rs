//! Iterative solvers.

use std::cell::Cell;
use std::ffi::c_void;

use cuarray::sparse::{Jacobi, Operator, Solver};
use cuarray::{CuVector, DynTensor, Result, Scalar, Untyped};

use crate::array::{alias, cuarray_array, new_arrays};
use crate::expr::{cuarray_expr, take};
use crate::graph::last_message;
use crate::sparse::{cuarray_csr, matrix};
use crate::status::*;

/// A linear map of vectors. Exactly one of the first four members is not null.
#[repr(C)]
pub struct cuarray_operator {
    /// Multiplies by this matrix.
    pub sparse: *const cuarray_csr,
    /// Multiplies by this matrix.
    pub dense: *const cuarray_array,
    /// Divides by this vector: Jacobi's preconditioner, for a matrix with this diagonal.
    pub jacobi: *const cuarray_array,
    /// Writes the image of `x` to `y`, which starts as zeros. It must not write to `x`, or free or keep either. If it
    /// returns another status than `CUARRAY_OK`, so does the solver.
    pub apply: Option<
        unsafe extern "C" fn(context: *mut c_void, x: *const cuarray_array, y: *mut cuarray_array) -> cuarray_status,
    >,
    /// For `apply`.
    pub context: *mut c_void,
}

/// One of the `CUARRAY_METHOD_` constants.
pub type cuarray_method = i32;

/// Conjugate gradients, for an operator and a preconditioner that are Hermitian and positive definite.
pub const CUARRAY_METHOD_CG: cuarray_method = 0;
pub const CUARRAY_METHOD_BICGSTAB: cuarray_method = 1;
pub const CUARRAY_METHOD_GMRES: cuarray_method = 2;

/// How to solve. A member that is zero has its default.
#[repr(C)]
pub struct cuarray_solver {
    pub method: cuarray_method,
    /// The largest `|b - A x| / |b|` that will do; by default 1e-5.
    pub tolerance: f64,
    /// By default ten for each unknown, times `restart` in GMRES, and at least 1000.
    pub max_steps: usize,
    /// The steps after which GMRES starts afresh; by default 20.
    pub restart: usize,
    /// Near the inverse of `A`, up to a factor; by default none.
    pub preconditioner: *const cuarray_operator,
}

const DEFAULT_RESTART: usize = 20;

type Vector = CuVector<Untyped>;
type Map<'a> = Box<dyn FnMut(&Vector) -> Result<Vector> + 'a>;

impl cuarray_operator {
    /// `theirs` gets the status of each callback.
    unsafe fn as_map<'a>(&'a self, theirs: &'a Cell<cuarray_status>) -> Result<Map<'a>> {
        Ok(match (self.sparse.as_ref(), self.dense.as_ref(), self.jacobi.as_ref(), self.apply) {
            (Some(sparse), None, None, None) => Box::new(move |x| matrix(sparse)?.apply(x)),
            (None, Some(dense), None, None) => Box::new(move |x| (&dense.0).apply(x)),
            (None, None, Some(diagonal), None) => {
                let jacobi = Jacobi::new(&diagonal.0)?;
                Box::new(move |x| (&jacobi).apply(x))
            }
            (None, None, None, Some(apply)) => Box::new(move |x| {
                let mut y = cuarray_array(DynTensor::filled(x.stream(), x.shape(), Scalar::from(0).cast(x.dtype()))?);
                theirs.set(apply(self.context, &cuarray_array(x.alias().into_dyn()), &mut y));
                if theirs.get() == CUARRAY_OK { y.0.into_rank() } else { Err(bad_argument(last_message())) }
            }),
            _ => return Err(bad_argument("an operator has exactly one of `sparse`, `dense`, `jacobi` and `apply`")),
        })
    }
}

/// Solves `A x = b` for `f32`, `f64` or complex vectors, from the guess in `x`, which gets the solution. Writes two
/// handles, of scalars: the steps as `i64`, and `|b - A x| / |b|` as `f64`, computed anew from the solution.
///
/// It waits now and then. Failing to converge is `CUARRAY_ERROR_NUMERICAL`, and leaves the best that was found in `x`.
/// In a capture or a loop it does not wait, and the next read or wait that depends on `x` reports that error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_solve_iteratively(
    solver: *const cuarray_solver,
    a: *const cuarray_operator,
    b: *mut cuarray_expr,
    x: *mut cuarray_array,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let ([b], theirs) = (take([b]), Cell::new(CUARRAY_OK));
    let ours = new_arrays(out, || {
        let &cuarray_solver { method, tolerance, max_steps, restart, preconditioner } = borrow(solver, "solver")?;
        let mut solver = match method {
            CUARRAY_METHOD_CG => Solver::cg(),
            CUARRAY_METHOD_BICGSTAB => Solver::bicgstab(),
            CUARRAY_METHOD_GMRES => Solver::gmres(if restart == 0 { DEFAULT_RESTART } else { restart }),
            _ => return Err(bad_argument(format!("{method} is no method"))),
        };
        if tolerance != 0.0 {
            solver = solver.tolerance(tolerance);
        }
        if max_steps != 0 {
            solver = solver.max_steps(max_steps);
        }
        if let Some(preconditioner) = preconditioner.as_ref() {
            solver = solver.preconditioner(preconditioner.as_map(&theirs)?);
        }
        let convergence = solver.solve_from(borrow(a, "a")?.as_map(&theirs)?, b?, &mut alias(x)?.into_rank()?)?;
        Ok([convergence.steps.into_untyped(), convergence.residual.into_untyped()])
    });
    if theirs.get() == CUARRAY_OK { ours } else { theirs.get() }
}
