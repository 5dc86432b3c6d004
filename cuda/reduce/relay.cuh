// Passes values between the blocks of one launch, through zeroed memory. See src/runtime/relay.rs.
//
// Each 32 bits travel in one store with the mark that they have arrived, so neither side needs a fence or an atomic.
#pragma once
#include "types.cuh"

namespace cuarray {

template <class T> constexpr int WORDS_OF = sizeof(T) / 4;

// Unlike volatile accesses, these reach no further than the device's own cache.
CUARRAY_INLINE void write_word(volatile u64* to, u64 word) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
}

CUARRAY_INLINE u64 read_word(volatile u64* from) {
    u64 word;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
    return word;
}

template <class T> CUARRAY_INLINE void send(volatile u64* to, T value) {
    u32 bits[WORDS_OF<T>];
    memcpy(bits, &value, sizeof(T));
#pragma unroll
    for (int i = 0; i < WORDS_OF<T>; ++i) write_word(to + i, 1ull << 32 | bits[i]);
}

// Waits for a value, and zeroes its place. Each value that is sent must be received once.
template <class T> CUARRAY_INLINE T receive(volatile u64* from) {
    u32 bits[WORDS_OF<T>];
    for (u32 has_arrived = 0; !has_arrived;) {
        has_arrived = 1;
#pragma unroll
        for (int i = 0; i < WORDS_OF<T>; ++i) {
            const u64 word = read_word(from + i);
            bits[i] = word, has_arrived &= word >> 32;
        }
    }
#pragma unroll
    for (int i = 0; i < WORDS_OF<T>; ++i) write_word(from + i, 0);
    T value;
    memcpy(&value, bits, sizeof(T));
    return value;
}

}  // namespace cuarray
