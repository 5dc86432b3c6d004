//! Special values, empty arrays and mistakes.

use super::*;
use crate::assert_error;

/// Small, and large enough for a GPU's tiles.
const SIDES: [usize; 2] = [12, 496];

pub fn borders_are_those_of_pad(stream: &Stream) -> Result<()> {
    let x = CuMatrix::from_nested(stream, &[[1, 20, 300], [-4000, 50_000, 6]])?;
    let weights = CuVector::arange(stream, -30, 47, 1)?.into_reshape([7, 11])?;
    for border in [Border::Edge, Border::Reflect, Border::Symmetric, Border::Wrap] {
        let padded = without_fusion(|| x.pad_with([[6, 6], [10, 10]], border).eval())?;
        compare(
            &x.cross_correlate(&weights, Extent::Full, border)?,
            &padded.correlate(&weights, [1, 1])?,
            Tolerance::EXACT,
        )?;
    }
    Ok(())
}

pub fn nan_stays_in_its_windows(stream: &Stream) -> Result<()> {
    for (side, nan) in SIDES.into_iter().flat_map(|side| [(side, f32::NAN), (side, -f32::NAN)]) {
        let mut values = vec![1.0f32; side * side];
        values[5 * side + 7] = nan;
        let x = CuVector::from_slice(stream, &values)?.into_reshape([side, side])?;
        let spoilt: Vec<_> = (4..=6).flat_map(|row| (6..=8).map(move |column| row * side + column)).collect();
        for name in ["minimum:3,3:edge", "maximum:3,3:edge", "median:3,3:edge", "uniform:3,3:edge"] {
            let results = run(name, (&x).into(), None)?.into_typed::<f32, cuarray::R2>()?.to_vec()?;
            assert_eq!(Vec::from_iter((0..results.len()).filter(|&place| results[place].is_nan())), spoilt, "{name}");
        }
    }
    let x = CuVector::from_slice(stream, &[0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY])?;
    let holds =
        |actual: CuVector<f64>, expected| compare(&actual, &CuVector::from_slice(stream, expected)?, Tolerance::EXACT);
    holds(x.minimum_filter([2], Border::Edge)?, &[0.0, -0.0, -0.0, f64::NEG_INFINITY])?;
    holds(x.median_filter([3], Border::Edge)?, &[0.0, 0.0, -0.0, f64::NEG_INFINITY])
}

pub fn any_scale_is_kept(stream: &Stream) -> Result<()> {
    for scale in [1e-30f32, 1e30, 1e38] {
        let x = CuVector::from_slice(stream, &[scale; 600])?.into_reshape([20, 30])?;
        for name in ["gaussian:2,1:edge", "uniform:9,9:wrap", "resize:2,3:antialiased", "affine:0.3:0.1:9:1:edge"] {
            for value in scalars(&run(name, (&x).into(), None)?)? {
                assert!((value.to::<f32>() / scale - 1.0).abs() < 16.0 * f32::EPSILON, "{name} of {scale}: {value:?}");
            }
        }
    }
    let plain = CuVector::from_vec(stream, (0..35).map(|i| (i * i % 11) as f32).collect())?.into_reshape([5, 7])?;
    let other = DynTensor::from(CuMatrix::from_nested(stream, &[[0.25f32, 3.5, -1.0], [2.0, 0.5, 1.75]])?);
    for name in ["convolve:full:0", "sobel:0:0,1:wrap", "median:3,2:edge", "map:1:reflect", "resample:1:3:2"] {
        let expected = run(name, (&plain).into(), Some(&other))?;
        for scale in [2f32.powi(-100), 2f32.powi(100)] {
            let moved =
                run(name, (&(&plain * scale).eval()?).into(), Some(&other))?.into_typed::<f32, cuarray::Dyn>()?;
            check(name, &(moved / scale).eval()?.into(), &expected, other.len())?;
        }
    }
    let white = CuVector::from_slice(stream, &[255u8; 40])?;
    assert_eq!(white.gaussian_filter([1.7], Border::Edge)?.to_vec()?, [255; 40]);
    Ok(())
}

pub fn wide_integers_are_exact(stream: &Stream) -> Result<()> {
    let x = CuVector::from_slice(stream, &[u64::MAX - 1, 0, u64::MAX, u64::MAX - 2])?;
    assert_eq!(x.median_filter([3], 1)?.to_vec()?, [1, u64::MAX - 1, u64::MAX - 2, u64::MAX - 2]);
    assert_eq!(x.affine_transform([[3.0]], [0.0], [2], 1, 0)?.to_vec()?, [u64::MAX - 1, u64::MAX - 2]);
    Ok(())
}

pub fn points_may_be_anywhere(stream: &Stream) -> Result<()> {
    let x = CuVector::from_slice(stream, &[1.0f32, 2.0, 4.0])?;
    let points = CuMatrix::from_nested(stream, &[[f64::NEG_INFINITY, -1e300, 2.0, 1e19, f64::NAN]])?;
    for order in 0..2 {
        for (padding, ends) in [(Border::Edge.into(), [1.0, 4.0]), (Padding::Constant(f32::NAN), [f32::NAN; 2])] {
            let expected = CuVector::from_slice(stream, &[ends[0], ends[0], 4.0, ends[1], f32::NAN])?;
            compare(
                &x.map_coordinates(&points, order, padding)?.into_untyped(),
                &expected.into_untyped(),
                Tolerance::EXACT,
            )?;
        }
    }
    let far = CuMatrix::from_nested(stream, &[[3e12 + 0.5, -3e12 + 1.5]])?;
    assert_eq!(x.map_coordinates(&far, 1, Border::Wrap)?.to_vec()?, [1.5, 3.0]);
    Ok(())
}

pub fn plans_take_new_constants(stream: &Stream) -> Result<()> {
    for side in SIDES {
        let x = CuMatrix::<i8>::zeros(stream, [side, side])?;
        for (fill, shift) in [(-5, 1), (-100, 2)] {
            let least = (&x + shift).minimum_filter([3, 3], fill)?;
            assert_eq!([least.get([0, 3])?, least.get([3, 0])?, least.get([3, 3])?], [fill, fill, shift]);
        }
    }
    Ok(())
}

pub fn filters_replay(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<f32>::zeros(stream, 8)?;
    let smooth = |x: &CuVector<f32>| {
        let cleaned = x.median_filter([3], Border::Edge)?.resize([10], Resizing::Bilinear)?;
        cleaned.affine_transform([[1.0]], [0.5], [8], 1, 0.0)?.gaussian_filter([1.0], 0.0)?.resample_poly(0, 1, 2)
    };
    let (graph, y) = stream.capture(|| smooth(&x))?;
    x.fill(2.0)?;
    graph.replay()?;
    assert!(y.get([1])? > 1.0);
    compare(&y, &smooth(&x)?, Tolerance::EXACT)
}

pub fn empty_arrays(stream: &Stream) -> Result<()> {
    let (none, weights) = (CuMatrix::<f32>::zeros(stream, [0, 5])?, CuVector::<f32>::ones(stream, 3)?);
    assert_eq!(none.convolve(&weights, Extent::Full, 0.0)?.shape(), [0, 7]);
    assert_eq!(none.convolve_axis(0, &weights, Extent::Same, Border::Wrap)?.shape(), [0, 5]);
    assert_eq!(none.gaussian_filter([1.0, 1.0], Border::Reflect)?.shape(), [0, 5]);
    assert_eq!(none.median_filter([3, 3], Border::Edge)?.shape(), [0, 5]);
    assert_eq!(none.resample_poly(0, 3, 2)?.shape(), [0, 5]);
    assert_eq!(weights.map_coordinates(CuMatrix::<f32>::zeros(stream, [1, 0])?, 1, 0.0)?.shape(), [0]);
    for resizing in [Resizing::Nearest, Resizing::Antialiased] {
        assert_eq!(none.resize([9], resizing)?.shape(), [0, 9]);
        assert_eq!(weights.resize([0], resizing)?.shape(), [0]);
        assert_error!(none.resize([2, 2], resizing), Shape, "no elements");
    }
    assert_error!(none.convolve_axis(0, &weights, Extent::Full, 0.0), Shape, "no elements");
    assert_error!(none.t().affine_transform([[1.0]], [0.0], [2], 0, Border::Wrap), Shape, "no elements");
    assert_eq!(weights.gaussian_filter([0.0], 0.0)?.to_vec()?, [1.0; 3]);
    Ok(())
}

pub fn mistakes(stream: &Stream) -> Result<()> {
    let (x, tall) = (CuMatrix::<f32>::ones(stream, [4, 5])?, CuMatrix::<f32>::ones(stream, [6, 2])?);
    assert_error!(x.convolve(&tall, Extent::Valid, 0.0), Shape, "convolve", "within");
    assert_error!(x.row(0)?.convolve(&tall, Extent::Same, 0.0), Shape, "2 axes of weights");
    assert_error!(x.convolve(tall.slice(..0)?, Extent::Same, 0.0), Shape, "no filter");
    assert_error!(x.cross_correlate_axis(0, &tall, Extent::Same, 0.0), Shape, "not a vector");
    assert_error!(x.convolve_axis(2, tall.row(0)?, Extent::Same, 0.0), Index, "no axis");
    for sigma in [-1.0, f64::NAN, f64::INFINITY] {
        assert_error!(x.gaussian_filter([sigma], 0.0), Argument, "finite and not negative");
    }
    assert_error!(x.gaussian_filter([1e300], 0.0), Argument, "at most");
    assert_error!(x.uniform_filter([3, 0], 0.0), Argument, "empty");
    assert_error!(x.median_filter([3, 3, 3], 0.0), Shape, "3 sizes");
    assert_error!(x.minimum_filter([usize::MAX, 2], 0.0), Shape, "at most");
    assert_error!(x.broadcast([2, 2, 2, 4, 5])?.maximum_filter([2; 5], 0.0), Shape, "at most 4 axes");
    assert_error!(x.cast::<u8>().sobel(0, .., 0), DType, "cast it");
    assert_error!(DynExpr::from(&x).median_filter(&[3], Padding::Constant(0u8.into())), DType, "u8");
    assert_error!(DynExpr::from(&x).cast(DType::C32).median_filter(&[3], Border::Edge.into()), DType, "c32");
    assert_error!(x.greater(0).resize([2], Resizing::Bilinear), DType, "bool");
    assert_error!(x.resize([2, 2, 2], Resizing::Nearest), Shape, "3 lengths");
    assert_error!(x.map_coordinates(tall.t(), 3, 0.0), Argument, "order 3");
    assert_error!(x.map_coordinates(&tall, 1, 0.0), Shape, "not 6");
    assert_error!(x.affine_transform([[f64::NAN]], [0.0], [2], 1, 0.0), Argument, "finite");
    assert_error!(x.resample_poly(1, 0, 2), Argument, "0 / 2");
    assert_error!(x.resample_poly(1, 1, 838_861), Argument, "838860");
    Ok(())
}
