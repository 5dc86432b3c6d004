// Inner reductions: those along the short axis of N elements, which one thread computes in its registers.
#pragma once
#include "pairs/speculation.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

template <class R, int FIRST, int N, class Term>
CUARRAY_INLINE typename R::Partial fold_depth(const ReduceOptions& options, Term term) {
    // A reducer folds no more than a word has bits.
    if constexpr (N > 32) {
        return R::merge(fold_depth<R, FIRST, N / 2>(options, term),
                        fold_depth<R, FIRST + N / 2, N - N / 2>(options, term));
    } else {
        typename R::In x[N];
#pragma unroll
        for (int d = 0; d < N; ++d) x[d] = cast<typename R::In>(term(FIRST + d));
        return R::template fold<N>(x, [](int d) { return i64(FIRST + d); }, options);
    }
}

template <class R, int N, class Term> CUARRAY_INLINE auto reduce_depth(const ReduceOptions& options, Term term) {
    return R::finish(R::merge(R::identity(), fold_depth<R, 0, N>(options, term)), options);
}

// Chains of fused multiply-adds, which are short enough to keep the error bound of pairwise summation.
template <int N, class A, class B> CUARRAY_INLINE auto sum_products(A a, B b) {
    constexpr int CHAIN = 8;
    const auto chain = [&](int number) {
        decltype(a(0)) sum = 0;
#pragma unroll
        for (int d = number * CHAIN; d < lesser(number * CHAIN + CHAIN, N); ++d) sum = fma(a(d), b(d), sum);
        return sum;
    };
    return reducers::merge_terms<(N + CHAIN - 1) / CHAIN>(chain, Plus{});
}

namespace speculative {

// A sum of squares only grows, so it cannot overflow on the way to a representable result.
template <int N, class S, class A> CUARRAY_INLINE auto sum_squares(S&, A a) { return sum_products<N>(a, a); }

template <int N, class S, class A, class B> CUARRAY_INLINE auto dot(S& speculation, A a, B b) {
    using T = decltype(a(0));
    const T plain = sum_products<N>(a, b);
    if (speculation.assumes(ops::is_finite(plain))) return plain;
    return sum_products<N>([&](int d) { return a(d) * b(d); }, [](int) { return T(SHRINK); }) * (1 / SHRINK);
}

// The plain formula serves unless its squares have overflowed, or are so small that some may have lost bits.
template <int N, class S, class A> CUARRAY_INLINE auto norm(S& speculation, A a) {
    using T = decltype(a(0));
    constexpr int FAR = 3 * MAX_EXPONENT<T> / 4;
    const T plain = sum_products<N>(a, a), least = power_of_two<T>(-FAR);
    if (speculation.assumes((plain >= least) & (plain < infinity<T>()))) return sqrt(speculation, plain);
    const T scale = power_of_two<T>(plain < least ? FAR : -FAR);
    const auto scaled = [&](int d) { return a(d) * scale; };
    return ops::sqrt(sum_products<N>(scaled, scaled)) * inverse_power(scale);
}

}  // namespace speculative
}  // namespace cuarray
