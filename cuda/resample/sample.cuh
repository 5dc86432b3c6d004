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

template <class T> using Blend = Choose<is_complex<T> || is_same<T, f32>, T, Choose<sizeof(T) < 4, f32, f64>>;

template <class T> CUARRAY_INLINE Blend<T> add_weighted(T value, Real<Blend<T>> weight, Blend<T> sum) {
    if constexpr (is_complex<T>) return {fma(value.re, weight, sum.re), fma(value.im, weight, sum.im)};
    else return fma(cast<Blend<T>>(value), weight, sum);
}

// Most of an image's points lie between four elements or far out in a constant border, which takes half the
// instructions. Returns false for any other.
template <class T> CUARRAY_INLINE bool try_usual_point(const SampleParams& p, u64 plane, f64 y, f64 x, T& value) {
    using R = Real<Blend<T>>;
    const i64 height = p.axes[0].length, width = p.axes[1].length;
    const f64 top = floor(y), left = floor(x), last_row = f64(height - 1), last_column = f64(width - 1);
    if (p.is_linear && top >= 0 && top < last_row && left >= 0 && left < last_column && y != top && x != left) {
        const T* const corner = reinterpret_cast<const T*>(p.input) + (plane * height + i64(top)) * width + i64(left);
        const R down = R(y - top), across = R(x - left);
        Blend<T> sum = add_weighted(corner[0], (1 - down) * (1 - across), {});
        sum = add_weighted(corner[width], down * (1 - across), sum);
        sum = add_weighted(corner[1], (1 - down) * across, sum);
        value = narrowed<T>(add_weighted(corner[width + 1], down * across, sum));
        return true;
    }
    value = get<T>(p.fill, 0);
    const bool is_outside = top < -1 || top > last_row || left < -1 || left > last_column;
    return is_outside && p.extension == FILL_VALUE && x == x && y == y;
}

// `rank` is at most AXES.
template <class T, int AXES> CUARRAY_INLINE T value_at(const SampleParams& p, i32 rank, u64 position) {
    using R = Real<Blend<T>>;
    const u64 plane = position < p.points ? 0 : position / p.points;
    f64 coordinates[AXES];
    locate_point(p, rank, position - plane * p.points, coordinates);
    T value;
    if (AXES == 2 && try_usual_point(p, plane, coordinates[0], coordinates[1], value)) return value;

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
        around[a][0] = source_of(i64(below), p.axes[a].length, p.extension);
        if (!p.is_linear || x == below) continue;
        around[a][1] = source_of(i64(below) + 1, p.axes[a].length, p.extension);
        fractions[a] = R(x - below), between |= 1 << a;
    }

    // `corner` goes through the subsets of `between`.
    Blend<T> sum{};
    u32 corner = 0;
    do {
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
        sum = add_weighted(value, weight, sum);
        corner = (corner - between) & between;
    } while (corner != 0);
    return is_lost ? cast<T>(not_a_number<R>()) : between != 0 ? narrowed<T>(sum) : value;
}

}  // namespace filters

// Images have a kernel of their own, which needs far fewer registers.
template <class T, int AXES> CUARRAY_INLINE void sample(const SampleParams& p) {
    // In a tile of several rows a warp takes 8 columns of 4, whose inputs lie in few lines however the map turns them.
    constexpr u32 ROWS = THREADS / SAMPLE_TILE_COLUMNS;
    const u32 own = threadIdx.x;
    u32 band = blockIdx.x;
    const u64 left = u64(p.tiles_across.take_remainder(band)) * (p.is_tiled ? SAMPLE_TILE_COLUMNS : THREADS);
    const u64 column = left + (p.is_tiled ? own / (8 * ROWS) * 8 + own % 8 : own);
    const u64 position = (p.is_tiled ? u64(band) * ROWS + own / 8 % ROWS : 0) * p.width + column;
    wait_for_turn();
    if (column >= p.width || position >= p.count) return;

    reinterpret_cast<T*>(p.output)[position] = filters::value_at<T, AXES>(p, AXES == 2 ? 2 : p.rank, position);
}

}  // namespace cuarray
