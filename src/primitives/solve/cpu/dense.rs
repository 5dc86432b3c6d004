//! The algorithms, each for one matrix that is finite and balanced. `None` means that the matrix does not allow it.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, SelfAdjointEvdParams, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::solvers::Solve;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams, svd_scratch};
use faer::{Mat, MatRef, Par, Side, Spec};

use super::Value;
use super::balance::{exponent_of, times_two_to};
use super::householder::Qr;
use crate::Element;

fn identity<T: Value>(size: usize) -> Mat<T> {
    Mat::identity(size, size)
}

fn has_zero_pivot<T: Value>(u: MatRef<T>) -> bool {
    u.diagonal().column_vector().iter().any(|&pivot| pivot == T::default())
}

/// Without `b`, the inverse.
pub fn solve<T: Value>(a: Mat<T>, b: Option<Mat<T>>) -> Option<Mat<T>> {
    let lu = Some(a.partial_piv_lu()).filter(|lu| !has_zero_pivot(lu.U()))?;
    let mut x = b.unwrap_or_else(|| identity(a.nrows()));
    lu.solve_in_place(&mut x);
    Some(x)
}

/// Both factors in one matrix, and a column with the row that each of theirs came from.
pub fn lu<T: Value>(a: Mat<T>) -> (Mat<T>, Mat<T>) {
    let (lu, size) = (a.partial_piv_lu(), a.nrows());
    let factors = Mat::from_fn(size, size, |i, j| if i > j { lu.L()[(i, j)] } else { lu.U()[(i, j)] });
    (factors, Mat::from_fn(size, 1, |i, _| (lu.P().arrays().0[i] as u64).cast()))
}

/// Times two to the `exponent`. The pivots' exponents are summed apart, so that the product stays in range.
pub fn det<T: Value>(a: Mat<T>, mut exponent: i32) -> T {
    let lu = a.partial_piv_lu();
    // faer goes on past a zero pivot, and gives NaN.
    if has_zero_pivot(lu.U()) {
        return T::default();
    }
    let mut near_one = |x: T| {
        let excess = exponent_of(x).unwrap_or(0);
        exponent = exponent.saturating_add(excess);
        times_two_to(x, -excess)
    };
    let mut product: T = if is_odd(lu.P().arrays().0.to_vec()) { -1.0 } else { 1.0 }.cast();
    for &pivot in lu.U().diagonal().column_vector().iter() {
        product *= near_one(pivot);
        product = near_one(product);
    }
    times_two_to(product, exponent)
}

fn is_odd(mut permutation: Vec<usize>) -> bool {
    let mut is_odd = false;
    for place in 0..permutation.len() {
        while let home = permutation[place]
            && home != place
        {
            permutation.swap(place, home);
            is_odd = !is_odd;
        }
    }
    is_odd
}

pub fn cholesky<T: Value>(a: Mat<T>) -> Option<Mat<T>> {
    Some(a.llt(Side::Lower).ok()?.L().to_owned())
}

/// `r` and `q`.
pub fn qr<T: Value>(a: Mat<T>) -> Vec<Mat<T>> {
    let steps = a.nrows().min(a.ncols());
    let qr = Qr::new(a, steps);
    vec![qr.r(), qr.q_times(identity(steps).as_ref())]
}

/// A column's distance from the others' span is one over the length of the inverse's row of that number.
fn has_full_rank<T: Value>(r: MatRef<T>, tolerance: f64) -> bool {
    let mut inverse = identity::<T>(r.nrows());
    r.solve_upper_triangular_in_place(&mut inverse);
    r.col_iter().zip(inverse.row_iter()).all(|(column, row)| column.norm_l2() * row.norm_l2() * tolerance < 1.0)
}

pub fn least_squares<T: Value>(a: Mat<T>, mut b: Mat<T>, tolerance: f64) -> Option<Mat<T>> {
    let (rows, columns) = a.shape();
    if rows >= columns {
        // Reflections that make `a` triangular are applied to the columns beside it too.
        let reflected = Qr::new(faer::concat![[a, b]], columns).r();
        let (r, mut x) = (reflected.get(.., ..columns), reflected.get(.., columns..).to_owned());
        r.solve_upper_triangular_in_place(&mut x);
        return has_full_rank(r, tolerance).then_some(x);
    }
    let qr = Qr::new(a.adjoint().to_owned(), rows);
    let r = qr.r();
    r.adjoint().solve_lower_triangular_in_place(&mut b);
    has_full_rank(r.as_ref(), tolerance).then(|| qr.q_times(b.as_ref()))
}

/// Many rotations leave the columns' lengths further off than their angles.
pub fn normalized<T: Value>(mut vectors: Mat<T>) -> Mat<T> {
    for mut column in vectors.col_iter_mut() {
        let scale = column.norm_l2().recip();
        column *= faer::Scale(scale.cast::<T>());
    }
    vectors
}

/// Divide and conquer is quick, but fails on a part that has faded to subnormal numbers; QR iteration does not.
/// `attempt` gets the size under which to iterate.
fn with_fallback<T: Value>(attempt: impl Fn(usize) -> Option<Vec<Mat<T>>>) -> Option<Vec<Mat<T>>> {
    const DIVIDED_FROM: usize = 128;
    let is_finite = |parts: &Vec<Mat<T>>| parts.iter().all(|part| part.is_all_finite());
    [DIVIDED_FROM, usize::MAX].into_iter().find_map(|threshold| attempt(threshold).filter(is_finite))
}

/// The values, and then `u` and `v` if they are wanted.
pub fn svd<T: Value>(a: Mat<T>, wants_vectors: bool) -> Option<Vec<Mat<T>>> {
    let (rows, columns) = a.shape();
    // For a matrix a little taller than this, faer would start with its own QR.
    if 2 * rows > 3 * columns {
        let qr = Qr::new(a, columns);
        let mut parts = svd(qr.r(), wants_vectors)?;
        if let [_, u, _] = &mut parts[..] {
            *u = normalized(qr.q_times(u.as_ref()));
        }
        return Some(parts);
    }
    with_fallback(|threshold| {
        let mut params = Spec::<SvdParams, T>::default();
        params.recursion_threshold = threshold;
        let wanted = if wants_vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
        let mut memory = MemBuffer::new(svd_scratch(rows, columns, wanted, wanted, Par::Seq, params));
        let mut values = Diag::<T>::zeros(columns);
        let mut vectors = [rows, columns].map(|rows| wants_vectors.then(|| Mat::zeros(rows, columns)));
        let [u, v] = vectors.each_mut().map(|vectors| vectors.as_mut().map(Mat::as_mut));
        svd::svd(a.as_ref(), values.as_mut(), u, v, Par::Seq, MemStack::new(&mut memory), params).ok()?;

        // faer leaves the values that are mere rounding error out of order.
        let (value, mut order) = (|i: usize| values[i].cast::<f64>(), Vec::from_iter(0..columns));
        order.sort_by(|&i, &j| value(j).total_cmp(&value(i)));
        let sorted =
            |vectors: Mat<T>| normalized(Mat::from_fn(vectors.nrows(), columns, |i, j| vectors[(i, order[j])]));
        let values = Mat::from_fn(columns, 1, |i, _| values[order[i]]);
        Some([values].into_iter().chain(vectors.into_iter().flatten().map(sorted)).collect())
    })
}

/// The values, and then the vectors if they are wanted.
pub fn eigh<T: Value>(a: Mat<T>, wants_vectors: bool) -> Option<Vec<Mat<T>>> {
    with_fallback(|threshold| {
        let (size, mut params) = (a.nrows(), Spec::<SelfAdjointEvdParams, T>::default());
        params.recursion_threshold = threshold;
        let wanted = if wants_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        let mut memory = MemBuffer::new(self_adjoint_evd_scratch(size, wanted, Par::Seq, params));
        let (mut values, mut vectors) = (Diag::zeros(size), wants_vectors.then(|| Mat::zeros(size, size)));
        let (u, stack) = (vectors.as_mut().map(Mat::as_mut), MemStack::new(&mut memory));
        self_adjoint_evd(a.as_ref(), values.as_mut(), u, Par::Seq, stack, params).ok()?;
        Some([values.column_vector().as_mat().to_owned()].into_iter().chain(vectors.map(normalized)).collect())
    })
}
