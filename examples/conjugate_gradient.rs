//! Solves Poisson's equation on the unit square by conjugate gradients, in place. The host reads one
//! value from the device, to test convergence; the step lengths never leave it.

use std::time::Instant;

use cuarray::prelude::*;
use cuarray::{R2, Result};

/// The interior points along each side.
const N: usize = 255;
const STEPS_BETWEEN_TESTS: usize = 20;

/// Minus the five-point Laplacian, times the squared spacing, of a field with a border of zeros.
fn laplacian(field: &CuMatrix<f64>) -> Result<Expr<'_, f64, R2>> {
    let shifted = |down: usize, right: usize| field.slice((down..down + N, right..right + N));
    Ok(shifted(1, 1)? * 4.0 - shifted(0, 1)? - shifted(2, 1)? - shifted(1, 0)? - shifted(1, 2)?)
}

fn main() -> Result<()> {
    let device = Device::best();
    println!("device: {device}");
    let (stream, interior) = (device.stream(), (1..=N, 1..=N));

    // For u = x(1 - x) y(1 - y) the five-point formula is exact, so the answer is known.
    let points = CuVector::linspace(&stream, 0.0, 1.0, N + 2)?.into_slice(1..=N)?;
    let bump = (&points * (1.0 - &points)).eval()?;
    let mut residual = ((bump.insert_axis(1)? + &bump) * (2.0 / ((N + 1) * (N + 1)) as f64)).eval()?;

    let (mut solution, mut image) =
        (CuMatrix::<f64>::zeros(&stream, [N, N])?, CuMatrix::<f64>::zeros(&stream, [N, N])?);
    let mut direction = CuMatrix::zeros(&stream, [N + 2, N + 2])?;
    direction.slice_mut(interior.clone())?.assign(&residual)?;
    let mut energy = residual.square().sum()?;
    let goal = (&energy * 1e-22).eval()?;

    let (start, mut steps) = (Instant::now(), 0);
    while energy.greater(&goal).eval()?.item()? {
        for _ in 0..STEPS_BETWEEN_TESTS {
            image.assign(laplacian(&direction)?)?;
            let mut direction = direction.slice_mut(interior.clone())?;
            let length = &energy / (&direction * &image).sum()?;
            (&mut solution, &mut residual).update(|x, r| (x + length.clone() * &direction, r - length * &image))?;
            let next = residual.square().sum()?;
            direction.update(|p| p * (&next / &energy) + &residual)?;
            energy = next;
        }
        steps += STEPS_BETWEEN_TESTS;
    }
    let time = start.elapsed();

    let error = (solution - bump.outer(&bump)?).abs().max()?.item()?;
    println!("{N} x {N} unknowns: {steps} steps in {time:.1?}, largest error {error:.1e}");
    assert!(error < 1e-10, "the solution is wrong");
    Ok(())
}
