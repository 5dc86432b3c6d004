//! What users see: typed arrays and expressions over the rooms below.

#[cfg(feature = "archives")]
pub mod archive;
pub mod array;
pub mod axis;
mod device;
pub mod dlpack;
pub mod dynamic;
pub mod expr;
#[cfg(feature = "fft")]
pub mod fft;
pub mod graph;
pub mod kernel;
#[cfg(feature = "linalg")]
pub mod linalg;
#[cfg(feature = "nccl")]
pub mod nccl;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "nn")]
pub mod nn;
#[cfg(feature = "npy")]
mod npy;
pub mod nvtx;
pub mod pinned;
pub mod random;
mod repeat;
#[cfg(feature = "sparse")]
pub mod sparse;
#[cfg(feature = "fft")]
pub mod spectral;
pub mod testing;
