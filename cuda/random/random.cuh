// Philox4x32-10 samples, defined with src/primitives/random/cpu.rs: each counter gives a fixed number of consecutive elements.
#pragma once
#include "random/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct RandomParams {
    FIELDS(RandomParams);

    CUARRAY_INLINE u64 first_counter() const { return get<u64>(counter, 0) + (counter_base ? *counter_base : 0); }
};

CUARRAY_INLINE Pack philox(const RandomParams& p, u64 counter, u32 attempt = 0) {
    constexpr u32 FIRST = 0xd2511f53, SECOND = 0xcd9e8d57;
    Pack c{{u32(counter), u32(counter >> 32), attempt, 0}};
#pragma unroll
    for (const auto& key : p.round_keys) {
        c = {{__umulhi(c.word[2], SECOND) ^ c.word[1] ^ key[0], c.word[2] * SECOND, __umulhi(c.word[0], FIRST) ^ c.word[3] ^ key[1], c.word[0] * FIRST}};
    }
    return c;
}

// In [0, 1), with as many bits as R holds.
template <class R> CUARRAY_INLINE R unit(const Pack& bits, int lane) {
    if constexpr (is_same<R, f32>) return f32(bits.word[lane] >> 8) * 0x1p-24f;
    else return f64(get<u64>(bits, lane) >> 11) * 0x1p-53;
}

// start + fraction * span, with each step rounded down.
CUARRAY_INLINE f32 advance(f32 start, f32 fraction, f32 span) { return __fadd_rd(start, __fmul_rd(fraction, span)); }
CUARRAY_INLINE f64 advance(f64 start, f64 fraction, f64 span) { return __dadd_rd(start, __dmul_rd(fraction, span)); }

template <class T> CUARRAY_INLINE T round_down(Wide<T> x) {
    if constexpr (is_same<T, f16>) {
        f16 half;
        asm("cvt.rm.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
        return half;
    } else if constexpr (is_same<T, bf16>) {
        return {u16((__float_as_uint(x) + (x < 0 ? 0xffff : 0)) >> 16)};
    } else {
        return x;
    }
}

// Rounding down gives each value the chance of the gap above it, and never reaches `high`.
template <class T> struct Uniform {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / sizeof(R);

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const R start = get<R>(p.first, 0), span = get<R>(p.second, 0), scale = p.is_variant ? 2 : 1;
#pragma unroll
        for (int e = 0; e < V; ++e) {
            // Adding zero turns the -0 of a sum that cancels into +0.
            put(out, e, round_down<T>(fma(advance(start, unit<R>(bits, e), span), scale, R(0))));
        }
    }
};

// sqrt(-2 ln x) for a normal x in (0, 1], within 3 units in the last place; the library spends as long again on special cases.
CUARRAY_INLINE f32 radius_of(f32 x) {
    const i32 exponent = (__float_as_int(x) - __float_as_int(0.70710678f)) & 0xff800000;
    const f32 mantissa = __int_as_float(__float_as_int(x) - exponent), s = (mantissa - 1) * rough_recip(mantissa + 1), z = s * s;
    // The series of -4 atanh(s), which is -2 ln(mantissa).
    const f32 series = fma(s * z, fma(z, fma(z, fma(z, -4.f / 9, -4.f / 7), -4.f / 5), -4.f / 3), -4 * s);
    f32 radius;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(radius) : "f"(fma(f32(exponent), -2 * 0.69314718f * 0x1p-23f, series)));
    return radius;
}

// The cosine and sine of a fraction of a turn, given in 32 bits. Integers pick the quadrant exactly.
CUARRAY_INLINE void direction_of(u32 turn, f32 (&direction)[2]) {
    const f32 angle = f32(i32(turn << 2)) * (1.57079633f * 0x1p-32f), z = angle * angle;
    const f32 sine = fma(angle * z, fma(z, fma(z, fma(z, 1.f / 362880, -1.f / 5040), 1.f / 120), -1.f / 6), angle);
    const f32 cosine = fma(z, fma(z, fma(z, fma(z, 1.f / 40320, -1.f / 720), 1.f / 24), -0.5f), 1.f);
    const u32 nearest = turn + (1 << 29);
    const bool is_turned = nearest & 1 << 30;
    direction[0] = __uint_as_float(__float_as_uint(is_turned ? -sine : cosine) ^ (nearest & 1u << 31));
    direction[1] = __uint_as_float(__float_as_uint(is_turned ? cosine : sine) ^ (nearest & 1u << 31));
}

// Box and Muller's transform.
template <class T> struct Normal {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / sizeof(R);

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const R mean = get<R>(p.first, 0), deviation = get<R>(p.second, 0);
        R x[V];
#pragma unroll
        for (int e = 0; e < V; e += 2) {
            R radius, direction[2];
            if constexpr (is_same<R, f32>) {
                radius = radius_of(fma(f32(bits.word[e]), 0x1p-32f, 0x1p-33f)) * deviation;
                direction_of(bits.word[e + 1] & ~255u, direction);
            } else {
                radius = sqrt(-2 * log(1 - unit<R>(bits, e))) * deviation;
                sincospi(2 * unit<R>(bits, e + 1), &direction[1], &direction[0]);
            }
            x[e] = fma(radius, direction[0], mean), x[e + 1] = fma(radius, direction[1], mean);
        }
        if (p.is_variant) {
#pragma unroll
            for (R& value : x) value = exp(value);
        }
#pragma unroll
        for (int e = 0; e < V; ++e) put(out, e, cast<T>(x[e]));
    }
};

// -ln(1 - u) as ln(1 + u / (1 - u)), which has the digits of both ends.
template <class T> struct Exponential {
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / sizeof(R);

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
#pragma unroll
        for (int e = 0; e < V; ++e) {
            const auto own = get<Wrapping<R>>(bits, e);
            put(out, e, cast<T>(log1p((R(own) + R(0.5)) / (R(~own) + R(0.5))) * get<R>(p.first, 0)));
        }
    }
};

// The lowest value, plus a random fraction of the span (zero for all 2^64 values). The fraction has
// at least twice T's bits, which leaves a bias below 2^-32.
template <class T> struct Integers {
    static constexpr int W = sizeof(T), V = W == 8 ? 1 : 2;

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
        const u64 span = get<u64>(p.second, 0);
#pragma unroll
        for (int e = 0; e < V; ++e) {
            const u64 fraction = get<u64>(bits, e);
            u64 step = span == 0 ? fraction : __umul64hi(fraction, span);
            if constexpr (W == 8) step += fraction * span + __umul64hi(get<u64>(bits, 1), span) < fraction * span;
            put(out, e, T(get<u64>(p.first, 0) + step));
        }
    }
};

template <class T> struct Bernoulli {
    static constexpr int W = 1, V = 4;

    CUARRAY_INLINE static void sample(const RandomParams& p, const Pack& bits, Pack& out) {
#pragma unroll
        for (int e = 0; e < V; ++e) put(out, e, bits.word[e] < get<u64>(p.first, 0));
    }
};

template <class S> CUARRAY_INLINE void random(const RandomParams& p) {
    wait_for_turn();
    const i64 block = i64(blockIdx.x) * (RANDOM_DEPTH * THREADS) + threadIdx.x;
    u64 counter = p.first_counter() + block;
    char* at = p.out + block * (S::V * S::W);
    constexpr i32 STEP = THREADS * S::V;
#pragma unroll 1
    for (i32 left = lesser<i64>(p.count - block * S::V, RANDOM_DEPTH * STEP); left > 0; left -= 2 * STEP, counter += 2 * THREADS, at += 2 * STEP * S::W) {
        Pack out[2] = {};
#pragma unroll
        for (int i = 0; i < 2; ++i) S::sample(p, philox(p, counter + i * THREADS), out[i]);
        if (left >= STEP + S::V && is_aligned<S::W * S::V>(at)) {
            store<S::W * S::V>(at, out[0]), store<S::W * S::V>(at + STEP * S::W, out[1]);
        } else {
            store_run<S::W, S::V>(at, S::W, left, out[0]), store_run<S::W, S::V>(at + STEP * S::W, S::W, left - STEP, out[1]);
        }
    }
}

}  // namespace cuarray
