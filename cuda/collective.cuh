// Values combined across the threads of a block, in a fixed order.
#pragma once
#include "types.cuh"

namespace cuarray {

template <class T> CUARRAY_INLINE T exchange(T value, int distance) {
    static_assert(sizeof(T) % 4 == 0);
    u32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (u32& word : words) word = __shfl_xor_sync(~0u, word, distance);
    memcpy(&value, words, sizeof(T));
    return value;
}

// Merges the values of the threads whose numbers differ only in the bits from `low` up to, not including,
// `high` (both powers of two), and gives each of them the result. Every thread of the block must call it.
template <int BLOCK, class T, class Merge> CUARRAY_INLINE T merge_threads(T value, u32 low, u32 high, Merge merge) {
#pragma unroll 1
    for (; low < lesser(high, 32u); low *= 2) value = merge(value, exchange(value, low));
    if (low >= high) return value;

    __shared__ T values[BLOCK];
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    const u32 first = threadIdx.x & ~(high - low);
    value = values[first];
#pragma unroll 1
    for (u32 other = low; other < high; other += low) value = merge(value, values[first + other]);
    return value;
}

template <int N, class T, class Merge> CUARRAY_INLINE T merge_pairwise(const T* values, Merge merge) {
    if constexpr (N == 1) return values[0];
    else return merge(merge_pairwise<N / 2>(values, merge), merge_pairwise<N - N / 2>(values + N / 2, merge));
}

}  // namespace cuarray
