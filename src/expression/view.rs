//! Views of expressions. A view sinks to the arrays, so it costs no pass. What it cannot sink through is stored.

use std::ptr::from_ref;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Term;
use super::term::{Kind, Leaf, Node};
use crate::base::error::ensure;
use crate::base::layout::{AxisSet, check_size};
use crate::primitives::map::Function;
use crate::{DType, Layout, Result, Slice};

/// A view of a larger term stores it. Otherwise a stencil of a stencil would multiply its steps without end.
pub const MAX_SUNK: usize = 64;

impl Term {
    /// Whether a view of the term sinks to its arrays, and so stores nothing.
    pub(crate) fn takes_any_view(&self) -> bool {
        self.is_elementwise() && self.size() <= MAX_SUNK
    }

    /// `view` derives a layout from one of the term's shape.
    pub(crate) fn viewed(&self, view: impl Fn(Layout) -> Result<Layout>) -> Result<Term> {
        let shape = self.shape()?;
        let dense = view(Layout::row_major(shape)?)?;
        let place = |layout: Layout| layout.broadcast(shape).and_then(&view).ok().map(Layout::without_repeats);
        // Sinking would part reductions from the steps after them, while reshaping a stored result is free.
        let sinks = self.size() <= MAX_SUNK && !(self.has_reduction() && is_reshape(&dense, shape));
        match sinks.then(|| Sinking::new(&place, Change::Other).sink(self)).flatten() {
            Some(sunk) => sunk.broadcast(dense.shape()),
            None => self.stored_as(dense),
        }
    }

    /// The same, but the term itself if the view would change nothing.
    pub(crate) fn viewed_if_changed(&self, view: impl Fn(Layout) -> Result<Layout>) -> Result<Term> {
        let dense = Layout::row_major(self.shape()?)?;
        if view(dense)? == dense { Ok(self.clone()) } else { self.viewed(view) }
    }

    /// That of a term that is an array.
    pub(crate) fn layout(&self) -> Option<&Layout> {
        if let Term::Array(leaf) = self { Some(&leaf.array.layout) } else { None }
    }

    /// A part of the term, if that is an array. Sweeps take these in every step, and sinking costs far more.
    #[inline]
    pub(crate) fn part_of_array(&self, part: impl FnOnce(Layout) -> Result<Layout>) -> Option<Result<Term>> {
        let Term::Array(leaf) = self else { return None };
        let of = |layout| Term::Array(Box::new(Leaf { array: leaf.array.viewed(layout), stream: leaf.stream.clone() }));
        Some(part(leaf.array.layout).map(of))
    }

    /// Unlike other views, this sinks through reductions and joins too.
    pub(crate) fn sliced(&self, axis: usize, range: Slice) -> Result<Term> {
        let range = Slice { step: range.step, ..range.span_in(self.shape()?, axis)?.into() };
        let dense = Layout::row_major(self.shape()?)?.slice_axis(axis, range)?;
        if self.size() > MAX_SUNK || dense.is_empty() {
            return self.viewed(|layout| layout.slice_axis(axis, range));
        }
        let sunk = self.narrowed(dense.rank() - axis, range)?;
        // A slice of only a border would have no array to take its stream from.
        if sunk.has_array() == self.has_array() { Ok(sunk) } else { self.stored_as(dense) }
    }

    /// Some of the `back`-th axis from the end, unless the term is broadcast along that. The range must be in the axis
    /// and not empty. This recurses on joins.
    pub(crate) fn narrowed(&self, back: usize, range: Slice) -> Result<Term> {
        let place = |layout: Layout| layout.slice_axis(layout.rank() - back, range).ok();
        match Sinking::new(&place, Change::Slice { back, range }).sink(self) {
            Some(sunk) => Ok(sunk),
            None => self.viewed(|layout| layout.slice_axis(layout.rank() - back, range)),
        }
    }

    /// This sinks through reductions too.
    pub(crate) fn with_new_axis(&self, axis: usize) -> Result<Term> {
        let dense = Layout::row_major(self.shape()?)?.insert_axis(axis)?;
        let sunk = (self.size() <= MAX_SUNK).then(|| self.widened(dense.rank() - 1 - axis)).flatten();
        sunk.map_or_else(|| self.stored_as(dense), |sunk| sunk.broadcast(dense.shape()))
    }

    /// With a new axis before the last `behind`, if the term has so many.
    pub(super) fn widened(&self, behind: usize) -> Option<Term> {
        let place = |layout: Layout| layout.insert_axis(layout.rank() - behind).ok();
        Sinking::new(&place, Change::NewAxis { behind }).sink(self)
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
        (0..trailing).try_fold(vector, |term, _| term.with_new_axis(1))?.broadcast(shape)
    }

    fn stored_as(&self, layout: Layout) -> Result<Term> {
        if layout.shape() == self.shape()? && is_reshape(&layout, self.shape()?) {
            return Ok(self.clone());
        }
        Ok(Term::node(Kind::View(Box::new(layout)), smallvec![self.clone()], layout.shape().into(), self.dtype()?))
    }
}

/// Whether a view of values in row-major order has all of them, in that order.
pub fn is_reshape(view: &Layout, of: &[usize]) -> bool {
    view.is_contiguous() && view.len() == of.iter().product::<usize>()
}

/// What a view does. Axes are counted from the end, as broadcasting aligns shapes there.
#[derive(Clone, Copy)]
enum Change {
    Slice { back: usize, range: Slice },
    NewAxis { behind: usize },
    Other,
}

struct Sinking<'a> {
    /// The view of an operand's layout; `None` if strides cannot express it.
    place: &'a dyn Fn(Layout) -> Option<Layout>,
    change: Change,
    /// So that shared nodes stay shared.
    copies: FxHashMap<*const Node, Term>,
}

impl<'a> Sinking<'a> {
    fn new(place: &'a dyn Fn(Layout) -> Option<Layout>, change: Change) -> Self {
        Sinking { place, change, copies: FxHashMap::default() }
    }

    fn changes(&self, term: &Term) -> bool {
        let shape = term.shape().unwrap_or_default();
        match self.change {
            Change::Slice { back, .. } => shape.len() >= back && shape[shape.len() - back] != 1,
            Change::NewAxis { behind } => shape.len() >= behind,
            Change::Other => true,
        }
    }

    /// A term as a node that is still to be copied.
    fn waiting<'t>(&self, term: &'t Term) -> Option<(&'t Term, &'t Node)> {
        let node = term.as_node().filter(|&node| self.changes(term) && !self.copies.contains_key(&from_ref(node)))?;
        Some((term, node))
    }

    fn sink(&mut self, term: &Term) -> Option<Term> {
        // Operands go first, so that no chain of steps is too long for the stack.
        let mut pending = SmallVec::<[_; 8]>::from_iter(self.waiting(term));
        while let Some(&(last, node)) = pending.last() {
            let passes_on = match node.kind {
                Kind::Step(Function::Reduce(_)) => !matches!(self.change, Change::Other),
                Kind::Step(_) | Kind::Broadcast => true,
                _ => false,
            };
            if let Some(operand) = node.operands.iter().filter(|_| passes_on).find_map(|term| self.waiting(term)) {
                pending.push(operand);
            } else {
                let copy = self.sink_node(last, node)?;
                self.copies.insert(node, copy);
                pending.pop();
            }
        }
        match term {
            Term::Invalid(_) => None,
            Term::Array(leaf) if self.changes(term) => {
                let array = leaf.array.viewed((self.place)(leaf.array.layout)?);
                Some(Term::Array(Box::new(Leaf { array, stream: leaf.stream.clone() })))
            }
            Term::Node(node) => Some(self.copies.get(&Arc::as_ptr(node)).unwrap_or(term).clone()),
            _ => Some(term.clone()),
        }
    }

    fn sink_node(&mut self, term: &Term, node: &Node) -> Option<Term> {
        let (Node { kind, operands, shape, .. }, place) = (node, self.place);
        let dense = || place(Layout::row_major(shape).ok()?);
        match (kind, self.change) {
            (Kind::Step(function), _) if function.fold().is_none() => {
                Some(Term::call(function.clone(), operands.iter().map(|term| self.sink(term)).collect::<Option<_>>()?))
            }
            (Kind::Step(Function::Reduce(fold)), Change::Slice { .. }) => {
                self.sink(&operands[0])?.reduced(fold.reduction, fold.axes).ok()
            }
            (Kind::Step(Function::Reduce(fold)), Change::NewAxis { behind }) => {
                let (axis, operand) = (shape.len() - behind, self.sink(&operands[0])?);
                let moved = fold.axes.0 >> axis << axis;
                operand
                    .broadcast(&[&fold.shape[..axis], &[1], &fold.shape[axis..]].concat())
                    .ok()?
                    .reduced(fold.reduction, AxisSet(fold.axes.0 + moved))
                    .ok()
            }
            (Kind::Broadcast, _) => self.sink(&operands[0])?.broadcast(dense()?.shape()).ok(),
            (Kind::View(layout), _) => operands[0].stored_as(place(**layout)?).ok(),
            (&Kind::Join(axis), Change::Slice { back, .. }) if axis + back != shape.len() => {
                Term::join("slice", axis, operands.iter().map(|part| self.sink(part)).collect::<Option<_>>()?).ok()
            }
            (&Kind::Join(axis), Change::Slice { back, range: Slice { start, end, step: 1 } }) => {
                let (end, mut parts) = (end.unwrap_or(shape[axis]), Vec::new());
                for (part, span) in operands.iter().zip(node.spans(axis)) {
                    let (from, to) = (start.max(span.start), end.min(span.end));
                    if from < to {
                        parts.push(part.narrowed(back, (from - span.start..to - span.start).into()).ok()?);
                    }
                }
                Term::join("slice", axis, parts).ok()
            }
            (Kind::Product(_), Change::Slice { back, .. }) if node.is_shallow_product() && node.depth == 1 => {
                // Only `b` has the columns, and only `a` the rows.
                let mut part = |side: usize| {
                    if back == side + 1 { Some(operands[side].clone()) } else { self.sink(&operands[side]) }
                };
                Some(Term::node(
                    kind.clone(),
                    smallvec![part(0)?, part(1)?],
                    dense()?.shape().into(),
                    term.dtype().ok()?,
                ))
            }
            _ => term.stored_as(dense()?).ok(),
        }
    }
}
