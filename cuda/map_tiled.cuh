// Elementwise kernel for transposed inputs. The outputs are contiguous along axis 0 and the staged
// inputs along axis 1; those pass through shared memory, so that both sides move whole sectors.
#pragma once
#include "map.cuh"

namespace cuarray {

// A square of W-byte elements in shared memory, padded so that a column of packs spreads over the banks.
template <int W, int EDGE, int V> struct Tile {
    static constexpr int ALIGNMENT = W < 4 ? 4 : W, PITCH = EDGE * W + ALIGNMENT;
    static constexpr int BYTES = (EDGE * PITCH + EDGE / V * ALIGNMENT + 15) / 16 * 16;
    char* memory;

    CUARRAY_INLINE char* at(int row, int column) const { return memory + row * PITCH + row / V * ALIGNMENT + column * W; }

    CUARRAY_INLINE void write(int row, int column, const Pack& p) const {
#pragma unroll
        for (int i = 0; i < 16 / ALIGNMENT; ++i) store<ALIGNMENT>(at(row, column) + i * ALIGNMENT, extract<ALIGNMENT>(p, i));
    }

    CUARRAY_INLINE Pack read_down(int row, int column) const {
        const char* top = at(row, column);
        Pack p{};
#pragma unroll
        for (int lane = 0; lane < V; ++lane) insert<W>(p, lane, load<W>(top + lane * PITCH));
        return p;
    }

    // Row r comes from `source + r * stride`; `room` is that of the first column.
    CUARRAY_INLINE void fill(const char* source, i64 stride, int rows, Room room) const {
        constexpr int LANES = 16 / W, ACROSS = EDGE / LANES, DOWN = THREADS / ACROSS, ROUNDS = (EDGE + DOWN - 1) / DOWN;
        const int column = threadIdx.x % ACROSS * LANES, top = threadIdx.x / ACROSS;
        source += top * stride + column * W;
        if (DOWN <= EDGE && rows >= EDGE && room.ahead >= EDGE && stride % 16 == 0 && is_aligned<16>(source)) {
            Pack packs[ROUNDS];
#pragma unroll
            for (int i = 0; i < ROUNDS; ++i) packs[i] = load<16>(source + i * DOWN * stride);
#pragma unroll
            for (int i = 0; i < ROUNDS; ++i) write(top + i * DOWN, column, packs[i]);
            return;
        }
#pragma unroll 1
        for (int row = top; row < lesser(rows, EDGE); row += DOWN, source += DOWN * stride) {
            write(row, column, load_run<W, LANES>(source, W, UNIT, {room.before + column, room.ahead - column}));
        }
    }
};

template <class B> struct TiledParams {
    Divisor tiles_across, tiles_down;
    MapParams<B> map;
};

template <class B> CUARRAY_INLINE void map_tiled(const TiledParams<B>& tiled) {
    constexpr int V = B::LANES, EDGE = V == 16 ? 128 : V >= 4 ? 64 : 32, ACROSS = EDGE / V, DOWN = THREADS / ACROSS;
    extern __shared__ __align__(16) char shared[];
    const MapParams<B>& p = tiled.map;
    const u64 modes = B::modes(p.settings);
    const auto &x_axis = p.walk.axis[0], &y_axis = p.walk.axis[1];

    u32 batch = blockIdx.x;
    const i32 left = tiled.tiles_across.take_remainder(batch) * EDGE, top = tiled.tiles_down.take_remainder(batch) * EDGE;
    const i32 width = x_axis.length.value - left, height = y_axis.length.value - top;
    char *corner[B::COUNT], *tile[B::COUNT];
    p.walk.locate(batch, corner, 2);
    EACH_OPERAND(0, B::COUNT, corner[I] += left * x_axis.stride[I] + top * y_axis.stride[I]);
    wait_for_turn();

    char* unused = shared;
    EACH_INPUT(if (mode == STAGED) {
        tile[I] = unused;
        unused += Tile<W, EDGE, V>::BYTES;
        Tile<W, EDGE, V>{tile[I]}.fill(corner[I], x_axis.stride[I], width, {top, height});
    });
    __syncthreads();

    const i32 x = threadIdx.x % ACROSS * V;
    const Room room{left + x, width - x};
    if (room.ahead <= 0) return;
#pragma unroll 1
    for (i32 y = threadIdx.x / ACROSS; y < lesser(height, EDGE); y += DOWN) {
        const auto at = [&](int i) { return corner[i] + x * x_axis.stride[i] + y * y_axis.stride[i]; };
        Packs<B> packs;
        EACH_INPUT({
            if (mode == SCALAR) packs.of[I] = scalar_input<B, I>(p.settings);
            else if (mode == STAGED) packs.of[I] = Tile<W, EDGE, V>{tile[I]}.read_down(x, y);
            else packs.of[I] = load_run<W, V>(at(I), x_axis.stride[I], mode, room);
        });
        B::template apply<V>(p.settings, packs.of);
        EACH_OUTPUT(store_run<W, V>(at(I), x_axis.stride[I], room.ahead, packs.of[I]));
    }
}

}  // namespace cuarray
