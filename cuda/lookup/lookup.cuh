// An elementwise kernel some of whose inputs are taken at indices, are parts of joins, or are their own positions.
//
// Each position of the walk is a whole and aligned pack of every operand, or one element that fills it.
#pragma once
#include "body.cuh"
#include "lookup/declared.cuh"
#include "report.cuh"

namespace cuarray {

struct TakenAxis {
    FIELDS(TakenAxis);

    // A negative index counts from the end.
    CUARRAY_INLINE bool has(i64 index) const { return u64(index) + length < 2 * u64(length); }

    // Of an index that it has. All offsets of an axis that IS_NEAR fit 32 bits, which takes a third of the instructions.
    template <bool IS_NEAR> CUARRAY_INLINE i64 offset_of(i64 index) const {
        if constexpr (IS_NEAR) return i64(i32(lesser(u32(index), u32(index) + u32(length)))) * i32(stride);
        else return (u64(index) + (index < 0 ? length : 0)) * stride;
    }
};

struct ClampedAxis { FIELDS(ClampedAxis); };

template <class B> struct LookupParams { FIELDS(LookupParams); };

// The address of such an input is W times its value.
template <int W, int V> CUARRAY_INLINE Pack count_from(const char* at, i64 stride) {
    Pack pack{};
#pragma unroll
    for (int e = 0; e < V; ++e) put(pack, e, Choose<W == 4, u32, u64>((reinterpret_cast<u64>(at) + e * stride) / W));
    return pack;
}

// The bits of `mask` below an operand's.
__device__ constexpr int bits_below(u32 mask, int operand) {
    return operand == 0 ? 0 : (mask & 1) + bits_below(mask >> 1, operand - 1);
}

// The bytes from operand I's first element to its nearest one to the thread's `positions`.
template <int I, u32 CLAMPED, u32... LATER>
CUARRAY_INLINE i64 clamped_offset(const ClampedAxis* clamps, char* const* positions) {
    i64 offset = 0;
    if constexpr (CLAMPED >> I & 1) {
        constexpr int NUMBER = bits_below(CLAMPED, I);
        const ClampedAxis& axis = clamps[NUMBER];
        const i32 position = lesser(i32(reinterpret_cast<u64>(*positions)), axis.last);
        offset = (position > axis.first ? position - axis.first : 0) * axis.stride;
    }
    constexpr int COUNT = bits_below(CLAMPED, 32);
    if constexpr (sizeof...(LATER) > 0) offset += clamped_offset<I, LATER...>(clamps + COUNT, positions + 1);
    return offset;
}

// Each mask has a bit for each operand of its kind. Some TAKEN ones have COMPUTED indices, which are the body's last
// outputs. The walk has the others' indices after the operands. CLAMPED has a mask for each of the last axes.
// A walk that IS_FLAT has one axis, along which each operand is contiguous or constant.
template <bool IS_FLAT, bool ARE_NEAR, u32 TAKEN, u32 COMPUTED, u32 COUNTED, u32... CLAMPED, class B>
CUARRAY_INLINE void map_with_lookups(const LookupParams<B>& p) {
    constexpr int V = B::LANES, DEPTH = B::DEPTH, STORED = B::OUTPUTS - bits_below(COMPUTED, B::COUNT);
    const u32 first = blockIdx.x * (DEPTH * THREADS) + threadIdx.x;
    // A thread past the end must not read what another has written in place.
    const auto is_inside = [&](int k) { return first + k * THREADS < p.walk.count; };
    const auto read = [&](auto index, const char* from, Mode mode) {
        constexpr int W = B::width(decltype(index)::value);
        return mode == CONSTANT ? splat<W, V>(load<W>(from)) : load<W * V>(from);
    };
    char* at[DEPTH][B::COUNT + MAX_INDICES];
    i64 given[DEPTH][B::COUNT] = {};
    Packs<B> packs[DEPTH] = {};
    p.lookahead.fetch();
    wait_for_turn();

    // All indices are asked for before any taken element, so that their waits overlap.
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        p.walk.locate(first + k * THREADS, at[k]);
        EACH_OPERAND(0, B::COUNT, if constexpr (IS_FLAT) {
            at[k][I] = p.walk.start[I] + (mode == CONSTANT ? 0 : u64(first) * (W * V) + k * (THREADS * W * V));
        });
        if (is_inside(k)) EACH_INPUT({
            constexpr int INDICES = B::COUNT + bits_below(TAKEN, I);
            at[k][I] += (clamped_offset<I, CLAMPED...>(p.clamps, at[k] + B::COUNT));
            if constexpr (COUNTED >> I & 1) packs[k].of[I] = count_from<W, V>(at[k][I], p.walk.axis[0].stride[I] / V);
            else if constexpr (!(TAKEN >> I & 1)) packs[k].of[I] = read(index, at[k][I], mode);
            else if constexpr (!(COMPUTED >> I & 1)) given[k][I] = get<i64>(load<8>(at[k][INDICES]), 0);
        });
    }
    bool are_all_good = true;
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        // The compiler drops the steps that no index needs.
        if constexpr (COMPUTED != 0) B::template apply<V>(p.settings, packs[k].of);
        EACH_INPUT(if constexpr (TAKEN >> I & 1) {
            constexpr int NUMBER = bits_below(TAKEN, I), RESULT = STORED + bits_below(COMPUTED, I);
            if constexpr (COMPUTED >> I & 1) given[k][I] = get<i64>(packs[k].of[RESULT], 0);
            const TakenAxis& axis = p.taken[NUMBER];
            const bool is_good = axis.has(given[k][I]);
            are_all_good &= is_good;
            const char* from = at[k][I] + axis.offset_of<ARE_NEAR>(given[k][I]);
            if (is_good & is_inside(k)) packs[k].of[I] = read(index, from, mode);
        });
    }
    if (!are_all_good) EACH_INPUT(if constexpr (TAKEN >> I & 1) {
        constexpr int NUMBER = bits_below(TAKEN, I);
        bool fails = false;
        i64 bad = 0;
        _Pragma("unroll") for (int k = 0; k < DEPTH; ++k) {
            if (is_inside(k) && !p.taken[NUMBER].has(given[k][I])) fails = true, bad = given[k][I];
        }
        p.taken[NUMBER].report->fail_if(fails, bad);
    });
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        B::template apply<V>(p.settings, packs[k].of);
        if (is_inside(k)) EACH_OPERAND(0, STORED, store<W * V>(at[k][I], packs[k].of[I]));
    }
}

}  // namespace cuarray
