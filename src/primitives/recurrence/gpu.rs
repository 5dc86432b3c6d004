//! Plans a recursive filter: one scan, whose blocks each take a chunk of some lines and pass their states on in memory.
//!
//! A biquad of a small array has prebuilt kernels, and NVRTC compiles any other. A cascade with too many states goes in
//! several passes. A section with too many, or a filter that grows too fast to be scanned, runs sample by sample.

use std::slice::from_ref;

use super::basis::Basis;
use super::{Cascade, Recurrence};
use crate::base::layout::Walk;
use crate::launch::declare::{Mode, USUAL_RANK};
use crate::launch::fields::Pointer;
use crate::launch::kernel::{Taking, Variant};
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::recurrence::*;
use crate::primitives::map::Job;
use crate::primitives::map::fused::{self, Calls};
use crate::primitives::scan::blank_nodes;
use crate::runtime::RawArray;
use crate::{DType, Result};

const LOOKAHEAD_BYTES: usize = 4 << 20;
/// From this many samples on, a kernel is compiled for the tiling too.
const LARGE: usize = 1 << 20;
/// The shared memory for a thread's samples.
const RUN_BYTES: usize = 128;
/// A short line gets more threads, until they read this many neighbouring samples or have no more than `MIN_RUN` each.
const SECTOR_SAMPLES: usize = 8;
const MIN_RUN: usize = 4;
/// The most states of neighbouring lines in a warp. They pass through the shared memory that the samples leave.
const MAX_STATES_IN_WARP: usize = 192;

pub fn recurrence(planner: &Planner, recurrence: &Recurrence) -> Result<()> {
    let Recurrence { cascade, job, axis, dense, .. } = *recurrence;
    let (order, sections, card) = (cascade.order, cascade.sections(), &planner.card);
    if order > MAX_STATES || (!card.fuses && order != 2) {
        return sequential(planner, recurrence);
    }
    let sections_at_once = if card.fuses { MAX_STATES / order } else { 1 };
    let filtering = Filtering { input: job.dtype(job.results[0]), output: dense.dtype, order, sections };
    let is_prebuilt = job.is_bare() && Filtering::PREBUILT.contains(&filtering);
    if sections > sections_at_once || !(is_prebuilt || job.can_be_compiled(card)) {
        return in_passes(planner, recurrence, sections_at_once);
    }
    match Basis::balanced(cascade, job.shape[axis]) {
        Some(basis) => scan(planner, recurrence, &basis, filtering, is_prebuilt),
        None => sequential(planner, recurrence),
    }
}

/// Some sections at a time, from one array of `f64` to the next.
fn in_passes(planner: &Planner, whole: &Recurrence, sections_at_once: usize) -> Result<()> {
    let Recurrence { cascade, job, axis, .. } = *whole;
    let mut samples = planner.array(job.shape, DType::F64)?;
    planner.compute(&job.clone().cast(DType::F64), from_ref(&samples))?;
    for (pass, coefficients) in cascade.coefficients.chunks(sections_at_once * cascade.section_len()).enumerate() {
        let (cascade, first) = (Cascade { coefficients, ..cascade }, pass * sections_at_once);
        let own = |states: Option<&RawArray>| states.map(|all| all.narrowed(0, first..first + cascade.sections()));
        let (initial, last) = (own(whole.initial).transpose()?, own(whole.last).transpose()?);
        let (initial, last, dense) = (initial.as_ref(), last.as_ref(), planner.array(job.shape, DType::F64)?);
        recurrence(planner, &Recurrence { cascade, job: &Job::of(&samples), axis, dense: &dense, initial, last })?;
        samples = dense;
    }
    planner.copy(whole.dense, &samples)
}

fn constants(planner: &Planner, values: &[f64]) -> Result<Pointer> {
    let table = planner.array(&[values.len()], DType::F64)?;
    for (first, values) in (0..).step_by(CONSTANTS_PER_LAUNCH).zip(values.chunks(CONSTANTS_PER_LAUNCH)) {
        let to = table.narrowed(0, first..first + values.len())?.pointer();
        planner.launch(
            CONSTANTS.of(()),
            Grid::of(1),
            ConstantsParams { to, count: values.len(), values: values.into() },
        )?;
    }
    Ok(table.pointer())
}

fn sequential(planner: &Planner, recurrence: &Recurrence) -> Result<()> {
    let (cascade, lines) = (recurrence.cascade, recurrence.lines());
    recurrence.in_rows(planner, |rows, states| {
        let params = SequentialParams {
            coefficients: constants(planner, cascade.coefficients)?,
            rows: rows.pointer(),
            states: states.pointer(),
            rings: planner.array(states.shape(), DType::F64)?.pointer(),
            lines,
            length: recurrence.job.shape[recurrence.axis],
            sections: cascade.sections(),
            order: cascade.order,
        };
        planner.launch(SEQUENTIAL.of(()), Grid { threads: WARP, ..Grid::of(lines.min(MAX_POSITIONS)) }, params)
    })
}

/// How a block's threads share out its lines. See `RecurrenceParams`.
#[derive(Clone, Copy)]
struct Tiling {
    lane_bits: usize,
    run_bits: usize,
    distance_bits: usize,
    chunks: usize,
    shared_bytes: usize,
}

impl Tiling {
    fn new(len: usize, columns: usize, filtering: Filtering) -> Tiling {
        let states = filtering.order * filtering.sections;
        let sample_bytes = filtering.input.size().max(filtering.output.size()).max(size_of::<f32>());
        let max_run = RUN_BYTES / sample_bytes;
        // Neighbouring lines lie side by side, up to a warp of them.
        let distance_bits = bits_for(columns.min(WARP)).min((MAX_STATES_IN_WARP / states).ilog2() as usize);
        let for_sectors = len.div_ceil(MIN_RUN).min(SECTOR_SAMPLES >> distance_bits);
        let lane_bits = bits_for(len.div_ceil(max_run).max(for_sectors).min(THREADS >> distance_bits));
        let run_bits = bits_for(len.div_ceil(1 << lane_bits).min(max_run));
        let tile_bytes = THREADS * ((1 << run_bits) + 1) * sample_bytes;
        let exchange_bytes = ((THREADS / WARP * states) << distance_bits) * size_of::<f64>();
        let chunks = len.div_ceil(1 << (lane_bits + run_bits));
        Tiling { lane_bits, run_bits, distance_bits, chunks, shared_bytes: tile_bytes + exchange_bytes }
    }
}

fn scan(
    planner: &Planner,
    recurrence: &Recurrence,
    basis: &Basis,
    filtering: Filtering,
    is_prebuilt: bool,
) -> Result<()> {
    let Recurrence { cascade, job, axis, dense, initial, last } = *recurrence;
    let (lines, columns) = (recurrence.lines(), recurrence.columns());
    let (line, walk) = Walk::around_line(job.shape, axis, [dense.track()].into_iter().chain(job.tracks()));
    let tiling @ Tiling { lane_bits, run_bits, distance_bits, chunks, shared_bytes } =
        Tiling::new(line.len, columns, filtering);
    let matrices = constants(planner, &basis.table(run_bits, lane_bits + bits_for(chunks)))?;

    // Chunk after chunk sweeps an array only if the line's axis is the outermost, or there is one chunk.
    let is_dense = |array: &&RawArray| array.layout.len() == dense.layout.len() && array.layout.is_contiguous();
    let swept = job.arrays.iter().copied().find(is_dense).filter(|_| chunks == 1 || lines == columns);
    let swept = swept.map(|input| (input.pointer(), input.bytes()));
    let (is_large, mut first_line) = (dense.layout.len() >= LARGE && job.can_be_compiled(&planner.card), 0);
    for walk in walk.pieces(MAX_POSITIONS) {
        let groups = walk.count().div_ceil(THREADS >> lane_bits);
        let node_words = cascade.states() * size_of::<f64>() / size_of::<u32>();
        let params = RecurrenceParams {
            coefficients: cascade.coefficients.into(),
            matrices,
            nodes: blank_nodes(planner, chunks, node_words * walk.count())?,
            initial: initial.map(RawArray::pointer).unwrap_or_default(),
            last: last.map(RawArray::pointer).unwrap_or_default(),
            lines,
            columns,
            first_line,
            groups,
            lane_bits,
            run_bits,
            distance_bits,
            chunks,
            lookahead: planner.card.lookahead(swept, groups * chunks, LOOKAHEAD_BYTES),
            settings: job.settings(0),
            line: line.clone(),
            walk: walk.with_lines(&[&line]),
        };
        let kernel = match (is_prebuilt, is_large) {
            (true, false) => RECURRENCE.of(filtering),
            _ => compiled(job, filtering, is_large.then_some(tiling), walk.axes.len()),
        };
        planner.launch(kernel, Grid { shared_bytes, ..Grid::of(groups * chunks) }, params)?;
        first_line += walk.count();
    }
    Ok(())
}

fn compiled(job: &Job, filtering: Filtering, tiling: Option<Tiling>, rank: usize) -> Taking<RecurrenceParams> {
    let known = tiling.map(|it| format!(", {}, {}, {}", it.lane_bits, it.run_bits, it.distance_bits));
    // As many as leave a thread the registers for its states and its loads.
    let blocks = match (filtering.order * filtering.sections, job.arrays.len()) {
        (..=2, 1) if tiling.is_some() => 5,
        (..=4, ..=2) => 3,
        (..=8, _) => 2,
        _ => 1,
    };
    let code = || {
        let (prelude, statements) = fused::code(job, false, Calls::default());
        (format!("{prelude}#undef RECURRENCE_BLOCKS\n#define RECURRENCE_BLOCKS {blocks}\n"), statements)
    };
    let modes = Mode::pack((0..=job.arrays.len()).map(|_| Mode::Strided));
    let style = fused::Style { lanes: 1, depth: 1, rank: rank.max(USUAL_RANK), modes };
    fused::compiled(&RECURRENCE, filtering.arguments() + &known.unwrap_or_default(), job, style, code)
}
