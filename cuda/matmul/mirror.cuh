// Completes symmetric matrices from their upper triangles. A block turns one tile in shared memory.
#pragma once
#include "matmul/sum.cuh"

namespace cuarray {

struct MirrorParams { FIELDS(MirrorParams); };

template <class T> CUARRAY_INLINE void mirror(const MirrorParams& p) {
    constexpr int EDGE = MIRROR_TILE;
    __shared__ T tile[EDGE][EDGE + 1];

    u32 item = blockIdx.x;
    const i64 left = i64(p.tiles.take_remainder(item)) * EDGE, top = i64(p.tiles.take_remainder(item)) * EDGE;
    char* matrix[1];
    p.batch.locate(item, matrix);
    const auto element = [&](i64 row, i64 column) {
        return reinterpret_cast<T*>(matrix[0] + row * p.rows.stride[0] + column * p.columns.stride[0]);
    };
    wait_for_turn();
    if (left < top) return;

#pragma unroll
    for (int i = threadIdx.x; i < EDGE * EDGE; i += THREADS) {
        const i64 row = top + i / EDGE, column = left + i % EDGE;
        if (row < column && column < p.columns.length) tile[i / EDGE][i % EDGE] = *element(row, column);
    }
    __syncthreads();
#pragma unroll
    for (int i = threadIdx.x; i < EDGE * EDGE; i += THREADS) {
        const i64 row = top + i % EDGE, column = left + i / EDGE;
        if (row < column && column < p.columns.length) *element(column, row) = tile[i % EDGE][i / EDGE];
    }
}

}  // namespace cuarray
