//! Plans the kernels of `cuda/reduce.cuh`.
//!
//! One launch reduces along one line. Further reduced axes, and the chunks of a long line, leave partial
//! results, which more launches merge. The plan follows from the layouts and the card alone.

use std::slice::from_ref;

use super::catalog::Prebuilt;
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use super::map::or_without_nvrtc;
use super::map_plan::mode_of;
use super::source::{ANY_RANK, Mode, Pattern, Reducer};
use super::{context, fused, prebuilt};
use crate::driver::Function;
use crate::layout::{Axis, MAX_RANK, Track, Walk};
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{DType, Layout, Result, Stream};

/// `BATCH` in `cuda/reduce.cuh`, and `SHORT_PACKS` in `cuda/reduce_short.cuh`.
const BATCH: usize = 4;
/// The most batches that a thread adds one after another, which keeps the error that of a pairwise sum.
const MAX_RUN: usize = 16;
const WARP: usize = 32;
/// The longest line that one thread takes from shared memory.
const MAX_SHORT: usize = 48;
/// The elements from which a layout is worth a special kernel or another launch.
const LARGE: usize = 1 << 16;

pub fn reduce(stream: &Stream, reduction: Reduction, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<()> {
    let dtype = job.dtype(job.results[0]);
    // The plan counts one element for each line.
    let firsts = (reduction == Reduction::Moments).then(|| dense.narrowed(job.shape.len() - 1, 0..1)).transpose()?;
    let dense = firsts.as_ref().unwrap_or(dense);
    let kernel = Kernel::new(reduction, dtype, job.shape.iter().product::<usize>() / dense.layout.len());
    let walk = || ordered_walk(job, axes, kernel.reducer == Reducer::ArgExtreme);
    if job.steps.is_empty() {
        return kernel.run(stream, job, walk(), dense);
    }
    let in_two_passes = || {
        let mut walk = walk();
        kernel.run(stream, &Job::of(&materialize(stream, job, &mut walk)?), walk, dense)
    };
    // A wider input means narrower packs, and so another order of rounding than the steps' own.
    let keeps_order = !dtype.is_inexact() || job.arrays.iter().all(|array| array.dtype.size() <= dtype.size());
    if fused::is_enabled() && keeps_order {
        return or_without_nvrtc(kernel.run(stream, job, walk(), dense), in_two_passes);
    }
    in_two_passes()
}

/// The operands are the result, counted in elements; the arrays; and the index among the reduced elements.
#[inline]
fn ordered_walk(job: &Job, axes: AxisSet, has_index: bool) -> Walk {
    let (mut strides, mut counts) = ([[0; MAX_RANK]; 2], [1; 2]);
    for (axis, &len) in job.shape.iter().enumerate().rev() {
        let numbering = usize::from(axes.contains(axis));
        strides[numbering][axis] = counts[numbering];
        counts[numbering] *= len as isize;
    }
    let (result, index) = (Track::counting(1, &strides[0]), Track::counting(has_index.into(), &strides[1]));
    let mut walk = Walk::new(job.shape, [result].into_iter().chain(job.tracks()).chain([index]));
    // The largest array decides the order.
    let size = |array: &usize| -> usize {
        walk.axes.iter().filter(|axis| axis.strides[1 + array] != 0).map(|axis| axis.len).product()
    };
    let leader = 1 + (0..job.arrays.len()).rev().max_by_key(size).unwrap_or(0);
    walk.order_by(|axis| if axis.strides[leader] == 0 { isize::MAX } else { axis.strides[leader] });
    walk
}

/// Computes the job's values in the walk's own order, so that reducing them gives the bits that fusing would.
fn materialize(stream: &Stream, job: &Job, walk: &mut Walk) -> Result<RawArray> {
    let shape: Vec<_> = walk.axes.iter().rev().map(|axis| axis.len).collect();
    let reordered = job.arrays.iter().zip(1..).map(|(array, operand)| {
        let width = array.dtype.size();
        let strides: Vec<_> = walk.axes.iter().rev().map(|axis| axis.strides[operand] / width as isize).collect();
        Ok(array.viewed(Layout::new(&shape, &strides, (walk.starts[operand] - array.buffer.address) / width)?))
    });
    let reordered = reordered.collect::<Result<Vec<_>>>()?;
    let values = RawArray::new(stream, &shape, job.dtype(job.results[0]))?;
    stream.compute(&job.over(&shape, &reordered), from_ref(&values))?;

    let index = walk.starts.len() - 1;
    walk.starts = [walk.starts[0], values.address(), walk.starts[index]][..].into();
    for (axis, stride) in walk.axes.iter_mut().zip(values.layout.strides().iter().rev()) {
        axis.strides = [axis.strides[0], stride * values.dtype.size() as isize, axis.strides[index]][..].into();
    }
    Ok(values)
}

/// How threads and blocks share lines of one length.
#[derive(Clone, Copy)]
struct Sharing {
    lane_bits: usize,
    chunk_length: usize,
    chunks: usize,
}

impl Sharing {
    /// For `items` lines, along which each thread steps by `pack` elements, with at most `max_lanes` threads to a line.
    /// Runs are `thrift` times as long as would balance the card best, to leave fewer results to merge.
    fn new(stream: &Stream, [items, length]: [usize; 2], pack: usize, max_lanes: usize, thrift: usize) -> Sharing {
        // Enough threads to fill the card twice over.
        let wanted = context(stream).multiprocessors * 16 * THREADS;
        let packs = length.div_ceil(pack);
        // With few lines, a thread for each pack finishes soonest. With many, a thread should have whole batches.
        let few = packs.min(wanted / 16 / items).next_power_of_two();
        let many = (packs / (2 * BATCH)).max((packs / BATCH).min(4)).max(1);
        let lanes = few.max(1 << many.ilog2()).min(max_lanes);
        let batches = packs.div_ceil(BATCH * lanes);
        // A short run is quicker than a second launch.
        let is_short = batches <= 4 || (batches <= MAX_RUN && items * lanes < wanted / 16);
        let run = if is_short {
            batches
        } else {
            (batches.saturating_mul(items * lanes) / (wanted / thrift)).clamp(1, MAX_RUN)
        };
        let chunk_length = batches.div_ceil(batches.div_ceil(run)) * BATCH * lanes * pack;
        Sharing { lane_bits: bits_for(lanes), chunk_length, chunks: length.div_ceil(chunk_length) }
    }

    /// Neighbouring threads take neighbouring lines: `abreast` of them, where there are so many.
    fn across(stream: &Stream, [items, length]: [usize; 2], abreast: usize, thrift: usize) -> Sharing {
        Sharing::new(stream, [items, length], 1, THREADS / items.min(abreast).next_power_of_two(), thrift)
    }

    fn groups(&self, items: usize) -> usize {
        items.div_ceil(THREADS >> self.lane_bits)
    }
}

/// A walk, and the line that is reduced at each of its positions.
struct Lines {
    walk: Walk,
    line: Axis,
    sharing: Sharing,
}

struct Kernel {
    reducer: Reducer,
    dtype: DType,
    /// A `ReduceOptions`.
    options: [u64; 4],
    /// Whether a line's result is its partial result, unfinished.
    keeps_partials: bool,
}

impl Kernel {
    fn new(reduction: Reduction, dtype: DType, count: usize) -> Kernel {
        use Reduction::*;
        let reducer = match reduction {
            Sum | Mean => Reducer::Sum,
            Prod => Reducer::Product,
            Var { .. } | Std { .. } | Moments => Reducer::Variance,
            Min | Max | Any | All => Reducer::Extreme,
            ArgMin | ArgMax => Reducer::ArgExtreme,
            Norm => Reducer::Norm,
            SoftmaxLine { .. } => Reducer::SoftmaxLine,
        };
        let all_bits = if dtype.is_integer() { u64::MAX >> (64 - 8 * dtype.size()) } else { 1 };
        let sign_bit = if dtype.is_signed() { all_bits / 2 + 1 } else { 0 };
        let flip = sign_bit ^ if reduction.seeks_smallest() { all_bits } else { 0 };
        let options = [
            flip,
            reduction.divisor(count).to_bits(),
            reduction.divisor(count).recip().to_bits(),
            matches!(reduction, Std { .. } | SoftmaxLine { takes_logarithm: true }).into(),
        ];
        Kernel {
            reducer,
            dtype: reducer.canonical(dtype).unwrap_or(dtype),
            options,
            keeps_partials: reduction == Moments,
        }
    }

    /// The size of the reducer's `Partial`.
    fn partial_width(&self) -> usize {
        let wide = self.dtype.wide();
        match self.reducer {
            Reducer::Sum | Reducer::Product if !wide.is_inexact() => 8,
            Reducer::Sum => 2 * wide.size(),
            Reducer::Product => 2 * wide.size().max(8),
            Reducer::Extreme => wide.size().max(4),
            Reducer::ArgExtreme => 16,
            Reducer::Variance => Reduction::MOMENTS * wide.size(),
            Reducer::Norm => 3 * wide.real().size(),
            Reducer::SoftmaxLine => 2 * wide.size(),
        }
    }

    /// Adds a launch over `items` lines, written up to the end of its `ReduceGeometry`.
    fn begin<'a>(
        &self,
        launches: &'a mut Launches,
        function: Function,
        sharing: Sharing,
        [items, chunk_stride, columns]: [usize; 3],
    ) -> Result<&'a mut Launches> {
        let groups = sharing.groups(items);
        launches.add(function, groups.saturating_mul(sharing.chunks))?.words(&self.options);
        Ok(launches.divisor(groups).sizes(&[sharing.chunk_length, chunk_stride]).pair(sharing.lane_bits, columns))
    }

    /// The kernel, and the axes that it has room for.
    fn function(stream: &Stream, job: &Job, pattern: Pattern, modes: u64, walk: &Walk) -> Result<(Function, usize)> {
        if job.steps.is_empty() {
            return Ok((prebuilt::function(context(stream), Prebuilt::Reduce(pattern))?, ANY_RANK));
        }
        let rank = walk.axes.len().max(1);
        Ok((fused::function(context(stream), job, pattern, modes, rank)?, rank))
    }

    /// Has `write` fill `parts` partial results for each of `dense`'s elements, and merges them; with one part it
    /// fills `dense` itself. It gets the array and the bytes of an element, or `None` for final results.
    #[inline]
    fn in_parts(
        &self,
        stream: &Stream,
        parts: usize,
        dense: &RawArray,
        write: &mut dyn FnMut(&RawArray, Option<usize>) -> Result<()>,
    ) -> Result<()> {
        if parts == 1 {
            return write(dense, self.keeps_partials.then(|| self.partial_width()));
        }
        let (count, width) = (dense.layout.len(), self.partial_width());
        let partials = RawArray::new(stream, &[parts, count, width], DType::U8)?;
        write(&partials, Some(width))?;

        let sharing = Sharing::across(stream, [count, parts], WARP, 1);
        let function = prebuilt::function(context(stream), Prebuilt::Partials(self.reducer, self.dtype))?;
        self.in_parts(stream, sharing.chunks, dense, &mut |target, partial| {
            let mut launches = Launches::default();
            for first in (0..count).step_by(MAX_POSITIONS) {
                let items = MAX_POSITIONS.min(count - first);
                self.begin(&mut launches, function, sharing, [items, count * partial.unwrap_or(0), items])?;
                let to = target.address() + first * partial.unwrap_or(dense.dtype.size());
                launches.addresses(&[to, partials.address() + first * width]).sizes(&[parts, count]);
            }
            // SAFETY: the parameters are a `PartialsParams` over these two arrays.
            unsafe { launches.submit(stream, &[partials.read(), target.write()], &[]) }
        })
    }

    fn run(&self, stream: &Stream, job: &Job, mut walk: Walk, dense: &RawArray) -> Result<()> {
        let is_reduced = |axis: &Axis| axis.strides[0] == 0;
        let (is_rows, is_large, count) =
            (walk.axes.first().is_none_or(is_reduced), walk.count() >= LARGE, dense.layout.len());
        let reduced = (0..walk.axes.len()).filter(|&axis| is_reduced(&walk.axes[axis]));
        // A line of a few bytes is too little for a thread, which then takes a pack of lines.
        let is_tiny = is_rows
            && is_large
            && walk.axes[0].len * self.dtype.size() < 16
            && walk.axes.get(1).is_some_and(|next| !is_reduced(next) && next.len >= 8);
        let is_short = is_rows
            && !is_tiny
            && is_large
            && walk.axes[0].len <= MAX_SHORT
            && (self.reducer != Reducer::ArgExtreme || reduced.clone().count() == 1);
        let line = walk.remove(if is_rows { reduced.min() } else { reduced.max_by_key(|&axis| walk.axes[axis].len) });
        // A batch of matrices whose rows are less than a pack is better read down each column.
        let is_narrow = matches!(&walk.axes[..], [row, _, ..] if row.len * self.dtype.size() < 16) && line.len >= 64;
        let is_rows = if is_rows { !is_tiny } else { is_narrow };
        let pattern = match (is_short, is_rows) {
            (true, _) => Pattern::Short(self.reducer, self.dtype),
            (_, true) => Pattern::Rows(self.reducer, self.dtype),
            _ => Pattern::Columns(self.reducer, self.dtype),
        };
        let lanes =
            pattern.lanes(job.arrays.iter().map(|array| array.dtype.size()).fold(self.dtype.size(), usize::max));

        let mut lines = Lines { walk, line, sharing: Sharing { lane_bits: 0, chunk_length: 0, chunks: 1 } };
        let mut leftover = if is_rows || !is_large { None } else { lines.fold_narrow_rows(stream, lanes) };
        let mut parts = 1;
        for axis in lines.walk.axes.iter_mut().filter(|axis| is_reduced(axis)) {
            axis.strides[0] = (parts * count) as isize;
            parts *= axis.len;
        }
        if !is_short {
            let items = lines.walk.count();
            // A sum's guard is added with it, at little cost.
            let is_guarded = self.reducer == Reducer::Sum && self.dtype.is_inexact();
            let merges_cheaply = lanes * self.partial_width() <= if is_guarded { 32 } else { 16 };
            // A block reads 256 bytes of a row. More would leave more partial results, and fewer would read slowly.
            let abreast = if self.dtype.size() == 1 { WARP } else { WARP / 2 };
            lines.sharing = match is_rows {
                true => Sharing::new(stream, [items, lines.line.len], lanes, THREADS, 1),
                false => Sharing::across(
                    stream,
                    [items.div_ceil(lanes), lines.line.len],
                    abreast,
                    if merges_cheaply { 1 } else { 4 },
                ),
            };
        }

        let all_parts = parts * lines.sharing.chunks;
        self.in_parts(
            stream,
            all_parts + leftover.as_ref().map_or(0, |rest| rest.sharing.chunks),
            dense,
            &mut |target, partial| {
                let mut launches = Launches::default();
                let width = partial.unwrap_or(dense.dtype.size());
                let pieces =
                    [(&mut lines, 0, parts)].into_iter().chain(leftover.as_mut().map(|rest| (rest, all_parts, 1)));
                for (lines, first_part, parts) in pieces {
                    lines.walk.starts[0] = target.address() + (first_part * count + lines.walk.starts[0]) * width;
                    lines.walk.axes.iter_mut().for_each(|axis| axis.strides[0] *= width as isize);
                    let add = if is_short { Kernel::add_short } else { Kernel::add_shared };
                    add(
                        self,
                        stream,
                        &mut launches,
                        (job, pattern, lanes),
                        lines,
                        parts * count * partial.unwrap_or(0),
                    )?;
                }
                // SAFETY: the parameters are those of the pattern for the job's body, and the target has room for every part.
                unsafe { launches.submit(stream, &job.accesses(from_ref(target)), &[]) }
            },
        )
    }

    fn add_shared(
        &self,
        stream: &Stream,
        launches: &mut Launches,
        (job, pattern, lanes): (&Job, Pattern, usize),
        Lines { walk, line, sharing }: &mut Lines,
        chunk_stride: usize,
    ) -> Result<()> {
        let is_rows = matches!(pattern, Pattern::Rows(..));
        walk.merge();
        walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
            let (modes, mut columns) = (modes(job, walk, line, is_rows, lanes), 0);
            if let Some(axis) = walk.axes.first_mut().filter(|_| !is_rows) {
                columns = axis.len;
                axis.count_packs(lanes);
            }
            let (function, rank) = Kernel::function(stream, job, pattern, modes, walk)?;
            self.begin(launches, function, *sharing, [walk.count(), chunk_stride, columns])?;
            launches.settings(modes, 0, job.scalars.iter().copied().map(Some)).line(line).walk_of_rank(walk, rank);
            Ok(())
        })
    }

    fn add_short(
        &self,
        stream: &Stream,
        launches: &mut Launches,
        (job, pattern, lanes): (&Job, Pattern, usize),
        Lines { walk, line, .. }: &mut Lines,
        chunk_stride: usize,
    ) -> Result<()> {
        let index_step = line.strides.pop().unwrap_or(0);
        let first_index = walk.starts.pop().unwrap_or(0);
        walk.axes.iter_mut().for_each(|axis| axis.strides.truncate(line.strides.len()));
        walk.axes.insert(0, line.clone());
        // Whole lines, and whole packs.
        let chunk_length = BATCH * THREADS / line.len * lanes * line.len;
        walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
            let inputs =
                job.arrays.iter().zip(1..).map(|(array, operand)| mode_of(walk, operand, array.dtype.size(), lanes));
            let modes = Mode::pack([Mode::Dense].into_iter().chain(inputs));
            let (function, rank) = Kernel::function(stream, job, pattern, modes, walk)?;
            let sharing = Sharing { lane_bits: 0, chunk_length, chunks: walk.count().div_ceil(chunk_length) };
            self.begin(launches, function, sharing, [1, chunk_stride, 0])?.sizes(&[first_index, index_step as usize]);
            launches.settings(modes, 0, job.scalars.iter().copied().map(Some)).walk_of_rank(walk, rank);
            Ok(())
        })
    }
}

impl Lines {
    /// Lays a tall matrix's rows side by side, so that they fill whole packs and warps. Returns the rows left over.
    fn fold_narrow_rows(&mut self, stream: &Stream, lanes: usize) -> Option<Lines> {
        let [Axis { len: columns, .. }] = self.walk.axes[..] else { return None };
        let to_fill = |elements: usize| (elements >> columns.trailing_zeros().min(elements.ilog2())).max(1);
        let rows = to_fill(32 * lanes).min(to_fill(lanes).max(1 << (4096 / columns).max(1).ilog2()));
        if rows == 1 || self.line.len < 256 * rows {
            return None;
        }
        let (kept, left) = (self.line.len / rows, self.line.len % rows);
        let mut leftover = self.walk.clone();
        leftover.axes.push(self.line.clone());
        leftover.advance(1, kept * rows);
        let line = Axis { len: left, ..leftover.remove(Some(1)) };

        self.walk.axes.push(Axis { len: rows, ..self.line.clone() });
        self.line.len = kept;
        self.line.strides.iter_mut().for_each(|stride| *stride *= rows as isize);
        (left > 0).then(|| Lines {
            walk: leftover,
            line,
            sharing: Sharing::across(stream, [columns.div_ceil(lanes), left], WARP, 1),
        })
    }
}

fn modes(job: &Job, walk: &Walk, line: &Axis, is_rows: bool, lanes: usize) -> u64 {
    let mode = |(array, operand): (&&RawArray, usize)| {
        let width = array.dtype.size();
        let (along, mut others) = if is_rows {
            (line, walk.axes.iter().chain(None))
        } else {
            (&walk.axes[0], walk.axes[1..].iter().chain(Some(line)))
        };
        let is_aligned = |bytes: usize| bytes & (width * lanes - 1) == 0;
        // A compiled kernel does not depend on the lengths, which the strides do.
        let stays_aligned = others.all(|axis| job.steps.is_empty() && is_aligned(axis.strides[operand].unsigned_abs()));
        match if along.len == 1 { Mode::Unit } else { Mode::along(along.strides[operand], width) } {
            Mode::Unit if stays_aligned && is_aligned(walk.starts[operand]) => Mode::Dense,
            mode => mode,
        }
    };
    Mode::pack([Mode::Dense].into_iter().chain(job.arrays.iter().zip(1..).map(mode)))
}
