// Windows over the rows and columns of planes. A block stages a tile in shared memory, and its threads compute the
// outputs patch by patch. NVRTC compiles it for the window's size.
#pragma once
#include "window/median.cuh"
#include "window/stage.cuh"

namespace cuarray {
namespace filters {

// One axis of a tile: the window's taps and step, and the outputs of a patch and of the tile.
template <int TAPS_, int STEP_, int PATCH_, int TILE_> struct Side {
    static constexpr int TAPS = TAPS_, STEP = STEP_, PATCH = PATCH_, TILE = TILE_;
};

// src/primitives/window/tiling.rs chooses and explains these.
template <class Statistic_, class Element_, class Output_, class Down, class Across, int CHANNELS_, int SHIFT_,
          int BLOCK_, bool HAS_TWO_PASSES_, bool IS_COPY_, bool STORES_PACKS_, int SHARED_BYTES>
struct Tiling {
    using Statistic = Statistic_;
    using Element = Element_;
    using Output = Output_;
    static constexpr int CHANNELS = CHANNELS_, SHIFT = SHIFT_, BLOCK = BLOCK_, LANES = 16 / sizeof(Element);
    static constexpr bool HAS_TWO_PASSES = HAS_TWO_PASSES_, IS_COPY = IS_COPY_, STORES_PACKS = STORES_PACKS_;
    static constexpr int TAPS_DOWN = Down::TAPS, STEP_DOWN = Down::STEP, DEPTH = Down::PATCH, ROWS = Down::TILE;
    static constexpr int TAPS_ACROSS = Across::TAPS, STEP_ACROSS = Across::STEP, RUN = Across::PATCH;
    static constexpr int COLUMNS = Across::TILE;

    // What a register of a patch holds, and how many make a row of it.
    using Value = Choose<sizeof(Element) < 4, Twins, Element>;
    static constexpr int VALUES = sizeof(Element) < 4 ? RUN / 2 : RUN;

    // The taps that are unrolled. Parts of a row are whole packs apart.
    static constexpr int PART_ACROSS = CHANNELS == 1 ? 32 : LANES > 8 ? LANES : 8;
    static constexpr int PART_DOWN = TAPS_ACROSS <= 4 ? 16 : TAPS_ACROSS <= 32 ? 64 / TAPS_ACROSS : 1;

    // The inputs that some neighbouring outputs need.
    __host__ __device__ static constexpr int span_down(int rows) { return (rows - 1) * STEP_DOWN + TAPS_DOWN; }
    __host__ __device__ static constexpr int span_across(int columns, int taps) {
        return (columns - 1) * STEP_ACROSS + (taps - 1) * CHANNELS + 1;
    }

    // Shared memory has the tile, the weights, and the outputs unless threads store their own. Each starts a pack.
    static constexpr int STAGED_ROWS = (ROWS - 1) * STEP_DOWN + TAPS_DOWN;
    static constexpr int PITCH =
        (SHIFT + (COLUMNS - 1) * STEP_ACROSS + (TAPS_ACROSS - 1) * CHANNELS + LANES) / LANES * LANES;
    static constexpr int WEIGHTS =
        !is_same<Statistic, WeightedSum> ? 0 : HAS_TWO_PASSES ? TAPS_DOWN + TAPS_ACROSS : TAPS_DOWN * TAPS_ACROSS;
    static constexpr int INPUT_ELEMENTS = STAGED_ROWS * PITCH + (WEIGHTS + LANES - 1) / LANES * LANES;
    static_assert(SHARED_BYTES ==
                  INPUT_ELEMENTS * sizeof(Element) + (STORES_PACKS ? 0 : ROWS * COLUMNS * sizeof(Output)));
    static_assert(RUN % LANES == 0 && COLUMNS % RUN == 0 && ROWS % (HAS_TWO_PASSES ? COLUMN_RUN : DEPTH) == 0);
    static_assert(sizeof(Output) <= sizeof(Element));
};

// `to` is aligned. Only `rows` by `columns` of the patch's outputs exist.
template <class S> CUARRAY_INLINE void store_patch(const Patch<S>& patch, char* to, i64 pitch, i32 rows, i32 columns) {
    using Output = typename S::Output;
    constexpr int V = S::LANES, W = sizeof(Output), PACKS = S::RUN / V;
    Pack packs[S::DEPTH * PACKS] = {};
#pragma unroll
    for (int i = 0; i < S::DEPTH * S::RUN; ++i)
        put(packs[i / V], i % V, narrowed<Output>(patch.result(i / S::RUN, i % S::RUN)));
    const auto place = [&](int k) { return to + k / PACKS * pitch + k % PACKS * (V * W); };
    if (rows >= S::DEPTH && columns >= S::RUN) {
#pragma unroll
        for (int k = 0; k < S::DEPTH * PACKS; ++k) store<W * V>(place(k), packs[k]);
    } else {
#pragma unroll
        for (int k = 0; k < S::DEPTH * PACKS; ++k) {
            if (k / PACKS < rows) store_run<W, V>(place(k), W, columns - k % PACKS * V, packs[k]);
        }
    }
}

}  // namespace filters

template <class S, class B> CUARRAY_INLINE void window_tiled(const TiledWindowParams<B>& p) {
    using namespace filters;
    using T = typename S::Element;
    using Output = typename S::Output;
    extern __shared__ __align__(16) char shared[];
    T* const tile = reinterpret_cast<T*>(shared);
    T* const weights = tile + S::STAGED_ROWS * S::PITCH;
    [[maybe_unused]] Output* const results = reinterpret_cast<Output*>(tile + S::INPUT_ELEMENTS);

    u32 plane = blockIdx.x;
    const i64 left = i64(p.tiles_across.take_remainder(plane)) * S::COLUMNS;
    const i64 top = i64(p.tiles_down.take_remainder(plane)) * S::ROWS;
    const i32 rows = lesser<i64>(p.output_rows - top, S::ROWS),
              columns = lesser<i64>(p.output_columns - left, S::COLUMNS);
    char* planes[B::COUNT];
    p.planes.locate(plane, planes);
    char* const output = planes[0] + top * p.rows.stride[0] + left * i64(sizeof(Output));
    const i32 staged_columns = S::SHIFT + S::span_across(columns, S::TAPS_ACROSS);
    const Stage<S, B> stage(p, planes, tile, top * S::STEP_DOWN - p.above, left * S::STEP_ACROSS - p.before - S::SHIFT,
                            S::span_down(rows), staged_columns);
    wait_for_turn();

    // A thread's first weight is on its way while the tile is.
    const T* const given = reinterpret_cast<const T*>(p.weights);
    const i32 thread = threadIdx.x;
    const T first_weight = thread < S::WEIGHTS ? given[thread] : T{};
    stage.run();
    if (thread < S::WEIGHTS) weights[thread] = first_weight;
    for (i32 i = thread + S::BLOCK; i < S::WEIGHTS; i += S::BLOCK) weights[i] = given[i];
    __syncthreads();

    if constexpr (S::HAS_TWO_PASSES) {
        static_assert(S::PITCH <= S::BLOCK);
        if (thread < staged_columns) filter_column<S>(tile + thread, rows, weights);
        __syncthreads();
    }

    // A short row of weights stays in registers for all of a thread's patches.
    constexpr bool IS_ONE_ROW = S::HAS_TWO_PASSES || S::TAPS_DOWN == 1;
    constexpr bool KEEPS_WEIGHTS =
        IS_ONE_ROW && S::WEIGHTS > 0 && S::RUN == S::LANES && S::TAPS_ACROSS < 2 * S::PART_ACROSS;
    const T* const last_weights = weights + (S::HAS_TWO_PASSES ? S::TAPS_DOWN : 0);
    [[maybe_unused]] T kept[KEEPS_WEIGHTS ? S::TAPS_ACROSS : 1];
    if constexpr (KEEPS_WEIGHTS) {
#pragma unroll
        for (int l = 0; l < S::TAPS_ACROSS; ++l) kept[l] = last_weights[l];
    }

    constexpr int PATCHES_ACROSS = S::COLUMNS / S::RUN;
    const u32 patches = (rows + S::DEPTH - 1) / S::DEPTH * PATCHES_ACROSS;
#pragma unroll 1
    for (u32 own = thread; own < patches; own += S::BLOCK) {
        const i32 row = own / PATCHES_ACROSS * S::DEPTH, column = own % PATCHES_ACROSS * S::RUN;
        if (column >= columns) continue;
        const T* const corner = tile + row * (S::STEP_DOWN * S::PITCH) + column * S::STEP_ACROSS;
        Patch<S> patch;
        if constexpr (is_same<typename S::Statistic, Middle>) find_medians(patch, corner);
        else patch.template accumulate<IS_ONE_ROW ? 1 : S::TAPS_DOWN>(corner, KEEPS_WEIGHTS ? kept : last_weights);
        if constexpr (S::STORES_PACKS) {
            char* const to = output + u32(row) * p.rows.stride[0] + u32(column * sizeof(Output));
            store_patch(patch, to, p.rows.stride[0], rows - row, columns - column);
        } else {
            char* const to = reinterpret_cast<char*>(results + row * S::COLUMNS + column);
            store_patch(patch, to, S::COLUMNS * sizeof(Output), S::DEPTH, S::RUN);
        }
    }

    if constexpr (!S::STORES_PACKS) {
        __syncthreads();
#pragma unroll 4
        for (u32 own = thread; own < u32(rows * S::COLUMNS); own += S::BLOCK) {
            const u32 row = own / S::COLUMNS, column = own % S::COLUMNS;
            if (i32(column) < columns)
                reinterpret_cast<Output*>(output + row * p.rows.stride[0])[column] = results[own];
        }
    }
}

}  // namespace cuarray
