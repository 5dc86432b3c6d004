//! Solvers and factorisations through faer, in `f64`.

mod balance;
mod dense;
mod householder;

use std::cmp::Ordering;

use balance::{Ledger, not_a_number};
use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef};
use num_complex::Complex64;

use super::{Check, Cholesky, Det, Eigh, LeastSquares, Qr, Scaling, Solve, Svd, Undo, rank_tolerance, sizes};
use crate::base::parallel;
use crate::primitives::Runner;
use crate::primitives::cpu::{check_room, run, run_mut};
use crate::runtime::RawArray;
use crate::{Element, Result, Stream};

/// `f64` and its complex type.
trait Value: ComplexField<Real = f64> + Element {}

impl Value for f64 {}
impl Value for Complex64 {}

#[derive(Clone, Copy)]
enum Task {
    Solve,
    Invert,
    Det,
    Cholesky,
    Qr,
    LeastSquares { tolerance: f64 },
    Svd { wants_vectors: bool },
    Eigh { wants_vectors: bool },
}

/// A Hermitian matrix's lower triangle. LAPACK ignores the imaginary parts of the diagonal, and faer does not.
fn lower_triangle<T: Value>(a: MatRef<T>) -> Mat<T> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| match i.cmp(&j) {
        Ordering::Less => T::default(),
        Ordering::Equal => a[(i, j)].cast::<f64>().cast(),
        Ordering::Greater => a[(i, j)],
    })
}

impl Task {
    /// How the matrix is scaled, and what the first result then lacks. The others lack nothing.
    fn scaling(self, is_wide: bool) -> (Scaling, Undo) {
        match self {
            Task::Solve => (Scaling::RowsAndColumns, Undo::Solution),
            Task::Invert => (Scaling::RowsAndColumns, Undo::Inverse),
            Task::Det => (Scaling::RowsAndColumns, Undo::Nothing),
            Task::Cholesky => (Scaling::Diagonal, Undo::ByRow),
            Task::Qr => (Scaling::Columns, Undo::ByColumn),
            Task::LeastSquares { .. } => (if is_wide { Scaling::Rows } else { Scaling::Columns }, Undo::Solution),
            Task::Svd { .. } => (Scaling::Whole, Undo::ByRow),
            Task::Eigh { .. } => (Scaling::WholeHermitian, Undo::ByRow),
        }
    }

    /// The scratch memory that it takes at most, in multiples of its operands and results.
    fn scratch_factor(self) -> usize {
        if matches!(self, Task::Solve | Task::Invert | Task::Det | Task::Cholesky) { 3 } else { 5 }
    }

    /// Writes the results. `None` if the matrix does not allow it.
    fn compute<'a, T: Value>(
        self,
        a: MatRef<T>,
        b: Option<MatRef<T>>,
        targets: impl Iterator<Item = &'a mut [T]>,
    ) -> Option<()> {
        let (scaling, undo) = self.scaling(a.nrows() < a.ncols());
        let is_hermitian = matches!(scaling, Scaling::Diagonal | Scaling::WholeHermitian);
        let mut a = if is_hermitian { lower_triangle(a) } else { a.to_owned() };
        let mut b = b.map_or_else(Mat::new, |b| b.to_owned());
        let Some(ledger) = Ledger::balance(scaling, &mut a, &mut b) else {
            targets.for_each(|target| target.fill(not_a_number()));
            return (!scaling.needs_finite()).then_some(());
        };
        let mut results = match self {
            Task::Solve => vec![dense::solve(a, Some(b))?],
            Task::Invert => vec![dense::solve(a, None)?],
            Task::Det => vec![Mat::full(1, 1, dense::det(a, ledger.total()))],
            Task::Cholesky => vec![dense::cholesky(a)?],
            Task::Qr => dense::qr(a),
            Task::LeastSquares { tolerance } => vec![dense::least_squares(a, b, tolerance)?],
            Task::Svd { wants_vectors } => dense::svd(a, wants_vectors)?,
            Task::Eigh { wants_vectors } => dense::eigh(a, wants_vectors)?,
        };
        ledger.restore(&mut results[0], undo);
        for (result, target) in results.iter().zip(targets) {
            MatMut::from_row_major_slice_mut(target, result.nrows(), result.ncols()).copy_from(result);
        }
        Some(())
    }

    /// Runs on each matrix of the batch. A result has one of `shapes` after the batch's axes; a vector is real.
    fn run(
        self,
        stream: &Stream,
        inputs: &[&RawArray],
        shapes: &[&[usize]],
        check: Option<&Check>,
    ) -> Result<Vec<RawArray>> {
        let (dtype, batch) = (inputs[0].dtype, &inputs[0].shape()[..inputs[0].layout.rank() - 2]);
        let inputs = inputs.iter().map(|input| stream.copied(input, dtype.widest())).collect::<Result<Vec<_>>>()?;
        let outputs = shapes.iter().map(|&shape| RawArray::new(stream, &[batch, shape].concat(), dtype.widest()));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        let sources: Vec<_> =
            inputs.iter().map(|input| (input.address(), [0, 1].map(|i| input.shape()[batch.len() + i]))).collect();
        let count: usize = batch.iter().product();
        let targets: Vec<_> = outputs.iter().map(|output| (output.address(), output.layout.len() / count)).collect();
        let accesses: Vec<_> = inputs.iter().map(RawArray::read).chain(outputs.iter().map(RawArray::write)).collect();
        let checks: Vec<_> = check.into_iter().cloned().collect();
        let bytes_each = inputs.iter().chain(&outputs).map(RawArray::bytes).sum::<usize>() / count;
        stream.submit_checked(&accesses, &checks.clone(), move |_| {
            check_room(self.scratch_factor() * bytes_each, count)?;
            let one = if dtype.is_complex() { Task::run_one::<Complex64> } else { Task::run_one::<f64> };
            parallel::for_each_range(count, sources[0].1[0].saturating_pow(3), &|numbers| {
                // SAFETY: the buffers are locked and dense, and each matrix is one thread's.
                for failed in numbers.filter(|&number| unsafe { one(self, number, &sources, &targets) }.is_none()) {
                    checks.iter().for_each(|check| check.fail(failed as i64));
                }
            });
            Ok(())
        })?;
        let narrowed = |(output, shape): (&RawArray, &&[usize])| {
            stream.copied(output, if shape.len() == 1 { dtype.real() } else { dtype })
        };
        outputs.iter().zip(shapes).map(narrowed).collect()
    }

    /// # Safety
    /// Each address must be that of a dense batch of `T`s, with the sizes or the length given for one matrix.
    unsafe fn run_one<T: Value>(
        self,
        number: usize,
        sources: &[(usize, [usize; 2])],
        targets: &[(usize, usize)],
    ) -> Option<()> {
        let range = |len: usize| number * len..(number + 1) * len;
        let mut inputs = sources.iter().map(|&(address, [rows, columns])| {
            // SAFETY: the caller's.
            MatRef::from_row_major_slice(unsafe { run::<T>(address, range(rows * columns)) }, rows, columns)
        });
        // SAFETY: the caller's.
        let targets = targets.iter().map(|&(address, len)| unsafe { run_mut::<T>(address, range(len)) });
        self.compute(inputs.next()?, inputs.next(), targets)
    }
}

pub fn solve(stream: &Stream, Solve { a, b, check }: Solve) -> Result<RawArray> {
    let (task, inputs) = if let Some(b) = b { (Task::Solve, &[a, b][..]) } else { (Task::Invert, &[a][..]) };
    Ok(task.run(stream, inputs, &[&sizes(b.unwrap_or(a))], Some(check))?.remove(0))
}

pub fn least_squares(stream: &Stream, LeastSquares { a, b, check }: LeastSquares) -> Result<RawArray> {
    let task = Task::LeastSquares { tolerance: rank_tolerance(a) };
    Ok(task.run(stream, &[a, b], &[&[a.shape()[1], b.shape()[1]]], Some(check))?.remove(0))
}

pub fn det(stream: &Stream, Det { a }: Det) -> Result<RawArray> {
    Ok(Task::Det.run(stream, &[a], &[&[]], None)?.remove(0))
}

pub fn cholesky(stream: &Stream, Cholesky { a, check }: Cholesky) -> Result<RawArray> {
    Ok(Task::Cholesky.run(stream, &[a], &[&sizes(a)], Some(check))?.remove(0))
}

pub fn qr(stream: &Stream, Qr { a }: Qr) -> Result<Vec<RawArray>> {
    let [rows, columns] = sizes(a);
    let shapes: [&[usize]; 2] = [&[rows.min(columns), columns], &[rows, rows.min(columns)]];
    Task::Qr.run(stream, &[a], &shapes, None)
}

pub fn svd(stream: &Stream, Svd { a, wants_vectors, check }: Svd) -> Result<Vec<RawArray>> {
    let [rows, columns] = sizes(a);
    let shapes: [&[usize]; 3] = [&[columns], &[rows, columns], &[columns, columns]];
    Task::Svd { wants_vectors }.run(stream, &[a], &shapes[..if wants_vectors { 3 } else { 1 }], Some(check))
}

pub fn eigh(stream: &Stream, Eigh { a, wants_vectors, check }: Eigh) -> Result<Vec<RawArray>> {
    let shapes = [&a.shape()[..1], a.shape()];
    Task::Eigh { wants_vectors }.run(stream, &[a], &shapes[..1 + usize::from(wants_vectors)], Some(check))
}
