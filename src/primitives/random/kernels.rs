//! The kernel of random samples.

use super::*;

declare! {
    constants {
        /// The counters that a thread takes.
        RANDOM_DEPTH = 8;
    }
    structs {
        RandomParams {
            out: *mut char,
            count: i64,
            round_keys: [[u32; 2]; 10],
            counter: Bits,
            /// In a graph, where the replay's first counter is kept; otherwise null.
            counter_base: *const u64,
            /// The distribution's two parameters, as its sampler reads them.
            first: Pack,
            second: Pack,
            /// Whether uniform samples are doubled, or normal ones exponentiated.
            is_variant: bool,
        }
    }
    kernels {
        RANDOM<Sampler, RandomParams> = Kernels::new("random/random.cuh", "random", Sampler::all);
    }
}

/// A struct of `cuda/random/random.cuh`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampler {
    Uniform(DType),
    Normal(DType),
    Integers(DType),
    Bernoulli(DType),
}

impl Sampler {
    fn all() -> Vec<Sampler> {
        let of_type = |dtype: DType| match dtype {
            DType::Bool => vec![Sampler::Bernoulli(dtype)],
            _ if dtype.is_float() => vec![Sampler::Uniform(dtype), Sampler::Normal(dtype)],
            _ => Vec::from_iter((dtype.is_integer() && !dtype.is_signed()).then_some(Sampler::Integers(dtype))),
        };
        DType::ALL.into_iter().flat_map(of_type).collect()
    }
}

impl Variant for Sampler {
    fn arguments(self) -> String {
        match self {
            Sampler::Uniform(dtype) => format!("Uniform<{dtype}>"),
            Sampler::Normal(dtype) => format!("Normal<{dtype}>"),
            Sampler::Integers(dtype) => format!("Integers<{dtype}>"),
            Sampler::Bernoulli(dtype) => format!("Bernoulli<{dtype}>"),
        }
    }
}
