//! Reductions and normalisations of data whose intermediate results overflow, underflow or cancel.
//!
//! Each line is moderate numbers times a power of two, so plain `f64` arithmetic on the numbers is the reference.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{Dyn, DynExpr, Error, ErrorKind, Op, Reduction, Result};
use rand::RngExt;
use rand::rngs::SmallRng;

use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::samples::{Form, arrange, cpu, seeded};

crate::tests! {
    Both: sums_and_spreads, running_sums, products, layer_norms, softmax_gradients, log_softmax_keeps_small_terms,
        known_hard_cases, closeness;
}

type C64 = Complex<f64>;

/// Counts and lengths of lines, and whether they are columns. Between them they take the short, row, column and
/// partial kernels, and the one-pass and composed normalisations.
const SHAPES: [(usize, usize, bool); 10] = [
    (200, 3, false),
    (5100, 13, false),
    (40, 768, false),
    (6, 4099, false),
    (2, 120_001, false),
    (1, 270_001, false),
    (300, 5, true),
    (104, 700, true),
    (3, 23_000, true),
    (32, 2100, true),
];

fn times_power_of_two(z: C64, exponent: i32) -> C64 {
    let third = exponent / 3;
    z * 2f64.powi(third) * 2f64.powi(third) * 2f64.powi(exponent - 2 * third)
}

/// The exponents of the smallest positive value, and of the first power of two that is out of range.
fn exponent_range(dtype: DType) -> (i32, i32) {
    match dtype.real() {
        DType::F16 => (-24, 16),
        DType::BF16 => (-133, 128),
        DType::F32 => (-149, 128),
        _ => (-1074, 1024),
    }
}

/// The ε of results, and of the arithmetic.
fn epsilons(dtype: DType) -> (f64, f64) {
    let epsilon = epsilon_and_tiniest(dtype).0;
    (epsilon, epsilon.min(f32::EPSILON.into()))
}

fn to_complex(array: &DynTensor) -> Result<Vec<C64>> {
    DynExpr::from(array.to_device(&cpu())?).cast(DType::C64).eval()?.into_typed::<C64, Dyn>()?.to_vec()
}

/// A compensated running sum.
fn running(terms: impl Iterator<Item = C64>) -> impl Iterator<Item = C64> {
    terms.scan((C64::ZERO, C64::ZERO), |(sum, excess), term| {
        let (next, before) = (term - *excess, *sum);
        *sum += next;
        *excess = (*sum - before) - next;
        Some(*sum)
    })
}

fn total<T: Into<C64>>(terms: impl Iterator<Item = T>) -> C64 {
    running(terms.map(Into::into)).last().unwrap_or_default()
}

/// The distances from the mean, and their mean square.
fn centred(line: &[C64]) -> (Vec<C64>, f64) {
    let count = line.len() as f64;
    let pivot = line[0] + total(line.iter().map(|z| z - line[0])) / count;
    let offset = total(line.iter().map(|z| z - pivot)) / count;
    let gaps: Vec<_> = line.iter().map(|z| z - pivot - offset).collect();
    let variance = total(gaps.iter().map(C64::norm_sqr)).re / count;
    (gaps, variance)
}

/// Numbers below 1 that are noise, far from zero, constant, cancelling, of unlike sizes, or led by an outlier.
fn hard_line(rng: &mut SmallRng, length: usize, epsilon: f64) -> Vec<f64> {
    let (kind, level, turn) = (rng.random_range(0..6), rng.random_range(0.5..0.9), rng.random_range(0..length));
    let faint = 2f64.powi(-rng.random_range(10..70));
    let value = |i: usize| match kind {
        0 => rng.random_range(-0.99..0.99),
        1 => level + epsilon * rng.random_range(-2.0..2.0),
        2 => level,
        3 => rng.random_range(0.9..0.99) * (length as f64 / 2.0 - i as f64 - 0.25).signum(),
        4 => rng.random_range(-0.99..0.99) * if i < turn { faint } else { 1.0 },
        _ if i == 0 => level,
        _ => rng.random_range(0.0..1e-4),
    };
    (0..length).map(value).collect()
}

/// An array, and its lines as they were rounded, each in its own unit.
struct Sample {
    array: DynTensor,
    axis: usize,
    lines: Vec<Vec<C64>>,
    exponents: Vec<i32>,
}

impl Sample {
    /// `line` gives an exponent, and the numbers that are multiplied by that power of two.
    fn new(
        stream: &Stream,
        dtype: DType,
        (count, length, are_columns): (usize, usize, bool),
        mut line: impl FnMut() -> (i32, Vec<C64>),
    ) -> Result<Sample> {
        let (exponents, lines): (Vec<_>, Vec<_>) = (0..count).map(|_| line()).unzip();
        let scaled = |line: &[C64], exponent: i32| {
            let half = times_power_of_two(C64::ONE, exponent / 2).re;
            line.iter().map(|z| z * half * half * 2f64.powi(exponent % 2)).collect::<Vec<_>>()
        };
        let values: Vec<_> = lines.iter().zip(&exponents).flat_map(|(line, &by)| scaled(line, by)).collect();
        let rows = DynExpr::from(CuTensor::from_shape(&cpu(), [count, length], &values)?).cast(dtype).eval()?;
        let lines = to_complex(&rows)?.chunks(length).zip(&exponents).map(|(line, &by)| scaled(line, -by)).collect();
        let array = if are_columns { rows.t().to_contiguous()? } else { rows }.to_device(stream)?;
        Ok(Sample { array, axis: usize::from(!are_columns), lines, exponents })
    }

    /// Hard lines, most of them at an end of the type's range.
    fn hard(stream: &Stream, rng: &mut SmallRng, dtype: DType, shape: (usize, usize, bool)) -> Result<Sample> {
        let ((low, high), epsilon) = (exponent_range(dtype), epsilons(dtype).0);
        Sample::new(stream, dtype, shape, || {
            let exponent = [high, high, low + rng.random_range(3..30), rng.random_range(low..high)];
            let [re, im] = [(); 2].map(|()| hard_line(rng, shape.1, epsilon));
            (exponent[rng.random_range(0..4)], re.into_iter().zip(im).map(|(re, im)| C64::new(re, im)).collect())
        })
    }

    /// `expected` gives a line's results with their allowed errors, in the line's unit to the power `degree`.
    fn check(&self, actual: &DynTensor, degree: i32, expected: impl Fn(usize) -> Vec<(C64, f64)>) -> Result<()> {
        let (epsilon, (low, high)) = (epsilons(actual.dtype()).0, exponent_range(actual.dtype()));
        let actual = to_complex(&if self.axis == 0 { actual.t().to_contiguous()? } else { actual.to_contiguous()? })?;
        for (line, results) in actual.chunks(actual.len() / self.lines.len()).enumerate() {
            let exponent = degree * self.exponents[line];
            let [tiniest, limit] = [low, high].map(|end| times_power_of_two(C64::ONE, end - exponent).re);
            let third = 2f64.powi(-exponent / 3);
            let unscaled = |x: f64| x * third * third * third * 2f64.powi(-exponent % 3);
            for (place, (&actual, (expected, error))) in results.iter().zip(expected(line)).enumerate() {
                let is_near = |actual: f64, expected: f64| {
                    let error = error + epsilon * expected.abs() + 4.0 * tiniest;
                    match actual.is_infinite() {
                        true => expected * actual.signum() + error >= limit,
                        false => (unscaled(actual) - expected).abs() <= error,
                    }
                };
                if !(is_near(actual.re, expected.re) && is_near(actual.im, expected.im)) {
                    let text = format!("[{line}, {place}] is {actual:e}, not ({expected:e} ± {error:e})·2^{exponent}");
                    return Err(Error::new(ErrorKind::Argument, text));
                }
            }
        }
        Ok(())
    }
}

/// Runs a test for each shape and each type that is kept.
fn each_case(
    keep: fn(DType) -> bool,
    mut test: impl FnMut(&mut SmallRng, DType, (usize, usize, bool), &mut dyn FnMut(&str, Result<()>)) -> Result<()>,
) -> Result<()> {
    let (mut rng, mut failures) = (seeded(1), Failures::default());
    for dtype in DType::ALL.into_iter().filter(|&dtype| keep(dtype)) {
        for shape in SHAPES {
            let mut note = |name: &str, outcome| failures.note(outcome, || format!("{name} {dtype} {shape:?}"));
            test(&mut rng, dtype, shape, &mut note)?;
        }
    }
    failures.finish()
}

/// An array, and for some cases also an expression of the same values. Each fused kernel takes a compilation.
fn forms(array: &DynTensor, length: usize) -> Vec<DynExpr<'_>> {
    let is_fused = if array.dtype() == DType::F32 { [13, 4099, 120_001, 700].contains(&length) } else { length == 768 };
    let fused = is_fused.then(|| DynExpr::apply(Op::Maximum, [array.into(), array.into()]));
    [array.into()].into_iter().chain(fused).collect()
}

fn pairwise_error(dtype: DType, length: usize) -> f64 {
    ((length as f64).log2() + 2.0) * epsilons(dtype).1
}

fn sums_and_spreads(stream: &Stream) -> Result<()> {
    use Reduction::*;
    each_case(DType::is_inexact, |rng, dtype, shape, note| {
        let (sample, count) = (Sample::hard(stream, rng, dtype, shape)?, shape.1 as f64);
        let relative = pairwise_error(dtype, shape.1);
        let variances: Vec<_> = sample.lines.iter().map(|line| centred(line).1).collect();
        for (reduction, degree) in [(Sum, 1), (Mean, 1), (Var { ddof: 0 }, 2), (Std { ddof: 1 }, 1), (Norm, 1)] {
            let reduce = |x: DynExpr| x.reduce(reduction, Some(&[sample.axis]));
            let actual = reduce((&sample.array).into())?;
            let expected = |line: usize| {
                let (values, variance) = (sample.lines[line].iter(), variances[line]);
                let positive = |value: f64| (value.into(), relative * value);
                let sum = |by: f64| {
                    (total(values.clone().copied()) / by, relative * values.clone().map(C64::l1_norm).sum::<f64>() / by)
                };
                vec![match reduction {
                    Sum => sum(1.0),
                    Mean => sum(count),
                    Var { .. } => positive(variance),
                    Std { .. } => positive((variance * count / (count - 1.0)).sqrt()),
                    _ => positive(total(values.map(C64::norm_sqr)).re.sqrt()),
                }]
            };
            note(&format!("{reduction:?}").replace(' ', ""), sample.check(&actual, degree, expected));
            // Each fused kernel takes a compilation, so one type stands for all.
            if dtype == DType::F32 && [13, 700, 120_001].contains(&shape.1) {
                let fused = reduce(DynExpr::apply(Op::Maximum, [(&sample.array).into(), (&sample.array).into()]))?;
                note("fused", compare(&fused, &actual, Tolerance::EXACT));
            }
        }
        Ok(())
    })
}

fn running_sums(stream: &Stream) -> Result<()> {
    each_case(DType::is_inexact, |rng, dtype, shape, note| {
        let (sample, relative) = (Sample::hard(stream, rng, dtype, shape)?, pairwise_error(dtype, shape.1));
        let expected = |line: usize| {
            let values = sample.lines[line].iter().copied();
            let errors = running(values.clone().map(|z| z.l1_norm().into())).map(|size| relative * size.re);
            running(values).zip(errors).collect()
        };
        note("cumsum", sample.check(&DynExpr::from(&sample.array).cumsum(sample.axis)?, 1, expected));
        Ok(())
    })
}

fn products(stream: &Stream) -> Result<()> {
    each_case(DType::is_inexact, |rng, dtype, shape @ (_, length, _), note| {
        // The second half of a line undoes the powers of two of the first. Some lines have a zero.
        let most = exponent_range(dtype).1 - 4;
        let mut all_exponents = Vec::new();
        let sample = Sample::new(stream, dtype, shape, || {
            let span = [0..most, -most..0, -most..most][rng.random_range(0..3)].clone();
            let mut exponents: Vec<_> = (0..length / 2).map(|_| rng.random_range(span.clone())).collect();
            exponents.extend(exponents.clone().iter().map(|exponent| -exponent));
            exponents.resize(length, rng.random_range(span));
            let zero = rng.random_range(0..8 * length);
            let factor = |(i, &exponent): (usize, &i32)| {
                let turn = if dtype.is_complex() { rng.random() } else { [0.0, std::f64::consts::PI][i % 2] };
                let size = if i == zero { 0.0 } else { rng.random_range(-0.01f64..0.01).exp() };
                C64::from_polar(size * 2f64.powi(exponent), turn)
            };
            let line = exponents.iter().enumerate().map(factor).collect();
            all_exponents.push(exponents);
            (0, line)
        })?;
        let expected = |line: usize| {
            let factors = sample.lines[line].iter().zip(&all_exponents[line]);
            let product = factors.map(|(z, &exponent)| z * 2f64.powi(-exponent)).product::<C64>();
            let product = product * 2f64.powi(all_exponents[line].iter().sum());
            vec![(product, 2.0 * length as f64 * epsilons(dtype).1 * product.norm())]
        };
        let actual = DynExpr::from(&sample.array).reduce(Reduction::Prod, Some(&[sample.axis]))?;
        note("prod", sample.check(&actual, 0, expected));
        Ok(())
    })
}

fn layer_norms(stream: &Stream) -> Result<()> {
    each_case(DType::is_float, |rng, dtype, (count, length, is_transposed), note| {
        let sample = Sample::hard(stream, rng, dtype, (count, length, false))?;
        let [input, _] = arrange(stream, &sample.array, if is_transposed { Form::Transposed } else { Form::Dense })?;
        let filled = |value: f64| DynTensor::filled(stream, &[length], cuarray::Scalar::from(value).cast(dtype));
        let centred: Vec<_> = sample.lines.iter().map(|line| centred(line)).collect();
        for epsilon in [1e-5, f64::from_bits(1), 0.0] {
            let expected = |line: usize| {
                let ((gaps, variance), exponent) = (&centred[line], sample.exponents[line]);
                // Far below epsilon a line only scales its results, which keeps the padding in range.
                let unit = if epsilon > 0.0 { exponent.max(-900) } else { exponent };
                let deviation = variance.sqrt().hypot(times_power_of_two(epsilon.sqrt().into(), -unit).re);
                let factor = if *variance > 0.0 { 2.0 / deviation * 2f64.powi((exponent - unit) / 2) } else { 0.0 };
                let scaled = |x: f64| x * factor * 2f64.powi((exponent - unit) - (exponent - unit) / 2);
                let error = |gap: &C64| pairwise_error(dtype, length) * scaled(gap.re.abs() + variance.sqrt());
                // With no epsilon, a constant line is undefined.
                let is_defined = epsilon > 0.0 || *variance > 0.0;
                gaps.iter().filter(|_| is_defined).map(|gap| (scaled(gap.re).into(), error(gap))).collect()
            };
            for form in forms(&input, length) {
                let actual = form.layer_norm(filled(2.0)?.into(), filled(0.0)?.into(), epsilon)?;
                note("layer_norm", sample.check(&actual, 0, expected));
            }
        }
        Ok(())
    })
}

fn softmax_gradients(stream: &Stream) -> Result<()> {
    each_case(DType::is_float, |rng, dtype, shape, note| {
        let upstream = Sample::hard(stream, rng, dtype, shape)?;
        let output = Sample::new(stream, dtype, shape, || {
            let mut weights = vec![C64::from(0.1 / shape.1 as f64); shape.1];
            weights[rng.random_range(0..shape.1)] += 0.9;
            (0, weights)
        })?;
        let expected = |line: usize| {
            let pairs = output.lines[line].iter().zip(&upstream.lines[line]);
            let mean = total(pairs.clone().map(|(y, g)| y * g));
            // Each term of the mean may underflow.
            let underflow = times_power_of_two(C64::ONE, exponent_range(dtype).0 - upstream.exponents[line]).re;
            let error = 2.0 * pairwise_error(dtype, shape.1) + 2.0 * shape.1 as f64 * underflow;
            pairs.map(|(y, g)| (y * (g - mean), y.re * error)).collect()
        };
        for form in forms(&upstream.array, shape.1) {
            let actual = DynExpr::from(&output.array).softmax_grad(form, output.axis)?;
            note("softmax_grad", upstream.check(&actual, 1, expected));
        }
        Ok(())
    })
}

fn log_softmax_keeps_small_terms(stream: &Stream) -> Result<()> {
    each_case(DType::is_float, |rng, dtype, shape, note| {
        let sample = Sample::new(stream, dtype, shape, || {
            let mut line: Vec<_> = (0..shape.1).map(|_| f64::from(rng.random_range(-60..-40)).into()).collect();
            (0..rng.random_range(1..4)).for_each(|_| line[rng.random_range(0..shape.1)] = C64::ONE);
            (0, line)
        })?;
        let expected = |line: usize| {
            let shifted = sample.lines[line].iter().map(|x| x.re - 1.0);
            let ties = shifted.clone().filter(|&x| x == 0.0).count() as f64 - 1.0;
            let logarithm = (total(shifted.clone().filter(|&x| x < 0.0).map(f64::exp)).re + ties).ln_1p();
            let relative = if dtype.size() == 2 { 1e-4 } else { pairwise_error(dtype, shape.1) };
            shifted.map(|x| ((x - logarithm).into(), relative * logarithm)).collect()
        };
        for form in forms(&sample.array, shape.1) {
            note("log_softmax", sample.check(&form.log_softmax(sample.axis)?, 0, expected));
        }
        Ok(())
    })
}

fn known_hard_cases(stream: &Stream) -> Result<()> {
    let (singles, doubles) = (|x: &[f32]| CuVector::from_slice(stream, x), |x: &[f64]| CuVector::from_slice(stream, x));
    const MAX: f32 = f32::MAX;
    assert_eq!(singles(&[0.0, 1e20, 1e20, 1e20])?.prod()?.item()?, 0.0);
    assert_eq!(CuVector::arange(stream, 0.0f64, 1000.0, 1.0)?.prod()?.item()?, 0.0);
    assert_eq!(doubles(&[1e-300, 1e-300, f64::NEG_INFINITY, 1e-300])?.prod()?.item()?, f64::NEG_INFINITY);
    assert!(singles(&[0.0, 1e20, f32::INFINITY])?.prod()?.item()?.is_nan());
    assert_eq!(CuVector::full(stream, 1 << 22, 1e-300f64)?.prod()?.item()?, 0.0);
    assert_eq!(singles(&[3e38, 3e38])?.mean()?.item()?, 3e38);
    assert_eq!(singles(&[MAX, MAX, -MAX])?.sum()?.item()?, MAX);
    assert_eq!(singles(&[MAX, MAX, f32::NEG_INFINITY])?.sum()?.item()?, f32::NEG_INFINITY);
    let sums = singles(&[1e-40, MAX, MAX, -MAX])?.cumsum(0)?.to_vec()?;
    assert_eq!(sums, [1e-40, MAX, f32::INFINITY, MAX]);
    assert_eq!(singles(&[2e19, -2e19])?.std(0)?.item()?, 2e19);
    assert_eq!(doubles(&[f64::MAX, -f64::MAX])?.std(0)?.item()?, f64::MAX);
    assert!(doubles(&[1.0, f64::INFINITY])?.var(0)?.item()?.is_nan());
    assert_eq!(CuVector::full(stream, 10_000, f64::from_bits(1))?.norm()?.item()?, f64::from_bits(100));

    // One part's size must not swamp the other.
    let points = CuVector::from_slice(stream, &[C64::new(f64::MAX, 1e-300), C64::new(f64::MAX, -1e-300)])?;
    assert!((points.std(0)?.item()? / 1e-300 - 1.0).abs() < 1e-15);
    assert_eq!((&points + C64::new(0.0, 1e-300)).mean()?.item()?, C64::new(f64::MAX, 1e-300));

    let (gain, bias) = (singles(&[2.0; 768])?, singles(&[0.5; 768])?);
    assert_eq!(singles(&[1000.1; 768])?.layer_norm(&gain, &bias, 1e-5)?.to_vec()?, [0.5; 768]);
    assert!(singles(&[1000.1; 768])?.layer_norm(&gain, &bias, 0.0)?.get([0])?.is_nan());
    assert_eq!(singles(&[MAX, -MAX, MAX])?.softmax(0)?.to_vec()?, [0.5, 0.0, 0.5]);
    for length in [3, 100_000] {
        let mut line = CuVector::<f32>::zeros(stream, length)?;
        for (special, others_are_nan) in [(f32::NAN, true), (f32::INFINITY, true), (f32::NEG_INFINITY, false)] {
            line.slice_mut(1..2)?.assign(special)?;
            let [softmax, logarithm] = [line.softmax(0)?.get([2])?, line.log_softmax(0)?.get([2])?];
            assert!(softmax.is_nan() == others_are_nan && logarithm.is_nan() == others_are_nan, "{special}");
            assert!(line.var(0)?.item()?.is_nan() && line.layer_norm(1.0, 0.0, 1e-5)?.get([2])?.is_nan(), "{special}");
        }
    }
    #[cfg(feature = "nn")]
    pooling(stream)?;
    Ok(())
}

#[cfg(feature = "nn")]
fn pooling(stream: &Stream) -> Result<()> {
    use cuarray::Pooling;
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        let huge = times_power_of_two(0.75.into(), exponent_range(dtype).1).re;
        // Sums that overflow, and long ones that a running sum would round badly.
        for (value, edge) in [(huge, 3), (huge, 40), (0.1, 100)] {
            let filled =
                |edge| DynTensor::filled(stream, &[1, 2, edge, edge], cuarray::Scalar::from(value).cast(dtype));
            let how = Pooling { window: [edge; 2], stride: [1; 2], padding: [0; 2] };
            compare(&DynExpr::from(filled(edge)?).avg_pool2d(how)?, &filled(1)?, Tolerance::ulps(2))?;
            if edge < 100 {
                let gradient = DynExpr::from(filled(edge)?).avg_pool2d_grad([2 * edge - 1; 2], how)?;
                let middle = gradient.slice((.., .., edge - 1..edge, edge - 1..edge))?;
                compare(&middle, &filled(1)?, Tolerance::ulps(2))?;
            }
        }
    }
    Ok(())
}

fn closeness(stream: &Stream) -> Result<()> {
    fn is_close<T: cuarray::Element>(stream: &Stream, [a, b]: [T; 2], relative: f64) -> Result<bool> {
        CuScalar::new(stream, a)?.allclose(&CuScalar::new(stream, b)?, relative, 0.0)
    }
    const MAX: f64 = f64::MAX;
    assert!(is_close(stream, [MAX, -MAX], 2.0)? && !is_close(stream, [MAX, -MAX], 1.9)?);
    assert!(!is_close(stream, [f64::INFINITY, MAX], 10.0)? && is_close(stream, [f64::INFINITY; 2], 0.0)?);
    assert!(!is_close(stream, [f64::from_bits(2), f64::from_bits(1)], 0.1)?);
    let corner = C64::new(MAX, MAX);
    assert!(is_close(stream, [corner * 0.95, corner], 0.1)? && !is_close(stream, [corner * 0.85, corner], 0.1)?);
    assert!(!is_close(stream, [i64::MAX - 1, i64::MAX], 0.0)? && is_close(stream, [i64::MAX - 1, i64::MAX], 1e-18)?);
    assert!(is_close(stream, [127i8, -128], 2.0)? && !is_close(stream, [127i8, -128], 1.9)?);
    Ok(())
}
