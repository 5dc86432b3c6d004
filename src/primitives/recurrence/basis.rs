//! The matrices with which a scan carries a filter's state over many samples at once.
//!
//! With a silent input, each sample multiplies the state by a matrix A. Where poles lie close together, the powers of A
//! have huge elements that nearly cancel, and a scan with them would lose twice as many digits as the recurrence does.
//! So the scan works in a *balanced* basis, in which a state's length is that of all the states that follow from it.
//! There no power is large, and changing to that basis and back costs as much as one step's rounding.

use std::ops::Mul;

use super::Cascade;
use crate::launch::bits_for;
use crate::primitives::map::extended::DoubleWord;

/// A filter counts as stable if it forgets its state within 2 to this power of samples, or within a longer line.
const MEMORY_BITS: usize = 24;
/// Any other is scanned only if a line lets a balanced state grow by no more than this, as integrators do.
const MAX_GROWTH: f64 = 256.0;

/// Square, and with twice the digits of `f64`, as the way to the balanced basis has the same cancellation.
#[derive(Clone)]
struct Matrix(Vec<Vec<DoubleWord>>);

fn unit_vector<N: From<f64>>(len: usize, place: usize) -> Vec<N> {
    (0..len).map(|i| f64::from(i == place).into()).collect()
}

fn dot(pairs: impl Iterator<Item = (DoubleWord, DoubleWord)>) -> DoubleWord {
    pairs.fold(0.0.into(), |sum, (a, b)| sum + a * b)
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: &Matrix) -> Matrix {
        let column = |j: usize| other.0.iter().map(move |row| row[j]);
        let times_other = |row: &Vec<_>| (0..row.len()).map(|j| dot(row.iter().copied().zip(column(j)))).collect();
        Matrix(self.0.iter().map(times_other).collect())
    }
}

impl Matrix {
    fn identity(size: usize) -> Matrix {
        Matrix((0..size).map(|row| unit_vector(size, row)).collect())
    }

    /// The matrix whose columns are what `change` makes of the unit vectors.
    fn of(size: usize, change: impl Fn(&mut [DoubleWord])) -> Matrix {
        let Matrix(mut columns) = Matrix::identity(size);
        columns.iter_mut().for_each(|column| change(column));
        Matrix((0..size).map(|i| columns.iter().map(|column| column[i]).collect()).collect())
    }

    fn rounded(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flatten().map(|element| element.high)
    }

    /// Never if there is a NaN.
    fn is_within(&self, bound: f64) -> bool {
        self.rounded().all(|element| element.abs() <= bound)
    }

    /// A lower triangular R with `|Rx|² = |x|² + |Mx|²`, by Givens rotations. It need not be exact.
    fn stacked_norm(&self) -> Matrix {
        let size = self.0.len();
        let mut triangle: Vec<Vec<f64>> = (0..size).map(|row| unit_vector(size, row)).collect();
        for row in &self.0 {
            let mut rest: Vec<_> = row.iter().map(|element| element.high).collect();
            for (j, kept) in triangle.iter_mut().enumerate().rev() {
                let length = libm::hypot(kept[j], rest[j]);
                let (cos, sin) = (kept[j] / length, rest[j] / length);
                for (kept, rest) in kept[..=j].iter_mut().zip(&mut rest) {
                    (*kept, *rest) = (cos * *kept + sin * *rest, cos * *rest - sin * *kept);
                }
            }
        }
        Matrix(triangle.into_iter().map(|row| row.into_iter().map(DoubleWord::from).collect()).collect())
    }

    /// Of a lower triangular matrix whose diagonal is exact in `f64`.
    fn inverse(&self) -> Matrix {
        let reciprocal = |x: f64| DoubleWord { high: x.recip(), low: x.recip().mul_add(-x, 1.0) / x };
        Matrix::of(self.0.len(), |x| {
            for (i, row) in self.0.iter().enumerate() {
                x[i] = (x[i] + -dot(row.iter().copied().zip(x[..i].iter().copied()))) * reciprocal(row[i].high);
            }
        })
    }
}

/// The changes are lower triangular, so in any basis no section depends on a later one.
#[derive(Clone)]
pub struct Basis {
    to_balanced: Matrix,
    from_balanced: Matrix,
    /// A, in the balanced basis.
    step: Matrix,
}

impl Basis {
    /// For lines of `len` samples. `None` if the state grows so much that a scan would lose digits, or overflow where
    /// the signal does not.
    pub fn balanced(cascade: Cascade, len: usize) -> Option<Basis> {
        let size = cascade.states();
        let step = Matrix::of(size, |states| _ = cascade.step(states, 0.0.into()));
        let mut basis = Basis { to_balanced: Matrix::identity(size), from_balanced: Matrix::identity(size), step };
        // Each round doubles the samples that a state's length takes in. This is A to the power of their number.
        let (mut leap, mut for_one_line) = (basis.step.clone(), None);
        for bits in 0..=bits_for(len).max(MEMORY_BITS) {
            if leap.is_within(0.5 / size as f64) {
                return Some(basis);
            }
            if bits == bits_for(len) && leap.is_within(MAX_GROWTH) {
                for_one_line = Some(basis.clone());
            }
            let forth = leap.stacked_norm();
            let back = forth.inverse();
            let [step, half_leap] = [&basis.step, &leap].map(|matrix| &(&forth * matrix) * &back);
            basis =
                Basis { to_balanced: &forth * &basis.to_balanced, from_balanced: &basis.from_balanced * &back, step };
            leap = &half_leap * &half_leap;
        }
        for_one_line
    }

    /// `Matrices` of `cascade.cuh`, for runs of 2^`run_bits` samples and with so many `levels`.
    pub fn table(&self, run_bits: usize, levels: usize) -> Vec<f64> {
        let squares = std::iter::successors(Some(self.step.clone()), |power| Some(power * power));
        let mut table = Vec::new();
        let changes = [self.to_balanced.clone(), self.from_balanced.clone()];
        for matrix in changes.into_iter().chain(squares.skip(run_bits).take(levels)) {
            table.extend(matrix.rounded());
            table.resize(table.len().next_multiple_of(2), 0.0);
        }
        table
    }
}
