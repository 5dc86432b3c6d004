// The state of a cascade of recursive filters, and how samples and time change it.
#pragma once
#include "pack.cuh"

namespace cuarray {

// Each section is in the transposed direct form II.
template <int ORDER, int SECTIONS> struct Cascade {
    static constexpr int STATES = ORDER * SECTIONS;
    f64 state[STATES];

    // Takes a sample, and gives one.
    CUARRAY_INLINE f64 step(const f64* coefficients, f64 x) {
#pragma unroll
        for (int section = 0; section < SECTIONS; ++section) {
            const f64 *b = coefficients + section * (2 * ORDER + 1), *a = b + ORDER;
            f64* z = state + section * ORDER;
            const f64 y = fma(b[0], x, z[0]);
#pragma unroll
            for (int j = 1; j < ORDER; ++j) z[j - 1] = fma(-a[j], y, fma(b[j], x, z[j]));
            z[ORDER - 1] = fma(-a[ORDER], y, b[ORDER] * x);
            x = y;
        }
        return x;
    }

    CUARRAY_INLINE Cascade operator+(Cascade other) const {
#pragma unroll
        for (int i = 0; i < STATES; ++i) other.state[i] += state[i];
        return other;
    }

    // Row-major, and read two elements at a time.
    struct Matrix {
        alignas(16) char pairs[(STATES * STATES + 1) / 2][16];

        // No section depends on a later one, so those elements are zero.
        CUARRAY_INLINE Cascade operator*(const Cascade& from) const {
            Cascade to{};
#pragma unroll
            for (int i = 0; i < STATES; ++i) {
#pragma unroll
                for (int j = 0; j < (i / ORDER + 1) * ORDER; ++j) {
                    const f64 element = get<f64>(load<16>(pairs[(i * STATES + j) / 2]), (i * STATES + j) % 2);
                    to.state[i] = fma(element, from.state[j], to.state[i]);
                }
            }
            return to;
        }
    };
};

// States are scanned in a balanced basis, which src/primitives/recurrence/basis.rs explains.
template <class State> struct Matrices {
    using Matrix = typename State::Matrix;
    // The change to that basis, the change back, and in that basis what 1, 2, 4... runs of zeros do to a state.
    const Matrix* all;

    CUARRAY_INLINE State to_balanced(const State& state) const { return all[0] * state; }
    CUARRAY_INLINE State from_balanced(const State& state) const { return all[1] * state; }
    // After 2^level runs of zeros.
    CUARRAY_INLINE State after(const State& state, u32 level) const { return all[2 + level] * state; }

    // After `count` times as many.
    CUARRAY_INLINE State after_many(State state, u32 level, u32 count) const {
#pragma unroll 1
        for (; count != 0; count >>= 1, ++level) {
            if (count & 1) state = after(state, level);
        }
        return state;
    }
};

}  // namespace cuarray
