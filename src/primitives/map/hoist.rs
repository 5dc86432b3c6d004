//! Takes the steps that would repeat their values, such as a function of a broadcast row, out of a job.

use rustc_hash::FxHashMap;

use super::{Function, Job, Step, Value};
use crate::Result;
use crate::base::layout::AxisSet;
use crate::base::operations::{Builtin, Cost};
use crate::primitives::Runner;
use crate::runtime::RawArray;

/// A value is stored only if it would be computed this often, so its temporary is small beside the job.
const MIN_REPEATS: usize = 8;

/// When a further pass is worth its while.
struct Threshold {
    positions: usize,
    /// Of the steps that it takes out. See [`weight`].
    weight: usize,
}

const ON_CPU: Threshold = Threshold { positions: 1 << 12, weight: 1 };
/// A launch costs as much as a million elements, and a few steps hide behind the loads.
const ON_GPU: Threshold = Threshold { positions: 1 << 22, weight: HEAVY };
const HEAVY: usize = 12;

/// Roughly in additions. A cast has none, or the copy of a stored value would be taken out for ever.
fn weight(step: &Step) -> usize {
    match step.function {
        Function::Builtin(Builtin::Cast { .. }) => 0,
        Function::Builtin(Builtin::Op(op, _)) if op.row().cost <= Cost::Light => 1,
        Function::Builtin(Builtin::Op(op, _)) if op.row().cost == Cost::Medium => 4,
        _ => HEAVY,
    }
}

impl Job<'_> {
    /// Computes the repeated values first, and has `finish` run a job that reads them. Its results may be bare arrays.
    pub fn hoisted(&self, runner: &(impl Runner + ?Sized), finish: &dyn Fn(&Job) -> Result<()>) -> Result<()> {
        let positions: usize = self.shape.iter().product();
        let threshold = if runner.card().is_some() { ON_GPU } else { ON_CPU };
        if positions < threshold.positions || self.steps.is_empty() || !self.fits_one_kernel() {
            return finish(self);
        }
        let distinct = |array: &&RawArray| Ok(array.viewed(array.layout.broadcast(self.shape)?.without_repeats()));
        let distinct = self.arrays.iter().map(distinct).collect::<Result<Vec<_>>>()?;
        let varying = self.varying_axes(&distinct);
        let repeats = |axes: AxisSet| axes.mask(self.shape).iter().product::<usize>() <= positions / MIN_REPEATS;

        // The last steps first, as they take the most with them.
        for axes in varying.iter().rev().copied().filter(|&axes| repeats(axes)) {
            let (shape, handed_on) = (axes.mask(self.shape), self.handed_on(&varying, axes));
            let early = self.extract(&shape, &handed_on, &|value| array_of(value, &distinct));
            if early.steps.iter().map(weight).sum::<usize>() < threshold.weight {
                continue;
            }
            let stored = handed_on.iter().map(|&value| runner.array(&shape, self.dtype(value)));
            let stored = stored.collect::<Result<Vec<_>>>()?;
            runner.compute(&early, &stored)?;
            let known = |value| match handed_on.iter().position(|&other| other == value) {
                Some(place) => Some(&stored[place]),
                None => array_of(value, &self.arrays).copied(),
            };
            return self.extract(self.shape, &self.results, &known).hoisted(runner, finish);
        }
        finish(self)
    }

    /// For each step, the axes along which its value changes.
    fn varying_axes(&self, distinct: &[RawArray]) -> Vec<AxisSet> {
        let mut varying: Vec<AxisSet> = Vec::new();
        for step in &self.steps {
            let of = |value: &Value| match *value {
                Value::Array(index) => {
                    (0..).zip(distinct[index].shape()).map(|(axis, &len)| u32::from(len > 1) << axis).sum()
                }
                Value::Scalar(_) => 0,
                Value::Step(index) => varying[index].0,
            };
            varying.push(AxisSet(step.arguments.iter().map(of).fold(0, |all, own| all | own)));
        }
        varying
    }

    /// The steps that vary along just `axes`, and are results or feed a step that varies along more.
    fn handed_on(&self, varying: &[AxisSet], axes: AxisSet) -> Vec<Value> {
        let others = self.steps.iter().zip(varying).filter(|(_, own)| **own != axes);
        let wanted: Vec<_> = others.flat_map(|(step, _)| &step.arguments).chain(&self.results).collect();
        let alike = (0..varying.len()).filter(|&step| varying[step] == axes).map(Value::Step);
        alike.filter(|value| wanted.contains(&value)).collect()
    }

    /// The part of a job that fits one kernel which computes one of its results.
    pub fn of_result(&self, number: usize) -> Job<'_> {
        self.of_values(&[self.results[number]])
    }

    /// The same for any of its values.
    pub fn of_values(&self, values: &[Value]) -> Job<'_> {
        self.extract(self.shape, values, &|value| array_of(value, &self.arrays).copied())
    }

    /// A job of just what `results` need. `stored` has every array, and the steps that are not to be computed.
    fn extract<'b>(&self, shape: &'b [usize], results: &[Value], stored: Stored<'_, 'b>) -> Job<'b> {
        let (mut job, mut copies) = (Job::new(shape), FxHashMap::default());
        job.results = results.iter().map(|&result| self.copy_into(&mut job, result, stored, &mut copies)).collect();
        job
    }

    /// The recursion is no deeper than the steps of one kernel.
    fn copy_into<'b>(
        &self,
        job: &mut Job<'b>,
        value: Value,
        stored: Stored<'_, 'b>,
        copies: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if let Some(&copy) = copies.get(&value) {
            return copy;
        }
        let copy = match (stored(value), value) {
            (Some(array), _) => {
                job.arrays.push(array);
                Value::Array(job.arrays.len() - 1)
            }
            (None, Value::Scalar(index)) => {
                job.scalars.push(self.scalars[index]);
                Value::Scalar(job.scalars.len() - 1)
            }
            (None, Value::Step(index)) => {
                let Step { function, arguments } = &self.steps[index];
                let arguments =
                    arguments.iter().map(|&argument| self.copy_into(job, argument, stored, copies)).collect();
                job.steps.push(Step { function: function.clone(), arguments });
                Value::Step(job.steps.len() - 1)
            }
            (None, Value::Array(_)) => unreachable!("every array is stored"),
        };
        copies.insert(value, copy);
        copy
    }
}

type Stored<'a, 'b> = &'a dyn Fn(Value) -> Option<&'b RawArray>;

fn array_of<A>(value: Value, arrays: &[A]) -> Option<&A> {
    if let Value::Array(index) = value { Some(&arrays[index]) } else { None }
}
