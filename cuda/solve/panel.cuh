// Solves Uᵀ X = B in place, for an upper triangle U of PANEL rows and a B that is far wider. Both are row-major.
// A block keeps some columns in registers, and takes a warp's number of rows at a time: it solves for those, a thread
// for each column, and then all its threads take them out of the later rows.
#pragma once
#include "collective.cuh"
#include "solve/declared.cuh"

namespace cuarray {

struct PanelParams { FIELDS(PanelParams); };

CUARRAY_INLINE void solve_panel(const PanelParams& p) {
    constexpr int STEP = WARP, STEPS = PANEL / STEP, ACROSS = THREADS / STEP, EACH = PANEL_COLUMNS / ACROSS;
    static_assert(PANEL == THREADS && EACH % 4 == 0);
    __shared__ __align__(16) f32 strip[STEP][PANEL], solved[STEP][PANEL_COLUMNS];
    __shared__ f32 reciprocals[STEP];
    const int row = threadIdx.x / ACROSS;
    // Runs of four are read from shared memory at once.
    const auto column = [](int j) { return (j / 4 * ACROSS + threadIdx.x % ACROSS) * 4 + j % 4; };
    const i64 left = i64(blockIdx.x) * PANEL_COLUMNS;
    const i32 columns = lesser<i64>(p.columns - left, PANEL_COLUMNS);
    f32* const unknowns = p.unknowns + left;
    wait_for_turn();

    f32 rest[STEPS][EACH];
#pragma unroll
    for (int i = 0; i < STEPS * EACH; ++i) {
        const int j = column(i % EACH);
        rest[i / EACH][i % EACH] = j < columns ? unknowns[(i / EACH * STEP + row) * p.pitch + j] : 0;
    }
#pragma unroll 1
    for (int first = 0; first < PANEL; first += STEP) {
        // The strip starts at the diagonal.
        if (first + threadIdx.x < PANEL) {
            const f32* const from = p.triangle + first * p.pitch + first + threadIdx.x;
#pragma unroll 16
            for (int k = 0; k < STEP; ++k) strip[k][threadIdx.x] = from[k * p.pitch];
            if (threadIdx.x < STEP) reciprocals[threadIdx.x] = 1 / strip[threadIdx.x][threadIdx.x];
        }
#pragma unroll
        for (int j = 0; j < EACH; ++j) solved[row][column(j)] = rest[0][j];
        __syncthreads();

        if (threadIdx.x < PANEL_COLUMNS) {
            f32 x[STEP];
#pragma unroll
            for (int k = 0; k < STEP; ++k) x[k] = solved[k][threadIdx.x];
#pragma unroll
            for (int k = 0; k < STEP; ++k) {
                solved[k][threadIdx.x] = x[k] *= reciprocals[k];
                if (threadIdx.x < columns) unknowns[(first + k) * p.pitch + threadIdx.x] = x[k];
#pragma unroll
                for (int i = k + 1; i < STEP; ++i) x[i] = fmaf(-strip[k][i], x[k], x[i]);
            }
        }
        __syncthreads();

        // The rows move up, so that the next step finds its own first.
#pragma unroll
        for (int later = 1; later < STEPS; ++later) {
            if (first + later * STEP >= PANEL) break;
            f32 sums[EACH] = {};
#pragma unroll 8
            for (int k = 0; k < STEP; ++k) {
                const f32 factor = strip[k][later * STEP + row];
#pragma unroll
                for (int j = 0; j < EACH; ++j) sums[j] = fmaf(factor, solved[k][column(j)], sums[j]);
            }
#pragma unroll
            for (int j = 0; j < EACH; ++j) rest[later - 1][j] = rest[later][j] - sums[j];
        }
        __syncthreads();
    }
}

}  // namespace cuarray
