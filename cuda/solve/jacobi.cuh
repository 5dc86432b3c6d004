// The singular values or Hermitian eigenvalues of matrices A that fit in shared memory, each by a team of threads.
// Pairs of columns of V, from the identity, and of W = A V are rotated until WᴴW, or VᴴW for eigenvalues, is diagonal.
#pragma once
#include "collective.cuh"
#include "matmul/sum.cuh"
#include "report.cuh"
#include "solve/declared.cuh"

namespace cuarray {

template <class T> struct JacobiParams { FIELDS(JacobiParams); };

// A team is a block, or else a part of a warp. The teams of a warp take each loop together, as they shuffle together.
template <class T, bool IS_BLOCK> struct Jacobi {
    using R = Real<T>;
    static constexpr R EPSILON = sizeof(R) == 4 ? 0x1p-23 : 0x1p-52;
    // The matrix is scaled to this, the most at which sums of squares are finite, so that small columns keep theirs.
    static constexpr i32 TOP_EXPONENT = sizeof(R) == 4 ? 48 : 480;
    static constexpr R TOP = sizeof(R) == 4 ? 0x1p48 : 0x1p480;
    // A column this short has no direction that counts.
    static constexpr R NEGLIGIBLE = TOP * EPSILON * EPSILON;
    static constexpr i32 MAX_SWEEPS = 60;
    // Rotations move a pack of rows at a time. Zeros fill the last pack of a column, in W and in V.
    static constexpr i32 PACK = 16 / sizeof(T);
    struct alignas(16) Rows { T of[PACK]; };

    const JacobiParams<T>& p;
    const bool is_hermitian;
    const i32 team, member;
    // The matrix's place in the batch. A team past the end repeats the last one, and stores nothing.
    const i64 number;
    T* const memory;

    CUARRAY_INLINE static void sync() {
        if constexpr (IS_BLOCK) __syncthreads();
        else __syncwarp();
    }

    // `holds` is uniform in a team. Teams that share a warp vote, so that none leaves a loop before the others.
    CUARRAY_INLINE static bool of_any_team(bool holds) { return IS_BLOCK ? holds : __any_sync(~0u, holds); }

    template <class V, class Merge> CUARRAY_INLINE static V merged(V value, i32 threads, Merge merge) {
        if constexpr (IS_BLOCK) return merge_neighbours(value, threads, merge);
        else return merge_in_warp(value, 1, threads, merge);
    }

    CUARRAY_INLINE static i32 packs(u32 rows) { return (rows + PACK - 1) / PACK; }
    CUARRAY_INLINE static Rows& pack(T* column, i32 i) { return reinterpret_cast<Rows*>(column)[i]; }
    CUARRAY_INLINE T* w(i32 j) const { return memory + j * p.pitch; }
    CUARRAY_INLINE T* v(i32 j) const { return w(j) + packs(p.rows) * PACK; }
    CUARRAY_INLINE T* left(i32 j) const { return is_hermitian ? v(j) : w(j); }
    CUARRAY_INLINE R& value(i32 j) const { return *reinterpret_cast<R*>(w(p.columns) + j); }

    // Each thread keeps to its own rows, so these need no barrier between them.
    template <class Visit> CUARRAY_INLINE void each_row(Visit visit) const {
#pragma unroll 1
        for (i32 i = member; i < p.rows; i += team) visit(i);
    }

    CUARRAY_INLINE T dot(const T* x, const T* y) const {
        T sum{};
        each_row([&](i32 i) { sum = multiply_add(ops::conj(x[i]), y[i], sum); });
        return merged(sum, team, Plus{});
    }

    template <class Visit> CUARRAY_INLINE void each_element(Visit visit) const {
        for (i32 k = member; k < p.rows * p.columns; k += team) visit(k % p.rows, k / p.rows);
    }

    // Returns the largest part of an element, with NaN as infinity.
    CUARRAY_INLINE R load() const {
        const T* input = p.input + lesser(number, p.count - 1) * p.batch_stride;
        for (i32 i = member; i < p.columns * p.pitch / PACK; i += team) pack(memory, i) = {};
        sync();
        R largest = 0;
        each_element([&](i32 i, i32 j) {
            const bool is_mirrored = is_hermitian && i < j;
            const T x = input[(is_mirrored ? j : i) * p.row_stride + (is_mirrored ? i : j) * p.column_stride];
            w(j)[i] = is_mirrored ? ops::conj(x) : is_hermitian && i == j ? cast<T>(cast<R>(x)) : x;
            if (i < p.columns) v(j)[i] = cast<T>(i == j);
            const auto parts = cast<Complex<R>>(w(j)[i]);
            largest = fmax(largest, fmax(fmin(fabs(parts.re), infinity<R>()), fmin(fabs(parts.im), infinity<R>())));
        });
        return merged(largest, team, [](R a, R b) { return fmax(a, b); });
    }

    // Makes two columns orthogonal, if both exist. Returns whether they were further from it than rounding explains.
    CUARRAY_INLINE bool rotate(i32 first, i32 second, bool exist) const {
        struct Products { T first, second, mixed; } sums{};
        const i32 lane = member & (p.lanes - 1);
#pragma unroll 2
        for (i32 i = lane; i < packs(p.rows) && exist; i += p.lanes) {
            const Rows xs = pack(w(first), i), ys = pack(w(second), i);
            const Rows left_xs = is_hermitian ? pack(v(first), i) : xs,
                       left_ys = is_hermitian ? pack(v(second), i) : ys;
#pragma unroll
            for (i32 k = 0; k < PACK; ++k) {
                const T x = xs.of[k], y = ys.of[k], left_x = ops::conj(left_xs.of[k]), left_y = left_ys.of[k];
                sums = {multiply_add(left_x, x, sums.first), multiply_add(ops::conj(left_y), y, sums.second),
                        multiply_add(ops::conj(x), left_y, multiply_add(left_x, y, sums.mixed))};
            }
        }
        sums = merged(sums, p.lanes, [](Products a, Products b) {
            return Products{a.first + b.first, a.second + b.second, a.mixed + b.mixed};
        });
        // A lane rotates elements of V that another has read.
        __syncwarp();
        const R a = cast<R>(sums.first), b = cast<R>(sums.second), off = ops::abs(sums.mixed) / 2;
        const R noise = EPSILON * (is_hermitian ? (fabs(a) + fabs(b)) / 2 + TOP / 16 : sqrt(a) * sqrt(b));
        if (!(off > noise) || (!is_hermitian && fmin(a, b) <= NEGLIGIBLE * NEGLIGIBLE)) return false;

        const R gap = (b - a) / 2, radius = hypot(gap, off), cosine = sqrt((fabs(gap) + radius) / (2 * radius));
        const R scale = copysign(R(0.25), gap) / (radius * cosine), sine_size = 2 * off * scale;
        // A cosine near 1 would round the same way every time, and stretch the columns.
        const T sine = sums.mixed * scale, cosine_less_one = cast<T>(-sine_size * sine_size / (1 + cosine));
#pragma unroll 2
        for (i32 i = lane; i < packs(p.rows) + packs(p.columns); i += p.lanes) {
            Rows xs = pack(w(first), i), ys = pack(w(second), i);
#pragma unroll
            for (i32 k = 0; k < PACK; ++k) {
                const T x = xs.of[k], y = ys.of[k];
                xs.of[k] = x + multiply_add(-ops::conj(sine), y, cosine_less_one * x);
                ys.of[k] = y + multiply_add(sine, x, cosine_less_one * y);
            }
            pack(w(first), i) = xs, pack(w(second), i) = ys;
        }
        return off > noise * (4 + sqrt(R(p.rows)));
    }

    // Every column meets every other, as in a tournament. Returns whether any pair was far from orthogonal.
    CUARRAY_INLINE bool sweep(bool is_needed) const {
        // With an odd number of columns, pair 0 would be the one that sits the round out.
        const i32 pair = member / p.lanes + p.columns % 2, last = (p.columns - 1) | 1;
        u32 was_far = 0;
        for (i32 round = 0; round < last; ++round) {
            const i32 ahead = round + pair, behind = round - pair;
            const i32 first = pair == 0 ? last : ahead < last ? ahead : ahead - last;
            sync();
            was_far |= rotate(first, behind < 0 ? behind + last : behind, is_needed && 2 * pair < last);
        }
        return merged(was_far, team, Plus{});
    }

    // Replaces a column of zeros with a unit vector that is orthogonal to the others, which are unit vectors or zeros.
    CUARRAY_INLINE void complete(i32 j, bool is_needed) const {
        struct Row { R weight; i32 number; } lightest{infinity<R>(), 0};
        const auto lighter = [](Row a, Row b) {
            return a.weight < b.weight || (a.weight == b.weight && a.number < b.number) ? a : b;
        };
        each_row([&](i32 i) {
            T weight{};
            for (i32 k = 0; k < p.columns; ++k) weight = multiply_add(ops::conj(w(k)[i]), w(k)[i], weight);
            lightest = lighter(lightest, {cast<R>(weight), i});
        });
        lightest = merged(lightest, team, lighter);
        if (is_needed) each_row([&](i32 i) { w(j)[i] = cast<T>(i == lightest.number); });
        // The second round removes what rounding left in the first.
        for (i32 step = 0; step < 2 * p.columns; ++step) {
            const i32 k = step % p.columns;
            if (k == j) continue;
            const T part = -dot(w(k), w(j));
            if (is_needed) each_row([&](i32 i) { w(j)[i] = multiply_add(part, w(k)[i], w(j)[i]); });
        }
        const R scale = 1 / sqrt(cast<R>(dot(w(j), w(j))));
        if (is_needed) each_row([&](i32 i) { w(j)[i] = w(j)[i] * scale; });
    }

    // Finds the values, and for singular ones turns W into U.
    CUARRAY_INLINE void finish() const {
        sync();
        for (i32 j = 0; j < p.columns; ++j) {
            const R product = cast<R>(dot(left(j), w(j))), length = sqrt(product);
            if (member == 0) value(j) = is_hermitian ? product : length;
            if (!is_hermitian)
                each_row([&](i32 i) { w(j)[i] = length > 2 * NEGLIGIBLE ? w(j)[i] * (1 / length) : T{}; });
        }
        sync();
        for (i32 j = 0; j < p.columns && !is_hermitian; ++j) {
            const bool is_zero = value(j) <= 2 * NEGLIGIBLE;
            if (of_any_team(is_zero)) complete(j, is_zero);
        }
        sync();
    }

    // A warp, or a smaller team, for each column. Eigenvalues rise, and singular values fall.
    CUARRAY_INLINE void store(i32 exponent) const {
        const i32 lanes = lesser(team, 32), lane = member & (lanes - 1);
        for (i32 j = member / lanes; j < p.columns; j += team / lanes) {
            u32 before = 0;
            for (i32 k = lane; k < p.columns; k += lanes) {
                before += value(k) == value(j) ? k < j : (value(k) < value(j)) == is_hermitian;
            }
            const i64 place = number * p.columns + merge_in_warp(before, 1, lanes, Plus{});
            if (number >= p.count) continue;
            if (lane == 0) p.values[place] = ldexp(value(j), -exponent);
            for (i32 i = lane; i < p.columns; i += lanes) p.v[place * p.columns + i] = v(j)[i];
            for (i32 i = lane; i < p.rows && !is_hermitian; i += lanes) p.u[place * p.rows + i] = w(j)[i];
        }
    }
};

template <class T, bool IS_BLOCK> CUARRAY_INLINE void diagonalize(const JacobiParams<T>& p) {
    using R = Real<T>;
    extern __shared__ __align__(16) char shared[];
    const i32 team = IS_BLOCK ? THREADS : p.team, in_block = threadIdx.x / team, member = threadIdx.x % team;
    const i64 number = i64(blockIdx.x) * (blockDim.x / team) + in_block;
    T* const memory = reinterpret_cast<T*>(shared) + in_block * p.team_size;
    const Jacobi<T, IS_BLOCK> m{p, p.u == nullptr, team, member, number, memory};
    wait_for_turn();
    const R largest = m.load();
    const bool is_finite = largest < infinity<R>();
    const i32 exponent = is_finite && largest > 0 ? m.TOP_EXPONENT - ilogb(largest) : 0;
    m.each_element([&](i32 i, i32 j) {
        const auto x = cast<Complex<R>>(is_finite ? m.w(j)[i] : T{});
        m.w(j)[i] = cast<T>(Complex<R>{ldexp(x.re, exponent), ldexp(x.im, exponent)});
    });
    bool is_far = true;
    for (i32 sweeps = 0; sweeps < m.MAX_SWEEPS && m.of_any_team(is_far); ++sweeps) is_far = m.sweep(is_far);
    if (member < 32) p.report->fail_if((!is_finite || is_far) && number < p.count, number);
    m.finish();
    m.store(exponent);
}

template <class T> CUARRAY_INLINE void jacobi(const JacobiParams<T>& p) { diagonalize<T, true>(p); }
template <class T> CUARRAY_INLINE void jacobi_in_warps(const JacobiParams<T>& p) { diagonalize<T, false>(p); }

}  // namespace cuarray
