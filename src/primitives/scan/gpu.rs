//! Plans running sums: one launch, whose blocks each take a chunk of some lines, and pass their totals on in memory.

use super::Cumsum;
use crate::base::layout::Walk;
use crate::base::reductions::Reducer;
use crate::launch::fields::Pointer;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::scan::*;
use crate::{DType, Result};

const LOOKAHEAD_BYTES: usize = 4 << 20;

pub fn cumsum(planner: &Planner, &Cumsum { input, axis, dense }: &Cumsum) -> Result<()> {
    let (line, walk) = Walk::around_line(input.shape(), axis, [dense.track(), input.track()]);
    let (max_run, columns) = (max_run(input.dtype), input.shape()[axis + 1..].iter().product::<usize>());
    // Neighbouring lines lie side by side, up to a warp of them. Where they do not, a line's threads fill the sectors.
    let distance = columns.min(WARP).next_power_of_two();
    let sharers = line.len.div_ceil(max_run).max(line.len.div_ceil(2).min(8 / distance)).min(THREADS / distance);
    let is_packed = columns == 1 && line.len <= max_run && input.layout.is_contiguous();
    let lane_bits = if is_packed { 0 } else { bits_for(sharers) };
    let run = line.len.div_ceil(1 << lane_bits).min(max_run);
    let chunks = line.len.div_ceil(run << lane_bits);

    // Chunk after chunk sweeps the array only if the line's axis is the outermost, or there is one chunk.
    let is_swept = input.layout.is_contiguous() && (chunks == 1 || line.len * columns == input.layout.len());
    let swept = is_swept.then(|| (input.pointer(), input.bytes()));
    let dtype = Reducer::Sum.canonical(input.dtype).unwrap_or(input.dtype);
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let mut nodes = Pointer::default();
        if chunks > 1 {
            let words = planner.array(&[chunks, total_bytes(dtype) / 4, walk.count()], DType::U64)?;
            nodes = planner.fill(&words, 0.0).map(|()| words.pointer())?;
        }
        let groups = walk.count().div_ceil(THREADS >> lane_bits);
        let lookahead = planner.card.lookahead(swept, groups * chunks, LOOKAHEAD_BYTES);
        let (walk, line) = (walk.with_lines(&[&line]), line.clone());
        let params = ScanParams { nodes, groups, lane_bits, run, distance, chunks, is_packed, lookahead, line, walk };
        planner.launch(SCAN.of(dtype), Grid::of(groups * chunks), params)
    })
}
