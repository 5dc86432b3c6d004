// Floats with more digits or more range than their type has, built from that type alone: most cards are slow at f64.
// src/primitives/map/extended.rs is the counterpart.
#pragma once
#include "types.cuh"

namespace cuarray {

// The unevaluated sum of two floats, which has twice their digits. `high` is the sum, rounded.
template <class R> struct DoubleWord { R high, low; };

// Knuth's TwoSum.
template <class R> CUARRAY_INLINE DoubleWord<R> exact_sum(R a, R b) {
    const R sum = a + b, from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class R> CUARRAY_INLINE DoubleWord<R> exact_product(R a, R b) { return {a * b, fma(a, b, -(a * b))}; }

// Dekker's FastTwoSum, for a `small` that is no larger than `large`.
template <class R> CUARRAY_INLINE DoubleWord<R> renormalized(R large, R small) {
    return {large + small, small - ((large + small) - large)};
}

template <class R> CUARRAY_INLINE DoubleWord<R> operator-(DoubleWord<R> a) { return {-a.high, -a.low}; }

template <class R> CUARRAY_INLINE DoubleWord<R> operator+(DoubleWord<R> a, DoubleWord<R> b) {
    const DoubleWord<R> highs = exact_sum(a.high, b.high), lows = exact_sum(a.low, b.low);
    const DoubleWord<R> sum = renormalized(highs.high, highs.low + lows.high);
    return renormalized(sum.high, sum.low + lows.low);
}

template <class R> CUARRAY_INLINE DoubleWord<R> operator-(DoubleWord<R> a, DoubleWord<R> b) { return a + -b; }

// The product, not yet renormalized.
template <class R> CUARRAY_INLINE DoubleWord<R> loose_product(DoubleWord<R> a, DoubleWord<R> b) {
    const DoubleWord<R> product = exact_product(a.high, b.high);
    return {product.high, fma(a.high, b.low, fma(a.low, b.high, product.low))};
}

template <class R> CUARRAY_INLINE DoubleWord<R> operator*(DoubleWord<R> a, DoubleWord<R> b) {
    const DoubleWord<R> product = loose_product(a, b);
    return renormalized(product.high, product.low);
}

// a b + c d in half the steps, with an error relative to the terms rather than their sum.
template <class R>
CUARRAY_INLINE DoubleWord<R> sum_of_products(DoubleWord<R> a, DoubleWord<R> b, DoubleWord<R> c, DoubleWord<R> d) {
    const DoubleWord<R> first = loose_product(a, b), second = loose_product(c, d);
    const DoubleWord<R> sum = exact_sum(first.high, second.high);
    return renormalized(sum.high, sum.low + (first.low + second.low));
}

// Whether a result is so far inside the range that no digit of its double words was lost on the way.
template <class R> CUARRAY_INLINE bool is_intact(R x) {
    constexpr R LIMIT = sizeof(R) == 4 ? 0x1p100 : 0x1p960;
    return fabs(x) > 1 / LIMIT && fabs(x) < LIMIT;
}

template <class R> CUARRAY_INLINE R rounded(R x) { return x; }
template <class R> CUARRAY_INLINE R rounded(DoubleWord<R> x) { return x.high; }

// x times a power of two.
template <class R> CUARRAY_INLINE R shifted(R x, i64 exponent) {
    constexpr i64 PAST_ANY_RANGE = 4096;
    return scalbn(x, i32(max(-PAST_ANY_RANGE, min(exponent, PAST_ANY_RANGE))));
}

template <class R> CUARRAY_INLINE DoubleWord<R> shifted(DoubleWord<R> x, i64 exponent) {
    return {shifted(x.high, exponent), shifted(x.low, exponent)};
}

// A finite float or double word that keeps its exponent apart, so that it rounds as ever but cannot overflow or
// underflow. The alignment makes its size a power of two, which Complex needs.
template <class M> struct alignas(32) Unbounded { M mantissa; i64 exponent; };

template <class M> CUARRAY_INLINE Unbounded<M> unbounded(M x, i64 exponent = 0) {
    // Zero has the least exponent, so that it never sets the scale of a sum.
    if (rounded(x) == 0) return {x, -(1ll << 60)};
    i32 own;
    frexp(rounded(x), &own);
    return {shifted(x, -own), exponent + own};
}

template <class R> CUARRAY_INLINE R rounded(Unbounded<R> x) { return shifted(x.mantissa, x.exponent); }
template <class M> CUARRAY_INLINE Unbounded<M> operator-(Unbounded<M> a) { return {-a.mantissa, a.exponent}; }

template <class M> CUARRAY_INLINE Unbounded<M> operator+(Unbounded<M> a, Unbounded<M> b) {
    const i64 exponent = max(a.exponent, b.exponent);
    return unbounded(shifted(a.mantissa, a.exponent - exponent) + shifted(b.mantissa, b.exponent - exponent), exponent);
}

template <class M> CUARRAY_INLINE Unbounded<M> operator-(Unbounded<M> a, Unbounded<M> b) { return a + -b; }

template <class M> CUARRAY_INLINE Unbounded<M> operator*(Unbounded<M> a, Unbounded<M> b) {
    return unbounded(a.mantissa * b.mantissa, a.exponent + b.exponent);
}

template <class M> CUARRAY_INLINE Unbounded<M> operator/(Unbounded<M> a, Unbounded<M> b) {
    return unbounded(a.mantissa / b.mantissa, a.exponent - b.exponent);
}

}  // namespace cuarray
