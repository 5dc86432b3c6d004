//! The layers of neural networks. Two-dimensional convolution and pooling, with their gradients, are checked here.

mod transformer;

use std::hash::Hash;
use std::mem::discriminant;

pub use transformer::Attention;

use crate::base::error::{ensure, error};
pub use crate::primitives::conv::Convolution;
use crate::primitives::conv::{Convolve, Finish, Pass, Pool, PoolGrad, Windows, has_channels_last, new_images};
pub use crate::primitives::matmul::Activation;
use crate::primitives::{Primitive, Runner, check_type};
use crate::runtime::{RawArray, capture};
use crate::{Array, CuTensor, DynExpr, DynTensor, Expr, Float, Math, Operand, Pairing, Result, Stream, Value};

/// The windows of a pooling. The pairs are for the rows and the columns.
///
/// Needs the feature `nn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pooling {
    /// A window's size.
    pub window: [usize; 2],
    /// Between neighbouring windows.
    pub stride: [usize; 2],
    /// On each side; at most half of the window. It counts as zeros in an average, and is left out of a maximum.
    pub padding: [usize; 2],
}

impl Pooling {
    /// Windows side by side, with no padding.
    pub fn new(window: [usize; 2]) -> Pooling {
        Pooling { window, stride: window, padding: [0; 2] }
    }

    fn over(self, what: &str, input: [usize; 2]) -> Result<Windows> {
        let Pooling { window, stride, padding } = self;
        let fits = padding[0] <= window[0] / 2 && padding[1] <= window[1] / 2;
        ensure!(fits, Argument, "{what}: a padding of {padding:?} is more than half of a window of {window:?}");
        Windows::new(what, input, window, Convolution { stride, padding, ..Convolution::default() })
    }
}

/// Layers of neural networks, with PyTorch's meanings.
///
/// Needs the feature `nn`.
///
/// Images are `[batch, channels, rows, columns]` and weights `[outputs, inputs / groups, rows, columns]`, as any views.
/// A result has its channels last in memory if the first operand has. Each has fewer than 2³¹ elements.
/// In a convolution `f32` is rounded to TF32 only under [`Precision::Tf32`](crate::Precision::Tf32).
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let image = CuVector::arange(&stream, 0.0f32, 16.0, 1.0)?.into_reshape([1, 1, 4, 4])?;
/// let padded = Convolution { padding: [1, 1], ..Convolution::default() };
/// let blurred = image.conv2d(CuTensor::ones(&stream, [1, 1, 3, 3])?, padded)?;
/// assert_eq!(blurred.max_pool2d(Pooling::new([2, 2]))?.to_vec()?, [45.0, 54.0, 81.0, 90.0]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Nn<'a>: Math<'a, Element: Float> {
    /// Correlates these images with `weights`: `out[n, o, y, x] = Σ image[n, c, y * stride + i * dilation - padding, x
    /// * stride + j * dilation - padding] * weights[o, c, i, j]`, over `i`, `j` and the channels `c` of the group.
    ///
    /// # Errors
    /// An operand does not have four axes, the channels do not make the groups, or a window does not fit.
    fn conv2d(self, weights: impl Value<Self::Element>, how: Convolution) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().conv2d(DynExpr::new(weights.into_term()), how).map(Array::retag)
    }

    /// `activation(conv2d(weights) + bias)`, with an element of the bias for each channel of the result. On a GPU the
    /// sums are not stored, unless a second pass is quicker. The activation keeps NaN.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let (image, weights) = (CuTensor::<f32>::ones(&stream, [1, 1, 2, 2])?, CuTensor::ones(&stream, [2, 1, 2, 2])?);
    /// let bias = CuVector::from_slice(&stream, &[1.0, -5.0])?;
    /// let result = image.conv2d_layer(&weights, &bias, Activation::Relu, Convolution::default())?;
    /// assert_eq!(result.to_vec()?, [5.0, 0.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`conv2d`](Self::conv2d), or the bias has another shape.
    #[doc(alias("cudnn_convolution_relu", "conv_bias_activation"))]
    fn conv2d_layer(
        self,
        weights: impl Value<Self::Element>,
        bias: impl Value<Self::Element>,
        activation: Activation,
        how: Convolution,
    ) -> Result<CuTensor<Self::Element>> {
        let (weights, bias) = (DynExpr::new(weights.into_term()), DynExpr::new(bias.into_term()));
        self.expr().into_untyped().conv2d_layer(weights, bias, activation, how).map(Array::retag)
    }

    /// From this gradient at a convolution's output, the one at its input, whose images have `size`. It is also the
    /// transposed convolution.
    fn conv2d_input_grad(
        self,
        weights: impl Value<Self::Element>,
        size: [usize; 2],
        how: Convolution,
    ) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().conv2d_input_grad(DynExpr::new(weights.into_term()), size, how).map(Array::retag)
    }

    /// From this gradient at a convolution's output, the one at its weights, whose filters have `size`.
    fn conv2d_weight_grad(
        self,
        input: impl Value<Self::Element>,
        size: [usize; 2],
        how: Convolution,
    ) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().conv2d_weight_grad(DynExpr::new(input.into_term()), size, how).map(Array::retag)
    }

    /// Each window's largest element; NaN if any is. An error unless there are four axes and a window fits.
    fn max_pool2d(self, how: Pooling) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().max_pool2d(how).map(Array::retag)
    }

    /// From this gradient at [`max_pool2d`](Self::max_pool2d)'s output, the one at its input. Of a window's equal
    /// largest elements the first gets it.
    fn max_pool2d_grad(self, input: impl Value<Self::Element>, how: Pooling) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().max_pool2d_grad(DynExpr::new(input.into_term()), how).map(Array::retag)
    }

    /// Each window's mean. An error unless there are four axes and a window fits.
    fn avg_pool2d(self, how: Pooling) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().avg_pool2d(how).map(Array::retag)
    }

    /// From this gradient at [`avg_pool2d`](Self::avg_pool2d)'s output, the one at its input, whose images have `size`.
    fn avg_pool2d_grad(self, size: [usize; 2], how: Pooling) -> Result<CuTensor<Self::Element>> {
        self.expr().into_untyped().avg_pool2d_grad(size, how).map(Array::retag)
    }

    /// `softmax(scale * queries · keysᵀ + bias) · values` for these queries, without storing the scores.
    ///
    /// The operands are `[batch, heads, length, size]`, as any views. The keys and values may have a batch of one, and
    /// fewer heads: neighbouring heads of the queries then share one. The values may have a size of their own. The
    /// result has the queries' shape but for that, and lies in memory as `[batch, length, heads, size]`, so merging
    /// its heads needs no copy.
    ///
    /// A key that `how` hides has no effect, even if it or its value is NaN. A query that sees no key gives zeros.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let alike = CuTensor::<f32>::ones(&stream, [1, 1, 3, 8])?;
    /// let values = CuTensor::from_shape(&stream, [1, 1, 3, 1], &[2.0, 4.0, f32::NAN])?;
    /// let means = alike.attention(&alike, &values, Attention::causal().key_lengths(2))?;
    /// assert_eq!(means.to_vec()?, [0.0, 2.0, 3.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The shapes or types do not fit, or the scale is not finite. A key length that is negative, or more than there
    /// are keys, is reported by the next read or wait that depends on the result.
    #[doc(alias("scaled_dot_product_attention", "sdpa", "flash_attention"))]
    fn attention(
        self,
        keys: impl Value<Self::Element>,
        values: impl Value<Self::Element>,
        how: Attention,
    ) -> Result<CuTensor<Self::Element>> {
        let (keys, values) = (DynExpr::new(keys.into_term()), DynExpr::new(values.into_term()));
        self.expr().into_untyped().attention(keys, values, how).map(Array::retag)
    }

    /// Rotary position embedding: turns pair `i` of the last axis, whose size is even, by the angle
    /// `position * base^(-2 i / size)`. The positions broadcast to the other axes. The angles are computed in `f64`.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let x = CuMatrix::from_nested(&stream, &[[1.0f32, 0.0], [1.0, 0.0]])?;
    /// let turned = x.rotary(CuVector::from_slice(&stream, &[0, 2])?, 1e4, Pairing::Halves);
    /// let expected = CuMatrix::from_nested(&stream, &[[1.0, 0.0], [2f32.cos(), 2f32.sin()]])?;
    /// assert!(turned.allclose(&expected, 1e-6, 0.0)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("rope", "apply_rotary_pos_emb"))]
    fn rotary(
        self,
        positions: impl Operand<'a, i64>,
        base: f64,
        pairing: Pairing,
    ) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::new(self.expr().into_untyped().rotary(DynExpr::new(positions.into_term()), base, pairing).term)
    }

    /// `x / sqrt(mean(x²) + epsilon) * gain` along the last axis. The gain broadcasts to this shape. The squares
    /// neither overflow nor vanish.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let x = CuVector::from_slice(&Device::best().stream(), &[0.0, 0.0, 0.0, -4.0f32])?;
    /// assert_eq!(x.rms_norm(3.0, 0.0).to_vec()?, [0.0, 0.0, 0.0, -6.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn rms_norm(self, gain: impl Operand<'a, Self::Element>, epsilon: f64) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::new(self.expr().into_untyped().rms_norm(DynExpr::new(gain.into_term()), epsilon).term)
    }

    /// Batch normalisation for inference: `(x - mean) / sqrt(variance + epsilon) * gain + bias`. The channels are
    /// axis 1, and each of the four has an element for each channel, or is a scalar.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let x = CuMatrix::from_nested(&stream, &[[3.0f32, 3.0]])?;
    /// let mean = CuVector::from_slice(&stream, &[1.0, 5.0])?;
    /// assert_eq!(x.batch_norm(&mean, 4.0, 1.0, 0.5, 0.0).relu().to_vec()?, [1.5, 0.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn batch_norm(
        self,
        mean: impl Operand<'a, Self::Element>,
        variance: impl Operand<'a, Self::Element>,
        gain: impl Operand<'a, Self::Element>,
        bias: impl Operand<'a, Self::Element>,
        epsilon: f64,
    ) -> Expr<'a, Self::Element, Self::Rank> {
        let terms = [mean.into_term(), variance.into_term(), gain.into_term(), bias.into_term()];
        let [mean, variance, gain, bias] = terms.map(DynExpr::new);
        Expr::new(self.expr().into_untyped().batch_norm(mean, variance, gain, bias, epsilon).term)
    }
}

impl<'a, M: Math<'a, Element: Float>> Nn<'a> for M {}

/// An operation and its checked first operand.
struct Layer {
    what: &'static str,
    stream: Stream,
    first: RawArray,
    shape: [usize; 4],
}

fn four_axes(what: &str, shape: &[usize]) -> Result<[usize; 4]> {
    let count = shape.iter().fold(1, |count: usize, &len| count.saturating_mul(len.max(1)));
    ensure!(count <= i32::MAX as usize, Shape, "{what}: shape {shape:?} has 2^31 elements or more");
    shape.try_into().map_err(|_| error!(Shape, "{what}: shape {shape:?} does not have 4 axes"))
}

impl Layer {
    fn new(what: &'static str, first: DynExpr) -> Result<Layer> {
        let (dtype, shape, stream) =
            (first.dtype()?, four_axes(what, first.shape()?)?, first.term.stream(what)?.clone());
        ensure!(dtype.is_float(), DType, "{what} has no meaning for {dtype}");
        Ok(Layer { what, first: first.term.to_array_in_any_order(what, &stream)?, stream, shape })
    }

    fn operand(&self, other: DynExpr) -> Result<(RawArray, [usize; 4])> {
        check_type(self.what, other.dtype()?, self.first.dtype)?;
        let shape = four_axes(self.what, other.shape()?)?;
        Ok((other.term.to_array_in_any_order(self.what, &self.stream)?, shape))
    }

    /// Has `write` fill a new array, unless an operand is empty, and with it every sum.
    fn compute(
        &self,
        shape: [usize; 4],
        is_of_nothing: bool,
        write: impl FnOnce(&RawArray) -> Result<()>,
    ) -> Result<DynTensor> {
        let Layer { what, stream, first, .. } = self;
        let result = new_images(stream, four_axes(what, &shape)?, first.dtype, has_channels_last(first))?;
        match is_of_nothing || first.layout.is_empty() || result.layout.is_empty() {
            true => stream.fill(&result, 0.0),
            false => write(&result),
        }?;
        Ok(Array::from_raw(result, stream))
    }

    /// Fails unless the first operand is the gradient at the output of these windows.
    fn check_upstream(&self, [batch, channels]: [usize; 2], windows: &Windows) -> Result<()> {
        let (Layer { what, shape, .. }, expected) = (self, [batch, channels, windows.output[0], windows.output[1]]);
        ensure!(*shape == expected, Shape, "{what}: the gradient has shape {shape:?}, but the output {expected:?}");
        Ok(())
    }

    /// The shapes are those of the input and the weights; `other` is the operand that is not the first.
    fn convolve(
        &self,
        pass: Pass,
        [input, weights]: [[usize; 4]; 2],
        other: &RawArray,
        finish: Option<Finish>,
        how: Convolution,
    ) -> Result<DynTensor> {
        let (what, groups) = (self.what, how.groups);
        let windows = Windows::new(what, [input[2], input[3]], [weights[2], weights[3]], how)?;
        let fits = weights[1] * groups == input[1] && weights[0].is_multiple_of(groups);
        ensure!(fits, Shape, "{what}: images of {input:?} and weights of {weights:?} do not make {groups} groups");
        if pass != Pass::Forward {
            self.check_upstream([input[0], weights[0]], &windows)?;
        }
        let shape = [input, weights, [input[0], weights[0], windows.output[0], windows.output[1]]][pass as usize];
        let activation = finish.map(|finish| discriminant(&finish.activation));
        capture::note(|digest| (what, windows, activation, crate::Precision::current()).hash(digest));
        let (first, is_of_nothing) = (&self.first, other.layout.is_empty() || self.first.layout.is_empty());
        let result = self.compute(shape, is_of_nothing, |result| {
            let arrays = [[result, other, first], [other, result, first], [first, other, result]][pass as usize];
            Convolve { pass, windows, arrays, finish }.perform(&self.stream)
        })?;
        if let Some(finish) = finish.filter(|_| is_of_nothing && !result.is_empty()) {
            finish.apply(&self.stream, &result.raw(), &result.raw())?;
        }
        Ok(result)
    }

    fn pool(&self, takes_largest: bool, how: Pooling) -> Result<DynTensor> {
        let [batch, channels, rows, columns] = self.shape;
        let windows = how.over(self.what, [rows, columns])?;
        capture::note(|digest| (windows, takes_largest).hash(digest));
        self.compute([batch, channels, windows.output[0], windows.output[1]], false, |output| {
            self.stream.apply(&Pool { takes_largest, windows, input: &self.first, output })
        })
    }

    fn pool_grad(&self, input: Option<&RawArray>, shape: [usize; 4], how: Pooling) -> Result<DynTensor> {
        let windows = how.over(self.what, [shape[2], shape[3]])?;
        self.check_upstream([shape[0], shape[1]], &windows)?;
        capture::note(|digest| windows.hash(digest));
        self.compute(shape, false, |gradient| {
            self.stream.apply(&PoolGrad { windows, input, upstream: &self.first, gradient })
        })
    }
}

impl DynExpr<'_> {
    /// See [`Nn::conv2d`].
    pub fn conv2d(self, weights: DynExpr, how: Convolution) -> Result<DynTensor> {
        let layer = Layer::new("conv2d", self)?;
        let (weights, shape) = layer.operand(weights)?;
        layer.convolve(Pass::Forward, [layer.shape, shape], &weights, None, how)
    }

    /// See [`Nn::conv2d_layer`].
    pub fn conv2d_layer(
        self,
        weights: DynExpr,
        bias: DynExpr,
        activation: Activation,
        how: Convolution,
    ) -> Result<DynTensor> {
        let layer = Layer::new("conv2d_layer", self)?;
        let ((weights, shape), given) = (layer.operand(weights)?, bias.shape()?);
        ensure!(given == [shape[0]], Shape, "conv2d_layer: a bias of {given:?} does not suit weights of {shape:?}");
        let (bias, _) = layer.operand(bias.reshape([1, shape[0], 1, 1]))?;
        layer.convolve(Pass::Forward, [layer.shape, shape], &weights, Some(Finish { bias: &bias, activation }), how)
    }

    /// See [`Nn::conv2d_input_grad`].
    pub fn conv2d_input_grad(self, weights: DynExpr, size: [usize; 2], how: Convolution) -> Result<DynTensor> {
        let layer = Layer::new("conv2d_input_grad", self)?;
        let (weights, shape) = layer.operand(weights)?;
        let input = [layer.shape[0], shape[1].saturating_mul(how.groups), size[0], size[1]];
        layer.convolve(Pass::InputGrad, [input, shape], &weights, None, how)
    }

    /// See [`Nn::conv2d_weight_grad`].
    pub fn conv2d_weight_grad(self, input: DynExpr, size: [usize; 2], how: Convolution) -> Result<DynTensor> {
        let layer = Layer::new("conv2d_weight_grad", self)?;
        let (input, shape) = layer.operand(input)?;
        let weights = [layer.shape[1], shape[1] / how.groups.max(1), size[0], size[1]];
        layer.convolve(Pass::WeightGrad, [shape, weights], &input, None, how)
    }

    /// See [`Nn::max_pool2d`].
    pub fn max_pool2d(self, how: Pooling) -> Result<DynTensor> {
        Layer::new("max_pool2d", self)?.pool(true, how)
    }

    /// See [`Nn::max_pool2d_grad`].
    pub fn max_pool2d_grad(self, input: DynExpr, how: Pooling) -> Result<DynTensor> {
        let layer = Layer::new("max_pool2d_grad", self)?;
        let (input, shape) = layer.operand(input)?;
        layer.pool_grad(Some(&input), shape, how)
    }

    /// See [`Nn::avg_pool2d`].
    pub fn avg_pool2d(self, how: Pooling) -> Result<DynTensor> {
        Layer::new("avg_pool2d", self)?.pool(false, how)
    }

    /// See [`Nn::avg_pool2d_grad`].
    pub fn avg_pool2d_grad(self, size: [usize; 2], how: Pooling) -> Result<DynTensor> {
        let layer = Layer::new("avg_pool2d_grad", self)?;
        layer.pool_grad(None, [layer.shape[0], layer.shape[1], size[0], size[1]], how)
    }
}
