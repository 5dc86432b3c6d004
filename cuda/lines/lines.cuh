// Reductions along lines and the steps around them, in one pass: a team of threads keeps each line in its registers.
//
// A program, written by src/primitives/lines/program.rs, has the steps. It gets a team, whose packs it reads and fills.
#pragma once
#include "body.cuh"
#include "lines/declared.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

template <class B> struct LinesParams { FIELDS(LinesParams); };

// One thread's view of the team that shares a line. IS_WHOLE says that the line ends with a whole pack.
template <class B, bool IS_WHOLE> struct Team {
    static constexpr int V = B::LANES, DEPTH = B::DEPTH;
    const LinesParams<B>& p;
    // The thread's place in the team.
    u32 lane;
    // Zero for a team past the last line, which still takes part in the merges.
    i32 length;
    char* at[B::COUNT];
    Pack packs[DEPTH][B::COUNT] = {};

    CUARRAY_INLINE Team(const LinesParams<B>& p) : p(p), lane(threadIdx.x & ((1 << p.lane_bits) - 1)) {
        const u32 item = blockIdx.x * (blockDim.x >> p.lane_bits) + (threadIdx.x >> p.lane_bits);
        length = item < p.walk.count ? p.line.length : 0;
        p.walk.locate(lesser(item, p.walk.count - 1), at);
    }

    // Of the first element of the thread's pack k. Neighbouring threads have neighbouring packs.
    CUARRAY_INLINE i32 position(int k) const { return (lane + (k << p.lane_bits)) * V; }
    CUARRAY_INLINE char* address(int operand, int k) const { return at[operand] + position(k) * p.line.stride[operand]; }

    template <int I, int W, class M> CUARRAY_INLINE void read(M mode) {
        if (mode == CONSTANT) {
            packs[0][I] = load<W>(at[I]);
            return;
        }
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            const Room room{position(k), length - position(k)};
            if (room.ahead <= 0) continue;
            packs[k][I] = mode == DENSE ? load<W * V>(address(I, k)) : load_run<W, V>(address(I, k), p.line.stride[I], mode, room);
        }
    }

    template <int I, int W> CUARRAY_INLINE void write(Mode mode) const {
        if (mode == CONSTANT) {
            if (lane == 0 && length > 0) store<W>(at[I], packs[0][I]);
            return;
        }
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            if (position(k) >= length) continue;
            if (mode == DENSE) store<W * V>(address(I, k), packs[k][I]);
            else store_run<W, V>(address(I, k), p.line.stride[I], length - position(k), packs[k][I]);
        }
    }

    // The program's reduction `number` of the line, whose lane e of pack k is `value(k, e)`.
    template <class R, class Value> CUARRAY_INLINE typename R::Out reduce(int number, Value value) const {
        const ReduceOptions& options = p.options[number];
        typename R::Partial total = R::identity();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            const i32 first = position(k), ahead = length - first;
            typename R::In x[V];
#pragma unroll
            for (int e = 0; e < V; ++e) x[e] = cast<typename R::In>(value(k, e));
            if (ahead >= V) {
                total = R::merge(total, R::template fold<V>(x, [&](int e) { return i64(first + e); }, options));
            } else if constexpr (!IS_WHOLE) {
#pragma unroll
                for (int e = 0; e < V - 1; ++e) {
                    const auto index = [&](int) { return i64(first + e); };
                    if (e < ahead) total = R::merge(total, R::template fold<1>(x + e, index, options));
                }
            }
        }
        const u32 lanes = 1 << p.lane_bits;
        total = merge_neighbours(total, lanes, reducers::Merge<R>{});
        // Each thread has merged in an order of its own, and all must go on with the same bits.
        return R::finish(shuffle(total, [&](u32 word) { return __shfl_sync(~0u, word, 0, lesser(lanes, 32u)); }), options);
    }
};

template <class Program, class B> CUARRAY_INLINE void lines(const LinesParams<B>& p) {
    Team<B, Program::IS_WHOLE> team(p);
    p.lookahead.fetch();
    wait_for_turn();
    EACH_INPUT(team.template read<I, W>(mode));
    Program::run(p.settings, team);
    EACH_OUTPUT(team.template write<I, W>(mode));
}

}  // namespace cuarray
