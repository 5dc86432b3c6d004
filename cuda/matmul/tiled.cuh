// Matrix products by plain tiles: of integers, which cuBLAS lacks, and of the tiles that cuda/matmul/split_product.cuh declines.
#pragma once
#include "matmul/sum.cuh"

namespace cuarray {

struct ProductParams { FIELDS(ProductParams); };

// `adjust` gets each element as it is read, and the number of its operand.
template <class T, class Adjust> CUARRAY_INLINE void multiply_tile(const ProductParams& p, u32 item, Adjust adjust) {
    using Sum = ProductSum<T>;
    constexpr int EDGE = PRODUCT_TILE, SLAB = 16, SIDE = 16, EACH = EDGE / SIDE;
    __shared__ Sum slabs[2][SLAB][EDGE + 1];

    const i64 left = i64(p.tiles_across.take_remainder(item)) * EDGE, top = i64(p.tiles_down.take_remainder(item)) * EDGE;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    char* at[PRODUCT_OPERANDS];
    p.batch.locate(item, at);

    // Neighbouring threads follow whichever axis of the operand is closer in memory.
    const auto stage = [&](int operand, const auto& outer, i64 first_outer, i64 first_k) {
        const bool k_is_closer = llabs(p.depth.stride[operand]) < llabs(outer.stride[operand]);
#pragma unroll
        for (int i = threadIdx.x; i < SLAB * EDGE; i += THREADS) {
            const int k = k_is_closer ? i % SLAB : i / EDGE, o = k_is_closer ? i / SLAB : i % EDGE;
            const char* from = at[operand] + (first_outer + o) * outer.stride[operand] + (first_k + k) * p.depth.stride[operand];
            const bool inside = first_outer + o < outer.length && first_k + k < p.depth.length;
            slabs[operand - 1][k][o] = inside ? cast<Sum>(adjust(*reinterpret_cast<const T*>(from), operand)) : Sum{};
        }
    };

    Sum sums[EACH][EACH] = {};
    for (i64 first_k = 0; first_k < p.depth.length; first_k += SLAB) {
        stage(1, p.rows, top, first_k);
        stage(2, p.columns, left, first_k);
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < SLAB; ++k) {
#pragma unroll
            for (int i = 0; i < EACH * EACH; ++i) {
                Sum& sum = sums[i / EACH][i % EACH];
                sum = multiply_add(slabs[0][k][y + i / EACH * SIDE], slabs[1][k][x + i % EACH * SIDE], sum);
            }
        }
        __syncthreads();
    }

    // Found again, so that the addends take no registers until now.
    p.batch.locate(item, at);
#pragma unroll
    for (int i = 0; i < EACH * EACH; ++i) {
        const i64 row = top + y + i / EACH * SIDE, column = left + x + i % EACH * SIDE;
        if (row >= p.rows.length || column >= p.columns.length) continue;
        const auto element = [&](int operand) {
            char* line = at[operand] + row * p.rows.stride[operand];
            return reinterpret_cast<T*>(line + column * p.columns.stride[operand]);
        };
        Sum sum = p.epilogue.scaled(sums[i / EACH][i % EACH]);
#pragma unroll
        for (int addend = 0; addend < MAX_ADDENDS; ++addend) {
            if (addend >= p.epilogue.addends) break;
            sum = p.epilogue.added(sum, addend, cast<Sum>(*element(FIRST_ADDEND + addend)));
        }
        *element(0) = cast<T>(p.epilogue.activated(sum));
    }
}

template <class T> CUARRAY_INLINE void product(const ProductParams& p) {
    wait_for_turn();
    if (!p.wanted || p.wanted[blockIdx.x]) multiply_tile<T>(p, blockIdx.x, [](T element, int) { return element; });
}

}  // namespace cuarray
