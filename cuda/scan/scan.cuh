// Running sums along one line for each position of a walk, in one pass and in a fixed order.
//
// A block takes a chunk of some lines. The chunks' totals form a Fenwick tree whose radix is at most a warp of
// lanes: each chunk publishes one node, and waits only for nodes of earlier blocks, which have all started.
#pragma once
#include "reduce/reducers.cuh"
#include "scan/declared.cuh"

namespace cuarray {

struct ScanParams { FIELDS(ScanParams); };

enum WordState : u32 { UNPUBLISHED, PLAIN_WORD, SHRUNK_WORD };

// A node takes no more room than a plain sum: it has the shrunk sum only where the plain one is not finite.
template <class Total> struct Node {
    static constexpr int WORDS = sizeof(Total) / 4;
    static constexpr bool WRAPS = is_same<Total, u64>;
    using Partial = typename reducers::Sum<Total>::Partial;
    u32 bits[WORDS], states[WORDS];

    CUARRAY_INLINE static Node of(Partial sum) {
        Total plain, kept;
        if constexpr (WRAPS) {
            plain = kept = sum;
        } else {
            plain = sum.plain;
            const auto choose = [](auto own, auto shrunk) { return ops::is_finite(own) ? own : shrunk; };
            kept = by_parts(choose, plain, sum.shrunk);
        }
        Node node;
        u32 plain_bits[WORDS];
        memcpy(plain_bits, &plain, sizeof(Total));
        memcpy(node.bits, &kept, sizeof(Total));
#pragma unroll
        for (int i = 0; i < WORDS; ++i) node.states[i] = node.bits[i] == plain_bits[i] ? PLAIN_WORD : SHRUNK_WORD;
        return node;
    }

    CUARRAY_INLINE Partial sum() const {
        Total plain, kept;
        memcpy(&kept, bits, sizeof(Total));
        if constexpr (WRAPS) {
            return kept;
        } else {
            // All ones make a NaN.
            u32 plain_bits[WORDS];
#pragma unroll
            for (int i = 0; i < WORDS; ++i) plain_bits[i] = states[i] == PLAIN_WORD ? bits[i] : ~0u;
            memcpy(&plain, plain_bits, sizeof(Total));
            const auto shrunk = [](auto own, auto other) { return ops::is_finite(own) ? own * SHRINK : other; };
            return {plain, by_parts(shrunk, plain, kept)};
        }
    }
};

// The sum of the line's earlier chunks, given this one's. The block's threads are all lanes.
template <class Total, class Partial>
CUARRAY_INLINE Partial look_back(const ScanParams& p, u32 chunk, u32 item, u32 lane, Partial own) {
    constexpr int WORDS = Node<Total>::WORDS;
    const u32 digit_bits = lesser(p.lane_bits, 5u), last_digit = (1 << digit_bits) - 1, digit = lane & last_digit;
    const bool is_active = item < p.walk.count;
    const auto word = [&](u64 node, int i) -> volatile u64& { return p.nodes[(node * WORDS + i) * p.walk.count + item]; };
    // Lanes past the radix take further levels at the same time.
    const auto sum_levels = [&](u32 first_shift, u32 end_shift) {
        Partial sum{};
        for (u32 shift = first_shift + (lane >> digit_bits) * digit_bits; shift < end_shift; shift += digit_bits << (p.lane_bits - digit_bits)) {
            if (!is_active || digit >= (chunk >> shift & last_digit)) continue;
            const u32 node = (((chunk >> shift & ~last_digit) + digit + 1) << shift) - 1;
            Node<Total> part;
#pragma unroll
            for (int i = 0; i < WORDS; ++i) {
                u64 seen;
                while ((seen = word(node, i)) >> 32 == UNPUBLISHED) {}
                part.bits[i] = seen, part.states[i] = seen >> 32;
            }
            sum = sum + part.sum();
        }
        return merge_apart(sum, p.distance, Plus{});
    };
    // The node of a chunk that ends a group stands for the whole group.
    const u32 ended = (__ffs(~chunk) - 1) / digit_bits * digit_bits;
    const Partial covered = ended > 0 ? sum_levels(0, ended) : Partial{};
    const auto node = Node<Total>::of(covered + own);
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        if (is_active && lane == 0) word(chunk, i) = u64(node.states[i]) << 32 | node.bits[i];
    }
    return sum_levels(ended, 32 - __clz(chunk)) + covered;
}

template <class T> constexpr int MAX_RUN = sizeof(reducers::Total<T>) == 16 ? 8 : 16;

// DISTANCE is zero, or else known: for a block that has a whole chunk of one contiguous line, or of a warp of lines.
template <class T, int DISTANCE, class Total, class Partial>
CUARRAY_INLINE void scan_chunk(const ScanParams& p, u32 chunk, u32 group, Total* tile, Partial* sums) {
    using Out = typename reducers::Sum<T>::Out;
    constexpr int MAX_RUN = cuarray::MAX_RUN<T>, BANKS = 128 / sizeof(Total);
    constexpr bool PLAIN = DISTANCE != 0, IS_ROW = DISTANCE == 1;
    const u32 run = PLAIN ? MAX_RUN : p.run, distance = PLAIN ? DISTANCE : p.distance, lane_bits = IS_ROW ? 8 : PLAIN ? 3 : p.lane_bits;

    // A team of `span` threads holds `distance` lines side by side.
    const u32 lanes = 1 << lane_bits, span = distance << lane_bits;
    const u32 member = threadIdx.x & (span - 1), team = threadIdx.x - member, column = member & (distance - 1);
    const u32 item = (group * (THREADS >> lane_bits) + (team >> lane_bits)) + column, lane = member >> (__ffs(distance) - 1);
    const i64 first = i64(chunk) * lanes * run + lane;
    i32 count = PLAIN ? MAX_RUN : item < p.walk.count ? lesser<i64>((p.line.length - first + lanes - 1) >> lane_bits, run) : 0;
    char* at[2];
    p.walk.locate(lesser(item, p.walk.count - 1), at);
    i64 in_step = IS_ROW ? sizeof(T) : p.line.stride[1], out_step = IS_ROW ? sizeof(Out) : p.line.stride[0];
    const char* from = at[1] + first * in_step;
    char* to = at[0] + first * out_step;
    in_step <<= lane_bits, out_step <<= lane_bits;
    u32 first_slot = team * run + member, slot_step = span;
    if (!PLAIN && p.is_packed) {
        // The whole block moves its lines as one.
        const i64 position = i64(group) * THREADS * run + threadIdx.x;
        count = lesser<i64>((i64(p.walk.count) * run - position + THREADS - 1) / THREADS, run);
        from = p.walk.start[1] + position * sizeof(T), in_step = THREADS * sizeof(T);
        to = p.walk.start[0] + position * sizeof(Out), out_step = THREADS * sizeof(Out);
        first_slot = threadIdx.x, slot_step = THREADS;
    }
    wait_for_turn();
    p.lookahead.fetch();

    // Memory is visited with the lanes interleaved, and summed in consecutive runs.
    const auto slot = [&](u32 i) { return tile + i + i / BANKS; };
    const auto interleaved = [&](int k) -> Total& { return PLAIN ? slot(member)[k * (THREADS + THREADS / BANKS)] : *slot(first_slot + k * slot_step); };
    const auto consecutive = [&](int k) -> Total& { return PLAIN ? slot(lane * run * distance + column)[k * (DISTANCE + DISTANCE / BANKS)] : *slot(team * run + (lane * run + k) * distance + column); };
    constexpr int LOADS = PLAIN ? MAX_RUN : 8, UNROLLED = PLAIN ? MAX_RUN : 2;
#pragma unroll 1
    for (int done = 0; done < run; done += LOADS) {
        Total loaded[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; ++k, from += in_step) loaded[k] = done + k < count ? cast<Total>(get<T>(load<sizeof(T)>(from), 0)) : Total{};
#pragma unroll
        for (int k = 0; k < LOADS; ++k) {
            if (done + k < run) interleaved(done + k) = loaded[k];
        }
    }
    __syncthreads();
    Total own{};
#pragma unroll(UNROLLED)
    for (int k = 0; k < run; ++k) own = own + consecutive(k);
    Partial through = guarded(own);
    if (has_overflowed(through)) {
        through = {};
#pragma unroll 1
        for (int k = 0; k < run; ++k) through = through + guarded(consecutive(k));
    }
    const bool is_run_plain = !has_overflowed(through);

    const auto earlier = [&](u32 by) { return shuffle(through, [&](u32 word) { return __shfl_up_sync(~0u, word, by); }); };
#pragma unroll(PLAIN ? 5 : 1)
    for (u32 back = distance; back < lesser(span, 32u); back *= 2) {
        const Partial other = earlier(back);
        if (member % 32 >= back) through = other + through;
    }
    Partial before = earlier(distance % 32);
    if (member % 32 < distance) before = {};
    if (span > 32) {
        sums[threadIdx.x] = through;
        __syncthreads();
        const u32 step = distance < 32 ? 32 : distance;
        Partial whole{}, in_block{};
#pragma unroll(PLAIN ? THREADS / 32 : 1)
        for (u32 start = 0; start < span; start += step) {
            if (member - start < step) in_block = whole;
            whole = whole + sums[team + start + step - distance + column];
        }
        before = in_block + before;
        if (p.chunks > 1) before = look_back<Total>(p, chunk, item, lane, whole) + before;
    }

    if (is_run_plain && !has_overflowed(before)) {
        const Total start = unguarded(before);
        Total running{};
#pragma unroll(UNROLLED)
        for (int k = 0; k < run; ++k) consecutive(k) = start + (running = running + consecutive(k));
    } else {
        Partial running{};
#pragma unroll 1
        for (int k = 0; k < run; ++k) {
            running = running + guarded(consecutive(k));
            consecutive(k) = unguarded(before + running);
        }
    }
    __syncthreads();
#pragma unroll(UNROLLED)
    for (int k = 0; k < count; ++k, to += out_step) *reinterpret_cast<Out*>(to) = cast<Out>(interleaved(k));
}

template <class T> CUARRAY_INLINE void scan(const ScanParams& p) {
    using Total = reducers::Total<T>;
    constexpr int CHUNK = MAX_RUN<T> * THREADS;
    __shared__ Total tile[CHUNK + CHUNK * sizeof(Total) / 128];
    // `look_back` waits for the readers of these before it takes them over.
    const auto sums = slot_for_each_thread<typename reducers::Sum<T>::Partial>();
    u32 chunk = blockIdx.x;
    const u32 group = p.groups.take_remainder(chunk);
    const bool is_whole = (chunk + 1ll) * CHUNK <= p.line.length * p.distance && (group + 1) * p.distance <= p.walk.count;
    if (is_whole && p.distance == 1 && p.line.stride[1] == sizeof(T)) scan_chunk<T, 1>(p, chunk, group, tile, sums);
    else if (is_whole && p.distance == 32) scan_chunk<T, 32>(p, chunk, group, tile, sums);
    else scan_chunk<T, 0>(p, chunk, group, tile, sums);
}

}  // namespace cuarray
