// Running sums along one line for each position of a walk, in a fixed order.
//
// A line of several chunks takes two launches: one for the chunks' totals, and, once those are
// scanned in turn, one that carries them in.
#pragma once
#include "reducers.cuh"
#include "walk.cuh"

namespace cuarray {

// Consecutive elements that one thread sums.
constexpr int SCAN_RUN = 16;

// The operands are the output, the input, and the totals (whose stride along the line is per chunk).
struct ScanParams {
    Divisor chunks;
    // 2^lane_bits threads share a chunk.
    u32 lane_bits;
    u32 lanes_are_neighbours;
    u64 writes_totals;
    Line<3> line;
    Walk<3> walk;
};

template <class T> CUARRAY_INLINE void scan(const ScanParams& p) {
    using Total = reducers::Total<T>;
    using Out = typename reducers::Sum<T>::Out;
    constexpr int V_IN = 16 / sizeof(T), V_OUT = 16 / sizeof(Out);
    __shared__ Total sums[THREADS];

    u32 group = blockIdx.x;
    const u32 chunk = p.chunks.take_remainder(group), lanes = 1 << p.lane_bits, across = THREADS >> p.lane_bits;
    const u32 lane = p.lanes_are_neighbours ? threadIdx.x & (lanes - 1) : threadIdx.x * lanes / THREADS;
    const u32 item = group * across + (p.lanes_are_neighbours ? threadIdx.x >> p.lane_bits : threadIdx.x & (across - 1));
    const u32 lane_distance = p.lanes_are_neighbours ? 1 : across;
    const i64 first = (i64(chunk) * lanes + lane) * SCAN_RUN;
    const Room room = item < p.walk.count ? room_at(first, p.line.length) : Room{0, 0};
    char* at[3];
    p.walk.locate(lesser(item, p.walk.count - 1), at);
    Total* chunk_total = reinterpret_cast<Total*>(at[2] + chunk * p.line.stride[2]);
    wait_for_turn();

    Total running[SCAN_RUN];
    const i64 stride = p.line.stride[1];
#pragma unroll
    for (int i = 0; i < SCAN_RUN; i += V_IN) {
        const Mode mode = stride == sizeof(T) ? UNIT : STRIDED;
        const Pack pack = load_run<sizeof(T), V_IN>(at[1] + (first + i) * stride, stride, mode, {room.before + i, room.ahead - i});
#pragma unroll
        for (int e = 0; e < V_IN; ++e) running[i + e] = cast<Total>(get<T>(pack, e));
    }
#pragma unroll
    for (int i = 1; i < SCAN_RUN; ++i) running[i] = running[i - 1] + running[i];

    Total through_lane = running[SCAN_RUN - 1];
    sums[threadIdx.x] = through_lane;
#pragma unroll 1
    for (u32 back = 1; back < lanes; back *= 2) {
        __syncthreads();
        if (lane >= back) through_lane = sums[threadIdx.x - back * lane_distance] + through_lane;
        __syncthreads();
        sums[threadIdx.x] = through_lane;
    }
    __syncthreads();
    if (p.writes_totals) {
        if (item < p.walk.count && lane == lanes - 1) *chunk_total = through_lane;
        return;
    }

    Total before = lane > 0 ? sums[threadIdx.x - lane_distance] : Total{};
    if (chunk > 0) before = *reinterpret_cast<Total*>(at[2] + (chunk - 1) * p.line.stride[2]) + before;
#pragma unroll
    for (int i = 0; i < SCAN_RUN; i += V_OUT) {
        Pack pack{};
#pragma unroll
        for (int e = 0; e < V_OUT; ++e) put(pack, e, cast<Out>(before + running[i + e]));
        store_run<sizeof(Out), V_OUT>(at[0] + (first + i) * p.line.stride[0], p.line.stride[0], room.ahead - i, pack);
    }
}

}  // namespace cuarray
