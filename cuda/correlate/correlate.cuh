// Unpadded two-dimensional correlation.
#pragma once
#include "correlate/declared.cuh"
#include "functors.cuh"
#include "walk.cuh"

namespace cuarray {

struct CorrelateParams { FIELDS(CorrelateParams); };

// T is unsigned, a float or complex. Each filter element that a thread loads serves all of its outputs.
template <class T> CUARRAY_INLINE void correlate(const CorrelateParams& p) {
    using Sum = Choose<is_integer<T>, Wrapping<T>, Wide<T>>;
    const auto read = [](const char* at) { return cast<Sum>(*reinterpret_cast<const T*>(at)); };
    const u32 first = blockIdx.x * (CORRELATE_DEPTH * blockDim.x) + threadIdx.x;
    char* at[CORRELATE_DEPTH][2];
#pragma unroll
    for (int i = 0; i < CORRELATE_DEPTH; ++i) p.walk.locate(lesser(first + i * blockDim.x, p.walk.count - 1), at[i]);
    wait_for_turn();

    Sum sums[CORRELATE_DEPTH] = {};
#pragma unroll 1
    for (i64 row = 0; row < p.window_rows.length; ++row) {
        Sum row_sums[CORRELATE_DEPTH] = {};
        const char* weight_at = p.filter + row * p.window_rows.stride[1];
        i64 offset = row * p.window_rows.stride[0];
#pragma unroll 4
        for (i64 column = 0; column < p.window_columns.length; ++column) {
            const Sum weight = ops::conj(read(weight_at));
#pragma unroll
            for (int i = 0; i < CORRELATE_DEPTH; ++i) row_sums[i] = ops::mul_add(read(at[i][1] + offset), weight, row_sums[i]);
            offset += p.window_columns.stride[0];
            weight_at += p.window_columns.stride[1];
        }
#pragma unroll
        for (int i = 0; i < CORRELATE_DEPTH; ++i) sums[i] = sums[i] + row_sums[i];
    }
#pragma unroll
    for (int i = 0; i < CORRELATE_DEPTH; ++i) {
        if (first + i * blockDim.x < p.walk.count) *reinterpret_cast<T*>(at[i][0]) = cast<T>(sums[i]);
    }
}

}  // namespace cuarray
