//! Plans random samples.

use super::{Distribution, Sampling, round_keys};
use crate::base::layout::{Axis, Track, Walk};
use crate::launch::fields::Pointer;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, THREADS};
use crate::primitives::Runner;
use crate::primitives::kernels::bricks::Bricks;
use crate::primitives::kernels::random::*;
use crate::runtime::RawArray;
use crate::{Layout, Result, Scalar};

/// From this many samples on, aligned stores repay a pass through shared memory.
const LARGE: usize = 1 << 19;

pub fn sample(planner: &Planner, sampling: &Sampling) -> Result<()> {
    let &Sampling { distribution, key, first: counter, base, out } = sampling;
    let (real, dtype) = (|value| Scalar::of(value, out.dtype.wide()), out.dtype.unsigned());
    let (hat, counts_failures) = distribution.counted();
    let (sampler, parameters, is_variant) = match distribution {
        Distribution::Uniform { start, span, doubles } => (Sampler::Uniform(dtype), [start, span].map(real), doubles),
        Distribution::Normal { mean, deviation, exponentiates } => {
            (Sampler::Normal(dtype), [mean, deviation].map(real), exponentiates)
        }
        Distribution::Integers { low, span } => (Sampler::Integers(dtype), [low, span].map(Scalar::from), false),
        Distribution::Bernoulli { threshold } => (Sampler::Bernoulli(dtype), [threshold.into(); 2], false),
        Distribution::Exponential { mean } => (Sampler::Exponential(dtype), [real(mean); 2], false),
        Distribution::Gamma { shape, scale } => (Sampler::Gamma(dtype), [shape, scale].map(Scalar::from), false),
        Distribution::Beta { a, b } => (Sampler::Gamma(dtype), [a, b].map(Scalar::from), true),
        Distribution::Poisson { .. } | Distribution::Binomial { .. } => {
            (Sampler::Counts(dtype), [real(0.0); 2], counts_failures)
        }
    };
    let (count, [first, second]) = (out.layout.len(), parameters.map(Into::into));
    let counter_base = base.map(|base| base.pointer()).unwrap_or_default();
    let random = |out| {
        let round_keys = round_keys(key).map(|halves| halves.map(|half| half as usize).into()).into();
        RandomParams { out, count, round_keys, counter: counter.into(), counter_base, first, second, is_variant }
    };
    let per_counter = distribution.per_counter(dtype);
    // Threads would store their packs lane by lane, each far from its neighbour's.
    let is_misaligned = per_counter * dtype.size() == 16 && !out.address().is_multiple_of(16) && count >= LARGE;
    if !out.layout.is_contiguous() || is_misaligned {
        let Some(pieces) = in_bricks(&planner.card, out)? else {
            return planner.write_dense(out, &mut |out| sample(planner, &Sampling { out, ..*sampling }));
        };
        return pieces.into_iter().try_for_each(|(bricks, walk)| {
            let (grid, run_length) = (bricks.grid(&planner.card, sampler.view_blocks()), bricks.read_run());
            let long = |order: &[usize]| {
                order.iter().copied().filter(|&axis| bricks.axes[axis].extent > 1).collect::<Vec<_>>()
            };
            let is_in_order = run_length == bricks.volume && long(&bricks.read_order) == long(&bricks.write_order);
            let (runs, walk) = (runs(&bricks, &walk).with_lines(&[]), walk.with_lines(&[]));
            let (random, run_counters) = (random(Pointer::default()), (run_length - 1).div_ceil(per_counter) + 1);
            let params = ViewParams { random, bricks, walk, runs, run_length, run_counters, is_in_order };
            planner.launch(VIEW.of(sampler), grid, params)
        });
    }
    let (random, grid) =
        (random(out.pointer()), |depth: usize| Grid::of(count.div_ceil(per_counter * depth * THREADS)));
    if sampler.rejects() {
        return planner.launch(REJECTION.of(sampler), grid(REJECTION_DEPTH), RejectionParams { random, hat });
    }
    planner.launch(RANDOM.of(sampler), grid(RANDOM_DEPTH), random)
}

/// The operand that counts a view's elements in row-major order.
const NUMBERS: usize = 1;

/// Those of each launch, if the view can be cut into bricks.
fn in_bricks(card: &Card, view: &RawArray) -> Result<Option<Vec<(Bricks, Walk)>>> {
    let row_major = Layout::row_major(view.shape())?;
    let walk = Walk::new(view.shape(), [view.track(), Track::counting(1, row_major.strides())]).merged();
    // A small view is spread over the card. An eighth of the counters is left for the runs' ends.
    let capacity = (walk.count() / card.multiprocessors).clamp(2 * THREADS, VIEW_DEPTH * THREADS) / 8 * 7;
    Ok(walk.pieces(MAX_POSITIONS).iter().map(|walk| Bricks::new(walk, NUMBERS, capacity)).collect())
}

/// The axes of a brick that follow its run.
fn runs(bricks: &Bricks, walk: &Walk) -> Walk {
    let further = bricks.read_order.iter().skip_while(|&&axis| bricks.axes[axis].count == 1).skip(1);
    let axes = further.map(|&axis| Axis { len: bricks.axes[axis].extent, ..walk.axes[axis].of_operands(&[NUMBERS]) });
    Walk { axes: axes.filter(|axis| axis.len > 1).collect(), ..Walk::new(&[], [Track::NONE]) }
}
