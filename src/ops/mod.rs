//! What there is to compute, described for both back ends.

pub mod program;
pub mod split;
pub mod table;

use crate::DType;

/// A way to reduce elements to one value, for [`DynExpr::reduce`](crate::DynExpr::reduce).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is documented as a method of `Reduce`")]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    /// The sum of squared deviations is divided by the count less `ddof`.
    Var {
        ddof: usize,
    },
    Std {
        ddof: usize,
    },
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    Norm,
    /// The largest element, and the logarithm or reciprocal of the sum of `exp(element - largest)`, as a pair.
    #[doc(hidden)]
    SoftmaxLine {
        takes_logarithm: bool,
    },
    /// The five numbers of a variance's partial result in `cuda/reducers.cuh`, which take the place of the last axis.
    #[doc(hidden)]
    Moments,
}

impl Reduction {
    /// The numbers that [`Reduction::Moments`] gives for a line.
    pub(crate) const MOMENTS: usize = 5;

    pub(crate) fn name(self) -> &'static str {
        match self {
            Reduction::Sum => "sum",
            Reduction::Prod => "prod",
            Reduction::Mean => "mean",
            Reduction::Var { .. } => "var",
            Reduction::Std { .. } => "std",
            Reduction::Min => "min",
            Reduction::Max => "max",
            Reduction::ArgMin => "argmin",
            Reduction::ArgMax => "argmax",
            Reduction::Any => "any",
            Reduction::All => "all",
            Reduction::Norm => "norm",
            Reduction::SoftmaxLine { .. } => "softmax",
            Reduction::Moments => "layer_norm",
        }
    }

    /// Whether the reduction has a meaning for this element type.
    pub fn accepts(self, dtype: DType) -> bool {
        match self {
            Reduction::Min | Reduction::Max | Reduction::ArgMin | Reduction::ArgMax => !dtype.is_complex(),
            Reduction::SoftmaxLine { .. } | Reduction::Moments => dtype.is_float(),
            _ => true,
        }
    }

    /// The type that the elements are cast to first.
    pub(crate) fn operand_type(self, dtype: DType) -> DType {
        match self {
            Reduction::Mean | Reduction::Var { .. } | Reduction::Std { .. } | Reduction::Norm => dtype.mean(),
            Reduction::Any | Reduction::All => DType::Bool,
            _ => dtype,
        }
    }

    /// The type of the result.
    pub fn result_type(self, dtype: DType) -> DType {
        match self {
            Reduction::Sum | Reduction::Prod => dtype.sum(),
            Reduction::Var { .. } | Reduction::Std { .. } | Reduction::Norm => dtype.mean().real(),
            Reduction::ArgMin | Reduction::ArgMax => DType::I64,
            Reduction::SoftmaxLine { .. } => dtype.pair(),
            _ => self.operand_type(dtype),
        }
    }

    /// What the sum over `count` elements is divided by.
    pub(crate) fn divisor(self, count: usize) -> f64 {
        match self {
            Reduction::Mean => count as f64,
            Reduction::Var { ddof } | Reduction::Std { ddof } => count.saturating_sub(ddof) as f64,
            _ => 1.0,
        }
    }

    pub(crate) fn seeks_smallest(self) -> bool {
        matches!(self, Reduction::Min | Reduction::ArgMin | Reduction::All)
    }
}

/// A set of axes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AxisSet(pub u32);

impl AxisSet {
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The shape with the axes outside this set cut to length one.
    #[inline]
    pub fn mask(self, shape: &[usize]) -> crate::layout::Dims {
        let mut masked = crate::layout::Dims::from_slice(shape);
        masked.iter_mut().enumerate().filter(|(axis, _)| !self.contains(*axis)).for_each(|(_, len)| *len = 1);
        masked
    }

    pub fn complement(self) -> AxisSet {
        AxisSet(!self.0)
    }
}

/// A distribution, with its parameters exact in the element type's arithmetic.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Distribution {
    /// From `start` up to `start + span`; both are halved where the span would overflow, and the samples doubled.
    Uniform {
        start: f64,
        span: f64,
        doubles: bool,
    },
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
}

impl Distribution {
    /// The elements that one counter's 128 bits give.
    pub fn per_counter(self, dtype: DType) -> usize {
        match self {
            Distribution::Uniform { .. } | Distribution::Normal { .. } => 16 / dtype.wide().size(),
            Distribution::Integers { .. } => 1 + usize::from(dtype.size() < 8),
            Distribution::Bernoulli { .. } => 4,
        }
    }
}

/// Philox's key for each of its rounds.
#[inline]
pub(crate) fn round_keys(key: u64) -> [[u32; 2]; 10] {
    let bumped = |half: u64, by: u32, round: usize| (half as u32).wrapping_add(by.wrapping_mul(round as u32));
    std::array::from_fn(|round| [bumped(key, 0x9e37_79b9, round), bumped(key >> 32, 0xbb67_ae85, round)])
}
