//! Sends long filters through the FFT. That spreads a NaN or an overflow over a whole block, so the results that are not
//! finite are then summed directly.

use super::overlap_save::correlate_among_zeros;
use crate::expression::{Term, with_job};
use crate::primitives::Runner;
use crate::primitives::map::Job;
use crate::primitives::window::{Span, Statistic, Window};
use crate::routines::filters::Filter;
use crate::routines::{patterns, rearrange};
use crate::runtime::RawArray;
use crate::{Padding, Result, Stream};

/// The FFT costs about as much as this many products for each element of the padded input: along one axis in single
/// precision, along two axes, and otherwise.
const PRODUCTS_FOR_EACH_ELEMENT: [f64; 3] = [288.0, 960.0, 480.0];
/// Fewer products take less time than the FFT's launches.
const MIN_PRODUCTS: f64 = (1 << 28) as f64;

/// Whether the FFT is the quicker way to correlate along these spans, which have steps of one.
pub fn suits(input: &Term, spans: &[Span]) -> Result<bool> {
    let shape = input.shape()?;
    if !input.dtype()?.is_inexact() || shape.contains(&0) {
        return Ok(false);
    }
    let is_batch = |axis: &usize| spans.iter().all(|span| span.axis != *axis);
    let batch: f64 = (0..shape.len()).filter(is_batch).map(|axis| shape[axis] as f64).product();
    let products = spans.iter().fold(batch, |count, span| count * span.outputs as f64 * span.size as f64);
    let elements = spans.iter().fold(batch, |count, span| count * span.padded_len() as f64);
    let [line, plane, other] = PRODUCTS_FOR_EACH_ELEMENT;
    let cost = match spans.iter().filter(|span| span.size > 1).count() {
        1 if input.dtype()?.real().size() < 8 => line,
        2 if !input.dtype()?.is_complex() => plane,
        _ => other,
    };
    Ok(products >= MIN_PRODUCTS.max(cost * elements))
}

/// The weights have the input's type, and an axis for each span.
pub fn correlate(filter: Filter, stream: &Stream, spans: &[Span], weights: &Term) -> Result<RawArray> {
    let (Filter { what, input, padding }, shape, dtype) = (filter, filter.input.shape()?, filter.input.dtype()?);
    let (extension, fill) = padding.parts(what, dtype)?;
    let weights = stream.contiguous(&weights.to_array(what, stream)?)?;
    let shaped = |shape: &[usize]| weights.layout.reshape(shape).map(|layout| weights.viewed(layout));

    let (mut covered, mut widths, mut sizes) = (input.clone(), vec![[0; 2]; shape.len()], vec![1; shape.len()]);
    for span in spans {
        let (reach, len) = (span.padded_len() - span.before, shape[span.axis]);
        covered = covered.sliced(span.axis, (..reach.min(len)).into())?;
        widths[span.axis] = [span.before, reach.saturating_sub(len)];
        sizes[span.axis] = span.size;
    }
    let (padded, zeros) = match padding {
        Padding::Constant(value) if value.is_zero() => (covered, widths),
        Padding::Constant(value) => (rearrange::pad(&covered, &widths, value)?, vec![[0; 2]; shape.len()]),
        Padding::Border(border) => (patterns::pad(&covered, &widths, border)?, vec![[0; 2]; shape.len()]),
    };
    let dense = correlate_among_zeros(stream, &padded, &zeros, &Term::array(&shaped(&sizes)?))?;

    let vector = stream.copied(&shaped(&[weights.layout.len()])?, dtype.wide())?;
    let (statistic, weights) = (Statistic::MendedSum, Some(&vector));
    let mend = |job: &Job| stream.apply(&Window { job, spans, statistic, weights, extension, fill, dense: &dense });
    with_job(what, stream, shape, &[input], &mend).map(|()| dense)
}
