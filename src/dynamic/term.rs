//! Expressions as graphs of shared nodes, checked as they are built.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::{ensure, error};
use crate::layout::{Dims, broadcast_shapes};
use crate::ops::program::Function;
use crate::ops::table::{Builtin, Signature};
use crate::runtime::RawArray;
use crate::{Array, DType, Error, Op, Result, Scalar, Storage, Stream};

pub(crate) type Terms = SmallVec<[Term; 3]>;

#[derive(Clone)]
pub enum Term {
    Scalar(Scalar),
    Array(Arc<(RawArray, Stream)>),
    Call(Arc<Call>),
    /// The first mistake, kept until the expression runs.
    Invalid(Error),
}

pub struct Call {
    pub(super) function: Function,
    pub(super) operands: Terms,
    shape: Dims,
    /// The first array's.
    stream: Option<Stream>,
    depth: usize,
}

/// Unlinks the nodes in a loop: an expression may be deeper than the stack.
impl Drop for Call {
    fn drop(&mut self) {
        while let Some(operand) = self.operands.pop() {
            if let Term::Call(call) = operand
                && let Some(mut call) = Arc::into_inner(call)
            {
                self.operands.append(&mut call.operands);
            }
        }
    }
}

impl Term {
    #[inline]
    pub(crate) fn of<T, R, S: Storage>(array: &Array<T, R, S>) -> Term {
        Term::array(array.raw(), array.stream())
    }

    #[inline]
    pub(crate) fn array(array: RawArray, stream: &Stream) -> Term {
        Term::Array(Arc::new((array, stream.clone())))
    }

    pub(crate) fn constant(value: f64, dtype: DType) -> Term {
        Term::Scalar(Scalar::of(value, dtype))
    }

    #[inline]
    pub(crate) fn apply(op: Op, operands: impl IntoIterator<Item = Term>) -> Term {
        Term::operation(op, operands.into_iter().collect()).unwrap_or_else(Term::Invalid)
    }

    fn operation(op: Op, operands: Terms) -> Result<Term> {
        let (name, given, needed) = (op.name(), operands.len(), op.operand_types(DType::Bool).len());
        ensure!(given == needed, Argument, "{name} takes {needed} operands, not {given}");
        let dtype = operands[usize::from(op.row().signature == Signature::Choice)].dtype()?;
        ensure!(op.accepts(dtype), DType, "{name} has no meaning for {dtype}");
        for (operand, expected) in operands.iter().zip(op.operand_types(dtype)) {
            super::check_type(name, operand.dtype()?, expected)?;
        }
        Term::call(Function::Builtin(Builtin::Op(op, dtype)), operands)
    }

    /// The operands must have the function's types.
    pub(crate) fn call(function: Function, operands: Terms) -> Result<Term> {
        let mut shape = Dims::new();
        for operand in &operands {
            let other = operand.shape()?;
            let refusal =
                || error!(Shape, "{}: shapes {:?} and {other:?} do not broadcast", function.name(), &shape[..]);
            shape = broadcast_shapes(&shape, other).ok_or_else(refusal)?;
        }
        let stream = operands.iter().find_map(Term::own_stream).cloned();
        let depth = 1 + operands.iter().map(Term::depth).max().unwrap_or(0);
        Ok(Term::Call(Arc::new(Call { function, operands, shape, stream, depth })))
    }

    pub(crate) fn cast(self, to: DType) -> Term {
        match (self.dtype(), self) {
            (_, Term::Scalar(value)) => Term::Scalar(value.cast(to)),
            (Ok(from), term) if from != to => {
                Term::call(Function::cast(from, to), smallvec::smallvec![term]).unwrap_or_else(Term::Invalid)
            }
            (_, term) => term,
        }
    }

    #[inline]
    pub(crate) fn dtype(&self) -> Result<DType> {
        match self {
            Term::Scalar(value) => Ok(value.dtype()),
            Term::Array(leaf) => Ok(leaf.0.dtype),
            Term::Call(call) => Ok(call.function.result_type()),
            Term::Invalid(error) => Err(error.clone()),
        }
    }

    #[inline]
    pub(crate) fn shape(&self) -> Result<&[usize]> {
        match self {
            Term::Scalar(_) => Ok(&[]),
            Term::Array(leaf) => Ok(leaf.0.shape()),
            Term::Call(call) => Ok(&call.shape),
            Term::Invalid(error) => Err(error.clone()),
        }
    }

    pub(super) fn depth(&self) -> usize {
        if let Term::Call(call) = self { call.depth } else { 0 }
    }

    fn own_stream(&self) -> Option<&Stream> {
        match self {
            Term::Array(leaf) => Some(&leaf.1),
            Term::Call(call) => call.stream.as_ref(),
            _ => None,
        }
    }

    /// The first array's stream.
    #[inline]
    pub(crate) fn stream(&self, what: &str) -> Result<&Stream> {
        Term::first_stream(what, [self])
    }

    #[inline]
    pub(crate) fn first_stream<'a>(what: &str, terms: impl IntoIterator<Item = &'a Term>) -> Result<&'a Stream> {
        for term in terms {
            if let Some(stream) = term.dtype().map(|_| term.own_stream())? {
                return Ok(stream);
            }
        }
        Err(error!(Argument, "{what}: there is no array to take a stream from"))
    }
}
