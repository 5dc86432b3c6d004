//! Two-dimensional convolution and pooling, with their gradients.
//!
//! Every array has four axes. The one that is written is new and dense, perhaps with its channels last.

mod cpu;
mod cudnn;
pub mod gpu;

pub use super::kernels::conv::Pass;
use super::matmul::{Activation, Addend, Epilogue};
use super::{Accesses, Primitive, Runner, planned};
use crate::base::error::{ensure, error};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

/// How a filter moves over an image. The pairs are for the rows and the columns.
///
/// Needs the feature `nn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// Between neighbouring windows; 1 by default.
    pub stride: [usize; 2],
    /// The zeros on each side; none by default.
    pub padding: [usize; 2],
    /// Between a filter's neighbouring taps; 1 by default.
    pub dilation: [usize; 2],
    /// The runs of channels that are convolved apart; 1 by default.
    pub groups: usize,
}

impl Default for Convolution {
    fn default() -> Self {
        Convolution { stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
    }
}

/// Windows over images, checked so that every position fits in an `i32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Windows {
    pub how: Convolution,
    pub size: [usize; 2],
    pub input: [usize; 2],
    pub output: [usize; 2],
}

impl Windows {
    pub fn new(what: &str, input: [usize; 2], size: [usize; 2], how: Convolution) -> Result<Windows> {
        let Convolution { stride, padding, dilation, groups } = how;
        let is_valid =
            [stride, dilation, size, [groups; 2]].as_flattened().iter().all(|count| (1..1 << 30).contains(count));
        ensure!(is_valid, Argument, "{what}: windows of {size:?} with {how:?} have a count that is zero or too large");
        let count = |axis: usize| {
            let padded = Some(input[axis].saturating_add(padding[axis].saturating_mul(2)))
                .filter(|&len| len < 1 << 30 && input[axis] > 0);
            Some(padded?.checked_sub(dilation[axis] * (size[axis] - 1) + 1)? / stride[axis] + 1)
        };
        let output = count(0).zip(count(1)).map(<[usize; 2]>::from);
        let output = output
            .ok_or_else(|| error!(Shape, "{what}: windows of {size:?} with {how:?} do not fit images of {input:?}"))?;
        Ok(Windows { how, size, input, output })
    }
}

/// What the forward pass does to its sums.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    /// `[1, channels, 1, 1]`.
    pub bias: &'a RawArray,
    pub activation: Activation,
}

impl Finish<'_> {
    /// As a map from stored sums to the result, which may be the same array.
    pub fn apply(self, stream: &Stream, sums: &RawArray, result: &RawArray) -> Result<()> {
        let bias = Addend { factor: None, array: self.bias.viewed(self.bias.layout.broadcast(result.shape())?) };
        Epilogue { addends: vec![bias], activation: self.activation, ..Epilogue::default() }.apply(stream, sums, result)
    }
}

#[derive(Clone, Copy)]
pub struct Convolve<'a> {
    pub pass: Pass,
    pub windows: Windows,
    /// The input, the weights and the output, or their gradients. `pass` numbers the one to write.
    pub arrays: [&'a RawArray; 3],
    pub finish: Option<Finish<'a>>,
}

impl Convolve<'_> {
    fn result(&self) -> &RawArray {
        self.arrays[self.pass as usize]
    }

    /// The three arrays, and any bias.
    fn operands(&self) -> impl Iterator<Item = &RawArray> {
        self.arrays.into_iter().chain(self.finish.map(|finish| finish.bias))
    }

    /// Returns false, having done nothing, if cuDNN cannot even compute the sums.
    fn by_cudnn(self, stream: &Stream) -> Result<bool> {
        if cudnn::convolve(stream, &self)? {
            return Ok(true);
        }
        let Some(finish) = self.finish else { return Ok(false) };
        if !cudnn::convolve(stream, &Convolve { finish: None, ..self })? {
            return Ok(false);
        }
        finish.apply(stream, self.result(), self.result()).map(|()| true)
    }
}

fn accesses<'a>(pass: Pass, operands: impl IntoIterator<Item = &'a RawArray>) -> Accesses<'a> {
    let access =
        |(place, array): (usize, &'a RawArray)| if place == pass as usize { array.write() } else { array.read() };
    operands.into_iter().enumerate().map(access).collect()
}

/// It is not [`Planned`](super::Planned), because only cuDNN can say whether it has a suitable engine.
impl Primitive for Convolve<'_> {
    type Output = ();

    fn on_cpu(self, stream: &Stream) -> Result<()> {
        let Some(finish) = self.finish else { return cpu::convolve(stream, &self) };
        let ([input, weights, output], sums) = (self.arrays, stream.array(self.result().shape(), DType::F64)?);
        cpu::convolve(stream, &Convolve { arrays: [input, weights, &sums], ..self })?;
        finish.apply(stream, &sums, output)
    }

    fn on_gpu(self, stream: &Stream) -> Result<()> {
        if !gpu::is_small(&self) && self.by_cudnn(stream)? {
            return Ok(());
        }
        stream.plan(&accesses(self.pass, self.operands()), &[], |planner| gpu::convolve(planner, &self))
    }
}

/// Each window's largest element, or else its mean.
pub struct Pool<'a> {
    pub takes_largest: bool,
    pub windows: Windows,
    pub input: &'a RawArray,
    pub output: &'a RawArray,
}

planned!(Pool, pool, |it| [it.input.read(), it.output.write()]);

/// The gradient of the largest if there is an `input`, and of the mean otherwise.
pub struct PoolGrad<'a> {
    pub windows: Windows,
    pub input: Option<&'a RawArray>,
    pub upstream: &'a RawArray,
    pub gradient: &'a RawArray,
}

planned!(PoolGrad, pool_grad, |it| it
    .input
    .into_iter()
    .chain([it.upstream])
    .map(RawArray::read)
    .chain([it.gradient.write()]));

pub fn has_channels_last(images: &RawArray) -> bool {
    images.shape()[1] > 1 && images.layout.strides()[1] == 1 && images.shape()[2..] != [1, 1]
}

pub fn new_images(
    runner: &dyn Runner,
    [n, c, h, w]: [usize; 4],
    dtype: DType,
    channels_last: bool,
) -> Result<RawArray> {
    match channels_last {
        true => runner.array(&[n, h, w, c], dtype)?.permuted(&[0, 3, 1, 2]),
        false => runner.array(&[n, c, h, w], dtype),
    }
}

fn shape_of(images: &RawArray) -> [usize; 4] {
    [0, 1, 2, 3].map(|axis| images.shape()[axis])
}
