// A formula of every row with every column. Each thread keeps a few rows in registers, and its block passes the
// columns by them, a tile at a time, in shared memory.
//
// A program, written by src/primitives/pairs/program.rs, has the steps, and these constants:
//   ROWS, BATCH              a thread's rows; the columns that it takes at a time
//   TILE, PACKS              the columns in shared memory; the packs of each
//   REDUCES_ROWS             whether the outer reductions go over the rows too
//   RECORDS, RECORD_BYTES    a thread's records of partial results (see outer.cuh); the size of one
//   ROUNDS                   whether the order of an outer reduction's merges can change its result
//   SPECULATES               whether some steps can (see speculation.cuh)
#pragma once
#include "body.cuh"
#include "pairs/inner.cuh"
#include "pairs/outer.cuh"

namespace cuarray {

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < count; ++index)

template <class B> struct PairsParams { FIELDS(PairsParams); };

// One thread's view of its block. `across` neighbouring threads have different rows. The `teammates` that have the
// same rows share out the columns.
template <class P, class B> struct PairBlock {
    const PairsParams<B>& p;
    Pack* shared;
    u32 matrix, chunk, group, across, teammates, teammate;

    CUARRAY_INLINE PairBlock(const PairsParams<B>& p, Pack* shared) : p(p), shared(shared), matrix(blockIdx.x) {
        group = p.groups.take_remainder(matrix);
        chunk = p.chunks.take_remainder(matrix);
        across = 1 << p.across_bits;
        teammates = PAIR_THREADS >> p.across_bits;
        teammate = threadIdx.x >> p.across_bits;
    }

    CUARRAY_INLINE u32 row(int r) const { return (group * P::ROWS + r) * across + (threadIdx.x & (across - 1)); }
    CUARRAY_INLINE bool has_row(int r) const { return row(r) < p.rows; }
    // A row past the end repeats the last one, and is never stored.
    CUARRAY_INLINE u32 position(int r) const { return matrix * p.rows + lesser(row(r), p.rows - 1); }

    // Whether this is the one thread that stores the reductions of its row r.
    CUARRAY_INLINE bool leads(int r) const {
        return P::REDUCES_ROWS ? threadIdx.x == 0 && r == 0 : teammate == 0 && has_row(r);
    }

    // Calls `move(address, d, Index<V>)` for each run of V of an operand's N elements along the depth.
    template <int I, int N, class Move> CUARRAY_INLINE void each_run(int r, u32 column, Move move) const {
        constexpr Mode MODE = Mode(B::MODES >> 3 * I & 7);
        constexpr int W = B::width(I), V = MODE == DENSE ? 16 / W : 1;
        char* at[B::COUNT];
        p.walk.locate(position(r), at);
        const i64 stride = MODE <= UNIT ? W : p.depth.stride[I];
#pragma unroll
        for (int d = 0; d < N; d += V) move(at[I] + column * p.line.stride[I] + d * stride, d, Index<V>{});
    }

    template <int I, class T, int N> CUARRAY_INLINE void read(T (&to)[N], int r, u32 column) const {
        each_run<I, N>(r, column, [&](char* from, int d, auto run) {
            constexpr int V = decltype(run)::value;
            const Pack pack = load<sizeof(T) * V>(from);
            EACH(e, V) to[d + e] = get<T>(pack, e);
        });
    }

    template <int I, int N, class Value> CUARRAY_INLINE void write(int r, u32 column, Value value) const {
        each_run<I, N>(r, column, [&](char* to, int d, auto run) {
            constexpr int V = decltype(run)::value;
            Pack pack{};
            EACH(e, V) put(pack, e, value(d + e));
            store<B::width(I) * V>(to, pack);
        });
    }

    // With what the program knows of them as constants, which spares each pair some work.
    CUARRAY_INLINE ReduceOptions options(int number, u64 flip, bool divides) const {
        ReduceOptions known = p.options[number];
        known.flip = flip;
        if (!divides) known.divisor = 1;
        return known;
    }

    // In global memory, where a line that is split leaves one for each part.
    CUARRAY_INLINE char* record(u32 part, int r) const {
        const u64 number = P::REDUCES_ROWS ? u64(matrix) * p.parts + part : u64(part) * p.walk.count + position(r);
        return p.records + number * P::RECORD_BYTES;
    }

    // Calls `take(Index<N>, speculation, place, first)` for the thread's batches of N columns, which start at `place`
    // in the tile and at `first` in the line, and lie `teammates` apart. Those of a batch that it refuses come again,
    // one by one, as do the last few. `stage(column, j)` computes the line's column j.
    template <class Column, class Stage, class Take> CUARRAY_INLINE void each_batch(Stage stage, Take take) const {
        static_assert(sizeof(Column) <= P::PACKS * sizeof(Pack));
        const u32 begin = chunk * p.chunk_length, end = lesser<u32>(begin + p.chunk_length, p.line.length);
#pragma unroll 1
        for (u32 first = begin; first < end; first += P::TILE) {
            const u32 count = lesser<u32>(P::TILE, end - first);
            __syncthreads();
#pragma unroll 1
            for (u32 place = threadIdx.x; place < count; place += PAIR_THREADS) {
                Column column;
                stage(column, first + place);
                Pack packs[P::PACKS] = {};
                memcpy(packs, &column, sizeof(Column));
                EACH(i, P::PACKS) store<16>(in_tile(place, i), packs[i]);
            }
            __syncthreads();
#pragma unroll 1
            for (u32 place = teammate; place < count;) {
#pragma unroll 1
                for (; place + (P::BATCH - 1) * teammates < count; place += P::BATCH * teammates) {
                    if (!take(Index<P::BATCH>{}, Speculation<P::SPECULATES>{}, place, first + place)) break;
                }
                if constexpr (P::BATCH > 1 || P::SPECULATES) {
                    const u32 stop = lesser(place + P::BATCH * teammates, count);
#pragma unroll 1
                    for (; place < stop; place += teammates) {
                        take(Index<1>{}, Speculation<false>{}, place, first + place);
                    }
                }
            }
        }
    }

    // The same pack of neighbouring columns is neighbouring, so that no two threads meet in a bank.
    CUARRAY_INLINE char* in_tile(u32 place, int pack) const {
        return reinterpret_cast<char*>(shared + pack * P::TILE + place);
    }

    // One pass along the line, in which `pair(speculation, column, r, k, j)` computes row r with the line's column j,
    // the batch's k-th. Returns whether the totals are complete; otherwise they are left for a later launch.
    template <class Column, class Stage, class Pair, class... Totals>
    CUARRAY_INLINE bool sweep(Stage stage, Pair pair, Totals&... totals) const {
        Cascade<P> cascade;
        u32 batches = 0;
        (totals.clear(), ...);
        if (p.merges_parts) {
#pragma unroll 1
            for (u32 part = teammate; part < p.parts; part += teammates) {
                (totals.absorb([&](int r) { return record(part, r); }), ...);
                cascade.carry(++batches, totals...);
            }
        } else {
            each_batch<Column>(stage, [&](auto size, auto speculation, u32 place, u32 first) {
                constexpr int N = decltype(size)::value;
                EACH(k, N) {
                    Pack packs[P::PACKS];
                    EACH(i, P::PACKS) packs[i] = load<16>(in_tile(place + k * teammates, i));
                    Column column;
                    memcpy(&column, packs, sizeof(Column));
                    EACH(r, P::ROWS) pair(speculation, column, r, k, first + k * teammates);
                }
                if (!speculation.has_held) return false;
                (totals.template add<N>(*this, [&](int k) { return first + k * teammates; }), ...);
                cascade.carry(++batches, totals...);
                return true;
            });
        }
        cascade.collect(batches, totals...);
        (totals.merge_apart(P::REDUCES_ROWS ? 1 : across, shared), ...);
        if (p.merges_parts || p.parts == 1) return true;
        [[maybe_unused]] const u32 part = P::REDUCES_ROWS ? chunk * p.groups.value + group : chunk;
        (totals.save([&](int r) { return leads(r) ? record(part, r) : nullptr; }), ...);
        return false;
    }
};

template <class Program, class B> CUARRAY_INLINE void pairs(const PairsParams<B>& p) {
    static_assert(Program::TILE * Program::PACKS >= MIN_TILE_PACKS);
    __shared__ __align__(16) Pack shared[Program::TILE * Program::PACKS];
    const PairBlock<Program, B> block(p, shared);
    wait_for_turn();
    Program::run(p.settings, block);
}

}  // namespace cuarray
