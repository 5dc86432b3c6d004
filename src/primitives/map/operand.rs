//! Jobs as the operands of other primitives, which compile them into their kernels or else have them stored.

use std::slice::from_ref;

use super::{Function, Job, Value};
use crate::Result;
use crate::launch::Card;
use crate::launch::declare::USUAL_RANK;
use crate::primitives::Runner;
use crate::runtime::RawArray;

/// A smaller array is copied for a prebuilt kernel, as compiling for each layout would cost more than it saves.
const LARGE: usize = 1 << 20;

impl<'a> Job<'a> {
    /// The arrays' own values.
    pub fn of_all(shape: &'a [usize], arrays: impl IntoIterator<Item = &'a RawArray>) -> Self {
        let arrays: Vec<_> = arrays.into_iter().collect();
        Job { results: (0..arrays.len()).map(Value::Array).collect(), arrays, ..Job::new(shape) }
    }

    /// Whether the results are just the arrays, in their order.
    pub fn is_bare(&self) -> bool {
        self.results.iter().copied().eq((0..self.arrays.len()).map(Value::Array))
    }

    pub fn can_be_compiled(&self, card: &Card) -> bool {
        card.fuses && self.fits_one_kernel() && !self.arrays.is_empty()
    }

    /// Whether a stand-in is being planned that can do without NVRTC for this job. A user's function never can, and
    /// further axes than the prebuilt kernels have would take a launch for each of their positions.
    pub fn is_stood_in(&self, card: &Card) -> bool {
        card.stands_in
            && self.shape.iter().filter(|&&len| len > 1).count() <= USUAL_RANK
            && !self.steps.iter().any(|step| matches!(step.function, Function::Custom(_)))
    }

    /// For a job that no prebuilt kernel takes as it is.
    pub fn is_worth_compiling(&self, card: &Card) -> bool {
        self.can_be_compiled(card) && (!self.steps.is_empty() || self.shape.iter().product::<usize>() >= LARGE)
    }

    /// Each result in a contiguous array of the job's shape, which on a GPU starts with a whole pack. A bare result
    /// that is such an array is not copied.
    pub fn stored(&self, runner: &dyn Runner) -> Result<Vec<RawArray>> {
        let is_dense = |array: &RawArray| {
            let is_aligned = runner.card().is_none() || array.address().is_multiple_of(16);
            array.shape() == self.shape && array.layout.is_contiguous() && is_aligned
        };
        let new = |&result: &Value| runner.array(self.shape, self.dtype(result));
        if !self.fits_one_kernel() {
            let all = self.results.iter().map(new).collect::<Result<Vec<_>>>()?;
            return runner.compute(self, &all).map(|()| all);
        }
        let store = |(number, result): (usize, &Value)| match *result {
            Value::Array(index) if is_dense(self.arrays[index]) => Ok(self.arrays[index].clone()),
            _ => new(result).and_then(|own| runner.compute(&self.of_result(number), from_ref(&own)).map(|()| own)),
        };
        self.results.iter().enumerate().map(store).collect()
    }
}
