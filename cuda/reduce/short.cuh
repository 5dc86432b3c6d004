// Reductions along a line too short to share: a block computes many whole lines as an elementwise
// kernel would, into shared memory, and then each thread reduces some of them.
#pragma once
#include "map/flat.cuh"
#include "reduce/reduce.cuh"

namespace cuarray {

template <class B> struct ShortParams { FIELDS(ShortParams); };

template <class R, class B> CUARRAY_INLINE void reduce_short(const ShortParams<B>& params) {
    using In = typename R::In;
    constexpr int V = B::LANES, W = sizeof(In);
    // Padded by 16 bytes in 128, so that lines of even length spread over the banks.
    __shared__ __align__(16) char values[SHORT_PACKS * THREADS * V * W / 8 * 9];
    const auto value = [&](u32 position) { return values + position * W + position * W / 128 * 16; };
    const MapParams<B>& p = params.map;
    const ReduceGeometry& g = params.geometry;
    const u32 begin = blockIdx.x * u32(g.chunk_length), length = p.walk.axis[0].length.value;
    const i32 count = lesser<u32>(g.chunk_length, p.walk.count - begin);
    wait_for_turn();

#pragma unroll 1
    for (i32 position = threadIdx.x * V; position < count; position += THREADS * V) {
        // A prebuilt body only passes its one input on.
        if (B::MODES == ANY_MODES && mode_of<B, 1>(p.settings) == DENSE && position + V <= count) {
            start_copy(value(position), p.walk.start[1] + u64(begin + position) * W);
            continue;
        }
        Packs<B> packs;
        load_inputs(p, begin + position, lesser(count - position, V), packs);
        B::template apply<V>(p.settings, packs.of);
        store<W * V>(value(position), packs.of[0]);
    }
    finish_copies();
    __syncthreads();

    const auto& down = p.walk.axis[B::RANK > 1];
    u32 number = begin;
    p.walk.axis[0].length.take_remainder(number);
#pragma unroll 1
    for (u32 line = threadIdx.x * length; line < count; line += THREADS * length, number += THREADS) {
        typename R::Partial total = R::identity();
        u32 done = 0;
        // `WIDE` elements at a time are read together.
        const auto add = [&](auto at_once, auto together) {
            constexpr int N = decltype(at_once)::value, WIDE = decltype(together)::value;
            In x[N];
#pragma unroll
            for (int i = 0; i < N; ++i) x[i] = get<In>(load<W * WIDE>(value(line + done + i / WIDE * WIDE)), i % WIDE);
            const auto index = [&](int i) { return i32(params.first_index) + i32(done + i) * i32(params.index_step); };
            total = R::merge(total, R::template fold<N>(x, index, params.output.options));
            done += N;
        };
        const auto add_all = [&](auto together) {
#pragma unroll 1
            while (done + 8 <= length) add(Index<8>{}, together);
            if (length & 4) add(Index<4>{}, together);
        };
        if (length % 4 == 0 && W <= 8) {
            add_all(Index<W <= 4 ? 4 : 16 / W>{});
        } else {
            add_all(Index<1>{});
            if (length & 2) add(Index<2>{}, Index<1>{});
            if (length & 1) add(Index<1>{}, Index<1>{});
        }
        char* at[B::COUNT];
        if (p.walk.rank == 2) at[0] = p.walk.start[0] + (number + threadIdx.x) * down.stride[0];
        else p.walk.locate(begin + line, at);
        write_result<R>(params.output, at[0], 0, total);
    }
}

}  // namespace cuarray
