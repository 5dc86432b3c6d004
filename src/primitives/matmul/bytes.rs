//! Plans products of `i8` into `i32`, for the tensor cores.

use super::{Product, cublas, gpu, turned};
use crate::base::layout::with_length;
use crate::launch::Planner;
use crate::primitives::Runner;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// The tensor cores' kernels read both operands along the depth, in aligned runs of this many bytes.
const RUN: usize = 16;
/// They write this many sums at a time.
const SUMS: usize = 4;
/// Up to either of these, cuBLAS's slower kernels for other layouts beat a transposed copy.
const MAX_LIGHT_WORK: usize = 1 << 28;
const MAX_LIGHT_DEPTH: usize = 128;
/// Their sums saturate where ours wrap. None of this depth can overflow.
const MAX_DEPTH: usize = 1 << 16;

pub fn product(planner: &Planner, product: Product) -> Result<()> {
    let (Product { a, b, c, epilogue, .. }, [_, columns, depth]) = (&product, product.sizes());
    if depth > MAX_DEPTH {
        let halves = product.cut_depth((depth / 2).next_multiple_of(RUN))?;
        return halves.into_iter().try_for_each(|half| self::product(planner, half));
    }
    let is_light = c.layout.len().saturating_mul(depth) <= MAX_LIGHT_WORK || depth <= MAX_LIGHT_DEPTH;
    let is_readable = |matrices| turned(matrices).map(|turned| lies_in_runs(matrices) || lies_in_runs(&turned));
    let is_plain = epilogue.is_empty() && lies_in_runs(c) && is_readable(a)? && is_readable(b)?;
    if is_light && is_plain && cublas::with_algorithm(planner, &product, None, None)? {
        return Ok(());
    }
    let (last, width) = (c.layout.rank() - 1, columns.next_multiple_of(SUMS));
    let is_direct = epilogue.is_empty() && width == columns && lies_in_runs(c);
    let sums = if is_direct { c.clone() } else { planner.array(&with_length(c.shape(), last, width), DType::I32)? };
    let (left, right) = (in_runs(planner, a, a.shape()[last - 1])?, turned(&in_runs(planner, &turned(b)?, width)?)?);
    if !cublas::with_algorithm(planner, &product.bare(left, right, sums.clone()), None, None)? {
        let widened = |operand: &RawArray| planner.compacted(operand, DType::I32);
        return gpu::product(planner, Product { a: widened(a)?, b: widened(b)?, ..product });
    }
    if is_direct { Ok(()) } else { epilogue.apply(planner, &sums.narrowed(last, ..columns)?, c) }
}

/// Whether each row is contiguous, aligned and whole runs long, and follows the last.
fn lies_in_runs(matrices: &RawArray) -> bool {
    let is_whole = |elements: usize| (elements * matrices.dtype.size()).is_multiple_of(RUN);
    let mut axes = matrices.layout.axes().rev();
    let (Some((columns, 1)), Some((_, pitch))) = (axes.next(), axes.next()) else { return false };
    (matrices.address().is_multiple_of(RUN) && is_whole(columns))
        && (pitch >= columns as isize && is_whole(pitch as usize))
        && axes.all(|(len, stride)| len == 1 || (stride >= 0 && is_whole(stride as usize)))
}

/// The matrices with so many rows, copied and padded with zeros unless they lie in runs. A broadcast batch stays so.
fn in_runs(planner: &Planner, matrices: &RawArray, rows: usize) -> Result<RawArray> {
    let (batch, &[own_rows, depth]) = matrices.shape().split_last_chunk().expect("they are matrices");
    if rows == own_rows && lies_in_runs(matrices) {
        return Ok(matrices.clone());
    }
    let (distinct, sizes) = (matrices.layout.without_repeats(), [rows, depth.next_multiple_of(RUN)]);
    let padded = planner.array(&[&distinct.shape()[..batch.len()], &sizes].concat(), DType::I8)?;
    if sizes != [own_rows, depth] {
        planner.fill(&padded, 0.0)?;
    }
    let inside = padded.narrowed(batch.len(), ..own_rows)?.narrowed(batch.len() + 1, ..depth)?;
    planner.copy(&inside, &matrices.viewed(distinct).broadcast(inside.shape())?)?;
    padded.broadcast(&[batch, &sizes].concat())
}
