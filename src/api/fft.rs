//! Discrete Fourier transforms: cuFFT on a GPU, rustfft on the CPU.

use super::axis::each_from_front;
use crate::base::layout::{Dims, Positions};
use crate::primitives::fft::Direction;
use crate::routines::signal::fourier::{Domain, Fourier};
use crate::{Array, ComplexFloat, DynExpr, DynTensor, Element, FftNorm, Field, Float, Math, Result};

pub(super) type Spectrum<T, R> = Result<Array<<T as Field>::Complex, R>>;

/// Fourier transforms along any axes, with NumPy's conventions: the inverse divides by the length.
///
/// Needs the feature `fft`.
///
/// The other axes are a batch. The input is never written. The result's axes may lie in memory in any order.
///
/// ```
/// use cuarray::prelude::*;
///
/// let signal = CuVector::from_slice(&Device::best().stream(), &[1.0f32, 0.0, -1.0, 0.0])?;
/// let spectrum = signal.rfft([0])?;
/// assert_eq!(spectrum.abs().eval()?.to_vec()?, [0.0, 2.0, 0.0]);
/// assert!(spectrum.irfft([0], 4)?.allclose(&signal, 0.0, 1e-6)?);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Fft<'a>: Math<'a, Element: Field> {
    /// The transform of real or complex values: `X[k] = Σ x[j] exp(-2πi jk / n)` along each of `axes`.
    ///
    /// # Errors
    /// There are no axes; one is missing, repeated or empty; or a GPU has no cuFFT.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let v = CuVector::from_slice(&Device::best().stream(), &[1.0f64, 2.0])?;
    /// assert_eq!(v.fft(-1)?.re()?.to_vec()?, [3.0, -1.0]);
    /// assert_eq!(v.fft(-1)?.ifft(-1)?.re()?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("fftn", "fft2"))]
    fn fft<Kind>(self, axes: impl Positions<Kind>) -> Spectrum<Self::Element, Self::Rank> {
        self.expr().into_untyped().fft(axes).map(Array::retag)
    }

    /// The inverse of [`fft`](Self::fft): `x[j] = Σ X[k] exp(2πi jk / n) / n`.
    #[doc(alias("ifftn", "ifft2"))]
    fn ifft<Kind>(self, axes: impl Positions<Kind>) -> Spectrum<Self::Element, Self::Rank> {
        self.expr().into_untyped().ifft(axes).map(Array::retag)
    }

    /// The transform of real values, with only the `n / 2 + 1` frequencies from zero up along the last of `axes`.
    #[doc(alias("rfftn", "rfft2"))]
    fn rfft<Kind>(self, axes: impl Positions<Kind>) -> Spectrum<Self::Element, Self::Rank>
    where
        Self::Element: Float,
    {
        self.expr().into_untyped().rfft(axes).map(Array::retag)
    }

    /// The inverse of [`rfft`](Self::rfft), of length `len` along the last of `axes`. Frequencies that this has no
    /// use for are left out, and missing ones are zero. Imaginary parts that must be zero are ignored.
    #[doc(alias("irfftn", "irfft2"))]
    fn irfft<Kind>(
        self,
        axes: impl Positions<Kind>,
        len: usize,
    ) -> Result<Array<<Self::Element as Element>::Real, Self::Rank>>
    where
        Self::Element: ComplexFloat,
    {
        self.expr().into_untyped().irfft(axes, len).map(Array::retag)
    }

    /// [`fft`](Self::fft) with NumPy's `s` and `norm`. Each of `axes` is cut, or padded with zeros, to its one of
    /// `lengths`. With no lengths the axes stay as they are. A length of zero is an error.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let pulse = CuVector::from_slice(&Device::best().stream(), &[2.0f32])?;
    /// assert_eq!(pulse.fft_with(0, &[4], FftNorm::Ortho)?.re()?.to_vec()?, [1.0; 4]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn fft_with<Kind>(
        self,
        axes: impl Positions<Kind>,
        lengths: &[usize],
        norm: FftNorm,
    ) -> Spectrum<Self::Element, Self::Rank> {
        self.expr().into_untyped().fft_with(axes, lengths, norm).map(Array::retag)
    }

    /// [`ifft`](Self::ifft) with the options of [`fft_with`](Self::fft_with).
    fn ifft_with<Kind>(
        self,
        axes: impl Positions<Kind>,
        lengths: &[usize],
        norm: FftNorm,
    ) -> Spectrum<Self::Element, Self::Rank> {
        self.expr().into_untyped().ifft_with(axes, lengths, norm).map(Array::retag)
    }

    /// [`rfft`](Self::rfft) with the options of [`fft_with`](Self::fft_with).
    fn rfft_with<Kind>(
        self,
        axes: impl Positions<Kind>,
        lengths: &[usize],
        norm: FftNorm,
    ) -> Spectrum<Self::Element, Self::Rank>
    where
        Self::Element: Float,
    {
        self.expr().into_untyped().rfft_with(axes, lengths, norm).map(Array::retag)
    }

    /// [`irfft`](Self::irfft) with the options of [`fft_with`](Self::fft_with). The `lengths` are the result's. With
    /// none, `m` frequencies along the last of `axes` give `2 (m - 1)` samples.
    fn irfft_with<Kind>(
        self,
        axes: impl Positions<Kind>,
        lengths: &[usize],
        norm: FftNorm,
    ) -> Result<Array<<Self::Element as Element>::Real, Self::Rank>>
    where
        Self::Element: ComplexFloat,
    {
        self.expr().into_untyped().irfft_with(axes, lengths, norm).map(Array::retag)
    }
}

impl<'a, M: Math<'a, Element: Field>> Fft<'a> for M {}

impl DynExpr<'_> {
    /// See [`Fft::fft`].
    pub fn fft<Kind>(self, axes: impl Positions<Kind>) -> Result<DynTensor> {
        self.fft_with(axes, &[], FftNorm::Backward)
    }

    /// See [`Fft::ifft`].
    pub fn ifft<Kind>(self, axes: impl Positions<Kind>) -> Result<DynTensor> {
        self.ifft_with(axes, &[], FftNorm::Backward)
    }

    /// See [`Fft::rfft`].
    pub fn rfft<Kind>(self, axes: impl Positions<Kind>) -> Result<DynTensor> {
        self.rfft_with(axes, &[], FftNorm::Backward)
    }

    /// See [`Fft::irfft`].
    pub fn irfft<Kind>(self, axes: impl Positions<Kind>, len: usize) -> Result<DynTensor> {
        let (shape, axes) = (self.shape()?, each_from_front("irfft", self.shape()?, axes)?);
        let lengths: Dims =
            axes.iter().map(|axis| if Some(axis) == axes.last() { len } else { shape[*axis] }).collect();
        self.irfft_with(&axes[..], &lengths, FftNorm::Backward)
    }

    /// See [`Fft::fft_with`].
    pub fn fft_with<Kind>(self, axes: impl Positions<Kind>, lengths: &[usize], norm: FftNorm) -> Result<DynTensor> {
        self.transform("fft", Domain::Complex, Direction::Forward, axes, lengths, norm)
    }

    /// See [`Fft::ifft_with`].
    pub fn ifft_with<Kind>(self, axes: impl Positions<Kind>, lengths: &[usize], norm: FftNorm) -> Result<DynTensor> {
        self.transform("ifft", Domain::Complex, Direction::Inverse, axes, lengths, norm)
    }

    /// See [`Fft::rfft_with`].
    pub fn rfft_with<Kind>(self, axes: impl Positions<Kind>, lengths: &[usize], norm: FftNorm) -> Result<DynTensor> {
        self.transform("rfft", Domain::Real, Direction::Forward, axes, lengths, norm)
    }

    /// See [`Fft::irfft_with`].
    pub fn irfft_with<Kind>(self, axes: impl Positions<Kind>, lengths: &[usize], norm: FftNorm) -> Result<DynTensor> {
        self.transform("irfft", Domain::Real, Direction::Inverse, axes, lengths, norm)
    }

    fn transform<Kind>(
        self,
        what: &str,
        domain: Domain,
        direction: Direction,
        axes: impl Positions<Kind>,
        lengths: &[usize],
        norm: FftNorm,
    ) -> Result<DynTensor> {
        let (axes, stream) = (&each_from_front(what, self.shape()?, axes)?, self.term.stream(what)?);
        let fourier = Fourier { what, stream, domain, axes, lengths, norm };
        let output =
            if direction == Direction::Forward { fourier.forward(&self.term) } else { fourier.inverse(&self.term) };
        Ok(Array::from_raw(output?, stream))
    }
}
