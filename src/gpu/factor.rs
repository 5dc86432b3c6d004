//! Plans the kernels of `cuda/factor.cuh`.

use std::slice::from_ref;
use std::sync::Arc;

use super::balance::{Balanced, ledger_bytes};
use super::catalog::Prebuilt;
use super::context;
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use super::normalize::shared_limit;
use crate::layout::{Axis, Track, Walk};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Layout, Result, Stream};

/// Mirrors `Task` in `cuda/factor.cuh`.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Solve,
    Invert,
    Determinant,
    Cholesky,
    /// Solves with an upper triangle, and fails if its columns are dependent.
    TriangleOfColumns,
    /// The same, if its rows are.
    TriangleOfRows,
}

/// From here on, blocked algorithms win.
const MAX_SIZE: usize = 96;

/// `None`, having done nothing, if the matrices are too large. Only a determinant has no check, only a system a `b`,
/// and only a triangle a `tolerance`.
pub fn factor(
    stream: &Stream,
    task: Task,
    a: &RawArray,
    b: Option<&RawArray>,
    tolerance: Option<f64>,
    check: Option<&Arc<DeviceCheck>>,
) -> Result<Option<RawArray>> {
    let (rank, context) = (a.layout.rank(), context(stream));
    let (batch, size) = (&a.shape()[..rank - 2], a.shape()[rank - 1]);
    let right_columns = b.map_or(0, |b| b.shape()[rank - 1]);
    let width = size + right_columns + if task == Task::Invert || tolerance.is_some() { size } else { 0 };
    let elements = size.saturating_mul((width | 1) + 3);
    let team_size = elements.saturating_add(ledger_bytes(size, size + right_columns).div_ceil(a.dtype.size())) | 1;
    let team_bytes = team_size.saturating_mul(a.dtype.size());
    if size > MAX_SIZE || team_bytes > shared_limit(context) {
        return Ok(None);
    }
    // A few matrices are done soonest by many threads each; many, with the least waiting.
    let numbering = Layout::row_major(batch)?;
    let (each, row_bits) =
        if numbering.len() * size * width < context.multiprocessors << 13 { (2, 3) } else { (16, 2) };
    let team_bits = bits_for((size * width / each).max(team_bytes.div_ceil(192)).min(THREADS));
    let (column_bits, teams) = (team_bits.div_ceil(2).max(team_bits.saturating_sub(row_bits)), THREADS >> team_bits);

    let shape = if task == Task::Determinant { batch } else { b.unwrap_or(a).shape() };
    let result = RawArray::new(stream, shape, a.dtype)?;
    let tracks = [Some(&result), Some(a), b].map(|array| array.map_or(Track::NONE, RawArray::track));
    let stride = |track: Track, axis: usize| {
        track.strides.get(axis).map_or(0, |stride| stride.wrapping_mul(track.unit as isize))
    };
    let [rows, columns] = [rank - 2, rank - 1]
        .map(|axis| Axis { len: size, strides: tracks.map(|track| stride(track, axis))[..].into() });
    let mut launches = Launches::default();
    let mut walk = Walk::new(batch, tracks.into_iter().chain([Track::counting(1, numbering.strides())])).merged();
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        launches.prebuilt(stream, Prebuilt::Factor(a.dtype), walk.count().div_ceil(teams))?;
        launches.block(THREADS, teams * team_bytes).sizes(&[check.map_or(0, |check| check.report.address)]);
        launches
            .pair(team_bits - column_bits, column_bits)
            .pair(task as usize, width)
            .pair(right_columns, team_size)
            .word(tolerance.unwrap_or(0.0).to_bits())
            .line(&rows)
            .line(&columns)
            .walk(walk);
        Ok(())
    })?;
    // SAFETY: the parameters are a `FactorParams` over these operands, with shared memory for each team.
    unsafe {
        launches.submit(stream, &[a.read(), b.unwrap_or(a).read(), result.write()], check.map_or(&[], from_ref))
    }?;
    Ok(Some(result))
}

/// For the dense `i32` pivots of a batch, the row that ends up in each place.
pub fn origins(stream: &Stream, pivots: &RawArray) -> Result<RawArray> {
    let (origins, count) = (RawArray::new(stream, pivots.shape(), pivots.dtype)?, pivots.layout.len());
    let mut launches = Launches::default();
    launches.prebuilt(stream, Prebuilt::Origins, count.div_ceil(THREADS))?;
    launches
        .addresses(&[origins.address(), pivots.address()])
        .sizes(&[count, pivots.shape()[pivots.layout.rank() - 1]]);
    // SAFETY: the parameters are an `OriginParams` over two dense arrays.
    unsafe { launches.submit(stream, &[pivots.read(), origins.write()], &[]) }.map(|()| origins)
}

/// From a library's dense factors, pivots and statuses.
pub fn determinants(stream: &Stream, lu: [&RawArray; 3], balanced: &Balanced) -> Result<RawArray> {
    let [factors, pivots, statuses] = lu;
    let results = RawArray::new(stream, &factors.shape()[..factors.layout.rank() - 2], factors.dtype)?;
    let mut launches = Launches::default();
    launches.prebuilt(stream, Prebuilt::Determinants(factors.dtype), results.layout.len())?.block(32, 0);
    launches.ledgers(balanced, 1).matrix(Some(factors));
    launches.addresses(&[pivots.address(), statuses.address(), results.address()]);
    let accesses = [factors.read(), pivots.read(), statuses.read(), balanced.ledgers.read(), results.write()];
    // SAFETY: the parameters are a `DeterminantParams` over these arrays.
    unsafe { launches.submit(stream, &accesses, &[]) }.map(|()| results)
}
