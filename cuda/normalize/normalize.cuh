// Softmax, its gradient and layer normalisation of lines that fit in shared memory: one read and one write.
#pragma once
#include "mailbox.cuh"
#include "normalize/declared.cuh"
#include "reduce/reducers.cuh"

namespace cuarray {

struct NormalizeParams { FIELDS(NormalizeParams); };

enum class Packing {
    ANY,
    WHOLE,   // whole and aligned, along the line
    ACROSS,  // whole and aligned, with an element from each of V neighbouring lines; the walk counts packs
};

// A value for the line of each lane of a pack.
template <class R, int LINES> struct Values {
    R of[LINES];

    CUARRAY_INLINE R operator[](int e) const { return of[e % LINES]; }
    template <class Value> CUARRAY_INLINE static Values from(Value value) {
        Values all;
#pragma unroll
        for (int e = 0; e < LINES; ++e) all.of[e] = value(e);
        return all;
    }
};

// Takes a value from each block of a cluster. Each merge has its own, and a layer's doubtful line takes the most.
struct alignas(16) Exchange {
    static constexpr int COUNT = 5;
    Pack values[LINE_BLOCKS];
    Mailbox mailbox;
};
static_assert(Exchange::COUNT * sizeof(Exchange) <= EXCHANGE_BYTES);

// One thread's packs, interleaved with those of the other lanes. No other thread touches them.
// The lanes of a line lie in BLOCKS blocks.
template <class T, Packing PACKING, int BLOCKS = 1> struct Share {
    static constexpr bool PLAIN = PACKING != Packing::ANY, ACROSS = PACKING == Packing::ACROSS;
    using R = Wide<T>;
    static constexpr int W = sizeof(T), V = 16 / W, LINES = ACROSS ? V : 1;
    const NormalizeParams& p;
    char* at[4];
    i32 length;
    // The line's first element.
    T first;
    mutable u32 exchanges = 0;

    // Positions outside the line get `padding`.
    CUARRAY_INLINE Share(const NormalizeParams& p, R padding) : p(p) {
        const u32 item = blockIdx.x / BLOCKS * items() + (ACROSS ? threadIdx.x & (items() - 1) : threadIdx.x >> p.lane_bits);
        length = item < p.walk.count ? p.line.length : 0;
        p.walk.locate(lesser(item, p.walk.count - 1), at);
        if constexpr (BLOCKS > 1) {
            if (threadIdx.x < Exchange::COUNT) exchange(threadIdx.x).mailbox.open();
            announce_mailboxes();
        }
        p.lookahead.fetch();
        // A layer's gain and bias are needed last, and with few lines nothing would hide their way from memory.
        if (PACKING == Packing::WHOLE && blockIdx.x < BLOCKS && at[3]) {
            each_pack([&](char*, Span<W, V> span) { prefetch(address(2, span)), prefetch(address(3, span)); });
        }
        wait_for_turn();
        each_pack([&](char* kept, Span<W, V> span) {
            const char* from = address(1, span);
            if (PLAIN || (span.count == V && stride(1) == W && is_aligned<16>(from))) return start_copy(kept, from);
            const Pack pack = read(1, span);
            Pack padded{};
#pragma unroll
            for (int e = 0; e < V; ++e) put(padded, e, e < span.count ? get<T>(pack, e) : cast<T>(padding));
            store<16>(kept, padded);
        });
        first = *reinterpret_cast<const T*>(at[1]);
        finish_copies();
    }

    CUARRAY_INLINE static char* shared_memory() {
        extern __shared__ __align__(16) char shared[];
        return shared;
    }

    CUARRAY_INLINE static Exchange& exchange(u32 number) { return reinterpret_cast<Exchange*>(shared_memory())[number]; }
    // The block's positions of the walk.
    CUARRAY_INLINE u32 items() const { return blockDim.x >> p.lane_bits; }
    // Between the lanes of a pack.
    CUARRAY_INLINE i64 stride(int operand) const { return PLAIN ? W : p.line.stride[operand]; }
    CUARRAY_INLINE char* address(int operand, Span<W, V> span) const { return at[operand] + span.first * (ACROSS ? p.line.stride[operand] : stride(operand)); }

    template <class Visit> CUARRAY_INLINE void each_pack(Visit visit) const {
        constexpr int STEP = V / LINES;
        const char* line = !PLAIN && stride(0) == W ? at[0] : nullptr;
        const i32 end = length == 0 ? 0 : length + reinterpret_cast<u64>(line) / W % V;
        const i32 lane = ACROSS ? (threadIdx.x << p.lane_bits) / THREADS : threadIdx.x & ((1 << p.lane_bits) - 1);
        const i32 begin = (lane + blockIdx.x % BLOCKS * blockDim.x) * STEP, step = BLOCKS * STEP << p.lane_bits;
        char* kept = shared_memory() + (BLOCKS > 1 ? EXCHANGE_BYTES : 0) + threadIdx.x * 16;
#pragma unroll 1
        for (i32 position = begin; position < end; position += step, kept += blockDim.x * 16) {
            Span<W, V> span(position, line, length);
            if (PLAIN) span.first = position, span.count = V;
            visit(kept, span);
        }
    }

    CUARRAY_INLINE Pack read(int operand, Span<W, V> span) const {
        const char* from = address(operand, span);
        if (PLAIN) return load<16>(from);
        // In short lines most warps meet an end, so those are not left to the slow way of `load_run`.
        const Room room{span.first, length - span.first};
        const bool is_near_an_end = W < 4 && (room.before < V || room.ahead < 2 * V);
        if (stride(operand) != W || is_near_an_end) return gather<W, V>(from, stride(operand), span.count);
        return load_run<W, V>(from, W, Known<UNIT>{}, room);
    }

    template <class Merge> CUARRAY_INLINE static auto by_line(Merge merge) {
        return [=](auto a, auto b) { return a.from([&](int e) { return merge(a[e], b[e]); }); };
    }

    // Merges over this thread's packs the terms that `terms_of(kept, span, terms)` gives for each.
    template <class Term, class Terms, class Merge>
    CUARRAY_INLINE auto over_share(Term identity, Merge merge, Terms terms_of) const {
        auto total = Values<Term, LINES>::from([&](int) { return identity; });
        each_pack([&](char* kept, Span<W, V> span) {
            Term terms[V];
            terms_of(kept, span, terms);
            const auto of_pack = total.from([&](int e) { return merge_pairwise<V / LINES>(terms + e, merge); });
            total = by_line(merge)(total, of_pack);
        });
        return total;
    }

    // Merges the values of the threads that share each line.
    template <class Own, class Merge> CUARRAY_INLINE Own over_threads(Own own, Merge merge) const {
        if constexpr (ACROSS) return merge_apart(own, items(), by_line(merge));
        else return over_blocks(merge_neighbours(own, 1 << p.lane_bits, by_line(merge)), by_line(merge));
    }

    template <class Own, class Merge> CUARRAY_INLINE Own over_blocks(Own own, Merge merge) const {
        if constexpr (BLOCKS > 1) {
            Mailbox& mailbox = exchange(exchanges).mailbox;
            Own* of_block = reinterpret_cast<Own*>(exchange(exchanges).values);
            if (exchanges++ == 0) wait_for_mailboxes();
            if (threadIdx.x == 0) mailbox.expect(BLOCKS * sizeof(Own));
            if (threadIdx.x < BLOCKS) mailbox.send(threadIdx.x, &of_block[blockIdx.x % BLOCKS], own);
            mailbox.wait();
            own = merge_pairwise<BLOCKS>(of_block, merge);
        }
        return own;
    }

    template <class Term, class Terms, class Merge>
    CUARRAY_INLINE auto merged(Term identity, Merge merge, Terms terms_of) const {
        return over_threads(over_share(identity, merge, terms_of), merge);
    }

    // A pack's terms from `term(lane, element, is inside the line)`; `keeps` replaces each element with its term.
    template <class Term> CUARRAY_INLINE static auto each_element(bool keeps, Term term) {
        return [=](char* kept, Span<W, V> span, R* terms) {
            const Pack pack = load<16>(kept);
            Pack replaced{};
#pragma unroll
            for (int e = 0; e < V; ++e) {
                terms[e] = term(e, wide(get<T>(pack, e)), e < span.count);
                put(replaced, e, cast<T>(terms[e]));
            }
            if (keeps) store<16>(kept, replaced);
        };
    }

    template <class Term, class Merge>
    CUARRAY_INLINE auto over_line(R identity, Merge merge, bool keeps, Term term) const {
        return merged(identity, merge, each_element(keeps, term));
    }

    // `value` gets a lane's number and its element.
    template <class Value> CUARRAY_INLINE void write(const char* kept, Span<W, V> span, Value value) const {
        const Pack pack = load<16>(kept);
        Pack results{};
#pragma unroll
        for (int e = 0; e < V; ++e) put(results, e, cast<T>(value(e, wide(get<T>(pack, e)))));
        if (PLAIN) store<16>(address(0, span), results);
        else store_run<W, V>(address(0, span), stride(0), span.count, results);
    }
};

// The sum leaves out the largest element's weight of 1, which would round away a small sum and with it the logarithm.
template <class T, Packing PACKING, int BLOCKS, class ByLine>
CUARRAY_INLINE void write_log_softmax(const Share<T, PACKING, BLOCKS>& s, ByLine largest) {
    using R = Wide<T>;
    const auto weight = [&](int e, R x) { return reducers::weight<T>(x - largest[e]); };
    // Each thread holds back the largest element that it has seen.
    auto held = ByLine::from([](int) { return -infinity<R>(); });
    const auto rest = s.over_share(R(0), Plus{}, s.each_element(false, [&](int e, R x, bool) {
        const R smaller = fmin(held[e], x);
        held.of[e % s.LINES] = fmax(held[e], x);
        return weight(e, smaller);
    }));
    // A set sign bit stands for the weight that is left out.
    const auto own = ByLine::from([&](int e) {
        return held[e] == largest[e] ? -rest[e] : rest[e] + weight(e, held[e]);
    });
    const auto others = s.over_threads(own, [](R a, R b) {
        const R sum = fabs(a) + fabs(b);
        return signbit(a) && signbit(b) ? -1 - sum : signbit(a) || signbit(b) ? -sum : sum;
    });
    // An infinite element leaves its whole line undefined.
    const auto logarithm = ByLine::from([&](int e) { return log1p(fabs(others[e])) + (largest[e] - largest[e]); });
    s.each_pack([&](char* kept, auto span) {
        s.write(kept, span, [&](int e, R x) { return x - largest[e] - logarithm[e]; });
    });
}

template <class T, Packing PACKING, int BLOCKS = 1> CUARRAY_INLINE void softmax_of(const NormalizeParams& p) {
    using R = Wide<T>;
    using Largest = reducers::Extreme<T>;
    const Share<T, PACKING, BLOCKS> s(p, Largest::identity());
    const auto largest = s.over_line(Largest::identity(), reducers::Merge<Largest>{}, false, [](int, R x, bool) { return x; });
    if (p.variant == LOGARITHM) return write_log_softmax(s, largest);
    const auto weight = [&](int e, R x, bool) { return reducers::weight<T>(x - largest[e]); };
    // A half has too few bits to keep its weight in.
    const auto total = s.over_line(0, Plus{}, !is_half<T>, weight);
    const auto scale = total.from([&](int e) { return 1 / total[e]; });
    s.each_pack([&](char* kept, auto span) {
        s.write(kept, span, [&](int e, R x) { return (is_half<T> ? weight(e, x, true) : x) * scale[e]; });
    });
}

template <class T, Packing PACKING, int BLOCKS = 1> CUARRAY_INLINE void softmax_grad_of(const NormalizeParams& p) {
    using R = Wide<T>;
    // The upstream gradient is divided by this, so that its distance from its expected value cannot overflow.
    constexpr R HEADROOM = is_same<T, f16> ? 1 : 4;
    const Share<T, PACKING, BLOCKS> s(p, 0);
    const auto lowered = [](const Pack& upstream, int e) { return wide(get<T>(upstream, e)) * (1 / HEADROOM); };
    const auto expected = s.merged(R(0), Plus{}, [&](char* kept, auto span, R* terms) {
        const Pack y = load<16>(kept), upstream = s.read(2, span);
#pragma unroll
        for (int e = 0; e < s.V; ++e) terms[e] = e < span.count ? wide(get<T>(y, e)) * lowered(upstream, e) : 0;
    });
    s.each_pack([&](char* kept, auto span) {
        const Pack upstream = s.read(2, span);
        s.write(kept, span, [&](int e, R y) { return y * HEADROOM * (lowered(upstream, e) - expected[e]); });
    });
}

// Of a line that is multiplied by `scale`. The mean is `pivot + offset`.
template <class R> struct Moments {
    R scale, pivot, offset, variance;

    CUARRAY_INLINE R centred(R x) const { return fma(x, scale, -pivot) - offset; }
};

// The corrected two-pass algorithm. Measuring from the first element makes the pivot the float nearest to the mean
// where the data is far from zero, so that the correction is no larger than the variance.
template <class T, Packing PACKING, int BLOCKS>
CUARRAY_INLINE auto moments_of(const Share<T, PACKING, BLOCKS>& s, Wide<T> scale) {
    using R = Wide<T>;
    const R share = 1 / R(s.length);
    R pivot = wide(s.first) * scale;
    const auto shifted = [&](int, R x, bool is_inside) { return is_inside ? fma(x, scale, -pivot) : 0; };
    pivot += s.over_line(0, Plus{}, false, shifted)[0] * share;
    // The sum is `re`, and the sum of squares `im`.
    const auto sums = s.merged(Complex<R>{}, Plus{}, [&](char* kept, auto span, Complex<R>* terms) {
        const Pack pack = load<16>(kept);
#pragma unroll
        for (int e = 0; e < s.V; ++e) {
            const R gap = shifted(e, wide(get<T>(pack, e)), e < span.count);
            terms[e] = {gap, gap * gap};
        }
    })[0];
    const R offset = sums.re * share;
    return Moments<R>{scale, pivot, offset, fma(-offset, sums.re, sums.im) * share};
}

template <class T, Packing PACKING, int BLOCKS = 1> CUARRAY_INLINE void layer_norm_of(const NormalizeParams& p) {
    using R = Wide<T>;
    const Share<T, PACKING, BLOCKS> s(p, 0);
    Moments<R> moments = moments_of(s, R(1));
    R padded = moments.variance + R(p.epsilon);

    // Squares may have overflowed or vanished. The threads that merge together must all take this branch.
    const R least = power_of_two<R>(-3 * EXPONENT_STEP<R>);
    const bool is_doubtful = s.length > 0 && !(moments.variance >= least && ops::is_finite(padded));
    if (p.lane_bits > 5 ? __syncthreads_or(is_doubtful) : __any_sync(~0u, is_doubtful)) {
        const auto larger = [](R a, R b) { return fmax(a, b); };
        const R largest = s.over_line(0, larger, false, [](int, R x, bool) { return fabs(x); })[0];
        // The scale must not make epsilon overflow.
        const R size = fmax(largest, R(sqrt(p.epsilon)) * power_of_two<R>(-EXPONENT_STEP<R>));
        const R scale = is_doubtful ? scale_for(size) : 1;
        moments = moments_of(s, scale);
        padded = moments.variance + R(p.epsilon * scale * scale);
        // A constant line's epsilon may have vanished.
        if (padded == 0 && p.epsilon > 0) padded = 1;
    }
    const R factor = 1 / sqrt(padded);
    s.each_pack([&](char* kept, auto span) {
        const Pack gain = s.read(2, span), bias = s.read(3, span);
        s.write(kept, span, [&](int e, R x) {
            return fma(moments.centred(x) * factor, wide(get<T>(gain, e)), wide(get<T>(bias, e)));
        });
    });
}

template <class T> CUARRAY_INLINE void softmax(const NormalizeParams& p) { p.is_plain ? softmax_of<T, Packing::WHOLE>(p) : softmax_of<T, Packing::ANY>(p); }
template <class T> CUARRAY_INLINE void softmax_grad(const NormalizeParams& p) { p.is_plain ? softmax_grad_of<T, Packing::WHOLE>(p) : softmax_grad_of<T, Packing::ANY>(p); }
template <class T> CUARRAY_INLINE void layer_norm(const NormalizeParams& p) { p.is_plain ? layer_norm_of<T, Packing::WHOLE>(p) : layer_norm_of<T, Packing::ANY>(p); }

template <class T> CUARRAY_INLINE void softmax_across(const NormalizeParams& p) {
    p.variant == GRADIENT ? softmax_grad_of<T, Packing::ACROSS>(p) : softmax_of<T, Packing::ACROSS>(p);
}

// Only a few lines come here, so whole packs would save little.
template <class T> CUARRAY_INLINE void softmax_spread(const NormalizeParams& p) {
    constexpr Packing ANY = Packing::ANY;
    p.variant == GRADIENT ? softmax_grad_of<T, ANY, LINE_BLOCKS>(p) : softmax_of<T, ANY, LINE_BLOCKS>(p);
}

template <class T> CUARRAY_INLINE void layer_norm_spread(const NormalizeParams& p) {
    p.is_plain ? layer_norm_of<T, Packing::WHOLE, LINE_BLOCKS>(p) : layer_norm_of<T, Packing::ANY, LINE_BLOCKS>(p);
}

}  // namespace cuarray
