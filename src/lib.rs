//! Safe, stream-ordered arrays on NVIDIA GPUs, with a CPU path that gives the same answers.
//!
//! ```
//! use cuarray::prelude::*;
//!
//! let device = Device::best();       // GPU 0 if usable, else the CPU; or Device::gpu(n)?, Device::cpu()
//! let stream = device.stream();      // the device's default stream; device.new_stream()? for another
//!
//! let mut v = CuVector::from_slice(&stream, &[1.0f32, 2.0, 3.0])?;
//! let mut m = CuMatrix::from_shape(&stream, [2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let t = CuTensor::<f32>::zeros(&stream, [4, 2, 3])?;
//!
//! // Arithmetic builds an expression and cannot fail. eval, assign, update or a reduction runs it.
//! let y: CuMatrix<f32> = (&m * 2.0 + &v).sigmoid().eval()?;
//! m.slice_mut((.., 1..))?.assign(y.slice((.., ..-1))? - 1)?;
//! m.update(|m| m * 0.9 + &y)?;       // in place, may read itself
//! v += 1.0;                          // panics on an error, where update returns it
//!
//! let gram = m.t().matmul(&m)?;      // a transpose is a view; nothing is copied
//! let columns: CuVector<f32> = y.sum_axis(0)?;
//! let loss: CuScalar<f32> = (&m - &y).square().sum()?;   // stays on the device; usable in expressions
//! println!("{} {:?}", loss.item()?, gram.to_vec()?);      // only reads wait
//!
//! let other = device.new_stream()?;
//! let z = (&t + &y).eval_on(&other)?;                    // ordered after y's producer, unasked
//! v.view_mut().on(&other).fill(0.0)?;
//! Rng::new(42).fill_uniform(&mut m, -1.0..1.0)?;
//! # assert!((loss.item()? - 13.7718).abs() < 1e-3 && z.index(0, 3)?.equals(&y)?);
//! # assert_eq!((v.to_vec()?, columns.len()), (vec![0.0; 3], 3));
//! # Ok::<(), cuarray::Error>(())
//! ```
//!
//! Work runs on the destination's stream, or else the first operand's; `on` and `eval_on` choose another.
//!
//! | For | See |
//! |---|---|
//! | A list of every operation | [`Array`](Array#operations) |
//! | Work that has not run yet | [`Expr`] |
//! | The bounds in signatures | [`types`] |
//! | Types that are known at run time | [`DynTensor`], [`DynExpr`] |
//! | Overlap, futures and graphs | [`Stream`], [`PinnedBuffer`], [`Completion`], [`Graph`] |
//! | With the features `fft`, `linalg`, `nn` and `nccl` | `Fft`, `Linalg`, `Nn`, `nccl` |
//! | Sparse matrices and iterative solvers, with the feature `sparse` | `sparse` |
//! | Random numbers | [`Rng`], [`Curand`] |
//! | Other libraries and files | [`dlpack`], [`Stream::with_raw`], `Array::load_npy`, `Archive`, `Array::from_ndarray` |
//! | Profiling with Nsight | [`NvtxRange`] |
//! | Your own CUDA code, and checking it | [`kernel`], [`testing`] |

#![cfg_attr(docsrs, feature(doc_cfg))]

// The rooms, lowest first. None imports from a later one.
mod base;

mod driver;

mod runtime;

mod launch;

mod primitives;

mod expression;

mod routines;

mod api;

pub use cuarray_sys as sys;
pub use half::{bf16, f16};
pub use num_complex::Complex;

#[cfg(feature = "archives")]
pub use crate::api::archive::{Archive, ArchiveFormat, ArchiveWriter};
#[doc(hidden)]
pub use crate::api::array::{
    Admits, Current, Deleter, Elements, Held, Join, JoinAll, Nested, Owned, ProductRank, RankChecked, Shape, Storage,
    StorageMut, Untyped, Update2, Update3, Update4, Update5, Update6, View, ViewMut,
};
pub use crate::api::array::{
    Array, Carver, CuMatrix, CuMatrixView, CuMatrixViewMut, CuScalar, CuScalarView, CuScalarViewMut, CuTensor,
    CuTensorView, CuTensorViewMut, CuVector, CuVectorView, CuVectorViewMut, Dyn, DynTensor, R0, R1, R2, Rank, RawParts,
};
#[doc(hidden)]
pub use crate::api::axis::{Axes, Axis};
pub use crate::api::dynamic::DynExpr;
pub use crate::api::expr::{
    Along, Expr, Math, Products, Rearrange, Reduce, concat, concat_expr, indices, scalar, stack, stack_expr,
};
#[doc(hidden)]
pub use crate::api::expr::{Argument, Operand, Outputs, Value};
pub use crate::api::expr::{Bins, Group};
pub use crate::api::expr::{Contract, einsum, einsum_expr};
pub use crate::api::expr::{Filters, Resample};
pub use crate::api::expr::{Functions, Patterns, RealNumber, Statistics, broadcast_shapes, index_grid, meshgrid};
pub use crate::api::expr::{Iir, Sample};
pub use crate::api::expr::{Order, SortByKey, Unique, UniqueAll, lexsort};
pub use crate::api::expr::{Padded, Scan, Search, Select, Side};
#[cfg(feature = "fft")]
pub use crate::api::fft::Fft;
pub use crate::api::graph::Graph;
#[cfg(feature = "linalg")]
pub use crate::api::linalg::{DynFactors, Factors, Linalg, Triangular};
#[cfg(feature = "nccl")]
pub use crate::api::nccl;
#[cfg(feature = "nn")]
pub use crate::api::nn::{Activation, Attention, Convolution, Nn, Pooling};
pub use crate::api::nvtx::NvtxRange;
pub use crate::api::pinned::{Download, PinnedBuffer, PinnedGuard};
pub use crate::api::random::{Curand, CurandKind, Replacement, Rng};
#[cfg(feature = "sparse")]
pub use crate::api::sparse;
#[cfg(feature = "fft")]
pub use crate::api::spectral::Spectral;
pub use crate::api::{dlpack, kernel, testing};
pub use crate::base::dtype::DType;
pub use crate::base::element::{Bits, ComplexFloat, Element, Field, Float, Inexact, Integer, Number, Ordered};
pub use crate::base::error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use crate::base::layout::Slices;
pub use crate::base::layout::{BlasForm, Layout, MAX_RANK, NewAxis, Slice, step};
pub use crate::base::operations::{Accuracy, Op};
pub use crate::base::precision::Precision;
pub use crate::base::reductions::Reduction;
pub use crate::base::scalar::Scalar;
pub use crate::expression::{Explanation, Pass};
pub use crate::routines::filters::{Extent, Padding};
pub use crate::routines::gather::OutOfRange;
#[cfg(feature = "linalg")]
pub use crate::routines::linalg::functions::MatrixNorm;
pub use crate::routines::patterns::{Border, GridOrder};
pub use crate::routines::resample::Resizing;
#[cfg(feature = "nn")]
pub use crate::routines::rotary::Pairing;
#[cfg(feature = "fft")]
pub use crate::routines::signal::{fourier::FftNorm, frames::Frames, window::Window};
pub use crate::runtime::{Completion, Device, Event, MemoryUsage, Pool, Stream};

/// The traits and types that spell out signatures. Only generic code needs to name them.
pub mod types {
    pub use crate::api::array::{
        Admits, Current, Deleter, Elements, Held, Join, JoinAll, Nested, Owned, ProductRank, RankChecked, Shape,
        Storage, StorageMut, Untyped, Update2, Update3, Update4, Update5, Update6, View, ViewMut, Whole,
    };
    pub use crate::api::axis::{Axes, Axis};
    pub use crate::api::expr::{Argument, Operand, Operands, Outputs, TakenRank, Value};
    pub use crate::base::layout::{Bounds, NewShape, Position, Positions, RankAfter, Selection, Slices};
}

/// What most programs need: `use cuarray::prelude::*`.
pub mod prelude {
    #[cfg(feature = "fft")]
    pub use crate::Fft;
    pub use crate::Iir;
    #[cfg(feature = "nn")]
    pub use crate::{Activation, Attention, Convolution, Nn, Pairing, Pooling};
    pub use crate::{
        Array, Complex, CuMatrix, CuScalar, CuTensor, CuVector, DType, Device, DynTensor, Element, Expr, Float, Graph,
        Math, NewAxis, Outputs, PinnedBuffer, Products, Rank, RankChecked, Rearrange, Reduce, Rng, Stream, Update2,
        Update3, Update4, Update5, Update6, bf16, concat, concat_expr, f16, indices, scalar, stack, stack_expr, step,
    };
    pub use crate::{Bins, Group};
    pub use crate::{Border, Functions, GridOrder, Patterns, Replacement, Statistics, meshgrid};
    pub use crate::{Contract, einsum, einsum_expr};
    pub use crate::{Extent, Filters, Padding, Resample, Resizing};
    #[cfg(feature = "fft")]
    pub use crate::{FftNorm, Frames, Spectral, Window};
    #[cfg(feature = "linalg")]
    pub use crate::{Linalg, MatrixNorm, Triangular};
    pub use crate::{Order, SortByKey, Unique, lexsort};
    pub use crate::{OutOfRange, Scan, Search, Select, Side};
}

#[cfg(test)]
#[path = "../tests/internal/planning.rs"]
mod planning;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/formulas.md")]
#[doc = include_str!("../docs/filters.md")]
#[doc = include_str!("../docs/ordering.md")]
#[doc = include_str!("../docs/selecting.md")]
#[doc = include_str!("../docs/grouping.md")]
#[doc = include_str!("../docs/loops.md")]
#[doc = include_str!("../docs/streams.md")]
#[cfg_attr(all(feature = "fft", feature = "linalg"), doc = include_str!("../docs/libraries.md"))]
#[cfg_attr(feature = "fft", doc = include_str!("../docs/signals.md"))]
#[cfg_attr(feature = "linalg", doc = include_str!("../docs/linear-algebra.md"))]
#[cfg_attr(feature = "nccl", doc = include_str!("../docs/many-gpus.md"))]
#[cfg_attr(feature = "nn", doc = include_str!("../docs/transformers.md"))]
#[cfg_attr(feature = "sparse", doc = include_str!("../docs/sparse.md"))]
struct Manual;
