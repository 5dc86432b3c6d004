// Elementwise kernel: each thread takes packs of consecutive positions, in the outputs' order.
#pragma once
#include "body.cuh"

namespace cuarray {

template <class B> struct MapParams {
    Settings<B::SCALARS> settings;
    Walk<B::COUNT, B::RANK> walk;
};

// Loads `count` positions from `first` on; the other lanes are arbitrary.
template <class B> CUARRAY_INLINE void load_inputs(const MapParams<B>& p, u32 first, i32 count, Packs<B>& packs) {
    constexpr int V = B::LANES;
    const u64 modes = B::modes(p.settings);
    bool any = false;
    EACH_INPUT({
        if (mode == SCALAR) packs.of[I] = scalar_input<B, I>(p.settings);
        else if (mode == DENSE) packs.of[I] = load_run<W, V>(p.walk.start[I] + u64(first) * W, W, DENSE, {0, count});
        else any = true;
    });
    if (!any) return;

    const auto needs_address = [](Mode mode) { return mode != SCALAR && mode != DENSE; };
    const auto& along = p.walk.axis[0];
    char* at[B::COUNT];
    const i32 column = p.walk.locate(first, at), length = along.length.value;
    if (column + count <= length || V == 1 || B::RANK == 1) {
        EACH_INPUT(if (needs_address(mode)) packs.of[I] = load_run<W, V>(at[I], along.stride[I], mode, {column, length - column}));
    } else if constexpr (V > 1 && B::RANK > 1) {
        // The pack runs on into the next rows.
        EACH_INPUT(if (needs_address(mode)) packs.of[I] = Pack{});
        const auto& down = p.walk.axis[1];
        u32 row = first;
        along.length.take_remainder(row);
        if (B::RANK == 2 || (down.length.value - down.length.take_remainder(row)) * length >= column + count) {
            EACH_INPUT(if (needs_address(mode)) {
                const i64 to_next_row = down.stride[I] - (length - 1) * along.stride[I];
                i32 left = length - column;
                _Pragma("unroll") for (int lane = 0; lane < V; ++lane) {
                    if (lane < count) insert<W>(packs.of[I], lane, load<W>(at[I]));
                    at[I] += left == 1 ? to_next_row : along.stride[I];
                    left = left == 1 ? length : left - 1;
                }
            });
            return;
        }
#pragma unroll 1
        for (i32 lane = 0; lane < V; ++lane) {
            p.walk.locate(first + lesser(lane, count - 1), at);
            EACH_INPUT(if (needs_address(mode)) push<W, V>(packs.of[I], load<W>(at[I])));
        }
    }
}

template <class B> CUARRAY_INLINE void store_outputs(const MapParams<B>& p, u32 first, i32 count, Packs<B>& packs) {
    constexpr int V = B::LANES;
    const u64 modes = B::modes(p.settings);
    bool dense = true;
    EACH_OUTPUT(dense &= mode == DENSE);
    if (dense) {
        EACH_OUTPUT(store_run<W, V>(p.walk.start[I] + u64(first) * W, W, count, packs.of[I]));
        return;
    }
    char* at[B::COUNT];
    if (p.walk.locate(first, at) + count <= p.walk.axis[0].length.value) {
        EACH_OUTPUT(store_run<W, V>(at[I], p.walk.axis[0].stride[I], count, packs.of[I]));
        return;
    }
#pragma unroll 1
    for (u32 index = first; index < first + count; ++index) {
        p.walk.locate(index, at);
        EACH_OUTPUT(store<W>(at[I], pop<W, V>(packs.of[I])));
    }
}

template <class B> struct FlatParams {
    // More than one where each row has packs of its own, which follow the first output's alignment.
    Divisor row_packs;
    MapParams<B> map;
};

template <class B> CUARRAY_INLINE void map(const FlatParams<B>& flat) {
    static_assert(B::DEPTH <= 2);
    constexpr int V = B::LANES;
    const MapParams<B>& p = flat.map;
    struct Share { u32 first; i32 count; };
    const auto share_of = [&](u32 pack) -> Share {
        if (Mode(B::modes(p.settings) & 7) != UNIT || flat.row_packs.value == 1) return {pack * V, lesser<i32>(p.walk.count - pack * V, V)};
        const u32 position = flat.row_packs.take_remainder(pack) * V, length = p.walk.axis[0].length.value;
        if (pack * length >= p.walk.count) return {0, 0};
        char* row[B::COUNT];
        p.walk.locate(pack * length, row);
        const Span<B::width(0), V> span(position, row[0], length);
        return {pack * length + span.first, span.count};
    };
    const u32 pack = blockIdx.x * (B::DEPTH * THREADS) + threadIdx.x;
    Share share = share_of(pack), next = B::DEPTH == 2 ? share_of(pack + THREADS) : Share{0, 0};
    wait_for_turn();

    // A second pack keeps enough bytes in flight where there is one input; the loop keeps the functor's code single.
    Packs<B> packs, second;
    if (share.count > 0) load_inputs(p, share.first, share.count, packs);
    if (next.count > 0) load_inputs(p, next.first, next.count, second);
#pragma unroll 1
    for (;; share = next, next.count = 0, packs = second) {
        if (share.count > 0) {
            B::template apply<V>(p.settings, packs.of);
            store_outputs(p, share.first, share.count, packs);
        }
        if (next.count <= 0) break;
    }
}

}  // namespace cuarray
