//! Checking a GPU's results against the CPU's, as cuarray's own tests do.
//!
//! ```
//! use cuarray::prelude::*;
//! use cuarray::testing::{Tolerance, check_against_cpu};
//!
//! check_against_cpu(Device::best(), Tolerance::ulps(4), |stream| {
//!     CuVector::linspace(stream, -5.0f32, 5.0, 1001)?.tanh().eval()
//! })?;
//! # Ok::<(), cuarray::Error>(())
//! ```

use crate::base::error::{ensure, error};
use crate::base::layout::AxisSet;
pub use crate::driver::Specs;
use crate::launch::{Card, FUSION_IN_A_TEST, Fusion, Planner, load};
use crate::primitives::Runner;
use crate::primitives::map::Job;
use crate::primitives::reduce::{Reduce, Statistic};
use crate::{Array, Complex, DType, Device, DynExpr, Rank, Reduction, Result, Scalar, Storage, Stream};

/// How far a value may be from the expected one. It passes if it meets either bound.
///
/// Integers must always be equal. NaN matches only NaN, and the two zeros match each other unless
/// the tolerance is [`EXACT`](Self::EXACT).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    ulps: u64,
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    /// The same value.
    pub const EXACT: Tolerance = Tolerance::ulps(0);

    /// At most this many representable values apart.
    pub const fn ulps(ulps: u64) -> Tolerance {
        Tolerance { ulps, relative: 0.0, absolute: 0.0 }
    }

    /// `|actual - expected| <= absolute + relative * |expected|`.
    pub const fn within(relative: f64, absolute: f64) -> Tolerance {
        Tolerance { ulps: 0, relative, absolute }
    }

    /// Whether a value is near enough to the expected one, which has the same type.
    pub fn admits(self, actual: Scalar, expected: Scalar) -> bool {
        let dtype = expected.dtype();
        if !dtype.is_inexact() {
            return actual.bytes() == expected.bytes();
        }
        let part_is_near = |actual: f64, expected: f64| match (actual.is_nan(), expected.is_nan()) {
            (false, false) if self == Tolerance::EXACT => actual.to_bits() == expected.to_bits(),
            (false, false) => ordinal(actual, dtype.real()).abs_diff(ordinal(expected, dtype.real())) <= self.ulps,
            (actual, expected) => actual == expected,
        };
        let (actual, expected) = (actual.to::<Complex<f64>>(), expected.to::<Complex<f64>>());
        (part_is_near(actual.re, expected.re) && part_is_near(actual.im, expected.im))
            || (self.relative + self.absolute > 0.0
                && expected.is_finite()
                && (actual - expected).norm() <= self.absolute + self.relative * expected.norm())
    }
}

/// A float's place among the values of its type.
fn ordinal(value: f64, dtype: DType) -> i64 {
    let magnitude = Scalar::of(value.abs(), dtype).repeated()[0] & (u64::MAX >> (64 - 8 * dtype.size()));
    if value < 0.0 { -(magnitude as i64) } else { magnitude as i64 }
}

/// The elements of an array of any type, in row-major order.
pub fn scalars<T, R: Rank, S: Storage>(array: &Array<T, R, S>) -> Result<Vec<Scalar>> {
    array.to_bytes()?.chunks(array.dtype().size()).map(|bytes| Scalar::from_bytes(array.dtype(), bytes)).collect()
}

/// Fails, naming the first element that is too far off, unless two arrays on any devices agree.
pub fn compare<T, R: Rank>(
    actual: &Array<T, R, impl Storage>,
    expected: &Array<T, R, impl Storage>,
    tolerance: Tolerance,
) -> Result<()> {
    let (shape, dtype) = (expected.shape(), expected.dtype());
    ensure!(actual.shape() == shape, Shape, "the shape is {:?}, but {shape:?} was expected", actual.shape());
    ensure!(actual.dtype() == dtype, DType, "the type is {}, but {dtype} was expected", actual.dtype());
    let (actual, expected) = (actual.to_bytes()?, expected.to_bytes()?);
    let scalar = |bytes: &[u8]| Scalar::from_bytes(dtype, bytes).expect("each chunk is one element");
    let pairs = actual.chunks(dtype.size()).zip(expected.chunks(dtype.size())).enumerate();
    let mut wrong = pairs.filter(|(_, (a, b))| a != b && !tolerance.admits(scalar(a), scalar(b)));
    let Some((position, (a, b))) = wrong.next() else { return Ok(()) };
    let strides = crate::Layout::row_major(shape)?;
    let indices: Vec<_> = strides.axes().map(|(len, stride)| position / stride as usize % len).collect();
    let (a, b, others) = (scalar(a), scalar(b), wrong.count());
    Err(error!(
        Argument,
        "element {indices:?} of {shape:?} is {a:?}, but {b:?} was expected; {others} more are outside {tolerance:?}"
    ))
}

/// Runs `compute` on `device` and on the CPU, and [compares](compare) the results.
pub fn check_against_cpu<T, R: Rank>(
    device: Device,
    tolerance: Tolerance,
    compute: impl Fn(&Stream) -> Result<Array<T, R>>,
) -> Result<()> {
    compare(&compute(&device.stream())?, &compute(&Device::cpu().stream())?, tolerance)
}

/// GPU 0, or `None` if a test that needs one should be skipped.
///
/// # Panics
/// If there is none and the environment has `CUARRAY_REQUIRE_GPU=1`.
pub fn gpu() -> Option<Device> {
    Some(Device::best()).filter(Device::is_gpu)
}

/// What a GPU can do, or `None` for the CPU. Under `CUARRAY_IMITATE`, what the imitated card can.
pub fn specs(device: Device) -> Option<Specs> {
    device.context().map(|context| context.specs)
}

/// Runs `work` with this thread's expressions computed one step at a time on a GPU.
pub fn without_fusion<R>(work: impl FnOnce() -> R) -> R {
    with_fusion(Fusion::Off, work)
}

/// Runs `work` with this thread's expressions computed as they are on a GPU while their kernels are being compiled.
pub fn with_stand_ins<R>(work: impl FnOnce() -> R) -> R {
    with_fusion(Fusion::StandInsOnly, work)
}

fn with_fusion<R>(fusion: Fusion, work: impl FnOnce() -> R) -> R {
    let _restore = scopeguard::guard(FUSION_IN_A_TEST.replace(Some(fusion)), |before| FUSION_IN_A_TEST.set(before));
    work()
}

/// Compiles the kernels that would compute and sum an expression, for an architecture such as 90.
/// This needs NVRTC but no GPU, so it can check an [`Elementwise`](crate::kernel::Elementwise) function's source in CI.
pub fn compile_for(expression: DynExpr, architecture: u32) -> Result<()> {
    let term = &expression.term;
    ensure!(term.is_elementwise(), Argument, "compile_for: the expression is not elementwise");
    let mut job = Job::new(term.shape()?);
    job.lower("compile_for", term.stream("compile_for")?, [term])?;
    job.copy_bare_results();
    ensure!(job.fits_one_kernel(), Argument, "compile_for: the expression is too long for one kernel");

    // Stand-ins for the arrays, whose size suits any card.
    let (planner, shape) = (Planner::new(Card::T4, Device::cpu(), []), [1024]);
    let arrays = job.arrays.iter().map(|array| planner.array(&shape, array.dtype)).collect::<Result<Vec<_>>>()?;
    let (job, dtype) = (&job.over(&shape, &arrays), term.dtype()?);
    planner.compute(job, &[planner.array(&shape, dtype)?])?;
    let dense = &planner.array(&[1], dtype.sum())?;
    planner.apply(&Reduce { statistic: Statistic::Of(Reduction::Sum), job, axes: AxisSet(1), dense })?;
    let plan = planner.finish(None);
    let mut sources = plan.kernels().flat_map(|kernel| &kernel.source);
    sources.try_for_each(|source| load::compile(source, architecture).map(drop))
}
