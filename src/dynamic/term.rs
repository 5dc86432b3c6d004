//! Expressions as graphs of shared nodes, checked as they are built.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::{ensure, error};
use crate::layout::{Dims, broadcast_with};
use crate::ops::program::Function;
use crate::ops::table::{Builtin, Signature};
use crate::runtime::RawArray;
use crate::{Array, DType, Error, Op, Result, Scalar, Storage, Stream};

pub(crate) type Terms = SmallVec<[Term; 3]>;

#[derive(Clone)]
pub enum Term {
    Scalar(Scalar),
    Array(Box<(RawArray, Stream)>),
    Call(Arc<Call>),
    /// The first mistake, kept until the expression runs.
    Invalid(Error),
}

pub struct Call {
    pub(super) function: Function,
    pub(super) operands: Terms,
    shape: Dims,
    has_array: bool,
    pub(super) depth: usize,
}

/// Unlinks deep nodes in a loop: an expression may be deeper than the stack.
impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        while self.depth > 32
            && let Some(operand) = self.operands.pop()
        {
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
        Term::Array(Box::write(Box::new_uninit(), (array.raw(), array.stream().clone())))
    }

    pub(crate) fn array(array: RawArray, stream: &Stream) -> Term {
        Term::Array(Box::new((array, stream.clone())))
    }

    pub(crate) fn constant(value: f64, dtype: DType) -> Term {
        Term::Scalar(Scalar::of(value, dtype))
    }

    #[inline]
    pub(crate) fn apply(op: Op, operands: impl IntoIterator<Item = Term>) -> Term {
        let mut terms = Terms::new();
        operands.into_iter().for_each(|term| terms.push(term));
        match Term::working_type(op, &terms) {
            Ok(dtype) => Term::call(Function::Builtin(Builtin::Op(op, dtype)), terms),
            Err(error) => Term::Invalid(error),
        }
    }

    fn working_type(op: Op, operands: &[Term]) -> Result<DType> {
        let (name, given, needed) = (op.name(), operands.len(), op.operand_types(DType::Bool).len());
        ensure!(given == needed, Argument, "{name} takes {needed} operands, not {given}");
        let dtype = operands[usize::from(op.row().signature == Signature::Choice)].dtype()?;
        ensure!(op.accepts(dtype), DType, "{name} has no meaning for {dtype}");
        for (operand, expected) in operands.iter().zip(op.operand_types(dtype)) {
            super::check_type(name, operand.dtype()?, expected)?;
        }
        Ok(dtype)
    }

    /// The operands must have the function's types.
    pub(crate) fn call(function: Function, operands: Terms) -> Term {
        let (mut shape, mut has_array, mut depth) = (Dims::new(), false, 1);
        for operand in &operands[..] {
            let other = match operand.shape() {
                Ok(other) => other,
                Err(error) => return Term::Invalid(error),
            };
            if !broadcast_with(&mut shape, other) {
                let name = function.name();
                return Term::Invalid(error!(Shape, "{name}: shapes {shape:?} and {other:?} do not broadcast"));
            }
            has_array |= operand.has_array();
            if let Term::Call(call) = operand {
                depth = depth.max(call.depth + 1);
            }
        }
        Term::Call(Arc::new(Call { function, operands, shape, has_array, depth }))
    }

    pub(crate) fn cast(self, to: DType) -> Term {
        match (self.dtype(), self) {
            (_, Term::Scalar(value)) => Term::Scalar(value.cast(to)),
            (Ok(from), term) if from != to => Term::call(Function::cast(from, to), smallvec::smallvec![term]),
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

    #[inline]
    fn has_array(&self) -> bool {
        matches!(self, Term::Array(_)) || matches!(self, Term::Call(call) if call.has_array)
    }

    /// Whether this is an array whose values may turn out to be spoilt.
    pub(crate) fn has_doubts(&self) -> bool {
        matches!(self, Term::Array(leaf) if leaf.0.buffer.has_doubts())
    }

    #[inline]
    fn own_stream(&self) -> Option<&Stream> {
        let mut term = self;
        while let Term::Call(call) = term {
            term = call.operands.iter().find(|operand| operand.has_array())?;
        }
        if let Term::Array(leaf) = term { Some(&leaf.1) } else { None }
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
