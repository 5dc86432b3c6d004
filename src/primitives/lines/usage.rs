//! What a job with reductions asks of a thread's registers.

use crate::base::operations::Cost;
use crate::launch::declare::Mode;
use crate::primitives::kernels::lines::Dealing;
use crate::primitives::map::{Job, Step, Value};

/// A thread's registers are capped at one of these, each of which lets another block onto a multiprocessor.
const REGISTER_CAPS: [usize; 3] = [64, 80, 96];
/// What a thread of the largest block can have.
const MAX_REGISTERS: usize = 128;

/// Tells which of a job's values differ along a line.
pub struct Varying {
    outputs: usize,
    modes: u64,
    steps: Vec<bool>,
}

impl Varying {
    pub fn new(job: &Job, modes: u64) -> Self {
        let mut varying = Varying { outputs: job.results.len(), modes, steps: Vec::new() };
        for step in &job.steps {
            let varies = step.function.fold().is_none() && step.arguments.iter().any(|&value| varying.has(value));
            varying.steps.push(varies);
        }
        varying
    }

    pub fn has(&self, value: Value) -> bool {
        match value {
            Value::Array(index) => !Mode::Constant.is_of(self.outputs + index, self.modes),
            Value::Scalar(_) => false,
            Value::Step(index) => self.steps[index],
        }
    }
}

pub fn last_reduction(job: &Job) -> usize {
    job.steps.iter().rposition(|step| step.function.fold().is_some()).unwrap_or(0)
}

/// The sizes are for each element of a line, and at least one.
pub struct Usage {
    /// Of the arrays that differ between lines, and so come from memory.
    pub streamed_bytes: usize,
    /// Of the values that are held at one time: as they are loaded, or while a reduction is merged.
    pub peak_bytes: usize,
    /// The steps that are repeated for each element.
    pub unrolled: usize,
    /// Whether some of those need many registers of their own.
    has_heavy_steps: bool,
    /// A bit for each array that is read only after the last reduction, as it is in the caches.
    pub late: u32,
}

impl Usage {
    pub fn new(job: &Job, modes: u64, is_streamed: impl Fn(usize) -> bool) -> Self {
        let (varying, last) = (Varying::new(job, modes), last_reduction(job));
        let is_read = |value: &Value, steps: &[Step]| steps.iter().any(|step| step.arguments.contains(value));
        let bytes = |values: &mut dyn Iterator<Item = Value>| -> usize {
            values.filter(|&value| varying.has(value)).map(|value| job.dtype(value).size()).sum()
        };
        let is_late = |&array: &usize| {
            varying.has(Value::Array(array))
                && !is_streamed(array)
                && !is_read(&Value::Array(array), &job.steps[..=last])
        };
        let (late, early): (Vec<_>, Vec<_>) = (0..job.arrays.len()).partition(is_late);
        let held_past = |step: usize| {
            let arrays = early.iter().chain(late.iter().filter(|_| step == last)).copied().map(Value::Array);
            let is_needed = |value: &Value| is_read(value, &job.steps[step + 1..]) || job.results.contains(value);
            bytes(&mut arrays.chain((0..step).map(Value::Step)).filter(is_needed))
        };
        let reductions = (0..job.steps.len()).filter(|&step| job.steps[step].function.fold().is_some());
        let mut unrolled = job.steps.iter().zip(&varying.steps).filter(|(_, varies)| **varies);
        let loaded = early.iter().copied();
        Usage {
            streamed_bytes: bytes(&mut loaded.clone().filter(|&array| is_streamed(array)).map(Value::Array)).max(1),
            peak_bytes: reductions.map(held_past).fold(bytes(&mut loaded.map(Value::Array)).max(1), usize::max),
            unrolled: unrolled.clone().count().max(1),
            has_heavy_steps: unrolled.any(|(step, _)| !step.function.costs_at_most(Cost::Medium)),
            late: late.iter().map(|array| 1 << array).sum(),
        }
    }

    /// The cap for a thread with so many `elements` in packs. Left alone, the compiler takes so many registers that too
    /// few teams fit a multiprocessor.
    pub fn registers(&self, elements: usize, dealing: Dealing) -> usize {
        // The rest are for addresses and partial results.
        let needed = match dealing {
            Dealing::Aligned => self.peak_bytes * elements / 4 + 16,
            Dealing::Peeled | Dealing::Interleaved => self.peak_bytes * (elements + 1) / 4 + 22,
        };
        REGISTER_CAPS.into_iter().find(|&cap| cap >= needed && !self.has_heavy_steps).unwrap_or(MAX_REGISTERS)
    }
}
