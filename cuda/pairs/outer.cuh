// Outer reductions: one thread's partial results along the line.
//
// In memory, the partial results that all of a sweep's reductions have for one row make a *record*.
#pragma once
#include "pairs/declared.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

// What a thread does with a reducer R when it meets the elements in the order of their indices.
template <class R> struct InOrder {
    using Partial = typename R::Partial;
    CUARRAY_INLINE static Partial start() { return R::identity(); }

    template <int N, class Index>
    CUARRAY_INLINE static void add(Partial& own, const typename R::In* x, Index index, const ReduceOptions& options) {
        own = R::merge(own, R::template fold<N>(x, index, options));
    }
};

// A later element wins only if it is better, or the first NaN, which is less work than a fold and a merge.
template <class T> struct InOrder<reducers::ArgExtreme<T>> {
    using Partial = typename reducers::ArgExtreme<T>::Partial;
    // If no element beats the identity then all equal it, and the first wins.
    CUARRAY_INLINE static Partial start() { return {reducers::Extreme<T>::identity(), 0}; }

    template <int N, class Index>
    CUARRAY_INLINE static void add(Partial& own, const T* x, Index index, const ReduceOptions& options) {
        u32 best = own.index;
#pragma unroll
        for (int k = 0; k < N; ++k) {
            const auto value = reducers::Extreme<T>::flipped(wide(x[k]), options);
            const bool wins = !(value <= own.value) & (own.value == own.value);
            own.value = wins ? value : own.value;
            best = wins ? index(k) : best;
        }
        own.index = best;
    }
};

// Reducer R's N results for each row of program P, which lie at OFFSET in a record.
template <class P, class R, int N, int OFFSET> struct Total {
    using Partial = typename R::Partial;
    const ReduceOptions options;
    // The values of a batch of columns, which the program fills.
    typename R::In terms[P::ROWS][N][P::BATCH];
    Partial partials[P::RECORDS][N];

    template <class Visit> CUARRAY_INLINE void each(Visit visit) {
#pragma unroll
        for (int r = 0; r < P::RECORDS; ++r) {
#pragma unroll
            for (int d = 0; d < N; ++d) visit(partials[r][d], r, d);
        }
    }

    CUARRAY_INLINE void clear() {
        each([](Partial& own, int, int) { own = InOrder<R>::start(); });
    }

    // Takes in the first COUNT terms, of which term k belongs to the line's `column(k)`.
    template <int COUNT, class Block, class Column> CUARRAY_INLINE void add(const Block& block, Column column) {
        each([&](Partial& own, int record, int d) {
            if constexpr (P::REDUCES_ROWS) {
                const auto fold = [&](int r) {
                    const auto index = [&](int k) { return i64(block.row(r)) * block.p.line.length + column(k); };
                    return block.has_row(r) ? R::template fold<COUNT>(terms[r][d], index, options) : R::identity();
                };
                own = R::merge(own, reducers::merge_terms<P::ROWS>(fold, reducers::Merge<R>{}));
            } else {
                InOrder<R>::template add<COUNT>(own, terms[record][d], column, options);
            }
        });
    }

    // For this and the next, `record(r)` is the address of row r's.
    template <class Record> CUARRAY_INLINE void absorb(Record record) {
        each([&](Partial& own, int r, int d) { own = R::merge(in_record(record(r))[d], own); });
    }

    template <class Record> CUARRAY_INLINE void save(Record record) {
        each([&](Partial& own, int r, int d) {
            if (char* at = record(r)) in_record(at)[d] = own;
        });
    }

    CUARRAY_INLINE static Partial* in_record(char* record) { return reinterpret_cast<Partial*>(record + OFFSET); }

    // Gives the threads that are multiples of `distance` apart their merged results, all with the same bits.
    CUARRAY_INLINE void merge_apart(u32 distance, Pack* shared) {
        static_assert(PAIR_THREADS * sizeof(Partial) <= MIN_TILE_PACKS * sizeof(Pack));
        Partial* slots = reinterpret_cast<Partial*>(shared);
#pragma unroll 1
        for (u32 bit = distance; bit < PAIR_THREADS; bit *= 2) {
            each([&](Partial& own, int, int) {
                __syncthreads();
                slots[threadIdx.x] = own;
                __syncthreads();
                own = R::merge(slots[threadIdx.x & ~bit], slots[threadIdx.x | bit]);
            });
        }
    }

    CUARRAY_INLINE auto result(int r, int d) const { return R::finish(partials[r % P::RECORDS][d], options); }
};

// Keeps a long sum from being one chain of roundings. After every RUN batches a thread's totals move to local memory,
// where they merge as the digits of a counter carry: each level takes in RADIX of those below it.
template <class P> struct Cascade {
    alignas(16) char levels[LEVELS][P::RECORDS][P::RECORD_BYTES];

    CUARRAY_INLINE auto records(int level) {
        return [this, level](int r) { return levels[level][r]; };
    }

    // After `batches` in all. The last level never carries.
    template <class... Totals> CUARRAY_INLINE void carry(u32 batches, Totals&... totals) {
        if (!P::ROUNDS || batches % RUN != 0) return;
        int level = 0;
#pragma unroll 1
        for (u32 earlier = batches / RUN - 1;; ++level, earlier /= RADIX) {
            if (digit(earlier, level) != 0) (totals.absorb(records(level)), ...);
            if (level == LEVELS - 1 || earlier % RADIX != RADIX - 1) break;
        }
        (totals.save(records(level)), ...);
        (totals.clear(), ...);
    }

    // Brings all the levels back into the totals.
    template <class... Totals> CUARRAY_INLINE void collect(u32 batches, Totals&... totals) {
        u32 runs = P::ROUNDS ? batches / RUN : 0;
#pragma unroll 1
        for (int level = 0; level < LEVELS && runs != 0; ++level, runs /= RADIX) {
            if (digit(runs, level) != 0) (totals.absorb(records(level)), ...);
        }
    }

    CUARRAY_INLINE static u32 digit(u32 rest, int level) { return level == LEVELS - 1 ? rest : rest % RADIX; }
};

}  // namespace cuarray
