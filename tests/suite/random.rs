//! `Rng` and `Curand`.

use std::ops::Range;

use cuarray::prelude::*;
use cuarray::sys::curand;
use cuarray::testing::{Tolerance, check_against_cpu};
use cuarray::{Curand, CurandKind, Integer, Result};
use rand::SeedableRng;

use crate::accuracy::epsilon_and_tiniest;
use crate::assert_error;

crate::tests! {
    Both: samples_have_their_moments, uniforms_stay_in_range, uniforms_are_even, layouts_and_streams_change_nothing, odd_counts_leave_neighbours_alone, bad_parameters_are_refused;
    Gpu: samples_match_the_cpu, curand_matches_its_host_generators, curand_fills_views_and_rewinds, curand_uniforms_are_even;
}

fn sampled<T: Element>(
    stream: &Stream,
    len: usize,
    fill: impl Fn(&mut Rng, &mut CuVector<T>) -> Result<()>,
) -> Result<CuVector<T>> {
    let (mut rng, mut values) = (Rng::new(0x1234_5678_9abc), CuVector::zeros(stream, len)?);
    fill(&mut rng, &mut values)?;
    fill(&mut rng, &mut values).map(|()| values)
}

fn samples_match_the_cpu(stream: &Stream) -> Result<()> {
    fn same<T: Element>(
        device: Device,
        tolerance: Tolerance,
        fill: impl Fn(&mut Rng, &mut CuVector<T>) -> Result<()>,
    ) -> Result<()> {
        check_against_cpu(device, tolerance, |stream| sampled(stream, 10_003, &fill))
    }
    fn floats<T: Float>(device: Device) -> Result<()> {
        let (epsilon, (low, high)) = (epsilon_and_tiniest(T::DTYPE).0, (T::from_f64(-0.3), T::from_f64(0.7)));
        same(device, Tolerance::EXACT, |rng, x| rng.fill_uniform(x, low..high))?;
        for range in hard_ranges::<T>() {
            same(device, Tolerance::EXACT, |rng, x| rng.fill_uniform(x, range.clone()))?;
        }
        same(device, Tolerance::within(8.0 * epsilon, 8.0 * epsilon), |rng, x| rng.fill_normal(x, low, high))?;
        same(device, Tolerance::within(16.0 * epsilon, 0.0), |rng, x| rng.fill_log_normal(x, low, high))
    }
    fn integers<T: Integer>(device: Device) -> Result<()> {
        same::<T>(device, Tolerance::EXACT, |rng, x| rng.fill_integers(x, ..))?;
        same(device, Tolerance::EXACT, |rng, x| rng.fill_integers(x, T::from_f64(-100.0)..T::from_f64(7e18)))
    }
    let device = stream.device();
    same(device, Tolerance::EXACT, |rng, x| rng.fill_bernoulli(x, 0.3))?;
    let floats = [floats::<f16>, floats::<bf16>, floats::<f32>, floats::<f64>];
    let integers = [
        integers::<i8>,
        integers::<u8>,
        integers::<i16>,
        integers::<u16>,
        integers::<i32>,
        integers::<u32>,
        integers::<i64>,
        integers::<u64>,
    ];
    floats.into_iter().chain(integers).try_for_each(|check| check(device))
}

fn samples_have_their_moments(stream: &Stream) -> Result<()> {
    const N: usize = 100_000;
    fn check<T: Element>(
        stream: &Stream,
        mean: f64,
        variance: f64,
        fill: impl Fn(&mut Rng, &mut CuVector<T>) -> Result<()>,
    ) -> Result<()> {
        let x = ((sampled(stream, N, fill)?.cast::<f64>() - mean) / variance.sqrt()).eval()?;
        let neighbours = (x.slice(1..)? * x.slice(..N - 1)?).mean()?;
        let errors = [x.mean()?.item()?, (x.var(0)?.item()? - 1.0) / 3.0, neighbours.item()?];
        assert!(errors.iter().all(|error| error.abs() < 4.0 / (N as f64).sqrt()), "{}: {errors:?}", T::DTYPE);
        Ok(())
    }
    check(stream, 1.0, 3.0, |rng, x| rng.fill_uniform(x, -2.0f32..4.0))?;
    check(stream, 1.0, 3.0, |rng, x| rng.fill_uniform(x, -2.0f64..4.0))?;
    check(stream, 5.0, 4.0, |rng, x| rng.fill_normal(x, 5.0f32, 2.0))?;
    check(stream, 5.0, 4.0, |rng, x| rng.fill_normal(x, 5.0f64, 2.0))?;
    check(stream, 0.125f64.exp(), 0.25f64.exp_m1() * 0.25f64.exp(), |rng, x| rng.fill_log_normal(x, 0.0f32, 0.5))?;
    check(stream, 3.5, 35.0 / 12.0, |rng, x| rng.fill_integers(x, 1..=6u8))?;
    check(stream, 0.0, 2f64.powi(128) / 12.0, |rng, x: &mut CuVector<i64>| rng.fill_integers(x, ..))?;
    check(stream, 0.2, 0.16, |rng, x| rng.fill_bernoulli(x, 0.2))
}

fn uniforms_stay_in_range(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream, low: f64, high: f64) -> Result<()> {
        let range = T::from_f64(low)..T::from_f64(high);
        let values = sampled(stream, 20_000, |rng, x| rng.fill_uniform(x, range.clone()))?.to_vec()?;
        assert!(values.iter().all(|x| range.contains(x)) && values.iter().any(|&x| x != values[0]), "{range:?}");
        Ok(())
    }
    check::<f16>(stream, 0.0, 1.0)?;
    check::<bf16>(stream, -1.0, 1.0)?;
    check::<f32>(stream, 1.0, 1.0 + 3e-7)?;
    check::<f64>(stream, f64::MIN, f64::MAX)
}

/// Ranges whose samples round coarsely, or whose span overflows.
fn hard_ranges<T: Float>() -> [Range<T>; 6] {
    let (epsilon, tiniest) = epsilon_and_tiniest(T::DTYPE);
    let huge = match T::DTYPE {
        DType::F16 => 6e4,
        DType::F64 => 1.7e308,
        _ => 3e38,
    };
    let around_one = (1.0 - 2.0 * epsilon, 1.0 + 3.0 * epsilon);
    [
        (0.0, 1.0),
        (-1.0, 1.0),
        around_one,
        (-around_one.1, -around_one.0),
        (-2.0 * tiniest, 3.0 * tiniest),
        (-huge, huge),
    ]
    .map(|(low, high)| T::from_f64(low)..T::from_f64(high))
}

/// Below each value lies its share of the samples, within five deviations.
fn assert_even<T: Float>(mut samples: Vec<T>, range: Range<T>) {
    samples.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let (count, [low, high]) = (samples.len() as f64, [range.start, range.end].map(T::cast::<f64>));
    let scale = if (high - low).is_finite() { 1.0 } else { 2.0 };
    assert!(range.contains(&samples[0]) && range.contains(&samples[samples.len() - 1]), "{range:?}");
    for below in (1..samples.len()).filter(|&i| samples[i] != samples[i - 1]).chain([samples.len()]) {
        let value = samples.get(below).map_or(high, |x| x.cast());
        let share = (value / scale - low / scale) / (high / scale - low / scale);
        let bound = 5.0 * (count * share * (1.0 - share)).sqrt() + 10.0;
        assert!((below as f64 - count * share).abs() < bound, "{} {range:?}: {below} are below {value}", T::DTYPE);
    }
}

fn uniforms_are_even(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream) -> Result<()> {
        hard_ranges::<T>().into_iter().try_for_each(|range| {
            let samples = sampled(stream, 1 << 16, |rng, x| rng.fill_uniform(x, range.clone()))?;
            samples.to_vec().map(|samples| assert_even(samples, range))
        })
    }
    [check::<f16>, check::<bf16>, check::<f32>, check::<f64>].into_iter().try_for_each(|check| check(stream))
}

fn curand_uniforms_are_even(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream) -> Result<()> {
        let mut samples = CuVector::<T>::zeros(stream, 1 << 18)?;
        Curand::new(stream.device(), CurandKind::Philox)?.fill_uniform(&mut samples)?;
        samples.to_vec().map(|samples| assert_even(samples, T::from_f64(0.0)..T::from_f64(1.0)))
    }
    [check::<f16>, check::<bf16>, check::<f32>].into_iter().try_for_each(|check| check(stream))
}

fn layouts_and_streams_change_nothing(stream: &Stream) -> Result<()> {
    let (mut a, mut b) = (
        CuVector::<f32>::zeros(stream, (1 << 20) + 1)?,
        CuVector::<f32>::zeros(&stream.device().new_stream()?, (1 << 20) + 1)?,
    );
    let mut rng = Rng::from_rng(&mut crate::samples::seeded(1));
    rng.clone().fill_uniform(&mut a, 0.0..1.0)?;
    rng.fill_uniform(&mut b.flip_mut(0)?, 0.0..1.0)?;
    assert!(a.equals(b.flip(0)?)?);
    rng.fill_uniform(&mut b.flip_mut(0)?, 0.0..1.0)?;
    assert!(a.equal(b.flip(0)?).sum()?.item()? < 5, "the generator advances");
    Ok(())
}

fn fills_only_its_view(
    stream: &Stream,
    mut fill: impl FnMut(&mut cuarray::CuVectorViewMut<f32>) -> Result<()>,
) -> Result<()> {
    for len in [0, 1, 3, 15] {
        let mut x = CuVector::full(stream, len + 2, 99.0f32)?;
        fill(&mut x.slice_mut(1..=len)?)?;
        let is_untouched: Vec<_> = x.to_vec()?.iter().map(|&x| x == 99.0).collect();
        assert_eq!(is_untouched, [vec![true], vec![false; len], vec![true]].concat());
    }
    Ok(())
}

fn odd_counts_leave_neighbours_alone(stream: &Stream) -> Result<()> {
    fills_only_its_view(stream, |x| Rng::new(1).fill_normal(x, 0.0, 1.0))
}

fn bad_parameters_are_refused(stream: &Stream) -> Result<()> {
    let (mut rng, mut x) = (Rng::new(1), CuVector::<f32>::zeros(stream, 1)?);
    assert_error!(rng.fill_uniform(&mut x, 1.0..1.0), Argument);
    assert_error!(rng.fill_uniform(&mut x, 0.0..f32::INFINITY), Argument);
    assert_error!(rng.fill_normal(&mut x, 0.0, -1.0), Argument);
    assert_error!(rng.fill_integers(&mut CuVector::zeros(stream, 1)?, ..0u8), Argument);
    assert_error!(rng.fill_bernoulli(&mut CuVector::zeros(stream, 1)?, f64::NAN), Argument);
    assert_error!(Curand::new(Device::cpu(), CurandKind::Xorwow), Unavailable);
    Ok(())
}

fn curand_matches_its_host_generators(stream: &Stream) -> Result<()> {
    use CurandKind::*;
    const N: usize = 3000;
    for kind in [Xorwow, Mrg32k3a, Mtgp32, Mt19937, Philox, Sobol32, ScrambledSobol32, Sobol64, ScrambledSobol64] {
        let (is_quasi, has_offset) = (kind as u32 >= Sobol32 as u32, !matches!(kind, Mtgp32 | Mt19937));
        let (mut ours, host) = {
            let (mut ours, mut host) = (Curand::new(stream.device(), kind)?, std::ptr::null_mut());
            if is_quasi { ours.set_dimensions(3) } else { ours.set_seed(42) }?;
            assert_eq!(ours.set_offset(10).is_ok(), has_offset, "{kind:?}");
            // SAFETY: the handle is live after the first call.
            unsafe {
                assert_eq!(curand::curandCreateGeneratorHost(&mut host, kind as u32), 0);
                if is_quasi {
                    curand::curandSetQuasiRandomGeneratorDimensions(host, 3)
                } else {
                    curand::curandSetPseudoRandomGeneratorSeed(host, 42)
                };
                curand::curandSetGeneratorOffset(host, 10);
            }
            (ours, host)
        };
        macro_rules! check {
            ($T:ty, $tolerance:expr, $fill:ident, $generate:ident $(, $parameter:expr)*) => {{
                let (mut x, mut expected) = (CuVector::<$T>::zeros(stream, N)?, vec![<$T>::default(); N]);
                ours.$fill(&mut x $(, $parameter)*)?;
                // SAFETY: the vector has room.
                unsafe { assert_eq!(curand::$generate(host, expected.as_mut_ptr(), N $(, $parameter)*), 0) };
                let outcome = cuarray::testing::compare(&x, &CuVector::from_slice(stream, &expected)?, $tolerance);
                assert_eq!(outcome, Ok(()), "{kind:?} {}", stringify!($generate));
            }};
        }
        if matches!(kind, Sobol64 | ScrambledSobol64) {
            check!(u64, Tolerance::EXACT, fill_u64, curandGenerateLongLong);
        } else {
            check!(u32, Tolerance::EXACT, fill_u32, curandGenerate);
        }
        // The device contracts multiplications and additions, and its f32 normals use the fast sine.
        check!(f32, Tolerance::ulps(1), fill_uniform, curandGenerateUniform);
        check!(f64, Tolerance::ulps(1), fill_uniform, curandGenerateUniformDouble);
        check!(f32, Tolerance::within(1e-4, 1e-4), fill_normal, curandGenerateNormal, 1.0, 2.0);
        check!(f64, Tolerance::within(1e-9, 1e-9), fill_log_normal, curandGenerateLogNormalDouble, 0.0, 0.5);
        check!(u32, Tolerance::EXACT, fill_poisson, curandGeneratePoisson, 4.5);
        // SAFETY: the handle is not used again.
        unsafe { curand::curandDestroyGenerator(host) };
    }
    Ok(())
}

fn curand_fills_views_and_rewinds(stream: &Stream) -> Result<()> {
    let mut generator = Curand::new(stream.device(), CurandKind::Xorwow)?;
    fills_only_its_view(stream, |x| generator.fill_normal(x, 0.0, 1.0))?;
    let mut draw = |stream: &Stream| {
        let mut x = CuVector::<f32>::zeros(stream, (1 << 20) + 1)?;
        generator.set_seed(5).and_then(|()| generator.fill_uniform(&mut x)).map(|()| x)
    };
    assert!(draw(stream)?.equals(draw(&stream.device().new_stream()?)?)?);
    let mut words = CuVector::zeros(stream, 2)?;
    assert_error!(generator.fill_u64(&mut words), Argument);
    assert_error!(stream.capture(|| generator.fill_u64(&mut words)), Capture);
    Ok(())
}
