// The reductions. Each lifts an element to a partial result, merges two of those, and finishes the last.
#pragma once
#include "functors.cuh"

namespace cuarray {

struct ReduceOptions {
    // Turns the largest into the smallest, and a signed order into an unsigned one.
    u64 flip;
    // What a sum or a sum of squared deviations is divided by.
    f64 divisor;
    u64 takes_root;
};

namespace reducers {

#define MEMBER CUARRAY_INLINE static

template <class T> using Total = Choose<is_float<T> || is_complex<T>, Wide<T>, u64>;

template <class T> struct Sum {
    using In = T;
    using Partial = Total<T>;
    using Out = Choose<is_same<Partial, u64>, u64, T>;
    MEMBER Partial identity() { return {}; }
    MEMBER Partial lift(T x, i64, const ReduceOptions&) { return cast<Partial>(x); }
    MEMBER Partial merge(Partial a, Partial b) { return a + b; }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        if (options.divisor == 1) return cast<Out>(a);
        if constexpr (is_complex<T>) return cast<Out>(c64{a.re / options.divisor, a.im / options.divisor});
        else if constexpr (is_float<T>) return cast<Out>(a / options.divisor);
        else return a;
    }
};

template <class T> struct Product : Sum<T> {
    using Partial = Total<T>;
    MEMBER Partial identity() { return cast<Partial>(1); }
    MEMBER Partial merge(Partial a, Partial b) { return a * b; }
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

    MEMBER Partial lift(T x, i64, const ReduceOptions& options) { return flipped(wide(x), options); }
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
    MEMBER Partial lift(T x, i64 index, const ReduceOptions& options) { return {Extreme<T>::lift(x, 0, options), index}; }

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
    using R = Real<Wide<T>>;
    struct Partial {
        Wide<T> mean;
        R count, deviations;
    };
    using Out = Real<T>;
    MEMBER Partial identity() { return {}; }
    MEMBER Partial lift(T x, i64, const ReduceOptions&) { return {wide(x), 1, squared_magnitude(wide(x) - wide(x))}; }

    MEMBER Partial merge(Partial a, Partial b) {
        const R count = a.count + b.count;
        R share;
        if constexpr (is_same<R, f32>) share = __fdividef(b.count, count);
        else share = b.count / count;
        const Wide<T> gap = b.mean - a.mean;
        const Partial both{a.mean + gap * share, count, a.deviations + b.deviations + squared_magnitude(gap) * (a.count * share)};
        return a.count == 0 ? b : b.count == 0 ? a : both;
    }

    MEMBER Out finish(Partial a, const ReduceOptions& options) {
        const f64 variance = a.deviations / options.divisor;
        return cast<Out>(options.takes_root ? sqrt(variance) : variance);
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

    MEMBER Partial lift(T x, i64, const ReduceOptions&) {
        if constexpr (is_complex<T>) return merge(square(x.re), square(x.im));
        else return square(wide(x));
    }

    MEMBER Out finish(Partial a, const ReduceOptions&) {
        if (a.plain != a.plain) return cast<Out>(a.plain);
        return cast<Out>(hypot(hypot(sqrt(a.tiny) * (1 / SCALE), sqrt(a.plain)), sqrt(a.huge) * SCALE));
    }
};

// The largest element, as `re`, and the sum of exp(element - largest), as `im`.
template <class T> struct SoftmaxLine {
    using In = T;
    using Partial = Complex<Wide<T>>;
    using Out = Partial;
    MEMBER Partial identity() { return {-infinity<Wide<T>>(), 0}; }
    MEMBER Partial lift(T x, i64, const ReduceOptions&) { return {wide(x), 1}; }

    MEMBER Partial merge(Partial a, Partial b) {
        const Partial high = a.re > b.re ? a : b, low = a.re > b.re ? b : a;
        const Wide<T> gap = low.re == high.re ? 0 : low.re - high.re;
        return {high.re, fma(low.im, exp(gap), high.im)};
    }

    // An infinite element leaves its whole line undefined.
    MEMBER Out finish(Partial a, const ReduceOptions&) { return {a.re, a.im + (a.re - a.re)}; }
};

#undef MEMBER

}  // namespace reducers
}  // namespace cuarray
