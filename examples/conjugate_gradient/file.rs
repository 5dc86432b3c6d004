//! Solves a system whose matrix is in a Matrix Market file, with the library's solver.

use std::path::Path;
use std::time::Instant;

use cuarray::prelude::*;
use cuarray::sparse::{CsrMatrix, Jacobi, MatrixMarket, Solver};
use cuarray::{Field, Result};

pub fn solve(stream: &Stream, path: &Path) -> Result<()> {
    let a = MatrixMarket::load(stream, path)?.into_sparse()?;
    println!("{a:?}");
    if a.dtype().is_complex() { solve_for_ones(a.cast::<Complex<f64>>()?) } else { solve_for_ones(a.cast::<f64>()?) }
}

/// The right side is the sum of the columns, so the answer is known.
fn solve_for_ones<T: Field>(a: CsrMatrix<T>) -> Result<()> {
    let (b, jacobi) = (a.sum_axis(1)?, Jacobi::new(a.diagonal(0)?)?);
    let start = Instant::now();
    let (x, convergence) = Solver::cg().tolerance(1e-10).preconditioner(&jacobi).solve(&a, &b)?;
    let time = start.elapsed();

    let error = (x - 1).norm()?.item()?.cast::<f64>() / (b.len() as f64).sqrt();
    let (steps, residual) = (convergence.steps.item()?, convergence.residual.item()?);
    println!("{steps} steps in {time:.1?}, residual {residual:.1e}, error {error:.1e}");
    Ok(())
}
