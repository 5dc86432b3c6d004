//! What is built on Fourier transforms: cosine transforms, short-time spectra, convolution, windows and frequencies.

use super::axis::{from_front, in_order};
use super::fft::Spectrum;
use crate::expression::Term;
use crate::primitives::fft::Direction;
use crate::routines::filters::uploaded;
use crate::routines::signal::cosine::Cosine;
use crate::routines::signal::fourier::{Domain, frequencies, hilbert, shift};
use crate::routines::signal::frames::Framing;
use crate::routines::signal::overlap_save::fft_convolve;
use crate::runtime::RawArray;
use crate::{Array, Axes, Axis, ComplexFloat, CuTensor, CuVector, Dyn, DynExpr, DynTensor, Element, Expr, Extent};
use crate::{FftNorm, Field, Float, Frames, Inexact, Math, Result, Stream, Value, Window};

/// Spectral analysis and filtering, for arrays, views and expressions, as in `scipy.fft` and `scipy.signal`.
///
/// Needs the feature `fft`. As with [`Fft`](crate::Fft), a result's axes may lie in memory in any order. An axis that
/// the shape lacks is an error.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let tone = (CuVector::arange(&stream, 0.0f32, 1.0, 1.0 / 800.0)? * (100.0 * std::f32::consts::TAU)).sin().eval()?;
/// let peak = tone.welch(Frames::new(64), 800.0, 0)?.argmax()?.item()?;
/// assert_eq!(CuVector::<f32>::rfftfreq(&stream, 64, 1.0 / 800.0)?.get([peak])?, 100.0);
///
/// let restored = tone.stft(Frames::new(64), 0)?.istft(Frames::new(64), 0)?;
/// assert!(restored.allclose(&tone, 0.0, 1e-5)?);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Spectral<'a>: Math<'a> {
    /// Rolls each of `axes` on by half its length, rounded down, which puts frequency zero in the middle.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let frequencies = CuVector::<f32>::fftfreq(&Device::best().stream(), 5, 0.2)?;
    /// assert_eq!(frequencies.fftshift(..).to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn fftshift(self, axes: impl Axes) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::new(self.expr().into_untyped().fftshift(axes).term)
    }

    /// The inverse of [`fftshift`](Self::fftshift).
    fn ifftshift(self, axes: impl Axes) -> Expr<'a, Self::Element, Self::Rank> {
        Expr::new(self.expr().into_untyped().ifftshift(axes).term)
    }

    /// The cosine transform of type II along each of `axes`: `y[k] = 2 Σ x[j] cos(πk (2j + 1) / 2n)`. It has `2n`
    /// points for the `norm`, and `Ortho` also divides `y[0]` by √2. An error if an axis is empty or repeated.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let cosines = CuMatrix::<f64>::ones(&stream, [8, 8])?.dct(.., FftNorm::Ortho)?;
    /// assert!((cosines.get([0, 0])? - 8.0).abs() < 1e-12);
    /// assert!(cosines.idct(.., FftNorm::Ortho)?.allclose(1.0, 0.0, 1e-12)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "dctn")]
    fn dct(self, axes: impl Axes, norm: FftNorm) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Field,
    {
        self.expr().into_untyped().dct(axes, norm).map(Array::retag)
    }

    /// The inverse of [`dct`](Self::dct), which is a cosine transform of type III.
    #[doc(alias = "idctn")]
    fn idct(self, axes: impl Axes, norm: FftNorm) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Field,
    {
        self.expr().into_untyped().idct(axes, norm).map(Array::retag)
    }

    /// The analytic signal `x + i H(x)`, which has no negative frequencies. Its magnitude is the signal's envelope.
    /// An error if the axis is empty.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let cosine = CuVector::from_slice(&Device::best().stream(), &[3.0f32, 0.0, -3.0, 0.0])?;
    /// assert!(cosine.hilbert(0)?.abs().allclose(3.0, 0.0, 1e-6)?);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    fn hilbert(self, axis: impl Axis) -> Spectrum<Self::Element, Self::Rank>
    where
        Self::Element: Field + Float,
    {
        self.expr().into_untyped().hilbert(axis).map(Array::retag)
    }

    /// The short-time Fourier transform: each frame's, times the window and divided by the window's sum.
    ///
    /// The frequencies take the place of `axis`, from zero up for a real signal, and a new last axis has the frames.
    /// Zeros pad the signal, so that frame `t` is centred on sample `t (len - overlap)` and no sample is left out.
    ///
    /// # Errors
    /// The fields of [`Frames`] are out of range.
    #[doc(alias = "spectrogram")]
    fn stft(self, frames: Frames, axis: impl Axis) -> Spectrum<Self::Element, Dyn>
    where
        Self::Element: Field,
    {
        self.expr().into_untyped().stft(frames, axis).map(Array::retag)
    }

    /// The same for only the frames that lie inside the signal, which must have one. This suits a signal in pieces.
    fn stft_unpadded(self, frames: Frames, axis: impl Axis) -> Spectrum<Self::Element, Dyn>
    where
        Self::Element: Field,
    {
        self.expr().into_untyped().stft_unpadded(frames, axis).map(Array::retag)
    }

    /// The real signal whose [`stft`](Self::stft) is nearest to this one, which has its frequencies along `axis` and
    /// its frames along the last axis. The samples take the place of the frequencies, and end with any padding.
    ///
    /// # Errors
    /// The frequencies do not fit `frames`; there is no frame; or the windows give some samples no weight.
    fn istft(self, frames: Frames, axis: impl Axis) -> Result<CuTensor<<Self::Element as Element>::Real>>
    where
        Self::Element: ComplexFloat,
    {
        self.expr().into_untyped().istft(frames, axis).map(Array::retag)
    }

    /// The same for a complex signal, whose transform has all `fft_len` frequencies.
    fn istft_complex(self, frames: Frames, axis: impl Axis) -> Result<CuTensor<Self::Element>>
    where
        Self::Element: ComplexFloat,
    {
        self.expr().into_untyped().istft_complex(frames, axis).map(Array::retag)
    }

    /// Welch's estimate of the power spectral density, for `rate` samples in a unit of time: the mean over the frames
    /// of `|fft(w (x - mean(x)))|² / (rate Σ w²)`. The frequencies take the place of `axis`. A real signal has those
    /// from zero up, each with the power of its negative too.
    ///
    /// # Errors
    /// The fields of [`Frames`] are out of range; the signal is shorter than a frame; or the rate is not positive.
    #[doc(alias("periodogram", "psd"))]
    fn welch(
        self,
        frames: Frames,
        rate: f64,
        axis: impl Axis,
    ) -> Result<Array<<Self::Element as Element>::Real, Self::Rank>>
    where
        Self::Element: Field,
    {
        self.expr().into_untyped().welch(frames, rate, axis).map(Array::retag)
    }

    /// The convolution `y[i] = Σ x[i - j] weights[j]` in any number of dimensions, through the FFT and in blocks.
    /// Axes along which the weights have length one are a batch.
    ///
    /// Rounding errors are relative to the largest values in a block, which is several filters long. A NaN or an
    /// infinity spoils its blocks whole, with results before it.
    ///
    /// # Errors
    /// The ranks differ; the weights are empty; or for [`Extent::Valid`], neither operand fits inside the other.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let x = CuVector::from_slice(&stream, &[1.0f32, 2.0, 4.0])?;
    /// let steps = x.fft_convolve(CuVector::from_slice(&stream, &[1.0, -1.0])?, Extent::Full)?;
    /// assert_eq!(steps.round().to_vec()?, [1.0, 1.0, 2.0, -4.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias("fftconvolve", "oaconvolve"))]
    fn fft_convolve(
        self,
        weights: impl Value<Self::Element>,
        extent: Extent,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Inexact,
    {
        self.expr().into_untyped().fft_convolve(DynExpr::new(weights.into_term()), extent).map(Array::retag)
    }
}

impl<'a, M: Math<'a>> Spectral<'a> for M {}

impl DynExpr<'_> {
    /// See [`Spectral::fftshift`].
    pub fn fftshift(self, axes: impl Axes) -> Self {
        DynExpr::new(self.shifted("fftshift", axes, Direction::Forward).into())
    }

    /// See [`Spectral::ifftshift`].
    pub fn ifftshift(self, axes: impl Axes) -> Self {
        DynExpr::new(self.shifted("ifftshift", axes, Direction::Inverse).into())
    }

    /// See [`Spectral::dct`].
    pub fn dct(self, axes: impl Axes, norm: FftNorm) -> Result<DynTensor> {
        self.cosine("dct", axes, Direction::Forward, norm)
    }

    /// See [`Spectral::idct`].
    pub fn idct(self, axes: impl Axes, norm: FftNorm) -> Result<DynTensor> {
        self.cosine("idct", axes, Direction::Inverse, norm)
    }

    /// See [`Spectral::hilbert`].
    pub fn hilbert(self, axis: impl Axis) -> Result<DynTensor> {
        let (stream, axis) = (self.term.stream("hilbert")?, from_front("hilbert", self.shape()?, axis)?);
        Ok(Array::from_raw(hilbert(stream, &self.term, axis)?, stream))
    }

    /// See [`Spectral::stft`].
    pub fn stft(self, frames: Frames, axis: impl Axis) -> Result<DynTensor> {
        self.framed("stft", frames, axis, |framing| framing.stft(&framing.padded(&self.term)?))
    }

    /// See [`Spectral::stft_unpadded`].
    pub fn stft_unpadded(self, frames: Frames, axis: impl Axis) -> Result<DynTensor> {
        self.framed("stft", frames, axis, |framing| framing.stft(&self.term))
    }

    /// See [`Spectral::istft`].
    pub fn istft(self, frames: Frames, axis: impl Axis) -> Result<DynTensor> {
        self.framed("istft", frames, axis, |framing| framing.istft(&self.term, Domain::Real))
    }

    /// See [`Spectral::istft_complex`].
    pub fn istft_complex(self, frames: Frames, axis: impl Axis) -> Result<DynTensor> {
        self.framed("istft", frames, axis, |framing| framing.istft(&self.term, Domain::Complex))
    }

    /// See [`Spectral::welch`].
    pub fn welch(self, frames: Frames, rate: f64, axis: impl Axis) -> Result<DynTensor> {
        self.framed("welch", frames, axis, |framing| framing.welch(&self.term, rate))
    }

    /// See [`Spectral::fft_convolve`].
    pub fn fft_convolve(self, weights: DynExpr, extent: Extent) -> Result<DynTensor> {
        let stream = Term::first_stream("fft_convolve", [&self.term, &weights.term])?;
        Ok(Array::from_raw(fft_convolve(stream, &self.term, &weights.term, extent)?, stream))
    }

    fn shifted(&self, what: &str, axes: impl Axes, direction: Direction) -> Result<Term> {
        shift(what, &self.term, &in_order(what, self.shape()?, axes)?, direction)
    }

    fn cosine(&self, what: &str, axes: impl Axes, direction: Direction, norm: FftNorm) -> Result<DynTensor> {
        let (stream, axes) = (self.term.stream(what)?, in_order(what, self.shape()?, axes)?);
        Ok(Array::from_raw(Cosine { what, stream, direction, norm }.transform(&self.term, &axes)?, stream))
    }

    fn framed(
        &self,
        what: &str,
        frames: Frames,
        axis: impl Axis,
        compute: impl FnOnce(&Framing) -> Result<RawArray>,
    ) -> Result<DynTensor> {
        let (stream, axis) = (self.term.stream(what)?, from_front(what, self.shape()?, axis)?);
        Ok(Array::from_raw(compute(&Framing::new(what, stream, frames, axis)?)?, stream))
    }
}

/// These need the feature `fft`.
impl<T: Float> CuVector<T> {
    /// The frequencies of an [`fft`](crate::Fft::fft) of `len` samples that are `spacing` apart:
    /// `0, 1, …, -2, -1`, over `len × spacing`. An error if that product is zero or not finite.
    pub fn fftfreq(stream: &Stream, len: usize, spacing: f64) -> Result<Self> {
        Self::rounded("fftfreq", stream, frequencies("fftfreq", stream, Domain::Complex, len, spacing)?)
    }

    /// The same for an [`rfft`](crate::Fft::rfft): `0, 1, …, len / 2`, over `len × spacing`.
    pub fn rfftfreq(stream: &Stream, len: usize, spacing: f64) -> Result<Self> {
        Self::rounded("rfftfreq", stream, frequencies("rfftfreq", stream, Domain::Real, len, spacing)?)
    }

    fn rounded(what: &str, stream: &Stream, values: Term) -> Result<Self> {
        Ok(DynTensor::from_raw(values.cast(T::DTYPE).to_array(what, stream)?, stream).retag())
    }

    /// A periodic window, for spectra, as SciPy's `get_window` gives. An error if its parameter is out of range.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// assert_eq!(CuVector::<f32>::window(&stream, Window::Hann, 4)?.to_vec()?, [0.0, 0.5, 1.0, 0.5]);
    /// assert_eq!(CuVector::<f32>::symmetric_window(&stream, Window::Hann, 3)?.to_vec()?, [0.0, 1.0, 0.0]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "get_window")]
    pub fn window(stream: &Stream, window: Window, len: usize) -> Result<Self> {
        Self::rounded("window", stream, uploaded(stream, &window.periodic("window", len)?, T::DTYPE)?)
    }

    /// A window whose two ends are equal, for designing filters, as NumPy's are.
    #[doc(alias("hanning", "hamming", "blackman", "bartlett", "kaiser"))]
    pub fn symmetric_window(stream: &Stream, window: Window, len: usize) -> Result<Self> {
        Self::rounded("window", stream, uploaded(stream, &window.symmetric("window", len)?, T::DTYPE)?)
    }
}
