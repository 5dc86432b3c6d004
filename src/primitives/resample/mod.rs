//! Values between an array's elements: on a new grid, axis by axis, or at any points.

mod cpu;
mod gpu;

use std::slice::from_ref;

use super::window::{Extension, fractional_type, narrow};
use super::{Runner, planned};
use crate::base::layout::with_length;
use crate::runtime::RawArray;
use crate::{DType, Result, Scalar};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Method {
    /// Between the two nearest inputs. The elements are the centres of cells that cover the same length.
    #[default]
    Linear,
    /// The same, with a triangle of weights that widens as the axis shrinks.
    Antialiased,
    /// `out[i] = Σ x[j] weights[i * down - j * up + radius]`, for `2 * radius + 1` weights. `radius` is at least `up`.
    Polyphase { up: usize, down: usize },
}

/// The change of one axis.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Scaling {
    pub axis: usize,
    pub outputs: usize,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub struct Resample<'a> {
    /// Contiguous, of the output's type.
    pub input: &'a RawArray,
    /// At least one, in the order of their axes.
    pub scalings: &'a [Scaling],
    /// Only for [`Method::Polyphase`], which takes one axis and no integers: a contiguous vector of the real type that
    /// sums are computed in.
    pub weights: Option<&'a RawArray>,
    /// An integer gets the nearest value.
    pub dense: &'a RawArray,
}

planned!(Resample, resample, |it| [it.input.read(), it.dense.write()]
    .into_iter()
    .chain(it.weights.map(RawArray::read)));

/// How far apart an axis's outputs are, and how far their weights reach on each side. Both count inputs.
#[derive(Clone, Copy)]
struct Reach {
    scale: f64,
    support: f64,
}

impl Resample<'_> {
    fn radius(&self) -> usize {
        self.weights.map_or(0, |weights| weights.layout.len() / 2)
    }

    fn reach(&self, scaling: &Scaling) -> Reach {
        let scale = self.input.shape()[scaling.axis] as f64 / scaling.outputs as f64;
        match scaling.method {
            Method::Linear => Reach { scale, support: 1.0 },
            Method::Antialiased => Reach { scale, support: scale.max(1.0) },
            Method::Polyphase { up, down } => {
                Reach { scale: down as f64 / up as f64, support: self.radius() as f64 / up as f64 }
            }
        }
    }

    /// Changes the first axis, and then the others. Only the last result is rounded to a narrow type.
    fn in_passes(&self, runner: &dyn Runner) -> Result<()> {
        let (first, rest, dtype) = (&self.scalings[0], &self.scalings[1..], self.dense.dtype);
        if dtype != fractional_type(dtype) {
            return self.in_type(runner, fractional_type(dtype));
        }
        let between = &runner.array(&with_length(self.input.shape(), first.axis, first.outputs), dtype)?;
        runner.apply(&Resample { scalings: from_ref(first), dense: between, ..*self })?;
        runner.apply(&Resample { input: between, scalings: rest, ..*self })
    }

    fn in_type(&self, runner: &dyn Runner, dtype: DType) -> Result<()> {
        let (input, dense) = (&runner.copied(self.input, dtype)?, &runner.array(self.dense.shape(), dtype)?);
        runner.apply(&Resample { input, dense, ..*self })?;
        narrow(runner, self.dense, dense)
    }
}

#[derive(Clone, Copy)]
pub enum Points<'a> {
    /// Contiguous, of `f32` or `f64`. Its first axis has each coordinate.
    Listed(&'a RawArray),
    /// An output's coordinates are `matrix × indices + offset`. The matrix is square and row-major.
    Affine { matrix: &'a [f64], offset: &'a [f64] },
}

/// The input's last `rank` axes are sampled at the same points for each index of the others.
///
/// A point that is an element gives just that. One with a NaN among its coordinates gives NaN, cast to the output's type.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// Contiguous, of the output's type, which is not `bool`.
    pub input: &'a RawArray,
    /// From one to `MAX_WINDOW_AXES`.
    pub rank: usize,
    pub points: Points<'a>,
    /// Otherwise the nearest element is taken, and the later of two.
    pub is_linear: bool,
    pub extension: Extension,
    pub fill: Scalar,
    pub dense: &'a RawArray,
}

planned!(Sample, sample, |it| [it.input.read(), it.dense.write()].into_iter().chain(it.listed().map(RawArray::read)));

impl Sample<'_> {
    fn listed(&self) -> Option<&RawArray> {
        if let Points::Listed(coordinates) = self.points { Some(coordinates) } else { None }
    }

    /// The lengths of the input's and of the output's axes after those of the batch.
    fn plane_shapes(&self) -> [&[usize]; 2] {
        [self.input, self.dense].map(|array| &array.shape()[self.input.layout.rank() - self.rank..])
    }
}
