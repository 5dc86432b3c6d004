//! Reading at indices inside expressions.

use std::slice::from_ref;
use std::sync::Arc;

use smallvec::smallvec;

use super::Term;
use super::cache::{self, Call, Operands};
use super::term::Kind;
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_shapes, check_axis, with_length};
use crate::primitives::index::Indexing;
use crate::primitives::{Runner, check_type};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, Error, MAX_RANK, Op, Result};

/// An axis to index, and how the indices lie.
#[derive(Clone, Copy)]
pub struct IndexedAxis {
    pub what: &'static str,
    pub axis: usize,
    /// Whether the indices are a vector or a scalar, to be laid along the axis. Otherwise they have the array's rank.
    pub by_vector: bool,
    pub origin: Origin,
}

/// How an indexed axis comes from the caller's array, whose own axes an error names.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Own,
    /// So many axes of length one were inserted before it.
    Widened(usize),
    /// Several were merged into it, and a bad index is a [`bad_position`](Self::bad_position).
    Merged,
}

impl Origin {
    /// The longest merged axis. A bad position lies beyond it, and has the axis in its low bits and the index above.
    pub const MAX_MERGED: usize = 1 << 61;
    const AXIS_BITS: u32 = MAX_RANK.ilog2();
    const INDEX_ZERO: i64 = 1 << 62;

    /// For `i64` indices that `axis` lacks. Those beyond 2^56 are reported as that.
    pub fn bad_position(axis: usize, indices: Term) -> Term {
        let [low, high, unit, zero] = [-1 << 56, 1 << 56, 1 << Origin::AXIS_BITS, Origin::INDEX_ZERO + axis as i64]
            .map(|n| Term::Scalar(n.into()));
        Term::apply(Op::MulAdd, [Term::apply(Op::Clip, [indices, low, high]), unit, zero])
    }

    fn describe(self, what: &str, shape: &[usize], axis: usize, index: i64) -> Error {
        match self {
            Origin::Own => error!(Index, "{what}: axis {axis} of shape {shape:?} has no index {index}"),
            Origin::Widened(added) => {
                Origin::Own.describe(what, &[&shape[..axis - added], &shape[axis..]].concat(), axis - added, index)
            }
            Origin::Merged => {
                let (axis, index) =
                    (index as usize % MAX_RANK, index.wrapping_sub(Origin::INDEX_ZERO) >> Origin::AXIS_BITS);
                error!(Index, "{what}: axis {axis} has no index {index}")
            }
        }
    }
}

impl IndexedAxis {
    pub fn by_vector(what: &'static str, axis: usize) -> Self {
        IndexedAxis { what, axis, by_vector: true, origin: Origin::Own }
    }

    pub fn by_element(what: &'static str, axis: usize) -> Self {
        IndexedAxis { what, axis, by_vector: false, origin: Origin::Own }
    }

    /// The shape of the indices once they are laid along an array of `shape`, and the shape that they broadcast to.
    fn shapes(self, shape: &[usize], indices: &Term) -> Result<[Dims; 2]> {
        let (IndexedAxis { what, axis, by_vector, .. }, given) = (self, indices.shape()?);
        check_axis(what, shape, axis)?;
        ensure!(!by_vector || given.len() <= 1, Shape, "{what}: the indices, of shape {given:?}, are not a vector");
        check_type(what, indices.dtype()?, DType::I64)?;
        let laid =
            if by_vector { with_length(&vec![1; shape.len()], axis, given.iter().product()) } else { given.into() };
        let spread = broadcast_shapes(&with_length(shape, axis, 1), &laid).filter(|_| laid.len() == shape.len());
        Ok([laid, spread.ok_or_else(|| self.misfit(shape, given))?])
    }

    /// The indices, broadcast against the other axes of an array of `shape`.
    pub fn spread(self, runner: &dyn Runner, shape: &[usize], indices: &Term) -> Result<RawArray> {
        let ([laid, spread], indices) = (self.shapes(shape, indices)?, indices.to_array(self.what, runner)?);
        Ok(indices.viewed(indices.layout.reshape(&laid)?.broadcast(&spread)?))
    }

    pub fn misfit(self, shape: &[usize], indices: &[usize]) -> Error {
        let IndexedAxis { what, axis, .. } = self;
        error!(Shape, "{what}: indices of shape {indices:?} do not fit axis {axis} of {shape:?}")
    }

    pub fn check(self, runner: &dyn Runner, shape: &[usize]) -> Result<Arc<DeviceCheck>> {
        let (IndexedAxis { what, axis, origin, .. }, shape) = (self, Dims::from_slice(shape));
        DeviceCheck::new(runner.device(), move |index| origin.describe(what, &shape, axis, index))
    }

    pub fn take(self, source: Term, indices: Term) -> Result<Term> {
        let ([_, shape], dtype) = (self.shapes(source.shape()?, &indices)?, source.dtype()?);
        let is_one = self.by_vector && indices.shape()?.is_empty();
        let indices = if is_one { indices.broadcast(&[1])? } else { indices };
        Ok(Term::node(Kind::Take(self), smallvec![source, indices], shape, dtype))
    }

    /// A new array of the taken values. The terms are the source and the indices.
    pub fn store(self, runner: &dyn Runner, terms: [&Term; 2]) -> Result<RawArray> {
        let (IndexedAxis { what, axis, by_vector, .. }, shape) = (self, terms[0].shape()?);
        let check = self.check(runner, shape)?;
        let routine = |runner: &dyn Runner, terms: &[&Term]| {
            let indices = self.spread(runner, shape, terms[1])?;
            let array = terms[0].to_array(what, runner)?.broadcast(&with_length(indices.shape(), axis, shape[axis]))?;
            let values = runner.array(indices.shape(), array.dtype)?;
            if !values.layout.is_empty() {
                let (values, check) = (values.clone(), check.clone());
                runner.apply(&Indexing { array, axis, indices, values, check })?;
            }
            Ok(Some(values))
        };
        let operands = Operands { terms: &terms, checks: from_ref(&check), ..Operands::default() };
        let mut made = None;
        cache::run(runner, Call::Take { axis, by_vector }, operands, &routine, &mut made)?;
        Ok(made.expect("the routine makes an array"))
    }
}
