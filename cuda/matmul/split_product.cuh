// f32 products on Hopper's tensor cores, from the bf16 parts that cuda/matmul/split.cuh makes.
//
// Six of the nine products of parts matter. Tensor cores truncate as they accumulate, so they sum only one slab,
// smallest products first; the slabs' sums are added in registers, rounded to nearest. One warpgroup copies slabs to
// shared memory, and two take turns on the tensor cores, each with 64 rows of a tile of 128 by 256.
// Their left operand passes through registers, so they can split it there.
#pragma once
#include "matmul/sum.cuh"
#include "matmul/split.cuh"
#include "matmul/tensor_cores.cuh"

namespace cuarray {

struct SplitProductParams { FIELDS(SplitProductParams); };

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

struct SplitPipeline {
    static constexpr int STAGES = 3;
    struct Stage {
        union {
            Slab a;
            // The padding puts neighbouring rows in different banks.
            f32 unsplit[Slab::LINES][Slab::DEPTH + 8];
        };
        Slab b[2];
    } stages[STAGES];
    hopper::Barrier full[STAGES], empty[STAGES];
};
static_assert(sizeof(SplitPipeline) == PIPELINE_BYTES);

// A place in the ring of stages.
struct Turn {
    u32 stage = 0, parity = 0;

    CUARRAY_INLINE void advance() {
        if (++stage == SplitPipeline::STAGES) stage = 0, parity ^= 1;
    }
};

// Tiles are numbered down bands of rows, so that those in flight share their slabs in the cache.
struct SplitTile {
    static constexpr u32 BAND = 16;
    u32 matrix, down, across;
    char* at[PRODUCT_OPERANDS];

    CUARRAY_INLINE SplitTile(const SplitProductParams& p, u32 number) : matrix(number) {
        u32 place = p.tiles_each.take_remainder(matrix), top = 0, left = 0;
        if (p.is_upper) {
            find_above_diagonal(p, place, top, left);
        } else {
            top = place / (BAND * p.tiles_across) * BAND, place -= top * p.tiles_across;
        }
        const u32 height = min(p.tiles_down - top, BAND);
        down = top + place % height, across = left + place / height;
        p.batch.locate(matrix, at);
    }

    // Moves a corner to the tile's band, and to its column if the diagonal crosses that. `place` counts from there.
    CUARRAY_INLINE static void find_above_diagonal(const SplitProductParams& p, u32& place, u32& top, u32& left) {
        const u32 aspect = 2 >> p.is_complex;
#pragma unroll 1
        for (;; top += BAND) {
            const u32 height = min(p.tiles_down - top, BAND);
#pragma unroll 1
            for (left = top / aspect; (left + 1) * aspect - top < height; ++left) {
                if (place < (left + 1) * aspect - top) return;
                place -= (left + 1) * aspect - top;
            }
            if (place < (p.tiles_across - left) * height) return;
            place -= (p.tiles_across - left) * height;
        }
    }
};

CUARRAY_INLINE void copy_slabs(const SplitProductParams& p, SplitPipeline& pipeline) {
    Turn turn;
    for (u32 number = blockIdx.x; number < p.tiles; number += gridDim.x) {
        const SplitTile tile(p, number);
        const Slab* a = reinterpret_cast<const Slab*>(tile.at[1]) + u64(tile.down) * p.slabs;
        const Slab* b = reinterpret_cast<const Slab*>(tile.at[2]) + u64(tile.across) * 2 * p.slabs;
        for (u32 step = 0; step < p.slabs; ++step, turn.advance()) {
            auto& stage = pipeline.stages[turn.stage];
            auto& full = pipeline.full[turn.stage];
            pipeline.empty[turn.stage].wait(turn.parity ^ 1);
            full.arrive_expecting(sizeof(stage));
            full.copy(&stage.a, a + step), full.copy(&stage.b[0], b + step), full.copy(&stage.b[1], b + p.slabs + step);
        }
    }
}

// The same for a whole warpgroup, which copies `a` as it is.
CUARRAY_INLINE void copy_unsplit(const SplitProductParams& p, SplitPipeline& pipeline) {
    constexpr int ACROSS = Slab::DEPTH / 4, DOWN = hopper::WARPGROUP / ACROSS;
    const u32 thread = threadIdx.x % hopper::WARPGROUP, row = thread / ACROSS, column = thread % ACROSS * 4;
    Turn turn;
    for (u32 number = blockIdx.x; number < p.tiles; number += gridDim.x) {
        const SplitTile tile(p, number);
        const i64 top = i64(tile.down) * Slab::LINES + row;
        const i32 rows = lesser<i64>(p.rows.length - top, Slab::LINES);
        const char* a = tile.at[1] + top * p.rows.stride[1] + column * 4;
        const Slab* b = reinterpret_cast<const Slab*>(tile.at[2]) + u64(tile.across) * 2 * p.slabs;
#pragma unroll 1
        for (u32 step = 0; step < p.slabs; ++step, turn.advance()) {
            auto& stage = pipeline.stages[turn.stage];
            auto& full = pipeline.full[turn.stage];
            pipeline.empty[turn.stage].wait(turn.parity ^ 1);
            if (thread == 0) {
                full.arrive_expecting(sizeof(stage.b));
                full.copy(&stage.b[0], b + step), full.copy(&stage.b[1], b + p.slabs + step);
            }
            const char* from = a + u64(step) * (Slab::DEPTH * 4);
#pragma unroll 1
            for (int i = 0; i < Slab::LINES; i += DOWN, from += DOWN * p.rows.stride[1]) {
                const bool is_inside = i < rows && step * Slab::DEPTH + column < p.unsplit_depth;
                start_copy_of(is_inside ? 16 : 0, &stage.unsplit[row + i][column], from);
            }
            full.arrive_after_copies();
        }
    }
}

// The least magnitude at which a sum of these operands can be trusted; NaN if none can. Parts overflow near the top
// of f32's range, and near its bottom they and their products lose bits, which matters only to a sum that is as small.
CUARRAY_INLINE f32 least_trusted(Slab::Range a, Slab::Range b, f32 depth) {
    const f32 a_large = __uint_as_float(a.largest), b_large = __uint_as_float(b.largest);
    const auto smallest = [](Slab::Range range) { return __uint_as_float(min(range.below_smallest, 0x7f000000u)); };
    if (!(a_large < 0x1p127f && b_large < 0x1p127f && a_large * b_large * depth < 0x1p126f)) return __uint_as_float(~0u);
    const bool is_exact = fmin(smallest(a), smallest(b)) >= 0x1p-100f && smallest(a) * smallest(b) >= 0x1p-76f;
    return is_exact ? 0 : (a_large + b_large + 8) * 0x1p-100f * depth;
}

// Where a thread's pairs of reals lie in c or in an addend. They alternate between two rows, eight apart.
struct Pairs {
    char* first;
    i64 down, across, within;

    // `column` counts reals.
    CUARRAY_INLINE Pairs(const SplitProductParams& p, char* matrix, int operand, i64 row, i64 column)
        : down(p.rows.stride[operand]), across(p.columns.stride[operand] * (2 >> p.is_complex)),
          within(p.is_complex ? 4 : p.columns.stride[operand]) {
        first = matrix + row * down + column / 2 * across;
    }

    CUARRAY_INLINE char* operator[](int pair) const { return first + pair % 2 * 8 * down + pair / 2 * 4 * across; }
    CUARRAY_INLINE bool are_words() const { return within == 4 && is_aligned<8>(first) && across % 8 == 0; }
};

// `count` gives the reals of a pair that lie inside c.
template <class Count>
CUARRAY_INLINE void apply_epilogue(const SplitProductParams& p, const SplitTile& tile, f32 (&totals)[128], i64 row,
                                   i64 column, Count count) {
    const EpilogueParams& epilogue = p.epilogue;
    const auto update = [&](int pair, c32 value, auto function) {
        f32 &re = totals[2 * pair], &im = totals[2 * pair + 1];
        const c32 sum =
            p.is_complex ? function(c32{re, im}, value) : c32{function(re, value.re), function(im, value.im)};
        re = sum.re, im = sum.im;
    };
#pragma unroll
    for (int pair = 0; pair < 64; ++pair) update(pair, {}, [&](auto sum, auto) { return epilogue.scaled(sum); });
#pragma unroll 1
    for (int addend = 0; addend < epilogue.addends; ++addend) {
        char* matrix = addend == 0 ? tile.at[FIRST_ADDEND] : tile.at[FIRST_ADDEND + 1];
        const Pairs from(p, matrix, FIRST_ADDEND + addend, row, column);
        const auto add = [&](auto sum, auto value) { return epilogue.added(sum, addend, value); };
#pragma unroll
        for (int base = 0; base < 64; base += 16) {
            Pack values[16];
            if (from.are_words() && count(63) >= 2) {
#pragma unroll
                for (int i = 0; i < 16; ++i) values[i] = load<8>(from[base + i]);
            } else {
#pragma unroll
                for (int i = 0; i < 16; ++i) values[i] = gather<4, 2>(from[base + i], from.within, count(base + i));
            }
#pragma unroll
            for (int i = 0; i < 16; ++i) update(base + i, get<c32>(values[i], 0), add);
        }
    }
#pragma unroll
    for (int i = 0; i < 128; ++i) totals[i] = epilogue.activated(totals[i]);
}

// Writes a warpgroup's totals to c, or marks them to be computed again.
CUARRAY_INLINE void write_totals(const SplitProductParams& p, const SplitTile& tile, u32 group, f32 (&totals)[128],
                                 f32 least) {
    const i64 top = i64(tile.down) * 128 + group * 64, row = top + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
    // In reals. A thread has pairs of them, eight apart.
    const i64 left = i64(tile.across) * 256, column = left + threadIdx.x % 4 * 2;
    const i32 columns = lesser<i64>((p.columns.length << p.is_complex) - column, 256);
    const auto count = [&](int pair) { return row + pair % 2 * 8 < p.rows.length ? columns - pair / 2 * 8 : 0; };

    bool is_doubtful = false;
    if (least != 0) {
#pragma unroll
        for (int i = 0; i < 128; ++i) is_doubtful |= i % 2 < count(i / 2) && !(fabs(totals[i]) >= least);
    }
    is_doubtful = hopper::any_in_warpgroup(1 + group, is_doubtful);
    const i64 redo_down = (p.rows.length + 63) / 64, redo_across = (p.columns.length + 63) / 64, place = (left >> p.is_complex) / 64 + threadIdx.x % 128;
    if (threadIdx.x % 128 < 4 >> p.is_complex && place < redo_across && top < p.rows.length) {
        p.redo[(tile.matrix * redo_down + top / 64) * redo_across + place] = is_doubtful;
    }
    if (is_doubtful) return;

    if (!p.epilogue.is_empty) apply_epilogue(p, tile, totals, row, column, count);
    const Pairs to(p, tile.at[0], 0, row, column);
    if (to.are_words() && count(63) >= 2) {
#pragma unroll
        for (int i = 0; i < 128; i += 2) *reinterpret_cast<c32*>(to[i / 2]) = {totals[i], totals[i + 1]};
        return;
    }
#pragma unroll
    for (int i = 0; i < 128; ++i) {
        if (i % 2 < count(i / 2)) *reinterpret_cast<f32*>(to[i / 2] + i % 2 * to.within) = totals[i];
    }
}

CUARRAY_INLINE void multiply_slabs(const SplitProductParams& p, SplitPipeline& pipeline, u32 group) {
    constexpr int STEPS = Slab::DEPTH / 16;
    // Which part of a, and of b.
    constexpr int PRODUCTS[6][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
    const u32 lane = threadIdx.x % 32, eighth = group * 8 + threadIdx.x / 32 % 4 * 2 + lane / 8 % 2;
    Turn turn;
    for (u32 number = blockIdx.x; number < p.tiles; number += gridDim.x) {
        f32 totals[128] = {};
        hopper::Sums sums = {};
        Slab::Range a_range{0, ~0u}, b_range = a_range;
#pragma unroll 1
        for (u32 left = p.slabs; left > 0; --left, turn.advance()) {
            const auto& stage = pipeline.stages[turn.stage];
            pipeline.full[turn.stage].wait(turn.parity);
            Pack a[3][STEPS];
            if (p.unsplit_depth) {
                const f32* corner = &stage.unsplit[threadIdx.x / 32 * 16 + lane / 4][lane % 4 * 2];
#pragma unroll
                for (int k = 0; k < 4 * STEPS; ++k) {
                    const f32* own = corner + k % 2 * 8 * (Slab::DEPTH + 8) + k / 2 * 8;
                    const float2 pair = *reinterpret_cast<const float2*>(own);
                    const auto word = [&](int part) -> u32& { return a[part][k / 4].word[k % 4]; };
                    a_range = a_range.including(pair.x).including(pair.y);
                    split_pair(pair.x, pair.y, word(0), word(1), word(2));
                }
            } else {
#pragma unroll
                for (int i = 0; i < 3 * STEPS; ++i) {
                    const auto& part = stage.a.parts[i / STEPS][eighth];
                    a[i / STEPS][i % STEPS] = hopper::load_matrices(part[i % STEPS * 2 + lane / 16][lane % 8]);
                }
                a_range = Slab::Range::merge(a_range, stage.a.range);
            }
            b_range = Slab::Range::merge(b_range, Slab::Range::merge(stage.b[0].range, stage.b[1].range));
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                const auto& parts = stage.b[half].parts;
                const u64 b = hopper::describe_matrices(parts, sizeof(parts[0][0][0]), sizeof(parts[0][0]));
                sums.begin();
#pragma unroll
                for (int i = 0; i < 6 * STEPS; ++i) {
                    const u32 offset = PRODUCTS[i / STEPS][1] * sizeof(parts[0]) + i % STEPS * 2 * sizeof(parts[0][0][0]);
                    sums.multiply(a[PRODUCTS[i / STEPS][0]][i % STEPS], b + offset / 16, i > 0);
                }
                sums.finish();
                if (half == 1) pipeline.empty[turn.stage].arrive();
#pragma unroll
                for (int i = 0; i < 64; ++i) totals[64 * half + i] += sums.of[i];
            }
        }
        a_range = {__reduce_max_sync(~0u, a_range.largest), __reduce_min_sync(~0u, a_range.below_smallest)};
        const f32 least = least_trusted(a_range, b_range, f32(p.slabs) * Slab::DEPTH);
        write_totals(p, SplitTile(p, number), group, totals, p.neglects_tiny_sums && least == least ? 0 : least);
    }
}

CUARRAY_INLINE void product_split(const SplitProductParams& p) {
    extern __shared__ __align__(128) char shared[];
    auto& pipeline = *reinterpret_cast<SplitPipeline*>(shared);
    if (threadIdx.x < SplitPipeline::STAGES) {
        pipeline.full[threadIdx.x].init(p.unsplit_depth ? 1 + hopper::WARPGROUP : 1);
        pipeline.empty[threadIdx.x].init(2 * hopper::WARPGROUP);
    }
    __syncthreads();
    wait_for_turn();
    const u32 group = __shfl_sync(~0u, threadIdx.x / hopper::WARPGROUP, 0);
    if (group == 2) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (p.unsplit_depth) copy_unsplit(p, pipeline);
        else if (threadIdx.x % hopper::WARPGROUP == 0) copy_slabs(p, pipeline);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        multiply_slabs(p, pipeline, group);
    }
}

#else

// Never launched: the planner asks for an sm_90 card and a build for it.
CUARRAY_INLINE void product_split(const SplitProductParams&) { __trap(); }

#endif

}  // namespace cuarray
