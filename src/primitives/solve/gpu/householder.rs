//! QR, by the kernel of `cuda/solve/qr.cuh` or by cuSOLVER. The results are `r`, and then `q` if it is wanted.

use cuarray_sys::cusolver;

use super::balance::{Balanced, Verdict, ledger_bytes, matrix};
use super::steps::write_lower_triangle;
use super::{Matrices, call, card};
use crate::launch::{Card, Grid, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::solve::{QR, QR_WARPS, QrParams, Scaling, Undo};
use crate::primitives::solve::{batch, count, sizes, stacked};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// The columns for each warp, in a large batch.
const BATCH_COLUMNS: usize = 8;

/// A batch that comes here fits [`one_block`].
pub fn qr(stream: &Stream, a: &RawArray) -> Result<Vec<RawArray>> {
    if let Some(grid) = one_block(&card(stream), a) {
        return in_one_block(stream, grid, a, true);
    }
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::Columns, &a.array, None)?;
    let factors = by_library(stream, a, true)?;
    balanced.restore(stream, &factors[0], Undo::ByColumn, Verdict::default())?;
    balanced.restore(stream, &factors[1], Undo::Nothing, Verdict::default()).map(|()| factors)
}

/// For a matrix that is scaled already.
pub fn of_balanced(stream: &Stream, a: Matrices, wants_q: bool) -> Result<Vec<RawArray>> {
    match one_block(&card(stream), &a.array) {
        Some(grid) => in_one_block(stream, grid, &a.array, wants_q),
        None => by_library(stream, a, wants_q),
    }
}

fn by_library(stream: &Stream, a: Matrices, wants_q: bool) -> Result<Vec<RawArray>> {
    let (dtype, m, n, k) = (a.array.dtype, a.rows, a.columns, a.rows.min(a.columns));
    let (scales, statuses) = (RawArray::new(stream, &[k], dtype)?, a.statuses(stream)?);
    let (arrays, tau, status) = ([&a.array, &scales, &statuses], scales.address(), statuses.address());
    let at = a.array.address();
    // SAFETY: the sizes and addresses are those of the arrays. The status only tells of bad arguments.
    unsafe {
        let size = |handle, len| solver!(dtype, geqrf_bufferSize(handle, m, n, at, m, len));
        call(stream, "geqrf", &arrays, size, move |handle, work, len| {
            solver!(dtype, geqrf(handle, m, n, at, m, tau, work, len, status))
        })?;
        let turned = RawArray::new(stream, &[n, k], dtype)?;
        write_lower_triangle(stream, &turned, &a.array.viewed(a.array.layout.slice(..k)?.t()))?;
        let r = turned.viewed(turned.layout.t());
        if !wants_q {
            return Ok(vec![r]);
        }
        let size = |handle, len| solver!(dtype, orgqr_bufferSize | ungqr_bufferSize(handle, m, k, k, at, m, tau, len));
        call(stream, "orgqr", &arrays, size, move |handle, work, len| {
            solver!(dtype, orgqr | ungqr(handle, m, k, k, at, m, tau, work, len, status))
        })?;
        Ok(vec![r, a.array.narrowed(1, ..k)?])
    }
}

/// A block for each matrix. `None` where cuSOLVER is quicker.
pub fn one_block(card: &Card, a: &RawArray) -> Option<Grid> {
    let ([rows, columns], blocks) = (sizes(a), count(a));
    // Each step takes a warp through its columns, and a column costs as much as 96 further rows.
    if columns.div_ceil(QR_WARPS).saturating_mul(rows.saturating_add(96)) > blocks.saturating_mul(448) {
        return None;
    }
    // In a batch that fills the card, idle warps would only keep other matrices out.
    let warps = if blocks > card.multiprocessors { columns.div_ceil(BATCH_COLUMNS).min(QR_WARPS) } else { QR_WARPS };
    // A reflection takes the room of four elements at most.
    let elements = rows.saturating_mul(columns + warps).saturating_add(4 * rows.min(columns));
    let shared_bytes = elements.saturating_mul(a.dtype.size()).saturating_add(ledger_bytes(rows, columns));
    (shared_bytes <= card.dynamic_shared_bytes()).then_some(Grid { blocks, threads: WARP * warps, shared_bytes })
}

pub fn in_one_block(runner: &dyn Runner, grid: Grid, a: &RawArray, wants_q: bool) -> Result<Vec<RawArray>> {
    let [rows, columns] = sizes(a);
    let shapes = [[rows.min(columns), columns], [rows, rows.min(columns)]].into_iter().take(1 + usize::from(wants_q));
    let factors = shapes.map(|shape| Ok(Matrices::new(runner, &[batch(a), &shape].concat(), a.dtype)?.array));
    let (factors, a) = (factors.collect::<Result<Vec<_>>>()?, &stacked(runner, a)?);
    let accesses: Vec<_> = factors.iter().map(RawArray::write).chain([a.read()]).collect();
    let [r, q] = [0, 1].map(|place| factors.get(place).map(RawArray::pointer).unwrap_or_default());
    let params = || QrParams { a: matrix(a), batch_stride: a.layout.strides()[0], r, q };
    runner.plan(&accesses, &[], &|planner| planner.launch(QR.of(a.dtype), grid, params()))?;
    Ok(factors)
}
