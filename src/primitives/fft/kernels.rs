//! The kernels that prepare a spectrum for cuFFT, and that convolve without it.

use super::*;

declare! {
    constants {
        /// See `convolve.cuh`.
        ROWS = 32;
        SIDE = 16;
        ROW_PITCH = SIDE * (SIDE + 1);
        BLOCK_SAMPLES = ROWS * SIDE * SIDE;
    }
    structs {
        /// The operands are the output and the input.
        ConvolveParams<T> {
            /// Complex. Element `[row][k][j]` is frequency `row + ROWS (j + SIDE k)`.
            spectrum: *const RealT,
            scale: *const RealT,
            input_length: i64,
            output_length: i64,
            /// Those before the input, in a line's first block.
            zeros: i64,
            /// The results at a block's start that are dropped.
            overlap: i32,
            /// Of threads.
            blocks_in_line: Divisor,
            lookahead: Lookahead,
            walk: Walk<2>,
        }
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
        CONVOLVE<DType, ConvolveParams> =
            Kernels::new("fft/convolve.cuh", "convolve_blocks", || vec![DType::F32, DType::C32])
                .occupancy(|_| Occupancy::Blocks(2))
                .taking_all_shared_memory();
        HERMITIAN<DType, HermitianParams> = Kernels::new("fft/hermitian.cuh", "hermitian", || types(DType::is_complex));
    }
}
