//! The small steps between the solvers' calls, which other primitives take.

use std::slice::from_ref;

use crate::base::layout::AxisSet;
use crate::primitives::Runner;
use crate::primitives::map::{Job, Value};
use crate::primitives::matmul::Product;
use crate::primitives::reduce::{Reduce, Statistic};
use crate::primitives::sequence::Sequence;
use crate::primitives::solve::sizes;
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Precision, Reduction, Result, Scalar, Stream};

/// The job whose steps `result` pushes. It gets the arrays' values.
pub fn job<'a, const N: usize>(
    shape: &'a [usize],
    arrays: [&'a RawArray; N],
    scalars: &[Scalar],
    result: impl FnOnce(&mut Job<'a>, [Value; N]) -> Value,
) -> Job<'a> {
    let mut job = Job { arrays: arrays[..].into(), scalars: scalars.into(), ..Job::new(shape) };
    let result = result(&mut job, std::array::from_fn(Value::Array));
    job.results.push(result);
    job
}

/// A job's values, in a new row-major array.
pub fn computed(stream: &Stream, job: &Job) -> Result<RawArray> {
    let values = stream.array(job.shape, job.dtype(job.results[0]))?;
    stream.compute(job, from_ref(&values)).map(|()| values)
}

/// Reduces along one axis, which the result drops. The values must have the reduction's operand type.
pub fn reduced(stream: &Stream, reduction: Reduction, job: &Job, axis: usize) -> Result<RawArray> {
    let mut shape = job.shape.to_vec();
    shape[axis] = 1;
    let dense = stream.array(&shape, reduction.result_type(job.dtype(job.results[0])))?;
    stream.apply(&Reduce { statistic: Statistic::Of(reduction), job, axes: AxisSet(1 << axis), dense: &dense })?;
    Ok(dense.viewed(dense.layout.index(axis, 0)?))
}

/// The product of two matrices, which is never rounded to TF32.
pub fn product(stream: &Stream, a: &RawArray, b: &RawArray) -> Result<RawArray> {
    let c = stream.array(&[a.shape()[0], b.shape()[1]], a.dtype)?;
    let (epilogue, precision) = (Default::default(), Precision::Full);
    stream.apply(&Product { a: a.clone(), b: b.clone(), c: c.clone(), epilogue, precision })?;
    Ok(c)
}

pub fn counting(stream: &Stream, dtype: DType, start: i64, step: i64, count: usize) -> Result<RawArray> {
    let [start, step] = [start, step].map(|number| Scalar::from(number).cast(dtype.widest()));
    let dense = stream.array(&[count], dtype)?;
    stream.apply(&Sequence { start, step, dense: &dense }).map(|()| dense)
}

/// Copies matrices, with zeros above their diagonals. The two arrays may be the same.
pub fn write_lower_triangle(stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()> {
    let [rows, columns] = sizes(from);
    // Each diagonal shares an element of this.
    let is_kept = stream.array(&[rows + columns - 1], DType::Bool)?;
    stream.fill(&is_kept, 1.0).and(stream.fill(&is_kept.narrowed(0, ..columns - 1)?, 0.0))?;
    let mask = is_kept.viewed(Layout::new(&[rows, columns], &[1, -1], columns - 1)?);
    let triangle = job(from.shape(), [&mask, from], &[Scalar::of(0.0, from.dtype)], |job, [mask, values]| {
        job.push(Op::Select, &[mask, values, Value::Scalar(0)])
    });
    stream.compute(&triangle, from_ref(to))
}

/// Gives each row a one in the column that its `i32` of `places` names, and zeros elsewhere.
pub fn write_ones(stream: &Stream, to: &RawArray, places: &RawArray) -> Result<()> {
    let rank = places.layout.rank();
    let (down, across) =
        (places.viewed(places.layout.insert_axis(rank)?), counting(stream, DType::I32, 0, 1, to.shape()[rank])?);
    let is_named = job(to.shape(), [&down, &across], &[], |job, numbers| job.push(Op::Equal, &numbers));
    stream.compute(&is_named.cast(to.dtype), from_ref(to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::primitives::transfer::to_vec;

    #[test]
    fn ones_and_zeros_land_in_their_places() -> Result<()> {
        let stream = &Device::best().stream();
        let matrix = stream.array(&[2, 3], DType::U8)?;
        write_ones(stream, &matrix, &counting(stream, DType::I32, 2, -2, 2)?)?;
        assert_eq!(to_vec::<u8>(stream, &matrix)?, [0, 0, 1, 1, 0, 0]);
        stream.fill(&matrix, 7.0)?;
        write_lower_triangle(stream, &matrix, &matrix)?;
        assert_eq!(to_vec::<u8>(stream, &matrix)?, [7, 0, 0, 7, 7, 0]);
        Ok(())
    }
}
