//! Joining, indexing and sorting.

use std::slice::from_ref;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_shapes, check_axis};
use crate::expression::cache::{self, Call, Operands};
use crate::expression::{Term, assign};
use crate::primitives::index::Indexing;
use crate::primitives::join::Copies;
use crate::primitives::sort::{Sort, Sorted};
use crate::primitives::{Runner, check_type, check_writable};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Result};

fn with_length(shape: &[usize], axis: usize, len: usize) -> Dims {
    let mut shape = Dims::from_slice(shape);
    shape[axis] = len;
    shape
}

/// Along an existing axis, or a new one.
pub fn join(what: &str, runner: &dyn Runner, axis: usize, is_new: bool, parts: &[Term]) -> Result<RawArray> {
    let terms: SmallVec<[&Term; 8]> = parts.iter().collect();
    cache::make(runner, Call::Join { axis, is_new }, &terms, |runner, terms| {
        join_parts(what, runner, axis, is_new, terms)
    })
}

fn join_parts(what: &str, runner: &dyn Runner, axis: usize, is_new: bool, parts: &[&Term]) -> Result<RawArray> {
    let (first, dtype) = (parts[0].shape()?, parts[0].dtype()?);
    let mut shape = Dims::from_slice(first);
    if is_new {
        shape.insert(axis.min(first.len()), 1);
    }
    check_axis(what, &shape, axis)?;
    let mut ends = vec![0usize];
    for part in parts {
        let own = part.shape()?;
        let fits =
            own == first || (!is_new && own.len() == first.len() && with_length(own, axis, first[axis])[..] == *first);
        ensure!(fits, Shape, "{what}: shapes {first:?} and {own:?} do not join along axis {axis}");
        ends.push(ends[ends.len() - 1].saturating_add(if is_new { 1 } else { own[axis] }));
    }
    let joined = runner.array(&with_length(&shape, axis, ends[parts.len()]), dtype)?;
    let mut copies = Vec::new();
    for (&part, range) in parts.iter().zip(ends.windows(2)) {
        let place = joined.layout.slice_axis(axis, range[0]..range[1])?;
        let place = joined.viewed(if is_new { place.remove_axis(axis)? } else { place });
        // Arrays share a launch, unless that would give one's errors to the others.
        if part.is_sound_array() && !place.layout.is_empty() {
            check_type(what, part.dtype()?, dtype)?;
            copies.push([place, part.to_array(what, runner)?]);
        } else {
            assign(what, runner, &[place], from_ref(part))?;
        }
    }
    if copies.is_empty() { Ok(joined) } else { runner.apply(&Copies(&copies)).map(|()| joined) }
}

/// An axis to index, and how the indices lie.
#[derive(Clone, Copy)]
pub struct Along {
    pub what: &'static str,
    pub axis: usize,
    /// Whether the indices are a vector, to be laid along the axis. Otherwise they have the array's rank.
    pub by_vector: bool,
}

impl Along {
    /// The indices, broadcast against the other axes of an array of `shape`.
    fn spread(self, runner: &dyn Runner, shape: &[usize], indices: &Term) -> Result<RawArray> {
        let (Along { what, axis, by_vector }, given) = (self, indices.shape()?);
        check_axis(what, shape, axis)?;
        ensure!(!by_vector || given.len() == 1, Shape, "{what}: the indices, of shape {given:?}, are not a vector");
        check_type(what, indices.dtype()?, DType::I64)?;
        let mut indices = indices.to_array(what, runner)?;
        if by_vector {
            indices.layout = indices.layout.reshape(&with_length(&vec![1; shape.len()], axis, given[0]))?;
        }
        let spread = broadcast_shapes(&with_length(shape, axis, 1), indices.shape());
        indices.broadcast(
            &spread.filter(|_| indices.layout.rank() == shape.len()).ok_or_else(|| self.misfit(shape, given))?,
        )
    }

    fn misfit(self, shape: &[usize], indices: &[usize]) -> crate::Error {
        let Along { what, axis, .. } = self;
        error!(Shape, "{what}: indices of shape {indices:?} do not fit axis {axis} of {shape:?}")
    }

    fn check(self, runner: &dyn Runner, shape: &[usize]) -> Result<Arc<DeviceCheck>> {
        let (Along { what, axis, .. }, shape) = (self, Dims::from_slice(shape));
        DeviceCheck::new(runner.device(), move |index| {
            error!(Index, "{what}: axis {axis} of shape {shape:?} has no index {index}")
        })
    }

    /// The terms are the source and the indices.
    pub fn take(self, runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
        let (Along { what, axis, by_vector }, shape) = (self, terms[0].shape()?);
        let check = self.check(runner, shape)?;
        let routine = |runner: &dyn Runner, terms: &[&Term]| {
            let indices = self.spread(runner, shape, terms[1])?;
            let array = terms[0].to_array(what, runner)?.broadcast(&with_length(indices.shape(), axis, shape[axis]))?;
            let values = runner.array(indices.shape(), array.dtype)?;
            if !values.layout.is_empty() {
                runner.apply(&Indexing {
                    array,
                    axis,
                    indices,
                    values: values.clone(),
                    puts: false,
                    check: check.clone(),
                })?;
            }
            Ok(Some(values))
        };
        let operands = Operands { terms: &terms, checks: from_ref(&check), ..Operands::default() };
        Ok(cache::run(runner, Call::Take { axis, by_vector }, operands, &routine)?.expect("the routine makes an array"))
    }

    /// The terms are the indices and the values.
    pub fn put(self, runner: &dyn Runner, array: &RawArray, terms: [&Term; 2]) -> Result<()> {
        let (Along { what, axis, by_vector }, shape) = (self, array.shape());
        let check = self.check(runner, shape)?;
        let routine = |runner: &dyn Runner, terms: &[&Term]| {
            check_writable(what, array, runner)?;
            check_type(what, terms[1].dtype()?, array.dtype)?;
            let indices = self.spread(runner, shape, terms[0])?;
            if with_length(indices.shape(), axis, shape[axis])[..] != *shape {
                return Err(self.misfit(shape, terms[0].shape()?));
            }
            let values = terms[1].to_array(what, runner)?.broadcast(indices.shape())?;
            if !values.layout.is_empty() {
                let (indices, values) = (runner.apart_from(indices, array)?, runner.apart_from(values, array)?);
                runner.apply(&Indexing {
                    array: array.clone(),
                    axis,
                    indices,
                    values,
                    puts: true,
                    check: check.clone(),
                })?;
            }
            Ok(None)
        };
        let operands = Operands { terms: &terms, outputs: from_ref(array), updates: true, checks: from_ref(&check) };
        cache::run(runner, Call::Put { axis, by_vector }, operands, &routine).map(drop)
    }
}

pub fn sort(what: &str, runner: &dyn Runner, term: &Term, axis: usize, gives: Sorted) -> Result<RawArray> {
    let dtype = term.dtype()?;
    ensure!(!dtype.is_complex(), DType, "{what} has no meaning for {dtype}");
    check_axis(what, term.shape()?, axis)?;
    cache::make(runner, Call::Sort { axis, gives }, &[term], |runner, terms| {
        let input = runner.with_valid_values(&terms[0].to_array(what, runner)?)?;
        let output = runner.array(input.shape(), if gives == Sorted::Indices { DType::I64 } else { dtype })?;
        if !output.layout.is_empty() {
            let order: Vec<_> = (0..input.layout.rank()).filter(|&other| other != axis).chain([axis]).collect();
            runner.apply(&Sort { gives, input: &input.permuted(&order)?, output: &output.permuted(&order)? })?;
        }
        Ok(output)
    })
}
