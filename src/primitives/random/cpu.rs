//! Philox4x32-10 samples: the definition that `cuda/random/random.cuh` follows.

use std::f64::consts::TAU;

use super::rejection::{self, Draws};
use super::{Distribution, Sampling, round_keys};
use crate::base::scalar::round_down;
use crate::primitives::cpu::generate;
use crate::primitives::map::extended::{exact_sum, two_to};
use crate::primitives::vector::vectorised;
use crate::runtime::{Access, Intent};
use crate::{DType, Element, Result, Stream, bf16, f16};

#[inline(always)]
pub fn philox(key: u64, mut counter: [u32; 4]) -> [u32; 4] {
    for [k0, k1] in round_keys(key) {
        let (first, second) = (u64::from(counter[0]) * 0xd251_1f53, u64::from(counter[2]) * 0xcd9e_8d57);
        let [first_high, second_high] = [(first >> 32) as u32, (second >> 32) as u32];
        counter = [second_high ^ counter[1] ^ k0, second as u32, first_high ^ counter[3] ^ k1, first as u32];
    }
    counter
}

pub fn doubles(words: [u32; 4]) -> [u64; 2] {
    [0, 2].map(|i| u64::from(words[i + 1]) << 32 | u64::from(words[i]))
}

/// In [0, 1).
fn unit_f32(word: u32) -> f32 {
    (word >> 8) as f32 / (1 << 24) as f32
}

fn unit_f64(double: u64) -> f64 {
    (double >> 11) as f64 / (1u64 << 53) as f64
}

/// The float below `x` if `is_too_high`, which +0 never is. Unlike `next_down`, this vectorises well.
#[inline(always)]
fn step_down_if<W: Element>(is_too_high: bool, x: W) -> W {
    macro_rules! stepped {
        ($float:ty) => {{
            let x = x.cast::<$float>();
            let below = if x.is_sign_negative() { x.to_bits().wrapping_add(1) } else { x.to_bits().wrapping_sub(1) };
            <$float>::from_bits(if is_too_high { below } else { x.to_bits() }).cast()
        }};
    }
    if W::DTYPE == DType::F32 { stepped!(f32) } else { stepped!(f64) }
}

/// `(start + fraction * span) * scale`. Rounding each step down gives each value the chance of the gap above it, and
/// never reaches the end of the range.
#[inline(always)]
fn uniform<W: Element + num_traits::Float>(fraction: W, range: [f64; 3]) -> W {
    let (start, span, scale) = (W::from_f64(range[0]), W::from_f64(range[1]), W::from_f64(range[2]));
    // The rounding error of a tiny product would underflow.
    let zoom = W::from_f64(if span < W::one() { two_to(64) } else { 1.0 });
    let offset = fraction * span;
    let sum = exact_sum(start, step_down_if(fraction.mul_add(span * zoom, -offset * zoom) < W::zero(), offset));
    step_down_if(sum.low < W::zero(), sum.high) * scale
}

pub fn sample(stream: &Stream, sampling: &Sampling) -> Result<()> {
    let (draw, dense) = (Draw { stream, sampling }, sampling.out);
    match (sampling.distribution, dense.dtype) {
        (Distribution::Uniform { start, span, doubles: is_doubled }, dtype) => {
            let range = [start, span, if is_doubled { 2.0 } else { 1.0 }];
            match dtype {
                DType::F16 => draw.uniforms::<f16, _, _>(|words| words.map(unit_f32), range),
                DType::BF16 => draw.uniforms::<bf16, _, _>(|words| words.map(unit_f32), range),
                DType::F32 => draw.uniforms::<f32, _, _>(|words| words.map(unit_f32), range),
                _ => draw.uniforms::<f64, _, _>(|words| doubles(words).map(unit_f64), range),
            }
        }
        (Distribution::Normal { mean, deviation, exponentiates }, dtype) => {
            // Box and Muller's transform.
            let pair = move |above_zero: f64, turn: f64| {
                let radius = (-2.0 * above_zero.ln()).sqrt() * deviation;
                let normals = [(TAU * turn).cos(), (TAU * turn).sin()].map(|x| radius * x + mean);
                if exponentiates { normals.map(f64::exp) } else { normals }
            };
            if dtype == DType::F64 {
                return draw.each(move |words| pair(1.0 - unit_f64(doubles(words)[0]), unit_f64(doubles(words)[1])));
            }
            let above_zero = |word: u32| f64::from((word as f32 + 0.5) / 2f32.powi(32));
            draw.each(move |words| {
                let [[a, b], [c, d]] = [0, 2].map(|i| pair(above_zero(words[i]), unit_f32(words[i + 1]).into()));
                [a, b, c, d]
            })
        }
        (Distribution::Integers { low, span }, dtype) => {
            let span = if span == 0 { 1 << 64 } else { u128::from(span) };
            // The lowest value, plus a random fraction of the span.
            let pick = move |fraction: u64, finer: u64| {
                low.wrapping_add(((u128::from(fraction) * span + ((u128::from(finer) * span) >> 64)) >> 64) as u64)
            };
            match dtype.size() {
                8 => draw.each(move |words| [pick(doubles(words)[0], doubles(words)[1])]),
                _ => draw.each(move |words| doubles(words).map(|fraction| pick(fraction, 0))),
            }
        }
        (Distribution::Bernoulli { threshold }, _) => {
            draw.each(move |words| words.map(|word| u64::from(word) < threshold))
        }
        // -ln(1 - u) as ln(1 + u / (1 - u)), which has the digits of both ends.
        (Distribution::Exponential { mean }, dtype) => {
            let sample = move |bits: f64, complement: f64| ((bits + 0.5) / (complement + 0.5)).ln_1p() * mean;
            match dtype {
                DType::F64 => draw.each(move |words| doubles(words).map(|bits| sample(bits as f64, !bits as f64))),
                _ => draw.each(move |words| words.map(|bits| sample(bits.into(), (!bits).into()))),
            }
        }
        (Distribution::Gamma { shape, scale }, _) => {
            draw.by_rejection(move |draws| rejection::gamma(draws, shape, scale))
        }
        (Distribution::Beta { a, b }, _) => draw.by_rejection(move |draws| rejection::beta(draws, a, b)),
        (Distribution::Poisson { .. } | Distribution::Binomial { .. }, _) => {
            let (hat, counts_failures) = sampling.distribution.counted();
            draw.by_rejection(
                move |draws| if counts_failures { hat.largest - hat.sample(draws) } else { hat.sample(draws) },
            )
        }
    }
}

struct Draw<'a> {
    stream: &'a Stream,
    sampling: &'a Sampling<'a>,
}

impl Draw<'_> {
    /// `units` turns one counter's words into fractions of the type that `T`'s arithmetic is done in.
    fn uniforms<T: Element, W: Element + num_traits::Float, const N: usize>(
        &self,
        units: impl Fn([u32; 4]) -> [W; N] + Send + Sync + 'static,
        range: [f64; 3],
    ) -> Result<()> {
        // In the commonest ranges nothing rounds.
        if T::DTYPE == W::DTYPE && matches!(range, [0.0, 1.0, 1.0] | [-1.0, 2.0, 1.0]) {
            let [start, span, _] = range.map(W::from_f64);
            return self.each(move |words| units(words).map(|unit| (start + unit * span).cast::<T>()));
        }
        self.each(
            // Only code that is inlined gets the processor's vectors and fused multiply-adds.
            #[inline(always)]
            move |words| {
                let mut samples = [T::default(); N];
                for (sample, unit) in samples.iter_mut().zip(units(words)) {
                    let wide = uniform(unit, range);
                    *sample = if T::DTYPE == W::DTYPE { wide.cast() } else { round_down(wide.cast()) };
                }
                samples
            },
        )
    }

    /// `samples` turns one counter's words into the next `N` elements.
    fn each<T: Element, const N: usize>(
        &self,
        samples: impl Fn([u32; 4]) -> [T; N] + Send + Sync + 'static,
    ) -> Result<()> {
        let key = self.sampling.key;
        self.each_counter(
            #[inline(always)]
            move |counter| samples(philox(key, [counter as u32, (counter >> 32) as u32, 0, 0])),
        )
    }

    fn by_rejection(&self, sample: impl Fn(&mut Draws) -> f64 + Send + Sync + 'static) -> Result<()> {
        let key = self.sampling.key;
        self.each_counter(move |counter| [sample(&mut Draws::new(key, counter))])
    }

    fn each_counter<T: Element, const N: usize>(
        &self,
        samples: impl Fn(u64) -> [T; N] + Send + Sync + 'static,
    ) -> Result<()> {
        let &Sampling { first, base, out: dense, .. } = self.sampling;
        let first = first.to::<u64>();
        let reads: Vec<_> = base.iter().map(|buffer| Access::whole(buffer, Intent::Read)).collect();
        let base = base.as_ref().map(|buffer| buffer.address);
        generate(self.stream, dense, &reads, move |positions| {
            // SAFETY: the base is one locked word.
            let first = first.wrapping_add(base.map_or(0, |address| unsafe { *(address as *const u64) }));
            let counters =
                (positions.start / N..positions.end.div_ceil(N)).map(|block| first.wrapping_add(block as u64));
            let mut values = vec![[T::default(); N]; counters.len()];
            vectorised(
                #[inline(always)]
                || {
                    for (values, counter) in values.iter_mut().zip(counters) {
                        *values = samples(counter);
                    }
                },
            );
            values.into_flattened()
        })
    }
}

#[cfg(test)]
mod tests {
    /// The known answers published with Random123.
    #[test]
    fn philox_gives_the_known_answers() {
        assert_eq!(super::philox(0, [0; 4]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(super::philox(u64::MAX, [u32::MAX; 4]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    }
}
