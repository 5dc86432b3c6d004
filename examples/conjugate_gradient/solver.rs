//! Conjugate gradients for the five-point Laplacian, in place. The step lengths never leave the device.

use cuarray::prelude::*;
use cuarray::{R2, Result};

pub struct Solver {
    pub solution: CuMatrix<f64>,
    /// The residual's squared norm.
    pub energy: CuScalar<f64>,
    residual: CuMatrix<f64>,
    /// With a border of zeros.
    direction: CuMatrix<f64>,
    image: CuMatrix<f64>,
}

/// Minus the Laplacian, times the squared spacing, of a square field with a border.
fn laplacian(field: &CuMatrix<f64>) -> Result<Expr<'_, f64, R2>> {
    let n = field.shape()[0] - 2;
    let shifted = |down: usize, right: usize| field.slice((down..down + n, right..right + n));
    Ok(shifted(1, 1)? * 4.0 - shifted(0, 1)? - shifted(2, 1)? - shifted(1, 0)? - shifted(1, 2)?)
}

impl Solver {
    /// Starts from zero, for a square right-hand side.
    pub fn new(source: CuMatrix<f64>) -> Result<Solver> {
        let (zeros, n) = (|edge| CuMatrix::zeros(source.stream(), [edge, edge]), source.shape()[0]);
        let mut direction = zeros(n + 2)?;
        direction.slice_mut((1..=n, 1..=n))?.assign(&source)?;
        Ok(Solver {
            solution: zeros(n)?,
            energy: source.square().sum()?,
            direction,
            image: zeros(n)?,
            residual: source,
        })
    }

    pub fn advance(&mut self, steps: usize) -> Result<()> {
        let (mut energy, n) = (self.energy.deep_clone()?, self.residual.shape()[0]);
        for _ in 0..steps {
            self.image.assign(laplacian(&self.direction)?)?;
            let (mut direction, image) = (self.direction.slice_mut((1..=n, 1..=n))?, &self.image);
            let length = &energy / (&direction * image).sum()?;
            (&mut self.solution, &mut self.residual)
                .update(|x, r| (x + length.clone() * &direction, r - length * image))?;
            let next = self.residual.square().sum()?;
            direction.update(|p| p * (&next / &energy) + &self.residual)?;
            energy = next;
        }
        self.energy.assign(energy)
    }
}
