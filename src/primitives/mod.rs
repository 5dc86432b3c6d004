//! One folder for each kind of work, and the one seam between them and the rest.
//!
//! A primitive is a struct of arrays whose devices, shapes and types have been checked. Nothing in it is empty. Its
//! outputs are writable and overlap no input, unless it says otherwise, and an output called `dense` is contiguous.

#[cfg(feature = "nn")]
pub mod attention;
mod bricks;
pub mod compact;
#[cfg(feature = "nn")]
pub mod conv;
mod cpu;
pub mod distance;
#[cfg(feature = "fft")]
pub mod fft;
pub mod group;
#[cfg(feature = "sparse")]
pub mod hessenberg;
pub mod index;
pub mod join;
pub mod kernels;
pub mod lines;
pub mod lookup;
pub mod map;
pub mod matmul;
pub mod normalize;
pub mod pairs;
pub mod put;
pub mod random;
pub mod recurrence;
pub mod reduce;
pub mod resample;
mod runner;
pub mod scan;
pub mod search;
pub mod sequence;
#[cfg(feature = "linalg")]
pub mod solve;
pub mod sort;
#[cfg(feature = "sparse")]
pub mod sparse;
pub mod transfer;
mod vector;
pub mod window;

use std::sync::Arc;

#[cfg(feature = "fft")]
pub use cpu::scratch;
pub use runner::{Planning, Runner, check_device, check_type, check_writable};
use smallvec::SmallVec;

use crate::launch::Planner;
use crate::runtime::{Access, DeviceCheck};
use crate::{Result, Stream};

pub type Accesses<'a> = SmallVec<[Access<'a>; 6]>;

pub trait Primitive: Sized {
    type Output;
    fn on_cpu(self, stream: &Stream) -> Result<Self::Output>;
    fn on_gpu(self, stream: &Stream) -> Result<Self::Output>;

    /// On whichever device the stream has.
    fn perform(self, stream: &Stream) -> Result<Self::Output> {
        if stream.queue().is_some() { self.on_gpu(stream) } else { self.on_cpu(stream) }
    }
}

/// A primitive whose work on a GPU follows from its layouts and the card alone. That is every one but those that wait
/// for the host, or whose library must be asked first.
pub trait Planned {
    fn accesses(&self) -> Accesses<'_>;
    fn on_cpu(&self, stream: &Stream) -> Result<()>;
    fn plan(&self, planner: &Planner) -> Result<()>;

    /// Where it reports what only the device can find.
    fn checks(&self) -> &[Arc<DeviceCheck>] {
        &[]
    }
}

/// Implements [`Planned`] from the primitive's accesses, and the function of one name in its `cpu` and `gpu`.
macro_rules! planned {
    ($primitive:ident, $function:ident, |$it:ident| $accesses:expr) => {
        impl $crate::primitives::Planned for $primitive<'_> {
            fn accesses(&self) -> $crate::primitives::Accesses<'_> {
                let $it = self;
                $accesses.into_iter().collect()
            }

            fn on_cpu(&self, stream: &$crate::Stream) -> $crate::Result<()> {
                cpu::$function(stream, self)
            }

            fn plan(&self, planner: &$crate::launch::Planner) -> $crate::Result<()> {
                gpu::$function(planner, self)
            }
        }
    };
}
use planned;

impl Primitive for &dyn Planned {
    type Output = ();

    fn on_cpu(self, stream: &Stream) -> Result<()> {
        Planned::on_cpu(self, stream)
    }

    fn on_gpu(self, stream: &Stream) -> Result<()> {
        Runner::plan(stream, &self.accesses(), self.checks(), &|planner| self.plan(planner))
    }
}
