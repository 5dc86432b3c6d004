//! Running a job in several parts, with temporaries between them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Job, Step, Value};
use crate::Result;
use crate::base::layout::AxisSet;
use crate::primitives::Runner;
use crate::runtime::RawArray;

/// The most steps in one kernel, which bounds its compile time.
pub const MAX_STEPS: usize = 96;
/// These keep a kernel's parameters within 4 KiB.
const MAX_ARRAYS: usize = 19;
const MAX_SCALARS: usize = 48;

impl Job<'_> {
    pub fn fits_one_kernel(&self) -> bool {
        self.steps.len() <= MAX_STEPS
            && self.arrays.len() + self.results.len() <= MAX_ARRAYS
            && self.scalars.len() <= MAX_SCALARS
    }

    /// Computes the results into `outputs`, in jobs that fit one kernel and have at most `max_steps` steps.
    /// An output may coincide with an input.
    pub fn run_in_parts(&self, runner: &dyn Runner, outputs: &[RawArray], max_steps: usize) -> Result<()> {
        let mut splitter = Splitter::new(self);
        // One result is the last step, by which time every input has been read.
        let ends_in_place = self.results[..] == [Value::Step(self.steps.len() - 1)];
        let mut first = 0;
        while first < self.steps.len() {
            let range = first..splitter.end_of_part(first, max_steps);
            first = range.end;
            let is_final = ends_in_place && first == self.steps.len();
            let (part, arrays, live) = splitter.part(range.clone())?;
            // Temporaries leave out the axes along which nothing varies.
            let varies = |axis: &usize| is_final || arrays.iter().any(|array| array.shape()[*axis] > 1);
            let shape = AxisSet((0..self.shape.len()).filter(varies).map(|axis| 1 << axis).sum()).mask(self.shape);
            let part = part.over(&shape, &arrays);
            if is_final {
                return runner.compute(&part, outputs);
            }
            let temporaries = part.results.iter().map(|&result| runner.array(&shape, part.dtype(result)));
            let temporaries = temporaries.collect::<Result<Vec<_>>>()?;
            runner.compute(&part, &temporaries)?;
            splitter.stored.extend(live.into_iter().zip(temporaries));
            splitter.release(range);
        }
        for (&result, output) in self.results.iter().zip(outputs) {
            let copy = Job { shape: self.shape, ..Job::of(splitter.array(result)) }.cast(output.dtype);
            runner.compute(&copy, std::slice::from_ref(output))?;
        }
        Ok(())
    }
}

struct Splitter<'a, 'arrays> {
    job: &'a Job<'arrays>,
    /// For each step, the last step that reads it; past the end for a result.
    last_use: Vec<usize>,
    stored: FxHashMap<usize, RawArray>,
}

impl<'a, 'arrays> Splitter<'a, 'arrays> {
    fn new(job: &'a Job<'arrays>) -> Self {
        let mut last_use = vec![0; job.steps.len()];
        let readers = job.steps.iter().map(|step| &step.arguments[..]).chain([&job.results[..]]);
        for (reader, values) in readers.enumerate() {
            for value in values {
                if let Value::Step(step) = *value {
                    last_use[step] = reader;
                }
            }
        }
        Splitter { job, last_use, stored: FxHashMap::default() }
    }

    fn array(&self, value: Value) -> &RawArray {
        match value {
            Value::Array(index) => self.job.arrays[index],
            Value::Step(index) => &self.stored[&index],
            Value::Scalar(_) => unreachable!("scalars are never stored"),
        }
    }

    fn end_of_part(&self, first: usize, max_steps: usize) -> usize {
        let mut outside = Vec::new();
        for end in first + 1..=self.job.steps.len().min(first + max_steps) {
            for &value in &self.job.steps[end - 1].arguments {
                if !matches!(value, Value::Step(step) if step >= first) && !outside.contains(&value) {
                    outside.push(value);
                }
            }
            let scalars = outside.iter().filter(|value| matches!(value, Value::Scalar(_))).count();
            let live = (first..end).filter(|&step| self.last_use[step] >= end).count();
            if end > first + 1 && (scalars > MAX_SCALARS || outside.len() - scalars + live > MAX_ARRAYS) {
                return end - 1;
            }
        }
        self.job.steps.len().min(first + max_steps)
    }

    /// The job for some steps; its arrays, with repeated axes cut to length one; and the steps that are its results.
    fn part(&self, range: Range<usize>) -> Result<(Job<'static>, Vec<RawArray>, Vec<usize>)> {
        let (mut part, mut arrays) = (Job::new(&[]), Vec::new());
        let mut renamed = FxHashMap::default();
        for step in &self.job.steps[range.clone()] {
            let arguments = step.arguments.iter().map(|&value| match value {
                Value::Step(index) if index >= range.start => Value::Step(index - range.start),
                _ => *renamed.entry(value).or_insert_with(|| {
                    if let Value::Scalar(index) = value {
                        part.scalars.push(self.job.scalars[index]);
                        return Value::Scalar(part.scalars.len() - 1);
                    }
                    arrays.push(self.array(value));
                    Value::Array(arrays.len() - 1)
                }),
            });
            let step = Step { function: step.function.clone(), arguments: arguments.collect() };
            part.steps.push(step);
        }
        let distinct = |array: &RawArray| Ok(array.viewed(array.layout.broadcast(self.job.shape)?.without_repeats()));
        let live: Vec<_> = range.clone().filter(|&step| self.last_use[step] >= range.end).collect();
        part.results = live.iter().map(|step| Value::Step(step - range.start)).collect();
        Ok((part, arrays.into_iter().map(distinct).collect::<Result<_>>()?, live))
    }

    /// Frees the temporaries that these steps were the last to read.
    fn release(&mut self, range: Range<usize>) {
        for value in self.job.steps[range.clone()].iter().flat_map(|step| &step.arguments) {
            if let Value::Step(step) = *value
                && self.last_use[step] < range.end
            {
                self.stored.remove(&step);
            }
        }
    }
}
