// How a kernel tells the host of a failure.
#pragma once
#include "walk.cuh"

namespace cuarray {

// In host memory; mirrors `Report` in src/runtime/check.rs.
struct Report {
    volatile u64 has_failed;
    volatile i64 number;
    // In a graph, where the address of the current replay's reports is kept, and this one's place among them.
    Report* const* replay;
    u64 place;

    // Once for each warp: host memory is far away.
    CUARRAY_INLINE void fail_if(bool fails, i64 with_number) {
        const u32 failing = __ballot_sync(__activemask(), fails);
        if (!fails || threadIdx.x % 32 != __ffs(failing) - 1) return;
        Report& own = replay ? (*replay)[place] : *this;
        own.number = with_number, own.has_failed = 1;
        // A host that polls for a later kernel's values must see this first.
        __threadfence_system();
    }
};

}  // namespace cuarray
