//! Plans a large matrix of narrow elements times a vector, where its lines are *ragged*: short, unaligned or reversed.
//! Kernels that move whole packs are slow on those. Integers of 32 bits count as narrow.

use super::{Product, chunks, mapped, matrix_strides, thin};
use crate::base::layout::Axis;
use crate::launch::{Grid, MAX_POSITIONS, PACK_BYTES, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::{RAGGED, RAGGED_ROWS, RaggedParams};
use crate::runtime::RawArray;
use crate::{DType, Result};

/// A shorter line leaves most of a warp's packs unused.
const MIN_LINE_BYTES: usize = 256;
/// The bytes of a row for each of the lanes that share it. With more, a warp's load would touch many lines of the cache.
const LANE_BYTES: usize = 16;
const MAX_ABREAST: usize = 64;
/// With so few columns, a thread would have too few loads in flight.
const MAX_MAPPED_DEPTH: usize = 8;
/// The steps that a thread takes through a chunk of the depth.
const MIN_RUN: usize = 16;
const MAX_RUN: usize = 256;
const LOOKAHEAD_BYTES: usize = 3 << 20;

pub fn suits(product: &Product) -> bool {
    let ([rows, columns, depth], width) = (product.sizes(), product.a.dtype.size());
    let (matrix, results) = if columns == 1 { (&product.a, rows) } else { (&product.b, columns) };
    let (lengths, strides) = (&matrix.shape()[matrix.layout.rank() - 2..], matrix_strides(matrix));
    let along = usize::from(strides[1].abs() <= strides[0].abs());
    let is_in_packs = (strides[along] == 1 && strides[1 - along] >= 0 && lengths[along] * width >= MIN_LINE_BYTES)
        && (matrix.address() | (strides[1 - along].unsigned_abs() * width)).is_multiple_of(PACK_BYTES);
    let is_large = results.saturating_mul(depth) >= thin::LARGE_VECTOR_PRODUCT;
    // cuBLAS has such a kernel for `f32`.
    let is_narrow = width <= 2 || (width == 4 && matrix.dtype.is_integer());
    is_narrow && rows.min(columns) == 1 && results.min(depth) > 1 && is_large && !is_in_packs
}

impl Product {
    /// The same product with `a` as the matrix, which is read forwards.
    fn forwards(self) -> Result<Product> {
        let mut product = if self.sizes()[1] == 1 { self } else { self.transposed()? };
        let (last, [down, across]) = (product.c.layout.rank() - 1, matrix_strides(&product.a));
        let flipped = |array: &RawArray, axis: usize| Ok(array.viewed(array.layout.flip(axis)?));
        if across < 0 {
            (product.a, product.b) = (flipped(&product.a, last)?, flipped(&product.b, last - 1)?);
        }
        if down >= 0 {
            return Ok(product);
        }
        product.viewed([flipped(&product.a, last - 1)?, product.b.clone()], |array| flipped(array, last - 1))
    }
}

/// See `cuda/matmul/ragged.cuh`.
struct Sharing {
    follows_depth: bool,
    abreast: usize,
    lanes: usize,
    chunk_length: usize,
}

pub fn product(planner: &Planner, product: Product) -> Result<()> {
    let product = product.forwards()?;
    let (Product { a, b, c, epilogue, .. }, [rows, _, depth]) = (&product, product.sizes());
    let [down, across] = matrix_strides(a);
    let follows_depth = across <= down;
    if !follows_depth && depth <= MAX_MAPPED_DEPTH {
        return mapped::product(planner, &product);
    }
    let abreast = match follows_depth {
        true => {
            // More than a warp share a row only if the rows are too few to fill a block.
            let most = (THREADS / rows.div_ceil(RAGGED_ROWS).next_power_of_two()).max(WARP);
            THREADS / (depth * a.dtype.size()).div_ceil(LANE_BYTES).min(most).next_power_of_two()
        }
        false => rows.div_ceil(RAGGED_ROWS).min(MAX_ABREAST.max(THREADS / depth.div_ceil(MIN_RUN))),
    };
    let lanes = THREADS / abreast;
    let filling = c.layout.len().saturating_mul(depth) / (4 * RAGGED_ROWS * planner.card.resident_threads());
    let chunks = depth.div_ceil(lanes * filling.clamp(MIN_RUN, MAX_RUN));
    let sharing =
        Sharing { follows_depth, abreast, lanes, chunk_length: depth.div_ceil(chunks).next_multiple_of(lanes) };
    if chunks == 1 && epilogue.is_empty() {
        return sharing.launch(planner, &product, 0);
    }
    let parts = planner.array(&[depth.div_ceil(sharing.chunk_length), c.layout.len()], thin::sum_type(c.dtype))?;
    let first = parts.viewed(parts.layout.index(0, 0)?.reshape(c.shape())?);
    sharing.launch(planner, &product.bare(a.clone(), b.clone(), first.clone()), first.bytes())?;
    if chunks == 1 { epilogue.apply(planner, &first, c) } else { chunks::add_up(planner, &product, &parts) }
}

impl Sharing {
    /// Each chunk's sums follow the last one's, which are `c` for the first, by `chunk_stride` bytes.
    fn launch(&self, planner: &Planner, product: &Product, chunk_stride: usize) -> Result<()> {
        let (&Sharing { follows_depth, abreast, lanes, chunk_length }, a) = (self, &product.a);
        let [rows, _, depth] = product.axes().map(|axis| axis.of_operands(&[0, 1, 2]));
        let (groups, chunks) = (rows.len.div_ceil(RAGGED_ROWS * abreast), depth.len.div_ceil(chunk_length));
        let all_chunks = Axis { len: chunks, strides: [chunk_stride as isize][..].into() };
        let is_swept = match follows_depth {
            true => chunks == 1 && a.layout.is_contiguous(),
            false => groups == 1 && super::turned(a)?.layout.is_contiguous(),
        };
        // An integer's sign only shows in the bits above its own.
        let read_as = if a.dtype.size() == 1 { DType::I8 } else { a.dtype.unsigned() };
        product.batch().pieces((MAX_POSITIONS / (groups * chunks)).max(1)).into_iter().try_for_each(|batch| {
            let grid = Grid::of(batch.count() * groups * chunks);
            let swept = is_swept.then(|| (a.pointer(), a.bytes()));
            let params = RaggedParams {
                chunks,
                groups,
                neighbours: if follows_depth { lanes } else { abreast },
                follows_depth,
                abreast,
                lanes,
                is_wide: product.widens(),
                chunk_length,
                chunk_stride,
                lookahead: planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES),
                rows: rows.clone(),
                depth: depth.clone(),
                batch: batch.with_lines(&[&rows, &depth, &all_chunks]),
            };
            planner.launch(RAGGED.of(read_as), grid, params)
        })
    }
}
