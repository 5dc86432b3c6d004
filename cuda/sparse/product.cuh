// The product of a CSR matrix and a dense vector or matrix. `src/primitives/sparse/mod.rs` says what a tile is.
//
// A warp takes a tile, which the ends of rows cut into *pieces*. All are whole rows but the first and the last, which
// are *carried*: a second kernel adds up the carried pieces of the row that ends first in each tile.
#pragma once
#include "sparse/sums.cuh"

namespace cuarray {

struct SparseProductParams { FIELDS(SparseProductParams); };

namespace sparse {

// A thread's V columns of the dense operand and of the result. A team's columns are a strip.
template <class T, int V> struct Columns {
    using Sum = Lanes<Summed<T>, V>;
    const SparseProductParams& p;
    // The block's number among those of its strip.
    u32 block;
    u64 first;
    bool is_inside;

    CUARRAY_INLINE Columns(const SparseProductParams& p, u32 team_bits) : p(p), block(blockIdx.x) {
        const u64 strip = p.strips.take_remainder(block);
        first = ((strip << team_bits) + (threadIdx.x & ((1u << team_bits) - 1))) * V;
        is_inside = first < p.columns;
        // A thread past the last column takes part in the shuffles, and stores nothing.
        if (!is_inside) first = 0;
    }

    // Of the row that starts so many bytes after the first.
    CUARRAY_INLINE Lanes<T, V> of_dense(i64 row) const {
        return *reinterpret_cast<const Lanes<T, V>*>(p.dense + first * sizeof(T) + row);
    }

    // Each tile has two entries.
    CUARRAY_INLINE Sum& carried(u32 entry) const {
        return *reinterpret_cast<Sum*>(p.carried + (entry * p.columns + first) * sizeof(Summed<T>));
    }

    CUARRAY_INLINE void store(u32 row, Sum sum) const {
        Lanes<T, V> rounded;
#pragma unroll
        for (int i = 0; i < V; ++i) rounded.of[i] = cast<T>(sum.of[i]);
        *reinterpret_cast<Lanes<T, V>*>(p.result + (row * p.columns + first) * sizeof(T)) = rounded;
    }
};

// The rows and entries of a warp's tile.
struct Tile {
    static constexpr int DEPTH = SPARSE_TILE / WARP, PER_BLOCK = THREADS / WARP;
    u32 number, first_row, row_ends, first_entry, entries;

    CUARRAY_INLINE Tile(const SparseProductParams& p, u32 number) : number(number) {
        first_row = p.first_rows[number];
        row_ends = p.first_rows[number + 1] - first_row;
        first_entry = number * SPARSE_TILE - first_row;
        entries = lesser(SPARSE_TILE - row_ends, p.entries - first_entry);
    }

    static CUARRAY_INLINE u32 slot(int k) { return k * WARP + threadIdx.x % WARP; }

    // A slot past the last entry repeats it, so that no load waits behind a test. The tile must have entries.
    template <class T>
    CUARRAY_INLINE void load(const SparseProductParams& p, u32 (&columns)[DEPTH], T (&values)[DEPTH]) const {
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            const u32 entry = first_entry + lesser(slot(k), entries - 1);
            columns[k] = p.indices[entry], values[k] = reinterpret_cast<const T*>(p.values)[entry];
        }
    }

    // The offset at which one of the tile's rows ends.
    CUARRAY_INLINE u32 end_of_row(const SparseProductParams& p, u32 row) const {
        return p.offsets[first_row + lesser(row + 1, row_ends)];
    }

    // Puts those after the entries' words. `first` is that of the thread's first slot, which it loaded early.
    template <class Put> CUARRAY_INLINE void place_ends(const SparseProductParams& p, u32 first, Put put) const {
        if (slot(0) < row_ends) put(entries + slot(0), first);
#pragma unroll 2
        for (u32 row = slot(1); row < row_ends; row += WARP) put(entries + row, end_of_row(p, row));
    }

    // `fetch` gives the term of each of the tile's entries.
    template <class T, int V, class Word, class Fetch>
    CUARRAY_INLINE void sum_pieces(const Columns<T, V>& columns, const Word* words, u32 team_bits, Fetch fetch) const {
        const Word* const ends = words + entries;
        const auto end_of = [&](u32 piece) { return piece < row_ends ? u32(ends[piece]) - first_entry : entries; };
#pragma unroll 1
        for (u32 first_piece = 0; first_piece <= row_ends; first_piece += WARP >> team_bits) {
            const u32 piece = first_piece + (threadIdx.x % WARP >> team_bits);
            const u32 begin = piece == 0 ? 0 : end_of(piece - 1);
            const auto sum = sum_ranges<Summed<T>, V>(begin, end_of(piece), team_bits, fetch);
            if (columns.is_inside && piece == row_ends) {
                columns.carried(2 * number + 1) = sum;
                if (piece == 0) columns.carried(2 * number) = {};
            } else if (columns.is_inside && piece == 0) {
                columns.carried(2 * number) = sum;
            } else if (columns.is_inside && piece < row_ends) {
                columns.store(first_row + piece, sum);
            }
        }
    }
};

template <class T> union Slot {
    Lanes<Summed<T>, 1> product;
    u32 row_end;
    CUARRAY_INLINE explicit operator u32() const { return row_end; }
};

// Each thread multiplies as many entries, however they fall into rows. `gather` gives an element of the vector.
template <class T, class Gather>
CUARRAY_INLINE void multiply_tile(const Columns<T, 1>& columns, u32 number, Slot<T>* slots, Gather gather) {
    using S = Summed<T>;
    const SparseProductParams& p = columns.p;
    const Tile tile(p, number);
    const u32 first_end = tile.end_of_row(p, Tile::slot(0));
    if (tile.entries > 0) {
        u32 places[Tile::DEPTH];
        T values[Tile::DEPTH], factors[Tile::DEPTH];
        tile.load(p, places, values);
#pragma unroll
        for (int k = 0; k < Tile::DEPTH; ++k) factors[k] = gather(places[k]);
#pragma unroll
        for (int k = 0; k < Tile::DEPTH; ++k) slots[Tile::slot(k)].product = {{cast<S>(values[k]) * cast<S>(factors[k])}};
    }
    __syncwarp();
    tile.place_ends(p, first_end, [&](u32 slot, u32 end) { slots[slot].row_end = end; });
    __syncwarp();
    tile.sum_pieces(columns, slots, 0, [&](u32 entry) { return slots[entry].product; });
}

}  // namespace sparse

template <class T> CUARRAY_INLINE void sparse_times_vector(const SparseProductParams& p) {
    using namespace sparse;
    // What shared memory does not take, the cache has for the vector.
    __shared__ Slot<T> slots[Tile::PER_BLOCK][SPARSE_TILE];
    const Columns<T, 1> columns(p, 0);
    const u32 warp = threadIdx.x / WARP, number = columns.block * Tile::PER_BLOCK + warp;
    wait_for_turn();
    if (number >= p.tiles) return;
    multiply_tile(columns, number, slots[warp], [&](u32 place) { return columns.of_dense(place * p.dense_stride).of[0]; });
}

// Scattered reads are bound by the L2 cache, and those in flight flush the L1 cache. So here a block keeps the vector's
// popular elements in shared memory, and takes many tiles.
template <class T> CUARRAY_INLINE void sparse_times_popular(const SparseProductParams& p) {
    using namespace sparse;
    constexpr u32 WARPS = POPULAR_THREADS / WARP;
    extern __shared__ __align__(16) char shared[];
    Slot<T>* const slots = reinterpret_cast<Slot<T>*>(shared);
    u32* const places = reinterpret_cast<u32*>(slots + WARPS * SPARSE_TILE);
    T* const elements = reinterpret_cast<T*>(places + POPULAR_COLUMNS);
    const Columns<T, 1> columns(p, 0);
    const auto read = [&](u32 place) { return columns.of_dense(place * p.dense_stride).of[0]; };
    wait_for_turn();
#pragma unroll
    for (u32 first = 0; first < POPULAR_COLUMNS; first += POPULAR_THREADS) {
        const u32 entry = first + threadIdx.x, place = p.popular[entry] * POPULAR_COLUMNS + entry;
        places[entry] = place, elements[entry] = read(place);
    }
    __syncthreads();
    const u32 warp = threadIdx.x / WARP;
#pragma unroll 1
    for (u32 number = blockIdx.x * WARPS + warp; number < p.tiles; number += gridDim.x * WARPS) {
        multiply_tile(columns, number, slots + warp * SPARSE_TILE, [&](u32 place) {
            const u32 entry = place % POPULAR_COLUMNS;
            const char* const in_vector = p.dense + place * p.dense_stride;
            // One load for both memories needs no branch, so all of a thread's loads go out together.
            return *(places[entry] == place ? elements + entry : reinterpret_cast<const T*>(in_vector));
        });
        __syncwarp();
    }
}

// A team reads one row of the dense operand for each entry.
template <class T, int V> CUARRAY_INLINE void sparse_times_matrix(const SparseProductParams& p) {
    using namespace sparse;
    // A column is kept as a distance in bytes, so that it is multiplied once and not by each thread of a team.
    __shared__ i64 tile_words[Tile::PER_BLOCK][SPARSE_TILE];
    __shared__ T tile_values[Tile::PER_BLOCK][SPARSE_TILE];
    const Columns<T, V> columns(p, p.team_bits);
    const u32 warp = threadIdx.x / WARP, number = columns.block * Tile::PER_BLOCK + warp;
    wait_for_turn();
    if (number >= p.tiles) return;

    const Tile tile(p, number);
    const u32 first_end = tile.end_of_row(p, Tile::slot(0));
    if (tile.entries > 0) {
        u32 places[Tile::DEPTH];
        T values[Tile::DEPTH];
        tile.load(p, places, values);
#pragma unroll
        for (int k = 0; k < Tile::DEPTH; ++k) {
            tile_words[warp][Tile::slot(k)] = places[k] * p.dense_stride, tile_values[warp][Tile::slot(k)] = values[k];
        }
    }
    __syncwarp();
    tile.place_ends(p, first_end, [&](u32 slot, u32 end) { tile_words[warp][slot] = end; });
    __syncwarp();
    tile.sum_pieces(columns, tile_words[warp], p.team_bits, [&](u32 entry) {
        return Product<T, V>{columns.of_dense(tile_words[warp][entry]), tile_values[warp][entry]};
    });
}

// A team takes a tile. The carried pieces of its first row are neighbours: the last one of the tile in which the row
// starts, both of each tile that it fills, and the first of this one.
template <class T, int V> CUARRAY_INLINE void sparse_add_carried(const SparseProductParams& p) {
    using namespace sparse;
    const Columns<T, V> columns(p, p.team_bits);
    const u32 number = columns.block * (THREADS >> p.team_bits) + (threadIdx.x >> p.team_bits);
    wait_for_turn();

    u32 row = 0, begin = 0, end = 0;
    if (number < p.tiles && p.first_rows[number] < p.first_rows[number + 1]) {
        row = p.first_rows[number];
        const u32 starting_tile = (p.offsets[row] + row) / SPARSE_TILE;
        begin = lesser(2 * starting_tile + 1, 2 * number), end = 2 * number + 1;
    }
    const auto fetch = [&](u32 entry) { return columns.carried(entry); };
    const auto sum = sum_ranges<Summed<T>, V>(begin, end, p.team_bits, fetch);
    if (columns.is_inside && begin < end) columns.store(row, sum);
}

}  // namespace cuarray
