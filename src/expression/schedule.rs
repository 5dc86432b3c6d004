//! Cuts terms that are not just elementwise into passes over memory.
//!
//! Matrix products are looked at first (`products.rs`). Then the first of these that applies is taken, and what
//! remains is scheduled again:
//! 1. Joins cut the outputs into *boxes*, in each of which every join is just one of its parts.
//! 2. A GPU looks up taken values and indices in the kernel of the elementwise steps around them.
//! 3. Any other stage is stored.
//! 4. One kernel computes the reductions and the steps around them. Small windows become elementwise steps.
//! 5. Reductions of small values are taken out, which may leave such a kernel.
//! 6. Pairwise values are computed a few rows at a time, so that they are never all stored.
//! 7. The reductions are stored, innermost first. Alike ones share a pass.

mod products;

use std::ops::Range;
use std::sync::Arc;

use super::assign::{clashes, overlaps, suit_one_pass, through_temporaries};
use super::by_rows::{by_rows, goes_by_rows};
use super::graph::{Graph, count};
use super::lookup::looked_up;
use super::reduce::reduce_together;
use super::term::{Kind, Node};
use super::view::is_reshape;
use super::window::{is_window, unrolled};
use super::{Term, assign, lookup};
use crate::Result;
use crate::primitives::lines::Lines;
use crate::primitives::map::{Fold, Job, Value};
use crate::primitives::pairs::Pairs;
use crate::primitives::{Runner, check_device};
use crate::runtime::RawArray;

/// Each box is a launch, and may be a kernel to compile. A rolled stencil in three dimensions has 27.
const MAX_BOXES: usize = 32;
const MAX_PIECES_IN_A_PASS: usize = 4;
/// Cutting copies a part of a join for each use.
const MAX_BOXED_SIZE: usize = 256;
/// Cutting a term into pieces recurses on it.
const MAX_CUT_DEPTH: usize = 128;

/// A value that is repeated this often costs little to store.
const MIN_REPEATS: usize = 8;

/// Counted in elements.
struct Costs {
    /// As many take as long to store as a further pass takes to start.
    pass: usize,
    /// The pairwise values that are stored at a time.
    block: usize,
}

const ON_CPU: Costs = Costs { pass: 1 << 12, block: 1 << 19 };
const ON_GPU: Costs = Costs { pass: 1 << 19, block: 1 << 24 };

/// The outputs have been checked against the terms.
pub(super) fn compute(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[&Term]) -> Result<()> {
    let graph = Graph::new(terms);
    graph.arrays.iter().try_for_each(|array| check_device(what, array, runner))?;
    let costs = if runner.card().is_some() { ON_GPU } else { ON_CPU };
    let schedule = Schedule { what, runner, outputs, terms, graph, costs };
    if terms.iter().any(|term| term.has_stage()) { schedule.stages() } else { schedule.reductions() }
}

/// The same term with its stages stored, so that it lowers to a job.
pub fn without_stages(what: &str, runner: &dyn Runner, term: &Term) -> Result<Term> {
    let terms = [term];
    let graph = Graph::new(&terms);
    Ok(graph.with_stored(what, runner, &graph.stages())?.remove(0))
}

/// Runs a job that has reductions as one kernel, or returns `false` if none can be had.
pub fn in_one_pass(runner: &dyn Runner, job: &Job, outputs: &[RawArray]) -> Result<bool> {
    if let Some(pairs) = runner.card().and_then(|card| Pairs::new(&card, job, outputs)) {
        return runner.try_fused(&pairs);
    }
    // A reduction with nothing after it has kernels of its own, some of them prebuilt.
    let mut folds = (0..job.steps.len()).filter(|&step| job.steps[step].function.fold().is_some()).map(Value::Step);
    let is_alone = folds.next().is_some_and(|first| job.results[..] == [first]);
    let lines = runner.card().filter(|_| !is_alone).and_then(|card| Lines::new(&card, job, outputs));
    lines.map_or(Ok(false), |lines| runner.try_fused(&lines))
}

struct Schedule<'a> {
    what: &'a str,
    runner: &'a dyn Runner,
    outputs: &'a [RawArray],
    terms: &'a [&'a Term],
    graph: Graph<'a>,
    costs: Costs,
}

/// Ranges that cover one axis of the outputs, which is counted from the end.
struct Pieces {
    back: usize,
    ranges: Vec<Range<usize>>,
}

impl Schedule<'_> {
    fn stages(&self) -> Result<()> {
        let graph = &self.graph;
        if let Some((outputs, terms)) = self.with_dropped_axis() {
            return assign(self.what, self.runner, &outputs, &terms);
        }
        let has_product = graph.nodes.iter().any(|node| matches!(node.kind, Kind::Product(_)));
        if has_product && (self.with_reduced_products()? || self.with_product_in_output()?) {
            return Ok(());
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
        let behind = graph
            .nodes
            .iter()
            .zip(hidden)
            .filter(|(_, is_hidden)| !is_hidden)
            .find_map(dropped)
            .filter(|_| self.can_be_cut())?;
        let widen = |output: &RawArray| {
            Some(output.viewed(output.layout.insert_axis(output.layout.rank().checked_sub(behind)?).ok()?))
        };
        let terms = self.terms.iter().map(|term| term.widened(behind)).collect::<Option<_>>()?;
        Some((self.outputs.iter().map(widen).collect::<Option<_>>()?, terms))
    }

    /// The parts of the outermost join, if cutting along all that are not `hidden` costs less than storing them.
    fn boxes(&self, hidden: &[bool]) -> Option<Pieces> {
        let nodes = self.graph.nodes.iter().zip(hidden).filter(|(_, is_hidden)| !**is_hidden);
        let joins: Vec<_> = nodes
            .filter_map(|(node, _)| if let Kind::Join(axis) = node.kind { Some((node, axis)) } else { None })
            .collect();
        let mut cuts: Vec<_> = joins
            .iter()
            .flat_map(|&(node, axis)| node.spans(axis).skip(1).map(move |span| (node.shape.len() - axis, span.start)))
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let boxes = cuts.chunk_by(|a, b| a.0 == b.0).fold(1usize, |boxes, along| boxes.saturating_mul(along.len() + 1));
        let passes = |(node, _): &(&&Arc<Node>, _)| 1 + count(&node.shape) / self.costs.pass;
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
        let hidden = graph.below(
            &graph.mark(|node| node.kind.fold().is_some() || (node.kind.is_stage() && !is_view_of_lookup(node))),
        );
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
                let operands = &graph.nodes[place].operands
                    [..if lookup::computes_indices(graph.nodes[place]) && !is_viewed[place] { 1 } else { 2 }];
                operands.iter().filter_map(|operand| graph.place(operand)).for_each(|operand| first[operand] = true);
            }
        }
        if first.contains(&true) {
            self.after_storing(&first).map(|()| true)
        } else {
            lookup::compute(what, runner, graph, outputs)
        }
    }

    fn reductions(&self) -> Result<()> {
        let Schedule { what, runner, outputs, terms, ref graph, .. } = *self;
        if graph.nodes.iter().any(|node| is_window(node)) {
            let terms = graph.with_replaced(|node| is_window(node).then(|| unrolled(node)).transpose())?;
            return assign(what, runner, outputs, &terms);
        }
        if runner.card().is_some() && suit_one_pass(outputs) {
            let mut job = Job::new(outputs[0].shape());
            job.lower(what, runner, terms.iter().copied())?;
            if !job.arrays.iter().any(|input| clashes(input, outputs)) && in_one_pass(runner, &job, outputs)? {
                return Ok(());
            }
        }
        let is_in_place = graph.arrays.iter().any(|array| overlaps(array, outputs));
        if let Some(folds) = self.alike_folds().filter(|_| !is_in_place) {
            return reduce_together(runner, &folds, outputs);
        }
        let asides = self.asides();
        match self.blocks() {
            _ if asides.contains(&true) => self.after_storing(&asides),
            Some(blocks) => self.in_pieces(blocks, is_in_place),
            None if self.with_pairs_kept_lazy()? => Ok(()),
            None => self.after_storing(&graph.mark(|node| node.kind.fold().is_some())),
        }
    }

    /// For many pairwise values whose every axis is reduced. The reductions of them are taken one by one, and one of
    /// all of them by rows. Returns false, having done nothing, if there are no such values or that does not help.
    fn with_pairs_kept_lazy(&self) -> Result<bool> {
        let graph = &self.graph;
        let is_vast = |shape: &[usize]| graph.is_pairwise(shape) && count(shape) > self.costs.block;
        let vast = graph.mark(|node| is_vast(&node.shape) && (node.kind.fold().is_some() || node.is_shallow_product()));
        let (levels, is_operand) = (graph.levels(&vast), graph.below(&graph.mark(|_| true)));
        let reducing = |place: &usize| levels[*place] > 0 && !vast[*place] && graph.nodes[*place].kind.fold().is_some();
        let reducing: Vec<_> = (0..vast.len()).filter(reducing).collect();
        let is_whole = |node: &Node| goes_by_rows(node) && node.kind.fold().is_some_and(|fold| is_vast(&fold.shape));
        match reducing[..] {
            [] => return Ok(false),
            [alone] if !is_operand[alone] && is_whole(graph.nodes[alone]) => {
                let split = |node: &Node| std::ptr::eq(node, &**graph.nodes[alone]).then(|| by_rows(node)).transpose();
                assign(self.what, self.runner, self.outputs, &graph.with_replaced(split)?)?;
            }
            _ => {
                let inner: Vec<_> =
                    (0..vast.len()).map(|place| is_operand[place] && reducing.binary_search(&place).is_ok()).collect();
                if !inner.contains(&true) {
                    return Ok(false);
                }
                self.after_storing(&inner)?;
            }
        }
        Ok(true)
    }

    /// The terms as reductions of elementwise operands, if they are alike and each fills its dense output.
    fn alike_folds(&self) -> Option<Vec<(&Fold, &Term)>> {
        let folds = self.terms.iter().map(|term| term.as_fold()).collect::<Option<Vec<_>>>()?;
        let (first, shape) = (folds[0].0, self.terms[0].shape().ok()?);
        let are_alike = folds.iter().all(|(fold, _)| fold.shape == first.shape && fold.axes == first.axes);
        // Results are stored in packs.
        let is_dense = |output: &RawArray| {
            output.shape() == shape && output.layout.is_contiguous() && output.address().is_multiple_of(16)
        };
        (are_alike && self.outputs.iter().all(is_dense) && suit_one_pass(self.outputs)).then_some(folds)
    }

    /// Where to cut the main reductions from the rest. Those are the largest, and any of pairwise values. A lesser one
    /// that feeds them is stored. One that builds on them has its operand stored.
    fn asides(&self) -> Vec<bool> {
        let graph = &self.graph;
        let reduced = |node: &Node| node.kind.fold().map(|fold| count(&fold.shape));
        let largest = graph.nodes.iter().filter_map(|node| reduced(node)).max();
        let is_main = graph.mark(|node| {
            node.kind.fold().is_some_and(|fold| reduced(node) == largest || graph.is_pairwise(&fold.shape))
        });
        let (levels, mut asides) = (graph.levels(&is_main), vec![false; is_main.len()]);
        for place in (0..is_main.len()).filter(|&place| !is_main[place] && graph.nodes[place].kind.fold().is_some()) {
            let operand = graph.operands(place).next().filter(|_| levels[place] > 0);
            asides[operand.unwrap_or(place)] = true;
        }
        asides
    }

    /// Runs of the outermost axis that nothing reduces, if a reduction has too many results to store them all.
    fn blocks(&self) -> Option<Pieces> {
        let results = self.graph.nodes.iter().filter(|node| node.kind.fold().is_some()).map(|node| &node.shape[..]);
        self.blocks_of(results.max_by_key(|results| count(results))?, self.costs.block)
    }

    /// The same for a value of shape `largest`, of which `block` elements are stored at a time.
    fn blocks_of(&self, largest: &[usize], block: usize) -> Option<Pieces> {
        let folds = || self.graph.nodes.iter().filter_map(|node| Some((node.kind.fold()?, &node.shape[..])));
        let is_kept = |back: usize| {
            folds().all(|(fold, results)| results.len() < back || !fold.axes.contains(results.len() - back))
        };
        let axis = (0..largest.len()).find(|&axis| largest[axis] > 1 && is_kept(largest.len() - axis))?;
        let (len, rows) = (largest[axis], (block / (count(largest) / largest[axis]).max(1)).max(1));
        let ranges = (0..len).step_by(rows).map(|start| start..len.min(start + rows));
        (rows < len && self.graph.is_pairwise(largest) && self.can_be_cut())
            .then(|| Pieces { back: largest.len() - axis, ranges: ranges.collect() })
    }

    fn can_be_cut(&self) -> bool {
        let is_shallow = self.graph.nodes.iter().all(|node| node.depth <= MAX_CUT_DEPTH);
        is_shallow && suit_one_pass(self.outputs) && !self.outputs[0].layout.is_empty()
    }

    /// If `is_in_place`, one piece would overwrite what another reads.
    fn in_pieces(&self, Pieces { back, ranges }: Pieces, is_in_place: bool) -> Result<()> {
        let Schedule { what, runner, outputs, terms, .. } = *self;
        if is_in_place {
            return through_temporaries(what, runner, outputs, terms);
        }
        let pieces = |ranges: &[Range<usize>]| {
            let pairs = ranges.iter().flat_map(|range| outputs.iter().zip(terms).map(move |pair| (range, pair)));
            let piece = |(range, (output, term)): (&Range<usize>, (&RawArray, &&Term))| {
                Ok((
                    output.narrowed(output.layout.rank() - back, range.clone())?,
                    term.narrowed(back, range.clone().into())?,
                ))
            };
            pairs.map(piece).collect::<Result<(Vec<_>, Vec<_>)>>()
        };
        // Pieces of the same rows share their sectors, so a few of one length go in one pass.
        let are_alike = ranges.iter().all(|range| range.len() == ranges[0].len());
        if back == 1 && are_alike && ranges.len() * outputs.len() <= MAX_PIECES_IN_A_PASS {
            let (outputs, terms) = pieces(&ranges)?;
            // One pass would give each piece the others' errors.
            if suit_one_pass(&outputs)
                && terms.iter().all(Term::is_elementwise)
                && !self.graph.arrays.iter().any(|array| array.buffer.has_doubts())
            {
                return assign(what, runner, &outputs, &terms);
            }
        }
        ranges
            .chunks(1)
            .try_for_each(|range| pieces(range).and_then(|(outputs, terms)| assign(what, runner, &outputs, &terms)))
    }

    fn after_storing(&self, marked: &[bool]) -> Result<()> {
        assign(self.what, self.runner, self.outputs, &self.graph.with_stored(self.what, self.runner, marked)?)
    }
}
