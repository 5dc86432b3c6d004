// Makes half of a spectrum that of a real signal, which cuFFT assumes and NumPy does not.
//
// Only the planes of the lowest frequency, and of the highest if the length is even, hold both an element and its mirror image.
#pragma once
#include "complex.cuh"
#include "fft/declared.cuh"
#include "walk.cuh"

namespace cuarray {

template <class T> struct HermitianParams { FIELDS(HermitianParams); };

template <class T> CUARRAY_INLINE void hermitian(const HermitianParams<T>& p) {
    const i64 i = i64(blockIdx.x) * THREADS + threadIdx.x, line = i / p.planes;
    const i64 column = line % p.columns, row = line / p.columns % p.rows;
    const i64 mirror = line + (row == 0 ? 0 : p.rows - 2 * row) * p.columns + (column == 0 ? 0 : p.columns - 2 * column);
    T* const plane = p.spectrum + i % p.planes * (p.frequencies - 1);
    wait_for_turn();
    if (i >= p.count || mirror < line) return;
    if (mirror == line) {
        // Even NaN is ignored here.
        plane[line * p.frequencies].im = 0;
        return;
    }
    const T a = plane[line * p.frequencies] * Real<T>(0.5), b = plane[mirror * p.frequencies] * Real<T>(0.5);
    plane[mirror * p.frequencies] = {a.re + b.re, b.im - a.im};
    plane[line * p.frequencies] = {a.re + b.re, a.im - b.im};
}

}  // namespace cuarray
