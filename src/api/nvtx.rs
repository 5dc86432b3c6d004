//! Named ranges on the timelines of NVIDIA's profilers.

use std::marker::PhantomData;

/// A named NVTX range on this thread, which ends when it is dropped. Nsight shows it over the kernels that the thread
/// submits meanwhile. Without a profiler it only copies its name.
///
/// Ranges nest: each end closes the thread's innermost range.
///
/// ```
/// use cuarray::NvtxRange;
/// use cuarray::prelude::*;
///
/// let x = CuVector::from_slice(&Device::best().stream(), &[1.0f32, 2.0])?;
/// let total = {
///     let _range = NvtxRange::new("loss");
///     x.square().sum()?
/// };
/// assert_eq!(total.item()?, 5.0);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct NvtxRange {
    /// A range must end on the thread that began it.
    thread: PhantomData<*const ()>,
}

impl NvtxRange {
    /// Begins a range. A NUL in the name is shown as a space.
    pub fn new(name: &str) -> NvtxRange {
        NvtxRange::push(name);
        NvtxRange { thread: PhantomData }
    }

    /// Begins a range that lasts until [`NvtxRange::pop`], for one that is no scope.
    pub fn push(name: &str) {
        nvtx::range_push!("{}", name.replace('\0', " "));
    }

    /// Ends this thread's innermost range, if it has one.
    pub fn pop() {
        nvtx::range_pop!();
    }
}

impl Drop for NvtxRange {
    fn drop(&mut self) {
        NvtxRange::pop();
    }
}
