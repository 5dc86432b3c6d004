//! Cuts terms that are not just elementwise into passes over memory.
//!
//! Searches for nearest centres are looked at first, and then matrix products (`products.rs`). Then the first of these
//! that applies is taken, and what remains is scheduled again. `stages.rs` has the first three, `reductions.rs` the rest.
//! 1. A GPU computes small joins, taken values and indices in the kernel of the elementwise steps around them.
//! 2. Other joins cut the outputs into *boxes*, in each of which every join is just one of its parts.
//! 3. Any other stage is stored.
//! 4. One kernel computes the reductions and the steps around them. Small windows become elementwise steps. Distances
//!    with many coordinates have kernels of their own.
//! 5. Reductions of small values are taken out, which may leave such a kernel.
//! 6. Pairwise values are computed a few rows at a time, so that they are never all stored.
//! 7. The reductions are stored, innermost first. Alike ones share a pass.

mod products;
mod reductions;
mod stages;

use std::ops::Range;

pub use reductions::in_one_pass;
pub(super) use stages::with_small_joins;

use super::assign::{suit_one_pass, through_temporaries};
use super::distance::Distance;
use super::graph::Graph;
use super::term::{Kind, Node};
use super::{Term, assign};
use crate::Result;
use crate::primitives::{Runner, check_device};
use crate::runtime::RawArray;

const MAX_PIECES_IN_A_PASS: usize = 4;
/// Cutting a term into pieces recurses on its joins.
const MAX_CUT_JOINS: usize = 128;

/// Counted in elements.
struct Costs {
    /// As many take as long to store as a further pass takes to start.
    pass: usize,
    /// The pairwise values that are stored at a time.
    block: usize,
}

const ON_CPU: Costs = Costs { pass: 1 << 12, block: 1 << 19 };
const ON_GPU: Costs = Costs { pass: 1 << 19, block: 1 << 24 };

/// Up to this many elements, a GPU computes a join in one kernel.
pub(super) const MAX_SMALL_JOIN: usize = ON_GPU.pass;

/// The outputs have been checked against the terms.
pub(super) fn compute(what: &str, runner: &dyn Runner, outputs: &[RawArray], terms: &[&Term]) -> Result<()> {
    let graph = Graph::new(terms);
    graph.arrays.iter().try_for_each(|array| check_device(what, array, runner))?;
    if runner.card().is_some() && graph.nodes.iter().any(|node| Distance::to_nearest(node).is_some()) {
        let nearest = |node: &Node| Distance::to_nearest(node).map(|to| to.nearest(what, runner, node)).transpose();
        return assign(what, runner, outputs, &graph.with_replaced(nearest)?);
    }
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
    fn can_be_cut(&self) -> bool {
        let joins = self.graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Join(_)));
        joins.count() <= MAX_CUT_JOINS && suit_one_pass(self.outputs) && !self.outputs[0].layout.is_empty()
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
