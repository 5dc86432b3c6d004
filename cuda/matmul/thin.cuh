// Matrix products that are small, or thin enough to be bound by memory. A thread takes ROWS rows of V columns of
// the result straight from the cache; several threads, and then several blocks, can share a long depth.
#pragma once
#include "collective.cuh"
#include "matmul/sum.cuh"

namespace cuarray {

struct ThinParams { FIELDS(ThinParams); };

// COUNT lines of an operand, read V steps of the depth at a time, in packs along whichever axis is contiguous.
template <class T, int COUNT, int V> struct Panel {
    static constexpr int W = sizeof(T);
    const char* at;
    i64 depth_stride, inner, outer;
    i32 lines;
    bool packs_cross_lines, is_dense;

    CUARRAY_INLINE Panel(const char* at, i64 line_stride, i64 depth_stride, i64 lines_left)
        : at(at), depth_stride(depth_stride), lines(lesser<i64>(lines_left, COUNT)) {
        packs_cross_lines = COUNT == V && line_stride == W && depth_stride != W;
        inner = packs_cross_lines ? line_stride : depth_stride;
        outer = packs_cross_lines ? depth_stride : line_stride;
        is_dense = inner == W && (outer % (W * V) == 0 || (lines == 1 && !packs_cross_lines)) && is_aligned<W * V>(at) &&
                   (lines == COUNT || !packs_cross_lines);
    }

    // For a dense panel. Lines past the last repeat it.
    CUARRAY_INLINE void read(Pack (&packs)[COUNT]) const {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) packs[i] = load<W * V>(at + lesser(i, lines - 1) * outer);
    }

    // Steps past `steps` are zero.
    CUARRAY_INLINE void read(i32 steps, Pack (&packs)[COUNT]) const {
        if (is_dense && steps >= V) return read(packs);
        const i32 pack_count = packs_cross_lines ? steps : lines, lanes = packs_cross_lines ? lines : steps;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) packs[i] = gather<W, V>(at + i * outer, inner, i < pack_count ? lanes : 0);
    }

    // From the panel's place to the pack that this one of the threads that share it prefetches.
    CUARRAY_INLINE i64 share(u32 thread) const { return lesser<i32>(thread % COUNT, packs_cross_lines ? COUNT : lines - 1) * outer; }
};

// Neighbouring sums in a row of the result.
template <class T, int V> struct Sums {
    ProductSum<T> of[V];

    CUARRAY_INLINE Sums operator+(Sums other) const {
#pragma unroll
        for (int e = 0; e < V; ++e) other.of[e] = of[e] + other.of[e];
        return other;
    }

    template <class To> CUARRAY_INLINE Pack packed() const {
        Pack pack{};
#pragma unroll
        for (int e = 0; e < V; ++e) put(pack, e, cast<To>(of[e]));
        return pack;
    }
};

// Adds V steps of the depth, from two panels' packs.
template <class T, int ROWS, int V>
CUARRAY_INLINE void add_products(Sums<T, V> (&sums)[ROWS], const Pack (&a)[ROWS], bool a_crosses, const Pack (&b)[V], bool b_crosses) {
#pragma unroll
    for (int i = 0; i < V * ROWS * V; ++i) {
        const int k = i / (ROWS * V), row = i / V % ROWS, column = i % V;
        const T x = a_crosses ? get<T>(a[k % ROWS], row) : get<T>(a[row], k), y = b_crosses ? get<T>(b[k], column) : get<T>(b[column], k);
        sums[row].of[column] = multiply_add(cast<ProductSum<T>>(x), cast<ProductSum<T>>(y), sums[row].of[column]);
    }
}

// Applies the epilogue to a thread's tile of a matrix, whose corner is at `top` and `left`.
template <class T, int ROWS, int V>
CUARRAY_INLINE void apply_epilogue(const ThinParams& p, Sums<T, V> (&sums)[ROWS], u32 matrix, i64 top, i64 left) {
    constexpr int W = sizeof(T);
    const auto update = [&](auto function) {
#pragma unroll
        for (int i = 0; i < ROWS * V; ++i) sums[i / V].of[i % V] = function(sums[i / V].of[i % V], i / V, i % V);
    };
    update([&](auto sum, int, int) { return p.epilogue.scaled(sum); });
#pragma unroll 1
    for (int addend = 0; addend < p.epilogue.addends; ++addend) {
        const int operand = FIRST_ADDEND + addend;
        const i64 down = p.rows.stride[operand], across = p.columns.stride[operand];
        char* at[PRODUCT_OPERANDS];
        p.batch.locate(matrix, at);
        const char* corner = (addend == 0 ? at[FIRST_ADDEND] : at[FIRST_ADDEND + 1]) + top * down + left * across;
        const Room room{0, i32(lesser<i64>(p.columns.length - left, V))};
        Pack values[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            // Rows past the last repeat it.
            const char* line = corner + lesser<i64>(row, p.rows.length - 1 - top) * down;
            values[row] = load_run<W, V>(line, across, across == W ? UNIT : STRIDED, room);
        }
        update([&](auto sum, int row, int lane) {
            return p.epilogue.added(sum, addend, cast<ProductSum<T>>(get<T>(values[row], lane)));
        });
    }
    update([&](auto sum, int, int) { return p.epilogue.activated(sum); });
}

// T is unsigned, a float or complex. ROWS is 1 or V.
template <class T, int ROWS, int V> CUARRAY_INLINE void product_thin(const ThinParams& p) {
    using Sum = ProductSum<T>;
    constexpr int W = sizeof(T), PREFETCH = 4;

    u32 chunk = blockIdx.x;
    const u32 across = THREADS >> p.lane_bits, lane = (threadIdx.x << p.lane_bits) / THREADS, step = V << p.lane_bits;
    u32 item = p.groups.take_remainder(chunk) * across + (threadIdx.x & (across - 1));
    const bool is_active = item < p.items;
    item = lesser(item, p.items - 1);
    const i64 left = i64(p.tiles_across.take_remainder(item)) * V, top = i64(p.tiles_down.take_remainder(item)) * ROWS;
    const i64 begin = chunk * p.chunk_length + lane * V;
    char* at[PRODUCT_OPERANDS];
    p.batch.locate(item, at);
    Panel<T, ROWS, V> a(at[1] + top * p.rows.stride[1] + begin * p.depth.stride[1], p.rows.stride[1], p.depth.stride[1], p.rows.length - top);
    Panel<T, V, V> b(at[2] + left * p.columns.stride[2] + begin * p.depth.stride[2], p.columns.stride[2], p.depth.stride[2], p.columns.length - left);
    wait_for_turn();
    p.lookahead[0].fetch(), p.lookahead[1].fetch();

    Sums<T, V> sums[ROWS] = {};
    i32 steps = is_active ? lesser(p.chunk_length - lane * V, p.depth.length - begin) : 0;
    const i64 a_step = step * a.depth_stride, b_step = step * b.depth_stride, a_share = a.share(left / V), b_share = b.share(top / ROWS);
    const auto multiply = [&](bool is_dense, bool a_crosses, bool b_crosses) {
#pragma unroll 1
        for (; steps >= (is_dense ? V : 1); steps -= step, a.at += a_step, b.at += b_step) {
            Pack a_packs[ROWS], b_packs[V];
            if (is_dense) a.read(a_packs), b.read(b_packs);
            else a.read(steps, a_packs), b.read(steps, b_packs);
            if (steps >= PREFETCH * i32(step) + V) prefetch(a.at + a_share + PREFETCH * a_step), prefetch(b.at + b_share + PREFETCH * b_step);
            add_products<T>(sums, a_packs, a_crosses, b_packs, b_crosses);
        }
    };
    // A loop for each way that the panels lie: choosing element by element costs as much as multiplying.
    if (V > 1 && a.is_dense && b.is_dense) {
        if (ROWS > 1 && a.packs_cross_lines) b.packs_cross_lines ? multiply(true, true, true) : multiply(true, true, false);
        else b.packs_cross_lines ? multiply(true, false, true) : multiply(true, false, false);
    }
    multiply(false, a.packs_cross_lines, b.packs_cross_lines);

#pragma unroll
    for (int row = 0; row < ROWS; ++row) sums[row] = merge_apart(sums[row], across, Plus{});
    if (!is_active || lane != 0) return;
    if (!p.epilogue.is_empty) apply_epilogue(p, sums, item, top, left);

    const i64 stride = p.columns.stride[0];
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        if (row >= a.lines) break;
        char* to = at[0] + (top + row) * p.rows.stride[0] + left * stride + chunk * p.chunk_stride;
        const bool is_wide = sizeof(Sum) > W && p.chunk_stride != 0;
        if (is_wide) store_run<sizeof(Sum), V>(to, stride, b.lines, sums[row].template packed<Sum>());
        else store_run<W, V>(to, stride, b.lines, sums[row].template packed<T>());
    }
}

}  // namespace cuarray
