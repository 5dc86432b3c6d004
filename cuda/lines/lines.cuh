// Reductions along lines and the steps around them, in one pass: a team of threads keeps each line in its registers.
//
// A program, written by src/primitives/lines/program.rs, has the steps. It reads and sets a team's elements.
#pragma once
#include "body.cuh"
#include "lines/cluster.cuh"
#include "lines/declared.cuh"
#include "reduce/reducers.cuh"

// Before CUDA 12.4 only a block's size can limit its registers.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
#define MAX_REGISTERS(count) __maxnreg__(count)
#else
#define MAX_REGISTERS(count) __launch_bounds__(MAX_BLOCK)
#endif

namespace cuarray {

template <class B> struct LinesParams { FIELDS(LinesParams); };

// One thread's view of the SIZE threads, in BLOCKS blocks, that share a line. Only its last pack can be short.
template <class B, int SIZE, int BLOCKS, Dealing DEALING> struct Team {
    static constexpr int V = B::LANES, DEPTH = B::DEPTH;
    // The element that is peeled off the line's ends follows those in packs.
    static constexpr int PACKED = DEPTH * V, ELEMENTS = PACKED + (DEALING == PEELED);
    const LinesParams<B>& p;
    // The thread's place in the team.
    i32 lane;
    // A team past the last line moves nothing, but still takes part in the merges.
    bool is_active;
    // The part of the line that is in packs.
    i32 begin = 0, end;
    char* at[B::COUNT];
    Pack packs[DEPTH + 1][B::COUNT] = {};

    CUARRAY_INLINE Team(const LinesParams<B>& p) : p(p), end(p.line.length) {
        const u32 item = BLOCKS > 1 ? blockIdx.x / BLOCKS : blockIdx.x * (blockDim.x / SIZE) + threadIdx.x / SIZE;
        lane = blockIdx.x % BLOCKS * (SIZE / BLOCKS) + threadIdx.x % (SIZE / BLOCKS);
        is_active = item < p.walk.count;
        p.walk.locate(lesser(item, p.walk.count - 1), at);
        if constexpr (DEALING == PEELED) {
            // The dense operands all agree on this.
            EACH_OPERAND(0, B::COUNT, if (mode == DENSE) begin = -(reinterpret_cast<u64>(at[I]) / W) % V);
            end -= u32(end - begin) % V;
        }
    }

    template <class T> CUARRAY_INLINE T element(int operand, int i) const {
        return get<T>(packs[i / V][operand], i % V);
    }

    template <class T> CUARRAY_INLINE void set(int operand, int i, T x) { put(packs[i / V][operand], i % V, x); }

    // Of the thread's element i.
    CUARRAY_INLINE i32 position(int i) const {
        if (i == PACKED) return lane < begin ? lane : end + lane - begin;
        return DEALING == INTERLEAVED ? lane + i * SIZE : begin + (lane + i / V * SIZE) * V + i % V;
    }

    CUARRAY_INLINE bool has(int i) const {
        if (i == PACKED) return position(i) < i32(p.line.length);
        return i < PACKED - V || position(DEALING == INTERLEAVED ? i : i / V * V) < end;
    }

    // Calls `move(bytes, address, i)` for each of an operand's aligned packs, and for each of its other elements.
    template <int I, int W, class Move> CUARRAY_INLINE void each_run(Mode mode, Move move) const {
        const i64 stride = mode <= UNIT ? W : p.line.stride[I];
#pragma unroll
        for (int i = 0; i < ELEMENTS; ++i) {
            char* address = at[I] + position(0) * stride + (position(i) - position(0)) * stride;
            if (mode != DENSE || i == PACKED) move(Index<W>{}, address, i);
            else if (i % V == 0) move(Index<W * V>{}, address, i);
        }
    }

    // Of the inputs that have their bits set.
    template <u32 INPUTS> CUARRAY_INLINE void read() {
        EACH_INPUT(if constexpr (INPUTS >> (I - B::OUTPUTS) & 1) read_operand<I, W>(mode));
    }

    template <int I, int W> CUARRAY_INLINE void read_operand(Mode mode) {
        if (mode != CONSTANT) each_run<I, W>(mode, [&](auto bytes, char* from, int i) {
            constexpr int BYTES = decltype(bytes)::value;
            // Only the load depends on the condition, so that no thread waits for one before it starts the next.
            const Pack run = is_active && has(i) ? load<BYTES>(from) : Pack{};
            if (BYTES == W) insert<W>(packs[i / V][I], i % V, run);
            else packs[i / V][I] = run;
        });
        else if (is_active) packs[0][I] = load<W>(at[I]);
    }

    template <int I, int W> CUARRAY_INLINE void write(Mode mode) const {
        if (mode != CONSTANT) each_run<I, W>(mode, [&](auto bytes, char* to, int i) {
            constexpr int BYTES = decltype(bytes)::value;
            const Pack& pack = packs[i / V][I];
            if (is_active && has(i)) store<BYTES>(to, BYTES == W ? extract<W>(pack, i % V) : pack);
        });
        else if (is_active && lane == 0) store<W>(at[I], packs[0][I]);
    }

    // The program's reduction NUMBER of the line, whose element i is `value(i)`.
    template <class R, int NUMBER, class Value> CUARRAY_INLINE typename R::Out reduce(Value value) const {
        const ReduceOptions& options = p.options[NUMBER];
        typename R::Partial total = R::identity();
        const auto add = [&](auto count, int first) {
            constexpr int N = decltype(count)::value;
            typename R::In x[N];
#pragma unroll
            for (int e = 0; e < N; ++e) x[e] = cast<typename R::In>(value(first + e));
            const auto index = [&](int e) { return i64(position(first)) + e * (DEALING == INTERLEAVED ? SIZE : 1); };
            if (first == 0) total = R::template fold<N>(x, index, options);
            else reducers::extend<R, N>(total, x, index, options);
        };
#pragma unroll
        for (int first = 0; first < PACKED; first += V) {
            if (has(first + V - 1)) {
                add(Index<V>{}, first);
            } else if (DEALING == INTERLEAVED) {
#pragma unroll
                for (int i = first; i < first + V - 1; ++i) if (has(i)) add(Index<1>{}, i);
            }
        }
        if constexpr (DEALING == PEELED) {
            if (has(PACKED)) add(Index<1>{}, PACKED);
        }

        total = merge_neighbours(total, SIZE / BLOCKS, reducers::Merge<R>{});
        // Each thread has merged in an order of its own, and all must go on with the same bits.
        total = shuffle(total, [&](u32 word) { return __shfl_sync(~0u, word, 0, lesser(SIZE, 32)); });
        if constexpr (BLOCKS > 1) total = merge_in_cluster<BLOCKS, NUMBER>(total, reducers::Merge<R>{});
        return R::finish(total, options);
    }
};

// The program reads the LATE inputs itself, after its last reduction.
template <class Program, int SIZE, int BLOCKS, Dealing DEALING, u32 LATE, class B>
CUARRAY_INLINE void lines(const LinesParams<B>& p) {
    Team<B, SIZE, BLOCKS, DEALING> team(p);
    if (BLOCKS > 1) join_cluster();
    p.lookahead.fetch();
    wait_for_turn();
    team.template read<~LATE>();
    Program::run(p.settings, team);
    EACH_OUTPUT(team.template write<I, W>(mode));
}

}  // namespace cuarray
