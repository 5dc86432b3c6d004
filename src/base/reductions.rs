//! The table of reductions. The build script shares this file.

use super::dtype::DType;
use super::operations::Domain;

/// A way to reduce elements to one value, for [`DynExpr::reduce`](crate::DynExpr::reduce).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}

macro_rules! reducers {
    ($($name:ident),*) => {
        /// The struct of `cuda/reduce/reducers.cuh` that computes a reduction on a GPU. One can serve several.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reducer { $($name),* }

        impl Reducer {
            pub const ALL: &[Reducer] = &[$(Reducer::$name),*];
        }
    };
}

reducers!(Sum, Product, Extreme, ArgExtreme, Variance, Norm, SoftmaxLine, PowerSums);

pub(crate) struct Row {
    pub name: &'static str,
    pub domain: Domain,
    /// From the elements' type, the one that they are cast to first.
    pub operand: fn(DType) -> DType,
    /// From that, the result's.
    pub result: fn(DType) -> DType,
    /// The result for no elements; `None` if that is an error.
    pub of_nothing: Option<f64>,
    pub reducer: Reducer,
}

impl Reduction {
    #[inline]
    #[rustfmt::skip]
    pub(crate) fn row(self) -> Row {
        use Domain::{Any, Ordered};
        let [same, sum, inexact, real, index, truth]: [fn(DType) -> DType; 6] =
            [|dtype| dtype, DType::sum, DType::mean, DType::real, |_| DType::I64, |_| DType::Bool];
        let row = |name, domain, operand, result, of_nothing, reducer| Row { name, domain, operand, result, of_nothing, reducer };
        match self {
            Self::Sum        => row("sum",    Any,     same,    sum,   Some(0.0),      Reducer::Sum),
            Self::Prod       => row("prod",   Any,     same,    sum,   Some(1.0),      Reducer::Product),
            Self::Mean       => row("mean",   Any,     inexact, same,  Some(f64::NAN), Reducer::Sum),
            Self::Var { .. } => row("var",    Any,     inexact, real,  Some(f64::NAN), Reducer::Variance),
            Self::Std { .. } => row("std",    Any,     inexact, real,  Some(f64::NAN), Reducer::Variance),
            Self::Min        => row("min",    Ordered, same,    same,  None,           Reducer::Extreme),
            Self::Max        => row("max",    Ordered, same,    same,  None,           Reducer::Extreme),
            Self::ArgMin     => row("argmin", Ordered, same,    index, None,           Reducer::ArgExtreme),
            Self::ArgMax     => row("argmax", Ordered, same,    index, None,           Reducer::ArgExtreme),
            Self::Any        => row("any",    Any,     truth,   same,  Some(0.0),      Reducer::Extreme),
            Self::All        => row("all",    Any,     truth,   same,  Some(1.0),      Reducer::Extreme),
            Self::Norm       => row("norm",   Any,     inexact, real,  Some(0.0),      Reducer::Norm),
        }
    }

    /// Whether the reduction has a meaning for this element type.
    pub fn accepts(self, dtype: DType) -> bool {
        self.row().domain.contains(dtype)
    }

    /// The type of the result.
    pub fn result_type(self, dtype: DType) -> DType {
        (self.row().result)((self.row().operand)(dtype))
    }

    /// For elements that reach a GPU's reducer as `dtype`. Narrow integers may do so without their cast.
    pub(crate) fn reducer(self, dtype: DType) -> Reducer {
        let is_narrow = !dtype.is_inexact() && dtype.size() <= 2;
        if is_narrow && (self.row().operand)(dtype).is_inexact() { Reducer::PowerSums } else { self.row().reducer }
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
