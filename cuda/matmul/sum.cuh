// The arithmetic that the kernels of matrix products share.
#pragma once
#include "functors.cuh"

namespace cuarray {

// T is unsigned, a float or complex: wrapping makes an integer's sign irrelevant.
template <class T> using ProductSum = Choose<is_integer<T>, Wrapping<T>, Wide<T>>;

template <class T> CUARRAY_INLINE T multiply_add(T a, T b, T c) {
    if constexpr (is_complex<T>) return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
    else return ops::mul_add(a, b, c);
}

// alpha sum + beta old. Factors of one and zero are not multiplied by, which could make NaN of an infinity.
template <class T> CUARRAY_INLINE T blend(T alpha, T sum, T beta, T old) {
    const T scaled = alpha == cast<T>(1) ? sum : alpha * sum;
    return beta == T{} ? scaled : beta == cast<T>(1) ? scaled + old : multiply_add(beta, old, scaled);
}

}  // namespace cuarray
