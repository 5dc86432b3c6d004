// GMRES's small problem of least squares, by the same steps as src/primitives/hessenberg/cpu.rs.
#pragma once
#include "complex.cuh"
#include "hessenberg/declared.cuh"
#include "walk.cuh"

namespace cuarray {

struct Givens {
    c64 cosine, sine;

    CUARRAY_INLINE void rotate(c64& upper, c64& lower) const {
        const c64 first = c64{cosine.re, -cosine.im} * upper + c64{sine.re, -sine.im} * lower;
        lower = cosine * lower - sine * upper, upper = first;
    }
};

struct Hessenberg {
    FIELDS(Hessenberg);

    CUARRAY_INLINE c64* column(u64 step) const { return reinterpret_cast<c64*>(triangle) + step * (step + 1) / 2; }
    CUARRAY_INLINE Givens& rotation(u32 step) const { return reinterpret_cast<Givens*>(rotations)[step]; }
    CUARRAY_INLINE c64& right(u32 row) const { return reinterpret_cast<c64*>(side)[row]; }
};
struct NextColumnParams { FIELDS(NextColumnParams); };
struct WeightsParams { FIELDS(WeightsParams); };

template <class T> CUARRAY_INLINE void hessenberg_take_column(const NextColumnParams& p) {
    __shared__ Givens rotations[THREADS];
    __shared__ c64 lowers[THREADS];
    const auto element = [&](u32 row) {
        return cast<c64>(reinterpret_cast<const T*>(p.part)[row]) +
               cast<c64>(reinterpret_cast<const T*>(p.other_part)[row]);
    };
    const bool leads = threadIdx.x == 0;
    c64* const column = p.problem.column(p.step);
    wait_for_turn();
    if (leads) *p.residual = not_a_number<f64>();
    if (!*p.is_wanted) return;

    // Each rotation needs the last one's result, so one thread applies them, and the others load for it.
    c64 last = element(0);
    for (u32 first = 0; first < p.step; first += THREADS) {
        const u32 count = lesser<u32>(p.step - first, THREADS), row = first + threadIdx.x;
        if (threadIdx.x < count) rotations[threadIdx.x] = p.problem.rotation(row), lowers[threadIdx.x] = element(row + 1);
        __syncthreads();
        for (u32 i = 0; leads && i < count; ++i) {
            c64 lower = lowers[i];
            rotations[i].rotate(last, lower);
            column[first + i] = last, last = lower;
        }
        __syncthreads();
    }
    if (!leads) return;
    const f64 below = *reinterpret_cast<const Real<T>*>(p.below), diagonal = hypot(hypot(last.re, last.im), below);
    if (!(diagonal > 0 && diagonal < infinity<f64>())) return;
    const Givens rotation{{last.re / diagonal, last.im / diagonal}, {below / diagonal, 0}};
    c64 rest{0, 0};
    rotation.rotate(p.problem.right(p.step), rest);
    column[p.step] = {diagonal, 0}, p.problem.rotation(p.step) = rotation, p.problem.right(p.step + 1) = rest;
    *p.problem.taken = p.step + 1, *p.residual = hypot(rest.re, rest.im);
}

template <class T> CUARRAY_INLINE void hessenberg_find_weights(const WeightsParams& p) {
    T* const weights = reinterpret_cast<T*>(p.weights);
    wait_for_turn();
    const u32 taken = *p.problem.taken;
    for (u32 step = taken + threadIdx.x; step < p.count; step += THREADS) weights[step] = T{};
    for (u32 step = taken; step-- > 0;) {
        const c64 *const column = p.problem.column(step), right = p.problem.right(step);
        const c64 weight{right.re / column[step].re, right.im / column[step].re};
        if (threadIdx.x == 0) weights[step] = cast<T>(weight);
        for (u32 row = threadIdx.x; row < step; row += THREADS) {
            p.problem.right(row) = p.problem.right(row) - column[row] * weight;
        }
        __syncthreads();
    }
}

}  // namespace cuarray
