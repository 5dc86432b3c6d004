//! Convolutions, and the separable and rank filters of signals and images.

use super::{Math, Value, untyped};
use crate::api::axis::{axis_set, from_front};
use crate::expression::Term;
use crate::routines::filters::{Filter, Sliding, Statistic};
use crate::runtime::RawArray;
use crate::{Array, Axes, Axis, DynExpr, DynTensor, Extent, Number, Ordered, Padding, Result, Scalar, Stream};

/// Filters over sliding windows, for arrays, views and expressions.
///
/// Weights, sizes and standard deviations belong to the last axes, and any axes before those are a batch. A size of one
/// leaves its axis alone, as for an image's colours. A window spans at most four axes. One of k elements at index i
/// starts at i − ⌊k / 2⌋, and may be longer than its axis. The `padding` is a [`Border`](crate::Border) or a number.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let x = CuVector::from_slice(&stream, &[1.0f32, 9.0, 2.0, 4.0])?;
/// assert_eq!(x.uniform_filter([2], Border::Edge)?.to_vec()?, [1.0, 5.0, 5.5, 3.0]);
/// assert_eq!(x.minimum_filter([3], Border::Wrap)?.to_vec()?, [1.0, 1.0, 2.0, 1.0]);
/// assert_eq!(x.maximum_filter([2], 5.0)?.to_vec()?, [5.0, 9.0, 9.0, 4.0]);
/// assert_eq!(x.median_filter([3], 0.0)?.to_vec()?, [1.0, 2.0, 4.0, 2.0]);
/// assert_eq!(x.sobel(0, .., Border::Reflect)?.to_vec()?, [0.0, 1.0, -5.0, 0.0]);
/// assert!((x.gaussian_filter([50.0], Border::Wrap)?.get([0])? - 4.0).abs() < 1e-3);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Filters<'a>: Math<'a> {
    /// `out[i] = Σ x[i − k] weights[k]` along the last axes, as many as the weights have. With a padding of zero this is
    /// SciPy's `signal.convolve`. Integers wrap.
    ///
    /// # Errors
    /// The weights are empty, or have no axis or too many. Unless the extent is [`Same`](Extent::Same), a filtered axis
    /// is empty. For [`Valid`](Extent::Valid), the weights are longer on one axis and shorter on another.
    ///
    /// ```
    /// use cuarray::prelude::*;
    ///
    /// let stream = Device::best().stream();
    /// let (x, h) = (CuVector::from_slice(&stream, &[1, 2, 3])?, CuVector::from_slice(&stream, &[1, 10])?);
    /// assert_eq!(x.convolve(&h, Extent::Full, 0)?.to_vec()?, [1, 12, 23, 30]);
    /// assert_eq!(x.convolve_axis(0, &h, Extent::Same, Border::Edge)?.to_vec()?, [11, 12, 23]);
    /// assert_eq!(x.cross_correlate(&h, Extent::Valid, 0)?.to_vec()?, [21, 32]);
    /// # Ok::<(), cuarray::Error>(())
    /// ```
    #[doc(alias = "convolve2d", alias = "fir")]
    fn convolve(
        self,
        weights: impl Value<Self::Element>,
        extent: Extent,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.convolve(untyped(weights), extent, padding.into().untyped()).map(Array::retag)
    }

    /// [`convolve`](Self::convolve) with a vector, along any one axis.
    #[doc(alias = "convolve1d")]
    fn convolve_axis(
        self,
        axis: impl Axis,
        weights: impl Value<Self::Element>,
        extent: Extent,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.convolve_axis(axis, untyped(weights), extent, padding.into().untyped()).map(Array::retag)
    }

    /// [`convolve`](Self::convolve) with the weights reversed and conjugated. For [`Extent::Same`] and n weights,
    /// `out[i] = Σ x[i + k − ⌊n / 2⌋] conj(weights[k])`. This is `correlate` in SciPy's `signal` and `ndimage`.
    fn cross_correlate(
        self,
        weights: impl Value<Self::Element>,
        extent: Extent,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.cross_correlate(untyped(weights), extent, padding.into().untyped()).map(Array::retag)
    }

    /// [`cross_correlate`](Self::cross_correlate) with a vector, along any one axis.
    #[doc(alias = "correlate1d")]
    fn cross_correlate_axis(
        self,
        axis: impl Axis,
        weights: impl Value<Self::Element>,
        extent: Extent,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        let padding = padding.into().untyped();
        self.expr().untyped.cross_correlate_axis(axis, untyped(weights), extent, padding).map(Array::retag)
    }

    /// The mean with weights `exp(−k² / 2σ²)` for |k| ≤ ⌊4σ + ½⌋, along each of the last axes. A σ of zero leaves its axis
    /// alone. Integers are rounded once, to the nearest. An error if a σ is negative or not finite, or there are too many.
    #[doc(alias = "blur")]
    fn gaussian_filter(
        self,
        sigmas: impl AsRef<[f64]>,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.gaussian_filter(sigmas.as_ref(), padding.into().untyped()).map(Array::retag)
    }

    /// The mean of each window. Integers are rounded once, to the nearest. An error if a size is zero, or there are too many.
    #[doc(alias = "moving_average", alias = "box_filter")]
    fn uniform_filter(
        self,
        sizes: impl AsRef<[usize]>,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.uniform_filter(sizes.as_ref(), padding.into().untyped()).map(Array::retag)
    }

    /// `x[i + 1] − x[i − 1]` along `axis`, correlated with `[1, 2, 1]` along each other one of `axes`; `..` is all of them.
    /// An error for unsigned integers, which cannot hold a falling slope: cast them in the same expression.
    fn sobel(
        self,
        axis: impl Axis,
        axes: impl Axes,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Number,
    {
        self.expr().untyped.sobel(axis, axes, padding.into().untyped()).map(Array::retag)
    }

    /// The least element of each window, or NaN if it has one. An error if a size is zero, or there are too many.
    #[doc(alias = "erode")]
    fn minimum_filter(
        self,
        sizes: impl AsRef<[usize]>,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.minimum_filter(sizes.as_ref(), padding.into().untyped()).map(Array::retag)
    }

    /// The same for the greatest.
    #[doc(alias = "dilate")]
    fn maximum_filter(
        self,
        sizes: impl AsRef<[usize]>,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.maximum_filter(sizes.as_ref(), padding.into().untyped()).map(Array::retag)
    }

    /// The same for the middle one in order. Of an even number that is the greater of the middle two, as in SciPy.
    #[doc(alias = "medfilt")]
    fn median_filter(
        self,
        sizes: impl AsRef<[usize]>,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>>
    where
        Self::Element: Ordered,
    {
        self.expr().untyped.median_filter(sizes.as_ref(), padding.into().untyped()).map(Array::retag)
    }
}

impl<'a, M: Math<'a>> Filters<'a> for M {}

impl DynExpr<'_> {
    fn filtered(
        &self,
        what: &str,
        padding: Padding<Scalar>,
        routine: impl FnOnce(Filter, &Stream) -> Result<RawArray>,
    ) -> Result<DynTensor> {
        self.run(what, |stream, input| routine(Filter { what, input, padding }, stream))
    }

    fn slide(
        &self,
        what: &str,
        sliding: Sliding,
        axis: Option<impl Axis>,
        weights: &Term,
        extent: Extent,
        padding: Padding<Scalar>,
    ) -> Result<DynTensor> {
        let axis = axis.map(|axis| from_front(what, self.term.shape()?, axis)).transpose()?;
        self.filtered(what, padding, |filter, stream| filter.convolve(stream, sliding, weights, axis, extent))
    }

    /// See [`Filters::convolve`].
    pub fn convolve(self, weights: DynExpr, extent: Extent, padding: Padding<Scalar>) -> Result<DynTensor> {
        self.slide("convolve", Sliding::Convolution, None::<usize>, &weights.term, extent, padding)
    }

    /// See [`Filters::convolve_axis`].
    pub fn convolve_axis(
        self,
        axis: impl Axis,
        weights: DynExpr,
        extent: Extent,
        padding: Padding<Scalar>,
    ) -> Result<DynTensor> {
        self.slide("convolve_axis", Sliding::Convolution, Some(axis), &weights.term, extent, padding)
    }

    /// See [`Filters::cross_correlate`].
    pub fn cross_correlate(self, weights: DynExpr, extent: Extent, padding: Padding<Scalar>) -> Result<DynTensor> {
        self.slide("cross_correlate", Sliding::Correlation, None::<usize>, &weights.term, extent, padding)
    }

    /// See [`Filters::cross_correlate_axis`].
    pub fn cross_correlate_axis(
        self,
        axis: impl Axis,
        weights: DynExpr,
        extent: Extent,
        padding: Padding<Scalar>,
    ) -> Result<DynTensor> {
        self.slide("cross_correlate_axis", Sliding::Correlation, Some(axis), &weights.term, extent, padding)
    }

    /// See [`Filters::gaussian_filter`].
    pub fn gaussian_filter(self, sigmas: &[f64], padding: Padding<Scalar>) -> Result<DynTensor> {
        self.filtered("gaussian_filter", padding, |filter, stream| filter.gaussian(stream, sigmas))
    }

    /// See [`Filters::uniform_filter`].
    pub fn uniform_filter(self, sizes: &[usize], padding: Padding<Scalar>) -> Result<DynTensor> {
        self.filtered("uniform_filter", padding, |filter, stream| filter.uniform(stream, sizes))
    }

    /// See [`Filters::sobel`].
    pub fn sobel(self, axis: impl Axis, axes: impl Axes, padding: Padding<Scalar>) -> Result<DynTensor> {
        let (axis, axes) =
            (from_front("sobel", self.term.shape()?, axis)?, axis_set("sobel", &self.term, axes.listed())?);
        self.filtered("sobel", padding, |filter, stream| filter.sobel(stream, axis, axes))
    }

    /// See [`Filters::minimum_filter`].
    pub fn minimum_filter(self, sizes: &[usize], padding: Padding<Scalar>) -> Result<DynTensor> {
        self.filtered("minimum_filter", padding, |filter, stream| filter.rank(stream, Statistic::Minimum, sizes))
    }

    /// See [`Filters::maximum_filter`].
    pub fn maximum_filter(self, sizes: &[usize], padding: Padding<Scalar>) -> Result<DynTensor> {
        self.filtered("maximum_filter", padding, |filter, stream| filter.rank(stream, Statistic::Maximum, sizes))
    }

    /// See [`Filters::median_filter`].
    pub fn median_filter(self, sizes: &[usize], padding: Padding<Scalar>) -> Result<DynTensor> {
        self.filtered("median_filter", padding, |filter, stream| filter.rank(stream, Statistic::Median, sizes))
    }
}
