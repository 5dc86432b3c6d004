//! Computing expressions into existing arrays.

use smallvec::SmallVec;

use super::cache::{self, Call, Operands};
use super::{Term, schedule};
use crate::Result;
use crate::base::error::ensure;
use crate::base::layout::Lattice;
use crate::primitives::map::Job;
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::RawArray;

/// Computes each term into its output, as if all were read before any is written.
pub fn assign(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[Term]) -> Result<()> {
    let terms: SmallVec<[&Term; 6]> = terms.iter().collect();
    let routine = |runner: &dyn Runner, terms: &[&Term]| compute(what, runner, outputs, terms).map(|()| None);
    cache::run(runner, Call::Assign, Operands { terms: &terms, outputs, ..Operands::default() }, &routine, &mut None)
}

pub(super) fn compute(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[&Term]) -> Result<()> {
    for (output, term) in outputs.iter().zip(terms) {
        check_writable(what, output, runner)?;
        check_type(what, term.dtype()?, output.dtype)?;
        let (own, shape) = (term.shape()?, output.shape());
        let fits = own.len() <= shape.len() && own.iter().rev().zip(shape.iter().rev()).all(|(a, b)| a == b || *a == 1);
        ensure!(fits, Shape, "{what}: shape {own:?} does not broadcast to {shape:?}");
    }
    if !terms.iter().all(|term| term.is_elementwise()) {
        return schedule::compute(what, runner, outputs, terms);
    }
    if suit_one_pass(outputs) {
        let mut job = Job::new(outputs[0].shape());
        job.lower(what, runner, terms.iter().copied())?;
        if !job.arrays.iter().any(|input| clashes(input, outputs)) {
            return runner.compute(&job, outputs);
        }
    }
    through_temporaries(what, runner, outputs, terms)
}

/// Whether the outputs have one shape and lie apart.
pub(super) fn suit_one_pass(outputs: &[RawArray]) -> bool {
    let suits = |(index, output): (usize, &RawArray)| {
        output.shape() == outputs[0].shape() && !overlaps(output, &outputs[..index])
    };
    outputs.iter().enumerate().all(suits)
}

pub(super) fn overlaps(array: &RawArray, others: &[RawArray]) -> bool {
    others.iter().any(|other| other.footprint().may_overlap(&array.footprint()))
}

/// Whether writing an output's element could change an input's element at another position.
pub(super) fn clashes(input: &RawArray, outputs: &[RawArray]) -> bool {
    let input = input.footprint();
    outputs.iter().map(RawArray::footprint).any(|output| !input.coincides_with(&output) && input.may_overlap(&output))
}

pub(super) fn through_temporaries(
    what: &str,
    runner: &dyn Runner,
    outputs: &[RawArray],
    terms: &[&Term],
) -> Result<()> {
    let evaluate = |(output, term): (&RawArray, &&Term)| term.evaluate(what, runner)?.broadcast(output.shape());
    let values = outputs.iter().zip(terms).map(evaluate).collect::<Result<Vec<_>>>()?;
    outputs.iter().zip(&values).try_for_each(|(output, values)| runner.copy(output, values))
}
