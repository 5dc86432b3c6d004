//! Filters and resampling: against SciPy and PyTorch, against the CPU on large arrays, and at their limits.

mod large;
mod limits;

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, scalars, without_fusion};
use cuarray::{DynExpr, Result, Scalar};

use self::large::*;
use self::limits::*;
use crate::accuracy::{Failures, epsilon_and_tiniest};

crate::tests! {
    Both: scipy_agrees, tiled_signals, tiled_convolutions, tiled_separable_filters, tiled_extremes, tiled_medians,
        tiled_views, tiled_expressions, windows_beyond_tiles, large_resizes, large_rate_changes, large_samples,
        borders_are_those_of_pad, nan_stays_in_its_windows, any_scale_is_kept, wide_integers_are_exact,
        points_may_be_anywhere, plans_take_new_constants, filters_replay, empty_arrays, mistakes;
}

fn numbers<N: std::str::FromStr>(list: &str) -> Vec<N> {
    list.split(',').map(|number| number.parse().ok().expect("a number")).collect()
}

/// An operation by name, such as `median:3,3:edge`. A second operand is the weights or the coordinates.
fn run(name: &str, x: DynExpr, other: Option<&DynTensor>) -> Result<DynTensor> {
    let (words, dtype) = (Vec::from_iter(name.split(':')), x.dtype()?);
    let (other, number) =
        (|| DynExpr::from(other.expect("a second operand")), |place: usize| numbers::<usize>(words[place])[0]);
    let padding = || match words[words.len() - 1] {
        "edge" => Border::Edge.into(),
        "reflect" => Border::Reflect.into(),
        "symmetric" => Border::Symmetric.into(),
        "wrap" => Border::Wrap.into(),
        value => Padding::Constant(Scalar::from(numbers::<f64>(value)[0]).cast(dtype)),
    };
    let extent = || match words[words.len() - 2] {
        "full" => Extent::Full,
        "same" => Extent::Same,
        _ => Extent::Valid,
    };
    match words[..] {
        ["correlate", ..] => x.correlate(other(), [number(1), number(2)]),
        ["convolve", ..] => x.convolve(other(), extent(), padding()),
        ["convolve_axis", ..] => x.convolve_axis(number(1), other(), extent(), padding()),
        ["cross_correlate", ..] => x.cross_correlate(other(), extent(), padding()),
        ["cross_correlate_axis", ..] => x.cross_correlate_axis(number(1), other(), extent(), padding()),
        ["gaussian", sigmas, _] => x.gaussian_filter(&numbers(sigmas), padding()),
        ["uniform", sizes, _] => x.uniform_filter(&numbers(sizes), padding()),
        ["sobel", _, axes, _] => x.sobel(number(1), numbers::<usize>(axes), padding()),
        ["minimum", sizes, _] => x.minimum_filter(&numbers(sizes), padding()),
        ["maximum", sizes, _] => x.maximum_filter(&numbers(sizes), padding()),
        ["median", sizes, _] => x.median_filter(&numbers(sizes), padding()),
        ["resize", lengths, "nearest"] => x.resize(&numbers(lengths), Resizing::Nearest),
        ["resize", lengths, "bilinear"] => x.resize(&numbers(lengths), Resizing::Bilinear),
        ["resize", lengths, "antialiased"] => x.resize(&numbers(lengths), Resizing::Antialiased),
        ["map", ..] => x.map_coordinates(other(), number(1), padding()),
        ["affine", matrix, offset, lengths, ..] => {
            x.affine_transform(&numbers(matrix), &numbers(offset), &numbers(lengths), number(4), padding())
        }
        ["resample", ..] => x.resample_poly(number(1), number(2), number(3)),
        _ => panic!("there is no operation {name}"),
    }
}

/// Whether each result is one of the elements.
fn selects(name: &str) -> bool {
    ["minimum", "maximum", "median", "map:0"].iter().any(|start| name.starts_with(start)) || name.ends_with("nearest")
}

/// Whether integers give fractions, which are then rounded.
fn rounds(name: &str) -> bool {
    !selects(name) && ["gaussian", "uniform", "resize", "map", "affine"].iter().any(|start| name.starts_with(start))
}

/// `expected` may be unrounded. A sum of about `taps` terms may be off by a few ε of the largest result for each root of that.
fn check(name: &str, actual: &DynTensor, expected: &DynTensor, taps: usize) -> Result<()> {
    let dtype = actual.dtype();
    let [actual, expected] = [actual, expected].map(|array| array.to_device(&crate::samples::cpu()));
    let cast = |array: &DynTensor, dtype: DType| DynExpr::from(array).cast(dtype).eval();
    let (actual, expected) = (&actual?, &expected?);
    if selects(name) || !(dtype.is_inexact() || rounds(name)) {
        return compare(actual, &cast(expected, dtype)?, Tolerance::EXACT);
    }
    let sizes = scalars(expected)?.into_iter().map(|value| value.to::<Complex<f64>>().norm());
    let largest = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    let working = if dtype.real().size() == 8 { f64::EPSILON } else { f32::EPSILON.into() };
    let (relative, rounding) = if dtype.is_inexact() { (epsilon_and_tiniest(dtype).0, 0.0) } else { (0.0, 0.5) };
    let tolerance = Tolerance::within(relative, rounding + (8.0 + 2.0 * (taps as f64).sqrt()) * working * largest);
    compare(&cast(actual, DType::C64)?, &cast(expected, DType::C64)?, tolerance)
}

fn scipy_agrees(stream: &Stream) -> Result<()> {
    const MOST_TAPS: usize = 100;
    let mut failures = Failures::default();
    for case in crate::numpy::cases(stream, include_str!("../../fixtures/filters.txt")) {
        let (name, inputs, expected) = case?;
        let (x, actual) = (&inputs[0], without_fusion(|| run(name, (&inputs[0]).into(), inputs.get(1))));
        let outcome = actual.and_then(|actual| {
            assert_eq!(
                actual.dtype(),
                if name.starts_with("resample") { x.dtype().mean() } else { x.dtype() },
                "{name}"
            );
            check(name, &actual, &expected, MOST_TAPS)
        });
        failures.note(outcome, || format!("{name} of {} {:?}", x.dtype(), x.shape()));
    }
    failures.finish()
}
