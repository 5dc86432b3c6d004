// Reads and writes at indices along one axis.
#pragma once
#include "walk.cuh"

namespace cuarray {

// In host memory; read by src/runtime/check.rs.
struct IndexReport {
    u64 failures, acknowledged;
    i64 index;
};

// The operands are the values, the indices, the indexed array at index 0, and (no address) the position's number.
struct IndexParams {
    volatile IndexReport* report;
    i64 length, stride;
    u64 width;
    // For `put`: pairs of a target address and the last position that names it, then a word for "an index is bad".
    u64* table;
    u64 table_bits;
    Walk<4> walk;
};

CUARRAY_INLINE void copy_element(char* to, const char* from, u64 width) {
    const auto copy = [&](auto word) {
        using Word = decltype(word);
        *reinterpret_cast<Word*>(to) = from ? *reinterpret_cast<const Word*>(from) : word;
    };
    if (width == 16) copy(uint4{});
    else if (width == 8) copy(u64{});
    else if (width == 4) copy(u32{});
    else if (width == 2) copy(u16{});
    else copy(u8{});
}

// Calls `visit` with the addresses of this thread's value and indexed element (null if the index is bad).
template <class Visit> CUARRAY_INLINE void with_indexed(const IndexParams& p, Visit visit) {
    const u32 item = blockIdx.x * THREADS + threadIdx.x;
    wait_for_turn();
    if (item >= p.walk.count) return;
    char* at[4];
    p.walk.locate(item, at);
    const i64 given = *reinterpret_cast<const i64*>(at[1]), index = given < 0 ? given + p.length : given;
    const bool is_valid = u64(index) < u64(p.length);
    // One report for each warp: host memory is far away.
    const u32 failing = __ballot_sync(__activemask(), !is_valid);
    if (!is_valid && threadIdx.x % 32 == __ffs(failing) - 1) {
        p.report->index = given;
        p.report->failures = p.report->acknowledged + 1;
    }
    visit(at[0], is_valid ? at[2] + index * p.stride : nullptr, reinterpret_cast<u64>(at[3]));
}

CUARRAY_INLINE void take(const IndexParams& p) {
    with_indexed(p, [&](char* value, char* element, u64) { copy_element(value, element, p.width); });
}

// The table's entry for an address, claimed if it is new. The table is never more than half full.
CUARRAY_INLINE u64* entry_of(const IndexParams& p, const char* element) {
    const u64 key = reinterpret_cast<u64>(element);
    for (u64 slot = key * 0x9e3779b97f4a7c15 >> (64 - p.table_bits);; slot = (slot + 1) & ((1ull << p.table_bits) - 1)) {
        const u64 holder = atomicCAS(p.table + 2 * slot, 0, key);
        if (holder == 0 || holder == key) return p.table + 2 * slot + 1;
    }
}

// Finds the last of the positions that name each element, and whether any index is bad.
CUARRAY_INLINE void put_elect(const IndexParams& p) {
    with_indexed(p, [&](char*, char* element, u64 position) {
        if (element) atomicMax(entry_of(p, element), position);
        else p.table[2ull << p.table_bits] = 1;
    });
}

CUARRAY_INLINE void put_write(const IndexParams& p) {
    with_indexed(p, [&](char* value, char* element, u64 position) {
        if (p.table[2ull << p.table_bits] == 0 && *entry_of(p, element) == position) copy_element(element, value, p.width);
    });
}

}  // namespace cuarray
