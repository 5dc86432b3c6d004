//! Plans reductions.
//!
//! One launch reduces along one axis, the *line*, in one of three patterns. *Rows* is for a line along the inputs'
//! fastest axis: packs and neighbouring threads follow it. *Columns* is for any other: a pack holds an element from each
//! of several neighbouring lines. *Short* is for many rows that are too short to share, and stages them in shared memory.
//! Further reduced axes, and the chunks of a long line, leave partial results. The launch's last blocks *collect* those
//! through the relay if they are few; otherwise more launches merge them.
//!
//! A job may have several results, each with a reduction of its own. They share the first launch. A large job of
//! short lines goes to `short_lines.rs` first.

use std::slice::from_ref;

use super::Statistic;
use super::sharing::{Load, Sharing};
use super::short_lines::in_short_lines;
use crate::base::layout::{Axis, AxisSet, MAX_RANK, Track, Walk};
use crate::base::operations::Cost;
use crate::base::reductions::Reducer;
use crate::launch::declare::Mode;
use crate::launch::fields::Field;
use crate::launch::kernel::{Kernels, Taking, Variant};
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::map::MapParams;
use crate::primitives::kernels::reduce::*;
use crate::primitives::map::{Job, Step, fused, mode_of};
use crate::runtime::{MAX_RELAY_BYTES, RawArray};
use crate::{DType, Layout, Reduction, Result};

/// The longest line that one thread takes from shared memory.
const MAX_SHORT: usize = 48;
/// The elements from which a layout is worth a special kernel or another launch.
const LARGE: usize = 1 << 16;
const PACK_BYTES: usize = 16;
/// The most parts of a line that are collected. A thread waits for its share of them one after another.
const MAX_COLLECTED: usize = 4 * THREADS;
/// The elements from which narrow rows repay being laid side by side, which may take two more launches.
const MIN_FOLDED: usize = 1 << 20;

/// There is a statistic and a `dense` array for each of the job's results.
pub fn reduce(planner: &Planner, statistics: &[Statistic], job: &Job, axes: AxisSet, dense: &[RawArray]) -> Result<()> {
    let length = axes.mask(job.shape).iter().product();
    if let Some(planned) = in_short_lines(planner, statistics, job, axes, dense) {
        return planned;
    }
    let output =
        |number: usize| Output::new(statistics[number], job.dtype(job.results[number]), length, &dense[number]);
    let outputs = (0..dense.len()).map(output).collect::<Result<Vec<_>>>()?;
    let reducing = Reducing { planner, outputs: &outputs };
    let mut walk = ordered_walk(job, axes, reducing.has_index());
    let stands_in = job.is_stood_in(&planner.card) && reducing.keeps_bits_if_stored(job, &walk);
    let fuses = planner.card.fuses && !stands_in;
    if dense.len() > 1 && (!fuses || reducing.choose_pattern(&mut walk.clone()).0 == Pattern::Short) {
        return (0..dense.len()).try_for_each(|number| {
            reduce(planner, &[statistics[number]], &job.of_result(number), axes, from_ref(&dense[number]))
        });
    }
    if is_prebuilt(job) || fuses {
        return reducing.plan(job, walk);
    }
    let values = materialize(planner, job, &mut walk)?;
    reducing.plan(&Job::of(&values), walk)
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

/// A walk, and the line that is reduced at each of its positions.
struct Lines {
    walk: Walk,
    line: Axis,
    sharing: Sharing,
}

/// For lines of `length` elements of `dtype`.
pub fn options(statistic: Statistic, dtype: DType, length: usize) -> ReduceOptions {
    let (divisor, seeks_smallest, is_variant) = match statistic {
        Statistic::Of(reduction) => {
            (reduction.divisor(length), reduction.seeks_smallest(), matches!(reduction, Reduction::Std { .. }))
        }
        Statistic::SoftmaxLine { takes_logarithm } => (1.0, false, takes_logarithm),
        Statistic::Moments => (1.0, false, false),
    };
    let all_bits = if dtype.is_integer() { u64::MAX >> (64 - 8 * dtype.size()) } else { 1 };
    let sign_bit = if dtype.is_signed() { all_bits / 2 + 1 } else { 0 };
    let flip = sign_bit ^ if seeks_smallest { all_bits } else { 0 };
    ReduceOptions { flip, divisor, reciprocal: divisor.recip(), is_variant }
}

/// One reduction, and the array that it fills.
struct Output {
    statistic: Statistic,
    reducer: Reducer,
    /// That of the kernel, which may serve several.
    dtype: DType,
    options: ReduceOptions,
    /// It has an element for each line.
    dense: RawArray,
}

/// Where a launch writes: final results, or partial ones for a later launch to merge.
struct Target {
    array: RawArray,
    /// Of one result.
    bytes: usize,
    is_partial: bool,
    is_relayed: bool,
}

impl Output {
    /// For lines of `length` elements.
    fn new(statistic: Statistic, dtype: DType, length: usize, dense: &RawArray) -> Result<Self> {
        let (reducer, dense) = match statistic {
            Statistic::Of(reduction) => (reduction.row().reducer, dense.clone()),
            Statistic::SoftmaxLine { .. } => (Reducer::SoftmaxLine, dense.clone()),
            Statistic::Moments => (Reducer::Variance, dense.narrowed(dense.layout.rank() - 1, 0..1)?),
        };
        let options = options(statistic, dtype, length);
        Ok(Output { statistic, reducer, dtype: reducer.canonical(dtype).unwrap_or(dtype), options, dense })
    }

    fn folding(&self, pattern: Pattern) -> Folding {
        Folding(pattern, self.reducer, self.dtype)
    }

    /// Room for `parts` partial results for each line. One part goes straight to the output.
    fn target(&self, planner: &Planner, parts: usize) -> Result<Target> {
        let folding = self.folding(Pattern::Partials);
        let is_partial = parts > 1 || self.statistic == Statistic::Moments;
        let bytes = if is_partial { folding.partial_bytes() } else { folding.result_bytes() };
        assert!(is_partial || bytes == self.dense.dtype.size(), "the reducer's result differs from the table's");
        let array = match parts {
            1 => self.dense.clone(),
            _ => planner.array(&[parts, self.dense.layout.len(), bytes], DType::U8)?,
        };
        Ok(Target { array, bytes, is_partial, is_relayed: false })
    }

    /// Those of one partial result in the relay.
    fn relayed_bytes(&self) -> usize {
        2 * self.folding(Pattern::Partials).partial_bytes()
    }

    /// For a launch whose chunks each leave `count` results.
    fn parameters(&self, target: &Target, count: usize) -> ReduceOutput {
        let chunk_stride = if target.is_partial { count * target.bytes } else { 0 };
        ReduceOutput { options: ReduceOptions { ..self.options }, chunk_stride, is_relayed: target.is_relayed }
    }

    /// Merges what a [`target`](Self::target) of so many `parts` holds into the output.
    fn merge(&self, planner: &Planner, from: &Target, parts: usize) -> Result<()> {
        if parts == 1 || from.is_relayed {
            return Ok(());
        }
        let count = self.dense.layout.len();
        let sharing = Sharing::across(&planner.card, Load::of(count, parts), WARP);
        let to = self.target(planner, sharing.chunks)?;
        for first in (0..count).step_by(MAX_POSITIONS) {
            let (lines, output) = (MAX_POSITIONS.min(count - first), self.parameters(&to, count));
            let (grid, geometry) = geometry(sharing, lines, lines);
            let reach = |target: &Target, parts: usize| {
                let row = target.array.pointer().at(first * target.bytes).spanning(lines * target.bytes);
                row.along(parts, (count * target.bytes) as isize)
            };
            let (results, partials) = (reach(&to, sharing.chunks), reach(from, parts));
            let parameters = PartialsParams { output, geometry, results, partials, parts, count };
            planner.launch(PARTIALS.of(self.folding(Pattern::Partials)), grid, parameters)?;
        }
        self.merge(planner, &to, sharing.chunks)
    }
}

/// For a launch over `lines`. See [`ReduceGeometry`] for the rest.
fn geometry(sharing: Sharing, lines: usize, columns: usize) -> (Grid, ReduceGeometry) {
    let Sharing { lane_bits, chunk_length, chunks } = sharing;
    let groups = lines.div_ceil(THREADS >> lane_bits);
    let geometry = ReduceGeometry { groups, chunk_length, lane_bits, columns };
    (Grid::of(groups.saturating_mul(chunks)), geometry)
}

struct Reducing<'a> {
    planner: &'a Planner,
    outputs: &'a [Output],
}

impl Reducing<'_> {
    fn has_index(&self) -> bool {
        self.outputs.iter().any(|output| output.reducer == Reducer::ArgExtreme)
    }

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
    /// only with its lanes, which a wider input makes fewer. Integers and extremes are the same in any order.
    fn keeps_bits_if_stored(&self, job: &Job, walk: &Walk) -> bool {
        let (pattern, _) = self.choose_pattern(&mut walk.clone());
        let has_same_lanes = self.lanes(job, pattern) == Folding::lanes(&self.foldings(pattern), self.width());
        let is_exact = |output: &Output| {
            !output.dtype.is_inexact() || matches!(output.reducer, Reducer::Extreme | Reducer::ArgExtreme)
        };
        (self.outputs.len() == 1 && has_same_lanes) || self.outputs.iter().all(is_exact)
    }

    /// Takes the line out of the walk.
    fn choose_pattern(&self, walk: &mut Walk) -> (Pattern, Axis) {
        let (is_large, width) = (walk.count() >= LARGE, self.width());
        let reduced = (0..walk.axes.len()).filter(|&axis| is_reduced(&walk.axes[axis]));
        if !walk.axes.first().is_none_or(is_reduced) {
            let line = walk.remove(reduced.max_by_key(|&axis| walk.axes[axis].len));
            // A batch of matrices whose rows are less than a pack is better read down each column.
            let is_narrow = matches!(&walk.axes[..], [row, _, ..] if row.len * width < PACK_BYTES) && line.len >= 64;
            return (if is_narrow { Pattern::Rows } else { Pattern::Columns }, line);
        }
        // A short row would leave a partial result for each position along a longer axis.
        let longest = reduced.clone().max_by_key(|&axis| walk.axes[axis].len);
        if let (Some(row), Some(longest)) = (walk.axes.first(), longest)
            && is_large
            && row.len <= MAX_SHORT
            && walk.axes[longest].len >= 2 * row.len
        {
            return (Pattern::Columns, walk.remove(Some(longest)));
        }
        let pattern = match &walk.axes[..] {
            // A line of a few bytes is too little for a thread, which then takes a pack of lines.
            [row, next, ..] if is_large && row.len * width < PACK_BYTES && !is_reduced(next) && next.len >= 8 => {
                Pattern::Columns
            }
            // The short kernel counts an index along its one line only.
            [row, ..] if is_large && row.len <= MAX_SHORT && (!self.has_index() || reduced.clone().count() == 1) => {
                Pattern::Short
            }
            _ => Pattern::Rows,
        };
        (pattern, walk.remove(reduced.min()))
    }

    fn share(&self, pattern: Pattern, load: Load, lanes: usize) -> Sharing {
        let card = &self.planner.card;
        match pattern {
            Pattern::Short => Sharing { lane_bits: 0, chunk_length: 0, chunks: 1 },
            Pattern::Rows => Sharing::along(card, load, lanes),
            Pattern::Columns | Pattern::Partials => {
                // A sum's guard against overflow is added with it, at little cost.
                let merged_bytes = |folding: &Folding| match folding {
                    Folding(_, Reducer::Sum, dtype) if dtype.is_inexact() => folding.partial_bytes() / 2,
                    _ => folding.partial_bytes(),
                };
                let merged_bytes = lanes * self.foldings(pattern).iter().map(merged_bytes).sum::<usize>();
                let merge_cost = if merged_bytes <= PACK_BYTES { 1 } else { 4 };
                // A block reads 256 bytes of a row. More would leave more partial results, and fewer would read slowly.
                let abreast = if self.width() == 1 { WARP } else { WARP / 2 };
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

    fn plan(&self, job: &Job, mut walk: Walk) -> Result<()> {
        let count = self.outputs[0].dense.layout.len();
        let (pattern, mut line) = self.choose_pattern(&mut walk);
        let lanes = self.lanes(job, pattern);
        let may_fold = pattern == Pattern::Columns;
        let leftover = may_fold.then(|| fold_narrow_rows(&self.planner.card, &mut walk, &mut line, lanes)).flatten();
        // Each position along a further reduced axis has partial results of its own.
        let mut parts = 1;
        for axis in walk.axes.iter_mut().filter(|axis| is_reduced(axis)) {
            axis.strides[0] = (parts * count) as isize;
            parts *= axis.len;
        }
        let may_collect = pattern != Pattern::Short && leftover.is_none();
        let relayed_chunks = if may_collect { self.most_collected() / parts } else { 0 };
        let sharing = self.share(pattern, Load { relayed_chunks, ..Load::of(walk.count(), line.len) }, lanes);
        let (main, main_parts) = (Lines { walk, line, sharing }, parts * sharing.chunks);
        let all_parts = main_parts + leftover.as_ref().map_or(0, |rest| rest.sharing.chunks);
        let collects = all_parts > 1 && sharing.chunks <= relayed_chunks;
        let targets = match collects {
            true => self.relayed_targets(all_parts)?,
            false => self.outputs.iter().map(|output| output.target(self.planner, all_parts)).collect::<Result<_>>()?,
        };
        let launch = |lines: &Lines, first_part: usize, parts: usize| {
            let lines = lines.writing_to(&targets, first_part * count);
            let outputs = self.outputs.iter().zip(&targets);
            let mut outputs: Vec<_> = outputs.map(|(output, to)| output.parameters(to, parts * count)).collect();
            match pattern {
                Pattern::Short => self.launch_short(job, lanes, lines, outputs.remove(0)),
                _ => self.launch_shared(job, pattern, lanes, lines, &outputs, &|| self.collecting(&targets, all_parts)),
            }
        };
        launch(&main, 0, parts)?;
        leftover.iter().try_for_each(|rest| launch(rest, main_parts, 1))?;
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
        lanes: usize,
        Lines { walk, ref line, sharing }: Lines,
        outputs: &[ReduceOutput],
        collecting: &dyn Fn() -> Collecting,
    ) -> Result<()> {
        let is_rows = pattern == Pattern::Rows;
        // So that the chunks' results count when the bounds are checked.
        let strides = outputs.iter().map(|output| output.chunk_stride as isize).collect();
        let chunks = Axis { len: sharing.chunks, strides };
        walk.merged().pieces(MAX_POSITIONS).into_iter().try_for_each(|mut walk| {
            let (modes, mut columns) = (modes(job, &walk, line, is_rows, lanes), 0);
            if let Some(axis) = walk.axes.first_mut().filter(|_| !is_rows) {
                columns = axis.len;
                axis.count_packs(lanes);
            }
            let style = fused::Style { lanes, depth: 1, rank: walk.axes.len().max(1), modes };
            let kernel = self.kernel(if is_rows { &ROWS } else { &COLUMNS }, pattern, job, style);
            let (grid, geometry) = geometry(sharing, walk.count(), columns);
            let outputs = outputs.iter().map(ReduceOutput::copied).collect();
            let (settings, walk) = (job.settings(modes), walk.with_lines(&[line, &chunks]));
            let collecting = Collecting { workers: grid.blocks, ..collecting() };
            let grid = Grid::of(grid.blocks + (collecting.lines << collecting.lane_bits).div_ceil(THREADS));
            let params = ReduceParams { outputs, geometry, collecting, settings, line: line.clone(), walk };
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

impl ReduceOutput {
    fn copied(&self) -> Self {
        ReduceOutput { options: ReduceOptions { ..self.options }, ..*self }
    }
}

impl Lines {
    /// With an operand for each target, from its result `first` on, in place of the one that counts results.
    fn writing_to(&self, targets: &[Target], first: usize) -> Lines {
        let operands: Vec<_> = targets.iter().map(|_| 0).chain(1..self.walk.starts.len()).collect();
        let mut walk = self.walk.of_operands(&operands);
        for (operand, target) in targets.iter().enumerate() {
            walk.bases[operand] = target.array.buffer.address;
            walk.starts[operand] = target.array.address() + (first + walk.starts[operand]) * target.bytes;
            walk.axes.iter_mut().for_each(|axis| axis.strides[operand] *= target.bytes as isize);
        }
        Lines { walk, line: self.line.of_operands(&operands), sharing: self.sharing }
    }
}

fn is_reduced(axis: &Axis) -> bool {
    axis.strides[0] == 0
}

/// Lays a tall matrix's rows side by side, so that they fill whole packs and warps. Returns the rows left over.
fn fold_narrow_rows(card: &Card, walk: &mut Walk, line: &mut Axis, lanes: usize) -> Option<Lines> {
    /// The longest that rows are made for the sake of filling a warp.
    const MAX_FOLDED: usize = 4096;
    /// The fewest long rows that repay the launch which merges their parts.
    const MIN_ROWS: usize = 256;
    let [ref row @ Axis { len: columns, .. }] = walk.axes[..] else { return None };
    // Rows that fill a few packs waste little, so only many of them repay the further launches.
    let is_worth_it = columns * line.len >= if columns < 2 * lanes { MIN_FOLDED } else { 8 * MIN_FOLDED };
    if is_reduced(row) || !is_worth_it {
        return None;
    }
    let to_fill = |elements: usize| (elements >> columns.trailing_zeros().min(elements.ilog2())).max(1);
    let rows = to_fill(WARP * lanes).min(to_fill(lanes).max(1 << (MAX_FOLDED / columns).max(1).ilog2()));
    if rows == 1 || line.len < MIN_ROWS * rows {
        return None;
    }
    let (kept, left) = (line.len / rows, line.len % rows);
    let mut leftover = walk.clone();
    leftover.axes.push(line.clone());
    leftover.advance(1, kept * rows);
    let short_line = Axis { len: left, ..leftover.remove(Some(1)) };

    walk.axes.push(Axis { len: rows, ..line.clone() });
    line.len = kept;
    line.strides.iter_mut().for_each(|stride| *stride *= rows as isize);
    let load = Load::of(columns.div_ceil(lanes), left);
    (left > 0).then(|| Lines { walk: leftover, line: short_line, sharing: Sharing::across(card, load, WARP) })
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
        let stays_aligned = others.all(|axis| is_prebuilt(job) && is_aligned(axis.strides[operand].unsigned_abs()));
        match if along.len == 1 { Mode::Unit } else { Mode::along(along.strides[operand], width) } {
            Mode::Unit if stays_aligned && is_aligned(walk.starts[operand]) => Mode::Dense,
            mode => mode,
        }
    };
    let inputs = job.arrays.iter().zip(job.results.len()..).map(mode);
    Mode::pack(job.results.iter().map(|_| Mode::Dense).chain(inputs))
}
