//! Stable sorting.

use super::{run, run_mut};
use crate::runtime::RawArray;
use crate::{DType, Result, Stream, parallel};

pub fn argsort(stream: &Stream, input: &RawArray, dense: &RawArray) -> Result<()> {
    let values = stream.copied(input, input.dtype.widest())?;
    let (from, to, dtype) = (values.address(), dense.address(), values.dtype);
    let length = input.shape().last().copied().unwrap_or(1);
    let rows = input.layout.len() / length;
    stream.submit(&[values.read(), dense.write()], move |_| {
        parallel::for_each_range(rows, 16 * length, &|rows| {
            let mut keyed = Vec::new();
            for row in rows.map(|row| row * length..(row + 1) * length) {
                // SAFETY: both buffers are locked and dense, and each row is one thread's.
                let (values, indices) = unsafe { (run::<u64>(from, row.clone()), run_mut::<i64>(to, row)) };
                keyed.extend(values.iter().map(|&bits| key(bits, dtype)).zip(0..));
                keyed.sort_unstable();
                indices.iter_mut().zip(keyed.drain(..)).for_each(|(index, (_, place))| *index = place);
            }
        });
        Ok(())
    })
}

/// Unsigned order on these is the elements' order, with the zeros equal and NaN last.
fn key(bits: u64, dtype: DType) -> u64 {
    const SIGN: u64 = 1 << 63;
    match dtype {
        DType::F64 if f64::from_bits(bits).is_nan() => u64::MAX,
        DType::F64 if bits >= SIGN => SIGN - (bits - SIGN),
        DType::U64 => bits,
        _ => bits ^ SIGN,
    }
}
