//! Sparse matrices, their files, and iterative solvers.

mod captured_solves;
mod files;
mod matrices;
mod products;
mod solvers;

use cuarray::prelude::*;
use cuarray::sparse::CsrMatrix;
use cuarray::{Result, Untyped};

type DynCsr = CsrMatrix<Untyped>;

pub fn tests() -> Vec<crate::Test> {
    [matrices::tests(), products::tests(), files::tests(), solvers::tests(), captured_solves::tests()]
        .into_iter()
        .flatten()
        .collect()
}

/// SciPy's cases whose calls pass a test: each call, its inputs and its result.
fn fixtures(stream: &Stream, is_wanted: fn(&str) -> bool) -> Result<Vec<(&'static str, Vec<DynTensor>, DynTensor)>> {
    let mut cases: Vec<_> = crate::numpy::cases(&crate::samples::cpu(), include_str!("../../fixtures/sparse.txt"))
        .collect::<Result<_>>()?;
    cases.retain(|case| is_wanted(case.0));
    assert!(!cases.is_empty());
    for input in cases.iter_mut().flat_map(|case| &mut case.1) {
        *input = input.to_device(stream)?;
    }
    Ok(cases)
}

/// Equal but for the signs of zeros, which SciPy's dense matrices lose.
const SAME: cuarray::testing::Tolerance = cuarray::testing::Tolerance::within(0.0, f64::from_bits(1));
