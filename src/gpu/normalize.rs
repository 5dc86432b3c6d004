//! Plans the kernels of `cuda/normalize.cuh`.

use super::catalog::{LINE_PACKS, Prebuilt};
use super::launch::{Launch, Launches, MAX_POSITIONS, THREADS, bits_for};
use crate::backend::Normalization;
use crate::layout::{Axis, Track, Walk};
use crate::ops::AxisSet;
use crate::runtime::RawArray;
use crate::{Result, Stream};

/// `NORMALIZE_THREADS` in `cuda/normalize.cuh`.
const MAX_LANES: usize = 1024;

/// The line along one axis, and the walk over the others.
pub fn lines<'a>(shape: &[usize], axis: usize, tracks: impl IntoIterator<Item = Track<'a>> + Clone) -> (Axis, Walk) {
    let mut along = Walk::new(&AxisSet(1 << axis).mask(shape), tracks.clone());
    let line = along.remove((shape[axis] > 1).then_some(0));
    (line, Walk::new(&AxisSet(1 << axis).complement().mask(shape), tracks).merged())
}

pub fn normalize(
    stream: &Stream,
    how: &Normalization,
    input: &RawArray,
    axis: usize,
    dense: &RawArray,
) -> Result<bool> {
    let (affine, epsilon, takes_logarithm) = match how {
        &Normalization::Softmax { takes_logarithm } => ([None; 2], 0.0, takes_logarithm),
        Normalization::Layer { gain, bias, epsilon } => ([Some(gain), Some(bias)], *epsilon, false),
    };
    let operands = [Some(dense), Some(input), affine[0], affine[1]];
    let (line, walk) = lines(input.shape(), axis, operands.map(|array| array.map_or(Track::NONE, RawArray::track)));
    let [few, many] = LINE_PACKS;
    let packs = line.len.div_ceil(16 / input.dtype.size());
    let is_small = input.layout.len() <= 1 << 16;
    let is_fastest =
        |operand: usize| walk.axes.iter().all(|axis| axis.strides[operand].abs() >= line.strides[operand].abs());
    let are_rows = is_fastest(0) && is_fastest(1);
    // A column suits only if one thread holds it, so that neighbouring threads read neighbouring columns.
    if packs > many * if are_rows || is_small { MAX_LANES } else { 1 } {
        return Ok(false);
    }
    let each = if (are_rows && packs <= 8) || (is_small && packs <= 32) { few } else { many };
    let lane_bits = bits_for(packs.div_ceil(each));
    let threads = THREADS.max(1 << lane_bits);
    let kernel = if affine[0].is_some() { Prebuilt::LayerNorm } else { Prebuilt::Softmax }(input.dtype, each);

    let mut launches = Launches::default();
    walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
        let launch = launches.add(Launch::prebuilt(stream, kernel, walk.count().div_ceil(threads >> lane_bits))?);
        launch.threads(threads).word(epsilon.to_bits()).pair(lane_bits, takes_logarithm.into()).line(&line).walk(&walk);
        Ok::<_, crate::Error>(())
    })?;
    let accesses: smallvec::SmallVec<[_; 4]> =
        operands[1..].iter().flatten().map(|array| array.read()).chain([dense.write()]).collect();
    // SAFETY: the parameters are a `NormalizeParams` over these operands, whose lines fit the threads.
    unsafe { launches.submit(stream, &accesses, &[]) }.map(|()| true)
}
