//! The eigenvalues and eigenvectors of any square matrix.

use super::Problem;
use super::steps::{Over, Steps};
use crate::base::error::ensure;
use crate::primitives::Runner;
use crate::primitives::solve::{Goal, batch, sizes, transposed};
use crate::primitives::transfer::to_vec;
use crate::routines::filters::uploaded;
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result};

/// A unit changes only if that shrinks its row and column to less than this fraction, as in LAPACK.
const WORTHWHILE_FRACTION: f64 = 0.95;
/// It keeps the ratio of any two units in range.
const MAX_UNIT_EXPONENT: i32 = 500;

/// The values, and then the vectors if `N` is 2.
///
/// The errors grow with the matrix's norm. Measuring each unknown in its own unit keeps the values, and can shrink the
/// norm by many orders.
pub fn eig<const N: usize>(problem @ Problem { steps, a }: &Problem) -> Result<[RawArray; N]> {
    let (Steps { what, stream }, size) = (&problem.square()?.steps, sizes(a)[0]);
    let advice = "to_device moves the matrix there, and eigh takes a Hermitian one";
    ensure!(stream.card().is_none(), Unavailable, "{what} runs only on the CPU; {advice}");
    let wide = steps.cast(a, DType::C64)?;
    let mut magnitudes = to_vec::<f64>(stream, &steps.apply(Op::Abs, [&wide])?)?;
    let units = magnitudes.chunks_mut((size * size).max(1)).flat_map(|matrix| balance(matrix, size));
    let units = steps.cast(&uploaded(stream, &Vec::from_iter(units), DType::F64)?, DType::F64)?;
    let units = units.viewed(units.layout.reshape(&[batch(a), &[size, 1]].concat())?);
    let combined = |op, values: &RawArray, reals: &RawArray| steps.apply(op, [values, &steps.cast(reals, DType::C64)?]);

    let balanced = combined(Op::Mul, &wide, &steps.apply(Op::Div, [&transposed(&units)?, &units])?)?;
    let mut results = problem.on(balanced).results::<N>(Goal::Eig { wants_vectors: N > 1 })?;
    if let Some(vectors) = results.get_mut(1) {
        let restored = combined(Op::Mul, vectors, &units)?;
        *vectors = combined(Op::Div, &restored, &steps.reduce(Reduction::Norm, &restored, Over::EachColumn)?)?;
    }
    for result in &mut results {
        *result = steps.cast(result, a.dtype.real().pair())?;
    }
    Ok(results)
}

/// Parlett and Reinsch's method, on a row-major matrix. Returns the powers of two that each column is multiplied by,
/// and its row divided by, to make the two about as long.
fn balance(magnitudes: &mut [f64], size: usize) -> Vec<f64> {
    let (mut exponents, mut has_changed) = (vec![0; size], true);
    while std::mem::take(&mut has_changed) {
        for (line, exponent) in exponents.iter_mut().enumerate() {
            let row: f64 = magnitudes[line * size..][..size].iter().sum();
            let column: f64 = magnitudes[line..].iter().step_by(size).sum();
            if !(row.is_normal() && column.is_normal()) {
                continue;
            }
            let best = *exponent + (libm::ilogb(row) - libm::ilogb(column)) / 2;
            let allowed = best.clamp(-MAX_UNIT_EXPONENT, MAX_UNIT_EXPONENT);
            let factor = libm::scalbn(1.0, allowed - *exponent);
            if column * factor + row / factor < WORTHWHILE_FRACTION * (column + row) {
                for other in (0..size).filter(|&other| other != line) {
                    magnitudes[line * size + other] /= factor;
                    magnitudes[other * size + line] *= factor;
                }
                (*exponent, has_changed) = (allowed, true);
            }
        }
    }
    exponents.into_iter().map(|exponent| libm::scalbn(1.0, exponent)).collect()
}
