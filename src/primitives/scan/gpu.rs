//! Plans a scan: one launch, whose blocks each take a chunk of some lines, and pass their totals on in memory.
//!
//! Sums of an array have prebuilt kernels. So have other scans of `f32` and of the widest type of each kind, which a
//! small array of another type is cast to. NVRTC compiles one for a large array, a job with steps or a user's operator.
//!
//! Where lines are very many, each thread has whole ones. A large input in another order than the result takes a copy.

use std::slice::from_ref;

use super::{Operator, Scan};
use crate::base::layout::{Axis, AxisSet, Track, Walk};
use crate::launch::declare::Mode;
use crate::launch::fields::{Pack, Pointer};
use crate::launch::kernel::Taking;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner, SECTOR_BYTES, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::lines::SHORT_LINES;
use crate::primitives::kernels::reduce::ReduceOptions;
use crate::primitives::kernels::scan::*;
use crate::primitives::lines::ShortLines;
use crate::primitives::map::fused::{self, Calls};
use crate::primitives::map::{Job, sort_by_spacing};
use crate::primitives::reduce::{Statistic, options};
use crate::runtime::RawArray;
use crate::{DType, Reduction, Result};

const LOOKAHEAD_BYTES: usize = 4 << 20;
/// A thread takes more elements only once a line has all the threads that it can get.
const SHORT_RUN: usize = 16;
/// The elements from which a layout is worth a kernel of its own, or a copy.
const LARGE: usize = 1 << 21;
const CACHE_LINE_BYTES: usize = 128;
/// Reading this many times the bytes that are used costs more than a copy: from memory, and from the cache.
const MAX_WASTE: usize = 4;
const MAX_CACHED_WASTE: usize = 16;
/// A thread with a column has a run of each array in its registers.
const MAX_COLUMN_ARRAYS: usize = 3;
/// Its runs are added up one after another, so a longer one would be less accurate, and no quicker than in blocks.
const MAX_COLUMN: usize = SHORT_RUN * SHORT_RUN;

/// For the look-back of `chunks`, each of which publishes so many words. Null if one chunk has nothing to look back at.
pub fn blank_nodes(planner: &Planner, chunks: usize, words: usize) -> Result<Pointer> {
    if chunks == 1 {
        return Ok(Pointer::default());
    }
    let nodes = planner.array(&[chunks, words], DType::U64)?;
    planner.fill(&nodes, 0.0).map(|()| nodes.pointer())
}

impl Scan<'_> {
    fn is_along_rows(&self) -> bool {
        self.job.shape[self.axis + 1..].iter().all(|&len| len == 1)
    }
}

pub fn scan(planner: &Planner, scan: &Scan) -> Result<()> {
    let (job, card) = (scan.job, &planner.card);
    let (dtype, is_bare) = (job.dtype(job.results[0]), job.is_bare());
    let stored = || self::scan(planner, &Scan { job: &Job::of(&job.stored(planner)?[0]), ..*scan });
    let Operator::Of(reduction) = scan.operator else {
        return if is_bare || job.can_be_compiled(card) { launch(planner, scan, None) } else { stored() };
    };
    if let Some(planned) = in_short_lines(planner, scan, reduction) {
        return planned;
    }
    if lies_across(card, job)? {
        // The scan goes first if that keeps its lines side by side, and leaves no more to copy.
        let goes_first = scan.is_along_rows() && scan.indices.is_none() && scan.dense.dtype.size() <= dtype.size();
        return if goes_first { in_memory_order(planner, scan) } else { stored() };
    }
    if let Some(planned) = in_columns(planner, scan, reduction) {
        return planned;
    }
    let scanning = scanning(reduction, dtype);
    // A narrow element has a narrow index.
    let is_too_long = scan.indices.is_some() && dtype.size() < 8 && u32::try_from(job.shape[scan.axis]).is_err();
    if is_too_long || !(scanning.is_prebuilt() || job.is_worth_compiling(card)) {
        let values = planner.array(job.shape, dtype.widest())?;
        planner.compute(&job.clone().cast(values.dtype), from_ref(&values))?;
        let results = planner.array(job.shape, values.dtype)?;
        self::scan(planner, &Scan { job: &Job::of(&values), dense: &results, ..*scan })?;
        return planner.copy(scan.dense, &results);
    }
    // The prebuilt code for whole chunks of a row needs it contiguous.
    let is_strided_row = || scan.is_along_rows() && job.arrays[0].layout.strides().get(scan.axis) != Some(&1);
    let can_compile = scan.dense.layout.len() >= LARGE && !job.is_stood_in(card);
    let is_quick = || scanning.is_tuned() && !(can_compile && is_strided_row());
    if is_bare && scanning.is_prebuilt() && (is_quick() || !job.is_worth_compiling(card)) {
        return launch(planner, scan, Some(scanning));
    }
    if job.can_be_compiled(card) { launch(planner, scan, None) } else { stored() }
}

fn scanning(reduction: Reduction, dtype: DType) -> Scanning {
    let reducer = reduction.row().reducer;
    Scanning(reducer, reducer.canonical(dtype).unwrap_or(dtype))
}

fn sizes(operator: Operator, dtype: DType) -> Sizes {
    match operator {
        Operator::Of(reduction) => scanning(reduction, dtype).sizes(),
        Operator::Custom { .. } => Sizes::of(dtype.size().max(4), dtype.size().max(4)),
    }
}

fn launch(planner: &Planner, scan: &Scan, prebuilt: Option<Scanning>) -> Result<()> {
    let Scan { operator, job, axis, dense, indices } = *scan;
    let (dtype, len) = (job.dtype(job.results[0]), job.shape.iter().product::<usize>());
    let tracks = [dense.track()].into_iter().chain(job.tracks()).chain([indices.map_or(Track::NONE, RawArray::track)]);
    let (line, walk) = Walk::around_line(job.shape, axis, tracks);
    let (sizes, columns) = (sizes(operator, dtype), job.shape[axis + 1..].iter().product::<usize>());
    let short_run = sizes.max_run.min(SHORT_RUN);
    // Neighbouring lines lie side by side, up to a warp of them. Where they do not, a line's threads fill the sectors.
    let distance = columns.min(WARP).next_power_of_two();
    let sharers = line.len.div_ceil(short_run).max(line.len.div_ceil(2).min(8 / distance)).min(THREADS / distance);
    let is_dense = |array: &&RawArray| array.layout.len() == len && array.layout.is_contiguous();
    let is_packed = columns == 1 && line.len <= short_run && job.arrays.iter().chain([&dense]).all(is_dense);
    let lane_bits = if is_packed { 0 } else { bits_for(sharers) };
    let run = line.len.div_ceil(1 << lane_bits).min(sizes.max_run);
    let chunks = line.len.div_ceil(run << lane_bits);

    // Chunk after chunk sweeps an array only if the line's axis is the outermost, or there is one chunk.
    let swept = job.arrays.iter().copied().find(is_dense).filter(|_| chunks == 1 || line.len * columns == len);
    let swept = swept.map(|input| (input.pointer(), input.bytes()));
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let kernel = prebuilt.map_or_else(|| compiled(scan, &line, walk.axes.len().max(1)), |own| SCAN.of(own));
        let (options, identity) = match operator {
            Operator::Of(reduction) => (options(Statistic::Of(reduction), dtype, line.len), Pack::default()),
            Operator::Custom { identity, .. } => (ReduceOptions::default(), identity.into()),
        };
        let groups = walk.count().div_ceil(THREADS >> lane_bits);
        let params = ScanParams {
            nodes: blank_nodes(planner, chunks, sizes.node_words * walk.count())?,
            groups,
            lane_bits,
            run,
            distance,
            chunks,
            is_packed,
            identity,
            options,
            lookahead: planner.card.lookahead(swept, groups * chunks, LOOKAHEAD_BYTES),
            settings: job.settings(0),
            line: line.clone(),
            walk: walk.with_lines(&[&line]),
        };
        planner.launch(kernel, Grid::of(groups * chunks), params)
    })
}

/// Whether the job is large, and a warp that follows its results would use little of the sectors that it reads.
fn lies_across(card: &Card, job: &Job) -> Result<bool> {
    let len: usize = job.shape.iter().product();
    if len < LARGE {
        return Ok(false);
    }
    let spacing = job.spacing()?;
    let in_warp = |axis: &usize| job.shape[axis + 1..].iter().product::<usize>() < WARP / 4;
    let nearest = |axes: &mut dyn Iterator<Item = usize>| axes.map(|axis| spacing[axis]).filter(|&it| it > 0).min();
    let pair = nearest(&mut (0..spacing.len()).filter(in_warp)).zip(nearest(&mut (0..spacing.len())));
    Ok(pair.is_some_and(|(followed, best)| {
        let is_cached = len.saturating_mul(best) <= card.l2_bytes || followed < CACHE_LINE_BYTES;
        followed.min(SECTOR_BYTES) / best >= if is_cached { MAX_CACHED_WASTE } else { MAX_WASTE }
    }))
}

/// Scans into an array with the input's order of axes, and copies that.
fn in_memory_order(planner: &Planner, scan: &Scan) -> Result<()> {
    let mut order = Vec::from_iter(0..scan.job.shape.len());
    sort_by_spacing(&mut order, &scan.job.spacing()?);
    let (shape, arrays) = scan.job.permuted(&order)?;
    let (job, dense) = (&scan.job.over(&shape, &arrays), &planner.array(&shape, scan.dense.dtype)?);
    let axis = order.iter().take_while(|&&axis| axis != scan.axis).count();
    self::scan(planner, &Scan { job, axis, dense, ..*scan })?;
    planner.copy(&scan.dense.permuted(&order)?, dense)
}

/// `None` unless the lines lie side by side, and are enough for a thread to have each.
fn in_columns(planner: &Planner, scan: &Scan, reduction: Reduction) -> Option<Result<()>> {
    let (Scan { job, axis, dense, .. }, card) = (*scan, &planner.card);
    let (dtype, length) = (job.dtype(job.results[0]), job.shape[axis]);
    let are_many = dense.layout.len() >= LARGE && dense.layout.len() / length >= card.resident_threads() / 4;
    let suits = job.shape[axis + 1..].iter().product::<usize>() >= WARP / 2 && length <= MAX_COLUMN;
    (are_many && suits && job.arrays.len() <= MAX_COLUMN_ARRAYS && scan.indices.is_none() && job.can_be_compiled(card))
        .then_some(())?;
    let tracks = [dense.track()].into_iter().chain(job.tracks()).chain([Track::NONE]);
    let ((line, walk), scanning) = (Walk::around_line(job.shape, axis, tracks), scanning(reduction, dtype));
    let depth = scanning.sizes().max_run.min(SHORT_RUN);
    Some(walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let style = fused::Style { lanes: 1, depth, rank: walk.axes.len().max(1), modes: 0 };
        let code = || fused::code(job, true, Calls::default());
        let params = ScanParams {
            options: options(Statistic::Of(reduction), dtype, length),
            settings: job.settings(0),
            line: line.clone(),
            walk: walk.with_lines(&[&line]),
            ..ScanParams::default()
        };
        let kernel = fused::compiled(&SCAN_COLUMNS, scanning.operator(), job, style, code);
        planner.launch(kernel, Grid::of(walk.count().div_ceil(THREADS)), params)
    }))
}

/// `None` unless each thread can have whole lines.
fn in_short_lines(planner: &Planner, scan: &Scan, reduction: Reduction) -> Option<Result<()>> {
    // The kernel's body gives elements of the output's type.
    let (dtype, len) = (scan.dense.dtype, scan.job.shape[scan.axis]);
    let (job, scanning) = (&scan.job.clone().cast(dtype), scanning(reduction, dtype));
    (scan.indices.is_none() && len <= scanning.sizes().max_run).then_some(())?;
    let lines = ShortLines::new(&planner.card, job, AxisSet(1 << scan.axis), from_ref(scan.dense))?;
    let code = || {
        let (prelude, statements) = fused::code(job, true, Calls::default());
        (format!("#include \"scan/short.cuh\"\n{prelude}"), statements)
    };
    let arguments = format!("ShortScan<{}>, {}, 0u", scanning.operator(), lines.lines);
    let kernel = fused::compiled(&SHORT_LINES, arguments, job, lines.style, code);
    Some(lines.launch(planner, kernel, job, vec![options(Statistic::Of(reduction), dtype, len)]))
}

fn compiled(&Scan { operator, job, .. }: &Scan, line: &Axis, rank: usize) -> Taking<ScanParams> {
    let mode = |(array, &stride): (&&RawArray, &isize)| match Mode::along(stride, array.dtype.size()) {
        Mode::Unit => Mode::Unit,
        _ => Mode::Strided,
    };
    let modes = Mode::pack([Mode::Dense].into_iter().chain(job.arrays.iter().zip(&line.strides[1..]).map(mode)));
    let (dtype, mut calls) = (job.dtype(job.results[0]), Calls::default());
    let (name, definition, is_total) = match operator {
        Operator::Of(reduction) => (scanning(reduction, dtype).operator(), String::new(), false),
        Operator::Custom { function: custom, is_total, .. } => {
            // The template's arguments tell one kernel from another.
            let own = custom.digest.iter().fold("Function".to_owned(), |name, word| format!("{name}_{word:x}"));
            let call = calls.of_user(custom, &["a".into(), "b".into()]);
            let of = format!("CUARRAY_INLINE static {dtype} of({dtype} a, {dtype} b) {{ return {call}; }}");
            (format!("scans::Custom<{dtype}, {own}>"), format!("struct {own} {{ {of} }};"), is_total)
        }
    };
    let code = || {
        let (prelude, statements) = fused::code(job, true, calls);
        let condition = sizes(operator, dtype).condition(&name);
        (format!("{prelude}namespace cuarray {{ {definition} static_assert({condition}); }}\n"), statements)
    };
    let style = fused::Style { lanes: 1, depth: 2, rank, modes };
    fused::compiled(&SCAN, format!("{name}, {is_total}"), job, style, code)
}
