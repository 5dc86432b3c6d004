//! Hands a large reduction of short lines to the kernel in which each thread has whole ones.

use std::sync::Arc;

use super::Statistic;
use crate::base::layout::AxisSet;
use crate::launch::Planner;
use crate::primitives::Runner;
use crate::primitives::lines::Lines;
use crate::primitives::map::{Fold, Function, Job, Step, Value};
use crate::runtime::RawArray;
use crate::{Layout, Result};

/// The elements from which short lines repay a kernel that is compiled for their length.
const MIN_COMPILED: usize = 1 << 20;

/// `None` unless the job is large, and each thread can have whole lines.
pub fn in_short_lines(
    planner: &Planner,
    statistics: &[Statistic],
    job: &Job,
    axes: AxisSet,
    dense: &[RawArray],
) -> Option<Result<()>> {
    (job.shape.iter().product::<usize>() >= MIN_COMPILED).then_some(())?;
    let (mut reducing, kept) = (job.clone(), Layout::row_major(&axes.complement().mask(job.shape)).ok()?);
    for (result, statistic) in reducing.results.iter_mut().zip(statistics) {
        let &Statistic::Of(reduction) = statistic else { return None };
        let fold = Fold { reduction, axes, dtype: job.dtype(*result), shape: job.shape.into() };
        reducing.steps.push(Step { function: Function::Reduce(Arc::new(fold)), arguments: [*result][..].into() });
        *result = Value::Step(reducing.steps.len() - 1);
    }
    let with_kept_axes = |dense: &RawArray| Some(dense.viewed(dense.layout.reshape(kept.shape()).ok()?));
    let outputs = dense.iter().map(with_kept_axes).collect::<Option<Vec<_>>>()?;
    Lines::if_short(&planner.card, &reducing, &outputs).map(|lines| planner.apply(&lines))
}
