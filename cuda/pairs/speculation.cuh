// Functions whose rare cases need a branch, which would keep the compiler from interleaving the work on several pairs.
//
// A batch of pairs therefore *speculates*: it takes each function's common path, and only notes whether that was valid.
// If it was not, its pairs are computed again with the branches. Either way they get the same bits.
#pragma once
#include "functors.cuh"

namespace cuarray {

template <bool SPECULATES> struct Speculation {
    bool has_held = true;

    // Whether to take the common path.
    CUARRAY_INLINE bool assumes(bool is_valid) {
        if constexpr (SPECULATES) has_held &= is_valid;
        return SPECULATES || is_valid;
    }
};

namespace speculative {

#define FUNCTION template <bool SPECULATES, class T> CUARRAY_INLINE T
// Above this the remainders of the Newton steps below are exact.
constexpr f32 LEAST = 0x1p-100f;

// For this and the next, the common path is the one by which CUDA rounds correctly.
FUNCTION sqrt(Speculation<SPECULATES>& speculation, T a) {
    if constexpr (SPECULATES && is_same<T, f32>) {
        f32 inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
        const f32 estimate = a * inverse, root = fma(fma(-estimate, estimate, a), inverse * 0.5f, estimate);
        speculation.assumes((a >= LEAST) & (a < infinity<f32>()));
        return root;
    } else {
        return ops::sqrt(a);
    }
}

FUNCTION div(Speculation<SPECULATES>& speculation, T a, T b) {
    if constexpr (SPECULATES) {
        const f32 quotient = ops::common_quotient(a, b);
        // An overflow on the way, or a tiny divisor, leaves NaN.
        speculation.assumes((fabs(quotient) >= LEAST) & (fabs(a) >= LEAST) & (fabs(b) <= 0x1p120f));
        return quotient;
    } else {
        return ops::div(a, b);
    }
}

FUNCTION recip(Speculation<SPECULATES>& speculation, T a) { return div(speculation, T(1), a); }

// Out of line, so that a batch does not jump over a copy for each pair.
template <class T> __device__ __noinline__ T any_power(T a, T b) { return ops::powf(a, b); }

FUNCTION powf(Speculation<SPECULATES>& speculation, T a, T b) {
    return SPECULATES && b == T(1.5) ? a * sqrt(speculation, a) : any_power(a, b);
}

#undef FUNCTION

}  // namespace speculative
}  // namespace cuarray
