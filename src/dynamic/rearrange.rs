//! Joining, indexing and sorting.

use std::slice::from_ref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::host::with_valid_values;
use super::memo::{self, Call};
use super::{DynExpr, Term, apart_from, assign, check_type, check_writable};
use crate::backend::{Indexing, Sorted};
use crate::error::{ensure, error};
use crate::layout::{Dims, broadcast_shapes, check_axis};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Array, DType, DynTensor, Result, Stream};

fn with_length(shape: &[usize], axis: usize, len: usize) -> Dims {
    let mut shape = Dims::from_slice(shape);
    shape[axis] = len;
    shape
}

/// Along an existing axis, or a new one.
pub fn join(what: &str, axis: usize, is_new: bool, parts: &[Term]) -> Result<DynTensor> {
    let stream = Term::first_stream(what, parts)?;
    let terms: SmallVec<[&Term; 8]> = parts.iter().collect();
    // One piece of work would give each part the others' errors.
    if parts.iter().any(Term::has_doubts) {
        return compute_join(what, stream, axis, is_new, parts, false);
    }
    memo::make(stream, Call::Join(axis, is_new), &terms, || compute_join(what, stream, axis, is_new, parts, true))
}

fn compute_join(
    what: &str,
    stream: &Stream,
    axis: usize,
    is_new: bool,
    parts: &[Term],
    shares_launches: bool,
) -> Result<DynTensor> {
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
    let joined = RawArray::new(stream, &with_length(&shape, axis, ends[parts.len()]), dtype)?;
    let mut copies = Vec::new();
    for (part, range) in parts.iter().zip(ends.windows(2)) {
        let place = joined.layout.slice_axis(axis, range[0]..range[1])?;
        let place = joined.viewed(if is_new { place.remove_axis(axis)? } else { place });
        if shares_launches && matches!(part, Term::Array(_)) && !place.layout.is_empty() {
            check_type(what, part.dtype()?, dtype)?;
            copies.push([place, part.to_array(what, stream)?]);
        } else {
            assign(what, stream, &[place], from_ref(part))?;
        }
    }
    stream.backend().copy_each(stream, &copies)?;
    Ok(Array::from_raw(joined, stream))
}

/// A vector of indices, laid along one axis of an array of `shape`.
pub fn indices_along(what: &str, stream: &Stream, shape: &[usize], axis: usize, indices: &Term) -> Result<Term> {
    check_axis(what, shape, axis)?;
    let given = indices.shape()?;
    ensure!(given.len() == 1, Shape, "{what}: the indices, of shape {given:?}, are not a vector");
    let indices = indices.to_array(what, stream)?;
    let layout = indices.layout.reshape(&with_length(&vec![1; shape.len()], axis, given[0]))?;
    Ok(Term::array(indices.viewed(layout), stream))
}

/// The indices, broadcast against the array's other axes.
fn spread_indices(what: &str, stream: &Stream, shape: &[usize], axis: usize, indices: &Term) -> Result<RawArray> {
    check_axis(what, shape, axis)?;
    check_type(what, indices.dtype()?, DType::I64)?;
    let given = indices.shape()?;
    let spread = broadcast_shapes(&with_length(shape, axis, 1), given).filter(|_| given.len() == shape.len());
    let spread = spread
        .ok_or_else(|| error!(Shape, "{what}: indices of shape {given:?} do not fit axis {axis} of {shape:?}"))?;
    indices.to_array(what, stream)?.broadcast(&spread)
}

fn check_for(what: &str, stream: &Stream, shape: &[usize], axis: usize) -> Result<Arc<DeviceCheck>> {
    let subject = format!("{what}: axis {axis} of shape {shape:?}");
    DeviceCheck::new(stream.device(), move |index| error!(Index, "{subject} has no index {index}"))
}

fn take(what: &str, stream: &Stream, source: &Term, axis: usize, indices: &Term) -> Result<DynTensor> {
    let shape = source.shape()?;
    let indices = spread_indices(what, stream, shape, axis, indices)?;
    let array = source.to_array(what, stream)?.broadcast(&with_length(indices.shape(), axis, shape[axis]))?;
    let values = RawArray::new(stream, indices.shape(), array.dtype)?;
    if !values.layout.is_empty() {
        let check = check_for(what, stream, shape, axis)?;
        stream.backend().take(stream, &Indexing { array, axis, indices, values: values.clone(), check })?;
    }
    Ok(Array::from_raw(values, stream))
}

pub fn put(what: &str, stream: &Stream, array: RawArray, axis: usize, indices: &Term, values: &Term) -> Result<()> {
    check_writable(what, &array, stream)?;
    check_type(what, values.dtype()?, array.dtype)?;
    let (shape, given) = (array.shape(), indices.shape()?);
    let indices = spread_indices(what, stream, shape, axis, indices)?;
    let fits = with_length(indices.shape(), axis, shape[axis])[..] == *shape;
    ensure!(fits, Shape, "{what}: indices of shape {given:?} do not fit axis {axis} of {shape:?}");
    let values = values.to_array(what, stream)?.broadcast(indices.shape())?;
    if values.layout.is_empty() {
        return Ok(());
    }
    let (indices, values) = (apart_from(stream, indices, &array)?, apart_from(stream, values, &array)?);
    let check = check_for(what, stream, shape, axis)?;
    stream.backend().put(stream, &Indexing { array, axis, indices, values, check })
}

fn sort(what: &str, gives: Sorted, term: &Term, axis: usize) -> Result<DynTensor> {
    let (stream, dtype) = (term.stream(what)?, term.dtype()?);
    ensure!(!dtype.is_complex(), DType, "{what} has no meaning for {dtype}");
    check_axis(what, term.shape()?, axis)?;
    let input = with_valid_values(stream, &term.to_array(what, stream)?)?;
    let output = RawArray::new(stream, input.shape(), if gives == Sorted::Indices { DType::I64 } else { dtype })?;
    if !output.layout.is_empty() {
        let order: Vec<_> = (0..input.layout.rank()).filter(|&other| other != axis).chain([axis]).collect();
        stream.backend().sort(stream, gives, &input.permuted(&order)?, &output.permuted(&order)?)?;
    }
    Ok(Array::from_raw(output, stream))
}

impl DynExpr<'_> {
    /// See [`Rearrange::take`](crate::Rearrange::take).
    pub fn take(self, axis: usize, indices: DynExpr) -> Result<DynTensor> {
        let stream = self.term.stream("take")?;
        take("take", stream, &self.term, axis, &indices_along("take", stream, self.term.shape()?, axis, &indices.term)?)
    }

    /// See [`Rearrange::take_along_axis`](crate::Rearrange::take_along_axis).
    pub fn take_along_axis(self, axis: usize, indices: DynExpr) -> Result<DynTensor> {
        take("take_along_axis", self.term.stream("take_along_axis")?, &self.term, axis, &indices.term)
    }

    /// See [`Rearrange::argsort`](crate::Rearrange::argsort).
    pub fn argsort(self, axis: usize) -> Result<DynTensor> {
        sort("argsort", Sorted::Indices, &self.term, axis)
    }

    /// See [`Rearrange::sort`](crate::Rearrange::sort).
    pub fn sort(self, axis: usize) -> Result<DynTensor> {
        sort("sort", Sorted::Values, &self.term, axis)
    }
}
