//! Convolutions, and the separable and rank filters of signals and images.

use super::patterns::Border;
#[cfg(feature = "fft")]
use super::signal::long_filter;
use crate::base::error::{ensure, error};
use crate::base::layout::{AxisSet, Dims, with_length};
use crate::expression::cache::{self, Call};
use crate::expression::product::number_type;
use crate::expression::{Term, with_job};
use crate::primitives::map::Job;
pub use crate::primitives::window::Statistic;
use crate::primitives::window::{Extension, MAX_TAPS, MAX_WINDOW_AXES, Span, Window, fractional_type};
use crate::primitives::{Runner, check_type, transfer};
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Scalar, Stream, step};

/// A Gaussian is cut off this many standard deviations from its centre, as in SciPy.
const GAUSSIAN_REACH: f64 = 4.0;
/// The most weights that are made on the host for one axis.
pub(super) const MAX_DESIGNED_TAPS: usize = 1 << 24;

/// What lies past the ends of an axis. A [`Border`] or a number converts to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Padding<T> {
    /// One value, as [`pad`](crate::Rearrange::pad) gives.
    Constant(T),
    /// The elements again, as [`pad_with`](crate::Patterns::pad_with) gives.
    Border(Border),
}

impl<T> From<Border> for Padding<T> {
    fn from(border: Border) -> Self {
        Padding::Border(border)
    }
}

impl<T: Element> From<T> for Padding<T> {
    fn from(value: T) -> Self {
        Padding::Constant(value)
    }
}

impl<T: Element> Padding<T> {
    pub(crate) fn untyped(self) -> Padding<Scalar> {
        match self {
            Padding::Constant(value) => Padding::Constant(value.into()),
            Padding::Border(border) => Padding::Border(border),
        }
    }
}

impl Padding<Scalar> {
    pub(super) fn zeros(dtype: DType) -> Self {
        Padding::Constant(Scalar::of(0.0, dtype))
    }

    /// As a primitive takes it, for an input of this type.
    pub(super) fn parts(self, what: &str, dtype: DType) -> Result<(Extension, Scalar)> {
        let extension = match self {
            Padding::Constant(value) => {
                return check_type(what, value.dtype(), dtype).map(|()| (Extension::FillValue, value));
            }
            Padding::Border(Border::Edge) => Extension::EdgeValue,
            Padding::Border(Border::Reflect) => Extension::Reflection,
            Padding::Border(Border::Symmetric) => Extension::Symmetry,
            Padding::Border(Border::Wrap) => Extension::Periodic,
        };
        Ok((extension, Scalar::of(0.0, dtype)))
    }
}

/// Which outputs a convolution of n elements with k weights gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// All n + k − 1 at which the two overlap.
    Full,
    /// The n in the middle of those, from number ⌊(k − 1) / 2⌋ on.
    Same,
    /// The |n − k| + 1 at which one lies wholly within the other. No padding is used.
    Valid,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sliding {
    /// The weights are reversed.
    Convolution,
    /// The weights are conjugated.
    Correlation,
}

/// The first of the last `count` axes, which the caller has `given` something for.
pub(super) fn first_of_last(what: &str, shape: &[usize], count: usize, given: &str) -> Result<usize> {
    shape.len().checked_sub(count).ok_or_else(|| error!(Shape, "{what}: there are {count} {given} for shape {shape:?}"))
}

/// The axes of one call, as the key of its plan has them.
pub(super) fn in_key<T: Copy + Default>(what: &str, axes: &[T]) -> Result<[T; MAX_WINDOW_AXES]> {
    let count = axes.len();
    ensure!(count <= MAX_WINDOW_AXES, Shape, "{what} works along at most {MAX_WINDOW_AXES} axes at once, not {count}");
    Ok(std::array::from_fn(|place| axes.get(place).copied().unwrap_or_default()))
}

/// A vector on the stream's device.
pub fn uploaded(stream: &Stream, values: &[f64], dtype: DType) -> Result<Term> {
    let vector = stream.array(&[values.len()], dtype)?;
    let mut bytes = Vec::with_capacity(vector.bytes());
    values.iter().for_each(|&value| bytes.extend(Scalar::of(value, dtype).bytes()));
    transfer::upload(stream, &vector, &bytes).map(|()| Term::array(&vector))
}

/// The type that products of elements are summed in. An integer's wraps to the same low bits.
fn summed_as(dtype: DType) -> DType {
    if dtype.is_integer() && dtype.size() < 4 { DType::I32 } else { dtype.wide() }
}

/// What all filters have.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub what: &'a str,
    pub input: &'a Term,
    pub padding: Padding<Scalar>,
}

impl Filter<'_> {
    /// The weights are those of [`Window`], in any layout. Spans that change nothing are left out.
    pub fn apply(
        self,
        runner: &dyn Runner,
        spans: &[Span],
        statistic: Statistic,
        weights: Option<&Term>,
    ) -> Result<RawArray> {
        let (Filter { what, input, padding }, shape, dtype) = (self, self.input.shape()?, self.input.dtype()?);
        let (extension, fill) = padding.parts(what, dtype)?;
        let mut taps = spans.iter().map(|span| span.size);
        let taps = if statistic == Statistic::SeparableSum { Some(1) } else { taps.try_fold(1, usize::checked_mul) };
        ensure!(taps.is_some_and(|taps| taps <= MAX_TAPS), Shape, "{what}: a window has at most {MAX_TAPS} elements");
        let outputs =
            spans.iter().fold(Dims::from_slice(shape), |shape, span| with_length(&shape, span.axis, span.outputs));
        if outputs.contains(&0) {
            return runner.array(&outputs, dtype);
        }
        let changing: Vec<_> =
            spans.iter().copied().filter(|span| *span != Span::centred(span.axis, 1, shape[span.axis])).collect();
        let spans = match (&changing[..], spans.last(), weights) {
            ([], Some(last), Some(_)) => std::slice::from_ref(last),
            ([], ..) => return input.evaluate(what, runner),
            _ => &changing,
        };
        let fill = Term::Scalar(fill);
        let terms: Vec<_> = [input, &fill].into_iter().chain(weights).collect();
        cache::make(
            runner,
            Call::Window { spans: in_key(what, spans)?, statistic, extension },
            &terms,
            |runner, terms| {
                let &Term::Scalar(fill) = terms[1] else { unreachable!("the second term is the constant") };
                let vector = |weights: &&Term| {
                    let dense = runner.contiguous(&weights.to_array(what, runner)?)?;
                    dense.layout.reshape(&[dense.layout.len()]).map(|layout| dense.viewed(layout))
                };
                let (weights, dense) = (terms.get(2).map(vector).transpose()?, runner.array(&outputs, dtype)?);
                let weights = weights.as_ref();
                let slide = |job: &Job| {
                    runner.apply(&Window { job, spans, statistic, weights, extension, fill, dense: &dense })
                };
                with_job(what, runner, shape, &terms[..1], &slide).map(|()| dense)
            },
        )
    }

    /// With weights for the last axes, or a vector of them for one `axis`.
    pub fn convolve(
        mut self,
        runner: &dyn Runner,
        sliding: Sliding,
        weights: &Term,
        axis: Option<usize>,
        extent: Extent,
    ) -> Result<RawArray> {
        let (what, shape, sizes) = (self.what, self.input.shape()?, weights.shape()?);
        let dtype = number_type(what, [self.input, weights])?;
        ensure!(axis.is_none() || sizes.len() == 1, Shape, "{what}: weights of shape {sizes:?} are not a vector");
        ensure!(!sizes.is_empty() && !sizes.contains(&0), Shape, "{what}: weights of shape {sizes:?} are no filter");
        let first = axis.map_or_else(|| first_of_last(what, shape, sizes.len(), "axes of weights"), Ok)?;
        let pairs = || shape[first..].iter().copied().zip(sizes.iter().copied());
        if extent != Extent::Same {
            ensure!(pairs().all(|(len, _)| len > 0), Shape, "{what}: shape {shape:?} has no elements to filter");
        }
        if extent == Extent::Valid {
            let nests = pairs().all(|(len, size)| size <= len) || pairs().all(|(len, size)| size >= len);
            ensure!(nests, Shape, "{what}: neither of shapes {shape:?} and {sizes:?} lies within the other");
            self.padding = self.padding.parts(what, dtype).map(|_| Padding::zeros(dtype))?;
        }
        let span = |(axis, (len, size)): (usize, (usize, usize))| match extent {
            Extent::Full => Span { before: size - 1, ..Span::centred(axis, size, len + size - 1) },
            Extent::Same => Span::centred(axis, size, len),
            Extent::Valid => {
                Span { before: size.saturating_sub(len), ..Span::centred(axis, size, len.abs_diff(size) + 1) }
            }
        };
        let spans: Vec<_> = (first..).zip(pairs()).map(span).collect();
        let weights = if sliding == Sliding::Convolution { reversed(weights)? } else { weights.conjugate() };

        // Most products of long weights with a short input would be with its zeros.
        let has_zeros = matches!(self.padding, Padding::Constant(value) if value.is_zero());
        let is_within = shape.len() == sizes.len() && pairs().all(|(len, size)| (1..=size).contains(&len));
        if has_zeros && is_within && shape != sizes {
            return self.exchanged(runner, &spans, &weights);
        }
        self.correlate(runner, &spans, &weights)
    }

    /// The same sums, with the input sliding over the weights. There is a span for every axis.
    fn exchanged(self, runner: &dyn Runner, spans: &[Span], weights: &Term) -> Result<RawArray> {
        let (mut input, mut spans) = (reversed(weights)?, spans.to_vec());
        for (span, &len) in spans.iter_mut().zip(self.input.shape()?) {
            let unused = span.size.saturating_sub(span.before + len);
            input = input.sliced(span.axis, (unused..).into())?;
            *span = Span { size: len, before: span.before + len + unused - span.size, ..*span };
        }
        Filter { input: &input, ..self }.correlate(runner, &spans, &reversed(self.input)?)
    }

    /// `out[i] = Σ input[i - before + k] weights[k]`, by the quicker way.
    /// The weights have an axis for each span, and are not conjugated.
    fn correlate(self, runner: &dyn Runner, spans: &[Span], weights: &Term) -> Result<RawArray> {
        #[cfg(feature = "fft")]
        if let Some(stream) = runner.as_stream()
            && long_filter::suits(self.input, spans)?
        {
            return in_key(self.what, spans).and_then(|_| long_filter::correlate(self, stream, spans, weights));
        }
        self.sum_directly(runner, spans, weights)
    }

    fn sum_directly(self, runner: &dyn Runner, spans: &[Span], weights: &Term) -> Result<RawArray> {
        self.apply(runner, spans, Statistic::Sum, Some(&weights.clone().cast(summed_as(weights.dtype()?))))
    }

    /// Centred windows of these sizes on the last axes.
    fn centred(self, sizes: &[usize], given: &str) -> Result<Vec<Span>> {
        let (what, shape) = (self.what, self.input.shape()?);
        ensure!(!sizes.contains(&0), Argument, "{what}: a window of shape {sizes:?} is empty");
        let axes = first_of_last(what, shape, sizes.len(), given)?..;
        Ok(axes.zip(sizes).map(|(axis, &size)| Span::centred(axis, size, shape[axis])).collect())
    }

    /// A minimum, maximum or median.
    pub fn rank(self, runner: &dyn Runner, statistic: Statistic, sizes: &[usize]) -> Result<RawArray> {
        let (what, dtype) = (self.what, self.input.dtype()?);
        ensure!(!dtype.is_complex(), DType, "{what} has no meaning for {dtype}");
        self.apply(runner, &self.centred(sizes, "sizes")?, statistic, None)
    }

    /// A weighted mean. `height` has the place of a size in `sizes`, and a tap's distance from the centre.
    fn smooth(
        self,
        stream: &Stream,
        sizes: &[usize],
        given: &str,
        height: impl Fn(usize, f64) -> f64,
    ) -> Result<RawArray> {
        let (what, dtype, spans) = (self.what, self.input.dtype()?, self.centred(sizes, given)?);
        ensure!(dtype != DType::Bool, DType, "{what} has no meaning for {dtype}");
        let fits = sizes.iter().all(|&size| size <= MAX_DESIGNED_TAPS);
        ensure!(fits, Argument, "{what}: a window has at most {MAX_DESIGNED_TAPS} elements along an axis");
        let mut weights = Vec::new();
        for (place, &size) in sizes.iter().enumerate().filter(|(_, size)| **size > 1) {
            let heights = (0..size).map(|tap| height(place, tap as f64 - (size / 2) as f64));
            let total: f64 = heights.clone().sum();
            weights.extend(heights.map(|height| height / total));
        }
        let weights = (!weights.is_empty()).then(|| uploaded(stream, &weights, fractional_type(dtype))).transpose()?;
        self.apply(stream, &spans, Statistic::SeparableSum, weights.as_ref())
    }

    pub fn uniform(self, stream: &Stream, sizes: &[usize]) -> Result<RawArray> {
        self.smooth(stream, sizes, "sizes", |_, _| 1.0)
    }

    pub fn gaussian(self, stream: &Stream, sigmas: &[f64]) -> Result<RawArray> {
        let are_sound = sigmas.iter().all(|sigma| (0.0..f64::INFINITY).contains(sigma));
        ensure!(
            are_sound,
            Argument,
            "{}: the standard deviations {sigmas:?} must be finite and not negative",
            self.what
        );
        let size = |sigma: &f64| (2.0 * (GAUSSIAN_REACH * sigma + 0.5).floor() + 1.0) as usize;
        let sizes: Dims = sigmas.iter().map(size).collect();
        self.smooth(stream, &sizes, "standard deviations", |place, x| (-0.5 * (x / sigmas[place]).powi(2)).exp())
    }

    /// The difference along `axis`, smoothed along the other `axes`.
    pub fn sobel(self, stream: &Stream, axis: usize, axes: AxisSet) -> Result<RawArray> {
        let (what, shape, dtype) = (self.what, self.input.shape()?, self.input.dtype()?);
        ensure!(
            dtype.is_signed() || dtype.is_inexact(),
            DType,
            "{what}: {dtype} cannot hold a negative slope; cast it"
        );
        let along = |input: &Term, axes: &[usize]| {
            let spans: Vec<_> = axes.iter().map(|&own| Span::centred(own, 3, shape[own])).collect();
            let weights = axes.iter().flat_map(|&own| if own == axis { [-1.0, 0.0, 1.0] } else { [1.0, 2.0, 1.0] });
            let weights = uploaded(stream, &Vec::from_iter(weights), summed_as(dtype))?;
            Filter { input, ..self }.apply(stream, &spans, Statistic::SeparableSum, Some(&weights))
        };
        let all: Dims = (0..shape.len()).filter(|&own| own == axis || axes.contains(own)).collect();
        if !matches!(self.padding, Padding::Constant(value) if !value.is_zero()) {
            return along(self.input, &all);
        }
        // SciPy pads each pass anew, and these weights do not keep a constant, so the passes' order counts.
        let mut others = all.iter().filter(|&&own| own != axis);
        others.try_fold(along(self.input, &[axis])?, |slopes, &own| along(&Term::array(&slopes), &[own]))
    }
}

pub(super) fn reversed(term: &Term) -> Result<Term> {
    (0..term.shape()?.len()).try_fold(term.clone(), |term, axis| term.sliced(axis, step(.., -1)))
}

/// Of two matrices, with no padding.
pub fn correlate_in_steps(runner: &dyn Runner, [image, filter]: [&Term; 2], steps: [usize; 2]) -> Result<RawArray> {
    let (dtype, shape, window) = (number_type("correlate", [image, filter])?, image.shape()?, filter.shape()?);
    let fits = shape.len() == 2 && window.len() == 2 && window.iter().zip(shape).all(|(&w, &len)| 0 < w && w <= len);
    ensure!(fits, Shape, "correlate: a filter of shape {window:?} does not fit in a matrix of shape {shape:?}");
    ensure!(!steps.contains(&0), Argument, "correlate: a step is zero");
    let spans = [0, 1].map(|axis| {
        let (size, step) = (window[axis], steps[axis].min(shape[axis]));
        Span { axis, size, before: 0, step, outputs: (shape[axis] - size) / step + 1 }
    });
    Filter { what: "correlate", input: image, padding: Padding::zeros(dtype) }.sum_directly(
        runner,
        &spans,
        &filter.conjugate(),
    )
}
