//! Fits a job to a thread's registers and a block's shared memory.

use super::axes::Axes;
use super::graph::{Graph, Node, Sweep};
use crate::primitives::kernels::pairs::{MIN_TILE_PACKS, PAIR_THREADS};

/// Each load from shared memory serves all of a thread's rows, and each merge of partial results a whole batch.
const MAX_ROWS: usize = 4;
const MAX_BATCH: usize = 8;
/// The registers, in bytes, that a thread's rows and their partial results usually have. Two rows may have more, as
/// shared memory cannot keep up with one.
const USUAL_ROWS_BYTES: usize = 384;
const MAX_ROWS_BYTES: usize = 768;
/// The registers for a batch's terms.
const TERMS_BYTES: usize = 192;
/// Of a thread's partial results, which it has again in local memory for each level of the cascade.
const MAX_RECORDS_BYTES: usize = 256;
const MAX_TILE_BYTES: usize = 40 << 10;
/// The instructions that a batch is unrolled to, and the most of a job that is not. They bound the compile time.
const UNROLLED_SIZE: usize = 768;
const MAX_SIZE: usize = 2048;

/// A program's constants, which `cuda/pairs/pairs.cuh` explains.
pub struct Tiling {
    pub rows: usize,
    pub batch: usize,
    pub tile: usize,
    pub packs: usize,
    pub record_bytes: usize,
}

impl Tiling {
    /// `None` if even one row or column is too large.
    pub fn new(axes: &Axes, graph: &Graph) -> Option<Tiling> {
        let most = |measure: &dyn Fn(&Sweep) -> usize| graph.sweeps.iter().map(measure).fold(1, usize::max);
        let of_row = |node: &Node| if node.varies_with_row { node.register_bytes() } else { 0 };
        let record_bytes = most(&|sweep| graph.sum(&sweep.totals, Node::record_bytes)).next_multiple_of(16);
        let row_bytes = most(&|sweep| graph.sum(&sweep.held, of_row)) + record_bytes;
        let term_bytes = most(&|sweep| graph.sum(&sweep.totals, |total| of_row(&graph.nodes[total.inputs[0]])));
        let packs = most(&|sweep| graph.sum(&sweep.staged, Node::bytes)).div_ceil(16);
        let size: usize = graph.nodes.iter().map(Node::size).sum();
        let fits = row_bytes.max(16 * packs) <= MAX_ROWS_BYTES && record_bytes <= MAX_RECORDS_BYTES && size <= MAX_SIZE;

        let usual = (USUAL_ROWS_BYTES / row_bytes).min(TERMS_BYTES / term_bytes / MAX_BATCH);
        let by_registers = usual.max(2).min(MAX_ROWS_BYTES / row_bytes);
        let by_records = MAX_RECORDS_BYTES / record_bytes;
        let rows = power_of_two_within(&[MAX_ROWS, axes.rows, by_registers, by_records, MAX_SIZE / size]);
        let by_size = UNROLLED_SIZE / graph.pair_size() / rows;
        let batch = power_of_two_within(&[MAX_BATCH, TERMS_BYTES / term_bytes / rows, by_size]);
        // If it can, each thread stages a column.
        let wanted = MIN_TILE_PACKS.div_ceil(packs).next_power_of_two().max(PAIR_THREADS);
        let tile = power_of_two_within(&[wanted, MAX_TILE_BYTES / 16 / packs]);
        fits.then_some(Tiling { rows, batch, tile, packs, record_bytes })
    }
}

/// The largest that exceeds no limit, or else one.
fn power_of_two_within(limits: &[usize]) -> usize {
    1 << limits.iter().copied().fold(usize::MAX, usize::min).max(1).ilog2()
}
