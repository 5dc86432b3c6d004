//! Convolution and pooling by their definitions, in `f64`.

use std::ops::Range;

use super::{Convolve, Pass, Pool, PoolGrad, Windows, shape_of};
use crate::primitives::Runner;
use crate::primitives::cpu::{generate, run};
use crate::primitives::reduce::range::{SHRINK, quotient};
use crate::primitives::scan::cpu::compensated;
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

type Place = [usize; 2];

/// A dense array of four axes.
struct Images<'a> {
    values: &'a [f64],
    shape: [usize; 4],
}

impl Images<'_> {
    fn at(&self, outer: usize, channel: usize, [row, column]: Place) -> f64 {
        self.values[((outer * self.shape[1] + channel) * self.shape[2] + row) * self.shape[3] + column]
    }
}

fn places([rows, columns]: Place) -> impl Iterator<Item = Place> {
    within([0..rows, 0..columns])
}

fn within([rows, columns]: [Range<usize>; 2]) -> impl Iterator<Item = Place> {
    rows.flat_map(move |row| columns.clone().map(move |column| [row, column]))
}

impl Windows {
    /// The input's place under a window's tap, unless that is padding.
    fn under(&self, window: Place, tap: Place) -> Option<Place> {
        let along = |axis: usize| {
            let padded = window[axis] * self.how.stride[axis] + tap[axis] * self.how.dilation[axis];
            padded.checked_sub(self.how.padding[axis]).filter(|&place| place < self.input[axis])
        };
        Some([along(0)?, along(1)?])
    }

    /// The window whose tap is over a place of the input, if one is.
    fn over(&self, place: Place, tap: Place) -> Option<Place> {
        let along = |axis: usize| {
            let start = (place[axis] + self.how.padding[axis]).checked_sub(tap[axis] * self.how.dilation[axis])?;
            Some(start / self.how.stride[axis])
                .filter(|&window| start % self.how.stride[axis] == 0 && window < self.output[axis])
        };
        Some([along(0)?, along(1)?])
    }

    /// The places of a pooling's window that are not padding.
    fn inside(&self, window: Place) -> impl Iterator<Item = Place> {
        let span = |axis: usize| {
            let (start, padding) = (window[axis] * self.how.stride[axis], self.how.padding[axis]);
            start.saturating_sub(padding)..(start + self.size[axis] - padding).min(self.input[axis])
        };
        within([span(0), span(1)])
    }

    /// The windows of a pooling that have a place inside.
    fn covering(&self, place: Place) -> impl Iterator<Item = Place> {
        let span = |axis: usize| {
            let (padded, stride) = (place[axis] + self.how.padding[axis], self.how.stride[axis]);
            (padded + 1).saturating_sub(self.size[axis]).div_ceil(stride)..(padded / stride + 1).min(self.output[axis])
        };
        within([span(0), span(1)])
    }

    /// The first largest element's place, or the last NaN's.
    fn winner(&self, window: Place, value: impl Fn(Place) -> f64) -> Option<Place> {
        self.inside(window)
            .reduce(|best, next| if value(next) > value(best) || value(next).is_nan() { next } else { best })
    }

    fn taps(&self) -> f64 {
        self.size[0] as f64 * self.size[1] as f64
    }
}

/// The sum of some terms over a divisor, even if the sum overflows.
fn mean<Terms: Iterator<Item = f64>>(terms: impl Fn() -> Terms, divisor: f64) -> f64 {
    let sum = |scale: f64| {
        let mut state = (0.0, 0.0);
        terms().fold(0.0, |_, term| compensated(&mut state, term * scale))
    };
    quotient(sum(1.0), || sum(SHRINK), divisor)
}

/// Writes each element of `result` from its indices and the operands.
fn compute(
    stream: &Stream,
    operands: &[&RawArray],
    result: &RawArray,
    element: impl Fn(&[Images], usize, usize, Place) -> f64 + Copy + Send + Sync + 'static,
) -> Result<()> {
    let copies = operands.iter().map(|operand| stream.copied(operand, DType::F64)).collect::<Result<Vec<_>>>()?;
    let sources: Vec<_> = copies.iter().map(|copy| (copy.address(), copy.layout.len(), shape_of(copy))).collect();
    let [_, channels, rows, columns] = shape_of(result);
    stream.write_dense(result, &mut |dense| {
        let sources = sources.clone();
        generate(stream, dense, &copies.iter().map(RawArray::read).collect::<Vec<_>>(), move |positions| {
            // SAFETY: the copies are dense, and locked while this runs.
            let images = |&(address, len, shape): &_| Images { values: unsafe { run(address, 0..len) }, shape };
            let (operands, plane) = (Vec::from_iter(sources.iter().map(images)), rows * columns);
            let at =
                |i| element(&operands, i / plane / channels, i / plane % channels, [i % plane / columns, i % columns]);
            positions.map(at).collect()
        })
    })
}

pub fn convolve(stream: &Stream, &Convolve { pass, windows, arrays: [x, w, y], .. }: &Convolve) -> Result<()> {
    // In each group.
    let (inputs, outputs, batch) = (w.shape()[1], w.shape()[0] / windows.how.groups, x.shape()[0]);
    match pass {
        Pass::Forward => compute(stream, &[x, w], y, move |of, n, k, window| {
            let taps = places(windows.size).filter_map(|tap| Some((tap, windows.under(window, tap)?)));
            let terms = |(tap, place)| {
                (0..inputs).map(move |c| of[0].at(n, k / outputs * inputs + c, place) * of[1].at(k, c, tap))
            };
            taps.flat_map(terms).fold(0.0, |sum, term| sum + term)
        }),
        Pass::InputGrad => compute(stream, &[y, w], x, move |of, n, c, place| {
            let taps = places(windows.size).filter_map(|tap| Some((tap, windows.over(place, tap)?)));
            let group = c / inputs * outputs..(c / inputs + 1) * outputs;
            let terms =
                |(tap, window)| group.clone().map(move |k| of[0].at(n, k, window) * of[1].at(k, c % inputs, tap));
            taps.flat_map(terms).fold(0.0, |sum, term| sum + term)
        }),
        Pass::WeightGrad => compute(stream, &[x, y], w, move |of, k, c, tap| {
            let pairs = places(windows.output).filter_map(|window| Some((window, windows.under(window, tap)?)));
            let terms = |(window, place)| {
                (0..batch).map(move |n| of[0].at(n, k / outputs * inputs + c, place) * of[1].at(n, k, window))
            };
            pairs.flat_map(terms).fold(0.0, |sum, term| sum + term)
        }),
    }
}

pub fn pool(stream: &Stream, &Pool { takes_largest, windows, input, output }: &Pool) -> Result<()> {
    compute(stream, &[input], output, move |of, n, c, window| {
        let value = |place| of[0].at(n, c, place);
        match takes_largest {
            true => windows.winner(window, value).map_or(f64::NEG_INFINITY, value),
            false => mean(|| windows.inside(window).map(value), windows.taps()),
        }
    })
}

pub fn pool_grad(stream: &Stream, &PoolGrad { windows, input, upstream, gradient }: &PoolGrad) -> Result<()> {
    let divisor = if input.is_some() { 1.0 } else { windows.taps() };
    compute(stream, &[upstream].into_iter().chain(input).collect::<Vec<_>>(), gradient, move |of, n, c, place| {
        let counts = |window: &Place| {
            of.get(1).is_none_or(|input| windows.winner(*window, |other| input.at(n, c, other)) == Some(place))
        };
        mean(|| windows.covering(place).filter(counts).map(|window| of[0].at(n, c, window)), divisor)
    })
}
