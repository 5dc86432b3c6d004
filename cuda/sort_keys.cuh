// Turns the rows of a dense matrix into 64-bit keys, so that one radix sort orders them all.
#pragma once
#include "walk.cuh"

namespace cuarray {

struct SortKeysParams {
    u64* keys;
    u32* positions;
    const char* values;
    i64* indices;
    u32 count, row_length;
    // The bits of an element; its sign bit if it has one; its infinity if it is a float.
    u64 bits, sign, infinity;
};

// Unsigned order on these is the element's order, with the zeros equal and NaN last.
CUARRAY_INLINE u64 ordered_bits(const SortKeysParams& p, u32 position) {
    const char* at = p.values + position * (p.bits / 8);
    const u64 x = get<u64>(p.bits == 64 ? load<8>(at) : p.bits == 32 ? load<4>(at) : p.bits == 16 ? load<2>(at) : load<1>(at), 0);
    if (p.infinity == 0) return x ^ p.sign;
    const u64 magnitude = x & ~p.sign;
    return magnitude > p.infinity ? p.sign + p.infinity + 1 : x & p.sign ? p.sign - magnitude : p.sign + magnitude;
}

template <class Visit> CUARRAY_INLINE void each_key(const SortKeysParams& p, Visit visit) {
    const u64 i = u64(blockIdx.x) * THREADS + threadIdx.x;
    wait_for_turn();
    if (i < p.count) visit(u32(i));
}

// The row's number goes above the element, where there is room for it.
CUARRAY_INLINE void sort_keys(const SortKeysParams& p) {
    each_key(p, [&](u32 i) {
        p.keys[i] = (p.bits < 64 ? u64(i / p.row_length) << p.bits : 0) | ordered_bits(p, i);
        p.positions[i] = i;
    });
}

// Where there was no room, a second stable sort gathers the rows again.
CUARRAY_INLINE void sort_row_keys(const SortKeysParams& p) {
    each_key(p, [&](u32 i) { p.keys[i] = p.positions[i] / p.row_length; });
}

CUARRAY_INLINE void sort_indices(const SortKeysParams& p) {
    each_key(p, [&](u32 i) { p.indices[i] = p.positions[i] % p.row_length; });
}

}  // namespace cuarray
