// Complex arithmetic. The transcendental functions work in f64 for both complex types.
#pragma once
#include "types.cuh"

namespace cuarray {

template <class R> CUARRAY_INLINE Complex<R> operator-(Complex<R> a) { return {-a.re, -a.im}; }
template <class R> CUARRAY_INLINE Complex<R> operator+(Complex<R> a, Complex<R> b) { return {a.re + b.re, a.im + b.im}; }
template <class R> CUARRAY_INLINE Complex<R> operator-(Complex<R> a, Complex<R> b) { return {a.re - b.re, a.im - b.im}; }
template <class R> CUARRAY_INLINE Complex<R> operator*(Complex<R> a, R b) { return {a.re * b, a.im * b}; }
template <class R> CUARRAY_INLINE bool operator==(Complex<R> a, Complex<R> b) { return a.re == b.re && a.im == b.im; }
template <class R> CUARRAY_INLINE bool operator!=(Complex<R> a, Complex<R> b) { return !(a == b); }

template <class R> CUARRAY_INLINE Complex<R> operator*(Complex<R> a, Complex<R> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which does not square the divisor.
template <class R> CUARRAY_INLINE Complex<R> operator/(Complex<R> a, Complex<R> b) {
    if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.im)};
    if (!(fabs(b.re) >= fabs(b.im))) {
        a = {a.im, -a.re};
        b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
}

namespace complex {

// Zero stays zero, even against an infinite or undefined factor.
template <class R> CUARRAY_INLINE R scaled(R x, R factor) { return x == 0 ? x : x * factor; }

template <class R> __device__ Complex<R> sqrt(Complex<R> z) {
    if (z.re == 0 && z.im == 0) return {0, z.im};
    if (fabs(z.im) == infinity<R>()) return {infinity<R>(), z.im};
    // Scaling by an even power of two keeps the sum in range, and is exact.
    const R root_of_scale = fmax(fabs(z.re), fabs(z.im)) > 1 ? 0.25 : 0x1p30;
    const R x = z.re * (root_of_scale * root_of_scale), y = z.im * (root_of_scale * root_of_scale);
    const R larger = ::sqrt((fabs(x) + hypot(x, y)) * 0.5) / root_of_scale, smaller = fabs(z.im) / (2 * larger);
    return z.re >= 0 ? Complex<R>{larger, copysign(smaller, z.im)} : Complex<R>{smaller, copysign(larger, z.im)};
}

template <class R> __device__ Complex<R> exp(Complex<R> z) {
    const R size = ::exp(z.re);
    if (size == 0) return {0, 0};
    return {size * ::cos(z.im), scaled(::sin(z.im), size)};
}

template <class R> __device__ Complex<R> exp_m1(Complex<R> z) {
    const R half = ::sin(z.im * 0.5);
    return {expm1(z.re) * ::cos(z.im) - 2 * half * half, scaled(::sin(z.im), ::exp(z.re))};
}

template <class R> __device__ Complex<R> ln(Complex<R> z) { return {log(hypot(z.re, z.im)), ::atan2(z.im, z.re)}; }

template <class R> __device__ Complex<R> ln_1p(Complex<R> z) {
    const bool small = fabs(z.re) < 0.5 && fabs(z.im) < 0.5;
    const R size = small ? 0.5 * log1p(z.re * (2 + z.re) + z.im * z.im) : log(hypot(1 + z.re, z.im));
    return {size, ::atan2(z.im, 1 + z.re)};
}

template <class R> __device__ Complex<R> powf(Complex<R> z, Complex<R> power) {
    if (power.re == 0 && power.im == 0) return {1, 0};
    if (z.re == 0 && z.im == 0 && power.re > 0) return {0, 0};
    return exp(power * ln(z));
}

template <class R> __device__ Complex<R> cos(Complex<R> z) {
    const R sine = ::sin(z.re), growth = sinh(z.im);
    return {::cos(z.re) * cosh(z.im), -(growth == 0 ? growth : scaled(sine, growth))};
}

template <class R> __device__ Complex<R> sin(Complex<R> z) {
    return {scaled(::sin(z.re), cosh(z.im)), scaled(sinh(z.im), ::cos(z.re))};
}

// Kahan's formula.
template <class R> __device__ Complex<R> tanh(Complex<R> z) {
    if (fabs(z.re) > 300) return {copysign(R(1), z.re), 0};
    const R t = ::tan(z.im), beta = 1 + t * t, s = sinh(z.re), scale = 1 + beta * s * s;
    return {beta * ::sqrt(1 + s * s) * s / scale, t / scale};
}

template <class R> __device__ Complex<R> tan(Complex<R> z) {
    const Complex<R> turned = tanh(Complex<R>{-z.im, z.re});
    return {turned.im, -turned.re};
}

}  // namespace complex
}  // namespace cuarray
