// Factorisations of matrices that fit in shared memory, each by a team of threads; and the helpers of larger ones.
#pragma once
#include "solve/balance.cuh"
#include "matmul/sum.cuh"

namespace cuarray {

struct FactorParams { FIELDS(FactorParams); };

template <class T> struct Team {
    const FactorParams& p;
    const i32 size, width, pitch, down, across, count, member, row, column;
    bool is_active;
    char* at[4];
    T* memory;

    CUARRAY_INLINE Team(const FactorParams& p)
        : p(p), size(p.rows.length), width(p.width), pitch(width | 1), down(1 << p.row_bits), across(1 << p.column_bits), count(down * across),
          member(threadIdx.x & (count - 1)), row(member >> p.column_bits), column(member & (across - 1)) {
        extern __shared__ __align__(16) char shared[];
        const u32 team = threadIdx.x / count, item = blockIdx.x * (THREADS / count) + team;
        is_active = item < p.batch.count;
        p.batch.locate(lesser(item, p.batch.count - 1), at);
        memory = reinterpret_cast<T*>(shared) + team * p.team_size;
    }

    CUARRAY_INLINE T& operator()(i32 i, i32 j) const { return memory[i * pitch + j]; }
    CUARRAY_INLINE T& pivot(i32 i) const { return memory[size * pitch + i]; }
    CUARRAY_INLINE T& multiplier(i32 i) const { return pivot(size + i); }
    // The row that was at first where row i is.
    CUARRAY_INLINE i32& origin(i32 i) const { return reinterpret_cast<i32&>(pivot(2 * size + i)); }
    CUARRAY_INLINE Ledger& ledger() const { return reinterpret_cast<Ledger&>(pivot(3 * size)); }
    CUARRAY_INLINE Crew crew() const { return {member, count, 1}; }
    CUARRAY_INLINE T& global(int operand, i32 i, i32 j) const { return *reinterpret_cast<T*>(at[operand] + i * p.rows.stride[operand] + j * p.columns.stride[operand]); }
    CUARRAY_INLINE void report(bool fails) const { p.report->fail_if(fails && is_active, reinterpret_cast<i64>(at[3])); }

    template <class Visit> CUARRAY_INLINE void each(Visit visit) const {
        for (i32 j = column; j < width; j += across) {
#pragma unroll 4
            for (i32 i = row; i < size; i += down) visit(i, j);
        }
    }
};

template <class T> CUARRAY_INLINE void exchange(T& a, T& b) {
    const T first = a;
    a = b, b = first;
}

// The first row from `k` on whose element in column `k` is largest. Each warp of a team finds it for itself.
template <class T> CUARRAY_INLINE i32 pivot_row(const Team<T>& m, i32 k) {
    struct Best { Real<T> size; i32 row; } best{-1, k};
    const auto better = [](Best a, Best b) { return a.size > b.size || (a.size == b.size && a.row < b.row) ? a : b; };
    const i32 lanes = lesser(m.count, 32);
    for (i32 i = k + (m.member & (lanes - 1)); i < m.size; i += lanes) {
        const Complex<Real<T>> x = cast<Complex<Real<T>>>(m(i, k));
        best = better(best, {fmin(fabs(x.re) + fabs(x.im), infinity<Real<T>>()), i});
    }
    return merge_in_warp(best, 1, lanes, better).row;
}

// A product whose exponent is kept apart, so that it cannot overflow or underflow on the way.
template <class T> struct LongProduct {
    Choose<is_complex<T>, c64, f64> mantissa;
    i32 exponent;

    CUARRAY_INLINE LongProduct tamed() const {
        const i32 excess = is_wild(mantissa) ? exponent_of(mantissa) : 0;
        if (excess == 0 || excess == OFF_SCALE) return *this;
        return {times_two_to(mantissa, -excess), exponent + excess};
    }
    CUARRAY_INLINE LongProduct times(LongProduct other) const {
        return LongProduct{mantissa * other.mantissa, exponent + other.exponent}.tamed();
    }
};

// From the pivots, each negated if its row was exchanged, by `lanes` neighbours in a warp. `ledger` may be null.
template <class T, class Pivot>
CUARRAY_INLINE T determinant(i32 size, i32 lanes, Pivot pivot, bool is_singular, Ledger* ledger) {
    using Product = LongProduct<T>;
    using Mantissa = decltype(Product::mantissa);
    const bool is_finite = !ledger || ledger->is_finite(), is_scaled = ledger && ledger->is_scaled && is_finite;
    Product product{cast<Mantissa>(1), 0};
    for (i32 k = threadIdx.x & (lanes - 1); k < size; k += lanes) {
        const i32 taken = is_scaled ? ledger->row(k) + ledger->column(k) : 0;
        product = product.times(Product{cast<Mantissa>(pivot(k)), taken}.tamed());
    }
    product = merge_in_warp(product, 1, lanes, [](Product a, Product b) { return a.times(b); });
    if (!is_finite) return not_a_number<T>();
    return is_singular ? T{} : cast<T>(times_two_to(product.mantissa, product.exponent));
}

// Gaussian elimination with partial pivoting, of both sides together. An identity on the right has its columns
// exchanged along with its rows, so that it stays triangular and the steps can pass over its zeros.
// Returns whether a pivot was zero.
template <class T> CUARRAY_INLINE bool eliminate(const Team<T>& m) {
    const bool inverts = m.p.task == INVERT;
    bool is_singular = false;
    for (i32 i = m.member; i < m.size; i += m.count) m.origin(i) = i;
    for (i32 k = 0; k < m.size; ++k) {
        __syncthreads();
        const i32 best = pivot_row(m, k);
        const T pivot = m(best, k);
        is_singular |= pivot == T{};
        if (m.member == 0) {
            m.pivot(k) = m.p.task == DETERMINANT && best != k ? -pivot : pivot;
            exchange(m.origin(k), m.origin(best));
        }
        const i32 end = inverts ? m.size + k + 1 : m.width;
        // Column k is not exchanged, as others are still reading it.
        for (i32 i = k + 1 + m.member; i < m.size; i += m.count) m.multiplier(i) = is_singular ? T{} : -m(i == best ? k : i, k) / pivot;
        for (i32 j = k + 1 + m.member; j < end - inverts && best != k; j += m.count) exchange(m(k, j), m(best, j));
        __syncthreads();
        for (i32 j = k + 1 + m.column; j < end; j += m.across) {
            const T above = m(k, j);
#pragma unroll 4
            for (i32 i = k + 1 + m.row; i < m.size; i += m.down) m(i, j) = multiply_add(m.multiplier(i), above, m(i, j));
        }
    }
    return is_singular;
}

// Each step takes unknown k out of the rows above it, and the thread that finishes the next one divides it.
template <class T> CUARRAY_INLINE void substitute(const Team<T>& m) {
    const bool inverts = m.p.task == INVERT;
    const i32 end = inverts ? m.width : m.size + m.p.right_columns;
    for (i32 k = m.size; k > 0; --k) {
        __syncthreads();
        for (i32 j = m.size + m.column; j < m.width; j += m.across) {
            const T x = k < m.size ? m(k, j) : T{};
            for (i32 i = m.row; i < k && k < m.size; i += m.down) m(i, j) = multiply_add(-m(i, k), x, m(i, j));
            if (((k - 1) & (m.down - 1)) != m.row) continue;
            m(k - 1, j) = m(k - 1, j) / m.pivot(k - 1);
            if (m.is_active && j < end) m.global(0, k - 1, inverts ? m.origin(j - m.size) : j - m.size) = m(k - 1, j);
        }
    }
}

// Whether a triangle's column is near the others' span. Its distance from that is one over the length of the
// inverse's row of that number; and the same holds with rows and columns exchanged.
template <class T> CUARRAY_INLINE bool has_dependent_line(const Team<T>& m) {
    const bool of_rows = m.p.task == TRIANGLE_OF_ROWS;
    const i32 inverse = m.width - m.size;
    bool is_dependent = false;
    for (i32 line = m.member; line < m.size; line += m.count) {
        T squares{}, inverse_squares{};
        for (i32 k = 0; k < m.size; ++k) {
            const i32 i = of_rows ? line : k, j = of_rows ? k : line;
            squares = multiply_add(ops::conj(m(i, j)), m(i, j), squares);
            inverse_squares = multiply_add(ops::conj(m(j, inverse + i)), m(j, inverse + i), inverse_squares);
        }
        const Real<T> tolerance = m.p.tolerance;
        is_dependent |= !(cast<Real<T>>(squares) * cast<Real<T>>(inverse_squares) * tolerance * tolerance < 1);
    }
    return is_dependent;
}

// The columns are divided by their pivots' roots only as they are written.
template <class T> CUARRAY_INLINE void cholesky(const Team<T>& m) {
    const auto over = [](T x, Real<T> divisor) {
        if constexpr (is_complex<T>) return T{x.re / divisor, x.im / divisor};
        else return x / divisor;
    };
    bool is_indefinite = false;
    for (i32 k = 0; k < m.size; ++k) {
        __syncthreads();
        const Real<T> pivot = cast<Real<T>>(m(k, k));
        is_indefinite |= !(pivot > 0);
        for (i32 j = k + 1 + m.column; j < m.size; j += m.across) {
            const T multiplier = -over(ops::conj(m(j, k)), pivot);
            for (i32 i = j + m.row; i < m.size; i += m.down) m(i, j) = multiply_add(m(i, k), multiplier, m(i, j));
        }
    }
    m.report(is_indefinite);
    m.each([&](i32 i, i32 j) {
        const Real<T> root = sqrt(cast<Real<T>>(m(j, j)));
        if (m.is_active) m.global(0, i, j) = i < j ? T{} : i == j ? cast<T>(root) : over(m(i, j), root);
    });
}

template <class T> CUARRAY_INLINE void factor(const FactorParams& p) {
    const Team<T> m(p);
    const i32 given = m.size + p.right_columns;
    const bool is_triangle = p.task >= TRIANGLE_OF_COLUMNS;
    bool found_wild = false;
    wait_for_turn();
    m.each([&](i32 i, i32 j) {
        const T x = j < m.size ? m.global(1, i, j) : j < given ? m.global(2, i, j - m.size) : cast<T>(j - given == i);
        m(i, j) = x;
        found_wild |= (p.task != CHOLESKY || i == j) && is_wild(x);
    });
    const Matrix<T> a{&m(0, 0), m.pitch, 1, m.size, m.size}, b{&m(0, m.size), m.pitch, 1, m.size, given - m.size};
    const Scaling scaling = p.task == CHOLESKY ? Scaling::DIAGONAL : Scaling::ROWS_AND_COLUMNS;
    // A triangle comes of a system that is scaled already.
    const bool has_ledger = Balance<T>{a, b, scaling, m.ledger(), m.crew()}.run_if_any(found_wild && !is_triangle);

    if (p.task == CHOLESKY) {
        cholesky(m);
    } else {
        for (i32 i = m.member; i < m.size && is_triangle; i += m.count) m.pivot(i) = m(i, i);
        const bool is_singular = !is_triangle && eliminate(m);
        if (p.task == DETERMINANT) {
            const auto pivot = [&](i32 k) { return m.pivot(k); };
            Ledger* const ledger = has_ledger ? &m.ledger() : nullptr;
            const T result = determinant<T>(m.size, lesser(m.count, 32), pivot, is_singular, ledger);
            if (m.is_active && m.member == 0) m.global(0, 0, 0) = result;
            return;
        }
        substitute(m);
        if (is_triangle) __syncthreads();
        m.report(is_triangle ? has_dependent_line(m) : is_singular);
    }
    if (!has_ledger) return;
    __syncthreads();
    const i32 columns = p.task == SOLVE ? b.columns : m.size;
    const Matrix<T> result{&m.global(0, 0, 0), columns, 1, m.size, m.is_active ? columns : 0};
    const Undo undo = p.task == SOLVE ? Undo::SOLUTION : p.task == INVERT ? Undo::INVERSE : Undo::BY_ROW;
    const bool is_undefined = m.ledger().restore(result, undo, m.crew());
    m.report(is_undefined && p.task == CHOLESKY);
}

struct OriginParams { FIELDS(OriginParams); };

// Turns a library's pivots, which exchange row k with row `pivots[k] - 1` in turn, into a permutation.
CUARRAY_INLINE void find_origins(const OriginParams& p) {
    const i64 i = i64(blockIdx.x) * THREADS + threadIdx.x;
    wait_for_turn();
    if (i >= p.count) return;
    i32 row = i % p.size;
    const i32* pivots = p.pivots + (i - row);
#pragma unroll 16
    for (i32 k = row; k >= 0; --k) {
        const i32 other = pivots[k] - 1;
        row = row == k ? other : row == other ? k : row;
    }
    p.origins[i] = row;
}

template <class T> struct DeterminantParams { FIELDS(DeterminantParams); };

// The determinants of a batch that a library has factored, with a warp for each.
template <class T> CUARRAY_INLINE void determinants(const DeterminantParams<T>& p) {
    const i64 number = blockIdx.x;
    const Matrix<T> u = p.factors.number(number);
    const auto pivot = [&](i32 k) { return p.pivots[number * u.rows + k] == k + 1 ? u(k, k) : -u(k, k); };
    wait_for_turn();
    const T result = determinant<T>(u.rows, 32, pivot, p.statuses[number] != 0, &p.ledgers[number]);
    if (threadIdx.x == 0) p.results[number] = result;
}

}  // namespace cuarray
