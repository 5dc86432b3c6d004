//! Resizing, changes of sampling rate, and interpolation at points.

use std::f64::consts::PI;
use std::hash::Hash;

use super::filters::{MAX_DESIGNED_TAPS, Padding, first_of_last, in_key, uploaded};
use super::gather::{OutOfRange, gather};
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, with_length};
use crate::expression::Term;
use crate::expression::cache::{self, Call};
use crate::primitives::Runner;
use crate::primitives::map::i0;
use crate::primitives::resample::{Method, Points, Resample, Sample, Scaling};
use crate::primitives::window::{MAX_TAPS, MAX_WINDOW_AXES};
use crate::runtime::{RawArray, capture};
use crate::{DType, Op, Result, Scalar, Stream};

/// SciPy's filter for `resample_poly`: the zeros of its sinc on each side, and the shape of its Kaiser window.
const SINC_ZEROS: usize = 10;
const KAISER_BETA: f64 = 5.0;
/// Past this, `f32` cannot tell neighbouring indices apart.
const MAX_SINGLE_INDEX: usize = 1 << f32::MANTISSA_DIGITS;

/// How [`resize`](crate::Resample::resize) finds output i, where an axis of n elements gets m.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resizing {
    /// Element ⌊i n / m⌋, computed in `f32` as PyTorch's `nearest` is.
    Nearest,
    /// Linear interpolation along each axis at (i + ½) n / m − ½: PyTorch's `linear`, `bilinear` and `trilinear`.
    Bilinear,
    /// The same, but an axis that shrinks is averaged under a triangle that reaches n / m each way: `antialias=True`.
    Antialiased,
}

/// The weights are those of [`Resample`].
pub fn scaled(
    what: &str,
    runner: &dyn Runner,
    term: &Term,
    scalings: &[Scaling],
    weights: Option<&Term>,
) -> Result<RawArray> {
    let changed = |shape: Dims, scaling: &Scaling| with_length(&shape, scaling.axis, scaling.outputs);
    let (outputs, dtype) = (scalings.iter().fold(term.shape()?.into(), changed), term.dtype()?);
    if outputs.contains(&0) {
        return runner.array(&outputs, dtype);
    }
    if scalings.is_empty() {
        return term.evaluate(what, runner);
    }
    let terms: Vec<_> = [term].into_iter().chain(weights).collect();
    cache::make(runner, Call::Resample(in_key(what, scalings)?), &terms, |runner, terms| {
        let stored = terms.iter().map(|term| runner.contiguous(&term.to_array(what, runner)?));
        let (stored, dense) = (stored.collect::<Result<Vec<_>>>()?, runner.array(&outputs, dtype)?);
        runner.apply(&Resample { input: &stored[0], scalings, weights: stored.get(1), dense: &dense }).map(|()| dense)
    })
}

/// Gives the last axes these lengths.
pub fn resize(runner: &dyn Runner, term: &Term, lengths: &[usize], resizing: Resizing) -> Result<RawArray> {
    const WHAT: &str = "resize";
    let (shape, dtype) = (term.shape()?, term.dtype()?);
    ensure!(
        dtype != DType::Bool || resizing == Resizing::Nearest,
        DType,
        "{WHAT}: only Nearest has a meaning for bool"
    );
    let method = if resizing == Resizing::Antialiased { Method::Antialiased } else { Method::Linear };
    let axes = (first_of_last(WHAT, shape, lengths.len(), "lengths")?..).zip(lengths.iter().copied());
    let changing = axes.filter(|&(axis, outputs)| outputs != shape[axis]);
    let scalings: Vec<_> = changing.map(|(axis, outputs)| Scaling { axis, outputs, method }).collect();
    for &Scaling { axis, outputs, .. } in &scalings {
        ensure!(shape[axis] > 0, Shape, "{WHAT}: axis {axis} of {shape:?} has no elements to make {outputs} of");
        let is_short = method == Method::Linear || outputs == 0 || shape[axis] / outputs < MAX_TAPS / 2;
        ensure!(is_short, Shape, "{WHAT}: an output is the mean of at most {MAX_TAPS} elements along an axis");
    }
    if resizing != Resizing::Nearest || lengths.contains(&0) {
        return scaled(WHAT, runner, term, &scalings, None);
    }
    let take = |term: Term, &Scaling { axis, outputs, .. }: &Scaling| {
        let real = if shape[axis].max(outputs) <= MAX_SINGLE_INDEX { DType::F32 } else { DType::F64 };
        let scale = Term::constant(shape[axis] as f64 / outputs as f64, real);
        let places = Term::apply(Op::Mul, [Term::indices(&[outputs], 0, real)?, scale]).cast(DType::I64);
        gather(WHAT, &term, &[axis], &[places], OutOfRange::Clip)
    };
    scalings.iter().try_rfold(term.clone(), take)?.evaluate(WHAT, runner)
}

/// Changes the sampling rate along an axis by `up / down`.
pub fn resample_poly(stream: &Stream, term: &Term, axis: usize, [up, down]: [usize; 2]) -> Result<RawArray> {
    const WHAT: &str = "resample_poly";
    let (len, dtype) = (term.shape()?[axis], term.dtype()?.mean());
    ensure!(up > 0 && down > 0, Argument, "{WHAT}: the rate cannot change by {up} / {down}");
    let (term, common) = (term.clone().cast(dtype), greatest_common_divisor(up, down));
    let (up, down, most) = (up / common, down / common, MAX_DESIGNED_TAPS / (2 * SINC_ZEROS));
    ensure!(up.max(down) <= most, Argument, "{WHAT}: {up} / {down} needs too long a filter; keep both to {most}");
    if up == down {
        return term.evaluate(WHAT, stream);
    }
    let stuffed = len.checked_mul(up).filter(|&stuffed| stuffed <= usize::MAX / 4);
    let outputs = stuffed.ok_or_else(|| error!(Shape, "{WHAT}: {up} times {len} samples are too many"))?.div_ceil(down);
    let weights = uploaded(stream, &low_pass(up.max(down), up as f64), dtype.real().wide())?;
    scaled(WHAT, stream, &term, &[Scaling { axis, outputs, method: Method::Polyphase { up, down } }], Some(&weights))
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// A windowed sinc that passes one part in `rate` of the band, and whose weights add up to `gain`.
fn low_pass(rate: usize, gain: f64) -> Vec<f64> {
    let radius = SINC_ZEROS * rate;
    let height = |tap: usize| {
        let (angle, place) = (PI * tap as f64 / rate as f64, tap as f64 / radius as f64);
        i0(KAISER_BETA * (1.0 - place * place).sqrt()) * if tap == 0 { 1.0 } else { angle.sin() / angle }
    };
    let half: Vec<_> = (0..=radius).map(height).collect();
    let factor = gain / (2.0 * half.iter().sum::<f64>() - half[0]);
    half[1..].iter().rev().chain(&half).map(|height| height * factor).collect()
}

/// What both ways of sampling at points have.
#[derive(Clone, Copy)]
pub struct Interpolation<'a> {
    pub what: &'a str,
    pub input: &'a Term,
    /// Of the spline.
    pub order: usize,
    pub padding: Padding<Scalar>,
}

impl Interpolation<'_> {
    pub fn at_coordinates(self, runner: &dyn Runner, coordinates: &Term) -> Result<RawArray> {
        let (what, shape, dtype) = (self.what, coordinates.shape()?, coordinates.dtype()?);
        ensure!(dtype.is_float(), DType, "{what}: coordinates are real floating-point numbers, not {dtype}");
        let (&rank, points) =
            shape.split_first().ok_or_else(|| error!(Shape, "{what}: the coordinates have no axis"))?;
        let listed = runner.contiguous(&coordinates.clone().cast(dtype.wide()).to_array(what, runner)?)?;
        self.at(runner, rank, Points::Listed(&listed), points)
    }

    /// The matrix is row-major, with a row and a column for each of `lengths`.
    pub fn affine(self, runner: &dyn Runner, matrix: &[f64], offset: &[f64], lengths: &[usize]) -> Result<RawArray> {
        let (what, rank, sizes) = (self.what, lengths.len(), [matrix.len(), offset.len()]);
        ensure!(
            sizes == [rank * rank, rank],
            Shape,
            "{what}: a matrix and an offset of {sizes:?} numbers do not fit {rank} axes"
        );
        let is_finite = matrix.iter().chain(offset).all(|number| number.is_finite());
        ensure!(is_finite, Argument, "{what}: the matrix {matrix:?} and the offset {offset:?} must be finite");
        self.at(runner, rank, Points::Affine { matrix, offset }, lengths)
    }

    /// The last `rank` axes make way for those of the points, which have these lengths.
    fn at(self, runner: &dyn Runner, rank: usize, points: Points, lengths: &[usize]) -> Result<RawArray> {
        let (Interpolation { what, input, order, padding }, shape, dtype) =
            (self, self.input.shape()?, self.input.dtype()?);
        ensure!(
            order <= 1,
            Argument,
            "{what}: the order is 0 (nearest) or 1 (linear); there is no spline of order {order}"
        );
        ensure!(dtype != DType::Bool || order == 0, DType, "{what}: only order 0 has a meaning for bool");
        let fits = (1..=MAX_WINDOW_AXES).contains(&rank);
        ensure!(fits, Shape, "{what}: a point has from 1 to {MAX_WINDOW_AXES} coordinates, not {rank}");
        let (batch, plane) = shape.split_at(first_of_last(what, shape, rank, "coordinates to a point")?);
        let ((extension, fill), own) =
            (padding.parts(what, dtype)?, if dtype == DType::Bool { DType::U8 } else { dtype });
        let dense = runner.array(&[batch, lengths].concat(), own)?;
        if !dense.layout.is_empty() {
            ensure!(!plane.contains(&0), Shape, "{what}: shape {shape:?} has no elements to interpolate");
            let (input, fill) = (&runner.contiguous(&input.clone().cast(own).to_array(what, runner)?)?, fill.cast(own));
            capture::note(|digest| {
                (order, extension, fill.bytes()).hash(digest);
                if let Points::Affine { matrix, offset } = points {
                    matrix.iter().chain(offset).for_each(|number| number.to_bits().hash(digest));
                }
            });
            runner.apply(&Sample { input, rank, points, is_linear: order == 1, extension, fill, dense: &dense })?;
        }
        if own == dtype { Ok(dense) } else { runner.copied(&dense, dtype) }
    }
}
