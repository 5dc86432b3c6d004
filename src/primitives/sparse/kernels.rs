//! The kernels of sparse products.

use super::*;

/// An element type, and the neighbouring columns that a thread takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packed {
    pub dtype: DType,
    pub lanes: usize,
}

impl Packed {
    /// The most lanes whose sums fill no more than a pack.
    pub fn widest(dtype: DType) -> Packed {
        Packed { dtype, lanes: 16 / sum_bytes(dtype) }
    }

    fn all() -> Vec<Packed> {
        let both = |dtype| [Packed { dtype, lanes: 1 }, Packed::widest(dtype)];
        let mut all: Vec<_> = multiplied_types().into_iter().flat_map(both).collect();
        all.dedup();
        all
    }
}

impl Variant for Packed {
    fn arguments(self) -> String {
        format!("{}, {}", self.dtype, self.lanes)
    }
}

/// The size of the type that products are added in.
pub fn sum_bytes(dtype: DType) -> usize {
    dtype.size().max(4)
}

fn multiplied_types() -> Vec<DType> {
    types(|dtype| dtype != DType::Bool && !dtype.is_signed())
}

const HEADER: &str = "sparse/product.cuh";

declare! {
    constants {
        /// The entries and ends of rows that a warp takes.
        SPARSE_TILE = 256;
        POPULAR_COLUMNS = 8192;
        POPULAR_THREADS = 1024;
    }
    structs {
        SparseProductParams {
            first_rows: *const i32,
            /// It may be null.
            popular: *const i32,
            offsets: *const i32,
            indices: *const i32,
            values: *const char,
            dense: *const char,
            /// The bytes between the dense operand's rows, whose elements are neighbours.
            dense_stride: Stride,
            result: *mut char,
            /// Two rows of sums for each tile.
            carried: *mut char,
            /// Of the dense operand, and so of the result.
            columns: u64,
            strips: Divisor,
            team_bits: u32,
            tiles: u32,
            entries: u32,
        }
    }
    kernels {
        SPARSE_TIMES_VECTOR<DType, SparseProductParams> = Kernels::new(HEADER, "sparse_times_vector", multiplied_types);
        SPARSE_TIMES_POPULAR<DType, SparseProductParams> = Kernels::new(HEADER, "sparse_times_popular", multiplied_types)
            .threads(POPULAR_THREADS)
            .taking_all_shared_memory();
        /// With no occupancy given, the compiler saves registers by loading a batch's rows one after another.
        SPARSE_TIMES_MATRIX<Packed, SparseProductParams> = Kernels::new(HEADER, "sparse_times_matrix", Packed::all)
            .occupancy(|_| Occupancy::Blocks(3));
        SPARSE_ADD_CARRIED<Packed, SparseProductParams> = Kernels::new(HEADER, "sparse_add_carried", Packed::all)
            .assuming(|Packed { dtype, .. }| format!("sizeof(sparse::Summed<{dtype}>) == {}", sum_bytes(dtype)));
    }
}
