//! Means, variances and norms of narrow integers, from exact sums. Arithmetic in `f64` would not keep up with memory.

use super::Statistic;
use crate::base::operations::Builtin;
use crate::base::reductions::Reducer;
use crate::primitives::map::{Function, Job, Value};

/// The squares of so many 16-bit elements still have a sum that fits 64 bits.
pub const MAX_LENGTH: usize = u32::MAX as usize;

/// The job without the casts that exact sums of `length` elements make needless; `None` if it has none of those.
pub fn without_casts<'a>(job: &'a Job, statistics: &[Statistic], length: usize) -> Option<Job<'a>> {
    let before_cast = |result: Value, statistic: Statistic| {
        let (Value::Step(step), Statistic::Of(reduction)) = (result, statistic) else { return None };
        let Function::Builtin(Builtin::Cast { from, to }) = job.steps[step].function else { return None };
        let is_summed = reduction.reducer(from) == Reducer::PowerSums && to == from.mean() && length <= MAX_LENGTH;
        is_summed.then(|| job.steps[step].arguments[0]).filter(|value| !matches!(value, Value::Scalar(_)))
    };
    let each = || job.results.iter().zip(statistics).map(|(&result, &statistic)| before_cast(result, statistic));
    each().flatten().next()?;
    Some(job.of_values(&Vec::from_iter(each().zip(&job.results).map(|(narrow, &result)| narrow.unwrap_or(result)))))
}
