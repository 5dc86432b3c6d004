//! Finds the columns that hold a large share of a matrix's entries, as the hubs of a graph do.

use crate::expression::Term;
use crate::primitives::Runner;
use crate::primitives::sparse::POPULAR_COLUMNS;
use crate::primitives::transfer::to_vec;
use crate::routines::group::bincount;
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Reduction, Result, Stream, step};

/// With fewer entries, loading the popular elements would take as long as it saves.
const MIN_ENTRIES: usize = 1 << 22;
/// A shorter vector stays in the L1 cache anyway.
const MIN_COLUMNS: usize = 8 * POPULAR_COLUMNS;
/// About as many entries are counted.
const SAMPLE: usize = 1 << 18;
/// The share of the sample that pays. Evenly spread columns stay below it, unless they are few.
const MIN_SHARE: f64 = 0.2;

/// See [`SparseProduct`](crate::primitives::sparse::SparseProduct). It waits.
pub fn popular_columns(stream: &Stream, columns: usize, indices: &RawArray) -> Result<Option<RawArray>> {
    let entries = indices.layout.len();
    if entries < MIN_ENTRIES || !(MIN_COLUMNS..=entries).contains(&columns) {
        return Ok(None);
    }
    let sample = stream.contiguous(&indices.narrowed(0, step(.., (entries / SAMPLE) as isize | 1))?)?;
    let quotients = columns.div_ceil(POPULAR_COLUMNS);
    let counts = bincount(stream, &Term::array(&sample), None, quotients * POPULAR_COLUMNS)?;
    let counts = Term::array(&counts.viewed(counts.layout.reshape(&[quotients, POPULAR_COLUMNS])?));
    let most = stream.copied(&reduce(stream, &counts, Reduction::Max, Some(&[0]))?, DType::I32)?;
    if f64::from(to_vec::<i32>(stream, &most)?.iter().sum::<i32>()) < MIN_SHARE * sample.layout.len() as f64 {
        return Ok(None);
    }
    // Of equal counts the first wins, so never a column past the last.
    stream.copied(&reduce(stream, &counts, Reduction::ArgMax, Some(&[0]))?, DType::I32).map(Some)
}
