//! QR, by the kernel of `cuda/qr.cuh` or by cuSOLVER. The results are `r`, and then `q` if it is wanted.

use cuarray_sys::cusolver;

use super::{Matrices, call, lower_triangle};
use crate::gpu::balance::{Balanced, ledger_bytes};
use crate::gpu::catalog::Prebuilt;
use crate::gpu::context;
use crate::gpu::launch::Launches;
use crate::gpu::normalize::shared_limit;
use crate::linalg::{Scaling, Undo};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// `QR_WARPS` in `cuda/qr.cuh`.
const WARPS: usize = 16;

pub fn qr(stream: &Stream, a: &RawArray) -> Result<Vec<RawArray>> {
    if let Some(factors) = in_one_kernel(stream, a, true)? {
        return Ok(factors);
    }
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::Columns, &a.array, None)?;
    let factors = by_library(stream, a, true)?;
    balanced.restore(stream, &factors[0], Undo::ByColumn, None)?;
    balanced.restore(stream, &factors[1], Undo::Nothing, None).map(|()| factors)
}

/// For a matrix that is scaled already.
pub fn of_balanced(stream: &Stream, a: Matrices, wants_q: bool) -> Result<Vec<RawArray>> {
    in_one_kernel(stream, &a.array, wants_q)?.map_or_else(|| by_library(stream, a, wants_q), Ok)
}

fn by_library(stream: &Stream, a: Matrices, wants_q: bool) -> Result<Vec<RawArray>> {
    let (dtype, m, n, k) = (a.array.dtype, a.rows, a.columns, a.rows.min(a.columns));
    let (scales, statuses) = (RawArray::new(stream, &[k], dtype)?, a.statuses(stream)?);
    let (arrays, tau, status) = ([&a.array, &scales, &statuses], scales.address(), statuses.address());
    // SAFETY: the sizes and addresses are those of the arrays. The status only tells of bad arguments.
    unsafe {
        let size = |handle, len| solver!(dtype, geqrf_bufferSize(handle, m, n, a.at(0), m, len));
        call(stream, "geqrf", &arrays, size, |handle, work, len| {
            solver!(dtype, geqrf(handle, m, n, a.at(0), m, tau, work, len, status))
        })?;
        let turned = lower_triangle(stream, &a.array.viewed(a.array.layout.slice(..k)?.t()))?.evaluate("qr", stream)?;
        let r = turned.viewed(turned.layout.t());
        if !wants_q {
            return Ok(vec![r]);
        }
        let size =
            |handle, len| solver!(dtype, orgqr_bufferSize | ungqr_bufferSize(handle, m, k, k, a.at(0), m, tau, len));
        call(stream, "orgqr", &arrays, size, |handle, work, len| {
            solver!(dtype, orgqr | ungqr(handle, m, k, k, a.at(0), m, tau, work, len, status))
        })?;
        Ok(vec![r, a.array.narrowed(1, ..k)?])
    }
}

/// `None`, having done nothing, where cuSOLVER is quicker.
fn in_one_kernel(stream: &Stream, a: &RawArray, wants_q: bool) -> Result<Option<Vec<RawArray>>> {
    let (rows, columns, strides) = (a.shape()[0], a.shape()[1], a.layout.strides());
    let steps = rows.min(columns);
    // Each step takes a warp through its columns, and a column costs as much as 96 further rows.
    if columns.div_ceil(WARPS).saturating_mul(rows.saturating_add(96)) > 448 {
        return Ok(None);
    }
    // A reflection takes the room of four elements at most.
    let shared_bytes = (rows * (columns + WARPS) + 4 * steps) * a.dtype.size() + ledger_bytes(rows, columns);
    if shared_bytes > shared_limit(context(stream)) {
        return Ok(None);
    }
    let shapes = [[steps, columns], [rows, steps]].into_iter().take(1 + usize::from(wants_q));
    let factors = shapes.map(|shape| Ok(Matrices::new(stream, &shape, a.dtype)?.array)).collect::<Result<Vec<_>>>()?;
    let mut launches = Launches::default();
    launches
        .prebuilt(stream, Prebuilt::Qr(a.dtype), 1)?
        .block(32 * WARPS, shared_bytes)
        .addresses(&[a.address(), factors[0].address(), factors.get(1).map_or(0, RawArray::address)])
        .sizes(&[strides[0] as usize, strides[1] as usize])
        .pair(rows, columns);
    let accesses: Vec<_> = factors.iter().map(RawArray::write).chain([a.read()]).collect();
    // SAFETY: the parameters are a `QrParams` over these arrays, with shared memory for their shape.
    unsafe { launches.submit(stream, &accesses, &[]) }?;
    drop(accesses);
    Ok(Some(factors))
}
