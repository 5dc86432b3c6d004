// Attention of 16-bit types on tensor cores, by Dao's FlashAttention-2.
//
// A warp has one or two bands of 16 queries, and keeps their scores and sums in registers. A tile of values is copied
// to shared memory while the scores are computed, and the next tile of keys while the values are added.
//
// Tensor cores cannot skip a hidden value, so its NaN reaches the sums, and those may also overflow. Any query whose
// result is in doubt is marked, for the tiled kernel to compute again.
#pragma once
#include "attention/head.cuh"
#include "attention/tensor_cores.cuh"

namespace cuarray {

// A pack of padding puts neighbouring rows in different banks.
template <class T, int SIZE> struct alignas(16) FlashTiles {
    static constexpr int QUERIES = FLASH_RESULTS / SIZE, PADDING = 8;
    T queries[QUERIES][SIZE + PADDING], keys[FLASH_KEYS][SIZE + PADDING], values[FLASH_KEYS][SIZE + PADDING];
    // Only there if there are masks.
    T addends[QUERIES][FLASH_KEYS + PADDING];
};

// Starts to copy rows of whole packs, with zeros past `rows` and `columns`.
template <int SIZE, class T, int HEIGHT, int PITCH>
CUARRAY_INLINE void start_tile(T (&tile)[HEIGHT][PITCH], const char* corner, i64 stride, i32 rows, i32 columns) {
    constexpr int PACKS = SIZE / 8, DOWN = FLASH_THREADS / PACKS;
    const i32 top = threadIdx.x / PACKS, column = threadIdx.x % PACKS * 8;
    const char* from = corner + top * stride + column * sizeof(T);
#pragma unroll
    for (int below = 0; below < HEIGHT; below += DOWN, from += DOWN * stride) {
        char* to = reinterpret_cast<char*>(&tile[top + below][column]);
        if (top + below < rows && column < columns) start_copy(to, from);
        else store<16>(to, Pack{});
    }
}

// A thread has two rows of each band, eight apart. Element [band][j][2 i + e] of its scores or sums is in the i-th of
// those, and in column 8 j + 2 (lane % 4) + e.
template <class T, int SIZE> struct FlashWarp {
    using Shared = FlashTiles<T, SIZE>;
    static constexpr int ROWS = Shared::QUERIES / (FLASH_THREADS / WARP), BANDS = ROWS / 16;
    static constexpr f32 LOG2_E = 1.4426950408889634f;
    // The largest weight is two to this power, so that small ones do not vanish in f16.
    static constexpr f32 HEADROOM = 12;
    // A larger origin is rounded so far that the weights may leave their range.
    static constexpr f32 MAX_ORIGIN = 0x1p20f;
    using Scores = f32[BANDS][FLASH_KEYS / 8][4];

    const AttentionParams& p;
    const Head& head;
    Shared& tiles;
    // The warp's first row in the block's tiles, and its first query.
    i32 lane, first_row, top;
    // A weight is exp2(score - origin), with the score in bits. The totals are of this thread's columns.
    f32 origins[BANDS][2], totals[BANDS][2] = {}, sums[BANDS][SIZE / 8][4] = {};

    CUARRAY_INLINE FlashWarp(const AttentionParams& p, const Head& head, Shared& tiles, i32 top_of_block)
        : p(p), head(head), tiles(tiles), lane(threadIdx.x % WARP), first_row(threadIdx.x / WARP * ROWS),
          top(top_of_block + first_row) {
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) origins[k / 2][k % 2] = -infinity<f32>();
    }

    // Among the warp's.
    CUARRAY_INLINE i32 row(int band, int i) const { return 16 * band + 8 * i + lane / 4; }

    CUARRAY_INLINE void score(Scores& scores) const {
#pragma unroll
        for (int column = 0; column < SIZE; column += 16) {
            Pack queries[BANDS];
#pragma unroll
            for (int band = 0; band < BANDS; ++band) {
                const T* query = tiles.queries[first_row + 16 * band + lane % 16];
                queries[band] = load_matrices(query + column + lane / 16 * 8);
            }
#pragma unroll
            for (int j = 0; j < FLASH_KEYS / 8; j += 2) {
                const Pack keys = load_matrices(&tiles.keys[8 * (j + lane / 16) + lane % 8][column + lane / 8 % 2 * 8]);
#pragma unroll
                for (int band = 0; band < BANDS; ++band) {
                    multiply_add<T>(scores[band][j], queries[band], keys.word[0], keys.word[1]);
                    multiply_add<T>(scores[band][j + 1], queries[band], keys.word[2], keys.word[3]);
                }
            }
        }
    }

    template <class Change> CUARRAY_INLINE void change_each(Scores& scores, Change change) const {
#pragma unroll
        for (int k = 0; k < BANDS * FLASH_KEYS / 2; ++k) {
            const int band = k / (FLASH_KEYS / 2), j = k / 4 % (FLASH_KEYS / 8);
            f32& score = scores[band][j][k % 4];
            score = change(score, row(band, k / 2 % 2), 8 * j + 2 * (lane % 4) + k % 2);
        }
    }

    // Makes the scores of hidden keys minus infinity. Returns the factor that then turns the scores into bits.
    CUARRAY_INLINE f32 mask(Scores& scores, i32 first_key) const {
        const f32 factor = f32(p.scale) * LOG2_E;
        if (!head.has_masks()) {
            if (first_key + FLASH_KEYS <= head.end(top)) return factor;
            change_each(scores, [&](f32 score, i32 row, i32 key) {
                return key < head.end(top + row) - first_key ? score : -infinity<f32>();
            });
            return factor;
        }
        // Through shared memory, a short loop reads the masks along their rows.
#pragma unroll 4
        for (int k = lane; k < ROWS * FLASH_KEYS; k += WARP) {
            const f32 addend = head.addend<T>(top + k / FLASH_KEYS, first_key + k % FLASH_KEYS);
            tiles.addends[first_row + k / FLASH_KEYS][k % FLASH_KEYS] = cast<T>(addend);
        }
        __syncwarp();
        change_each(scores, [&](f32 score, i32 row, i32 key) {
            const f32 addend = wide(tiles.addends[first_row + row][key]), bits = fma(score, factor, addend * LOG2_E);
            // A key that is seen must not pass for a hidden one.
            return hides(addend) ? addend : bits < lowest<f32>() ? lowest<f32>() : bits;
        });
        return 1;
    }

    // Replaces the scores with their weights, and moves the sums to the new origins.
    CUARRAY_INLINE void weigh(Scores& scores, f32 factor) {
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) {
            const int band = k / 2, i = k % 2;
            f32 largest = -infinity<f32>(), total = 0;
#pragma unroll
            for (auto& four : scores[band]) largest = fmax(largest, fmax(four[2 * i], four[2 * i + 1]));
            const f32 before = origins[band][i];
            origins[band][i] = fmax(before, fma(merge_run<4>(largest, Larger{}), factor, -HEADROOM));
            const f32 origin = fmax(origins[band][i], lowest<f32>()), kept = rough_exp2(before - origin);
#pragma unroll
            for (auto& four : scores[band]) {
                four[2 * i] = rough_exp2(fma(four[2 * i], factor, -origin));
                four[2 * i + 1] = rough_exp2(fma(four[2 * i + 1], factor, -origin));
                total += four[2 * i] + four[2 * i + 1];
            }
            totals[band][i] = fma(totals[band][i], kept, total);
#pragma unroll
            for (auto& four : sums[band]) four[2 * i] *= kept, four[2 * i + 1] *= kept;
        }
    }

    CUARRAY_INLINE void add_values(const Scores& weights) {
#pragma unroll
        for (int j = 0; j < FLASH_KEYS / 8; j += 2) {
            Pack rounded[BANDS];
#pragma unroll
            for (int k = 0; k < 4 * BANDS; ++k) {
                const auto& four = weights[k / 4][j + k / 2 % 2];
                rounded[k / 4].word[k % 4] = round_pair<T>(four[k % 2 * 2], four[k % 2 * 2 + 1]);
            }
#pragma unroll
            for (int n = 0; n < SIZE / 8; n += 2) {
                const Pack values = load_transposed_matrices(&tiles.values[8 * j + lane % 16][8 * (n + lane / 16)]);
#pragma unroll
                for (int band = 0; band < BANDS; ++band) {
                    multiply_add<T>(sums[band][n], rounded[band], values.word[0], values.word[1]);
                    multiply_add<T>(sums[band][n + 1], rounded[band], values.word[2], values.word[3]);
                }
            }
        }
    }

    // `redo` has the marks of the head's queries.
    CUARRAY_INLINE void write(u8* redo) const {
        // The weights are rounded and their total is not, so a mean may pass the largest value a little.
        constexpr f32 MAX_RESULT = is_same<T, f16> ? 65504.0f : 0x1.fep127f;
#pragma unroll
        for (int k = 0; k < 2 * BANDS; ++k) {
            const int band = k / 2, i = k % 2;
            const i32 query = top + row(band, i);
            const f32 total = merge_run<4>(totals[band][i], Plus{}), inverse = total == 0 ? 0 : rough_recip(total);
            const bool sees_none = head.has_masks() ? hides(origins[band][i]) : head.end(query) <= 0;
            bool is_sound = total == 0 ? sees_none : total >= 1 && fabs(origins[band][i]) < MAX_ORIGIN;
            u32* pairs = reinterpret_cast<u32*>(head.output(query)) + lane % 4;
#pragma unroll
            for (int n = 0; n < SIZE / 8; ++n) {
                const f32 first = sums[band][n][2 * i] * inverse, second = sums[band][n][2 * i + 1] * inverse;
                is_sound &= fabs(first) <= MAX_RESULT && fabs(second) <= MAX_RESULT;
                if (query < p.query_count && 8 * n < p.value_size) pairs[4 * n] = round_pair<T>(first, second);
            }
            const u32 doubts = merge_run<4>(u32(!is_sound), Plus{});
            if (query < p.query_count && lane % 4 == 0) redo[query] = doubts > 0;
        }
    }
};

template <class T, int SIZE> CUARRAY_INLINE void attend_flash(const AttentionParams& p) {
    using Shared = FlashTiles<T, SIZE>;
    const QueryTile tile(p, blockIdx.x, gridDim.x, Shared::QUERIES);
    u8* redo = p.redo + u64(tile.head) * p.query_count;
    wait_for_turn();
#if __CUDA_ARCH__ >= 800
    using Warp = FlashWarp<T, SIZE>;
    extern __shared__ __align__(16) char shared[];
    Shared& tiles = *reinterpret_cast<Shared*>(shared);
    const Head head(p, tile.head);
    Warp warp(p, head, tiles, tile.top);
    const i32 end = head.end(tile.top + Shared::QUERIES - 1);
    start_tile<SIZE>(tiles.queries, head.query(tile.top), p.queries.row, p.query_count - tile.top, p.size);
    start_tile<SIZE>(tiles.keys, head.key(0), p.keys.row, end, p.size);
#pragma unroll 1
    for (i32 first_key = 0; first_key < end; first_key += FLASH_KEYS) {
        const bool is_needed = warp.top < p.query_count && first_key < head.end(warp.top + Warp::ROWS - 1);
        const i32 next = first_key + FLASH_KEYS;
        typename Warp::Scores scores = {};
        finish_copies();
        __syncthreads();
        start_tile<SIZE>(tiles.values, head.value(first_key), p.values.row, end - first_key, p.value_size);
        if (is_needed) warp.score(scores);
        finish_copies();
        __syncthreads();
        if (next < end) start_tile<SIZE>(tiles.keys, head.key(next), p.keys.row, end - next, p.size);
        if (!is_needed) continue;
        warp.weigh(scores, warp.mask(scores, first_key));
        warp.add_values(scores);
    }
    // Without keys, the queries may still be on their way.
    finish_copies();
    warp.write(redo);
#else
    // A newer card runs this where the kernels were built only for an older one.
    const i32 query = tile.top + threadIdx.x;
    if (threadIdx.x < Shared::QUERIES && query < p.query_count) redo[query] = true;
#endif
}

}  // namespace cuarray
