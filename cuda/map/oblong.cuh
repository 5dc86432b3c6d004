// Elementwise kernel for the permutations that square tiles do not suit. The walk's leading axes form a matrix: the
// outputs run across it and the staged inputs down it, each along one axis or several. A block stages a tile of
// any proportions, and then visits it as the flat kernel would.
#pragma once
#include "map/flat.cuh"

namespace cuarray {

template <class B> struct OblongParams { FIELDS(OblongParams); };

template <class B> CUARRAY_INLINE void map_oblong(const OblongParams<B>& o) {
    constexpr int V = B::LANES;
    extern __shared__ __align__(16) char shared[];
    const MapParams<B>& p = o.map;
    u32 batch = blockIdx.x;
    const u32 left = o.tiles_across.take_remainder(batch) * o.width, top = o.tiles_down.take_remainder(batch) * o.height;
    const i32 width = lesser(o.across.value - left, o.width), height = lesser(o.down - top, o.height);
    const u32 origin = (batch * o.down + top) * o.across.value + left;
    char* corner[B::COUNT];
    p.walk.locate(origin, corner);
    const auto address = [&](int operand, u32 x, u32 y) {
        if (o.is_affine) return corner[operand] + x * p.walk.axis[0].stride[operand] + y * p.walk.axis[1].stride[operand];
        char* at[B::COUNT];
        p.walk.locate(origin + y * o.across.value + x, at);
        return at[operand];
    };
    const auto padded = [](u32 offset, int element) { return offset + offset / 128 * (element < 4 ? 4 : element); };
    o.lookahead.fetch();
    wait_for_turn();

    char *tile[B::COUNT], *unused = shared;
    EACH_INPUT(IF_MODE(STAGED) {
        constexpr int LANES = 16 / W, WORD = W < 4 ? 4 : W;
        tile[I] = unused;
        unused += o.tile_bytes;
        const i32 length = o.has_one_source ? (width - 1) * (o.pitch / W) + height : height;
        const u32 packs = o.source_packs.value * (o.has_one_source ? 1 : width);
        _Pragma("unroll 1") for (u32 pack = threadIdx.x; pack < packs; pack += THREADS) {
            u32 x = pack;
            const i32 y = o.source_packs.take_remainder(x) * LANES;
            if (y >= length) continue;
            const char* from = address(I, x, 0) + y * o.source_stride;
            const Room room{y, length - y};
            const Pack loaded = o.source_stride == W    ? load_run<W, LANES>(from, W, Known<UNIT>{}, room)
                                : o.source_stride == -W ? load_run<W, LANES>(from, -W, Known<REVERSED>{}, room)
                                                        : gather<W, LANES>(from, o.source_stride, room.ahead);
            char* to = tile[I] + padded(x * o.pitch + y * W, W);
            _Pragma("unroll") for (int i = 0; i < 16 / WORD; ++i) store<WORD>(to + i * WORD, extract<WORD>(loaded, i));
        }
    });
    __syncthreads();

#pragma unroll 1
    for (u32 pack = threadIdx.x; pack < o.row_packs.value * (o.is_one_row ? 1 : height); pack += THREADS) {
        u32 y = pack;
        const u32 position = o.row_packs.take_remainder(y) * V;
        const Span<B::width(0), V> span(position, o.is_skewed ? address(0, 0, y) : nullptr, o.is_one_row ? width * height : width);
        if (span.count <= 0) continue;
        const u32 first = origin + y * o.across.value + span.first;
        const u32 x = o.is_one_row ? o.across.take_remainder(y = span.first) : span.first;
        Packs<B> packs;
        load_inputs(p, first, span.count, packs);
        EACH_INPUT(IF_MODE(STAGED) {
            packs.of[I] = Pack{};
            u32 offset = x * o.pitch + y * W, in_row = width - x;
            if (in_row >= V) {
                _Pragma("unroll") for (int lane = 0; lane < V; ++lane, offset += o.pitch) insert<W>(packs.of[I], lane, load<W>(tile[I] + padded(offset, W)));
            } else {
                // Lanes past the tile's last row stay inside its memory, which has room for one more pack.
                _Pragma("unroll") for (int lane = 0; lane < V; ++lane) {
                    insert<W>(packs.of[I], lane, load<W>(tile[I] + padded(offset, W)));
                    offset += in_row == 1 ? W - (width - 1) * o.pitch : o.pitch;
                    in_row = in_row == 1 ? width : in_row - 1;
                }
            }
        });
        B::template apply<V>(p.settings, packs.of);
        if (mode_of<B, 0>(p.settings) == JOINED) EACH_OUTPUT(store_run<W, V>(address(I, x, y), W, span.count, packs.of[I]));
        else store_outputs(p, first, span.count, packs);
    }
}

}  // namespace cuarray
