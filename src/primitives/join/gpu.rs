//! Plans joins. Small copies share a launch, as do those that each write only parts of the destination's sectors.

use crate::Result;
use crate::base::layout::{Axis, Walk};
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::join::*;
use crate::primitives::map::is_transposed;
use crate::runtime::RawArray;

/// A copy that is larger than this, in runs at least that long, is better made alone.
const LARGE_BYTES: usize = 2 << 20;
const LONG_RUN_BYTES: usize = 64;

/// The walk of a copy that should share a launch, and the bytes at each of its positions.
fn shared_walk(to: &RawArray, from: &RawArray) -> Option<(Walk, usize)> {
    let (mut walk, element) = (Walk::new(to.shape(), [to.track(), from.track()]), to.dtype.size());
    walk.order_by(|axis| axis.strides[0]);
    let extend = |run: usize, axis: &Axis| run * if axis.strides[0] == run as isize { axis.len } else { 1 };
    let is_worth_sharing = to.bytes() <= LARGE_BYTES || walk.axes.iter().fold(element, extend) < LONG_RUN_BYTES;
    let width = walk.widen([0, 1], element, 0);
    (is_worth_sharing && walk.axes.len() <= PART_RANK && walk.count() <= MAX_POSITIONS).then_some((walk, width))
}

pub fn copy_each(planner: &Planner, copies: &[[RawArray; 2]]) -> Result<()> {
    let mut shared = Vec::new();
    for [to, from] in copies {
        // The shared kernel would read a sector for each element of a transposed part.
        let is_reordered = to.bytes() > LARGE_BYTES
            && shared_walk(to, from).is_some_and(|(walk, width)| is_transposed(&walk, 1, width));
        let from = &if is_reordered { planner.copied_in_order(from, &to.layout)? } else { from.clone() };
        match shared_walk(to, from) {
            Some(part) => shared.push(part),
            None => planner.copy(to, from)?,
        }
    }
    shared.chunks(MAX_PARTS).try_for_each(|parts| {
        let blocks_each = parts.iter().map(|(walk, _)| walk.count()).fold(1, usize::max).div_ceil(LOADS * THREADS);
        let part = |&(ref walk, width): &(Walk, usize)| JoinPart {
            width,
            share: walk.count().div_ceil(blocks_each).next_multiple_of(WARP),
            walk: walk.with_lines(&[]),
        };
        let params = JoinParams { count: parts.len(), parts: parts.iter().map(part).collect() };
        planner.launch(JOIN.of(()), Grid::of(blocks_each * parts.len()), params)
    })
}
