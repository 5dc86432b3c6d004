//! What primitives are given to: a stream, which runs them, or a planner, which adds them to its plan.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;

use super::map::{Job, Map, Value};
use super::{Planned, Primitive};
use crate::base::error::ensure;
use crate::base::layout::Lattice;
use crate::launch::{Card, Formula, Planner};
use crate::runtime::{Access, DeviceCheck, RawArray, capture};
use crate::{DType, Device, ErrorKind, Layout, Result, Scalar, Stream};

/// Adds some launches to a plan.
pub type Planning<'a> = &'a dyn Fn(&Planner) -> Result<()>;

pub trait Runner {
    fn device(&self) -> Device;
    /// `None` for a planner.
    fn as_stream(&self) -> Option<&Stream>;
    /// `None` on the CPU.
    fn card(&self) -> Option<Card>;
    /// A row-major array with arbitrary contents.
    fn array(&self, shape: &[usize], dtype: DType) -> Result<RawArray>;
    fn apply(&self, primitive: &dyn Planned) -> Result<()>;
    /// Work that only a GPU has, such as a kernel between a library's calls.
    fn plan(&self, accesses: &[Access], checks: &[Arc<DeviceCheck>], plan: Planning) -> Result<()>;

    /// A function of some scalars, which in a cached plan follows their values.
    fn derived_scalar(&self, inputs: Vec<Scalar>, formula: Formula) -> Scalar {
        formula(&inputs)
    }

    /// Applies a primitive that NVRTC must compile, or returns `false` if there is no NVRTC.
    fn try_fused(&self, primitive: &dyn Planned) -> Result<bool> {
        match self.apply(primitive) {
            Err(error) if error.kind() == ErrorKind::Unavailable => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// A [`Map`] of a job that may be empty, or have bare results.
    fn compute(&self, job: &Job, outputs: &[RawArray]) -> Result<()> {
        if job.shape.contains(&0) {
            return self.device().check_health();
        }
        if self.as_stream().is_some() {
            capture::note(|digest| job.scalars.iter().for_each(|scalar| scalar.bytes().hash(digest)));
        }
        job.hoisted(self, &|job| {
            if job.results.iter().all(|result| matches!(result, Value::Step(_))) {
                return self.apply(&Map { job, outputs });
            }
            let mut job = job.clone();
            job.copy_bare_results();
            self.apply(&Map { job: &job, outputs })
        })
    }

    /// Copies or casts between arrays of one shape that do not overlap.
    fn copy(&self, to: &RawArray, from: &RawArray) -> Result<()> {
        self.compute(&Job::of(from).cast(to.dtype), std::slice::from_ref(to))
    }

    fn fill(&self, to: &RawArray, value: f64) -> Result<()> {
        self.compute(&Job::fill(to.shape(), Scalar::of(value, to.dtype)), std::slice::from_ref(to))
    }

    /// A new row-major array of the same values.
    fn copied(&self, from: &RawArray, dtype: DType) -> Result<RawArray> {
        let copy = self.array(from.shape(), dtype)?;
        self.copy(&copy, from).map(|()| copy)
    }

    /// A dense copy whose axes lie in memory in the same order as `model`'s.
    fn copied_in_order(&self, from: &RawArray, model: &Layout) -> Result<RawArray> {
        let mut order: Vec<usize> = (0..model.rank()).collect();
        let mut back = order.clone();
        order.sort_by_key(|&axis| Reverse(model.strides()[axis].unsigned_abs()));
        back.sort_by_key(|&place| order[place]);
        self.copied(&from.permuted(&order)?, from.dtype)?.permuted(&back)
    }

    /// A row-major copy that repeats what the array repeats, without storing it twice.
    fn compacted(&self, from: &RawArray, dtype: DType) -> Result<RawArray> {
        self.copied(&from.viewed(from.layout.without_repeats()), dtype)?.broadcast(from.shape())
    }

    /// The array itself if it is contiguous, or else a copy that is.
    fn contiguous(&self, array: &RawArray) -> Result<RawArray> {
        if array.layout.is_contiguous() { Ok(array.clone()) } else { self.copied(array, array.dtype) }
    }

    /// A copy of an input, if it may share memory with the output.
    fn apart_from(&self, input: RawArray, output: &RawArray) -> Result<RawArray> {
        if input.footprint().may_overlap(&output.footprint()) { self.compacted(&input, input.dtype) } else { Ok(input) }
    }

    /// Foreign code may leave any byte in a `bool`, which Rust must never see. A copy makes each 0 or 1.
    fn with_valid_values(&self, array: &RawArray) -> Result<RawArray> {
        if array.dtype == DType::Bool { self.copied(array, array.dtype) } else { Ok(array.clone()) }
    }

    /// Has `write` fill a contiguous array, which is `to` itself if that is contiguous.
    fn write_dense(&self, to: &RawArray, write: &mut dyn FnMut(&RawArray) -> Result<()>) -> Result<()> {
        if to.layout.is_empty() {
            return Ok(());
        }
        if to.layout.is_contiguous() {
            return write(to);
        }
        let dense = self.array(to.shape(), to.dtype)?;
        write(&dense).and_then(|()| self.copy(to, &dense))
    }
}

impl Runner for Stream {
    fn device(&self) -> Device {
        Stream::device(self)
    }

    fn as_stream(&self) -> Option<&Stream> {
        Some(self)
    }

    fn card(&self) -> Option<Card> {
        self.queue().map(|queue| Card::of(queue.context))
    }

    fn array(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        RawArray::new(self, shape, dtype)
    }

    fn apply(&self, primitive: &dyn Planned) -> Result<()> {
        primitive.perform(self)
    }

    fn plan(&self, accesses: &[Access], checks: &[Arc<DeviceCheck>], plan: Planning) -> Result<()> {
        Stream::plan(self, accesses, checks, plan)
    }
}

impl Runner for Planner {
    fn device(&self) -> Device {
        self.device
    }

    fn as_stream(&self) -> Option<&Stream> {
        None
    }

    fn card(&self) -> Option<Card> {
        Some(self.card)
    }

    fn array(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        self.temporary(shape, dtype)
    }

    fn apply(&self, primitive: &dyn Planned) -> Result<()> {
        primitive.plan(self)
    }

    fn plan(&self, _: &[Access], _: &[Arc<DeviceCheck>], plan: Planning) -> Result<()> {
        plan(self)
    }

    fn derived_scalar(&self, inputs: Vec<Scalar>, formula: Formula) -> Scalar {
        self.derive(inputs, formula)
    }
}

#[inline]
pub fn check_device(what: &str, array: &RawArray, runner: &(impl Runner + ?Sized)) -> Result<()> {
    let (ours, theirs) = (runner.device(), array.buffer.device);
    ensure!(
        ours == theirs,
        DeviceMismatch,
        "{what}: the work runs on {ours}, but an array is on {theirs}; to_device moves it"
    );
    Ok(())
}

pub fn check_writable(what: &str, array: &RawArray, runner: &(impl Runner + ?Sized)) -> Result<()> {
    let layout = &array.layout;
    ensure!(!array.buffer.is_read_only(), Argument, "{what}: the destination is read-only");
    ensure!(!layout.may_overlap_itself(), Shape, "{what}: the destination, of {layout:?}, repeats elements");
    check_device(what, array, runner)
}

#[inline]
pub fn check_type(what: &str, found: DType, expected: DType) -> Result<()> {
    ensure!(found == expected, DType, "{what}: {found} was given where {expected} is needed; cast it");
    Ok(())
}
