//! The eigenvalues and eigenvectors of any matrix that is finite and balanced.
//!
//! faer's vectors can overflow or lose their digits where values repeat. So each is checked, and one that fails is
//! found again by inverse iteration.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::linalg::householder::apply_block_householder_sequence_on_the_left_in_place_with_conj as apply_all;
use faer::linalg::temp_mat_scratch;
use faer::{Col, ColRef, Conj, Mat, MatRef, Par, Scale};
use num_complex::Complex64;

use super::Value;
use super::dense::normalized;
use crate::Element;

/// Inverse iteration tries this many starting vectors.
const STARTS: usize = 4;
/// A residual that is this many times the usual bound is a failure.
const HOPELESS: f64 = 64.0;
/// A solution is scaled down when an element passes this, so that the next ones cannot overflow.
const MAX_GROWTH: f64 = 1e100;
const REFLECTIONS_AT_ONCE: usize = 8;

/// The values, and then the vectors if they are wanted. `T` is complex.
pub fn eig<T: Value>(a: Mat<T>, wants_vectors: bool) -> Option<Vec<Mat<T>>> {
    let (size, order) = (a.nrows(), isolating_order(a.as_ref()));
    let a = Mat::<Complex64>::from_fn(size, size, |i, j| a[(order[i], order[j])].cast());
    // Real arithmetic keeps a real matrix's values real, or in exact pairs.
    let is_real = a.col_iter().all(|column| column.iter().all(|x| x.im == 0.0));
    let (values, vectors) = match is_real {
        true => by_faer(Mat::from_fn(size, size, |i, j| a[(i, j)].re).as_ref(), wants_vectors),
        false => by_faer(a.as_ref(), wants_vectors),
    }?;
    let mut results = vec![Mat::from_fn(size, 1, |i, _| values[i].cast())];
    if let Some(mut vectors) = vectors {
        mend(a.as_ref(), is_real, &values, &mut vectors)?;
        let mut places = Vec::from_iter(0..size);
        places.sort_by_key(|&place| order[place]);
        results.push(Mat::from_fn(size, size, |i, j| vectors[(places[i], j)].cast()));
    }
    values.iter().all(|value| value.is_finite()).then_some(results)
}

/// An order of the unknowns that makes as much of the matrix triangular as it can. The values on that part's diagonal
/// are then exact, however sensitive they are.
fn isolating_order<T: Value>(a: MatRef<T>) -> Vec<usize> {
    let (mut first, mut middle, mut last) = (Vec::new(), Vec::from_iter(0..a.nrows()), Vec::new());
    loop {
        let is_alone = |a: MatRef<T>, i: usize| middle.iter().all(|&j| j == i || a[(i, j)] == T::default());
        if let Some(place) = middle.iter().rposition(|&row| is_alone(a, row)) {
            last.push(middle.remove(place));
        } else if let Some(place) = middle.iter().position(|&column| is_alone(a.transpose(), column)) {
            first.push(middle.remove(place));
        } else {
            last.reverse();
            return [first, middle, last].concat();
        }
    }
}

fn by_faer<V: Value>(a: MatRef<V>, wants_vectors: bool) -> Option<(Vec<Complex64>, Option<Mat<Complex64>>)> {
    if !wants_vectors {
        return Some((a.eigenvalues().ok()?, None));
    }
    let eigen = a.eigen().ok()?;
    Some((eigen.S().column_vector().iter().copied().collect(), Some(normalized(eigen.U().to_owned()))))
}

/// Replaces the vectors whose residuals are large. `None` if one stays so.
fn mend(a: MatRef<Complex64>, is_real: bool, values: &[Complex64], vectors: &mut Mat<Complex64>) -> Option<()> {
    let (norm, images, mut hessenberg) = (a.norm_l2(), a * &*vectors, None);
    let bound = (a.nrows() + 16) as f64 * f64::EPSILON * norm;
    for (number, &value) in values.iter().enumerate() {
        let residual = |image: ColRef<Complex64>, vector: ColRef<Complex64>| {
            let is_unit = vector.is_all_finite() && vector.norm_l2() > 0.5;
            if is_unit { (image - vector * Scale(value)).norm_l2() } else { f64::INFINITY }
        };
        let mut least = residual(images.col(number), vectors.col(number));
        if least <= bound {
            continue;
        }
        if is_real && value.im != 0.0 && number > 0 && values[number - 1] == value.conj() {
            let partner = vectors.col(number - 1).conjugate().to_owned();
            vectors.col_mut(number).copy_from(partner);
            continue;
        }
        let hessenberg = hessenberg.get_or_insert_with(|| Hessenberg::new(a * Scale(Complex64::from(norm.recip()))));
        for start in 0..STARTS {
            let vector = hessenberg.vector(value / norm, number * STARTS + start);
            let found = residual((a * &vector).as_ref(), vector.as_ref());
            if found < least {
                least = found;
                vectors.col_mut(number).copy_from(vector);
            }
            if least <= bound {
                break;
            }
        }
        (least <= HOPELESS * bound).then_some(())?;
    }
    Some(())
}

/// A matrix of norm one as `q h qᴴ`, where `h` is zero below its first subdiagonal.
struct Hessenberg {
    /// `h`, and below it the reflections' vectors.
    packed: Mat<Complex64>,
    factors: Mat<Complex64>,
}

impl Hessenberg {
    fn new(mut packed: Mat<Complex64>) -> Hessenberg {
        let size = packed.nrows();
        let mut factors = Mat::zeros(REFLECTIONS_AT_ONCE, size - 1);
        let needs = hessenberg_in_place_scratch::<Complex64>(size, REFLECTIONS_AT_ONCE, Par::Seq, Default::default());
        let mut memory = MemBuffer::new(needs);
        hessenberg_in_place(
            packed.as_mut(),
            factors.as_mut(),
            Par::Seq,
            MemStack::new(&mut memory),
            Default::default(),
        );
        Hessenberg { packed, factors }
    }

    /// The upper factor of `h - value`, row by row. No pivot is smaller than the rounding of `h`.
    fn shifted_factor(&self, value: Complex64) -> Vec<Vec<Complex64>> {
        let size = self.packed.nrows();
        let shifted = |i: usize, j: usize| if i == j { self.packed[(i, j)] - value } else { self.packed[(i, j)] };
        let mut rows = Vec::from_iter((0..size).map(|i| Vec::from_iter((i.max(1) - 1..size).map(|j| shifted(i, j)))));
        for i in 0..size {
            if i + 1 < size && rows[i + 1][0].l1_norm() > rows[i][0].l1_norm() {
                rows.swap(i, i + 1);
            }
            if rows[i][0].l1_norm() < f64::EPSILON {
                rows[i][0] = f64::EPSILON.into();
            }
            if let [above, below, ..] = &mut rows[i..] {
                let multiplier = below.remove(0) / above[0];
                below.iter_mut().zip(&above[1..]).for_each(|(x, y)| *x -= multiplier * y);
            }
        }
        rows
    }

    /// One step of inverse iteration. Different seeds give a repeated value different vectors, if it has them.
    fn vector(&self, value: Complex64, seed: usize) -> Col<Complex64> {
        let (rows, size) = (self.shifted_factor(value), self.packed.nrows());
        let scattered = |i: usize| libm::sin(((seed * size + i + 1) as f64).powi(2));
        let mut x = Vec::from_iter((0..size).map(|i| Complex64::from(scattered(i))));
        for (i, row) in rows.iter().enumerate().rev() {
            x[i] = (x[i] - row[1..].iter().zip(&x[i + 1..]).map(|(u, x)| u * x).sum::<Complex64>()) / row[0];
            let growth = x[i].l1_norm();
            if growth > MAX_GROWTH {
                x.iter_mut().for_each(|x| *x /= growth);
            }
        }
        let mut vector = Mat::from_fn(size, 1, |i, _| x[i]);
        let mut memory = MemBuffer::new(temp_mat_scratch::<Complex64>(REFLECTIONS_AT_ONCE, 1));
        let (reflections, stack) = (self.packed.get(1.., ..size - 1), MemStack::new(&mut memory));
        apply_all(reflections, self.factors.as_ref(), Conj::No, vector.get_mut(1.., ..), Par::Seq, stack);
        normalized(vector).col(0).to_owned()
    }
}
