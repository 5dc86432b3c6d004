//! Random samples from Philox4x32-10: each counter gives a fixed number of consecutive elements, on any device.

mod cpu;
mod gpu;
mod rejection;

use std::sync::Arc;

use super::kernels::random::Hat;
use super::planned;
use crate::runtime::{Access, Buffer, Intent, RawArray};
use crate::{DType, Scalar};

/// A distribution, with its parameters exact in the element type's arithmetic.
#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// From `start` up to `start + span`; both are halved where the span would overflow, and the samples doubled.
    Uniform {
        start: f64,
        span: f64,
        doubles: bool,
    },
    /// Log-normal if it `exponentiates`.
    Normal {
        mean: f64,
        deviation: f64,
        exponentiates: bool,
    },
    /// A span of zero stands for 2^64.
    Integers {
        low: u64,
        span: u64,
    },
    /// True where a 32-bit word is below the threshold.
    Bernoulli {
        threshold: u64,
    },
    Exponential {
        mean: f64,
    },
    Gamma {
        shape: f64,
        scale: f64,
    },
    Beta {
        a: f64,
        b: f64,
    },
    /// No sample is above `largest`.
    Poisson {
        mean: f64,
        largest: f64,
    },
    Binomial {
        trials: f64,
        probability: f64,
    },
}

impl Distribution {
    /// The elements that one counter's 128 bits give.
    pub fn per_counter(self, dtype: DType) -> usize {
        match self {
            Distribution::Uniform { .. } | Distribution::Normal { .. } | Distribution::Exponential { .. } => {
                16 / dtype.wide().size()
            }
            Distribution::Integers { .. } => 1 + usize::from(dtype.size() < 8),
            Distribution::Bernoulli { .. } => 4,
            _ => 1,
        }
    }

    /// Tells it from any other.
    pub fn bits(self) -> [u64; 3] {
        let of = |kind: u64, first: f64, second: f64| [kind, first.to_bits(), second.to_bits()];
        match self {
            Distribution::Uniform { start, span, doubles } => of(u64::from(doubles), start, span),
            Distribution::Normal { mean, deviation, exponentiates } => {
                of(2 + u64::from(exponentiates), mean, deviation)
            }
            Distribution::Integers { low, span } => [4, low, span],
            Distribution::Bernoulli { threshold } => [5, threshold, 0],
            Distribution::Exponential { mean } => of(6, mean, 0.0),
            Distribution::Gamma { shape, scale } => of(7, shape, scale),
            Distribution::Beta { a, b } => of(8, a, b),
            Distribution::Poisson { mean, largest } => of(9, mean, largest),
            Distribution::Binomial { trials, probability } => of(10, trials, probability),
        }
    }

    /// Whether a GPU takes an output of any layout. Samples by rejection take so long that a copy adds little.
    pub fn fills_views(self) -> bool {
        use Distribution::*;
        !matches!(self, Gamma { .. } | Beta { .. } | Poisson { .. } | Binomial { .. })
    }

    /// For a distribution of counts: its constants, and whether it counts the failures, as those are the fewer.
    fn counted(self) -> (Hat, bool) {
        match self {
            Distribution::Poisson { mean, largest } => (Hat::poisson(mean, largest), false),
            Distribution::Binomial { trials, probability } => {
                (Hat::binomial(trials, probability.min(1.0 - probability)), probability > 0.5)
            }
            _ => (Hat::default(), false),
        }
    }
}

/// Philox's key for each of its rounds.
#[inline]
fn round_keys(key: u64) -> [[u32; 2]; 10] {
    let bumped = |half: u64, by: u32, round: usize| (half as u32).wrapping_add(by.wrapping_mul(round as u32));
    std::array::from_fn(|round| [bumped(key, 0x9e37_79b9, round), bumped(key >> 32, 0xbb67_ae85, round)])
}

/// Samples from the counters `first + *base` on.
pub struct Sampling<'a> {
    pub distribution: Distribution,
    pub key: u64,
    /// A `u64`.
    pub first: Scalar,
    pub base: Option<&'a Arc<Buffer>>,
    /// Contiguous, unless the device [`fills_views`](Distribution::fills_views).
    pub out: &'a RawArray,
}

planned!(Sampling, sample, |it| it.base.iter().map(|base| Access::whole(base, Intent::Read)).chain([it.out.write()]));
