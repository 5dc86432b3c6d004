//! Convolution and pooling.

use cuarray::prelude::{Convolution, Pooling};

use crate::array::{cuarray_array, new_array};
use crate::expr::{cuarray_expr, take};
use crate::status::*;

/// How a filter moves over an image. The pairs are for the rows and the columns. All but the padding are at least 1.
#[repr(C)]
pub struct cuarray_convolution {
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl From<cuarray_convolution> for Convolution {
    fn from(cuarray_convolution { stride, padding, dilation, groups }: cuarray_convolution) -> Self {
        Convolution { stride, padding, dilation, groups }
    }
}

/// The windows of a pooling. The padding counts as zeros in an average, and is left out of a maximum.
#[repr(C)]
pub struct cuarray_pooling {
    pub window: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
}

impl From<cuarray_pooling> for Pooling {
    fn from(cuarray_pooling { window, stride, padding }: cuarray_pooling) -> Self {
        Pooling { window, stride, padding }
    }
}

/// Correlates `[batch, channels, rows, columns]` images with `[outputs, inputs / groups, rows, columns]` weights.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_conv2d(
    images: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    how: cuarray_convolution,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [images, weights] = take([images, weights]);
    new_array(out, || images?.conv2d(weights?, how.into()))
}

/// The gradient at a convolution's input, whose images have these rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_conv2d_input_grad(
    upstream: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    rows: usize,
    columns: usize,
    how: cuarray_convolution,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [upstream, weights] = take([upstream, weights]);
    new_array(out, || upstream?.conv2d_input_grad(weights?, [rows, columns], how.into()))
}

/// The gradient at a convolution's weights, whose filters have these rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_conv2d_weight_grad(
    upstream: *mut cuarray_expr,
    images: *mut cuarray_expr,
    rows: usize,
    columns: usize,
    how: cuarray_convolution,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [upstream, images] = take([upstream, images]);
    new_array(out, || upstream?.conv2d_weight_grad(images?, [rows, columns], how.into()))
}

/// Each window's largest element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_max_pool2d(
    images: *mut cuarray_expr,
    how: cuarray_pooling,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [images] = take([images]);
    new_array(out, || images?.max_pool2d(how.into()))
}

/// The gradient at the input of `cuarray_max_pool2d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_max_pool2d_grad(
    upstream: *mut cuarray_expr,
    images: *mut cuarray_expr,
    how: cuarray_pooling,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [upstream, images] = take([upstream, images]);
    new_array(out, || upstream?.max_pool2d_grad(images?, how.into()))
}

/// Each window's mean.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_avg_pool2d(
    images: *mut cuarray_expr,
    how: cuarray_pooling,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [images] = take([images]);
    new_array(out, || images?.avg_pool2d(how.into()))
}

/// The gradient at the input of `cuarray_avg_pool2d`, whose images have these rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_avg_pool2d_grad(
    upstream: *mut cuarray_expr,
    rows: usize,
    columns: usize,
    how: cuarray_pooling,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [upstream] = take([upstream]);
    new_array(out, || upstream?.avg_pool2d_grad([rows, columns], how.into()))
}
