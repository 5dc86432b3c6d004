//! Plans the kernel of `cuda/lines`. A *team* of threads shares each line, and each of them holds a few of its packs.

use super::{Lines, program};
use crate::Result;
use crate::base::layout::{Axis, AxisSet, Walk};
use crate::launch::declare::Mode;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::kernels::lines::*;
use crate::primitives::map::fused::Style;
use crate::primitives::map::{Job, Value, is_contiguous};
use crate::primitives::reduce::{Statistic, options};
use crate::runtime::RawArray;

/// The bytes that a thread should have in flight from memory, and the most of all inputs that its registers can hold.
const USUAL_BYTES: usize = 128;
const MAX_BYTES: usize = 256;
/// The neighbouring bytes that a team should load at once, to use whole sectors.
const MIN_RUN_BYTES: usize = 64;
/// The usual and the most elements of one value that a thread has.
const USUAL_ELEMENTS: usize = 32;
const MAX_ELEMENTS: usize = 64;
/// A thread's steps are unrolled over its elements. This bounds the product, and so the compile time.
const MAX_UNROLLED: usize = 1024;
/// Up to this many elements, one launch beats several whatever the layout.
const SMALL: usize = 1 << 16;
const LOOKAHEAD_BYTES: usize = 2 << 20;

pub struct Sharing {
    line: Axis,
    walk: Walk,
    lane_bits: usize,
    /// Whether every operand that varies along a line does so in whole and aligned packs.
    is_packed: bool,
    style: Style,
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

        let mode = |(operand, array): (usize, &RawArray)| {
            let (width, strides) = (array.dtype.size(), walk.axes.iter().map(|axis| axis.strides[operand] as usize));
            let offsets = strides.fold(walk.starts[operand], |bits, stride| bits | stride);
            match Mode::along(line.strides[operand], width) {
                Mode::Unit if offsets.is_multiple_of(width * lanes) => Mode::Dense,
                mode => mode,
            }
        };
        let modes: Vec<_> = operands().enumerate().map(mode).collect();
        let is_packed =
            line.len.is_multiple_of(lanes) && modes.iter().all(|mode| matches!(mode, Mode::Dense | Mode::Constant));
        // A pack of every input is held in registers. Only those that differ between lines are streamed from memory.
        let inputs = (outputs.len()..modes.len()).filter(|&operand| modes[operand] != Mode::Constant);
        let bytes = |operand: usize| lanes * job.arrays[operand - outputs.len()].dtype.size();
        let is_streamed = |&operand: &usize| walk.axes.iter().any(|axis| axis.strides[operand] != 0);
        let [held, streamed] = [inputs.clone().map(bytes).sum(), inputs.filter(is_streamed).map(bytes).sum()]
            .map(|bytes: usize| bytes.max(1));
        // `most` and `usual` count a thread's packs, from which the team's size follows.
        let most = (MAX_BYTES / held).max(1).min(MAX_ELEMENTS.min(MAX_UNROLLED / job.steps.len()) / lanes);

        // A small job gives each thread fewer packs, so that it still fills a quarter of the card.
        let (packs, spread) = (line.len.div_ceil(lanes), count / lanes / (card.resident_threads() / 4));
        // Threads that load single elements measure quicker with half as many.
        let usual_bytes = if is_packed { USUAL_BYTES } else { USUAL_BYTES / 2 };
        let usual = (usual_bytes / streamed).max(2).min(USUAL_ELEMENTS / lanes).min(spread).min(most).max(1);
        let least_team = (MIN_RUN_BYTES / if is_packed { 16 } else { widest(job) }).min(packs.div_ceil(2)).min(WARP);
        let lane_bits = bits_for(packs.div_ceil(usual).max(least_team).min(MAX_TEAM));
        let depth = packs.div_ceil(1 << lane_bits);

        let reductions = job.steps.iter().filter(|step| step.function.fold().is_some()).count();
        let fits = depth <= most && reductions <= MAX_REDUCTIONS;
        let lies_well = along.axes.is_empty() && (count <= SMALL || !modes.contains(&Mode::Strided));
        let style = Style { lanes, depth, rank: walk.axes.len().max(1), modes: Mode::pack(modes) };
        (fits && lies_well).then_some(Sharing { line, walk, lane_bits, is_packed, style })
    }
}

/// The bytes of the widest element that is loaded, reduced or stored.
fn widest(job: &Job) -> usize {
    let reduced = job.steps.iter().filter(|step| step.function.fold().is_some()).map(|step| step.arguments[0]);
    let values = (0..job.arrays.len()).map(Value::Array).chain(reduced).chain(job.results.iter().copied());
    values.map(|value| job.dtype(value).size()).fold(1, usize::max)
}

pub fn lines(planner: &Planner, Lines { job, outputs, sharing }: &Lines) -> Result<()> {
    let &Sharing { ref line, ref walk, lane_bits, is_packed, style } = sharing;
    // Small blocks keep some loading while others merge, but one with little to do costs more to start than to run.
    let threads = if style.depth <= 2 { THREADS } else { THREADS / 2 }.max(1 << lane_bits);
    walk.clone().pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let kernel = program::kernel(job, Style { rank: walk.axes.len().max(1), ..style }, is_packed);
        let folds = job.steps.iter().filter_map(|step| step.function.fold());
        let options = folds.map(|fold| options(Statistic::Of(fold.reduction), fold.dtype, line.len)).collect();
        let grid = Grid { threads, ..Grid::of(walk.count().div_ceil(threads >> lane_bits)) };

        // A team waits for its whole line before it computes, so memory would idle without a prefetch.
        let is_swept = |array: &usize| {
            let (operand, width) = (outputs.len() + array, job.arrays[*array].dtype.size());
            is_contiguous([line].into_iter().chain(&walk.axes), operand, width)
        };
        let swept = (0..job.arrays.len()).find(is_swept);
        let swept = swept.map(|array| {
            (walk.pointer(outputs.len() + array), walk.count() * line.len * job.arrays[array].dtype.size())
        });
        let lookahead = planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES);

        let (settings, walk) = (job.settings(style.modes), walk.with_lines(&[line]));
        planner.launch(kernel, grid, LinesParams { options, lane_bits, lookahead, settings, line: line.clone(), walk })
    })
}
