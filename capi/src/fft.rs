//! Fourier transforms.

use cuarray::{DynExpr, DynTensor, FftNorm, Result};

use crate::array::{cuarray_array, new_array};
use crate::expr::{build, cuarray_expr, take};
use crate::status::*;

/// Which of a transform and its inverse is divided by the number of points.
pub type cuarray_fft_norm = i32;

/// The inverse.
pub const CUARRAY_FFT_NORM_BACKWARD: cuarray_fft_norm = 0;
/// Both are divided by its square root.
pub const CUARRAY_FFT_NORM_ORTHO: cuarray_fft_norm = 1;
/// The forward transform.
pub const CUARRAY_FFT_NORM_FORWARD: cuarray_fft_norm = 2;

fn norm_of(norm: cuarray_fft_norm) -> Result<FftNorm> {
    Ok(match norm {
        CUARRAY_FFT_NORM_BACKWARD => FftNorm::Backward,
        CUARRAY_FFT_NORM_ORTHO => FftNorm::Ortho,
        CUARRAY_FFT_NORM_FORWARD => FftNorm::Forward,
        _ => return Err(bad_argument(format!("{norm} is no norm"))),
    })
}

/// Null stands for none.
unsafe fn lengths_at<'a>(lengths: *const usize, count: usize) -> Result<&'a [usize]> {
    items(lengths, if lengths.is_null() { 0 } else { count }, "lengths")
}

unsafe fn transform(
    x: *mut cuarray_expr,
    (axes, count): (*const usize, usize),
    out: *mut *mut cuarray_array,
    compute: impl FnOnce(DynExpr<'static>, &[isize]) -> Result<DynTensor>,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || compute(x?, signed_items(axes, count, "axes")?))
}

/// The Fourier transform of real or complex values along some axes, as NumPy's `fftn`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_fft(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.fft(axes))
}

/// The inverse of `cuarray_fft`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_ifft(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.ifft(axes))
}

/// The transform of real values, with only `n / 2 + 1` frequencies along the last of `axes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_rfft(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.rfft(axes))
}

/// The inverse of `cuarray_rfft`, of length `len` along the last of `axes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_irfft(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    len: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.irfft(axes, len))
}

/// `cuarray_fft` with a norm, and with each axis cut or padded with zeros to its one of `lengths`, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_fft_with(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    lengths: *const usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.fft_with(axes, lengths_at(lengths, count)?, norm_of(norm)?))
}

/// The same for `cuarray_ifft`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_ifft_with(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    lengths: *const usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.ifft_with(axes, lengths_at(lengths, count)?, norm_of(norm)?))
}

/// The same for `cuarray_rfft`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_rfft_with(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    lengths: *const usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.rfft_with(axes, lengths_at(lengths, count)?, norm_of(norm)?))
}

/// The same for `cuarray_irfft`. The lengths are the result's; with null, `m` frequencies give `2 (m - 1)` samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_irfft_with(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    lengths: *const usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.irfft_with(axes, lengths_at(lengths, count)?, norm_of(norm)?))
}

/// The cosine transform of type II along some axes, as SciPy's `dctn`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_dct(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.dct(axes, norm_of(norm)?))
}

/// The inverse of `cuarray_dct`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_idct(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
    norm: cuarray_fft_norm,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    transform(x, (axes, count), out, |x, axes| x.idct(axes, norm_of(norm)?))
}

/// Rolls frequency zero to the middle of some axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_fftshift(x: *mut cuarray_expr, axes: *const usize, count: usize) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.fftshift(signed_items(axes, count, "axes")?)))
}

/// The inverse of `cuarray_fftshift`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_ifftshift(
    x: *mut cuarray_expr,
    axes: *const usize,
    count: usize,
) -> *mut cuarray_expr {
    let [x] = take([x]);
    build(|| Ok(x?.ifftshift(signed_items(axes, count, "axes")?)))
}
