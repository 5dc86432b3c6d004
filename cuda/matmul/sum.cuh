// The arithmetic that the kernels of matrix products share.
#pragma once
#include "functors.cuh"
#include "matmul/declared.cuh"
#include "walk.cuh"

namespace cuarray {

// T is unsigned, a float or complex: wrapping makes an integer's sign irrelevant.
template <class T> using ProductSum = Choose<is_integer<T>, Wrapping<T>, Wide<T>>;

template <class T> CUARRAY_INLINE T multiply_add(T a, T b, T c) {
    if constexpr (is_complex<T>) return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
    else return ops::mul_add(a, b, c);
}

// A sum of type S is scaled, gets each addend, and is activated. Complex factors of one are not multiplied by, which
// could make NaN of an infinity.
struct alignas(8) EpilogueParams {
    FIELDS(EpilogueParams);

    template <class S> CUARRAY_INLINE S scaled(S sum) const {
        const S factor = device_alpha ? *reinterpret_cast<const S*>(device_alpha) : get<S>(alpha, 0);
        return is_complex<S> && factor == cast<S>(1) ? sum : factor * sum;
    }

    template <class S> CUARRAY_INLINE S added(S sum, int addend, S value) const {
        const S factor = get<S>(factors[addend], 0);
        return is_complex<S> && factor == cast<S>(1) ? sum + value : multiply_add(factor, value, sum);
    }

    template <class S> CUARRAY_INLINE S activated(S sum) const {
        if constexpr (is_float<S>) return has_relu ? ops::relu(sum) : sum;
        else return sum;
    }
};

}  // namespace cuarray
