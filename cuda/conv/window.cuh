// Pooling, and the convolutions that are too small to repay a call of cuDNN. A thread, or a few, takes each result.
#pragma once
#include "collective.cuh"
#include "conv/declared.cuh"
#include "rare_functors.cuh"
#include "reduce/range.cuh"

namespace cuarray {

struct Images {
    FIELDS(Images);

    template <class T> CUARRAY_INLINE T* plane(u32 outer, u32 channel) const { return reinterpret_cast<T*>(start) + outer * stride[0] + channel * stride[1]; }
    CUARRAY_INLINE i64 offset(i32 row, i32 column) const { return row * stride[2] + column * stride[3]; }
};

struct WindowAxis {
    FIELDS(WindowAxis);

    CUARRAY_INLINE i32 under(i32 window, i32 tap) const { return window * stride.value + tap * dilation - padding; }

    // The window whose tap is over a place of the input; negative if none is.
    CUARRAY_INLINE i32 over(i32 place, i32 tap) const {
        const i32 start = place + padding - tap * dilation;
        u32 window = start < 0 ? 0 : start;
        return stride.take_remainder(window) == 0 && start >= 0 && i32(window) < output ? i32(window) : -1;
    }

    // How many windows start at or before a place.
    CUARRAY_INLINE i32 started_by(i32 place) const {
        u32 windows = place + padding < 0 ? 0 : place + padding + stride.value;
        stride.take_remainder(windows);
        return lesser<i32>(windows, output);
    }
};

struct Results {
    FIELDS(Results);

    struct Place { u32 outer, channel, row, column; };

    CUARRAY_INLINE Place place(u32 position) const {
        Place at{position};
        if (has_channels_last) at.channel = channels.take_remainder(at.outer);
        at.column = columns.take_remainder(at.outer), at.row = rows.take_remainder(at.outer);
        if (!has_channels_last) at.channel = channels.take_remainder(at.outer);
        return at;
    }
};

struct ConvolveParams { FIELDS(ConvolveParams); };

template <class T> CUARRAY_INLINE void convolve(const ConvolveParams& p) {
    const Results& r = p.results;
    const u32 position = blockIdx.x * (THREADS >> p.lane_bits) + (threadIdx.x >> p.lane_bits), lane = threadIdx.x & ((1 << p.lane_bits) - 1);
    const auto at = r.place(lesser(position, r.count - 1));
    u32 group = p.pass == WEIGHT_GRAD ? at.outer : at.channel;
    const u32 in_group = (p.pass == INPUT_GRAD ? p.inputs : p.outputs).take_remainder(group);
    const auto read = [](const Images& images, u32 outer, u32 channel, i32 row, i32 column) { return wide(images.plane<T>(outer, channel)[images.offset(row, column)]); };
    wait_for_turn();

    Wide<T> sum = 0;
#pragma unroll 2
    for (u32 term = lane; term < p.terms; term += 1 << p.lane_bits) {
        u32 t = term;
        const i32 j = p.term_columns.take_remainder(t), i = p.term_rows.take_remainder(t);
        if (p.pass == INPUT_GRAD) {
            const i32 row = r.down.over(at.row, i), column = r.across.over(at.column, j), k = group * p.outputs.value + t;
            if (row >= 0 && column >= 0) sum = fma(read(p.output, at.outer, k, row, column), read(p.weights, k, in_group, i, j), sum);
            continue;
        }
        const bool is_forward = p.pass == FORWARD;
        const i32 row = is_forward ? r.down.under(at.row, i) : r.down.under(i, at.row), column = is_forward ? r.across.under(at.column, j) : r.across.under(j, at.column);
        if (u32(row) >= r.down.input || u32(column) >= r.across.input) continue;
        const u32 first = group * p.inputs.value;
        if (is_forward) sum = fma(read(p.input, at.outer, first + t, row, column), read(p.weights, at.channel, t, i, j), sum);
        else sum = fma(read(p.input, t, first + at.channel, row, column), read(p.output, t, at.outer, i, j), sum);
    }
    sum = merge_neighbours(sum, 1 << p.lane_bits, Plus{});
    if (lane > 0 || position >= r.count) return;
    if (p.bias.start) sum += read(p.bias, 0, at.channel, 0, 0);
    sum = p.has_gelu ? ops::gelu_tanh(sum) : p.has_relu ? ops::relu(sum) : sum;
    reinterpret_cast<T*>(r.start)[position] = cast<T>(sum);
}

struct PoolParams {
    FIELDS(PoolParams);

    template <class R> CUARRAY_INLINE R divisor() const {
        R value;
        memcpy(&value, &divisor_bits, sizeof(R));
        return value;
    }
};

// The sum of `term(row, column)` over a divisor, by Kahan's method, and with shrunk terms if it overflows.
template <class R, class Term>
CUARRAY_INLINE R careful_mean(i32 first_row, i32 end_row, i32 first_column, i32 end_column, R divisor, Term term) {
#pragma unroll 1
    for (R scale = 1;; scale = SHRINK) {
        R sum = 0, excess = 0;
#pragma unroll 1
        for (i32 row = first_row; row < end_row; ++row) {
#pragma unroll 1
            for (i32 column = first_column; column < end_column; ++column) {
                const R next = fma(term(row, column), scale, -excess), before = sum;
                sum += next;
                excess = scale == 1 || ops::is_finite(sum) ? (sum - before) - next : 0;
            }
        }
        if (scale != 1) return sum / divisor * (1 / SHRINK);
        if (ops::is_finite(sum)) return sum / divisor;
    }
}

template <class T> CUARRAY_INLINE void pool(const PoolParams& p) {
    const Results& r = p.results;
    const u32 position = blockIdx.x * THREADS + threadIdx.x;
    const auto at = r.place(position);
    const i32 top = r.down.under(at.row, 0), left = r.across.under(at.column, 0);
    const i32 first_row = top < 0 ? 0 : top, first_column = left < 0 ? 0 : left;
    const i32 end_row = lesser(top + r.down.size, r.down.input), end_column = lesser(left + r.across.size, r.across.input);
    const T* line = p.source.plane<T>(at.outer, at.channel) + p.source.offset(first_row, first_column);
    wait_for_turn();
    if (position >= r.count) return;

    const auto taps = p.divisor<Wide<T>>();
    Wide<T> sum = 0, largest = -infinity<Wide<T>>();
    i32 winner = first_row * r.across.input + first_column;
#pragma unroll 1
    for (i32 row = first_row; row < end_row && !p.is_long; ++row, line += p.source.stride[2]) {
        const T* from = line;
#pragma unroll 1
        for (i32 column = first_column; column < end_column; column += 3) {
            T x[3];
#pragma unroll
            for (int k = 0; k < 3; ++k, from += p.source.stride[3]) x[k] = column + k < end_column ? *from : T{};
#pragma unroll
            for (int k = 0; k < 3; ++k) {
                const Wide<T> value = wide(x[k]);
                sum += value;
                if (column + k < end_column && (value > largest || value != value)) largest = value, winner = row * r.across.input + column + k;
            }
        }
    }
    Wide<T> result = p.gives == MEAN ? sum / taps : largest;
    if (p.gives == MEAN && (p.is_long || !ops::is_finite(sum))) {
        const T* plane = p.source.plane<T>(at.outer, at.channel);
        const auto term = [&](i32 row, i32 column) { return wide(plane[p.source.offset(row, column)]); };
        result = careful_mean(first_row, end_row, first_column, end_column, taps, term);
    }
    if (p.gives == WINNER) reinterpret_cast<i32*>(r.start)[position] = winner;
    else reinterpret_cast<T*>(r.start)[position] = cast<T>(result);
}

template <class T> CUARRAY_INLINE void pool_grad(const PoolParams& p) {
    const Results& r = p.results;
    const u32 position = blockIdx.x * THREADS + threadIdx.x;
    const auto at = r.place(position);
    const i32 first_row = r.down.started_by(at.row - r.down.size), end_row = r.down.started_by(at.row);
    const i32 first_column = r.across.started_by(at.column - r.across.size), end_column = r.across.started_by(at.column);
    const T* upstream = p.source.plane<T>(at.outer, at.channel);
    const i32* winners = p.winners.plane<i32>(at.outer, at.channel);
    wait_for_turn();
    if (position >= r.count) return;

    const auto term = [&](i32 row, i32 column) {
        const Wide<T> value = wide(upstream[p.source.offset(row, column)]);
        const i32 place = at.row * r.across.input + at.column;
        return p.gives == MEAN || winners[p.winners.offset(row, column)] == place ? value : 0;
    };
    Wide<T> sum = 0;
#pragma unroll 1
    for (i32 row = first_row; row < end_row; ++row) {
#pragma unroll 1
        for (i32 column = first_column; column < end_column; ++column) sum += term(row, column);
    }
    const auto divisor = p.divisor<Wide<T>>();
    if (p.is_long || !ops::is_finite(sum)) {
        sum = careful_mean(first_row, end_row, first_column, end_column, divisor, term);
    } else if (p.gives == MEAN) {
        sum /= divisor;
    }
    reinterpret_cast<T*>(r.start)[position] = cast<T>(sum);
}

}  // namespace cuarray
