//! Dense solvers and factorisations: cuSOLVER and our own kernels on a GPU, faer on the CPU.
//!
//! The operands are any views, and each result is a new array, which may be column-major. Where `a` may be a batch,
//! that is any axes before its last two.

mod cpu;
pub mod gpu;

use std::slice::from_ref;
use std::sync::Arc;

use super::kernels::solve::{Scaling, Undo};
use super::map::Job;
use super::{Primitive, Runner};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Op, Result, Stream};

/// It gets the row-major number of a matrix that fails.
pub type Check = Arc<DeviceCheck>;

/// The `x` with `a x = b`, for a batch.
pub struct Solve<'a> {
    pub a: &'a RawArray,
    /// It has the batch of `a`. `None` stands for the identity.
    pub b: Option<&'a RawArray>,
    pub check: &'a Check,
}

pub struct LeastSquares<'a> {
    pub a: &'a RawArray,
    pub b: &'a RawArray,
    pub check: &'a Check,
}

/// The determinants of a batch.
pub struct Det<'a> {
    pub a: &'a RawArray,
}

/// The lower triangular factors of a batch.
pub struct Cholesky<'a> {
    pub a: &'a RawArray,
    pub check: &'a Check,
}

/// Gives `r`, and then `q`.
pub struct Qr<'a> {
    pub a: &'a RawArray,
}

/// Gives the singular values of a matrix that is not wide, and then `u` and `v` if they are wanted.
pub struct Svd<'a> {
    pub a: &'a RawArray,
    pub wants_vectors: bool,
    pub check: &'a Check,
}

/// Gives a Hermitian matrix's eigenvalues, and then its eigenvectors if they are wanted.
pub struct Eigh<'a> {
    pub a: &'a RawArray,
    pub wants_vectors: bool,
    pub check: &'a Check,
}

/// Each row is a primitive, the name of its function in both `cpu` and `gpu`, and its result.
macro_rules! primitives {
    ($($primitive:ident: $function:ident -> $output:ty;)*) => {$(
        impl Primitive for $primitive<'_> {
            type Output = $output;

            fn on_cpu(self, stream: &Stream) -> Result<$output> {
                cpu::$function(stream, self)
            }

            fn on_gpu(self, stream: &Stream) -> Result<$output> {
                gpu::$function(stream, self)
            }
        }
    )*};
}

primitives! {
    Solve: solve -> RawArray;
    LeastSquares: least_squares -> RawArray;
    Det: det -> RawArray;
    Cholesky: cholesky -> RawArray;
    Qr: qr -> Vec<RawArray>;
    Svd: svd -> Vec<RawArray>;
    Eigh: eigh -> Vec<RawArray>;
}

impl Scaling {
    /// Whether a matrix with NaN or infinity is an error; otherwise its results are NaN.
    fn needs_finite(self) -> bool {
        matches!(self, Scaling::Diagonal | Scaling::Whole | Scaling::WholeHermitian)
    }
}

/// How near the others' span a column of `least_squares` may lie, in units of its length, before it is dependent.
fn rank_tolerance(a: &RawArray) -> f64 {
    // Long columns gather more rounding error.
    let of_length = a.shape()[0].max(a.shape()[1]) as f64 * f64::EPSILON;
    32.0 * of_length.max(if a.dtype.real().size() == 4 { f32::EPSILON.into() } else { 0.0 })
}

/// The rows and the columns.
fn sizes(matrices: &RawArray) -> [usize; 2] {
    [2, 1].map(|back| matrices.shape()[matrices.layout.rank() - back])
}

/// A row-major array of the conjugates, or the array itself if it is real.
pub fn conjugated(stream: &Stream, array: &RawArray) -> Result<RawArray> {
    if !array.dtype.is_complex() {
        return Ok(array.clone());
    }
    let (mut job, conjugates) = (Job::of(array), stream.array(array.shape(), array.dtype)?);
    job.results[0] = job.push(Op::Conj, &[job.results[0]]);
    stream.compute(&job, from_ref(&conjugates)).map(|()| conjugates)
}
