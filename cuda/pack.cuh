// Up to 16 bytes of neighbouring elements in registers, and the accesses that move them.
// W is an element's width in bytes and V the number of lanes.
#pragma once
#include "declared.cuh"
#include "types.cuh"

namespace cuarray {

struct Pack { u32 word[4]; };

template <int BYTES> CUARRAY_INLINE Pack load(const char* at) {
    if constexpr (BYTES == 16) {
        const uint4 v = *reinterpret_cast<const uint4*>(at);
        return {{v.x, v.y, v.z, v.w}};
    } else if constexpr (BYTES == 8) {
        const uint2 v = *reinterpret_cast<const uint2*>(at);
        return {{v.x, v.y}};
    } else {
        return {{*reinterpret_cast<const Choose<BYTES == 4, u32, Choose<BYTES == 2, u16, u8>>*>(at)}};
    }
}

template <int BYTES> CUARRAY_INLINE void store(char* at, const Pack& p) {
    if constexpr (BYTES == 16) *reinterpret_cast<uint4*>(at) = uint4{p.word[0], p.word[1], p.word[2], p.word[3]};
    else if constexpr (BYTES == 8) *reinterpret_cast<uint2*>(at) = uint2{p.word[0], p.word[1]};
    else *reinterpret_cast<Choose<BYTES == 4, u32, Choose<BYTES == 2, u16, u8>>*>(at) = p.word[0];
}

// One lane, moved to the front.
template <int W> CUARRAY_INLINE Pack extract(const Pack& p, int lane) {
    Pack element{};
    if constexpr (W < 4) {
        element.word[0] = p.word[lane * W / 4] >> (lane * W % 4 * 8) & ((1u << W * 8) - 1);
    } else {
#pragma unroll
        for (int i = 0; i < W / 4; ++i) element.word[i] = p.word[lane * (W / 4) + i];
    }
    return element;
}

// The lane must still be zero.
template <int W> CUARRAY_INLINE void insert(Pack& p, int lane, const Pack& element) {
    if constexpr (W < 4) {
        p.word[lane * W / 4] |= element.word[0] << (lane * W % 4 * 8);
    } else {
#pragma unroll
        for (int i = 0; i < W / 4; ++i) p.word[lane * (W / 4) + i] = element.word[i];
    }
}

// Removes the first lane and moves the rest down, so that a loop that is not unrolled can visit them all.
template <int W, int V> CUARRAY_INLINE Pack pop(Pack& p) {
    constexpr int WORDS = (W * V + 3) / 4, STEP = (W + 3) / 4;
    const Pack first = extract<W>(p, 0);
#pragma unroll
    for (int i = 0; i < WORDS; ++i) {
        const u32 next = i + STEP < WORDS ? p.word[(i + STEP) % 4] : 0;
        p.word[i] = W < 4 ? __funnelshift_r(p.word[i], next, W * 8) : next;
    }
    return first;
}

template <int W, int V> CUARRAY_INLINE void push(Pack& p, const Pack& element) {
    pop<W, V>(p);
    insert<W>(p, V - 1, element);
}

template <class T> CUARRAY_INLINE T get(const Pack& p, int lane) {
    const Pack e = extract<sizeof(T)>(p, lane);
    if constexpr (is_complex<T>) return {get<Real<T>>(e, 0), get<Real<T>>(e, 1)};
    else if constexpr (is_same<T, f64>) return __hiloint2double(e.word[1], e.word[0]);
    else if constexpr (is_same<T, f32>) return __uint_as_float(e.word[0]);
    else if constexpr (is_half<T>) return {u16(e.word[0])};
    else if constexpr (sizeof(T) == 8) return T(u64(e.word[1]) << 32 | e.word[0]);
    else return T(e.word[0]);
}

template <class T> CUARRAY_INLINE void put(Pack& p, int lane, T x) {
    Pack e{};
    if constexpr (is_complex<T>) put(e, 0, x.re), put(e, 1, x.im);
    else if constexpr (is_same<T, f64>) e = {{u32(__double2loint(x)), u32(__double2hiint(x))}};
    else if constexpr (is_same<T, f32>) e = {{__float_as_uint(x)}};
    else if constexpr (is_half<T>) e = {{x.bits}};
    else e = {{u32(u64(x) & ~0ull >> (64 - 8 * sizeof(T))), u32(u64(x) >> 32)}};
    insert<sizeof(T)>(p, lane, e);
}

template <int W, int V> CUARRAY_INLINE Pack splat(const Pack& element) {
    Pack p{};
#pragma unroll
    for (int lane = 0; lane < V; ++lane) insert<W>(p, lane, element);
    return p;
}

template <int W, int V> CUARRAY_INLINE Pack reverse(const Pack& p) {
    Pack turned{};
#pragma unroll
    for (int lane = 0; lane < V; ++lane) insert<W>(turned, lane, extract<W>(p, V - 1 - lane));
    return turned;
}

// A mode as a type, which spares a kernel that is compiled at run time all the work on the other modes' code.
template <u32 MODE> struct Known {
    __device__ constexpr operator Mode() const { return Mode(MODE); }
};
template <class M, Mode... MODES> constexpr bool may_be = is_one_of<M, Mode, Known<MODES>...>;

template <int BYTES> CUARRAY_INLINE bool is_aligned(const char* at) { return reinterpret_cast<u64>(at) % BYTES == 0; }

// 16 bytes at any address, from the two aligned loads that cover them.
CUARRAY_INLINE Pack load_shifted(const char* at) {
    const u32 skip = reinterpret_cast<u64>(at) % 16;
    const Pack low = load<16>(at - skip), high = load<16>(at - skip + 16);
    u32 w[8] = {low.word[0], low.word[1], low.word[2], low.word[3], high.word[0], high.word[1], high.word[2], high.word[3]};
#pragma unroll
    for (int i = 0; i < 6; ++i) w[i] = skip & 8 ? w[i + 2] : w[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) w[i] = skip & 4 ? w[i + 1] : w[i];
    Pack p;
#pragma unroll
    for (int i = 0; i < 4; ++i) p.word[i] = __funnelshift_r(w[i], w[i + 1], skip * 8);
    return p;
}

// Where a pack stands on its line: the elements before it, and those from its first to the line's end.
struct Room { i32 before, ahead; };

// Loads `count` lanes one by one; the rest are zero.
template <int W, int V> CUARRAY_INLINE Pack gather(const char* at, i64 stride, i32 count) {
    Pack p{};
#pragma unroll
    for (int lane = 0; lane < V; ++lane, at += stride) {
        if (lane < count) insert<W>(p, lane, load<W>(at));
    }
    return p;
}

// The same in less code, for the ends of lines.
template <int W, int V> CUARRAY_INLINE Pack gather_rarely(const char* at, i64 stride, i32 count) {
    Pack p{};
#pragma unroll 1
    for (int lane = 0; lane < V; ++lane, at += stride) push<W, V>(p, lane < count ? load<W>(at) : Pack{});
    return p;
}

// Loads N packs that lie `apart` bytes from one another, each with at least `room` around it.
// Lanes past the line's end are arbitrary, and no byte beyond its ends is touched.
template <int W, int V, int N, class M>
CUARRAY_INLINE void load_runs(Pack* to, const char* at, i64 apart, i64 stride, M mode, Room room) {
#define EACH_PACK(...)                                                                          \
    {                                                                                           \
        _Pragma("unroll") for (int k = 0; k < N; ++k, at += apart) to[k] = __VA_ARGS__;         \
        return;                                                                                 \
    }
    const bool is_whole = room.ahead >= V;
    if constexpr (may_be<M, DENSE, UNIT> || V == 1) {
        const bool is_aligned_run = mode == UNIT && (reinterpret_cast<u64>(at) | apart) % (W * V) == 0;
        if (is_whole && (mode == DENSE || V == 1 || is_aligned_run)) EACH_PACK(load<W * V>(at));
    }
    if constexpr (may_be<M, CONSTANT> && V > 1) {
        if (mode == CONSTANT) EACH_PACK(splat<W, V>(load<W>(at)));
    }
    if constexpr (may_be<M, REVERSED> && V > 1) {
        constexpr int BACK = (V - 1) * W;
        if (is_whole && mode == REVERSED && (reinterpret_cast<u64>(at - BACK) | apart) % (W * V) == 0) EACH_PACK(reverse<W, V>(load<W * V>(at - BACK)));
    }
    // Wider elements load as quickly one by one.
    if constexpr (W * V == 16 && W < 4) {
        const bool is_inside = room.before >= V && room.ahead >= 2 * V;
        if constexpr (may_be<M, UNIT>) {
            if (is_inside && mode == UNIT) EACH_PACK(load_shifted(at));
        }
        if constexpr (may_be<M, REVERSED>) {
            if (is_inside && mode == REVERSED) EACH_PACK(reverse<W, V>(load_shifted(at - (V - 1) * W)));
        }
    }
    if constexpr (is_same<M, Known<STRIDED>> && V > 1) {
        if (is_whole) EACH_PACK(gather<W, V>(at, stride, V));
    }
    if constexpr (may_be<M, STRIDED> || (may_be<M, UNIT, REVERSED> && (W >= 4 || W * V < 16))) {
        EACH_PACK(gather<W, V>(at, stride, room.ahead));
    } else if constexpr (!is_same<M, Known<CONSTANT>>) {
        EACH_PACK(gather_rarely<W, V>(at, stride, room.ahead));
    }
#undef EACH_PACK
}

template <int W, int V, class M> CUARRAY_INLINE Pack load_run(const char* at, i64 stride, M mode, Room room) {
    Pack pack;
    load_runs<W, V, 1>(&pack, at, 0, stride, mode, room);
    return pack;
}

// The part of a line that one pack covers, where the packs follow an output's alignment.
template <int W, int V> struct Span {
    i32 first, count;

    // `position` is a multiple of V, and the output's line starts at `line`.
    CUARRAY_INLINE Span(i32 position, const char* line, i32 length) {
        position -= reinterpret_cast<u64>(line) / W % V;
        first = position < 0 ? 0 : position;
        count = lesser(position + V, length) - first;
    }
};

// Starts copying 16 aligned bytes to shared memory. They are there for this thread after `finish_copies`.
CUARRAY_INLINE void start_copy(char* shared, const char* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(shared))), "l"(from) : "memory");
#else
    store<16>(shared, load<16>(from));
#endif
}

CUARRAY_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

CUARRAY_INLINE void prefetch(const char* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

template <int W, int V> CUARRAY_INLINE void store_run(char* at, i64 stride, i32 count, Pack p) {
    if (count >= V && stride == W && is_aligned<W * V>(at)) return store<W * V>(at, p);
#pragma unroll 1
    for (int lane = 0; lane < lesser(count, V); ++lane, at += stride) store<W>(at, pop<W, V>(p));
}

}  // namespace cuarray
