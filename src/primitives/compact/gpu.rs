//! Plans a compaction: one launch, whose blocks each take a tile of the positions and pass their counts on in memory.
//!
//! A dense mask with at most one vector of values has a prebuilt kernel. NVRTC compiles one for a job with steps, or
//! for large arrays that lie otherwise. Any other job is stored first.

use std::slice::from_ref;

use super::Compact;
use crate::base::layout::{Axis, Track, Walk};
use crate::launch::declare::Mode;
use crate::launch::fields::Pointer;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::compact::*;
use crate::primitives::kernels::map::MapParams;
use crate::primitives::map::{Job, fused, mode_of};
use crate::primitives::scan::blank_nodes;
use crate::runtime::RawArray;
use crate::{DType, Result};

const LOOKAHEAD_BYTES: usize = 4 << 20;
/// The packs of the mask's inputs that a thread has registers for.
const MAX_PACKS: usize = 8;
/// As many as the tally can tell apart.
const MAX_TILES: usize = WARP.pow(LEVELS as u32);
/// Tiles shrink until each multiprocessor has this many.
const MIN_TILES: usize = 4;

pub fn compact(planner: &Planner, compact: &Compact) -> Result<()> {
    let (job, walk) = (compact.job, walk_of(compact));
    let is_mask_dense = || mode_of(&walk, job.results.len(), 1, Width::LANES) == Mode::Dense;
    if job.is_bare() && compact.values.len() <= 1 && walk.axes.len() <= 1 && is_mask_dense() {
        return launch(planner, compact, walk, Some(Width(compact.values.first().map_or(0, |kept| kept.dtype.size()))));
    }
    if job.is_worth_compiling(&planner.card) && !job.is_stood_in(&planner.card) {
        return launch(planner, compact, walk, None);
    }
    let stored = job.stored(planner)?;
    (0..compact.values.len().max(1)).try_for_each(|column| {
        let job = &Job::of_all(job.shape, stored[..1].iter().chain(stored.get(1 + column)));
        self::compact(planner, &Compact { job, values: compact.values.get(column).map_or(&[], from_ref), ..*compact })
    })
}

/// In row-major order. The outputs stay at their starts.
fn walk_of(Compact { job, values, .. }: &Compact) -> Walk {
    let outputs = values.iter().map(|kept| Track { strides: &[], ..kept.track() });
    Walk::new(job.shape, [Track::NONE].into_iter().chain(outputs).chain(job.tracks())).merged()
}

fn launch(planner: &Planner, compact: &Compact, walk: Walk, prebuilt: Option<Width>) -> Result<()> {
    let Compact { job, values, least, capacity, .. } = *compact;
    let (outputs, mask) = (job.results.len(), job.of_result(0));
    let is_in_mask = |array: &RawArray| mask.arrays.iter().any(|&own| std::ptr::eq(own, array));
    let lanes = 16 / mask.arrays.iter().map(|array| array.dtype.size()).fold(1, usize::max);
    let most_depth = (MAX_PACKS / mask.arrays.len().max(1)).clamp(1, MAX_DEPTH);
    let widths = values.iter().map(|kept| kept.dtype.size() as isize);
    let filled = Axis { len: capacity, strides: [0].into_iter().chain(widths).collect() };

    let (total, mut first_position, mut earlier) = (walk.count(), 0, Pointer::default());
    for walk in walk.pieces(MAX_POSITIONS.min(MAX_TILES * THREADS * lanes * most_depth)) {
        let mode = |(operand, &array): (usize, &&RawArray)| match is_in_mask(array) {
            true => mode_of(&walk, operand, array.dtype.size(), lanes),
            false => Mode::Staged,
        };
        let modes = Mode::pack((0..outputs).map(|_| Mode::Dense).chain((outputs..).zip(&job.arrays).map(mode)));
        let style = fused::Style { lanes, depth: most_depth, rank: walk.axes.len().max(1), modes };
        let kernel = prebuilt.map_or_else(|| fused::kernel(&COMPACT, None, job, style), |width| COMPACT.of(width));

        let depth = (walk.count() / (THREADS * lanes * MIN_TILES * planner.card.multiprocessors)).clamp(1, most_depth);
        let tile = THREADS * lanes * depth;
        let grid = Grid { shared_bytes: tile * size_of::<u16>(), ..Grid::of(walk.count().div_ceil(tile)) };
        let swept = (outputs..).zip(&job.arrays).find(|&(operand, _)| Mode::Dense.is_of(operand, modes));
        let swept = swept.map(|(operand, array)| (walk.pointer(operand), walk.count() * array.dtype.size()));
        let is_last = first_position + walk.count() == total;
        let count = if is_last { compact.count.pointer() } else { planner.array(&[], DType::I64)?.pointer() };
        let params = CompactParams {
            tally: blank_nodes(planner, grid.blocks, LEVELS)?,
            earlier,
            count,
            positions: compact.positions.map(RawArray::pointer).unwrap_or_default(),
            first_position,
            report: compact.check.filter(|_| is_last).map(|check| check.pointer()).unwrap_or_default(),
            least,
            capacity,
            depth,
            lookahead: planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES),
            map: MapParams { settings: job.settings(modes), walk: walk.with_lines(&[&filled]) },
        };
        planner.launch(kernel, grid, params)?;
        (first_position, earlier) = (first_position + walk.count(), count);
    }
    Ok(())
}
