//! A statistic of each window of an expression that a border extends: linear, separable and rank filters.

mod cpu;
mod gpu;
mod tiling;

use std::slice::from_ref;

pub use super::kernels::window::{Extension, MAX_WINDOW_AXES};
use super::map::Job;
use super::{Runner, planned};
use crate::base::layout::with_length;
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Scalar};

/// The most elements in a window, which kernels count in 32 bits.
pub const MAX_TAPS: usize = 1 << 30;

/// The windows along one axis. Output `i` has the inputs from `i * step - before` on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub axis: usize,
    pub size: usize,
    pub before: usize,
    pub step: usize,
    pub outputs: usize,
}

impl Span {
    /// An output for each input. An even window has its extra element in front.
    pub fn centred(axis: usize, size: usize, len: usize) -> Span {
        Span { axis, size, before: size / 2, step: 1, outputs: len }
    }

    /// The inputs and the border that the windows cover.
    pub fn padded_len(&self) -> usize {
        (self.outputs - 1) * self.step + self.size
    }
}

/// The last three are NaN if an element is, and put -0 below +0. Only sums have steps other than one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Statistic {
    /// With a weight for each element of the window, in row-major order.
    Sum,
    /// The same in place of those outputs that are not finite. The others may be kept.
    #[cfg_attr(not(feature = "fft"), allow(dead_code))]
    MendedSum,
    /// With a vector of weights for each span, end to end. A constant border must give the same in any order of them.
    SeparableSum,
    Minimum,
    Maximum,
    /// Of an even number, the greater of the middle two.
    Median,
}

#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// It has one result, which may be bare.
    pub job: &'a Job<'a>,
    /// From one to [`MAX_WINDOW_AXES`], in the order of their axes.
    pub spans: &'a [Span],
    pub statistic: Statistic,
    /// For a sum: a contiguous vector of the type that it is computed in, which has at least 32 bits.
    pub weights: Option<&'a RawArray>,
    pub extension: Extension,
    pub fill: Scalar,
    /// An integer gets the nearest value to a floating-point sum.
    pub dense: &'a RawArray,
}

planned!(Window, window, |it| {
    let kept = it.mends().then_some(it.dense);
    it.job.arrays.iter().copied().chain(it.weights).chain(kept).map(RawArray::read).chain([it.dense.write()])
});

impl Window<'_> {
    fn taps(&self) -> usize {
        self.spans.iter().fold(1, |taps, span| span.size.saturating_mul(taps))
    }

    /// For a statistic that is one of the window's elements: how many come before it in their order.
    fn rank(&self) -> usize {
        match self.statistic {
            Statistic::Maximum => self.taps() - 1,
            Statistic::Median => self.taps() / 2,
            _ => 0,
        }
    }

    fn mends(&self) -> bool {
        self.statistic == Statistic::MendedSum
    }

    fn has_passes(&self) -> bool {
        self.spans.len() > 1 && !matches!(self.statistic, Statistic::Sum | Statistic::MendedSum | Statistic::Median)
    }

    /// Filters along the first span's axis, and then along the others'.
    fn in_passes(&self, runner: &dyn Runner) -> Result<()> {
        let (first, rest) = (&self.spans[0], &self.spans[1..]);
        let dtype = self.weights.unwrap_or(self.dense).dtype;
        let dense = &runner.array(&with_length(self.job.shape, first.axis, first.outputs), dtype)?;
        let own = self.weights.map(|all| all.narrowed(0, ..first.size)).transpose()?;
        let later = self.weights.map(|all| all.narrowed(0, first.size..)).transpose()?;
        runner.apply(&Window { spans: from_ref(first), weights: own.as_ref(), dense, ..*self })?;
        runner.apply(&Window { job: &Job::of(dense), spans: rest, weights: later.as_ref(), ..*self })
    }

    /// Computes from an array of `dtype` to another, and narrows that to the output.
    fn in_type(&self, runner: &dyn Runner, dtype: DType) -> Result<()> {
        let (input, dense) = (&stored_as(runner, self.job, dtype)?, &runner.array(self.dense.shape(), dtype)?);
        runner.apply(&Window { job: &Job::of(input), dense, ..*self })?;
        narrow(runner, self.dense, dense)
    }
}

/// The type in which elements are multiplied by fractions.
pub fn fractional_type(dtype: DType) -> DType {
    if dtype.size() < 4 { DType::F32 } else { dtype.mean() }
}

/// The job with a result of this type.
fn giving<'a>(job: &Job<'a>, dtype: DType) -> Job<'a> {
    if job.dtype(job.results[0]) == dtype { job.clone() } else { job.clone().cast(dtype) }
}

/// A job's result in a contiguous array of this type.
fn stored_as(runner: &dyn Runner, job: &Job, dtype: DType) -> Result<RawArray> {
    Ok(giving(job, dtype).stored(runner)?.remove(0))
}

/// Copies with a cast, except that a float goes to the nearest integer.
pub(super) fn narrow(runner: &dyn Runner, to: &RawArray, from: &RawArray) -> Result<()> {
    let mut job = Job::of(from);
    if to.dtype.is_integer() && from.dtype.is_float() {
        job.results[0] = job.push(Op::Round, &[job.results[0]]);
    }
    runner.compute(&job.cast(to.dtype), from_ref(to))
}

impl Extension {
    /// The element that `pad` puts at an index, which may lie outside the axis. `None` for the constant.
    pub(super) fn source_of(self, index: isize, len: usize) -> Option<usize> {
        let (len, gap) = (len as isize, isize::from(self == Extension::Reflection));
        let source = match self {
            _ if (0..len).contains(&index) => index,
            Extension::FillValue => return None,
            _ if self == Extension::EdgeValue || len == 1 => index.clamp(0, len - 1),
            Extension::Periodic => index.rem_euclid(len),
            _ => {
                let period = 2 * (len - gap);
                let phase = index.rem_euclid(period);
                if phase < len { phase } else { period - phase - 1 + gap }
            }
        };
        Some(source as usize)
    }
}
