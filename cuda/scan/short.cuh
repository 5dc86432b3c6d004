// The running results of a line that one thread has, as a program of lines/short.cuh.
#pragma once
#include "lines/short.cuh"
#include "scan/operators.cuh"

namespace cuarray {

template <class Op> struct ShortScan {
    template <class B> CUARRAY_INLINE static void run(const Settings<B::SCALARS>& settings, ShortLine<B>& line) {
        using Total = typename Op::Total;
        constexpr int LENGTH = B::DEPTH;
        const Pack no_identity{};
        const Op op{{line.p.options[0], no_identity}};
        Total x[LENGTH];
#pragma unroll
        for (int i = 0; i < LENGTH; ++i) {
            B::template apply<1>(settings, line.packs[i]);
            x[i] = op.lift(line.template element<typename Op::In>(0, i));
        }
        const auto each_element = [&](auto visit) {
#pragma unroll
            for (int i = 0; i < LENGTH; ++i) visit(x[i]);
        };
        typename Op::Partial whole;
        if (op.try_to_fold(each_element, whole)) {
            Total running = op.neutral();
            each_element([&](Total& own) { own = running = op.combine(running, own); });
        } else {
            auto running = op.identity();
            each_element([&](Total& own) { own = op.unguard(running = op.merge(running, op.guard(own))); });
        }
#pragma unroll
        for (int i = 0; i < LENGTH; ++i) line.set(0, i, cast<typename Op::Out>(op.lower(x[i])));
    }
};

}  // namespace cuarray
