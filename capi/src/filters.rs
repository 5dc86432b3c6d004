//! Filters and resampling. Weights, sizes, lengths and coordinates belong to the last axes; any others are a batch.

use std::ffi::c_void;

use cuarray::{DynExpr, DynTensor, Extent, Padding, Resizing, Result, Scalar};

use crate::array::{cuarray_array, new_array, scalar_at};
use crate::expr::{cuarray_expr, take};
use crate::patterns::{border_of, cuarray_border};
use crate::status::*;

/// What a filter finds past the ends of an axis.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cuarray_padding {
    /// One element of the input's type. If it is null, the border is used.
    pub constant: *const c_void,
    pub border: cuarray_border,
}

/// Which outputs a convolution of n elements with k weights gives.
pub type cuarray_extent = i32;

/// All n + k - 1.
pub const CUARRAY_EXTENT_FULL: cuarray_extent = 0;
/// The n in the middle of those.
pub const CUARRAY_EXTENT_SAME: cuarray_extent = 1;
/// Those at which one lies wholly within the other.
pub const CUARRAY_EXTENT_VALID: cuarray_extent = 2;

/// The modes of PyTorch's `interpolate`, without `align_corners`.
pub type cuarray_resizing = i32;

/// `nearest`
pub const CUARRAY_RESIZING_NEAREST: cuarray_resizing = 0;
/// `linear`, `bilinear` and `trilinear`
pub const CUARRAY_RESIZING_BILINEAR: cuarray_resizing = 1;
/// The same with `antialias`.
pub const CUARRAY_RESIZING_ANTIALIASED: cuarray_resizing = 2;

pub(crate) fn extent_of(extent: cuarray_extent) -> Result<Extent> {
    Ok(match extent {
        CUARRAY_EXTENT_FULL => Extent::Full,
        CUARRAY_EXTENT_SAME => Extent::Same,
        CUARRAY_EXTENT_VALID => Extent::Valid,
        _ => return Err(bad_argument(format!("{extent} is no extent"))),
    })
}

fn resizing_of(resizing: cuarray_resizing) -> Result<Resizing> {
    Ok(match resizing {
        CUARRAY_RESIZING_NEAREST => Resizing::Nearest,
        CUARRAY_RESIZING_BILINEAR => Resizing::Bilinear,
        CUARRAY_RESIZING_ANTIALIASED => Resizing::Antialiased,
        _ => return Err(bad_argument(format!("{resizing} is no way to resize"))),
    })
}

unsafe fn padded<'a>(
    x: Result<DynExpr<'a>>,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
    filter: impl FnOnce(DynExpr<'a>, Padding<Scalar>) -> Result<DynTensor>,
) -> cuarray_status {
    new_array(out, || {
        let x = x?;
        let padding = match padding.constant.is_null() {
            true => Padding::Border(border_of(padding.border)?),
            false => Padding::Constant(scalar_at(padding.constant, x.dtype()?, "constant")?),
        };
        filter(x, padding)
    })
}

/// SciPy's `signal.convolve`, along as many of the last axes as the weights have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_convolve(
    x: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    extent: cuarray_extent,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, weights] = take([x, weights]);
    padded(x, padding, out, |x, padding| x.convolve(weights?, extent_of(extent)?, padding))
}

/// The same with a vector of weights, along one axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_convolve_axis(
    x: *mut cuarray_expr,
    axis: isize,
    weights: *mut cuarray_expr,
    extent: cuarray_extent,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, weights] = take([x, weights]);
    padded(x, padding, out, |x, padding| x.convolve_axis(axis, weights?, extent_of(extent)?, padding))
}

/// `cuarray_convolve` with the weights reversed and conjugated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_cross_correlate(
    x: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    extent: cuarray_extent,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, weights] = take([x, weights]);
    padded(x, padding, out, |x, padding| x.cross_correlate(weights?, extent_of(extent)?, padding))
}

/// The same with a vector of weights, along one axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_cross_correlate_axis(
    x: *mut cuarray_expr,
    axis: isize,
    weights: *mut cuarray_expr,
    extent: cuarray_extent,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, weights] = take([x, weights]);
    padded(x, padding, out, |x, padding| x.cross_correlate_axis(axis, weights?, extent_of(extent)?, padding))
}

/// A Gaussian blur with a standard deviation for each of the last `count` axes. Integers are rounded to the nearest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_gaussian_filter(
    x: *mut cuarray_expr,
    sigmas: *const f64,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.gaussian_filter(items(sigmas, count, "sigmas")?, padding))
}

/// The mean of each window, which has a size for each of the last `count` axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_uniform_filter(
    x: *mut cuarray_expr,
    sizes: *const usize,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.uniform_filter(items(sizes, count, "sizes")?, padding))
}

/// The least element of each window, or NaN if it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_minimum_filter(
    x: *mut cuarray_expr,
    sizes: *const usize,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.minimum_filter(items(sizes, count, "sizes")?, padding))
}

/// The same for the greatest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_maximum_filter(
    x: *mut cuarray_expr,
    sizes: *const usize,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.maximum_filter(items(sizes, count, "sizes")?, padding))
}

/// The same for the middle one, or the greater of the middle two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_median_filter(
    x: *mut cuarray_expr,
    sizes: *const usize,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.median_filter(items(sizes, count, "sizes")?, padding))
}

/// The central difference along `axis`, smoothed along each other one of `axes`. The type must not be unsigned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_sobel(
    x: *mut cuarray_expr,
    axis: isize,
    axes: *const isize,
    count: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| x.sobel(axis, items(axes, count, "axes")?, padding))
}

/// Gives the last `count` axes new lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_resize(
    x: *mut cuarray_expr,
    lengths: *const usize,
    count: usize,
    resizing: cuarray_resizing,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.resize(items(lengths, count, "lengths")?, resizing_of(resizing)?))
}

/// The values at some points. The first axis of `coordinates` has an index for each of the last axes of `x`.
/// The order is 0 for the nearest element, or 1 for linear interpolation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_map_coordinates(
    x: *mut cuarray_expr,
    coordinates: *mut cuarray_expr,
    order: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, coordinates] = take([x, coordinates]);
    padded(x, padding, out, |x, padding| x.map_coordinates(coordinates?, order, padding))
}

/// The same at `matrix * i + offset`, for each index i of `count` axes of these lengths. The matrix is row-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_affine_transform(
    x: *mut cuarray_expr,
    matrix: *const f64,
    offset: *const f64,
    lengths: *const usize,
    count: usize,
    order: usize,
    padding: cuarray_padding,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    padded(x, padding, out, |x, padding| {
        let matrix = items(matrix, count.saturating_mul(count), "matrix")?;
        x.affine_transform(matrix, items(offset, count, "offset")?, items(lengths, count, "lengths")?, order, padding)
    })
}

/// Changes the sampling rate along an axis by `up / down`, with SciPy's default filter. Integers give `double`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_resample_poly(
    x: *mut cuarray_expr,
    axis: isize,
    up: usize,
    down: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.resample_poly(axis, up, down))
}
