//! Reductions of short lines whose results lie in another order than the input, and would be written one by one.
//! The smaller of the two is copied into the other's order.

use std::slice::from_ref;

use super::{Statistic, gpu};
use crate::Result;
use crate::base::layout::AxisSet;
use crate::launch::Planner;
use crate::primitives::Runner;
use crate::primitives::map::{Job, sort_by_spacing};
use crate::runtime::RawArray;

/// The results from which scattered writes cost more than a launch.
const MIN_RESULTS: usize = 1 << 21;
/// A longer line takes more time to read than its result does to write.
const MAX_LINE_BYTES: usize = 64;

/// With fewer results in a row, those of a warp still share their sectors.
const MIN_ROW: usize = 16;

/// Returns false, having done nothing, for any other reduction.
pub fn reduce(planner: &Planner, statistic: Statistic, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<bool> {
    let length: usize = axes.mask(job.shape).iter().product();
    let line_bytes = length.saturating_mul(job.dtype(job.results[0]).size());
    if dense.layout.len() < MIN_RESULTS || line_bytes > MAX_LINE_BYTES || statistic == Statistic::Moments {
        return Ok(false);
    }
    let (spacing, rank) = (job.spacing()?, job.shape.len());
    let kept = Vec::from_iter((0..rank).filter(|&axis| !axes.contains(axis) && job.shape[axis] > 1));
    let mut sorted = kept.clone();
    sort_by_spacing(&mut sorted, &spacing);
    // Each position along the axes that are faster than the results' rows starts another run of them.
    let faster = sorted.iter().rev().take_while(|&axis| Some(axis) != kept.last());
    let runs: usize = faster.map(|&axis| job.shape[axis]).product();
    if runs <= 2 * dense.dtype.size() || kept.last().is_none_or(|&axis| job.shape[axis] < MIN_ROW) {
        return Ok(false);
    }
    if job.is_bare() && line_bytes <= dense.dtype.size() {
        let values = job.stored(planner)?;
        return gpu::reduce(planner, &[statistic], &Job::of(&values[0]), axes, from_ref(dense)).map(|()| true);
    }
    let mut order = Vec::from_iter(0..rank);
    kept.iter().zip(sorted).for_each(|(&place, axis)| order[place] = axis);
    let (shape, arrays) = job.permuted(&order)?;
    let results = planner.array(&axes.complement().mask(&shape), dense.dtype)?;
    gpu::reduce(planner, &[statistic], &job.over(&shape, &arrays), axes, from_ref(&results))?;
    let to = dense.layout.reshape(&axes.complement().mask(job.shape))?.permute(&order)?;
    planner.copy(&dense.viewed(to), &results).map(|()| true)
}
