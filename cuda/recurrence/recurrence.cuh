// A recursive filter along one line for each position of a walk, in one pass and in a fixed order.
//
// A block takes a chunk of some lines, and each thread a run of consecutive samples. A thread filters its run from rest
// to learn what that adds to the state. A scan of those gives it its true state, from which it filters the run again.
// Nothing flows to an earlier thread, so a NaN stays after its sample, and what lies past a line's end does no harm.
#pragma once
#include "body.cuh"
#include "recurrence/cascade.cuh"
#include "recurrence/declared.cuh"
#include "scan/look_back.cuh"

// The blocks that should fit on a multiprocessor together. A compiled kernel has its own number.
#define RECURRENCE_BLOCKS 4
#define RECURRENCE_BOUNDS \
    __launch_bounds__(THREADS, RECURRENCE_BLOCKS < FULL_OCCUPANCY ? RECURRENCE_BLOCKS : FULL_OCCUPANCY)

namespace cuarray {

template <class B> struct RecurrenceParams { FIELDS(RecurrenceParams); };

// The threads that share a chunk of a line. They are `distance` apart, with those of neighbouring lines between.
template <class State> struct Lanes {
    static constexpr u32 WARPS = THREADS / WARP;
    Matrices<State> matrices;
    // Shared memory for a state of each line in each warp.
    f64* exchange;
    u32 bits, distance_bits;

    CUARRAY_INLINE u32 distance() const { return 1 << distance_bits; }
    CUARRAY_INLINE u32 column() const { return threadIdx.x & (distance() - 1); }
    CUARRAY_INLINE u32 own() const { return threadIdx.x >> distance_bits & ((1 << bits) - 1); }
    // The same for the line's threads in one warp.
    CUARRAY_INLINE u32 bits_in_warp() const { return lesser(bits, 5 - distance_bits); }
    CUARRAY_INLINE u32 own_in_warp() const { return own() & ((1 << bits_in_warp()) - 1); }

    CUARRAY_INLINE f64& slot(u32 warp, int i) const {
        return exchange[((i * WARPS + warp) << distance_bits) + column()];
    }

    // Shows the block the state of the line's last thread in each warp.
    CUARRAY_INLINE void post(const State& posted) const {
        if (threadIdx.x % WARP >= WARP - distance()) {
#pragma unroll
            for (int i = 0; i < State::STATES; ++i) slot(threadIdx.x / WARP, i) = posted.state[i];
        }
        __syncthreads();
    }

    CUARRAY_INLINE State posted_by(u32 warp) const {
        State posted;
#pragma unroll
        for (int i = 0; i < State::STATES; ++i) posted.state[i] = slot(warp, i);
        return posted;
    }

    // For lines whose threads fill the block.
    CUARRAY_INLINE State sum(State part) const {
        part = merge_in_warp(part, distance(), WARP, Plus{});
        __syncthreads();
        post(part);
        State total{};
#pragma unroll 1
        for (u32 warp = 0; warp < WARPS; ++warp) total = total + posted_by(warp);
        return total;
    }

    // What the nodes of some levels of the tree add to the state at a chunk's start. Each lane takes a node.
    CUARRAY_INLINE State from_nodes(const Tree& tree, u32 chunk, u32 line, u32 first_shift, u32 end_shift) const {
        const u32 digit_bits = lesser(bits, 5u), last_digit = (1 << digit_bits) - 1, digit = own() & last_digit;
        State part{};
        for (u32 shift = first_shift + (own() >> digit_bits) * digit_bits; shift < end_shift;
             shift += digit_bits << (bits - digit_bits)) {
            if (line >= tree.lines || digit >= (chunk >> shift & last_digit)) continue;
            const u32 end = ((chunk >> shift & ~last_digit) + digit + 1) << shift;
            part = part + matrices.after_many(tree.await<PlainNode<State>>(end - 1, line).partial(), bits, chunk - end);
        }
        return sum(part);
    }

    // The state at a chunk's start. The last lane gives what the chunk itself adds. The tree is that of `look_back`,
    // but as a node's distance from the chunk is known, each is carried over that once and the rest is a plain sum.
    CUARRAY_INLINE State before_chunk(const Tree& tree, u32 chunk, u32 line, const State& added) const {
        const u32 digit_bits = lesser(bits, 5u), ended = (__ffs(~chunk) - 1) / digit_bits * digit_bits;
        const u32 levels_end = 32 - __clz(chunk);
        const State covered = ended > 0 ? from_nodes(tree, chunk, line, 0, ended) : State{};
        if (line < tree.lines && own() == (1u << bits) - 1) {
            tree.publish(chunk, line, PlainNode<State>::of(matrices.after(covered, bits) + added));
        }
        return ended < levels_end ? covered + from_nodes(tree, chunk, line, ended, levels_end) : covered;
    }

    // The state at the start of a thread's run, given what the run adds. Every thread of the block must call it.
    CUARRAY_INLINE State before_run(const Tree& tree, u32 chunk, u32 line, State through) const {
        const auto earlier = [&](u32 lanes) {
            return shuffle(through, [&](u32 word) { return __shfl_up_sync(~0u, word, lanes << distance_bits); });
        };
        const u32 warp_level = bits_in_warp();
#pragma unroll 1
        for (u32 level = 0; level < warp_level; ++level) {
            const State other = earlier(1 << level);
            if (own_in_warp() >= 1u << level) through = through + matrices.after(other, level);
        }
        State in_warp = warp_level > 0 ? earlier(1) : State{};
        if (own_in_warp() == 0) in_warp = State{};
        if (bits == warp_level) return in_warp;

        post(through);
        const u32 warp = threadIdx.x / WARP, earlier_warps = own() >> warp_level;
        State before_warp{};
        // With Horner's rule the compiler would keep a whole matrix in registers.
#pragma unroll 1
        for (u32 between = 0; between < earlier_warps; ++between) {
            before_warp = before_warp + matrices.after_many(posted_by(warp - 1 - between), warp_level, between);
        }
        if (tree.chunks > 1) {
            const State added = warp == WARPS - 1 ? matrices.after(before_warp, warp_level) + through : State{};
            before_warp = before_warp + matrices.after_many(before_chunk(tree, chunk, line, added), warp_level, warp);
        }
        return in_warp + matrices.after_many(before_warp, 0, own_in_warp());
    }
};

// Visits each of a line's states, with its place in the arrays of initial and last ones.
template <int ORDER, int SECTIONS, class B, class Visit>
CUARRAY_INLINE void each_state(const RecurrenceParams<B>& p, u32 line, Visit visit) {
    const i64 number = p.first_line + line, column = number % p.columns, first = (number - column) * ORDER + column;
#pragma unroll
    for (int i = 0; i < ORDER * SECTIONS; ++i) visit(i, first + i / ORDER * ORDER * p.lines + i % ORDER * p.columns);
}

// Visits the positions up to `count` in batches whose size the compiler knows. Each starts at a multiple of its size.
template <int LARGEST, class Visit> CUARRAY_INLINE void in_batches(i32 count, Visit visit, i32 first = 0) {
#pragma unroll 1
    for (; first + LARGEST <= count; first += LARGEST) visit(first, Index<LARGEST>{});
    if constexpr (LARGEST > 1) in_batches<(LARGEST > 4 ? 4 : 1)>(count, visit, first);
}

// KNOWN is empty, or else the parameters' lane, run and distance bits, which spares most of the work on addresses.
template <class In, class Out, int ORDER, int SECTIONS, int... KNOWN, class B>
CUARRAY_INLINE void recurrence(const RecurrenceParams<B>& p) {
    using State = Cascade<ORDER, SECTIONS>;
    using Sample = Choose<sizeof(In) == 8 || sizeof(Out) == 8, f64, f32>;
    extern __shared__ __align__(16) char shared[];
    const u32 bits[] = {KNOWN..., p.lane_bits, p.run_bits, p.distance_bits};
    const u32 lane_bits = bits[0], run_bits = bits[1], distance_bits = bits[2];
    // A gap after each run keeps the threads in different banks.
    const u32 run = 1 << run_bits, pitch = run + 1;
    const Matrices<State> matrices{reinterpret_cast<const typename State::Matrix*>(p.matrices)};
    f64* const exchange = reinterpret_cast<f64*>(shared + THREADS * pitch * sizeof(Sample));
    const Lanes<State> lanes{matrices, exchange, lane_bits, distance_bits};

    // A team of threads holds `distance` lines side by side.
    const u32 lane = lanes.own(), team = threadIdx.x - (lane << distance_bits) - lanes.column();
    u32 chunk = blockIdx.x;
    const u32 line = p.groups.take_remainder(chunk) * (THREADS >> lane_bits) + (team >> lane_bits) + lanes.column();
    const i64 chunk_start = i64(chunk) << (lane_bits + run_bits);
    // The samples from the chunk's start on, as far as any thread needs to know.
    const i32 ahead = line < p.walk.count ? lesser<i64>(p.line.length - chunk_start, (run << lane_bits) + 1) : 0;
    Sample* const tile = reinterpret_cast<Sample*>(shared) + team * pitch + lanes.column();

    // Memory is visited with the lanes interleaved. The places of positions with no bits in common add up.
    const auto place = [&](u32 position) { return (position + (position >> run_bits)) << distance_bits; };
    const auto interleaved = [&](i32 first, int k) -> Sample& {
        return (tile + place(lane) + place(first << lane_bits))[place(k << lane_bits)];
    };
    const i32 moved = lesser<i32>((ahead - i32(lane) + (1 << lane_bits) - 1) >> lane_bits, run);
    char* at[B::COUNT];
    i64 step[B::COUNT];
    p.walk.locate(lesser(line, p.walk.count - 1), at);
    EACH_OPERAND(0, B::COUNT, at[I] += (chunk_start + lane) * p.line.stride[I]);
    EACH_OPERAND(0, B::COUNT, step[I] = p.line.stride[I] * (1 << lane_bits));
    p.lookahead.fetch();
    wait_for_turn();

    in_batches<(B::INPUTS <= 2 ? 16 : 4)>(moved, [&](i32 first, auto size) {
        constexpr int BATCH = decltype(size)::value;
        Packs<B> packs[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) EACH_INPUT(packs[k].of[I] = load<W>(at[I]), at[I] += step[I]);
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            B::template apply<1>(p.settings, packs[k].of);
            interleaved(first, k) = cast<Sample>(get<In>(packs[k].of[0], 0));
        }
    });
    __syncthreads();

    Sample* const samples = tile + (lane * pitch << distance_bits);
    const i32 left = ahead - i32(lane * run), count = lesser<i32>(left, run);
    const bool is_first = chunk == 0 && lane == 0 && count > 0;
    const auto initial = [&] {
        State state{};
        if (is_first && p.initial) {
            each_state<ORDER, SECTIONS>(p, line, [&](int i, i64 k) { state.state[i] = p.initial[k]; });
        }
        return state;
    };
    constexpr int UNROLLED = State::STATES <= 4 ? 8 : 4;
    State state = initial();
    if (lane_bits > 0) {
#pragma unroll(UNROLLED)
        for (i32 k = 0; k < count; ++k) state.step(p.coefficients, samples[k << distance_bits]);
        const Tree tree{p.nodes, p.chunks, p.walk.count, lane_bits, lanes.distance()};
        const State before = lanes.before_run(tree, chunk, line, matrices.to_balanced(state));
        state = is_first ? initial() : matrices.from_balanced(before);
    }
#pragma unroll(UNROLLED)
    for (i32 k = 0; k < count; ++k) {
        Sample& sample = samples[k << distance_bits];
        sample = state.step(p.coefficients, sample);
    }
    if (p.last && count > 0 && left == count) {
        each_state<ORDER, SECTIONS>(p, line, [&](int i, i64 k) { p.last[k] = state.state[i]; });
    }
    __syncthreads();
    in_batches<16>(moved, [&](i32 first, auto size) {
#pragma unroll
        for (int k = 0; k < decltype(size)::value; ++k, at[0] += step[0]) {
            *reinterpret_cast<Out*>(at[0]) = cast<Out>(interleaved(first, k));
        }
    });
}

}  // namespace cuarray
