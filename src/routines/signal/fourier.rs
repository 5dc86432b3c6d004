//! Fourier transforms of any length along any axes, and what comes straight from them.

use std::hash::Hash;

use super::zero_padded;
use crate::base::error::ensure;
use crate::base::layout::{Dims, with_length};
use crate::expression::Term;
use crate::primitives::fft::{Direction, MAX_AXES, Transform};
use crate::primitives::{Primitive, Runner};
use crate::routines::check_field;
use crate::routines::rearrange::roll;
use crate::runtime::{RawArray, capture};
use crate::{Complex, DType, Op, Result, Scalar, Stream};

/// Which of a transform and its inverse is divided by the number of points, as NumPy's `norm` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FftNorm {
    /// The inverse.
    #[default]
    Backward,
    /// Both are divided by its square root, which keeps a signal's energy.
    Ortho,
    /// The forward transform.
    Forward,
}

impl FftNorm {
    pub(super) fn scale(self, direction: Direction, points: f64) -> f64 {
        match (self, direction) {
            (FftNorm::Ortho, _) => points.sqrt().recip(),
            (FftNorm::Backward, Direction::Inverse) | (FftNorm::Forward, Direction::Forward) => points.recip(),
            _ => 1.0,
        }
    }
}

/// A real signal has only half of its spectrum, along the last of the axes.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Real,
    Complex,
}

impl Domain {
    pub(super) fn of(dtype: DType) -> Domain {
        if dtype.is_complex() { Domain::Complex } else { Domain::Real }
    }
}

#[derive(Clone, Copy)]
pub struct Fourier<'a> {
    pub what: &'a str,
    pub stream: &'a Stream,
    /// Of the signal.
    pub domain: Domain,
    pub axes: &'a [usize],
    /// The signal's, one for each axis, or none to go by the input's shape.
    pub lengths: &'a [usize],
    pub norm: FftNorm,
}

impl<'a> Fourier<'a> {
    pub fn new(what: &'a str, stream: &'a Stream, domain: Domain, axes: &'a [usize]) -> Self {
        Fourier { what, stream, domain, axes, lengths: &[], norm: FftNorm::Backward }
    }

    pub fn forward(self, signal: &Term) -> Result<RawArray> {
        self.transform(signal, Direction::Forward, false)
    }

    pub fn inverse(self, spectrum: &Term) -> Result<RawArray> {
        self.transform(spectrum, Direction::Inverse, false)
    }

    /// The same for a spectrum that may be overwritten. That of a real signal must be one, up to rounding.
    pub(super) fn inverse_consuming(self, spectrum: RawArray) -> Result<RawArray> {
        self.transform(&Term::array(&spectrum), Direction::Inverse, true)
    }

    /// Checks the call. Returns the signal's length along each of the axes.
    fn signal_lengths(self, term: &Term, direction: Direction) -> Result<Dims> {
        let (Fourier { what, axes, lengths, .. }, shape, dtype) = (self, term.shape()?, term.dtype()?);
        let is_of_reals = self.domain == Domain::Real;
        let suits = !is_of_reals || if direction == Direction::Forward { dtype.is_float() } else { dtype.is_complex() };
        ensure!(suits, DType, "{what} has no meaning for {dtype}");
        check_field(what, dtype)?;
        ensure!(!axes.is_empty(), Argument, "{what} needs an axis");
        for (place, &axis) in axes.iter().enumerate() {
            ensure!(shape[axis] > 0, Shape, "{what}: axis {axis} of shape {shape:?} is empty");
            ensure!(!axes[..place].contains(&axis), Index, "{what}: axis {axis} is given twice");
        }
        let mut own: Dims = axes.iter().map(|&axis| shape[axis]).collect();
        if !lengths.is_empty() {
            ensure!(lengths.len() == axes.len(), Argument, "{what}: lengths {lengths:?} do not fit axes {axes:?}");
            own.copy_from_slice(lengths);
        } else if is_of_reals && direction == Direction::Inverse {
            own[axes.len() - 1] = 2 * (own[axes.len() - 1] - 1);
        }
        ensure!(!own.contains(&0), Shape, "{what}: the result's length is zero");
        Ok(own)
    }

    fn transform(self, term: &Term, direction: Direction, is_input_spare: bool) -> Result<RawArray> {
        let (Fourier { what, stream, axes, .. }, lengths) = (self, self.signal_lengths(term, direction)?);
        let (halved, len) = (axes[axes.len() - 1], lengths[axes.len() - 1]);
        let (real, is_of_reals) = (term.dtype()?.real(), self.domain == Domain::Real);
        let gives_reals = is_of_reals && direction == Direction::Inverse;
        let mut input = if is_of_reals { term.clone() } else { term.clone().cast(real.pair()) };
        // The primitive fits half a spectrum to its length.
        for (&axis, &len) in axes.iter().zip(&lengths).filter(|&(&axis, _)| !(gives_reals && axis == halved)) {
            input = match len.checked_sub(input.shape()?[axis]) {
                Some(0) => input,
                Some(missing) => zero_padded(&input, axis, [0, missing])?,
                None => input.sliced(axis, (..len).into())?,
            };
        }

        // Real numbers are the first to come or the last to go.
        let mut groups: smallvec::SmallVec<[_; 2]> = axes.rchunks(MAX_AXES).collect();
        if gives_reals {
            groups.reverse();
        }
        let scale = self.norm.scale(direction, lengths.iter().map(|&len| len as f64).product());
        let mut values = input.to_array(what, stream)?;
        for (number, &group) in groups.iter().enumerate() {
            let output = match is_of_reals && group.contains(&halved) {
                true if gives_reals => stream.array(&with_length(values.shape(), halved, len), real),
                true => stream.array(&with_length(values.shape(), halved, len / 2 + 1), real.pair()),
                false => stream.array(values.shape(), real.pair()),
            }?;
            let scale = if number + 1 == groups.len() { scale } else { 1.0 };
            let transform = Transform { direction, rank: group.len(), scale, is_input_spare, input: values, output };
            values = along(stream, transform, group)?;
        }
        Ok(values)
    }
}

/// Performs a transform whose `axes` are not yet the last ones.
fn along(stream: &Stream, transform: Transform, axes: &[usize]) -> Result<RawArray> {
    let Transform { input, output, .. } = &transform;
    if output.layout.is_empty() {
        return Ok(transform.output);
    }
    capture::note(|digest| (transform.direction, axes).hash(digest));
    let halved = (input.dtype != output.dtype).then_some(axes[axes.len() - 1]);
    let mut order: Dims = (0..input.layout.rank()).collect();
    let mut back = order.clone();
    order.sort_by_key(|axis| (axes.contains(axis), Some(*axis) == halved));
    back.sort_by_key(|&place| order[place]);
    let (input, output) = (input.permuted(&order)?, output.permuted(&order)?);
    Transform { input, output, ..transform }.perform(stream)?.permuted(&back)
}

/// Moves frequency zero to the middle of each axis, or back.
pub fn shift(what: &str, term: &Term, axes: &[usize], direction: Direction) -> Result<Term> {
    term.axes(what, Some(axes))?;
    axes.iter().try_fold(term.clone(), |term, &axis| {
        let half = (term.shape()?[axis] / 2) as isize;
        roll(&term, axis, if direction == Direction::Forward { half } else { -half })
    })
}

/// Those of a transform of `len` samples that are `spacing` apart.
pub fn frequencies(what: &str, stream: &Stream, domain: Domain, len: usize, spacing: f64) -> Result<Term> {
    let step = (len as f64 * spacing).recip();
    ensure!(len > 0, Shape, "{what}: the length is zero");
    ensure!(step.is_normal(), Argument, "{what}: {spacing} is no spacing");
    let number = |value: f64| Term::constant(value, DType::F64);
    let count = if domain == Domain::Real { len / 2 + 1 } else { len };
    let mut cycles = Term::array(&Term::indices(&[count], 0, DType::F64)?.evaluate(what, stream)?);
    if domain == Domain::Complex {
        let is_positive = cycles.less(&number(len.div_ceil(2) as f64));
        cycles = Term::apply(Op::Select, [is_positive, cycles.clone(), cycles - number(len as f64)]);
    }
    Ok(cycles * number(step))
}

/// The analytic signal. Its imaginary part has each frequency a quarter turn later.
pub fn hilbert(stream: &Stream, term: &Term, axis: usize) -> Result<RawArray> {
    const WHAT: &str = "hilbert";
    let (axes, lengths) = ([axis], [term.shape()?[axis]]);
    let fourier = Fourier { lengths: &lengths, ..Fourier::new(WHAT, stream, Domain::Real, &axes) };
    let signal = Term::array(&term.to_array(WHAT, stream)?);
    let spectrum = fourier.forward(&signal)?;
    // This leaves the lowest and the highest frequency imaginary, which the inverse ignores.
    let quarter_turn = Term::Scalar(Scalar::from(Complex::new(0.0, -1.0)).cast(spectrum.dtype));
    let delayed = fourier.inverse(&(Term::array(&spectrum) * quarter_turn))?;
    Term::apply(Op::FromParts, [signal, Term::array(&delayed)]).evaluate(WHAT, stream)
}
