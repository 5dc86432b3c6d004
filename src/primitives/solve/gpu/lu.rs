//! Plans the kernels of `cuda/solve/lu.cuh`, which take less time than cuSOLVER for each column.

use super::Matrices;
use crate::launch::{Card, Grid, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::solve::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// cuBLAS's batched routine has a block for each matrix, and catches up when those fill the card.
pub fn suits(card: &Card, a: &Matrices) -> bool {
    a.rows <= MAX_STRIP_ROWS && a.count <= card.multiprocessors / 2
}

/// In place, with dense pivots and statuses as LAPACK's. The rows of `b` are exchanged too.
pub fn factor(runner: &dyn Runner, a: &Matrices, b: Option<&Matrices>, results: [&RawArray; 2]) -> Result<()> {
    let (size, strips, [pivots, statuses]) = (a.rows, a.rows.div_ceil(STRIP_ROW_BYTES / a.array.dtype.size()), results);
    let accesses = [a.array.modify(), b.unwrap_or(a).array.modify(), pivots.write(), statuses.write()];
    runner.plan(&accesses, &[], &|planner| {
        let unordered = planner.array(a.array.shape(), a.array.dtype)?;
        let all_positions = planner.array(&[a.count, strips, size], DType::I32)?;
        let counters = planner.array(&[1 + a.count], DType::I32)?;
        planner.fill(&counters, 0.0)?;
        let [matrices, unordered, positions, counters, pivots, statuses] =
            [&a.array, &unordered, &all_positions, &counters, pivots, statuses].map(RawArray::pointer);
        let params = StripParams { matrices, unordered, positions, counters, pivots, statuses, size, strips };
        let grid =
            |blocks_each: usize| Grid { threads: size.next_multiple_of(WARP), ..Grid::of(a.count * blocks_each) };
        planner.launch(FACTOR_STRIPS.of(a.array.dtype), grid(strips), params)?;

        let (positions, batch_stride) = (all_positions.narrowed(1, strips - 1..)?.pointer(), strips * size);
        [(unordered, a)].into_iter().chain(b.map(|b| (b.array.pointer(), b))).try_for_each(|(from, side)| {
            let (to, columns, groups) = (side.array.pointer(), side.columns, side.columns.div_ceil(ORDERED_COLUMNS));
            let params = OrderParams { from, to, positions, batch_stride, groups, size, columns };
            planner.launch(ORDER_ROWS.of(a.array.dtype), grid(groups), params)
        })
    })
}
