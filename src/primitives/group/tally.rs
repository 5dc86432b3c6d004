//! Plans a scatter as a tally: passes over the values that accumulate integers with atomics.
//!
//! A count goes straight to the target. The others have totals of their own, which a last launch merges into it.
//! Floats are summed in fixed point, each group at a scale of its own that a first pass finds. That pass ends at once
//! if a reduction has shown that one scale holds all the values exactly, as it does for most data.

use super::bins::{Surveyed, digitized};
use super::operands::{is_compiled, leader, packs, positions, stored, widths};
use super::tables::Load;
use super::{Keys, MAX_BINS, Scatter};
use crate::base::layout::{AxisSet, Track, Walk};
use crate::launch::fields::Pointer;
use crate::launch::kernel::Variant;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::group::*;
use crate::primitives::map::fused::{self, Style};
use crate::primitives::map::{Job, Value};
use crate::primitives::reduce::{ReduceTogether, Statistic, options};
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Reduction, Result, Scalar};

/// What a thread loads before it uses any of it.
const BYTES_IN_FLIGHT: usize = 96;
const MAX_DEPTH: usize = 8;
/// A limb converts to an `f64` exactly if just one value has added to it.
const MAX_LIMB_BITS: usize = 52;
/// From here on, looking for a common scale costs less than the pass that it may save.
const MIN_VALUES_FOR_COMMON_SCALE: usize = 1 << 21;

pub fn accumulator(scatter: &Scatter) -> Accumulator {
    let Some(dtype) = scatter.value().map(|value| scatter.job.dtype(value).real()) else { return Accumulator::Count };
    match (scatter.reduction, dtype.is_float()) {
        (Reduction::Sum, true) => Accumulator::FixedSum(dtype.wide()),
        (Reduction::Sum, false) => Accumulator::IntegerSum,
        (_, is_float) => Accumulator::Largest(if is_float { dtype.wide() } else { DType::U64 }),
    }
}

pub fn scatter(planner: &Planner, scatter: &Scatter) -> Result<()> {
    let (axes, job) = (&Surveyed::all(planner, scatter)?, scatter.job);
    if positions(job) == 0 {
        return Ok(());
    }
    // Only a compiled sum of floats looks for a common scale. The other totals are the same however they are found.
    let stands_in = job.is_stood_in(&planner.card) && !matches!(accumulator(scatter), Accumulator::FixedSum(_));
    let (key_count, is_compiled) = (scatter.keys.count(), is_compiled(&planner.card, job) && !stands_in);
    let tally = |job: &Job, target: &RawArray| Tally { planner, scatter, job, target, axes, is_compiled }.plan();
    let is_complex = scatter.target.dtype.is_complex();
    if is_compiled && !is_complex {
        return tally(job, scatter.target);
    }
    let keys = match scatter.keys {
        Keys::Bins(_) if !is_compiled => vec![digitized(planner, scatter, axes)?],
        Keys::Bins(_) => (0..key_count)
            .map(|number| stored(planner, job, number, job.dtype(job.results[number])))
            .collect::<Result<_>>()?,
        _ => vec![stored(planner, job, 0, DType::I64)?],
    };
    let Some(value_type) = accumulator(scatter).value_type() else {
        return tally(&Job::of_all(job.shape, &keys), scatter.target);
    };
    let with_keys = |values: RawArray| [&keys[..], &[values]].concat();
    if !is_complex {
        return tally(
            &Job::of_all(job.shape, &with_keys(stored(planner, job, key_count, value_type)?)),
            scatter.target,
        );
    }
    let values = stored(planner, job, key_count, scatter.target.dtype)?;
    (0..2).try_for_each(|part| {
        let part_of = |array: &RawArray| -> Result<RawArray> {
            Ok(RawArray { dtype: value_type, ..array.viewed(array.layout.part(part)?) })
        };
        tally(&Job::of_all(job.shape, &with_keys(part_of(&values)?)), &part_of(scatter.target)?)
    })
}

/// A scatter of real values, with a job that suits the kernels.
struct Tally<'a> {
    planner: &'a Planner,
    scatter: &'a Scatter<'a>,
    job: &'a Job<'a>,
    target: &'a RawArray,
    axes: &'a [Surveyed],
    is_compiled: bool,
}

impl Tally<'_> {
    fn groups(&self) -> usize {
        self.scatter.length() * self.scatter.columns()
    }

    fn plan(&self) -> Result<()> {
        let (planner, accumulator, groups) = (self.planner, accumulator(self.scatter), self.groups());
        if accumulator == Accumulator::Count {
            let totals = || Totals { words: self.target.pointer(), groups, ..Totals::default() };
            return self.pass(accumulator, &totals, Pointer::default());
        }
        // One fill clears the words, any scales, and the flag.
        let scale = if let Accumulator::FixedSum(dtype) = accumulator { Some(Accumulator::Scale(dtype)) } else { None };
        let [word_bytes, scale_bytes] =
            [Some(accumulator), scale].map(|it| it.map_or(0, |it| (groups * it.bytes()).next_multiple_of(8)));
        let scratch = planner.array(&[(word_bytes + scale_bytes) / 8 + 1], DType::U64)?;
        let part = |first: usize, bytes: usize| scratch.pointer().at(first).spanning(bytes);
        planner.fill(&scratch, 0.0)?;

        let [largest, smallest] = if scale.is_some() { self.extreme_magnitudes()? } else { Default::default() };
        let order = if self.target.dtype.is_signed() { DType::I64 } else { DType::U64 };
        let totals = || Totals {
            words: part(0, word_bytes),
            groups,
            flip: options(Statistic::Of(self.scatter.reduction), order, 1).flip,
            limb_bits: (63 - bits_for(positions(self.job) / self.scatter.columns())).min(MAX_LIMB_BITS),
            scales: part(word_bytes, scale_bytes),
            largest,
            smallest,
        };
        let has_failed = part(word_bytes + scale_bytes, 8);
        scale.into_iter().chain([accumulator]).try_for_each(|it| self.pass(it, &totals, has_failed))?;
        if groups == 0 {
            return Ok(());
        }
        let numbering = Layout::row_major(self.target.shape())?;
        let mut walk = Walk::new(self.target.shape(), [self.target.track(), Track::counting(1, numbering.strides())]);
        walk.order_by(|axis| axis.strides[0]);
        walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
            let (dtype, grid) = (self.target.dtype as usize, Grid::of(walk.count().div_ceil(THREADS)));
            let params = FinishParams { totals: totals(), has_failed, dtype, walk: walk.with_lines(&[]) };
            planner.launch(FINISH_TALLY.of(accumulator), grid, params)
        })
    }

    /// The largest magnitude of the values and the smallest but zero, or null if they are not worth finding.
    fn extreme_magnitudes(&self) -> Result<[Pointer; 2]> {
        let mut job = self.job.of_result(self.job.results.len() - 1);
        let dtype = job.dtype(job.results[0]).wide();
        let value = job.push_cast(job.results[0], dtype);
        let [zero, infinity] = [0, 1].map(|number| Value::Scalar(job.scalars.len() + number));
        job.scalars.extend([0.0, f64::INFINITY].map(|constant| Scalar::of(constant, dtype)));
        let (magnitude, is_zero) = (job.push(Op::Abs, &[value]), job.push(Op::Equal, &[value, zero]));
        job.results = [magnitude, job.push(Op::Select, &[is_zero, infinity, magnitude])][..].into();
        let is_worth_it = self.is_compiled && positions(&job) >= MIN_VALUES_FOR_COMMON_SCALE;
        if !is_worth_it || job.arrays.is_empty() || !job.fits_one_kernel() {
            return Ok(Default::default());
        }
        let dense = [self.planner.array(&[], dtype)?, self.planner.array(&[], dtype)?];
        let (reductions, axes) = (&[Reduction::Max, Reduction::Min], AxisSet((1 << job.shape.len()) - 1));
        self.planner.apply(&ReduceTogether { reductions, job: &job, axes, dense: &dense })?;
        Ok(dense.map(|extreme| extreme.pointer()))
    }

    /// In the order of the largest array.
    fn walk(&self) -> Result<Walk> {
        let (job, row) = (self.job, Layout::row_major(&self.target.shape()[1..])?);
        let column = Track { added_axes: job.shape.len() - row.rank(), ..Track::counting(1, row.strides()) };
        let results = (0..job.results.len()).map(|number| if number == 0 { column } else { Track::NONE });
        let mut walk = Walk::new(job.shape, results.chain(job.tracks()));
        let leader = leader(job).map_or(0, |index| job.results.len() + index);
        walk.order_by(|axis| if axis.strides[leader] == 0 { isize::MAX } else { axis.strides[leader] });
        Ok(walk)
    }

    fn pass(&self, accumulator: Accumulator, totals: &dyn Fn() -> Totals, has_failed: Pointer) -> Result<()> {
        let (&Tally { planner, job, is_compiled, .. }, widths) = (self, widths(self.job));
        self.walk()?.pieces(MAX_POSITIONS).into_iter().try_for_each(|mut walk| {
            let (lanes, modes) = if is_compiled { packs(&walk, &[], &widths, walk.axes.len() == 1) } else { (1, 0) };
            let (whole_packs, leftover) = (walk.count() / lanes, walk.count() % lanes);
            walk.axes.iter_mut().take(1).for_each(|row| row.count_packs(lanes));
            let load = Load { accumulator, groups: self.groups(), packs: whole_packs, lanes };
            let table = if is_compiled { load.best_table(&planner.card) } else { load.cache(&planner.card) };
            let kernel = if is_compiled {
                let pack_bytes = lanes * widths[job.results.len()..].iter().sum::<usize>();
                let depth = 1 << (BYTES_IN_FLIGHT / pack_bytes.max(1)).clamp(1, MAX_DEPTH).ilog2();
                let style = Style { lanes, depth, rank: walk.axes.len().max(1), modes };
                fused::kernel(&TALLY, Some(self.arguments(accumulator, table.name)), job, style)
            } else {
                TALLY.of(PlainTally(accumulator))
            };
            let params = TallyParams {
                grouping: Grouping {
                    has_failed,
                    axes: self.axes.iter().map(Surveyed::axis).collect(),
                    ..grouping(self.scatter)
                },
                totals: totals(),
                table: table.shape,
                parts: table.parts,
                chunk_length: table.chunk_length,
                whole_packs,
                leftover,
                settings: job.settings(modes),
                walk: walk.with_lines(&[]),
            };
            planner.launch(kernel, table.grid, params)
        })
    }

    /// Those of a compiled kernel's template.
    fn arguments(&self, accumulator: Accumulator, table: &str) -> String {
        let [key, value] = [0, self.job.results.len() - 1].map(|number| self.job.dtype(self.job.results[number]));
        let are_numbers = self.scatter.wrap() == 0 && self.scatter.columns() == 1 && self.groups() <= MAX_BINS;
        let keys = match self.scatter.keys {
            Keys::Bins(axes) => format!("Binned<{key}, {}>", axes.len()),
            _ if are_numbers => format!("Numbers<{key}>"),
            _ => format!("Indices<{key}>"),
        };
        format!("keys::{keys}, {}, tables::{table}, {value}", accumulator.arguments())
    }
}

/// All but the bins, and the flag for later kernels.
pub fn grouping(scatter: &Scatter) -> Grouping {
    let (length, measures) = (scatter.length(), matches!(scatter.keys, Keys::MeasuredNumbers));
    Grouping {
        length,
        columns: scatter.columns(),
        wrap: scatter.wrap(),
        drops: matches!(scatter.keys, Keys::Bins(_)),
        extent: if measures { scatter.target.pointer().at(8 * length).spanning(8) } else { Pointer::default() },
        report: scatter.check.pointer(),
        ..Grouping::default()
    }
}
