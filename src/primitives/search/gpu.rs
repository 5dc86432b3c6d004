//! Plans a search.
//!
//! A few values each take a binary search. For many, a first launch fills a table of buckets, which leaves each only
//! a few knots to look at. A block keeps small tables in shared memory; large ones are sized to stay in the L2 cache.

use super::{Answer, Search};
use crate::base::error::ensure;
use crate::base::layout::Walk;
use crate::launch::declare::Mode;
use crate::launch::fields::Pointer;
use crate::launch::kernel::Variant;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS};
use crate::primitives::Runner;
use crate::primitives::kernels::map::MapParams;
use crate::primitives::kernels::search::*;
use crate::primitives::map::{Job, fused, mode_of};
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Fewer values, or knots, do not repay the launch that fills a table.
const MIN_VALUES: usize = 1 << 18;
const MIN_KNOTS: usize = 8;
/// Each bucket takes a search to fill.
const MIN_VALUES_IN_A_BUCKET: usize = 8;
/// With so many, the fullest bucket that a warp meets has two or three knots.
const BUCKETS_FOR_A_KNOT: usize = 4;
/// More would leave a multiprocessor too few blocks.
const MAX_STAGED_BYTES: usize = 48 << 10;
/// A table that is not staged takes at most this part of the L2 cache.
const L2_PART: usize = 6;
/// Beyond this many knots to a bucket, a staged table would save too few steps.
const MAX_STAGED_KNOTS_IN_A_BUCKET: usize = 4;
/// The fewest for each multiprocessor, if blocks take several rounds.
const MIN_BLOCKS: usize = 2;
/// A block moves this many times the bytes that it stages.
const REUSE: usize = 8;

/// How the knots are searched.
struct Table {
    buckets: usize,
    /// Zero if they stay in global memory.
    staged_bytes: usize,
}

impl Table {
    fn new(card: &Card, Search { knots, heights, dense, .. }: &Search) -> Table {
        let (values, count) = (dense.layout.len(), knots.layout.len());
        if values < MIN_VALUES || count < MIN_KNOTS {
            return Table { buckets: 0, staged_bytes: 0 };
        }
        let wanted = (count * BUCKETS_FOR_A_KNOT).min(values / MIN_VALUES_IN_A_BUCKET);
        let knot_bytes = knots.bytes() * (1 + usize::from(heights.is_some()));
        let room = (MAX_STAGED_BYTES.saturating_sub(knot_bytes) / size_of::<u32>()).saturating_sub(1);
        if room >= count / MAX_STAGED_KNOTS_IN_A_BUCKET {
            let buckets = wanted.min(room);
            return Table { buckets, staged_bytes: knot_bytes + (buckets + 1) * size_of::<u32>() };
        }
        Table { buckets: wanted.min(card.l2_bytes / L2_PART / size_of::<u32>()), staged_bytes: 0 }
    }

    /// Plans the launches that come before the search.
    fn fill(&self, planner: &Planner, &Search { knots, heights, dense, .. }: &Search) -> Result<Knots> {
        let (buckets, count, dtype) = (self.buckets, knots.layout.len(), knots.dtype);
        let (places, own_heights) = (knots.pointer(), heights.map(RawArray::pointer).unwrap_or_default());
        let mut filled =
            Knots { places, heights: own_heights, starts: Pointer::default(), count, stride: dtype.size(), buckets };
        if buckets == 0 {
            return Ok(filled);
        }
        // Side by side, a height comes from memory with its knot.
        if let Some(heights) = heights.filter(|_| self.staged_bytes == 0 && dense.layout.len() >= count) {
            let pairs = planner.array(&[count, 2], dtype)?;
            let column = |place: usize, from: &RawArray| {
                let column = pairs.viewed(pairs.layout.index(1, place)?);
                planner.copy(&column, from).map(|()| column.pointer())
            };
            (filled.places, filled.heights, filled.stride) = (column(0, knots)?, column(1, heights)?, 2 * dtype.size());
        }
        filled.starts = planner.array(&[buckets + 1], DType::U32)?.pointer();
        planner.launch(FILL_BUCKETS.of(dtype), Grid::of((buckets + 1).div_ceil(THREADS)), filled.copied())?;
        Ok(filled)
    }
}

pub fn search(planner: &Planner, search: &Search) -> Result<()> {
    let Search { answer, job, knots, dense, .. } = *search;
    let (count, dtype, card) = (knots.layout.len(), knots.dtype, &planner.card);
    ensure!(u32::try_from(count).is_ok(), Shape, "a GPU searches at most {} values, not {count}", u32::MAX);
    let table = Table::new(card, search);
    let seeking = Seeking { dtype, interpolates: answer == Answer::Height, is_staged: table.staged_bytes > 0 };
    let [lanes, depth] = seeking.lanes_and_depth();
    let walk = Walk::new(job.shape, [dense.track()].into_iter().chain(job.tracks())).merged();
    let is_prebuilt = job.is_bare() && mode_of(&walk, 1, dtype.size(), lanes) == Mode::Dense;
    // The answers are stored in aligned packs, which the pieces of a walk of several axes might not start with.
    let stays_aligned = walk.count() <= MAX_POSITIONS || walk.axes.len() == 1;
    if !(is_prebuilt || stays_aligned && job.is_worth_compiling(card) && !job.is_stood_in(card)) {
        return self::search(planner, &Search { job: &Job::of(&job.stored(planner)?[0]), ..*search });
    }

    let knots = table.fill(planner, search)?;
    let lanes = job.arrays.iter().map(|array| 16 / array.dtype.size()).fold(lanes, usize::min);
    let in_a_round = THREADS * lanes * depth;
    let to_repay_staging = REUSE * table.staged_bytes / (in_a_round * (dtype.size() + dense.dtype.size()));
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let inputs = (1..).zip(&job.arrays).map(|(operand, array)| mode_of(&walk, operand, array.dtype.size(), lanes));
        let modes = Mode::pack([Mode::Dense].into_iter().chain(inputs));
        let kernel = if is_prebuilt {
            SEARCH.of(seeking)
        } else {
            let style = fused::Style { lanes, depth, rank: walk.axes.len().max(1), modes };
            fused::kernel(&SEARCH, Some(seeking.arguments()), job, style)
        };
        let rounds = to_repay_staging.min(walk.count() / (in_a_round * MIN_BLOCKS * card.multiprocessors)).max(1);
        let grid = Grid { shared_bytes: table.staged_bytes, ..Grid::of(walk.count().div_ceil(in_a_round * rounds)) };
        let map = MapParams { settings: job.settings(modes), walk: walk.with_lines(&[]) };
        planner.launch(kernel, grid, SearchParams { knots: knots.copied(), answer, rounds, map })
    })
}

impl Knots {
    fn copied(&self) -> Knots {
        Knots { ..*self }
    }
}
