// Attention of 16-bit types on tensor cores, by Dao's FlashAttention-2.
//
// A warp has one or two bands of 16 queries, and keeps their scores and sums in registers. A tile of values is copied
// to shared memory while the scores are computed, and the next tile of keys while the values are added.
#pragma once
#include "attention/bands.cuh"

namespace cuarray {

// A pack of padding puts neighbouring rows in different banks.
template <class T, int SIZE> struct alignas(16) FlashTiles {
    static constexpr int QUERIES = FLASH_RESULTS / SIZE, PADDING = 8;
    T queries[QUERIES][SIZE + PADDING], keys[FLASH_KEYS][SIZE + PADDING], values[FLASH_KEYS][SIZE + PADDING];
    // Only there if there are masks.
    Addends<T> addends[QUERIES];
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

template <class T, int SIZE, int BANDS>
CUARRAY_INLINE void score(const FlashTiles<T, SIZE>& tiles, f32 (&scores)[BANDS][FLASH_KEYS / 8][4]) {
    const i32 lane = threadIdx.x % WARP, first_row = threadIdx.x / WARP * 16 * BANDS;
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

template <class T, int SIZE, int BANDS>
CUARRAY_INLINE void add_values(const FlashTiles<T, SIZE>& tiles, const f32 (&weights)[BANDS][FLASH_KEYS / 8][4],
                               f32 (&sums)[BANDS][SIZE / 8][4]) {
    const i32 lane = threadIdx.x % WARP;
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

template <class T, int SIZE> CUARRAY_INLINE void attend_flash(const AttentionParams& p) {
    using Shared = FlashTiles<T, SIZE>;
    const QueryTile tile(p, blockIdx.x, gridDim.x, Shared::QUERIES);
    u8* redo = p.redo + u64(tile.head) * p.query_count;
    wait_for_turn();
#if __CUDA_ARCH__ >= 800
    using Warp = Bands<T, SIZE, Shared::QUERIES / (FLASH_THREADS / WARP) / 16>;
    extern __shared__ __align__(16) char shared[];
    Shared& tiles = *reinterpret_cast<Shared*>(shared);
    Head head(p, tile.head);
    head.read_length();
    Warp warp(p, head, tiles.addends, tile.top);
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
        if (is_needed) score(tiles, scores);
        finish_copies();
        __syncthreads();
        if (next < end) start_tile<SIZE>(tiles.keys, head.key(next), p.keys.row, end - next, p.size);
        if (!is_needed) continue;
        warp.weigh(scores, warp.mask(scores, first_key));
        warp.move_sums();
        add_values(tiles, scores, warp.sums);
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
