//! Operations on expressions. Each checks its arguments once, and composes primitives that know no device's name.

#[cfg(feature = "nn")]
pub mod attention;
pub mod compare;
mod contract;
mod contraction_order;
pub mod einsum;
pub mod filters;
pub mod gather;
pub mod group;
pub mod histogram;
#[cfg(feature = "sparse")]
pub mod iterative;
#[cfg(feature = "linalg")]
pub mod linalg;
pub mod normalize;
pub mod order;
pub mod patterns;
pub mod product;
pub mod quantile;
pub mod rearrange;
pub mod reduce;
pub mod repeat;
pub mod resample;
#[cfg(feature = "nn")]
pub mod rotary;
pub mod scan;
pub mod scatter;
pub mod search;
pub mod select;
pub mod signal;
#[cfg(feature = "sparse")]
pub mod sparse;
pub mod statistics;
pub mod unique;
pub mod verdict;

/// Solvers and transforms take `f32`, `f64` and their complex types.
#[cfg(any(feature = "fft", feature = "linalg", feature = "sparse"))]
fn check_field(what: &str, dtype: crate::DType) -> crate::Result<()> {
    crate::base::error::ensure!(dtype.is_field(), DType, "{what} has no meaning for {dtype}; cast it");
    Ok(())
}
