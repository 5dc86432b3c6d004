//! Discrete Fourier transforms: cuFFT on a GPU, rustfft on the CPU.

pub mod convolve;
mod cpu;
pub mod gpu;

use super::map::{Job, Value};
use super::{Primitive, Runner};
use crate::runtime::RawArray;
use crate::{Layout, Op, Result, Scalar, Stream};

/// The most that cuFFT takes at once.
pub const MAX_AXES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    Inverse,
}

/// A transform between arrays whose last `rank` axes are the transformed ones. If one of them is real, the other's
/// last axis has half of its frequencies. Nothing is empty.
pub struct Transform {
    pub direction: Direction,
    pub rank: usize,
    /// What the sums are multiplied by.
    pub scale: f64,
    /// Whether the input may be overwritten. Half a spectrum must then be a real signal's, up to rounding.
    pub is_input_spare: bool,
    pub input: RawArray,
    /// Row-major before its axes were reordered. The result is this array, perhaps in another layout.
    pub output: RawArray,
}

impl Transform {
    /// The side whose lengths are those of the signal.
    fn signal(&self) -> &RawArray {
        if self.output.dtype.is_complex() { &self.input } else { &self.output }
    }

    fn lengths(&self) -> &[usize] {
        &self.signal().shape()[self.input.layout.rank() - self.rank..]
    }
}

impl Primitive for Transform {
    type Output = RawArray;

    fn on_cpu(self, stream: &Stream) -> Result<RawArray> {
        cpu::transform(stream, self)
    }

    fn on_gpu(self, stream: &Stream) -> Result<RawArray> {
        gpu::transform(stream, self)
    }
}

/// Writes a spectrum times `scale` into one that may have more or fewer frequencies along the last axis.
fn fit_spectrum(stream: &Stream, to: &RawArray, from: &RawArray, scale: f64) -> Result<()> {
    let last = to.layout.rank() - 1;
    let common = to.shape()[last].min(from.shape()[last]);
    if common < to.shape()[last] {
        stream.fill(&to.narrowed(last, common..)?, 0.0)?;
    }
    scale_into(stream, &to.narrowed(last, ..common)?, &from.narrowed(last, ..common)?, scale)
}

/// Scales real and imaginary parts apart, as a complex product would make NaN beside an infinity. `to` is dense
/// along some axis.
fn scale_into(stream: &Stream, to: &RawArray, from: &RawArray, scale: f64) -> Result<()> {
    let shape = to.shape();
    let is_dense = |&axis: &usize| shape[axis] == 1 || [to, from].iter().all(|side| side.layout.strides()[axis] == 1);
    let Some(axis) = (0..shape.len()).filter(is_dense).max_by_key(|&axis| shape[axis]) else {
        return stream.copy(to, from).and_then(|()| scale_into(stream, to, to, scale));
    };
    let [to, from] = [parts_along(to, axis)?, parts_along(from, axis)?];
    let mut job = if from.dtype == to.dtype { Job::of(&from) } else { Job::of(&from).cast(to.dtype) };
    job.scalars.push(Scalar::of(scale, to.dtype));
    job.results[0] = job.push(Op::Mul, &[job.results[0], Value::Scalar(0)]);
    stream.compute(&job, std::slice::from_ref(&to))
}

/// Complex numbers as twice as many real ones, along an axis where they are neighbours.
fn parts_along(array: &RawArray, axis: usize) -> Result<RawArray> {
    let reals = array.layout.part(0)?;
    let (mut shape, mut strides) = (reals.shape().to_vec(), reals.strides().to_vec());
    (shape[axis], strides[axis]) = (2 * shape[axis], 1);
    Ok(RawArray { dtype: array.dtype.real(), ..array.viewed(Layout::new(&shape, &strides, reals.offset())?) })
}
