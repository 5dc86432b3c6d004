//! One cycle of GMRES, preconditioned on the right.
//!
//! Each step has a longer basis than the last, so a graph has them all. It skips those after the end, a few at a time.

use super::System;
use super::control::when;
use super::progress::{Progress, next_wait};
use crate::expression::Term;
use crate::primitives::Runner;
use crate::primitives::hessenberg::{Hessenberg, NextColumn, Weights};
use crate::routines::product::matmul;
use crate::runtime::{RawArray, capture};
use crate::{DType, Precision, Result};

/// What all the cycles of a solve use.
pub struct Gmres {
    /// Orthonormal vectors, as the rows of a matrix. Those after a cycle's end are finite, as they get a weight of zero.
    basis: RawArray,
    problem: Hessenberg,
    restart: usize,
}

/// In full precision, whatever the thread's setting.
fn product(system: &System, left: &Term, right: &Term) -> Result<Term> {
    Ok(Term::array(&Precision::Full.scope(|| matmul(system.stream, [left, right]))?))
}

fn item(array: &RawArray, number: usize) -> Result<Term> {
    Ok(Term::array(&array.viewed(array.layout.index(0, number)?)))
}

impl Gmres {
    pub fn new(system: &System, restart: usize) -> Result<Gmres> {
        let basis = system.stream.array(&[restart, system.len], system.dtype)?;
        // A graph reads the rows of the steps that it skips.
        if capture::is_active() {
            system.stream.fill(&basis, 0.0)?;
        }
        Ok(Gmres { basis, problem: Hessenberg::with_room(system.stream, restart)?, restart })
    }

    fn first(&self, count: usize) -> Result<Term> {
        Ok(Term::array(&self.basis.narrowed(0, ..count)?))
    }

    /// Makes the image of a row orthonormal to the rows so far. Its coordinates are the problem's next column.
    fn step(&self, system: &mut System, progress: &Progress, step: usize) -> Result<()> {
        let guess = system.precondition(&item(&self.basis, step)?)?;
        let (image, earlier) = (system.apply(&guess)?, self.first(step + 1)?);
        let project_out = |vector: Term| -> Result<[Term; 2]> {
            let along = product(system, &earlier, &system.store(vector.conjugate())?)?;
            let along = system.store(along.conjugate())?;
            // Only a GPU subtracts as it multiplies, and scheduling that would cost the CPU time.
            let projection = match system.stream.device().is_gpu() {
                true => Precision::Full.scope(|| Term::product(system.what, along.clone(), earlier.clone()))?,
                false => product(system, &along, &earlier)?,
            };
            Ok([system.store(vector - projection)?, along])
        };
        // Classical Gram-Schmidt is two products, and doing it twice makes it stable.
        let [rest, along] = project_out(image)?;
        let [rest, more_along] = project_out(rest)?;
        let (norm, residual) = (system.norm(&rest)?, system.scalar(DType::F64)?);
        system.stream.apply(&NextColumn {
            problem: &self.problem,
            parts: [&system.array(&along)?, &system.array(&more_along)?],
            below: &system.array(&norm)?,
            is_wanted: &system.array(&progress.is_running)?,
            residual: &system.array(&residual)?,
        })?;
        progress.count(system, residual.is_finite(), &residual.cast(system.dtype.real()))?;
        if step + 1 == self.restart {
            return Ok(());
        }
        system.set([(&item(&self.basis, step + 1)?, progress.is_running.clone().keep(rest / norm.cast(system.dtype)))])
    }

    pub(super) fn correct(&self, system: &mut System, progress: Progress, residual: &Term) -> Result<Term> {
        let (what, stream, norm) = (system.what, system.stream, system.norm(residual)?);
        let (side, taken) = (item(&self.problem.side, 0)?, Term::array(&self.problem.taken));
        system.set([(&side, norm.clone().cast(DType::C64)), (&taken, Term::constant(0.0, DType::I64))])?;
        system.set([(&item(&self.basis, 0)?, residual / norm.cast(system.dtype))])?;

        let mut submitted = 0;
        while submitted < self.restart {
            let end = next_wait(stream, submitted, self.restart);
            let mut steps = || (submitted..end).try_for_each(|step| self.step(system, &progress, step));
            if submitted == 0 {
                steps()?;
            } else if !when(what, stream, &progress.is_running, &mut steps)? {
                break;
            }
            submitted = end;
        }

        let weights = stream.array(&[submitted], system.dtype)?;
        stream.apply(&Weights { problem: &self.problem, dense: &weights })?;
        let combined = product(system, &Term::array(&weights), &self.first(submitted)?)?;
        system.precondition(&combined)
    }
}
