// Attention by plain multiply-adds, for any card, type, layout and head size.
//
// A block has some queries of one head, and one tile of their results' columns. It takes the keys a tile at a time.
// A thread has every eighth query, and for each a pack's worth of the scores and of the results.
#pragma once
#include "attention/head.cuh"

namespace cuarray {

template <class R> struct Tiles {
    static constexpr int V = 16 / sizeof(R), COLUMNS = TILED_PACKS * V;
    // The threads that lie below one another, and the queries of each.
    static constexpr int DOWN = TILED_THREADS / TILED_PACKS, ROWS = TILED_QUERIES / DOWN;
    struct alignas(16) Elements { R of[V]; };
    // The padding puts neighbouring rows in different banks.
    using Row = Elements[TILED_PACKS + 1];
    Row queries[TILED_QUERIES], weights[TILED_QUERIES], keys_or_values[COLUMNS];
};

// Widens HEIGHT rows into a tile, with zeros past `rows` and `columns`. Returns whether this thread's are all finite.
template <class T, int HEIGHT>
CUARRAY_INLINE bool stage_tile(typename Tiles<Wide<T>>::Row* tile, const Heads& array, const char* corner, i32 rows,
                               i32 columns, bool is_packed) {
    using R = Wide<T>;
    constexpr int V = Tiles<R>::V, DOWN = Tiles<R>::DOWN, PACKS = HEIGHT / DOWN;
    const i32 top = threadIdx.x / TILED_PACKS, across = threadIdx.x % TILED_PACKS, count = columns - across * V;
    const char* at = corner + top * array.row + across * V * array.column;
    // Zero times an element stays zero unless that is not finite.
    R probe = 0;
    const auto keep = [&](int i, const Pack& pack) {
        typename Tiles<R>::Elements elements;
#pragma unroll
        for (int e = 0; e < V; ++e) elements.of[e] = wide(get<T>(pack, e)), probe = fma(elements.of[e], R(0), probe);
        tile[top + i * DOWN][across] = elements;
    };
    if (is_packed) {
        Pack packs[PACKS];
#pragma unroll
        for (int i = 0; i < PACKS; ++i, at += DOWN * array.row) {
            packs[i] = top + i * DOWN < rows && count > 0 ? load<sizeof(T) * V>(at) : Pack{};
        }
#pragma unroll
        for (int i = 0; i < PACKS; ++i) keep(i, packs[i]);
    } else {
#pragma unroll 1
        for (int i = 0; i < PACKS; ++i, at += DOWN * array.row) {
            keep(i, gather<sizeof(T), V>(at, array.column, top + i * DOWN < rows ? count : 0));
        }
    }
    return probe == 0;
}

template <class T> struct TiledBlock {
    using R = Wide<T>;
    using Elements = typename Tiles<R>::Elements;
    static constexpr int V = Tiles<R>::V, COLUMNS = Tiles<R>::COLUMNS, DOWN = Tiles<R>::DOWN, ROWS = Tiles<R>::ROWS;

    const AttentionParams& p;
    Tiles<R>& tiles;
    Head head;
    // The block's first query and first column of the results.
    i32 top, left;
    // The thread's place in the block.
    i32 down, across;

    // A thread's scores are for the keys `across`, `across + TILED_PACKS` and so on.
    CUARRAY_INLINE void score(i32 first_key, R (&scores)[ROWS][V]) const {
#pragma unroll 1
        for (i32 column = 0; column < p.size; column += COLUMNS) {
            const i32 columns = p.size - column;
            __syncthreads();
            if (first_key == 0 || p.size > COLUMNS) {
                const char* corner = head.query(top) + column * p.queries.column;
                const i32 rows = p.query_count - top;
                stage_tile<T, TILED_QUERIES>(tiles.queries, p.queries, corner, rows, columns, p.is_packed);
            }
            const char* corner = head.key(first_key) + column * p.keys.column;
            stage_tile<T, COLUMNS>(tiles.keys_or_values, p.keys, corner, head.length - first_key, columns, p.is_packed);
            __syncthreads();
#pragma unroll 1
            for (i32 pack = 0; pack * V < min(columns, COLUMNS); ++pack) {
                Elements keys[V];
#pragma unroll
                for (int j = 0; j < V; ++j) keys[j] = tiles.keys_or_values[across + j * TILED_PACKS][pack];
#pragma unroll
                for (int i = 0; i < ROWS; ++i) {
                    const Elements query = tiles.queries[down + i * DOWN][pack];
#pragma unroll
                    for (int k = 0; k < V * V; ++k) {
                        scores[i][k % V] = fma(query.of[k / V], keys[k % V].of[k / V], scores[i][k % V]);
                    }
                }
            }
        }
    }

    // The thread's own place for one of its weights.
    CUARRAY_INLINE R& weight(int i, int j) const {
        const u32 key = across + j * TILED_PACKS;
        return tiles.weights[down + i * DOWN][key / V].of[key % V];
    }

    // Leaves the tile's weights in shared memory, and scales the means to make room for them.
    CUARRAY_INLINE void weigh(i32 first_key, R (&scores)[ROWS][V], Softmax<R> (&softmax)[ROWS],
                              R (&means)[ROWS][V]) const {
        const bool has_addends = head.has_masks() || first_key + COLUMNS > head.end(top);
        // These wait in the weights' places, so that the loop need not be unrolled.
        if (has_addends) {
#pragma unroll 2
            for (int k = 0; k < ROWS * V; ++k) {
                const i32 query = top + down + k / V * DOWN, key = first_key + across + k % V * TILED_PACKS;
                weight(k / V, k % V) = head.addend<T>(query, key);
            }
        }
#pragma unroll
        for (int i = 0; i < ROWS; ++i) {
            R addends[V];
#pragma unroll
            for (int j = 0; j < V; ++j) addends[j] = has_addends ? weight(i, j) : 0, scores[i][j] *= R(p.scale);
            const R kept = softmax[i].template include<TILED_PACKS>(scores[i], addends);
#pragma unroll
            for (int j = 0; j < V; ++j) weight(i, j) = scores[i][j], means[i][j] *= kept;
        }
    }

    // The tile is summed on its own, so that the small terms of a long row are not each rounded to the mean's last bit.
    template <class Add> CUARRAY_INLINE void add_values(R (&means)[ROWS][V], Add add) const {
        R sums[ROWS][V] = {};
#pragma unroll 1
        for (int pack = 0; pack < TILED_PACKS; ++pack) {
            Elements values[V];
#pragma unroll
            for (int j = 0; j < V; ++j) values[j] = tiles.keys_or_values[pack * V + j][across];
#pragma unroll
            for (int i = 0; i < ROWS; ++i) {
                const Elements weights = tiles.weights[down + i * DOWN][pack];
#pragma unroll
                for (int k = 0; k < V * V; ++k) {
                    sums[i][k % V] = add(weights.of[k / V], values[k / V].of[k % V], sums[i][k % V]);
                }
            }
        }
#pragma unroll
        for (int k = 0; k < ROWS * V; ++k) means[k / V][k % V] += sums[k / V][k % V];
    }

    CUARRAY_INLINE void run() const {
        Softmax<R> softmax[ROWS];
        R means[ROWS][V] = {};
#pragma unroll
        for (int i = 0; i < ROWS; ++i) softmax[i] = Softmax<R>::empty();
#pragma unroll 1
        for (i32 first_key = 0; first_key < head.end(top + TILED_QUERIES - 1); first_key += COLUMNS) {
            R scores[ROWS][V] = {};
            score(first_key, scores);
            weigh(first_key, scores, softmax, means);
            __syncthreads();
            const char* corner = head.value(first_key) + left * p.values.column;
            const i32 rows = head.length - first_key, columns = p.value_size - left;
            if (__syncthreads_and(stage_tile<T, COLUMNS>(tiles.keys_or_values, p.values, corner, rows, columns,
                                                         p.is_packed))) {
                add_values(means, [](R weight, R value, R sum) { return fma(weight, value, sum); });
            } else {
                add_values(means, [](R weight, R value, R sum) { return add_unless_hidden(weight, value, sum); });
            }
        }
#pragma unroll
        for (int i = 0; i < ROWS; ++i) {
            const i32 query = top + down + i * DOWN, column = left + across * V;
            Pack results{};
#pragma unroll
            for (int j = 0; j < V; ++j) put(results, j, cast<T>(softmax[i].finish(means[i][j])));
            if (query >= p.query_count) continue;
            store_run<sizeof(T), V>(head.output(query) + column * sizeof(T), sizeof(T), p.value_size - column, results);
        }
    }
};

template <class T> CUARRAY_INLINE void attend_tiled(const AttentionParams& p) {
    using Block = TiledBlock<T>;
    extern __shared__ __align__(16) char shared[];
    const u32 tiles_across = (p.value_size + Block::COLUMNS - 1) / Block::COLUMNS;
    const auto queries_of = [&](u32 number) {
        return QueryTile(p, number / tiles_across, p.tiles / tiles_across, TILED_QUERIES);
    };
    const auto is_marked = [&](QueryTile tile) {
        const i32 query = min(tile.top + i32(threadIdx.x % TILED_QUERIES), p.query_count - 1);
        return p.redo[u64(tile.head) * p.query_count + query];
    };
    wait_for_turn();
    if (p.redo) {
        // These loads overlap, as no barrier lies between them.
        u32 marks = 0;
#pragma unroll 4
        for (u32 number = blockIdx.x; number < p.tiles; number += gridDim.x) marks |= is_marked(queries_of(number));
        if (!__syncthreads_or(marks)) return;
    }
#pragma unroll 1
    for (u32 number = blockIdx.x; number < p.tiles; number += gridDim.x) {
        const QueryTile tile = queries_of(number);
        if (p.redo && !__syncthreads_or(is_marked(tile))) continue;
        const i32 left = number % tiles_across * Block::COLUMNS;
        const i32 down = threadIdx.x / TILED_PACKS, across = threadIdx.x % TILED_PACKS;
        Head head(p, tile.head);
        head.read_length();
        Block{p, *reinterpret_cast<Tiles<Wide<T>>*>(shared), head, tile.top, left, down, across}.run();
    }
}

}  // namespace cuarray
