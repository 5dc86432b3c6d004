//! Preconditioned conjugate gradients. The scalars have their usual names.

use super::System;
use super::progress::Progress;
use crate::Result;
use crate::expression::Term;

pub(super) fn correct(system: &mut System, progress: Progress, residual: &Term) -> Result<Term> {
    let guess = system.precondition(residual)?;
    let [change, direction] = system.store_all([system.zeros()?, guess])?;
    let (rho, beta) = (system.dot(residual, &direction)?, system.scalar(system.dtype)?);
    progress.repeat(system, |system, progress| {
        let image = system.apply(&direction)?;
        let alpha = system.store(progress.guarded(&rho / system.dot(&direction, &image)?))?;
        system.set([(&change, &change + &alpha * &direction), (residual, residual - &alpha * image)])?;
        if !progress.advance(system, &alpha, residual)? {
            return Ok(false);
        }
        let guess = system.precondition(residual)?;
        let next_rho = system.dot(residual, &guess)?;
        system.set([(&beta, progress.guarded(&next_rho / &rho)), (&rho, next_rho)])?;
        system.set([(&direction, guess + &beta * &direction)]).map(|()| true)
    })?;
    Ok(change)
}
