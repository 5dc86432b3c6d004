// A few rows of halves times a matrix, whose cost is that of reading the matrix once.
//
// A cluster of blocks computes a tile of the result's columns, and its warps take turns at the steps of the depth. They
// load the tensor cores' operands straight into registers, in whole packs: any order of a step's terms, and of a tile's
// columns, will do. The warps' sums are then added in a fixed order, and each block finishes a share of them.
#pragma once
#include "mailbox.cuh"
#include "matmul/sum.cuh"
#include "matmul/tensor_cores.cuh"
#include "rare_functors.cuh"

namespace cuarray {

struct SkinnyParams { FIELDS(SkinnyParams); };

// Four neighbouring sums of a row.
struct alignas(16) Quad { f32 of[4]; };
constexpr int QUADS_ACROSS = SKINNY_COLUMNS / 4;

// A warp writes every fourth quad at once, which would otherwise lie in two of the eight groups of banks.
CUARRAY_INLINE u32 swizzled(u32 quad) { return quad ^ (quad / 8 % 4); }

CUARRAY_INLINE Quad add_quads(const Quad* quads, u32 count, u32 apart) {
    Quad total = quads[0];
#pragma unroll 4
    for (u32 i = 1; i < count; ++i) {
        const Quad next = quads[i * apart];
#pragma unroll
        for (int e = 0; e < 4; ++e) total.of[e] += next.of[e];
    }
    return total;
}

// Sums [j][2 i + e] are in row lane / 4 + 8 i, and in column 16 (lane % 4) + 8 e + j of the tile.
template <class T, bool IS_ROW_MAJOR>
CUARRAY_INLINE void add_step(const SkinnyParams& p, i64 left, i64 first, f32 (&sums)[8][4]) {
    // A thread has eight terms of two rows of `a`, and of eight columns of `b`.
    const i32 lane = threadIdx.x % WARP;
    const i64 term = first + lane % 4 * 8, column = left + lane / 4 * 8;
    const bool has_terms = term < p.depth.length;
    const char* of_b = p.operands[2] + term * p.depth.stride[2] + column * p.columns.stride[2];
    const char* of_a = p.operands[1] + term * sizeof(T) + lane / 4 * p.rows.stride[1];
    Pack a[2], b[8];
#pragma unroll
    for (int i = 0; i < 8; ++i, of_b += IS_ROW_MAJOR ? p.depth.stride[2] : p.columns.stride[2]) {
        b[i] = has_terms && column + (IS_ROW_MAJOR ? 0 : i) < p.columns.length ? load<16>(of_b) : Pack{};
    }
#pragma unroll
    for (int i = 0; i < 2; ++i, of_a += 8 * p.rows.stride[1]) {
        a[i] = has_terms && lane / 4 + 8 * i < p.rows.length ? load<16>(of_a) : Pack{};
    }
    const auto pair_of_terms = [&](int j, int pair) {
        if (!IS_ROW_MAJOR) return b[j].word[pair];
        return __byte_perm(b[2 * pair].word[j / 2], b[2 * pair + 1].word[j / 2], j % 2 ? 0x7632 : 0x5410);
    };
#pragma unroll
    for (int pair = 0; pair < 4; pair += 2) {
        const Pack rows{{a[0].word[pair], a[1].word[pair], a[0].word[pair + 1], a[1].word[pair + 1]}};
#pragma unroll
        for (int j = 0; j < 8; ++j) multiply_add<T>(sums[j], rows, pair_of_terms(j, pair), pair_of_terms(j, pair + 1));
    }
}

// The place of one quad in the result.
template <class T> struct QuadOfResult {
    const SkinnyParams& p;
    i64 row, column;
    // The elements that lie inside the result.
    i32 count;
    Pack addends[MAX_ADDENDS];

    CUARRAY_INLINE char* at(int operand) const {
        return p.operands[operand] + row * p.rows.stride[operand] + column * p.columns.stride[operand];
    }

    CUARRAY_INLINE void load_addends() {
#pragma unroll
        for (int i = 0; i < MAX_ADDENDS; ++i) {
            const i32 wanted = i < p.epilogue.addends ? count : 0;
#pragma unroll
            for (int e = 0; e < 4; ++e) {
                const char* element = at(FIRST_ADDEND + i) + e * p.columns.stride[FIRST_ADDEND + i];
                // A word for each, as packing them would wait for the loads.
                addends[i].word[e] = e < wanted ? load<sizeof(T)>(element).word[0] : 0;
            }
        }
    }

    CUARRAY_INLINE void write(Quad sums) const {
        Pack results{};
#pragma unroll
        for (int e = 0; e < 4; ++e) {
            f32 sum = p.epilogue.scaled(sums.of[e]);
#pragma unroll
            for (int i = 0; i < MAX_ADDENDS; ++i) {
                if (i < p.epilogue.addends) sum = p.epilogue.added(sum, i, wide(get<T>(addends[i], 2 * e)));
            }
            put(results, e, cast<T>(p.has_gelu ? ops::gelu_tanh(sum) : p.epilogue.activated(sum)));
        }
        store_run<sizeof(T), 4>(at(0), p.columns.stride[0], count, results);
    }
};

template <class T, bool IS_ROW_MAJOR> CUARRAY_INLINE void product_skinny(const SkinnyParams& p) {
#if __CUDA_ARCH__ >= 900
    // The quads of each warp, and then those that the cluster's blocks send.
    extern __shared__ Quad of_warps[];
    __shared__ Mailbox mailbox;
    const u32 warp = threadIdx.x / WARP, warps = blockDim.x / WARP, lane = threadIdx.x % WARP;
    const u32 splits = 1 << p.split_bits, split = blockIdx.x & (splits - 1);
    const u32 quads = p.rows.length * QUADS_ACROSS, share = quads >> p.split_bits, own = split * share + threadIdx.x;
    const i64 left = i64(blockIdx.x >> p.split_bits) * SKINNY_COLUMNS, column = left + own % QUADS_ACROSS * 4;
    const i32 count = threadIdx.x < share ? lesser<i64>(p.columns.length - column, 4) : 0;
    QuadOfResult<T> result{p, own / QUADS_ACROSS, column, count};
    p.lookahead.fetch();
    if (count > 0 && p.epilogue.addends > 0) prefetch(result.at(FIRST_ADDEND));
    if (splits > 1) {
        if (threadIdx.x == 0) mailbox.open();
        // racecheck cannot tell that one thread does both.
        __syncwarp();
        if (threadIdx.x == 0) mailbox.expect(quads * sizeof(Quad));
        announce_mailboxes(), wait_for_mailboxes();
    }
    wait_for_turn();

    result.load_addends();
    f32 sums[8][4] = {};
    const i64 round = splits * warps * SKINNY_STEP;
#pragma unroll 1
    for (i64 first = (split * warps + warp) * SKINNY_STEP; first < p.depth.length; first += round) {
        add_step<T, IS_ROW_MAJOR>(p, left, first, sums);
    }
#pragma unroll
    for (int k = 0; k < 8; ++k) {
        const int i = k / 4, e = k / 2 % 2, j = k % 2 * 4, n = 2 * i + e;
        const u32 quad = (lane / 4 + 8 * i) * QUADS_ACROSS + lane % 4 * 4 + k % 4;
        const Quad own_sums{sums[j][n], sums[j + 1][n], sums[j + 2][n], sums[j + 3][n]};
        if (quad < quads) of_warps[warp * quads + swizzled(quad)] = own_sums;
    }
    __syncthreads();
    if (threadIdx.x >= quads) return;
    Quad total = add_quads(of_warps + swizzled(threadIdx.x), warps, quads);
    if (splits > 1) {
        Quad* of_blocks = of_warps + warps * quads;
        mailbox.send(threadIdx.x / share, of_blocks + split * share + threadIdx.x % share, total);
        if (threadIdx.x >= share) return;
        mailbox.wait();
        total = add_quads(of_blocks + threadIdx.x, splits, share);
    }
    result.write(total);
#else
    // Never launched: the planner asks for an sm_90 card and a build for it.
    __trap();
#endif
}

}  // namespace cuarray
