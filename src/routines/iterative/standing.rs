//! How a solve stands after each true residual, and what it says if it fails.

use super::control::{known, report};
use super::progress::Progress;
use super::{Method, System};
use crate::base::error::error;
use crate::expression::Term;
use crate::runtime::RawArray;
use crate::{DType, Error, Op, Result};

/// So many cycles in a row that find no smaller residual end a solve.
const MAX_FRUITLESS_CYCLES: i64 = 3;

// A solve's status. The failures are positive.
const RUNNING: i64 = -1;
const CONVERGED: i64 = 0;
const BAD_RIGHT_SIDE: i64 = 1;
const NOT_FINITE: i64 = 2;
const OUT_OF_STEPS: i64 = 3;
const STAGNANT: i64 = 4;

// The device reports one number. From its lowest bits up, that has the status, the steps, and the least residual as
// an `f64` that has lost these bits.
const STATUS_BITS: u32 = 3;
const REPLACED_BITS: u32 = 36;
const MAX_REPORTED_STEPS: i64 = (1 << (REPLACED_BITS - STATUS_BITS)) - 1;

/// When a solve ends.
#[derive(Clone, Copy)]
pub struct Limits {
    pub tolerance: f64,
    /// It fits an `i64`.
    pub max_steps: usize,
}

/// The terms are scalars on the device.
pub struct Standing {
    limits: Limits,
    b_norm: Term,
    /// Of the latest residual, in `f64`.
    pub norm: Term,
    /// The least residual so far, as a share of `b`, in `f64`.
    pub least: Term,
    pub steps: Term,
    fruitless_cycles: Term,
    status: Term,
    pub goes_on: Term,
    /// Whether the latest residual is the least.
    pub is_best: Term,
    /// Whether a plain call has seen that.
    has_converged: bool,
}

fn whole(number: i64) -> Term {
    Term::Scalar(number.into())
}

fn real(number: f64) -> Term {
    Term::Scalar(number.into())
}

fn choose(condition: Term, then: Term, otherwise: Term) -> Term {
    Term::apply(Op::Select, [condition, then, otherwise])
}

fn at_most(left: &Term, right: &Term) -> Term {
    Term::apply(Op::LessEqual, [left.clone(), right.clone()])
}

impl Standing {
    pub fn new(system: &System, limits: Limits, b_norm: Term) -> Result<Standing> {
        let [least, steps, fruitless_cycles] = system.store_all([real(f64::INFINITY), whole(0), whole(0)])?;
        Ok(Standing {
            limits,
            b_norm: b_norm.cast(DType::F64),
            norm: system.scalar(DType::F64)?,
            least,
            steps,
            fruitless_cycles,
            status: system.scalar(DType::I64)?,
            goes_on: system.scalar(DType::Bool)?,
            is_best: system.scalar(DType::Bool)?,
            has_converged: false,
        })
    }

    /// Takes note of a true residual.
    pub fn judge(&self, system: &System, residual: &Term) -> Result<()> {
        let (norm, Limits { tolerance, max_steps }) = (system.norm(residual)?.cast(DType::F64), self.limits);
        let (share, is_b_finite) = (self.b_norm.is_nonzero().keep(&norm / &self.b_norm), self.b_norm.is_finite());
        let is_best = &is_b_finite & share.less(&self.least);
        let least = choose(is_best.clone(), share, self.least.clone());
        let fruitless_cycles = choose(is_best.clone(), whole(0), &self.fruitless_cycles + whole(1));
        // The first that holds is the status.
        let endings = [
            (Term::apply(Op::BitNot, [is_b_finite]), BAD_RIGHT_SIDE),
            (at_most(&least, &real(tolerance)), CONVERGED),
            (Term::apply(Op::BitNot, [norm.is_finite()]), NOT_FINITE),
            (at_most(&whole(max_steps as i64), &self.steps), OUT_OF_STEPS),
            (at_most(&whole(MAX_FRUITLESS_CYCLES), &fruitless_cycles), STAGNANT),
        ];
        let status = endings.into_iter().rfold(whole(RUNNING), |other, (holds, own)| choose(holds, whole(own), other));
        system.set([
            (&self.norm, norm),
            (&self.least, least),
            (&self.fruitless_cycles, fruitless_cycles),
            (&self.goes_on, status.equal(&whole(RUNNING))),
            (&self.status, status),
            (&self.is_best, is_best),
        ])
    }

    /// The iterate if it is the best so far, or else the best.
    pub fn better(&self, iterate: &Term, best: &Term) -> Term {
        choose(self.is_best.clone(), iterate.clone(), best.clone())
    }

    pub fn may_go_on(&mut self, system: &System) -> Result<bool> {
        let status = known::<i64>(system.stream, &self.status)?;
        self.has_converged = status == Some(CONVERGED);
        Ok(status.is_none_or(|status| status == RUNNING))
    }

    /// Starts a cycle. Also returns what its residual is divided by, and its correction multiplied by.
    pub fn start_cycle(&self, system: &System) -> Result<(Progress, Term)> {
        let unit = system.unit_for(&self.norm);
        // A cycle that starts just above the tolerance must gain more than rounding can lose.
        let goals = [real(self.limits.tolerance) * (&self.b_norm / &unit), &self.norm / &unit * real(0.5)];
        let goal = Term::apply(Op::Minimum, goals).cast(system.dtype.real());
        let [is_running, goal, unit] = system.store_all([Term::Scalar(true.into()), goal, unit.cast(system.dtype)])?;
        Ok((Progress::new(system, [is_running, self.steps.clone(), goal], self.limits.max_steps), unit))
    }

    /// Fails unless the solve has converged. In a graph that spoils `x`.
    pub fn conclude(&self, system: &System, method: Method, x: &RawArray) -> Result<()> {
        if self.has_converged {
            return Ok(());
        }
        let bits = Term::array(&RawArray { dtype: DType::I64, ..system.array(&self.least)? });
        let steps = Term::apply(Op::Minimum, [self.steps.clone(), whole(MAX_REPORTED_STEPS)]);
        let code = (bits & whole(-1 << REPLACED_BITS)) | (steps * whole(1 << STATUS_BITS)) | &self.status;
        let (tolerance, dtype) = (self.limits.tolerance, system.dtype);
        let describe = move |code| failure(code, method, tolerance, dtype);
        report(system.what, system.stream, self.status.is_nonzero().keep(code), x, describe)
    }
}

fn failure(code: i64, method: Method, tolerance: f64, dtype: DType) -> Error {
    let (what, steps) = (method.name(), code >> STATUS_BITS & MAX_REPORTED_STEPS);
    let least = f64::from_bits((code & -1 << REPLACED_BITS) as u64);
    let shortfall = format!(
        "{what} did not converge: the residual is {least:.2e} after {steps} steps, and the tolerance {tolerance:e}"
    );
    match code % (1 << STATUS_BITS) {
        BAD_RIGHT_SIDE => error!(Numerical, "{what}: the norm of the right side is NaN or infinite"),
        NOT_FINITE => error!(
            Numerical,
            "{what}: the residual is not finite after {steps} steps: the operator, the preconditioner or the guess has \
             NaN or infinity, or the solution overflows"
        ),
        OUT_OF_STEPS => error!(Numerical, "{shortfall}"),
        _ => error!(
            Numerical,
            "{shortfall}. It has stopped falling: {dtype} cannot reach that for this system, or {}",
            method.weakness()
        ),
    }
}
