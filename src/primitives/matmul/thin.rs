//! Plans the products that cuBLAS's large tiles would mostly waste.
//!
//! A large matrix times a vector is a reduction. A few long columns times a few others go to the *deep* kernel, whose
//! warps each sum a part of the depth. In any other, a thread computes a tile of up to 4 by 4 results, and threads share
//! the depth where tiles are few. The *even* kernel does that for whole and aligned packs, the *thin* one for any.

use super::{Product, chunks, cublas};
use crate::base::layout::{Axis, MAX_RANK};
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::*;
use crate::primitives::map::{Job, Value};
use crate::runtime::RawArray;
use crate::{DType, Op, Result};

/// The steps that a thread takes through a chunk of the depth.
const MIN_RUN: usize = 8;
const MAX_RUN: usize = 64;
/// A run of this many steps is quicker than a second launch. With the card full, so is one of that many.
const SHORT_RUN: usize = 16;
const MAX_WHOLE_RUN: usize = 1 << 16;
/// cuBLAS writes more results than these sooner, however few their terms.
const MAX_SMALL_RESULTS: usize = 1 << 20;
/// Up to this many multiplications, scattered loads cost less than long runs or a second launch.
const MAX_SCATTERED_WORK: usize = 1 << 21;
/// With more multiplications, a matrix of a batch counts as if it were alone.
const MAX_BATCHED_WORK: usize = 1 << 20;
/// The multiplications from which a matrix times a vector is worth a reduction's launches.
pub const LARGE_VECTOR_PRODUCT: usize = 1 << 21;
/// Steps of the depth times tiles, for which the deep kernel is worth its second launch and can count.
const DEEP_WORK: std::ops::Range<usize> = 1 << 18..1 << 40;
/// cuBLAS leaves most of the card idle on a vector's product that is so few sums, of such a depth.
const FEW_SUMS: usize = 16;
const LONG_SUM: usize = 1 << 20;
/// Up to this many multiplications, it does not pay to stage the operands.
const MAX_SLIGHT_WORK: usize = 1 << 19;
/// Up to this depth, that limit counts results instead.
const MAX_SLIGHT_DEPTH: usize = 8;
const LOOKAHEAD_BYTES: usize = 3 << 20;

/// Whether it beats the staged kernel, which takes a microsecond longer to start but has tensor cores for narrow types.
pub fn is_quickest(product: &Product) -> bool {
    let (results, depth) = (product.c.layout.len(), product.sizes()[2]);
    let is_slight = match depth <= MAX_SLIGHT_DEPTH {
        true => results <= MAX_SLIGHT_WORK,
        false => product.a.dtype.size() >= 4 && results.saturating_mul(depth) <= MAX_SLIGHT_WORK,
    };
    is_slight && suits(product)
}

pub fn suits(product: &Product) -> bool {
    // The kernel reads addends in its operands' type.
    if product.widens() && !product.epilogue.is_empty() {
        return false;
    }
    let ([rows, columns, depth], dtype) = (product.sizes(), product.a.dtype);
    let (Limits { thin, small_work, thin_work }, results) = (Limits::of(dtype), product.c.layout.len());
    let (work, mut sizes) = (results.saturating_mul(depth), product.sizes());
    sizes.sort_unstable();

    let is_reduction = rows.min(columns) == 1 && work >= LARGE_VECTOR_PRODUCT / dtype.size().div_ceil(4);
    let is_small = work <= small_work && results <= MAX_SMALL_RESULTS && !is_reduction;
    let is_thin = rows.min(columns) <= thin || sizes[2] <= 2 * thin || depth <= thin / 2;
    // cuBLAS takes several times as long over a batch of these as over one of the next size.
    let is_tiny = dtype.size() == 2 && sizes[2] <= 16 && (columns | depth).is_multiple_of(4);

    // cuBLAS is the quicker for a thin product with two long sizes, if it can read the operands in place.
    let are_readable = [&product.a, &product.b].iter().all(|operand| cublas::form(operand).is_some());
    let has_rival = (dtype.is_inexact() || product.widens()) && are_readable;
    let is_batch = results > rows * columns && (sizes[0] == 1 || rows * columns * depth <= MAX_BATCHED_WORK);
    let has_packs = |operand: &&RawArray| lies_in_packs(operand, 1) || lies_in_packs(operand, 2);
    let beats_rival = sizes[1] <= thin
        || is_batch
        || match rows.min(columns) {
            1 if is_reduction => {
                (dtype == DType::F32 || (results <= FEW_SUMS && depth >= LONG_SUM))
                    && if rows == 1 { lies_in_packs(&product.b, 2) } else { lies_in_packs(&product.a, 1) }
            }
            side => side <= thin / 2 && work <= thin_work && [&product.a, &product.b].iter().all(has_packs),
        };
    (is_small || is_tiny || (is_thin && (!has_rival || beats_rival)))
        && rows * columns.div_ceil(thin_columns(dtype)) <= MAX_POSITIONS
}

/// Where cuBLAS takes over, as `benches/product_sweep.rs` finds on an H100. Its tensor cores do so sooner.
struct Limits {
    /// The rows or columns of a thin product.
    thin: usize,
    /// The multiplications that our kernel makes while cuBLAS starts.
    small_work: usize,
    /// The same for half as many rows or columns as `thin`.
    thin_work: usize,
}

impl Limits {
    fn of(dtype: DType) -> Limits {
        let (thin, small_bits, thin_bits) = match dtype {
            DType::F16 | DType::BF16 => (4, 21, 0),
            DType::F32 => (16, 23, 25),
            DType::F64 => (8, 21, 0),
            DType::C32 => (8, 21, 24),
            DType::C64 => (4, 18, 18),
            _ => (16, 21, 0),
        };
        Limits { thin, small_work: 1 << small_bits, thin_work: 1 << thin_bits }
    }
}

struct Tiling {
    /// Those of a thread.
    rows: usize,
    tiles: [usize; 2],
    lane_bits: usize,
    chunk_length: usize,
}

impl Tiling {
    fn new(card: &Card, product: &Product) -> Tiling {
        let ([rows, columns, depth], lanes) = (product.sizes(), thin_columns(product.c.dtype));
        let (batch, steps) = (product.c.layout.len() / (rows * columns), depth.div_ceil(lanes));
        let wanted = card.resident_threads();
        // Several rows save loads, but a thread that has a whole matrix would write only parts of sectors.
        let is_plenty = product.c.layout.len().saturating_mul(depth) >= wanted * lanes * lanes;
        let each = if rows >= lanes && is_plenty && (rows * columns > lanes * lanes || steps > 8) { lanes } else { 1 };
        let tiles = [columns.div_ceil(lanes), rows.div_ceil(each)];
        let items = tiles[0] * tiles[1] * batch;

        // Threads side by side read neighbouring packs: along the depth, if the larger operand lies that way.
        let [_, a, b] = product.strides();
        let follows_depth = if rows >= columns {
            a[1] == 1 && (columns <= lanes || b[0] == 1)
        } else {
            b[0] == 1 && (rows <= each || a[1] == 1)
        };
        let is_cached = product.c.layout.len().saturating_mul(depth) <= MAX_SCATTERED_WORK;
        let abreast = if is_cached { (THREADS * MIN_RUN / 2 / steps).clamp(2, WARP) } else { WARP };
        let max_lanes = THREADS / if follows_depth { 1 } else { items.min(abreast).next_power_of_two() };
        let for_coalescing = if follows_depth { (steps / 4).min(THREADS) } else { 1 };
        let for_occupancy = (wanted / 8 / items).min(steps / 2).max(steps / 16 * usize::from(items < wanted));
        let lane_bits = bits_for(for_coalescing.max(for_occupancy).clamp(1, max_lanes));
        let run = steps.div_ceil(1 << lane_bits);
        let run = match (run.saturating_mul(items << lane_bits) / wanted).max(MIN_RUN) {
            _ if run <= SHORT_RUN || (items << lane_bits >= wanted && run <= MAX_WHOLE_RUN) => run,
            limit => run.div_ceil(run.div_ceil(limit.min(MAX_RUN))),
        };
        Tiling { rows: each, tiles, lane_bits, chunk_length: (run * lanes) << lane_bits }
    }

    /// Whether `product_even` can do it.
    fn is_even(&self, product: &Product) -> bool {
        let ([rows, columns, depth], lanes) = (product.sizes(), thin_columns(product.c.dtype));
        (self.lane_bits == 0 && product.c.dtype.is_inexact() && lanes > 1)
            && (rows.is_multiple_of(self.rows) && (columns | depth).is_multiple_of(lanes))
            && [&product.c, &product.a, &product.b].iter().all(|matrices| lies_in_packs(matrices, 1))
            && product.batch().axes.len() <= 1
    }

    /// Each chunk's sums follow the last one's, which are `c` for the first, by `chunk_stride` bytes.
    fn launch(&self, planner: &Planner, product: &Product, chunk_stride: usize) -> Result<()> {
        let (&Tiling { tiles: [tiles_across, tiles_down], lane_bits, chunk_length, .. }, dtype, axes) =
            (self, product.a.dtype, product.axes());
        let even = if product.epilogue.is_empty() { &EVEN } else { &EVEN_WITH_EPILOGUE };
        let kernels = if chunk_stride == 0 && self.is_even(product) { even } else { &THIN };
        let chunks = Axis { len: axes[2].len.div_ceil(chunk_length), strides: [chunk_stride as isize][..].into() };
        product.batch().usual_pieces(MAX_POSITIONS / (tiles_across * tiles_down)).into_iter().try_for_each(|batch| {
            let items = tiles_across * tiles_down * batch.count();
            let groups = items.div_ceil(THREADS >> lane_bits);
            let grid = Grid::of(groups.saturating_mul(chunks.len));
            let lookahead = [&product.a, &product.b].map(|operand| {
                let is_swept = chunk_stride == 0 && operand.layout.is_contiguous();
                planner.card.lookahead(
                    is_swept.then(|| (operand.pointer(), operand.bytes())),
                    grid.blocks,
                    LOOKAHEAD_BYTES,
                )
            });
            let [rows, columns, depth] = axes.clone();
            let (lookahead, batch) = (lookahead.into(), batch.with_lines(&[&rows, &columns, &depth, &chunks]));
            let epilogue = product.epilogue.params(sum_type(dtype));
            #[rustfmt::skip]
            let params = ThinParams {
                epilogue, tiles_across, tiles_down, groups, lane_bits, items, chunk_length, chunk_stride, lookahead,
                rows, columns, depth, batch,
            };
            // An integer's sign only shows in the bits above its own.
            let read_as = if (dtype, product.c.dtype) == (DType::I8, DType::I32) { dtype } else { dtype.unsigned() };
            planner.launch(kernels.of(Share(read_as, self.rows)), grid, params)
        })
    }
}

/// Whether the matrices are contiguous along an axis, counted from the end, and all their lines start aligned.
fn lies_in_packs(matrices: &RawArray, from_end: usize) -> bool {
    let (lanes, along) = (thin_columns(matrices.dtype), matrices.layout.rank() - from_end);
    let suits = |(axis, (len, stride)): (usize, (usize, isize))| match axis == along {
        true => stride == 1,
        false => len == 1 || stride.unsigned_abs().is_multiple_of(lanes),
    };
    matrices.address().is_multiple_of(lanes * matrices.dtype.size()) && matrices.layout.axes().enumerate().all(suits)
}

/// For a few long columns times a few others. Returns false, having done nothing, for any other product.
fn of_long_columns(planner: &Planner, product: &Product) -> Result<bool> {
    let (Product { a, b, c, .. }, [rows, columns, depth]) = (product, product.sizes());
    let lanes = thin_columns(c.dtype);
    let [down, across] = [rows, columns].map(|len| len.div_ceil(2 * lanes));
    let suits = (a.dtype.is_field() && lanes > 1 && c.layout.len() == rows * columns)
        && (down * across <= WARP && rows.min(columns) > lanes && (rows | columns).is_multiple_of(lanes))
        && DEEP_WORK.contains(&(depth * down * across))
        && (lies_in_packs(a, 2) && lies_in_packs(b, 1));
    if !suits {
        return Ok(false);
    }
    let blocks = 2 * planner.card.multiprocessors;
    let all = planner.array(&[blocks * THREADS / WARP, rows * columns], c.dtype)?;
    let ([sums, a, b], [_, _, along]) = ([&all, a, b].map(RawArray::pointer), product.axes());
    let (a_stride, b_stride, tile_bits) = (along.strides[1], along.strides[2], bits_for(down * across));
    let params = DeepParams { sums, a, b, a_stride, b_stride, depth, rows, columns, tile_bits, tiles_across: across };
    planner.launch(DEEP.of(c.dtype), Grid::of(blocks), params)?;
    chunks::add_up(planner, product, &all).map(|()| true)
}

/// What the kernels keep their sums in.
pub fn sum_type(dtype: DType) -> DType {
    if dtype.is_integer() && dtype.size() < 4 { DType::U32 } else { dtype.wide() }
}

/// Packs run along the result's rows.
pub fn product(planner: &Planner, product: Product) -> Result<()> {
    let ([rows, columns, depth], last) = (product.sizes(), product.c.layout.rank() - 1);
    if rows.min(columns) == 1
        && product.c.layout.len().saturating_mul(depth) >= LARGE_VECTOR_PRODUCT
        && depth > 1
        && last + 1 < MAX_RANK
    {
        return as_reduction(planner, &product);
    }
    if of_long_columns(planner, &product)? {
        return Ok(());
    }
    let tiling = Tiling::new(&planner.card, &product);
    if tiling.chunk_length >= depth {
        // The kernel leaves the sums of chunks wide, so a widening product is one chunk.
        let chunk_stride = if product.widens() { product.c.dtype.size() } else { 0 };
        return tiling.launch(planner, &product, chunk_stride);
    }

    let (c, wide, count) = (&product.c, sum_type(product.c.dtype), product.c.layout.len());
    let parts = planner.array(&[depth.div_ceil(tiling.chunk_length), count], wide)?;
    let first = parts.viewed(parts.layout.index(0, 0)?.reshape(c.shape())?);
    let bare = product.bare(product.a.clone(), product.b.clone(), first);
    tiling.launch(planner, &bare, count * wide.size())?;
    chunks::add_up(planner, &product, &parts)
}

/// A large matrix times a vector reads each element once, as a sum does.
fn as_reduction(planner: &Planner, product: &Product) -> Result<()> {
    let (last, wide) = (product.c.layout.rank() - 1, product.c.dtype.wide());
    let a = product.a.viewed(product.a.layout.insert_axis(last + 1)?);
    let b = product.b.viewed(product.b.layout.insert_axis(last - 1)?);
    let shape = [product.a.shape(), &product.c.shape()[last..]].concat();
    let mut job = Job { arrays: [&a, &b][..].into(), ..Job::new(&shape) };
    let factors = [0, 1].map(|array| match wide == a.dtype {
        true => Value::Array(array),
        false => job.push_cast(Value::Array(array), wide),
    });
    let terms = job.push(Op::Mul, &factors);
    job.results.push(terms);
    chunks::sum_into(planner, product, &job, last)
}
