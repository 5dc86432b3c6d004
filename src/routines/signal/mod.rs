//! Signals: recursive filters, and with the feature `fft` transforms and what is built on them.

#[cfg(feature = "fft")]
pub mod cosine;
#[cfg(feature = "fft")]
pub mod fourier;
#[cfg(feature = "fft")]
pub mod frames;
pub mod iir;
#[cfg(feature = "fft")]
pub mod long_filter;
#[cfg(feature = "fft")]
pub mod overlap_save;
#[cfg(feature = "fft")]
pub mod window;

use crate::base::layout::with_length;
use crate::expression::Term;
use crate::runtime::RawArray;
use crate::{Layout, Result, Stream};

/// With so many zeros before and after along one axis.
fn zero_padded(term: &Term, axis: usize, [before, after]: [usize; 2]) -> Result<Term> {
    let (shape, dtype) = (term.shape()?, term.dtype()?);
    let zeros = |width| Term::constant(0.0, dtype).broadcast(&with_length(shape, axis, width));
    let parts = [(before, zeros(before)?), (shape[axis], term.clone()), (after, zeros(after)?)];
    let parts: Vec<_> = parts.into_iter().filter(|(len, _)| *len > 0).map(|(_, part)| part).collect();
    if parts.is_empty() { Ok(term.clone()) } else { Term::join("pad", axis, parts) }
}

/// Complex values as real ones, with a new last axis for their two parts.
fn split_parts(what: &str, stream: &Stream, term: &Term) -> Result<Term> {
    let array = term.to_array(what, stream)?;
    let reals = array.layout.part(0)?;
    let layout = Layout::new(&[reals.shape(), &[2]].concat(), &[reals.strides(), &[1]].concat(), reals.offset())?;
    Ok(Term::array(&RawArray { dtype: array.dtype.real(), ..array.viewed(layout) }))
}

/// The inverse of that, for a new row-major array.
fn merge_parts(parts: RawArray) -> Result<RawArray> {
    let layout = Layout::row_major(&parts.shape()[..parts.layout.rank() - 1])?;
    Ok(RawArray { dtype: parts.dtype.pair(), layout, ..parts })
}
