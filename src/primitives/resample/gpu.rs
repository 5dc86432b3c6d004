//! Plans resampling.
//!
//! One launch sees the array as planes of rows, columns and channels, and can change both the rows and the columns. An
//! axis serves as the columns if few elements follow it, and if the inputs of one output fit shared memory. Otherwise it
//! serves as the rows. Further axes take further passes.

use super::{Method, Points, Reach, Resample, Sample, Scaling};
use crate::launch::{Grid, Planner, THREADS, WARP};
use crate::primitives::kernels::resample::*;
use crate::primitives::window::fractional_type;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Of the rows that a block keeps.
const TILE_BYTES: usize = 32 << 10;
/// A tile that enlarges much is limited by its outputs instead.
const MAX_TILE_OUTPUTS: usize = 16 << 10;
/// The most elements after an axis that serves as the columns.
const MAX_CHANNELS: usize = 64;
/// If several rows leave room for fewer outputs in each, a tile has longer rows that do not share their weights.
const MIN_TILE_COLUMNS: usize = 16;
/// Tiles of short rows have more of them, while each multiprocessor still gets this many tiles.
const MIN_TILES: usize = 4;

pub fn resample(planner: &Planner, resample: &Resample) -> Result<()> {
    let Resample { input, scalings, dense, .. } = *resample;
    if !is_resampled(input.dtype.real()) {
        return resample.in_type(planner, fractional_type(input.dtype));
    }
    // A complex number's parts are two channels.
    let (shape, dtype) = (input.shape(), input.dtype.real());
    let after = |axis: usize| shape[axis + 1..].iter().product::<usize>() * (input.dtype.size() / dtype.size());
    let (last, others) = scalings.split_last().expect("an axis changes");
    let columns = Columns { axis: changed(resample, last), channels: after(last.axis), dtype };
    let are_columns = columns.channels <= MAX_CHANNELS && columns.most_pixels(1) > 0;
    let (down, columns) = match others {
        [] if are_columns => (unchanged(1), columns),
        [] => (columns.axis, Columns { axis: unchanged(columns.channels), channels: 1, dtype }),
        [rows] if are_columns && rows.axis + 1 == last.axis => (changed(resample, rows), columns),
        _ => return resample.in_passes(planner),
    };

    let (outputs, channels) = (columns.axis.outputs, columns.channels);
    let rows = dense.bytes() / (dtype.size() * outputs * channels);
    let has_room = columns.most_pixels(RESAMPLE_ROWS) * channels >= MIN_TILE_COLUMNS.min(outputs * channels);
    let shared_rows = if rows >= RESAMPLE_ROWS && has_room { RESAMPLE_ROWS } else { 1 };
    let most_pixels = columns.most_pixels(shared_rows);
    // Tiles of one size, which start with a warp's worth of outputs where they can.
    let even = outputs.div_ceil(outputs.div_ceil(most_pixels));
    let tile_pixels =
        if even < outputs && even.next_multiple_of(WARP) <= most_pixels { even.next_multiple_of(WARP) } else { even };
    let (tiles_across, span) = (outputs.div_ceil(tile_pixels), columns.span(tile_pixels));
    let pitch = span + span / WARP + 1;
    let most_rows = (TILE_BYTES / (pitch * columns.width()))
        .min(MAX_TILE_OUTPUTS / (tile_pixels * channels))
        .min(rows * tiles_across / (MIN_TILES * planner.card.multiprocessors));
    let tile_rows = (most_rows / shared_rows).max(1) * shared_rows;
    let busy_threads = span.div_ceil(columns.lanes() * RESAMPLE_DEPTH).next_power_of_two().min(WARP);

    let params = ResampleParams {
        input: input.pointer(),
        output: dense.pointer(),
        weights: resample.weights.map(RawArray::pointer).unwrap_or_default(),
        down,
        rows,
        channels,
        tiles_across,
        tile_columns: tile_pixels * channels,
        tile_pixels,
        tile_rows,
        pitch,
        team_bits: (THREADS >> tile_rows.ilog2()).max(busy_threads).ilog2() as usize,
        is_aligned: ((input.address() / dtype.size()) | (columns.axis.length * channels))
            .is_multiple_of(columns.lanes()),
        across: ResampledAxis { ..columns.axis },
    };
    let shared_bytes = tile_rows / shared_rows * (shared_rows | 1) * pitch * columns.width();
    let grid = Grid { shared_bytes, ..Grid::of(rows.div_ceil(tile_rows) * tiles_across) };
    planner.launch(
        RESAMPLE.of(Resampler { dtype, rows: shared_rows, is_polyphase: resample.weights.is_some() }),
        grid,
        params,
    )
}

/// Either kind of weights then gives each output just its own input.
fn unchanged(length: usize) -> ResampledAxis {
    ResampledAxis { length, outputs: length, scale: 1.0, support: 1.0, slope: 1.0, radius: 0, down: 1, up: 1 }
}

fn changed(resample: &Resample, scaling: &Scaling) -> ResampledAxis {
    let (Reach { scale, support }, length) = (resample.reach(scaling), resample.input.shape()[scaling.axis]);
    let (up, down) = match scaling.method {
        Method::Polyphase { up, down } => (up, down),
        Method::Linear | Method::Antialiased => (1, 1),
    };
    let (outputs, slope, radius) = (scaling.outputs, support.recip(), resample.radius());
    ResampledAxis { length, outputs, scale, support, slope, radius, down, up }
}

/// The rows of the planes.
struct Columns {
    axis: ResampledAxis,
    channels: usize,
    dtype: DType,
}

impl Columns {
    /// A tile's inputs can exceed its share by so many pixels, as their bounds are rounded.
    const SPARE_PIXELS: f64 = 2.0;

    /// Of an element in shared memory.
    fn width(&self) -> usize {
        fractional_type(self.dtype).size()
    }

    fn lanes(&self) -> usize {
        16 / self.width()
    }

    /// The most elements of a row that so many neighbouring outputs need, with the rest of the packs at both ends.
    fn span(&self, pixels: usize) -> usize {
        let inputs = (pixels - 1) as f64 * self.axis.scale + 2.0 * self.axis.support + Columns::SPARE_PIXELS;
        (inputs as usize).min(self.axis.length) * self.channels + 2 * self.lanes()
    }

    /// The outputs in each row of a tile that has so many. Zero if not even one fits.
    fn most_pixels(&self, rows: usize) -> usize {
        let inputs = (TILE_BYTES / (rows * self.width()) - 2 * self.lanes()) / self.channels;
        let spare = inputs as f64 - 2.0 * self.axis.support - Columns::SPARE_PIXELS;
        let fitting = match spare {
            _ if inputs >= self.axis.length => usize::MAX,
            ..0.0 => 0,
            _ => (spare / self.axis.scale) as usize + 1,
        };
        fitting.min(self.axis.outputs).min(MAX_TILE_OUTPUTS / (rows * self.channels))
    }
}

pub fn sample(planner: &Planner, sample: &Sample) -> Result<()> {
    let (Sample { input, rank, is_linear, extension, fill, dense, .. }, [lengths, outputs]) =
        (*sample, sample.plane_shapes());
    let axis = |axis: usize| match sample.points {
        Points::Listed(_) => SampledAxis { length: lengths[axis], ..SampledAxis::default() },
        Points::Affine { matrix, offset } => {
            let factors = matrix[axis * rank..][..rank].to_vec();
            SampledAxis { length: lengths[axis], outputs: outputs[axis], offset: offset[axis], factors }
        }
    };
    let (count, row) = (dense.layout.len(), dense.shape().last().copied().unwrap_or(1));
    let is_tiled = rank > 1 && row >= 2 * SAMPLE_TILE_COLUMNS && count / row >= SAMPLE_TILE_COLUMNS;
    let (width, tile_columns) = if is_tiled { (row, SAMPLE_TILE_COLUMNS) } else { (count, THREADS) };
    let (tiles_across, tiles_down) = (width.div_ceil(tile_columns), (count / width).div_ceil(THREADS / tile_columns));
    let params = SampleParams {
        input: input.pointer(),
        output: dense.pointer(),
        coordinates: sample.listed().map(RawArray::pointer).unwrap_or_default(),
        are_double: sample.listed().is_some_and(|listed| listed.dtype == DType::F64),
        is_linear,
        extension,
        rank,
        fill: fill.into(),
        points: outputs.iter().product(),
        count,
        width,
        is_tiled,
        tiles_across,
        axes: (0..rank).map(axis).collect(),
    };
    planner.launch(
        SAMPLE.of(Sampler { dtype: dense.dtype, is_for_images: rank == 2 }),
        Grid::of(tiles_across * tiles_down),
        params,
    )
}
