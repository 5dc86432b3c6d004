// Softmax and layer normalisation of lines short enough to stay in registers: one read and one write.
#pragma once
#include "collective.cuh"
#include "functors.cuh"
#include "walk.cuh"

namespace cuarray {

constexpr int NORMALIZE_THREADS = 1024;

// The operands are the output, the input, and layer normalisation's gain and bias.
struct NormalizeParams {
    f64 epsilon;
    // 2^lane_bits threads share a line.
    u32 lane_bits;
    u32 takes_logarithm;
    Line<4> line;
    Walk<4> walk;
};

// One thread's share of a line: PACKS packs, interleaved with those of the other lanes.
template <class T, int PACKS> struct Share {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / W, COUNT = PACKS * V;
    const NormalizeParams& p;
    char* at[4];
    i32 first, step, length;
    R values[COUNT];

    // Positions past the line's end get `padding`.
    CUARRAY_INLINE Share(const NormalizeParams& p, R padding) : p(p) {
        const u32 item = blockIdx.x * (blockDim.x >> p.lane_bits) + (threadIdx.x >> p.lane_bits);
        first = (threadIdx.x & ((1 << p.lane_bits) - 1)) * V;
        step = V << p.lane_bits;
        length = item < p.walk.count ? p.line.length : 0;
        p.walk.locate(lesser(item, p.walk.count - 1), at);
        wait_for_turn();
        Pack packs[PACKS];
#pragma unroll
        for (int k = 0; k < PACKS; ++k) packs[k] = read(1, k);
#pragma unroll
        for (int i = 0; i < COUNT; ++i) values[i] = holds(i) ? wide(get<T>(packs[i / V], i % V)) : padding;
    }

    CUARRAY_INLINE bool holds(int i) const { return first + i / V * step + i % V < length; }

    CUARRAY_INLINE Pack read(int operand, int k) const {
        const i32 position = first + k * step;
        const i64 stride = p.line.stride[operand];
        return load_run<W, V>(at[operand] + position * stride, stride, stride == W ? UNIT : STRIDED, {position, length - position});
    }

    template <class Value> CUARRAY_INLINE void write(int k, Value value) const {
        Pack pack{};
#pragma unroll
        for (int e = 0; e < V; ++e) put(pack, e, cast<T>(value(e)));
        const i32 position = first + k * step;
        store_run<W, V>(at[0] + position * p.line.stride[0], p.line.stride[0], length - position, pack);
    }

    template <class Merge> CUARRAY_INLINE R over_line(const R* terms, Merge merge) const {
        return merge_threads<NORMALIZE_THREADS>(merge_pairwise<COUNT>(terms, merge), 1, 1 << p.lane_bits, merge);
    }

    template <class Term> CUARRAY_INLINE R sum(Term term) const {
        R terms[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; ++i) terms[i] = term(i);
        return over_line(terms, [](R a, R b) { return a + b; });
    }
};

template <class T, int PACKS> CUARRAY_INLINE void softmax(const NormalizeParams& p) {
    using R = Wide<T>;
    Share<T, PACKS> s(p, -infinity<R>());
    const R largest = s.over_line(s.values, [](R a, R b) { return ops::maximum(a, b); });
    const R total = s.sum([&](int i) {
        const R shifted = s.values[i] - largest, weight = exp(shifted);
        s.values[i] = p.takes_logarithm ? shifted : weight;
        return weight;
    });
    const R scale = p.takes_logarithm ? 1 : 1 / total, offset = p.takes_logarithm ? -log(total) : 0;
#pragma unroll
    for (int k = 0; k < PACKS; ++k) s.write(k, [&](int e) { return fma(s.values[k * s.V + e], scale, offset); });
}

template <class T, int PACKS> CUARRAY_INLINE void layer_norm(const NormalizeParams& p) {
    using R = Wide<T>;
    Share<T, PACKS> s(p, 0);
    const R mean = s.sum([&](int i) { return s.values[i]; }) / R(p.line.length);
    const R deviations = s.sum([&](int i) { return s.holds(i) ? ops::square(s.values[i] - mean) : 0; });
    const R scale = 1 / sqrt(deviations / R(p.line.length) + R(p.epsilon));
#pragma unroll
    for (int k = 0; k < PACKS; ++k) {
        const Pack gain = s.read(2, k), bias = s.read(3, k);
        s.write(k, [&](int e) {
            return fma((s.values[k * s.V + e] - mean) * scale, wide(get<T>(gain, e)), wide(get<T>(bias, e)));
        });
    }
}

}  // namespace cuarray
