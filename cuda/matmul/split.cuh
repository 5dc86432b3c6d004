// Splits each f32 of a product's operand into three bf16 parts, laid out as cuda/matmul/split_product.cuh reads them.
//
// The operand's lines are the left factor's rows or the right one's columns. A complex product becomes a real one of
// twice the depth: a left element is (re, im), and a right one the two lines (re, -im) and (im, re).
#pragma once
#include "collective.cuh"
#include "matmul/declared.cuh"

namespace cuarray {

// A block of lines and depth, padded with zeros.
struct alignas(128) Slab {
    static constexpr int LINES = SLAB_LINES, DEPTH = SLAB_DEPTH;
    // The leading, middle and last parts, in the 8 by 8 matrices that tensor cores read.
    bf16 parts[3][LINES / 8][DEPTH / 8][8][8];

    // The bits of the largest magnitude, and those of the smallest that is not zero, less one.
    struct alignas(8) Range {
        u32 largest, below_smallest;
        CUARRAY_INLINE static Range merge(Range a, Range b) { return {max(a.largest, b.largest), min(a.below_smallest, b.below_smallest)}; }
        CUARRAY_INLINE Range including(f32 x) const {
            return merge(*this, {__float_as_uint(fabs(x)), __float_as_uint(fabs(x)) - 1});
        }
    } range;
};

struct SplitParams { FIELDS(SplitParams); };

// Eight consecutive steps of a line.
CUARRAY_INLINE void read_steps(const SplitParams& p, const char* matrix, i64 line, i64 first, f32 (&x)[8]) {
    const bool is_turned = p.side == 2 && line % 2 == 1;
    line >>= p.side == 2, first >>= p.side != 0;
    const i64 stride = p.depth.stride[0];
    const i32 count = line < p.lines.length ? lesser<i64>(p.depth.length - first, 8) : 0;
    const char* at = matrix + line * p.lines.stride[0] + first * stride;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        Pack pack;
        if (count == 8 && stride == (p.side == 0 ? 4 : 8) && is_aligned<16>(at)) pack = load<16>(at + 16 * half);
        else if (p.side == 0) pack = gather<4, 4>(at + 4 * half * stride, stride, count - 4 * half);
        else pack = gather<8, 2>(at + 2 * half * stride, stride, count - 2 * half);
#pragma unroll
        for (int e = 0; e < 4; e += 2) {
            const f32 re = get<f32>(pack, e), im = get<f32>(pack, e + 1);
            x[4 * half + e] = is_turned ? im : re;
            x[4 * half + e + 1] = is_turned ? re : p.side == 2 ? -im : im;
        }
    }
}

CUARRAY_INLINE void split(const SplitParams& p) {
    constexpr int EACH = Slab::LINES * Slab::DEPTH / 8 / THREADS;
    u32 item = blockIdx.x;
    const u32 step = p.slabs.take_remainder(item), panel = p.panels.take_remainder(item);
    char* at[2];
    p.batch.locate(item, at);
    Slab& slab = reinterpret_cast<Slab*>(at[0])[u64(panel) * p.slabs.value + step];
    const u32 row = threadIdx.x % 8, chunk = threadIdx.x / 8 % 4, group = threadIdx.x / 32 * EACH;
    wait_for_turn();

    f32 values[EACH][8];
#pragma unroll
    for (int i = 0; i < EACH; ++i) read_steps(p, at[1], i64(panel) * Slab::LINES + (group + i) * 8 + row, i64(step) * Slab::DEPTH + chunk * 8, values[i]);
    Slab::Range range{0, ~0u};
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
        Pack parts[3] = {};
#pragma unroll
        for (int e = 0; e < 8; ++e) {
            f32 rest = values[i][e];
            range = range.including(rest);
#pragma unroll
            for (Pack& part : parts) put(part, e, cast<bf16>(rest)), rest -= wide(cast<bf16>(rest));
        }
#pragma unroll
        for (int part = 0; part < 3; ++part) store<16>(reinterpret_cast<char*>(slab.parts[part][group + i][chunk][row]), parts[part]);
    }
    range = merge_neighbours(range, THREADS, Slab::Range::merge);
    // All of the slab is copied, so its padding is written too.
    if (threadIdx.x < 16) (&slab.range)[threadIdx.x] = range;
}

}  // namespace cuarray
