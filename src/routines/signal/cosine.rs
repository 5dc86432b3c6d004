//! The discrete cosine transform of type II and its inverse, by Makhoul's method.
//!
//! Let V be the Fourier transform of the even samples followed by the odd ones backwards. Then the cosine transform has
//! `y[k] - i y[n - k] = 2 exp(-πik / 2n) V[k]`, so half of V gives all of it.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use super::fourier::{Domain, FftNorm, Fourier};
use super::{merge_parts, split_parts, zero_padded};
use crate::base::error::ensure;
use crate::base::layout::with_length;
use crate::expression::{Term, assign};
use crate::primitives::Runner;
use crate::primitives::fft::Direction;
use crate::routines::check_field;
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Stream, step};

pub struct Cosine<'a> {
    pub what: &'a str,
    pub stream: &'a Stream,
    pub direction: Direction,
    pub norm: FftNorm,
}

impl Cosine<'_> {
    pub fn transform(&self, term: &Term, axes: &[usize]) -> Result<RawArray> {
        let (&Cosine { what, stream, .. }, dtype) = (self, term.dtype()?);
        check_field(what, dtype)?;
        ensure!(!axes.is_empty(), Argument, "{what} needs an axis");
        term.axes(what, Some(axes))?;
        let shape = term.shape()?;
        ensure!(axes.iter().all(|&axis| shape[axis] > 0), Shape, "{what}: one of axes {axes:?} of {shape:?} is empty");
        if dtype.is_complex() {
            return merge_parts(self.transform(&split_parts(what, stream, term)?, axes)?);
        }
        axes.iter().try_fold(term.to_array(what, stream)?, |values, &axis| match self.direction {
            Direction::Forward => self.forward(&values, axis),
            Direction::Inverse => self.inverse(&values, axis),
        })
    }

    /// What V is multiplied by, or for the inverse their reciprocals.
    fn twiddles(&self, values: &RawArray, axis: usize) -> Result<Term> {
        let (len, number) = (values.shape()[axis], |value: f64| Term::constant(value, DType::F64));
        let power = if self.direction == Direction::Forward { 1 } else { -1 };
        let size = 2.0 * self.norm.scale(Direction::Forward, 2.0 * len as f64);
        let first_size = if self.norm == FftNorm::Ortho { size * FRAC_1_SQRT_2 } else { size };
        let k = Term::indices(&[len / 2 + 1], 0, DType::F64)?;
        let sizes = [k.equal(&number(0.0)), number(first_size.powi(power)), number(size.powi(power))];
        let (size, angle) = (Term::apply(Op::Select, sizes), k * number(-f64::from(power) * FRAC_PI_2 / len as f64));
        let parts = [Op::Cos, Op::Sin].map(|op| Term::apply(op, [angle.clone()]) * &size);
        let vector = Term::apply(Op::FromParts, parts).cast(values.dtype.pair()).evaluate(self.what, self.stream)?;
        let shape = with_length(&vec![1; values.layout.rank()], axis, len / 2 + 1);
        Ok(Term::array(&vector.viewed(vector.layout.reshape(&shape)?)))
    }

    fn forward(&self, signal: &RawArray, axis: usize) -> Result<RawArray> {
        let (&Cosine { what, stream, .. }, len) = (self, signal.shape()[axis]);
        let reordered = stream.array(signal.shape(), signal.dtype)?;
        matching_parts(signal, &reordered, axis)?.iter().try_for_each(|[from, to]| stream.copy(to, from))?;
        let spectrum = Fourier::new(what, stream, Domain::Real, &[axis]).forward(&Term::array(&reordered))?;
        let turned = Term::array(&spectrum) * self.twiddles(signal, axis)?;
        let output = reordered;
        assign(what, stream, &[output.narrowed(axis, ..len / 2 + 1)?], &[turned.clone().cast(signal.dtype)])?;
        let mirrored = Term::apply(Op::Im, [turned.sliced(axis, step(1..len.div_ceil(2), -1))?]);
        assign(what, stream, &[output.narrowed(axis, len / 2 + 1..)?], &[Term::apply(Op::Neg, [mirrored])])?;
        Ok(output)
    }

    fn inverse(&self, cosines: &RawArray, axis: usize) -> Result<RawArray> {
        let (&Cosine { what, stream, .. }, len) = (self, cosines.shape()[axis]);
        let mirrored = Term::apply(Op::Neg, [Term::array(&cosines.narrowed(axis, step(len.div_ceil(2).., -1))?)]);
        let parts = [Term::array(&cosines.narrowed(axis, ..len / 2 + 1)?), zero_padded(&mirrored, axis, [1, 0])?];
        let spectrum = Term::apply(Op::FromParts, parts) * self.twiddles(cosines, axis)?;
        let reordered =
            Fourier { lengths: &[len], ..Fourier::new(what, stream, Domain::Real, &[axis]) }.inverse(&spectrum)?;
        let signal = stream.array(cosines.shape(), cosines.dtype)?;
        matching_parts(&signal, &reordered, axis)?.iter().try_for_each(|[to, from]| stream.copy(to, from))?;
        Ok(signal)
    }
}

/// The even samples and the odd ones, each with its place among the reordered ones.
fn matching_parts(signal: &RawArray, reordered: &RawArray, axis: usize) -> Result<[[RawArray; 2]; 2]> {
    let evens = signal.shape()[axis].div_ceil(2);
    Ok([
        [signal.narrowed(axis, step(.., 2))?, reordered.narrowed(axis, ..evens)?],
        [signal.narrowed(axis, step(1usize.., 2))?, reordered.narrowed(axis, step(evens.., -1))?],
    ])
}
