//! Solvers and factorisations through faer, in `f64`.

use std::sync::Arc;

use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::{Mat, MatRef, Side};
use num_complex::Complex64;

use super::{Cpu, run, run_mut};
use crate::linalg::{Right, Solvers};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Element, Result, Stream, parallel};

#[derive(Clone, Copy)]
enum Task {
    Solve,
    Det,
    Cholesky,
    Qr { wants_q: bool },
    Svd { wants_vectors: bool },
    Eigh { wants_vectors: bool },
}

/// Many rotations leave the columns' lengths further off than their angles.
fn normalized<T: ComplexField<Real = f64> + Element>(mut vectors: Mat<T>) -> Mat<T> {
    for mut column in vectors.col_iter_mut() {
        let scale = column.norm_l2().recip();
        column *= faer::Scale(scale.cast::<T>());
    }
    vectors
}

impl Task {
    /// `None` if the matrix does not allow it.
    fn results<T: ComplexField<Real = f64> + Element>(self, a: MatRef<T>, b: Option<MatRef<T>>) -> Option<Vec<Mat<T>>> {
        let column = |values: Vec<f64>| Mat::from_fn(values.len(), 1, |i, _| values[i].cast());
        let is_singular = |u: MatRef<T>| u.diagonal().column_vector().iter().any(|&pivot| pivot == T::default());
        // LAPACK ignores the imaginary parts of a Hermitian matrix's diagonal, and faer does not.
        let real_diagonal = |i, j| if i == j { a[(i, j)].cast::<f64>().cast() } else { a[(i, j)] };
        let hermitian = || Mat::from_fn(a.nrows(), a.ncols(), real_diagonal);
        Some(match self {
            Task::Solve => {
                let lu = Some(a.partial_piv_lu()).filter(|lu| !is_singular(lu.U()))?;
                vec![b.map_or_else(|| lu.solve(Mat::<T>::identity(a.nrows(), a.nrows())), |b| lu.solve(b))]
            }
            // faer goes on past a zero pivot, and gives NaN.
            Task::Det => match a.determinant() {
                det if det.cast::<Complex64>().is_nan() && a.is_all_finite() && is_singular(a.partial_piv_lu().U()) => {
                    vec![Mat::zeros(1, 1)]
                }
                det => vec![Mat::full(1, 1, det)],
            },
            Task::Cholesky => vec![hermitian().llt(Side::Lower).ok()?.L().to_owned()],
            Task::Qr { wants_q } => {
                let qr = a.qr();
                [qr.thin_R().to_owned()].into_iter().chain(wants_q.then(|| qr.compute_thin_Q())).collect()
            }
            Task::Svd { .. } if !a.is_all_finite() => return None,
            Task::Svd { wants_vectors: false } => vec![column(a.singular_values().ok()?)],
            Task::Svd { .. } => {
                let svd = a.thin_svd().ok()?;
                // faer leaves the values that are mere rounding error out of order.
                let (value, mut order) = (|i: usize| svd.S()[i].cast::<f64>(), Vec::from_iter(0..svd.S().dim()));
                order.sort_by(|&i, &j| value(j).total_cmp(&value(i)));
                let sorted =
                    |vectors: MatRef<T>| Mat::from_fn(vectors.nrows(), order.len(), |i, j| vectors[(i, order[j])]);
                vec![
                    column(order.iter().copied().map(value).collect()),
                    normalized(sorted(svd.U())),
                    normalized(sorted(svd.V())),
                ]
            }
            Task::Eigh { .. } if !(0..a.nrows()).all(|i| a.get(i.., i).is_all_finite()) => return None,
            Task::Eigh { wants_vectors: false } => {
                vec![column(hermitian().self_adjoint_eigenvalues(Side::Lower).ok()?)]
            }
            Task::Eigh { .. } => {
                let eigen = hermitian().self_adjoint_eigen(Side::Lower).ok()?;
                vec![eigen.S().column_vector().as_mat().to_owned(), normalized(eigen.U().to_owned())]
            }
        })
    }

    /// Runs on each matrix of the batch. A result has one of `shapes` after the batch's axes; a vector is real.
    fn run(
        self,
        stream: &Stream,
        inputs: &[&RawArray],
        shapes: &[&[usize]],
        check: Option<&Arc<DeviceCheck>>,
    ) -> Result<Vec<RawArray>> {
        let (dtype, batch) = (inputs[0].dtype, &inputs[0].shape()[..inputs[0].layout.rank() - 2]);
        let inputs = inputs.iter().map(|input| stream.copied(input, dtype.widest())).collect::<Result<Vec<_>>>()?;
        let outputs = shapes.iter().map(|&shape| RawArray::new(stream, &[batch, shape].concat(), dtype.widest()));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        let sources: Vec<_> =
            inputs.iter().map(|input| (input.address(), [0, 1].map(|i| input.shape()[batch.len() + i]))).collect();
        let (targets, count): (Vec<_>, _) = (outputs.iter().map(RawArray::address).collect(), batch.iter().product());
        let accesses: Vec<_> = inputs.iter().map(RawArray::read).chain(outputs.iter().map(RawArray::write)).collect();
        let checks: Vec<_> = check.into_iter().cloned().collect();
        stream.submit_checked(&accesses, &checks.clone(), move |_| {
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
    /// Each address must be that of a dense batch of `T`s, with the sizes given or those of the task's results.
    unsafe fn run_one<T: ComplexField<Real = f64> + Element>(
        self,
        number: usize,
        sources: &[(usize, [usize; 2])],
        targets: &[usize],
    ) -> Option<()> {
        let range = |len: usize| number * len..(number + 1) * len;
        let mut inputs = sources.iter().map(|&(address, [rows, columns])| {
            // SAFETY: the caller's.
            MatRef::from_row_major_slice(unsafe { run::<T>(address, range(rows * columns)) }, rows, columns)
        });
        for (result, &address) in self.results(inputs.next()?, inputs.next())?.iter().zip(targets) {
            let (rows, columns) = result.shape();
            // SAFETY: the caller's.
            faer::MatMut::from_row_major_slice_mut(
                unsafe { run_mut::<T>(address, range(rows * columns)) },
                rows,
                columns,
            )
            .copy_from(result);
        }
        Some(())
    }
}

fn sizes(matrices: &RawArray) -> [usize; 2] {
    [2, 1].map(|back| matrices.shape()[matrices.layout.rank() - back])
}

impl Solvers for Cpu {
    fn solve(&self, stream: &Stream, a: &RawArray, b: Right, check: &Arc<DeviceCheck>) -> Result<RawArray> {
        let inputs = if let Right::Matrices(b) | Right::OfTriangle(b) = b { &[a, b][..] } else { &[a] };
        Ok(Task::Solve.run(stream, inputs, &[&sizes(inputs[inputs.len() - 1])], Some(check))?.remove(0))
    }

    fn det(&self, stream: &Stream, a: &RawArray) -> Result<RawArray> {
        Ok(Task::Det.run(stream, &[a], &[&[]], None)?.remove(0))
    }

    fn cholesky(&self, stream: &Stream, a: &RawArray, check: &Arc<DeviceCheck>) -> Result<RawArray> {
        Ok(Task::Cholesky.run(stream, &[a], &[&sizes(a)], Some(check))?.remove(0))
    }

    fn qr(&self, stream: &Stream, a: &RawArray, wants_q: bool) -> Result<Vec<RawArray>> {
        let [rows, columns] = sizes(a);
        let shapes: [&[usize]; 2] = [&[rows.min(columns), columns], &[rows, rows.min(columns)]];
        Task::Qr { wants_q }.run(stream, &[a], &shapes[..1 + usize::from(wants_q)], None)
    }

    fn svd(
        &self,
        stream: &Stream,
        a: &RawArray,
        wants_vectors: bool,
        check: &Arc<DeviceCheck>,
    ) -> Result<Vec<RawArray>> {
        let [rows, columns] = sizes(a);
        let shapes: [&[usize]; 3] = [&[columns], &[rows, columns], &[columns, columns]];
        Task::Svd { wants_vectors }.run(stream, &[a], &shapes[..if wants_vectors { 3 } else { 1 }], Some(check))
    }

    fn eigh(
        &self,
        stream: &Stream,
        a: &RawArray,
        wants_vectors: bool,
        check: &Arc<DeviceCheck>,
    ) -> Result<Vec<RawArray>> {
        let shapes = [&a.shape()[..1], a.shape()];
        Task::Eigh { wants_vectors }.run(stream, &[a], &shapes[..1 + usize::from(wants_vectors)], Some(check))
    }
}
