//! When a cycle ends. The device decides that, and a plain call asks it only now and then.

use super::control::{may_be_set, repeat_while};
use super::system::System;
use crate::expression::Term;
use crate::{DType, Result, Stream};

/// On a GPU the host waits whenever the steps have grown by a quarter, within these bounds. Steps past the end are
/// wasted.
const STEPS_BETWEEN_WAITS: [usize; 2] = [4, 32];

/// The step after which the host next waits. On the CPU that costs nothing.
pub fn next_wait(stream: &Stream, steps: usize, max_steps: usize) -> usize {
    let [least, most] = if stream.device().is_gpu() { STEPS_BETWEEN_WAITS } else { [1, 1] };
    max_steps.min(steps + (steps / 4).clamp(least, most))
}

/// Once a cycle has ended, its step lengths are zero, so that further steps change nothing.
pub struct Progress {
    /// These three are scalars on the device.
    pub is_running: Term,
    /// Of all the cycles.
    steps: Term,
    /// The norm of the residual at which the cycle ends.
    goal: Term,
    max_steps: usize,
    submitted: usize,
    next_wait: usize,
}

impl Progress {
    pub fn new(system: &System, [is_running, steps, goal]: [Term; 3], max_steps: usize) -> Progress {
        let next_wait = next_wait(system.stream, 0, max_steps);
        Progress { is_running, steps, goal, max_steps, submitted: 0, next_wait }
    }

    /// A scalar; or zero if that is not finite, or the cycle has ended.
    pub fn guarded(&self, coefficient: Term) -> Term {
        (&self.is_running & coefficient.is_finite()).keep(coefficient)
    }

    /// Counts a step, unless it has not moved: then the method has broken down, or had ended.
    pub fn count(&self, system: &System, has_moved: Term, residual_norm: &Term) -> Result<()> {
        let steps = &self.steps + has_moved.clone().cast(DType::I64);
        let has_steps_left = steps.less(&Term::Scalar((self.max_steps as i64).into()));
        let is_running = has_moved & self.goal.less(residual_norm) & has_steps_left;
        system.set([(&self.is_running, is_running), (&self.steps, steps)])
    }

    /// Counts a step of some length, and returns whether to submit another.
    pub fn advance(&mut self, system: &System, length: &Term, residual: &Term) -> Result<bool> {
        self.count(system, length.is_nonzero(), &system.norm(residual)?)?;
        self.submitted += 1;
        if self.submitted < self.next_wait {
            return Ok(true);
        }
        self.next_wait = next_wait(system.stream, self.submitted, self.max_steps);
        may_be_set(system.stream, &self.is_running)
    }

    /// Repeats a step until the cycle ends. It returns what [`Progress::advance`] did.
    pub fn repeat(
        mut self,
        system: &mut System,
        mut step: impl FnMut(&mut System, &mut Progress) -> Result<bool>,
    ) -> Result<()> {
        let is_running = self.is_running.clone();
        repeat_while(system.what, system.stream, &is_running, &mut || step(system, &mut self))
    }
}
