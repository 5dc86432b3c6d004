//! Stable sorting.

use super::{Sort, Sorted};
use crate::base::parallel;
use crate::primitives::Runner;
use crate::primitives::cpu::{check_room, run};
use crate::primitives::map::cpu::copy_strided;
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

pub fn sort(stream: &Stream, &Sort { gives, input, output }: &Sort) -> Result<()> {
    let (input, wide) = (stream.contiguous(input)?, stream.copied(input, input.dtype.widest())?);
    let (length, dtype, width) = (input.shape()[input.layout.rank() - 1], wide.dtype, output.dtype.size());
    let rows = input.layout.len() / length;
    stream.write_dense(output, &mut |dense| {
        let [elements, keys, results] = [&input, &wide, dense].map(RawArray::address);
        stream.submit(&[input.read(), wide.read(), dense.write()], move |_| {
            check_room(size_of::<(u64, i64)>() * length, rows)?;
            parallel::for_each_range(rows, 16 * length, &|rows| {
                let mut keyed = Vec::new();
                for row in rows.map(|row| row * length..(row + 1) * length) {
                    // SAFETY: the buffer is locked and dense.
                    let words = unsafe { run::<u64>(keys, row.clone()) };
                    keyed.extend(words.iter().map(|&bits| key(bits, dtype)).zip(0i64..));
                    keyed.sort_unstable();
                    for (to, (_, place)) in row.clone().zip(keyed.drain(..)) {
                        let from = match gives {
                            Sorted::Values => elements + (row.start + place as usize) * width,
                            Sorted::Indices => &raw const place as usize,
                        };
                        // SAFETY: the buffers are locked and dense, and each row is one thread's.
                        unsafe { copy_strided(width, (results + to * width, 0), (from, 0), 1) };
                    }
                }
            });
            Ok(())
        })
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
