// LU with partial pivoting, of dense column-major matrices that have no more rows than a block has threads.
//
// A block keeps a *strip* of columns in registers, a row to a thread. It applies each earlier strip as soon as that is
// finished, and then factors its own. No row moves: each thread only notes the *position* that its row would have.
#pragma once
#include "matmul/sum.cuh"
#include "solve/balance.cuh"

namespace cuarray {

struct StripParams { FIELDS(StripParams); };
template <class T> struct OrderParams { FIELDS(OrderParams); };

CUARRAY_INLINE u32 largest_in_warp(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0u, value);
#else
    return merge_in_warp(value, 1, WARP, [](u32 a, u32 b) { return max(a, b); });
#endif
}

// A row's claim to be the pivot's. As in LAPACK the largest element wins, and of equal ones the first.
struct alignas(16) Claim {
    // The bits of the element's size, and the complement of the position. All are zero for no claim.
    u32 high, low, earliness;

    template <class T> CUARRAY_INLINE static Claim of(T element, i32 position) {
        const auto z = cast<Complex<Real<T>>>(element);
        const Real<T> size = fmin(fabs(z.re) + fabs(z.im), infinity<Real<T>>());
        if constexpr (sizeof(size) == 4) return {__float_as_uint(size), 0, ~u32(position)};
        else return {u32(__double2hiint(size)), u32(__double2loint(size)), ~u32(position)};
    }

    // The position that wins in the warp.
    template <class T> CUARRAY_INLINE u32 winner() const {
        bool leads = high == largest_in_warp(high);
        if constexpr (sizeof(Real<T>) == 8) leads &= low == largest_in_warp(leads ? low : 0);
        return ~largest_in_warp(leads ? earliness : 0);
    }
};

// A complex quotient is slow, so a pivot that is far from the range's ends is inverted instead.
template <class T> CUARRAY_INLINE T multiplier_of(T element, T pivot) {
    if constexpr (is_complex<T>) {
        if (element == pivot) return {1, 0};
        if (!is_wild(pivot)) return element * (ops::conj(pivot) * (1 / (pivot.re * pivot.re + pivot.im * pivot.im)));
    }
    return element / pivot;
}

template <class T> struct Strip {
    static constexpr int WIDTH = STRIP_ROW_BYTES / sizeof(T);
    struct alignas(16) Row { T of[WIDTH]; };

    const StripParams& p;
    const i32 size, row;
    const u32 matrix, number;
    // Negative for a thread past the last row.
    i32 position;
    Row own;

    CUARRAY_INLINE Strip(const StripParams& p, u32 ticket)
        : p(p), size(p.size), row(threadIdx.x), matrix(ticket / p.strips), number(ticket % p.strips),
          position(row < size ? row : -1) {}

    CUARRAY_INLINE T& element(char* matrices, i32 column) const {
        return reinterpret_cast<T*>(matrices)[(i64(matrix) * size + column) * size + row];
    }
    CUARRAY_INLINE i32& position_after(u32 strip) const { return p.positions[(i64(matrix) * p.strips + strip) * size + row]; }
    CUARRAY_INLINE volatile i32& finished_strips() const { return p.counters[1 + matrix]; }

    CUARRAY_INLINE Row load(char* matrices, u32 strip) const {
        Row loaded;
#pragma unroll
        for (int j = 0; j < WIDTH; ++j) {
            const i32 column = strip * WIDTH + j;
            loaded.of[j] = row < size && column < size ? element(matrices, column) : T{};
        }
        return loaded;
    }

    // Returns how many are finished by then.
    CUARRAY_INLINE u32 wait_for(u32 strip) const {
        __shared__ u32 finished;
        if (row == 0) {
            while ((finished = finished_strips()) <= strip) {}
            __threadfence();
        }
        __syncthreads();
        return finished;
    }

    CUARRAY_INLINE void apply(u32 earlier) {
        __shared__ Row pivot_rows[WIDTH];
        const Row multipliers = load(p.unordered, earlier);
        if (row < size) position = position_after(earlier);
#pragma unroll
        for (int k = 0; k < WIDTH; ++k) {
            const i32 step = earlier * WIDTH + k;
            if (position == step) pivot_rows[k] = own;
            __syncthreads();
            if (position <= step) continue;
            const Row above = pivot_rows[k];
#pragma unroll
            for (int j = 0; j < WIDTH; ++j) own.of[j] = multiply_add(-multipliers.of[k], above.of[j], own.of[j]);
        }
    }

    // Finishes the first of the columns in registers, and moves the others down. Each warp offers its best row, so one
    // barrier is enough. Steps take turns with two sets of offers.
    CUARRAY_INLINE void eliminate(i32 step) {
        __shared__ Row offers[2][WARP];
        __shared__ Claim claims[2][WARP];
        const u32 warp = row / WARP, lane = row % WARP, set = step % 2;
        const Claim claim = position >= step ? Claim::of(own.of[0], position) : Claim{};
        if (~claim.earliness == claim.winner<T>() && (position >= step || lane == 0)) {
            claims[set][warp] = claim, offers[set][warp] = own;
        }
        __syncthreads();
        const Claim offered = lane < blockDim.x / WARP ? claims[set][lane] : Claim{};
        const i32 best = offered.winner<T>();
        const Row above = offers[set][__ffs(__ballot_sync(~0u, ~offered.earliness == best)) - 1];
        const bool is_singular = above.of[0] == T{};
        if (position == best) {
            p.pivots[i64(matrix) * size + step] = best + 1;
            if (is_singular || step == 0) p.statuses[matrix] = is_singular;
        }
        position = position == best ? step : position == step ? best : position;
        const bool is_below = position > step && !is_singular;
        const T first = is_below ? multiplier_of(own.of[0], above.of[0]) : own.of[0];
        if (row < size) element(p.unordered, step) = first;
#pragma unroll
        for (int j = 1; j < WIDTH; ++j) own.of[j - 1] = is_below ? multiply_add(-first, above.of[j], own.of[j]) : own.of[j];
    }

    CUARRAY_INLINE void publish() const {
        if (row < size) position_after(number) = position;
        __syncthreads();
        if (row == 0) __threadfence(), finished_strips() = number + 1;
    }
};

template <class T> CUARRAY_INLINE void factor_strips(const StripParams& p) {
    constexpr int WIDTH = Strip<T>::WIDTH;
    __shared__ u32 ticket;
    wait_for_turn();
    // With strips taken in the order in which blocks start, none waits for a block that is not running.
    if (threadIdx.x == 0) ticket = atomicAdd(p.counters, 1);
    __syncthreads();
    Strip<T> strip(p, ticket);
    strip.own = strip.load(p.matrices, strip.number);
#pragma unroll 1
    for (u32 earlier = 0, finished = 0; earlier < strip.number; ++earlier) {
        if (finished <= earlier) finished = strip.wait_for(earlier);
        strip.apply(earlier);
    }
#pragma unroll 1
    for (i32 step = strip.number * WIDTH, end = lesser(step + WIDTH, p.size); step < end; ++step) strip.eliminate(step);
    strip.publish();
}

// Moves each row to its last position, perhaps in place. A block takes some columns of one matrix.
template <class T> CUARRAY_INLINE void order_rows(const OrderParams<T>& p) {
    u32 matrix = blockIdx.x;
    const i32 row = threadIdx.x, left = p.groups.take_remainder(matrix) * ORDERED_COLUMNS;
    const i32 count = row < p.size ? p.columns - left : 0;
    const i64 corner = (i64(matrix) * p.columns + left) * p.size;
    wait_for_turn();
    const i32 position = count > 0 ? p.positions[matrix * p.batch_stride + row] : 0;
    T values[ORDERED_COLUMNS];
#pragma unroll
    for (int j = 0; j < ORDERED_COLUMNS; ++j) {
        if (j < count) values[j] = p.from[corner + j * p.size + row];
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < ORDERED_COLUMNS; ++j) {
        if (j < count) p.to[corner + j * p.size + position] = values[j];
    }
}

}  // namespace cuarray
