//! Layer normalisation of contiguous rows, in `f64`, while each row is in the cache.

use super::range::{LEAST_SQUARES, power_of_two};
use super::vector::vectorised;
use super::{run, run_mut};
use crate::backend::Normalization;
use crate::layout::Walk;
use crate::runtime::RawArray;
use crate::{DType, Element, Result, Stream, parallel};

/// The running sums that are kept side by side, and the most terms that each takes.
const LANES: usize = 16;
const RUN: usize = 16;

pub fn normalize(stream: &Stream, how: &Normalization, input: &RawArray, dense: &RawArray) -> Result<bool> {
    let &Normalization::Layer { ref gain, ref bias, epsilon } = how else { return Ok(false) };
    let (operands, last) = ([dense, input, gain, bias], input.layout.rank() - 1);
    let normalize_row = match input.dtype {
        _ if operands.iter().any(|array| array.layout.strides()[last] != 1) => return Ok(false),
        DType::F32 => normalize_row::<f32>,
        DType::F64 => normalize_row::<f64>,
        _ => return Ok(false),
    };
    let (rows, length) = (Walk::new(&input.shape()[..last], operands.map(RawArray::track)), input.shape()[last]);
    stream.submit(&[input.read(), gain.read(), bias.read(), dense.write()], move |_| {
        parallel::for_each_range(rows.count(), length, &|range| {
            for row in range {
                // SAFETY: the arrays are locked, their rows are contiguous, and each is one thread's.
                unsafe { normalize_row([0, 1, 2, 3].map(|operand| rows.address(operand, row)), length, epsilon) };
            }
        });
        Ok(())
    })?;
    Ok(true)
}

/// # Safety
/// Each address must be that of `length` elements, as [`run`] and, for the output, [`run_mut`] ask.
unsafe fn normalize_row<T: Element>([output, input, gain, bias]: [usize; 4], length: usize, epsilon: f64) {
    // SAFETY: the caller's.
    let (output, [row, gain, bias]) =
        unsafe { (run_mut::<T>(output, 0..length), [input, gain, bias].map(|start| run::<T>(start, 0..length))) };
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
    vectorised(
        #[inline(always)]
        || {
            for (((result, &x), gain), bias) in output.iter_mut().zip(row).zip(gain).zip(bias) {
                *result = (moments.centred(x) * factor).mul_add(gain.cast(), bias.cast()).cast();
            }
        },
    );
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
fn sum<T: Element>(row: &[T], term: impl Fn(T) -> f64 + Copy) -> f64 {
    if row.len() > RUN * LANES {
        let (first, second) = row.split_at(row.len().next_power_of_two() / 2);
        return sum(first, term) + sum(second, term);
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
