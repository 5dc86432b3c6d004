//! The layers of neural networks.

use cuarray::prelude::{Activation, Attention, Convolution, Pairing, Pooling};

use crate::array::{cuarray_array, new_array};
use crate::expr::{build, cuarray_expr, take};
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

/// The function that a layer applies last.
pub type cuarray_activation = i32;
pub const CUARRAY_ACTIVATION_NONE: cuarray_activation = 0;
pub const CUARRAY_ACTIVATION_RELU: cuarray_activation = 1;
pub const CUARRAY_ACTIVATION_GELU_TANH: cuarray_activation = 2;

/// `activation(conv2d + bias)`, with an element of the bias for each channel of the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_conv2d_layer(
    images: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    bias: *mut cuarray_expr,
    activation: cuarray_activation,
    how: cuarray_convolution,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [images, weights, bias] = take([images, weights, bias]);
    let activation = match activation {
        CUARRAY_ACTIVATION_NONE => Ok(Activation::None),
        CUARRAY_ACTIVATION_RELU => Ok(Activation::Relu),
        CUARRAY_ACTIVATION_GELU_TANH => Ok(Activation::GeluTanh),
        _ => Err(bad_argument(format!("{activation} is no activation"))),
    };
    new_array(out, || images?.conv2d_layer(weights?, bias?, activation?, how.into()))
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

/// Which keys each query sees, and how its scores are made. With all zeros it sees every key. An expression may be null,
/// and is otherwise freed.
#[repr(C)]
pub struct cuarray_attention_options {
    /// Whether the last query sees all the keys in use, and each one before it one fewer.
    pub is_causal: bool,
    /// `bool`s that broadcast to `[batch, heads, queries, keys]`. False hides a key.
    pub mask: *mut cuarray_expr,
    /// Added to the scaled scores, and broadcast likewise. Minus infinity hides a key.
    pub bias: *mut cuarray_expr,
    /// How many of the first keys are in use: one `i64`, or one for each of the batch.
    pub key_lengths: *mut cuarray_expr,
    /// Points to what multiplies the products of queries and keys. Null stands for one over the root of their size.
    pub scale: *const f64,
}

/// Scaled dot-product attention of `[batch, heads, length, size]` operands. The keys and values may have fewer heads. A
/// query that sees no key gives zeros. The result lies in memory as `[batch, length, heads, size]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_attention(
    queries: *mut cuarray_expr,
    keys: *mut cuarray_expr,
    values: *mut cuarray_expr,
    options: cuarray_attention_options,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [queries, keys, values, mask, bias, lengths] =
        take([queries, keys, values, options.mask, options.bias, options.key_lengths]);
    new_array(out, || {
        let mut how = Attention::default();
        (how.is_causal, how.scale) = (options.is_causal, options.scale.as_ref().copied());
        how.mask = (!options.mask.is_null()).then_some(mask).transpose()?;
        how.bias = (!options.bias.is_null()).then_some(bias).transpose()?;
        how.key_lengths = (!options.key_lengths.is_null()).then_some(lengths).transpose()?;
        queries?.attention(keys?, values?, how)
    })
}

/// Which two elements a rotary embedding turns together.
pub type cuarray_pairing = i32;

/// Elements i and i + size / 2.
pub const CUARRAY_PAIRING_HALVES: cuarray_pairing = 0;
/// Elements 2 i and 2 i + 1.
pub const CUARRAY_PAIRING_INTERLEAVED: cuarray_pairing = 1;

/// Turns pair i of the last axis by `position * base^(-2 i / size)`. The `i64` positions broadcast to the other axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_rotary(
    x: *mut cuarray_expr,
    positions: *mut cuarray_expr,
    base: f64,
    pairing: cuarray_pairing,
) -> *mut cuarray_expr {
    let [x, positions] = take([x, positions]);
    let pairing = match pairing {
        CUARRAY_PAIRING_HALVES => Ok(Pairing::Halves),
        CUARRAY_PAIRING_INTERLEAVED => Ok(Pairing::Interleaved),
        _ => Err(bad_argument(format!("{pairing} is no pairing"))),
    };
    build(|| Ok(x?.rotary(positions?, base, pairing?)))
}

/// `x / sqrt(mean(x * x) + epsilon) * gain` along the last axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_rms_norm(
    x: *mut cuarray_expr,
    gain: *mut cuarray_expr,
    epsilon: f64,
) -> *mut cuarray_expr {
    let [x, gain] = take([x, gain]);
    build(|| Ok(x?.rms_norm(gain?, epsilon)))
}

/// `(x - mean) / sqrt(variance + epsilon) * gain + bias`, with vectors that lie along axis 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_batch_norm(
    x: *mut cuarray_expr,
    mean: *mut cuarray_expr,
    variance: *mut cuarray_expr,
    gain: *mut cuarray_expr,
    bias: *mut cuarray_expr,
    epsilon: f64,
) -> *mut cuarray_expr {
    let [x, mean, variance, gain, bias] = take([x, mean, variance, gain, bias]);
    build(|| Ok(x?.batch_norm(mean?, variance?, gain?, bias?, epsilon)))
}
