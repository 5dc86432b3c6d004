// Short Fourier transforms in a thread's registers. SIGN is that of the exponent: -1 forwards, and 1 back.
#pragma once
#include "complex.cuh"

namespace cuarray {

CUARRAY_INLINE c32 times(c32 a, c32 b) { return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)}; }
CUARRAY_INLINE c32 times_conjugate(c32 a, c32 b) { return times(a, {b.re, -b.im}); }

// Makes a + wb and a - wb, where w is `turn` 32nds of the way round, up to a half.
template <int SIGN> CUARRAY_INLINE void butterfly(c32& a, c32& b, int turn) {
    constexpr f32 COSINES[] = {1.0f,         0.980785280f, 0.923879533f, 0.831469612f, 0.707106781f,
                               0.555570233f, 0.382683432f, 0.195090322f, 0.0f};
    if (turn % 8 == 0) {
        const c32 turned = turn == 0 ? b : c32{-SIGN * b.im, SIGN * b.re};
        b = a - turned, a = a + turned;
    } else {
        const f32 cos = turn < 8 ? COSINES[turn] : -COSINES[16 - turn];
        const f32 sin = SIGN * COSINES[turn < 8 ? 8 - turn : turn - 8];
        const c32 sum{fma(cos, b.re, fma(-sin, b.im, a.re)), fma(cos, b.im, fma(sin, b.re, a.im))};
        b = {fma(2.0f, a.re, -sum.re), fma(2.0f, a.im, -sum.im)}, a = sum;
    }
}

// Of N values, up to 32, that lie STRIDE apart.
template <int N, int SIGN, int STRIDE = 1> CUARRAY_INLINE void transform(const c32* from, c32* to) {
    if constexpr (N == 1) {
        to[0] = from[0];
    } else {
        transform<N / 2, SIGN, 2 * STRIDE>(from, to);
        transform<N / 2, SIGN, 2 * STRIDE>(from + STRIDE, to + N / 2);
#pragma unroll
        for (int k = 0; k < N / 2; ++k) butterfly<SIGN>(to[k], to[k + N / 2], k * (32 / N));
    }
}

// The first N powers of exp(πi half_turns). Those at powers of four are computed afresh, so that errors stay small.
template <int N> CUARRAY_INLINE void powers_of_root(f32 half_turns, c32* powers) {
    powers[0] = {1, 0};
#pragma unroll
    for (int k = 1; k < N; ++k) {
        const int lowest_bit = k & -k, part = lowest_bit == k ? k / 2 : lowest_bit;
        if (k == 1 || k == 4 || k == 16) sincospif(k * half_turns, &powers[k].im, &powers[k].re);
        else powers[k] = times(powers[part], powers[k - part]);
    }
}

}  // namespace cuarray
