//! Expressions as graphs of shared nodes, checked as they are built.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_with};
use crate::base::operations::{Builtin, Signature};
use crate::primitives::check_type;
use crate::primitives::map::Function;
use crate::runtime::RawArray;
use crate::{DType, Error, Op, Result, Scalar, Stream};

pub(crate) type Terms = SmallVec<[Term; 3]>;

#[derive(Clone)]
pub enum Term {
    Scalar(Scalar),
    Array(Box<Leaf>),
    Node(Arc<Node>),
    /// The first mistake, kept until the expression runs.
    Invalid(Error),
}

#[derive(Clone)]
pub struct Leaf {
    pub(super) array: RawArray,
    /// A user's array has one, which its expressions run on by default.
    stream: Option<Stream>,
}

/// A function of some terms.
pub struct Node {
    pub(super) function: Function,
    pub(super) operands: Terms,
    shape: Dims,
    has_array: bool,
    has_reduction: bool,
    pub(super) depth: usize,
}

/// Unlinks deep nodes in a loop: an expression may be deeper than the stack.
impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        while self.depth > 32
            && let Some(operand) = self.operands.pop()
        {
            if let Term::Node(node) = operand
                && let Some(mut node) = Arc::into_inner(node)
            {
                self.operands.append(&mut node.operands);
            }
        }
    }
}

impl Term {
    #[inline]
    pub(crate) fn on(array: RawArray, stream: &Stream) -> Term {
        Term::Array(Box::write(Box::new_uninit(), Leaf { array, stream: Some(stream.clone()) }))
    }

    pub(crate) fn array(array: &RawArray) -> Term {
        Term::Array(Box::new(Leaf { array: array.clone(), stream: None }))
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
            check_type(name, operand.dtype()?, expected)?;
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
            if let Term::Node(node) = operand {
                depth = depth.max(node.depth + 1);
            }
        }
        if let Some(fold) = function.fold() {
            shape = fold.axes.complement().mask(&shape);
        }
        let has_reduction = function.fold().is_some() || operands.iter().any(Term::has_reduction);
        Term::Node(Arc::new(Node { function, operands, shape, has_array, has_reduction, depth }))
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
            Term::Array(leaf) => Ok(leaf.array.dtype),
            Term::Node(node) => Ok(node.function.result_type()),
            Term::Invalid(error) => Err(error.clone()),
        }
    }

    #[inline]
    pub(crate) fn shape(&self) -> Result<&[usize]> {
        match self {
            Term::Scalar(_) => Ok(&[]),
            Term::Array(leaf) => Ok(leaf.array.shape()),
            Term::Node(node) => Ok(&node.shape),
            Term::Invalid(error) => Err(error.clone()),
        }
    }

    #[inline]
    fn has_array(&self) -> bool {
        matches!(self, Term::Array(_)) || matches!(self, Term::Node(node) if node.has_array)
    }

    #[inline]
    pub(crate) fn has_reduction(&self) -> bool {
        matches!(self, Term::Node(node) if node.has_reduction)
    }

    /// Whether this is an array none of whose values can turn out to be spoilt.
    pub(crate) fn is_sound_array(&self) -> bool {
        matches!(self, Term::Array(leaf) if !leaf.array.buffer.has_doubts())
    }

    #[inline]
    fn own_stream(&self) -> Option<&Stream> {
        let mut term = self;
        while let Term::Node(node) = term {
            term = node.operands.iter().find(|operand| operand.has_array())?;
        }
        if let Term::Array(leaf) = term { leaf.stream.as_ref() } else { None }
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
