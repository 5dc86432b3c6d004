//! Finishes a product whose depth was summed in chunks.

use super::{Activation, Product};
use crate::base::layout::{AxisSet, Walk};
use crate::launch::{Grid, MAX_POSITIONS, Planner, SECTOR_BYTES, THREADS, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::{ADD_CHUNKS, ChunksParams};
use crate::primitives::map::Job;
use crate::primitives::reduce::{Reduce, Statistic};
use crate::runtime::RawArray;
use crate::{DType, Reduction, Result};

/// More chunks need more than a block for each result.
const MAX_CHUNKS_OF_HALVES: usize = 2048;
/// The chunks that a thread loads at once.
const RUN: usize = 8;

/// Sets `c` to the epilogue of the total of `sums`, a row-major array whose first axis numbers the chunks.
pub fn add_up(planner: &Planner, product: &Product, sums: &RawArray) -> Result<()> {
    let (Product { c, epilogue, .. }, chunks) = (product, sums.shape()[0]);
    if !matches!(c.dtype, DType::F16 | DType::BF16) || chunks > MAX_CHUNKS_OF_HALVES || c.layout.len() > MAX_POSITIONS {
        return sum_into(planner, product, &Job::of(sums), 0);
    }
    // Threads side by side read whole sectors.
    let most_lanes = THREADS / c.layout.len().next_power_of_two().min(SECTOR_BYTES / sums.dtype.size());
    let lane_bits = bits_for(chunks.div_ceil(RUN).min(most_lanes));
    let arrays = [c].into_iter().chain(epilogue.addends.iter().map(|addend| &addend.array));
    let params = ChunksParams {
        epilogue: epilogue.params(sums.dtype),
        sums: sums.pointer(),
        has_gelu: epilogue.activation == Activation::GeluTanh,
        chunks,
        lane_bits,
        results: Walk::new(c.shape(), arrays.map(RawArray::track)).merged().with_lines(&[]),
    };
    planner.launch(ADD_CHUNKS.of(c.dtype), Grid::of(c.layout.len().div_ceil(THREADS >> lane_bits)), params)
}

/// Sets `c` to the epilogue of the sums of a job along an axis.
pub fn sum_into(planner: &Planner, Product { c, epilogue, .. }: &Product, terms: &Job, axis: usize) -> Result<()> {
    let sum = |dense: &RawArray| {
        planner.apply(&Reduce { statistic: Statistic::Of(Reduction::Sum), job: terms, axes: AxisSet(1 << axis), dense })
    };
    let dtype = terms.dtype(terms.results[0]).sum();
    if c.dtype == dtype && epilogue.is_empty() && c.layout.is_contiguous() {
        return sum(c);
    }
    let total = planner.array(c.shape(), dtype)?;
    sum(&total).and_then(|()| epilogue.apply(planner, &total, c))
}
