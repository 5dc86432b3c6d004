// Elementwise kernel: each thread takes packs of consecutive positions, in the outputs' order.
#pragma once
#include "body.cuh"
#include "map/declared.cuh"

namespace cuarray {

template <class B> struct MapParams { FIELDS(MapParams); };

#define IF_ADDRESSED IF_MODE(UNIT, REVERSED, CONSTANT, STRIDED)

// For a pack that runs on into the next rows.
template <class B> CUARRAY_INLINE void load_across_rows(const MapParams<B>& p, u32 first, i32 count, i32 column, char* (&at)[B::COUNT], Packs<B>& packs) {
    constexpr int V = B::LANES;
    const auto &along = p.walk.axis[0], &down = p.walk.axis[1];
    const i32 length = along.length.value;
    EACH_INPUT(IF_ADDRESSED packs.of[I] = Pack{});
    if constexpr (B::RANK > 2) {
        u32 row = first;
        along.length.take_remainder(row);
        if ((down.length.value - down.length.take_remainder(row)) * length < column + count) {
#pragma unroll 1
            for (i32 lane = 0; lane < V; ++lane) {
                p.walk.locate(first + lesser(lane, count - 1), at);
                EACH_INPUT(IF_ADDRESSED push<W, V>(packs.of[I], load<W>(at[I])));
            }
            return;
        }
    }
    EACH_INPUT(IF_ADDRESSED {
        const i64 to_next_row = down.stride[I] - (length - 1) * along.stride[I];
        i32 left = length - column;
        _Pragma("unroll") for (int lane = 0; lane < V; ++lane) {
            if (lane < count) insert<W>(packs.of[I], lane, load<W>(at[I]));
            at[I] += left == 1 ? to_next_row : along.stride[I];
            left = left == 1 ? length : left - 1;
        }
    });
}

// Loads `count` positions from `first` on; the other lanes are arbitrary.
template <class B> CUARRAY_INLINE void load_inputs(const MapParams<B>& p, u32 first, i32 count, Packs<B>& packs) {
    constexpr int V = B::LANES;
    bool any = false;
    EACH_INPUT({
        IF_MODE(SCALAR) packs.of[I] = scalar_input<B, I>(p.settings);
        IF_MODE(DENSE) packs.of[I] = load_run<W, V>(p.walk.start[I] + u64(first) * W, W, Known<DENSE>{}, {0, count});
        IF_ADDRESSED any = true;
    });
    if constexpr (may_be_sparse<B, B::OUTPUTS, B::COUNT>) {
        if (!any) return;
        char* at[B::COUNT];
        const i32 column = p.walk.locate(first, at), length = p.walk.axis[0].length.value;
        if constexpr (V > 1 && B::RANK > 1) {
            if (column + count > length) return load_across_rows(p, first, count, column, at, packs);
        }
        EACH_INPUT(IF_ADDRESSED packs.of[I] = load_run<W, V>(at[I], p.walk.axis[0].stride[I], mode, {column, length - column}));
    }
}

template <class B> CUARRAY_INLINE void store_outputs(const MapParams<B>& p, u32 first, i32 count, Packs<B>& packs) {
    constexpr int V = B::LANES;
    if constexpr (may_be_sparse<B, 0, B::OUTPUTS>) {
        bool dense = true, joined = true;
        EACH_OUTPUT(dense &= mode == DENSE, joined &= mode == JOINED);
        if (!dense) {
            char* at[B::COUNT];
            if (p.walk.locate(first, at) + count <= p.walk.axis[0].length.value || joined) {
                EACH_OUTPUT(store_run<W, V>(at[I], p.walk.axis[0].stride[I], count, packs.of[I]));
                return;
            }
#pragma unroll 1
            for (u32 index = first; index < first + count; ++index) {
                p.walk.locate(index, at);
                EACH_OUTPUT(store<W>(at[I], pop<W, V>(packs.of[I])));
            }
            return;
        }
    }
    EACH_OUTPUT(store_run<W, V>(p.walk.start[I] + u64(first) * W, W, count, packs.of[I]));
}

// For a prebuilt kernel, in a third of the instructions: at most three axes, and no pack misaligned or across two rows.
template <class B> CUARRAY_INLINE void load_plainly(const MapParams<B>& p, u32 first, Packs<B>& packs) {
    constexpr int V = B::LANES;
    char* at[B::COUNT];
    EACH_INPUT(at[I] = p.walk.start[I]);
    if (p.walk.rank == 1) {
        EACH_INPUT(at[I] += u64(first) * u32(p.walk.axis[0].stride[I]));
    } else {
        const u32 column = p.walk.axis[0].length.take_remainder(first), row = p.walk.axis[1].length.take_remainder(first);
        EACH_INPUT(at[I] += u64(column) * u32(p.walk.axis[0].stride[I]) + row * p.walk.axis[1].stride[I] + first * p.walk.axis[2].stride[I]);
    }
    EACH_INPUT({
        packs.of[I] = scalar_input<B, I>(p.settings);
        if (mode <= UNIT) packs.of[I] = load<W * V>(at[I]);
        if (mode == CONSTANT) packs.of[I] = load<W>(at[I]);
    });
    EACH_INPUT(if (mode == CONSTANT) packs.of[I] = splat<W, V>(extract<W>(packs.of[I], 0)));
}

template <class B> struct FlatParams { FIELDS(FlatParams); };

template <class B> CUARRAY_INLINE void map_flat(const FlatParams<B>& flat) {
    static_assert(B::DEPTH <= 2);
    constexpr int V = B::LANES;
    const MapParams<B>& p = flat.map;
    struct Share { u32 first; i32 count; };
    const auto share_of = [&](u32 pack) -> Share {
        if constexpr (may_be_sparse<B, 0, 1>) {
            if (flat.row_packs.value > 1) {
                const u32 position = flat.row_packs.take_remainder(pack) * V, length = flat.row_length;
                if (pack * length >= p.walk.count) return {0, 0};
                char* row[B::COUNT];
                p.walk.locate(pack * length, row);
                const Span<B::width(0), V> span(position, row[0], length);
                return {pack * length + span.first, span.count};
            }
        }
        return {pack * V, lesser<i32>(p.walk.count - pack * V, V)};
    };
    const u32 pack = blockIdx.x * (B::DEPTH * THREADS) + threadIdx.x;
    Share share = share_of(pack), next = B::DEPTH == 2 ? share_of(pack + THREADS) : Share{0, 0};
    flat.lookahead.fetch();
    wait_for_turn();

    // A second pack keeps enough bytes in flight where there is one input; the loop keeps the functor's code single.
    Packs<B> packs, second;
    if (B::MODES == ANY_MODES && flat.is_plain && (B::DEPTH == 2 ? next : share).count == V) {
        if constexpr (B::MODES == ANY_MODES) {
            load_plainly(p, share.first, packs);
            if (B::DEPTH == 2) load_plainly(p, next.first, second);
        }
    } else {
        if (share.count > 0) load_inputs(p, share.first, share.count, packs);
        if constexpr (B::DEPTH == 2) {
            if (next.count > 0) load_inputs(p, next.first, next.count, second);
        }
    }
#pragma unroll 1
    for (;; share = next, next.count = 0, packs = second) {
        if (share.count > 0) {
            B::template apply<V>(p.settings, packs.of);
            store_outputs(p, share.first, share.count, packs);
        }
        if (B::DEPTH == 1 || next.count <= 0) break;
    }
}

}  // namespace cuarray
