//! The scheduler's cases for views, joins, `take` and indices.

use std::sync::Arc;

use super::{ON_GPU, Pieces, Schedule};
use crate::Result;
use crate::expression::assign::{clashes, overlaps, suit_one_pass, through_temporaries};
use crate::expression::graph::{Graph, count};
use crate::expression::lookup::{self, looked_up};
use crate::expression::term::{Kind, Node};
use crate::expression::view::is_reshape;
use crate::expression::{Term, assign};
use crate::primitives::Runner;
use crate::runtime::RawArray;

/// Each box is a launch, and may be a kernel to compile. A rolled stencil in three dimensions has 27.
const MAX_BOXES: usize = 32;
/// Cutting copies a part of a join for each use.
const MAX_BOXED_SIZE: usize = 256;
/// A value that is repeated this often costs little to store.
const MIN_REPEATS: usize = 8;

/// Computes terms whose only stages are joins in one launch, if that is quicker than a launch for each part.
pub fn with_small_joins(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[&Term]) -> Result<bool> {
    let is_small = (1..=ON_GPU.pass).contains(&outputs[0].layout.len());
    let is_brief = terms.iter().all(|term| term.size() <= MAX_BOXED_SIZE && !term.has_reduction());
    let suits = is_small && is_brief && runner.card().is_some_and(|card| card.fuses) && suit_one_pass(outputs);
    // One pass would give each part the others' errors.
    let is_sound = || !Graph::new(terms).arrays.iter().any(|array| array.buffer.has_doubts());
    Ok(suits && is_sound() && lookup::joins::compute(what, runner, terms, outputs)?)
}

impl<'a> Schedule<'a> {
    pub(super) fn stages(&self) -> Result<()> {
        let graph = &self.graph;
        if let Some((outputs, terms)) = self.with_dropped_axis() {
            return assign(self.what, self.runner, &outputs, &terms);
        }
        let has_product = graph.nodes.iter().any(|node| matches!(node.kind, Kind::Product(_)));
        if has_product && (self.with_reduced_products()? || self.with_product_in_output()?) {
            return Ok(());
        }
        if with_small_joins(self.what, self.runner, self.outputs, self.terms)? {
            return Ok(());
        }
        if self.is_small_stencil_in_place() {
            return through_temporaries(self.what, self.runner, self.outputs, self.terms);
        }
        let is_opaque = graph
            .mark(|node| node.kind.fold().is_some() || (node.kind.is_stage() && !matches!(node.kind, Kind::Join(_))));
        match self.boxes(&graph.below(&is_opaque)) {
            None if self.with_lookups()? => Ok(()),
            None => self.after_storing(&graph.stages()),
            // Each box would compute these anew.
            Some(_) if is_opaque.contains(&true) => self.after_storing(&is_opaque),
            Some(boxes) => self.in_pieces(boxes, graph.arrays.iter().any(|array| clashes(array, self.outputs))),
        }
    }

    /// Such a result takes two launches if it is stored, where its joins would take one each.
    fn is_small_stencil_in_place(&self) -> bool {
        let Schedule { outputs: outputs @ [output], ref graph, .. } = *self else { return false };
        let joins = graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Join(_))).count();
        joins > 1 && output.layout.len() <= self.costs.pass && graph.arrays.iter().any(|array| overlaps(array, outputs))
    }

    /// A view that drops a reduced axis would store pairwise values. Giving everything else that axis cancels the view.
    fn with_dropped_axis(&self) -> Option<(Vec<RawArray>, Vec<Term>)> {
        let graph = &self.graph;
        let hidden = graph.below(&graph.mark(|node| node.kind.is_stage()));
        let dropped = |(node, _): (&&Arc<Node>, _)| {
            let (Kind::View(view), Some(Ok(whole))) = (&node.kind, node.operands.first().map(Term::shape)) else {
                return None;
            };
            let behind = view.shape().iter().rev().zip(whole.iter().rev()).take_while(|(a, b)| a == b).count();
            let drops = view.rank() < whole.len() && whole[whole.len() - 1 - behind] == 1 && is_reshape(view, whole);
            (drops && graph.is_pairwise(whole) && node.operands[0].has_reduction()).then_some(behind)
        };
        let mut visible = graph.nodes.iter().zip(hidden).filter(|(_, is_hidden)| !is_hidden);
        let behind = visible.find_map(dropped).filter(|_| self.can_be_cut())?;
        let widen = |output: &RawArray| {
            Some(output.viewed(output.layout.insert_axis(output.layout.rank().checked_sub(behind)?).ok()?))
        };
        let terms = self.terms.iter().map(|term| term.widened(behind)).collect::<Option<_>>()?;
        Some((self.outputs.iter().map(widen).collect::<Option<_>>()?, terms))
    }

    /// The parts of the outermost join, if cutting along all that are not `hidden` costs less than storing them.
    fn boxes(&self, hidden: &[bool]) -> Option<Pieces> {
        let nodes = self.graph.nodes.iter().zip(hidden).filter(|(_, is_hidden)| !**is_hidden);
        let as_join = |(&node, _): (&&'a Arc<Node>, _)| {
            if let Kind::Join(axis) = node.kind { Some((&**node, axis)) } else { None }
        };
        let joins: Vec<_> = nodes.filter_map(as_join).collect();
        let mut cuts = Vec::new();
        for &(node, axis) in &joins {
            cuts.extend(node.spans(axis).skip(1).map(|span| (node.shape.len() - axis, span.start)));
        }
        cuts.sort_unstable();
        cuts.dedup();
        let boxes = cuts.chunk_by(|a, b| a.0 == b.0).fold(1usize, |boxes, along| boxes.saturating_mul(along.len() + 1));
        let passes = |(node, _): &(&Node, _)| 1 + count(&node.shape) / self.costs.pass;
        let if_stored = joins.iter().map(passes).fold(1, usize::saturating_add);

        let &(outermost, axis) = joins.last()?;
        let ranges: Vec<_> = outermost.spans(axis).filter(|span| !span.is_empty()).collect();
        let is_worth_it = boxes <= if_stored.min(MAX_BOXES) && ranges.len() > 1;
        let is_brief = self.terms.iter().all(|term| term.size() <= MAX_BOXED_SIZE);
        (is_worth_it && is_brief && self.can_be_cut()).then(|| Pieces { back: outermost.shape.len() - axis, ranges })
    }

    /// Computes the terms if their last pass can look values up, and gains by it.
    fn with_lookups(&self) -> Result<bool> {
        let Schedule { what, runner, outputs, ref graph, ref costs, .. } = *self;
        let elements = outputs[0].layout.len();
        if !(runner.card().is_some_and(|card| card.fuses) && suit_one_pass(outputs) && elements > 0) {
            return Ok(false);
        }
        let is_view_of_lookup = |node: &Node| matches!(node.kind, Kind::View(_)) && looked_up(node).is_some();
        let hides = |node: &Node| node.kind.fold().is_some() || (node.kind.is_stage() && !is_view_of_lookup(node));
        let hidden = graph.below(&graph.mark(hides));
        let visible =
            || graph.nodes.iter().zip(&hidden).filter(|(_, is_hidden)| !**is_hidden).map(|(node, _)| &***node);
        // A large pass goes quicker with a few stored values, as the map's kernels suit more layouts.
        let gains = |node: &Node| elements <= costs.pass || count(&node.shape) > elements / MIN_REPEATS;
        if visible().any(|node| node.kind.fold().is_some()) || !visible().filter_map(looked_up).any(gains) {
            return Ok(false);
        }
        let is_viewed = graph.below(&graph.mark(is_view_of_lookup));
        let mut first = graph.mark(|node| node.kind.is_stage());
        for place in (0..first.len()).filter(|&place| !hidden[place] && looked_up(graph.nodes[place]).is_some()) {
            first[place] = false;
            if let Kind::Take(_) = graph.nodes[place].kind {
                let computes_indices = lookup::computes_indices(graph.nodes[place]) && !is_viewed[place];
                let operands = &graph.nodes[place].operands[..if computes_indices { 1 } else { 2 }];
                operands.iter().filter_map(|operand| graph.place(operand)).for_each(|operand| first[operand] = true);
            }
        }
        if first.contains(&true) {
            self.after_storing(&first).map(|()| true)
        } else {
            lookup::compute(what, runner, graph, outputs)
        }
    }
}
