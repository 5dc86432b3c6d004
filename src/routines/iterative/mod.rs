//! Krylov solvers.
//!
//! A solve is a loop of *cycles*. Each starts from the true residual `b - A x`, and a method finds a correction to `x`.
//! So only the true residual ends a solve, and a method that breaks down or drifts starts afresh.
//!
//! All of a solve's numbers and decisions stay on the device, so one code serves a plain call and a graph.

mod bicgstab;
mod cg;
mod control;
mod gmres;
mod jacobi;
mod progress;
mod standing;
mod system;

use control::repeat_while;
use gmres::Gmres;
pub use jacobi::jacobi_divisors;
use standing::{Limits, Standing};
pub use system::Apply;
use system::System;

use crate::base::error::{ensure, error};
use crate::expression::Term;
use crate::primitives::{Runner, check_type, check_writable};
use crate::routines::check_field;
use crate::runtime::RawArray;
use crate::{Result, Stream};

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

/// Improves the guess in `x`. After an error, that has the iterate with the least residual. Returns the steps and the
/// residual, as an `i64` and an `f64` scalar.
pub fn solve(
    stream: &Stream,
    Settings { method, tolerance, max_steps }: Settings,
    (operator, preconditioner): (Apply, Option<Apply>),
    b: &Term,
    x: &RawArray,
) -> Result<[RawArray; 2]> {
    let (what, dtype) = (method.name(), b.dtype()?);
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
    let max_steps = max_steps.unwrap_or(usual_limit.max(LEAST_STEP_LIMIT)).min(i64::MAX as usize);

    let mut system = System::new(what, stream, (len, dtype), operator, preconditioner);
    // A copy, as `b` may share memory with `x`.
    let (b, best) = (Term::array(&b.evaluate(what, stream)?), Term::array(x));
    let (b_norm, iterate) = (system.norm(&b)?, Term::array(&stream.array(&[len], dtype)?));
    // A right side of zeros has them for its solution, whatever the guess.
    let guess = b_norm.is_nonzero().keep(best.clone());
    system.set([(&iterate, guess.clone()), (&best, guess)])?;

    let mut standing = Standing::new(&system, Limits { tolerance, max_steps }, b_norm)?;
    let image = system.apply(&iterate)?;
    let residual = system.store(&b - image)?;
    standing.judge(&system, &residual)?;
    if standing.may_go_on(&system)? && len > 0 && max_steps > 0 {
        system.measure(&residual, &standing.norm)?;
        let gmres = match method {
            Method::Gmres { restart } => Some(Gmres::new(&system, restart.min(len).min(max_steps))?),
            _ => None,
        };
        repeat_while(what, stream, &standing.goes_on.clone(), &mut || {
            let (progress, unit) = standing.start_cycle(&system)?;
            system.set([(&residual, &residual / &unit)])?;
            let change = match (&gmres, method) {
                (Some(gmres), _) => gmres.correct(&mut system, progress, &residual),
                (None, Method::Cg) => cg::correct(&mut system, progress, &residual),
                (None, _) => bicgstab::correct(&mut system, progress, &residual),
            }?;
            system.set([(&iterate, &iterate + change * unit)])?;
            let image = system.apply(&iterate)?;
            system.set([(&residual, &b - image)])?;
            standing.judge(&system, &residual)?;
            system.set([(&best, standing.better(&iterate, &best))])?;
            standing.may_go_on(&system)
        })?;
    }
    standing.conclude(&system, method, x)?;
    Ok([system.array(&standing.steps)?, system.array(&standing.least)?])
}
