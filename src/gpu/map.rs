//! Elementwise jobs: one step runs a prebuilt kernel, several run one that is compiled for them.

use std::slice::from_ref;

use super::catalog::{Family, Prebuilt};
use super::launch::{Launches, MAX_POSITIONS};
use super::map_plan::{Plan, Widths};
use super::source::ANY_RANK;
use super::{context, fused, prebuilt};
use crate::layout::{Track, Walk};
use crate::ops::program::{Function, Job, Value};
use crate::ops::split::MAX_STEPS;
use crate::ops::table::Builtin;
use crate::runtime::RawArray;
use crate::{ErrorKind, Result, Stream};

/// From here on, a prebuilt kernel's detour costs more than a compilation is worth saving.
const LARGE_BYTES: usize = 4 << 20;
/// And from here on, even its generality does.
const HUGE_BYTES: usize = 32 << 20;

pub fn map(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
    let in_parts = |max_steps| job.run_in_parts(stream, outputs, max_steps, |part, outputs| map(stream, part, outputs));
    match (&job.steps[..], outputs) {
        ([step], [output]) if let Function::Builtin(builtin) = step.function => {
            one_step(stream, job, builtin.canonical(), output)
        }
        ([_], [_]) => compiled(stream, job, outputs),
        _ if !fused::is_enabled() => in_parts(1),
        _ if !job.fits_one_kernel() => in_parts(MAX_STEPS),
        _ => or_without_nvrtc(compiled(stream, job, outputs), || in_parts(1)),
    }
}

#[inline]
pub fn or_without_nvrtc(outcome: Result<()>, otherwise: impl FnOnce() -> Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Unavailable => otherwise(),
        other => other,
    }
}

fn one_step(stream: &Stream, job: &Job, function: Builtin, output: &RawArray) -> Result<()> {
    let (family, arguments) = (Family::of(function), &job.steps[0].arguments[..]);
    let array = |value: &Value| if let Value::Array(index) = *value { Some(job.arrays[index]) } else { None };
    let scalar = |value: &Value| if let Value::Scalar(index) = *value { Some(job.scalars[index]) } else { None };
    let inputs = arguments.iter().map(|value| array(value).map_or(Track::NONE, |array| array.track_in(job.shape)));
    let mut walk = Walk::new(job.shape, [output.track()].into_iter().chain(inputs));
    let mut widths = Widths::from_elem(output.dtype.size(), 1);
    arguments.iter().for_each(|value| widths.push(job.dtype(*value).size()));

    let (mut launches, mut transposed, mut is_worth_compiling) = (Launches::default(), None, false);
    walk.order_by(|axis| axis.strides[0]);
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        let plan = Plan::new(walk, &widths, 1, |operand| array(&arguments[operand - 1]).is_none());
        let lacks_tiles = plan.staged().is_some() && !family.has_tiles();
        is_worth_compiling |= output.bytes() >= LARGE_BYTES
            && (lacks_tiles || plan.scatters() || (output.bytes() >= HUGE_BYTES && plan.is_intricate(walk)));
        if lacks_tiles {
            transposed = plan.staged();
            return Ok(());
        }
        plan.begin(&mut launches, prebuilt::function(context(stream), Prebuilt::Map(plan.pattern, family))?, walk)?;
        launches
            .settings(plan.modes(), function.code() as u32, arguments.iter().map(scalar))
            .walk_of_rank(walk, ANY_RANK);
        Ok(())
    })?;
    let mut with_prebuilt = || {
        let Some(Value::Array(index)) = transposed.map(|operand| arguments[operand - 1]) else {
            // SAFETY: the parameters are those of the pattern for this family, over these operands.
            return unsafe { launches.submit(stream, &job.accesses(from_ref(output)), &[]) };
        };
        let distinct = job.arrays[index].viewed(job.arrays[index].layout.broadcast(job.shape)?.without_repeats());
        let copy = stream.copied_in_order(&distinct, &output.layout)?;
        let arrays = job.arrays.iter().enumerate().map(|(other, &array)| if other == index { &copy } else { array });
        one_step(stream, &job.over(job.shape, arrays), function, output)
    };
    if is_worth_compiling && fused::is_enabled() {
        return or_without_nvrtc(compiled(stream, job, from_ref(output)), with_prebuilt);
    }
    with_prebuilt()
}

fn compiled(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
    let mut walk = Walk::new(job.shape, outputs.iter().map(RawArray::track).chain(job.tracks()));
    let (mut launches, mut widths) = (Launches::default(), Widths::new());
    outputs.iter().chain(job.arrays.iter().copied()).for_each(|array| widths.push(array.dtype.size()));
    walk.order_by(|axis| axis.strides[0]);
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        let (plan, rank) = (Plan::new(walk, &widths, outputs.len(), |_| false).compiled(), walk.axes.len().max(1));
        plan.begin(&mut launches, fused::function(context(stream), job, plan.pattern, plan.modes(), rank)?, walk)?;
        launches.settings(plan.modes(), 0, job.scalars.iter().copied().map(Some)).walk_of_rank(walk, rank);
        Ok(())
    })?;
    // SAFETY: the parameters are those of the pattern for the job's body, over these operands.
    unsafe { launches.submit(stream, &job.accesses(outputs), &[]) }
}
