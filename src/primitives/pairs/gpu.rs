//! Plans the kernel of `cuda/pairs`.
//!
//! A block takes a *group* of rows and a *chunk* of the line. Where the rows alone are too few to fill the card, the
//! groups shrink, and the threads that then have the same rows share out the columns. A long line is also split into
//! chunks, and a second launch of the same kernel merges their partial results in a fixed order.

use super::axes::Axes;
use super::graph::{Graph, length_of};
use super::tiling::Tiling;
use super::{Pairs, program};
use crate::base::layout::Axis;
use crate::launch::declare::Mode;
use crate::launch::fields::Pointer;
use crate::launch::{Card, Grid, Planner, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::pairs::*;
use crate::primitives::reduce::{Statistic, options};
use crate::{DType, Result};

/// Without an inner reduction, other primitives store nothing large either. They are quicker for fewer instructions in
/// all, fewer rows, or a shorter line.
const MIN_FLAT_WORK: usize = 1 << 26;
const MIN_FLAT_ROWS: usize = 16;
const MIN_FLAT_LINE: usize = 8;
/// A block takes only one matrix, so a tall stack of them needs this many pairs in each.
const MIN_MATRIX_PAIRS: usize = 4096;
/// With this many blocks for each multiprocessor, little of the card waits for the last ones.
const BALANCED_BLOCKS: usize = 8;
/// With this many groups, the spare rows of the last one hardly count.
const MANY_GROUPS: usize = 8;
/// Up to this length, a line is not worth a second launch.
const MAX_UNSPLIT: usize = 2048;
/// The columns that repay a thread for loading its rows and merging its results.
const MIN_COLUMNS: usize = 32;
/// The terms that a thread's cascade can add within the error bound of a sum.
const MAX_TERMS: usize = RUN * RADIX.pow(LEVELS as u32);
/// A thread that merges parts waits for each in turn, so it gets only a few.
const USUAL_PARTS: usize = 4;

pub fn is_quickest(card: &Card, axes: &Axes, graph: &Graph) -> bool {
    let (pairs, matrices) = (axes.rows * axes.line.len, axes.matrices());
    let is_large = (pairs * matrices).saturating_mul(graph.pair_size()) >= MIN_FLAT_WORK;
    let is_wide = axes.rows >= MIN_FLAT_ROWS && axes.line.len >= MIN_FLAT_LINE;
    let fills_blocks = pairs >= MIN_MATRIX_PAIRS || matrices <= BALANCED_BLOCKS * card.multiprocessors;
    fills_blocks && (graph.is_nested() || (is_large && is_wide))
}

/// How blocks share out one matrix. See [`PairsParams`].
#[derive(Clone, Copy)]
pub struct Blocks {
    across: usize,
    groups: usize,
    chunks: usize,
    chunk_length: usize,
}

impl Blocks {
    /// `None` if the line would have to be split, and cannot be.
    pub fn new(card: &Card, axes: &Axes, graph: &Graph, tiling: &Tiling) -> Option<Blocks> {
        let (length, balanced) = (axes.line.len, BALANCED_BLOCKS * card.multiprocessors);
        let groups = |across: usize| axes.rows.div_ceil(across * tiling.rows);
        let blocks = |across: usize| axes.matrices() * groups(across);
        let is_idle = |across: usize| blocks(across) < card.multiprocessors;
        // A later sweep needs the whole of an earlier one's results.
        let may_split = graph.stores_pairs() || (graph.sweeps.len() == 1 && length > MAX_UNSPLIT);
        let should_halve = |across: usize| {
            let columns = length * across / 2 / PAIR_THREADS;
            let is_unbalanced = groups(across) < MANY_GROUPS || blocks(across) < balanced;
            // Teammates in one warp load different columns, which is slower than splitting the line.
            match across {
                1 => false,
                ..=WARP => is_idle(across) && columns > 0 && !may_split,
                _ => is_idle(across) || (is_unbalanced && columns >= MIN_COLUMNS),
            }
        };
        let mut across = axes.rows.div_ceil(tiling.rows).next_power_of_two().min(PAIR_THREADS);
        while should_halve(across) {
            across /= 2;
        }

        let teammates = (PAIR_THREADS / across).min(tiling.tile);
        let wanted = if may_split && blocks(across) < balanced / 2 { 2 * balanced / blocks(across) } else { 1 };
        let shortest = (MIN_COLUMNS * teammates).min(MAX_UNSPLIT / 2);
        let longest = if graph.rounds() { MAX_TERMS * teammates } else { length };
        let chunk_length =
            length.div_ceil(wanted).max(shortest).min(longest).next_multiple_of(tiling.batch * teammates);
        let own = Blocks { across, groups: groups(across), chunks: length.div_ceil(chunk_length), chunk_length };

        let is_served = may_split || length <= MAX_UNSPLIT || (own.chunks == 1 && !is_idle(across));
        let is_bounded = own.parts(axes, graph) <= MAX_TERMS * PAIR_THREADS;
        (is_served && is_bounded && blocks(across) * own.chunks <= i32::MAX as usize).then_some(own)
    }

    /// The partial results that make one result.
    fn parts(&self, axes: &Axes, graph: &Graph) -> usize {
        if graph.stores_pairs() { 1 } else { self.chunks * if axes.reduces_rows { self.groups } else { 1 } }
    }
}

pub fn pairs(planner: &Planner, pairs @ Pairs { job, axes, graph, tiling, blocks, .. }: &Pairs) -> Result<()> {
    let (parts, modes) = (blocks.parts(axes, graph), Mode::pack(axes.operands.iter().map(|own| own.mode)));
    let results = if axes.reduces_rows { axes.matrices() } else { axes.walk.count() };
    let records = (parts > 1).then(|| planner.array(&[parts, results, tiling.record_bytes], DType::U8)).transpose()?;

    let launch = |Blocks { across, groups, chunks, chunk_length }, merges_parts| {
        // The operands' lengths along the depth differ, so for the check of their bounds each takes one whole step.
        let spans = axes.operands.iter().map(|own| (own.length - 1) as isize * own.stride);
        let walk = axes.walk.with_lines(&[&axes.line, &Axis { len: 2, strides: spans.collect() }]);
        let folds = job.steps.iter().filter_map(|step| step.function.fold());
        let params = PairsParams {
            options: folds.map(|fold| options(Statistic::Of(fold.reduction), fold.dtype, length_of(fold))).collect(),
            records: records.as_ref().map_or_else(Pointer::default, |records| records.pointer()),
            parts,
            merges_parts,
            rows: axes.rows,
            across_bits: bits_for(across),
            groups,
            chunks,
            chunk_length,
            settings: job.settings(modes),
            depth: Axis { len: 1, strides: axes.operands.iter().map(|own| own.stride).collect() },
            line: axes.line.clone(),
            walk,
        };
        let grid = Grid { threads: PAIR_THREADS, ..Grid::of(axes.matrices() * groups * chunks) };
        planner.launch(program::kernel(pairs, modes), grid, params)
    };
    launch(*blocks, false)?;
    if parts == 1 {
        return Ok(());
    }
    let across = (USUAL_PARTS * PAIR_THREADS / parts.next_power_of_two()).clamp(1, WARP);
    let (across, groups) = if axes.reduces_rows { (1, 1) } else { (across, axes.rows.div_ceil(across * tiling.rows)) };
    launch(Blocks { across, groups, chunks: 1, chunk_length: 0 }, true)
}
