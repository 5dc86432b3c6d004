// Windows of any size and rank: a thread reads its own from global memory.
#pragma once
#include "window/border.cuh"

namespace cuarray {

struct WindowAxis { FIELDS(WindowAxis); };
struct DirectWindowParams { FIELDS(DirectWindowParams); };

namespace filters {

// The window of one output.
template <class T> struct OwnWindow {
    const DirectWindowParams& p;
    T* output;
    // The input where the windows' axes have index zero.
    const char* origin;
    i64 first[MAX_WINDOW_AXES];
    bool is_inside = true;

    CUARRAY_INLINE OwnWindow(const DirectWindowParams& p, u32 position) : p(p) {
        char* at[2 + MAX_WINDOW_AXES];
        p.walk.locate(position, at);
        output = reinterpret_cast<T*>(at[0]), origin = at[1];
#pragma unroll
        for (int a = 0; a < MAX_WINDOW_AXES; ++a) {
            first[a] = reinterpret_cast<i64>(at[2 + a]) - p.axes[a].before;
            is_inside &= first[a] >= 0 && first[a] + p.axes[a].size <= p.axes[a].length;
        }
    }

    // Visits the elements in row-major order.
    template <class Visit> CUARRAY_INLINE void for_each(Visit visit) const {
        if (is_inside) inside<0>(origin, visit);
        else bordered<0>(origin, false, visit);
    }

    template <int AXIS, class Visit> CUARRAY_INLINE void inside(const char* at, Visit& visit) const {
        if constexpr (AXIS == MAX_WINDOW_AXES) {
            visit(*reinterpret_cast<const T*>(at));
        } else {
            const WindowAxis& axis = p.axes[AXIS];
            at += first[AXIS] * axis.stride;
#pragma unroll(AXIS == MAX_WINDOW_AXES - 1 ? 4 : 1)
            for (i32 k = 0; k < axis.size; ++k, at += axis.stride) inside<AXIS + 1>(at, visit);
        }
    }

    template <int AXIS, class Visit> CUARRAY_INLINE void bordered(const char* at, bool is_filled, Visit& visit) const {
        if constexpr (AXIS == MAX_WINDOW_AXES) {
            visit(is_filled ? get<T>(p.fill, 0) : *reinterpret_cast<const T*>(at));
        } else {
            const WindowAxis& axis = p.axes[AXIS];
#pragma unroll 1
            for (i32 k = 0; k < axis.size; ++k) {
                const i64 index = source_of(first[AXIS] + k, axis.length, p.extension);
                bordered<AXIS + 1>(at + index * axis.stride, is_filled || index == FILLED, visit);
            }
        }
    }
};

// Unsigned integers in the order of the values, with -0 below +0 and NaN beyond the infinities.
template <class T> struct Ordinals {
    using Key = Wrapping<T>;
    static constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1);

    CUARRAY_INLINE static Key of(T x) {
        if constexpr (is_float<T>) {
            Pack pack{};
            put(pack, 0, wide(x));
            const Key bits = get<Key>(pack, 0);
            return bits & SIGN ? ~bits : bits | SIGN;
        } else {
            return Key(x) ^ (is_signed<T> ? SIGN : 0);
        }
    }

    CUARRAY_INLINE static Wide<T> value(Key key) {
        if constexpr (is_float<T>) {
            Pack pack{};
            put(pack, 0, key & SIGN ? key ^ SIGN : ~key);
            return get<Wide<T>>(pack, 0);
        } else {
            return T(key ^ (is_signed<T> ? SIGN : 0));
        }
    }
};

}  // namespace filters

// T is unsigned, a float or complex. The weights have the type of the sum.
template <class T> CUARRAY_INLINE void window_sum(const DirectWindowParams& p) {
    using Sum = Choose<is_integer<T>, Wrapping<T>, Wide<T>>;
    const u32 position = blockIdx.x * blockDim.x + threadIdx.x;
    const filters::OwnWindow<T> window(p, lesser(position, p.walk.count - 1));
    wait_for_turn();
    if (position >= p.walk.count) return;

    if constexpr (!is_integer<T>) {
        if (p.mends && ops::is_finite(cast<Sum>(*window.output))) return;
    }
    const Sum* weight = reinterpret_cast<const Sum*>(p.weights);
    Sum sum{};
    window.for_each([&](T x) { sum = ops::mul_add(cast<Sum>(x), *weight++, sum); });
    *window.output = cast<T>(sum);
}

// Bisects the range of the window's values. Each step moves a bound to one of them, so there are no more steps than
// either values or bits.
template <class T> CUARRAY_INLINE void window_rank(const DirectWindowParams& p) {
    using Ordinals = filters::Ordinals<T>;
    using Key = typename Ordinals::Key;
    const u32 position = blockIdx.x * blockDim.x + threadIdx.x;
    const filters::OwnWindow<T> window(p, lesser(position, p.walk.count - 1));
    wait_for_turn();
    if (position >= p.walk.count) return;

    Key low = ~Key(0), high = 0;
    window.for_each([&](T x) { low = lesser(low, Ordinals::of(x)), high = ops::maximum(high, Ordinals::of(x)); });
    if (p.rank == 0 && !ops::is_nan(Ordinals::value(high))) high = low;
    else if (ops::is_nan(Ordinals::value(low))) high = low;
    else if (p.rank == p.taps - 1 || ops::is_nan(Ordinals::value(high))) low = high;
    while (low < high) {
        const Key middle = low + (high - low) / 2;
        Key below = low, above = high;
        u32 count = 0;
        window.for_each([&](T x) {
            const Key key = Ordinals::of(x);
            if (key <= middle) ++count, below = ops::maximum(below, key);
            else above = lesser(above, key);
        });
        if (count > p.rank) high = below;
        else low = above;
    }
    *window.output = cast<T>(Ordinals::value(low));
}

}  // namespace cuarray
