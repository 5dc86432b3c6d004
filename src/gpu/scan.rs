//! Plans the kernel of `cuda/scan.cuh`.

use super::catalog::Prebuilt;
use super::launch::{Launch, Launches, MAX_POSITIONS, THREADS, bits_for};
use super::normalize::lines;
use super::source::Reducer;
use crate::layout::{Dims, Track};
use crate::runtime::{Access, RawArray};
use crate::{Result, Stream};

/// `SCAN_RUN` in `cuda/scan.cuh`.
const RUN: usize = 16;

pub fn cumsum(stream: &Stream, input: &RawArray, axis: usize, dense: &RawArray) -> Result<()> {
    let length = input.shape()[axis];
    let columns: usize = input.shape()[axis + 1..].iter().product();
    let lane_bits = bits_for(length.div_ceil(RUN).min(THREADS / columns.min(32).next_power_of_two()));
    let chunks = length.div_ceil(RUN << lane_bits);
    let kernel = Prebuilt::Scan(Reducer::Sum.canonical(input.dtype).unwrap_or(input.dtype));

    let scan = |totals: Track, writes_totals: bool, accesses: &[Access]| {
        let (line, walk) = lines(input.shape(), axis, [dense.track(), input.track(), totals]);
        let mut launches = Launches::default();
        walk.try_for_each_piece(MAX_POSITIONS, &mut |walk| {
            let launch =
                launches.add(Launch::prebuilt(stream, kernel, walk.count().div_ceil(THREADS >> lane_bits) * chunks)?);
            launch
                .divisor(chunks)
                .pair(lane_bits, (columns == 1).into())
                .word(writes_totals.into())
                .line(&line)
                .walk(&walk);
            Ok::<_, crate::Error>(())
        })?;
        // SAFETY: the parameters are a `ScanParams` over these operands; one chunk needs no totals.
        unsafe { launches.submit(stream, accesses, &[]) }
    };
    if chunks == 1 {
        return scan(Track::NONE, false, &[input.read(), dense.write()]);
    }
    let mut shape = Dims::from_slice(input.shape());
    shape[axis] = chunks;
    let new_totals = || RawArray::new(stream, &shape, input.dtype.wide().sum());
    let (totals, carries) = (new_totals()?, new_totals()?);
    scan(totals.track(), true, &[input.read(), totals.write()])?;
    cumsum(stream, &totals, axis, &carries)?;
    scan(carries.track(), false, &[input.read(), carries.read(), dense.write()])
}
