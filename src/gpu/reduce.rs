//! Plans the kernels of `cuda/reduce.cuh`.
//!
//! One launch reduces along one line. Further reduced axes, and the chunks of a long line, leave partial
//! results, which more launches merge. The plan follows from the layouts and the card alone.

use std::slice::from_ref;

use super::catalog::Prebuilt;
use super::launch::{Launch, Launches, MAX_POSITIONS, THREADS, bits_for};
use super::source::{ANY_RANK, Mode, Pattern, Reducer};
use super::{context, fused, prebuilt};
use crate::layout::{Axis, Track, Walk};
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{DType, ErrorKind, Layout, Result, Stream};

/// `BATCH` in `cuda/reduce.cuh`.
const BATCH: usize = 4;
/// The most batches that a thread adds one after another, which keeps the error that of a pairwise sum.
const MAX_RUN: usize = 16;

pub fn reduce(stream: &Stream, reduction: Reduction, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<()> {
    let dtype = job.dtype(job.results[0]);
    let kernel = Kernel::new(reduction, dtype, axes.mask(&job.shape).iter().product());
    let walk = ordered_walk(job, axes, kernel.reducer == Reducer::ArgExtreme)?;
    if job.steps.is_empty() {
        return kernel.run(stream, job, walk, dense);
    }
    // A wider input means narrower packs, and so another order of rounding than the steps' own.
    let keeps_order = !dtype.is_inexact() || job.arrays.iter().all(|array| array.dtype.size() <= dtype.size());
    if fused::is_enabled() && keeps_order {
        match kernel.run(stream, job, walk.clone(), dense) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {}
            other => return other,
        }
    }
    let (values, walk) = materialize(stream, job, walk)?;
    kernel.run(stream, &Job::of(values), walk, dense)
}

/// The operands are the result, counted in elements; the arrays; and the index among the reduced elements.
fn ordered_walk(job: &Job, axes: AxisSet, has_index: bool) -> Result<Walk> {
    let numbering = |axes: AxisSet| Layout::row_major(&axes.mask(&job.shape))?.broadcast(&job.shape);
    let (results, indices) = (numbering(axes.complement())?, numbering(axes)?);
    let result = Track { start: 0, unit: 1, strides: results.strides() };
    let index = Track { start: 0, unit: has_index.into(), strides: indices.strides() };
    let walk = Walk::new(&job.shape, [result].into_iter().chain(job.tracks()).chain([index]));
    // The largest array decides the order.
    let size = |array: usize| job.arrays[array].layout.without_repeats().len();
    let leader = (0..job.arrays.len()).rev().max_by_key(|&array| size(array)).unwrap_or(0);
    Ok(walk.ordered_by(|axis| if axis.strides[1 + leader] == 0 { isize::MAX } else { axis.strides[1 + leader] }))
}

/// Computes the job's values in the walk's own order, so that reducing them gives the bits that fusing would.
fn materialize(stream: &Stream, job: &Job, mut walk: Walk) -> Result<(RawArray, Walk)> {
    let mut reordered = job.clone();
    reordered.shape = walk.axes.iter().rev().map(|axis| axis.len).collect();
    for (array, operand) in reordered.arrays.iter_mut().zip(1..) {
        let width = array.dtype.size();
        let strides: Vec<_> = walk.axes.iter().rev().map(|axis| axis.strides[operand] / width as isize).collect();
        array.layout = Layout::new(&reordered.shape, &strides, (walk.starts[operand] - array.buffer.address) / width)?;
    }
    let values = RawArray::new(stream, &reordered.shape, job.dtype(job.results[0]))?;
    stream.compute(&reordered, from_ref(&values))?;

    let index = walk.starts.len() - 1;
    walk.starts = [walk.starts[0], values.address(), walk.starts[index]][..].into();
    for (axis, stride) in walk.axes.iter_mut().zip(values.layout.strides().iter().rev()) {
        axis.strides = [axis.strides[0], stride * values.dtype.size() as isize, axis.strides[index]][..].into();
    }
    Ok((values, walk))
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
    fn new(stream: &Stream, items: usize, length: usize, pack: usize, max_lanes: usize) -> Sharing {
        // Enough threads to fill the card twice over.
        let wanted = context(stream).multiprocessors * 16 * THREADS;
        let packs = length.div_ceil(pack);
        // With few lines, a thread for each pack finishes soonest.
        let lanes = packs.div_ceil(BATCH).max(packs.min(wanted / 16 / items)).min(max_lanes).next_power_of_two();
        let batches = packs.div_ceil(BATCH * lanes);
        // A short run is quicker than a second launch.
        let run =
            if batches <= 4 { batches } else { (batches.saturating_mul(items * lanes) / wanted).clamp(1, MAX_RUN) };
        let chunk_length = batches.div_ceil(batches.div_ceil(run)) * BATCH * lanes * pack;
        Sharing { lane_bits: bits_for(lanes), chunk_length, chunks: length.div_ceil(chunk_length) }
    }

    /// Neighbouring threads take neighbouring lines: a warp's worth, where there are so many.
    fn across(stream: &Stream, items: usize, length: usize) -> Sharing {
        Sharing::new(stream, items, length, 1, THREADS / items.min(32).next_power_of_two())
    }

    fn blocks(&self, items: usize) -> usize {
        items.div_ceil(THREADS >> self.lane_bits).saturating_mul(self.chunks)
    }
}

struct Kernel {
    reducer: Reducer,
    dtype: DType,
    /// A `ReduceOptions`.
    options: [u64; 3],
}

impl Kernel {
    fn new(reduction: Reduction, dtype: DType, count: usize) -> Kernel {
        use Reduction::*;
        let reducer = match reduction {
            Sum | Mean => Reducer::Sum,
            Prod => Reducer::Product,
            Var { .. } | Std { .. } => Reducer::Variance,
            Min | Max | Any | All => Reducer::Extreme,
            ArgMin | ArgMax => Reducer::ArgExtreme,
            Norm => Reducer::Norm,
            SoftmaxLine => Reducer::SoftmaxLine,
        };
        let all_bits = if dtype.is_integer() { u64::MAX >> (64 - 8 * dtype.size()) } else { 1 };
        let sign_bit = if dtype.is_signed() { all_bits / 2 + 1 } else { 0 };
        let flip = sign_bit ^ if reduction.seeks_smallest() { all_bits } else { 0 };
        let options = [flip, reduction.divisor(count).to_bits(), matches!(reduction, Std { .. }).into()];
        Kernel { reducer, dtype: reducer.canonical(dtype).unwrap_or(dtype), options }
    }

    /// The size of the reducer's `Partial`.
    fn partial_width(&self) -> usize {
        let wide = self.dtype.wide();
        match self.reducer {
            Reducer::Sum | Reducer::Product => wide.sum().size(),
            Reducer::Extreme => wide.size().max(4),
            Reducer::ArgExtreme => 16,
            Reducer::Variance => wide.size() + 2 * wide.real().size(),
            Reducer::Norm => 3 * wide.real().size(),
            Reducer::SoftmaxLine => 2 * wide.size(),
        }
    }

    /// Writes a `ReduceGeometry`.
    fn geometry<'a>(
        &self,
        launch: &'a mut Launch,
        sharing: Sharing,
        chunk_stride: usize,
        columns: usize,
    ) -> &'a mut Launch {
        let [flip, divisor, takes_root] = self.options;
        launch.word(flip).word(divisor).word(takes_root).divisor(sharing.chunks);
        launch.sizes(&[sharing.chunk_length, chunk_stride]).pair(sharing.lane_bits, columns)
    }

    /// Where a launch writes: `parts` partial results for each of `dense`'s elements, or with one part `dense` itself.
    /// Returns the array, the bytes of an element and the bytes between parts (zero for final results).
    fn target(&self, stream: &Stream, parts: usize, dense: &RawArray) -> Result<(RawArray, usize, usize)> {
        if parts == 1 {
            return Ok((dense.clone(), dense.dtype.size(), 0));
        }
        let (count, width) = (dense.layout.len(), self.partial_width());
        Ok((RawArray::new(stream, &[parts, count, width], DType::U8)?, width, count * width))
    }

    fn run(&self, stream: &Stream, job: &Job, mut walk: Walk, dense: &RawArray) -> Result<()> {
        let is_reduced = |axis: &Axis| axis.strides[0] == 0;
        let is_rows = walk.axes.first().is_none_or(is_reduced);
        let reduced = (0..walk.axes.len()).filter(|&axis| is_reduced(&walk.axes[axis]));
        let line = walk.remove(if is_rows { reduced.min() } else { reduced.max_by_key(|&axis| walk.axes[axis].len) });

        let pattern = if is_rows { Pattern::Rows } else { Pattern::Columns }(self.reducer, self.dtype);
        let lanes =
            pattern.lanes(job.arrays.iter().map(|array| array.dtype.size()).fold(self.dtype.size(), usize::max));
        let sharing = match walk.axes.first().filter(|_| !is_rows) {
            Some(columns) => {
                Sharing::across(stream, walk.count() / columns.len * columns.len.div_ceil(lanes), line.len)
            }
            None => Sharing::new(stream, walk.count(), line.len, lanes, THREADS),
        };

        let mut parts = sharing.chunks;
        for axis in walk.axes.iter_mut().filter(|axis| is_reduced(axis)) {
            axis.strides[0] = (parts * dense.layout.len()) as isize;
            parts *= axis.len;
        }
        let (target, width, part_stride) = self.target(stream, parts, dense)?;
        walk.starts[0] = target.address() + walk.starts[0] * width;
        walk.axes.iter_mut().for_each(|axis| axis.strides[0] *= width as isize);

        let mut launches = Launches::default();
        walk.try_for_each_piece(MAX_POSITIONS, &mut |mut walk| {
            let modes = modes(job, &walk, &line, is_rows, lanes);
            let mut columns = 0;
            if let Some(axis) = walk.axes.first_mut().filter(|_| !is_rows) {
                (columns, axis.len) = (axis.len, axis.len.div_ceil(lanes));
                axis.strides.iter_mut().for_each(|stride| *stride *= lanes as isize);
            }
            let (function, rank) = if job.steps.is_empty() {
                let kernel = if is_rows { Prebuilt::Rows } else { Prebuilt::Columns }(self.reducer, self.dtype);
                (prebuilt::function(context(stream), kernel)?, ANY_RANK)
            } else {
                let rank = walk.axes.len().max(1);
                (fused::function(context(stream), job, pattern, modes, rank)?, rank)
            };
            let launch = launches.add(Launch::new(function, sharing.blocks(walk.count()))?);
            self.geometry(launch, sharing, part_stride, columns).settings(
                modes,
                0,
                job.scalars.iter().copied().map(Some),
            );
            launch.line(&line).walk_of_rank(&walk, rank);
            Ok::<_, crate::Error>(())
        })?;
        // SAFETY: the parameters are a `ReduceParams` of the job's body, and the target has room for every part.
        unsafe { launches.submit(stream, &job.accesses(from_ref(&target)), &[]) }?;
        self.merge(stream, target, parts, dense)
    }

    fn merge(&self, stream: &Stream, partials: RawArray, parts: usize, dense: &RawArray) -> Result<()> {
        if parts == 1 {
            return Ok(());
        }
        let count = dense.layout.len();
        let sharing = Sharing::across(stream, count, parts);
        let (target, width, part_stride) = self.target(stream, sharing.chunks, dense)?;
        let mut launches = Launches::default();
        for first in (0..count).step_by(MAX_POSITIONS) {
            let items = MAX_POSITIONS.min(count - first);
            let launch = launches.add(Launch::prebuilt(
                stream,
                Prebuilt::Partials(self.reducer, self.dtype),
                sharing.blocks(items),
            )?);
            let addresses = [target.address() + first * width, partials.address() + first * self.partial_width()];
            self.geometry(launch, sharing, part_stride, items).sizes(&addresses).sizes(&[parts, count]);
        }
        // SAFETY: the parameters are a `PartialsParams` over these two arrays.
        unsafe { launches.submit(stream, &[partials.read(), target.write()], &[]) }?;
        self.merge(stream, target, sharing.chunks, dense)
    }
}

fn modes(job: &Job, walk: &Walk, line: &Axis, is_rows: bool, lanes: usize) -> u64 {
    let mode = |(array, operand): (&RawArray, usize)| {
        let width = array.dtype.size();
        let (along, mut others) = if is_rows {
            (line, walk.axes.iter().chain(None))
        } else {
            (&walk.axes[0], walk.axes[1..].iter().chain(Some(line)))
        };
        let is_aligned = |bytes: usize| bytes.is_multiple_of(width * lanes);
        // A compiled kernel does not depend on the lengths, which the strides do.
        let stays_aligned = others.all(|axis| job.steps.is_empty() && is_aligned(axis.strides[operand].unsigned_abs()));
        match if along.len == 1 { Mode::Unit } else { Mode::along(along.strides[operand], width) } {
            Mode::Unit if stays_aligned && is_aligned(walk.starts[operand]) => Mode::Dense,
            mode => mode,
        }
    };
    Mode::pack([Mode::Dense].into_iter().chain(job.arrays.iter().zip(1..).map(mode)))
}
