// The reductions. Each folds N elements into a partial result, merges two of those, and finishes the last.
// For the ones that report an index, element i has `index(i)`, which rises or falls with i.
#pragma once
#include "collective.cuh"
#include "reduce/declared.cuh"
#include "reduce/range.cuh"

namespace cuarray {

struct ReduceOptions { FIELDS(ReduceOptions); };

namespace reducers {

#define MEMBER CUARRAY_INLINE static

#define FOLD template <int N, class Index> MEMBER Partial fold(const T* x, Index index, const ReduceOptions& options)

// Merges `term(i)` for each i below N.
template <int N, class Term, class Merge> CUARRAY_INLINE auto merge_terms(Term term, Merge merge) {
    decltype(term(0)) terms[N];
#pragma unroll
    for (int i = 0; i < N; ++i) terms[i] = term(i);
    return merge_pairwise<N>(terms, merge);
}

// A product in f64 is as good as a quotient for a result of f32, and far quicker.
template <class R> CUARRAY_INLINE f64 divided(R x, const ReduceOptions& options) { return sizeof(R) == 4 ? x * options.reciprocal : x / options.divisor; }

template <class R> struct Merge {
    using Partial = typename R::Partial;
    CUARRAY_INLINE Partial operator()(Partial a, Partial b) const { return R::merge(a, b); }
};

template <class T> using Total = Choose<is_float<T> || is_complex<T>, Wide<T>, u64>;

template <class T> struct Sum {
    using In = T;
    static constexpr bool WRAPS = is_same<Total<T>, u64>;
    using Partial = Choose<WRAPS, u64, Guarded<Total<T>>>;
    using Out = Choose<WRAPS, u64, T>;
    MEMBER Partial identity() { return {}; }
    MEMBER Partial merge(Partial a, Partial b) { return a + b; }

    FOLD {
        using Term = Choose<is_float<T> || sizeof(T) >= 4, Total<T>, i32>;
        const Total<T> plain = merge_terms<N>([&](int i) { return cast<Term>(x[i]); }, Plus{});
        if constexpr (!WRAPS && !is_same<T, f16> && N > 1) {
            if (!ops::is_finite(plain)) return merge_terms<N>([&](int i) { return guarded(wide(x[i])); }, Plus{});
        }
        return guarded(plain);
    }

    template <class R> MEMBER f64 mean(R plain, R shrunk, const ReduceOptions& options) {
        const bool is_plain = ops::is_finite(plain);
        const f64 quotient = divided(is_plain ? plain : shrunk, options);
        return is_plain ? quotient : quotient * (1 / SHRINK);
    }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        if constexpr (!WRAPS) {
            if (options.divisor != 1) {
                const auto part = [&](auto plain, auto shrunk) { return cast<Real<T>>(mean(plain, shrunk, options)); };
                if constexpr (is_complex<T>) return by_parts(part, a.plain, a.shrunk);
                else return part(a.plain, a.shrunk);
            }
        }
        return cast<Out>(unguarded(a));
    }
};

// The exponent is zero until a product would leave the range.
template <class T, bool WRAPS = Sum<T>::WRAPS> struct Product {
    using In = T;
    using V = Wide<T>;
    struct Partial {
        V fraction;
        i64 exponent;
    };
    using Out = T;
    MEMBER Partial identity() { return {cast<V>(1), 0}; }

    MEMBER Partial merge(Partial a, Partial b) {
        Partial both{a.fraction * b.fraction, a.exponent + b.exponent};
        if (is_in_range(both.fraction)) return both;
        both.fraction = take_exponent(a.fraction, both.exponent) * take_exponent(b.fraction, both.exponent);
        return both;
    }

    FOLD {
        bool stays_in_range = true;
        const auto times = [&](V a, V b) {
            stays_in_range &= is_in_range(a * b);
            return a * b;
        };
        const V plain = merge_terms<N>([&](int i) { return wide(x[i]); }, times);
        if (stays_in_range) return {plain, 0};
        i32 exponent = 0;
        const V fraction = merge_terms<N>([&](int i) { return take_exponent(wide(x[i]), exponent); }, times);
        return {fraction, exponent};
    }

    MEMBER Out finish(Partial a, const ReduceOptions&) {
        if (a.exponent == 0) return cast<T>(a.fraction);
        // Beyond this any fraction gives zero or infinity.
        constexpr i64 FAR = 4 * MAX_EXPONENT<Real<V>>;
        const i32 exponent = a.exponent < -FAR ? -FAR : lesser(a.exponent, FAR);
        return cast<T>(by_parts([&](auto part) { return ldexp(part, exponent); }, a.fraction));
    }
};

template <class T> struct Product<T, true> : Sum<T> {
    using Partial = u64;
    MEMBER Partial identity() { return 1; }
    MEMBER Partial merge(Partial a, Partial b) { return a * b; }
    FOLD { return merge_terms<N>([&](int i) { return cast<Partial>(x[i]); }, Merge<Product>{}); }
};

// T is bool, unsigned or a float.
template <class T> struct Extreme {
    using In = T;
    using Partial = Choose<is_float<T>, Wide<T>, Wrapping<T>>;
    using Out = T;

    MEMBER Partial flipped(Partial x, const ReduceOptions& options) {
        if constexpr (is_float<T>) return options.flip ? -x : x;
        else return x ^ Partial(options.flip);
    }

    MEMBER Partial identity() {
        if constexpr (is_float<T>) return -infinity<Partial>();
        else return 0;
    }

    FOLD { return merge_terms<N>([&](int i) { return flipped(wide(x[i]), options); }, Merge<Extreme>{}); }
    MEMBER Partial merge(Partial a, Partial b) { return ops::maximum(a, b); }
    MEMBER Out finish(Partial a, const ReduceOptions& options) { return cast<T>(flipped(a, options)); }
};

template <class T> struct ArgExtreme {
    using In = T;
    struct Partial {
        typename Extreme<T>::Partial value;
        i64 index;
    };
    using Out = i64;
    MEMBER Partial identity() { return {Extreme<T>::identity(), i64(~0ull >> 1)}; }

    FOLD {
        if constexpr (!is_float<T> && sizeof(T) <= 2) {
            // A word has room for a narrow integer and its place, so one maximum finds both.
            const u32 turn = index(N - 1) < index(0) ? 0 : 0xff, mask = u32(options.flip) << 8 | turn;
            const auto key = [&](int i) { return u32(x[i]) << 8 ^ (mask ^ i); };
            const u32 best = merge_terms<N>(key, [](u32 a, u32 b) { return max(a, b); });
            return {best >> 8, index((best & 0xff) ^ turn)};
        } else {
            const auto best = Extreme<T>::template fold<N>(x, index, options);
            u32 hits = 0;
#pragma unroll
            for (int i = 0; i < N; ++i) {
                const auto value = Extreme<T>::flipped(wide(x[i]), options);
                hits |= u32(value == best || value != value) << i;
            }
            return {best, lesser<i64>(index(__ffs(hits) - 1), index(31 - __clz(hits)))};
        }
    }

    MEMBER Partial merge(Partial a, Partial b) {
        const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
        const bool tie = a.value == b.value || (a_is_nan && b_is_nan);
        return (tie ? a.index < b.index : a_is_nan || a.value > b.value) ? a : b;
    }

    MEMBER Out finish(Partial a, const ReduceOptions&) { return a.index; }
};

template <class T> CUARRAY_INLINE Real<T> squared_magnitude(T x) {
    if constexpr (is_complex<T>) return x.re * x.re + x.im * x.im;
    else return x * x;
}

// Chan's pairwise update of the mean and the sum of squared deviations.
template <class T> struct Variance {
    using In = T;
    using R = Wide<T>;
    // Of the elements times `scale`. The mean is `pivot + offset`: rounded to one number, it would blur data far from
    // zero. `src/routines/normalize.rs` reads these too.
    struct Partial { R scale, pivot, offset, deviations, count; };
    using Out = T;
    // Its scale equals no other, which takes it off the common path of `merge`.
    MEMBER Partial identity() { return {R(__int_as_float(~0))}; }

    FOLD {
        const R size = merge_terms<N>([&](int i) { return fabs(wide(x[i])); }, [](R a, R b) { return fmax(a, b); });
        const R scale = is_same<T, f16> ? 1 : scale_for(size), pivot = wide(x[0]) * scale;
        const auto shifted = [&](int i) { return fma(wide(x[i]), scale, -pivot); };
        const R offset = merge_terms<N>(shifted, Plus{}) * R(1.0 / N);
        const R deviations = merge_terms<N>([&](int i) { return ops::square(shifted(i) - offset); }, Plus{});
        return {scale, pivot, offset, deviations, N};
    }

    // Adds elements to a partial result, by their distances from its mean and at its scale. That is half the work of
    // a fold and a merge, which take over if the scale is too large for them, or the mean is of too few to be near.
    template <int N> MEMBER bool try_to_extend(Partial& a, const T* x) {
        if (a.count < N) return false;
        const auto gap = [&](int i) { return fma(wide(x[i]), a.scale, -a.pivot) - a.offset; };
        const R squares = merge_terms<(N + 1) / 2>([&](int i) {
            const R square = ops::square(gap(2 * i));
            return 2 * i + 1 < N ? fma(gap(2 * i + 1), gap(2 * i + 1), square) : square;
        }, Plus{});
        if (!(squares < power_of_two<R>(2 * EXPONENT_STEP<R>))) return false;
        const R gaps = merge_terms<N>(gap, Plus{}), count = a.count + N, shift = quotient(gaps, count);
        a = moved(a, a.offset + shift, a.deviations + fma(-gaps, shift, squares), count);
        return true;
    }

    MEMBER R quotient(R x, R count) {
        if constexpr (is_same<R, f32>) return x * rough_recip(count);
        else return x / count;
    }

    // With its mean `step` away from the pivot.
    MEMBER Partial moved(Partial a, R step, R deviations, R count) {
        const R pivot = a.pivot + step;
        return {a.scale, pivot, step - (pivot - a.pivot), deviations, count};
    }

    MEMBER Partial rescaled(Partial a, R scale) {
        const R ratio = scale * inverse_power(a.scale);
        return {scale, a.pivot * ratio, a.offset * ratio, a.deviations * ratio * ratio, a.count};
    }

    MEMBER Partial merge(Partial a, Partial b) {
        if (a.scale != b.scale) {
            if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
            const R scale = fmin(a.scale, b.scale);
            a = rescaled(a, scale), b = rescaled(b, scale);
        }
        const R count = a.count + b.count, share = quotient(b.count, count);
        const R gap = (b.pivot - a.pivot) + (b.offset - a.offset);
        const R deviations = fma(gap * gap, a.count * share, a.deviations + b.deviations);
        return moved(a, fma(gap, share, a.offset), deviations, count);
    }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        const f64 variance = divided(a.deviations, options), unit = inverse_power(a.scale);
        return cast<Out>((options.is_variant ? sqrt(variance) : variance * unit) * unit);
    }
};

// Each part has a unit of its own, since a huge part may be constant while a tiny one varies.
template <class R> struct Variance<Complex<R>> {
    using In = Complex<R>;
    using Part = Variance<R>;
    struct Partial { typename Part::Partial re, im; };
    using Out = R;
    MEMBER Partial identity() { return {Part::identity(), Part::identity()}; }
    MEMBER Partial merge(Partial a, Partial b) { return {Part::merge(a.re, b.re), Part::merge(a.im, b.im)}; }

    template <int N, class Index> MEMBER Partial fold(const In* x, Index index, const ReduceOptions& options) {
        R re[N], im[N];
#pragma unroll
        for (int i = 0; i < N; ++i) re[i] = x[i].re, im[i] = x[i].im;
        return {Part::template fold<N>(re, index, options), Part::template fold<N>(im, index, options)};
    }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        const R re = Part::finish(a.re, options), im = Part::finish(a.im, options);
        return options.is_variant && re + im == re + im ? hypot(re, im) : re + im;
    }
};

// Blue's method: squares that would overflow or vanish are summed apart, scaled by a power of two.
template <class T> struct Norm {
    using In = T;
    using R = Real<Wide<T>>;
    static constexpr R LIMIT = sizeof(R) == 4 ? 0x1p40 : 0x1p480, SCALE = sizeof(R) == 4 ? 0x1p86 : 0x1p600;
    struct Partial { R tiny, plain, huge; };
    using Out = Real<T>;
    MEMBER Partial identity() { return {}; }
    MEMBER Partial merge(Partial a, Partial b) { return {a.tiny + b.tiny, a.plain + b.plain, a.huge + b.huge}; }

    MEMBER Partial square(R x) {
        const bool is_huge = fabs(x) > LIMIT, is_tiny = fabs(x) < 1 / LIMIT;
        const R squared = ops::square(x * (is_huge ? 1 / SCALE : is_tiny ? SCALE : 1));
        return {is_tiny ? squared : 0, is_huge || is_tiny ? 0 : squared, is_huge ? squared : 0};
    }

    FOLD {
        const auto term = [&](int i) {
            // CUDA 12.0 and 12.1 misparse these branches without their braces.
            if constexpr (is_complex<T>) {
                return merge(square(x[i].re), square(x[i].im));
            } else if constexpr (is_same<T, f16>) {
                return Partial{0, ops::square(wide(x[i])), 0};
            } else {
                return square(wide(x[i]));
            }
        };
        return merge_terms<N>(term, Merge<Norm>{});
    }

    MEMBER Out finish(Partial a, const ReduceOptions&) {
        if (a.plain != a.plain) return cast<Out>(a.plain);
        return cast<Out>(hypot(hypot(sqrt(a.tiny) * (1 / SCALE), sqrt(a.plain)), sqrt(a.huge) * SCALE));
    }
};

// The exact sums of fewer than 2^32 integers of up to 16 bits, and of their squares.
template <class T> struct PowerSums {
    using In = T;
    struct Partial {
        i64 sum;
        u64 squares;
    };
    using Out = f64;
    MEMBER Partial identity() { return {}; }
    MEMBER Partial merge(Partial a, Partial b) { return {a.sum + b.sum, a.squares + b.squares}; }

    FOLD {
        using Square = Choose<sizeof(T) == 1, i32, i64>;
        i32 sum = 0;
        Square squares = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) sum += i32(x[i]), squares += Square(i32(x[i])) * i32(x[i]);
        return {sum, u64(squares)};
    }

    // The length times the squared deviations. It is found in integers, where nothing is lost as the terms cancel.
    MEMBER f64 spread(Partial a, u32 length) {
        const u64 size = a.sum < 0 ? -a.sum : a.sum, all = length * a.squares, shared = size * size;
        if (length <= 1 << 16) return all - shared;
        const u64 high = __umul64hi(length, a.squares) - __umul64hi(size, size) - (all < shared);
        return fma(f64(high), 0x1p64, f64(all - shared));
    }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        if (options.moment == SUM_OF_SQUARES) return sqrt(f64(a.squares));
        const f64 above = options.moment == PLAIN_SUM ? f64(a.sum) : spread(a, options.length);
        // One correction makes this a quotient, in a fraction of a division's time.
        f64 quotient = above * options.reciprocal;
        if (options.divisor != 0) quotient = fma(fma(-quotient, options.divisor, above), options.reciprocal, quotient);
        return options.is_variant ? sqrt(quotient) : quotient;
    }
};

// exp(x), to well within the precision of T.
template <class T> CUARRAY_INLINE Wide<T> weight(Wide<T> x) {
    if constexpr (is_half<T>) return __expf(x);
    else return exp(x);
}

// The largest element, as `re`, and the sum of exp(element - largest) over the other elements, as `im`.
// The largest one's term of 1 would round away a small sum, and with it the logarithm.
template <class T> struct SoftmaxLine {
    using In = T;
    using Partial = Complex<Wide<T>>;
    using Out = Partial;
    MEMBER Partial identity() { return {-infinity<Wide<T>>(), 0}; }

    FOLD {
        // Each element but the largest loses one comparison.
        Wide<T> losers[N];
        int lost = 0;
        const auto compare = [&](Wide<T> a, Wide<T> b) { return losers[lost++] = fmin(a, b), ops::maximum(a, b); };
        const Wide<T> largest = merge_terms<N>([&](int i) { return wide(x[i]); }, compare);
        const Wide<T> base = largest == identity().re ? 0 : largest;
        if constexpr (N == 1) return {largest, 0};
        else return {largest, merge_terms<N - 1>([&](int i) { return weight<T>(losers[i] - base); }, Plus{})};
    }

    MEMBER Partial merge(Partial a, Partial b) {
        const Partial high = a.re > b.re ? a : b, low = a.re > b.re ? b : a;
        const Wide<T> gap = low.re == high.re ? 0 : low.re - high.re;
        return {high.re, fma(low.im + 1, exp(gap), high.im)};
    }

    // An infinite element leaves its whole line undefined.
    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        return {a.re, (options.is_variant ? log1p(a.im) : 1 / (1 + a.im)) + (a.re - a.re)};
    }
};

template <class R, class In = typename R::In>
constexpr bool is_real_variance = is_float<In> && is_same<R, Variance<In>>;

template <class R> constexpr bool has_index = is_same<R, ArgExtreme<typename R::In>>;

// Adds N elements to a partial result.
template <class R, int N, class In, class Index>
CUARRAY_INLINE void extend(typename R::Partial& total, const In* x, Index index, const ReduceOptions& options) {
    if constexpr (is_real_variance<R>) {
        if (R::template try_to_extend<N>(total, x)) return;
    }
    total = R::merge(total, R::template fold<N>(x, index, options));
}

#undef FOLD
#undef MEMBER

}  // namespace reducers
}  // namespace cuarray
