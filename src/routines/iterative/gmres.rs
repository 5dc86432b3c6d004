//! One cycle of GMRES, preconditioned on the right. The device builds the basis, and keeps the columns of the
//! Hessenberg matrix until the host next waits. The host solves the small problem of least squares.

use num_complex::Complex64;

use super::progress::next_wait;
use super::{Correction, Cycle, System};
use crate::base::element::as_bytes;
use crate::expression::{Term, assign};
use crate::primitives::Runner;
use crate::primitives::transfer::{to_vec, upload};
use crate::routines::product::matmul;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result};

/// The Hessenberg matrix, which Givens rotations make triangular column by column.
struct LeastSquares {
    /// Those of the triangle, each down to its real diagonal.
    columns: Vec<Vec<Complex64>>,
    rotations: Vec<[Complex64; 2]>,
    /// The right side after the rotations. Its last element is the residual.
    side: Vec<Complex64>,
}

fn rotate([cosine, sine]: [Complex64; 2], pair: &mut [Complex64]) {
    (pair[0], pair[1]) = (cosine.conj() * pair[0] + sine.conj() * pair[1], cosine * pair[1] - sine * pair[0]);
}

impl LeastSquares {
    /// Takes the next column, unless that adds nothing to the span of the others or is not finite.
    fn push(&mut self, column: &[Complex64]) -> bool {
        let step = self.columns.len();
        let mut column = column[..step + 2].to_vec();
        self.rotations.iter().enumerate().for_each(|(row, &rotation)| rotate(rotation, &mut column[row..]));
        let diagonal = column[step].norm().hypot(column[step + 1].norm());
        if !(diagonal > 0.0 && diagonal.is_finite()) {
            return false;
        }
        let rotation = [column[step] / diagonal, column[step + 1] / diagonal];
        column.splice(step.., [diagonal.into()]);
        self.side.push(Complex64::ZERO);
        rotate(rotation, &mut self.side[step..]);
        self.columns.push(column);
        self.rotations.push(rotation);
        true
    }

    fn residual(&self) -> f64 {
        self.side[self.columns.len()].norm()
    }

    /// The weight of each vector of the basis.
    fn solve(self) -> Vec<Complex64> {
        let mut weights = self.side[..self.columns.len()].to_vec();
        for (step, column) in self.columns.iter().enumerate().rev() {
            weights[step] /= column[step].re;
            let weight = weights[step];
            weights[..step].iter_mut().zip(column).for_each(|(other, element)| *other -= element * weight);
        }
        weights
    }
}

/// Orthonormal vectors, as the rows of a matrix.
struct Basis(RawArray);

impl Basis {
    fn row(&self, number: usize) -> Result<RawArray> {
        Ok(self.0.viewed(self.0.layout.index(0, number)?))
    }

    fn first(&self, count: usize) -> Result<Term> {
        Ok(Term::array(&self.0.narrowed(0, ..count)?))
    }

    /// Makes a vector orthonormal to the first `count`, and stores it after them. `column` gets its coordinates.
    fn extend(&self, system: &System, count: usize, vector: Term, column: &RawArray) -> Result<()> {
        let (what, stream, earlier) = (system.what, system.stream, self.first(count)?);
        let project_out = |vector: Term| -> Result<[Term; 2]> {
            let along = product(system, &earlier, &system.store(vector.conjugate())?)?;
            let along = system.store(along.conjugate())?;
            Ok([system.store(vector - product(system, &along, &earlier)?)?, along])
        };
        // Classical Gram-Schmidt is two products, and doing it twice makes it stable.
        let [rest, along] = project_out(vector)?;
        let [rest, more_along] = project_out(rest)?;
        let norm = system.norm(&rest)?.cast(system.dtype);
        assign(what, stream, &[column.narrowed(0, ..count)?], &[along + more_along])?;
        assign(what, stream, &[column.narrowed(0, count..count + 1)?], std::slice::from_ref(&norm))?;
        assign(what, stream, &[self.row(count)?], &[norm.is_nonzero().keep(rest / norm)])
    }
}

/// In full precision, whatever the thread's setting.
fn product(system: &System, left: &Term, right: &Term) -> Result<Term> {
    Ok(Term::array(&Precision::Full.scope(|| matmul(system.stream, [left, right]))?))
}

pub(super) fn correct(system: &mut System, cycle: Cycle, restart: usize) -> Result<Correction> {
    let (what, stream, dtype) = (system.what, system.stream, system.dtype);
    let max_steps = restart.min(cycle.max_steps).min(system.len);
    let basis = Basis(stream.array(&[max_steps + 1, system.len], dtype)?);
    let norm = system.wait_for_norm(&cycle.residual)?;
    assign(what, stream, &[basis.row(0)?], &[cycle.residual / system.number(norm)])?;

    let mut problem = LeastSquares { columns: Vec::new(), rotations: Vec::new(), side: vec![norm.into()] };
    let mut is_running = true;
    while is_running && problem.columns.len() < max_steps {
        let (start, end) = (problem.columns.len(), next_wait(problem.columns.len(), max_steps));
        let columns = stream.array(&[end - start, end + 1], dtype)?;
        stream.fill(&columns, 0.0)?;
        for step in start..end {
            let guess = system.precondition(&Term::array(&basis.row(step)?))?;
            let image = system.apply(&guess)?;
            basis.extend(system, step + 1, image, &columns.viewed(columns.layout.index(0, step - start)?))?;
        }
        let columns = to_vec::<Complex64>(stream, &stream.copied(&columns, DType::C64)?)?;
        is_running = columns.chunks(end + 1).all(|column| problem.push(column) && problem.residual() > cycle.goal);
    }

    let weights = problem.solve();
    let (steps, on_device) = (weights.len(), stream.array(&[weights.len()], DType::C64)?);
    upload(stream, &on_device, as_bytes(&weights))?;
    let combined = product(system, &Term::array(&stream.copied(&on_device, dtype)?), &basis.first(steps)?)?;
    Ok(Correction { change: system.precondition(&combined)?, steps })
}
