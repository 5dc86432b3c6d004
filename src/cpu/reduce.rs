//! Reductions: pairwise, in the widest type of the elements' kind, and the same for any number of threads.

use std::ops::Range;

use num_complex::Complex64;

use super::evaluate::{BLOCK, Evaluator, Registers};
use super::{Widest, functions, run, with_widest};
use crate::layout::Walk;
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Stream, parallel};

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
    let job = &if dtype == dtype.widest() { job.clone() } else { job.clone().cast(dtype.widest()) };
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
        lines.reduce(reduction, dtype, (out, result));
        Ok(())
    })
}

/// Where the dense results go, and their type.
type Output = (usize, DType);

impl Lines {
    fn reduce(&self, reduction: Reduction, dtype: DType, out: Output) {
        use Reduction::*;
        let divisor = reduction.divisor(self.length);
        match reduction {
            Sum => with_widest!(dtype, T => self.fold(out, |x: T, _| x, T::plus, |total| total)),
            Prod => with_widest!(dtype, T => self.fold(out, |x: T, _| x, T::times, |product| product)),
            Mean if dtype.is_complex() => self.fold(out, |x: Complex64, _| x, Widest::plus, |total| total / divisor),
            Mean => self.fold(out, |x: f64, _| x, Widest::plus, |total| total / divisor),
            Var { .. } | Std { .. } if dtype.is_complex() => self.variance(reduction, out, |z: Complex64| z.norm_sqr()),
            Var { .. } | Std { .. } => self.variance(reduction, out, |x: f64| x * x),
            Norm if dtype.is_complex() => self.fold(out, |z: Complex64, _| hypot(z.re, z.im), hypot, |norm| norm),
            Norm if dtype == DType::F64 => self.fold(out, |x: f64, _| x.abs(), hypot, |norm| norm),
            // The square of a narrower float cannot leave f64's range.
            Norm => self.fold(out, |x: f64, _| x * x, Widest::plus, f64::sqrt),
            SoftmaxLine { takes_logarithm } => self.fold(
                out,
                |x: f64, _| Complex64::new(x, 1.0),
                merge_exponentials,
                |line| {
                    // An infinite element leaves its whole line undefined.
                    let total = if line.re.is_finite() { line.im } else { f64::NAN };
                    Complex64::new(line.re, if takes_logarithm { total.ln() } else { total.recip() })
                },
            ),
            _ if dtype.is_float() => self.extreme::<f64>(reduction, out, functions::minimum, functions::maximum),
            _ if dtype.widest() == DType::I64 => self.extreme(reduction, out, i64::min, i64::max),
            _ => self.extreme(reduction, out, u64::min, u64::max),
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
    fn variance<T>(&self, reduction: Reduction, out: Output, squared: impl Fn(T) -> f64 + Sync)
    where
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
            |x: T, _| (1.0, x, deviation(x)),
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
        let tile = if self.are_rows { (BLOCK / self.length).max(1) } else { self.count.min(BLOCK) };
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
        if size > BLOCK {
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
            // SAFETY: the arrays are locked, and the one result is a block of the widest type.
            unsafe {
                self.evaluator
                    .evaluate(registers, range)
                    .next()
                    .map_or(&[][..], |values| run::<T>(values as usize, 0..len))
            }
        };
        let mut partials = Vec::with_capacity(size);
        if self.are_rows {
            let first = lines.start * self.length + stretch.start;
            for (done, row) in evaluate(first..first + size).chunks(stretch.len()).enumerate() {
                partials.extend(row.iter().enumerate().map(|(i, &x)| lift(x, stretch.start + i)));
                merge_rows(&mut partials[done..], 1, merge);
                partials.truncate(done + 1);
            }
        } else {
            // Neighbouring rows are neighbouring positions only if the tile has every line.
            let together = if lines.len() == self.count { stretch.len() } else { 1 };
            for top in stretch.step_by(together) {
                let first = top * self.count + lines.start;
                for (i, row) in evaluate(first..first + together * lines.len()).chunks(lines.len()).enumerate() {
                    partials.extend(row.iter().map(|&x| lift(x, top + i)));
                }
            }
            merge_rows(&mut partials, lines.len(), merge);
            partials.truncate(lines.len());
        }
        partials
    }
}

/// Merges the rows of a dense matrix pairwise, into its first.
#[inline]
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

/// Each side is a largest element and the sum of `exp(element - largest)`.
fn merge_exponentials(a: Complex64, b: Complex64) -> Complex64 {
    let (high, low) = if a.re > b.re { (a, b) } else { (b, a) };
    Complex64::new(high.re, high.im + low.im * if low.re == high.re { 1.0 } else { (low.re - high.re).exp() })
}
