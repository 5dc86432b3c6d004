// The values of an array between its elements: a thread for each point.
#pragma once
#include "resample/declared.cuh"
#include "window/border.cuh"

namespace cuarray {

struct SampledAxis { FIELDS(SampledAxis); };
struct SampleParams { FIELDS(SampleParams); };

namespace filters {

// Finds a point's coordinates, by the affine map if there is no array of them.
template <int AXES>
CUARRAY_INLINE void locate_point(const SampleParams& p, i32 rank, u64 point, f64 (&coordinates)[AXES]) {
    if (p.coordinates) {
#pragma unroll
        for (int a = 0; a < AXES; ++a) {
            const u64 place = a * p.points + point;
            if (a >= rank) coordinates[a] = 0;
            else if (p.are_double) coordinates[a] = reinterpret_cast<const f64*>(p.coordinates)[place];
            else coordinates[a] = reinterpret_cast<const f32*>(p.coordinates)[place];
        }
        return;
    }
    f64 indices[AXES] = {};
#pragma unroll
    for (int a = AXES - 1; a >= 0; --a) {
        if (a >= rank) continue;
        const u64 outer = a == 0 ? 0 : point / p.axes[a].outputs;
        indices[a] = f64(point - outer * p.axes[a].outputs), point = outer;
    }
#pragma unroll
    for (int a = 0; a < AXES; ++a) {
        coordinates[a] = p.axes[a].offset;
#pragma unroll
        for (int b = 0; b < AXES; ++b) {
            if (a < rank && b < rank) coordinates[a] += p.axes[a].factors[b] * indices[b];
        }
    }
}

// `rank` is at most AXES.
template <class T, int AXES> CUARRAY_INLINE T value_at(const SampleParams& p, i32 rank, u64 position) {
    using Sum = Choose<is_complex<T> || is_same<T, f32>, T, Choose<sizeof(T) < 4, f32, f64>>;
    using R = Real<Sum>;
    const u64 plane = position < p.points ? 0 : position / p.points;
    f64 coordinates[AXES];
    locate_point(p, rank, position - plane * p.points, coordinates);

    // The two elements around the point on each axis, and a bit for each axis on which it is not at the first.
    i64 around[AXES][2] = {};
    R fractions[AXES] = {};
    u32 between = 0;
    bool is_lost = false;
#pragma unroll
    for (int a = 0; a < AXES; ++a) {
        if (a >= rank) continue;
        constexpr f64 FARTHEST = f64(1ll << FARTHEST_BITS);
        const f64 x = fmin(fmax(coordinates[a], -FARTHEST), FARTHEST), below = floor(p.is_linear ? x : x + 0.5);
        is_lost |= coordinates[a] != coordinates[a];
        around[a][0] = around[a][1] = source_of(i64(below), p.axes[a].length, p.extension);
        if (!p.is_linear || x == below) continue;
        around[a][1] = source_of(i64(below) + 1, p.axes[a].length, p.extension);
        fractions[a] = R(x - below), between |= 1 << a;
    }

    T value;
    Sum sum{};
    const auto add = [&](u32 corner, bool counts) {
        i64 place = plane;
        R weight = 1;
        bool is_filled = false;
#pragma unroll
        for (int a = 0; a < AXES; ++a) {
            if (a >= rank) continue;
            const bool is_second = corner >> a & 1;
            const i64 index = is_second ? around[a][1] : around[a][0];
            place = place * p.axes[a].length + index, is_filled |= index == FILLED;
            weight *= is_second ? fractions[a] : 1 - fractions[a];
        }
        value = is_filled ? get<T>(p.fill, 0) : reinterpret_cast<const T*>(p.input)[place];
        if (!counts) return;
        if constexpr (is_complex<T>) sum = {fma(value.re, weight, sum.re), fma(value.im, weight, sum.im)};
        else sum = fma(cast<Sum>(value), weight, sum);
    };
    // The corners that count are the subsets of `between`. An image's four are all loaded at once.
    if constexpr (AXES == 2) {
#pragma unroll
        for (u32 corner = 0; corner < 4; ++corner) add(corner, (corner & ~between) == 0);
    } else {
        u32 corner = 0;
        do add(corner, true);
        while ((corner = (corner - between) & between) != 0);
    }
    return is_lost ? cast<T>(not_a_number<R>()) : between != 0 ? narrowed<T>(sum) : value;
}

}  // namespace filters

template <class T> CUARRAY_INLINE void sample(const SampleParams& p) {
    // In a tile of several rows a warp takes 8 columns of 4, whose inputs lie in few lines however the map turns them.
    constexpr u32 ROWS = THREADS / SAMPLE_TILE_COLUMNS;
    const u32 own = threadIdx.x;
    u32 band = blockIdx.x;
    const u64 left = u64(p.tiles_across.take_remainder(band)) * (p.is_tiled ? SAMPLE_TILE_COLUMNS : THREADS);
    const u64 column = left + (p.is_tiled ? own / (8 * ROWS) * 8 + own % 8 : own);
    const u64 position = (p.is_tiled ? u64(band) * ROWS + own / 8 % ROWS : 0) * p.width + column;
    wait_for_turn();
    if (column >= p.width || position >= p.count) return;

    using filters::value_at;
    const T value = p.rank == 2 ? value_at<T, 2>(p, 2, position) : value_at<T, MAX_WINDOW_AXES>(p, p.rank, position);
    reinterpret_cast<T*>(p.output)[position] = value;
}

}  // namespace cuarray
