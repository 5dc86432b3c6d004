// The element types and the casts between them. Nothing here may include a toolkit header: NVRTC has none.
#pragma once

#define CUARRAY_INLINE __device__ __forceinline__

namespace cuarray {

#ifdef __CUDA_ARCH__
constexpr int ARCHITECTURE = __CUDA_ARCH__ / 10;
#else
constexpr int ARCHITECTURE = 0;
#endif

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
template <class R> struct alignas(2 * sizeof(R)) Complex { R re, im; };
using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T, class... Any> constexpr bool is_one_of = (is_same<T, Any> || ...);
template <class T> constexpr bool is_signed = is_one_of<T, i8, i16, i32, i64>;
template <class T> constexpr bool is_integer = is_signed<T> || is_one_of<T, u8, u16, u32, u64>;
template <class T> constexpr bool is_half = is_one_of<T, f16, bf16>;
template <class T> constexpr bool is_float = is_half<T> || is_one_of<T, f32, f64>;
template <class T> constexpr bool is_complex = is_one_of<T, c32, c64>;

template <bool FIRST, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool FIRST, class A, class B> using Choose = typename Choice<FIRST, A, B>::Type;

// The type that arithmetic on T is done in.
template <class T> using Wide = Choose<is_half<T>, f32, T>;
template <class T> using Real = Choose<is_same<T, c32>, f32, Choose<is_same<T, c64>, f64, T>>;
// An unsigned type that C++ does not promote to int, so that it wraps.
template <class T> using Wrapping = Choose<sizeof(T) == 8, u64, u32>;

template <class T> CUARRAY_INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class R> CUARRAY_INLINE R infinity() { return R(__uint_as_float(0x7f800000)); }

template <class T> CUARRAY_INLINE T not_a_number() {
    if constexpr (is_complex<T>) return {not_a_number<Real<T>>(), not_a_number<Real<T>>()};
    else return T(__uint_as_float(0x7fc00000));
}

// Within a unit in the last place, where neither x nor the result is subnormal.
CUARRAY_INLINE f32 rough_recip(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

template <class T> CUARRAY_INLINE T wide(T x) { return x; }
CUARRAY_INLINE f32 wide(bf16 x) { return __uint_as_float(u32(x.bits) << 16); }
CUARRAY_INLINE f32 wide(f16 x) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(x.bits));
    return value;
}

template <class Half> CUARRAY_INLINE Half round_to_half(f32 x) {
    Half half;
    if constexpr (is_same<Half, f16>) {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
    } else if constexpr (ARCHITECTURE >= 80) {
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
    } else {
        const u32 bits = __float_as_uint(x);
        half.bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    return half;
}

// Truncates and marks an inexact result in the last bit, so that rounding it again equals rounding once.
template <class T> CUARRAY_INLINE f32 round_to_odd(T x) {
    if constexpr (is_same<T, f32> || sizeof(T) < 4) {
        return f32(x);
    } else {
        f32 cut;
        if constexpr (is_same<T, f64>) cut = __double2float_rz(x);
        else if constexpr (is_signed<T>) cut = __ll2float_rz(x);
        else cut = __ull2float_rz(x);
        return __uint_as_float(__float_as_uint(cut) | (T(cut) != x));
    }
}

template <class To, class From> CUARRAY_INLINE To saturate(From x) {
    constexpr u64 largest = ~0ull >> (64 - 8 * sizeof(To) + is_signed<To>);
    constexpr i64 smallest = is_signed<To> ? -i64(largest) - 1 : 0;
    return x != x ? To(0) : x >= From(largest) ? To(largest) : x <= From(smallest) ? To(smallest) : To(x);
}

// Rust's `as`; a complex number gives its real part, and anything but zero is true.
template <class To, class From> CUARRAY_INLINE To cast(From x) {
    if constexpr (is_same<To, From>) return x;
    else if constexpr (is_half<From>) return cast<To>(wide(x));
    else if constexpr (is_complex<From> && is_complex<To>) return To{Real<To>(x.re), Real<To>(x.im)};
    else if constexpr (is_complex<From> && is_same<To, bool>) return x.re != 0 || x.im != 0;
    else if constexpr (is_complex<From>) return cast<To>(x.re);
    else if constexpr (is_complex<To>) return To{Real<To>(x), 0};
    else if constexpr (is_half<To>) return round_to_half<To>(round_to_odd(x));
    else if constexpr (is_float<From> && is_integer<To>) return saturate<To>(x);
    else return To(x);
}

}  // namespace cuarray
