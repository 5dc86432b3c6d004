// The operators of scans.
//
// A thread turns each element into a Total with `lift`, and joins its run of them with `combine`. Threads and blocks
// `merge` Partials, which for sums and products have a wider range: `guard` and `unguard` convert. A run or a Partial
// is *plain* if Totals have range enough for it.
#pragma once
#include "reduce/reducers.cuh"
#include "scan/look_back.cuh"

namespace cuarray::scans {

// What most operators have. Op derives from it, and hides what it does otherwise.
template <class Op, class T, class V> struct Basic {
    using In = T;
    using Out = T;
    using Total = V;
    using Partial = V;
    using Node = PlainNode<V>;
    // The elements that a thread takes. A block waits for its look-back, so it should have many.
    static constexpr int MAX_RUN = 128 / sizeof(V);
    static constexpr bool COMMUTES = true, HAS_INDEX = false;
    const ReduceOptions& options;
    const Pack& given_identity;

    CUARRAY_INLINE V lift(T x) const { return cast<V>(x); }
    CUARRAY_INLINE V placed(V x, i64) const { return x; }
    CUARRAY_INLINE V lower(V x) const { return x; }

    CUARRAY_INLINE const Op& op() const { return *static_cast<const Op*>(this); }
    CUARRAY_INLINE V identity() const { return op().neutral(); }
    CUARRAY_INLINE V merge(V a, V b) const { return op().combine(a, b); }
    CUARRAY_INLINE V guard(V x) const { return x; }
    CUARRAY_INLINE V unguard(V x) const { return x; }
    CUARRAY_INLINE bool is_plain(V) const { return true; }

    // Returns whether the run is plain, and if so sets its total. `each` visits its elements.
    template <class Each, class Partial> CUARRAY_INLINE bool try_to_fold(Each each, Partial& total) const {
        V plain = op().neutral();
        each([&](V x) { plain = op().combine(plain, x); });
        return op().is_plain(total = op().guard(plain));
    }
};

// This takes no more room than a plain sum: it has the shrunk sum only where the plain one is not finite.
template <class Total> struct SumNode {
    static constexpr int WORDS = sizeof(Total) / 4;
    u32 bits[WORDS], states[WORDS];

    CUARRAY_INLINE static SumNode of(Guarded<Total> sum) {
        const auto choose = [](auto own, auto shrunk) { return ops::is_finite(own) ? own : shrunk; };
        const Total kept = by_parts(choose, sum.plain, sum.shrunk);
        SumNode node;
        u32 plain_bits[WORDS];
        memcpy(plain_bits, &sum.plain, sizeof(Total));
        memcpy(node.bits, &kept, sizeof(Total));
#pragma unroll
        for (int i = 0; i < WORDS; ++i) node.states[i] = node.bits[i] == plain_bits[i] ? PLAIN_WORD : SHRUNK_WORD;
        return node;
    }

    CUARRAY_INLINE Guarded<Total> partial() const {
        Total plain, kept;
        memcpy(&kept, bits, sizeof(Total));
        // All ones make a NaN.
        u32 plain_bits[WORDS];
#pragma unroll
        for (int i = 0; i < WORDS; ++i) plain_bits[i] = states[i] == PLAIN_WORD ? bits[i] : ~0u;
        memcpy(&plain, plain_bits, sizeof(Total));
        const auto shrunk = [](auto own, auto other) { return ops::is_finite(own) ? own * SHRINK : other; };
        return {plain, by_parts(shrunk, plain, kept)};
    }
};

template <class T, class V = reducers::Total<T>> struct Sum : Basic<Sum<T>, T, V> {
    using Out = typename reducers::Sum<T>::Out;
    using Partial = typename reducers::Sum<T>::Partial;
    using Node = Choose<reducers::Sum<T>::WRAPS, PlainNode<u64>, SumNode<V>>;
    // A run is added up from left to right, so a longer one would be less accurate.
    static constexpr int MAX_RUN = sizeof(V) == 16 ? 8 : 16;

    CUARRAY_INLINE V neutral() const { return {}; }
    CUARRAY_INLINE V combine(V a, V b) const { return a + b; }
    CUARRAY_INLINE Partial identity() const { return {}; }
    CUARRAY_INLINE Partial merge(Partial a, Partial b) const { return a + b; }
    CUARRAY_INLINE Partial guard(V x) const { return guarded(x); }
    CUARRAY_INLINE V unguard(Partial x) const { return unguarded(x); }
    CUARRAY_INLINE bool is_plain(Partial x) const { return !has_overflowed(x); }
};

// The exponent travels in the first two states, above a bit that keeps them from being zero.
template <class Partial> struct ProductNode : PlainNode<decltype(Partial::fraction)> {
    using Fraction = PlainNode<decltype(Partial::fraction)>;

    CUARRAY_INLINE static ProductNode of(Partial x) {
        ProductNode node{Fraction::of(x.fraction)};
        node.states[0] = u32(x.exponent) << 1 | 1, node.states[1] = u32(x.exponent >> 31) << 1 | 1;
        return node;
    }

    CUARRAY_INLINE Partial partial() const {
        return {Fraction::partial(), (i32(this->states[1]) >> 1) * (1ll << 31) + (this->states[0] >> 1)};
    }
};

// Partials are in f64. Products of f32 near 1 round down more often than up, and millions of runs would add that up.
template <class T, class V = reducers::Total<T>> struct Product : Basic<Product<T>, T, V> {
    using Precise = Choose<is_complex<V>, c64, f64>;
    using Reducer = reducers::Product<Precise>;
    using Partial = typename Reducer::Partial;
    using Node = ProductNode<Partial>;

    CUARRAY_INLINE V neutral() const { return cast<V>(1); }
    CUARRAY_INLINE V combine(V a, V b) const { return a * b; }
    CUARRAY_INLINE Partial identity() const { return Reducer::identity(); }

    // A branch here would lengthen the chain of merges that a long scan waits for. So a fraction that comes from f32 is
    // kept within 2^±256, where no product of two leaves the range, by moving 512 of its exponent at a time.
    CUARRAY_INLINE Partial merge(Partial a, Partial b) const {
        if constexpr (is_same<V, f32>) {
            constexpr i32 EXPONENT_UNIT = 1 << 20, LEAST_KEPT = 1023 - 255, SPECIAL = 0x7ff;
            const f64 fraction = a.fraction * b.fraction;
            const i32 high = __double2hiint(fraction), biased = high >> 20 & SPECIAL;
            const i32 excess = u32(biased - 1) < SPECIAL - 1 ? (biased - LEAST_KEPT) & -512 : 0;
            const f64 kept = __hiloint2double(high - excess * EXPONENT_UNIT, __double2loint(fraction));
            return {kept, a.exponent + b.exponent + excess};
        } else {
            return Reducer::merge(a, b);
        }
    }

    CUARRAY_INLINE Partial guard(V x) const { return {cast<Precise>(x), 0}; }
    CUARRAY_INLINE V unguard(Partial x) const { return cast<V>(Reducer::finish(x, this->options)); }
    CUARRAY_INLINE bool is_plain(Partial x) const { return x.exponent == 0 && is_in_range(cast<V>(x.fraction)); }

    // A product can come back into range, so each is looked at.
    template <class Each> CUARRAY_INLINE bool try_to_fold(Each each, Partial& total) const {
        V plain = neutral();
        bool is_plain = true;
        total = identity();
        each([&](V x) {
            is_plain &= is_in_range(plain = plain * x);
            total.fraction = total.fraction * cast<Precise>(x);
        });
        return is_plain;
    }
};

template <class T> struct Product<T, u64> : Basic<Product<T>, T, u64> {
    using Out = u64;

    CUARRAY_INLINE u64 neutral() const { return 1; }
    CUARRAY_INLINE u64 combine(u64 a, u64 b) const { return a * b; }
};

// T is bool, unsigned or a float. The options turn the largest into the smallest.
template <class T, class V = typename reducers::Extreme<T>::Partial> struct Extreme : Basic<Extreme<T>, T, V> {
    using Reducer = reducers::Extreme<T>;

    CUARRAY_INLINE V neutral() const { return Reducer::identity(); }
    CUARRAY_INLINE V combine(V a, V b) const { return Reducer::merge(a, b); }
    CUARRAY_INLINE V lift(T x) const { return Reducer::flipped(wide(x), this->options); }
    CUARRAY_INLINE V lower(V x) const { return Reducer::flipped(x, this->options); }
};

// The index is as wide as the value, so the planner widens the values of longer lines.
template <class Value> struct alignas(2 * sizeof(Value)) Indexed {
    Value value;
    Wrapping<Value> index;
};

template <class T, class Value = typename reducers::Extreme<T>::Partial, class V = Indexed<Value>>
struct ArgExtreme : Basic<ArgExtreme<T>, T, V> {
    using Reducer = reducers::Extreme<T>;
    static constexpr bool HAS_INDEX = true;

    CUARRAY_INLINE V neutral() const { return {Reducer::identity(), ~Wrapping<Value>(0)}; }
    CUARRAY_INLINE V lift(T x) const { return {Reducer::flipped(wide(x), this->options), 0}; }
    CUARRAY_INLINE V placed(V x, i64 position) const { return {x.value, Wrapping<Value>(position)}; }
    CUARRAY_INLINE Value lower(V x) const { return Reducer::flipped(x.value, this->options); }

    CUARRAY_INLINE V combine(V a, V b) const {
        const auto beats = [](Value x, Value y) { return !(x <= y) & (y == y); };
        return beats(b.value, a.value) | (!beats(a.value, b.value) & (b.index < a.index)) ? b : a;
    }
};

// A user's operator, as `Function::of`. Narrow elements travel in a word.
template <class T, class Function, class V = Choose<sizeof(T) < 4, u32, T>>
struct Custom : Basic<Custom<T, Function>, T, V> {
    static constexpr bool COMMUTES = false;

    CUARRAY_INLINE V neutral() const { return lift(get<T>(this->given_identity, 0)); }
    CUARRAY_INLINE V combine(V a, V b) const { return lift(Function::of(lower(a), lower(b))); }
    CUARRAY_INLINE V lift(T x) const { return converted<V>(x); }
    CUARRAY_INLINE T lower(V x) const { return converted<T>(x); }

    template <class To, class From> CUARRAY_INLINE static To converted(From x) {
        Pack bits{};
        put(bits, 0, x);
        return get<To>(bits, 0);
    }
};

}  // namespace cuarray::scans
