//! Recursive filters, with their states as SciPy's `lfilter` and `sosfilt` have them.

use sha2::{Digest, Sha256};

use super::{merge_parts, split_parts, zero_padded};
use crate::base::error::ensure;
use crate::base::layout::{Dims, broadcast_shapes, with_length};
use crate::expression::cache::{self, Call, Operands};
use crate::expression::{Term, with_job};
use crate::primitives::map::Job;
use crate::primitives::recurrence::{Cascade, MAX_STATES, Recurrence};
use crate::primitives::{Runner, check_type};
use crate::routines::filters::{self, Sliding};
use crate::runtime::RawArray;
use crate::{DType, Extent, Padding, Result, Stream};

/// A filter whose denominators start with 1.
pub enum Filter {
    Ratio {
        b: Vec<f64>,
        a: Vec<f64>,
    },
    /// The coefficients of a [`Cascade`] of biquads.
    Sections(Vec<f64>),
}

pub struct Filtered {
    pub output: RawArray,
    /// After the last sample, if one was given for the first.
    pub state: Option<RawArray>,
}

fn normalized(what: &str, b: &[f64], a: &[f64]) -> Result<[Vec<f64>; 2]> {
    ensure!(!b.is_empty() && !a.is_empty(), Argument, "{what}: `b` and `a` each need a coefficient");
    ensure!(a[0] != 0.0, Argument, "{what}: the first coefficient of the denominator {a:?} is zero");
    let both = [b, a].map(|own| own.iter().map(|coefficient| coefficient / a[0]).collect::<Vec<_>>());
    ensure!(both.iter().flatten().all(|it| it.is_finite()), Argument, "{what}: a coefficient is not finite");
    Ok(both)
}

/// As a [`Cascade`] has them.
fn section(b: &[f64], a: &[f64], order: usize) -> Vec<f64> {
    let mut coefficients = vec![0.0; 2 * order + 1];
    coefficients[..b.len()].copy_from_slice(b);
    coefficients[order + 1..order + a.len()].copy_from_slice(&a[1..]);
    coefficients
}

impl Filter {
    pub fn ratio(b: &[f64], a: &[f64]) -> Result<Filter> {
        normalized("lfilter", b, a).map(|[b, a]| Filter::Ratio { b, a })
    }

    pub fn sections(sections: &[[f64; 6]]) -> Result<Filter> {
        ensure!(!sections.is_empty(), Argument, "sosfilt: there are no sections");
        let biquad = |row: &[f64; 6]| normalized("sosfilt", &row[..3], &row[3..]).map(|[b, a]| section(&b, &a, 2));
        Ok(Filter::Sections(sections.iter().map(biquad).collect::<Result<Vec<_>>>()?.concat()))
    }

    pub fn name(&self) -> &'static str {
        if matches!(self, Filter::Ratio { .. }) { "lfilter" } else { "sosfilt" }
    }

    fn state_shape(&self, shape: &[usize], axis: usize) -> Dims {
        match self {
            Filter::Ratio { b, a } => with_length(shape, axis, b.len().max(a.len()) - 1),
            Filter::Sections(coefficients) => {
                [Cascade { order: 2, coefficients }.sections()].into_iter().chain(with_length(shape, axis, 2)).collect()
            }
        }
    }

    /// The initial state is in double precision, and broadcasts to the state's shape.
    pub fn apply(&self, stream: &Stream, term: &Term, axis: usize, initial: Option<&Term>) -> Result<Filtered> {
        let (what, shape, dtype) = (self.name(), term.shape()?, term.dtype()?);
        ensure!(dtype.is_inexact(), DType, "{what} has no meaning for {dtype}; cast it");
        let fitted = |state: &Term| {
            let (own, needed) = (state.shape()?, self.state_shape(shape, axis));
            check_type(what, state.dtype()?, dtype.widest())?;
            let fits = broadcast_shapes(own, &needed).is_some_and(|common| common == needed);
            ensure!(fits, Shape, "{what}: the state has shape {own:?}, but a signal of {shape:?} needs {needed:?}");
            state.clone().broadcast(&needed)
        };
        let initial = initial.map(fitted).transpose()?;
        if shape.contains(&0) {
            let state = initial.map(|state| state.evaluate(what, stream)).transpose()?;
            return Ok(Filtered { output: term.evaluate(what, stream)?, state });
        }
        if dtype.is_complex() {
            // Real coefficients filter the two parts apart.
            let initial = initial.map(|state| split_parts(what, stream, &state)).transpose()?;
            let Filtered { output, state } =
                self.apply(stream, &split_parts(what, stream, term)?, axis, initial.as_ref())?;
            return Ok(Filtered { output: merge_parts(output)?, state: state.map(merge_parts).transpose()? });
        }
        let signal = Signal { what, stream, term, axis, initial: initial.as_ref(), output_type: dtype };
        match self {
            Filter::Sections(coefficients) => signal.through(Cascade { order: 2, coefficients }),
            // A long numerator would keep a short denominator from being scanned.
            Filter::Ratio { b, a } if a.len() == 1 || (a.len() - 1..b.len() - 1).contains(&MAX_STATES) => {
                signal.through_numerator_first(b, a)
            }
            Filter::Ratio { b, a } => {
                let order = b.len().max(a.len()) - 1;
                signal.through(Cascade { order, coefficients: &section(b, a, order) })
            }
        }
    }
}

/// Real samples, at least one, with a state of the filter's shape.
#[derive(Clone, Copy)]
struct Signal<'a> {
    what: &'a str,
    stream: &'a Stream,
    term: &'a Term,
    axis: usize,
    initial: Option<&'a Term>,
    output_type: DType,
}

impl Signal<'_> {
    fn through(self, cascade: Cascade) -> Result<Filtered> {
        let (Signal { what, stream, term, axis, initial, output_type }, shape) = (self, self.term.shape()?);
        let mut outputs = vec![stream.array(shape, output_type)?];
        outputs.extend(initial.map(|state| stream.array(state.shape()?, DType::F64)).transpose()?);
        let routine = |runner: &dyn Runner, terms: &[&Term]| {
            let [outer, inner] = [&shape[..axis], &shape[axis + 1..]].map(|lengths| lengths.iter().product());
            let by_section = |state: &RawArray| {
                let dense = runner.contiguous(state)?;
                Ok(dense.viewed(dense.layout.reshape(&[cascade.sections(), outer, cascade.order, inner])?))
            };
            let initial = terms.get(1).map(|state| by_section(&state.to_array(what, runner)?)).transpose()?;
            let last = outputs.get(1).map(by_section).transpose()?;
            let (dense, initial, last) = (&outputs[0], initial.as_ref(), last.as_ref());
            let filter = |job: &Job| runner.apply(&Recurrence { cascade, job, axis, dense, initial, last });
            with_job(what, runner, shape, &terms[..1], &filter).map(|()| None)
        };
        let hash = Sha256::new_with_prefix(cascade.order.to_ne_bytes());
        let digest = hash.chain_update(bytemuck::cast_slice(cascade.coefficients)).finalize().into();
        let terms: Vec<_> = [term].into_iter().chain(initial).collect();
        let operands = Operands { terms: &terms, outputs: &outputs, ..Operands::default() };
        cache::run(stream, Call::Recurrence { digest, axis }, operands, &routine, &mut None)?;
        Ok(Filtered { output: outputs.remove(0), state: outputs.pop() })
    }

    /// A convolution with `b`, and then the recurrence of `a`, which is no longer. A state adds to the start of the
    /// convolution, whose tail is what the numerator leaves in the state.
    fn through_numerator_first(self, b: &[f64], a: &[f64]) -> Result<Filtered> {
        let (Signal { what, stream, axis, initial, output_type, .. }, len) = (self, self.term.shape()?[self.axis]);
        let mut sums = self.convolved(b)?;
        if let Some(state) = initial {
            sums = (Term::array(&sums) + zero_padded(state, axis, [0, len])?).evaluate(what, stream)?;
        }
        let [head, tail] = [Term::array(&sums.narrowed(axis, ..len)?), Term::array(&sums.narrowed(axis, len..)?)];
        let (order, wants_state) = (a.len() - 1, initial.is_some());
        if order == 0 {
            let state = wants_state.then(|| tail.evaluate(what, stream)).transpose()?;
            return Ok(Filtered { output: head.cast(output_type).evaluate(what, stream)?, state });
        }
        let at_rest = Term::constant(0.0, DType::F64).broadcast(&with_length(sums.shape(), axis, order))?;
        let Filtered { output, state } = Signal { term: &head, initial: wants_state.then_some(&at_rest), ..self }
            .through(Cascade { order, coefficients: &section(&[1.0], a, order) })?;
        let with_tail = |state: RawArray| {
            (&tail + zero_padded(&Term::array(&state), axis, [0, b.len() - a.len()])?).evaluate(what, stream)
        };
        Ok(Filtered { output, state: state.map(with_tail).transpose()? })
    }

    /// The full convolution, in `f64`.
    fn convolved(self, taps: &[f64]) -> Result<RawArray> {
        let Signal { what, stream, term, axis, .. } = self;
        let (input, weights) = (&term.clone().cast(DType::F64), filters::uploaded(stream, taps, DType::F64)?);
        let filter = filters::Filter { what, input, padding: Padding::zeros(DType::F64) };
        filter.convolve(stream, Sliding::Convolution, &weights, Some(axis), Extent::Full)
    }
}
