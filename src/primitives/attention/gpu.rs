//! Chooses how a GPU attends. The first of these that applies is taken:
//! 1. A few queries, with heads that fit a warp's packs, each have a block of the *decoding* kernel. Where those would
//!    not fill the card, several split the keys. They merge their results as a cluster, or a second kernel does.
//! 2. Halves in whole packs go to a *flash* kernel, on tensor cores, and on Hopper so do small heads of `f32`. The tiled
//!    one follows, for what that marks.
//! 3. The *tiled* kernel takes anything.

use std::ops::RangeInclusive;

use super::{Attend, Sizes, byte_strides};
use crate::launch::fields::Pointer;
use crate::launch::kernel::Taking;
use crate::launch::{Grid, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::attention::*;
use crate::runtime::RawArray;
use crate::{DType, Result};

/// Each of these reads the keys for itself. More are quicker in a tile, though they leave most of it empty.
const MAX_DECODED_QUERIES: usize = 8;
/// Keys are split until each multiprocessor has this many blocks, which it can hold at once.
const DECODING_BLOCKS: usize = 2;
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
    let (card, has_masks) = (&planner.card, task.mask.is_some() || task.bias.is_some());
    if card.has_bf16_tensor_cores && is_packed(task) && FLASH_SCALES.contains(&task.scale) {
        let groups = Groups::all().into_iter().find(|kernel| kernel.dtype == dtype && kernel.size >= widest);
        if let Some(kernel) = groups.filter(|_| card.has_hopper_kernels) {
            let block = Grid { blocks: 1, threads: GROUPS_THREADS, shared_bytes: kernel.shared_bytes(has_masks) };
            return flash(planner, task, GROUPS.of(kernel), block, GROUPS_QUERIES);
        }
        if let Some(kernel) = Flash::all().into_iter().find(|kernel| kernel.dtype == dtype && kernel.size >= widest) {
            let block = Grid { blocks: 1, threads: FLASH_THREADS, shared_bytes: kernel.shared_bytes(has_masks) };
            return flash(planner, task, FLASH.of(kernel), block, kernel.queries());
        }
    }
    tiled(planner, task, None)
}

fn decode(planner: &Planner, task: &Attend, team: usize) -> Result<()> {
    let (Sizes { batch, heads, queries, keys, value_size, .. }, dtype) = (task.sizes(), task.output.dtype);
    let (rows, rounds) = (batch * heads * queries, keys.div_ceil(THREADS / team * DECODE_DEPTH));
    let splits = (DECODING_BLOCKS * planner.card.multiprocessors / rows).clamp(1, rounds.min(MAX_PARTS));
    let params = |parts| AttentionParams { parts, splits, team, ..params(task) };
    if splits <= planner.card.most_in_cluster() {
        let grid =
            Grid { shared_bytes: splits * (PART_HEADER + value_size) * dtype.wide().size(), ..Grid::of(rows * splits) };
        return planner.launch_in_clusters(DECODE.of(dtype), grid, splits, params(Pointer::default()));
    }
    let parts = planner.array(&[rows, splits, PART_HEADER + value_size], dtype.wide())?;
    planner.launch(DECODE.of(dtype), Grid::of(rows * splits), params(parts.pointer()))?;
    let grid = Grid { threads: value_size.next_multiple_of(WARP), ..Grid::of(rows) };
    planner.launch(MERGE.of(dtype), grid, params(parts.pointer()))
}

/// A `block` takes `height` queries.
fn flash(planner: &Planner, task: &Attend, kernel: Taking<AttentionParams>, block: Grid, height: usize) -> Result<()> {
    let Sizes { batch, heads, queries, .. } = task.sizes();
    let redo = planner.array(&[batch, heads, queries], DType::U8)?;
    let grid = Grid { blocks: batch * heads * queries.div_ceil(height), ..block };
    planner.launch(kernel, grid, AttentionParams { redo: redo.pointer(), ..params(task) })?;
    tiled(planner, task, Some(redo.pointer()))
}

fn tiled(planner: &Planner, task: &Attend, redo: Option<Pointer>) -> Result<()> {
    let (Sizes { batch, heads, queries, value_size, .. }, dtype) = (task.sizes(), task.output.dtype);
    let tiles = batch * heads * queries.div_ceil(TILED_QUERIES) * value_size.div_ceil(tiled_columns(dtype));
    // There is seldom anything to redo, which one wave of blocks finds soonest.
    let blocks = if redo.is_some() { tiles.min(tiled_blocks(dtype) * planner.card.multiprocessors) } else { tiles };
    let grid = Grid { blocks, threads: TILED_THREADS, shared_bytes: tiled_shared_bytes(dtype) };
    planner.launch(TILED.of(dtype), grid, AttentionParams { redo: redo.unwrap_or_default(), tiles, ..params(task) })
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
        scale_in_bits: ((task.scale * std::f64::consts::LOG2_E) as f32).to_bits() as usize,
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
