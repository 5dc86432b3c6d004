//! Reductions: pairwise, in the widest type of the elements' kind, and the same for any number of threads.
//!
//! Lines whose intermediate results leave the range are folded again, scaled.

use std::ops::Range;

use num_complex::Complex64;

use super::range::{LEAST_SQUARES, Parts, SHRINK, Unbounded, power_of_two, quotient};
use crate::base::layout::{AxisSet, Walk};
use crate::base::parallel;
use crate::primitives::cpu::{Widest, run};
use crate::primitives::map::cpu::{BLOCK, Evaluator, Registers};
use crate::primitives::map::{Job, functions};
use crate::primitives::vector::vectorised;
use crate::runtime::RawArray;
use crate::{DType, Element, Reduction, Result, Stream};

/// The most rows that are merged one after another, which keeps the error that of a pairwise sum.
const RUN: usize = 16;
/// Brings the squares of the smallest numbers into range; its reciprocal, those of the largest.
const GROW: f64 = power_of_two(600);

/// A job seen as a matrix of lines: one for each result, with the reduced elements along it.
struct Lines {
    evaluator: Evaluator,
    count: usize,
    length: usize,
    /// Of an element, as the evaluator gives it.
    width: usize,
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
    let lines =
        Lines { evaluator: Evaluator::new(job, walk.merged()), count, length, width: dtype_read.size(), are_rows };

    let (out, result) = (dense.address(), dense.dtype);
    stream.submit(&job.accesses(std::slice::from_ref(dense)), move |_| {
        lines.reduce(reduction, dtype_read, (out, result));
        Ok(())
    })
}

/// Where the dense results go, and their type.
type Output = (usize, DType);

impl Lines {
    /// The elements come as `dtype`.
    fn reduce(&self, reduction: Reduction, dtype: DType, out: Output) {
        /// Evaluates `$body` with `$widen` as the function that takes an element to `f64` or its complex type.
        macro_rules! inexact {
            (|$widen:ident| $body:expr) => {
                match dtype {
                    DType::F32 => {
                        let $widen = |x: f32| f64::from(x);
                        $body
                    }
                    DType::F64 => {
                        let $widen = |x: f64| x;
                        $body
                    }
                    _ => {
                        let $widen = |z: Complex64| z;
                        $body
                    }
                }
            };
        }
        use Reduction::*;
        let divisor = reduction.divisor(self.length);
        match (reduction, dtype) {
            // Wrapping gives the same bits with and without a sign.
            (Sum, DType::I64 | DType::U64) => self.fold(out, |x: u64, _| x, u64::plus, |total| total),
            (Prod, DType::I64 | DType::U64) => self.fold(out, |x: u64, _| x, u64::times, |product| product),
            (Sum | Mean, _) => inexact!(|widen| self.each_tile(out, |tile| tile.sums(widen, divisor))),
            (Prod, _) => inexact!(|widen| self.each_tile(out, |tile| tile.products(widen))),
            (Var { .. } | Std { .. } | Norm, _) => inexact!(|widen| self.squares(reduction, out, widen)),
            (Min | Max | ArgMin | ArgMax | Any | All, _) => match dtype {
                DType::I64 => self.extreme(reduction, out, i64::min, i64::max),
                DType::U64 => self.extreme(reduction, out, u64::min, u64::max),
                DType::F32 => self.extreme::<f32>(reduction, out, functions::minimum, functions::maximum),
                _ => self.extreme::<f64>(reduction, out, functions::minimum, functions::maximum),
            },
        }
    }

    /// A norm, a variance or a deviation.
    fn squares<In: Element, T: Parts>(&self, reduction: Reduction, out: Output, widen: impl Widen<In, T>) {
        let divisor = reduction.divisor(self.length);
        self.each_tile(out, |tile| {
            let totals = in_range(In::DTYPE == DType::F32, |scale| match reduction {
                Reduction::Norm => tile.fold(|x, _| (widen(x) * scale).squared_magnitude(), f64::plus),
                _ => tile.deviations(widen, scale),
            });
            let finish = |(total, scale): (f64, f64)| match reduction {
                Reduction::Var { .. } => total / divisor / scale / scale,
                _ => (total / divisor).sqrt() / scale,
            };
            totals.into_iter().map(finish).collect()
        });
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

    /// `lift` gets an element and its place on its line.
    fn fold<T: Element, P: Copy + Send, O: Element>(
        &self,
        out: Output,
        lift: impl Fn(T, usize) -> P + Sync,
        merge: impl Fn(P, P) -> P + Sync,
        finish: impl Fn(P) -> O + Sync,
    ) {
        self.each_tile(out, |tile| tile.fold(&lift, &merge).into_iter().map(&finish).collect());
    }

    /// Writes the results that `reduce` gives for each tile's lines.
    fn each_tile<O: Element>(&self, (out, dtype): Output, reduce: impl Fn(&mut Tile) -> Vec<O> + Sync) {
        let cast = functions::cast(O::DTYPE, dtype);
        let tile = if self.are_rows { (BLOCK / self.length).max(1) } else { self.count.min(4 * BLOCK) };
        parallel::for_each_range(self.count.div_ceil(tile), tile.saturating_mul(self.length), &|tiles| {
            let mut registers = self.evaluator.registers();
            for lines in tiles.map(|i| i * tile..self.count.min((i + 1) * tile)) {
                let results = reduce(&mut Tile { all: self, lines: lines.clone(), registers: &mut registers });
                cast((out + lines.start * dtype.size()) as _, &[results[..lines.len()].as_ptr().cast()], lines.len());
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

        assert_eq!(size_of::<T>(), self.width, "the elements come widened");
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

/// Turns an element as it is read into the type of the arithmetic.
trait Widen<In, T>: Fn(In) -> T + Sync + Copy {}
impl<In, T, F: Fn(In) -> T + Sync + Copy> Widen<In, T> for F {}

/// Some lines that are reduced together.
struct Tile<'a> {
    all: &'a Lines,
    lines: Range<usize>,
    registers: &'a mut Registers,
}

impl Tile<'_> {
    fn fold<T: Element, P: Copy + Send>(
        &mut self,
        lift: impl Fn(T, usize) -> P + Sync,
        merge: impl Fn(P, P) -> P + Sync,
    ) -> Vec<P> {
        self.all.partials(self.registers, &self.lines, 0..self.all.length, &lift, &merge)
    }

    fn sums<In: Element, T: Parts>(&mut self, widen: impl Widen<In, T>, divisor: f64) -> Vec<T> {
        let mut sums = self.fold(|x, _| widen(x), T::plus);
        if In::DTYPE == DType::F32 || sums.iter().all(|sum| sum.size().is_finite()) {
            sums.iter_mut().for_each(|sum| *sum = sum.zip_parts(*sum, |part, _| part / divisor));
        } else {
            for (sum, shrunk) in sums.iter_mut().zip(self.fold(|x, _| widen(x) * SHRINK, T::plus)) {
                *sum = sum.zip_parts(shrunk, |plain, shrunk| quotient(plain, || shrunk, divisor));
            }
        }
        sums
    }

    fn products<In: Element, T: Parts>(&mut self, widen: impl Widen<In, T>) -> Vec<T> {
        // An underflow is marked with NaN, so that it lasts as an overflow does.
        let times = |a: T, b: T| {
            let underflows = (a.times(b).size() < f64::MIN_POSITIVE) & (a.size() != 0.0) & (b.size() != 0.0);
            if underflows { f64::NAN.cast() } else { a.times(b) }
        };
        let mut products = self.fold(|x, _| widen(x), times);
        if products.iter().any(|product| !product.size().is_finite()) {
            let again = self.fold(|x, _| Unbounded::new(widen(x)), Unbounded::times);
            for (product, again) in products.iter_mut().zip(again).filter(|pair| !pair.0.size().is_finite()) {
                *product = again.value();
            }
        }
        products
    }

    /// The sums of the squared deviations of the elements times `scale`, by Chan's pairwise update.
    fn deviations<In: Element, T: Parts>(&mut self, widen: impl Widen<In, T>, scale: f64) -> Vec<f64> {
        // Data shrinks before it is subtracted, and grows afterwards, so that neither overflows.
        let (shrink, grow) = (scale.min(1.0), scale.max(1.0));
        // Zero, unless the element is infinite or NaN.
        let own_deviation = |x: T| (x * 0.0).squared_magnitude();
        if In::DTYPE == DType::F32 {
            // A mean in `f64` has bits and range to spare.
            let merge = |(count, mean, deviations): (f64, T, f64), b: (f64, T, f64)| {
                let (share, gap) = (b.0 / (count + b.0), b.1 - mean);
                (count + b.0, mean + gap * share, deviations + b.2 + gap.squared_magnitude() * (count * share))
            };
            let partials = self.fold(|x, _| (1.0, widen(x), own_deviation(widen(x))), merge);
            return partials.into_iter().map(|(_, _, deviations)| deviations).collect();
        }
        let lift = |x: T| Moments { count: 1.0, pivot: x * shrink, offset: 0.0.cast(), deviations: own_deviation(x) };
        let merge = |a: Moments<T>, b: Moments<T>| {
            let (count, gap) = (a.count + b.count, (b.pivot - a.pivot) + (b.offset - a.offset));
            let share = b.count / count;
            let step = a.offset + gap * share;
            let pivot = a.pivot + step;
            let deviations = a.deviations + b.deviations + (gap * grow).squared_magnitude() * (a.count * share);
            Moments { count, pivot, offset: step - (pivot - a.pivot), deviations }
        };
        self.fold(|x, _| lift(widen(x)), merge).into_iter().map(|moments| moments.deviations).collect()
    }
}

/// The mean is `pivot + offset`: rounded to one number, it would blur data far from zero.
#[derive(Clone, Copy)]
struct Moments<T> {
    count: f64,
    pivot: T,
    offset: T,
    deviations: f64,
}

/// Each line's sum of squares, with the scale that keeps it in range. `squares` gives them all for one scale.
/// The squares of narrow floats cannot leave the range.
fn in_range(is_narrow: bool, mut squares: impl FnMut(f64) -> Vec<f64>) -> Vec<(f64, f64)> {
    let mut totals: Vec<_> = squares(1.0).into_iter().map(|total| (total, 1.0)).collect();
    let wanted = |total: f64| match total {
        _ if is_narrow => 1.0,
        ..LEAST_SQUARES => GROW,
        ..f64::INFINITY => 1.0,
        _ => GROW.recip(),
    };
    for scale in [GROW, GROW.recip()] {
        let is_due = |&(total, own): &(f64, f64)| own == 1.0 && wanted(total) == scale;
        if totals.iter().any(is_due) {
            let due = totals.iter_mut().zip(squares(scale)).filter(|(total, _)| is_due(total));
            due.for_each(|(total, again)| *total = (again, scale));
        }
    }
    totals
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
