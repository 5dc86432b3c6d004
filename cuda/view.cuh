// An array of any strides, as a parameter of your own kernel: what `Arg::strided` passes.
#pragma once
#include "types.cuh"

namespace cuarray {

template <class T, int RANK> struct View {
    // The element whose indices are all zero.
    T* data;
    i64 shape[RANK];
    // In elements.
    i64 strides[RANK];

    template <class... Indices> CUARRAY_INLINE T& operator()(Indices... indices) const {
        static_assert(sizeof...(Indices) == RANK);
        i64 offset = 0;
        int axis = 0;
        ((offset += i64(indices) * strides[axis++]), ...);
        return data[offset];
    }
};

}  // namespace cuarray
