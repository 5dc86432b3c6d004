//! Transforms with options, windows and short-time spectra.

use cuarray::Op;
use cuarray::testing::without_fusion;

use super::*;
use crate::accuracy::Failures;
use crate::samples::{FORMS, WRITABLE};
use crate::{assert_error, numpy};

crate::tests! {
    Both: single_precision_matches_scipy, double_precision_matches_scipy, fused_transforms_come_back,
        fused_frames_come_back, extreme_scales, empty_batches, replays, mistakes;
}

/// That of the transforms in docs/libraries.md.
pub const BOUND: [f64; 2] = [64.0, 0.0];
const NORMS: [FftNorm; 3] = [FftNorm::Backward, FftNorm::Ortho, FftNorm::Forward];
pub const EXTENTS: [Extent; 3] = [Extent::Full, Extent::Same, Extent::Valid];
const WINDOWS: [Window; 10] = {
    use Window::*;
    [Rectangular, Hann, Hamming, Blackman, BlackmanHarris, FlatTop, Bartlett, Kaiser(8.6), Gaussian(2.5), Tukey(0.6)]
};

fn run(call: &str, inputs: &[DynTensor]) -> Result<DynTensor> {
    let ((name, lists), x, stream) = (parsed(call), DynExpr::from(&inputs[0]), inputs[0].stream());
    let (axes, first, norm) = (&lists[0][..], lists[0][0], || NORMS[lists[2][0]]);
    let frames =
        || Frames { len: lists[1][0], overlap: lists[1][1], fft_len: lists[1][2], window: WINDOWS[lists[1][3]] };
    match name {
        "fft" => x.fft_with(axes, &lists[1], norm()),
        "ifft" => x.ifft_with(axes, &lists[1], norm()),
        "rfft" => x.rfft_with(axes, &lists[1], norm()),
        "irfft" => x.irfft_with(axes, &lists[1], norm()),
        "dct" => x.dct(axes, norm()),
        "idct" => x.idct(axes, norm()),
        "fftshift" => x.fftshift(axes).eval(),
        "ifftshift" => x.ifftshift(axes).eval(),
        "hilbert" => x.hilbert(first),
        "fftfreq" => CuVector::<f64>::fftfreq(stream, first, 0.3).map(Into::into),
        "rfftfreq" => CuVector::<f64>::rfftfreq(stream, first, 0.3).map(Into::into),
        "window" => CuVector::<f64>::window(stream, WINDOWS[lists[1][0]], first).map(Into::into),
        "symmetric_window" => CuVector::<f64>::symmetric_window(stream, WINDOWS[lists[1][0]], first).map(Into::into),
        "stft" => x.stft(frames(), first),
        "stft_unpadded" => x.stft_unpadded(frames(), first),
        "istft" => x.istft(frames(), first),
        "istft_complex" => x.istft_complex(frames(), first),
        "welch" => x.welch(frames(), 50.0, first),
        "fft_convolve" => x.fft_convolve((&inputs[1]).into(), EXTENTS[first]),
        _ => panic!("there is no operation {name}"),
    }
}

/// With prebuilt kernels, as each type and layout could compile some of its own.
fn match_scipy(stream: &Stream, real: DType) -> Result<()> {
    let (mut failures, mut forms) = (Failures::default(), FORMS[..WRITABLE].iter().cycle());
    for case in numpy::cases(&cpu(), include_str!("../../fixtures/spectral.txt")) {
        let ((call, inputs, expected), form) = (case?, *forms.next().unwrap());
        let inputs = inputs.iter().map(|input| placed(stream, &in_precision(input, real)?, form));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let outcome = without_fusion(|| run(call, &inputs)).and_then(|actual| check_near(&actual, &expected, BOUND));
        failures.note(outcome, || format!("{call} {:?} {form:?}", inputs[0].shape()));
    }
    failures.finish()
}

fn single_precision_matches_scipy(stream: &Stream) -> Result<()> {
    match_scipy(stream, DType::F32)
}

fn double_precision_matches_scipy(stream: &Stream) -> Result<()> {
    match_scipy(stream, DType::F64)
}

fn fused_transforms_come_back(stream: &Stream) -> Result<()> {
    let x: CuMatrix<f32> = noise(DType::F32, &[3, 50])?.to_device(stream)?.into_typed()?;
    let back = x.dct(1, FftNorm::Ortho)?.idct(1, FftNorm::Ortho)?;
    assert!(back.allclose(&x, 0.0, 1e-5)? && x.fftshift(..).ifftshift(..).equals(&x)?);
    let analytic = |stream: &Stream| x.to_device(stream)?.hilbert(1).map(DynTensor::from);
    check_near(&analytic(stream)?, &analytic(&cpu())?, BOUND)
}

/// Along an axis that is not the last, and with a signal that is shorter than a frame.
fn fused_frames_come_back(stream: &Stream) -> Result<()> {
    let frames = Frames { overlap: 11, ..Frames::new(16) };
    let x: CuMatrix<f32> = noise(DType::F32, &[43, 3])?.to_device(stream)?.into_typed()?;
    let back = x.stft(frames, 0)?.istft(frames, 0)?;
    assert!(back.shape() == [45, 3] && back.allclose(x.pad([[0, 2], [0, 0]], 0.0), 0.0, 1e-5)?);
    let short = without_fusion(|| x.slice(..5)?.stft(frames, 0)?.istft(frames, 0))?;
    check_near(&short.into(), &x.slice(..5)?.to_contiguous()?.into(), BOUND)?;
    let density = |stream: &Stream| x.to_device(stream)?.welch(frames, 2.0, 0).map(DynTensor::from);
    check_near(&density(stream)?, &density(&cpu())?, BOUND)
}

fn extreme_scales(stream: &Stream) -> Result<()> {
    let x = noise(DType::F32, &[2, 19])?;
    let times = |array: &DynTensor, factor: f64| {
        let factor = cuarray::Scalar::from(factor).cast(array.dtype());
        DynExpr::apply(Op::Mul, [array.into(), factor.into()]).eval()
    };
    let calls = [("dct:1::1", 1), ("idct:1::0", 1), ("hilbert:1", 1), ("stft:1:8,4,8,1", 1), ("welch:1:8,4,8,1", 2)];
    for (call, power) in calls {
        let expected = run(call, &[in_precision(&x, DType::F64)?])?;
        for scale in [1e-30f64, 1e30] {
            let scaled = times(&x, scale.powf(1.0 / f64::from(power)))?.to_device(stream)?;
            check_near(&without_fusion(|| run(call, &[scaled]))?, &times(&expected, scale)?, BOUND)?;
        }
    }
    Ok(())
}

fn empty_batches(stream: &Stream) -> Result<()> {
    let (x, frames) = (CuMatrix::<f32>::zeros(stream, [0, 8])?, Frames::new(4));
    without_fusion(|| {
        assert_eq!(x.rfft_with(1, &[10], FftNorm::Ortho)?.shape(), [0, 6]);
        assert_eq!(x.dct(1, FftNorm::Ortho)?.idct(1, FftNorm::Ortho)?.hilbert(1)?.shape(), [0, 8]);
        assert_eq!(x.stft(frames, 1)?.istft(frames, 1)?.shape(), [0, 8]);
        assert_eq!(x.welch(frames, 1.0, 1)?.shape(), [0, 3]);
        assert_eq!(x.fft_convolve(CuMatrix::ones(stream, [1, 3])?, Extent::Full)?.shape(), [0, 10]);
        assert!(x.fftshift(..).eval()?.is_empty() && CuVector::<f32>::window(stream, Window::Hann, 0)?.is_empty());
        Ok(())
    })
}

fn replays(stream: &Stream) -> Result<()> {
    let (mut x, taps) = (CuVector::<f32>::ones(stream, 40)?, CuVector::ones(stream, 3)?);
    let frames = Frames::new(8);
    let (graph, sums) =
        without_fusion(|| stream.capture(|| x.stft(frames, 0)?.istft(frames, 0)?.fft_convolve(&taps, Extent::Valid)))?;
    for level in [1.0, 5.0] {
        x.fill(level)?;
        graph.replay()?;
        assert!(sums.to_vec()?.iter().all(|sum| (sum - 3.0 * level).abs() < 1e-4));
    }
    let density = |x: &CuVector<f32>| without_fusion(|| x.dct(0, FftNorm::Ortho)?.hilbert(0)?.welch(frames, 1.0, 0));
    let (graph, replayed) = stream.capture(|| density(&x))?;
    x.set([3], -20.0)?;
    graph.replay()?;
    check_near(&replayed.into(), &density(&x)?.into(), BOUND)
}

fn mistakes(stream: &Stream) -> Result<()> {
    let (x, frames) = (CuMatrix::<f32>::ones(stream, [2, 8])?, Frames::new(4));
    let spectra = CuTensor::<Complex<f32>>::ones(stream, [3, 5])?;
    assert_error!(x.fft_with([0, 1], &[4], FftNorm::Ortho), Argument, "lengths [4]");
    assert_error!(x.rfft_with(1, &[0], FftNorm::Ortho), Shape, "zero");
    assert_error!(x.fftshift([1, -1]).eval(), Index, "twice");
    assert_error!(x.slice(..0)?.dct(0, FftNorm::Ortho), Shape, "dct", "empty");
    assert_error!(DynExpr::from(&x).cast(DType::U8).idct(0, FftNorm::Ortho), DType, "u8");
    assert_error!(DynExpr::from(&spectra).hilbert(0), DType, "hilbert", "c32");
    assert_error!(x.stft(Frames::new(0), 1), Argument, "overlap");
    assert_error!(x.stft(Frames { fft_len: 3, ..frames }, 1), Argument, "shorter than the frames");
    assert_error!(x.stft_unpadded(frames, 0), Shape, "shorter than a frame");
    assert_error!(x.welch(frames, 0.0, 1), Argument, "sampling rate");
    assert_error!(spectra.istft(frames, 1), Index, "has the frames");
    assert_error!(spectra.istft_complex(frames, 0), Shape, "4 frequencies");
    assert_error!(spectra.istft(Frames { overlap: 0, ..frames }, 0), Argument, "overlap more");
    assert_error!(CuVector::<f32>::window(stream, Window::Tukey(f64::NAN), 4), Argument, "out of range");
    assert_error!(CuVector::<f32>::window(stream, Window::Hann, 1 << 50), OutOfMemory);
    assert_error!(CuVector::<f32>::fftfreq(stream, 4, 0.0), Argument, "no spacing");
    assert_error!(x.fft_convolve(&spectra.re()?.slice((.., 0))?, Extent::Same), Shape, "rank");
    assert_error!(x.fft_convolve(spectra.re()?, Extent::Valid), Shape, "fft_convolve");
    assert_error!(x.fft_convolve(x.slice(..0)?, Extent::Full), Shape, "empty");
    Ok(())
}
