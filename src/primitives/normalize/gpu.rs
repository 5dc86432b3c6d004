//! Plans normalisations.
//!
//! A block keeps its lines in shared memory, so each element is read and written once. Threads follow a line where it
//! runs *along* the fastest axis. Where many lines lie side by side, a pack reaches *across* several instead.
//! A long line is *spread* over a cluster, if there are too few to fill the card or a block cannot hold it.

use super::{Normalization, Normalize};
use crate::Result;
use crate::base::layout::{Axis, Track, Walk};
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, SECTOR_BYTES, THREADS, WARP, bits_for};
use crate::primitives::kernels::normalize::*;
use crate::runtime::RawArray;

/// The packs that a thread should keep, and the most that it can while several blocks fit a multiprocessor.
const USUAL_PACKS: usize = 8;
const MAX_PACKS: usize = 12;
/// Up to this many elements, the most threads finish soonest whatever the layout.
const SMALL: usize = 1 << 16;
/// Up to this many elements, and this long a line, the cache makes up for wasted sectors.
const CACHED: usize = 3 << 16;
const MAX_CACHED_LINE: usize = 1 << 14;
/// From this many elements on, a kernel is worth compiling for lines of fewer bytes than that, or for those of fewer
/// elements than the last that are not whole packs.
const LARGE: usize = 1 << 18;
const MIN_LINE_BYTES: usize = 64;
const MIN_RAGGED_LINE: usize = 512;
/// A pack of two wastes little.
const MIN_RAGGED_DOUBLES: usize = 128;
/// With this much shared memory each, several blocks have enough loads in flight without prefetching.
const SELF_SUFFICIENT_BYTES: std::ops::RangeInclusive<usize> = 16 << 10..=64 << 10;
/// One block takes a line of this many packs as quickly as a cluster.
const MIN_SPREAD_PACKS: usize = 1024;
/// A block with more than this, on a card that is mostly idle, takes longer than two passes of the whole card.
const MAX_LONE_BYTES: usize = 32 << 10;
/// Columns that are this many elements apart still share their sectors.
const MAX_STEP: usize = 4;
const LOOKAHEAD_BYTES: usize = 1 << 20;

/// How threads share the lines.
struct Sharing {
    line: Axis,
    walk: Walk,
    lane_bits: usize,
    is_across: bool,
    is_plain: bool,
    /// Those of a line.
    blocks: usize,
    shared_bytes: usize,
}

/// The packs for each thread, of so many in all. A small job gives each fewer, so that it still fills the card.
fn packs_each(card: &Card, packs: usize) -> usize {
    packs.div_ceil(card.multiprocessors * THREADS).min(USUAL_PACKS)
}

/// The threads for each of many lines that lie side by side in the output, which those of `layer_norm` never do.
fn sharers_across(card: &Card, line: &Axis, walk: &Walk, lanes: usize) -> Option<usize> {
    let count = walk.count() * line.len;
    // Threads side by side must fill two sectors, and should fill four.
    let sharers = line.len.div_ceil(packs_each(card, count / lanes + 1)).min(THREADS / 8);
    let sharers = sharers.max(line.len.div_ceil(MAX_PACKS));
    (line.len > 1 && sharers <= THREADS / 4 && count > SMALL).then_some(sharers)
}

/// For lines of so many `packs`. The `streamed` operands are those that differ between lines.
fn sharers_along(card: &Card, line: &Axis, walk: &Walk, packs: usize, streamed: usize, width: usize) -> Option<usize> {
    let (count, apart) = (walk.count() * line.len, |axis: &Axis, operand: usize| axis.strides[operand].unsigned_abs());
    let lies_along =
        |operand: usize| walk.axes.iter().all(|axis| !(1..apart(line, operand)).contains(&apart(axis, operand)));
    let lies_abreast = |operand: usize| {
        walk.axes.first().is_some_and(|row| apart(row, operand) <= MAX_STEP * width && row.len * width >= SECTOR_BYTES)
    };
    match count {
        _ if count <= SMALL => Some(packs),
        _ if (0..streamed).all(lies_along) => {
            Some(packs.div_ceil(packs_each(card, walk.count() * packs)).max(packs.div_ceil(2).min(WARP)))
        }
        _ if count <= CACHED => (line.len <= MAX_CACHED_LINE).then_some(packs),
        // One thread to a column, so that neighbouring threads read neighbouring columns.
        _ => (packs <= MAX_PACKS && (0..streamed).all(lies_abreast)).then_some(1),
    }
}

/// Whether even a cluster for each of so many lines would leave multiprocessors without work.
pub fn leave_idle(card: &Card, lines: usize) -> bool {
    lines * LINE_BLOCKS < card.multiprocessors
}

/// Each block's shared memory, if a cluster should share each line of so many `packs`.
fn spread_bytes(card: &Card, how: &Normalization, lines: usize, packs: usize) -> Option<usize> {
    let bytes = 16 * packs.div_ceil(LINE_BLOCKS).next_multiple_of(NORMALIZE_THREADS);
    let are_few = lines * LINE_BLOCKS <= 2 * card.multiprocessors && packs > MIN_SPREAD_PACKS;
    // A softmax's long lines stay in registers instead.
    let are_too_long = matches!(how, Normalization::Layer { .. }) && 16 * packs > card.dynamic_shared_bytes();
    let most = if leave_idle(card, lines) { MAX_LONE_BYTES } else { card.shared_bytes / 2 };
    (card.most_in_cluster() >= LINE_BLOCKS && (are_few || are_too_long) && bytes <= most)
        .then_some(EXCHANGE_BYTES + bytes)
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
        let across =
            walk.axes.first().filter(are_side_by_side).and_then(|_| sharers_across(card, &line, &walk, 16 / width));

        // Packs along a line follow the output's alignment, which may take one more.
        let (lanes, is_across) = (16 / width, across.is_some());
        let skew = if line.strides[0] == width as isize && !line.len.is_multiple_of(lanes) { lanes - 1 } else { 0 };
        let packs = if is_across { line.len } else { (line.len + skew).div_ceil(lanes) };
        let streamed = if matches!(task.how, Normalization::Gradient { .. }) { 3 } else { 2 };
        let sharers = across.or_else(|| sharers_along(card, &line, &walk, packs, streamed, width))?;
        let (blocks, lane_bits, shared_bytes) = match spread_bytes(card, task.how, walk.count(), packs) {
            Some(bytes) => (LINE_BLOCKS, bits_for(NORMALIZE_THREADS), bytes),
            None => {
                let bits = bits_for(sharers.min(NORMALIZE_THREADS));
                (1, bits, 16 * if 1 << bits >= THREADS { packs } else { packs.div_ceil(1 << bits) * THREADS })
            }
        };
        (shared_bytes <= card.dynamic_shared_bytes()).then_some(Sharing {
            line,
            walk,
            lane_bits,
            is_across,
            is_plain,
            blocks,
            shared_bytes,
        })
    }
}

pub fn wastes_lanes(card: &Card, task: &Normalize) -> bool {
    let is_short = |line: &Axis| line.len * task.input.dtype.size() < MIN_LINE_BYTES;
    let min_ragged = if task.input.dtype.size() == 8 { MIN_RAGGED_DOUBLES } else { MIN_RAGGED_LINE };
    let wastes = |it: Sharing| !it.is_across && (is_short(&it.line) || (!it.is_plain && it.line.len < min_ragged));
    task.dense.layout.len() >= LARGE && Sharing::new(card, task).is_none_or(wastes)
}

pub fn suits(card: &Card, task: &Normalize) -> bool {
    Sharing::new(card, task).is_some()
}

pub fn normalize(planner: &Planner, task: &Normalize) -> Result<()> {
    let (input, width) = (task.input, task.input.dtype.size());
    let Sharing { line, mut walk, lane_bits, is_across, is_plain, blocks, shared_bytes } =
        Sharing::new(&planner.card, task).expect("the lines suit the card");
    let (kernels, variant, epsilon) = match *task.how {
        Normalization::Softmax { takes_logarithm: false } => (&SOFTMAX, Variant::Usual, 0.0),
        Normalization::Softmax { takes_logarithm: true } => (&SOFTMAX, Variant::Logarithm, 0.0),
        Normalization::Gradient { .. } => (&SOFTMAX_GRAD, Variant::Gradient, 0.0),
        Normalization::Layer { epsilon, .. } => (&LAYER_NORM, Variant::Usual, epsilon),
    };
    let kernels = match task.how {
        _ if is_across => &SOFTMAX_ACROSS,
        _ if blocks == 1 => kernels,
        Normalization::Layer { .. } => &LAYER_NORM_SPREAD,
        _ => &SOFTMAX_SPREAD,
    };
    let threads = THREADS.max(1 << lane_bits);
    if is_across {
        walk.axes[0].count_packs(16 / width);
    }
    let is_swept = !SELF_SUFFICIENT_BYTES.contains(&shared_bytes)
        && input.layout.is_contiguous()
        && line.strides[1] == width as isize;
    walk.usual_pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let grid = Grid { blocks: blocks * walk.count().div_ceil(threads >> lane_bits), threads, shared_bytes };
        let swept = is_swept.then(|| (walk.pointer(1), walk.count() * line.len * width));
        let (lookahead, walk) =
            (planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES), walk.with_lines(&[&line]));
        let params = NormalizeParams { epsilon, lane_bits, variant, is_plain, lookahead, line: line.clone(), walk };
        planner.launch_in_clusters(kernels.of(input.dtype), grid, blocks, params)
    })
}
