// The statistics of windows in shared memory. A thread computes a *patch* of neighbouring outputs, which share loads.
// S is a `Tiling`.
#pragma once
#include "window/border.cuh"

namespace cuarray::filters {

// Two unsigned elements of 8 or 16 bits, which one instruction compares with two others. A byte fills its half twice.
struct Twins { u32 bits; };

template <class V> CUARRAY_INLINE V least(V a, V b) {
    if constexpr (is_same<V, Twins>) return {__vminu2(a.bits, b.bits)};
    else return ops::minimum(a, b);
}

template <class V> CUARRAY_INLINE V greatest(V a, V b) {
    if constexpr (is_same<V, Twins>) return {__vmaxu2(a.bits, b.bits)};
    else return ops::maximum(a, b);
}

// The statistics that take one element at a time. Only a sum reads its weight.
struct WeightedSum {
    template <class V> CUARRAY_INLINE static V start() { return V{}; }
    template <class V> CUARRAY_INLINE static V add(V sum, V x, const V* weight) {
        return ops::mul_add(x, *weight, sum);
    }
};

template <bool IS_LEAST> struct Extreme {
    template <class V> CUARRAY_INLINE static V start() {
        if constexpr (is_same<V, Twins>) return {IS_LEAST ? ~0u : 0};
        else if constexpr (is_float<V>) return IS_LEAST ? infinity<V>() : -infinity<V>();
        else return V((~0ull >> (64 - 8 * sizeof(V) + is_signed<V>)) ^ (IS_LEAST ? 0 : ~0ull));
    }

    template <class V, class T> CUARRAY_INLINE static V add(V best, V x, const T*) {
        return IS_LEAST ? least(best, x) : greatest(best, x);
    }
};

struct Middle {};

// The elements of one row of the tile under a patch's windows, if those are TAPS wide.
template <class S, int TAPS> struct Segment {
    using T = typename S::Element;
    static constexpr int LENGTH = S::SHIFT + S::span_across(S::RUN, TAPS), PACKS = (LENGTH + S::LANES - 1) / S::LANES;
    Pack packs[PACKS];

    CUARRAY_INLINE explicit Segment(const T* aligned) {
#pragma unroll
        for (int i = 0; i < PACKS; ++i) packs[i] = load<16>(reinterpret_cast<const char*>(aligned + i * S::LANES));
    }

    // An element's twin is half a run further on.
    CUARRAY_INLINE typename S::Value operator[](int index) const {
        const int own = S::SHIFT + index;
        if constexpr (is_same<typename S::Value, Twins>) {
            constexpr int W = sizeof(T);
            const int a = own * W, b = (own + S::VALUES) * W;
            const u32 selector = a % 4 * 0x11 + (4 + b % 4) * 0x1100 + (W - 1) * 0x1010;
            return {__byte_perm(packs[a / 16].word[a / 4 % 4], packs[b / 16].word[b / 4 % 4], selector)};
        } else {
            return get<T>(packs[own / S::LANES], own % S::LANES);
        }
    }
};

template <class S> struct Patch {
    using T = typename S::Element;
    using Value = typename S::Value;
    Value values[S::DEPTH][S::VALUES];

    CUARRAY_INLINE T result(int row, int column) const {
        if constexpr (is_same<Value, Twins>) return T(values[row][column % S::VALUES].bits >> column / S::VALUES * 16);
        else return values[row][column];
    }

    // Takes in a part of each window, of ROWS by COLUMNS taps.
    template <int ROWS, int COLUMNS> CUARRAY_INLINE void add_part(const T* corner, const T* weights) {
#pragma unroll
        for (int row = 0; row < (S::DEPTH - 1) * S::STEP_DOWN + ROWS; ++row) {
            const Segment<S, COLUMNS> x(corner + row * S::PITCH);
#pragma unroll
            for (int i = 0; i < S::DEPTH; ++i) {
                const int k = row - i * S::STEP_DOWN;
                if (k < 0 || k >= ROWS) continue;
#pragma unroll
                for (int l = 0; l < COLUMNS; ++l) {
#pragma unroll
                    for (int j = 0; j < S::VALUES; ++j) {
                        const Value element = x[j * S::STEP_ACROSS + l * S::CHANNELS];
                        values[i][j] = S::Statistic::add(values[i][j], element, weights + k * S::TAPS_ACROSS + l);
                    }
                }
            }
        }
    }

    template <int ROWS> CUARRAY_INLINE void add_rows(const T* corner, const T* weights) {
        constexpr int PART = S::PART_ACROSS, WHOLE = S::TAPS_ACROSS / PART * PART;
        if constexpr (WHOLE > 0) {
#pragma unroll 1
            for (int l = 0; l < WHOLE; l += PART) add_part<ROWS, PART>(corner + l * S::CHANNELS, weights + l);
        }
        if constexpr (WHOLE < S::TAPS_ACROSS) {
            add_part<ROWS, S::TAPS_ACROSS - WHOLE>(corner + WHOLE * S::CHANNELS, weights + WHOLE);
        }
    }

    // Of windows that have ROWS rows. A large one is cut into parts, which keeps the code short.
    template <int ROWS> CUARRAY_INLINE void accumulate(const T* corner, const T* weights) {
#pragma unroll
        for (int i = 0; i < S::DEPTH * S::VALUES; ++i) {
            values[i / S::VALUES][i % S::VALUES] = S::Statistic::template start<Value>();
        }
        constexpr int PART = S::PART_DOWN, WHOLE = ROWS / PART * PART;
        if constexpr (WHOLE > 0) {
#pragma unroll 1
            for (int k = 0; k < WHOLE; k += PART) add_rows<PART>(corner + k * S::PITCH, weights + k * S::TAPS_ACROSS);
        }
        if constexpr (WHOLE < ROWS) add_rows<ROWS - WHOLE>(corner + WHOLE * S::PITCH, weights + WHOLE * S::TAPS_ACROSS);
    }
};

// The first pass of a separable filter, in place. A thread has a column, and overwrites only rows that it has left.
template <class S>
CUARRAY_INLINE void filter_column(typename S::Element* column, i32 rows, const typename S::Element* weights) {
    using T = typename S::Element;
#pragma unroll 1
    for (i32 done = 0; done < rows; done += COLUMN_RUN, column += COLUMN_RUN * S::PITCH) {
        T results[COLUMN_RUN];
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; ++i) results[i] = S::Statistic::template start<T>();
        T x[COLUMN_RUN + S::TAPS_DOWN - 1];
#pragma unroll
        for (int i = 0; i < COLUMN_RUN - 1; ++i) x[i] = column[i * S::PITCH];
#pragma unroll
        for (int k = 0; k < S::TAPS_DOWN; ++k) {
            x[k + COLUMN_RUN - 1] = column[(k + COLUMN_RUN - 1) * S::PITCH];
#pragma unroll
            for (int i = 0; i < COLUMN_RUN; ++i) results[i] = S::Statistic::add(results[i], x[i + k], weights + k);
        }
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; ++i) column[i * S::PITCH] = results[i];
    }
}

}  // namespace cuarray::filters
