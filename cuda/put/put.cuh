// Writes values at indices. Of the positions that name one element the last wins, and a bad index stops all writing.
//
// An *election* keeps the last position for each key in a table. A *screen* may first show, with a bit for each key,
// that the indices are distinct. The election's kernels then end at once.
#pragma once
#include "put/declared.cuh"
#include "report.cuh"

namespace cuarray {

struct Election {
    FIELDS(Election);

    CUARRAY_INLINE bool is_needed() const { return !is_screened || *has_duplicates; }

    // The word for a key's last position, counted from one. A hash table is never more than half full, and has one more
    // than each key before that word.
    template <bool CLAIMS> CUARRAY_INLINE u64* winner_of(u64 key) const {
        if (hash_bits == 0) return table + key;
        const u64 mask = (1ull << hash_bits) - 1;
        for (u64 slot = key * 0x9e3779b97f4a7c15 >> (64 - hash_bits);; slot = (slot + 1) & mask) {
            u64* const entry = table + 2 * slot;
            u64 holder = *entry;
            if (CLAIMS && holder == 0) holder = atomicCAS(entry, 0, key + 1);
            if (holder == 0 || holder == key + 1) return entry + 1;
        }
    }
};

struct PutParams {
    FIELDS(PutParams);

    // Two steps, so that a thread can ask for all its indices before it waits for one.
    CUARRAY_INLINE Pack load_index(const char* at) const { return has_short_indices ? load<4>(at) : load<8>(at); }
    CUARRAY_INLINE i64 index_in(Pack pack) const { return has_short_indices ? get<i32>(pack, 0) : get<i64>(pack, 0); }

    CUARRAY_INLINE u64 place_of(i64 index) const { return index + (index < 0 ? length : 0); }
    CUARRAY_INLINE u64 key_of(u64 place, const char* line) const {
        return place * key_stride + reinterpret_cast<u64>(line);
    }

    CUARRAY_INLINE bool check(i64 index) const {
        if (place_of(index) < length) return true;
        report->fail_if(true, index);
        *has_failed = 1;
        return false;
    }
};

// A thread's positions: up to PUT_DEPTH along the walk's first axis.
struct Batch {
    const PutParams& p;
    char* start[PUT_OPERANDS];
    i64 left;

    CUARRAY_INLINE Batch(const PutParams& p) : p(p) {
        const u32 item = blockIdx.x * THREADS + threadIdx.x, position = p.walk.locate(item, start);
        left = item < p.walk.count ? p.further.length - position : 0;
    }

    CUARRAY_INLINE bool has(int k) const { return i64(k) * p.walk.axis[0].length.value < left; }
    CUARRAY_INLINE char* at(int k, PutOperand operand) const { return start[operand] + k * p.further.stride[operand]; }
};

CUARRAY_INLINE void put_screen(const PutParams& p) {
    const Batch batch(p);
    wait_for_turn();
    Pack indices[PUT_DEPTH];
#pragma unroll
    for (int k = 0; k < PUT_DEPTH; ++k) indices[k] = batch.has(k) ? p.load_index(batch.at(k, INDEX)) : Pack{};
    const bool has_duplicates = *p.election.has_duplicates;
    u64 keys[PUT_DEPTH];
#pragma unroll
    for (int k = 0; k < PUT_DEPTH; ++k) {
        const i64 index = p.index_in(indices[k]);
        keys[k] = batch.has(k) && p.check(index) ? p.key_of(p.place_of(index), batch.at(k, LINE)) : ~0ull;
    }
    // A frequent key shows among neighbours, before its atomics would queue.
    const bool has_twin = (keys[0] == __shfl_xor_sync(~0u, keys[0], 1)) & (keys[0] != ~0ull);
    u32 repeats = __any_sync(~0u, has_twin);
    if (has_duplicates) return;
    if (!repeats) {
        u32 before[PUT_DEPTH];
#pragma unroll
        for (int k = 0; k < PUT_DEPTH; ++k) {
            // Neighbouring keys have neighbouring words, so that a warp's atomics coalesce.
            u32* const word = reinterpret_cast<u32*>(p.seen) + keys[k] / SCREEN_TILE * WARP + keys[k] % WARP;
            before[k] = keys[k] == ~0ull ? 0 : atomicOr(word, 1u << keys[k] / WARP % 32);
        }
#pragma unroll
        for (int k = 0; k < PUT_DEPTH; ++k) repeats |= before[k] >> keys[k] / WARP % 32 & 1;
    }
    if (repeats) *p.election.has_duplicates = 1;
}

struct ClearElectionParams { FIELDS(ClearElectionParams); };

CUARRAY_INLINE void put_clear(const ClearElectionParams& p) {
    wait_for_turn();
    if (!p.election.is_needed()) return;
    for (u64 i = blockIdx.x * THREADS + threadIdx.x; i < p.words; i += gridDim.x * THREADS) p.election.table[i] = 0;
}

// From the last position to the first, so that most losers see the winner and need no atomic.
CUARRAY_INLINE void put_elect(const PutParams& p) {
    wait_for_turn();
    if (!p.election.is_needed()) return;
    for (u32 done = blockIdx.x * THREADS + threadIdx.x; done < p.walk.count; done += gridDim.x * THREADS) {
        char* at[PUT_OPERANDS];
        p.walk.locate(p.walk.count - 1 - done, at);
        const i64 index = p.index_in(p.load_index(at[INDEX]));
        if (!p.check(index)) continue;
        const u64 key = p.key_of(p.place_of(index), at[LINE]), number = reinterpret_cast<u64>(at[POSITION]) + 1;
        // The latest of a key's positions in a warp is in its lowest lane.
        if (__ffs(__match_any_sync(__activemask(), key)) - 1 != threadIdx.x % WARP) continue;
        u64* const winner = p.election.winner_of<true>(key);
        if (*winner < number) atomicMax(winner, number);
    }
}

// It moves words of W bytes.
template <int W> CUARRAY_INLINE void put_write(const PutParams& p) {
    const Batch batch(p);
    wait_for_turn();
    Pack indices[PUT_DEPTH], values[PUT_DEPTH];
#pragma unroll
    for (int k = 0; k < PUT_DEPTH; ++k) {
        if (batch.has(k)) indices[k] = p.load_index(batch.at(k, INDEX)), values[k] = load<W>(batch.at(k, VALUE));
    }
    const bool has_failed = *p.has_failed, is_elected = p.election.is_needed();
    const auto place = [&](int k) { return p.place_of(p.index_in(indices[k])); };
    bool wins[PUT_DEPTH];
#pragma unroll
    for (int k = 0; k < PUT_DEPTH; ++k) {
        wins[k] = batch.has(k) && !has_failed;
        if (!wins[k] || !is_elected) continue;
        const u64 winner = *p.election.winner_of<false>(p.key_of(place(k), batch.at(k, LINE)));
        wins[k] = winner == reinterpret_cast<u64>(batch.at(k, POSITION)) + 1;
    }
#pragma unroll
    for (int k = 0; k < PUT_DEPTH; ++k) {
        if (wins[k]) store<W>(batch.at(k, TARGET) + place(k) * p.stride, values[k]);
    }
}

struct PutFewParams { FIELDS(PutFewParams); };

// For up to a warp of indices, which all lines share. Each warp checks them all, and elects its own winners.
template <int W> CUARRAY_INLINE void put_few(const PutFewParams& p) {
    const u32 item = blockIdx.x * THREADS + threadIdx.x, lane = threadIdx.x % WARP;
    char* at[PUT_OPERANDS];
    p.walk.locate(lesser(item, p.walk.count - 1), at);
    // The lanes past the last index repeat it.
    const u32 last = p.count.length - 1, position = reinterpret_cast<u64>(at[POSITION]);
    const char* own = p.indices + lesser(lane, last) * p.count.stride[0];
    wait_for_turn();
    const Pack value = load<W>(at[VALUE]);
    const i64 index = p.has_short_indices ? get<i32>(load<4>(own), 0) : get<i64>(load<8>(own), 0);
    const u64 place = index + (index < 0 ? p.length : 0);
    if (__any_sync(~0u, place >= p.length)) return p.report->fail_if(place >= p.length && item < WARP, index);
    const u32 winners = __ballot_sync(~0u, lesser<u32>(WARP - 1 - __clz(__match_any_sync(~0u, place)), last) == lane);
    char* to = at[TARGET] + __shfl_sync(~0u, place, position) * p.stride;
    if (item < p.walk.count && winners >> position & 1) store<W>(to, value);
}

}  // namespace cuarray
