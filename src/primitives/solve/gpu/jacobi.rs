//! Plans the kernel of `cuda/solve/jacobi.cuh`.

use std::slice::from_ref;

use super::Matrices;
use crate::launch::{Card, Grid, THREADS, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::solve::{JACOBI, JacobiParams};
use crate::primitives::solve::{Check, sizes};
use crate::runtime::RawArray;
use crate::{DType, Result};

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
    pub fn run(&self, runner: &dyn Runner, a: &RawArray, check: &Check) -> Result<Vec<RawArray>> {
        let (&Jacobi { is_hermitian, lanes, pitch, shared_bytes }, [rows, columns]) = (self, sizes(a));
        let matrix = |rows| Matrices::new(runner, &[rows, columns], a.dtype).map(|matrix| matrix.array);
        let (values, v) = (runner.array(&[columns], a.dtype.real())?, matrix(columns)?);
        let u = (!is_hermitian).then(|| matrix(rows)).transpose()?;
        let accesses: Vec<_> = [&values, &v].into_iter().chain(&u).map(RawArray::write).chain([a.read()]).collect();
        runner.plan(&accesses, from_ref(check), &|planner| {
            let [input, values, v] = [a, &values, &v].map(RawArray::pointer);
            let (report, u) = (check.pointer(), u.as_ref().map(RawArray::pointer).unwrap_or_default());
            let [row_stride, column_stride] = [0, 1].map(|axis| a.layout.strides()[axis]);
            let params =
                JacobiParams { report, input, values, v, u, row_stride, column_stride, rows, columns, lanes, pitch };
            planner.launch(JACOBI.of(a.dtype), Grid { shared_bytes, ..Grid::of(1) }, params)
        })?;
        Ok([values].into_iter().chain(u).chain([v]).collect())
    }
}
