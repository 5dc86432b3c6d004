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
template <class R> struct Taps {
    Weighting weighting;
    i64 first;
    i32 count;
    // Of a triangle: the first input's distance from its peak, and its slope.
    R offset = 0, slope = 0;
    // Of a polyphase filter: the first input's weight, and how far before it the next one is.
    const R* table = nullptr;
    i32 up = 0;

    CUARRAY_INLINE Taps(const ResampledAxis& axis, const char* weights, i64 output) : weighting(axis.weighting) {
        i64 end = output + 1;
        first = output;
        if (weighting == BY_TRIANGLE) {
            const f64 peak = (f64(output) + 0.5) * axis.scale - 0.5;
            const f64 start = fmax(floor(peak - axis.support) + 1, 0.0);
            first = i64(start), end = i64(peak + axis.support + 1);
            offset = R(start - peak), slope = R(axis.slope);
        } else if (weighting == BY_PHASES) {
            const i64 centre = output * axis.down;
            up = axis.up;
            first = centre > axis.radius ? u64(centre - axis.radius + up - 1) / u32(up) : 0;
            end = u64(centre + axis.radius) / u32(up) + 1;
            table = reinterpret_cast<const R*>(weights) + (centre + axis.radius - first * up);
        }
        count = lesser(end, axis.length) - first;
    }

    // Calls `add(tap, weight)` for each. Returns the factor that the sum still needs, as an edge can cut a triangle short.
    template <class Add> CUARRAY_INLINE R for_each(Add add) const {
        R total = 0;
#pragma unroll 2
        for (i32 tap = 0; tap < count; ++tap) {
            const R height = slope * fmax(fma(-fabs(offset + R(tap)), slope, R(1)), R(0));
            const R weight = weighting == BY_TRIANGLE ? height : weighting == BY_PHASES ? table[-tap * up] : R(1);
            add(tap, weight);
            total += weight;
        }
        return weighting == BY_TRIANGLE ? 1 / total : R(1);
    }
};

// A gap after each 32 elements keeps threads that are a power of two apart in different banks.
CUARRAY_INLINE u32 skewed(u32 column) { return column + column / WARP; }

// Fills `rows` by `span` of the tile, from the input's column `start` on. A team of threads takes each row.
template <int V, class T, class R>
CUARRAY_INLINE void resample_columns(const ResampleParams& p, R* tile, i64 top, i32 rows, i64 start, i32 span) {
    constexpr int DEPTH = V == 1 ? 2 * RESAMPLE_DEPTH : RESAMPLE_DEPTH;
    const i32 team = 1 << p.team_bits, apart = team * V;
    const i64 width = p.across.length * p.channels.value;
#pragma unroll 1
    for (i32 row = threadIdx.x >> p.team_bits; row < rows; row += THREADS >> p.team_bits) {
        const i64 plane = u64(top + row) / u64(p.down.outputs);
        const Taps<R> taps(p.down, p.weights, top + row - plane * p.down.outputs);
        const T* const line = reinterpret_cast<const T*>(p.input) + (plane * p.down.length + taps.first) * width + start;
#pragma unroll 1
        for (i32 column = (threadIdx.x & (team - 1)) * V; column < span; column += DEPTH * apart) {
            R sums[DEPTH][V] = {};
            const R factor = taps.for_each([&](i32 tap, R weight) {
                const T* const from = line + tap * width + column;
#pragma unroll
                for (int k = 0; k < DEPTH; ++k) {
                    Pack pack{};
                    if (column + k * apart < span) pack = load<V * sizeof(T)>(reinterpret_cast<const char*>(from + k * apart));
#pragma unroll
                    for (int lane = 0; lane < V; ++lane) sums[k][lane] = fma(cast<R>(get<T>(pack, lane)), weight, sums[k][lane]);
                }
            });
#pragma unroll
            for (int k = 0; k < DEPTH; ++k) {
                if (column + k * apart >= span) break;
                R* const to = tile + row * p.pitch + skewed(column + k * apart);
#pragma unroll
                for (int lane = 0; lane < V; ++lane) to[lane] = sums[k][lane] * factor;
            }
        }
    }
}

}  // namespace filters

// A thread computes one column of ROWS rows at a time, which share their weights.
template <class T, int ROWS> CUARRAY_INLINE void resample(const ResampleParams& p) {
    using namespace filters;
    using R = Choose<is_same<T, f64>, f64, f32>;
    constexpr int V = 16 / sizeof(R);
    extern __shared__ __align__(16) char shared[];
    R* const tile = reinterpret_cast<R*>(shared);

    u32 band = blockIdx.x;
    const i64 left = i64(p.tiles_across.take_remainder(band)) * p.tile_pixels, top = i64(band) * p.tile_rows;
    const i32 rows = lesser<i64>(p.rows - top, p.tile_rows), pixels = lesser<i64>(p.across.outputs - left, p.tile_pixels);
    const u32 channels = p.channels.value;
    const Taps<R> leftmost(p.across, p.weights, left), rightmost(p.across, p.weights, left + pixels - 1);
    const i64 start = leftmost.first * channels / V * V;
    const i32 span = (rightmost.first + rightmost.count) * channels - start;
    wait_for_turn();

    if (p.is_aligned) resample_columns<V, T>(p, tile, top, rows, start, span);
    else resample_columns<1, T>(p, tile, top, rows, start, span);
    __syncthreads();

    const i64 width = p.across.outputs * channels;
    const u32 items = (rows + ROWS - 1) / ROWS * p.tile_columns.value;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < items; item += THREADS) {
        u32 group = item;
        const u32 column = p.tile_columns.take_remainder(group);
        u32 pixel = column;
        const u32 channel = p.channels.take_remainder(pixel);
        if (i32(pixel) >= pixels) continue;
        const Taps<R> taps(p.across, p.weights, left + pixel);
        const u32 first = taps.first * channels - start + channel;
        const R* const own = tile + group * ROWS * p.pitch;
        R sums[ROWS] = {};
        const R factor = taps.for_each([&](i32 tap, R weight) {
            const R* const from = own + skewed(first + tap * channels);
#pragma unroll
            for (int i = 0; i < ROWS; ++i) sums[i] = fma(from[i * p.pitch], weight, sums[i]);
        });
        T* to = reinterpret_cast<T*>(p.output) + (top + group * ROWS) * width + left * channels + column;
#pragma unroll
        for (int i = 0; i < ROWS; ++i, to += width) {
            if (i32(group * ROWS + i) < rows) *to = narrowed<T>(sums[i] * factor);
        }
    }
}

}  // namespace cuarray
