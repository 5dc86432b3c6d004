// Any recursive filter, one sample after another. A warp takes a line, and its lanes share out a section's states.
#pragma once
#include "recurrence/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct SequentialParams { FIELDS(SequentialParams); };

// A section's states, which stay in their places while the first of them moves on.
struct Ring {
    f64* slots;
    i64 order, first;

    // `j` is at most the order.
    CUARRAY_INLINE i64 place(i64 j) const { return first + j < order ? first + j : first + j - order; }
    CUARRAY_INLINE f64& operator[](i64 j) const { return slots[place(j)]; }
};

// Each of the first `count` lanes gives a sample, and gets the section's output for it.
CUARRAY_INLINE f64 through_section(f64 sample, int count, const f64* coefficients, Ring ring) {
    const f64 *b = coefficients, *a = coefficients + ring.order;
    for (int k = 0; k < count; ++k, ring.first = ring.place(1)) {
        const f64 x = __shfl_sync(~0u, sample, k), y = fma(b[0], x, ring[0]);
        __syncwarp();
        for (i64 j = threadIdx.x + 1; j <= ring.order; j += WARP) {
            ring[j] = fma(-a[j], y, fma(b[j], x, j < ring.order ? ring[j] : 0.0));
        }
        __syncwarp();
        if (threadIdx.x == k) sample = y;
    }
    return sample;
}

CUARRAY_INLINE void sequential_recurrence(const SequentialParams& p) {
    wait_for_turn();
    const i64 count = p.sections * p.order;
    for (i64 line = blockIdx.x; line < p.lines; line += gridDim.x) {
        f64 *const row = p.rows + line * p.length, *const states = p.states + line * count;
        f64* const rings = p.rings + line * count;
        for (i64 i = threadIdx.x; i < count; i += WARP) rings[i] = states[i];
        __syncwarp();
        for (i64 done = 0; done < p.length; done += WARP) {
            const int batch = lesser<i64>(p.length - done, WARP);
            f64 sample = threadIdx.x < batch ? row[done + threadIdx.x] : 0.0;
            for (i64 section = 0; section < p.sections; ++section) {
                const Ring ring{rings + section * p.order, p.order, done % p.order};
                sample = through_section(sample, batch, p.coefficients + section * (2 * p.order + 1), ring);
            }
            if (threadIdx.x < batch) row[done + threadIdx.x] = sample;
        }
        for (i64 i = threadIdx.x; i < count; i += WARP) {
            states[i] = Ring{rings + i / p.order * p.order, p.order, p.length % p.order}[i % p.order];
        }
    }
}

}  // namespace cuarray
