//! `lfilter` and `sosfilt`.

use cuarray::testing::{check_against_cpu, without_fusion};
use cuarray::{Op, Scalar};

use super::*;
use crate::accuracy::Failures;
use crate::samples::FORMS;
use crate::{assert_error, numpy};

crate::tests! {
    Both: single_precision_matches_scipy, double_precision_matches_scipy, sensitive_filters_keep_their_digits,
        short_lines, long_lines, large_arrays, cascades, filters_without_nvrtc, expressions_and_halves, pieces_equal_the_whole,
        nothing_reaches_back, silence_stays_silent, extreme_scales, replays, empty_signals, mistakes;
}

const FIXTURES: &str = include_str!("../../fixtures/recursive.txt");
/// A result is rounded once, after a recurrence in `f64` that remembers a few hundred roundings.
const BOUND: [f64; 2] = [1.0, 1024.0];

/// A resonance that takes some thousand samples to die down, so that every thread's state counts.
const B: [f64; 3] = [0.5, -0.25, 0.125];
const A: [f64; 3] = [1.0, -0.7, 0.9998];

/// The gain is all in the first, as SciPy has it, so the states differ hugely in size.
fn sections(count: usize) -> Vec<[f64; 6]> {
    let section = |number: usize| {
        let gain = if number == 0 { 1e-12 } else { 10.0 };
        [gain, 2.0 * gain, gain, 1.0, -1.2 + 0.2 * number as f64, 0.99]
    };
    (0..count).map(section).collect()
}

fn doubles(array: &DynTensor) -> Result<Vec<f64>> {
    array.view().into_typed::<f64, Dyn>()?.to_vec()
}

fn match_scipy(stream: &Stream, real: DType) -> Result<()> {
    let (mut failures, mut forms) = (Failures::default(), FORMS[..crate::samples::WRITABLE].iter().cycle());
    for case in numpy::cases(&cpu(), FIXTURES) {
        let (call, inputs, expected) = case?;
        let (name, numbers) = parsed(call);
        if name == "sensitive" {
            continue;
        }
        let x = placed(stream, &in_precision(&inputs[0], real)?, *forms.next().unwrap())?;
        let state = in_precision(&inputs[inputs.len() - 1], DType::F64)?.to_device(stream)?;
        let (x, state, axis, b) = (DynExpr::from(&x), DynExpr::from(&state), numbers[0][0], doubles(&inputs[1])?);
        let pick = |both: (DynTensor, DynTensor)| if numbers[1][0] == 0 { both.0 } else { both.1 };
        let run = || match (name, numbers.len()) {
            ("lfilter", 1) => x.lfilter(&b, &doubles(&inputs[2])?, axis),
            ("lfilter", _) => x.lfilter_with_state(&b, &doubles(&inputs[2])?, axis, state).map(pick),
            (_, 1) => x.sosfilt(b.as_chunks().0, axis),
            _ => x.sosfilt_with_state(b.as_chunks().0, axis, state).map(pick),
        };
        // A long numerator is an expression, which would be compiled for each layout.
        let is_expression = name == "lfilter" && (inputs[2].len() == 1 || b.len() > 17);
        let actual = if is_expression { without_fusion(run) } else { run() };
        let outcome = actual.and_then(|actual| check_near(&actual, &expected, BOUND));
        failures.note(outcome, || format!("{call} {} {:?}", b.len(), inputs[0].shape()));
    }
    failures.finish()
}

fn single_precision_matches_scipy(stream: &Stream) -> Result<()> {
    match_scipy(stream, DType::F32)
}

fn double_precision_matches_scipy(stream: &Stream) -> Result<()> {
    match_scipy(stream, DType::F64)
}

/// Clustered poles, and poles near, on and outside the unit circle, against the error of SciPy's own recurrence.
fn sensitive_filters_keep_their_digits(stream: &Stream) -> Result<()> {
    let x = CuVector::from_vec(stream, (0..40_000).map(|i| f64::from(i * 7919 % 127) / 63.0 - 0.5).collect())?;
    let mut failures = Failures::default();
    for case in numpy::cases(&cpu(), FIXTURES) {
        if let ("sensitive", inputs, expected) = case? {
            let [b, a, error] = [0, 1, 2].map(|input| doubles(&inputs[input]).unwrap());
            let kept = DynTensor::from(x.lfilter(&b, &a, 0)?.slice(step(1249.., 1250))?.to_device(&cpu())?);
            let bound = Tolerance::within(16.0 * f64::EPSILON, 8.0 * error[0]);
            failures.note(compare(&kept, &expected, bound), || format!("{} {a:?}", a[1]));
        }
    }
    failures.finish()
}

/// From a state, against the CPU on a dense array. A second run must give the same bits.
fn check_layout(stream: &Stream, sections: &[[f64; 6]], x: &DynTensor, axis: usize, form: Form) -> Result<()> {
    let mut state_shape = [&[sections.len()], x.shape()].concat();
    state_shape[axis + 1] = 2;
    let (state, x) = (noise(DType::F64, &state_shape)?, placed(stream, x, form)?);
    let run = |x: &DynTensor| DynExpr::from(x).sosfilt_with_state(sections, axis, state.to_device(x.stream())?.into());
    let (actual, again, expected) = (run(&x)?, run(&x)?, run(&x.to_device(&cpu())?)?);
    check_near(&actual.0, &expected.0, BOUND)?;
    // The last state may be small by chance, while its error follows the signal's size.
    check_near(&actual.1, &expected.1, [0.0, 64.0 * BOUND[1]])?;
    compare(&again.0, &actual.0, Tolerance::EXACT)
}

fn check_layouts(stream: &Stream, sections: &[[f64; 6]], types: &[DType], shapes: &[(&[usize], usize)]) -> Result<()> {
    let (mut failures, mut forms) = (Failures::default(), FORMS.iter().cycle());
    for (&dtype, &(shape, axis)) in types.iter().flat_map(|dtype| shapes.iter().map(move |it| (dtype, it))) {
        let (x, form) = (noise(dtype, shape)?, *forms.next().unwrap());
        failures.note(check_layout(stream, sections, &x, axis, form), || format!("{shape:?} {axis} {dtype} {form:?}"));
    }
    failures.finish()
}

const BIQUAD: [[f64; 6]; 1] = [[B[0], B[1], B[2], A[0], A[1], A[2]]];

/// Around each change in the threads that share a line.
fn short_lines(stream: &Stream) -> Result<()> {
    let rows = [1, 2, 4, 5, 17, 32, 33, 256, 257, 1024, 1025].map(|len| [1 + 1500 / len, len]);
    let columns = [[3, 1, 40], [2, 33, 2], [5, 70, 3], [1, 256, 33], [3, 600, 5]];
    let shapes = rows.iter().map(|shape| (&shape[..], 1)).chain(columns.iter().map(|shape| (&shape[..], 1)));
    without_fusion(|| check_layouts(stream, &BIQUAD, &[DType::F32, DType::F64], &shapes.collect::<Vec<_>>()))
}

/// Around one chunk, and with two or three levels of the look-back's tree.
fn long_lines(stream: &Stream) -> Result<()> {
    let shapes: [(&[usize], usize); 4] = [(&[8192], 0), (&[2, 8193], 1), (&[9000, 2], 0), (&[2, 520, 35], 1)];
    without_fusion(|| {
        check_layouts(stream, &BIQUAD, &[DType::F32], &shapes)?;
        check_layouts(stream, &BIQUAD, &[DType::F64], &[(&[34 * 4096 + 5], 0), (&[66 * 128 + 1, 17], 0)])
    })
}

/// The smallest that get a kernel for their tiling.
fn large_arrays(stream: &Stream) -> Result<()> {
    let shapes: [(&[usize], usize); 4] =
        [(&[1, 1 << 20], 1), (&[257, 4090], 1), (&[1030, 1025], 0), (&[21_000, 50], 1)];
    check_layouts(stream, &BIQUAD, &[DType::F32], &shapes)
}

/// Eight sections are the most in one pass.
fn cascades(stream: &Stream) -> Result<()> {
    let shapes: [(&[usize], usize); 3] = [(&[17_000], 0), (&[3, 100], 1), (&[2100, 9], 0)];
    [4, 8, 9].into_iter().try_for_each(|count| check_layouts(stream, &sections(count), &[DType::F32], &shapes))
}

fn filters_without_nvrtc(stream: &Stream) -> Result<()> {
    without_fusion(|| {
        check_layouts(stream, &sections(3), &[DType::F16, DType::F64], &[(&[2, 5000], 1)])?;
        let x = noise(DType::F64, &[70, 3])?;
        let run = |stream: &Stream| DynExpr::from(x.to_device(stream)?).lfilter(&B, &[2.0, 0.5, 0.0, -0.25], 0);
        check_near(&run(stream)?, &run(&cpu())?, BOUND)
    })
}

fn expressions_and_halves(stream: &Stream) -> Result<()> {
    let (x, gains) = (noise(DType::F32, &[3, 9000])?, noise(DType::F32, &[3, 1])?);
    for dtype in [DType::F32, DType::BF16] {
        let (x, gains) = (x.to_device(stream)?, gains.to_device(stream)?);
        let scaled = || DynExpr::apply(Op::Mul, [(&x).into(), (&gains).into()]).cast(dtype);
        let expected = DynExpr::from(scaled().eval()?.to_device(&cpu())?).lfilter(&B, &A, 1)?;
        check_near(&scaled().lfilter(&B, &A, 1)?, &expected, BOUND)?;
    }
    let joined =
        |stream: &Stream| CuVector::<f32>::ones(stream, 3)?.pad([[1, 2]], 0.0).lfilter(&[1.0], &[1.0, -1.0, 0.0], 0);
    assert_eq!(joined(stream)?.to_vec()?, [0.0, 1.0, 2.0, 3.0, 3.0, 3.0]);
    Ok(())
}

fn pieces_equal_the_whole(stream: &Stream) -> Result<()> {
    let x: CuMatrix<f32> = noise(DType::F32, &[9000, 2])?.to_device(stream)?.into_typed()?;
    let (sections, taps) = (sections(4), [0.1; 20]);
    type Piecewise<'a> = &'a dyn Fn(Expr<f32, cuarray::R2>, &CuTensor<f64>) -> Result<(CuMatrix<f32>, CuTensor<f64>)>;
    let filters: [Piecewise; 2] = [&|piece, state| piece.sosfilt_with_state(&sections, 0, state), &|piece, state| {
        without_fusion(|| piece.lfilter_with_state(&taps, &A, 0, state))
    }];
    for filter in filters {
        let (mut state, mut pieces) = (CuTensor::zeros(stream, [1])?, Vec::new());
        let (whole, _) = filter(x.expr(), &state)?;
        for bounds in [0, 1, 1, 8, 300, 4500, 9000].windows(2) {
            let (piece, next) = filter(x.slice(bounds[0]..bounds[1])?.expr(), &state)?;
            pieces.push(piece);
            state = next;
        }
        check_near(&concat(0, &pieces)?.into(), &whole.into(), BOUND)?;
    }
    Ok(())
}

fn nothing_reaches_back(stream: &Stream) -> Result<()> {
    let clean: CuMatrix<f32> = noise(DType::F32, &[2, 17_000])?.to_device(stream)?.into_typed()?;
    let expected = clean.lfilter(&B, &A, 1)?.to_vec()?;
    for (place, bad) in [(0, f32::NAN), (45, f32::INFINITY), (8191, f32::NAN), (9001, f32::NEG_INFINITY)] {
        let mut x = clean.deep_clone()?;
        x.set([0, place], bad)?;
        let actual = x.lfilter(&B, &A, 1)?.to_vec()?;
        assert!(actual[..place] == expected[..place] && actual[17_000..] == expected[17_000..], "{place}");
        assert!(actual[place..17_000].iter().all(|value| !value.is_finite()), "{place}");
    }
    // Without feedback a NaN passes, as in SciPy.
    let gap = CuVector::from_slice(stream, &[1.0, f32::NAN, 2.0, 3.0])?.lfilter(&[1.0, 1.0], &[1.0], 0)?;
    assert_eq!(gap.is_nan().to_vec()?, [false, true, true, false]);
    Ok(())
}

/// A power of an unstable filter's matrix is infinite, and that times zero would be NaN.
fn silence_stays_silent(stream: &Stream) -> Result<()> {
    let mut x = CuVector::<f32>::zeros(stream, 5000)?;
    x.set([4997], 1.0)?;
    let growing = x.lfilter(&[1.0], &[1.0, -2.0, 0.0], 0)?.to_vec()?;
    assert!(growing[..4997].iter().all(|&value| value == 0.0) && growing[4997..] == [1.0, 2.0, 4.0]);
    let unstable = [[1.0, 0.5, 0.25, 1.0, -1.9, 1.5], BIQUAD[0]];
    check_layouts(stream, &unstable, &[DType::F64], &[(&[3, 101, 2], 1)])
}

fn extreme_scales(stream: &Stream) -> Result<()> {
    let x: CuVector<f32> = noise(DType::F32, &[9000])?.into_typed()?;
    for scale in [1e-30f32, 1e30] {
        let scaled = (&x * scale).eval()?;
        let bound = Tolerance::within(f32::EPSILON.into(), 1e-9 * f64::from(scale));
        check_against_cpu(stream.device(), bound, |stream| scaled.to_device(stream)?.lfilter(&B, &A, 0))?;
        let unscaled = (scaled.to_device(stream)?.lfilter(&B, &A, 0)? / scale).eval()?;
        check_near(&unscaled.into(), &x.lfilter(&B, &A, 0)?.into(), [8.0, 0.0])?;
    }
    Ok(())
}

fn replays(stream: &Stream) -> Result<()> {
    let (x, mut state) = (CuVector::<f32>::ones(stream, 9000)?, CuVector::<f64>::zeros(stream, 2)?);
    let (graph, sums) = stream.capture(|| {
        let (sums, next) = x.lfilter_with_state(&[1.0], &[1.0, -1.0, 0.0], 0, &state)?;
        state.assign(next.into_rank::<cuarray::R1>()?).map(|()| sums)
    })?;
    for total in [9000.0, 18_000.0] {
        graph.replay()?;
        assert_eq!(sums.get([8999])?, total);
    }
    Ok(())
}

fn empty_signals(stream: &Stream) -> Result<()> {
    let x = CuMatrix::<f32>::zeros(stream, [3, 0])?;
    let (output, state) = x.lfilter_with_state(&B, &A, 1, 7.0)?;
    assert_eq!((output.shape(), state.to_vec()?), (&[3, 0][..], vec![7.0; 6]));
    assert_eq!(x.sosfilt_with_state(&BIQUAD, 0, 0.0)?.1.shape(), [1, 2, 0]);
    Ok(())
}

fn mistakes(stream: &Stream) -> Result<()> {
    let (x, state) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuVector::<f64>::zeros(stream, 3)?);
    assert_error!(x.lfilter(&B, &A, 2), Index, "lfilter", "no axis 2");
    assert_error!(x.lfilter(&[], &A, 0), Argument, "need a coefficient");
    assert_error!(x.lfilter(&B, &[0.0, 1.0], 0), Argument, "is zero");
    assert_error!(x.lfilter(&[f64::NAN], &A, 0), Argument, "not finite");
    assert_error!(x.sosfilt(&[], 0), Argument, "no sections");
    assert_error!(x.lfilter_with_state(&B, &A, 1, &state), Shape, "[3]", "needs [2, 2]");
    assert_error!(DynExpr::from(&x).sosfilt_with_state(&BIQUAD, 1, Scalar::from(0f32).into()), DType, "f64");
    assert_error!(DynExpr::from(&x).cast(DType::I16).lfilter(&B, &A, 0), DType, "i16");
    Ok(())
}
