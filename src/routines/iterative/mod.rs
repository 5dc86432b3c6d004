//! Krylov solvers.
//!
//! A solve is a loop of *cycles*. Each starts from the true residual `b - A x`, and a method finds a correction to `x`.
//! So only the true residual ends a solve, and a method that breaks down or drifts starts afresh.

mod bicgstab;
mod cg;
mod gmres;
mod progress;
mod system;

use std::slice::from_ref;

use super::sparse::first_true;
use crate::base::error::{ensure, error};
use crate::expression::{Term, assign};
use crate::primitives::{check_type, check_writable};
use crate::routines::check_field;
use crate::runtime::{RawArray, capture};
use crate::{Op, Result, Stream};
pub use system::Apply;
use system::System;

/// So many cycles in a row that find no smaller residual end a solve.
const MAX_FRUITLESS_CYCLES: usize = 3;
/// Unless the steps are limited, there are this many for each unknown, or else the least. As in SciPy, GMRES has so
/// many whole cycles.
const STEPS_PER_UNKNOWN: usize = 10;
const LEAST_STEP_LIMIT: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Cg,
    Bicgstab,
    Gmres { restart: usize },
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Method::Cg => "cg",
            Method::Bicgstab => "bicgstab",
            Method::Gmres { .. } => "gmres",
        }
    }

    /// Why a residual may stop falling.
    fn weakness(self) -> &'static str {
        match self {
            Method::Cg => "the matrix or the preconditioner is not Hermitian and positive definite",
            Method::Bicgstab => "the matrix is singular, or needs GMRES",
            Method::Gmres { .. } => "the matrix is singular, or needs a longer restart",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    pub tolerance: f64,
    pub max_steps: Option<usize>,
}

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Convergence {
    /// The steps that were taken. Each applies the operator once, or twice in BiCGSTAB.
    pub steps: usize,
    /// `‖b - A x‖ / ‖b‖`, computed anew from the solution. It is zero if `b` is.
    pub residual: f64,
}

/// What a cycle is asked for.
struct Cycle {
    residual: Term,
    /// The norm of the residual at which it ends.
    goal: f64,
    max_steps: usize,
}

/// What a cycle finds.
struct Correction {
    change: Term,
    steps: usize,
}

/// Improves the guess in `x`. After an error, that has the iterate with the least residual.
pub fn solve(
    stream: &Stream,
    Settings { method, tolerance, max_steps }: Settings,
    (operator, preconditioner): (Apply, Option<Apply>),
    b: &Term,
    x: &RawArray,
) -> Result<Convergence> {
    let (what, dtype) = (method.name(), b.dtype()?);
    ensure!(!capture::is_active(), Capture, "{what} cannot be captured in a graph, as it waits for its residual");
    check_field(what, dtype)?;
    ensure!(tolerance >= 0.0 && tolerance.is_finite(), Argument, "{what}: {tolerance} is no tolerance");
    ensure!(!matches!(method, Method::Gmres { restart: 0 }), Argument, "{what}: a restart needs at least one step");
    let &[len] = b.shape()? else {
        return Err(error!(Shape, "{what}: the right side, of shape {:?}, is not a vector", b.shape()?));
    };
    ensure!(x.shape() == [len], Shape, "{what}: the right side has {len} elements, but x has shape {:?}", x.shape());
    check_type(what, x.dtype, dtype)?;
    check_writable(what, x, stream)?;
    let counted_together = if let Method::Gmres { restart } = method { restart.min(len) } else { 1 };
    let usual_limit = len.saturating_mul(STEPS_PER_UNKNOWN).saturating_mul(counted_together);
    let max_steps = max_steps.unwrap_or(usual_limit.max(LEAST_STEP_LIMIT));

    let mut system = System::new(what, stream, (len, dtype), operator, preconditioner);
    // A copy, as `b` may share memory with `x`.
    let b = Term::array(&b.evaluate(what, stream)?);
    let b_norm = system.wait_for_norm(&b)?;
    ensure!(b_norm.is_finite(), Numerical, "{what}: the norm of the right side is {b_norm}");
    if b_norm == 0.0 {
        // The operator's shape and type are still checked.
        system.apply(&b)?;
        return assign(what, stream, from_ref(x), &[b]).map(|()| Convergence { steps: 0, residual: 0.0 });
    }

    let (mut iterate, mut steps) = (Term::array(&Term::array(x).evaluate(what, stream)?), 0);
    let (mut least, mut fruitless_cycles) = (f64::INFINITY, 0);
    loop {
        let image = system.apply(&iterate)?;
        let residual = system.store(&b - image)?;
        let norm = system.wait_for_norm(&residual)?;
        ensure!(
            norm.is_finite(),
            Numerical,
            "{what}: the residual is {norm} after {steps} steps: the operator, the preconditioner or the guess has NaN \
             or infinity, or the solution overflows"
        );
        fruitless_cycles += 1;
        if norm / b_norm < least {
            (least, fruitless_cycles) = (norm / b_norm, 0);
            assign(what, stream, from_ref(x), from_ref(&iterate))?;
        }
        if least <= tolerance {
            return Ok(Convergence { steps, residual: least });
        }
        let failure = format!(
            "{what} did not converge: the residual is {least:.2e} after {steps} steps, and the tolerance {tolerance:e}"
        );
        ensure!(steps < max_steps, Numerical, "{failure}");
        ensure!(
            fruitless_cycles < MAX_FRUITLESS_CYCLES,
            Numerical,
            "{failure}. It has stopped falling: {dtype} cannot reach that for this system, or {}",
            method.weakness()
        );

        let unit = system.choose_units(&residual, norm)?;
        // A cycle that starts just above the tolerance must gain more than rounding can lose.
        let goal = (tolerance * (b_norm / unit)).min(norm / unit / 2.0);
        let cycle =
            Cycle { residual: system.store(residual / system.number(unit))?, goal, max_steps: max_steps - steps };
        let correction = match method {
            Method::Cg => cg::correct(&mut system, cycle),
            Method::Bicgstab => bicgstab::correct(&mut system, cycle),
            Method::Gmres { restart } => gmres::correct(&mut system, cycle, restart),
        }?;
        iterate = system.store(iterate + correction.change * system.number(unit))?;
        steps += correction.steps;
    }
}

/// A copy of a diagonal to divide by. It waits to check that.
pub fn jacobi_divisors(stream: &Stream, diagonal: &Term) -> Result<RawArray> {
    const WHAT: &str = "Jacobi";
    let (dtype, shape) = (diagonal.dtype()?, diagonal.shape()?);
    check_field(WHAT, dtype)?;
    ensure!(shape.len() == 1, Shape, "{WHAT}: the diagonal, of shape {shape:?}, is not a vector");
    let divisors = diagonal.evaluate(WHAT, stream)?;
    let is_usable = Term::array(&divisors).is_nonzero() & Term::array(&divisors).is_finite();
    match first_true(stream, &Term::apply(Op::BitNot, [is_usable]))? {
        Some(row) => Err(error!(Numerical, "{WHAT}: element {row} of the diagonal is zero, infinite or NaN")),
        None => Ok(divisors),
    }
}
