// How a kernel tells the host of a failure.
#pragma once
#include "walk.cuh"

namespace cuarray {

// In host memory; read by src/runtime/check.rs.
struct Report {
    volatile u64 failures, acknowledged;
    volatile i64 number;

    // Once for each warp: host memory is far away.
    CUARRAY_INLINE void fail_if(bool fails, i64 with_number) {
        const u32 failing = __ballot_sync(__activemask(), fails);
        if (fails && threadIdx.x % 32 == __ffs(failing) - 1) number = with_number, failures = acknowledged + 1;
    }
};

}  // namespace cuarray
