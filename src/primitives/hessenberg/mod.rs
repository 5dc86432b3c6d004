//! GMRES's small problem of least squares. Givens rotations make its Hessenberg matrix triangular, column by column.

mod cpu;
mod gpu;

use super::{Runner, planned};
use crate::runtime::RawArray;
use crate::{DType, Result};

/// The vectors are dense, and of `Complex<f64>` whatever the system's type.
pub struct Hessenberg {
    /// The triangle's columns end to end, each down to its real diagonal.
    triangle: RawArray,
    /// A cosine and a sine for each column.
    rotations: RawArray,
    /// The right side after the rotations. A new problem needs only its first element.
    pub side: RawArray,
    /// The columns so far, as an `i64` scalar. It is zero for a new problem.
    pub taken: RawArray,
}

impl Hessenberg {
    pub fn with_room(runner: &dyn Runner, columns: usize) -> Result<Hessenberg> {
        let vector = |len: usize| runner.array(&[len], DType::C64);
        Ok(Hessenberg {
            triangle: vector(columns.saturating_mul(columns + 1) / 2)?,
            rotations: vector(2 * columns)?,
            side: vector(columns + 1)?,
            taken: runner.array(&[], DType::I64)?,
        })
    }
}

/// Takes the next column, unless that is not wanted, adds nothing to the span of the others or is not finite.
pub struct NextColumn<'a> {
    pub problem: &'a Hessenberg,
    /// Dense vectors of a field's type, whose sum is the column down to the diagonal. There must be room for it.
    pub parts: [&'a RawArray; 2],
    /// The element below the diagonal, as a scalar of the real type.
    pub below: &'a RawArray,
    /// A `bool` scalar. It may be true only if all the earlier columns were taken.
    pub is_wanted: &'a RawArray,
    /// An `f64` scalar, which gets the least residual, or NaN if the column is not taken.
    pub residual: &'a RawArray,
}

planned!(NextColumn, take_column, |it| {
    let Hessenberg { triangle, rotations, side, taken } = it.problem;
    let inputs = [it.parts[0], it.parts[1], it.below, it.is_wanted].map(RawArray::read);
    inputs.into_iter().chain([triangle, rotations, side, taken].map(RawArray::modify)).chain([it.residual.write()])
});

/// Solves the problem, which uses up its right side.
pub struct Weights<'a> {
    pub problem: &'a Hessenberg,
    /// A vector of a field's type. It gets the weight of each column that was taken, and then zeros.
    pub dense: &'a RawArray,
}

planned!(Weights, find_weights, |it| {
    let Hessenberg { triangle, rotations, side, taken } = it.problem;
    [triangle.read(), rotations.read(), taken.read(), side.modify(), it.dense.write()]
});
