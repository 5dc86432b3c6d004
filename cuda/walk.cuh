// What every kernel starts from: its turn on the stream, and the addresses that belong to an index.
// The structs here are filled by src/launch/fields.rs; the build checks their sizes.
#pragma once
#include "pack.cuh"

namespace cuarray {

// A struct's fields, as the `kernels.rs` of its primitive in src/primitives declares and explains them.
#define FIELDS(name) FIELDS_OF_##name

// For `__launch_bounds__`: the blocks that fill a multiprocessor, on the cards where that leaves 32 registers to a thread.
constexpr int FULL_OCCUPANCY = ARCHITECTURE == 80 || ARCHITECTURE == 90 || ARCHITECTURE == 100 ? 8 : 4;

// Kernels are launched before their predecessor ends, so each must call this before it touches memory.
// For the same reason no kernel may use `__restrict__` or `__ldg`: such loads can move above the wait.
CUARRAY_INLINE void wait_for_turn() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// For a grid that sweeps an array from front to back: each block fetches a later block's share into the L2 cache,
// so that a kernel with few loads in flight still keeps memory busy. That cache is coherent, so a kernel may fetch
// before its turn, while its predecessor's last blocks leave memory idle.
struct Lookahead {
    const char* start;
    u32 bytes, blocks;

    CUARRAY_INLINE void fetch() const {
#if __CUDA_ARCH__ >= 900
        if (blockIdx.x < blocks && threadIdx.x == 0) {
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start + u64(blockIdx.x) * bytes), "r"(bytes));
        }
#endif
    }
};

// A divisor of numbers below 2^31, as a multiplication.
struct alignas(8) Divisor {
    u32 value, multiplier, shift;

    // Leaves the quotient in `n`.
    CUARRAY_INLINE u32 take_remainder(u32& n) const {
        const u32 whole = n;
        n = (__umulhi(n, multiplier) + n) >> shift;
        return whole - n * value;
    }
};

// One axis of any length, with a stride in bytes for each operand.
template <int OPERANDS> struct Line {
    i64 length;
    i64 stride[OPERANDS];
};

// Fewer than 2^31 positions that several operands step through together. Axis 0 is the fastest.
template <int OPERANDS, int RANK = MAX_RANK> struct Walk {
    // Only a compiled kernel has so few axes, and then all of them are in use.
    static constexpr bool IS_EXACT = RANK < USUAL_RANK;
    u32 count, rank;
    char* start[OPERANDS];
    struct Axis {
        Divisor length;
        i64 stride[OPERANDS];
    } axis[RANK];

    // Sets each operand's address for an index over the axes from `first` on; returns the position along that axis.
    CUARRAY_INLINE u32 locate(u32 index, char* (&at)[OPERANDS], int first = 0) const {
        const int end = IS_EXACT ? RANK : rank;
        u32 along_first = 0;
#pragma unroll
        for (int i = 0; i < OPERANDS; ++i) at[i] = start[i];
#pragma unroll(IS_EXACT ? RANK : 1)
        for (int a = first; a < end; ++a) {
            const u32 position = IS_EXACT && a == RANK - 1 ? index : axis[a].length.take_remainder(index);
            if (a == first) along_first = position;
#pragma unroll
            for (int i = 0; i < OPERANDS; ++i) at[i] += position * axis[a].stride[i];
        }
        return along_first;
    }
};

}  // namespace cuarray
