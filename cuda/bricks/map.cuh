// Elementwise kernel for layouts whose axes are too short for packs. A thread moves DEPTH single elements of each
// brick. The staged inputs are read in their own order, and pass through shared memory.
#pragma once
#include "body.cuh"
#include "bricks/bricks.cuh"

namespace cuarray {

template <class B> struct BrickParams { FIELDS(BrickParams); };

// The bytes of shared memory that the staged operands before END take for each element. Narrow ones take a word.
template <class B> __device__ constexpr int staged_bytes(int end) {
    int bytes = 0;
    for (int i = 0; i < end; ++i) bytes += (B::MODES >> 3 * i & 7) != STAGED ? 0 : B::width(i) < 4 ? 4 : B::width(i);
    return bytes;
}

template <class B> CUARRAY_INLINE void map_bricks(const BrickParams<B>& p) {
    constexpr int DEPTH = B::DEPTH, SLOTS = padded_slot(DEPTH * THREADS), STAGED_BYTES = staged_bytes<B>(B::COUNT);
    __shared__ __align__(16) char shared[SLOTS * STAGED_BYTES + 1];
    const Places<B::COUNT, DEPTH> reads(p.bricks, p.walk, p.bricks.read_order);
    const Places<B::COUNT, DEPTH> writes(p.bricks, p.walk, p.bricks.write_order);
    wait_for_turn();

#pragma unroll 1
    for (u32 number = blockIdx.x; number < p.bricks.count; number += gridDim.x) {
        const Brick<B::COUNT> brick(p.bricks, p.walk, number);
        const u32 is_read = reads.inside(brick), is_written = writes.inside(brick);
        Packs<B> packs[DEPTH] = {};
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) EACH_INPUT({
            const bool is_wanted = (mode == STAGED ? is_read : is_written) >> k & 1;
            if (is_wanted) packs[k].of[I] = load<W>(brick.at(I, (mode == STAGED ? reads : writes).offset[I][k]));
        });
        if (p.fetches_outputs) {
#pragma unroll
            for (int k = 0; k < DEPTH; ++k) {
                if (is_written >> k & 1) EACH_OUTPUT(prefetch(brick.at(I, writes.offset[I][k])));
            }
        }
        if constexpr (STAGED_BYTES > 0) {
            __syncthreads();
            EACH_INPUT(IF_MODE(STAGED) {
                constexpr int WORD = W < 4 ? 4 : W, START = SLOTS * staged_bytes<B>(I);
                char* own = shared + START + padded_slot(threadIdx.x) * WORD;
                _Pragma("unroll") for (int k = 0; k < DEPTH; ++k) {
                    store<WORD>(own + padded_slot(k * THREADS) * WORD, packs[k].of[I]);
                }
            });
            __syncthreads();
        }
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            EACH_INPUT(IF_MODE(STAGED) {
                constexpr int WORD = W < 4 ? 4 : W, START = SLOTS * staged_bytes<B>(I);
                packs[k].of[I] = load<WORD>(shared + START + writes.slot[k] * WORD);
            });
            B::template apply<1>(p.settings, packs[k].of);
            if (is_written >> k & 1) EACH_OUTPUT(store<W>(brick.at(I, writes.offset[I][k]), packs[k].of[I]));
        }
    }
}

}  // namespace cuarray
