// The instructions with which a warp multiplies 16-bit matrices, from sm_80 on.
//
// A thread has pairs of neighbouring elements: in row lane / 4, from column 2 (lane % 4), of each 8 by 8 matrix.
#pragma once
#include "matmul/hopper.cuh"

namespace cuarray {

// Older cards have this one too.
using hopper::load_matrices;

// As `load_matrices`, with each of the four transposed.
CUARRAY_INLINE Pack load_transposed_matrices(const void* row) {
    Pack p;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(p.word[0]), "=r"(p.word[1]), "=r"(p.word[2]), "=r"(p.word[3])
                 : "r"(hopper::shared_address(row))
                 : "memory");
    return p;
}

// Adds a product of 16 by 16 and 16 by 8 to `sums`, whose upper pair comes first. The quarters of `a` go down and then
// across. `upper` and `lower` are the halves of the second matrix, transposed.
template <class T> CUARRAY_INLINE void multiply_add(f32 (&sums)[4], const Pack& a, u32 upper, u32 lower) {
#define MULTIPLY_ADD(type)                                                                                  \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                             \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(upper), "r"(lower))
    if constexpr (is_same<T, f16>) MULTIPLY_ADD("f16");
    else MULTIPLY_ADD("bf16");
#undef MULTIPLY_ADD
}

// Starts to copy a pack to shared memory. Unless it `is_inside`, nothing is read and zeros are written.
CUARRAY_INLINE void start_copy_or_clear(void* shared, const char* from, bool is_inside) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(hopper::shared_address(shared)), "l"(from),
                 "r"(is_inside ? 16 : 0) : "memory");
}

// Two neighbouring elements as one word.
template <class T> CUARRAY_INLINE u32 round_pair(f32 first, f32 second) {
    u32 pair;
    if constexpr (is_same<T, f16>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

// Two neighbouring numbers as the sums of three bf16 parts, with the leading ones first.
CUARRAY_INLINE void split_pair(f32 first, f32 second, u32& leading, u32& middle, u32& last) {
    const auto take = [&] {
        const u32 pair = round_pair<bf16>(first, second);
        first -= __uint_as_float(pair << 16), second -= __uint_as_float(pair & 0xffff0000);
        return pair;
    };
    leading = take(), middle = take(), last = take();
}

// Within two units in the last place, and zero where it would be subnormal.
CUARRAY_INLINE f32 rough_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

}  // namespace cuarray
