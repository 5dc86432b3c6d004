//! Plans sparse products.

use super::SparseProduct;
use crate::launch::{Grid, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::sparse::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Of a block's shared memory, this much is left to the cache for the loads in flight.
const CACHE_BYTES: usize = 32 << 10;

pub fn multiply(planner: &Planner, product: &SparseProduct) -> Result<()> {
    let &SparseProduct { first_rows, popular, offsets, indices, values, operand, dense } = product;
    let (dtype, tiles, columns) = (dense.dtype.unsigned(), first_rows.layout.len() - 1, dense.shape()[1]);
    let dense_stride = if operand.shape()[0] > 1 { operand.layout.strides()[0] * dtype.size() as isize } else { 0 };

    let widest = Packed::widest(dtype);
    let is_aligned = |bytes: &usize| bytes.is_multiple_of(widest.lanes * dtype.size());
    let distances = [operand.address(), dense_stride.unsigned_abs(), dense.address(), columns * dtype.size()];
    let packed = if distances.iter().all(is_aligned) { widest } else { Packed { dtype, lanes: 1 } };
    let team_bits = bits_for((columns / packed.lanes).min(WARP));
    let strips = columns.div_ceil(packed.lanes << team_bits);

    let carried = planner.array(&[2 * tiles, columns, sum_bytes(dtype)], DType::U8)?;
    let params = || SparseProductParams {
        first_rows: first_rows.pointer(),
        popular: popular.map(RawArray::pointer).unwrap_or_default(),
        offsets: offsets.pointer(),
        indices: indices.pointer(),
        values: values.pointer(),
        dense: operand.pointer(),
        dense_stride,
        result: dense.pointer(),
        carried: carried.pointer(),
        columns,
        strips,
        team_bits,
        tiles,
        entries: values.layout.len(),
    };
    let grid = |tiles_per_block: usize| Grid::of(tiles.div_ceil(tiles_per_block) * strips);
    let shared_bytes = POPULAR_THREADS / WARP * SPARSE_TILE * sum_bytes(dtype) + POPULAR_COLUMNS * (4 + dtype.size());
    if columns > 1 {
        planner.launch(SPARSE_TIMES_MATRIX.of(packed), grid(THREADS / WARP), params())
    } else if popular.is_some() && shared_bytes + CACHE_BYTES <= planner.card.dynamic_shared_bytes() {
        let grid = Grid { blocks: planner.card.multiprocessors, threads: POPULAR_THREADS, shared_bytes };
        planner.launch(SPARSE_TIMES_POPULAR.of(dtype), grid, params())
    } else {
        planner.launch(SPARSE_TIMES_VECTOR.of(dtype), grid(THREADS / WARP), params())
    }?;
    planner.launch(SPARSE_ADD_CARRIED.of(packed), grid(THREADS >> team_bits), params())
}
