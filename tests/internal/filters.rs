//! Plans filters and resampling.

use super::*;
use crate::primitives::resample::{Method, Scaling};
use crate::primitives::window::{MAX_WINDOW_AXES, Span, fractional_type};
use crate::routines::filters::{Filter, Sliding, Statistic, correlate_in_steps};
use crate::routines::resample::{Interpolation, scaled};
use crate::{Border, Extent, Padding};

impl Case<'_> {
    fn padding(&self, dtype: DType) -> Padding<Scalar> {
        self.one_of(&[Padding::Constant(Scalar::of(0.0, dtype)), Padding::Border(Border::Reflect)])
    }

    /// A few of the axes, in order.
    fn some_axes(&self, rank: usize) -> Vec<usize> {
        let mut axes: Vec<_> = (0..=self.below(MAX_WINDOW_AXES)).map(|_| self.below(rank)).collect();
        axes.sort();
        axes.dedup();
        axes
    }

    fn window(&self, rank: usize) -> Vec<usize> {
        (0..rank).map(|_| self.one_of(&[1, 1, 2, 3, 3, 5, 9, 33, 130])).collect()
    }
}

#[test]
fn windows() {
    plan_for_all("window", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(is_number));
        let (input, sizes) =
            (&case.term(&shape, dtype)?, case.window(1 + case.below(shape.len().min(MAX_WINDOW_AXES))));
        let (filter, planner) = (Filter { what: "filter", input, padding: case.padding(dtype) }, case.planner);
        let extent = case.one_of(&[Extent::Full, Extent::Same]);
        match case.below(5) {
            0 => filter.convolve(planner, Sliding::Convolution, &case.array(&sizes, dtype)?, None, extent),
            1 => {
                let weights = case.array(&[case.one_of(&[1, 4, 127, 5000])], dtype)?;
                filter.convolve(planner, Sliding::Correlation, &weights, Some(case.below(shape.len())), Extent::Valid)
            }
            2 if !dtype.is_complex() => {
                filter.rank(planner, case.one_of(&[Statistic::Minimum, Statistic::Median]), &sizes)
            }
            3 => {
                let shape = case.shape(2);
                let window = [0, 1].map(|axis| 1 + case.below(shape[axis].min(case.one_of(&[3, 9, 200]))));
                let (image, filter) = (case.array(&shape, dtype)?, case.array(&window, dtype)?);
                correlate_in_steps(planner, [&image, &filter], [0, 1].map(|_| case.one_of(&[1, 1, 2, 50])))
            }
            _ => {
                let span = |axis: usize| Span::centred(axis, case.one_of(&[2, 9, 33, 130]), shape[axis]);
                let spans: Vec<_> = case.some_axes(shape.len()).into_iter().map(span).collect();
                let weights = case.array(&[spans.iter().map(|span| span.size).sum()], fractional_type(dtype))?;
                filter.apply(planner, &spans, Statistic::SeparableSum, Some(&weights))
            }
        }
        .map(drop)
    });
}

#[test]
fn resampling() {
    plan_for_all("resample", |case| {
        let (shape, dtype, planner) = (case.any_shape(), case.dtype(is_number), case.planner);
        let (input, axes) = (&case.array(&shape, dtype)?, case.some_axes(shape.len()));
        let interpolation = Interpolation { what: "sample", input, order: case.below(2), padding: case.padding(dtype) };
        match case.below(5) {
            0 => interpolation.at_coordinates(planner, &case.array(&[axes.len(), 1 + case.below(5000)], DType::F32)?),
            1 => interpolation.affine(planner, &[0.5], &[1.0], &[1 + case.below(500)]),
            2 => {
                let (up, down) = case.one_of(&[(1, 2), (160, 147), (1, 1000), (7, 1)]);
                let (axis, method) = (axes[0], Method::Polyphase { up, down });
                let weights = case.array(&[20 * up.max(down) + 1], dtype.mean().real().wide())?;
                let scaling = Scaling { axis, outputs: (shape[axis] * up).div_ceil(down), method };
                scaled("resample_poly", planner, &input.clone().cast(dtype.mean()), &[scaling], Some(&weights))
            }
            _ => {
                let method = case.one_of(&[Method::Linear, Method::Antialiased]);
                let outputs = |axis: usize| 1 + case.below(case.one_of(&[3, 3 * shape[axis]]));
                let scalings: Vec<_> =
                    axes.iter().map(|&axis| Scaling { axis, outputs: outputs(axis), method }).collect();
                scaled("resize", planner, input, &scalings, None)
            }
        }
        .map(drop)
    });
}
