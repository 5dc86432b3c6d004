// Softmax, its gradient and layer normalisation of lines that fit in shared memory: one read and one write.
#pragma once
#include "reducers.cuh"

namespace cuarray {

constexpr int NORMALIZE_THREADS = 512;

// The operands are the output, the input, and layer normalisation's gain and bias, or the upstream gradient.
struct NormalizeParams {
    f64 epsilon;
    // 2^lane_bits threads share a line.
    u32 lane_bits;
    u32 takes_logarithm;
    // Whether every operand is contiguous along the line, in whole and aligned packs.
    u64 is_plain;
    Line<4> line;
    Walk<4> walk;
};

// One thread's packs of a line, interleaved with those of the other lanes. No other thread touches them.
template <class T, bool PLAIN> struct Share {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / W;
    const NormalizeParams& p;
    char* at[4];
    i32 length;

    // Positions outside the line get `padding`.
    CUARRAY_INLINE Share(const NormalizeParams& p, R padding) : p(p) {
        const u32 item = blockIdx.x * (blockDim.x >> p.lane_bits) + (threadIdx.x >> p.lane_bits);
        length = item < p.walk.count ? p.line.length : 0;
        p.walk.locate(lesser(item, p.walk.count - 1), at);
        wait_for_turn();
        each_pack([&](char* kept, Span<W, V> span) {
            const char* from = at[1] + span.first * stride(1);
            if (PLAIN || (span.count == V && stride(1) == W && is_aligned<16>(from))) return start_copy(kept, from);
            const Pack pack = read(1, span);
            Pack padded{};
#pragma unroll
            for (int e = 0; e < V; ++e) put(padded, e, e < span.count ? get<T>(pack, e) : cast<T>(padding));
            store<16>(kept, padded);
        });
        finish_copies();
    }

    CUARRAY_INLINE i64 stride(int operand) const { return PLAIN ? W : p.line.stride[operand]; }

    template <class Visit> CUARRAY_INLINE void each_pack(Visit visit) const {
        extern __shared__ __align__(16) char shared[];
        const char* line = !PLAIN && stride(0) == W ? at[0] : nullptr;
        const i32 end = length == 0 ? 0 : length + reinterpret_cast<u64>(line) / W % V;
        char* kept = shared + threadIdx.x * 16;
#pragma unroll 1
        for (i32 position = (threadIdx.x & ((1 << p.lane_bits) - 1)) * V; position < end; position += V << p.lane_bits, kept += blockDim.x * 16) {
            Span<W, V> span(position, line, length);
            if (PLAIN) span.first = position, span.count = V;
            visit(kept, span);
        }
    }

    CUARRAY_INLINE Pack read(int operand, Span<W, V> span) const {
        const char* from = at[operand] + span.first * stride(operand);
        if (PLAIN) return load<16>(from);
        if (stride(operand) != W) return gather<W, V>(from, stride(operand), span.count);
        return load_run<W, V>(from, W, Known<UNIT>{}, {span.first, length - span.first});
    }

    // Merges `term(element, is inside the line)` over the line; `keeps` replaces each element with its term.
    template <class Term, class Merge> CUARRAY_INLINE R over_line(R total, Merge merge, bool keeps, Term term) const {
        each_pack([&](char* kept, Span<W, V> span) {
            const Pack pack = load<16>(kept);
            Pack replaced{};
            R terms[V];
#pragma unroll
            for (int e = 0; e < V; ++e) put(replaced, e, cast<T>(terms[e] = term(wide(get<T>(pack, e)), e < span.count)));
            if (keeps) store<16>(kept, replaced);
            total = merge(total, merge_pairwise<V>(terms, merge));
        });
        return merge_neighbours(total, 1 << p.lane_bits, merge);
    }

    // `value` gets a lane's number and its element.
    template <class Value> CUARRAY_INLINE void write(const char* kept, Span<W, V> span, Value value) const {
        const Pack pack = load<16>(kept);
        Pack results{};
#pragma unroll
        for (int e = 0; e < V; ++e) put(results, e, cast<T>(value(e, wide(get<T>(pack, e)))));
        if (PLAIN) store<16>(at[0] + span.first * W, results);
        else store_run<W, V>(at[0] + span.first * stride(0), stride(0), span.count, results);
    }
};

template <class T, bool PLAIN> CUARRAY_INLINE void softmax_of(const NormalizeParams& p) {
    using R = Wide<T>;
    using Largest = reducers::Extreme<T>;
    const Share<T, PLAIN> s(p, Largest::identity());
    const R largest = s.over_line(Largest::identity(), reducers::Merge<Largest>{}, false, [](R x, bool) { return x; });
    const auto weight = [&](R x, bool) { return reducers::weight<T>(x - largest); };
    // A half has too few bits to keep its weight in.
    const R total = s.over_line(0, Plus{}, !is_half<T> && !p.takes_logarithm, weight);
    const R scale = p.takes_logarithm ? log(total) : 1 / total;
    s.each_pack([&](char* kept, auto span) {
        if (p.takes_logarithm) s.write(kept, span, [&](int, R x) { return x - largest - scale; });
        else s.write(kept, span, [&](int, R x) { return (is_half<T> ? weight(x, true) : x) * scale; });
    });
}

template <class T> CUARRAY_INLINE void softmax_grad(const NormalizeParams& p) {
    using R = Wide<T>;
    const Share<T, false> s(p, 0);
    R expected = 0;
    s.each_pack([&](char* kept, auto span) {
        const Pack y = load<16>(kept), upstream = s.read(2, span);
        const auto term = [&](int e) { return e < span.count ? wide(get<T>(y, e)) * wide(get<T>(upstream, e)) : 0; };
        expected += reducers::merge_terms<16 / sizeof(T)>(term, Plus{});
    });
    expected = merge_neighbours(expected, 1 << p.lane_bits, Plus{});
    s.each_pack([&](char* kept, auto span) {
        const Pack upstream = s.read(2, span);
        s.write(kept, span, [&](int e, R y) { return y * (wide(get<T>(upstream, e)) - expected); });
    });
}

template <class T, bool PLAIN> CUARRAY_INLINE void layer_norm_of(const NormalizeParams& p) {
    using R = Wide<T>;
    const Share<T, PLAIN> s(p, 0);
    const R mean = s.over_line(0, Plus{}, false, [](R x, bool) { return x; }) / R(s.length);
    const R deviations = s.over_line(0, Plus{}, false, [&](R x, bool is_inside) { return is_inside ? ops::square(x - mean) : 0; });
    const R scale = 1 / sqrt(deviations / R(s.length) + R(p.epsilon));
    s.each_pack([&](char* kept, auto span) {
        const Pack gain = s.read(2, span), bias = s.read(3, span);
        s.write(kept, span, [&](int e, R x) { return fma((x - mean) * scale, wide(get<T>(gain, e)), wide(get<T>(bias, e))); });
    });
}

template <class T> CUARRAY_INLINE void softmax(const NormalizeParams& p) { p.is_plain ? softmax_of<T, true>(p) : softmax_of<T, false>(p); }
template <class T> CUARRAY_INLINE void layer_norm(const NormalizeParams& p) { p.is_plain ? layer_norm_of<T, true>(p) : layer_norm_of<T, false>(p); }

}  // namespace cuarray
