//! Sorting all the rows of a matrix with one radix sort.

use super::catalog::Prebuilt;
use super::launch::{Launches, THREADS, bits_for};
use super::prebuilt::{call, cuarray_radix_sort};
use super::{context, queue};
use crate::error::ensure;
use crate::runtime::{Access, RawArray};
use crate::{DType, Result, Scalar, Stream};

/// Keys, each with the position that it came from.
struct Pairs {
    keys: RawArray,
    positions: RawArray,
}

impl Pairs {
    fn new(stream: &Stream, count: usize) -> Result<Pairs> {
        Ok(Pairs {
            keys: RawArray::new(stream, &[count], DType::U64)?,
            positions: RawArray::new(stream, &[count], DType::U32)?,
        })
    }

    fn sorted(self, stream: &Stream, key_bits: usize) -> Result<Pairs> {
        let count = self.keys.layout.len();
        let sorted = Pairs::new(stream, count)?;
        let [keys, new_keys, values, new_values] =
            [&self.keys, &sorted.keys, &self.positions, &sorted.positions].map(RawArray::address);
        let sort = move |stream: &Stream, workspace: usize, bytes: &mut usize| {
            // SAFETY: the arrays have `count` elements; without a workspace, CUB only says how large one must be.
            call(context(stream), "cub::DeviceRadixSort", || unsafe {
                cuarray_radix_sort(
                    workspace,
                    bytes,
                    keys,
                    new_keys,
                    values,
                    new_values,
                    count as u32,
                    key_bits as i32,
                    queue(stream).raw(),
                )
            })
        };
        let mut bytes = 0;
        sort(stream, 0, &mut bytes)?;
        let workspace = RawArray::new(stream, &[bytes], DType::U8)?;
        let accesses =
            [self.keys.read(), self.positions.read(), sorted.keys.write(), sorted.positions.write(), workspace.write()];
        let address = workspace.address();
        stream.submit(&accesses, move |stream| queue(stream).in_turn(|| sort(stream, address, &mut { bytes })))?;
        Ok(sorted)
    }
}

pub fn argsort(stream: &Stream, input: &RawArray, dense: &RawArray) -> Result<()> {
    let (count, dtype, length) = (input.layout.len(), input.dtype, input.shape().last().copied().unwrap_or(1));
    ensure!(count <= u32::MAX as usize, Shape, "sort: shape {:?} has more than 2^32 - 1 elements", input.shape());
    let (bits, row_bits) = (8 * dtype.size(), bits_for(count / length));
    let sign = u64::from(dtype.is_signed() || dtype.is_float()) << (bits - 1);
    let infinity = if dtype.is_float() { Scalar::of(f64::INFINITY, dtype).repeated()[0] & (sign - 1) } else { 0 };

    let run = |kernel, pairs: &Pairs, accesses: &[Access]| {
        let mut launches = Launches::default();
        let launch = launches.prebuilt(stream, kernel, count.div_ceil(THREADS))?;
        launch.sizes(&[&pairs.keys, &pairs.positions, input, dense].map(RawArray::address));
        launch.pair(count, length).word(bits as u64).word(sign).word(infinity);
        // SAFETY: the parameters are a `SortKeysParams` over dense arrays of `count` elements.
        unsafe { launches.submit(stream, accesses, &[]) }
    };
    let mut pairs = Pairs::new(stream, count)?;
    run(Prebuilt::SortKeys, &pairs, &[input.read(), pairs.keys.write(), pairs.positions.write()])?;
    pairs = pairs.sorted(stream, (bits + row_bits).min(64))?;
    if bits + row_bits > 64 {
        run(Prebuilt::SortRowKeys, &pairs, &[pairs.positions.read(), pairs.keys.write()])?;
        pairs = pairs.sorted(stream, row_bits)?;
    }
    run(Prebuilt::SortIndices, &pairs, &[pairs.positions.read(), dense.write()])
}
