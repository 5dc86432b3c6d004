//! Plans windows.
//!
//! Much work over one or two axes goes to the tiled kernel, which NVRTC compiles for the window's size and the input
//! expression. A separable filter that it cannot take at once goes in passes. All else has a prebuilt kernel, in which
//! each thread reads its own window from a stored input.

use super::tiling::{MAX_CHANNELS, Planes, Tiling};
use super::{MAX_WINDOW_AXES, Span, Statistic, Window, giving, stored_as};
use crate::base::layout::{Axis, Dims, Track, Walk, with_length};
use crate::launch::declare::Mode;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP};
use crate::primitives::kernels::window::*;
use crate::primitives::map::{Job, fused};
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Fewer reads than this take a few microseconds in a prebuilt kernel, and so do not repay compiling.
const MIN_TILED_READS: usize = 1 << 21;
/// About how often the prebuilt kernel reads a window to find its median.
const MEDIAN_SWEEPS: usize = 8;
/// An input whose neighbours in a row are more elements apart is copied first.
const MAX_STRIDE: usize = 4;

pub fn window(planner: &Planner, window: &Window) -> Result<()> {
    let sweeps = if window.statistic == Statistic::Median { MEDIAN_SWEEPS } else { 1 };
    let reads = window.dense.layout.len().saturating_mul(window.taps()).saturating_mul(sweeps);
    if planner.card.fuses && reads >= MIN_TILED_READS && !window.mends() {
        let job = &giving(window.job, tile_type(window));
        if !(job.can_be_compiled(&planner.card) && has_long_runs(job)?) {
            let stored = window.job.stored(planner)?;
            return self::window(planner, &Window { job: &Job::of(&stored[0]), ..*window });
        }
        let window = &Window { job, ..*window };
        if let Some(planes) = Planes::of(window)?
            && let Some(tiling) = Tiling::new(&planner.card, window, &planes)
        {
            return tiled(planner, window, planes, &tiling);
        }
    }
    if window.has_passes() { window.in_passes(planner) } else { direct(planner, window) }
}

/// Only unsigned integers are compared two at a time, so other narrow types are widened.
fn tile_type(window: &Window) -> DType {
    match window.weights.unwrap_or(window.dense).dtype {
        DType::Bool => DType::U8,
        DType::I8 | DType::I16 => DType::I32,
        dtype => dtype.wide(),
    }
}

/// Whether the rows of a tile are near to contiguous in every array.
fn has_long_runs(job: &Job) -> Result<bool> {
    let last = job.shape.iter().rposition(|&len| len > 1).unwrap_or(0);
    job.arrays.iter().try_fold(true, |all, array| {
        let layout = array.layout.broadcast(job.shape)?;
        let is_near = job.shape[last] > MAX_CHANNELS && layout.strides()[last].unsigned_abs() <= MAX_STRIDE;
        Ok(all && (is_near || layout.is_contiguous()))
    })
}

fn tiled(planner: &Planner, window: &Window, planes: Planes, tiling: &Tiling) -> Result<()> {
    let (job, Planes { rows, columns, channels, .. }) = (window.job, &planes);
    let lanes = 16 / job.arrays.iter().map(|array| array.dtype.size()).fold(tiling.dtype.size(), usize::max);
    let mode = |(operand, array): (usize, &&RawArray)| match array.dtype.size() {
        width if planes.is_aligned(operand, width, lanes) => Mode::Dense,
        width => Mode::along(columns.axis.strides[operand], width),
    };
    let modes = Mode::pack([Mode::Dense].into_iter().chain((1..).zip(&job.arrays).map(mode)));
    let arguments = tiling.arguments(job.is_bare() && Mode::Dense.is_of(1, modes));
    let style = fused::Style { lanes, depth: 1, rank: planes.walk.axes.len().max(1), modes };

    let (output_rows, output_columns) = (rows.span.outputs, columns.span.outputs * channels);
    let (tiles_down, tiles_across) =
        (output_rows.div_ceil(tiling.down.tile), output_columns.div_ceil(tiling.across.tile));
    // The output and the inputs reach different lengths.
    let reach = [(rows, output_rows), (columns, output_columns)].map(|(side, outputs)| {
        let mut input = side.axis.clone();
        [Axis { len: outputs, strides: [std::mem::take(&mut input.strides[0])][..].into() }, input]
    });
    let reach: Vec<_> = reach.iter().flatten().collect();
    planes.walk.clone().pieces((MAX_POSITIONS / (tiles_down * tiles_across)).max(1)).into_iter().try_for_each(|walk| {
        let blocks = walk.count() * tiles_down * tiles_across;
        let params = TiledWindowParams {
            weights: window.weights.map(RawArray::pointer).unwrap_or_default(),
            fill: window.fill.cast(tiling.dtype).into(),
            extension: window.extension,
            rows: rows.axis.clone(),
            columns: columns.axis.clone(),
            output_rows,
            output_columns,
            above: rows.span.before,
            before: columns.span.before * channels,
            tiles_down,
            tiles_across,
            settings: job.settings(modes),
            planes: walk.with_lines(&reach),
        };
        let kernel = fused::elementwise(&WINDOW_TILED, arguments.clone(), job, style);
        planner.launch(kernel, Grid { blocks, threads: tiling.threads(), shared_bytes: tiling.shared_bytes() }, params)
    })
}

fn direct(planner: &Planner, window: &Window) -> Result<()> {
    let Window { job, spans, weights, dense, .. } = *window;
    let dtype = job.dtype(job.results[0]);
    let working = weights.map_or(if dtype == DType::Bool { DType::U8 } else { dtype }, |weights| weights.dtype);
    if dtype != dense.dtype || dtype == DType::Bool || dtype.is_integer() != working.is_integer() {
        return window.in_type(planner, working);
    }
    let input = if job.is_bare() { job.arrays[0].broadcast(job.shape)? } else { stored_as(planner, job, dtype)? };
    let (rank, width) = (job.shape.len(), dtype.size() as isize);
    let stride_of = |span: &Span| input.layout.strides()[span.axis] * width;

    // The walk leaves the input at the start of the windows' axes, and counts along those.
    let outer_lengths = spans.iter().fold(Dims::from_slice(job.shape), |shape, span| with_length(&shape, span.axis, 1));
    let steps_of = |span: &Span| (0..rank).map(|axis| if axis == span.axis { span.step as isize } else { 0 }).collect();
    let unused = MAX_WINDOW_AXES - spans.len();
    let steps: Vec<Vec<isize>> = (0..unused).map(|_| Vec::new()).chain(spans.iter().map(steps_of)).collect();
    let tracks = [dense.track(), Track { lengths: &outer_lengths, ..input.track() }];
    let walk = Walk::new(dense.shape(), tracks.into_iter().chain(steps.iter().map(|steps| Track::counting(1, steps))));
    let line = |span: &Span| Axis { len: job.shape[span.axis], strides: [0, stride_of(span)][..].into() };
    let lines: Vec<_> = spans.iter().map(line).collect();

    walk.merged().usual_pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let axis = |span: &Span| WindowAxis {
            length: job.shape[span.axis],
            stride: stride_of(span),
            before: span.before,
            size: span.size,
        };
        let unit = |_| WindowAxis { length: 1, stride: 0, before: 0, size: 1 };
        let params = DirectWindowParams {
            weights: weights.map(RawArray::pointer).unwrap_or_default(),
            fill: window.fill.cast(dtype).into(),
            extension: window.extension,
            taps: window.taps(),
            rank: window.rank(),
            mends: window.mends(),
            axes: (0..unused).map(unit).chain(spans.iter().map(axis)).collect(),
            walk: walk.with_lines(&Vec::from_iter(&lines)),
        };
        // Small blocks spread a small image over the card.
        let threads = walk.count().div_ceil(planner.card.multiprocessors).next_multiple_of(WARP).min(THREADS);
        let kernel = if weights.is_some() { WINDOW_SUM.of(dtype.unsigned()) } else { WINDOW_RANK.of(dtype) };
        planner.launch(kernel, Grid { threads, ..Grid::of(walk.count().div_ceil(threads)) }, params)
    })
}
