//! Views of expressions. A view sinks to the arrays, so it costs no pass. What it cannot sink through is stored.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Term;
use super::term::{Kind, Leaf, Node};
use crate::base::error::ensure;
use crate::base::layout::check_size;
use crate::{DType, Layout, Result, Slice};

/// A view of a larger term stores it. Otherwise a stencil of a stencil would multiply its steps without end.
pub const MAX_SUNK: usize = 64;

impl Term {
    /// `view` derives a layout from one of the term's shape.
    pub(crate) fn viewed(&self, view: impl Fn(Layout) -> Result<Layout>) -> Result<Term> {
        let shape = self.shape()?;
        let dense = view(Layout::row_major(shape)?)?;
        let place = |layout: Layout| layout.broadcast(shape).and_then(&view).ok().map(Layout::without_repeats);
        let mut sinking = Sinking { place: &place, cut: None, copies: FxHashMap::default() };
        match (self.size() <= MAX_SUNK).then(|| sinking.sink(self)).flatten() {
            Some(sunk) => sunk.broadcast(dense.shape()),
            None => self.stored_as(dense),
        }
    }

    /// Unlike other views, this sinks through reductions and joins too.
    pub(crate) fn sliced(&self, axis: usize, range: Slice) -> Result<Term> {
        let dense = Layout::row_major(self.shape()?)?.slice_axis(axis, range)?;
        if self.size() > MAX_SUNK || dense.is_empty() {
            return self.viewed(|layout| layout.slice_axis(axis, range));
        }
        self.narrowed(dense.rank() - axis, range)
    }

    /// Some of the `back`-th axis from the end, unless the term is broadcast along that. The range must be in the axis
    /// and not empty, and the term shallow enough to recurse on.
    pub(super) fn narrowed(&self, back: usize, range: Slice) -> Result<Term> {
        let place = |layout: Layout| layout.slice_axis(layout.rank() - back, range).ok();
        let mut sinking = Sinking { place: &place, cut: Some(Cut { back, range }), copies: FxHashMap::default() };
        match sinking.sink(self) {
            Some(sunk) => Ok(sunk),
            None => self.viewed(|layout| layout.slice_axis(layout.rank() - back, range)),
        }
    }

    pub(crate) fn broadcast(self, shape: &[usize]) -> Result<Term> {
        if self.shape()? == shape {
            return Ok(self);
        }
        Layout::row_major(self.shape()?)?.broadcast(shape)?;
        let dtype = self.dtype()?;
        Ok(Term::node(Kind::Broadcast, smallvec![self], shape.into(), dtype))
    }

    /// Each element's own index along `axis`.
    pub(crate) fn indices(shape: &[usize], axis: usize, dtype: DType) -> Result<Term> {
        let len = Layout::row_major(shape)?.check_axis("indices", axis)?;
        ensure!(dtype != DType::Bool, DType, "indices has no meaning for {dtype}");
        check_size(&[len], dtype.size())?;
        let vector = Term::node(Kind::Indices, smallvec![], smallvec![len], dtype);
        let trailing = shape.len() - 1 - axis;
        (0..trailing).try_fold(vector, |term, _| term.viewed(|layout| layout.insert_axis(1)))?.broadcast(shape)
    }

    fn stored_as(&self, layout: Layout) -> Result<Term> {
        if layout.shape() == self.shape()? && layout.is_contiguous() && layout.offset() == 0 {
            return Ok(self.clone());
        }
        Ok(Term::node(Kind::View(Box::new(layout)), smallvec![self.clone()], layout.shape().into(), self.dtype()?))
    }
}

/// A slice of one axis, which is counted from the end as broadcasting aligns shapes there.
#[derive(Clone, Copy)]
struct Cut {
    back: usize,
    range: Slice,
}

struct Sinking<'a> {
    /// The view of an operand's layout; `None` if strides cannot express it.
    place: &'a dyn Fn(Layout) -> Option<Layout>,
    cut: Option<Cut>,
    /// So that shared nodes stay shared.
    copies: FxHashMap<*const Node, Term>,
}

impl Sinking<'_> {
    fn sink(&mut self, term: &Term) -> Option<Term> {
        let shape = term.shape().ok()?;
        let is_broadcast = |Cut { back, .. }| shape.len() < back || shape[shape.len() - back] == 1;
        match term {
            Term::Array(leaf) if !self.cut.is_some_and(is_broadcast) => {
                let array = leaf.array.viewed((self.place)(leaf.array.layout)?);
                Some(Term::Array(Box::new(Leaf { array, stream: leaf.stream.clone() })))
            }
            Term::Node(node) if let Some(copy) = self.copies.get(&Arc::as_ptr(node)) => Some(copy.clone()),
            Term::Node(node) if !self.cut.is_some_and(is_broadcast) => {
                let copy = self.sink_node(term, node)?;
                self.copies.insert(Arc::as_ptr(node), copy.clone());
                Some(copy)
            }
            _ => Some(term.clone()),
        }
    }

    fn sink_node(&mut self, term: &Term, node: &Node) -> Option<Term> {
        let (Node { kind, operands, shape, .. }, place) = (node, self.place);
        let dense = || place(Layout::row_major(shape).ok()?);
        match (kind, self.cut) {
            (Kind::Step(function), _) if function.fold().is_none() => {
                Some(Term::call(function.clone(), operands.iter().map(|term| self.sink(term)).collect::<Option<_>>()?))
            }
            (Kind::Step(function), Some(_)) => {
                let fold = function.fold()?;
                self.sink(&operands[0])?.reduced(fold.reduction, fold.axes).ok()
            }
            (Kind::Broadcast, _) => self.sink(&operands[0])?.broadcast(dense()?.shape()).ok(),
            (Kind::View(layout), _) => operands[0].stored_as(place(**layout)?).ok(),
            (&Kind::Join(axis), Some(Cut { back, .. })) if axis + back != shape.len() => {
                Term::join("slice", axis, operands.iter().map(|part| self.sink(part)).collect::<Option<_>>()?).ok()
            }
            (&Kind::Join(axis), Some(Cut { back, range: Slice { start, end, step: 1 } })) => {
                let (end, mut parts) = (end.unwrap_or(shape[axis]), Vec::new());
                for (part, span) in operands.iter().zip(node.spans(axis)) {
                    let (from, to) = (start.max(span.start), end.min(span.end));
                    if from < to {
                        parts.push(part.narrowed(back, (from - span.start..to - span.start).into()).ok()?);
                    }
                }
                Term::join("slice", axis, parts).ok()
            }
            _ => term.stored_as(dense()?).ok(),
        }
    }
}
