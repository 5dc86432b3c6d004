// The elementary functions of a complex number, in its own precision and with the special values of C's Annex G.
// src/primitives/map/complex.rs is the counterpart.
#pragma once
#include "complex.cuh"

namespace cuarray::complex {

// The largest whole number whose exponential is finite, and that exponential.
template <class R> constexpr R EXP_LIMIT = sizeof(R) == 4 ? 88 : 709;
template <class R> constexpr R EXP_OF_LIMIT = sizeof(R) == 4 ? 1.6516362549940018e38 : 8.218407461554972e307;

template <class R> CUARRAY_INLINE R larger_part(Complex<R> z) { return fmax(fabs(z.re), fabs(z.im)); }

// A product in which zero stays zero, even against an infinite or undefined factor.
template <class R> CUARRAY_INLINE R times(R a, R b) {
    return a == 0 || b == 0 ? copysign(R(0), a) * copysign(R(1), b) : a * b;
}

// cos(angle) + i sin(angle).
template <class R> CUARRAY_INLINE Complex<R> cis(R angle) {
    Complex<R> z;
    sincos(angle, &z.im, &z.re);
    return z;
}

// z e^x weight for a large x, in steps, as a small part of z may bring the product back in range.
template <class R> CUARRAY_INLINE Complex<R> grown(Complex<R> z, R x, R weight) {
    z = z * (EXP_OF_LIMIT<R> * weight), x -= EXP_LIMIT<R>;
    if (x > EXP_LIMIT<R>) z = z * EXP_OF_LIMIT<R>, x -= EXP_LIMIT<R>;
    const R rest = ::exp(x);
    return {times(z.re, rest), times(z.im, rest)};
}

// Brings the size of an extreme z into the normal range: `z` is the number times `root` squared.
template <class R> struct Rescaled { Complex<R> z; R root; };

template <class R> CUARRAY_INLINE Rescaled<R> rescaled(Complex<R> z) {
    const R root = larger_part(z) > R(0x1p100) ? R(0x1p-32) : larger_part(z) < R(0x1p-100) ? R(0x1p32) : R(1);
    return {z * (root * root), root};
}

template <class R> __device__ Complex<R> sign(Complex<R> z) {
    if (z.re == 0 && z.im == 0) return {0, 0};
    if (is_infinite(z.re) != is_infinite(z.im)) return direction(z);
    z = rescaled(z).z;
    const R size = hypot(z.re, z.im);
    return {z.re / size, z.im / size};
}

template <class R> __device__ Complex<R> sqrt(Complex<R> z) {
    if (z.re == 0 && z.im == 0) return {0, z.im};
    if (is_infinite(z.im)) return {infinity<R>(), z.im};
    const auto [within, root] = rescaled(z);
    const R larger = ::sqrt((fabs(within.re) + hypot(within.re, within.im)) / 2) / root;
    const R smaller = fabs(z.im) / (2 * larger);
    return z.re >= 0 ? Complex<R>{larger, copysign(smaller, z.im)} : Complex<R>{smaller, copysign(larger, z.im)};
}

template <class R> __device__ Complex<R> exp(Complex<R> z) {
    if (is_infinite(z.re) && !is_finite(z.im)) return z.re < 0 ? Complex<R>{0, 0} : Complex<R>{z.re, not_a_number<R>()};
    const Complex<R> turn = cis(z.im);
    if (z.re > EXP_LIMIT<R>) return grown(turn, z.re, R(1));
    const R size = ::exp(z.re);
    return {size * turn.re, z.im == 0 ? z.im : size * turn.im};
}

template <class R> __device__ Complex<R> exp_m1(Complex<R> z) {
    Complex<R> result = exp(z);
    // Subtracting 1 can cancel only near the imaginary axis.
    const R half_sine = ::sin(z.im / 2), versine = 2 * half_sine * half_sine;
    result.re = fabs(z.re) < 1 ? fma(expm1(z.re), 1 - versine, -versine) : result.re - 1;
    return result;
}

// ln |z|. Near the unit circle that is a small difference, which needs `offset`: the exact z - 1, or the same for a
// reflection of z.
template <class R> __device__ R ln_of_size(Complex<R> z, Complex<R> offset) {
    const R square = fma(z.re, z.re, z.im * z.im);
    if (!is_intact(square)) {
        constexpr R LN_OF_SCALE = 64 * 0.6931471805599453;
        const auto [within, root] = rescaled(z);
        return log(hypot(within.re, within.im)) + (root < 1 ? LN_OF_SCALE : root > 1 ? -LN_OF_SCALE : 0);
    }
    // Both sides share one logarithm, as a warp that has both would run two.
    DoubleWord<R> precise{square, 0};
    if (square > R(0.51) && square < 2) {
        const DoubleWord<R> along = exact_product(offset.re, offset.re) + DoubleWord<R>{2 * offset.re, 0};
        precise = renormalized(R(1), rounded(along + exact_product(offset.im, offset.im)));
        // The low word adds low / high, which need only be rough.
        precise.low *= 2 - precise.high;
    }
    return (log(precise.high) + precise.low) / 2;
}

template <class R> __device__ Complex<R> ln(Complex<R> z) {
    return {ln_of_size(z, {larger_part(z) - 1, fmin(fabs(z.re), fabs(z.im))}), ::atan2(z.im, z.re)};
}

template <class R> __device__ Complex<R> ln_1p(Complex<R> z) {
    return {ln_of_size({1 + z.re, z.im}, z), ::atan2(z.im, 1 + z.re)};
}

// weights.re cosh(x) + i weights.im sinh(x).
template <class R> CUARRAY_INLINE Complex<R> hyperbolic(Complex<R> weights, R x) {
    if (is_infinite(x) && weights.re != weights.re) return {infinity<R>(), weights.im};
    if (fabs(x) > EXP_LIMIT<R>) return grown({weights.re, x < 0 ? -weights.im : weights.im}, fabs(x), R(0.5));
    return {times(weights.re, cosh(x)), times(weights.im, sinh(x))};
}

template <class R> __device__ Complex<R> cos(Complex<R> z) { return hyperbolic(cis(z.re), -z.im); }

template <class R> __device__ Complex<R> sin(Complex<R> z) {
    if (!is_finite(z.re) && is_infinite(z.im)) return {not_a_number<R>(), z.im};
    const Complex<R> turn = cis(z.re);
    return hyperbolic({turn.im, turn.re}, z.im);
}

template <class R> __device__ Complex<R> tanh(Complex<R> z) {
    // From here on the real part rounds to 1.
    constexpr R SATURATED = 20;
    if (is_infinite(z.re) && !is_finite(z.im)) return {copysign(R(1), z.re), 0};
    const Complex<R> turn = cis(z.im);
    if (fabs(z.re) > SATURATED && is_finite(z.im)) {
        return {copysign(R(1), z.re), 4 * turn.re * turn.im * ::exp(-2 * fabs(z.re))};
    }
    const R growth = sinh(z.re), scale = fma(growth, growth, turn.re * turn.re);
    const R re = growth * ::sqrt(fma(growth, growth, R(1))) / scale, im = turn.re * turn.im / scale;
    return {z.re == 0 ? z.re : re, z.im == 0 ? z.im : im};
}

template <class R> __device__ Complex<R> tan(Complex<R> z) {
    const Complex<R> turned = tanh(Complex<R>{-z.im, z.re});
    return {turned.im, -turned.re};
}

}  // namespace cuarray::complex
