// Finds the elements of bricks. See src/primitives/bricks/mod.rs.
#pragma once
#include "bricks/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct BrickAxis { FIELDS(BrickAxis); };
struct Bricks { FIELDS(Bricks); };

// Where a brick's element lies in shared memory. The padding spreads a column over the banks.
__device__ constexpr u32 padded_slot(u32 element) { return element + element / 32; }
__device__ constexpr u32 unpadded_slot(u32 slot) { return slot - slot / 33; }

template <int OPERANDS> struct Brick {
    char* corner[OPERANDS];
    // Along each of the first two axes.
    bool is_last[2];

    template <int RANK> CUARRAY_INLINE Brick(const Bricks& bricks, const Walk<OPERANDS, RANK>& walk, u32 number) {
        const auto advance = [&](int a) {
            const u32 place = bricks.axes[a].count.take_remainder(number);
            const u32 position = place * bricks.axes[a].extent.value;
#pragma unroll
            for (int i = 0; i < OPERANDS; ++i) corner[i] += position * walk.axis[a].stride[i];
            return place + 1 == bricks.axes[a].count.value;
        };
#pragma unroll
        for (int i = 0; i < OPERANDS; ++i) corner[i] = walk.start[i];
        is_last[0] = advance(0), is_last[1] = advance(1);
#pragma unroll 1
        for (int a = 2; a < RANK && number != 0; ++a) advance(a);
    }

    // The compiler would widen the offsets ahead of the loop, and so double their registers. It cannot know that
    // `gridDim.y` is one.
    CUARRAY_INLINE char* at(int operand, i32 offset) const {
        char* address;
        asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(offset), "r"(gridDim.y), "l"(corner[operand]));
        __builtin_assume(__isGlobal(address));
        return address;
    }
};

// Those of a thread's DEPTH elements in any brick, where neighbouring threads follow one order of the axes.
template <int OPERANDS, int DEPTH> struct Places {
    // From the corner.
    i32 offset[OPERANDS][DEPTH] = {};
    u32 slot[DEPTH] = {};
    // A bit for each element that a whole brick has, and for each that the last along one of the first two axes lacks.
    u32 present = 0, cut_off[2] = {};

    template <int RANK>
    CUARRAY_INLINE Places(const Bricks& bricks, const Walk<OPERANDS, RANK>& walk, const u32* order) {
        u32 rest[DEPTH];
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            rest[k] = threadIdx.x + k * THREADS;
            present |= u32(rest[k] < bricks.volume) << k;
        }
#pragma unroll 1
        for (u32 turn = 0; turn < walk.rank; ++turn) {
            const u32 a = order[turn];
            const BrickAxis& axis = bricks.axes[a];
            if (axis.extent.value == 1) continue;
            u32 beyond = 0;
#pragma unroll
            for (int k = 0; k < DEPTH; ++k) {
                const u32 position = axis.extent.take_remainder(rest[k]);
#pragma unroll
                for (int i = 0; i < OPERANDS; ++i) offset[i][k] += i32(position) * i32(walk.axis[a].stride[i]);
                slot[k] += position * axis.pitch;
                beyond |= u32(position >= axis.last_extent) << k;
            }
            if (a == 0) cut_off[0] = beyond;
            if (a == 1) cut_off[1] = beyond;
        }
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) slot[k] = padded_slot(slot[k]);
    }

    // A bit for each element that lies inside the walk.
    CUARRAY_INLINE u32 inside(const Brick<OPERANDS>& brick) const {
        return present & ~(brick.is_last[0] ? cut_off[0] : 0) & ~(brick.is_last[1] ? cut_off[1] : 0);
    }
};

}  // namespace cuarray
