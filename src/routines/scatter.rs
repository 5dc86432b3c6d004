//! Writing and reducing into an array at indices.

use std::slice::from_ref;
use std::sync::Arc;

use super::gather::{Flattened, OutOfRange, as_i64};
use super::group::{check_count, check_integers, to_front, with_axis_first, with_job};
use crate::base::error::ensure;
use crate::base::layout::{check_axis, check_size, with_length};
use crate::expression::cache::{self, Call, Operands};
use crate::expression::{IndexedAxis, Term};
use crate::primitives::group::{Keys, Scatter};
use crate::primitives::put::Put;
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Reduction, Result};

/// Reduces values into the target at indices, of which there is a term for each of the `axes`; or, with no reduction,
/// writes them there.
pub fn scatter(
    what: &'static str,
    runner: &dyn Runner,
    target: &RawArray,
    reduction: Option<Reduction>,
    axes: &[usize],
    indices: &[Term],
    values: &Term,
) -> Result<()> {
    // What `take` gives for a scalar index has kept its axis.
    if let [index] = indices
        && index.shape()?.is_empty()
        && values.shape()?.len() == target.shape().len()
    {
        return scatter(what, runner, target, reduction, axes, &[index.clone().broadcast(&[1])?], values);
    }
    if let (&[axis], [vector]) = (axes, indices)
        && vector.shape()?.len() == 1
    {
        check_axis(what, target.shape(), axis)?;
        return write(IndexedAxis::by_vector(what, axis), runner, target, reduction, [vector, values]);
    }
    check_writable(what, target, runner)?;
    let flattened = Flattened::new(what, target.shape(), axes, indices, &OutOfRange::<()>::Fail)?;
    let Flattened { order, merged, along, positions, .. } = &flattened;
    let (count, values) = (check_size(positions.shape()?, 1)?, values.clone().broadcast(&flattened.taken_shape()?)?);
    let positions = positions.viewed(|layout| layout.reshape(&[count]))?;
    let values = values.viewed(|layout| layout.reshape(&with_length(merged, along.axis, count)))?;
    let write_into = |array: &RawArray| {
        write(*along, runner, &array.viewed(array.layout.reshape(merged)?), reduction, [&positions, &values])
    };
    let permuted = target.permuted(order)?;
    if permuted.layout.reshape(merged).is_ok() {
        return write_into(&permuted);
    }
    let dense = runner.copied(&permuted, target.dtype)?;
    write_into(&dense).and_then(|()| runner.copy(&permuted, &dense))
}

/// The terms are the indices, of the target's rank, and the values.
pub fn put_along_axis(runner: &dyn Runner, target: &RawArray, axis: usize, terms: [&Term; 2]) -> Result<()> {
    let along = IndexedAxis::by_element("put_along_axis", axis);
    check_axis(along.what, target.shape(), axis)?;
    write(along, runner, target, None, terms)
}

fn write(
    along: IndexedAxis,
    runner: &dyn Runner,
    target: &RawArray,
    reduction: Option<Reduction>,
    terms: [&Term; 2],
) -> Result<()> {
    let (IndexedAxis { what, axis, by_vector, .. }, check) = (along, &along.check(runner, target.shape())?);
    let routine = |runner: &dyn Runner, terms: &[&Term]| {
        check_writable(what, target, runner)?;
        let is_wide = matches!(check_integers(what, "indices", terms[0])?, DType::U32 | DType::U64);
        let indices = &if is_wide { as_i64(what, terms[0])? } else { terms[0].clone() };
        check_type(what, terms[1].dtype()?, target.dtype)?;
        let writing = Writing { along, runner, target, indices, values: terms[1], check };
        reduction.map_or_else(|| writing.put(), |reduction| writing.reduce(reduction)).map(|()| None)
    };
    let call = reduction.map_or(Call::Put { axis, by_vector }, |reduction| Call::Scatter { reduction, axis });
    let operands = Operands { terms: &terms, outputs: from_ref(target), updates: true, checks: from_ref(check) };
    cache::run(runner, call, operands, &routine, &mut None)
}

#[derive(Clone, Copy)]
struct Writing<'a> {
    along: IndexedAxis,
    runner: &'a dyn Runner,
    target: &'a RawArray,
    /// `i64`s, or of a type that `i32` holds.
    indices: &'a Term,
    values: &'a Term,
    check: &'a Arc<DeviceCheck>,
}

impl Writing<'_> {
    fn put(self) -> Result<()> {
        let Writing { along: along @ IndexedAxis { what, axis, by_vector, .. }, runner, target, check, .. } = self;
        let (shape, given, dtype) = (target.shape(), self.indices.shape()?, self.indices.dtype()?);
        let laid = if by_vector { with_length(&vec![1; shape.len()], axis, given[0]) } else { given.into() };
        let fits = |other: usize| other == axis || [1, shape[other]].contains(&laid[other]);
        if laid.len() != shape.len() || !(0..shape.len()).all(fits) {
            return Err(along.misfit(shape, given));
        }
        let index_type = if dtype == DType::I64 { dtype } else { DType::I32 };
        let spread = with_length(shape, axis, laid[axis]);
        let indices = self.indices.clone().cast(index_type).to_array(what, runner)?;
        let indices = indices.viewed(indices.layout.reshape(&laid)?.broadcast(&spread)?);
        let values = self.values.to_array(what, runner)?.broadcast(&spread)?;
        if values.layout.is_empty() {
            return Ok(());
        }
        let (indices, values) = (&runner.apart_from(indices, target)?, &runner.apart_from(values, target)?);
        runner.apply(&Put { target, axis, indices, values, check })
    }

    /// The indices are a vector.
    fn reduce(self, reduction: Reduction) -> Result<()> {
        let Writing { along: IndexedAxis { what, axis, .. }, runner, target, check, .. } = self;
        let (shape, dtype, count) = (target.shape(), target.dtype, self.indices.shape()?[0]);
        let is_offered = matches!(reduction, Reduction::Sum | Reduction::Min | Reduction::Max);
        ensure!(
            is_offered,
            Argument,
            "{what}: values scatter by sum, min and max, but not by {}",
            reduction.row().name
        );
        let has_meaning = reduction.accepts(dtype) && (reduction, dtype) != (Reduction::Sum, DType::Bool);
        ensure!(has_meaning, DType, "{what} has no meaning for {dtype}");
        check_count(what, count)?;
        let indices = self.indices.viewed(|layout| layout.reshape(&with_length(&vec![1; shape.len()], 0, count)))?;
        let values = with_axis_first(self.values.clone().broadcast(&with_length(shape, axis, count))?, axis)?;
        let (target, terms) = (&target.permuted(&to_front(shape.len(), axis))?, [indices, values]);
        with_job(what, runner, terms[1].shape()?, &terms, target, &|job| match job.shape.contains(&0) {
            true => Ok(()),
            false => runner.apply(&Scatter { job, keys: Keys::Indices, reduction, target, check }),
        })
    }
}
