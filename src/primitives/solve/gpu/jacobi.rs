//! Plans the kernel of `cuda/solve/jacobi.cuh`.

use std::slice::from_ref;

use super::Matrices;
use crate::launch::fields::Pointer;
use crate::launch::{Card, Grid, Planner, THREADS, bits_for};
use crate::primitives::kernels::solve::{JACOBI, JacobiParams};
use crate::primitives::solve::{Check, sizes};
use crate::runtime::RawArray;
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
    pub fn new(card: &Card, [rows, columns]: [usize; 2], dtype: DType, is_hermitian: bool) -> Option<Jacobi> {
        let lanes = (THREADS >> bits_for(columns.div_ceil(2).min(THREADS))).min(1 << bits_for(rows.div_ceil(2)));
        // An odd multiple of their width puts teams that are narrower than the banks in different ones.
        let height = rows + columns;
        let pitch = if lanes * dtype.size() < 128 { (height.div_ceil(lanes) | 1) * lanes } else { height };
        let shared_bytes = (pitch + 1).saturating_mul(columns).saturating_mul(dtype.size());
        let most = if is_hermitian { EIGENVALUE_BYTES } else { SINGULAR_VALUE_BYTES };
        let fits = shared_bytes <= most.min(card.shared_bytes - RESERVED_BYTES);
        fits.then_some(Jacobi { is_hermitian, lanes, pitch, shared_bytes })
    }

    /// The values; then `u`, unless the matrix is Hermitian; then `v`.
    pub fn run(&self, stream: &Stream, a: &RawArray, check: &Check) -> Result<Vec<RawArray>> {
        let [rows, columns] = sizes(a);
        let matrix = |rows| Matrices::new(stream, &[rows, columns], a.dtype).map(|matrix| matrix.array);
        let (values, v) = (RawArray::new(stream, &[columns], a.dtype.real())?, matrix(columns)?);
        let u = (!self.is_hermitian).then(|| matrix(rows)).transpose()?;
        let accesses: Vec<_> = [&values, &v].into_iter().chain(&u).map(RawArray::write).chain([a.read()]).collect();
        stream.plan(&accesses, from_ref(check), |planner| self.plan(planner, [a, &values, &v], u.as_ref(), check))?;
        Ok([values].into_iter().chain(u).chain([v]).collect())
    }

    pub fn plan(
        &self,
        planner: &Planner,
        [a, values, v]: [&RawArray; 3],
        u: Option<&RawArray>,
        check: &Check,
    ) -> Result<()> {
        let ([rows, columns], strides) = (sizes(a), a.layout.strides());
        let params = JacobiParams {
            report: check.pointer(),
            input: a.pointer(),
            values: values.pointer(),
            v: v.pointer(),
            u: u.map_or_else(Pointer::default, RawArray::pointer),
            row_stride: strides[0],
            column_stride: strides[1],
            rows,
            columns,
            lanes: self.lanes,
            pitch: self.pitch,
        };
        planner.launch(JACOBI.of(a.dtype), Grid { shared_bytes: self.shared_bytes, ..Grid::of(1) }, params)
    }
}
