// What the filters and the resampling kernels share: the elements past the ends of an axis, and the last rounding.
#pragma once
#include "functors.cuh"
#include "walk.cuh"
#include "window/declared.cuh"

namespace cuarray::filters {

// Stands for an index where the border is a constant.
constexpr i64 FILLED = -1;

// Out of line, as only a border that is wider than its array needs the division.
template <class I> __device__ __noinline__ I floored_remainder(I index, I period) {
    return (index % period + period) % period;
}

// The element that `pad` puts at an index, which may lie outside the axis.
CUARRAY_INLINE i64 source_of(i64 index, i64 length, Extension extension) {
    if (u64(index) < u64(length)) return index;
    if (extension == FILL_VALUE) return FILLED;
    if (extension == EDGE_VALUE || length == 1) return index < 0 ? 0 : length - 1;
    const i64 gap = extension == REFLECTION, period = extension == PERIODIC ? length : 2 * (length - gap);
    i64 phase = index < 0 ? index + period : index < period ? index : index - period;
    if (u64(phase) >= u64(period)) phase = floored_remainder(index, period);
    return phase < length ? phase : period - phase - 1 + gap;
}

// A cast, except that a float goes to the nearest integer.
template <class To, class From> CUARRAY_INLINE To narrowed(From x) {
    if constexpr (is_integer<To> && is_float<From>) return cast<To>(ops::round(x));
    else return cast<To>(x);
}

}  // namespace cuarray::filters
