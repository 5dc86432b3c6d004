//! Solvers and factorisations on a GPU.
//!
//! A matrix that fits in shared memory takes one kernel of ours. A larger one is copied column-major, scaled by powers
//! of two, given to cuSOLVER or to cuBLAS's batched routines, and scaled back.

use cuarray_sys::{cublas, cusolver};

use self::balance::{Balanced, Verdict};
use self::cholesky::cholesky;
use self::factor::{Factor, determinants, origins};
use self::jacobi::Jacobi;
use self::least_squares::least_squares;
use self::solver::Solver;
use self::steps::{counting, job, write_ones};
pub(super) use self::substitution::substitution;
pub(super) use self::tridiagonal::tridiagonal;
use super::{Check, Goal, Solve, count, sizes};
use crate::base::error::ensure;
use crate::driver::blas;
use crate::launch::Card;
use crate::primitives::Runner;
use crate::primitives::kernels::solve::{Scaling, Task, Undo};
use crate::primitives::map::Value;
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Scalar, Stream};

/// Calls the routine of an element type. A second name is that of the complex ones.
macro_rules! typed {
    ($dtype:expr, $library:ident::$prefix:ident, $name:ident $arguments:tt) => { typed!($dtype, $library::$prefix, $name | $name $arguments) };
    ($dtype:expr, $library:ident::$prefix:ident, $real:ident | $complex:ident ($($argument:expr),*)) => {
        pastey::paste! {
            match $dtype {
                DType::F32 => $library::[<$prefix S $real>]($($argument as _),*),
                DType::F64 => $library::[<$prefix D $real>]($($argument as _),*),
                DType::C32 => $library::[<$prefix C $complex>]($($argument as _),*),
                _ => $library::[<$prefix Z $complex>]($($argument as _),*),
            }
        }
    };
}

macro_rules! solver {
    ($dtype:expr, $($call:tt)*) => { typed!($dtype, cusolver::cusolverDn, $($call)*) };
}

macro_rules! batched {
    ($dtype:expr, $($call:tt)*) => { typed!($dtype, cublas::cublas, $($call)*) };
}

pub mod balance;
pub mod cholesky;
pub mod factor;
pub mod householder;
pub mod jacobi;
mod least_squares;
pub mod lu;
mod solver;
mod spectral;
mod steps;
mod substitution;
mod tridiagonal;

const LOWER: u32 = cusolver::CUBLAS_FILL_MODE_LOWER;

/// Dense column-major matrices, which a routine overwrites.
pub struct Matrices {
    pub array: RawArray,
    rows: usize,
    columns: usize,
    count: usize,
}

impl Matrices {
    pub fn new(runner: &dyn Runner, shape: &[usize], dtype: DType) -> Result<Matrices> {
        let (batch, [rows, columns]) = (&shape[..shape.len() - 2], [2, 1].map(|back| shape[shape.len() - back]));
        let count = batch.iter().product();
        let fits = rows.saturating_mul(columns).max(count) <= i32::MAX as usize;
        ensure!(fits, Shape, "shape {shape:?} has 2^31 or more matrices, or elements in one: too many for cuSOLVER");
        let mut array = runner.array(&[batch, &[columns, rows]].concat(), dtype)?;
        array.layout = array.layout.swap_axes(batch.len(), batch.len() + 1)?;
        Ok(Matrices { array, rows, columns, count })
    }

    fn copy(stream: &Stream, from: &RawArray) -> Result<Matrices> {
        let copy = Matrices::new(stream, from.shape(), from.dtype)?;
        stream.copy(&copy.array, from).map(|()| copy)
    }

    /// Gives the address of each.
    fn places(&self) -> impl Fn(usize) -> usize + Copy + Send + Sync + use<> {
        let (first, bytes_each) = (self.array.address(), self.rows * self.columns * self.array.dtype.size());
        move |number| first + number * bytes_each
    }

    /// The address of each, on the device.
    fn addresses(&self, stream: &Stream) -> Result<RawArray> {
        let at = self.places();
        let all = counting(stream, DType::U64, at(0) as i64, (at(1) - at(0)) as i64, self.count + 1)?;
        // A library's kernel can start during our last one, and some read their pointers before they wait for it.
        stream.fill(&all.narrowed(0, self.count..)?, 0.0).map(|()| all)
    }

    /// Whether one call for all beats a call for each.
    fn are_many(&self) -> bool {
        self.count >= 2 + (self.rows / 160).pow(2) && self.rows <= 1024
    }

    fn statuses(&self, stream: &Stream) -> Result<RawArray> {
        RawArray::new(stream, &[self.count], DType::I32)
    }
}

fn card(stream: &Stream) -> Card {
    Card::of(stream.gpu_queue().context)
}

/// Submits a routine that modifies `arrays`. `size` asks for its workspace, in elements of the first one's type.
///
/// # Safety
/// Both calls must be sound, and touch no device memory but the arrays and the workspace.
unsafe fn call(
    stream: &Stream,
    name: &'static str,
    arrays: &[&RawArray],
    size: impl FnOnce(cusolver::cusolverDnHandle_t, *mut i32) -> u32,
    run: impl Fn(cusolver::cusolverDnHandle_t, usize, i32) -> u32 + Send + Sync + 'static,
) -> Result<()> {
    let (solver, mut len) = (Solver::for_work_on(stream)?, 0);
    let workspace = solver.workspace(stream, name, |handle, bytes| {
        let status = size(handle, &mut len);
        *bytes = usize::try_from(len).map_or(usize::MAX, |len| len * arrays[0].dtype.size());
        status
    })?;
    let (kept, work) = (solver.clone(), workspace.address());
    let call = move |stream: &Stream| kept.call(stream, name, |handle| run(handle, work, len));
    stream.submit(&solver.accesses(arrays, &workspace), call)
}

/// The same for a batched routine of cuBLAS.
unsafe fn call_blas(
    stream: &Stream,
    name: &'static str,
    arrays: &[&RawArray],
    run: impl Fn(cublas::cublasHandle_t) -> u32 + Send + Sync + 'static,
) -> Result<()> {
    let workspace = RawArray::new(stream, &[4 << 20], DType::U8)?;
    let accesses: Vec<_> = arrays.iter().map(|array| array.modify()).chain([workspace.write()]).collect();
    let workspace = (workspace.address(), workspace.bytes());
    stream.submit(&accesses, move |stream| {
        let run = |handle| blas::check(stream.gpu_queue().context, name, run(handle));
        // SAFETY: the workspace is a block of the pool, which `submit` has ordered.
        unsafe { blas::with_handle(stream.gpu_queue(), workspace, run) }
    })
}

/// The `size` of a routine that has no workspace.
fn no_workspace(_: cusolver::cusolverDnHandle_t, _: *mut i32) -> u32 {
    0
}

/// The first status that is not success.
fn each(count: usize, call: impl FnMut(usize) -> u32) -> u32 {
    (0..count).map(call).find(|&status| status != 0).unwrap_or(0)
}

/// Factors in place, and returns each row's pivot, from 1, and the statuses. Our own kernel exchanges the rows of `b` too.
fn lu(stream: &Stream, a: &Matrices, b: Option<&Matrices>) -> Result<[RawArray; 2]> {
    let (dtype, n, shape) = (a.array.dtype, a.rows, a.array.shape());
    let (pivots, statuses) = (RawArray::new(stream, &shape[..shape.len() - 1], DType::I32)?, a.statuses(stream)?);
    if lu::suits(&card(stream), a) {
        return lu::factor(stream, a, b, [&pivots, &statuses]).map(|()| [pivots, statuses]);
    }
    let (at, count, pivot, status) = (a.places(), a.count, pivots.address(), statuses.address());
    // SAFETY: the sizes and addresses are those of the arrays.
    unsafe {
        if a.are_many() {
            let all = a.addresses(stream)?;
            let list = all.address();
            call_blas(stream, "getrfBatched", &[&a.array, &pivots, &statuses, &all], move |handle| {
                batched!(dtype, getrfBatched(handle, n, list, n, pivot, status, count))
            })
        } else {
            let size = |handle, len| solver!(dtype, getrf_bufferSize(handle, n, n, at(0), n, len));
            call(stream, "getrf", &[&a.array, &pivots, &statuses], size, move |handle, work, _| {
                each(count, |i| {
                    solver!(dtype, getrf(handle, n, n, at(i), n, work, (pivot + 4 * n * i), (status + 4 * i)))
                })
            })
        }
    }?;
    Ok([pivots, statuses])
}

/// Overwrites `b` with the solutions, from `a`'s factors. Without pivots no rows are exchanged.
fn substitute(stream: &Stream, a: &Matrices, pivots: Option<&RawArray>, b: &Matrices) -> Result<()> {
    let (dtype, n, k, plain) = (a.array.dtype, a.rows, b.columns, cublas::CUBLAS_OP_N);
    let (count, first_pivot) = (a.count, pivots.map(RawArray::address));
    let pivot = move |number: usize| first_pivot.map_or(0, |first| first + 4 * n * number);
    let pivots = pivots.unwrap_or(&a.array);
    // SAFETY: the sizes and addresses are those of the arrays. The statuses only tell of bad arguments.
    unsafe {
        if a.are_many() {
            let lists = [a.addresses(stream)?, b.addresses(stream)?];
            let [left, right] = lists.each_ref().map(RawArray::address);
            let arrays = [&a.array, pivots, &b.array, &lists[0], &lists[1]];
            return call_blas(stream, "getrsBatched", &arrays, move |handle| {
                let mut status = 0i32;
                let status = &raw mut status;
                batched!(dtype, getrsBatched(handle, plain, n, k, left, n, pivot(0), right, n, status, count))
            });
        }
        let statuses = a.statuses(stream)?;
        let (left, right, status) = (a.places(), b.places(), statuses.address());
        call(stream, "getrs", &[&a.array, pivots, &b.array, &statuses], no_workspace, move |handle, _, _| {
            each(count, |i| solver!(dtype, getrs(handle, plain, n, k, left(i), n, pivot(i), right(i), n, status)))
        })
    }
}

/// Whether one call of [`solve`] serves the whole batch.
pub fn takes_batch(card: &Card, &Solve { goal, a, .. }: &Solve) -> bool {
    let jacobi = |is_hermitian| Jacobi::for_batch(card, count(a), sizes(a), a.dtype, is_hermitian).is_some();
    match goal {
        Goal::Qr => householder::one_block(card, a).is_some(),
        Goal::Svd { .. } => jacobi(false),
        Goal::Eigh { .. } => jacobi(true),
        _ => true,
    }
}

pub fn solve(stream: &Stream, Solve { goal, a, b, check }: Solve) -> Result<Vec<RawArray>> {
    let (checked, right) = (|| check.expect("the goal has a fault"), || b.expect("the goal names it"));
    let task = match goal {
        Goal::Solution => Task::Solve,
        Goal::Inverse => Task::Invert,
        Goal::Determinant => Task::Determinant,
        Goal::Cholesky => Task::Cholesky,
        Goal::Qr => return householder::qr(stream, a),
        Goal::LeastSquares => return Ok(vec![least_squares(stream, a, right(), checked())?]),
        Goal::Svd { wants_vectors } => return spectral::svd(stream, a, wants_vectors, checked()),
        Goal::Eigh { wants_vectors } => return spectral::eigh(stream, a, wants_vectors, checked()),
        Goal::Eig { .. } => unreachable!("the routine refuses a GPU"),
        Goal::Balanced(scaling) => return balanced(stream, a, scaling),
        Goal::Lu => return kept_lu(stream, a),
    };
    let result = match Factor::new(&card(stream), task, a, b) {
        Some(factor) => factor.run(stream, check),
        None if task == Task::Determinant => det(stream, a),
        None if task == Task::Cholesky => cholesky(stream, a, checked()),
        None => solution(stream, a, b, checked()),
    };
    Ok(vec![result?])
}

/// Without `b`, the inverse.
fn solution(stream: &Stream, a: &RawArray, b: Option<&RawArray>, check: &Check) -> Result<RawArray> {
    let x = b.map_or_else(|| Matrices::new(stream, a.shape(), a.dtype), |b| Matrices::copy(stream, b))?;
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::RowsAndColumns, &a.array, b.and(Some(&x.array)))?;
    let [pivots, statuses] = lu(stream, &a, b.and(Some(&x)))?;
    let lacks_exchanges = b.is_some() && !lu::suits(&card(stream), &a);
    if lacks_exchanges {
        // The library indexes with them, and does not say what they are once an overflow has led to NaN.
        let ends = [1, a.rows].map(|row| Scalar::of(row as f64, DType::I32));
        let clipped = job(pivots.shape(), [&pivots], &ends, |job, [pivots]| {
            job.push(Op::Clip, &[pivots, Value::Scalar(0), Value::Scalar(1)])
        });
        stream.compute(&clipped, std::slice::from_ref(&pivots))?;
    } else if b.is_none() {
        // Writing the identity with its rows exchanged is quicker than having the library exchange them.
        write_ones(stream, &x.array, &origins(stream, &pivots)?)?;
    }
    substitute(stream, &a, lacks_exchanges.then_some(&pivots), &x)?;
    let verdict = Verdict { check: Some(check), statuses: Some(&statuses), others: &[] };
    let undo = if b.is_some() { Undo::Solution } else { Undo::Inverse };
    balanced.restore(stream, &x.array, undo, verdict).map(|()| x.array)
}

fn balanced(stream: &Stream, a: &RawArray, scaling: Scaling) -> Result<Vec<RawArray>> {
    let a = Matrices::copy(stream, a)?.array;
    Balanced::new(stream, scaling, &a, None)?.with_exponents(stream, a)
}

fn kept_lu(stream: &Stream, a: &RawArray) -> Result<Vec<RawArray>> {
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::RowsAndColumns, &a.array, None)?;
    let [pivots, _] = lu(stream, &a, None)?;
    let origins = origins(stream, &pivots)?;
    let mut results = balanced.with_exponents(stream, a.array)?;
    results.push(origins.viewed(origins.layout.insert_axis(origins.layout.rank())?));
    Ok(results)
}

fn det(stream: &Stream, a: &RawArray) -> Result<RawArray> {
    let a = Matrices::copy(stream, a)?;
    let balanced = Balanced::new(stream, Scaling::RowsAndColumns, &a.array, None)?;
    let [pivots, statuses] = lu(stream, &a, None)?;
    determinants(stream, [&a.array, &pivots, &statuses], &balanced)
}
