//! Van der Vorst's stabilised biconjugate gradients, preconditioned on the right. The scalars have his names.

use super::System;
use super::progress::Progress;
use crate::Result;
use crate::expression::Term;

/// A residual's correction as the preconditioner guesses it, and the image of that.
fn guess_and_image(system: &mut System, residual: &Term) -> Result<[Term; 2]> {
    let guess = system.precondition(residual)?;
    let guess = system.store(guess)?;
    system.apply(&guess).map(|image| [guess, image])
}

pub(super) fn correct(system: &mut System, progress: Progress, residual: &Term) -> Result<Term> {
    let [change, shadow, direction] =
        system.store_all([system.zeros()?, system.as_correction(residual), residual.clone()])?;
    let (rho, beta) = (system.dot(&shadow, residual)?, system.scalar(system.dtype)?);
    progress.repeat(system, |system, progress| {
        let [first, first_image] = guess_and_image(system, &direction)?;
        let alpha = system.store(progress.guarded(&rho / system.dot(&shadow, &first_image)?))?;
        let halfway = system.store(residual - &alpha * &first_image)?;

        let [second, second_image] = guess_and_image(system, &halfway)?;
        let weights = system.as_correction(&second_image);
        let omega = system.dot(&weights, &halfway)? / system.dot(&weights, &second_image)?;
        let omega = system.store(progress.guarded(omega))?;
        let next_change = &change + (&alpha * first + &omega * second);
        system.set([(&change, next_change), (residual, halfway - &omega * second_image)])?;
        if !progress.advance(system, &alpha, residual)? {
            return Ok(false);
        }

        let next_rho = system.dot(&shadow, residual)?;
        system.set([(&beta, progress.guarded(&next_rho / &rho * (alpha / &omega))), (&rho, next_rho)])?;
        system.set([(&direction, residual + &beta * (&direction - omega * first_image))]).map(|()| true)
    })?;
    Ok(change)
}
