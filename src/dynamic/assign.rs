//! Computing expressions into existing arrays.

use super::{Term, check_type, check_writable, memo};
use crate::layout::Lattice;
use crate::ops::program::Job;
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// Computes each term into its output, as if all were read before any is written.
pub fn assign(what: &str, stream: &Stream, outputs: &[RawArray], terms: &[Term]) -> Result<()> {
    match (outputs, terms) {
        ([output], [term]) => memo::assign(stream, output, term, || compute(what, stream, outputs, terms)),
        _ => compute(what, stream, outputs, terms),
    }
}

fn compute(what: &str, stream: &Stream, outputs: &[RawArray], terms: &[Term]) -> Result<()> {
    let (shape, mut is_one_pass) = (outputs[0].shape(), true);
    for (index, (output, term)) in outputs.iter().zip(terms).enumerate() {
        check_writable(what, output, stream)?;
        check_type(what, term.dtype()?, output.dtype)?;
        let may_overlap = |other: &RawArray| other.footprint().may_overlap(&output.footprint());
        is_one_pass &= output.shape() == shape && !outputs[..index].iter().any(may_overlap);
    }
    if is_one_pass {
        let mut job = Job::new(shape);
        job.lower(what, stream, terms)?;
        job.copy_bare_results();
        let clashes = |input: &RawArray, output: &RawArray| {
            let (input, output) = (input.footprint(), output.footprint());
            !input.coincides_with(&output) && input.may_overlap(&output)
        };
        if !job.arrays.iter().any(|input| outputs.iter().any(|output| clashes(input, output))) {
            return stream.compute(&job, outputs);
        }
    }
    let evaluate = |(output, term): (&RawArray, &Term)| {
        Job::new(output.shape()).lower(what, stream, std::slice::from_ref(term))?;
        term.evaluate(what, stream)?.broadcast(output.shape())
    };
    let values = outputs.iter().zip(terms).map(evaluate).collect::<Result<Vec<_>>>()?;
    outputs.iter().zip(&values).try_for_each(|(output, values)| stream.copy(output, values))
}
