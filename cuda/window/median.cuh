// Medians by networks of comparisons.
//
// A window's columns are sorted, and then its rows. Most places of the result have too many elements on one side to
// hold the median, and only the others are sorted again. The compiler computes once what neighbouring windows share,
// and drops each comparison that the median does not depend on. NaN wins every comparison, and so reaches the median.
#pragma once
#include "window/patch.cuh"

namespace cuarray::filters {

template <class V> CUARRAY_INLINE void put_in_order(V& a, V& b) {
    const V low = least(a, b);
    b = greatest(a, b), a = low;
}

// Batcher's odd-even merge sort of SIZE places from FIRST on. SIZE is a power of two; places past N count as infinite.
template <int FIRST, int SIZE, int GAP, class V, int N> CUARRAY_INLINE void merge_halves(V (&x)[N]) {
    if constexpr (FIRST + GAP >= N) {
    } else if constexpr (2 * GAP >= SIZE) {
        put_in_order(x[FIRST], x[FIRST + GAP]);
    } else {
        merge_halves<FIRST, SIZE, 2 * GAP>(x);
        merge_halves<FIRST + GAP, SIZE, 2 * GAP>(x);
        constexpr int END = FIRST + SIZE < N ? FIRST + SIZE : N;
#pragma unroll
        for (int i = FIRST + 2 * GAP; i < END; i += 2 * GAP) put_in_order(x[i - GAP], x[i]);
    }
}

template <int FIRST = 0, int SIZE = 128, class V, int N> CUARRAY_INLINE void sort_registers(V (&x)[N]) {
    static_assert(N <= 128);
    if constexpr (SIZE > 1) {
        sort_registers<FIRST, SIZE / 2>(x);
        if constexpr (FIRST + SIZE / 2 < N) {
            sort_registers<FIRST + SIZE / 2, SIZE / 2>(x);
            merge_halves<FIRST, SIZE, 1>(x);
        }
    }
}

// The places of a matrix whose rows and columns are sorted.
template <int ROWS, int COLUMNS> struct SortedMatrix {
    static constexpr int TAPS = ROWS * COLUMNS, RANK = TAPS / 2;

    __host__ __device__ static constexpr bool is_low(int k, int l) { return (ROWS - k) * (COLUMNS - l) > TAPS - RANK; }
    __host__ __device__ static constexpr bool is_high(int k, int l) { return (k + 1) * (l + 1) > RANK + 1; }

    __host__ __device__ static constexpr int count(bool low) {
        int count = 0;
        for (int i = 0; i < TAPS; ++i)
            count += low ? is_low(i / COLUMNS, i % COLUMNS) : is_high(i / COLUMNS, i % COLUMNS);
        return count;
    }
};

// An order of a window's taps in which it starts as its neighbour does, so that the two share their first comparisons.
CUARRAY_INLINE int shared_first(int tap, int taps, int window) { return (tap + 1 - window % 2) % taps; }

template <class S> CUARRAY_INLINE void find_medians(Patch<S>& patch, const typename S::Element* corner) {
    using Value = typename S::Value;
    using Matrix = SortedMatrix<S::TAPS_DOWN, S::TAPS_ACROSS>;
    constexpr int ROWS = S::TAPS_DOWN, COLUMNS = S::TAPS_ACROSS, WIDTH = S::VALUES + (COLUMNS - 1) * S::CHANNELS;
    constexpr int LOW = Matrix::count(true), CANDIDATES = Matrix::TAPS - LOW - Matrix::count(false);
    Value x[S::DEPTH + ROWS - 1][WIDTH];
#pragma unroll
    for (int row = 0; row < S::DEPTH + ROWS - 1; ++row) {
        const Segment<S, COLUMNS> segment(corner + row * S::PITCH);
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) x[row][c] = segment[c];
    }
#pragma unroll
    for (int i = 0; i < S::DEPTH; ++i) {
        Value columns[WIDTH][ROWS];
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) {
#pragma unroll
            for (int k = 0; k < ROWS; ++k) columns[c][k] = x[i + shared_first(k, ROWS, i)][c];
            sort_registers(columns[c]);
        }
#pragma unroll
        for (int j = 0; j < S::VALUES; ++j) {
            Value candidates[CANDIDATES];
            int count = 0;
#pragma unroll
            for (int k = 0; k < ROWS; ++k) {
                Value row[COLUMNS];
#pragma unroll
                for (int l = 0; l < COLUMNS; ++l) {
                    row[l] = columns[j + shared_first(l, COLUMNS, j / S::CHANNELS) * S::CHANNELS][k];
                }
                sort_registers(row);
#pragma unroll
                for (int l = 0; l < COLUMNS; ++l) {
                    if (!Matrix::is_low(k, l) && !Matrix::is_high(k, l)) candidates[count++] = row[l];
                }
            }
            sort_registers(candidates);
            patch.values[i][j] = candidates[Matrix::RANK - LOW];
        }
    }
}

}  // namespace cuarray::filters
