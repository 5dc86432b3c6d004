//! Plans the product of a few rows of halves with a matrix, such as a layer of a network that decodes a few tokens.

use super::{Activation, Product, has_packs_along};
use crate::launch::fields::Lookahead;
use crate::launch::{Card, Grid, MAX_CLUSTER, MAX_POSITIONS, Planner, WARP, bits_for};
use crate::primitives::kernels::matmul::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// The rows of the tensor cores' instruction.
const MAX_ROWS: usize = 16;
/// Up to half as many rows fill half of the sums, so there is less to add up afterwards.
const FEW_ROWS: usize = MAX_ROWS / 2;
/// For few rows, and for more. cuBLAS is as quick with a shallower product.
const MIN_DEPTHS: [usize; 2] = [256, 768];
/// A deeper one would leave a cluster too much to read.
const MAX_DEPTH: usize = 16_384;
/// A matrix is small if this many fit in the L2 cache. cuBLAS streams a larger one better.
const SMALL_IN_CACHE: usize = 8;
/// Of a block that shares its multiprocessor.
const SHARING_WARPS: usize = 8;
const PACK: usize = 8;

fn bytes(matrix: &RawArray) -> usize {
    matrix.layout.len().saturating_mul(matrix.dtype.size())
}

fn is_small(card: &Card, matrix: &RawArray) -> bool {
    bytes(matrix) <= card.l2_bytes / SMALL_IN_CACHE
}

pub fn suits(card: &Card, product: &Product) -> bool {
    let ([rows, columns, depth], Product { a, b, c, .. }) = (product.sizes(), product);
    let is_one_of_halves = matches!(c.dtype, DType::F16 | DType::BF16) && c.layout.len() == rows * columns;
    let depths = MIN_DEPTHS[usize::from(rows > FEW_ROWS)]..=MAX_DEPTH;
    let fits = rows <= MAX_ROWS && (SKINNY_COLUMNS..=MAX_POSITIONS).contains(&columns) && depths.contains(&depth);
    // cuBLAS is several times slower unless the result's rows are whole packs too.
    let is_quicker = is_small(card, b) || !columns.is_multiple_of(PACK);
    let has_packs = || has_packs_along(a, 1) && (has_packs_along(b, 0) || has_packs_along(b, 1));
    card.most_in_cluster() == MAX_CLUSTER && is_one_of_halves && fits && is_quicker && has_packs()
}

pub fn product(planner: &Planner, product: &Product) -> Result<()> {
    let ([rows, columns, depth], card) = (product.axes(), &planner.card);
    let (tiles, steps) = (columns.len.div_ceil(SKINNY_COLUMNS), depth.len.div_ceil(SKINNY_STEP));
    let quads = rows.len * SKINNY_COLUMNS / 4;
    // Blocks for many rows are too large for the next kernel's to start beside two of them.
    let wanted = if rows.len > FEW_ROWS { card.multiprocessors / 2 } else { card.multiprocessors };
    let splits = wanted.div_ceil(tiles).min(steps / 2).clamp(1, MAX_CLUSTER).next_power_of_two();
    let blocks = tiles * splits;
    let most_warps = if blocks > card.multiprocessors { SHARING_WARPS } else { SKINNY_THREADS / WARP };
    let warps = steps.div_ceil(splits).min(most_warps).max(quads.div_ceil(WARP));
    let grid = Grid { blocks, threads: warps * WARP, shared_bytes: (warps + 1) * quads * 16 };
    let params = SkinnyParams {
        epilogue: product.epilogue.params(DType::F32),
        has_gelu: product.epilogue.activation == Activation::GeluTanh,
        split_bits: bits_for(splits),
        lookahead: whole(card, &product.b, blocks),
        operands: product.operands().map(RawArray::pointer).collect(),
        rows,
        columns,
        depth,
    };
    let variant = Skinny { dtype: product.c.dtype, is_row_major: has_packs_along(&product.b, 1) };
    planner.launch_in_clusters(SKINNY.of(variant), grid, splits, params)
}

/// The blocks share out a small matrix, and fetch it into the cache while the kernel before them still runs.
fn whole(card: &Card, matrix: &RawArray, blocks: usize) -> Lookahead {
    let (bytes, start) = (bytes(matrix), matrix.pointer());
    let is_dense = start.reach[0] == 0 && start.reach[1] as usize + matrix.dtype.size() == bytes;
    if !is_dense || !is_small(card, matrix) {
        return Lookahead::default();
    }
    Lookahead { start, bytes: bytes / blocks / 16 * 16, blocks }
}
