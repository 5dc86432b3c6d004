// Adds up the `f32` sums of a product's chunks, applies its epilogue and rounds to a half. A reduction and a map would
// take two launches.
#pragma once
#include "collective.cuh"
#include "matmul/sum.cuh"
#include "rare_functors.cuh"

namespace cuarray {

struct ChunksParams { FIELDS(ChunksParams); };

template <class T> CUARRAY_INLINE void add_chunks(const ChunksParams& p) {
    const u32 across = THREADS >> p.lane_bits, lane = (threadIdx.x << p.lane_bits) / THREADS;
    const u32 item = blockIdx.x * across + (threadIdx.x & (across - 1)), result = lesser(item, p.results.count - 1);
    char* at[1 + MAX_ADDENDS];
    p.results.locate(result, at);
    wait_for_turn();

    f32 sum = 0;
#pragma unroll 8
    for (u32 chunk = lane; chunk < p.chunks; chunk += 1 << p.lane_bits) {
        sum += p.sums[u64(chunk) * p.results.count + result];
    }
    sum = merge_apart(sum, across, Plus{});
    if (lane != 0 || item != result) return;
    sum = p.epilogue.scaled(sum);
#pragma unroll
    for (int addend = 0; addend < MAX_ADDENDS; ++addend) {
        if (addend >= p.epilogue.addends) break;
        sum = p.epilogue.added(sum, addend, wide(*reinterpret_cast<const T*>(at[1 + addend])));
    }
    *reinterpret_cast<T*>(at[0]) = cast<T>(p.has_gelu ? ops::gelu_tanh(sum) : p.epilogue.activated(sum));
}

}  // namespace cuarray
