// Integer powers of floats and complex numbers, and complex powers. src/primitives/map/complex.rs has the complex counterparts.
#pragma once
#include "complex_functions.cuh"

namespace cuarray {

// A product of up to this many factors needs no extra digits to stay within its bound.
constexpr u32 FEW_FACTORS = 4;

CUARRAY_INLINE u32 magnitude(i32 n) { return n < 0 ? 0u - u32(n) : u32(n); }

template <class R> using PreciseComplex = Complex<DoubleWord<R>>;

template <class R> CUARRAY_INLINE PreciseComplex<R> operator*(PreciseComplex<R> a, PreciseComplex<R> b) {
    return {sum_of_products(a.re, b.re, -a.im, b.im), sum_of_products(a.re, b.im, a.im, b.re)};
}

template <class T> CUARRAY_INLINE T squared(T x) { return x * x; }

template <class R> CUARRAY_INLINE PreciseComplex<R> squared(PreciseComplex<R> z) {
    const DoubleWord<R> half = z.re * z.im;
    return {sum_of_products(z.re, z.re, -z.im, z.im), {2 * half.high, 2 * half.low}};
}

// The product of `count` factors, at least one.
template <class T> CUARRAY_INLINE T by_squaring(T base, u32 count) {
    T product = base;
#pragma unroll 1
    for (u32 bit = 1u << 30 >> __clz(count); bit != 0; bit >>= 1) {
        product = squared(product);
        if (count & bit) product = product * base;
    }
    return product;
}

// In each integer_power, n is not zero.

CUARRAY_INLINE f64 integer_power(f64 x, i32 n) { return u32(n) <= FEW_FACTORS ? by_squaring(x, n) : pow(x, f64(n)); }

// exp(n ln |x|), for an n that f32 may not hold. That is in range only for |x| within 2^-17 of 1, where two terms of
// the logarithm's series are enough.
CUARRAY_INLINE f32 huge_power(f32 x, i32 n) {
    constexpr f32 FAR = 0x1p-16f, LARGEST_EXPONENT = 88.72283f;
    if (x != x) return x;
    const f32 offset = fmin(fmax(fabs(x) - 1, -FAR), FAR);
    const auto exponent = exact_sum(f32(n & ~255), f32(n & 255)) * renormalized(offset, -offset * offset / 2);
    const f32 head = fmin(exponent.high, LARGEST_EXPONENT), estimate = exp(head);
    const f32 size = fma(estimate, (exponent.high - head) + exponent.low, estimate);
    return n & 1 ? copysign(size, x) : size;
}

CUARRAY_INLINE f32 integer_power(f32 x, i32 n) {
    // Up to here double words are about as quick as `pow`, and exact wherever f32 holds the power.
    constexpr u32 MOST_FACTORS = 255;
    if (u32(n) <= 2) return n == 2 ? x * x : x;
    if (magnitude(n) <= MOST_FACTORS) {
        const auto [high, low] = by_squaring(DoubleWord<f32>{x, 0}, magnitude(n));
        if (is_intact(high)) {
            const f32 inverse = rough_recip(high);
            return n > 0 ? high : fma(inverse, fma(-inverse, low, fma(-inverse, high, 1.f)), inverse);
        }
    }
    return magnitude(n) <= 1 << 24 ? pow(x, f32(n)) : huge_power(x, n);
}

template <class R> CUARRAY_INLINE Complex<R> power_of_zero(R power) {
    return power > 0 ? Complex<R>{0, 0} : Complex<R>{not_a_number<R>(), not_a_number<R>()};
}

// For a z that is zero or not finite, or whose power is near or past an end of the range.
template <class R> CUARRAY_INLINE Complex<R> extreme_power(Complex<R> z, i32 n) {
    if (n == 1) return z;
    if (z.re == 0 && z.im == 0) return power_of_zero<R>(n);
    if (!complex::is_finite(z)) {
        const R size = hypot(z.re, z.im);
        if (n == 2 && complex::is_infinite(z * z)) return z * z;
        return n > 0 ? Complex<R>{size, not_a_number<R>()} : Complex<R>{1 / size, 1 / size};
    }
    using Part = Unbounded<DoubleWord<R>>;
    const Complex<Part> base{unbounded(DoubleWord<R>{z.re, 0}), unbounded(DoubleWord<R>{z.im, 0})};
    const Complex<Part> power = by_squaring(base, magnitude(n));
    const Unbounded<R> re{power.re.mantissa.high, power.re.exponent}, im{power.im.mantissa.high, power.im.exponent};
    if (n > 0) return {rounded(re), rounded(im)};
    const Unbounded<R> squared_size = re * re + im * im;
    return {rounded(re / squared_size), rounded(-im / squared_size)};
}

template <class R> __device__ Complex<R> integer_power(Complex<R> z, i32 n) {
    Complex<R> power;
    if (magnitude(n) <= FEW_FACTORS) {
        power = by_squaring(z, magnitude(n));
    } else {
        const auto precise = by_squaring(PreciseComplex<R>{{z.re, 0}, {z.im, 0}}, magnitude(n));
        power = {rounded(precise.re), rounded(precise.im)};
    }
    if (!is_intact(fabs(power.re) + fabs(power.im))) return extreme_power(z, n);
    return n > 0 ? power : Complex<R>{1, 0} / power;
}

// A real power of a finite number on an axis, whose size and angle are known exactly.
template <class R> CUARRAY_INLINE Complex<R> power_on_axis(Complex<R> z, R power) {
    const R half_turns = copysign(z.im != 0 ? R(0.5) : z.re < 0 ? R(1) : R(0), z.im), base = complex::larger_part(z);
    Complex<R> turn;
    sincospi(half_turns * power, &turn.im, &turn.re);
    const R size = pow(base, power);
    if (size < infinity<R>()) return turn * size;
    // A part may be in range although the size is not.
    const R root = pow(base, power / 2);
    return {complex::times(complex::times(turn.re, root), root), complex::times(complex::times(turn.im, root), root)};
}

template <class R> __device__ Complex<R> complex_power(Complex<R> z, Complex<R> w) {
    if (w.re == 0 && w.im == 0) return {1, 0};
    if (z.re == 0 && z.im == 0) return power_of_zero(w.re);
    if (w.im == 0 && w.re == rint(w.re) && fabs(w.re) < R(0x1p31)) return integer_power(z, i32(w.re));
    if (w.im == 0 && (z.re == 0 || z.im == 0) && complex::is_finite(z) && complex::is_finite(w)) {
        return power_on_axis(z, w.re);
    }
    const Complex<R> ln = complex::ln(z);
    const R ln_of_size = w.re * ln.re - complex::times(w.im, ln.im);
    // A size that underflows needs no angle, which may have overflowed.
    if (ln_of_size < -2 * complex::EXP_LIMIT<R>) return {0, 0};
    return complex::exp(Complex<R>{ln_of_size, w.re * ln.im + w.im * ln.re});
}

}  // namespace cuarray
