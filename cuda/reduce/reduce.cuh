// Reductions of a body's values along one line for each position of a walk.
//
// A long line is cut into chunks, whose partial results `reduce_partials` merges. The order of all merges
// follows from the launch's geometry alone, and the planner bounds each thread's run of them.
#pragma once
#include "body.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

struct ReduceGeometry { FIELDS(ReduceGeometry); };

template <class B> struct ReduceParams { FIELDS(ReduceParams); };

using reducers::Merge;

template <class R> CUARRAY_INLINE void write_result(const ReduceGeometry& g, char* at, u32 chunk, typename R::Partial result) {
    if (g.chunk_stride != 0) *reinterpret_cast<typename R::Partial*>(at + chunk * g.chunk_stride) = result;
    else *reinterpret_cast<typename R::Out*>(at) = R::finish(result, g.options);
}

// A prefetch goes past the L1 cache, so those of an address that many threads share would queue up in the L2.
CUARRAY_INLINE void prefetch_ahead(const char* at, i64 distance, Mode mode) {
    if (mode != CONSTANT && distance != 0) prefetch(at + distance);
}

// Computes a batch of the body's packs, or only one, which is then the last of `values`. An operand's packs lie
// `apart(operand)` bytes from one another, and their lanes `stride(operand)`.
template <class B, class Apart, class Stride>
CUARRAY_INLINE void evaluate(const ReduceParams<B>& p, char* const* at, Apart apart, Stride stride, Room room, bool is_batch, Pack (&values)[BATCH]) {
    constexpr int V = B::LANES;
    if constexpr (B::MODES == ANY_MODES) {
        // A prebuilt body only passes its one input on.
        EACH_INPUT({
            if (is_batch) load_runs<W, V, BATCH>(values, at[I], apart(I), stride(I), mode, room);
            else values[BATCH - 1] = load_run<W, V>(at[I], stride(I), mode, room);
        });
    } else {
        // Only a brief body is repeated, and only with the simplest loads: compile time grows with each copy.
        if constexpr (B::DEPTH == BATCH) {
            bool is_plain = is_batch && room.ahead >= V;
            EACH_INPUT(is_plain &= mode == CONSTANT || (mode <= UNIT && (reinterpret_cast<u64>(at[I]) | apart(I)) % (W * V) == 0));
            if (is_plain) {
#pragma unroll
                for (int k = 0; k < BATCH; ++k) {
                    Packs<B> packs;
                    EACH_INPUT(packs.of[I] = mode == CONSTANT ? splat<W, V>(load<W>(at[I] + k * apart(I))) : load<W * V>(at[I] + k * apart(I)));
                    B::template apply<V>(p.settings, packs.of);
                    values[k] = packs.of[0];
                }
                return;
            }
        }
#pragma unroll 1
        for (int k = 0; k < (is_batch ? BATCH : 1); ++k) {
            Packs<B> packs;
            EACH_INPUT({
                if (is_batch && k + 1 < BATCH) prefetch_ahead(at[I], (k + 1) * apart(I), mode);
                packs.of[I] = load_run<W, V>(at[I] + k * apart(I), stride(I), mode, room);
            });
            B::template apply<V>(p.settings, packs.of);
#pragma unroll
            for (int i = 1; i < BATCH; ++i) values[i - 1] = values[i];
            values[BATCH - 1] = packs.of[0];
        }
    }
}

// For a line along the inputs' fastest axis: packs, and neighbouring threads, follow the line.
template <class R, class B> CUARRAY_INLINE void reduce_rows(const ReduceParams<B>& p) {
    using In = typename R::In;
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;

    u32 chunk = blockIdx.x;
    const u32 group = g.groups.take_remainder(chunk), lanes = 1 << g.lane_bits, lane = threadIdx.x & (lanes - 1);
    const u32 item = group * (THREADS >> g.lane_bits) + (threadIdx.x >> g.lane_bits);
    const bool is_active = item < p.walk.count;
    const i64 begin = chunk * g.chunk_length;
    const i32 length = is_active ? lesser(g.chunk_length, p.line.length - begin) : 0, step = lanes * V;
    char* at[B::COUNT + 1];
    p.walk.locate(is_active ? item : 0, at);
    i32 position = lane * V;
    const auto stride = [&](int i) { return p.line.stride[i]; };
    const auto apart = [&](int i) { return step * stride(i); };
    const auto index = [&](int i) { return reinterpret_cast<i64>(at[INDEX]) + (i / V * step + i % V) * stride(INDEX); };
    const auto advance = [&](i64 by) {
#pragma unroll
        for (int i = 1; i <= INDEX; ++i) at[i] += by * stride(i);
    };
    advance(begin + position);
    wait_for_turn();

    typename R::Partial total = R::identity();
#pragma unroll 1
    while (position < length) {
        Pack values[BATCH] = {};
        const i32 ahead = length - position, after_batch = ahead - (BATCH - 1) * step;
        const bool is_batch = after_batch >= V;
        evaluate(p, at, apart, stride, {position, is_batch ? after_batch : ahead}, is_batch, values);
        In x[BATCH * V];
#pragma unroll
        for (int i = 0; i < BATCH * V; ++i) x[i] = get<In>(values[i / V], i % V);
        if (ahead >= V) {
            total = R::merge(total, is_batch ? R::template fold<BATCH * V>(x, index, g.options) : R::template fold<V>(x + (BATCH - 1) * V, index, g.options));
        } else {
#pragma unroll 1
            for (int e = 0; e < ahead; ++e) {
                const In one = get<In>(pop<sizeof(In), V>(values[BATCH - 1]), 0);
                total = R::merge(total, R::template fold<1>(&one, [&](int) { return index(e); }, g.options));
            }
        }
        position += is_batch ? BATCH * step : step;
        advance(is_batch ? BATCH * step : step);
    }
    total = merge_neighbours(total, lanes, Merge<R>{});
    if (is_active && lane == 0) write_result<R>(g, at[0], chunk, total);
}

// Where a thread stands when neighbouring threads belong to different lines.
struct ColumnThread {
    u32 chunk, item, lane, lanes, across;
    i64 begin;
    i32 length;

    CUARRAY_INLINE ColumnThread(const ReduceGeometry& g, u32 items, i64 line_length) {
        chunk = blockIdx.x;
        const u32 group = g.groups.take_remainder(chunk);
        lanes = 1 << g.lane_bits;
        across = THREADS >> g.lane_bits;
        item = group * across + (threadIdx.x & (across - 1));
        lane = threadIdx.x * lanes / THREADS;
        begin = chunk * g.chunk_length;
        length = item < items ? lesser(g.chunk_length, line_length - begin) : 0;
    }
};

// For a line along any other axis: a pack holds one element from each of V neighbouring lines.
template <class R, class B> CUARRAY_INLINE void reduce_columns(const ReduceParams<B>& p) {
    using Partial = typename R::Partial;
    using Out = typename R::Out;
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;

    const ColumnThread t(g, p.walk.count, p.line.length);
    char* at[B::COUNT + 1];
    const i32 column = p.walk.locate(lesser(t.item, p.walk.count - 1), at) * V;
    const Room room{column, i32(g.columns) - column};
    const auto stride = [&](int i) { return p.walk.axis[0].stride[i] / V; };
    const auto apart = [&](int i) { return t.lanes * p.line.stride[i]; };
#pragma unroll
    for (int i = 1; i <= INDEX; ++i) at[i] += (t.begin + t.lane) * p.line.stride[i];
    wait_for_turn();

    Partial totals[V];
#pragma unroll
    for (Partial& total : totals) total = R::identity();
    const auto add = [&](auto rows, const Pack* values) {
        constexpr int N = decltype(rows)::value;
#pragma unroll
        for (int e = 0; e < V; ++e) {
            typename R::In x[N];
#pragma unroll
            for (int k = 0; k < N; ++k) x[k] = get<typename R::In>(values[BATCH - N + k], e);
            const auto index = [&](int k) { return reinterpret_cast<i64>(at[INDEX]) + k * apart(INDEX) + e * stride(INDEX); };
            totals[e] = R::merge(totals[e], R::template fold<N>(x, index, g.options));
        }
    };
#pragma unroll 1
    for (i32 rows = (t.length - i32(t.lane) + i32(t.lanes) - 1) >> g.lane_bits; rows > 0;) {
        const bool is_batch = rows >= BATCH;
        Pack values[BATCH] = {};
        if (!is_batch && rows > 1) EACH_INPUT(prefetch_ahead(at[I], apart(I), mode));
        evaluate(p, at, apart, stride, room, is_batch, values);
        if (is_batch) add(Index<BATCH>{}, values);
        else add(Index<1>{}, values);
        rows -= is_batch ? BATCH : 1;
#pragma unroll
        for (int i = 1; i <= INDEX; ++i) at[i] += is_batch ? BATCH * apart(i) : apart(i);
    }

    // The threads share out the merges of all V lines.
    __shared__ Partial kept[V][THREADS];
#pragma unroll
    for (int e = 0; e < V; ++e) kept[e][threadIdx.x] = totals[e];
#pragma unroll 1
    for (u32 bits = 7, half = THREADS / 2; half >= t.across; --bits, half /= 2) {
        __syncthreads();
#pragma unroll 1
        for (u32 i = threadIdx.x; i < half * V; i += THREADS) {
            Partial* own = &kept[i >> bits][i & (half - 1)];
            *own = R::merge(*own, own[half]);
        }
    }
    if (t.lanes > 1) __syncthreads();
    if (t.length == 0 || t.lane != 0) return;

    // Final results leave in packs: with short lines they are much of the traffic.
    constexpr int OUT = sizeof(Out), PACKED = V * OUT < 16 ? V : 16 / OUT;
    Pack results{};
#pragma unroll 1
    for (int e = 0; e < V; ++e) {
        const Partial total = kept[e][threadIdx.x];
        if (g.chunk_stride != 0) {
            if (e < room.ahead) *reinterpret_cast<Partial*>(at[0] + e * stride(0) + t.chunk * g.chunk_stride) = total;
            continue;
        }
        pop<OUT, PACKED>(results);
        put(results, PACKED - 1, R::finish(total, g.options));
        const int first = e + 1 - PACKED;
        if ((e + 1) % PACKED == 0) store_run<OUT, PACKED>(at[0] + first * stride(0), stride(0), room.ahead - first, results);
    }
}

struct PartialsParams { FIELDS(PartialsParams); };

template <class R> CUARRAY_INLINE void reduce_partials(const PartialsParams& p) {
    using Partial = typename R::Partial;
    const ReduceGeometry& g = p.geometry;
    const ColumnThread t(g, g.columns, p.parts);
    const Partial* column = reinterpret_cast<const Partial*>(p.partials) + t.begin * p.count + t.item;
    wait_for_turn();

    Partial total = R::identity();
#pragma unroll 1
    for (i32 first = t.lane; first < t.length; first += BATCH * t.lanes) {
        Partial parts[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            const i32 row = first + k * t.lanes;
            parts[k] = row < t.length ? column[row * p.count] : R::identity();
        }
        total = R::merge(total, merge_pairwise<BATCH>(parts, Merge<R>{}));
    }
    total = merge_apart(total, t.across, Merge<R>{});
    const u64 width = g.chunk_stride != 0 ? sizeof(Partial) : sizeof(typename R::Out);
    if (t.length > 0 && t.lane == 0) write_result<R>(g, p.results + t.item * width, t.chunk, total);
}

}  // namespace cuarray
