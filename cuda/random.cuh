// Philox4x32-10 samples, defined with src/cpu/random.rs: each counter gives a fixed number of consecutive elements.
#pragma once
#include "walk.cuh"

namespace cuarray {

struct RandomParams {
    char* out;
    i64 count;
    u64 key, counter;
    // In a graph, where the replay's first counter is kept; otherwise null.
    const u64* counter_base;
    // The distribution's two parameters, as its sampler reads them.
    union {
        f64 real[2];
        u64 integer[2];
    };
    u64 exponentiates;
};

CUARRAY_INLINE Pack philox(u64 key, u64 counter) {
    Pack c{{u32(counter), u32(counter >> 32), 0, 0}};
    u32 k0 = key, k1 = key >> 32;
#pragma unroll
    for (int round = 0; round < 10; ++round, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
        const u64 first = u64(c.word[0]) * 0xd2511f53, second = u64(c.word[2]) * 0xcd9e8d57;
        c = {{u32(second >> 32) ^ c.word[1] ^ k0, u32(second), u32(first >> 32) ^ c.word[3] ^ k1, u32(first)}};
    }
    return c;
}

// In [0, 1), with as many bits as R holds.
template <class R> CUARRAY_INLINE R unit(const Pack& bits, int lane) {
    if constexpr (is_same<R, f32>) return f32(bits.word[lane] >> 8) * 0x1p-24f;
    else return f64(get<u64>(bits, lane) >> 11) * 0x1p-53;
}

template <class T> struct Uniform {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / sizeof(R);

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const R low = p.real[0], high = p.real[1];
#pragma unroll
        for (int e = 0; e < V; ++e) {
            const R u = unit<R>(bits, e);
            const T x = cast<T>(fma(u, high, fma(-u, low, low)));
            put(out, e, wide(x) >= low && wide(x) < high ? x : cast<T>(low));
        }
    }
};

// Box and Muller's transform.
template <class T> struct Normal {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / sizeof(R);

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const R mean = p.real[0], deviation = p.real[1];
#pragma unroll
        for (int e = 0; e < V; e += 2) {
            R above_zero, turn[2];
            if constexpr (is_same<R, f32>) {
                above_zero = fma(f32(bits.word[e]), 0x1p-32f, 0x1p-33f);
                sincospif(2 * unit<R>(bits, e + 1), &turn[1], &turn[0]);
            } else {
                above_zero = 1 - unit<R>(bits, e);
                sincospi(2 * unit<R>(bits, e + 1), &turn[1], &turn[0]);
            }
            const R radius = sqrt(-2 * log(above_zero)) * deviation;
#pragma unroll
            for (int i = 0; i < 2; ++i) {
                R x = fma(radius, turn[i], mean);
                if (p.exponentiates) x = exp(x);
                put(out, e + i, cast<T>(x));
            }
        }
    }
};

// The lowest value, plus a random fraction of the span (zero for all 2^64 values). The fraction has
// at least twice T's bits, which leaves a bias below 2^-32.
template <class T> struct Integers {
    static constexpr int W = sizeof(T), V = W == 8 ? 1 : 2;

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const u64 span = p.integer[1];
#pragma unroll
        for (int e = 0; e < V; ++e) {
            const u64 fraction = get<u64>(bits, e);
            u64 step = span == 0 ? fraction : __umul64hi(fraction, span);
            if constexpr (W == 8) step += fraction * span + __umul64hi(get<u64>(bits, 1), span) < fraction * span;
            put(out, e, T(p.integer[0] + step));
        }
    }
};

template <class T> struct Bernoulli {
    static constexpr int W = 1, V = 4;

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
#pragma unroll
        for (int e = 0; e < V; ++e) put(out, e, bits.word[e] < p.integer[0]);
    }
};

constexpr int RANDOM_DEPTH = 4;

template <class S> CUARRAY_INLINE void random(const RandomParams& p) {
    wait_for_turn();
    const u64 first_counter = p.counter + (p.counter_base ? *p.counter_base : 0);
    i64 block = i64(blockIdx.x) * (RANDOM_DEPTH * THREADS) + threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < RANDOM_DEPTH && block * S::V < p.count; ++i, block += THREADS) {
        Pack out{};
        S::sample(p, philox(p.key, first_counter + block), out);
        store_run<S::W, S::V>(p.out + block * (S::V * S::W), S::W, lesser<i64>(p.count - block * S::V, S::V), out);
    }
}

}  // namespace cuarray
