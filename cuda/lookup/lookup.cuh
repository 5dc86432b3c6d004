// An elementwise kernel some of whose inputs are taken at indices, or are their own positions.
//
// Each position of the walk is a whole and aligned pack of every operand, or one element that fills it.
#pragma once
#include "body.cuh"
#include "lookup/declared.cuh"
#include "report.cuh"

namespace cuarray {

struct TakenAxis { FIELDS(TakenAxis); };

template <class B> struct LookupParams { FIELDS(LookupParams); };

// The address of such an input is W times its value.
template <int W, int V> CUARRAY_INLINE Pack count_from(const char* at, i64 stride) {
    Pack pack{};
#pragma unroll
    for (int e = 0; e < V; ++e) put(pack, e, Choose<W == 4, u32, u64>((reinterpret_cast<u64>(at) + e * stride) / W));
    return pack;
}

// TAKEN and COUNTED have a bit for each operand of that kind. The walk has the taken ones' indices after the operands.
template <u32 TAKEN, u32 COUNTED, class B> CUARRAY_INLINE void map_with_lookups(const LookupParams<B>& p) {
    constexpr int V = B::LANES, DEPTH = B::DEPTH;
    const u32 first = blockIdx.x * (DEPTH * THREADS) + threadIdx.x;
    const auto number_of = [](int operand) { return __popc(TAKEN & ((1u << operand) - 1)); };
    char* at[DEPTH][B::COUNT + MAX_TAKEN];
    i64 given[DEPTH][B::COUNT];
    Packs<B> packs[DEPTH];
    wait_for_turn();
    if (first >= p.walk.count) return;

    // All indices are asked for before any element, so that their waits overlap.
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        p.walk.locate(lesser(first + k * THREADS, p.walk.count - 1), at[k]);
        EACH_INPUT(if constexpr (TAKEN >> I & 1) given[k][I] = get<i64>(load<8>(at[k][B::COUNT + number_of(I)]), 0));
    }
    const auto index_of = [&](int k, int operand) {
        return u64(given[k][operand] + (given[k][operand] < 0 ? p.taken[number_of(operand)].length : 0));
    };
    const auto is_bad = [&](int k, int operand) { return index_of(k, operand) >= p.taken[number_of(operand)].length; };
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        EACH_INPUT({
            const char* from = at[k][I];
            if constexpr (TAKEN >> I & 1) from += index_of(k, I) * p.taken[number_of(I)].stride;
            // A thread past the end must not read what another has written in place.
            const bool is_wanted = first + k * THREADS < p.walk.count && !(TAKEN >> I & 1 && is_bad(k, I));
            packs[k].of[I] = Pack{};
            if constexpr (COUNTED >> I & 1) packs[k].of[I] = count_from<W, V>(from, p.walk.axis[0].stride[I] / V);
            else if (is_wanted) packs[k].of[I] = mode == CONSTANT ? splat<W, V>(load<W>(from)) : load<W * V>(from);
        });
    }
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
        EACH_INPUT(if constexpr (TAKEN >> I & 1) p.taken[number_of(I)].report->fail_if(is_bad(k, I), given[k][I]));
        B::template apply<V>(p.settings, packs[k].of);
        if (first + k * THREADS < p.walk.count) EACH_OUTPUT(store<W * V>(at[k][I], packs[k].of[I]));
    }
}

}  // namespace cuarray
