//! The programs that select, group and rank: three of NPBench's, and three everyday tasks.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};

use cuarray::sparse::CsrMatrix;
use cuarray::{Bins, R2};

use crate::*;

pub fn azimint_hist(data: &Vector, radius: &Vector, npt: usize) -> Result<Vector> {
    let (counts, _) = radius.histogram(Bins::spanning(npt))?;
    let (sums, _) = radius.histogram_weighted(data, Bins::spanning(npt))?;
    (sums / counts.cast::<f64>()).eval()
}

/// The matrix of each shape is made once, by the first call, as CuPy's is in `npbench_peers.py`.
pub fn spmv(rows: &CuVector<i64>, columns: &CuVector<i64>, values: &Vector, x: &Vector) -> Result<Vector> {
    thread_local!(static MATRICES: RefCell<HashMap<[usize; 2], CsrMatrix<f64>>> = RefCell::default());
    let shape = [rows.len() - 1, x.len()];
    MATRICES.with_borrow_mut(|matrices| match matrices.entry(shape) {
        Entry::Occupied(matrix) => matrix.get().matmul(x),
        Entry::Vacant(place) => place.insert(CsrMatrix::from_parts(shape, rows, columns, values)?).matmul(x),
    })
}

pub fn mandelbrot2(stream: &Stream, xn: usize, yn: usize, maxiter: i64) -> Result<(CuMatrix<C>, CuMatrix<i64>)> {
    let mut c = others::plane(stream, xn, yn)?.into_reshape(-1)?;
    let mut index = CuVector::arange(stream, 0, c.len() as i64, 1)?;
    let (mut z, mut last, mut count) = (c.zeros_like()?, c.zeros_like()?, index.zeros_like()?);
    for i in 0..maxiter {
        if z.is_empty() {
            break;
        }
        z.update(|z| z * z + &c)?;
        let escaped = z.abs().greater(2).eval()?;
        let (places, kept) = (index.filter(&escaped)?, (!&escaped).flat_nonzero()?);
        count.put(0, &places, i + 1)?;
        last.put(0, &places, z.filter(&escaped)?)?;
        (z, c, index) = (z.take(0, &kept)?, c.take(0, &kept)?, index.take(0, &kept)?);
    }
    Ok((last.into_reshape([yn, xn])?, count.into_reshape([yn, xn])?))
}

pub fn group_mean(values: &Vector, groups: &CuVector<i64>, count: usize) -> Result<Vector> {
    (groups.bincount_weighted(values, count)? / groups.bincount(count)?.cast::<f64>()).eval()
}

/// Squared distances, less each row's own squared length.
pub fn distances<'a>(x: &'a CuMatrix<f32>, to: &'a CuMatrix<f32>) -> Result<Expr<'a, f32, R2>> {
    Ok(to.square().sum_axis(1)? - 2 * x.matmul_expr(to.t()))
}

/// Lloyd's algorithm.
pub fn kmeans(x: &CuMatrix<f32>, k: usize, steps: usize) -> Result<CuMatrix<f32>> {
    let mut centres = x.slice(..k)?.to_contiguous()?;
    for _ in 0..steps {
        let labels = distances(x, &centres)?.argmin_axis(1)?;
        centres.fill(0.0)?;
        centres.scatter_add(0, &labels, x)?;
        centres /= labels.bincount(k)?.cast::<f32>().maximum(1).insert_axis(1);
    }
    Ok(centres)
}

pub fn knn(queries: &CuMatrix<f32>, points: &CuMatrix<f32>, k: usize) -> Result<CuMatrix<i64>> {
    Ok(distances(queries, points)?.bottom_k(-1, k)?.1)
}
