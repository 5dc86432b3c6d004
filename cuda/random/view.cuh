// Samples for a view that is not contiguous. A block draws each brick's in row-major order, which is that of the
// counters, and writes them in the order of the view's memory.
#pragma once
#include "bricks/bricks.cuh"
#include "random/random.cuh"

namespace cuarray {

struct ViewParams { FIELDS(ViewParams); };

// The bytes that a sample takes in shared memory.
template <class S> constexpr int SLOT_BYTES = S::W < 4 ? 4 : S::W;

// Puts the samples of each run in their padded slots. The brick's first has the number `corner`.
template <class S> CUARRAY_INLINE void draw_runs(const ViewParams& p, u64 first_counter, u64 corner, char* samples) {
    constexpr int V = S::V, WORD = SLOT_BYTES<S>;
#pragma unroll 1
    for (u32 draw = threadIdx.x; draw < p.runs.count * p.run_counters.value; draw += THREADS) {
        u32 run = draw;
        const u32 counter = p.run_counters.take_remainder(run);
        char* offset[1];
        p.runs.locate(run, offset);
        const u64 start = corner + u32(reinterpret_cast<u64>(offset[0]));
        Pack drawn{};
        S::sample(p.random, philox(p.random, first_counter + start / V + counter), drawn);
        // A run may begin and end among a counter's samples.
        const u32 first = counter * V - u32(start % V);
#pragma unroll
        for (int e = 0; e < V; ++e) {
            char* slot = samples + padded_slot(run * p.run_length + first + e) * WORD;
            if (first + e < p.run_length) store<WORD>(slot, extract<S::W>(drawn, e));
        }
    }
}

// A brick that is in order needs no padding, so each counter's samples stay together.
template <class S> CUARRAY_INLINE void draw_in_order(const ViewParams& p, u64 first_counter, char* samples) {
    constexpr int V = S::V, WORD = SLOT_BYTES<S>;
#pragma unroll 1
    for (u32 draw = threadIdx.x; draw < p.run_counters.value; draw += THREADS) {
        Pack drawn{}, slots{};
        S::sample(p.random, philox(p.random, first_counter + draw), drawn);
#pragma unroll
        for (int e = 0; e < V; ++e) insert<WORD>(slots, e, extract<S::W>(drawn, e));
        store<V * WORD>(samples + draw * (V * WORD), slots);
    }
}

template <class S> CUARRAY_INLINE void random_view(const ViewParams& p) {
    constexpr int V = S::V, W = S::W, WORD = SLOT_BYTES<S>, NUMBERS = 1;
    __shared__ __align__(16) char samples[padded_slot(VIEW_DEPTH * THREADS) * WORD];
    Places<2, VIEW_DEPTH> places(p.bricks, p.walk, p.bricks.write_order);
    if (p.is_in_order) {
#pragma unroll
        for (u32& slot : places.slot) slot = unpadded_slot(slot);
    }
    wait_for_turn();
    const u64 first_counter = p.random.first_counter();

#pragma unroll 1
    for (u32 number = blockIdx.x; number < p.bricks.count; number += gridDim.x) {
        const Brick<2> brick(p.bricks, p.walk, number);
        const u64 corner = reinterpret_cast<u64>(brick.corner[NUMBERS]);
        if (p.is_in_order) draw_in_order<S>(p, first_counter + corner / V, samples);
        else draw_runs<S>(p, first_counter, corner, samples);
        __syncthreads();
        const char* first = samples + (p.is_in_order ? u32(corner % V) * WORD : 0);
        Pack own[VIEW_DEPTH];
#pragma unroll
        for (int k = 0; k < VIEW_DEPTH; ++k) own[k] = load<WORD>(first + places.slot[k] * WORD);
        // The stores come after this, so that some warps draw while others wait for memory.
        __syncthreads();
        const u32 inside = places.inside(brick);
#pragma unroll
        for (int k = 0; k < VIEW_DEPTH; ++k) {
            if (inside >> k & 1) store<W>(brick.at(0, places.offset[0][k]), own[k]);
        }
    }
}

}  // namespace cuarray
