// Hands a few bytes to a host that is watching for them, which is sooner than it would hear that a kernel has ended.
#pragma once
#include "walk.cuh"

namespace cuarray {

struct DeliverParams {
    // Pinned and zeroed. Each word gets four bytes, and above them "has arrived".
    volatile u64* mailbox;
    const char* from;
    i64 bytes;
};

CUARRAY_INLINE void deliver(const DeliverParams& p) {
    const i32 left = p.bytes - 4 * threadIdx.x;
    wait_for_turn();
    if (left > 0) p.mailbox[threadIdx.x] = 1ull << 32 | gather<1, 4>(p.from + 4 * threadIdx.x, 1, left).word[0];
}

}  // namespace cuarray
