//! Plans the kernels that make values from their positions: `cuda/random.cuh` and `cuda/sequence.cuh`.

use super::catalog::{Prebuilt, Sampler};
use super::launch::{Launches, THREADS};
use crate::backend::Sampling;
use crate::ops::{Distribution, round_keys};
use crate::runtime::{Access, Intent, RawArray};
use crate::{Result, Scalar, Stream};

/// `RANDOM_DEPTH` in `cuda/random.cuh`.
const DEPTH: usize = 8;

pub fn sample(stream: &Stream, Sampling { distribution, key, first, base }: Sampling, dense: &RawArray) -> Result<()> {
    let real = |value| Scalar::of(value, dense.dtype.wide());
    let (sampler, [first_parameter, second_parameter], is_variant) = match distribution {
        Distribution::Uniform { start, span, doubles } => (Sampler::Uniform, [start, span].map(real), doubles),
        Distribution::Normal { mean, deviation, exponentiates } => {
            (Sampler::Normal, [mean, deviation].map(real), exponentiates)
        }
        Distribution::Integers { low, span } => (Sampler::Integers, [low, span].map(Scalar::from), false),
        Distribution::Bernoulli { threshold } => (Sampler::Bernoulli, [threshold.into(); 2], false),
    };
    let count = dense.layout.len();
    let blocks = count.div_ceil(distribution.per_counter(dense.dtype) * DEPTH * THREADS);
    let mut launches = Launches::default();
    launches
        .prebuilt(stream, Prebuilt::Random(sampler, dense.dtype.unsigned()), blocks)?
        .sizes(&[dense.address(), count]);
    for [low, high] in round_keys(key) {
        launches.pair(low as usize, high as usize);
    }
    launches.word(first).sizes(&[base.as_ref().map_or(0, |base| base.address)]);
    launches.pack(Some(first_parameter)).pack(Some(second_parameter)).word(is_variant.into());
    let accesses: Vec<_> =
        base.iter().map(|buffer| Access::whole(buffer, Intent::Read)).chain([dense.write()]).collect();
    // SAFETY: the parameters are a `RandomParams` over a dense array.
    unsafe { launches.submit(stream, &accesses, &[]) }
}

pub fn sequence(stream: &Stream, start: Scalar, step: Scalar, dense: &RawArray) -> Result<()> {
    let mut launches = Launches::default();
    launches.prebuilt(stream, Prebuilt::Sequence(dense.dtype.unsigned()), dense.bytes().div_ceil(16 * THREADS))?;
    launches.sizes(&[dense.address(), dense.layout.len()]).pack(Some(start)).pack(Some(step));
    // SAFETY: the parameters are a `SequenceParams` over a dense array.
    unsafe { launches.submit(stream, &[dense.write()], &[]) }
}
