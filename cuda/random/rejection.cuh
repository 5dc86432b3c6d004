// Samples that take any number of random words, defined with src/primitives/random/rejection.rs. Each element has a
// counter of its own. All is computed in f64, so that devices almost never differ on whether to reject a candidate.
#pragma once
#include "random/random.cuh"

namespace cuarray {

struct Hat { FIELDS(Hat); };
struct RejectionParams { FIELDS(RejectionParams); };

// One element's random words.
struct Draws {
    const RandomParams& p;
    u64 counter;
    u32 attempt = 0;

    CUARRAY_INLINE Pack next() { return philox(p, counter, attempt++); }
};

// In (0, 1).
CUARRAY_INLINE f64 open_unit(u64 bits) { return (f64(bits >> 12) + 0.5) * 0x1p-52; }
CUARRAY_INLINE f64 open_unit(u32 bits) { return (f64(bits) + 0.5) * 0x1p-32; }

// `factor * exp(ln_unit / shape)`, kept apart as it may underflow.
struct GammaParts { f64 factor, ln_unit; };

// Marsaglia and Tsang's method. A shape below 1 takes a sample for the shape plus 1, times a power of a uniform one.
CUARRAY_INLINE GammaParts standard_gamma(Draws& draws, f64 shape) {
    const f64 d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = rsqrt(d) / 3;
    const f64 ln_unit = shape < 1 ? log(open_unit(get<u64>(draws.next(), 0))) : 0;
    for (;;) {
        const Pack bits = draws.next();
        const f64 x = sqrt(-2 * log(open_unit(get<u64>(bits, 0)))) * cospi(2 * open_unit(bits.word[2]));
        const f64 t = c * x, u = open_unit(bits.word[3]);
        if (t <= -1) continue;
        if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < x * x / 2 + d * (3 * (log1p(t) - t) - t * t * (3 + t))) {
            return {d * ((1 + t) * (1 + t) * (1 + t)), ln_unit};
        }
    }
}

struct Gamma {
    CUARRAY_INLINE static f64 sample(const RejectionParams& p, Draws& draws) {
        const f64 shape = get<f64>(p.random.first, 0), second = get<f64>(p.random.second, 0);
        const GammaParts x = standard_gamma(draws, shape);
        if (!p.random.is_variant) return shape < 1 ? x.factor * exp(x.ln_unit / shape) * second : x.factor * second;
        // A beta sample is x / (x + y). Each exponent on its own may be infinite.
        const GammaParts y = standard_gamma(draws, second);
        const f64 least = fmin(shape, second);
        const f64 exponent = (y.ln_unit * (least / second) - x.ln_unit * (least / shape)) / least;
        return 1 / (1 + y.factor / x.factor * exp(exponent));
    }
};

// The logarithm of the Poisson probability of k, in a form whose large terms do not cancel.
CUARRAY_INLINE f64 ln_poisson(f64 k, f64 mean) {
    if (k < MIN_STIRLING) {
        f64 factorial = 1;
#pragma unroll 1
        for (i32 factor = 2; factor <= k; ++factor) factorial *= factor;
        return k * log(mean) - mean - log(factorial);
    }
    const f64 z = 1 / (k * k), series = (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z * (1.0 / 1680)))) / k;
    return (k - mean) - k * log1p((k - mean) / mean) - log(6.283185307179586 * k) / 2 - series;
}

// Poisson and binomial samples.
struct Counts {
    CUARRAY_INLINE static f64 by_inversion(const Hat& hat, Draws& draws) {
        f64 rest = open_unit(get<u64>(draws.next(), 0)), chance = hat.chance_of_none, k = 0;
        // Rounding may leave a rest that the tail never uses up.
        for (; rest > chance && chance > 0x1p-60 && k < hat.largest; ++k) {
            rest -= chance;
            chance *= (hat.first_ratio - k * hat.odds) / (k + 1);
        }
        return k;
    }

    // Hoermann's transformed rejection.
    CUARRAY_INLINE static f64 by_rejection(const Hat& hat, Draws& draws) {
        for (;;) {
            const Pack bits = draws.next();
            const f64 u = open_unit(get<u64>(bits, 0)) - 0.5, v = open_unit(get<u64>(bits, 1)), margin = 0.5 - fabs(u);
            const f64 k = hat.centre + floor((2 * hat.a / margin + hat.b) * u + hat.offset);
            if (k < 0 || k > hat.largest) continue;
            if (margin >= 0.07 && v <= hat.squeeze) return k;
            f64 ln_weight = ln_poisson(k, hat.mean);
            if (hat.mean_failures > 0) ln_weight += ln_poisson(hat.largest - k, hat.mean_failures);
            if (log(v / (hat.a / (margin * margin) + hat.b)) + hat.ln_height <= ln_weight) return k;
        }
    }

    CUARRAY_INLINE static f64 sample(const RejectionParams& p, Draws& draws) {
        const f64 k = p.hat.mean < MIN_REJECTED_MEAN ? by_inversion(p.hat, draws) : by_rejection(p.hat, draws);
        return p.random.is_variant ? p.hat.largest - k : k;
    }
};

template <class S, class T> CUARRAY_INLINE void rejection(const RejectionParams& p) {
    const RandomParams& random = p.random;
    wait_for_turn();
    const u64 first = random.first_counter();
    const i64 start = i64(blockIdx.x) * (REJECTION_DEPTH * THREADS);
    const i64 end = lesser<i64>(start + REJECTION_DEPTH * THREADS, random.count);
#pragma unroll 1
    for (i64 index = start + threadIdx.x; index < end; index += THREADS) {
        Draws draws{random, first + index};
        reinterpret_cast<T*>(random.out)[index] = cast<T>(S::sample(p, draws));
    }
}

}  // namespace cuarray
