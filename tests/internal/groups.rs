//! Plans writes at indices and reductions by groups.

use super::*;
use crate::primitives::group::{Edges, Keys, Scatter, Segments};
use crate::primitives::put::Put;

/// Leaves out the jobs that a routine would have stored first.
fn with_job(case: &Case, shape: &[usize], terms: &[Term], work: impl Fn(&Job) -> Result<()>) -> Result<()> {
    let mut job = Job::new(shape);
    job.lower("group", case.planner, terms)?;
    if job.fits_one_kernel() { work(&job) } else { Ok(()) }
}

fn scatter(case: &Case) -> Result<()> {
    let (shape, dtype) = (case.any_shape(), case.dtype(is_number));
    let reduction = case.one_of(&[Reduction::Sum, if dtype.is_complex() { Reduction::Sum } else { Reduction::Min }]);
    let length = case.one_of(&[0, 1, 1000, 20_000, 1 << 20, shape[0]]);
    let target = &case.output(&with_length(&shape, 0, length), dtype)?;
    let indices = case.term(&with_length(&vec![1; shape.len()], 0, shape[0]), case.dtype(DType::is_integer))?;
    with_job(case, &shape, &[indices, case.term(&shape, dtype)?], |job| {
        case.planner.apply(&Scatter { job, keys: Keys::Indices, reduction, target, check: case.check })
    })
}

fn count(case: &Case) -> Result<()> {
    let (shape, length) = (case.any_shape(), case.one_of(&[2, 256, 65_536, 1 << 20, 1 << 25]));
    let axis = |bins: usize| Ok(Edges { values: case.planner.array(&[bins + 1], DType::F64)?, are_strict: true });
    let (one, two) = ([axis(length)?], [axis(length / 2)?, axis(2)?]);
    let (keys, key_count, key_type) = match case.below(4) {
        0 => (Keys::Bins(&one), 1, case.one_of(&[DType::F32, DType::F64])),
        1 => (Keys::Bins(&two), 2, case.one_of(&[DType::F32, DType::F64])),
        _ => (case.one_of(&[Keys::Numbers, Keys::MeasuredNumbers]), 1, case.dtype(DType::is_integer)),
    };
    let weight_type = (case.below(2) == 0 && !matches!(keys, Keys::MeasuredNumbers)).then(|| case.dtype(|_| true));
    let types = std::iter::repeat_n(key_type, key_count).chain(weight_type);
    let terms = types.map(|dtype| case.term(&shape, dtype)).collect::<Result<Vec<_>>>()?;
    let target = &case.planner.array(&[length], weight_type.map_or(DType::I64, DType::sum))?;
    with_job(case, &shape, &terms, |job| {
        case.planner.apply(&Scatter { job, keys, reduction: Reduction::Sum, target, check: case.check })
    })
}

fn segments(case: &Case) -> Result<()> {
    use Reduction::*;
    let (shape, reduction, dtype) = (case.any_shape(), case.one_of(&[Sum, Mean, Prod, Max]), case.dtype(|_| true));
    let dtype = (reduction.row().operand)(if reduction.accepts(dtype) { dtype } else { dtype.real() });
    let (count, result_type) = (case.below(shape[0] + 2), reduction.result_type(dtype));
    let (offsets, nothing) = (&case.planner.array(&[count + 1], DType::I64)?, Scalar::of(0.0, result_type));
    let target = &case.output(&with_length(&shape, 0, count), result_type)?;
    with_job(case, &shape, &[case.term(&shape, dtype)?], |job| {
        case.planner.apply(&Segments { job, offsets, reduction, nothing, target, check: case.check })
    })
}

#[test]
fn scatters_counts_and_segments() {
    plan_for_all("group", |case| [scatter, count, segments][case.below(3)](case));
}

#[test]
fn puts() {
    plan_for_all("put", |case| {
        let (shape, dtype) = (case.any_shape(), case.dtype(|_| true));
        let axis = case.below(shape.len());
        let picked = with_length(&shape, axis, 1 + case.below(2 * shape[axis]));
        let indices = &case.input(&picked, case.one_of(&[DType::I32, DType::I64]))?;
        let (target, values) = (&case.output(&shape, dtype)?, &case.input(&picked, dtype)?);
        case.planner.apply(&Put { target, axis, indices, values, check: case.check })?;
        // A few indices that all lines share have a kernel of their own.
        let few = with_length(&vec![1; shape.len()], axis, picked[axis].min(3));
        let values = &values.narrowed(axis, ..few[axis])?;
        let indices = &case.planner.array(&few, DType::I64)?.broadcast(values.shape())?;
        case.planner.apply(&Put { target, axis, indices, values, check: case.check })
    });
}
