// Products that last a few microseconds, of any shape and alignment, in one launch.
//
// A cluster of blocks computes a tile of the result, and each block a chunk of the depth, which passes through shared
// memory in stages. A block's warps share out the tile and the terms. Their sums are then added in a fixed order, and
// each block finishes a share of them.
#pragma once
#include "mailbox.cuh"
#include "matmul/warp_tile.cuh"
#include "rare_functors.cuh"

namespace cuarray {

struct StagedParams { FIELDS(StagedParams); };

constexpr u32 WARP_BITS = 5, THREAD_BITS = 8;
static_assert(WARP == 1 << WARP_BITS && THREADS == 1 << THREAD_BITS);

// Leaves the sums of each part of the block's chunk in shared memory.
template <class T> CUARRAY_INLINE void sum_chunk(const StagedParams& p, char* shared, i32 top, i32 left, i32 begin) {
    const auto strip = [&](int side, i32 first_line, u32 line_bits) {
        const StripParams& own = p.strips[side];
        const char* first = p.operands[1 + side] + first_line * own.line_stride + begin * own.term_stride;
        return Strip<T>(own, first, lesser(own.lines - first_line, 1 << line_bits));
    };
    Strip<T> a = strip(0, top, p.row_bits), b = strip(1, left, p.column_bits);
    const i32 length = lesser(p.depth - begin, p.chunk_length);
    const auto start_step = [&](u32 stage, i32 done) {
        if (done < length) {
            const i32 terms = lesser(length - done, p.step);
            a.start_step(shared + stage * p.stage_bytes, p.step, terms);
            b.start_step(shared + stage * p.stage_bytes, p.step, terms);
        }
        commit_copies();
    };
    if (length > 0) a.prefetch_step(lesser(length, p.step)), b.prefetch_step(lesser(length, p.step));
    wait_for_turn();
#pragma unroll 1
    for (int stage = 0; stage < STAGED_STAGES - 1; ++stage) start_step(stage, stage * p.step);

    const i32 warp = threadIdx.x / WARP;
    const i32 across_bits = p.column_bits - WARP_BITS, down_bits = p.row_bits - p.warp_row_bits;
    const i32 down = warp >> across_bits & ((1 << down_bits) - 1), across = warp & ((1 << across_bits) - 1);
    const i32 deep = warp >> (across_bits + down_bits);
    WarpTile<T> tile(a, b, {down << p.warp_row_bits, across * WARP, i32(p.warp_row_bits), deep});
    u32 stage = 0, spare = STAGED_STAGES - 1;
#pragma unroll 1
    for (i32 done = 0; done < length; done += p.step) {
        finish_copies_but<STAGED_STAGES - 2>();
        __syncthreads();
        start_step(spare, done + (STAGED_STAGES - 1) * p.step);
        tile.add(a, b, shared + stage * p.stage_bytes, lesser(length - done, p.step), p.round);
        spare = stage, stage = stage + 1 < STAGED_STAGES ? stage + 1 : 0;
    }
    __syncthreads();
    using Sum = ProductSum<T>;
    tile.store(SumPlaces<Sum>{reinterpret_cast<Sum*>(shared), p.part_pitch, p.is_column_major ? 1 : p.sum_pitch,
                              p.is_column_major ? p.sum_pitch : 1});
    __syncthreads();
}

// `count` is a power of two, and at least 2. Most loads go out in groups.
template <class Sum> CUARRAY_INLINE Sum add_partials(const Sum* first, u32 count, u32 apart) {
    if (count == 2) return first[0] + first[apart];
    Sum total{};
#pragma unroll 2
    for (; count > 0; count -= 4, first += 4 * apart) {
        total = total + ((first[0] + first[apart]) + (first[2 * apart] + first[3 * apart]));
    }
    return total;
}

// A thread's results, which lie at one place of some *runs*: rows, or columns if those are the closer in memory.
template <class Sum> struct Results {
    // The first one's sum in shared memory, and the distance to the next.
    Sum* sums;
    u32 apart;
    i32 count;

    // Leaves each result's total in the place of its first partial sum.
    CUARRAY_INLINE void add_up(u32 partials, u32 between_partials) {
        if (partials == 1) return;
#pragma unroll 1
        for (i32 i = 0; i < count; ++i) sums[i * apart] = add_partials(sums + i * apart, partials, between_partials);
    }

    // `first` gives an operand's element for the first result, and `step` the bytes to the next.
    template <class Out, class First, class Step>
    CUARRAY_INLINE void apply_epilogue(const StagedParams& p, First first, Step step) {
        // The addends of this many are loaded together.
        constexpr int AT_ONCE = 4;
#pragma unroll 1
        for (i32 done = 0; done < count; done += AT_ONCE) {
            Pack addends[MAX_ADDENDS][AT_ONCE] = {};
#pragma unroll
            for (int n = 0; n < MAX_ADDENDS * AT_ONCE; ++n) {
                const int addend = n / AT_ONCE, operand = FIRST_ADDEND + addend, i = done + n % AT_ONCE;
                if (addend >= p.epilogue.addends || i >= count) continue;
                addends[addend][n % AT_ONCE] = load<sizeof(Out)>(first(operand) + i * step(operand));
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
                if (done + i >= count) break;
                Sum total = p.epilogue.scaled(sums[(done + i) * apart]);
#pragma unroll
                for (int addend = 0; addend < MAX_ADDENDS; ++addend) {
                    const Sum value = cast<Sum>(get<Out>(addends[addend][i], 0));
                    if (addend < p.epilogue.addends) total = p.epilogue.added(total, addend, value);
                }
                if constexpr (is_half<Out>) total = p.has_gelu ? ops::gelu_tanh(total) : total;
                sums[(done + i) * apart] = p.epilogue.activated(total);
            }
        }
    }

    template <class Out> CUARRAY_INLINE void write(const StagedParams& p, u32 chunk, i32 run, i32 place, u32 advance) {
        const auto first = [&](int operand) {
            return p.operands[operand] + run * p.across.stride[operand] + place * p.along.stride[operand];
        };
        const auto step = [&](int operand) { return advance * p.across.stride[operand]; };
        if (!p.epilogue.is_empty) apply_epilogue<Out>(p, first, step);
        char* to = first(0) + chunk * p.chunk_stride;
        const Sum* sum = sums;
#pragma unroll 4
        for (i32 i = 0; i < count; ++i, to += step(0), sum += apart) {
            Pack result{};
            put(result, 0, cast<Out>(*sum)), store<sizeof(Out)>(to, result);
        }
    }
};

template <class T> CUARRAY_INLINE void product_staged(const StagedParams& p) {
#if __CUDA_ARCH__ >= 900
    using Sum = ProductSum<T>;
    // The stages, which the parts' sums then replace; and after those, what the cluster's blocks send.
    extern __shared__ uint4 staged_memory[];
    __shared__ Mailbox mailbox;
    char* shared = reinterpret_cast<char*>(staged_memory);
    const u32 chunk = blockIdx.x & ((1 << p.chunk_bits) - 1), area_bits = p.row_bits + p.column_bits;
    // A cluster's blocks *split* the depth, and then the results.
    const u32 split_bits = p.chunk_stride == 0 ? p.chunk_bits : 0;
    const u32 splits = 1 << split_bits, split = chunk & (splits - 1);
    u32 tile = blockIdx.x >> p.chunk_bits;
    const i32 left = p.tiles_across.take_remainder(tile) << p.column_bits, top = tile << p.row_bits;
    if (splits > 1) {
        if (threadIdx.x == 0) mailbox.open();
        // racecheck cannot tell that one thread does both.
        __syncwarp();
        if (threadIdx.x == 0) mailbox.expect(sizeof(Sum) << area_bits);
        announce_mailboxes(), wait_for_mailboxes();
    }
    sum_chunk<T>(p, shared, top, left, chunk * p.chunk_length);

    // The tile's results are numbered along its runs, and a thread takes those that are THREADS apart.
    const u32 run_bits = p.is_column_major ? p.row_bits : p.column_bits, in_run = (1 << run_bits) - 1;
    const u32 advance = THREADS >> run_bits, share_bits = area_bits - split_bits, share = 1 << share_bits;
    const auto turns = [](u32 results) { return i32((results + THREADS - 1 - threadIdx.x) / THREADS); };
    Sum* own = reinterpret_cast<Sum*>(shared) + ((threadIdx.x >> run_bits) * p.sum_pitch + (threadIdx.x & in_run));
    Results<Sum> results{own, advance * p.sum_pitch};
    u32 partials = p.parts, between_partials = p.part_pitch;
    if (splits > 1) {
        Sum* received = reinterpret_cast<Sum*>(shared + p.received_place);
#pragma unroll 1
        for (u32 i = threadIdx.x; i < 1 << area_bits; i += THREADS, own += results.apart) {
            const Sum total = add_partials(own, partials, between_partials);
            mailbox.send(i >> share_bits, received + split * share + (i & (share - 1)), total);
        }
        results = {received + threadIdx.x, THREADS}, partials = splits, between_partials = share;
    }
    const u32 first = split * share + threadIdx.x;
    const i32 run = (p.is_column_major ? left : top) + (first >> run_bits);
    const i32 place = (p.is_column_major ? top : left) + (first & in_run);
    const i32 runs_left = place < i32(p.along.length) ? i32(p.across.length) - run : 0;
    results.count = lesser(turns(share), i32(runs_left + advance - 1) >> (THREAD_BITS - run_bits));
    if (splits > 1) mailbox.wait();
    results.add_up(partials, between_partials);
    if (is_half<T> && !p.widens) results.template write<Choose<is_half<T>, T, Sum>>(p, chunk, run, place, advance);
    else results.template write<Sum>(p, chunk, run, place, advance);
#else
    // Never launched: the planner asks for an sm_90 card and a build for it.
    __trap();
#endif
}

}  // namespace cuarray
