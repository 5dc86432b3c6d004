//! Solves Poisson's equation on the unit square. The device itself tests for convergence.
//!
//! Given a Matrix Market file of a positive definite matrix, it solves a system with that instead:
//!
//!     cargo run --release --features sparse --example conjugate_gradient examples/conjugate_gradient/truss.mtx

#[cfg(feature = "sparse")]
mod file;
mod solver;

use std::time::Instant;

use cuarray::Result;
use cuarray::prelude::*;

/// The interior points along each side.
const N: usize = 255;
const STEPS_BETWEEN_TESTS: usize = 5;
const MAX_TESTS: usize = 1000;

fn main() -> Result<()> {
    let device = Device::best();
    println!("device: {device}");
    match std::env::args_os().nth(1) {
        None => solve_poisson(device),
        #[cfg(feature = "sparse")]
        Some(path) => file::solve(&device.stream(), path.as_ref()),
        #[cfg(not(feature = "sparse"))]
        Some(_) => Err(cuarray::Error::new(cuarray::ErrorKind::Unavailable, "to read a file, add --features sparse")),
    }
}

fn solve_poisson(device: Device) -> Result<()> {
    // For u = x(1 - x) y(1 - y) the five-point formula is exact, so the answer is known.
    let points = CuVector::linspace(&device.stream(), 0.0, 1.0, N + 2)?.into_slice(1..=N)?;
    let bump = (&points * (1.0 - &points)).eval()?;
    let mut solver =
        solver::Solver::new(((bump.insert_axis(1)? + &bump) * (2.0 / ((N + 1) * (N + 1)) as f64)).eval()?)?;
    let goal = (&solver.energy * 1e-22).eval()?;

    let start = Instant::now();
    let tests = device.stream().repeat_until(MAX_TESTS, |_| {
        solver.advance(STEPS_BETWEEN_TESTS)?;
        solver.energy.less_equal(&goal).eval()
    })?;
    let steps = tests.item()? as usize * STEPS_BETWEEN_TESTS;
    let time = start.elapsed();

    let error = (solver.solution - bump.outer(&bump)?).abs().max()?.item()?;
    println!("{N} x {N} unknowns: {steps} steps in {time:.1?}, largest error {error:.1e}");
    assert!(error < 1e-10, "the solution is wrong");
    Ok(())
}
