// A matrix of narrow elements times a vector, element by element, so that neither strides nor alignment matter.
//
// A block's threads are some *abreast*, which take different rows, by some *lanes*, which share a chunk of the depth.
// Neighbouring threads follow the matrix's memory.
#pragma once
#include "collective.cuh"
#include "matmul/sum.cuh"

namespace cuarray {

struct RaggedParams { FIELDS(RaggedParams); };

template <class T> CUARRAY_INLINE void product_ragged(const RaggedParams& p) {
    using Sum = ProductSum<T>;
    constexpr int ROWS = RAGGED_ROWS, STEPS = 4;
    struct alignas(16) Sums { Sum of[ROWS]; };
    const auto plus = [](Sums a, Sums b) {
#pragma unroll
        for (int i = 0; i < ROWS; ++i) a.of[i] += b.of[i];
        return a;
    };
    const auto read = [](const char* at) { return cast<Sum>(*reinterpret_cast<const T*>(at)); };

    u32 matrix = blockIdx.x, slow = threadIdx.x;
    const u32 chunk = p.chunks.take_remainder(matrix), group = p.groups.take_remainder(matrix);
    const u32 fast = p.neighbours.take_remainder(slow), lane = p.follows_depth ? fast : slow;
    const i64 top = i64(group) * ROWS * p.abreast + (p.follows_depth ? slow : fast);
    const i64 begin = i64(chunk) * p.chunk_length + lane;
    char* at[3];
    p.batch.locate(matrix, at);
    const char *rows[ROWS], *x = at[2] + begin * p.depth.stride[2];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        rows[i] = at[1] + lesser(top + i * p.abreast, p.rows.length - 1) * p.rows.stride[1] + begin * p.depth.stride[1];
    }
    p.lookahead.fetch();
    wait_for_turn();

    Sums sums{};
    const i32 lanes = p.lanes;
    const i64 a_step = lanes * p.depth.stride[1], x_step = lanes * p.depth.stride[2];
#pragma unroll 1
    for (i32 left = lane < lanes ? lesser<i64>(p.chunk_length - lane, p.depth.length - begin) : 0; left > 0;) {
        Sum factors[STEPS] = {}, values[STEPS][ROWS] = {};
#pragma unroll
        for (int k = 0; k < STEPS; ++k, left -= lanes, x += x_step) {
            if (left > 0) factors[k] = read(x);
#pragma unroll
            for (int i = 0; i < ROWS; rows[i++] += a_step) {
                if (left > 0) values[k][i] = read(rows[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < STEPS * ROWS; ++i) {
            sums.of[i % ROWS] = multiply_add(values[i / ROWS][i % ROWS], factors[i / ROWS], sums.of[i % ROWS]);
        }
    }

    if (p.follows_depth) {
        sums = merge_neighbours(sums, lanes, plus);
    } else {
        __shared__ Sums all[THREADS];
#pragma unroll 1
        for (u32 half = 1 << (31 - __clz(lanes - 1)); half > 0; half /= 2) {
            if (lane >= half && lane < 2 * half) all[threadIdx.x] = sums;
            __syncthreads();
            if (lane < half && lane + half < lanes) sums = plus(sums, all[threadIdx.x + half * p.abreast]);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        const i64 row = top + i * p.abreast;
        if (lane != 0 || row >= p.rows.length) break;
        char* const to = at[0] + row * p.rows.stride[0] + chunk * p.chunk_stride;
        if (p.is_wide) *reinterpret_cast<Sum*>(to) = sums.of[i];
        else *reinterpret_cast<T*>(to) = cast<T>(sums.of[i]);
    }
}

}  // namespace cuarray
