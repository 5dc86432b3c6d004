// Reductions of a body's values along one line for each position of a walk. Each output has a reducer of its own.
//
// A long line is cut into chunks, whose partial results are merged by `collect` in the same launch or, if they are
// many, by `reduce_partials`. The order of all merges follows from the launch's geometry alone, and the planner bounds
// each thread's run of them.
#pragma once
#include "body.cuh"
#include "reduce/reducers.cuh"
#include "reduce/relay.cuh"

namespace cuarray {

struct ReduceOutput { FIELDS(ReduceOutput); };
struct ReduceGeometry { FIELDS(ReduceGeometry); };
struct Collecting { FIELDS(Collecting); };

template <class B> struct ReduceParams { FIELDS(ReduceParams); };

using reducers::extend;
using reducers::Merge;

template <class Partial> CUARRAY_INLINE void write_partial(const ReduceOutput& output, char* at, u32 chunk, Partial x) {
    at += chunk * output.chunk_stride;
    if (output.is_relayed) send(reinterpret_cast<volatile u64*>(at), x);
    else *reinterpret_cast<Partial*>(at) = x;
}

template <class R>
CUARRAY_INLINE void write_result(const ReduceOutput& output, char* at, u32 chunk, typename R::Partial result) {
    if (output.chunk_stride != 0) write_partial(output, at, chunk, result);
    else *reinterpret_cast<typename R::Out*>(at) = R::finish(result, output.options);
}

// A thread's partial results: those of each reducer, for each of its lines.
template <int LINES, class... Reducers> struct Totals {
    static constexpr int WIDEST = 0;
    template <int O, class Visit> CUARRAY_INLINE void each(Visit) {}
};

template <int LINES, class R, class... Others> struct Totals<LINES, R, Others...> {
    using Rest = Totals<LINES, Others...>;
    typename R::Partial own[LINES];
    Rest rest;
    // The bytes of the largest partial result.
    static constexpr int WIDEST = sizeof(own[0]) > Rest::WIDEST ? sizeof(own[0]) : Rest::WIDEST;

    template <int O, class Visit> CUARRAY_INLINE void each(Visit visit) {
        visit(R{}, Index<O>{}, own);
        rest.template each<O + 1>(visit);
    }
};

// Runs a statement for each reducer R of `totals`, with its output's number as O and its partial results as `total`.
#define EACH_REDUCER(...)                                                 \
    totals.template each<0>([&](auto reducer, auto number, auto& total) { \
        using R = decltype(reducer);                                      \
        [[maybe_unused]] constexpr int O = decltype(number)::value;       \
        __VA_ARGS__;                                                      \
    })

// The work of a launch's last blocks. They wait only for earlier blocks, which have all started.
template <class... Reducers> CUARRAY_INLINE void collect(const Collecting& c, const ReduceOutput* outputs) {
    const u32 lanes = 1 << c.lane_bits, lane = threadIdx.x & (lanes - 1);
    const u32 line = ((blockIdx.x - c.workers) * THREADS + threadIdx.x) >> c.lane_bits;
    wait_for_turn();

    Totals<1, Reducers...> totals;
    EACH_REDUCER({
        using Partial = typename R::Partial;
        total[0] = R::identity();
        _Pragma("unroll 1") for (u32 part = lane; part < c.parts && line < c.lines; part += lanes) {
            total[0] = R::merge(total[0], receive<Partial>(c.relays[O] + (part * c.lines + line) * WORDS_OF<Partial>));
        }
        // Threads that have waited for different times would otherwise take each shuffle in turns.
        __syncwarp();
        const Partial merged = merge_neighbours(total[0], lanes, Merge<R>{});
        if (line >= c.lines || lane != 0) return;
        if (c.stays_partial) reinterpret_cast<Partial*>(c.results[O])[line] = merged;
        else reinterpret_cast<typename R::Out*>(c.results[O])[line] = R::finish(merged, outputs[O].options);
    });
}

// A prefetch goes past the L1 cache, so those of an address that many threads share would queue up in the L2.
CUARRAY_INLINE void prefetch_ahead(const char* at, i64 distance, Mode mode) {
    if (mode != CONSTANT && distance != 0) prefetch(at + distance);
}

// Whether a thread whose inputs start `at`, and go on along `length` positions of the line, is far enough from their
// ends to read the bytes around its packs. It then loads whole and aligned words, wherever its lines begin and end.
template <class B> CUARRAY_INLINE bool lies_inside(const ReduceParams<B>& p, char* const* at, i32 length) {
    // The prebuilt kernels load wide elements as quickly one by one.
    bool is_inside = B::MODES != ANY_MODES || B::width(1) < 4;
    EACH_INPUT(if (mode != CONSTANT) {
        const i64 first = at[I] - p.walk.start[I];
        is_inside &= first >= 16 && first + (length - 1) * p.line.stride[I] <= p.inside.stride[I];
    });
    return is_inside;
}

// V contiguous elements at any address that lies inside.
template <int W, int V> CUARRAY_INLINE Pack load_unaligned(const char* at) {
    if constexpr (W >= 4 || W * V < 4) {
        return gather<W, V>(at, W, V);
    } else if constexpr (W * V == 16) {
        return load_shifted(at);
    } else {
        const u32 skip = reinterpret_cast<u64>(at) % 4;
        Pack words{}, pack{};
#pragma unroll
        for (int i = 0; i <= W * V / 4; ++i) words.word[i] = load<4>(at - skip + 4 * i).word[0];
#pragma unroll
        for (int i = 0; i < W * V / 4; ++i) pack.word[i] = __funnelshift_r(words.word[i], words.word[i + 1], skip * 8);
        return pack;
    }
}

// As `load_runs`, for a thread that may lie inside.
template <int W, int V, int N, class M>
CUARRAY_INLINE void load_packs(Pack* to, const char* at, i64 apart, i64 stride, M mode, Room room, bool is_inside) {
    if constexpr (may_be<M, UNIT> && W < 4 && W * V < 16) {
        if (is_inside && mode == UNIT) {
#pragma unroll
            for (int k = 0; k < N; ++k, at += apart) to[k] = load_unaligned<W, V>(at);
            return;
        }
    }
    load_runs<W, V, N>(to, at, apart, stride, mode, is_inside ? Room{V, 2 * V} : room);
}

// Computes a batch of N packs for each output, or only one, which is then the last of its `values`. An operand's packs
// lie `apart(operand)` bytes from one another, and their lanes `stride(operand)`.
template <class B, int N, class Apart, class Stride>
CUARRAY_INLINE void evaluate(const ReduceParams<B>& p, char* const* at, Apart apart, Stride stride, Room room,
                             bool is_inside, bool is_batch, Pack (&values)[B::OUTPUTS][N]) {
    constexpr int V = B::LANES;
    if constexpr (B::MODES == ANY_MODES) {
        // A prebuilt body only passes its one input on.
        EACH_INPUT({
            if (is_batch) load_packs<W, V, N>(values[0], at[I], apart(I), stride(I), mode, room, is_inside);
            else load_packs<W, V, 1>(&values[0][N - 1], at[I], 0, stride(I), mode, room, is_inside);
        });
    } else {
        // Only a brief body is repeated, and only with the simplest loads: compile time grows with each copy.
        if constexpr (B::DEPTH == BATCH) {
            bool is_simple = is_batch, is_aligned = room.ahead >= V || is_inside;
            EACH_INPUT(if (mode != CONSTANT) {
                is_simple &= mode <= UNIT, is_aligned &= (reinterpret_cast<u64>(at[I]) | apart(I)) % (W * V) == 0;
            });
            if (is_simple && (is_aligned || is_inside)) {
                Packs<B> packs[N];
                const auto load_all = [&](auto aligned) {
#pragma unroll
                    for (int k = 0; k < N; ++k) {
                        EACH_INPUT({
                            const char* from = at[I] + k * apart(I);
                            if (mode == CONSTANT) packs[k].of[I] = splat<W, V>(load<W>(from));
                            else packs[k].of[I] =
                                decltype(aligned)::value ? load<W * V>(from) : load_unaligned<W, V>(from);
                        });
                    }
                };
                is_aligned ? load_all(Index<true>{}) : load_all(Index<false>{});
#pragma unroll
                for (int k = 0; k < N; ++k) {
                    B::template apply<V>(p.settings, packs[k].of);
                    EACH_OUTPUT(values[I][k] = packs[k].of[I]);
                }
                return;
            }
        }
#pragma unroll 1
        for (int k = 0; k < (is_batch ? N : 1); ++k) {
            Packs<B> packs;
            EACH_INPUT({
                if (is_batch && k + 1 < N) prefetch_ahead(at[I], (k + 1) * apart(I), mode);
                load_packs<W, V, 1>(&packs.of[I], at[I] + k * apart(I), 0, stride(I), mode, room, is_inside);
            });
            B::template apply<V>(p.settings, packs.of);
#pragma unroll
            for (int i = 1; i < N; ++i) EACH_OUTPUT(values[I][i - 1] = values[I][i]);
            EACH_OUTPUT(values[I][N - 1] = packs.of[I]);
        }
    }
}

// Adds a batch of packs that follow a line, or else the last of them, which has `ahead` elements if that is below V.
template <class R, int V, class Position>
CUARRAY_INLINE void extend_by_row(typename R::Partial& total, Pack (&values)[BATCH], bool is_batch, i32 ahead,
                                  Position index, const ReduceOptions& options) {
    using In = typename R::In;
    In x[BATCH * V];
#pragma unroll
    for (int i = 0; i < BATCH * V; ++i) x[i] = get<In>(values[i / V], i % V);
    if (is_batch) return extend<R, BATCH * V>(total, x, index, options);
    if (ahead >= V) return extend<R, V>(total, x + (BATCH - 1) * V, index, options);
    int done = 0;
    const auto add_pieces = [&](auto count) {
        constexpr int N = decltype(count)::value;
#pragma unroll 1
        for (; done + N <= ahead; done += N) {
            const Pack piece = pop<N * sizeof(In), V / N>(values[BATCH - 1]);
#pragma unroll
            for (int i = 0; i < N; ++i) x[i] = get<In>(piece, i);
            total = R::merge(total, R::template fold<N>(x, [&](int i) { return index(done + i); }, options));
        }
    };
    if constexpr (V > 4) add_pieces(Index<4>{});
    add_pieces(Index<1>{});
}

template <class B> CUARRAY_INLINE void step_outwards(const ReduceParams<B>& p, char** at) {
#pragma unroll
    for (int i = B::OUTPUTS; i <= B::COUNT; ++i) at[i] += p.outer.stride[i];
}

// For a line along the inputs' fastest axis: packs, and neighbouring threads, follow the line.
template <class... Reducers, class B> CUARRAY_INLINE void reduce_rows(const ReduceParams<B>& p) {
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;
    if (blockIdx.x >= p.collecting.workers) return collect<Reducers...>(p.collecting, p.outputs);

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
        for (int i = B::OUTPUTS; i <= INDEX; ++i) at[i] += by * stride(i);
    };
    advance(begin + position);
    const bool is_inside = lies_inside(p, at, length - position);
    wait_for_turn();

    Totals<1, Reducers...> totals;
    EACH_REDUCER(total[0] = R::identity());
#pragma unroll 1
    for (i32 rounds = p.outer.length;;) {
#pragma unroll 1
        while (position < length) {
            Pack values[B::OUTPUTS][BATCH] = {};
            const i32 ahead = length - position, after_batch = ahead - (BATCH - 1) * step;
            const bool is_batch = after_batch >= V;
            evaluate(p, at, apart, stride, {position, is_batch ? after_batch : ahead}, is_inside, is_batch, values);
            EACH_REDUCER(extend_by_row<R, V>(total[0], values[O], is_batch, ahead, index, p.outputs[O].options));
            position += is_batch ? BATCH * step : step;
            advance(is_batch ? BATCH * step : step);
        }
        if (--rounds == 0) break;
        advance(i32(lane * V) - position), position = lane * V;
        step_outwards(p, at);
    }
    EACH_REDUCER({
        const auto merged = merge_neighbours(total[0], lanes, Merge<R>{});
        if (is_active && lane == 0) write_result<R>(p.outputs[O], at[O], chunk, merged);
    });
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

// Merges the threads' partial results for V neighbouring lines, through `kept`. They start at a column of `row`.
template <class R, int V>
CUARRAY_INLINE void finish_columns(const typename R::Partial (&totals)[V], typename R::Partial (*kept)[THREADS],
                                   const ColumnThread& t, const ReduceOutput& output, char* at,
                                   const Walk<2, USUAL_RANK>& row, i32 column) {
    using Partial = typename R::Partial;
#pragma unroll
    for (int e = 0; e < V; ++e) kept[e][threadIdx.x] = totals[e];
    // The threads share out the merges of all V lines.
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
    if (t.length == 0) return;

    // Where few threads share a line it is short, and its final results are much of the traffic. They leave in packs.
    constexpr int OUT = sizeof(typename R::Out), PACKED = V * OUT < 16 ? V : 16 / OUT;
    const bool is_packed = output.chunk_stride == 0 && row.rank == 1 && t.lanes < V;
    if (is_packed && t.lane != 0) return;
    const i64 stride = row.axis[0].stride[0] * OUT;
    const i32 count = row.count - column;
    Pack results{};
#pragma unroll 1
    for (int e = t.lane; e < (is_packed ? V : lesser(count, V)); e += is_packed ? 1 : t.lanes) {
        Partial total = kept[e][threadIdx.x & (t.across - 1)];
        char* to = at;
        if (!is_packed) {
            char* numbers[2];
            row.locate(column + e, numbers);
            to += reinterpret_cast<i64>(numbers[0]) * output.bytes;
            if constexpr (reducers::has_index<R>) total.index += reinterpret_cast<i64>(numbers[1]);
        }
        if (output.chunk_stride != 0) {
            write_partial(output, to, t.chunk, total);
            continue;
        }
        const auto result = R::finish(total, output.options);
        if (!is_packed) {
            *reinterpret_cast<typename R::Out*>(to) = result;
            continue;
        }
        pop<OUT, PACKED>(results);
        put(results, PACKED - 1, result);
        const int first = e + 1 - PACKED;
        if ((e + 1) % PACKED == 0)
            store_run<OUT, PACKED>(at + (column + first) * stride, stride, count - first, results);
    }
}

// For a line along any other axis: a pack holds one element from each of V neighbouring lines.
template <class... Reducers, class B> CUARRAY_INLINE void reduce_columns(const ReduceParams<B>& p) {
    constexpr int V = B::LANES, INDEX = B::COUNT;
    const ReduceGeometry& g = p.geometry;
    if (blockIdx.x >= p.collecting.workers) return collect<Reducers...>(p.collecting, p.outputs);

    const ColumnThread t(g, p.walk.count, p.line.length);
    char* at[B::COUNT + 1];
    const i32 column = p.walk.locate(lesser(t.item, p.walk.count - 1), at) * V;
    const Room room{column, i32(g.columns) - column};
    const auto stride = [&](int i) { return p.walk.axis[0].stride[i] / V; };
    const auto apart = [&](int i) { return t.lanes * p.line.stride[i]; };
#pragma unroll
    for (int i = B::OUTPUTS; i <= INDEX; ++i) at[i] += (t.begin + t.lane) * p.line.stride[i];
    const bool is_inside = lies_inside(p, at, t.length - t.lane);
    wait_for_turn();

    Totals<V, Reducers...> totals;
#pragma unroll
    for (int e = 0; e < V; ++e) EACH_REDUCER(total[e] = R::identity());
    const i32 own_rows = (t.length - i32(t.lane) + i32(t.lanes) - 1) >> g.lane_bits;
    // The tail goes to the thread whose turn is next.
    const bool is_next = t.begin + t.length == p.line.length && t.lane + own_rows * t.lanes == t.length;
    const i32 tail = is_next ? i32(g.tail_columns) - column : 0;
    i32 rows = own_rows;
    // Adds the first `columns` of the last N of each output's packs.
    const auto add = [&](auto count, const auto& values, i32 columns) {
        constexpr int N = decltype(count)::value, FIRST = sizeof(values[0]) / sizeof(Pack) - N;
        const auto add_line = [&](auto reducer, auto& total, const Pack* packs, int e, const ReduceOptions& options) {
            using R = decltype(reducer);
            typename R::In x[N];
#pragma unroll
            for (int k = 0; k < N; ++k) x[k] = get<typename R::In>(packs[FIRST + k], e);
            extend<R, N>(total, x, [&](int k) { return reinterpret_cast<i64>(at[INDEX]) + k * apart(INDEX); },
                         options);
        };
#pragma unroll
        for (int e = 0; e < V; ++e)
            EACH_REDUCER(if (e < columns) add_line(R{}, total[e], values[O], e, p.outputs[O].options));
    };
    const auto advance = [&](i32 by) {
        rows -= by;
#pragma unroll
        for (int i = B::OUTPUTS; i <= INDEX; ++i) at[i] += by * apart(i);
    };
    // A variance spends as much on each batch as on four more elements. Two batches at once halve that, and repay
    // their registers where packs are short, or a second reducer has already left few threads.
    constexpr bool HAS_FEW_LOADS = B::OUTPUTS == 2 || (B::OUTPUTS == 1 && V * B::width(0) < 16);
#pragma unroll 1
    for (i32 rounds = p.outer.length;;) {
        if constexpr ((reducers::is_real_variance<Reducers> || ...) && HAS_FEW_LOADS) {
#pragma unroll 1
            for (; rows >= 2 * BATCH; advance(2 * BATCH)) {
                Pack values[B::OUTPUTS][2 * BATCH] = {};
                evaluate(p, at, apart, stride, room, is_inside, true, values);
                add(Index<2 * BATCH>{}, values, V);
            }
        }
#pragma unroll 1
        while (rows > (tail > 0 ? -1 : 0)) {
            const bool is_batch = rows >= BATCH, is_tail = rows == 0;
            Pack values[B::OUTPUTS][BATCH] = {};
            if (!is_batch && rows > 1) EACH_INPUT(prefetch_ahead(at[I], apart(I), mode));
            evaluate(p, at, apart, stride, is_tail ? Room{column, tail} : room, is_inside && !is_tail, is_batch,
                     values);
            if (is_batch) add(Index<BATCH>{}, values, V);
            else add(Index<1>{}, values, is_tail ? tail : V);
            is_batch ? advance(BATCH) : advance(1);
        }
        if (--rounds == 0) break;
        advance(-own_rows);
        step_outwards(p, at);
    }

    // The reducers take turns with this.
    __shared__ __align__(16) char kept[V * THREADS * Totals<V, Reducers...>::WIDEST];
    EACH_REDUCER({
        if (O > 0) __syncthreads();
        const auto own = reinterpret_cast<typename R::Partial(*)[THREADS]>(kept);
        finish_columns<R>(total, own, t, p.outputs[O], at[O], p.row, column);
    });
}

#undef EACH_REDUCER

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
    const u64 width = p.output.chunk_stride != 0 ? sizeof(Partial) : sizeof(typename R::Out);
    if (t.length > 0 && t.lane == 0) write_result<R>(p.output, p.results + t.item * width, t.chunk, total);
}

}  // namespace cuarray
