// Overlap-save in one pass over memory: a block of threads transforms some samples, multiplies by the filter's spectrum
// and transforms back. The filter of a real signal is real, so two of its blocks ride as the parts of a complex one.
//
// The samples are a matrix of ROWS x THREADS. Each thread transforms a column. Each row is then a square of
// SIDE x SIDE, whose columns and rows half a warp transforms. That leaves the frequencies out of order, which the way
// back undoes.
#pragma once
#include "fft/declared.cuh"
#include "fft/registers.cuh"
#include "walk.cuh"

namespace cuarray {

template <class T> struct ConvolveParams { FIELDS(ConvolveParams); };

static_assert(SIDE * SIDE == THREADS && ROWS * THREADS == BLOCK_SAMPLES && ROW_PITCH == SIDE * (SIDE + 1));

// The positions of a block that are among the `count` from `first` on.
struct Inside {
    i32 first;
    u32 count;

    CUARRAY_INLINE Inside(i64 from, i64 to) {
        const auto clamped = [](i64 position) { return i32(position < 0 ? 0 : lesser<i64>(position, BLOCK_SAMPLES)); };
        first = clamped(from), count = to < from ? 0 : clamped(to) - first;
    }

    // This thread's position in a row.
    CUARRAY_INLINE bool has(int row) const { return u32(threadIdx.x - first + row * THREADS) < count; }
};

// Takes a row's square to its frequencies, multiplies, and takes it back. A gap after each SIDE keeps banks apart.
CUARRAY_INLINE void filter_square(c32* square, const c32* spectrum, const c32* twiddles) {
    const u32 own = threadIdx.x % SIDE;
    c32 *const column = square + own, *const row = square + own * (SIDE + 1);
    c32 values[SIDE], transformed[SIDE];
#pragma unroll
    for (int k = 0; k < SIDE; ++k) values[k] = column[k * (SIDE + 1)];
    transform<SIDE, -1>(values, transformed);
#pragma unroll
    for (int k = 0; k < SIDE; ++k) {
        column[k * (SIDE + 1)] = k == 0 ? transformed[0] : times(transformed[k], twiddles[k]);
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < SIDE; ++k) values[k] = row[k];
    transform<SIDE, -1>(values, transformed);
#pragma unroll
    for (int k = 0; k < SIDE; ++k) values[k] = times(transformed[k], spectrum[k * SIDE + own]);
    transform<SIDE, 1>(values, transformed);
#pragma unroll
    for (int k = 0; k < SIDE; ++k) row[k] = transformed[k];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < SIDE; ++k) {
        values[k] = k == 0 ? column[0] : times_conjugate(column[k * (SIDE + 1)], twiddles[k]);
    }
    transform<SIDE, 1>(values, transformed);
#pragma unroll
    for (int k = 0; k < SIDE; ++k) column[k * (SIDE + 1)] = transformed[k];
}

template <class T> CUARRAY_INLINE void convolve_blocks(const ConvolveParams<T>& p) {
    constexpr int RIDERS = is_complex<T> ? 1 : 2;
    extern __shared__ __align__(16) char shared[];
    c32 *const matrix = reinterpret_cast<c32*>(shared), *const column = matrix + threadIdx.x + threadIdx.x / SIDE;
    const i32 step = BLOCK_SAMPLES - p.overlap;
    u32 line = blockIdx.x;
    const i64 first_result = i64(p.blocks_in_line.take_remainder(line)) * RIDERS * step;
    char* at[2];
    p.walk.locate(line, at);
    p.lookahead.fetch();
    wait_for_turn();

    c32 values[ROWS], transformed[ROWS], twiddles[ROWS];
#pragma unroll
    for (int rider = 0; rider < RIDERS; ++rider) {
        const i64 start = first_result + rider * step - p.zeros;
        const Inside inside(-start, p.input_length - start);
        const T* const samples = reinterpret_cast<const T*>(at[1]) + start + threadIdx.x;
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            const T sample = inside.has(row) ? samples[row * THREADS] : T{};
            if constexpr (is_complex<T>) values[row] = sample;
            else (rider == 0 ? values[row].re : values[row].im) = sample;
        }
    }
    transform<ROWS, -1>(values, transformed);
    powers_of_root<ROWS>(threadIdx.x * (-2.0f / BLOCK_SAMPLES), twiddles);
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        column[row * ROW_PITCH] = row == 0 ? transformed[0] : times(transformed[row], twiddles[row]);
    }
    powers_of_root<SIDE>(threadIdx.x % SIDE * (-2.0f / THREADS), twiddles);
    __syncthreads();
#pragma unroll 1
    for (u32 row = threadIdx.x / SIDE; row < ROWS; row += THREADS / SIDE) {
        filter_square(matrix + row * ROW_PITCH, reinterpret_cast<const c32*>(p.spectrum) + row * THREADS, twiddles);
    }
    __syncthreads();
    // Computing these again is cheaper than the registers to keep them.
    powers_of_root<ROWS>(threadIdx.x * (2.0f / BLOCK_SAMPLES), twiddles);
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        values[row] = row == 0 ? column[0] : times(column[row * ROW_PITCH], twiddles[row]);
    }
    transform<ROWS, 1>(values, transformed);

    const f32 scale = *p.scale;
#pragma unroll
    for (int rider = 0; rider < RIDERS; ++rider) {
        const i64 start = first_result + rider * step - p.overlap;
        const Inside inside(p.overlap, p.output_length - start);
        T* const results = reinterpret_cast<T*>(at[0]) + start + threadIdx.x;
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            if (!inside.has(row)) continue;
            if constexpr (is_complex<T>) results[row * THREADS] = transformed[row] * scale;
            else results[row * THREADS] = (rider == 0 ? transformed[row].re : transformed[row].im) * scale;
        }
    }
}

}  // namespace cuarray
