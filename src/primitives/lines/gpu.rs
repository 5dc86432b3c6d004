//! Plans the kernel of `cuda/lines`. A *team* of threads shares each line, and each of them holds a few of its packs.
//!
//! A team is a part of a block, or a whole one. For the longest lines it is a cluster of blocks, where the card has those.

use super::program::{self, Team};
use super::usage::Usage;
use crate::Result;
use crate::base::layout::{Axis, AxisSet, Walk};
use crate::launch::declare::Mode;
use crate::launch::{Card, Grid, MAX_CLUSTER, MAX_POSITIONS, Planner, SECTOR_BYTES, THREADS, WARP};
use crate::primitives::kernels::lines::*;
use crate::primitives::map::fused::Style;
use crate::primitives::map::{Job, Value, is_contiguous};
use crate::runtime::RawArray;

/// The bytes that a thread should have in flight from memory, and the most that its registers can hold.
const USUAL_BYTES: usize = 128;
const MAX_BYTES: usize = 256;
/// A team that stores less than a sector at once takes twice as long. One that moves packs should fill two.
const MIN_PACKED_TEAM: usize = 4;
/// The usual and the most elements of one value that a thread has.
const USUAL_ELEMENTS: usize = 32;
const MAX_ELEMENTS: usize = 64;
/// A thread's steps are unrolled over its elements. This bounds the product, and so the compile time.
const MAX_UNROLLED: usize = 1024;
/// A shorter line has too many of its elements outside whole packs. This many leave a thread for each of those.
const MIN_PEELED_PACKS: usize = 64;
/// Up to this many elements, one launch beats several whatever the layout.
const SMALL: usize = 1 << 16;
const LOOKAHEAD_BYTES: usize = 2 << 20;

pub struct Sharing {
    line: Axis,
    walk: Walk,
    team: Team,
    style: Style,
    /// Several arrays that are only reduced have enough loads in flight without that.
    prefetches: bool,
}

impl Sharing {
    /// `None` if the lines are too long, or a large operand does not lie along them.
    pub fn new(card: &Card, job: &Job, axes: AxisSet, outputs: &[RawArray]) -> Option<Sharing> {
        let operands = || outputs.iter().chain(job.arrays.iter().copied());
        let walk_of = |axes: AxisSet| {
            Walk::new(&axes.mask(job.shape), operands().map(|array| array.track_in(job.shape))).merged()
        };
        let (mut along, walk) = (walk_of(axes), walk_of(axes.complement()));
        let line = along.remove(along.axes.first().map(|_| 0));
        let (count, lanes) = (walk.count() * line.len, 16 / widest(job));

        let widths: Vec<_> = operands().map(|array| array.dtype.size()).collect();
        let (dealing, modes) = deal(&line, &walk, &widths, lanes);

        let lies_well = along.axes.is_empty() && (count <= SMALL || !modes.contains(&Mode::Strided));
        let stored_width =
            (0..outputs.len()).filter(|&output| modes[output] != Mode::Constant).map(|output| widths[output]).min();
        let modes = Mode::pack(modes);
        let usage = Usage::new(job, modes, |array| is_streamed(&walk, outputs.len() + array));

        // `most`, `usual` and `spread` count a thread's packs, from which the team's size follows.
        let most =
            (MAX_BYTES / usage.peak_bytes).max(lanes).min(MAX_ELEMENTS).min(MAX_UNROLLED / usage.unrolled) / lanes;
        // Threads that store single elements measure quicker with half as many.
        let usual_bytes = USUAL_BYTES / if dealing == Dealing::Interleaved && stored_width.is_some() { 2 } else { 1 };
        // Where several arrays are only reduced, the merges are most of the work, and a smaller team has fewer.
        let streamed = (0..job.arrays.len()).filter(|&array| is_streamed(&walk, outputs.len() + array)).count();
        let reduces_several = stored_width.is_none() && streamed > 1;
        let usual_bytes = if reduces_several { usual_bytes * 3 / 2 } else { usual_bytes };
        let usual = (usual_bytes / usage.streamed_bytes / lanes).max(2).min(USUAL_ELEMENTS / lanes).min(most).max(1);
        // A small job gives each thread fewer, so that it still fills a quarter of the card.
        let spread = (count / lanes / (card.resident_threads() / 4)).clamp(1, usual);
        let (packs, least) = match dealing {
            Dealing::Aligned => (line.len / lanes, MIN_PACKED_TEAM),
            Dealing::Peeled => (line.len / lanes, 2 * lanes),
            Dealing::Interleaved => {
                (line.len.div_ceil(lanes), stored_width.map_or(lanes, |width| SECTOR_BYTES / width))
            }
        };
        let threads = packs.div_ceil(spread).max(least.min(packs.div_ceil(2)).min(WARP)).next_power_of_two();
        let (threads, blocks) = if card.has_clusters && packs > usual * MAX_BLOCK {
            // Small blocks keep some loading while others merge.
            let threads = threads.min(MAX_CLUSTER * MAX_BLOCK);
            (threads, (threads / THREADS).min(MAX_CLUSTER))
        } else {
            (threads.min(MAX_BLOCK), 1)
        };
        let depth = packs.div_ceil(threads);

        let registers = usage.registers(depth * lanes, dealing);
        let reductions = job.steps.iter().filter(|step| step.function.fold().is_some()).count();
        let fits = depth <= most && reductions <= MAX_REDUCTIONS;
        let style = Style { lanes, depth, rank: walk.axes.len().max(1), modes };
        let team = Team { threads, blocks, registers, dealing, late: usage.late };
        (fits && lies_well).then_some(Sharing { line, walk, team, style, prefetches: !reduces_several })
    }
}

fn is_streamed(walk: &Walk, operand: usize) -> bool {
    walk.axes.iter().any(|axis| axis.strides[operand] != 0)
}

/// Chooses how lines are dealt to their teams, and gives each operand's mode. A dense operand's packs are aligned.
fn deal(line: &Axis, walk: &Walk, widths: &[usize], lanes: usize) -> (Dealing, Vec<Mode>) {
    let mut modes: Vec<_> =
        line.strides.iter().zip(widths).map(|(&stride, &width)| Mode::along(stride, width)).collect();
    let varying: Vec<_> = (0..modes.len()).filter(|&operand| modes[operand] != Mode::Constant).collect();
    // The lane where an operand's first line starts, and how each axis moves that.
    let skews = |operand: usize| -> Vec<usize> {
        let strides = walk.axes.iter().map(|axis| axis.strides[operand] as usize);
        strides.chain([walk.starts[operand]]).map(|bytes| bytes / widths[operand] % lanes).collect()
    };
    let are_contiguous = varying.iter().all(|&operand| modes[operand] == Mode::Unit);
    let are_aligned = varying.iter().flat_map(|&operand| skews(operand)).all(|skew| skew == 0);
    let dealing = match line.len {
        len if are_contiguous && are_aligned && len.is_multiple_of(lanes) => Dealing::Aligned,
        len if are_contiguous && len >= MIN_PEELED_PACKS * lanes && !varying.is_empty() => Dealing::Peeled,
        _ => return (Dealing::Interleaved, modes),
    };
    // The outputs come first, as a misaligned store costs the most.
    let leader = varying.iter().find(|&&operand| is_streamed(walk, operand)).or(varying.first());
    let aligned = leader.map(|&leader| skews(leader));
    for operand in varying.iter().copied().filter(|&operand| Some(skews(operand)) == aligned) {
        modes[operand] = Mode::Dense;
    }
    (dealing, modes)
}

/// The bytes of the widest element that is loaded, reduced or stored.
fn widest(job: &Job) -> usize {
    let reduced = job.steps.iter().filter(|step| step.function.fold().is_some()).map(|step| step.arguments[0]);
    let values = (0..job.arrays.len()).map(Value::Array).chain(reduced).chain(job.results.iter().copied());
    values.map(|value| job.dtype(value).size()).fold(1, usize::max)
}

pub fn lines(planner: &Planner, job: &Job, sharing: &Sharing) -> Result<()> {
    let outputs = job.results.len();
    let &Sharing { ref line, ref walk, team, style, prefetches } = sharing;
    // Small blocks keep some loading while others merge, but one with little to do costs more to start than to run.
    let threads = if style.depth <= 2 { THREADS } else { THREADS / 2 }.max(team.threads / team.blocks);
    walk.clone().pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let kernel = program::kernel(job, Style { rank: walk.axes.len().max(1), ..style }, team);
        let options = program::options(job);
        let grid = Grid { threads, ..Grid::of((walk.count() * team.threads).div_ceil(threads)) };

        // A team waits for its whole line before it computes, so memory would idle without a prefetch.
        let is_swept = |array: &usize| {
            let (operand, width) = (outputs + array, job.arrays[*array].dtype.size());
            is_contiguous([line].into_iter().chain(&walk.axes), operand, width)
        };
        let swept = (0..job.arrays.len()).find(is_swept).filter(|_| prefetches);
        let swept = swept
            .map(|array| (walk.pointer(outputs + array), walk.count() * line.len * job.arrays[array].dtype.size()));
        let lookahead = planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES);

        let (settings, walk) = (job.settings(style.modes), walk.with_lines(&[line]));
        planner.launch(kernel, grid, LinesParams { options, lookahead, settings, line: line.clone(), walk })
    })
}
