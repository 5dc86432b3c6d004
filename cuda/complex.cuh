// Complex arithmetic.
#pragma once
#include "extended.cuh"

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

namespace complex {

template <class R> CUARRAY_INLINE bool is_finite(R x) { return fabs(x) < infinity<R>(); }
template <class R> CUARRAY_INLINE bool is_finite(Complex<R> z) { return is_finite(z.re) && is_finite(z.im); }
template <class R> CUARRAY_INLINE bool is_infinite(R x) { return fabs(x) == infinity<R>(); }
// As in C, one infinite part makes an infinity even if the other is NaN.
template <class R> CUARRAY_INLINE bool is_infinite(Complex<R> z) { return is_infinite(z.re) || is_infinite(z.im); }

// An infinity's infinite parts as 1 or -1, and its others as zero.
template <class R> CUARRAY_INLINE Complex<R> direction(Complex<R> z) {
    return {copysign(R(is_infinite(z.re)), z.re), copysign(R(is_infinite(z.im)), z.im)};
}

// Whether products and quotients of three such numbers stay in range.
template <class R> CUARRAY_INLINE bool is_moderate(R x) {
    constexpr R LIMIT = sizeof(R) == 4 ? 0x1p40 : 0x1p330;
    return fabs(x) <= LIMIT && (fabs(x) >= 1 / LIMIT || x == 0);
}

// Smith's method, for a divisor whose real part is the larger.
template <class N> CUARRAY_INLINE Complex<N> smith(Complex<N> a, Complex<N> b) {
    const N ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
}

// The same for extreme parts, with the infinities and zeros of C's Annex G. A call keeps each division's code short.
template <class R> __device__ __noinline__ Complex<R> smith_at_extremes(Complex<R> a, Complex<R> b) {
    if (is_finite(a) && is_finite(b)) {
        const Complex<Unbounded<R>> over{unbounded(a.re), unbounded(a.im)}, under{unbounded(b.re), unbounded(b.im)};
        const auto quotient = smith(over, under);
        return {rounded(quotient.re), rounded(quotient.im)};
    }
    const auto sign = [](R x) { return copysign(R(x != 0), x); };
    if (is_finite(a) && is_infinite(b)) {
        return Complex<R>{sign(a.re), sign(a.im)} * direction(Complex<R>{b.re, -b.im}) * R(0);
    }
    if (!is_finite(b)) return {not_a_number<R>(), not_a_number<R>()};
    const Complex<R> turn{sign(b.re), -sign(b.im)}, quotient = a * turn;
    return is_infinite(quotient) ? quotient : direction(a) * turn * infinity<R>();
}

}  // namespace complex

template <class R> CUARRAY_INLINE Complex<R> operator/(Complex<R> a, Complex<R> b) {
    using complex::is_moderate;
    if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.im)};
    if (!(fabs(b.re) >= fabs(b.im))) {
        a = {a.im, -a.re};
        b = {b.im, -b.re};
    }
    const bool is_plain = is_moderate(a.re) & is_moderate(a.im) & is_moderate(b.re) & is_moderate(b.im);
    return is_plain ? complex::smith(a, b) : complex::smith_at_extremes(a, b);
}

}  // namespace cuarray
