//! Plans random samples.

use super::{Distribution, Sampling, round_keys};
use crate::launch::{Grid, Planner, THREADS};
use crate::primitives::kernels::random::*;
use crate::{Result, Scalar};

pub fn sample(planner: &Planner, sampling: &Sampling) -> Result<()> {
    let &Sampling { distribution, key, first: counter, base, dense } = sampling;
    let (real, dtype) = (|value| Scalar::of(value, dense.dtype.wide()), dense.dtype.unsigned());
    let (sampler, parameters, is_variant) = match distribution {
        Distribution::Uniform { start, span, doubles } => (Sampler::Uniform(dtype), [start, span].map(real), doubles),
        Distribution::Normal { mean, deviation, exponentiates } => {
            (Sampler::Normal(dtype), [mean, deviation].map(real), exponentiates)
        }
        Distribution::Integers { low, span } => (Sampler::Integers(dtype), [low, span].map(Scalar::from), false),
        Distribution::Bernoulli { threshold } => (Sampler::Bernoulli(dtype), [threshold.into(); 2], false),
    };
    let (out, count, [first, second]) = (dense.pointer(), dense.layout.len(), parameters.map(Into::into));
    let round_keys = round_keys(key).map(|halves| halves.map(|half| half as usize).into()).into();
    let counter_base = base.map(|base| base.pointer()).unwrap_or_default();
    let grid = Grid::of(count.div_ceil(distribution.per_counter(dtype) * RANDOM_DEPTH * THREADS));
    let params = RandomParams { out, count, round_keys, counter, counter_base, first, second, is_variant };
    planner.launch(RANDOM.of(sampler), grid, params)
}
