// Several copies in one launch. Their blocks take turns, so that parts which share the destination's sectors fill them together.
#pragma once
#include "join/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct JoinPart { FIELDS(JoinPart); };
struct JoinParams { FIELDS(JoinParams); };

template <int W> CUARRAY_INLINE void copy_share(const JoinPart& part, u32 block) {
    const u32 end = lesser((block + 1) * part.share, part.walk.count), first = block * part.share + threadIdx.x;
    char* at[LOADS][2];
    Pack values[LOADS];
#pragma unroll
    for (int k = 0; k < LOADS; ++k) part.walk.locate(first + k * THREADS, at[k]);
    wait_for_turn();
#pragma unroll
    for (int k = 0; k < LOADS; ++k) values[k] = first + k * THREADS < end ? load<W>(at[k][1]) : Pack{};
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
        if (first + k * THREADS < end) store<W>(at[k][0], values[k]);
    }
}

CUARRAY_INLINE void join(const JoinParams& p) {
    u32 block = blockIdx.x;
    const JoinPart& part = p.parts[p.count.take_remainder(block)];
    switch (part.width) {
    case 1: return copy_share<1>(part, block);
    case 2: return copy_share<2>(part, block);
    case 4: return copy_share<4>(part, block);
    case 8: return copy_share<8>(part, block);
    default: return copy_share<16>(part, block);
    }
}

}  // namespace cuarray
