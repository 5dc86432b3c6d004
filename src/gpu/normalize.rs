//! Plans the kernels of `cuda/normalize.cuh`.

use super::catalog::Prebuilt;
use super::context;
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use crate::backend::Normalization;
use crate::driver::Context;
use crate::layout::{Axis, Track, Walk};
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// `NORMALIZE_THREADS` in `cuda/normalize.cuh`.
const MAX_LANES: usize = 512;

/// What a block has for its lines, beside the kernel's own variables.
pub fn shared_limit(context: &Context) -> usize {
    context.shared_bytes - 1024
}

/// The line along one axis, and the walk over the others.
pub fn lines<'a>(shape: &[usize], axis: usize, tracks: impl IntoIterator<Item = Track<'a>>) -> (Axis, Walk) {
    let mut walk = Walk::new(shape, tracks);
    let line = walk.remove((shape[axis] != 1).then(|| shape[axis + 1..].iter().filter(|&&len| len != 1).count()));
    (line, walk.merged())
}

pub fn normalize(
    stream: &Stream,
    how: &Normalization,
    input: &RawArray,
    axis: usize,
    dense: &RawArray,
) -> Result<bool> {
    let (kernel, others, epsilon, takes_logarithm) = match how {
        &Normalization::Softmax { takes_logarithm } => {
            (Prebuilt::Softmax(input.dtype), [None; 2], 0.0, takes_logarithm)
        }
        Normalization::Gradient { upstream } => {
            (Prebuilt::SoftmaxGrad(input.dtype), [Some(upstream), None], 0.0, false)
        }
        Normalization::Layer { gain, bias, epsilon } => {
            (Prebuilt::LayerNorm(input.dtype), [Some(gain), Some(bias)], *epsilon, false)
        }
    };
    let operands = [Some(dense), Some(input), others[0], others[1]];
    let (line, mut walk) = lines(input.shape(), axis, operands.map(|array| array.map_or(Track::NONE, RawArray::track)));
    let (lanes, is_small) = (16 / input.dtype.size(), input.layout.len() <= 1 << 16);
    // Packs follow the output's alignment, which may take one more.
    let is_skewed = line.strides[0] == input.dtype.size() as isize && !line.len.is_multiple_of(lanes);
    let packs = (line.len + if is_skewed { lanes - 1 } else { 0 }).div_ceil(lanes);
    let is_fastest =
        |operand: usize| walk.axes.iter().all(|axis| axis.strides[operand].abs() >= line.strides[operand].abs());
    let sharers = match is_fastest(0) && is_fastest(1) {
        _ if is_small => packs,
        true => packs.div_ceil(8).max(packs.div_ceil(2).min(32)),
        // One thread to a column, so that neighbouring threads read neighbouring columns.
        false if packs <= 12 => 1,
        // While the cache holds the array, wasted sectors cost less than further launches.
        false if input.layout.len() <= 1 << 19 && line.len <= 1 << 14 => packs,
        false => return Ok(false),
    };
    let lane_bits = bits_for(sharers.min(MAX_LANES));
    let threads = THREADS.max(1 << lane_bits);
    let shared_bytes = 16 * if threads == 1 << lane_bits { packs } else { packs.div_ceil(1 << lane_bits) * threads };
    if shared_bytes > shared_limit(context(stream)) {
        return Ok(false);
    }

    let mut launches = Launches::default();
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        launches.prebuilt(stream, kernel, walk.count().div_ceil(threads >> lane_bits))?.block(threads, shared_bytes);
        let is_plain = |operand: usize| {
            let offsets =
                walk.axes.iter().fold(walk.starts[operand], |bits, axis| bits | axis.strides[operand] as usize);
            operands[operand].is_none()
                || (line.strides[operand] == input.dtype.size() as isize && offsets.is_multiple_of(16))
        };
        let is_plain = !is_skewed && (0..operands.len()).all(is_plain);
        launches
            .word(epsilon.to_bits())
            .pair(lane_bits, takes_logarithm.into())
            .word(is_plain.into())
            .line(&line)
            .walk(walk);
        Ok(())
    })?;
    let accesses: smallvec::SmallVec<[_; 4]> =
        operands[1..].iter().flatten().map(|array| array.read()).chain([dense.write()]).collect();
    // SAFETY: the parameters are a `NormalizeParams` over these operands, whose lines fit the shared memory.
    unsafe { launches.submit(stream, &accesses, &[]) }.map(|()| true)
}
