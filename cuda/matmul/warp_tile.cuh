// The sums that one warp of cuda/matmul/staged.cuh computes: up to 32 rows of 32 columns, from staged strips.
//
// Each kind of tile has `add`, for a stage's terms, and `store`, which leaves its sums in shared memory.
#pragma once
#include "matmul/strip.cuh"

namespace cuarray {

// A warp's first row and column in its block's tile, its rows, and its number among the warps that share those. Each
// of them sums one *part* of the depth, or in a plain tile up to four.
struct WarpShare { i32 top, left, row_bits, part; };

// Where a block keeps its parts' sums.
template <class Sum> struct SumPlaces {
    Sum* first;
    u32 between_parts, down, across;

    CUARRAY_INLINE Sum* at(u32 part, u32 row, u32 column) const {
        return first + (part * between_parts + row * down + column * across);
    }
};

// Calls `add` with the places of each round's terms in a stage. In a round, each part takes its turn.
template <class T, class Add>
CUARRAY_INLINE void each_round(const Strip<T>& a, const Strip<T>& b, const char* stage, i32 terms, i32 round, Add add) {
    const char *of_a = stage, *of_b = stage;
#pragma unroll 1
    for (; terms > 0; terms -= round, of_a += round * a.p.between_terms, of_b += round * b.p.between_terms) {
        add(of_a, of_b);
    }
}

template <class T> CUARRAY_INLINE T element_at(const char* at) { return get<T>(load<sizeof(T)>(at), 0); }

// By multiply-adds. Eight threads stand side by side. The four groups of those take turns at the rows, or if those are
// few, at the depth.
template <class T> struct PlainTile {
    static constexpr int ROW_BITS = 3, ROWS = 1 << ROW_BITS, COLUMNS = 4;
    T sums[ROWS][COLUMNS] = {};
    u32 rows[ROWS], columns[COLUMNS];
    // Of this thread, whose rows are `apart`.
    i32 top, left, part, apart;

    CUARRAY_INLINE PlainTile(const Strip<T>& a, const Strip<T>& b, WarpShare warp) {
        const i32 lane = threadIdx.x % WARP, group_bits = warp.row_bits - ROW_BITS;
        apart = 1 << group_bits, top = warp.top + (lane & (apart - 1)), left = warp.left + lane / 4;
        part = (warp.part * 4 + lane % 4) >> group_bits;
#pragma unroll
        for (int i = 0; i < ROWS; ++i) rows[i] = a.place(top + i * apart, part);
#pragma unroll
        for (int j = 0; j < COLUMNS; ++j) columns[j] = b.place(left + 8 * j, part);
    }

    CUARRAY_INLINE void add(const Strip<T>& a, const Strip<T>& b, const char* stage, i32 terms, i32 round) {
        each_round(a, b, stage, terms, round, [&](const char* of_a, const char* of_b) {
            T x[ROWS], y[COLUMNS];
#pragma unroll
            for (int j = 0; j < COLUMNS; ++j) y[j] = element_at<T>(of_b + columns[j]);
#pragma unroll
            for (int i = 0; i < ROWS; ++i) x[i] = element_at<T>(of_a + rows[i]);
#pragma unroll
            for (int n = 0; n < ROWS * COLUMNS; ++n) {
                T& sum = sums[n / COLUMNS][n % COLUMNS];
                sum = multiply_add(x[n / COLUMNS], y[n % COLUMNS], sum);
            }
        });
    }

    CUARRAY_INLINE void store(SumPlaces<T> places) const {
        T* row = places.at(part, top, left);
#pragma unroll
        for (int i = 0; i < ROWS; ++i, row += apart * places.down) {
#pragma unroll
            for (int j = 0; j < COLUMNS; ++j) row[8 * j * places.across] = sums[i][j];
        }
    }
};

// The tensor cores give sums of 16 rows at a time: a *half* of the largest tile.
CUARRAY_INLINE bool has_half(WarpShare warp, int half) { return half == 0 || 1 << warp.row_bits > 16; }

// `sum` gets the number of an instruction's eight columns, and of a thread's sum among its four.
template <class Sum, class Get>
CUARRAY_INLINE void store_half(SumPlaces<Sum> places, WarpShare warp, int half, Get sum) {
    const i32 lane = threadIdx.x % WARP;
    Sum* corner = places.at(warp.part, warp.top + 16 * half + lane / 4, warp.left + lane % 4 * 2);
#pragma unroll
    for (int j = 0; j < 4; ++j, corner += 8 * places.across) {
#pragma unroll
        for (int e = 0; e < 4; ++e) (corner + e / 2 * 8 * places.down)[e % 2 * places.across] = sum(j, e);
    }
}

// A thread's share of 32 lines of narrow elements, as the tensor cores take them: 16 lines by 32 bytes at a time.
// The quarters of that go first through the lines for `a`, and first through the terms for `b`.
template <class T, bool IS_OF_A> struct Fragments {
    static constexpr i32 W = sizeof(T), TERMS = 32 / W;
    // For each eight lines. A strip that lies in matrices needs only every other one.
    u32 places[4];

    CUARRAY_INLINE static i32 eights_of_lines(i32 quarter) { return IS_OF_A ? quarter % 2 : quarter / 2; }
    CUARRAY_INLINE static i32 first_term(i32 quarter) { return (IS_OF_A ? quarter / 2 : quarter % 2) * (TERMS / 2); }

    CUARRAY_INLINE Fragments(const Strip<T>& strip, i32 line, i32 part) {
        const i32 lane = threadIdx.x % WARP;
        const bool is_turned = strip.p.lies_in_matrices && !strip.p.follows_depth;
        i32 term = part * TERMS;
        if (strip.p.lies_in_matrices) {
            // Each lane gives the address of one row of a quarter.
            line += 8 * eights_of_lines(lane / 8) + (is_turned ? 0 : lane % 8);
            term += first_term(lane / 8) + (is_turned ? lane % 8 : 0);
        } else {
            line += lane / 4, term += lane % 4 * (4 / W);
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) places[i] = strip.place(line + 8 * i, term) & (is_turned ? ~15 : ~0);
    }

    template <bool LIES_IN_MATRICES>
    CUARRAY_INLINE Pack load_half(const Strip<T>& strip, const char* terms, int half) const {
        if (LIES_IN_MATRICES || strip.p.lies_in_matrices) {
            const char* row = terms + places[2 * half];
            return W == 1 || strip.p.follows_depth ? load_matrices(row) : load_transposed_matrices(row);
        }
        Pack fragment{};
#pragma unroll
        for (int n = 0; n < 16 / W; ++n) {
            const int quarter = n * W / 4, term = first_term(quarter) + n % (4 / W);
            const u32 line_place = places[2 * half + eights_of_lines(quarter)];
            insert<W>(fragment, n, load<W>(terms + term * strip.p.between_terms + line_place));
        }
        return fragment;
    }
};

// Of halves or bytes, by tensor cores.
template <class T> struct NarrowTile {
    ProductSum<T> sums[2][4][4] = {};
    WarpShare warp;
    Fragments<T, true> rows;
    Fragments<T, false> columns;

    CUARRAY_INLINE NarrowTile(const Strip<T>& a, const Strip<T>& b, WarpShare warp)
        : warp(warp), rows(a, warp.top, warp.part), columns(b, warp.left, warp.part) {}

    template <bool LIE_IN_MATRICES>
    CUARRAY_INLINE void add_rounds(const Strip<T>& a, const Strip<T>& b, const char* stage, i32 terms, i32 round) {
        each_round(a, b, stage, terms, round, [&](const char* of_a, const char* of_b) {
            Pack x[2], y[2];
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                y[half] = columns.template load_half<LIE_IN_MATRICES>(b, of_b, half);
                if (!LIE_IN_MATRICES && !has_half(warp, half)) break;
                x[half] = rows.template load_half<LIE_IN_MATRICES>(a, of_a, half);
            }
#pragma unroll
            for (int n = 0; n < 8; ++n) {
                const int half = n / 4, j = n % 4;
                const u32* words = y[j / 2].word + j % 2 * 2;
                if (has_half(warp, half)) multiply_add<T>(sums[half][j], x[half], words[0], words[1]);
            }
        });
    }

    // The usual case has a loop without branches.
    CUARRAY_INLINE void add(const Strip<T>& a, const Strip<T>& b, const char* stage, i32 terms, i32 round) {
        if (a.p.lies_in_matrices && b.p.lies_in_matrices) add_rounds<true>(a, b, stage, terms, round);
        else add_rounds<false>(a, b, stage, terms, round);
    }

    CUARRAY_INLINE void store(SumPlaces<ProductSum<T>> places) const {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            if (has_half(warp, half)) store_half(places, warp, half, [&](int j, int e) { return sums[half][j][e]; });
        }
    }
};

// Of `f64` or its complex numbers, by tensor cores. Those have one half, as imaginary parts take the other's sums.
template <class T> struct DoubleTile {
    static constexpr int HALVES = is_complex<T> ? 1 : 2, TERMS = 4;
    f64 sums[2][4][4] = {};
    WarpShare warp;
    u32 rows[2 * HALVES], columns[4];

    CUARRAY_INLINE DoubleTile(const Strip<T>& a, const Strip<T>& b, WarpShare warp) : warp(warp) {
        const i32 lane = threadIdx.x % WARP, term = warp.part * TERMS + lane % 4;
#pragma unroll
        for (int i = 0; i < 2 * HALVES; ++i) rows[i] = a.place(warp.top + lane / 4 + 8 * i, term);
#pragma unroll
        for (int j = 0; j < 4; ++j) columns[j] = b.place(warp.left + lane / 4 + 8 * j, term);
    }

    CUARRAY_INLINE void add(const Strip<T>& a, const Strip<T>& b, const char* stage, i32 terms, i32 round) {
        each_round(a, b, stage, terms, round, [&](const char* of_a, const char* of_b) {
            T x[2 * HALVES], y[4];
#pragma unroll
            for (int j = 0; j < 4; ++j) y[j] = element_at<T>(of_b + columns[j]);
#pragma unroll
            for (int i = 0; i < 2 * HALVES; ++i) x[i] = element_at<T>(of_a + rows[i]);
#pragma unroll
            for (int n = 0; n < 8; ++n) {
                const int turn = n / 4, j = n % 4;
                if constexpr (is_complex<T>) {
                    const f64 upper = turn ? x[0].im : x[0].re, lower = turn ? x[1].im : x[1].re;
                    multiply_add(sums[0][j], upper, lower, turn ? -y[j].im : y[j].re);
                    multiply_add(sums[1][j], upper, lower, turn ? y[j].re : y[j].im);
                } else if (has_half(warp, turn)) {
                    multiply_add(sums[turn][j], x[2 * turn], x[2 * turn + 1], y[j]);
                }
            }
        });
    }

    CUARRAY_INLINE void store(SumPlaces<T> places) const {
#pragma unroll
        for (int half = 0; half < HALVES; ++half) {
            const auto sum = [&](int j, int e) {
                if constexpr (is_complex<T>) return T{sums[0][j][e], sums[1][j][e]};
                else return sums[half][j][e];
            };
            if (has_half(warp, half)) store_half(places, warp, half, sum);
        }
    }
};

template <class T>
using WarpTile = Choose<sizeof(T) <= 2, NarrowTile<T>, Choose<sizeof(Real<T>) == 8, DoubleTile<T>, PlainTile<T>>>;

}  // namespace cuarray
