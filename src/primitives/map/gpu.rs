//! Chooses the code for an elementwise job.
//!
//! One step runs a prebuilt kernel. Several steps, or a user's function, run one that NVRTC compiles for them; so does
//! a large step that the prebuilt kernel serves badly, or one of many axes. A job that is too long for one kernel runs in
//! parts. A card that does not fuse takes one step at a time, and so does a stand-in.

use super::arrangement::{Arrangement, Code};
use super::bricks::InBricks;
use super::split::MAX_STEPS;
use super::{Function, Job, Value};
use crate::Result;
use crate::base::layout::{Track, Walk};
use crate::base::operations::Builtin;
use crate::launch::declare::USUAL_RANK;
use crate::launch::fields::{Pack, Settings};
use crate::launch::{MAX_POSITIONS, Planner};
use crate::primitives::Runner;
use crate::primitives::kernels::map::Group;
use crate::runtime::RawArray;

/// From here on, a prebuilt kernel's detour costs more than a compilation is worth saving.
const LARGE_BYTES: usize = 4 << 20;
const LARGE_POSITIONS: usize = 1 << 20;
/// Single steps take a large job in slabs of at least this many positions, which hides the cost of their launches.
const MIN_SLAB: usize = 1 << 22;
/// About the most slabs of one job, which bounds the size of its plan.
const MAX_SLABS: usize = 64;

pub fn map(planner: &Planner, job: &Job, outputs: &[RawArray]) -> Result<()> {
    match (&job.steps[..], outputs) {
        ([step], [output]) if let Function::Builtin(builtin) = step.function => {
            one_step(planner, job, builtin.canonical(), output)
        }
        ([_], [_]) => compiled(planner, job, outputs),
        _ if !may_compile(planner, job) => {
            let positions: usize = job.shape.iter().product();
            step_by_step(planner, job, outputs, (positions / MAX_SLABS).next_power_of_two().max(MIN_SLAB))
        }
        _ if !job.fits_one_kernel() => job.run_in_parts(planner, outputs, MAX_STEPS),
        _ => compiled(planner, job, outputs),
    }
}

fn may_compile(planner: &Planner, job: &Job) -> bool {
    planner.card.fuses && !job.is_stood_in(&planner.card)
}

/// Takes at most `slab` positions at a time, which keeps the temporaries small.
fn step_by_step(planner: &Planner, job: &Job, outputs: &[RawArray], slab: usize) -> Result<()> {
    let positions: usize = job.shape.iter().product();
    let long_axes = (0..job.shape.len()).filter(|&axis| job.shape[axis] > 1);
    let slowest = long_axes.max_by_key(|&axis| outputs[0].layout.strides()[axis].unsigned_abs());
    let Some(axis) = slowest.filter(|_| positions > slab) else { return job.run_in_parts(planner, outputs, 1) };
    let (len, rows) = (job.shape[axis], (slab / (positions / job.shape[axis])).max(1));
    (0..len).step_by(rows).try_for_each(|start| {
        let cut = |array: &RawArray| array.broadcast(job.shape)?.narrowed(axis, start..len.min(start + rows));
        let arrays = job.arrays.iter().map(|array| cut(array)).collect::<Result<Vec<_>>>()?;
        let outputs = outputs.iter().map(cut).collect::<Result<Vec<_>>>()?;
        step_by_step(planner, &job.over(outputs[0].shape(), &arrays), &outputs, slab)
    })
}

/// The job's positions in the first output's order.
fn ordered<'a>(job: &Job, tracks: impl Iterator<Item = Track<'a>>) -> Walk {
    let mut walk = Walk::new(job.shape, tracks);
    walk.order_by(|axis| axis.strides[0]);
    walk
}

fn one_step(planner: &Planner, job: &Job, function: Builtin, output: &RawArray) -> Result<()> {
    let (group, arguments) = (Group::of(function), &job.steps[0].arguments[..]);
    let array = |value: &Value| if let Value::Array(index) = *value { Some(job.arrays[index]) } else { None };
    let inputs = arguments.iter().map(|value| array(value).map_or(Track::NONE, |array| array.track_in(job.shape)));
    let widths: Vec<_> =
        [output.dtype.size()].into_iter().chain(arguments.iter().map(|&value| job.dtype(value).size())).collect();
    let arrange = |walk| Arrangement::new(walk, &widths, 1);
    let walk = ordered(job, [output.track()].into_iter().chain(inputs));
    if planner.card.fuses && walk.axes.len() > USUAL_RANK {
        return compiled(planner, job, std::slice::from_ref(output));
    }
    let pieces: Vec<_> = walk.usual_pieces(MAX_POSITIONS).into_iter().map(arrange).collect();

    let needs_a_copy = pieces.iter().find_map(Arrangement::staged).filter(|_| !group.has_tiles());
    let is_served_badly = |piece: &Arrangement| piece.scatters() || piece.is_intricate();
    // An outer product reads next to nothing, so the kernel's instructions set its time.
    let is_repeated = |array: &&RawArray| 2 * array.layout.without_repeats().len() <= output.layout.len();
    let is_outer = job.arrays.len() > 1 && job.arrays.iter().all(is_repeated);
    let gains = (output.bytes() >= LARGE_BYTES || output.layout.len() >= LARGE_POSITIONS)
        && (needs_a_copy.is_some() || is_outer || group.calls_out_of_line() || pieces.iter().any(is_served_badly));
    if may_compile(planner, job) && (gains || pieces.iter().any(Arrangement::suits_bricks)) {
        return compiled(planner, job, std::slice::from_ref(output));
    }
    if let Some(Value::Array(index)) = needs_a_copy.map(|operand| arguments[operand - 1]) {
        let distinct = job.arrays[index].viewed(job.arrays[index].layout.broadcast(job.shape)?.without_repeats());
        let copy = planner.copied_in_order(&distinct, &output.layout)?;
        let arrays = job.arrays.iter().enumerate().map(|(other, &array)| if other == index { &copy } else { array });
        return one_step(planner, &job.over(job.shape, arrays), function, output);
    }
    // The kernel has a scalar for each input, and is told which of them to use.
    let scalar =
        |value: &Value| if let Value::Scalar(index) = *value { job.scalars[index].into() } else { Pack::default() };
    pieces.iter().try_for_each(|piece| {
        let (code, scalars) = (function.code() as usize, arguments.iter().map(scalar).collect());
        piece.launch(planner, Code::Prebuilt(group), Settings { modes: piece.modes(), code, scalars })
    })
}

fn compiled(planner: &Planner, job: &Job, outputs: &[RawArray]) -> Result<()> {
    let widths: Vec<_> = outputs.iter().chain(job.arrays.iter().copied()).map(|array| array.dtype.size()).collect();
    let walk = ordered(job, outputs.iter().map(RawArray::track).chain(job.tracks()));
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let piece = Arrangement::new(walk.clone(), &widths, outputs.len());
        if piece.suits_bricks()
            && let Some(bricks) = InBricks::new(job, &walk, &widths)
        {
            return bricks.launch(planner, job, piece.splits_sectors() && !piece.skips_sectors());
        }
        let piece = piece.for_compiled_code();
        piece.launch(planner, Code::Compiled(job), job.settings(piece.modes()))
    })
}
