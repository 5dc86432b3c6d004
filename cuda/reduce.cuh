// Reductions of a body's values along one line for each position of a walk.
//
// A long line is cut into chunks, whose partial results `reduce_partials` merges. The order of all merges
// follows from the launch's geometry alone, and src/gpu/reduce.rs bounds each thread's run of them.
#pragma once
#include "body.cuh"
#include "collective.cuh"
#include "reducers.cuh"

namespace cuarray {

// Loads that a thread has in flight.
constexpr int BATCH = 4;

struct ReduceGeometry {
    ReduceOptions options;
    Divisor chunks;
    i64 chunk_length;
    // Bytes between the partial results of neighbouring chunks; zero if the results are final.
    i64 chunk_stride;
    // 2^lane_bits threads share a chunk.
    u32 lane_bits;
    // The elements along the walk's first axis, where that counts packs.
    u32 columns;
};

// Operand 0 is the result. The last is no address but each element's index, for the reductions that report one.
template <class B> struct ReduceParams {
    ReduceGeometry geometry;
    Settings<B::SCALARS> settings;
    Line<B::COUNT + 1> line;
    Walk<B::COUNT + 1, B::RANK> walk;
};

template <class R> struct Merge {
    using Partial = typename R::Partial;
    CUARRAY_INLINE Partial operator()(Partial a, Partial b) const { return R::merge(a, b); }
};

template <class R> CUARRAY_INLINE void write_result(const ReduceGeometry& g, char* at, u32 chunk, typename R::Partial result) {
    if (g.chunk_stride != 0) *reinterpret_cast<typename R::Partial*>(at + chunk * g.chunk_stride) = result;
    else *reinterpret_cast<typename R::Out*>(at) = R::finish(result, g.options);
}

// For a line along the inputs' fastest axis: packs, and neighbouring threads, follow the line.
template <class R, class B> CUARRAY_INLINE void reduce_rows(const ReduceParams<B>& p) {
    using Partial = typename R::Partial;
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;
    const u64 modes = B::modes(p.settings);

    u32 group = blockIdx.x;
    const u32 chunk = g.chunks.take_remainder(group), lanes = 1 << g.lane_bits, lane = threadIdx.x & (lanes - 1);
    const u32 item = group * (THREADS >> g.lane_bits) + (threadIdx.x >> g.lane_bits);
    const bool is_active = item < p.walk.count;
    const i64 begin = chunk * g.chunk_length;
    const i32 length = is_active ? lesser(g.chunk_length, p.line.length - begin) : 0, step = lanes * V;
    char* at[B::COUNT + 1];
    p.walk.locate(is_active ? item : 0, at);
#pragma unroll
    for (int i = 1; i <= INDEX; ++i) at[i] += begin * p.line.stride[i];
    wait_for_turn();

    Partial total = R::identity();
#pragma unroll 1
    for (i32 first = lane * V; first < length; first += BATCH * step) {
        Packs<B> packs[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            const i32 position = first + k * step;
            const Room room{position, length - position};
            EACH_INPUT(packs[k].of[I] = load_run<W, V>(at[I] + position * p.line.stride[I], p.line.stride[I], mode, room));
        }
        Partial of_pack[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            B::template apply<V>(p.settings, packs[k].of);
            Partial lifted[V];
#pragma unroll
            for (int e = 0; e < V; ++e) {
                const i32 position = first + k * step + e;
                const i64 index = reinterpret_cast<i64>(at[INDEX]) + position * p.line.stride[INDEX];
                lifted[e] = position < length ? R::lift(get<typename R::In>(packs[k].of[0], e), index, g.options) : R::identity();
            }
            of_pack[k] = merge_pairwise<V>(lifted, Merge<R>{});
        }
        total = R::merge(total, merge_pairwise<BATCH>(of_pack, Merge<R>{}));
    }
    total = merge_threads<THREADS>(total, 1, lanes, Merge<R>{});
    if (is_active && lane == 0) write_result<R>(g, at[0], chunk, total);
}

// Where a thread stands when neighbouring threads belong to different lines.
struct ColumnThread {
    u32 chunk, item, lane, lanes, across;
    i64 begin;
    i32 length;

    CUARRAY_INLINE ColumnThread(const ReduceGeometry& g, u32 items, i64 line_length) {
        u32 group = blockIdx.x;
        chunk = g.chunks.take_remainder(group);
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
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;
    const u64 modes = B::modes(p.settings);

    const ColumnThread t(g, p.walk.count, p.line.length);
    char* at[B::COUNT + 1];
    const i32 column = p.walk.locate(lesser(t.item, p.walk.count - 1), at) * V;
    const Room room{column, i32(g.columns) - column};
    const auto stride_across = [&](int i) { return p.walk.axis[0].stride[i] / V; };
#pragma unroll
    for (int i = 1; i <= INDEX; ++i) at[i] += t.begin * p.line.stride[i];
    wait_for_turn();

    Partial totals[V];
#pragma unroll
    for (Partial& total : totals) total = R::identity();
#pragma unroll 1
    for (i32 first = t.lane; first < t.length; first += BATCH * t.lanes) {
        Packs<B> packs[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            const i32 row = lesser<i32>(first + k * t.lanes, t.length - 1);
            EACH_INPUT(packs[k].of[I] = load_run<W, V>(at[I] + row * p.line.stride[I], stride_across(I), mode, room));
        }
#pragma unroll
        for (int k = 0; k < BATCH; ++k) B::template apply<V>(p.settings, packs[k].of);
#pragma unroll
        for (int e = 0; e < V; ++e) {
            Partial lifted[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; ++k) {
                const i32 row = first + k * t.lanes;
                const i64 index = reinterpret_cast<i64>(at[INDEX]) + row * p.line.stride[INDEX] + e * stride_across(INDEX);
                lifted[k] = row < t.length ? R::lift(get<typename R::In>(packs[k].of[0], e), index, g.options) : R::identity();
            }
            totals[e] = R::merge(totals[e], merge_pairwise<BATCH>(lifted, Merge<R>{}));
        }
    }
#pragma unroll 1
    for (int e = 0; e < V; ++e) {
        const Partial total = merge_threads<THREADS>(totals[0], t.across, THREADS, Merge<R>{});
        if (t.length > 0 && t.lane == 0 && e < room.ahead) write_result<R>(g, at[0] + e * stride_across(0), t.chunk, total);
#pragma unroll
        for (int i = 1; i < V; ++i) totals[i - 1] = totals[i];
    }
}

// Merges a dense [parts][count] array of partial results along its first axis.
struct PartialsParams {
    ReduceGeometry geometry;
    char* results;
    const char* partials;
    i64 parts, count;
};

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
    total = merge_threads<THREADS>(total, t.across, THREADS, Merge<R>{});
    const u64 width = g.chunk_stride != 0 ? sizeof(Partial) : sizeof(typename R::Out);
    if (t.length > 0 && t.lane == 0) write_result<R>(g, p.results + t.item * width, t.chunk, total);
}

}  // namespace cuarray
