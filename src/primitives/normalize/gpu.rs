//! Plans normalisations.
//!
//! A block keeps its lines in shared memory, so each element is read and written once. Threads follow a line where it
//! runs *along* the fastest axis. Where many lines lie side by side, a pack reaches *across* several instead.

use super::{Normalization, Normalize};
use crate::Result;
use crate::base::layout::{Axis, Track, Walk};
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::normalize::*;
use crate::runtime::RawArray;

/// The packs that a thread should keep, and the most that it can while several blocks fit a multiprocessor.
const USUAL_PACKS: usize = 8;
const MAX_PACKS: usize = 12;
/// Up to this many elements, the most threads finish soonest whatever the layout.
const SMALL: usize = 1 << 16;
/// Up to this many elements, and this long a line, the cache makes up for wasted sectors.
const CACHED: usize = 1 << 19;
const MAX_CACHED_LINE: usize = 1 << 14;
/// From this many elements on, a kernel is worth compiling for lines of fewer bytes than that, or for those of fewer
/// elements than the last that are not whole packs.
const LARGE: usize = 1 << 18;
const MIN_LINE_BYTES: usize = 64;
const MIN_RAGGED_LINE: usize = 512;
/// With this much shared memory each, several blocks have enough loads in flight without prefetching.
const SELF_SUFFICIENT_BYTES: std::ops::RangeInclusive<usize> = 16 << 10..=64 << 10;
const LOOKAHEAD_BYTES: usize = 1 << 20;

/// How threads share the lines.
struct Sharing {
    line: Axis,
    walk: Walk,
    lane_bits: usize,
    is_across: bool,
    is_plain: bool,
    shared_bytes: usize,
}

/// The threads for each of many lines that lie side by side in the output, which those of `layer_norm` never do.
fn sharers_across(line: &Axis, walk: &Walk) -> Option<usize> {
    // Threads side by side must fill two sectors, and should fill four.
    let sharers = line.len.div_ceil(USUAL_PACKS).min(THREADS / 8).max(line.len.div_ceil(MAX_PACKS));
    (line.len > 1 && sharers <= THREADS / 4 && walk.count() * line.len > SMALL).then_some(sharers)
}

fn sharers_along(line: &Axis, walk: &Walk, packs: usize) -> Option<usize> {
    let count = walk.count() * line.len;
    let is_fastest =
        |operand: usize| walk.axes.iter().all(|axis| axis.strides[operand].abs() >= line.strides[operand].abs());
    match is_fastest(0) && is_fastest(1) {
        _ if count <= SMALL => Some(packs),
        true => Some(packs.div_ceil(USUAL_PACKS).max(packs.div_ceil(2).min(WARP))),
        // One thread to a column, so that neighbouring threads read neighbouring columns.
        false if packs <= MAX_PACKS => Some(1),
        false => (count <= CACHED && line.len <= MAX_CACHED_LINE).then_some(packs),
    }
}

impl Sharing {
    fn new(card: &Card, task: &Normalize) -> Option<Sharing> {
        let (operands, width) = (task.operands(), task.input.dtype.size());
        let tracks = operands.map(|array| array.map_or(Track::NONE, RawArray::track));
        let (line, walk) = Walk::around_line(task.input.shape(), task.axis, tracks);
        let lies_in_packs = |row: &Axis, others: &mut dyn Iterator<Item = &Axis>| {
            let offsets =
                others.flat_map(|axis| &axis.strides).fold(row.len * width, |bits, &stride| bits | stride as usize);
            let mut present = (0..operands.len()).filter(|&operand| operands[operand].is_some());
            present.all(|operand| {
                row.strides[operand] == width as isize && (offsets | walk.starts[operand]).is_multiple_of(16)
            })
        };
        let is_plain = lies_in_packs(&line, &mut walk.axes.iter());
        let are_side_by_side =
            |row: &&Axis| row.len * width >= 64 && lies_in_packs(row, &mut walk.axes[1..].iter().chain([&line]));
        let across = walk.axes.first().filter(are_side_by_side).and_then(|_| sharers_across(&line, &walk));

        // Packs along a line follow the output's alignment, which may take one more.
        let (lanes, is_across) = (16 / width, across.is_some());
        let skew = if line.strides[0] == width as isize && !line.len.is_multiple_of(lanes) { lanes - 1 } else { 0 };
        let packs = if is_across { line.len } else { (line.len + skew).div_ceil(lanes) };
        let lane_bits = bits_for(across.or_else(|| sharers_along(&line, &walk, packs))?.min(NORMALIZE_THREADS));
        let shared_bytes =
            16 * if 1 << lane_bits >= THREADS { packs } else { packs.div_ceil(1 << lane_bits) * THREADS };
        (shared_bytes <= card.dynamic_shared_bytes()).then_some(Sharing {
            line,
            walk,
            lane_bits,
            is_across,
            is_plain,
            shared_bytes,
        })
    }
}

/// A gradient's two passes would each read two operands against one another's grain.
fn repays_a_copy(card: &Card, &Normalize { how, input, axis, dense }: &Normalize) -> bool {
    let fits = dense.layout.strides()[axis] == 1
        && input.shape()[axis] * input.dtype.size() <= card.dynamic_shared_bytes() / 2;
    fits && matches!(how, Normalization::Gradient { .. }) && !input.layout.is_contiguous()
}

pub fn wastes_lanes(card: &Card, task: &Normalize) -> bool {
    let is_short = |line: &Axis| line.len * task.input.dtype.size() < MIN_LINE_BYTES;
    let wastes = |it: Sharing| !it.is_across && (is_short(&it.line) || (!it.is_plain && it.line.len < MIN_RAGGED_LINE));
    task.dense.layout.len() >= LARGE && Sharing::new(card, task).is_none_or(wastes)
}

pub fn suits(card: &Card, task: &Normalize) -> bool {
    // A copy would lie as the output does.
    let of_a_copy = || Sharing::new(card, &Normalize { input: task.dense, ..*task });
    Sharing::new(card, task).is_some() || (repays_a_copy(card, task) && of_a_copy().is_some())
}

pub fn normalize(planner: &Planner, task: &Normalize) -> Result<()> {
    let (input, width) = (task.input, task.input.dtype.size());
    let Some(Sharing { line, mut walk, lane_bits, is_across, is_plain, shared_bytes }) =
        Sharing::new(&planner.card, task)
    else {
        return normalize(planner, &Normalize { input: &planner.copied(input, input.dtype)?, ..*task });
    };
    let (kernels, variant, epsilon) = match *task.how {
        Normalization::Softmax { takes_logarithm: false } => (&SOFTMAX, Variant::Usual, 0.0),
        Normalization::Softmax { takes_logarithm: true } => (&SOFTMAX, Variant::Logarithm, 0.0),
        Normalization::Gradient { .. } => (&SOFTMAX_GRAD, Variant::Gradient, 0.0),
        Normalization::Layer { epsilon, .. } => (&LAYER_NORM, Variant::Usual, epsilon),
    };
    let (kernels, threads) = (if is_across { &SOFTMAX_ACROSS } else { kernels }, THREADS.max(1 << lane_bits));
    if is_across {
        walk.axes[0].count_packs(16 / width);
    }
    let is_swept = !SELF_SUFFICIENT_BYTES.contains(&shared_bytes)
        && input.layout.is_contiguous()
        && line.strides[1] == width as isize;
    walk.usual_pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let grid = Grid { blocks: walk.count().div_ceil(threads >> lane_bits), threads, shared_bytes };
        let swept = is_swept.then(|| (walk.pointer(1), walk.count() * line.len * width));
        let (lookahead, walk) =
            (planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES), walk.with_lines(&[&line]));
        let params = NormalizeParams { epsilon, lane_bits, variant, is_plain, lookahead, line: line.clone(), walk };
        planner.launch(kernels.of(input.dtype), grid, params)
    })
}
