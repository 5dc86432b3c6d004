// Running results of lines that are so many that each thread has a whole one. Neighbouring threads' lines lie side by
// side, so nothing passes through shared memory or between blocks.
#pragma once
#include "scan/scan.cuh"

namespace cuarray {

template <class Op, class B> CUARRAY_INLINE void scan_columns(const ScanParams<B>& p) {
    using Total = typename Op::Total;
    using Out = typename Op::Out;
    constexpr int RUN = B::DEPTH;
    const Op op{{p.options, p.identity}};
    const u32 item = blockIdx.x * THREADS + threadIdx.x;
    char* at[B::COUNT + 1];
    p.walk.locate(item, at);
    wait_for_turn();
    if (item >= p.walk.count) return;

    auto before = op.identity();
#pragma unroll 1
    for (i32 left = p.line.length; left > 0; left -= RUN) {
        // The last run repeats its last element. Loads with a condition each would wait for one another.
        Packs<B> packs[RUN] = {};
#pragma unroll
        for (int k = 0; k < RUN; ++k) {
            EACH_INPUT(packs[k].of[I] = load<W>(at[I] + u32(min(k, left - 1)) * p.line.stride[I]));
        }
        EACH_INPUT(at[I] += RUN * p.line.stride[I]);
        Total x[RUN];
#pragma unroll
        for (int k = 0; k < RUN; ++k) {
            B::template apply<1>(p.settings, packs[k].of);
            x[k] = op.lift(get<typename Op::In>(packs[k].of[0], 0));
        }
        const auto each_element = [&](auto visit) {
#pragma unroll
            for (int k = 0; k < RUN; ++k) visit(x[k]);
        };
        typename Op::Partial own;
        if (op.try_to_fold(each_element, own) && op.is_plain(before)) {
            const Total start = op.unguard(before);
            Total running = op.neutral();
            each_element([&](Total& it) { it = op.combine(start, running = op.combine(running, it)); });
        } else {
            own = op.identity();
            each_element([&](Total& it) { it = op.unguard(op.merge(before, own = op.merge(own, op.guard(it)))); });
        }
        before = op.merge(before, own);
#pragma unroll
        for (int k = 0; k < RUN && k < left; ++k, at[0] += p.line.stride[0]) {
            *reinterpret_cast<Out*>(at[0]) = cast<Out>(op.lower(x[k]));
        }
    }
}

}  // namespace cuarray
