// What the kernels of attention share: where a head lies, which keys a query sees, and a softmax taken piece by piece.
#pragma once
#include "attention/declared.cuh"
#include "collective.cuh"
#include "report.cuh"

namespace cuarray {

struct Heads { FIELDS(Heads); };
struct AttentionParams { FIELDS(AttentionParams); };

// The most negative finite number.
template <class R> CUARRAY_INLINE R lowest() {
    if constexpr (is_same<R, f32>) return -0x1.fffffep127f;
    else return -0x1.fffffffffffffp1023;
}

template <class T> CUARRAY_INLINE Wide<T> load_wide(const char* at) { return wide(*reinterpret_cast<const T*>(at)); }

// One head of the queries of one sequence.
struct Head {
    const AttentionParams& p;
    u32 batch, own, of_keys;
    // The keys that are in use.
    i32 length;

    // `number` counts the heads of all sequences.
    CUARRAY_INLINE Head(const AttentionParams& p, u32 number)
        : p(p), batch(number / p.head_count), own(number % p.head_count), of_keys(own / p.group), length(p.key_count) {}

    // One that is out of range is reported, and taken as zero.
    CUARRAY_INLINE void read_length() {
        if (!p.lengths) return;
        const i64 given = *reinterpret_cast<const i64*>(p.lengths + batch * p.length_stride);
        const bool is_valid = u64(given) <= u64(p.key_count);
        p.report->fail_if(!is_valid && threadIdx.x == 0, given);
        length = is_valid ? given : 0;
    }

    CUARRAY_INLINE char* row(const Heads& array, u32 head, i32 index) const {
        return array.start + batch * array.batch + head * array.head + index * array.row;
    }

    CUARRAY_INLINE char* output(i32 index) const { return row(p.output, own, index); }
    CUARRAY_INLINE const char* query(i32 index) const { return row(p.queries, own, index); }
    CUARRAY_INLINE const char* key(i32 index) const { return row(p.keys, of_keys, index); }
    CUARRAY_INLINE const char* value(i32 index) const { return row(p.values, of_keys, index); }
    CUARRAY_INLINE bool has_masks() const { return p.mask.start || p.bias.start; }

    // A query sees no key from this one on, which may be negative. Tiles overshoot, so any query past the last is that.
    CUARRAY_INLINE i32 end(i32 query) const { return length - (p.is_causal ? max(p.query_count - 1 - query, 0) : 0); }

    // What is added to a score: the bias, or minus infinity if the key is hidden.
    template <class T> CUARRAY_INLINE Wide<T> addend(i32 query, i32 key) const {
        using R = Wide<T>;
        const bool is_inside = key < end(query);
        query = min(query, p.query_count - 1);
        bool is_seen = is_inside;
        R bias = 0;
        if (is_inside && p.mask.start) is_seen = row(p.mask, own, query)[key * p.mask.column];
        if (is_inside && p.bias.start) bias = load_wide<T>(row(p.bias, own, query) + key * p.bias.column);
        return is_seen ? bias : -infinity<R>();
    }
};

// One of `count` tiles of `height` queries. A head's tiles are neighbours, to share its keys in the cache. Causal ones
// differ in their work, so there the longest of all heads start first.
struct QueryTile {
    u32 head;
    i32 top;

    CUARRAY_INLINE QueryTile(const AttentionParams& p, u32 number, u32 count, u32 height) {
        const u32 each = (p.query_count + height - 1) / height, heads = count / each;
        head = p.is_causal ? number % heads : number / each;
        top = (p.is_causal ? each - 1 - number / heads : number % each) * height;
    }
};

template <class R> CUARRAY_INLINE bool hides(R addend) { return addend == -infinity<R>(); }

struct Larger {
    template <class R> CUARRAY_INLINE R operator()(R a, R b) const { return fmax(a, b); }
};

// Merges the values of each run of COUNT threads of a warp. Unlike `merge_in_warp`, several of these overlap.
template <int COUNT, class R, class Merge> CUARRAY_INLINE R merge_run(R value, Merge merge) {
#pragma unroll
    for (int apart = 1; apart < COUNT; apart *= 2) value = merge(value, __shfl_xor_sync(~0u, value, apart));
    return value;
}

// A query's softmax over the keys so far. Kernels keep the weighted mean of their values beside it, and not the sum,
// which could overflow.
template <class R> struct Softmax {
    // Of the scores, or minus infinity while every key has been hidden.
    R largest;
    // Of exp(score - largest).
    R total;

    CUARRAY_INLINE static Softmax empty() { return {-infinity<R>(), 0}; }
    CUARRAY_INLINE R origin() const { return fmax(largest, lowest<R>()); }
    CUARRAY_INLINE R inverse() const { return total == 0 ? 0 : 1 / total; }

    // Takes in N scores from each of SHARERS threads, and replaces them with their weights in the new mean. A hidden
    // key gets -0. Returns the weight of the old mean.
    template <int SHARERS, int N> CUARRAY_INLINE R include(R (&scores)[N], const R (&addends)[N]) {
        const R before = largest;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            scores[i] += addends[i];
            largest = hides(addends[i]) ? largest : fmax(origin(), scores[i]);
        }
        largest = merge_run<SHARERS>(largest, Larger{});
        R sum = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            scores[i] = exp(scores[i] - origin());
            sum += hides(addends[i]) ? 0 : scores[i];
        }
        const R kept = total * exp(before - origin());
        total = kept + merge_run<SHARERS>(sum, Plus{});
        const R factor = inverse();
#pragma unroll
        for (int i = 0; i < N; ++i) scores[i] = hides(addends[i]) ? R(-0.0) : scores[i] * factor;
        // A quotient is exactly one where nothing was added, so hidden keys do not wear the mean down.
        return total == 0 ? 0 : kept / total;
    }

    // Scores that have all overflowed to minus infinity have no softmax.
    CUARRAY_INLINE R finish(R mean) const { return total == 0 && largest > -infinity<R>() ? not_a_number<R>() : mean; }
};

// Adds a weighted value, unless its key is hidden: zero times a NaN would not be zero.
template <class R> CUARRAY_INLINE R add_unless_hidden(R weight, R value, R sum) {
    return weight == 0 && copysign(R(1), weight) < 0 ? sum : fma(weight, value, sum);
}

}  // namespace cuarray
