// Elementwise kernel: each thread takes packs of consecutive positions, in the outputs' order.
#pragma once
#include "body.cuh"

namespace cuarray {

template <class B> struct MapParams {
    Settings<B::SCALARS> settings;
    Walk<B::COUNT, B::RANK> walk;
};

template <class B> CUARRAY_INLINE void load_inputs(const MapParams<B>& p, u32 first, Packs<B>& packs) {
    constexpr int V = B::LANES;
    const u64 modes = B::modes(p.settings);
    const bool whole = first + V <= p.walk.count;
    const auto needs_address = [&](Mode mode) { return mode != SCALAR && !(mode == DENSE && whole); };
    bool any = false;
    EACH_INPUT({
        if (mode == SCALAR) packs.of[I] = scalar_input<B, I>(p.settings);
        else if (mode == DENSE && whole) packs.of[I] = load<W * V>(p.walk.start[I] + u64(first) * W);
        else any = true;
    });
    if (!any) return;

    char* at[B::COUNT];
    const i32 column = p.walk.locate(first, at);
    const Room room{column, i32(p.walk.axis[0].length.value) - column};
    if (room.ahead >= V) {
        EACH_INPUT(if (needs_address(mode)) packs.of[I] = load_run<W, V>(at[I], p.walk.axis[0].stride[I], mode, room));
        return;
    }
    // The pack runs past the end of its row.
    EACH_INPUT(if (needs_address(mode)) packs.of[I] = Pack{});
#pragma unroll 1
    for (u32 index = first; index < first + V; ++index) {
        p.walk.locate(lesser(index, p.walk.count - 1), at);
        EACH_INPUT(if (needs_address(mode)) push<W, V>(packs.of[I], load<W>(at[I])));
    }
}

template <class B> CUARRAY_INLINE void store_outputs(const MapParams<B>& p, u32 first, Packs<B>& packs) {
    constexpr int V = B::LANES;
    const u64 modes = B::modes(p.settings);
    bool dense = first + V <= p.walk.count;
    EACH_OUTPUT(dense &= mode == DENSE);
    if (dense) {
        EACH_OUTPUT(store<W * V>(p.walk.start[I] + u64(first) * W, packs.of[I]));
        return;
    }
    char* at[B::COUNT];
    if (p.walk.locate(first, at) + V <= p.walk.axis[0].length.value) {
        EACH_OUTPUT(store_run<W, V>(at[I], p.walk.axis[0].stride[I], V, packs.of[I]));
        return;
    }
#pragma unroll 1
    for (u32 index = first; index < lesser(first + V, p.walk.count); ++index) {
        p.walk.locate(index, at);
        EACH_OUTPUT(store<W>(at[I], pop<W, V>(packs.of[I])));
    }
}

template <class B> CUARRAY_INLINE void map(const MapParams<B>& p) {
    static_assert(B::DEPTH <= 2);
    constexpr u32 STEP = THREADS * B::LANES;
    u32 first = blockIdx.x * (B::DEPTH * STEP) + threadIdx.x * B::LANES;
    const bool is_idle = first >= p.walk.count, has_second = B::DEPTH == 2 && first + STEP < p.walk.count;
    wait_for_turn();
    if (is_idle) return;

    // A second pack keeps enough bytes in flight where there is one input; the loop keeps the functor's code single.
    Packs<B> packs, second;
    load_inputs(p, first, packs);
    if (has_second) load_inputs(p, first + STEP, second);
#pragma unroll 1
    for (bool again = has_second;; again = false, first += STEP, packs = second) {
        B::template apply<B::LANES>(p.settings, packs.of);
        store_outputs(p, first, packs);
        if (!again) break;
    }
}

}  // namespace cuarray
