//! Plans the kernels that make values from their positions: `cuda/random.cuh` and `cuda/sequence.cuh`.

use super::catalog::{Prebuilt, Sampler};
use super::launch::{Launches, THREADS};
use crate::backend::Sampling;
use crate::ops::Distribution;
use crate::runtime::{Access, Intent, RawArray};
use crate::{Result, Scalar, Stream};

/// `RANDOM_DEPTH` in `cuda/random.cuh`.
const DEPTH: usize = 8;

pub fn sample(stream: &Stream, Sampling { distribution, key, first, base }: Sampling, dense: &RawArray) -> Result<()> {
    let (sampler, parameters) = match distribution {
        Distribution::Uniform { low, high } => (Sampler::Uniform, [low.to_bits(), high.to_bits(), 0]),
        Distribution::Normal { mean, deviation, exponentiates } => {
            (Sampler::Normal, [mean.to_bits(), deviation.to_bits(), exponentiates.into()])
        }
        Distribution::Integers { low, span } => (Sampler::Integers, [low, span, 0]),
        Distribution::Bernoulli { threshold } => (Sampler::Bernoulli, [threshold, 0, 0]),
    };
    let count = dense.layout.len();
    let blocks = count.div_ceil(distribution.per_counter(dense.dtype) * DEPTH * THREADS);
    let mut launches = Launches::default();
    let launch = launches.prebuilt(stream, Prebuilt::Random(sampler, dense.dtype.unsigned()), blocks)?;
    launch
        .sizes(&[dense.address(), count])
        .word(key)
        .word(first)
        .sizes(&[base.as_ref().map_or(0, |base| base.address)]);
    launch.word(parameters[0]).word(parameters[1]).word(parameters[2]);
    let accesses: Vec<_> =
        base.iter().map(|buffer| Access { buffer, intent: Intent::Read }).chain([dense.write()]).collect();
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
