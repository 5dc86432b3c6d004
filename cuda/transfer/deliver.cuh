// Hands a few bytes to a host that is watching for them, which is sooner than it would hear that a kernel has ended.
#pragma once
#include "transfer/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct DeliverParams { FIELDS(DeliverParams); };

CUARRAY_INLINE void deliver(const DeliverParams& p) {
    const i32 left = p.bytes - 4 * threadIdx.x;
    wait_for_turn();
    if (left > 0) p.mailbox[threadIdx.x] = 1ull << 32 | gather<1, 4>(p.from + 4 * threadIdx.x, 1, left).word[0];
}

}  // namespace cuarray
