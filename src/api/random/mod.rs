//! Random numbers.

mod choice;
mod curand;
mod distributions;

use std::hash::Hash;
use std::ops::{Bound, Range, RangeBounds};
use std::slice::from_ref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use choice::Replacement;
pub use curand::{Curand, CurandKind};

use crate::base::error::ensure;
use crate::expression::Term;
use crate::expression::cache::{self, Call, Operands};
use crate::primitives::random::{Distribution, Sampling};
use crate::primitives::{Runner, check_writable};
use crate::runtime::{RawArray, capture};
use crate::{Array, Element, Float, Integer, Rank, Result, StorageMut};

/// A seeded Philox4x32-10 generator, for any device and stream.
///
/// A seed gives the same uniform, integer and Bernoulli samples on the CPU and on every GPU, whatever the
/// layout, and the same normals to rounding. Each replay of a graph advances the generator as the captured
/// calls would. It is not for cryptography.
///
/// ```
/// use cuarray::prelude::*;
///
/// let mut here = CuVector::<f32>::zeros(&Device::best().stream(), 100)?;
/// let mut there = CuVector::<f32>::zeros(&Device::cpu().stream(), 100)?;
/// Rng::new(7).fill_uniform(&mut here, -1.0..1.0)?;
/// Rng::new(7).fill_uniform(&mut there, -1.0..1.0)?;
/// assert_eq!(here.to_vec()?, there.to_vec()?);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "default_rng")]
pub struct Rng {
    key: u64,
    /// The next counter; shared with the graphs that draw from this generator.
    position: Arc<AtomicU64>,
}

/// A clone gives the same samples as the original would, and advances on its own.
impl Clone for Rng {
    fn clone(&self) -> Rng {
        Rng { key: self.key, position: Arc::new(capture::position_after_capture(&self.position).into()) }
    }
}

/// `Rng::from_rng(&mut rand::rng())` seeds from any of `rand`'s generators.
impl rand_core::SeedableRng for Rng {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Rng {
        Rng::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Rng {
        Rng::new(seed)
    }
}

impl Rng {
    /// A generator at the start of a seed's sequence.
    pub fn new(seed: u64) -> Rng {
        Rng { key: seed, position: Arc::default() }
    }

    /// Fills an array with samples of a range. They are rounded down, so each value has the chance of the gap above it.
    /// An error if the range is empty or infinite.
    pub fn fill_uniform<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        range: Range<T>,
    ) -> Result<()> {
        let (low, high) = (range.start.cast::<f64>(), range.end.cast::<f64>());
        let is_valid = low < high && low.is_finite() && high.is_finite();
        ensure!(is_valid, Argument, "fill_uniform: {low}..{high} is empty or infinite");
        let span = |scale: f64| crate::Scalar::of(high / scale - low / scale, T::DTYPE.wide()).to::<f64>();
        let doubles = span(1.0).is_infinite();
        let scale = if doubles { 2.0 } else { 1.0 };
        self.fill(array, Distribution::Uniform { start: low / scale, span: span(scale), doubles })
    }

    /// Fills an array with integers from a range, such as `1..=6` or `..`. An error if it is empty.
    pub fn fill_integers<T: Integer, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        range: impl RangeBounds<T>,
    ) -> Result<()> {
        let exact = |x: T| if T::DTYPE.is_signed() { x.cast::<i64>().into() } else { i128::from(x.cast::<u64>()) };
        let inclusive = |bound: Bound<&T>, inward: i128, farthest: f64| match bound {
            Bound::Included(&x) => exact(x),
            Bound::Excluded(&x) => exact(x) + inward,
            Bound::Unbounded => exact(T::from_f64(farthest)),
        };
        let (low, high) = (inclusive(range.start_bound(), 1, f64::MIN), inclusive(range.end_bound(), -1, f64::MAX));
        ensure!(low <= high, Argument, "fill_integers: {low}..={high} is empty");
        self.fill(array, Distribution::Integers { low: low as u64, span: (high - low + 1) as u64 })
    }

    /// Fills an array with normal samples. An error if a parameter is not finite, or the deviation is negative.
    pub fn fill_normal<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        mean: T,
        deviation: T,
    ) -> Result<()> {
        let (mean, deviation) = check_normal("fill_normal", mean, deviation)?;
        self.fill(array, Distribution::Normal { mean, deviation, exponentiates: false })
    }

    /// Fills an array with the exponentials of normal samples.
    /// The parameters and the errors are those of [`fill_normal`](Self::fill_normal).
    pub fn fill_log_normal<T: Float, R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<T, R, S>,
        mean: T,
        deviation: T,
    ) -> Result<()> {
        let (mean, deviation) = check_normal("fill_log_normal", mean, deviation)?;
        self.fill(array, Distribution::Normal { mean, deviation, exponentiates: true })
    }

    /// Fills an array with `true` at a probability, which is rounded to a multiple of 2⁻³².
    /// An error unless it is from 0 to 1.
    pub fn fill_bernoulli<R: Rank, S: StorageMut>(
        &mut self,
        array: &mut Array<bool, R, S>,
        probability: f64,
    ) -> Result<()> {
        ensure!((0.0..=1.0).contains(&probability), Argument, "fill_bernoulli: {probability} is not a probability");
        let threshold = (probability * 2f64.powi(32)).round() as u64;
        self.fill(array, Distribution::Bernoulli { threshold })
    }

    fn fill<T, R>(&mut self, array: &Array<T, R, impl StorageMut>, distribution: Distribution) -> Result<()> {
        let (stream, array) = (array.stream(), array.raw());
        check_writable("Rng", &array, stream)?;
        if array.layout.is_empty() {
            return Ok(());
        }
        let (key, counters) = (self.key, array.layout.len().div_ceil(distribution.per_counter(array.dtype)));
        let (first, base) = capture::reserve_counters(stream, &self.position, counters as u64)?;
        let routine = |runner: &dyn Runner, terms: &[&Term]| {
            let &Term::Scalar(first) = terms[0] else { unreachable!("a scalar stays one") };
            let mut draw =
                |out: &RawArray| runner.apply(&Sampling { distribution, key, first, base: base.as_ref(), out });
            let is_direct = runner.card().is_some() && distribution.fills_views();
            if is_direct { draw(&array) } else { runner.write_dense(&array, &mut draw) }.map(|()| None)
        };
        let (call, terms) = (Call::Sample { key, distribution: distribution.bits() }, [&Term::Scalar(first.into())]);
        if base.is_some() {
            // A cached plan has no slot for a graph's base.
            capture::note(|digest| (call, first).hash(digest));
            return routine(stream, &terms).map(drop);
        }
        let operands = Operands { terms: &terms, outputs: from_ref(&array), ..Operands::default() };
        cache::run(stream, call, operands, &routine, &mut None)
    }
}

fn check_normal<T: Element>(what: &str, mean: T, deviation: T) -> Result<(f64, f64)> {
    let (mean, deviation) = (mean.cast::<f64>(), deviation.cast::<f64>());
    let is_valid = mean.is_finite() && deviation.is_finite() && deviation >= 0.0;
    ensure!(is_valid, Argument, "{what}: there is no distribution with mean {mean} and deviation {deviation}");
    Ok((mean, deviation))
}
