// The values of an array between its elements: a thread for each point.
#pragma once
#include "resample/declared.cuh"
#include "window/border.cuh"

namespace cuarray {

struct SampledAxis { FIELDS(SampledAxis); };
struct SampleParams { FIELDS(SampleParams); };

namespace filters {

// Finds a point's coordinates, by the affine map if there is no array of them.
CUARRAY_INLINE void locate_point(const SampleParams& p, u64 point, f64 (&coordinates)[MAX_WINDOW_AXES]) {
    if (p.coordinates) {
#pragma unroll
        for (int a = 0; a < MAX_WINDOW_AXES; ++a) {
            const u64 place = a * p.points + point;
            if (a >= p.rank) coordinates[a] = 0;
            else if (p.are_double) coordinates[a] = reinterpret_cast<const f64*>(p.coordinates)[place];
            else coordinates[a] = reinterpret_cast<const f32*>(p.coordinates)[place];
        }
        return;
    }
    f64 indices[MAX_WINDOW_AXES] = {};
#pragma unroll
    for (int a = MAX_WINDOW_AXES - 1; a >= 0; --a) {
        if (a >= p.rank) continue;
        const u64 outer = a == 0 ? 0 : point / p.axes[a].outputs;
        indices[a] = f64(point - outer * p.axes[a].outputs), point = outer;
    }
#pragma unroll
    for (int a = 0; a < MAX_WINDOW_AXES; ++a) {
        coordinates[a] = p.axes[a].offset;
#pragma unroll
        for (int b = 0; b < MAX_WINDOW_AXES; ++b) {
            if (a < p.rank && b < p.rank) coordinates[a] += p.axes[a].factors[b] * indices[b];
        }
    }
}

}  // namespace filters

template <class T> CUARRAY_INLINE void sample(const SampleParams& p) {
    using namespace filters;
    using Sum = Choose<is_complex<T> || is_same<T, f32>, T, Choose<sizeof(T) < 4, f32, f64>>;
    using R = Real<Sum>;
    const u64 position = u64(blockIdx.x) * THREADS + threadIdx.x, plane = position / p.points;
    wait_for_turn();
    if (position >= p.count) return;

    f64 coordinates[MAX_WINDOW_AXES];
    locate_point(p, position - plane * p.points, coordinates);
    // The two elements around the point on each axis, and a bit for each axis on which it is not at the first.
    i64 around[MAX_WINDOW_AXES][2] = {};
    R fractions[MAX_WINDOW_AXES] = {};
    u32 between = 0;
    bool is_lost = false;
#pragma unroll
    for (int a = 0; a < MAX_WINDOW_AXES; ++a) {
        if (a >= p.rank) continue;
        constexpr f64 FARTHEST = f64(1ll << FARTHEST_BITS);
        const f64 x = fmin(fmax(coordinates[a], -FARTHEST), FARTHEST), below = floor(p.is_linear ? x : x + 0.5);
        is_lost |= coordinates[a] != coordinates[a];
        around[a][0] = source_of(i64(below), p.axes[a].length, p.extension);
        if (!p.is_linear || x == below) continue;
        around[a][1] = source_of(i64(below) + 1, p.axes[a].length, p.extension);
        fractions[a] = R(x - below), between |= 1 << a;
    }

    // `corner` goes through the subsets of `between`.
    T value;
    Sum sum{};
    u32 corner = 0;
    do {
        i64 place = plane;
        R weight = 1;
        bool is_filled = false;
#pragma unroll
        for (int a = 0; a < MAX_WINDOW_AXES; ++a) {
            if (a >= p.rank) continue;
            const bool is_second = corner >> a & 1;
            const i64 index = is_second ? around[a][1] : around[a][0];
            place = place * p.axes[a].length + index, is_filled |= index == FILLED;
            weight *= is_second ? fractions[a] : 1 - fractions[a];
        }
        value = is_filled ? get<T>(p.fill, 0) : reinterpret_cast<const T*>(p.input)[place];
        if constexpr (is_complex<T>) sum = {fma(value.re, weight, sum.re), fma(value.im, weight, sum.im)};
        else sum = fma(cast<Sum>(value), weight, sum);
        corner = (corner - between) & between;
    } while (corner != 0);
    if (between != 0) value = narrowed<T>(sum);
    reinterpret_cast<T*>(p.output)[position] = is_lost ? cast<T>(not_a_number<R>()) : value;
}

}  // namespace cuarray
