//! Plans reductions.
//!
//! One launch reduces along a line, as `arrangement.rs` chooses. Further reduced axes, and the chunks of a long line,
//! leave partial results. The launch's last blocks *collect* those through the relay if they are few; otherwise more
//! launches merge them.
//!
//! A job may have several results, each with a reduction of its own. They share the first launch. A large job of
//! short lines goes to `reorder.rs` or `short_lines.rs` first.

use std::slice::from_ref;

use super::arrangement::{Arrangement, Lines, Reducers, is_reduced, join_row};
use super::output::{Output, Target, geometry};
use super::sharing::{Load, Sharing};
use super::short_lines::in_short_lines;
use super::{Statistic, narrow, reorder};
use crate::base::layout::{Axis, AxisSet, MAX_RANK, Track, Walk};
use crate::base::operations::Cost;
use crate::base::reductions::Reducer;
use crate::launch::declare::Mode;
use crate::launch::fields::Field;
use crate::launch::kernel::{Kernels, Taking, Variant};
use crate::launch::{Grid, MAX_POSITIONS, PACK_BYTES, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::map::MapParams;
use crate::primitives::kernels::reduce::*;
use crate::primitives::map::{Job, Step, fused, mode_of};
use crate::runtime::{MAX_RELAY_BYTES, RawArray};
use crate::{Layout, Result};

/// The bytes of the largest partial result that a row's threads merge cheaply: a variance's, of `f32`.
const MAX_CHEAP_PARTIAL: usize = 4 * MOMENTS;
/// See [`Load::merge_cost`].
const DEAR_MERGE: usize = 4;
/// A pack of columns whose partial results have this many bytes costs twice that.
const VERY_DEAR_BYTES: usize = 64;
/// The most parts of a line that are collected. A thread waits for its share of them one after another.
const MAX_COLLECTED: usize = 4 * THREADS;

/// There is a statistic and a `dense` array for each of the job's results.
pub fn reduce(planner: &Planner, statistics: &[Statistic], job: &Job, axes: AxisSet, dense: &[RawArray]) -> Result<()> {
    let length = axes.mask(job.shape).iter().product();
    let narrowed = narrow::without_casts(job, statistics, length);
    let job = narrowed.as_ref().unwrap_or(job);
    if let ([statistic], [dense]) = (statistics, dense)
        && reorder::reduce(planner, *statistic, job, axes, dense)?
    {
        return Ok(());
    }
    if let Some(planned) = in_short_lines(planner, statistics, job, axes, dense) {
        return planned;
    }
    let output =
        |number: usize| Output::new(statistics[number], job.dtype(job.results[number]), length, &dense[number]);
    let outputs = (0..dense.len()).map(output).collect::<Result<Vec<_>>>()?;
    let reducing = Reducing { planner, outputs: &outputs };
    let mut walk = ordered_walk(job, axes, outputs.iter().any(Output::is_index));
    let arrangement @ Arrangement { pattern, .. } = reducing.arrange(job, &walk);
    let stands_in = job.is_stood_in(&planner.card) && reducing.keeps_bits_if_stored(job, pattern);
    let fuses = planner.card.fuses && !stands_in;
    if dense.len() > 1 && (!fuses || pattern == Pattern::Short) {
        return (0..dense.len()).try_for_each(|number| {
            reduce(planner, &[statistics[number]], &job.of_result(number), axes, from_ref(&dense[number]))
        });
    }
    if is_prebuilt(job) || fuses {
        return reducing.plan(job, pattern, arrangement.lines(walk));
    }
    let values = materialize(planner, job, &mut walk)?;
    reducing.plan(&Job::of(&values), pattern, arrangement.lines(walk))
}

fn is_prebuilt(job: &Job) -> bool {
    job.steps.is_empty() && job.results.len() == 1
}

/// The operands are any one result, counted in elements; the arrays; and the index among the reduced elements.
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

/// Computes the job's values in the walk's own order, so that they are reduced in the order that fusing would take.
fn materialize(planner: &Planner, job: &Job, walk: &mut Walk) -> Result<RawArray> {
    let shape: Vec<_> = walk.axes.iter().rev().map(|axis| axis.len).collect();
    let reordered = job.arrays.iter().zip(1..).map(|(array, operand)| {
        let width = array.dtype.size();
        let strides: Vec<_> = walk.axes.iter().rev().map(|axis| axis.strides[operand] / width as isize).collect();
        Ok(array.viewed(Layout::new(&shape, &strides, (walk.starts[operand] - array.buffer.address) / width)?))
    });
    let reordered = reordered.collect::<Result<Vec<_>>>()?;
    let values = planner.array(&shape, job.dtype(job.results[0]))?;
    planner.compute(&job.over(&shape, &reordered), from_ref(&values))?;

    *walk = walk.of_operands(&[0, 1, walk.starts.len() - 1]);
    (walk.bases[1], walk.starts[1]) = (values.buffer.address, values.address());
    for (axis, stride) in walk.axes.iter_mut().zip(values.layout.strides().iter().rev()) {
        axis.strides[1] = stride * values.dtype.size() as isize;
    }
    Ok(values)
}

struct Reducing<'a> {
    planner: &'a Planner,
    outputs: &'a [Output],
}

impl Reducing<'_> {
    /// The bytes of the widest element that is reduced.
    fn width(&self) -> usize {
        self.outputs.iter().map(|output| output.dtype.size()).fold(1, usize::max)
    }

    fn foldings(&self, pattern: Pattern) -> Vec<Folding> {
        self.outputs.iter().map(|output| output.folding(pattern)).collect()
    }

    fn lanes(&self, job: &Job, pattern: Pattern) -> usize {
        let widest = job.arrays.iter().map(|array| array.dtype.size()).fold(self.width(), usize::max);
        Folding::lanes(&self.foldings(pattern), widest)
    }

    /// Whether reducing each result's stored values gives the bits that fusing would. The order of one reduction changes
    /// only with its lanes, which a wider input makes fewer.
    fn keeps_bits_if_stored(&self, job: &Job, pattern: Pattern) -> bool {
        let has_same_lanes = self.lanes(job, pattern) == Folding::lanes(&self.foldings(pattern), self.width());
        (self.outputs.len() == 1 && has_same_lanes) || self.outputs.iter().all(Output::is_exact)
    }

    fn arrange(&self, job: &Job, walk: &Walk) -> Arrangement {
        let partial_bytes = self.foldings(Pattern::Partials).into_iter().map(Folding::partial_bytes).sum();
        // Halves are added up in `f32`.
        let rounds = self.outputs.iter().any(|output| !output.is_exact() && output.dtype.size() > 2);
        let (has_index, lanes) = (self.outputs.iter().any(Output::is_index), self.lanes(job, Pattern::Columns));
        let reducers = Reducers { width: self.width(), partial_bytes, has_index, rounds, lanes };
        Arrangement::new(&self.planner.card, walk, &reducers)
    }

    fn share(&self, pattern: Pattern, lines: &Lines, relayed_chunks: usize, lanes: usize) -> Sharing {
        let (card, load) =
            (&self.planner.card, Load { relayed_chunks, ..Load::of(lines.walk.count(), lines.line.len) });
        match pattern {
            Pattern::Short => Sharing { lane_bits: 0, chunk_length: 0, chunks: 1 },
            Pattern::Rows => {
                let merged_bytes: usize = self.foldings(pattern).into_iter().map(Folding::partial_bytes).sum();
                let merge_cost = if merged_bytes <= MAX_CHEAP_PARTIAL { 1 } else { DEAR_MERGE };
                Sharing::along(card, Load { merge_cost, ..load }, lanes)
            }
            Pattern::Columns | Pattern::Partials => {
                // A sum's guard against overflow is added with it, at little cost.
                let merged_bytes = |folding: &Folding| match folding {
                    Folding(_, Reducer::Sum, dtype) if dtype.is_inexact() => folding.partial_bytes() / 2,
                    _ => folding.partial_bytes(),
                };
                let merged_bytes = lanes * self.foldings(pattern).iter().map(merged_bytes).sum::<usize>();
                let merge_cost = match merged_bytes {
                    ..=PACK_BYTES => 1,
                    VERY_DEAR_BYTES.. => 2 * DEAR_MERGE,
                    _ => DEAR_MERGE,
                };
                // A block reads 256 bytes of a row. More would leave more partial results, and fewer would read slowly.
                let abreast = if self.width() == 1 { WARP } else { WARP / 2 };
                let abreast = lines.nearest_columns.map_or(abreast, |columns| columns.div_ceil(lanes).min(abreast));
                Sharing::across(card, Load { lines: load.lines.div_ceil(lanes), merge_cost, ..load }, abreast)
            }
        }
    }

    /// The most parts that each line can have, if the same launch is to merge them.
    fn most_collected(&self) -> usize {
        let bytes = self.outputs.iter().map(|output| output.dense.layout.len().saturating_mul(output.relayed_bytes()));
        (MAX_RELAY_BYTES / bytes.fold(0, usize::saturating_add)).min(MAX_COLLECTED)
    }

    fn relayed_targets(&self, parts: usize) -> Result<Vec<Target>> {
        let mut end = 0;
        let target = |output: &Output| {
            let (bytes, start) = (output.relayed_bytes(), end);
            end += parts * output.dense.layout.len() * bytes;
            Ok(Target { array: self.planner.relay(start..end)?, bytes, is_partial: true, is_relayed: true })
        };
        self.outputs.iter().map(target).collect()
    }

    /// All but the workers. It has no lines unless the targets are in the relay.
    fn collecting(&self, targets: &[Target], parts: usize) -> Collecting {
        if !targets[0].is_relayed {
            return Collecting::default();
        }
        let (lines, stays_partial) =
            (self.outputs[0].dense.layout.len(), self.outputs[0].statistic == Statistic::Moments);
        let relays = targets.iter().map(|target| target.array.pointer()).collect();
        let results = self.outputs.iter().map(|output| output.dense.pointer()).collect();
        Collecting { workers: 0, lane_bits: bits_for(parts.min(THREADS)), parts, lines, stays_partial, relays, results }
    }

    fn plan(&self, job: &Job, pattern: Pattern, mut lines: Lines) -> Result<()> {
        let (count, lanes) = (self.outputs[0].dense.layout.len(), self.lanes(job, pattern));
        // Each position along a further reduced axis has partial results of its own.
        let mut parts = 1;
        for axis in lines.walk.axes.iter_mut().filter(|axis| is_reduced(axis)) {
            axis.strides[0] = (parts * count) as isize;
            parts *= axis.len;
        }
        let relayed_chunks = if pattern == Pattern::Short { 0 } else { self.most_collected() / parts };
        let sharing = self.share(pattern, &lines, relayed_chunks, lanes);
        let all_parts = parts * sharing.chunks;
        let targets = match all_parts > 1 && sharing.chunks <= relayed_chunks {
            true => self.relayed_targets(all_parts)?,
            false => self.outputs.iter().map(|output| output.target(self.planner, all_parts)).collect::<Result<_>>()?,
        };
        let lines = writing_to(&lines, &targets);
        let outputs = self.outputs.iter().zip(&targets);
        let mut outputs: Vec<_> = outputs.map(|(output, to)| output.parameters(to, parts * count)).collect();
        let collecting = || self.collecting(&targets, all_parts);
        match pattern {
            Pattern::Short => self.launch_short(job, lanes, lines, outputs.remove(0)),
            _ => self.launch_shared(job, pattern, sharing, lines, &outputs, &collecting),
        }?;
        self.outputs.iter().zip(&targets).try_for_each(|(output, from)| output.merge(self.planner, from, all_parts))
    }

    fn kernel<P: Field>(
        &self,
        kernels: &'static Kernels<Folding, P>,
        pattern: Pattern,
        job: &Job,
        style: fused::Style,
    ) -> Taking<P> {
        if is_prebuilt(job) {
            return kernels.of(self.outputs[0].folding(pattern));
        }
        // Only a brief body is unrolled over a batch, as compile time grows with each copy.
        let is_light = |step: &Step| step.function.costs_at_most(Cost::Light);
        // An array that is the same for all of a pack takes one register.
        let in_packs =
            (0..job.arrays.len()).filter(|input| !Mode::Constant.is_of(job.results.len() + input, style.modes));
        let is_brief = job.steps.len() <= 4 && in_packs.count() <= 2 && job.steps.iter().all(is_light);
        let depth = if is_brief && pattern != Pattern::Short { BATCH } else { style.depth };
        let reducers: Vec<_> = self.foldings(pattern).into_iter().map(Folding::arguments).collect();
        fused::kernel(kernels, Some(reducers.join(", ")), job, fused::Style { depth, ..style })
    }

    fn launch_shared(
        &self,
        job: &Job,
        pattern: Pattern,
        sharing: Sharing,
        Lines { walk, ref line, ref outer, tail_columns, .. }: Lines,
        outputs: &[ReduceOutput],
        collecting: &dyn Fn() -> Collecting,
    ) -> Result<()> {
        let (is_rows, lanes, index) = (pattern == Pattern::Rows, self.lanes(job, pattern), walk.starts.len() - 1);
        // So that the chunks' results count when the bounds are checked.
        let strides = outputs.iter().map(|output| output.chunk_stride as isize).collect();
        let chunks = Axis { len: sharing.chunks, strides };
        walk.merged().pieces(MAX_POSITIONS).into_iter().try_for_each(|mut walk| {
            let positions = walk.with_lines(&[line, outer, &chunks]);
            let row = if is_rows { Vec::new() } else { join_row(&mut walk, line, outputs.len()..index, lanes) };
            let numbering = |axis: &Axis| {
                let strides = [axis.strides[0] / outputs[0].bytes as isize, axis.strides[index]];
                Axis { len: axis.len, strides: strides[..].into() }
            };
            let row = Walk { axes: row.iter().map(numbering).collect(), ..Walk::new(&[], [Track::NONE; 2]) };
            let (along, across) = if is_rows { (line, &walk.axes[..]) } else { (&walk.axes[0], &walk.axes[1..]) };
            let others = Vec::from_iter(across.iter().chain([outer]).chain((!is_rows).then_some(line)));
            let (modes, inside) = (modes(job, &walk, along, &others, lanes), inside(&walk, along, line, outer, lanes));
            let columns = if is_rows { 0 } else { along.len };
            if !is_rows {
                walk.axes[0].count_packs(lanes);
            }
            let style = fused::Style { lanes, depth: 1, rank: walk.axes.len().max(1), modes };
            let kernel = self.kernel(if is_rows { &ROWS } else { &COLUMNS }, pattern, job, style);
            let (grid, geometry) = geometry(sharing, walk.count(), columns);
            let collecting = Collecting { workers: grid.blocks, ..collecting() };
            let grid = Grid::of(grid.blocks + (collecting.lines << collecting.lane_bits).div_ceil(THREADS));
            let params = ReduceParams {
                outputs: outputs.iter().map(ReduceOutput::copied).collect(),
                geometry: ReduceGeometry { tail_columns, ..geometry },
                collecting,
                settings: job.settings(modes),
                line: line.clone(),
                outer: outer.clone(),
                inside,
                row: row.with_lines(&[]),
                walk: positions.regrouped(&walk.axes),
            };
            self.planner.launch(kernel, grid, params)
        })
    }

    fn launch_short(
        &self,
        job: &Job,
        lanes: usize,
        Lines { mut walk, line, .. }: Lines,
        output: ReduceOutput,
    ) -> Result<()> {
        let index = walk.starts.len() - 1;
        let (first_index, index_step) = (walk.starts[index], line.strides[index]);
        walk.axes.insert(0, line.clone());
        // A block takes whole lines, and whole packs.
        let chunk_length = SHORT_PACKS * THREADS / line.len * lanes * line.len;
        walk.of_operands(&Vec::from_iter(0..index)).pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
            let inputs =
                job.arrays.iter().zip(1..).map(|(array, operand)| mode_of(&walk, operand, array.dtype.size(), lanes));
            let modes = Mode::pack([Mode::Dense].into_iter().chain(inputs));
            let kernel = self.kernel(
                &SHORT,
                Pattern::Short,
                job,
                fused::Style { lanes, depth: 1, rank: walk.axes.len(), modes },
            );
            let sharing = Sharing { lane_bits: 0, chunk_length, chunks: walk.count().div_ceil(chunk_length) };
            let (grid, geometry) = geometry(sharing, 1, 0);
            let map = MapParams { settings: job.settings(modes), walk: walk.with_lines(&[]) };
            self.planner.launch(
                kernel,
                grid,
                ShortParams { output: output.copied(), geometry, first_index, index_step, map },
            )
        })
    }
}

/// The same lines with an operand for each target, in place of the one that counts results.
fn writing_to(lines: &Lines, targets: &[Target]) -> Lines {
    let operands: Vec<_> = targets.iter().map(|_| 0).chain(1..lines.walk.starts.len()).collect();
    let mut walk = lines.walk.of_operands(&operands);
    for (operand, target) in targets.iter().enumerate() {
        walk.bases[operand] = target.array.buffer.address;
        walk.starts[operand] = target.array.address() + walk.starts[operand] * target.bytes;
        walk.axes.iter_mut().for_each(|axis| axis.strides[operand] *= target.bytes as isize);
    }
    let [line, outer] = [&lines.line, &lines.outer].map(|axis| axis.of_operands(&operands));
    Lines { walk, line, outer, ..*lines }
}

/// For each operand, the farthest from its start that a pack `along` an axis can begin, and leave two packs to
/// spare at each position of the outer axis. It is negative for one that has elements before its start.
fn inside(walk: &Walk, along: &Axis, line: &Axis, outer: &Axis, lanes: usize) -> Axis {
    let farthest = |operand: usize| {
        let extents = walk.axes.iter().chain([line]).map(|axis| (axis.len as isize - 1) * axis.strides[operand]);
        let is_forwards = extents.clone().chain([outer.strides[operand]]).all(|extent| extent >= 0);
        let spare = lanes as isize * along.strides[operand].abs() + 2 * PACK_BYTES as isize;
        if is_forwards { extents.sum::<isize>() - spare } else { -1 }
    };
    Axis { len: 1, strides: (0..walk.starts.len() - 1).map(farthest).collect() }
}

/// For packs `along` one axis, which are taken at each position of the `others`.
fn modes(job: &Job, walk: &Walk, along: &Axis, others: &[&Axis], lanes: usize) -> u64 {
    let mode = |(array, operand): (&&RawArray, usize)| {
        let width = array.dtype.size();
        let is_aligned = |bytes: usize| bytes & (width * lanes - 1) == 0;
        // A compiled kernel does not depend on the lengths, which the strides do.
        let keeps_aligned =
            |axis: &&Axis| axis.len == 1 || (is_prebuilt(job) && is_aligned(axis.strides[operand].unsigned_abs()));
        match if along.len == 1 { Mode::Unit } else { Mode::along(along.strides[operand], width) } {
            Mode::Unit if others.iter().all(keeps_aligned) && is_aligned(walk.starts[operand]) => Mode::Dense,
            mode => mode,
        }
    };
    let inputs = job.arrays.iter().zip(job.results.len()..).map(mode);
    Mode::pack(job.results.iter().map(|_| Mode::Dense).chain(inputs))
}
