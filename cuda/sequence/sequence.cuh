// start, start + step, start + 2 step, ...
#pragma once
#include "functors.cuh"
#include "sequence/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct SequenceParams { FIELDS(SequenceParams); };

// T is unsigned, a float or complex.
template <class T> CUARRAY_INLINE void sequence(const SequenceParams& p) {
    using Work = Choose<is_integer<T>, u64, Choose<is_complex<T>, c64, f64>>;
    constexpr int V = 16 / sizeof(T);
    const i64 first = (i64(blockIdx.x) * THREADS + threadIdx.x) * V;
    Pack pack{};
#pragma unroll
    for (int e = 0; e < V; ++e) put(pack, e, cast<T>(get<Work>(p.start, 0) + get<Work>(p.step, 0) * Real<Work>(first + e)));
    wait_for_turn();
    store_run<sizeof(T), V>(p.out + first * sizeof(T), sizeof(T), lesser<i64>(p.count - first, V), pack);
}

}  // namespace cuarray
