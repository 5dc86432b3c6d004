//! The kernels of random samples.

use super::bricks::{BRICK_BLOCKS, Bricks};
use super::*;
use crate::launch::declare::USUAL_RANK;

declare! {
    constants {
        /// The counters that a thread takes.
        RANDOM_DEPTH = 8;
        REJECTION_DEPTH = 4;
        /// The elements that a thread writes of each brick of a view.
        VIEW_DEPTH = 12;
        /// Hoermann's hats hold from this mean on.
        MIN_REJECTED_MEAN = 10;
        /// From this count on, four terms of Stirling's series give twelve digits.
        MIN_STIRLING = 10;
    }
    structs {
        RandomParams {
            out: *mut char,
            count: i64,
            round_keys: [[u32; 2]; 10],
            /// The first, as a `u64`.
            counter: Pack,
            /// In a graph, where the replay's first counter is kept; otherwise null.
            counter_base: *const u64,
            /// The distribution's two parameters, as its sampler reads them.
            first: Pack,
            second: Pack,
            /// Whether uniform samples are doubled, normal ones exponentiated, gamma ones made beta, or failures counted.
            is_variant: bool,
        }

        ViewParams {
            random: RandomParams,
            bricks: Bricks,
            /// The view, and each element's number in row-major order.
            walk: Walk<2, USUAL_RANK>,
            /// A brick's runs of consecutive numbers, each with the distance of its first from the corner's.
            runs: Walk<1, USUAL_RANK>,
            run_length: u32,
            /// The most that have samples in one run.
            run_counters: Divisor,
            /// Whether a brick is one run, which is written in the order of its axes.
            is_in_order: bool,
        }

        /// The constants of a Poisson or binomial distribution.
        Hat {
            mean: f64,
            /// Zero for a Poisson distribution.
            mean_failures: f64,
            largest: f64,
            /// For inversion: count k + 1 is `(first_ratio - k * odds) / (k + 1)` times as likely as k.
            chance_of_none: f64,
            first_ratio: f64,
            odds: f64,
            /// For rejection: Hoermann's a and b, and his c as a whole number and an offset.
            a: f64,
            b: f64,
            centre: f64,
            offset: f64,
            /// Below this, a central candidate needs no test.
            squeeze: f64,
            ln_height: f64,
        }

        RejectionParams { random: RandomParams, hat: Hat }
    }
    kernels {
        RANDOM<Sampler, RandomParams> = Kernels::new("random/random.cuh", "random", || Sampler::all(false));
        VIEW<Sampler, ViewParams> = Kernels::new("random/view.cuh", "random_view", || Sampler::all(false))
            .occupancy(|sampler| Occupancy::Blocks(sampler.view_blocks()));
        REJECTION<Sampler, RejectionParams> = Kernels::new("random/rejection.cuh", "rejection", || Sampler::all(true));
    }
}

/// A struct of `cuda/random`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampler {
    Uniform(DType),
    Normal(DType),
    Integers(DType),
    Bernoulli(DType),
    Exponential(DType),
    Gamma(DType),
    Counts(DType),
}

impl Sampler {
    pub fn rejects(self) -> bool {
        matches!(self, Sampler::Gamma(_) | Sampler::Counts(_))
    }

    /// The blocks of [`VIEW`] that share a multiprocessor. Wide samples need more registers.
    pub fn view_blocks(self) -> usize {
        use Sampler::*;
        let (Uniform(dtype) | Normal(dtype) | Integers(dtype) | Bernoulli(dtype)
        | Exponential(dtype) | Gamma(dtype) | Counts(dtype)) = self;
        BRICK_BLOCKS + usize::from(dtype.size() < 8)
    }

    fn all(rejects: bool) -> Vec<Sampler> {
        let of_type = |dtype: DType| match dtype {
            DType::Bool => vec![Sampler::Bernoulli(dtype)],
            _ if dtype.is_float() => [Sampler::Uniform, Sampler::Normal, Sampler::Exponential, Sampler::Gamma].map(|of| of(dtype)).into(),
            _ if dtype.is_integer() && !dtype.is_signed() => vec![Sampler::Integers(dtype), Sampler::Counts(dtype)],
            _ => Vec::new(),
        };
        DType::ALL.into_iter().flat_map(of_type).filter(|sampler| sampler.rejects() == rejects).collect()
    }
}

impl Variant for Sampler {
    fn arguments(self) -> String {
        match self {
            Sampler::Uniform(dtype) => format!("Uniform<{dtype}>"),
            Sampler::Normal(dtype) => format!("Normal<{dtype}>"),
            Sampler::Integers(dtype) => format!("Integers<{dtype}>"),
            Sampler::Bernoulli(dtype) => format!("Bernoulli<{dtype}>"),
            Sampler::Exponential(dtype) => format!("Exponential<{dtype}>"),
            Sampler::Gamma(dtype) => format!("Gamma, {dtype}"),
            Sampler::Counts(dtype) => format!("Counts, {dtype}"),
        }
    }
}
