// The kernels before and after a product with a factor on the device. See src/primitives/matmul/scaled.rs.
#pragma once
#include "matmul/tiled.cuh"

namespace cuarray {

struct DeviceFactor {
    FIELDS(DeviceFactor);

    template <class T> CUARRAY_INLINE ProductSum<T> read() const {
        return cast<ProductSum<T>>(*reinterpret_cast<const T*>(value));
    }

    template <class S> CUARRAY_INLINE S applied(S x, S factor) const {
        if constexpr (is_float<S>) return divides ? x / factor : x * factor;
        else return x * factor;
    }
};
struct FoldParams { FIELDS(FoldParams); };
struct ScaledParams { FIELDS(ScaledParams); };

template <class T> CUARRAY_INLINE void fold_factor(const FoldParams& p) {
    using Sum = ProductSum<T>;
    Sum* const to = reinterpret_cast<Sum*>(p.on_device);
    wait_for_turn();
    to[0] = p.factor.applied(get<Sum>(p.epilogue.alpha, 0), p.factor.read<T>()), to[1] = Sum{}, to[2] = cast<Sum>(1);
}

template <class T> CUARRAY_INLINE void product_scaled(const ScaledParams& p) {
    using Sum = ProductSum<T>;
    wait_for_turn();
    const Sum factor = p.factor.read<T>();
    const f64 size = fabs(cast<c64>(factor).re) + fabs(cast<c64>(factor).im);
    if (size <= p.moderate_limit && size * p.moderate_limit >= 1) return;
#pragma unroll 1
    for (u32 tile = blockIdx.x; tile < p.tiles; tile += gridDim.x) {
        multiply_tile<T>(p.product, tile, [&](T element, int operand) {
            return operand == p.factor.operand ? cast<T>(p.factor.applied(cast<Sum>(element), factor)) : element;
        });
    }
}

}  // namespace cuarray
