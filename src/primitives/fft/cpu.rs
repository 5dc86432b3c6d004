//! Fourier transforms in `f64`, one axis after another.

use std::sync::Arc;

use num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};

use super::{Direction, Transform, fit_spectrum, scale_into};
use crate::base::parallel;
use crate::driver::plans::Plans;
use crate::primitives::Runner;
use crate::primitives::cpu::{check_room, run_mut};
use crate::primitives::map::Job;
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Stream, step};

/// For each element of a line. A prime length is planned as a convolution up to four times as long, with its tables.
const PLAN_BYTES: usize = 16 * size_of::<Complex64>();

pub fn transform(stream: &Stream, transform: Transform) -> Result<RawArray> {
    let Transform { direction, rank, scale, ref input, ref output, .. } = transform;
    let (last, signal) = (input.layout.rank() - 1, transform.signal().shape());
    let mut values = RawArray::new(stream, signal, DType::C64)?;
    match direction {
        Direction::Forward if scale == 1.0 => stream.copy(&values, input),
        Direction::Forward => stream.copy(&values, input).and_then(|()| scale_into(stream, &values, &values, scale)),
        Direction::Inverse => fit_spectrum(stream, &values, input, scale),
    }?;
    if !output.dtype.is_complex() {
        make_real(stream, &values, last + 1 - rank)?;
    }
    for axis in last + 1 - rank..=last {
        if axis == last && !output.dtype.is_complex() {
            make_real(stream, &values, last)?;
            mirror(stream, &values)?;
        }
        let lines = stream.contiguous(&values.viewed(values.layout.swap_axes(axis, last)?))?;
        along_rows(stream, &lines, direction)?;
        values = lines.viewed(lines.layout.swap_axes(axis, last)?);
    }
    stream.copy(output, &values.narrowed(last, ..output.shape()[last])?).map(|()| transform.output)
}

/// Zeroes the imaginary parts of the frequencies that are their own negatives along each axis from `first` on.
fn make_real(stream: &Stream, values: &RawArray, first: usize) -> Result<()> {
    let mut imaginary = RawArray { dtype: DType::F64, ..values.viewed(values.layout.part(1)?) };
    for (axis, &len) in values.shape().iter().enumerate().skip(first) {
        imaginary = imaginary.narrowed(axis, step(.., if len % 2 == 0 { len / 2 } else { len } as isize))?;
    }
    stream.fill(&imaginary, 0.0)
}

/// Gives each row's negative frequencies the conjugates of its positive ones.
fn mirror(stream: &Stream, values: &RawArray) -> Result<()> {
    let last = values.layout.rank() - 1;
    let len = values.shape()[last];
    let positive = values.narrowed(last, step(1..len.div_ceil(2), -1))?;
    let mut job = Job::of(&positive);
    job.results[0] = job.push(Op::Conj, &[job.results[0]]);
    stream.compute(&job, &[values.narrowed(last, len / 2 + 1..)?])
}

fn along_rows(stream: &Stream, dense: &RawArray, direction: Direction) -> Result<()> {
    static PLANS: Plans<(usize, bool), Arc<dyn rustfft::Fft<f64>>> = Plans::new(16);
    let (address, len) = (dense.address(), dense.shape()[dense.layout.rank() - 1]);
    // rustfft would multiply by 1 + 0i, which makes NaN beside an infinity.
    if len == 1 {
        return Ok(());
    }
    let (rows, is_forward) = (dense.layout.len() / len, direction == Direction::Forward);
    let direction = if is_forward { FftDirection::Forward } else { FftDirection::Inverse };
    let make = || check_room(PLAN_BYTES.saturating_mul(len), 1).map(|()| FftPlanner::new().plan_fft(len, direction));
    let plan = PLANS.get(&(len, is_forward), len, make)?;
    stream.submit(&[dense.modify()], move |_| {
        check_room(size_of::<Complex64>() * plan.get_inplace_scratch_len(), rows)?;
        parallel::for_each_range(rows, 8 * len, &|rows| {
            // SAFETY: the buffer is locked and dense, and each row is one thread's.
            plan.process(unsafe { run_mut::<Complex64>(address, rows.start * len..rows.end * len) })
        });
        Ok(())
    })
}
