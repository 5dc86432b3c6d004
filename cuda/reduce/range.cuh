// Keeps intermediate results inside the range of their type, by scaling with powers of two, which is exact.
#pragma once
#include "functors.cuh"

namespace cuarray {

template <class R> constexpr int MAX_EXPONENT = sizeof(R) == 4 ? 128 : 1024;

// For an exponent of a normal number.
template <class R> CUARRAY_INLINE R power_of_two(i32 exponent) {
    const i32 biased = exponent + MAX_EXPONENT<R> - 1;
    if constexpr (sizeof(R) == 4) return __int_as_float(biased << 23);
    else return __hiloint2double(biased << 20, 0);
}

template <class R> constexpr int EXPONENT_STEP = MAX_EXPONENT<R> / 4;

// The reciprocal of a power of two.
template <class R> CUARRAY_INLINE R inverse_power(R power) {
    if constexpr (sizeof(R) == 4) return __int_as_float(2 * __float_as_int(1.0f) - __float_as_int(power));
    else return __hiloint2double(2 * __double2hiint(1.0) - __double2hiint(power), 0);
}

// A factor after which numbers up to this size, and their differences, can be squared and summed.
// Its exponent is a multiple of EXPONENT_STEP, so that it is 1 for ordinary data.
template <class R> CUARRAY_INLINE R scale_for(R size) {
    // The exponent is rounded where it lies in the upper word.
    constexpr i32 PLACE = sizeof(R) == 4 ? 23 : 20;
    constexpr i32 ONE = (MAX_EXPONENT<R> - 1) << PLACE, STEP = EXPONENT_STEP<R> << PLACE;
    const i32 upper = sizeof(R) == 4 ? __float_as_int(size) : __double2hiint(size);
    const i32 scale = ONE - min(max((upper - ONE + STEP / 2) & -STEP, -3 * STEP), 3 * STEP);
    if constexpr (sizeof(R) == 4) return __int_as_float(scale);
    else return __hiloint2double(scale, 0);
}

// Applies a function to real numbers, or to each part of complex ones.
template <class Function, class V, class... More> CUARRAY_INLINE V by_parts(Function function, V x, More... more) {
    if constexpr (is_complex<V>) return {function(x.re, more.re...), function(x.im, more.im...)};
    else return function(x, more...);
}

// No sum of finite numbers overflows once they are multiplied by this.
constexpr f32 SHRINK = 0x1p-64f;

// A sum, and beside it the sum of the shrunk terms, which takes its place if it overflows on the way.
// The terms that shrinking flushes to zero are then far below the rounding error.
template <class V> struct alignas(sizeof(V) < 16 ? 2 * sizeof(V) : 16) Guarded {
    V plain, shrunk;

    CUARRAY_INLINE Guarded operator+(Guarded other) const { return {plain + other.plain, shrunk + other.shrunk}; }
};

// Integers wrap, and need no guard.
CUARRAY_INLINE u64 guarded(u64 x) { return x; }
template <class V> CUARRAY_INLINE Guarded<V> guarded(V x) { return {x, x * Real<V>(SHRINK)}; }

CUARRAY_INLINE bool has_overflowed(u64) { return false; }
template <class V> CUARRAY_INLINE bool has_overflowed(Guarded<V> sum) { return !ops::is_finite(sum.plain); }

CUARRAY_INLINE u64 unguarded(u64 sum) { return sum; }
template <class V> CUARRAY_INLINE V unguarded(Guarded<V> sum) {
    const auto choose = [](auto plain, auto shrunk) { return ops::is_finite(plain) ? plain : shrunk * (1 / SHRINK); };
    return by_parts(choose, sum.plain, sum.shrunk);
}

// Divides x by the power of two that leaves its larger part in [1/2, 1), and adds that power to `exponent`.
template <class V, class Exponent> CUARRAY_INLINE V take_exponent(V x, Exponent& exponent) {
    i32 own;
    if constexpr (is_complex<V>) {
        frexp(fmax(fabs(x.re), fabs(x.im)), &own);
        x = {ldexp(x.re, -own), ldexp(x.im, -own)};
    } else {
        x = frexp(x, &own);
    }
    exponent += own;
    return x;
}

// Whether a product has neither overflowed nor lost bits to underflow.
template <class V> CUARRAY_INLINE bool is_in_range(V x) {
    using R = Real<V>;
    const R least = power_of_two<R>(2 - MAX_EXPONENT<R>);
    if constexpr (is_complex<V>) return ops::is_finite(x) && fmax(fabs(x.re), fabs(x.im)) >= least;
    else return ops::is_finite(x) && fabs(x) >= least;
}

}  // namespace cuarray
