//! Products of a CSR matrix and a dense one.
//!
//! A GPU shares out the *merge path*: the list of the first row's entries, that row's end, the second row's entries,
//! and so on. It is cut into tiles of one length, which take about as long whether the rows are long, short or empty.

mod cpu;
mod gpu;

pub use super::kernels::sparse::{POPULAR_COLUMNS, SPARSE_TILE};
use super::planned;
use crate::runtime::RawArray;

/// The most rows, columns or entries.
pub const MAX_LENGTH: usize = i32::MAX as usize;

/// The kernels trust the first four, which are dense `i32` vectors, to describe a valid matrix.
pub struct SparseProduct<'a> {
    /// For each tile of the merge path, and for its end, the number of rows that end before it.
    pub first_rows: &'a RawArray,
    /// For each remainder by `POPULAR_COLUMNS`, the quotient of a column that has many entries.
    pub popular: Option<&'a RawArray>,
    pub offsets: &'a RawArray,
    pub indices: &'a RawArray,
    /// A dense vector of numbers.
    pub values: &'a RawArray,
    /// A matrix of the values' type, each of whose rows is contiguous.
    pub operand: &'a RawArray,
    pub dense: &'a RawArray,
}

planned!(SparseProduct, multiply, |it| [
    it.first_rows.read(),
    it.popular.unwrap_or(it.offsets).read(),
    it.offsets.read(),
    it.indices.read(),
    it.values.read(),
    it.operand.read(),
    it.dense.write(),
]);
