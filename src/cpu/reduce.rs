//! Reductions: pairwise, in the widest type of the elements' kind, and the same for any number of threads.

use std::ops::Range;

use num_complex::Complex64;

use super::evaluate::{BLOCK, Evaluator, Registers};
use super::vector::vectorised;
use super::{Widest, functions, run};
use crate::layout::Walk;
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Stream, parallel};

/// The most rows that are merged one after another, which keeps the error that of a pairwise sum.
const RUN: usize = 16;

/// A job seen as a matrix of lines: one for each result, with the reduced elements along it.
struct Lines {
    evaluator: Evaluator,
    count: usize,
    length: usize,
    /// Whether the evaluator's positions run along a line first, or across the lines first.
    are_rows: bool,
}

pub fn reduce(stream: &Stream, reduction: Reduction, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<()> {
    let dtype = job.dtype(job.results[0]);
    // A pass that only widens would take as long as the sum.
    let dtype_read = if dtype.wide() == DType::F32 { DType::F32 } else { dtype.widest() };
    let job = &if dtype == dtype_read { job.clone() } else { job.clone().cast(dtype_read) };
    let (mut along, across) =
        (Walk::new(&axes.mask(job.shape), job.tracks()), Walk::new(&axes.complement().mask(job.shape), job.tracks()));
    if !matches!(reduction, Reduction::ArgMin | Reduction::ArgMax) {
        along.axes.sort_by_key(|axis| axis.strides[0].unsigned_abs());
    }
    let closest = |walk: &Walk| walk.axes.first().map_or(usize::MAX, |axis| axis.strides[0].unsigned_abs());
    let (count, length, are_rows) = (across.count(), along.count(), closest(&along) < closest(&across));
    let (mut walk, outer) = if are_rows { (along, across) } else { (across, along) };
    walk.axes.extend(outer.axes);
    let lines = Lines { evaluator: Evaluator::new(job, walk.merged()), count, length, are_rows };

    let (out, result) = (dense.address(), dense.dtype);
    stream.submit(&job.accesses(std::slice::from_ref(dense)), move |_| {
        match dtype_read {
            DType::F32 => lines.reduce_real::<f32>(reduction, (out, result)),
            DType::F64 => lines.reduce_real::<f64>(reduction, (out, result)),
            DType::I64 => lines.reduce_integer::<i64>(reduction, (out, result)),
            DType::U64 => lines.reduce_integer::<u64>(reduction, (out, result)),
            _ => lines.reduce_complex(reduction, (out, result)),
        }
        Ok(())
    })
}

/// Where the dense results go, and their type.
type Output = (usize, DType);

impl Lines {
    fn reduce_integer<T: Widest + Ord>(&self, reduction: Reduction, out: Output) {
        match reduction {
            Reduction::Sum => self.fold(out, |x: T, _| x, T::plus, |total| total),
            Reduction::Prod => self.fold(out, |x: T, _| x, T::times, |product| product),
            _ => self.extreme(reduction, out, T::min, T::max),
        }
    }

    fn reduce_real<T: Element + num_traits::Float>(&self, reduction: Reduction, out: Output) {
        use Reduction::*;
        let (wide, divisor) = (|x: T, _| x.cast::<f64>(), reduction.divisor(self.length));
        match reduction {
            Sum | Mean => self.fold(out, wide, f64::plus, |total| total / divisor),
            Prod => self.fold(out, wide, f64::times, |product| product),
            Var { .. } | Std { .. } => self.variance(reduction, out, T::cast, |x: f64| x * x),
            Norm if T::DTYPE == DType::F64 => self.fold(out, |x: f64, _| x.abs(), hypot, |norm| norm),
            // The square of a narrower float cannot leave f64's range.
            Norm => self.fold(out, |x: T, _| x.cast::<f64>().powi(2), f64::plus, f64::sqrt),
            SoftmaxLine { .. } => unreachable!("the CPU computes a softmax by its definition"),
            _ => self.extreme::<T>(reduction, out, functions::minimum, functions::maximum),
        }
    }

    fn reduce_complex(&self, reduction: Reduction, out: Output) {
        let divisor = reduction.divisor(self.length);
        match reduction {
            Reduction::Sum | Reduction::Mean => {
                self.fold(out, |z: Complex64, _| z, Widest::plus, |total| total / divisor)
            }
            Reduction::Prod => self.fold(out, |z: Complex64, _| z, Widest::times, |product| product),
            Reduction::Norm => self.fold(out, |z: Complex64, _| hypot(z.re, z.im), hypot, |norm| norm),
            _ => self.variance(reduction, out, |z: Complex64| z, |z| z.norm_sqr()),
        }
    }

    fn extreme<T: Element + PartialOrd>(
        &self,
        reduction: Reduction,
        out: Output,
        min: impl Fn(T, T) -> T + Sync,
        max: impl Fn(T, T) -> T + Sync,
    ) {
        let seeks_smallest = reduction.seeks_smallest();
        let first_best = |a: (T, usize), b: (T, usize)| {
            let (first, second) = if a.1 < b.1 { (a, b) } else { (b, a) };
            let is_nan = |x: T| x.partial_cmp(&x).is_none();
            let beats = if seeks_smallest { second.0 < first.0 } else { second.0 > first.0 };
            if beats || (is_nan(second.0) && !is_nan(first.0)) { second } else { first }
        };
        match reduction {
            Reduction::ArgMin | Reduction::ArgMax => {
                self.fold(out, |x, index| (x, index), first_best, |best| best.1 as i64)
            }
            _ if seeks_smallest => self.fold(out, |x, _| x, min, |best| best),
            _ => self.fold(out, |x, _| x, max, |best| best),
        }
    }

    /// Chan's pairwise update of the count, the mean and the sum of squared deviations.
    fn variance<In: Element, T>(
        &self,
        reduction: Reduction,
        out: Output,
        widen: impl Fn(In) -> T + Sync,
        squared: impl Fn(T) -> f64 + Sync,
    ) where
        T: crate::Inexact + std::ops::Mul<f64, Output = T>,
    {
        let merge = |a: (f64, T, f64), b: (f64, T, f64)| {
            let (share, gap) = (b.0 / (a.0 + b.0), b.1 - a.1);
            (a.0 + b.0, a.1 + gap * share, a.2 + b.2 + squared(gap) * (a.0 * share))
        };
        // Zero, unless the element is infinite or NaN.
        let deviation = |x: T| squared(x * 0.0);
        self.fold(
            out,
            |x: In, _| (1.0, widen(x), deviation(widen(x))),
            merge,
            |(_, _, deviations)| {
                let variance = deviations / reduction.divisor(self.length);
                if matches!(reduction, Reduction::Std { .. }) { variance.sqrt() } else { variance }
            },
        );
    }

    /// `lift` gets an element and its place on its line.
    fn fold<T: Element, P: Copy + Send, O: Element>(
        &self,
        (out, dtype): Output,
        lift: impl Fn(T, usize) -> P + Sync,
        merge: impl Fn(P, P) -> P + Sync,
        finish: impl Fn(P) -> O + Sync,
    ) {
        let cast = functions::cast(O::DTYPE, dtype);
        let tile = if self.are_rows { (BLOCK / self.length).max(1) } else { self.count.min(4 * BLOCK) };
        parallel::for_each_range(self.count.div_ceil(tile), tile.saturating_mul(self.length), &|tiles| {
            let mut registers = self.evaluator.registers();
            for lines in tiles.map(|i| i * tile..self.count.min((i + 1) * tile)) {
                let partials = self.partials(&mut registers, &lines, 0..self.length, &lift, &merge);
                let results: Vec<O> = partials.into_iter().map(&finish).collect();
                cast((out + lines.start * dtype.size()) as _, &[results.as_ptr().cast()], lines.len());
            }
        });
    }

    /// One partial result for each of some lines, over a stretch of them.
    fn partials<T: Element, P: Copy + Send>(
        &self,
        registers: &mut Registers,
        lines: &Range<usize>,
        stretch: Range<usize>,
        lift: &(impl Fn(T, usize) -> P + Sync),
        merge: &(impl Fn(P, P) -> P + Sync),
    ) -> Vec<P> {
        let size = lines.len().saturating_mul(stretch.len());
        let is_narrow = lines.len() == self.count && lines.len() < BLOCK / RUN;
        let is_too_long = if self.are_rows || is_narrow { size > BLOCK } else { stretch.len() > RUN };
        if is_too_long {
            let middle = stretch.start + stretch.len().next_power_of_two() / 2;
            let (first, second) = (stretch.start..middle, middle..stretch.end);
            let (mut first, second) = if size > 4 * parallel::GRAIN {
                let apart = |half| self.partials(&mut self.evaluator.registers(), lines, half, lift, merge);
                parallel::join(|| apart(first), || apart(second))
            } else {
                (
                    self.partials(registers, lines, first, lift, merge),
                    self.partials(registers, lines, second, lift, merge),
                )
            };
            first.iter_mut().zip(second).for_each(|(a, b)| *a = merge(*a, b));
            return first;
        }

        let mut evaluate = |range: Range<usize>| {
            let len = range.len();
            // SAFETY: the arrays are locked, and the one result is a block of `T`.
            unsafe {
                self.evaluator
                    .evaluate(registers, range)
                    .next()
                    .map_or(&[][..], |values| run::<T>(values as usize, 0..len))
            }
        };
        let mut partials = Vec::with_capacity(size.min(BLOCK));
        vectorised(
            #[inline(always)]
            || {
                if self.are_rows {
                    let first = lines.start * self.length + stretch.start;
                    for (done, line) in evaluate(first..first + size).chunks(stretch.len()).enumerate() {
                        for (row, values) in line.chunks(BLOCK / RUN).enumerate() {
                            let start = stretch.start + row * (BLOCK / RUN);
                            add_row(
                                &mut partials,
                                done,
                                values.iter().enumerate().map(|(i, &x)| lift(x, start + i)),
                                merge,
                            );
                        }
                        merge_rows(&mut partials[done..], 1, merge);
                        partials.truncate(done + 1);
                    }
                } else if is_narrow {
                    // Narrow rows, which here are neighbouring positions.
                    let rows = evaluate(stretch.start * self.count..stretch.end * self.count).chunks(self.count);
                    for (row, index) in rows.zip(stretch) {
                        partials.extend(row.iter().map(|&x| lift(x, index)));
                    }
                    merge_rows(&mut partials, lines.len(), merge);
                    partials.truncate(lines.len());
                } else {
                    for (index, left) in
                        stretch.flat_map(|index| lines.clone().step_by(BLOCK).map(move |left| (index, left)))
                    {
                        let values =
                            evaluate(index * self.count + left..index * self.count + lines.end.min(left + BLOCK));
                        add_row(&mut partials, left - lines.start, values.iter().map(|&x| lift(x, index)), merge);
                    }
                }
            },
        );
        partials
    }
}

/// Merges a row into the partial results from `start` on, or makes it those if there are none yet.
#[inline(always)]
fn add_row<P: Copy>(partials: &mut Vec<P>, start: usize, row: impl Iterator<Item = P>, merge: &impl Fn(P, P) -> P) {
    if partials.len() == start {
        return partials.extend(row);
    }
    for (partial, next) in partials[start..].iter_mut().zip(row) {
        *partial = merge(*partial, next);
    }
}

/// Merges the rows of a dense matrix pairwise, into its first.
#[inline(always)]
fn merge_rows<P: Copy>(matrix: &mut [P], width: usize, merge: &impl Fn(P, P) -> P) {
    let mut rows = matrix.len() / width;
    while rows > 1 {
        let (upper, lower) = matrix[..rows * width].split_at_mut(rows.div_ceil(2) * width);
        upper.iter_mut().zip(lower).for_each(|(a, b)| *a = merge(*a, *b));
        rows = rows.div_ceil(2);
    }
}

/// Unlike `f64::hypot`, lets NaN win over infinity, as it does in a sum of squares.
fn hypot(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { a.hypot(b) }
}
