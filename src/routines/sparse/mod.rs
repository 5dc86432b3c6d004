//! Matrices in compressed sparse row form.
//!
//! An entry's *key* is its row-major position in the dense matrix. The keys of a matrix ascend and are distinct, so
//! most operations compute some keys, and build a matrix from those.

mod build;
mod operations;
mod popular;

use std::sync::Arc;

use super::reduce::reduce;
use super::search::search;
use super::select::number;
use crate::base::error::ensure;
use crate::expression::{IndexedAxis, Term};
use crate::primitives::search::Answer;
use crate::primitives::sparse::{MAX_LENGTH, SPARSE_TILE};
use crate::primitives::transfer::to_vec;
use crate::runtime::{RawArray, capture};
use crate::{DType, Reduction, Result, Stream};

/// Where a matrix has entries. It is valid, and nothing writes to its arrays, which are dense `i32` vectors: the
/// kernels of products rely on that.
pub struct Pattern {
    pub shape: [usize; 2],
    pub offsets: RawArray,
    pub indices: RawArray,
    /// See [`SparseProduct`](crate::primitives::sparse::SparseProduct).
    first_rows: RawArray,
    popular: Option<RawArray>,
}

#[derive(Clone)]
pub struct Csr {
    pub pattern: Arc<Pattern>,
    /// A dense vector of numbers, with one for each index.
    pub values: RawArray,
}

impl Pattern {
    /// The arrays must be valid, and nothing else may have them.
    fn new(what: &str, stream: &Stream, shape: [usize; 2], offsets: RawArray, indices: RawArray) -> Result<Arc<Self>> {
        let tiles = (shape[0] + indices.layout.len()).div_ceil(SPARSE_TILE);
        let row_ends = Term::array(&offsets.narrowed(0, 1..)?).cast(DType::I64) + counting(shape[0])?;
        let tile_starts = counting(tiles + 1)? * number(SPARSE_TILE);
        let first_rows = narrowed(what, stream, places(what, stream, &tile_starts, &row_ends, Answer::LeftPlace)?)?;
        let popular = popular::popular_columns(stream, shape[1], &indices)?;
        Ok(Arc::new(Pattern { shape, offsets, indices, first_rows, popular }))
    }

    pub fn entries(&self) -> usize {
        self.indices.layout.len()
    }

    /// Each entry's row, as `i64`.
    pub fn rows(&self, what: &str, stream: &Stream) -> Result<Term> {
        rows_of_entries(what, stream, &self.offsets, self.entries())
    }

    /// Each entry's column, as `i64`.
    fn columns(&self) -> Term {
        Term::array(&self.indices).cast(DType::I64)
    }

    fn keys(&self, what: &str, stream: &Stream) -> Result<Term> {
        Ok(self.rows(what, stream)? * number(self.shape[1]) + self.columns())
    }
}

pub fn check_shape(what: &str, shape: [usize; 2]) -> Result<()> {
    let fits = shape.iter().all(|&len| len <= MAX_LENGTH);
    ensure!(fits, Shape, "{what}: shape {shape:?} has more than 2^31 - 1 rows or columns");
    Ok(())
}

pub fn check_entries(what: &str, entries: usize) -> Result<()> {
    ensure!(entries <= MAX_LENGTH, Shape, "{what}: there are {entries} entries, which is more than 2^31 - 1");
    Ok(())
}

fn check_numbers(what: &str, values: &Term) -> Result<DType> {
    let dtype = values.dtype()?;
    ensure!(dtype != DType::Bool, DType, "{what}: a sparse matrix holds numbers, and not {dtype}; cast the values");
    Ok(dtype)
}

/// A pattern must be valid from the start, but what a capture makes has no values until it is replayed.
fn check_not_captured(what: &str) -> Result<()> {
    ensure!(!capture::is_active(), Capture, "{what} cannot be captured in a graph; make the matrix before the capture");
    Ok(())
}

/// The `i64`s from zero up.
fn counting(len: usize) -> Result<Term> {
    Term::indices(&[len], 0, DType::I64)
}

fn stored(what: &str, stream: &Stream, term: &Term) -> Result<Term> {
    Ok(Term::array(&term.to_array(what, stream)?))
}

/// A new `i32` array.
fn narrowed(what: &str, stream: &Stream, indices: Term) -> Result<RawArray> {
    indices.cast(DType::I32).evaluate(what, stream)
}

fn taken(what: &'static str, stream: &Stream, vector: &Term, indices: &Term) -> Result<RawArray> {
    IndexedAxis::by_vector(what, 0).store(stream, [vector, indices])
}

fn places(what: &str, stream: &Stream, values: &Term, sorted: &Term, side: Answer) -> Result<Term> {
    Ok(Term::array(&search(what, stream, &[values, sorted], side)?))
}

fn rows_of_entries(what: &str, stream: &Stream, offsets: &RawArray, entries: usize) -> Result<Term> {
    let ends = Term::array(&offsets.narrowed(0, 1..)?).cast(DType::I64);
    places(what, stream, &counting(entries)?, &ends, Answer::RightPlace)
}

/// Waits for the place of a vector's first true element.
fn first_true(stream: &Stream, mask: &Term) -> Result<Option<usize>> {
    if !to_vec::<bool>(stream, &reduce(stream, mask, Reduction::Any, None)?)?[0] {
        return Ok(None);
    }
    Ok(Some(to_vec::<i64>(stream, &reduce(stream, mask, Reduction::ArgMax, None)?)?[0] as usize))
}
