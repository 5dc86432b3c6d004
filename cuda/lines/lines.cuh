// Reductions along lines and the steps around them, in one pass: a team of threads keeps each line in its registers.
//
// A program, written by src/primitives/lines/program.rs, has the steps. It gets a team, whose packs it reads and fills.
#pragma once
#include "body.cuh"
#include "lines/declared.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

template <class B> struct LinesParams { FIELDS(LinesParams); };

// One thread's view of the team that shares a line. Neighbouring threads have neighbouring packs if every operand
// IS_PACKED: whole and aligned. Otherwise they have neighbouring elements, and a pack's lanes lie a team apart.
template <class B, bool IS_PACKED> struct Team {
    static constexpr int V = B::LANES, DEPTH = B::DEPTH, RUN = IS_PACKED ? V : 1;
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

    // Of lane e of the thread's pack k.
    CUARRAY_INLINE i32 position(int k, int e) const {
        return IS_PACKED ? (lane + (k << p.lane_bits)) * V + e : lane + ((k * V + e) << p.lane_bits);
    }

    // Calls `move(address, k, e)` for each whole pack, or else each element, that the thread has of an operand's line.
    template <int W, class Move> CUARRAY_INLINE void each_run(int operand, Mode mode, Move move) const {
        const i64 stride = mode <= UNIT ? W : p.line.stride[operand];
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
            for (int e = 0; e < V; e += RUN) {
                if (position(k, e) < length) move(at[operand] + position(k, e) * stride, k, e);
            }
        }
    }

    template <int I, int W> CUARRAY_INLINE void read(Mode mode) {
        if (mode != CONSTANT) each_run<W>(I, mode, [&](char* from, int k, int e) {
            if constexpr (IS_PACKED) packs[k][I] = load<W * V>(from);
            else insert<W>(packs[k][I], e, load<W>(from));
        });
        else if (length > 0) packs[0][I] = load<W>(at[I]);
    }

    template <int I, int W> CUARRAY_INLINE void write(Mode mode) const {
        if (mode != CONSTANT) each_run<W>(I, mode, [&](char* to, int k, int e) {
            store<W * RUN>(to, IS_PACKED ? packs[k][I] : extract<W>(packs[k][I], e));
        });
        else if (lane == 0 && length > 0) store<W>(at[I], packs[0][I]);
    }

    // The program's reduction `number` of the line, whose lane e of pack k is `value(k, e)`.
    template <class R, class Value> CUARRAY_INLINE typename R::Out reduce(int number, Value value) const {
        const ReduceOptions& options = p.options[number];
        typename R::Partial total = R::identity();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            typename R::In x[V];
#pragma unroll
            for (int e = 0; e < V; ++e) x[e] = cast<typename R::In>(value(k, e));
            if (position(k, V - 1) < length) {
                total = R::merge(total, R::template fold<V>(x, [&](int e) { return i64(position(k, e)); }, options));
            } else if (!IS_PACKED && position(k, 0) < length) {
#pragma unroll
                for (int e = 0; e < V - 1; ++e) {
                    const auto index = [&](int) { return i64(position(k, e)); };
                    if (position(k, e) < length) total = R::merge(total, R::template fold<1>(x + e, index, options));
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
    Team<B, Program::IS_PACKED> team(p);
    p.lookahead.fetch();
    wait_for_turn();
    EACH_INPUT(team.template read<I, W>(mode));
    Program::run(p.settings, team);
    EACH_OUTPUT(team.template write<I, W>(mode));
}

}  // namespace cuarray
