//! Solvers and factorisations through faer, in `f64`.

mod balance;
mod dense;
mod eigen;
mod householder;
mod substitution;
mod tridiagonal;

use std::cmp::Ordering;

use balance::{Ledger, not_a_number};
use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef};
use num_complex::Complex64;
pub use substitution::substitution;
pub use tridiagonal::tridiagonal;

use super::{Goal, Solve, rank_tolerance, sizes};
use crate::base::parallel;
use crate::primitives::Runner;
use crate::primitives::cpu::{check_room, run, run_mut};
use crate::primitives::kernels::solve::{Scaling, Undo};
use crate::primitives::map::complex;
use crate::runtime::RawArray;
use crate::{Element, Result, Stream};

/// `f64` and its complex type.
trait Value: ComplexField<Real = f64> + Element {
    /// The quotient, with no overflow or underflow on the way.
    fn over(self, divisor: Self) -> Self;
}

impl Value for f64 {
    fn over(self, divisor: f64) -> f64 {
        self / divisor
    }
}

impl Value for Complex64 {
    fn over(self, divisor: Complex64) -> Complex64 {
        complex::div(self, divisor)
    }
}

/// Evenly spaced elements of an operand.
#[derive(Clone, Copy)]
struct Strided {
    address: usize,
    /// In bytes.
    stride: isize,
}

impl Strided {
    fn at<T>(self, place: usize) -> *mut T {
        self.address.wrapping_add_signed(place as isize * self.stride) as *mut T
    }
}

/// A Hermitian matrix's lower triangle. LAPACK ignores the imaginary parts of the diagonal, and faer does not.
fn lower_triangle<T: Value>(a: MatRef<T>) -> Mat<T> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| match i.cmp(&j) {
        Ordering::Less => T::default(),
        Ordering::Equal => a[(i, j)].cast::<f64>().cast(),
        Ordering::Greater => a[(i, j)],
    })
}

impl Goal {
    /// How the matrix is scaled, and what the first result then lacks. The others lack nothing.
    fn scaling(self, is_wide: bool) -> (Scaling, Undo) {
        match self {
            Goal::Solution => (Scaling::RowsAndColumns, Undo::Solution),
            Goal::Inverse => (Scaling::RowsAndColumns, Undo::Inverse),
            Goal::Determinant => (Scaling::RowsAndColumns, Undo::Nothing),
            Goal::Cholesky => (Scaling::Diagonal, Undo::ByRow),
            Goal::Qr => (Scaling::Columns, Undo::ByColumn),
            Goal::LeastSquares => (if is_wide { Scaling::Rows } else { Scaling::Columns }, Undo::Solution),
            Goal::Svd { .. } => (Scaling::Whole, Undo::ByRow),
            Goal::Eigh { .. } => (Scaling::WholeHermitian, Undo::ByRow),
            Goal::Eig { .. } => (Scaling::Whole, Undo::ByRow),
            Goal::Balanced(scaling) => (scaling, Undo::Nothing),
            Goal::Lu => (Scaling::RowsAndColumns, Undo::Nothing),
        }
    }

    /// The scratch memory that it takes at most, in multiples of its operands and results.
    fn scratch_factor(self) -> usize {
        if matches!(self, Goal::Qr | Goal::LeastSquares | Goal::Svd { .. } | Goal::Eigh { .. } | Goal::Eig { .. }) {
            5
        } else {
            3
        }
    }
}

struct Batch {
    goal: Goal,
    tolerance: f64,
    /// Each operand's address, and the sizes of one matrix.
    sources: Vec<(usize, [usize; 2])>,
    /// Each result's address, and its elements for one matrix.
    targets: Vec<(usize, usize)>,
}

impl Batch {
    /// Writes one matrix's results. `None` if it does not allow them.
    ///
    /// # Safety
    /// The arrays must be dense batches of `T`s that are locked, and the matrix this thread's alone.
    unsafe fn solve<T: Value>(&self, number: usize) -> Option<()> {
        let range = |len: usize| number * len..(number + 1) * len;
        let mut inputs = self.sources.iter().map(|&(address, [rows, columns])| {
            // SAFETY: the caller's.
            MatRef::from_row_major_slice(unsafe { run::<T>(address, range(rows * columns)) }, rows, columns)
        });
        // SAFETY: the caller's.
        let targets = self.targets.iter().map(|&(address, len)| unsafe { run_mut::<T>(address, range(len)) });
        let a = inputs.next()?;
        let (scaling, undo) = self.goal.scaling(a.nrows() < a.ncols());
        let is_hermitian = matches!(scaling, Scaling::Diagonal | Scaling::WholeHermitian);
        let mut a = if is_hermitian { lower_triangle(a) } else { a.to_owned() };
        let mut b = inputs.next().map_or_else(Mat::new, |b| b.to_owned());
        let Some(ledger) = Ledger::balance(scaling, &mut a, &mut b) else {
            targets.for_each(|target| target.fill(not_a_number()));
            return (!scaling.needs_finite()).then_some(());
        };
        let mut results = match self.goal {
            Goal::Solution => vec![dense::solve(a, Some(b))?],
            Goal::Inverse => vec![dense::solve(a, None)?],
            Goal::Determinant => vec![Mat::full(1, 1, dense::det(a, ledger.total()))],
            Goal::Cholesky => vec![dense::cholesky(a)?],
            Goal::Qr => dense::qr(a),
            Goal::LeastSquares => vec![dense::least_squares(a, b, self.tolerance)?],
            Goal::Svd { wants_vectors } => dense::svd(a, wants_vectors)?,
            Goal::Eigh { wants_vectors } => dense::eigh(a, wants_vectors)?,
            Goal::Eig { wants_vectors } => eigen::eig(a, wants_vectors)?,
            Goal::Balanced(_) => ledger.with_exponents(a),
            Goal::Lu => {
                let (factors, origins) = dense::lu(a);
                [ledger.with_exponents(factors), vec![origins]].concat()
            }
        };
        ledger.restore(&mut results[0], undo);
        for (result, target) in results.iter().zip(targets) {
            MatMut::from_row_major_slice_mut(target, result.nrows(), result.ncols()).copy_from(result);
        }
        Some(())
    }
}

pub fn solve(stream: &Stream, task @ Solve { goal, a, b, check }: Solve) -> Result<Vec<RawArray>> {
    let (results, wide, [rows, columns]) = (task.results(), a.dtype.widest(), sizes(a));
    let inputs = [a].into_iter().chain(b).map(|input| stream.copied(input, wide)).collect::<Result<Vec<_>>>()?;
    let outputs = results.iter().map(|(shape, _)| stream.array(shape, wide)).collect::<Result<Vec<_>>>()?;
    let count = a.layout.len() / (rows * columns);
    let sources = inputs.iter().map(|input| (input.address(), sizes(input))).collect();
    let targets = outputs.iter().map(|output| (output.address(), output.layout.len() / count)).collect();
    let batch = Batch { goal, tolerance: rank_tolerance([rows, columns], a.dtype), sources, targets };
    let accesses: Vec<_> = inputs.iter().map(RawArray::read).chain(outputs.iter().map(RawArray::write)).collect();
    let checks = Vec::from_iter(check.cloned());
    let bytes_each = inputs.iter().chain(&outputs).map(RawArray::bytes).sum::<usize>() / count;
    stream.submit_checked(&accesses, &checks.clone(), move |_| {
        check_room(goal.scratch_factor() * bytes_each, count)?;
        let solve = if wide.is_complex() { Batch::solve::<Complex64> } else { Batch::solve::<f64> };
        parallel::for_each_range(count, rows.saturating_pow(3), &|numbers| {
            // SAFETY: the buffers are locked and dense, and each matrix is one thread's.
            for failed in numbers.filter(|&number| unsafe { solve(&batch, number) }.is_none()) {
                checks.iter().for_each(|check| check.fail(failed as i64));
            }
        });
        Ok(())
    })?;
    outputs.iter().zip(results).map(|(output, (_, dtype))| stream.copied(output, dtype)).collect()
}
