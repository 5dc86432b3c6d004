//! Plans the kernel of `cuda/jacobi.cuh`.

use std::slice::from_ref;
use std::sync::Arc;

use super::Matrices;
use crate::gpu::catalog::Prebuilt;
use crate::gpu::context;
use crate::gpu::launch::{Launches, THREADS, bits_for};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Result, Stream};

/// The most shared memory at which the kernel beats cuSOLVER, which is far quicker at eigenvalues than at singular values.
const EIGENVALUE_BYTES: usize = 34 << 10;
const SINGULAR_VALUE_BYTES: usize = 100 << 10;
/// For the kernel's own variables.
const RESERVED_BYTES: usize = 4 << 10;

pub struct Jacobi {
    is_hermitian: bool,
    lanes: usize,
    pitch: usize,
    shared_bytes: usize,
}

impl Jacobi {
    /// For a matrix that is not wide. `None` if it is too large.
    pub fn plan(stream: &Stream, [rows, columns]: [usize; 2], dtype: DType, is_hermitian: bool) -> Option<Jacobi> {
        let lanes = (THREADS >> bits_for(columns.div_ceil(2).min(THREADS))).min(1 << bits_for(rows.div_ceil(2)));
        // An odd multiple of their width puts teams that are narrower than the banks in different ones.
        let height = rows + columns;
        let pitch = if lanes * dtype.size() < 128 { (height.div_ceil(lanes) | 1) * lanes } else { height };
        let shared_bytes = (pitch + 1).saturating_mul(columns).saturating_mul(dtype.size());
        let most = if is_hermitian { EIGENVALUE_BYTES } else { SINGULAR_VALUE_BYTES };
        let fits = shared_bytes <= most.min(context(stream).shared_bytes - RESERVED_BYTES);
        fits.then_some(Jacobi { is_hermitian, lanes, pitch, shared_bytes })
    }

    /// The values; then `u`, unless the matrix is Hermitian; then `v`.
    pub fn run(&self, stream: &Stream, a: &RawArray, check: &Arc<DeviceCheck>) -> Result<Vec<RawArray>> {
        let (rows, columns, strides) = (a.shape()[0], a.shape()[1], a.layout.strides());
        let matrix = |rows| Matrices::new(stream, &[rows, columns], a.dtype).map(|matrix| matrix.array);
        let (values, v) = (RawArray::new(stream, &[columns], a.dtype.real())?, matrix(columns)?);
        let u = (!self.is_hermitian).then(|| matrix(rows)).transpose()?;
        let mut launches = Launches::default();
        launches
            .prebuilt(stream, Prebuilt::Jacobi(a.dtype), 1)?
            .block(THREADS, self.shared_bytes)
            .sizes(&[check.report.address, a.address(), values.address(), v.address()])
            .sizes(&[u.as_ref().map_or(0, RawArray::address), strides[0] as usize, strides[1] as usize])
            .pair(rows, columns)
            .pair(self.lanes, self.pitch);
        let results: Vec<_> = [values].into_iter().chain(u).chain([v]).collect();
        let accesses: Vec<_> = results.iter().map(RawArray::write).chain([a.read()]).collect();
        // SAFETY: the parameters are a `JacobiParams` over these arrays, with shared memory for the planned shape.
        unsafe { launches.submit(stream, &accesses, from_ref(check)) }?;
        drop(accesses);
        Ok(results)
    }
}
