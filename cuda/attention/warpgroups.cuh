// Flash attention by Hopper's warpgroups. Each has 64 queries, and multiplies them by tiles of keys and
// values that pass through a ring of stages in shared memory.
//
// An f32 is split into three bf16 parts, and six products of parts are summed, as in cuda/matmul/split_product.cuh.
#pragma once
#include "attention/bands.cuh"

namespace cuarray {

// A tile's keys or values over 64 columns. Tensor cores read its rows with their packs swizzled.
struct alignas(1024) Panel {
    static constexpr int COLUMNS = 64, ROW_BYTES = 2 * COLUMNS;
    char rows[FLASH_KEYS][ROW_BYTES];

    CUARRAY_INLINE char* at(u32 row, u32 column) { return &rows[row][2 * column ^ row % 8 * 16]; }
};

template <class T, int SIZE> struct GroupTiles {
    static constexpr int STAGES = is_half<T> ? 4 : 2, PARTS = is_half<T> ? 1 : 3, PANELS = SIZE / Panel::COLUMNS;
    using Tile = Panel[PARTS][PANELS];
    struct Stage { Tile keys, values; };
    // With halves, a last one has the queries of the two warpgroups instead.
    Stage stages[STAGES + is_half<T>];
    // Only there if there are masks.
    Addends<T> addends[GROUPS_QUERIES];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// A thread's share of a warpgroup's 64 by 64 sums, laid out as a band's.
using Square = f32[8][4];

#define FOUR(j) "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
#define ALL FOUR(0), FOUR(1), FOUR(2), FOUR(3), FOUR(4), FOUR(5), FOUR(6), FOUR(7)

// Of 16 of a panel's columns, or else of 16 of its rows.
template <bool OF_COLUMNS> CUARRAY_INLINE u64 describe_step(const Panel& panel, int step) {
    constexpr u64 SWIZZLED = 1ull << 62, EIGHT_ROWS = 8 * Panel::ROW_BYTES;
    const u64 whole = hopper::describe_matrices(&panel, EIGHT_ROWS, EIGHT_ROWS) | SWIZZLED;
    // No carry leaves the lower word.
    return whole >> 32 << 32 | u32(whole) + step * (OF_COLUMNS ? 2 : Panel::ROW_BYTES);
}

#define START(type, operands, ...)                                                                                 \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %32, 0;"                                                    \
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type " {"                                  \
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, " \
                 "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, " operands "; }"                         \
                 : ALL                                                                                             \
                 : "r"(u32(adds)), __VA_ARGS__)
#define START_FOR_TYPE(...)                                  \
    if constexpr (is_same<T, f16>) START("f16", __VA_ARGS__); \
    else START("bf16", __VA_ARGS__)

// Starts a product of depth 16 with a panel, or with its transpose, which replaces the sums or is added to them.
template <class T, bool IS_TRANSPOSED>
CUARRAY_INLINE void start_product(Square& sums, const Pack& a, const Panel& b, int step, bool adds) {
    START_FOR_TYPE("{%33, %34, %35, %36}, %37, adds, 1, 1, %38", "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]),
                   "r"(a.word[3]), "l"(describe_step<IS_TRANSPOSED>(b, step)), "n"(IS_TRANSPOSED ? 0 : 1));
}

// The same for one panel times the transpose of another.
template <class T>
CUARRAY_INLINE void start_product(Square& sums, const Panel& a, const Panel& b, int step, bool adds) {
    START_FOR_TYPE("%33, %34, adds, 1, 1, 0, 0", "l"(describe_step<true>(a, step)), "l"(describe_step<true>(b, step)));
}

#undef START_FOR_TYPE
#undef START

// Keeps the compiler from moving other uses of the sums across this point.
CUARRAY_INLINE void pin(Square& sums) { asm volatile("" : ALL::"memory"); }

#undef ALL
#undef FOUR

CUARRAY_INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CUARRAY_INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
CUARRAY_INLINE void finish_products() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

// Tells the compiler that a warp's threads agree, which keeps its loops and descriptors in uniform registers.
CUARRAY_INLINE i32 uniform(i32 value) { return __reduce_max_sync(~0u, value); }

// Shows the tensor cores what every thread has written to shared memory.
CUARRAY_INLINE void publish_stage() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

// A thread's packs of a tile, which lie in one column and every DOWN-th row.
template <class T, int SIZE> struct TileShare {
    static constexpr int V = 16 / sizeof(T), DOWN = GROUPS_THREADS / (SIZE / V), PACKS = FLASH_KEYS / DOWN;

    CUARRAY_INLINE static i32 row(int i) { return threadIdx.x / (SIZE / V) + i * DOWN; }
    CUARRAY_INLINE static i32 column() { return threadIdx.x % (SIZE / V) * V; }

    // `visit` gets each pack's number and address, and whether it lies within `rows` and `columns`.
    template <class Visit>
    CUARRAY_INLINE static void each(const char* corner, i64 stride, i32 rows, i32 columns, Visit visit) {
        const char* at = corner + row(0) * stride + column() * sizeof(T);
#pragma unroll
        for (int i = 0; i < PACKS; ++i, at += DOWN * stride) visit(i, at, row(i) < rows && column() < columns);
    }
};

// Copies a thread's share of one tile of halves after another.
template <class T, int SIZE> struct TileCopier {
    using Share = TileShare<T, SIZE>;
    const char* from;
    // From this thread's next one on.
    i32 rows;

    CUARRAY_INLINE TileCopier(const char* corner, i64 stride, i32 all_rows, i32 columns)
        : from(corner + Share::row(0) * stride + Share::column() * sizeof(T)),
          rows(Share::column() < columns ? all_rows - Share::row(0) : 0) {}

    CUARRAY_INLINE void start(Panel* panels, i64 stride) {
        char* to = panels[Share::column() / Panel::COLUMNS].at(Share::row(0), Share::column() % Panel::COLUMNS);
#pragma unroll
        for (int i = 0; i < FLASH_KEYS; i += Share::DOWN, from += Share::DOWN * stride) {
            start_copy_of(i < rows ? 16 : 0, to + i * Panel::ROW_BYTES, from);
        }
        rows -= FLASH_KEYS;
    }
};

template <class T, int SIZE> struct Warpgroup : Bands<T, SIZE, 1> {
    using Base = Bands<T, SIZE, 1>;
    using Base::p, Base::head, Base::lane, Base::top, Base::sums;
    using Shared = GroupTiles<T, SIZE>;
    using Stage = typename Shared::Stage;
    using Share = TileShare<T, SIZE>;
    static constexpr int PARTS = Shared::PARTS, PRODUCTS = is_half<T> ? 1 : 6, STEPS = Panel::COLUMNS / 16;
    // Beside larger operands of f32, what underflow takes from the parts of tiny ones could matter.
    static constexpr f32 MAX_OPERAND = 0x1p24f;

    // The left operands: for each part, 16 columns at a time.
    Pack queries[PARTS][SIZE / 16], weights[PARTS][FLASH_KEYS / 16];
    typename Base::Scores scores;
    // Halves stay in shared memory, which leaves registers for a second block.
    const Panel* own_queries;
    f32 largest_operand = 0;

    using Base::Base;

    // Which part of the left operand (side 0) or of the right one a product takes. The smallest products come first.
    __device__ static constexpr int part(int product, int side) {
        constexpr int PAIRS[6][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
        return is_half<T> ? 0 : PAIRS[product][side];
    }

    template <int N> CUARRAY_INLINE static void set_pair(Pack (&parts)[PARTS][N], int k, f32 first, f32 second) {
        const auto word = [&](int part) -> u32& { return parts[part][k / 4].word[k % 4]; };
        if constexpr (is_half<T>) word(0) = round_pair<T>(first, second);
        else split_pair(first, second, word(0), word(1), word(2));
    }

    CUARRAY_INLINE f32 noted(f32 operand) { return largest_operand = fmax(largest_operand, fabs(operand)), operand; }

    // Of f32. Those past the last repeat it.
    CUARRAY_INLINE void load_queries() {
        const i32 first = lane % 4 * 2;
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            const char* row = head.query(min(top + this->row(0, i), p.query_count - 1)) + first * sizeof(T);
#pragma unroll
            for (int k = i; k < SIZE / 4; k += 2) {
                const Pack pair = k / 2 * 8 < p.size - first ? load<8>(row + k / 2 * 8 * sizeof(T)) : Pack{};
                set_pair(queries, k, noted(get<f32>(pair, 0)), noted(get<f32>(pair, 1)));
            }
        }
    }

    CUARRAY_INLINE void start_scores(const Stage& stage) {
        begin_products();
#pragma unroll
        for (int k = 0; k < PRODUCTS * SIZE / 16; ++k) {
            const int product = k / (SIZE / 16), step = k % (SIZE / 16);
            const Panel& keys = stage.keys[part(product, 1)][step / STEPS];
            if constexpr (is_half<T>) start_product<T>(scores[0], own_queries[step / STEPS], keys, step % STEPS, k > 0);
            else start_product<T, true>(scores[0], queries[part(product, 0)][step], keys, step % STEPS, k > 0);
        }
        commit_products();
    }

    CUARRAY_INLINE void weigh_scores(i32 first_key) {
        pin(scores[0]);
        this->weigh(scores, this->mask(scores, first_key));
    }

    // Makes them the next product's operand.
    CUARRAY_INLINE void round_weights() {
#pragma unroll
        for (int k = 0; k < FLASH_KEYS / 4; ++k) {
            set_pair(weights, k, scores[0][k / 2][k % 2 * 2], scores[0][k / 2][k % 2 * 2 + 1]);
        }
    }

    CUARRAY_INLINE void start_values(Square* to, const Stage& stage, bool adds) {
        begin_products();
#pragma unroll
        for (int k = 0; k < Shared::PANELS * PRODUCTS * STEPS; ++k) {
            const int panel = k / (PRODUCTS * STEPS), product = k / STEPS % PRODUCTS, step = k % STEPS;
            const Panel& values = stage.values[part(product, 1)][panel];
            start_product<T, false>(to[panel], weights[part(product, 0)][step], values, step, adds || k > 0);
        }
        commit_products();
    }

    // Halves are copied as they are. One wait serves a tile's scores and the last tile's values.
    CUARRAY_INLINE void attend_halves(Shared& tiles, i32 end) {
        constexpr u32 STAGES = Shared::STAGES;
        Square* panels = reinterpret_cast<Square*>(sums[0]);
        const auto pin_sums = [&] {
#pragma unroll
            for (int panel = 0; panel < Shared::PANELS; ++panel) pin(panels[panel]);
        };
        TileCopier<T, SIZE> keys(head.key(0), p.keys.row, end, p.size);
        TileCopier<T, SIZE> values(head.value(0), p.values.row, end, p.value_size);
        const auto start_stage = [&](u32 tile) {
            Stage& stage = tiles.stages[tile % STAGES];
            keys.start(stage.keys[0], p.keys.row), values.start(stage.values[0], p.values.row);
            commit_copies();
        };
        const auto await_stage = [] {
            finish_copies_but<STAGES - 3>();
            publish_stage();
        };
        const i32 block_top = top - this->first_row, group = uniform(this->first_row / 64);
        TileCopier<T, SIZE> queries(head.query(block_top), p.queries.row, p.query_count - block_top, p.size);
        Stage& of_queries = tiles.stages[STAGES];
        queries.start(of_queries.keys[0], p.queries.row), queries.start(of_queries.values[0], p.queries.row);
        own_queries = group == 0 ? of_queries.keys[0] : of_queries.values[0];
#pragma unroll
        for (u32 tile = 0; tile < STAGES - 2; ++tile) start_stage(tile);
        const i32 group_top = block_top + 64 * group;
        const i32 own_end = uniform(group_top < p.query_count ? head.end(group_top + 63) : 0);
        u32 tile = 0;
        if (own_end > 0) {
            await_stage();
            start_scores(tiles.stages[0]), start_stage(STAGES - 2), finish_products();
            weigh_scores(0);
            const auto prepare_values = [&] { this->move_sums(), round_weights(), pin_sums(); };
            const auto multiply = [&] {
                prepare_values(), await_stage();
                start_scores(tiles.stages[tile % STAGES]);
                start_values(panels, tiles.stages[(tile - 1) % STAGES], true);
                start_stage(tile + STAGES - 2), finish_products(), pin_sums(), pin(scores[0]);
            };
            // Every query of the warpgroup sees the keys before this one.
            const i32 plain_end = uniform(head.has_masks() ? 0 : head.end(group_top));
#pragma unroll 1
            for (tile = 1; i32(tile * FLASH_KEYS) <= plain_end - FLASH_KEYS; ++tile) {
                multiply(), this->weigh(scores, __uint_as_float(p.scale_in_bits));
            }
#pragma unroll 1
            for (; i32(tile * FLASH_KEYS) < own_end; ++tile) multiply(), weigh_scores(tile * FLASH_KEYS);
            prepare_values(), start_values(panels, tiles.stages[(tile - 1) % STAGES], true);
            finish_products(), pin_sums();
        }
        // The other warpgroup may see more keys.
#pragma unroll 1
        for (; i32(tile * FLASH_KEYS) < end; ++tile) await_stage(), start_stage(tile + STAGES - 2);
        finish_copies();
    }

    // The next tile waits in registers, and is split while the tensor cores add the values. Those truncate as they
    // accumulate, so they sum only one tile. Returns whether the operands were moderate.
    CUARRAY_INLINE bool attend_in_parts(Shared& tiles, i32 end) {
        Pack keys[Share::PACKS], values[Share::PACKS];
        const auto load_tile = [&](i32 first_key) {
            const auto into = [](Pack* packs) {
                return [=](int i, const char* from, bool is_inside) { packs[i] = is_inside ? load<16>(from) : Pack{}; };
            };
            Share::each(head.key(first_key), p.keys.row, end - first_key, p.size, into(keys));
            Share::each(head.value(first_key), p.values.row, end - first_key, p.value_size, into(values));
        };
        const auto split = [&](typename Shared::Tile& tile, const Pack* packs) {
#pragma unroll
            for (int i = 0; i < Share::PACKS; ++i) {
                Pack parts[PARTS][1];
#pragma unroll
                for (int k = 0; k < 2; ++k) {
                    set_pair(parts, k, noted(get<f32>(packs[i], 2 * k)), noted(get<f32>(packs[i], 2 * k + 1)));
                }
#pragma unroll
                for (int n = 0; n < PARTS; ++n) store<8>(tile[n][0].at(Share::row(i), Share::column()), parts[n][0]);
            }
        };
        load_tile(0), load_queries();
        split(tiles.stages[0].keys, keys), split(tiles.stages[0].values, values);
#pragma unroll 1
        for (i32 first_key = 0, stage = 0; first_key < end; first_key += FLASH_KEYS, stage ^= 1) {
            publish_stage();
            load_tile(first_key + FLASH_KEYS);
            start_scores(tiles.stages[stage]), finish_products();
            weigh_scores(first_key), this->move_sums(), round_weights();
            Square of_tile;
            start_values(&of_tile, tiles.stages[stage], false);
            split(tiles.stages[stage ^ 1].keys, keys), split(tiles.stages[stage ^ 1].values, values);
            finish_products(), pin(of_tile);
#pragma unroll
            for (int k = 0; k < 32; ++k) sums[0][k / 4][k % 4] += of_tile[k / 4][k % 4];
        }
        return __syncthreads_and(largest_operand <= MAX_OPERAND);
    }
};

template <class T, int SIZE> CUARRAY_INLINE void attend_warpgroups(const AttentionParams& p) {
    extern __shared__ __align__(1024) char shared[];
    auto& tiles = *reinterpret_cast<GroupTiles<T, SIZE>*>(shared);
    const QueryTile tile(p, blockIdx.x, gridDim.x, GROUPS_QUERIES);
    Head head(p, tile.head);
    wait_for_turn();
    head.read_length();
    __syncwarp();
    Warpgroup<T, SIZE> group(p, head, tiles.addends, tile.top);
    const i32 end = uniform(head.end(tile.top + GROUPS_QUERIES - 1));
    bool is_trusted = true;
    if constexpr (is_half<T>) group.attend_halves(tiles, end);
    else is_trusted = group.attend_in_parts(tiles, end);
    group.write(p.redo + u64(tile.head) * p.query_count, is_trusted);
}

#else

// Never launched: the planner asks for an sm_90 card and a build for it.
template <class T, int SIZE> CUARRAY_INLINE void attend_warpgroups(const AttentionParams&) { __trap(); }

#endif

}  // namespace cuarray
