//! Resizing, changes of sampling rate, and interpolation at points.

use super::{Math, Value, untyped};
use crate::api::axis::from_front;
use crate::routines::resample::{Interpolation, resample_poly, resize};
use crate::{Array, Axis, CuTensor, DynExpr, DynTensor, Element, Float, Padding, Resizing, Result, Scalar};

/// Values between the elements of arrays, views and expressions.
///
/// Lengths and coordinates belong to the last axes, and any axes before those are a batch. Integers are rounded once,
/// to the nearest.
///
/// ```
/// use cuarray::prelude::*;
///
/// let stream = Device::best().stream();
/// let m = CuMatrix::from_nested(&stream, &[[0u8, 40], [80, 120]])?;
/// assert_eq!(m.resize([1, 4], Resizing::Bilinear)?.to_vec()?, [40, 50, 70, 80]);
/// let points = CuMatrix::from_nested(&stream, &[[0.5f32, 1.0], [0.5, 1.5]])?;
/// assert_eq!(m.map_coordinates(&points, 1, 0)?.to_vec()?, [60, 60]);
/// let turned = m.affine_transform([[0.0, 1.0], [-1.0, 0.0]], [0.0, 1.0], [2, 2], 0, Border::Edge)?;
/// assert_eq!(turned.to_vec()?, [40, 120, 0, 80]);
/// assert_eq!(CuVector::<f32>::ones(&stream, 441)?.resample_poly(0, 48_000, 44_100)?.len(), 480);
/// # Ok::<(), cuarray::Error>(())
/// ```
pub trait Resample<'a>: Math<'a> {
    /// Gives the last axes new lengths, as PyTorch's `interpolate` does without `align_corners`. [`Resizing`] has the
    /// formulas. An axis that keeps its length is left alone, as for an image's colours.
    ///
    /// # Errors
    /// There are more lengths than axes, more than four axes are interpolated, or an empty one grows. `bool` is resized
    /// by anything but [`Resizing::Nearest`].
    #[doc(alias = "interpolate", alias = "zoom")]
    fn resize(self, lengths: impl AsRef<[usize]>, resizing: Resizing) -> Result<Array<Self::Element, Self::Rank>> {
        self.expr().untyped.resize(lengths.as_ref(), resizing).map(Array::retag)
    }

    /// The values at some points. The first axis of `coordinates` has an index, which may be fractional, for each of
    /// this array's last axes. Its other axes replace those in the result.
    ///
    /// Order 0 takes the element at ⌊x + ½⌋. Order 1 interpolates linearly along each axis, between the elements and
    /// their `padding`. A NaN among a point's coordinates gives NaN, cast to the element type.
    ///
    /// # Errors
    /// The order is above 1, or above 0 for `bool`. A point has no coordinate, or more than four or than there are axes.
    /// Those axes are empty.
    #[doc(alias = "grid_sample", alias = "remap")]
    fn map_coordinates<C: Float>(
        self,
        coordinates: impl Value<C>,
        order: usize,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<CuTensor<Self::Element>> {
        self.expr().untyped.map_coordinates(untyped(coordinates), order, padding.into().untyped()).map(Array::retag)
    }

    /// [`map_coordinates`](Self::map_coordinates) at `matrix × i + offset`, for each index i of an array with these
    /// `lengths`. The map leads from the output to the input, as in SciPy. An error too if it is not finite.
    #[doc(alias = "warp_affine", alias = "rotate", alias = "shift")]
    fn affine_transform<const N: usize>(
        self,
        matrix: [[f64; N]; N],
        offset: [f64; N],
        lengths: [usize; N],
        order: usize,
        padding: impl Into<Padding<Self::Element>>,
    ) -> Result<Array<Self::Element, Self::Rank>> {
        let (matrix, padding) = (matrix.as_flattened(), padding.into().untyped());
        self.expr().untyped.affine_transform(matrix, &offset, &lengths, order, padding).map(Array::retag)
    }

    /// Changes the sampling rate along an axis by `up / down`, as SciPy does by default; `f64` for integers.
    ///
    /// With the fraction in lowest terms and r the greater of its parts, `out[i] = Σ x[j] h[i × down − j × up]`. The filter h
    /// is `sinc(k / r)` for |k| ≤ 10 r under a Kaiser window with β = 5, scaled to add up to `up`. There are zeros past the
    /// ends, and n samples give ⌈n × up / down⌉. An error if `up` or `down` is zero, or r is above 838,860.
    #[doc(alias = "upfirdn", alias = "decimate")]
    fn resample_poly(
        self,
        axis: impl Axis,
        up: usize,
        down: usize,
    ) -> Result<Array<<Self::Element as Element>::Mean, Self::Rank>> {
        self.expr().untyped.resample_poly(axis, up, down).map(Array::retag)
    }
}

impl<'a, M: Math<'a>> Resample<'a> for M {}

impl DynExpr<'_> {
    /// See [`Resample::resize`].
    pub fn resize(self, lengths: &[usize], resizing: Resizing) -> Result<DynTensor> {
        self.run("resize", |stream, term| resize(stream, term, lengths, resizing))
    }

    /// See [`Resample::map_coordinates`].
    pub fn map_coordinates(self, coordinates: DynExpr, order: usize, padding: Padding<Scalar>) -> Result<DynTensor> {
        let what = "map_coordinates";
        self.run(what, |stream, input| {
            Interpolation { what, input, order, padding }.at_coordinates(stream, &coordinates.term)
        })
    }

    /// See [`Resample::affine_transform`]. The matrix is row-major.
    pub fn affine_transform(
        self,
        matrix: &[f64],
        offset: &[f64],
        lengths: &[usize],
        order: usize,
        padding: Padding<Scalar>,
    ) -> Result<DynTensor> {
        let what = "affine_transform";
        self.run(what, |stream, input| {
            Interpolation { what, input, order, padding }.affine(stream, matrix, offset, lengths)
        })
    }

    /// See [`Resample::resample_poly`].
    pub fn resample_poly(self, axis: impl Axis, up: usize, down: usize) -> Result<DynTensor> {
        self.run("resample_poly", |stream, term| {
            resample_poly(stream, term, from_front("resample_poly", term.shape()?, axis)?, [up, down])
        })
    }
}
