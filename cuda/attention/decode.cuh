// Attention for a few queries, whose cost is that of reading the keys and values.
//
// A block has one query, and takes turns at its keys with the other blocks of the split. A team of threads shares a
// key, a pack to each. The teams' results are merged in a fixed order, and then those of the blocks: by the
// first of them if they are a cluster, and otherwise by a second kernel.
#pragma once
#include "attention/head.cuh"
#include "mailbox.cuh"

namespace cuarray {

// Gives one column of the mean over up to a warp of parts, which are `pitch` apart. Whole warps must call it.
template <class R> CUARRAY_INLINE R merge_parts(const R* parts, u32 count, u32 pitch, u32 column, Softmax<R>& whole) {
    const u32 lane = threadIdx.x % WARP;
    Softmax<R> own = Softmax<R>::empty();
    if (lane < count) own = {parts[lane * pitch], parts[lane * pitch + 1]};
    whole.largest = merge_run<WARP>(own.largest, Larger{});
    const R kept = own.total * exp(own.largest - whole.origin());
    whole.total = merge_run<WARP>(kept, Plus{});
    const R share = kept * whole.inverse();
    R mean = 0;
#pragma unroll 8
    for (u32 part = 0; part < count; ++part) {
        mean = fma(__shfl_sync(~0u, share, part), parts[part * pitch + PART_HEADER + column], mean);
    }
    return mean;
}

// A thread's pack of each of N rows that are `apart`, with zeros past `rows` and `columns`.
template <class T, int N>
CUARRAY_INLINE void load_rows(Pack (&packs)[N], const Heads& array, const char* row, i32 column, i32 apart, i32 rows,
                              i32 columns, bool is_packed) {
    const char* at = row + column * array.column;
    if (is_packed) {
#pragma unroll
        for (int i = 0; i < N; ++i, at += apart * array.row) {
            packs[i] = i * apart < rows && column < columns ? load<16>(at) : Pack{};
        }
    } else {
#pragma unroll
        for (int i = 0; i < N; ++i, at += apart * array.row) {
            const i32 count = i * apart < rows ? columns - column : 0;
            packs[i] = gather_rarely<sizeof(T), 16 / sizeof(T)>(at, array.column, count);
        }
    }
}

template <class T> CUARRAY_INLINE void attend_decode(const AttentionParams& p) {
    using R = Wide<T>;
    constexpr int V = 16 / sizeof(T);
    __shared__ R of_teams[THREADS * V + WARP * PART_HEADER];
    const u32 row = blockIdx.x / p.splits, split = blockIdx.x % p.splits;
    const i32 query = row % p.query_count, teams = THREADS / p.team, team = threadIdx.x / p.team;
    const i32 column = threadIdx.x % p.team * V, round = teams * DECODE_DEPTH;
    const bool is_in_cluster = p.splits > 1 && !p.parts;
    extern __shared__ __align__(16) char shared[];
    __shared__ Mailbox mailbox;
    Head head(p, row / p.query_count);
    if (is_in_cluster) {
        if (threadIdx.x == 0) mailbox.open(), mailbox.expect(p.splits * (PART_HEADER + p.value_size) * sizeof(R));
        announce_mailboxes(), wait_for_mailboxes();
    }
    wait_for_turn();
    Pack own[1];
    load_rows<T>(own, p.queries, head.query(query), column, 0, 1, p.size, p.is_packed);
    head.read_length();

    Softmax<R> softmax = Softmax<R>::empty();
    R means[V] = {};
    const i32 end = head.end(query);
#pragma unroll 1
    for (i32 start = split * round; start < end; start += p.splits * round) {
        const i32 first = start + team;
        Pack keys[DECODE_DEPTH], values[DECODE_DEPTH];
        load_rows<T>(keys, p.keys, head.key(first), column, teams, end - first, p.size, p.is_packed);
        load_rows<T>(values, p.values, head.value(first), column, teams, end - first, p.value_size, p.is_packed);
        R scores[DECODE_DEPTH] = {}, addends[DECODE_DEPTH];
#pragma unroll
        for (int i = 0; i < DECODE_DEPTH; ++i) {
            addends[i] = head.addend<T>(query, first + i * teams);
#pragma unroll
            for (int e = 0; e < V; ++e) scores[i] = fma(wide(get<T>(own[0], e)), wide(get<T>(keys[i], e)), scores[i]);
        }
#pragma unroll 1
        for (u32 apart = 1; apart < p.team; apart *= 2) {
#pragma unroll
            for (R& score : scores) score += __shfl_xor_sync(~0u, score, apart);
        }
#pragma unroll
        for (R& score : scores) score *= R(p.scale);
        const R kept = softmax.template include<1>(scores, addends);
#pragma unroll
        for (int e = 0; e < V; ++e) {
            R sum = 0;
#pragma unroll
            for (int i = 0; i < DECODE_DEPTH; ++i) sum = add_unless_hidden(scores[i], wide(get<T>(values[i], e)), sum);
            means[e] = fma(means[e], kept, sum);
        }
    }

    const u32 pitch = PART_HEADER + p.team * V;
    R* part = of_teams + team * pitch;
    if (column == 0) part[0] = softmax.largest, part[1] = softmax.total;
#pragma unroll
    for (int e = 0; e < V; ++e) part[PART_HEADER + column + e] = means[e];
    __syncthreads();
    const i32 place = threadIdx.x;
    if (place / WARP * WARP >= p.value_size) return;
    R mean = merge_parts(of_teams, teams, pitch, min(place, p.value_size - 1), softmax);
    if (is_in_cluster) {
        R* of_blocks = reinterpret_cast<R*>(shared);
        part = of_blocks + split * (PART_HEADER + p.value_size);
        if (place == 0) mailbox.send(0, part, softmax.largest), mailbox.send(0, part + 1, softmax.total);
        if (place < p.value_size) mailbox.send(0, part + PART_HEADER + place, mean);
        if (split > 0) return;
        mailbox.wait();
        mean = merge_parts(of_blocks, p.splits, PART_HEADER + p.value_size, min(place, p.value_size - 1), softmax);
    }
    if (place >= p.value_size) return;
    if (!p.parts) {
        reinterpret_cast<T*>(head.output(query))[place] = cast<T>(softmax.finish(mean));
    } else {
        part = reinterpret_cast<R*>(p.parts) + u64(blockIdx.x) * (PART_HEADER + p.value_size);
        if (place == 0) part[0] = softmax.largest, part[1] = softmax.total;
        part[PART_HEADER + place] = mean;
    }
}

// A block of whole warps for each query, with a thread for each column.
template <class T> CUARRAY_INLINE void attend_merge(const AttentionParams& p) {
    using R = Wide<T>;
    const u32 pitch = PART_HEADER + p.value_size;
    const R* parts = reinterpret_cast<const R*>(p.parts) + u64(blockIdx.x) * p.splits * pitch;
    const i32 place = threadIdx.x;
    const Head head(p, blockIdx.x / p.query_count);
    wait_for_turn();
    Softmax<R> softmax;
    const R mean = merge_parts(parts, p.splits, pitch, min(place, p.value_size - 1), softmax);
    if (place >= p.value_size) return;
    reinterpret_cast<T*>(head.output(blockIdx.x % p.query_count))[place] = cast<T>(softmax.finish(mean));
}

}  // namespace cuarray
