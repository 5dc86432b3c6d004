//! Plans the products that last a few microseconds, of which a call of cuBLAS would be the larger part.
//!
//! Each tiling's time is estimated, and the quickest is taken if it would beat cuBLAS. See `cuda/matmul/staged.cuh`.

use std::iter::successors;

use super::strip::Strip;
use super::{Activation, Product, chunks, thin};
use crate::launch::{Card, Grid, MAX_CLUSTER, PACK_BYTES, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

const WARPS: usize = THREADS / WARP;
/// Two blocks' stages fit a multiprocessor.
const MAX_STAGE_BYTES: usize = 32 << 10;
/// Past these no tiling is quick enough. They keep the search short, and the kernel's indices within 32 bits.
const MAX_STEPS: usize = 32;
const MAX_CHUNKS: usize = 128;
const MAX_ELEMENTS: usize = 1 << 25;
/// A shorter chunk saves less than it costs to add its sums.
const MIN_CHUNK_BYTES: usize = 64;

/// In microseconds, fitted to an H200 over the shapes of `benches/product_sweep.rs`.
mod costs {
    pub const LAUNCH: f64 = 1.5;
    /// Of the launches that add up chunks outside a cluster, and that then apply an epilogue to wide totals.
    pub const ADDING_CHUNKS: f64 = 2.6;
    pub const FINISHING: f64 = 1.4;
    /// What a multiprocessor's second block adds, as a share of the first one's time.
    pub const SECOND_BLOCK: f64 = 0.64;
    /// The rest are a block's.
    pub const BLOCK: f64 = 0.39;
    pub const STEP: f64 = 0.35;
    /// Of one copy by each thread.
    pub const COPY: f64 = 0.038;
    /// For each round and operand, if its halves are loaded one by one.
    pub const GATHERING: f64 = 0.1;
    /// For each KiB of the parts' sums, of sums that go to other blocks, and of results.
    pub const KEEPING: f64 = 0.012;
    pub const SENDING: f64 = 0.092;
    pub const WRITING: f64 = 0.02;

    /// cuBLAS takes about this long: between its kernel's time and the longer one that the host spends in its call.
    pub const LIBRARY: f64 = 4.7;
    /// It adds up to this much over that depth, from which it splits the sums.
    pub const LIBRARY_DEEP: f64 = 3.2;
    pub const LIBRARY_DEPTH: f64 = 2048.0;
}

/// Of a brief product. cuBLAS has quick kernels for vectors, and is slower in `f32` and complex types.
fn library_microseconds(product: &Product) -> f64 {
    let [rows, columns, depth] = product.sizes();
    let slowness = match product.a.dtype {
        _ if rows.min(columns) == 1 => 0.9,
        DType::F32 => 1.1,
        DType::C32 => 1.4,
        DType::C64 => 1.25,
        _ => 1.0,
    };
    slowness * (costs::LIBRARY + costs::LIBRARY_DEEP * (depth as f64 / costs::LIBRARY_DEPTH).min(1.0))
}

/// What a warp does with a type. See `cuda/matmul/warp_tile.cuh`.
#[derive(Clone, Copy)]
struct WarpTile {
    fewest_rows: usize,
    most_rows: usize,
    /// Those of one instruction of the tensor cores, if it uses them.
    terms: Option<usize>,
    /// In microseconds.
    round_cost: f64,
}

impl WarpTile {
    fn of(product: &Product) -> Option<WarpTile> {
        let (fewest_rows, most_rows, terms, round_cost) = match product.a.dtype {
            DType::I8 if product.widens() => (16, 32, Some(32), 0.12),
            DType::F16 | DType::BF16 => (16, 32, Some(16), 0.11),
            DType::F32 => (8, 32, None, 0.073),
            DType::C32 => (8, 32, None, 0.18),
            DType::F64 => (16, 32, Some(4), 0.14),
            DType::C64 => (16, 16, Some(4), 0.17),
            _ => return None,
        };
        Some(WarpTile { fewest_rows, most_rows, terms, round_cost })
    }
}

/// How blocks and their warps share out a product. All are powers of two.
#[derive(Clone, Copy, Debug)]
struct Tiling {
    /// Of a block's tile. A warp has 32 of the columns, and as many of the rows as it can.
    rows: usize,
    columns: usize,
    /// Of the depth, each of which has a block.
    chunks: usize,
}

impl Tiling {
    /// Those whose tiles are not twice as large as they need be.
    fn all(product: &Product, warp: WarpTile) -> impl Iterator<Item = Tiling> {
        let ([rows, columns, depth], width) = (product.sizes(), product.a.dtype.size());
        let doubling = |least: usize, enough: usize| successors(Some(least), move |&n| (n < enough).then_some(2 * n));
        let most_chunks = 1 << (depth * width / MIN_CHUNK_BYTES).clamp(1, MAX_CHUNKS).ilog2();
        doubling(warp.fewest_rows, rows.min(WARPS * warp.most_rows)).flat_map(move |rows| {
            doubling(WARP, columns.min(THREADS / rows.div_ceil(warp.most_rows)))
                .flat_map(move |columns| doubling(1, most_chunks).map(move |chunks| Tiling { rows, columns, chunks }))
        })
    }

    /// The blocks that add up their sums among themselves. More chunks than a cluster holds take another launch.
    fn cluster(&self) -> usize {
        if self.chunks <= MAX_CLUSTER { self.chunks } else { 1 }
    }
}

/// A launch of the staged kernel.
pub struct Staged {
    warp: WarpTile,
    tiling: Tiling,
    strips: [Strip; 2],
    /// Down and across.
    tiles: [usize; 2],
    /// Of a chunk, which warps or their threads sum apart.
    parts: usize,
    /// The terms that the parts take in one turn each, that a stage holds, and that a block sums.
    round: usize,
    step: usize,
    chunk_length: usize,
}

impl Product {
    /// The same product, transposed if it has more rows than columns: only a warp's rows can be few.
    fn with_fewer_rows(&self) -> Result<Product> {
        if self.sizes()[0] > self.sizes()[1] { self.clone().transposed() } else { Ok(self.clone()) }
    }
}

impl Staged {
    /// `None` where another way is the better choice.
    pub fn quickest(card: &Card, product: &Product) -> Option<Staged> {
        let (warp, [rows, columns, _]) = (WarpTile::of(product)?, product.sizes());
        let is_small = [&product.a, &product.b, &product.c].iter().all(|matrix| matrix.layout.len() <= MAX_ELEMENTS);
        if card.most_in_cluster() < MAX_CLUSTER || !is_small || product.c.layout.len() != rows * columns {
            return None;
        }
        let product = product.with_fewer_rows().ok()?;
        let all = Tiling::all(&product, warp).filter_map(|tiling| Staged::new(&product, warp, tiling));
        let (time, best) =
            all.map(|staged| (staged.microseconds(card, &product), staged)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (time <= library_microseconds(&product)).then_some(best)
    }

    /// `None` if the kernel cannot do that.
    fn new(product: &Product, warp: WarpTile, tiling: Tiling) -> Option<Staged> {
        let [rows, columns, depth] = product.sizes();
        let strips = [Strip::new(&product.a, 0, tiling.rows)?, Strip::new(&product.b, 1, tiling.columns)?];
        let rows_covered = if warp.terms.is_some() { tiling.rows.max(warp.most_rows) } else { tiling.rows };
        let parts = THREADS * warp.most_rows / (rows_covered * tiling.columns);
        // The kernel sends a cluster the totals of at least two parts. Larger tiles would not fit beside the stages.
        if tiling.cluster() > 1 && parts == 1 {
            return None;
        }
        // Chunks and steps are whole packs long, so that all of them are aligned alike.
        let (round, pack) = (parts * warp.terms.unwrap_or(1), PACK_BYTES / product.a.dtype.size());
        let chunk_length = depth.div_ceil(tiling.chunks).next_multiple_of(pack);
        let bytes = |step| strips[0].bytes(step) + strips[1].bytes(step);
        let step = (bytes(chunk_length).div_ceil(MAX_STAGE_BYTES)..=MAX_STEPS)
            .map(|steps| chunk_length.div_ceil(steps).next_multiple_of(round.max(pack)))
            .find(|&step| bytes(step) <= MAX_STAGE_BYTES && strips.iter().all(|strip| strip.runs_at_once(step) > 0))?;
        let tiles = [rows.div_ceil(tiling.rows), columns.div_ceil(tiling.columns)];
        Some(Staged { warp, tiling, strips, tiles, parts, round, step, chunk_length })
    }

    fn blocks(&self) -> usize {
        self.tiles[0] * self.tiles[1] * self.tiling.chunks
    }

    fn microseconds(&self, card: &Card, product: &Product) -> f64 {
        let &Staged { warp, tiling, strips, step, chunk_length, .. } = self;
        let (width, sum_type, cluster) = (product.a.dtype.size(), thin::sum_type(product.c.dtype), tiling.cluster());
        let copies: usize = strips.iter().map(|strip| strip.copies(step)).sum();
        let gathers = strips.iter().filter(|strip| !strip.lies_in_matrices()).count() * (2 / width);
        let summing = chunk_length.div_ceil(step) as f64 * (costs::STEP + costs::COPY * copies as f64)
            + chunk_length.div_ceil(self.round) as f64 * (warp.round_cost + costs::GATHERING * gathers as f64);

        let kib = |elements: usize, dtype: DType| (elements * dtype.size()) as f64 / 1024.0;
        let sums = kib(tiling.rows * tiling.columns, sum_type);
        let storing = costs::KEEPING * sums * self.parts as f64
            + if cluster > 1 { costs::SENDING * sums } else { 0.0 }
            + costs::WRITING * kib(strips[0].lines * strips[1].lines / cluster, product.c.dtype);

        // Large clusters leave about one multiprocessor in eleven idle.
        let multiprocessors = card.multiprocessors - if cluster >= 4 { card.multiprocessors / 11 } else { 0 };
        let each = self.blocks().div_ceil(multiprocessors);
        let waves = each.div_ceil(2) as f64 + costs::SECOND_BLOCK * (each / 2) as f64;
        let afterwards = match (cluster == tiling.chunks, product.c.dtype != sum_type || product.epilogue.is_empty()) {
            (true, _) => 0.0,
            (false, true) => costs::ADDING_CHUNKS,
            (false, false) => costs::ADDING_CHUNKS + costs::FINISHING,
        };
        costs::LAUNCH + waves * (costs::BLOCK + summing + storing) + afterwards
    }

    pub fn plan(&self, planner: &Planner, product: &Product) -> Result<()> {
        let (Product { a, b, c, .. }, chunks) = (product, self.tiling.chunks);
        if self.tiling.cluster() == chunks {
            return self.launch(planner, &product.with_fewer_rows()?, None);
        }
        let all = planner.array(&[chunks, c.layout.len()], thin::sum_type(c.dtype))?;
        let first = all.viewed(all.layout.index(0, 0)?.reshape(c.shape())?);
        self.launch(planner, &product.bare(a.clone(), b.clone(), first).with_fewer_rows()?, Some(&all))?;
        chunks::add_up(planner, product, &all)
    }

    /// If there are `chunks_sums`, `c` is the first of them.
    fn launch(&self, planner: &Planner, product: &Product, chunks_sums: Option<&RawArray>) -> Result<()> {
        let &Staged { tiling, strips, parts, round, step, chunk_length, .. } = self;
        let (sum_type, warp_rows) = (thin::sum_type(product.c.dtype), tiling.rows.min(self.warp.most_rows));
        let [rows, columns, depth] = product.axes();
        let is_column_major = rows.len > 1 && rows.strides[0].abs() < columns.strides[0].abs();
        let [along, across] = if is_column_major { [rows, columns] } else { [columns, rows] };
        // The padding gives each thread of a warp a bank of its own.
        let (sum_pitch, runs, padding) = match is_column_major {
            true => (tiling.rows + 4, tiling.columns, warp_rows / 8),
            false => (tiling.columns + 8, tiling.rows, warp_rows),
        };
        let (part_pitch, stage_bytes) = (runs * sum_pitch + padding, strips[0].bytes(step) + strips[1].bytes(step));
        let stages_bytes = chunk_length.div_ceil(step).min(STAGED_STAGES) * stage_bytes;
        let received_place = stages_bytes.max(parts * part_pitch * sum_type.size()).next_multiple_of(PACK_BYTES);
        let received = if tiling.cluster() > 1 { tiling.rows * tiling.columns * sum_type.size() } else { 0 };
        let operands = [chunks_sums.unwrap_or(&product.c)].into_iter().chain(product.operands().skip(1));
        #[rustfmt::skip]
        let params = StagedParams {
            epilogue: product.epilogue.params(sum_type),
            strips: vec![strips[0].params(step, 0), strips[1].params(step, strips[0].bytes(step))],
            tiles_across: self.tiles[1],
            has_gelu: product.epilogue.activation == Activation::GeluTanh,
            widens: product.widens(),
            row_bits: bits_for(tiling.rows),
            column_bits: bits_for(tiling.columns),
            warp_row_bits: bits_for(warp_rows),
            chunk_bits: bits_for(tiling.chunks),
            chunk_stride: chunks_sums.map_or(0, |_| product.c.bytes()),
            depth: depth.len,
            operands: operands.map(RawArray::pointer).collect(),
            is_column_major, chunk_length, step, round, parts, stage_bytes, sum_pitch, part_pitch, received_place,
            along, across,
        };
        let grid = Grid { blocks: self.blocks(), threads: THREADS, shared_bytes: received_place + received };
        planner.launch_in_clusters(STAGED.of(product.a.dtype), grid, tiling.cluster(), params)
    }
}
