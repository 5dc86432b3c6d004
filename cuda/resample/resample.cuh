// Changes the lengths of the rows and columns of dense planes. A block resamples the columns under its tile into shared
// memory, and then each row of that.
#pragma once
#include "resample/declared.cuh"
#include "window/border.cuh"

namespace cuarray {

struct ResampledAxis { FIELDS(ResampledAxis); };
struct ResampleParams { FIELDS(ResampleParams); };

namespace filters {

// The inputs of one output along an axis, and their weights. Both of their bounds grow with the output's index.
// `for_each` calls `add(weight)` for each in turn, and returns the factor that the sum still needs.
template <class R> struct TriangleTaps {
    i64 first;
    i32 count;
    // The first input's distance from the peak.
    R offset, slope;

    CUARRAY_INLINE TriangleTaps(const ResampledAxis& axis, const char*, i64 output) : slope(axis.slope) {
        const f64 peak = (f64(output) + 0.5) * axis.scale - 0.5;
        first = ops::maximum(i64(floor(peak - axis.support)) + 1, 0ll);
        count = lesser(i64(ceil(peak + axis.support)), axis.length) - first;
        offset = R(f64(first) - peak);
    }

    template <class Add> CUARRAY_INLINE R for_each(Add add) const {
        R total = 0;
#pragma unroll 2
        for (i32 tap = 0; tap < count; ++tap) {
            const R weight = slope * fmax(fma(-fabs(offset + R(tap)), slope, R(1)), R(0));
            add(weight);
            total += weight;
        }
        // The total is near one, unless an edge cuts the triangle short.
        if constexpr (is_same<R, f32>) return rough_recip(total);
        else return 1 / total;
    }
};

template <class R> struct PhaseTaps {
    i64 first;
    i32 count, up;
    // The first input's weight. Null on an axis that stays as it is.
    const R* table;

    CUARRAY_INLINE PhaseTaps(const ResampledAxis& axis, const char* weights, i64 output) : up(axis.up) {
        const i64 centre = output * axis.down;
        first = centre > axis.radius ? u64(centre - axis.radius + up - 1) / u32(up) : 0;
        count = lesser<i64>(u64(centre + axis.radius) / u32(up) + 1, axis.length) - first;
        table = axis.radius == 0 ? nullptr : reinterpret_cast<const R*>(weights) + (centre + axis.radius - first * up);
    }

    template <class Add> CUARRAY_INLINE R for_each(Add add) const {
        if (!table) return add(R(1)), R(1);
#pragma unroll 2
        for (i32 tap = 0; tap < count; ++tap) add(table[-tap * up]);
        return 1;
    }
};

// A tile has groups of ROWS rows, and in each group a column's elements are together. Gaps after each column, and after
// each 32 of them, keep threads whose columns are a power of two apart in different banks.
template <int ROWS> struct TileOrder {
    static constexpr u32 COLUMN = ROWS | 1;
    u32 pitch;

    CUARRAY_INLINE u32 group(u32 number) const { return number * pitch * COLUMN; }
    CUARRAY_INLINE u32 column(u32 number) const { return (number + number / WARP) * COLUMN; }
};

// Fills `rows` by `span` of the tile, from the input's column `start` on. A team of threads takes each row.
template <int V, class T, int ROWS, class Taps, class R>
CUARRAY_INLINE void resample_columns(const ResampleParams& p, R* tile, i64 top, i32 rows, i64 start, i32 span) {
    constexpr int DEPTH = V == 1 ? 2 * RESAMPLE_DEPTH : RESAMPLE_DEPTH;
    const TileOrder<ROWS> order{p.pitch};
    const i32 team = 1 << p.team_bits, apart = team * V;
    const i64 width = p.across.length * p.channels.value;
#pragma unroll 1
    for (i32 row = threadIdx.x >> p.team_bits; row < rows; row += THREADS >> p.team_bits) {
        const i64 plane = u64(top + row) / u64(p.down.outputs);
        const Taps taps(p.down, p.weights, top + row - plane * p.down.outputs);
        const T* const line =
            reinterpret_cast<const T*>(p.input) + (plane * p.down.length + taps.first) * width + start;
#pragma unroll 1
        for (i32 column = (threadIdx.x & (team - 1)) * V; column < span; column += DEPTH * apart) {
            R sums[DEPTH][V] = {};
            const T* from = line + column;
            const R factor = taps.for_each([&](R weight) {
#pragma unroll
                for (int k = 0; k < DEPTH; ++k) {
                    // Past the span it loads its first pack again, which is cheaper than a branch.
                    const u32 distance = column + k * apart < span ? k * apart : 0;
                    const Pack pack = load<V * sizeof(T)>(reinterpret_cast<const char*>(from + distance));
#pragma unroll
                    for (int lane = 0; lane < V; ++lane)
                        sums[k][lane] = fma(cast<R>(get<T>(pack, lane)), weight, sums[k][lane]);
                }
                from += width;
            });
#pragma unroll
            for (int k = 0; k < DEPTH; ++k) {
                if (column + k * apart >= span) break;
                R* const to = tile + order.group(u32(row) / ROWS) + u32(row) % ROWS + order.column(column + k * apart);
#pragma unroll
                for (int lane = 0; lane < V; ++lane) to[lane * order.COLUMN] = sums[k][lane] * factor;
            }
        }
    }
}

}  // namespace filters

// A thread computes one column of ROWS rows at a time, which share their weights.
template <class T, int ROWS, bool IS_POLYPHASE> CUARRAY_INLINE void resample(const ResampleParams& p) {
    using namespace filters;
    using R = Choose<is_same<T, f64>, f64, f32>;
    using Taps = Choose<IS_POLYPHASE, PhaseTaps<R>, TriangleTaps<R>>;
    constexpr int V = 16 / sizeof(R);
    extern __shared__ __align__(16) char shared[];
    R* const tile = reinterpret_cast<R*>(shared);

    u32 band = blockIdx.x;
    const i64 left = i64(p.tiles_across.take_remainder(band)) * p.tile_pixels, top = i64(band) * p.tile_rows;
    const i32 rows = lesser<i64>(p.rows - top, p.tile_rows),
              pixels = lesser<i64>(p.across.outputs - left, p.tile_pixels);
    const u32 channels = p.channels.value;
    const Taps leftmost(p.across, p.weights, left), rightmost(p.across, p.weights, left + pixels - 1);
    const i64 start = leftmost.first * channels / V * V;
    const i32 span = (rightmost.first + rightmost.count) * channels - start;
    wait_for_turn();

    if (p.is_aligned) resample_columns<V, T, ROWS, Taps>(p, tile, top, rows, start, span);
    else resample_columns<1, T, ROWS, Taps>(p, tile, top, rows, start, span);
    __syncthreads();

    const TileOrder<ROWS> order{p.pitch};
    const i64 width = p.across.outputs * channels;
    const u32 items = (rows + ROWS - 1) / ROWS * p.tile_columns.value;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < items; item += THREADS) {
        u32 group = item;
        const u32 column = p.tile_columns.take_remainder(group);
        u32 pixel = column;
        const u32 channel = p.channels.take_remainder(pixel);
        if (i32(pixel) >= pixels) continue;
        const Taps taps(p.across, p.weights, left + pixel);
        u32 source = taps.first * channels - start + channel;
        const R* const own = tile + order.group(group);
        R sums[ROWS] = {};
        const R factor = taps.for_each([&](R weight) {
            const R* const from = own + order.column(source);
#pragma unroll
            for (int i = 0; i < ROWS; ++i) sums[i] = fma(from[i], weight, sums[i]);
            source += channels;
        });
        T* to = reinterpret_cast<T*>(p.output) + (top + group * ROWS) * width + left * channels + column;
        const i32 own_rows = rows - group * ROWS;
#pragma unroll
        for (int i = 0; i < ROWS; ++i, to += width) {
            if (i < own_rows) *to = narrowed<T>(sums[i] * factor);
        }
    }
}

}  // namespace cuarray
