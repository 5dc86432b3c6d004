//! Chooses how a GPU attends. The first of these that applies is taken:
//! 1. A few queries, with heads that fit a warp's packs, each have a block of the *decoding* kernel. Where those would
//!    not fill the card, several split the keys, and a second kernel merges their results.
//! 2. Halves in whole packs go to the *flash* kernel, on tensor cores. The tiled one follows, for what that marks.
//! 3. The *tiled* kernel takes anything.

use std::ops::RangeInclusive;

use super::{Attend, Sizes, byte_strides};
use crate::launch::fields::Pointer;
use crate::launch::{Grid, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::attention::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Each of these reads the keys for itself. More are quicker in a tile, though they leave most of it empty.
const MAX_DECODED_QUERIES: usize = 8;
/// Keys are split until each multiprocessor has this many blocks.
const DECODING_BLOCKS: usize = 4;
/// A warp merges the parts of a block's teams, or of a query's splits, with a thread for each.
const MAX_PARTS: usize = WARP;
/// The flash kernel scales a row's largest product to find its largest score, so the scale is positive and ordinary.
const FLASH_SCALES: RangeInclusive<f64> = 1e-20..=1e20;

pub fn attend(planner: &Planner, task: &Attend) -> Result<()> {
    let (Sizes { queries, size, value_size, .. }, dtype) = (task.sizes(), task.output.dtype);
    let widest = size.max(value_size);
    let team = (widest * dtype.size()).div_ceil(16).next_power_of_two().max(THREADS / MAX_PARTS);
    if queries <= MAX_DECODED_QUERIES && team <= WARP {
        return decode(planner, task, team);
    }
    let suits_flash = planner.card.has_bf16_tensor_cores && is_packed(task) && FLASH_SCALES.contains(&task.scale);
    match Flash::all().into_iter().find(|kernel| suits_flash && kernel.dtype == dtype && kernel.size >= widest) {
        Some(kernel) => flash(planner, task, kernel),
        None => tiled(planner, task, Pointer::default()),
    }
}

fn decode(planner: &Planner, task: &Attend, team: usize) -> Result<()> {
    let (Sizes { batch, heads, queries, keys, value_size, .. }, dtype) = (task.sizes(), task.output.dtype);
    let (rows, rounds) = (batch * heads * queries, keys.div_ceil(THREADS / team * DECODE_DEPTH));
    let splits = (DECODING_BLOCKS * planner.card.multiprocessors / rows).clamp(1, rounds.min(MAX_PARTS));
    let params = |parts| AttentionParams { parts, splits, team, ..params(task) };
    if splits == 1 {
        return planner.launch(DECODE.of(dtype), Grid::of(rows), params(Pointer::default()));
    }
    let parts = planner.array(&[rows, splits, PART_HEADER + value_size], dtype.wide())?;
    planner.launch(DECODE.of(dtype), Grid::of(rows * splits), params(parts.pointer()))?;
    let grid = Grid { threads: value_size.next_multiple_of(WARP), ..Grid::of(rows) };
    planner.launch(MERGE.of(dtype), grid, params(parts.pointer()))
}

fn flash(planner: &Planner, task: &Attend, kernel: Flash) -> Result<()> {
    let Sizes { batch, heads, queries, .. } = task.sizes();
    let redo = planner.array(&[batch, heads, queries], DType::U8)?;
    let grid = Grid {
        blocks: batch * heads * queries.div_ceil(kernel.queries()),
        threads: FLASH_THREADS,
        shared_bytes: kernel.shared_bytes(task.mask.is_some() || task.bias.is_some()),
    };
    planner.launch(FLASH.of(kernel), grid, AttentionParams { redo: redo.pointer(), ..params(task) })?;
    tiled(planner, task, redo.pointer())
}

fn tiled(planner: &Planner, task: &Attend, redo: Pointer) -> Result<()> {
    let (Sizes { batch, heads, queries, value_size, .. }, dtype) = (task.sizes(), task.output.dtype);
    let grid = Grid {
        blocks: batch * heads * queries.div_ceil(TILED_QUERIES) * value_size.div_ceil(tiled_columns(dtype)),
        threads: TILED_THREADS,
        shared_bytes: tiled_shared_bytes(dtype),
    };
    planner.launch(TILED.of(dtype), grid, AttentionParams { redo, ..params(task) })
}

fn is_packed(task: &Attend) -> bool {
    [&task.output, &task.queries, &task.keys, &task.values].into_iter().all(|array| {
        let ([batch, head, row, column], width) = (byte_strides(array), array.dtype.size());
        let offsets = array.address() | (batch | head | row) as usize | (array.shape()[3] * width);
        column == width as isize && offsets.is_multiple_of(16)
    })
}

fn heads_of(array: &RawArray) -> Heads {
    let [batch, head, row, column] = byte_strides(array);
    Heads { start: array.pointer(), batch, head, row, column }
}

/// Those that every kernel gets.
fn params(task: &Attend) -> AttentionParams {
    let (Sizes { heads, group, queries, keys, size, value_size, .. }, lengths) = (task.sizes(), task.lengths.as_ref());
    let [length_stride] = lengths.map_or([0], |lengths| byte_strides(&lengths.counts));
    AttentionParams {
        output: heads_of(&task.output),
        queries: heads_of(&task.queries),
        keys: heads_of(&task.keys),
        values: heads_of(&task.values),
        mask: task.mask.as_ref().map(heads_of).unwrap_or_default(),
        bias: task.bias.as_ref().map(heads_of).unwrap_or_default(),
        lengths: lengths.map(|lengths| lengths.counts.pointer()).unwrap_or_default(),
        length_stride,
        report: lengths.map(|lengths| lengths.check.pointer()).unwrap_or_default(),
        scale: task.scale,
        head_count: heads,
        group,
        query_count: queries,
        key_count: keys,
        size,
        value_size,
        is_causal: task.is_causal,
        is_packed: is_packed(task),
        ..AttentionParams::default()
    }
}
