//! Singular values and eigenvalues.

use std::ffi::c_void;

use cuarray_sys::cusolver::*;

use super::balance::{Balanced, Verdict};
use super::jacobi::Jacobi;
use super::solver::Solver;
use super::steps::{computed, job, product, reduced};
use super::{LOWER, Matrices, card, householder};
use crate::driver::plans::Owned;
use crate::driver::{data_type, library_error};
use crate::primitives::kernels::solve::{Scaling, Undo};
use crate::primitives::map::{Job, Value};
use crate::primitives::solve::{Check, conjugated, count, sizes};
use crate::primitives::{Runner, transfer};
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result, Scalar, Stream};

fn eig_mode(wants_vectors: bool) -> u32 {
    if wants_vectors { CUSOLVER_EIG_MODE_VECTOR } else { CUSOLVER_EIG_MODE_NOVECTOR }
}

/// A routine of the 64-bit interface, which has a second workspace on the host. Each is an address and its bytes.
///
/// # Safety
/// As for [`super::call`].
unsafe fn call_generic(
    stream: &Stream,
    name: &str,
    arrays: &[&RawArray],
    size: impl FnOnce(cusolverDnHandle_t, cusolverDnParams_t, *mut usize, *mut usize) -> u32,
    run: impl FnOnce(cusolverDnHandle_t, cusolverDnParams_t, [(*mut c_void, usize); 2]) -> u32,
) -> Result<()> {
    let (solver, mut host_bytes) = (Solver::for_work_on(stream)?, 0);
    // SAFETY: the two functions belong together.
    let params = unsafe { Owned::new(None, cusolverDnCreateParams, cusolverDnDestroyParams) };
    let params = params.map_err(|status| library_error(&LIBRARY, "cusolverDnCreateParams", status))?;
    let workspace = solver.workspace(stream, name, |handle, bytes| size(handle, params.raw, bytes, &mut host_bytes))?;
    let mut host = Vec::<u128>::with_capacity(host_bytes.div_ceil(16));
    let workspaces = [(workspace.address() as _, workspace.bytes()), (host.as_mut_ptr().cast(), host_bytes)];
    let call = || solver.call(stream, name, |handle| run(handle, params.raw, workspaces));
    let outcome = stream.run(name, &solver.accesses(arrays, &workspace), call);
    match stream.queue().filter(|_| host_bytes > 0) {
        Some(queue) => outcome.and(queue.synchronize()),
        None => outcome,
    }
}

/// The matrix, its values, `u`, `v` and the status.
type Decomposition<'a> = [&'a RawArray; 5];

/// Returns false if the matrix is so near to singular that the routine has perturbed it.
fn by_polar_decomposition(stream: &Stream, arrays: Decomposition, wants_vectors: bool) -> Result<bool> {
    let ([m, n], job) = (sizes(arrays[0]).map(|len| len as i64), eig_mode(wants_vectors));
    let [t, real] = [0, 1].map(|place| data_type(arrays[place].dtype));
    let ([a, s, u, v, status], mut perturbation) = (arrays.map(|array| array.address() as *mut c_void), 0.0);
    #[rustfmt::skip]
    // SAFETY: the sizes and addresses are those of the arrays.
    unsafe {
        call_generic(stream, "gesvdp", &arrays,
            |handle, params, device, host| cusolverDnXgesvdp_bufferSize(
                handle, params, job, 1, m, n, t, a, m, real, s, t, u, m, t, v, n, t, device, host),
            |handle, params, [device, host]| cusolverDnXgesvdp(
                handle, params, job, 1, m, n, t, a, m, real, s, t, u, m, t, v, n, t,
                device.0, device.1, host.0, host.1, status.cast(), &mut perturbation),
        )
    }?;
    Ok(perturbation == 0.0 && has_succeeded(stream, arrays)?)
}

fn has_succeeded(stream: &Stream, [_, values, .., status]: Decomposition) -> Result<bool> {
    let is_sound = job(values.shape(), [values, status], &[], |job, [values, status]| {
        let (is_finite, has_failed) = (job.push(Op::IsFinite, &[values]), job.push_cast(status, DType::Bool));
        let has_converged = job.push(Op::BitNot, &[has_failed]);
        job.push(Op::BitAnd, &[is_finite, has_converged])
    });
    Ok(transfer::to_vec(stream, &reduced(stream, Reduction::All, &is_sound, 0)?)?[0])
}

/// It writes the adjoint of `v`.
fn by_qr_iteration(stream: &Stream, arrays: Decomposition, wants_vectors: bool) -> Result<()> {
    let ([m, n], job) = (sizes(arrays[0]).map(|len| len as i64), if wants_vectors { b'S' } else { b'N' } as _);
    let [t, real] = [0, 1].map(|place| data_type(arrays[place].dtype));
    let [a, s, u, vh, status] = arrays.map(|array| array.address() as *mut c_void);
    #[rustfmt::skip]
    // SAFETY: the sizes and addresses are those of the arrays.
    unsafe {
        call_generic(stream, "gesvd", &arrays,
            |handle, params, device, host| cusolverDnXgesvd_bufferSize(
                handle, params, job, job, m, n, t, a, m, real, s, t, u, m, t, vh, n, t, device, host),
            |handle, params, [device, host]| cusolverDnXgesvd(
                handle, params, job, job, m, n, t, a, m, real, s, t, u, m, t, vh, n, t,
                device.0, device.1, host.0, host.1, status.cast()),
        )
    }?;
    Ok(())
}

/// Removes the rounding of many rotations from columns that are nearly orthonormal: each of two that overlap moves
/// half of the way, and then each is divided by its length.
fn orthonormalized(stream: &Stream, vectors: &RawArray) -> Result<RawArray> {
    let (dtype, shape) = (vectors.dtype, vectors.shape());
    let overlaps = product(stream, &conjugated(stream, &vectors.viewed(vectors.layout.t()))?, vectors)?;
    stream.fill(&overlaps.viewed(overlaps.layout.diagonal(0)?), 0.0)?;
    let moves = product(stream, vectors, &overlaps)?;
    let moved = job(shape, [vectors, &moves], &[Scalar::of(0.5, dtype)], |job, [vectors, moves]| {
        let halves = job.push(Op::Mul, &[moves, Value::Scalar(0)]);
        job.push(Op::Sub, &[vectors, halves])
    });
    let apart = computed(stream, &moved)?;
    let lengths = reduced(stream, Reduction::Norm, &Job::of(&apart), 0)?;
    let divided = job(shape, [&apart, &lengths], &[], |job, [apart, lengths]| {
        let lengths = if dtype.is_complex() { job.push_cast(lengths, dtype) } else { lengths };
        job.push(Op::Div, &[apart, lengths])
    });
    computed(stream, &divided)
}

/// Scales back the values, which are the first of `parts`.
fn restored(
    stream: &Stream,
    balanced: &Balanced,
    parts: Vec<RawArray>,
    statuses: Option<&RawArray>,
    check: &Check,
) -> Result<Vec<RawArray>> {
    let column = parts[0].viewed(parts[0].layout.insert_axis(1)?);
    let verdict = Verdict { check: Some(check), statuses, others: &parts[1..] };
    balanced.restore(stream, &column, Undo::ByRow, verdict).map(|()| parts)
}

/// A batch that comes here has one.
fn jacobi_for(stream: &Stream, a: &RawArray, is_hermitian: bool) -> Option<Jacobi> {
    Jacobi::for_batch(&card(stream), count(a), sizes(a), a.dtype, is_hermitian)
}

pub fn svd(stream: &Stream, input: &RawArray, wants_vectors: bool, check: &Check) -> Result<Vec<RawArray>> {
    let (dtype, [rows, columns]) = (input.dtype, sizes(input));
    let wanted = |parts: Vec<RawArray>| parts[..if wants_vectors { 3 } else { 1 }].to_vec();
    if let Some(jacobi) = jacobi_for(stream, input, false) {
        return jacobi.run(stream, input, check).map(wanted);
    }
    let scaled = || {
        let a = Matrices::copy(stream, input)?;
        Balanced::new(stream, Scaling::Whole, &a.array, None).map(|balanced| (a, balanced))
    };
    let (mut a, balanced) = scaled()?;
    if let Some(jacobi) = Jacobi::new(&card(stream), [columns; 2], dtype, false) {
        // A tall matrix has the values and the `v` of its triangular factor.
        let factors = householder::of_balanced(stream, a, wants_vectors)?;
        let mut parts = jacobi.run(stream, &factors[0], &check.another()?)?;
        if wants_vectors {
            parts[1] = product(stream, &factors[1], &parts[1])?;
        }
        return restored(stream, &balanced, wanted(parts), None, check);
    }
    let matrix = |rows| Matrices::new(stream, &[rows, columns], dtype).map(|matrix| matrix.array);
    let (mut u, s, mut v) = (matrix(rows)?, stream.array(&[columns], dtype.real())?, matrix(columns)?);
    let status = a.statuses(stream)?;
    if !by_polar_decomposition(stream, [&a.array, &s, &u, &v, &status], wants_vectors)? {
        a = scaled()?.0;
        by_qr_iteration(stream, [&a.array, &s, &u, &v, &status], wants_vectors)?;
        if wants_vectors {
            u = orthonormalized(stream, &stream.copied(&u, dtype)?)?;
            v = orthonormalized(stream, &stream.contiguous(&conjugated(stream, &v.viewed(v.layout.t()))?)?)?;
        }
    }
    restored(stream, &balanced, wanted(vec![s, u, v]), Some(&status), check)
}

pub fn eigh(stream: &Stream, a: &RawArray, wants_vectors: bool, check: &Check) -> Result<Vec<RawArray>> {
    if let Some(jacobi) = jacobi_for(stream, a, true) {
        return jacobi.run(stream, a, check).map(|parts| parts[..1 + usize::from(wants_vectors)].to_vec());
    }
    let matrix = Matrices::copy(stream, a)?;
    let (values, statuses) = (RawArray::new(stream, &[matrix.rows], a.dtype.real())?, matrix.statuses(stream)?);
    let parts: Vec<_> = [values.clone()].into_iter().chain(wants_vectors.then(|| matrix.array.clone())).collect();
    let balanced = Balanced::new(stream, Scaling::WholeHermitian, &matrix.array, None)?;
    let (arrays, [t, real]) = ([&matrix.array, &values, &statuses], [a.dtype, a.dtype.real()].map(data_type));
    let (n, job) = (matrix.rows as i64, eig_mode(wants_vectors));
    let [a, w, status] = arrays.map(|array| array.address() as *mut c_void);
    #[rustfmt::skip]
    // SAFETY: the sizes and addresses are those of the arrays.
    unsafe {
        call_generic(stream, "syevd", &arrays,
            |handle, params, device, host| cusolverDnXsyevd_bufferSize(
                handle, params, job, LOWER, n, t, a, n, real, w, t, device, host),
            |handle, params, [device, host]| cusolverDnXsyevd(
                handle, params, job, LOWER, n, t, a, n, real, w, t, device.0, device.1, host.0, host.1, status.cast()),
        )
    }?;
    restored(stream, &balanced, parts, Some(&statuses), check)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Complex, Device};

    #[test]
    fn nearly_orthonormal_columns_become_so() -> Result<()> {
        let stream = Device::best().stream();
        let element =
            |k: i32| Complex::new(f64::from(k / 5 == k % 5), 0.0) + Complex::from_polar(1e-10, f64::from(k * k));
        let (near, array) = (Vec::from_iter((0..45).map(element)), stream.array(&[9, 5], DType::C64)?);
        transfer::upload(&stream, &array, bytemuck::cast_slice(&near))?;
        let exact = transfer::to_vec::<Complex<f64>>(&stream, &orthonormalized(&stream, &array)?)?;
        for (i, j) in (0..25).map(|k| (k / 5, k % 5)) {
            let overlap: Complex<f64> = exact.chunks(5).map(|row| row[i].conj() * row[j]).sum();
            assert!((overlap - f64::from(i == j)).norm() <= 4.0 * f64::EPSILON);
        }
        assert!(exact.iter().zip(&near).all(|(exact, near)| (exact - near).norm() <= 2e-10));
        Ok(())
    }
}
