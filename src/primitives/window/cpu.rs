//! Pads the input in the widest type of its kind, after which a window is a corner and a list of distances from it.

use std::cmp::Ordering;
use std::ops::Range;

use num_complex::Complex64;

use super::{Span, Window, stored_as};
use crate::base::layout::Dims;
use crate::primitives::Runner;
use crate::primitives::cpu::{Widest, check_room, generate, rows_of, run, scratch, with_widest};
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Scalar, Stream};

pub fn window(stream: &Stream, window: &Window) -> Result<()> {
    if window.has_passes() {
        return window.in_passes(stream);
    }
    let dtype = window.weights.unwrap_or(window.dense).dtype.widest();
    if dtype.is_float() && window.dense.dtype.is_integer() {
        return window.in_type(stream, dtype);
    }
    let padded = &with_widest!(dtype, T => padded::<T>(stream, window))?;
    match (window.weights, dtype) {
        (Some(weights), _) => with_widest!(dtype, T => sums::<T>(stream, window, padded, weights)),
        (None, DType::I64) => ranks(stream, window, padded, i64::cmp),
        (None, DType::U64) => ranks(stream, window, padded, u64::cmp),
        (None, _) => ranks(stream, window, padded, f64::total_cmp),
    }
}

/// One for every axis; the others have windows of one element.
fn all_spans(window: &Window) -> Vec<Span> {
    let mut spans: Vec<_> =
        window.job.shape.iter().enumerate().map(|(axis, &len)| Span::centred(axis, 1, len)).collect();
    window.spans.iter().for_each(|span| spans[span.axis] = *span);
    spans
}

fn padded<T: Element>(stream: &Stream, window: &Window) -> Result<RawArray> {
    let (input, spans) = (stored_as(stream, window.job, T::DTYPE)?, all_spans(window));
    let shape: Dims = spans.iter().map(Span::padded_len).collect();
    if shape[..] == *input.shape() && spans.iter().all(|span| span.before == 0) {
        return Ok(input);
    }
    let (padded, address, layout) = (stream.array(&shape, T::DTYPE)?, input.address(), input.layout);
    let (extension, fill, last) = (window.extension, window.fill.to::<T>(), shape.len() - 1);
    let block = move |positions: Range<usize>| {
        // SAFETY: the input is dense, and locked while this runs.
        let elements = unsafe { run::<T>(address, 0..layout.len()) };
        let source_of = |axis: usize, index: usize| {
            extension.source_of(index as isize - spans[axis].before as isize, layout.shape()[axis])
        };
        let mut values = Vec::with_capacity(positions.len());
        for (mut row, columns) in rows_of(positions, shape[last]) {
            let start = (0..last).rev().try_fold(0, |start, axis| {
                let source = source_of(axis, row % shape[axis])?;
                row /= shape[axis];
                Some(start + source * layout.strides()[axis] as usize)
            });
            let element = |column| Some(elements[start? + source_of(last, column)?]);
            values.extend(columns.map(|column| element(column).unwrap_or(fill)));
        }
        values
    };
    generate(stream, &padded, &[input.read()], block).map(|()| padded)
}

/// Where the windows lie in the padded input.
struct Places {
    spans: Vec<Span>,
    strides: Dims,
    /// From a window's corner to each of its elements, in row-major order.
    taps: Vec<usize>,
}

impl Places {
    fn new(window: &Window, padded: &RawArray) -> Result<Places> {
        let strides: Dims = padded.layout.strides().iter().map(|&stride| stride as usize).collect();
        let distance = |tap: usize| {
            let inward = |(rest, distance): (usize, usize), span: &Span| {
                (rest / span.size, distance + rest % span.size * strides[span.axis])
            };
            window.spans.iter().rfold((tap, 0), inward).1
        };
        let mut taps = scratch(window.taps())?;
        taps.extend((0..window.taps()).map(distance));
        Ok(Places { spans: all_spans(window), strides, taps })
    }

    /// The corners of some outputs, row by row: the first one, and how many there are.
    fn rows(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let (last, others) = self.spans.split_last().expect("a window has an axis");
        rows_of(positions, last.outputs).map(move |(row, columns)| {
            let inward = |(rest, corner): (usize, usize), span: &Span| {
                (rest / span.outputs, corner + rest % span.outputs * span.step * self.strides[span.axis])
            };
            (others.iter().rfold((row, columns.start * last.step), inward).1, columns.len())
        })
    }

    /// From one corner of a row to the next.
    fn step(&self) -> usize {
        self.spans[self.spans.len() - 1].step
    }
}

fn sums<T: Widest>(stream: &Stream, window: &Window, padded: &RawArray, weights: &RawArray) -> Result<()> {
    let (places, weights) = (Places::new(window, padded)?, stream.copied(weights, T::DTYPE)?);
    let (address, len, weights_at) = (padded.address(), padded.layout.len(), weights.address());
    let earlier = window.mends().then(|| stream.copied(window.dense, T::DTYPE)).transpose()?;
    let reads: Vec<_> = [padded, &weights].into_iter().chain(&earlier).map(RawArray::read).collect();
    let earlier_at = earlier.as_ref().map(RawArray::address);
    generate(stream, window.dense, &reads, move |positions| {
        // SAFETY: the copy is dense, and locked while this runs.
        let earlier = earlier_at.map(|address| unsafe { run::<T>(address, positions.clone()) });
        if let Some(sums) =
            earlier.filter(|sums| sums.iter().all(|&sum| Scalar::from(sum).to::<Complex64>().is_finite()))
        {
            return sums.to_vec();
        }
        // SAFETY: both arrays are dense, and locked while this runs.
        let (elements, weights) = unsafe { (run::<T>(address, 0..len), run::<T>(weights_at, 0..places.taps.len())) };
        let (mut sums, mut done) = (vec![T::default(); positions.len()], 0);
        for (corner, count) in places.rows(positions) {
            for (&tap, &weight) in places.taps.iter().zip(weights) {
                let (sums, elements) = (sums[done..done + count].iter_mut(), elements[corner + tap..].iter());
                let add = |(sum, element): (&mut T, &T)| *sum = sum.plus(element.times(weight));
                // Only the first form is vectorised.
                match places.step() {
                    1 => sums.zip(elements).for_each(add),
                    step => sums.zip(elements.step_by(step)).for_each(add),
                }
            }
            done += count;
        }
        sums
    })
}

fn ranks<T: Element + PartialOrd>(
    stream: &Stream,
    window: &Window,
    padded: &RawArray,
    order: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
) -> Result<()> {
    let (places, rank) = (Places::new(window, padded)?, window.rank());
    let (address, len) = (padded.address(), padded.layout.len());
    check_room(window.taps() * size_of::<T>(), window.dense.layout.len())?;
    generate(stream, window.dense, &[padded.read()], move |positions| {
        // SAFETY: the array is dense, and locked while this runs.
        let (elements, mut own) = (unsafe { run::<T>(address, 0..len) }, Vec::new());
        let select = |corner: usize| {
            own.clear();
            own.extend(places.taps.iter().map(|tap| elements[corner + tap]));
            let nan = own.iter().copied().find(|element| element.partial_cmp(element).is_none());
            nan.unwrap_or_else(|| *own.select_nth_unstable_by(rank, &order).1)
        };
        places.rows(positions).flat_map(|(corner, count)| corner..corner + count).map(select).collect()
    })
}
