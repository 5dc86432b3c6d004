//! Checked wrappers over `cuarray-sys`: every status is tested, every handle has an owner, and the
//! right context is current for every call.

pub mod blas;
pub mod blas_lt;
mod context;
pub mod curand;
#[cfg(feature = "nn")]
pub mod dnn;
mod fence;
mod graph;
mod heap;
mod module;
pub mod nvrtc;
#[cfg_attr(not(all(feature = "fft", feature = "nn")), allow(dead_code, reason = "the optional libraries use the rest"))]
pub mod plans;
mod progress;
mod queue;
mod specs;
mod stalls;

pub use context::{Context, LEAVES_NO_TRACE};
pub use fence::Fence;
pub use graph::{Executable, Nodes};
pub use heap::{CHUNK_BYTES, Heap};
pub use module::{Function, Geometry, Module};
pub use queue::{Queue, Role};
pub use specs::Specs;

/// Calls a driver function in a context, and turns its status into a `Result`.
macro_rules! call {
    ($context:expr, $function:ident($($argument:expr),*)) => {
        $context.call(stringify!($function), || cuarray_sys::driver::$function($($argument),*))
    };
}
pub(crate) use call;

/// A handle that CUDA allows on any thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Handle<T>(pub T);

// SAFETY: CUDA's handles are not tied to a thread; their owners lock those that are not thread-safe.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// The libraries' name for `f32`, `f64` or a complex type.
#[cfg(any(feature = "fft", feature = "linalg"))]
pub fn data_type(dtype: crate::DType) -> u32 {
    match dtype {
        crate::DType::F32 => cuarray_sys::cublas::CUDA_R_32F,
        crate::DType::F64 => cuarray_sys::cublas::CUDA_R_64F,
        crate::DType::C32 => cuarray_sys::cublas::CUDA_C_32F,
        _ => cuarray_sys::cublas::CUDA_C_64F,
    }
}

/// The error for a library's failed call.
pub fn library_error(library: &cuarray_sys::Library, function: &str, status: u32) -> crate::Error {
    use crate::base::error::error;
    match library.load() {
        _ if status == cuarray_sys::EXITING => error!(Unavailable, "{function}: the process is exiting"),
        Err(reason) => error!(Unavailable, "{reason}; install it, or add its folder to the loader's path"),
        Ok(()) if status == cuarray_sys::NOT_BOUND => error!(Unavailable, "this version of CUDA has no {function}"),
        Ok(()) => error!(Cuda, "{function} failed with status {status}").with_status(status),
    }
}
