//! `fft_convolve` in many blocks and pieces, against its definition.

use cuarray::Op;
use cuarray::testing::without_fusion;

use super::spectral::{BOUND, EXTENTS};
use super::*;
use crate::accuracy::Failures;

crate::tests! {
    Both: blocks, long_filters, pieces, expressions, extreme_scales, a_nan_spoils_only_its_blocks,
        long_filters_match_integer_ones, long_filters_confine_special_values;
}

/// Of two matrices, with each weight that is not zero in turn.
fn by_definition(x: &DynTensor, weights: &DynTensor, extent: Extent) -> Result<DynTensor> {
    let (&[rows, columns], &[height, width]) = (x.shape(), weights.shape()) else { panic!("these are matrices") };
    let (values, pitch) = (widened(x)?, columns + width - 1);
    let mut sums = vec![Complex::<f64>::ZERO; (rows + height - 1) * pitch];
    for (tap, weight) in widened(weights)?.into_iter().enumerate().filter(|(_, weight)| *weight != Complex::ZERO) {
        for (row, values) in (tap / width..).zip(values.chunks(columns)) {
            sums[row * pitch + tap % width..].iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    let kept = |len: usize, taps: usize| match extent {
        Extent::Full => 0..len + taps - 1,
        Extent::Same => (taps - 1) / 2..(taps - 1) / 2 + len,
        Extent::Valid => taps - 1..len,
    };
    let full = CuMatrix::from_shape(&cpu(), [rows + height - 1, pitch], &sums)?;
    let sums = full.slice((kept(rows, height), kept(columns, width)))?;
    DynExpr::from(&sums).cast(if x.dtype().is_complex() { DType::C64 } else { DType::F64 }).eval()
}

/// A long filter has few weights that are not zero, its ends among them, which keeps the definition quick.
fn taps(dtype: DType, shape: [usize; 2]) -> Result<DynTensor> {
    let (mut weights, count) = (widened(&noise(dtype, &shape)?)?, shape[0] * shape[1]);
    (1..count - 1).filter(|tap| tap % count.div_ceil(16) != 0).for_each(|tap| weights[tap] = Complex::ZERO);
    DynExpr::from(CuMatrix::from_shape(&cpu(), shape, &weights)?).cast(dtype).eval()
}

fn check(stream: &Stream, cases: &[(DType, [usize; 2], [usize; 2])]) -> Result<()> {
    let (mut failures, mut forms) = (Failures::default(), crate::samples::FORMS.iter().cycle());
    for (&(dtype, shape, size), &extent) in cases.iter().zip(EXTENTS.iter().cycle()) {
        let (x, weights) = (placed(stream, &noise(dtype, &shape)?, *forms.next().unwrap())?, taps(dtype, size)?);
        let run = || without_fusion(|| DynExpr::from(&x).fft_convolve(weights.to_device(stream)?.into(), extent));
        let bound = if dtype.size() == 2 { [1.0, 0.0] } else { BOUND };
        let outcome = run().and_then(|actual| {
            check_near(&actual, &by_definition(&x, &weights, extent)?, bound)?;
            compare(&run()?, &actual, Tolerance::EXACT)
        });
        failures.note(outcome, || format!("{shape:?} {size:?} {dtype} {extent:?}"));
    }
    failures.finish()
}

fn blocks(stream: &Stream) -> Result<()> {
    use DType::*;
    check(
        stream,
        &[
            (F32, [1, 1000], [1, 9]),
            (F64, [3, 700], [1, 30]),
            (C32, [1, 64], [1, 9]),
            (F32, [1, 65], [1, 2]),
            (F16, [500, 3], [12, 1]),
            (F64, [1, 120], [1, 9]),
            (F32, [130, 150], [5, 8]),
            (C64, [70, 40], [4, 3]),
            (F32, [90, 200], [30, 2]),
        ],
    )
}

/// On both sides of each limit of the kernel that a GPU has for single precision.
fn long_filters(stream: &Stream) -> Result<()> {
    use DType::*;
    let cases = [
        (F32, [1, 30_000], [1, 1025]),
        (C32, [2, 20_000], [1, 4097]),
        (F64, [1, 70_000], [1, 7000]),
        (F32, [3, 9000], [1, 6145]),
        (F32, [2, 8192], [1, 2]),
        (F32, [2, 25_000], [1, 1000]),
        (F32, [1, 9000], [1, 6146]),
        (C32, [1, 8191], [1, 34]),
        (F32, [17_000, 1], [300, 1]),
    ];
    check(stream, &cases)
}

/// More than a piece of any card, along the line and across the lines.
fn pieces(stream: &Stream) -> Result<()> {
    check(stream, &[(DType::F64, [1, 2_000_000], [1, 300]), (DType::C64, [900, 900], [1, 3])])
}

fn expressions(stream: &Stream) -> Result<()> {
    let (x, weights) =
        (noise(DType::F32, &[2, 900])?.to_device(stream)?, taps(DType::F32, [1, 20])?.to_device(stream)?);
    let magnitudes = || DynExpr::apply(Op::Abs, [(&x).into()]);
    for input in [magnitudes().pad_with(&[[0, 0], [7, 9]], Border::Reflect), magnitudes().softmax_along(Some(&[0]))] {
        let expected = by_definition(&input.clone().eval()?, &weights, Extent::Valid)?;
        check_near(&input.fft_convolve((&weights).into(), Extent::Valid)?, &expected, BOUND)?;
    }
    Ok(())
}

/// Each operand is positive, so that its spectrum's first element is as large as it can be.
fn extreme_scales(stream: &Stream) -> Result<()> {
    let positive = |len: usize, scale: f32| -> Result<DynTensor> {
        let values: CuMatrix<f32> = noise(DType::F32, &[1, len])?.into_typed()?;
        Ok((values.abs() * scale).eval()?.to_device(stream)?.into())
    };
    for (signal, filter) in [(1e30, 1e-30), (1e-30, 1e30), (1e30, 1e4), (1e-30, 1e-3), (1.0, 0.0)] {
        for len in [5000, 9000] {
            let (x, weights) = (positive(len, signal)?, positive(300, filter)?);
            let actual = without_fusion(|| DynExpr::from(&x).fft_convolve((&weights).into(), Extent::Same))?;
            check_near(&actual, &by_definition(&x, &weights, Extent::Same)?, BOUND)?;
        }
    }
    Ok(())
}

fn a_nan_spoils_only_its_blocks(stream: &Stream) -> Result<()> {
    let mut x = CuMatrix::<f32>::ones(stream, [2, 60_000])?;
    x.set([0, 30_000], f32::NAN)?;
    let sums = without_fusion(|| x.fft_convolve(CuMatrix::ones(stream, [1, 600])?, Extent::Valid))?.to_vec()?;
    assert!(sums[30_000 - 599..=30_000].iter().all(|sum| sum.is_nan()));
    assert!(sums[..10_000].iter().chain(&sums[50_000..]).all(|sum| (sum - 600.0).abs() < 0.01));
    Ok(())
}

/// `convolve` sends floats through the FFT at all but the last of these sizes, and never integers.
fn long_filters_match_integer_ones(stream: &Stream) -> Result<()> {
    let cases = [
        (&[400_000][..], &[700][..], Extent::Full, Padding::Constant(0)),
        (&[3, 150_000], &[601], Extent::Same, Border::Reflect.into()),
        (&[400_000], &[700], Extent::Valid, 0.into()),
        (&[700, 650], &[33, 34], Extent::Same, 2.into()),
        (&[700], &[400_000], Extent::Full, 0.into()),
        (&[18_000], &[40_000], Extent::Same, 0.into()),
        (&[380_000], &[700], Extent::Same, Border::Wrap.into()),
    ];
    for (shape, sizes, extent, padding) in cases {
        let [mut x, mut weights] = [CuTensor::<i32>::zeros(stream, shape)?, CuTensor::zeros(stream, sizes)?];
        Rng::new(1).fill_integers(&mut x, -9..=9)?;
        Rng::new(2).fill_integers(&mut weights, -9..=9)?;
        let float_padding = match padding {
            Padding::Constant(value) => Padding::Constant(value as f32),
            Padding::Border(border) => border.into(),
        };
        let actual = x.cast::<f32>().convolve(weights.cast::<f32>(), extent, float_padding)?;
        let error = (actual - x.convolve(&weights, extent, padding)?.cast::<f32>()).abs().max()?.item()?;
        assert!(error < 0.05, "{shape:?} {sizes:?}: {error}");
    }
    Ok(())
}

fn long_filters_confine_special_values(stream: &Stream) -> Result<()> {
    // At the larger scale a block's sum overflows.
    for (scale, special) in [(1.0, f32::NAN), (1.0, f32::INFINITY), (2f32.powi(117), f32::NEG_INFINITY)] {
        let mut x = CuVector::full(stream, 500_000, scale)?;
        x.set([30_000], special)?;
        let sums = x.convolve(CuVector::ones(stream, 600)?, Extent::Valid, 0.0)?.to_vec()?;
        let reach = 30_000 - 599..=30_000;
        for (place, sum) in sums.into_iter().enumerate() {
            let is_special = sum == special || sum.is_nan() && special.is_nan();
            assert!(
                if reach.contains(&place) { is_special } else { (sum / scale - 600.0).abs() < 0.01 },
                "{place}: {sum}"
            );
        }
    }
    Ok(())
}
