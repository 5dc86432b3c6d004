// The instructions with which a warp multiplies matrices and copies their elements, from sm_80 on.
//
// Of 16-bit matrices, a thread has pairs of neighbouring elements: in row lane / 4, from column 2 (lane % 4), of each
// 8 by 8 matrix.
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

// The same for 16 by 32 and 32 by 8 signed bytes, where a thread has fours of neighbours. The sums wrap.
template <class T> CUARRAY_INLINE void multiply_add(u32 (&sums)[4], const Pack& a, u32 upper, u32 lower) {
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(upper), "r"(lower));
}

// The same for 16 by 4 and 4 by 8 `f64`, from sm_90 on, where a thread has single elements.
CUARRAY_INLINE void multiply_add(f64 (&sums)[4], f64 upper, f64 lower, f64 b) {
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(upper), "d"(lower), "d"(b));
}

// Starts to copy a pack to shared memory. Only its first `bytes` are read, and zeros are written for the rest.
CUARRAY_INLINE void start_copy_of(u32 bytes, void* shared, const char* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(hopper::shared_address(shared)), "l"(from),
                 "r"(bytes) : "memory");
}

// The same through the L1 cache, where several threads want one line.
CUARRAY_INLINE void start_cached_copy_of(u32 bytes, void* shared, const char* from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(hopper::shared_address(shared)), "l"(from),
                 "r"(bytes) : "memory");
}

// Makes a group of the copies that this thread has started since the last one.
CUARRAY_INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all this thread's groups but the latest PENDING.
template <int PENDING> CUARRAY_INLINE void finish_copies_but() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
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
