// Stable sorting. Short lines are sorted in shared memory; long ones become keys for radix_sort.cu.
#pragma once
#include "sort/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct SortKind {
    FIELDS(SortKind);

    CUARRAY_INLINE u64 read(const char* at) const { return get<u64>(bits == 64 ? load<8>(at) : bits == 32 ? load<4>(at) : bits == 16 ? load<2>(at) : load<1>(at), 0); }

    // Unsigned order on these is the element's order, with the zeros equal and NaN last.
    CUARRAY_INLINE u64 key(const char* at) const {
        const u64 x = read(at), magnitude = x & ~sign;
        if (infinity == 0) return x ^ sign;
        return magnitude > infinity ? sign + infinity + 1 : x & sign ? sign - magnitude : sign + magnitude;
    }

    // The element with this key, which only a zero or NaN has to be read again for.
    CUARRAY_INLINE u64 element(u64 key, const char* at) const {
        if (infinity == 0) return key ^ sign;
        return key == sign || key > sign + infinity ? read(at) : key > sign ? key - sign : 2 * sign - key;
    }

    CUARRAY_INLINE void write(char* at, u64 value) const {
        const Pack p{{u32(value), u32(value >> 32)}};
        bits == 64 || gives_indices ? store<8>(at, p) : bits == 32 ? store<4>(at, p) : bits == 16 ? store<2>(at, p) : store<1>(at, p);
    }
};

struct SortLinesParams { FIELDS(SortLinesParams); };

// A key and its place on its line, which makes the order stable.
template <class Key> struct Slot {
    Choose<sizeof(Key) == 2, u32, u64> both;
    CUARRAY_INLINE static Slot of(u64 key, u32 place) { return {decltype(both)(key) << 16 | place}; }
    CUARRAY_INLINE u64 key() const { return both >> 16; }
    CUARRAY_INLINE u32 place() const { return u16(both); }
    CUARRAY_INLINE bool operator<(Slot other) const { return both < other.both; }
};

template <> struct alignas(16) Slot<u64> {
    u64 high;
    u32 low;
    CUARRAY_INLINE static Slot of(u64 key, u32 place) { return {key, place}; }
    CUARRAY_INLINE u64 key() const { return high; }
    CUARRAY_INLINE u32 place() const { return low; }
    CUARRAY_INLINE bool operator<(Slot other) const { return high < other.high || (high == other.high && low < other.low); }
};

// A bitonic network, three of whose steps are taken at a time in registers.
template <class Key> CUARRAY_INLINE void sort_lines(const SortLinesParams& p) {
    extern __shared__ __align__(16) char shared[];
    Slot<Key>* const slots = reinterpret_cast<Slot<Key>*>(shared);
    // Keeps a warp's slots in different banks at every distance.
    const auto spread = [](u32 i) { return i ^ (i >> 3 & 31); };
    const u32 lines_bits = p.tile_bits - p.line_bits;
    const auto each_slot = [&](int operand, auto visit) {
#pragma unroll 2
        for (u32 i = threadIdx.x; i < 1 << p.tile_bits; i += THREADS) {
            const u32 line = p.is_across[operand] ? i & ((1 << lines_bits) - 1) : i >> p.line_bits;
            const u32 place = p.is_across[operand] ? i >> lines_bits : i & ((1 << p.line_bits) - 1), item = (blockIdx.x << lines_bits) + line;
            char* at[2] = {};
            const bool is_inside = item < p.walk.count && place < p.line.length;
            if (is_inside) p.walk.locate(item, at);
            visit(slots[spread(line << p.line_bits | place)], place, is_inside, at);
        }
    };
    wait_for_turn();
    each_slot(1, [&](Slot<Key>& slot, u32 place, bool is_inside, char** at) {
        slot = Slot<Key>::of(is_inside ? p.kind.key(at[1] + place * p.line.stride[1]) : Key(~0ull), place);
    });

    for (u32 stage = 1; stage <= p.line_bits; ++stage) {
        const u32 descends = stage < p.line_bits ? 1 << stage : 0;
        for (i32 top = stage; top > 0; top -= 3) {
            const u32 low = top < 3 ? 0 : top - 3;
            __syncthreads();
            for (u32 group = threadIdx.x; group < 1 << (p.tile_bits - 3); group += THREADS) {
                const u32 base = group >> low << (low + 3) | (group & ((1 << low) - 1));
                Slot<Key> x[8];
#pragma unroll
                for (int j = 0; j < 8; ++j) x[j] = slots[spread(base) ^ spread(j << low)];
#pragma unroll
                for (int bit = 2; bit >= 0; --bit) {
                    if (bit >= top) continue;
#pragma unroll
                    for (int j = 0; j < 8; ++j) {
                        if (j >> bit & 1) continue;
                        const Slot<Key> a = x[j], b = x[j | 1 << bit];
                        const bool swaps = (b < a) != (((base | j << low) & descends) != 0);
                        x[j] = swaps ? b : a, x[j | 1 << bit] = swaps ? a : b;
                    }
                }
#pragma unroll
                for (int j = 0; j < 8; ++j) slots[spread(base) ^ spread(j << low)] = x[j];
            }
        }
    }
    __syncthreads();
    each_slot(0, [&](Slot<Key> slot, u32 place, bool is_inside, char** at) {
        if (!is_inside) return;
        const u64 result = p.kind.gives_indices ? slot.place() : p.kind.element(slot.key(), at[1] + slot.place() * p.line.stride[1]);
        p.kind.write(at[0] + place * p.line.stride[0], result);
    });
}

struct SortWordsParams { FIELDS(SortWordsParams); };

template <class Visit> CUARRAY_INLINE void each_word(const SortWordsParams& p, bool has_words, Visit visit) {
    const u64 i = u64(blockIdx.x) * THREADS + threadIdx.x;
    wait_for_turn();
    if (i >= p.count) return;
    const u32 position = has_words ? p.words[i] & ((1ull << p.position_bits) - 1) : i;
    visit(i, position, p.values + position * (p.kind.bits / 8));
}

CUARRAY_INLINE void sort_words(const SortWordsParams& p) {
    each_word(p, p.sorted_bits > 0, [&](u64 i, u32 position, const char* value) {
        const u64 row = position / p.row_length;
        const i32 left = p.kind.bits - p.sorted_bits;
        const u64 bits = left <= 0 ? row >> -left : (left < 64 ? row << left : 0) | p.kind.key(value) >> p.sorted_bits;
        p.words[i] = bits << p.position_bits | position;
    });
}

CUARRAY_INLINE void sort_results(const SortWordsParams& p) {
    each_word(p, true, [&](u64 i, u32 position, const char* value) {
        if (p.kind.gives_indices) return p.kind.write(p.results + 8 * i, position % p.row_length);
        // After a single round, the word still has the whole key.
        const u64 key = p.words[i] >> p.position_bits & ~0ull >> (64 - p.kind.bits);
        p.kind.write(p.results + i * (p.kind.bits / 8), p.sorted_bits == 0 ? p.kind.element(key, value) : p.kind.read(value));
    });
}

}  // namespace cuarray
