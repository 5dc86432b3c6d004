//! Plans the kernel of `cuda/lines/short.cuh`, in which a thread has several whole lines.
//!
//! It is compiled for the lines' length, so nothing is merged between threads, and no lane is wasted.

use super::usage::Usage;
use crate::Result;
use crate::base::layout::{Axis, AxisSet, Walk};
use crate::launch::declare::Mode;
use crate::launch::kernel::Taking;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, SECTOR_BYTES, WARP};
use crate::primitives::kernels::lines::{LinesParams, MAX_REDUCTIONS, SHORT_THREADS};
use crate::primitives::kernels::reduce::ReduceOptions;
use crate::primitives::map::fused::Style;
use crate::primitives::map::{Job, is_contiguous};
use crate::runtime::RawArray;

/// A reducer folds at most this many elements at once.
const MAX_LENGTH: usize = 32;
/// Those of a line's values that a thread has in registers at one time.
const MAX_BYTES: usize = 256;
/// Fewer elements take so little time that compiling a kernel for their length would not be repaid.
const MIN_ELEMENTS: usize = 1 << 18;
/// A thread takes several lines, up to this many, until it has that many elements.
const MAX_LINES: usize = 8;
const USUAL_ELEMENTS: usize = 16;
/// The steps are unrolled over a thread's lines and their elements. This bounds them, and so the compile time.
const MAX_UNROLLED: usize = 1024;
const MAX_SHARED_BYTES: usize = 48 << 10;
const LOOKAHEAD_BYTES: usize = 2 << 20;

pub struct ShortLines {
    line: Axis,
    walk: Walk,
    pub style: Style,
    /// Those of a thread.
    pub lines: usize,
    /// A bit for each array that is read only after the last reduction.
    pub late: u32,
    shared_bytes: usize,
    /// An input that the blocks read from front to back, and its bytes.
    swept: Option<(usize, usize)>,
}

impl ShortLines {
    /// `None` unless the lines along `axes` are short and many, and a warp's would fill the sectors that they lie in.
    pub fn new(card: &Card, job: &Job, axes: AxisSet, outputs: &[RawArray]) -> Option<ShortLines> {
        let operands = || outputs.iter().chain(job.arrays.iter().copied());
        let walk_of = |axes: AxisSet| {
            Walk::new(&axes.mask(job.shape), operands().map(|array| array.track_in(job.shape))).merged()
        };
        let (along, mut walk) = (walk_of(axes), walk_of(axes.complement()));
        let [line] = &along.axes[..] else { return None };
        let reductions = job.steps.iter().filter(|step| step.function.fold().is_some()).count();
        let fits = line.len <= MAX_LENGTH && walk.count() <= MAX_POSITIONS && reductions <= MAX_REDUCTIONS;
        (fits && job.can_be_compiled(card) && walk.count() * line.len >= MIN_ELEMENTS).then_some(())?;

        // Threads follow the largest operand; an output, among equals.
        let widths: Vec<_> = operands().map(|array| array.dtype.size()).collect();
        let bytes = |operand: usize| -> usize {
            let varying = walk.axes.iter().chain([line]).filter(|axis| axis.strides[operand] != 0);
            varying.map(|axis| axis.len).product::<usize>() * widths[operand]
        };
        let sizes: Vec<_> = (0..widths.len()).map(bytes).collect();
        let leader = (0..widths.len()).rev().max_by_key(|&operand| sizes[operand])?;
        walk.order_by(|axis| if axis.strides[leader] == 0 { isize::MAX } else { axis.strides[leader] });
        let wasted = |operand: usize| sizes[operand] * sectors_wasted(line, &walk, operand, widths[operand]);
        ((0..widths.len()).map(wasted).sum::<usize>() <= 2 * sizes.iter().sum::<usize>()).then_some(())?;

        let along_line = |operand: usize| match Mode::along(line.strides[operand], widths[operand]) {
            Mode::Reversed => Mode::Strided,
            mode => mode,
        };
        let mut modes: Vec<_> = (0..widths.len()).map(along_line).collect();
        let is_streamed = |array: usize| walk.axes.iter().any(|axis| axis.strides[outputs.len() + array] != 0);
        let usage = Usage::new(job, Mode::pack(modes.iter().copied()), is_streamed);
        let (unrolled, held) = (usage.unrolled * line.len + job.steps.len(), usage.peak_bytes * line.len);
        (unrolled <= MAX_UNROLLED && held <= MAX_BYTES).then_some(())?;
        let lines = (USUAL_ELEMENTS / line.len)
            .min(MAX_LINES)
            .min(MAX_UNROLLED / 4 / unrolled)
            .min(MAX_BYTES / 2 / held)
            .max(1);

        let is_dense = |operand: usize| is_contiguous([line].into_iter().chain(&walk.axes), operand, widths[operand]);
        let mut shared_bytes = 0;
        for operand in (0..widths.len()).filter(|&operand| is_dense(operand) && walk.starts[operand].is_multiple_of(16))
        {
            let plain = lines * SHORT_THREADS * line.len * widths[operand];
            let padded = if (line.len * widths[operand]).is_multiple_of(32) { plain / 8 * 9 } else { plain };
            if shared_bytes + padded <= MAX_SHARED_BYTES {
                (modes[operand], shared_bytes) = (Mode::Joined, shared_bytes + padded);
            }
        }
        let swept = (outputs.len()..widths.len()).find(|&input| is_dense(input)).map(|input| (input, sizes[input]));
        let style = Style { lanes: 1, depth: line.len, rank: walk.axes.len().max(1), modes: Mode::pack(modes) };
        // A scan's program reads no array itself.
        let late = if reductions > 0 { usage.late } else { 0 };
        Some(ShortLines { line: line.clone(), walk, style, lines, late, shared_bytes, swept })
    }

    pub fn launch(
        &self,
        planner: &Planner,
        kernel: Taking<LinesParams>,
        job: &Job,
        options: Vec<ReduceOptions>,
    ) -> Result<()> {
        let &ShortLines { ref line, ref walk, style, lines, shared_bytes, swept, .. } = self;
        let grid = Grid { blocks: walk.count().div_ceil(lines * SHORT_THREADS), threads: SHORT_THREADS, shared_bytes };
        let swept = swept.map(|(input, bytes)| (walk.pointer(input), bytes));
        let lookahead = planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES);
        let (settings, walk) = (job.settings(style.modes), walk.with_lines(&[line]));
        planner.launch(kernel, grid, LinesParams { options, lookahead, settings, line: line.clone(), walk })
    }
}

/// The further sectors that a warp moves for each one's worth of an operand, because it cuts the operand's runs short.
fn sectors_wasted(line: &Axis, walk: &Walk, operand: usize, width: usize) -> usize {
    let apart = |axis: &Axis| axis.strides[operand].unsigned_abs();
    let before = |place: usize| walk.axes[..place].iter().map(|axis| axis.len).product::<usize>();
    let near = (0..walk.axes.len()).take_while(|&place| before(place) < WARP).count();
    // The elements that lie in one run, whatever its gaps.
    let run = |axes: &[Axis]| {
        let mut axes: Vec<_> = axes.iter().chain([line]).filter(|axis| apart(axis) > 0).collect();
        axes.sort_by_key(|axis| apart(axis));
        let extend =
            |run: usize, axis: &&Axis| if apart(axis) < run + SECTOR_BYTES { apart(axis) * axis.len } else { run };
        axes.iter().fold(width, extend).min(SECTOR_BYTES)
    };
    (run(&walk.axes) / run(&walk.axes[..near])).saturating_sub(1)
}
