//! Computing expressions into existing arrays.

use smallvec::SmallVec;

use super::Term;
use super::cache::{self, Call, Operands};
use super::reduce::with_reductions_stored;
use crate::base::layout::Lattice;
use crate::primitives::lines::Lines;
use crate::primitives::map::Job;
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::RawArray;
use crate::{ErrorKind, Result};

/// Computes each term into its output, as if all were read before any is written.
pub fn assign(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[Term]) -> Result<()> {
    let terms: SmallVec<[&Term; 6]> = terms.iter().collect();
    let routine = |runner: &dyn Runner, terms: &[&Term]| compute(what, runner, outputs, terms).map(|()| None);
    cache::run(runner, Call::Assign, Operands { terms: &terms, outputs, ..Operands::default() }, &routine).map(drop)
}

pub(super) fn compute(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[&Term]) -> Result<()> {
    let (shape, mut is_one_pass) = (outputs[0].shape(), true);
    for (index, (output, term)) in outputs.iter().zip(terms).enumerate() {
        check_writable(what, output, runner)?;
        check_type(what, term.dtype()?, output.dtype)?;
        let may_overlap = |other: &RawArray| other.footprint().may_overlap(&output.footprint());
        is_one_pass &= output.shape() == shape && !outputs[..index].iter().any(may_overlap);
    }
    let has_reduction = terms.iter().any(|term| term.has_reduction());
    if is_one_pass {
        let mut job = Job::new(shape);
        job.lower(what, runner, terms.iter().copied())?;
        let clashes = |input: &RawArray, output: &RawArray| {
            let (input, output) = (input.footprint(), output.footprint());
            !input.coincides_with(&output) && input.may_overlap(&output)
        };
        if !job.arrays.iter().any(|input| outputs.iter().any(|output| clashes(input, output))) {
            if !has_reduction {
                return runner.compute(&job, outputs);
            }
            if in_one_pass(runner, &job, outputs)? {
                return Ok(());
            }
        }
    }
    if has_reduction {
        return compute(
            what,
            runner,
            outputs,
            &with_reductions_stored(what, runner, terms)?.iter().collect::<Vec<_>>(),
        );
    }
    let evaluate = |(output, &term): (&RawArray, &&Term)| {
        Job::new(output.shape()).lower(what, runner, [term])?;
        term.evaluate(what, runner)?.broadcast(output.shape())
    };
    let values = outputs.iter().zip(terms).map(evaluate).collect::<Result<Vec<_>>>()?;
    outputs.iter().zip(&values).try_for_each(|(output, values)| runner.copy(output, values))
}

/// Runs a job that has reductions as one kernel, or returns `false` if none can be had.
pub fn in_one_pass(runner: &dyn Runner, job: &Job, outputs: &[RawArray]) -> Result<bool> {
    let Some(lines) = runner.card().and_then(|card| Lines::new(&card, job, outputs)) else { return Ok(false) };
    match runner.apply(&lines) {
        // There is no NVRTC.
        Err(error) if error.kind() == ErrorKind::Unavailable => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
