// Thin products whose operands lie in whole, aligned packs, in a fraction of the instructions of cuda/matmul/thin.cuh.
#pragma once
#include "matmul/thin.cuh"

namespace cuarray {

// Each thread takes the whole depth, and c, a and b are row-major. The batch has at most one axis.
template <class T, int ROWS, int V, bool HAS_EPILOGUE = false> CUARRAY_INLINE void product_even(const ThinParams& p) {
    constexpr int BYTES = sizeof(T) * V;
    u32 item = blockIdx.x * THREADS + threadIdx.x;
    const bool is_active = item < p.items;
    const u32 left = p.tiles_across.take_remainder(item), top = p.tiles_down.take_remainder(item) * ROWS;
    const auto at = [&](int operand) { return p.batch.start[operand] + item * p.batch.axis[0].stride[operand]; };
    char* c = at(0) + top * p.rows.stride[0] + u64(left) * BYTES;
    const char *a = at(1) + top * p.rows.stride[1], *b = at(2) + u64(left) * BYTES;
    wait_for_turn();
    if (!is_active) return;

    Sums<T, V> sums[ROWS] = {};
#pragma unroll 1
    for (i32 steps = p.depth.length; steps > 0; steps -= V, a += BYTES) {
        Pack a_packs[ROWS], b_packs[V];
#pragma unroll
        for (int row = 0; row < ROWS; ++row) a_packs[row] = load<BYTES>(a + row * p.rows.stride[1]);
#pragma unroll
        for (int k = 0; k < V; ++k, b += p.depth.stride[2]) b_packs[k] = load<BYTES>(b);
        add_products<T>(sums, a_packs, false, b_packs, true);
    }
    if constexpr (HAS_EPILOGUE) apply_epilogue(p, sums, item, top, i64(left) * V);
#pragma unroll
    for (int row = 0; row < ROWS; ++row) store<BYTES>(c + row * p.rows.stride[0], sums[row].template packed<T>());
}

// A kernel of its own, as the epilogue takes the registers that let all of a step's loads go out at once.
template <class T, int ROWS, int V> CUARRAY_INLINE void product_even_epilogue(const ThinParams& p) {
    product_even<T, ROWS, V, true>(p);
}

struct DeepParams { FIELDS(DeepParams); };

// A thread takes two packs of rows by two of columns, since a smaller tile is bound by the cache's bandwidth.
// T is its own ProductSum.
template <class T> CUARRAY_INLINE void product_deep(const DeepParams& p) {
    constexpr int W = sizeof(T), V = 16 / W, STEPS = 2, AHEAD = 4;
    const u32 tile = threadIdx.x & ((1 << p.tile_bits) - 1), top = tile / p.tiles_across * 2 * V, left = tile % p.tiles_across * 2 * V;
    const i64 first = (blockIdx.x * THREADS + threadIdx.x) >> p.tile_bits, step = gridDim.x * THREADS >> p.tile_bits;
    // Packs past an edge repeat the last.
    const u32 row = lesser(top, p.rows - V), column = lesser(left, p.columns - V);
    const u32 next_rows = row + V < p.rows ? 16 : 0, next_columns = column + V < p.columns ? 16 : 0;
    const char *a = p.a + first * p.a_stride + row * W, *b = p.b + first * p.b_stride + column * W;
    const i64 a_step = step * p.a_stride, b_step = step * p.b_stride;
    wait_for_turn();

    Sums<T, V> sums[2 * V][2] = {};
#pragma unroll 1
    for (i32 steps = (p.depth - first + step - 1) / step; steps > 0; steps -= STEPS) {
        Pack x[STEPS][2] = {}, y[STEPS][2] = {};
#pragma unroll
        for (int k = 0; k < STEPS; ++k, a += a_step, b += b_step) {
            if (k < steps) x[k][0] = load<16>(a), x[k][1] = load<16>(a + next_rows), y[k][0] = load<16>(b), y[k][1] = load<16>(b + next_columns);
            if (k + AHEAD < steps) prefetch(a + AHEAD * a_step), prefetch(b + AHEAD * b_step);
        }
#pragma unroll
        for (int n = 0; n < STEPS * 4 * V * V; ++n) {
            const int k = n / (4 * V * V), i = n / (2 * V) % (2 * V), j = n % (2 * V);
            T& sum = sums[i][j / V].of[j % V];
            sum = multiply_add(get<T>(x[k][i / V], i % V), get<T>(y[k][j / V], j % V), sum);
        }
    }

    char* own = p.sums + u64((blockIdx.x * THREADS + threadIdx.x) / 32) * p.rows * p.columns * W;
#pragma unroll
    for (int n = 0; n < 4 * V; ++n) {
        const Sums<T, V> total = merge_in_warp(sums[n / 2][n % 2], 1 << p.tile_bits, 32, Plus{});
        const u32 i = top + n / 2, j = left + n % 2 * V;
        if (threadIdx.x % 32 == tile && i < p.rows && j < p.columns) store<16>(own + (i * p.columns + j) * W, total.template packed<T>());
    }
}

}  // namespace cuarray
