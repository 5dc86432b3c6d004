// Samples for a view that is not contiguous. A block draws each brick's in row-major order, which is that of the
// counters, and writes them in the order of the view's memory.
#pragma once
#include "bricks/bricks.cuh"
#include "random/random.cuh"

namespace cuarray {

struct ViewParams { FIELDS(ViewParams); };

template <class S> CUARRAY_INLINE void random_view(const ViewParams& p) {
    constexpr int V = S::V, W = S::W, WORD = W < 4 ? 4 : W, NUMBERS = 1;
    __shared__ __align__(16) char samples[padded_slot(VIEW_DEPTH * THREADS) * WORD];
    const Places<2, VIEW_DEPTH> places(p.bricks, p.walk, p.bricks.write_order);
    wait_for_turn();
    const u64 first_counter = p.random.first_counter();

#pragma unroll 1
    for (u32 number = blockIdx.x; number < p.bricks.count; number += gridDim.x) {
        const Brick<2> brick(p.bricks, p.walk, number);
#pragma unroll 1
        for (u32 draw = threadIdx.x; draw < p.runs.count * p.run_counters.value; draw += THREADS) {
            u32 run = draw;
            const u32 counter = p.run_counters.take_remainder(run);
            char* offset[1];
            p.runs.locate(run, offset);
            const u64 start = reinterpret_cast<u64>(brick.corner[NUMBERS]) + u32(reinterpret_cast<u64>(offset[0]));
            Pack drawn{};
            S::sample(p.random, philox(p.random, first_counter + start / V + counter), drawn);
            // A run may begin and end among a counter's samples.
            const u32 first = counter * V - u32(start % V);
#pragma unroll
            for (int e = 0; e < V; ++e) {
                char* slot = samples + padded_slot(run * p.run_length + first + e) * WORD;
                if (first + e < p.run_length) store<WORD>(slot, extract<W>(drawn, e));
            }
        }
        __syncthreads();
        const u32 inside = places.inside(brick);
#pragma unroll
        for (int k = 0; k < VIEW_DEPTH; ++k) {
            const Pack sample = load<WORD>(samples + places.slot[k] * WORD);
            if (inside >> k & 1) store<W>(brick.at(0, places.offset[0][k]), sample);
        }
        __syncthreads();
    }
}

}  // namespace cuarray
