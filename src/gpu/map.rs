//! Elementwise jobs: one step runs a prebuilt kernel, several run one that is compiled for them.

use smallvec::SmallVec;

use super::catalog::{Family, Prebuilt};
use super::launch::{Launch, Launches, MAX_POSITIONS, THREADS};
use super::source::{ANY_RANK, Mode, Pattern};
use super::{context, fused, prebuilt};
use crate::layout::{Track, Walk};
use crate::ops::program::{Function, Job, Value};
use crate::ops::split::MAX_STEPS;
use crate::ops::table::Builtin;
use crate::runtime::RawArray;
use crate::{ErrorKind, Result, Stream};

pub fn map(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
    let in_parts = |max_steps| job.run_in_parts(stream, outputs, max_steps, |part, outputs| map(stream, part, outputs));
    match (&job.steps[..], outputs) {
        ([step], [output]) if let Function::Builtin(builtin) = step.function => {
            one_step(stream, job, builtin.canonical(), output)
        }
        ([_], [_]) => compiled(stream, job, outputs),
        _ if !fused::is_enabled() => in_parts(1),
        _ if !job.fits_one_kernel() => in_parts(MAX_STEPS),
        _ => match compiled(stream, job, outputs) {
            Err(error) if error.kind() == ErrorKind::Unavailable => in_parts(1),
            other => other,
        },
    }
}

fn one_step(stream: &Stream, job: &Job, function: Builtin, output: &RawArray) -> Result<()> {
    let (family, arguments) = (Family::of(function), &job.steps[0].arguments);
    let array = |value: &Value| if let Value::Array(index) = *value { Some(&job.arrays[index]) } else { None };
    let scalar = |value: &Value| if let Value::Scalar(index) = *value { Some(job.scalars[index]) } else { None };
    let operands: Operands = [Some(output)].into_iter().chain(arguments.iter().map(array)).collect();
    let widths: Widths = [output.dtype].into_iter().chain(function.operand_types()).map(|dtype| dtype.size()).collect();

    let mut launches = Launches::default();
    let mut transposed = None;
    each_plan(&job.shape, &operands, &widths, 1, |plan| {
        if plan.pattern == Pattern::Tiled && !family.has_tiles() {
            transposed = plan.modes.iter().position(|&mode| mode == Mode::Staged);
            return Ok(());
        }
        let kernel = if plan.pattern == Pattern::Tiled { Prebuilt::Tiled(family) } else { Prebuilt::Flat(family) };
        let launch = plan.begin(&mut launches, prebuilt::function(context(stream), kernel)?)?;
        launch.settings(plan.packed_modes(), Family::code(function), arguments.iter().map(scalar));
        launch.walk_of_rank(&plan.walk, ANY_RANK);
        Ok(())
    })?;
    if let Some(Value::Array(index)) = transposed.map(|operand| arguments[operand - 1]) {
        let mut job = job.clone();
        let distinct = job.arrays[index].viewed(job.arrays[index].layout.without_repeats());
        job.arrays[index] = stream.copied_in_order(&distinct, &output.layout)?.broadcast(&job.shape)?;
        return one_step(stream, &job, function, output);
    }
    // SAFETY: the parameters are a `MapParams` or `TiledParams` of the family, over these operands.
    unsafe { launches.submit(stream, &job.accesses(std::slice::from_ref(output)), &[]) }
}

fn compiled(stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()> {
    let operands: Operands = outputs.iter().chain(&job.arrays).map(Some).collect();
    let widths: Widths = operands.iter().flatten().map(|array| array.dtype.size()).collect();
    let mut launches = Launches::default();
    each_plan(&job.shape, &operands, &widths, outputs.len(), |plan| {
        let (modes, rank) = (plan.packed_modes(), plan.walk.axes.len().max(1));
        let function = fused::function(context(stream), job, plan.pattern, modes, rank)?;
        let launch = plan.begin(&mut launches, function)?;
        launch.settings(modes, 0, job.scalars.iter().copied().map(Some)).walk_of_rank(&plan.walk, rank);
        Ok(())
    })?;
    // SAFETY: the parameters are a `MapParams` or `TiledParams` of the job's body, over these operands.
    unsafe { launches.submit(stream, &job.accesses(outputs), &[]) }
}

/// Outputs first; `None` for a scalar.
type Operands<'a> = SmallVec<[Option<&'a RawArray>; 5]>;
type Widths = SmallVec<[usize; 5]>;

/// How one launch covers its positions.
struct Plan {
    walk: Walk,
    pattern: Pattern,
    modes: SmallVec<[Mode; 8]>,
    /// The positions of a flat kernel's block, or the edge of a tile.
    extent: usize,
    shared_bytes: usize,
}

fn each_plan(
    shape: &[usize],
    operands: &Operands,
    widths: &[usize],
    outputs: usize,
    mut visit: impl FnMut(&Plan) -> Result<()>,
) -> Result<()> {
    let walk = Walk::new(shape, operands.iter().map(|array| array.map_or(Track::NONE, RawArray::track)));
    let lanes = Pattern::Flat.lanes(widths.iter().copied().max().unwrap_or(1));
    walk.ordered_by(|axis| axis.strides[0]).try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        let mode = |operand: usize| match walk.axes.first() {
            _ if operands[operand].is_none() => Mode::Scalar,
            Some(axis) => Mode::along(axis.strides[operand], widths[operand]),
            None => Mode::Unit,
        };
        let modes = (0..widths.len()).map(mode).collect();
        let extent = THREADS * lanes * Pattern::Flat.depth(widths.len() - outputs);
        let mut plan = Plan { walk, pattern: Pattern::Flat, modes, extent, shared_bytes: 0 };
        if !plan.stage_transposed(widths, outputs, lanes) {
            plan.mark_dense(widths, lanes);
        }
        visit(&plan)
    })
}

impl Plan {
    /// Marks the operands whose address is a multiple of the position.
    fn mark_dense(&mut self, widths: &[usize], lanes: usize) {
        for (operand, mode) in self.modes.iter_mut().enumerate().filter(|(_, mode)| **mode == Mode::Unit) {
            let follows = |pair: &[crate::layout::Axis]| {
                pair[1].strides[operand] == pair[0].strides[operand] * pair[0].len as isize
            };
            if self.walk.starts[operand].is_multiple_of(widths[operand] * lanes)
                && self.walk.axes.windows(2).all(follows)
            {
                *mode = Mode::Dense;
            }
        }
    }

    /// Switches to tiles if an input is contiguous along another axis than the outputs, and both are long enough.
    fn stage_transposed(&mut self, widths: &[usize], outputs: usize, lanes: usize) -> bool {
        const SHARED_LIMIT: usize = 48 << 10;
        let edge = match lanes {
            16 => 128,
            4.. => 64,
            _ => 32,
        };
        let is_long = |axis: usize| self.walk.axes[axis].len >= edge / 8;
        let is_unit = |axis: usize, input: usize| self.walk.axes[axis].strides[input].unsigned_abs() == widths[input];
        let mut strided = (outputs..widths.len()).filter(|&input| self.modes[input] == Mode::Strided);
        let found = strided.find_map(|input| {
            Some((input, (1..self.walk.axes.len()).find(|&axis| is_unit(axis, input) && is_long(axis))?))
        });
        let Some((leader, axis)) = found.filter(|_| is_long(0) && self.walk.count() >= 4096) else { return false };

        if self.walk.axes[axis].strides[leader] < 0 {
            self.walk.reverse(axis);
        }
        self.walk.axes[1..=axis].rotate_right(1);
        for (input, &width) in widths.iter().enumerate().skip(outputs) {
            // `Tile::BYTES` in cuda/map_tiled.cuh.
            let bytes = (edge * (edge * width + width.max(4)) + edge / lanes * width.max(4)).next_multiple_of(16);
            let is_transposed =
                self.modes[input] == Mode::Strided && self.walk.axes[1].strides[input] == width as isize;
            if is_transposed && self.shared_bytes + bytes <= SHARED_LIMIT {
                self.modes[input] = Mode::Staged;
                self.shared_bytes += bytes;
            }
        }
        (self.pattern, self.extent) = (Pattern::Tiled, edge);
        true
    }

    fn packed_modes(&self) -> u64 {
        Mode::pack(self.modes.iter().copied())
    }

    /// Adds a launch, written up to its `MapParams`.
    #[inline]
    fn begin<'a>(&self, launches: &'a mut Launches, function: crate::driver::Function) -> Result<&'a mut Launch> {
        if self.pattern == Pattern::Flat {
            return Ok(launches.add(Launch::new(function, self.walk.count().div_ceil(self.extent))?));
        }
        let [across, down] = [0, 1].map(|axis| self.walk.axes[axis].len.div_ceil(self.extent));
        let batch: usize = self.walk.axes[2..].iter().map(|axis| axis.len).product();
        let launch = launches.add(Launch::new(function, across * down * batch)?);
        Ok(launch.shared_bytes(self.shared_bytes).divisor(across).divisor(down))
    }
}
