//! The features `fft`, `linalg` and `nn`.

pub mod dense;
pub mod factors;
mod operation;
pub mod ranges;

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare};
use cuarray::{DynExpr, Result};
use operation::{named, operands};

use crate::accuracy::{Failures, epsilon_and_tiniest};
use crate::samples::{FORMS, Form, WRITABLE, arrange, cpu, occupy};
use crate::{assert_error, numpy};

crate::tests! {
    Both: results_match_numpy_and_pytorch, failures_name_the_matrix, bad_input_is_an_error,
        degenerate_sizes_work, transforms_and_layers_replay, work_waits_for_other_streams;
    Gpu: transforms_match_the_cpu, solvers_match_the_cpu, layers_match_the_cpu;
}

type Wide = CuTensor<Complex<f64>>;
const FIELDS: [DType; 4] = [DType::F32, DType::F64, DType::C32, DType::C64];

fn widened(array: &DynTensor) -> Result<Wide> {
    DynExpr::from(array.to_device(&cpu())?).cast(DType::C64).eval()?.into_typed()
}

/// The bound of docs/libraries.md: 64 roundings of the largest element; for the 16-bit types, 2.
fn check_near(actual: &Wide, expected: &Wide, dtype: DType) -> Result<()> {
    check_within(actual, expected, dtype, expected)
}

fn check_within(actual: &Wide, expected: &Wide, dtype: DType, scale: &Wide) -> Result<()> {
    let roundings = if dtype.size() == 2 { 2.0 } else { 64.0 };
    let bound = roundings * epsilon_and_tiniest(dtype).0 * scale.abs().max()?.item()?;
    compare(actual, expected, Tolerance::within(0.0, bound))
}

/// Checks the result with the operands in a form, and that they are left as they were.
fn check(stream: &Stream, call: &str, inputs: &[DynTensor], form: Form, expected: &DynTensor) -> Result<()> {
    let views = inputs.iter().map(|input| arrange(stream, input, form).map(|[view, _]| view));
    let views = views.collect::<Result<Vec<_>>>()?;
    let actual = named(call)(&views)?.remove(0);
    assert_eq!(actual.dtype(), expected.dtype(), "{call}");
    check_near(&widened(&actual)?, &widened(expected)?, actual.dtype())?;
    views.iter().zip(inputs).try_for_each(|(view, input)| compare(view, input, Tolerance::EXACT))
}

fn results_match_numpy_and_pytorch(stream: &Stream) -> Result<()> {
    let mut failures = Failures::default();
    for case in numpy::cases(&cpu(), include_str!("../../fixtures/libraries.txt")) {
        let (call, inputs, expected) = case?;
        for &form in &FORMS[..WRITABLE] {
            let outcome = check(stream, call, &inputs, form, &expected);
            failures.note(outcome, || format!("{call} {} {:?} {form:?}", inputs[0].dtype(), inputs[0].shape()));
        }
    }
    failures.finish()
}

/// Each case runs dense, and in one other form.
fn compare_with_cpu(stream: &Stream, dtypes: &[DType], cases: &[(&str, &[&[usize]])]) -> Result<()> {
    let (mut failures, mut forms) = (Failures::default(), FORMS[1..WRITABLE].iter().cycle());
    for (&(call, shapes), &dtype) in cases.iter().flat_map(|case| dtypes.iter().map(move |dtype| (case, dtype))) {
        let inputs = operands(&cpu(), call, dtype, shapes)?;
        let expected = named(call)(&inputs)?.remove(0);
        for &form in [&Form::Dense].into_iter().chain(forms.next()) {
            failures
                .note(check(stream, call, &inputs, form, &expected), || format!("{call} {dtype} {shapes:?} {form:?}"));
        }
    }
    failures.finish()
}

fn transforms_match_the_cpu(stream: &Stream) -> Result<()> {
    let real: [(_, &[&[_]]); _] = [
        ("rfft:0", &[&[10007]]),
        ("rfft:1", &[&[33, 1000, 3]]),
        ("rfft:2,0", &[&[45, 2, 64]]),
        ("rfft:1", &[&[7, 255]]),
    ];
    let complex: [(_, &[&[_]]); _] = [
        ("fft:0", &[&[1 << 16]]),
        ("fft:0", &[&[509, 40]]),
        ("ifft:1,2,3", &[&[2, 12, 17, 32]]),
        ("irfft:1000,1", &[&[9, 501]]),
        ("irfft:33,1,2,0", &[&[17, 6, 8]]),
    ];
    compare_with_cpu(stream, &FIELDS[..2], &real).and(compare_with_cpu(stream, &FIELDS[2..], &complex))
}

fn solvers_match_the_cpu(stream: &Stream) -> Result<()> {
    let shapes: [&[usize]; _] =
        [&[1, 1], &[700, 3, 3], &[2, 9, 33, 33], &[96, 96], &[130, 130], &[5, 100, 100], &[2, 170, 170]];
    for shape in shapes {
        let right = [&shape[..shape.len() - 1], &[3]].concat();
        let (one, both) = (&[shape][..], &[shape, &right][..]);
        compare_with_cpu(stream, &FIELDS, &[("solve", both), ("inverse", one), ("det", one), ("cholesky", one)])?;
    }
    let others: [(_, &[&[_]]); _] = [
        ("solve", &[&[8, 8], &[8, 20000]]),
        ("least_squares", &[&[400, 110], &[400, 2]]),
        ("least_squares", &[&[110, 400], &[110]]),
        ("singular_values", &[&[40, 70]]),
        ("eigvalsh", &[&[70, 70]]),
    ];
    compare_with_cpu(stream, &FIELDS, &others)
}

fn layers_match_the_cpu(stream: &Stream) -> Result<()> {
    let (images, weights, upstream): (&[_], &[_], &[_]) = (&[4, 32, 29, 31], &[48, 16, 3, 3], &[4, 48, 15, 31]);
    let cases: [(_, &[&[_]]); _] = [
        ("conv2d:2,1,1,2,1,2,2", &[images, weights]),
        ("conv2d_input_grad:2,1,1,2,1,2,2,29,31", &[upstream, weights]),
        ("conv2d_weight_grad:2,1,1,2,1,2,2,3,3", &[upstream, images]),
        ("conv2d:1,1,1,1,1,1,1", &[images, &[32, 32, 3, 3]]),
        ("conv2d_weight_grad:1,1,0,0,1,1,1,2,2", &[&[3, 2, 70, 80], &[3, 1, 71, 81]]),
        ("max_pool2d:3,3,2,2,1,1", &[images]),
        ("max_pool2d_grad:3,3,2,2,1,1", &[&[4, 32, 15, 16], images]),
        ("avg_pool2d:29,31,1,1,0,0", &[images]),
        ("avg_pool2d_grad:3,2,2,1,1,0,29,32", &[upstream]),
    ];
    compare_with_cpu(stream, &[DType::F32, DType::F64, DType::F16, DType::BF16], &cases)?;
    let with_channels_last = |stream: &Stream, call, shapes: &[&[usize]]| {
        let reorder = |array: DynTensor| array.permute([0, 2, 3, 1])?.to_contiguous()?.into_permute([0, 3, 1, 2]);
        let inputs =
            operands(stream, call, DType::F32, shapes)?.into_iter().map(reorder).collect::<Result<Vec<_>>>()?;
        widened(&named(call)(&inputs)?[0])
    };
    cases.iter().try_for_each(|(call, shapes)| {
        check_near(&with_channels_last(stream, call, shapes)?, &with_channels_last(&cpu(), call, shapes)?, DType::F32)
    })
}

fn failures_name_the_matrix(stream: &Stream) -> Result<()> {
    for size in [3, 120] {
        let mut batch = CuMatrix::<f64>::eye(stream, size)?.broadcast([2, 3, size, size])?.deep_clone()?;
        batch.set([1, 2, 1, 1], 0.0)?;
        assert_error!(batch.inverse()?.to_vec(), Numerical, "inverse", "[1, 2]", "singular");
        assert_error!(batch.solve(CuVector::ones(stream, size)?)?.sum()?.item(), Numerical, "solve", "[1, 2]");
        assert_error!(batch.cholesky()?.to_vec(), Numerical, "[1, 2]", "not positive definite");
        assert_eq!(batch.det()?.to_vec()?, [1.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
        let alone = batch.index(0, 1)?.into_index(0, 2)?;
        assert_error!(alone.inverse()?.to_vec(), Numerical, "singular");
        assert_error!(alone.cholesky()?.to_vec(), Numerical, "not positive definite");
        assert_error!((alone.view() + f64::NAN).singular_values()?.to_vec(), Numerical, "did not converge");
        assert_error!((alone.view() + f64::NAN).eigvalsh()?.to_vec(), Numerical, "did not converge");
        for undefined in [(&batch + f64::NAN).eval()?, (alone.view() + f64::NAN).eval()?] {
            match undefined.solve(CuVector::ones(stream, size)?)?.to_vec() {
                Ok(x) => assert!(x.iter().all(|x| x.is_nan())),
                failed => assert_error!(failed, Numerical, "singular"),
            }
        }
        assert_eq!((&alone * 0.0).singular_values()?.to_vec()?, vec![0.0; size]);
        for shape in [[size + 2, size], [size, size + 2]] {
            let repeats = CuMatrix::full(stream, shape, 0.3f32)?;
            assert_error!(repeats.least_squares(CuVector::ones(stream, shape[0])?)?.to_vec(), Numerical, "full rank");
        }
    }
    let times = CuVector::arange(stream, 0.0f64, 1e6, 1.0)?;
    let nearly_parallel = stack(1, [&times * 0.0 + 1.0, &times * 1e-5 + 1.7e9])?;
    assert_error!(nearly_parallel.least_squares(&times % 2.0)?.to_vec(), Numerical, "full rank");
    // The stream reports what no read has, at most once, and then goes on.
    let _ = stream.synchronize();
    stream.synchronize()
}

fn bad_input_is_an_error(stream: &Stream) -> Result<()> {
    let (wide, images) = (CuMatrix::<f32>::ones(stream, [2, 3])?, CuTensor::<f32>::ones(stream, [1, 4, 5, 5])?);
    assert_error!(wide.fft([2]), Index, "axis 2");
    assert_error!(wide.fft([1, 1]), Index, "twice");
    assert_error!(images.fft([0; 0]), Argument, "needs an axis");
    assert_error!(wide.rfft([1])?.irfft([1], 0), Shape, "zero");
    assert_error!(DynExpr::from(DynTensor::from(CuVector::<i32>::ones(stream, 2)?)).fft([0]), DType, "i32");
    assert_error!(wide.inverse(), Shape, "[2, 3]", "square");
    assert_error!(wide.least_squares(CuVector::ones(stream, 3)?), Shape, "[2, 3]", "[3]");
    assert_error!(images.svd(), Shape, "a matrix");
    assert_error!(stream.capture(|| images.batch_eigvalsh()), Capture, "eigvalsh");
    let plain = Convolution::default();
    assert_error!(images.conv2d(CuTensor::ones(stream, [2, 3, 1, 1])?, plain), Shape, "groups");
    assert_error!(images.conv2d(CuTensor::ones(stream, [2, 4, 6, 1])?, plain), Shape, "do not fit");
    assert_error!(images.conv2d(&images, Convolution { stride: [0, 1], ..plain }), Argument, "zero");
    assert_error!(images.conv2d_input_grad(CuTensor::ones(stream, [4, 1, 2, 2])?, [9, 9], plain), Shape, "gradient");
    assert_error!(images.max_pool2d(Pooling { padding: [2, 0], ..Pooling::new([2, 2]) }), Argument, "padding");
    assert_error!(wide.avg_pool2d(Pooling::new([1, 1])), Shape, "4 axes");
    Ok(())
}

fn degenerate_sizes_work(stream: &Stream) -> Result<()> {
    let ones = |shape: &[usize]| CuTensor::<f32>::ones(stream, shape);
    assert_eq!(ones(&[0, 8])?.rfft([1])?.shape(), [0, 5]);
    assert_eq!(ones(&[0, 3, 3])?.inverse()?.shape(), [0, 3, 3]);
    assert_eq!(ones(&[2, 0, 0])?.det()?.to_vec()?, [1.0; 2]);
    assert_eq!(ones(&[3, 0])?.svd()?.0.shape(), [3, 0]);
    assert_eq!(ones(&[0, 2, 4, 4])?.max_pool2d(Pooling::new([2, 2]))?.shape(), [0, 2, 2, 2]);
    let vast = Pooling { padding: [1 << 19; 2], ..Pooling::new([1 << 20; 2]) };
    assert_eq!(ones(&[1, 1, 1, 1])?.max_pool2d(vast)?.to_vec()?, [1.0]);
    assert_eq!(ones(&[1, 0, 1, 2])?.conv2d(ones(&[1, 0, 1, 1])?, Convolution::default())?.to_vec()?, [0.0; 2]);
    Ok(())
}

fn transforms_and_layers_replay(stream: &Stream) -> Result<()> {
    let (mut images, weights) =
        (CuTensor::<f32>::zeros(stream, [2, 16, 40, 40])?, CuTensor::ones(stream, [16, 16, 3, 3])?);
    let work = |images: &CuTensor<f32>| {
        images
            .rfft([2, 3])?
            .irfft([2, 3], 40)?
            .conv2d(&weights, Convolution::default())?
            .max_pool2d(Pooling::new([2, 2]))
    };
    let (graph, result) = stream.capture(|| work(&images))?;
    for seed in 0..2 {
        Rng::new(seed).fill_uniform(&mut images, 0.0..1.0)?;
        graph.replay()?;
        compare(&result, &work(&images)?, Tolerance::EXACT)?;
    }
    Ok(())
}

fn work_waits_for_other_streams(stream: &Stream) -> Result<()> {
    let other = stream.device().new_stream()?;
    let mut diagonal = CuMatrix::<f64>::zeros(&other, [128, 128])?;
    occupy(&other)?;
    diagonal.diagonal_mut(0)?.fill(2.0)?;
    let (spectrum, inverse) = (diagonal.view().on(stream).fft([1])?, diagonal.view().on(stream).inverse()?);
    diagonal.fill(0.0)?;
    assert_eq!((spectrum.get([0, 5])?, inverse.sum()?.item()?), (2.0.into(), 64.0));
    Ok(())
}
