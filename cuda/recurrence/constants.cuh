// Puts a table that a planner has computed into memory, so that its plan needs no upload.
#pragma once
#include "recurrence/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct ConstantsParams { FIELDS(ConstantsParams); };

CUARRAY_INLINE void write_constants(const ConstantsParams& p) {
    wait_for_turn();
    for (u32 i = threadIdx.x; i < p.count; i += THREADS) p.to[i] = p.values[i];
}

}  // namespace cuarray
