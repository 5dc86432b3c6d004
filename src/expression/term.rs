//! Expressions as graphs of shared nodes, checked as they are built.

use std::sync::Arc;

use smallvec::SmallVec;

use super::take::IndexedAxis;
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_with};
use crate::base::operations::{Builtin, Signature};
use crate::primitives::check_type;
use crate::primitives::map::{Fold, Function};
use crate::runtime::RawArray;
use crate::{DType, Error, Layout, Op, Precision, Result, Scalar, Stream};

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
    pub(super) stream: Option<Stream>,
}

/// What a node does with its operands. The first two lower to a job; the others are *stages* of their own.
#[derive(Clone)]
pub enum Kind {
    /// An elementwise function or a reduction.
    Step(Function),
    /// Repeats the operand to fill the node's shape.
    Broadcast,
    /// Lays this over the operand's values in row-major order.
    View(Box<Layout>),
    /// The operands end to end along an axis.
    Join(usize),
    /// Of a source and its indices.
    Take(IndexedAxis),
    /// The vector 0, 1, 2 and so on.
    Indices,
    /// Of two matrices, or batches of them.
    Product(Precision),
}

impl Kind {
    #[inline]
    pub(super) fn fold(&self) -> Option<&Fold> {
        if let Kind::Step(function) = self { function.fold() } else { None }
    }

    #[inline]
    pub(super) fn is_stage(&self) -> bool {
        !matches!(self, Kind::Step(_) | Kind::Broadcast)
    }
}

/// A function of some terms.
pub struct Node {
    pub(super) kind: Kind,
    pub(super) operands: Terms,
    pub(super) shape: Dims,
    pub(super) dtype: DType,
    /// These three count the nodes below as well.
    has_array: bool,
    has_reduction: bool,
    has_stage: bool,
    pub(super) depth: usize,
    /// The terms that a view would have to be applied to, with a shared one counted for each use.
    pub(super) size: usize,
}

impl Node {
    /// The same node over other terms of the same shapes and types.
    pub(super) fn over(&self, operands: Terms) -> Term {
        Term::node(self.kind.clone(), operands, self.shape.clone(), self.dtype)
    }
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

impl From<Result<Term>> for Term {
    fn from(built: Result<Term>) -> Term {
        built.unwrap_or_else(Term::Invalid)
    }
}

impl Term {
    /// `array` is called once the leaf's memory is there, so that its layout is copied only once.
    #[inline(always)]
    pub(crate) fn on(array: impl FnOnce() -> RawArray, stream: &Stream) -> Term {
        let (leaf, stream) = (Box::new_uninit(), Some(stream.clone()));
        Term::Array(Box::write(leaf, Leaf { array: array(), stream }))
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

    #[inline]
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
        let mut shape = Dims::new();
        for operand in &operands[..] {
            let other = match operand.shape() {
                Ok(other) => other,
                Err(error) => return Term::Invalid(error),
            };
            if !broadcast_with(&mut shape, other) {
                let name = function.name();
                return Term::Invalid(error!(Shape, "{name}: shapes {shape:?} and {other:?} do not broadcast"));
            }
        }
        if let Some(fold) = function.fold() {
            shape = fold.axes.complement().mask(&shape);
        }
        let dtype = function.result_type();
        Term::node(Kind::Step(function), operands, shape, dtype)
    }

    /// The caller has checked the operands.
    #[inline(always)]
    pub(super) fn node(kind: Kind, operands: Terms, shape: Dims, dtype: DType) -> Term {
        let (mut has_array, mut has_reduction, mut has_stage) = (false, kind.fold().is_some(), kind.is_stage());
        let (mut depth, mut size) = (0, 1usize);
        for operand in &operands[..] {
            has_array |= operand.has_array();
            size = size.saturating_add(operand.size());
            if let Term::Node(node) = operand {
                has_reduction |= node.has_reduction;
                has_stage |= node.has_stage;
                depth = depth.max(node.depth);
            }
        }
        let (depth, size) = (depth + 1, if kind.is_stage() && !matches!(kind, Kind::Join(_)) { 1 } else { size });
        Term::Node(Arc::new(Node { kind, operands, shape, dtype, has_array, has_reduction, has_stage, depth, size }))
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
            Term::Node(node) => Ok(node.dtype),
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
    pub(super) fn has_array(&self) -> bool {
        matches!(self, Term::Array(_)) || matches!(self, Term::Node(node) if node.has_array)
    }

    #[inline]
    pub(crate) fn has_reduction(&self) -> bool {
        matches!(self, Term::Node(node) if node.has_reduction)
    }

    /// Whether some part must be computed before the term lowers to a job.
    #[inline]
    pub(crate) fn has_stage(&self) -> bool {
        matches!(self, Term::Node(node) if node.has_stage)
    }

    #[inline]
    pub(crate) fn is_elementwise(&self) -> bool {
        !self.has_reduction() && !self.has_stage()
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        if let Term::Node(node) = self { node.size } else { 1 }
    }

    #[inline]
    pub(super) fn as_node(&self) -> Option<&Arc<Node>> {
        if let Term::Node(node) = self { Some(node) } else { None }
    }

    /// A real term is its own.
    pub(crate) fn conjugate(&self) -> Term {
        if self.dtype().is_ok_and(DType::is_complex) { Term::apply(Op::Conj, [self.clone()]) } else { self.clone() }
    }

    /// The operation of the table that this is, with its operands.
    pub(super) fn as_operation(&self) -> Option<(Op, &[Term])> {
        let node = self.as_node()?;
        if let Kind::Step(Function::Builtin(Builtin::Op(op, _))) = node.kind {
            Some((op, &node.operands))
        } else {
            None
        }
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
