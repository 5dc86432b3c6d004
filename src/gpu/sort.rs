//! Plans the kernels of `cuda/sort.cuh`.

use std::ops::Range;

use super::catalog::Prebuilt;
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use super::normalize::{lines, shared_limit};
use super::prebuilt::{call, cuarray_radix_sort};
use super::{context, queue};
use crate::backend::Sorted;
use crate::error::ensure;
use crate::runtime::{Access, RawArray};
use crate::{DType, Result, Scalar, Stream};

/// Of the most slots that a block has: 4096, or as many as its shared memory holds.
fn max_tile_bits(stream: &Stream, dtype: DType) -> usize {
    (shared_limit(context(stream)) / (2 * dtype.size())).ilog2().min(12) as usize
}

pub fn sort(stream: &Stream, gives: Sorted, input: &RawArray, output: &RawArray) -> Result<()> {
    let (dtype, bits) = (input.dtype, 8 * input.dtype.size());
    let sign = u64::from(dtype.is_signed() || dtype.is_float()) << (bits - 1);
    let infinity = if dtype.is_float() { Scalar::of(f64::INFINITY, dtype).repeated()[0] & (sign - 1) } else { 0 };
    let kind = [bits as u64, sign, infinity, (gives == Sorted::Indices).into()];
    if input.shape()[input.layout.rank() - 1] <= 1 << max_tile_bits(stream, dtype) {
        return in_blocks(stream, kind, input, output);
    }
    let count = input.layout.len();
    ensure!(count <= u32::MAX as usize, Shape, "sort: shape {:?} has more than 2^32 - 1 elements", input.shape());
    stream.write_dense(output, |dense| by_radix(stream, kind, &stream.contiguous(input)?, dense))
}

/// `kind` is a `SortKind`.
fn in_blocks(stream: &Stream, kind: [u64; 4], input: &RawArray, output: &RawArray) -> Result<()> {
    let (line, mut walk) = lines(input.shape(), input.layout.rank() - 1, [output.track(), input.track()]);
    let key = if input.dtype.size() == 1 { DType::U16 } else { input.dtype.bits() };
    let (line_bits, mut launches) = (bits_for(line.len), Launches::default());
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        let is_across = |i: usize| walk.axes.first().is_some_and(|axis| axis.strides[i].abs() < line.strides[i].abs());
        // Small tiles spread a small array over the card.
        let spread = bits_for(walk.count().div_ceil(context(stream).multiprocessors)) + line_bits;
        let tile_bits = spread.clamp(8, max_tile_bits(stream, key) - usize::from(!is_across(1))).max(line_bits);
        launches.prebuilt(stream, Prebuilt::SortLines(key), walk.count().div_ceil(1 << (tile_bits - line_bits)))?;
        launches.block(THREADS, (2 * key.size()) << tile_bits).words(&kind).pair(tile_bits, line_bits);
        launches.pair(is_across(0).into(), is_across(1).into()).line(&line).walk(walk);
        Ok(())
    })?;
    // SAFETY: the parameters are a `SortLinesParams` over these operands, with a slot for each element of a tile.
    unsafe { launches.submit(stream, &[input.read(), output.write()], &[]) }
}

fn by_radix(stream: &Stream, kind: [u64; 4], input: &RawArray, dense: &RawArray) -> Result<()> {
    let (count, length) = (input.layout.len(), input.shape()[input.layout.rank() - 1]);
    let (position_bits, all_bits) = (bits_for(count), 8 * input.dtype.size() + bits_for(count / length));
    let run = |kernel, words: &RawArray, sorted_bits, accesses: &[Access]| {
        let mut launches = Launches::default();
        launches.prebuilt(stream, kernel, count.div_ceil(THREADS))?.words(&kind);
        launches
            .sizes(&[words, input, dense].map(RawArray::address))
            .pair(count, length)
            .pair(position_bits, sorted_bits);
        // SAFETY: the parameters are a `SortWordsParams` over dense arrays of `count` elements.
        unsafe { launches.submit(stream, accesses, &[]) }
    };
    // A pass of the radix sort takes eight bits.
    let room = 64 - position_bits;
    let round = if all_bits <= room { room } else { room / 8 * 8 };
    let (mut words, mut last) = (RawArray::new(stream, &[count], DType::U64)?, 0);
    for first in (0..all_bits).step_by(round) {
        run(
            Prebuilt::SortWords,
            &words,
            first,
            &[input.read(), if first == 0 { words.write() } else { words.modify() }],
        )?;
        (words, last) = (sorted(stream, &words, position_bits..position_bits + round.min(all_bits - first))?, first);
    }
    run(Prebuilt::SortResults, &words, last, &[input.read(), words.read(), dense.write()])
}

fn sorted(stream: &Stream, words: &RawArray, bits: Range<usize>) -> Result<RawArray> {
    let sorted = RawArray::new(stream, words.shape(), words.dtype)?;
    let (from, to, count) = (words.address(), sorted.address(), words.layout.len() as u32);
    let (first, end) = (bits.start as i32, bits.end as i32);
    let sort = move |stream: &Stream, workspace: usize, bytes: &mut usize| {
        // SAFETY: the arrays have `count` elements; without a workspace, CUB only says how large one must be.
        call(context(stream), "cub::DeviceRadixSort", || unsafe {
            cuarray_radix_sort(workspace, bytes, from, to, count, first, end, queue(stream).raw())
        })
    };
    let mut bytes = 0;
    sort(stream, 0, &mut bytes)?;
    let workspace = RawArray::new(stream, &[bytes], DType::U8)?;
    let (accesses, address) = ([words.read(), sorted.write(), workspace.write()], workspace.address());
    stream.submit(&accesses, move |stream| queue(stream).in_turn(|| sort(stream, address, &mut { bytes })))?;
    Ok(sorted)
}
