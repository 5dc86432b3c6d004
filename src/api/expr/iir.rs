//! Recursive filters.

use super::{Math, Value, untyped};
use crate::api::axis::from_front;
use crate::routines::signal::iir::{Filter, Filtered};
use crate::{Array, Axis, Complex, CuTensor, DynExpr, DynTensor, Element, Inexact, Result, bf16, f16};

/// An element type that a recursive filter takes: a real or complex float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a floating-point type",
    note = "convert the elements, as with `.cast::<f32>()`"
)]
pub trait Sample: Inexact {
    /// The type of the filter's state: `f64` or `Complex<f64>`.
    type State: Element;
}

macro_rules! samples {
    ($($($type:ty),* => $state:ty;)*) => { $($(impl Sample for $type { type State = $state; })*)* };
}

samples! {
    f16, bf16, f32, f64 => f64;
    Complex<f32>, Complex<f64> => Complex<f64>;
}

/// A filtered signal, and the filter's state after it.
type WithState<T, R> = (Array<T, R>, CuTensor<<T as Sample>::State>);

/// Recursive filters along an axis, for arrays, views and expressions, as in `scipy.signal`.
///
/// They compute in double precision whatever the signal's type, and round each result once. A NaN or an infinity
/// reaches no earlier result.
///
/// ```
/// use cuarray::prelude::*;
///
/// let x = CuVector::from_slice(&Device::best().stream(), &[8.0f32, 0.0, 0.0, 0.0])?;
/// let (b, a) = ([0.5], [1.0, -0.5]);
/// assert_eq!(x.lfilter(&b, &a, 0)?.to_vec()?, [4.0, 2.0, 1.0, 0.5]);
///
/// let (_, state) = x.slice(..2)?.lfilter_with_state(&b, &a, 0, 0.0)?;
/// let (rest, _) = x.slice(2..)?.lfilter_with_state(&b, &a, 0, &state)?;
/// assert_eq!(rest.to_vec()?, [1.0, 0.5]);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Iir<'a>: Math<'a, Element: Sample> {
    /// The `y` with `Σ a[k] y[n - k] = Σ b[k] x[n - k]`, where both signals are zero before their first sample.
    ///
    /// # Errors
    /// The axis is missing; `b` or `a` is empty; `a[0]` is zero; or a coefficient is not finite.
    fn lfilter(self, b: &[f64], a: &[f64], axis: impl Axis) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.lfilter(b, a, axis).map(Array::retag)
    }

    /// The same from a `state`, SciPy's `zi`. Also gives the state after the last sample, for the signal's next piece.
    ///
    /// A state has the signal's shape, but `max(b.len(), a.len()) - 1` along the axis. The one that is given must
    /// broadcast to that, so `0.0` is a filter at rest.
    fn lfilter_with_state(
        self,
        b: &[f64],
        a: &[f64],
        axis: impl Axis,
        state: impl Value<<Self::Element as Sample>::State>,
    ) -> Result<WithState<Self::Element, Self::Rank>> {
        let (output, state) = self.expr().untyped.lfilter_with_state(b, a, axis, untyped(state))?;
        Ok((output.retag(), state.retag()))
    }

    /// Filters by each second-order section in turn. A section is `[b0, b1, b2, a0, a1, a2]`. At high orders this is
    /// far less sensitive to rounding than [`lfilter`](Self::lfilter).
    ///
    /// # Errors
    /// The axis is missing; there are no sections; an `a0` is zero; or a coefficient is not finite.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let running_sum = [1.0, 0.0, 0.0, 1.0, -1.0, 0.0];
    /// let x = CuVector::<f32>::ones(&Device::best().stream(), 3)?;
    /// assert_eq!(x.sosfilt(&[running_sum; 2], -1)?.to_vec()?, [1.0, 3.0, 6.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn sosfilt(self, sections: &[[f64; 6]], axis: impl Axis) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.sosfilt(sections, axis).map(Array::retag)
    }

    /// The same with a state, as [`lfilter_with_state`](Self::lfilter_with_state). Its first axis has the sections,
    /// and the others are the signal's, with length two along `axis`.
    fn sosfilt_with_state(
        self,
        sections: &[[f64; 6]],
        axis: impl Axis,
        state: impl Value<<Self::Element as Sample>::State>,
    ) -> Result<WithState<Self::Element, Self::Rank>> {
        let (output, state) = self.expr().untyped.sosfilt_with_state(sections, axis, untyped(state))?;
        Ok((output.retag(), state.retag()))
    }
}

impl<'a, M: Math<'a, Element: Sample>> Iir<'a> for M {}

impl DynExpr<'_> {
    /// See [`Iir::lfilter`].
    pub fn lfilter(self, b: &[f64], a: &[f64], axis: impl Axis) -> Result<DynTensor> {
        self.recursive(Filter::ratio(b, a)?, axis, None).map(|(output, _)| output)
    }

    /// See [`Iir::lfilter_with_state`].
    pub fn lfilter_with_state(
        self,
        b: &[f64],
        a: &[f64],
        axis: impl Axis,
        state: DynExpr,
    ) -> Result<(DynTensor, DynTensor)> {
        self.recursive_with_state(Filter::ratio(b, a)?, axis, state)
    }

    /// See [`Iir::sosfilt`].
    pub fn sosfilt(self, sections: &[[f64; 6]], axis: impl Axis) -> Result<DynTensor> {
        self.recursive(Filter::sections(sections)?, axis, None).map(|(output, _)| output)
    }

    /// See [`Iir::sosfilt_with_state`].
    pub fn sosfilt_with_state(
        self,
        sections: &[[f64; 6]],
        axis: impl Axis,
        state: DynExpr,
    ) -> Result<(DynTensor, DynTensor)> {
        self.recursive_with_state(Filter::sections(sections)?, axis, state)
    }

    fn recursive(
        &self,
        filter: Filter,
        axis: impl Axis,
        state: Option<DynExpr>,
    ) -> Result<(DynTensor, Option<DynTensor>)> {
        let (stream, axis) = (self.term.stream(filter.name())?, from_front(filter.name(), self.shape()?, axis)?);
        let Filtered { output, state } = filter.apply(stream, &self.term, axis, state.as_ref().map(|it| &it.term))?;
        Ok((Array::from_raw(output, stream), state.map(|state| Array::from_raw(state, stream))))
    }

    fn recursive_with_state(&self, filter: Filter, axis: impl Axis, state: DynExpr) -> Result<(DynTensor, DynTensor)> {
        let (output, state) = self.recursive(filter, axis, Some(state))?;
        Ok((output, state.expect("a filter that is given a state gives one")))
    }
}
