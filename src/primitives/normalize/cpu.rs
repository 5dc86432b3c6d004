//! Layer normalisation in `f64`, while each row is in the cache.

use super::{Normalization, Normalize};
use crate::base::layout::Walk;
use crate::base::parallel;
use crate::primitives::Runner;
use crate::primitives::cpu::{run, run_mut};
use crate::primitives::reduce::range::{LEAST_SQUARES, power_of_two};
use crate::primitives::vector::vectorised;
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Stream};

/// The running sums that are kept side by side, and the most terms that each takes.
const LANES: usize = 16;
const RUN: usize = 16;

pub fn layer_norm(stream: &Stream, &Normalize { how, input, dense, .. }: &Normalize) -> Result<()> {
    let &Normalization::Layer { ref gain, ref bias, epsilon } = how else { unreachable!("no other suits the CPU") };
    let (wide, last) = (input.dtype.wide(), input.layout.rank() - 1);
    let [input, gain, bias] = [in_rows(stream, input)?, in_rows(stream, gain)?, in_rows(stream, bias)?];
    let output = if dense.dtype == wide { dense.clone() } else { RawArray::new(stream, dense.shape(), wide)? };
    let normalize_row = if wide == DType::F32 { normalize_row::<f32> } else { normalize_row::<f64> };
    let rows = Walk::new(&input.shape()[..last], [&output, &input, &gain, &bias].map(RawArray::track));
    let length = input.shape()[last];
    stream.submit(&[input.read(), gain.read(), bias.read(), output.write()], move |_| {
        parallel::for_each_range(rows.count(), length, &|range| {
            for row in range {
                // SAFETY: the arrays are locked, their rows are contiguous, and each is one thread's.
                unsafe { normalize_row([0, 1, 2, 3].map(|operand| rows.address(operand, row)), length, epsilon) };
            }
        });
        Ok(())
    })?;
    if dense.dtype == wide { Ok(()) } else { stream.copy(dense, &output) }
}

/// The values in contiguous rows of `f32` or `f64`. Repeated rows stay repeated.
fn in_rows(stream: &Stream, array: &RawArray) -> Result<RawArray> {
    let (wide, last) = (array.dtype.wide(), array.layout.rank() - 1);
    if array.dtype == wide && array.layout.strides()[last] == 1 {
        return Ok(array.clone());
    }
    let distinct = array.layout.without_repeats();
    let shape = [&distinct.shape()[..last], &array.shape()[last..]].concat();
    stream.copied(&array.viewed(distinct.broadcast(&shape)?), wide)?.broadcast(array.shape())
}

/// # Safety
/// Each address must be that of `length` elements, as [`run`] and, for the output, [`run_mut`] ask.
unsafe fn normalize_row<T: Element>([output, input, gain, bias]: [usize; 4], length: usize, epsilon: f64) {
    // SAFETY: the caller's.
    let [row, gain, bias] = [input, gain, bias].map(|start| unsafe { run::<T>(start, 0..length) });
    let mut moments = Moments::of(row, 1.0);
    let mut padded = moments.variance + epsilon;
    if !(moments.variance >= LEAST_SQUARES && padded.is_finite()) {
        // Squares may have overflowed or vanished. The scale must not make epsilon overflow.
        let size = row.iter().map(|x| x.cast::<f64>().abs()).fold(epsilon.sqrt() * power_of_two(-256), f64::max);
        let scale = power_of_two(-libm::frexp(size).1.clamp(-1000, 1000));
        moments = Moments::of(row, scale);
        padded = moments.variance + epsilon * scale * scale;
        // A constant row's epsilon may have vanished.
        if padded == 0.0 && epsilon > 0.0 {
            padded = 1.0;
        }
    }
    let factor = padded.sqrt().recip();
    parallel::for_each_range(length, 1, &|part| {
        // SAFETY: the caller's; the parts do not overlap.
        let results = unsafe { run_mut::<T>(output, part.clone()) };
        let operands = row[part.clone()].iter().zip(&gain[part.clone()]).zip(&bias[part]);
        vectorised(
            #[inline(always)]
            move || {
                for (result, ((&x, gain), bias)) in results.iter_mut().zip(operands) {
                    *result = (moments.centred(x) * factor).mul_add(gain.cast(), bias.cast()).cast();
                }
            },
        );
    });
}

/// Of a row that is multiplied by `scale`. The mean is `pivot + offset`: rounded to one number, it would blur data
/// far from zero.
#[derive(Clone, Copy)]
struct Moments {
    scale: f64,
    pivot: f64,
    offset: f64,
    variance: f64,
}

impl Moments {
    fn of<T: Element>(row: &[T], scale: f64) -> Moments {
        let (count, pivot) = (row.len() as f64, row[0].cast::<f64>() * scale);
        let mut moments = Moments { scale, pivot, offset: 0.0, variance: 0.0 };
        moments.pivot += sum(row, move |x| moments.centred(x)) / count;
        moments.offset = sum(row, move |x| moments.centred(x)) / count;
        Moments { variance: sum(row, move |x| moments.centred(x).powi(2)) / count, ..moments }
    }

    #[inline(always)]
    fn centred(&self, x: impl Element) -> f64 {
        x.cast::<f64>() * self.scale - self.pivot - self.offset
    }
}

/// Pairwise.
fn sum<T: Element>(row: &[T], term: impl Fn(T) -> f64 + Copy + Sync) -> f64 {
    if row.len() > RUN * LANES {
        let (first, second) = row.split_at(row.len().next_power_of_two() / 2);
        let (first, second) = (|| sum(first, term), || sum(second, term));
        let (first, second) =
            if row.len() > 4 * parallel::GRAIN { parallel::join(first, second) } else { (first(), second()) };
        return first + second;
    }
    vectorised(
        #[inline(always)]
        || {
            let (mut totals, (whole, rest)) = ([0.0; LANES], row.as_chunks::<LANES>());
            for values in whole {
                totals.iter_mut().zip(values).for_each(|(total, &x)| *total += term(x));
            }
            totals.iter().sum::<f64>() + rest.iter().map(|&x| term(x)).sum::<f64>()
        },
    )
}
