//! The kernel that prepares a spectrum for cuFFT.

use super::*;

declare! {
    structs {
        HermitianParams<T> {
            /// Dense, and of shape `[batch, rows, columns, frequencies]`.
            spectrum: *mut T,
            /// The planes that hold their own mirror images, and the elements of all of them.
            planes: i64,
            count: i64,
            rows: i64,
            columns: i64,
            frequencies: i64,
        }
    }
    kernels {
        HERMITIAN<DType, HermitianParams> = Kernels::new("fft/hermitian.cuh", "hermitian", || types(DType::is_complex));
    }
}
