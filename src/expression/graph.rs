//! The nodes of some terms as a list, and their rewriting. Nothing here recurses, as terms may be very deep.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::term::{Kind, Node};
use super::{Term, product};
use crate::Result;
use crate::base::layout::AxisSet;
use crate::primitives::Runner;
use crate::runtime::RawArray;

/// A value that several passes build on is stored once it is this many steps deep. Each would compute it anew.
const MAX_RECOMPUTED: usize = 8;
/// A value with this many times the elements of the largest array is *pairwise*, as the distances between points are.
const PAIRWISE_GROWTH: usize = 4;

pub struct Graph<'a> {
    terms: &'a [&'a Term],
    /// Each once, and after its operands. A node's *place* is its index here.
    pub nodes: Vec<&'a Arc<Node>>,
    pub arrays: Vec<&'a RawArray>,
    /// Of each node, as an operand or as one of the terms.
    pub uses: Vec<usize>,
    places: FxHashMap<*const Node, usize>,
    largest_array: usize,
}

pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &len| count.saturating_mul(len))
}

impl<'a> Graph<'a> {
    pub fn new(terms: &'a [&'a Term]) -> Self {
        let (mut nodes, mut arrays, mut places) = (Vec::new(), Vec::new(), FxHashMap::default());
        // A node comes up a second time once its operands are listed.
        let mut pending: Vec<_> = terms.iter().rev().map(|&term| (term, false)).collect();
        while let Some((term, is_ready)) = pending.pop() {
            match term {
                Term::Array(leaf) => arrays.push(&leaf.array),
                Term::Node(node) if is_ready => {
                    places.insert(Arc::as_ptr(node), nodes.len());
                    nodes.push(node);
                }
                Term::Node(node) if !places.contains_key(&Arc::as_ptr(node)) => {
                    pending.push((term, true));
                    pending.extend(node.operands.iter().rev().map(|operand| (operand, false)));
                }
                _ => {}
            }
        }
        let largest_array = arrays.iter().map(|array| array.layout.without_repeats().len()).fold(1, usize::max);
        let mut uses = vec![0; nodes.len()];
        let users = nodes.iter().flat_map(|node| &node.operands).chain(terms.iter().copied());
        users.filter_map(Term::as_node).for_each(|node| uses[places[&Arc::as_ptr(node)]] += 1);
        Graph { terms, nodes, arrays, uses, places, largest_array }
    }

    pub fn place(&self, term: &Term) -> Option<usize> {
        term.as_node().map(|node| self.places[&Arc::as_ptr(node)])
    }

    /// The places of those operands that are nodes.
    pub fn operands(&self, place: usize) -> impl Iterator<Item = usize> {
        self.nodes[place].operands.iter().filter_map(|operand| self.place(operand))
    }

    pub fn mark(&self, is_marked: impl Fn(&Node) -> bool) -> Vec<bool> {
        self.nodes.iter().map(|node| is_marked(node)).collect()
    }

    /// The nodes that a marked one is computed from.
    pub fn below(&self, marked: &[bool]) -> Vec<bool> {
        let mut below = vec![false; marked.len()];
        for place in (0..marked.len()).rev() {
            let passes_on = marked[place] || below[place];
            self.operands(place).for_each(|operand| below[operand] |= passes_on);
        }
        below
    }

    /// For each node, the most marked ones on a path down from its operands.
    pub fn levels(&self, marked: &[bool]) -> Vec<usize> {
        let mut levels = Vec::with_capacity(marked.len());
        for place in 0..marked.len() {
            let level = self.operands(place).map(|operand| levels[operand] + usize::from(marked[operand])).max();
            levels.push(level.unwrap_or(0));
        }
        levels
    }

    pub fn is_pairwise(&self, shape: &[usize]) -> bool {
        count(shape) > self.largest_array.saturating_mul(PAIRWISE_GROWTH)
    }

    /// The nodes that have a step of their own shape, at or below them, which something else uses too.
    fn sharing_steps(&self) -> Vec<bool> {
        let mut sharing = Vec::with_capacity(self.nodes.len());
        for (place, node) in self.nodes.iter().enumerate() {
            let passes_on = |operand: usize| sharing[operand] && self.nodes[operand].shape == node.shape;
            let shares = self.uses[place] > 1 || self.operands(place).any(passes_on);
            sharing.push(shares && matches!(node.kind, Kind::Step(_)));
        }
        sharing
    }

    /// The same terms, with whatever `replace` gives for a node in its place.
    pub fn with_replaced(&self, mut replace: impl FnMut(&Node) -> Result<Option<Term>>) -> Result<Vec<Term>> {
        let mut copies = Copies::new(self);
        for (place, node) in self.nodes.iter().enumerate() {
            let copy = copies.rebuild(place);
            copies.terms[place] = Some(replace(node)?.unwrap_or(copy));
        }
        Ok(self.terms.iter().map(|term| copies.take(term)).collect())
    }

    /// The same terms, with the marked nodes computed and their arrays in their place.
    pub fn with_stored(&self, what: &str, runner: &dyn Runner, marked: &[bool]) -> Result<Vec<Term>> {
        // Several views of a value share one array of it.
        let mut marked = marked.to_vec();
        for place in (0..marked.len()).rev() {
            let is_view = marked[place] && matches!(self.nodes[place].kind, Kind::View(_));
            self.operands(place).for_each(|operand| marked[operand] |= is_view);
        }
        let (levels, feeds_a_pass) = (self.levels(&marked), self.below(&marked));
        let (mut copies, sharing_steps) = (Copies::new(self), self.sharing_steps());
        // A level's marked nodes come last and together, so that they can share passes.
        let turn = |&place: &usize| (levels[place], marked[place]);
        let mut order: Vec<_> = (0..marked.len()).collect();
        order.sort_by_key(turn);
        for places in order.chunk_by(|a, b| turn(a) == turn(b)) {
            for &place in places {
                let copy = copies.rebuild(place);
                let is_shared = copies.uses[place] > 1 && feeds_a_pass[place] && levels[place] > 0;
                let is_deep = copy.as_node().is_some_and(|node| node.depth > MAX_RECOMPUTED);
                // A pairwise value is worth its memory only in a long iteration.
                let is_affordable = levels[place] > MAX_RECOMPUTED || !self.is_pairwise(copy.shape()?);
                let is_carried = !marked[place] && is_shared && is_deep && is_affordable;
                copies.terms[place] = Some(if is_carried { Term::array(&copy.evaluate(what, runner)?) } else { copy });
            }
            if marked[places[0]] {
                copies.store(what, runner, places, &sharing_steps)?;
            }
        }
        Ok(self.terms.iter().map(|term| copies.take(term)).collect())
    }
}

/// Nodes that are stored in one pass.
#[derive(PartialEq, Eq, Hash)]
enum Group<'a> {
    Reductions(&'a [usize], AxisSet),
    /// By their matrices' shape.
    Products(&'a [usize]),
    Alone(usize),
}

/// What stands for each node.
struct Copies<'a> {
    graph: &'a Graph<'a>,
    terms: Vec<Option<Term>>,
    /// Those still to come.
    uses: Vec<usize>,
}

impl<'a> Copies<'a> {
    fn new(graph: &'a Graph) -> Self {
        Copies { graph, terms: vec![None; graph.nodes.len()], uses: graph.uses.clone() }
    }

    /// The last use lets go of the copy, and so of its arrays.
    fn take(&mut self, term: &Term) -> Term {
        let Some(place) = self.graph.place(term) else { return term.clone() };
        self.uses[place] -= 1;
        let copy = if self.uses[place] == 0 { self.terms[place].take() } else { self.terms[place].clone() };
        copy.expect("operands are copied first")
    }

    fn rebuild(&mut self, place: usize) -> Term {
        let node = self.graph.nodes[place];
        node.over(node.operands.iter().map(|operand| self.take(operand)).collect())
    }

    /// Computes some copies, none of which depends on another. Alike reductions are computed together. So are the products
    /// of vectors with matrices that share steps, as the components of a force do.
    fn store(&mut self, what: &str, runner: &dyn Runner, places: &[usize], sharing_steps: &[bool]) -> Result<()> {
        let (mut groups, mut numbers) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        for &place in places {
            let node = self.graph.nodes[place];
            let matrix = node.streamed_matrix().and_then(|matrix| self.graph.place(matrix));
            let own = match (node.kind.fold(), matrix.filter(|&matrix| sharing_steps[matrix])) {
                (Some(fold), _) => Group::Reductions(&fold.shape, fold.axes),
                (None, Some(matrix)) => Group::Products(&self.graph.nodes[matrix].shape),
                (None, None) => Group::Alone(place),
            };
            let number = *numbers.entry(own).or_insert(groups.len());
            groups.resize(groups.len().max(number + 1), Vec::new());
            groups[number].push(place);
        }
        for group in groups {
            let terms: Vec<_> = group.iter().filter_map(|&place| self.terms[place].take()).collect();
            let arrays = match &terms[..] {
                [alone] => vec![alone.to_array(what, runner)?],
                products if self.graph.nodes[group[0]].kind.is_stage() => {
                    product::with_vectors_together(what, runner, products)?
                }
                reductions => Term::evaluate_all(what, runner, reductions)?,
            };
            group.iter().zip(&arrays).for_each(|(&place, array)| self.terms[place] = Some(Term::array(array)));
        }
        Ok(())
    }
}
