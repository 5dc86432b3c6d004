// Reductions along a line too short to share: a block computes many whole lines as an elementwise
// kernel would, into shared memory, and then each thread reduces some of them.
#pragma once
#include "map.cuh"
#include "reduce.cuh"

namespace cuarray {

constexpr int SHORT_PACKS = 4;

// The line is the walk's first axis, and a chunk is a block's positions.
template <class B> struct ShortParams {
    ReduceGeometry geometry;
    i64 first_index, index_step;
    MapParams<B> map;
};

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
    const u64 modes = B::modes(p.settings);
    wait_for_turn();

    EACH_INPUT(if (mode == DENSE) {
        const i32 ahead = THREADS * V + threadIdx.x * 64 / W;
        if (ahead < count) prefetch(p.walk.start[I] + u64(begin + ahead) * W);
    });
#pragma unroll 1
    for (i32 position = threadIdx.x * V; position < count; position += THREADS * V) {
        Packs<B> packs;
        load_inputs(p, begin + position, lesser(count - position, V), packs);
        B::template apply<V>(p.settings, packs.of);
        store<W * V>(value(position), packs.of[0]);
    }
    __syncthreads();

#pragma unroll 1
    for (u32 line = threadIdx.x * length; line < count; line += THREADS * length) {
        typename R::Partial total = R::identity();
        u32 done = 0;
        const auto add = [&](auto at_once) {
            constexpr int N = decltype(at_once)::value;
#pragma unroll 1
            for (; done + N <= length; done += N) {
                In x[N];
#pragma unroll
                for (int i = 0; i < N; ++i) x[i] = get<In>(load<W>(value(line + done + i)), 0);
                const auto index = [&](int i) { return params.first_index + (done + i) * params.index_step; };
                total = R::merge(total, R::template fold<N>(x, index, g.options));
            }
        };
        add(Index<8>{});
        add(Index<2>{});
        add(Index<1>{});
        char* at[B::COUNT];
        p.walk.locate(begin + line, at);
        write_result<R>(g, at[0], 0, total);
    }
}

}  // namespace cuarray
