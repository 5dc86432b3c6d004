//! Reductions inside expressions, and computing them beforehand where no kernel takes them with the rest.

use std::slice::from_ref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Term;
use super::term::Node;
use crate::base::error::ensure;
use crate::base::layout::{AxisSet, check_axis, check_size};
use crate::primitives::Runner;
use crate::primitives::map::{Fold, Function, Job};
use crate::primitives::reduce::{Reduce, Statistic};
use crate::runtime::RawArray;
use crate::{Reduction, Result};

impl Term {
    /// Some of the term's axes; all for `None`.
    pub(crate) fn axes(&self, what: &str, listed: Option<&[usize]>) -> Result<AxisSet> {
        let shape = self.shape()?;
        let mut axes = AxisSet(if listed.is_some() { 0 } else { (1 << shape.len()) - 1 });
        for &axis in listed.unwrap_or_default() {
            check_axis(what, shape, axis)?;
            ensure!(!axes.contains(axis), Index, "{what}: axis {axis} is given twice");
            axes.0 |= 1 << axis;
        }
        Ok(axes)
    }

    /// A reduction that keeps each of its axes, with length one.
    pub(crate) fn reduced(self, reduction: Reduction, axes: AxisSet) -> Result<Term> {
        let (row, dtype, shape) = (reduction.row(), self.dtype()?, self.shape()?);
        ensure!(reduction.accepts(dtype), DType, "{} has no meaning for {dtype}", row.name);
        check_size(shape, 1)?;
        let fold = Fold { reduction, axes, dtype: (row.operand)(dtype), shape: shape.into() };
        let is_defined = row.of_nothing.is_some() || !axes.mask(shape).contains(&0);
        ensure!(is_defined, Shape, "{}: shape {shape:?} has nothing to choose from", row.name);
        Ok(Term::call(Function::Reduce(Arc::new(fold)), smallvec::smallvec![self.cast((row.operand)(dtype))]))
    }

    /// The values of a term that is a reduction, of an operand that has none.
    pub(super) fn reduce_alone(&self, runner: &dyn Runner) -> Option<Result<RawArray>> {
        let Term::Node(node) = self else { return None };
        let fold = node.function.fold().filter(|_| !node.operands[0].has_reduction())?;
        Some(reduce(runner, fold, &node.operands[0]))
    }
}

fn reduce(runner: &dyn Runner, &Fold { reduction, axes, dtype, ref shape }: &Fold, operand: &Term) -> Result<RawArray> {
    let (row, mut job) = (reduction.row(), Job::new(shape));
    job.lower(row.name, runner, [operand])?;
    let dense = runner.array(&axes.complement().mask(shape), (row.result)(dtype))?;
    if shape.contains(&0) {
        // Unless the lines are empty, there are none.
        return runner.fill(&dense, row.of_nothing.unwrap_or(0.0)).map(|()| dense);
    }
    let reduce = |job: &Job| runner.apply(&Reduce { statistic: Statistic::Of(reduction), job, axes, dense: &dense });
    job.hoisted(runner, &|job| {
        if job.fits_one_kernel() && !job.arrays.is_empty() {
            return reduce(job);
        }
        let values = runner.array(shape, dtype)?;
        runner.compute(job, from_ref(&values)).and_then(|()| reduce(&Job::of(&values)))
    })?;
    Ok(dense)
}

/// A value that several reductions build on is stored once it is this many steps deep. Each would compute it anew.
const MAX_RECOMPUTED: usize = 8;

/// The same terms with each reduction computed, innermost first. There is no recursion, as terms may be very deep.
pub fn with_reductions_stored(what: &str, runner: &dyn Runner, terms: &[&Term]) -> Result<Vec<Term>> {
    let roots: Vec<_> = terms.iter().filter_map(|term| reducing(term)).collect();
    let (mut copies, mut pending) = (Copies::default(), roots.clone());
    while let Some(node) = pending.pop() {
        let uses = &mut copies.0.entry(Arc::as_ptr(node)).or_default().uses;
        *uses += 1;
        pending.extend(node.operands.iter().filter_map(reducing).filter(|_| *uses == 1));
    }
    pending = roots;
    while let Some(&node) = pending.last() {
        let is_new = |node: &&Arc<Node>| matches!(copies.0[&Arc::as_ptr(node)], Substitute { uses: 1.., term: None });
        if !is_new(&node) {
            pending.pop();
        } else if let Some(operand) = node.operands.iter().filter_map(reducing).find(is_new) {
            pending.push(operand);
        } else {
            let term =
                Term::call(node.function.clone(), node.operands.iter().map(|operand| copies.take(operand)).collect());
            let copy = copies.0.get_mut(&Arc::as_ptr(node)).expect("every node is counted");
            let is_carried = copy.uses > 1 && matches!(&term, Term::Node(own) if own.depth > MAX_RECOMPUTED);
            let is_stored = is_carried || node.function.fold().is_some();
            copy.term = Some(if is_stored { Term::array(&term.evaluate(what, runner)?) } else { term });
        }
    }
    Ok(terms.iter().map(|term| copies.take(term)).collect())
}

fn reducing(term: &Term) -> Option<&Arc<Node>> {
    if let Term::Node(node) = term { term.has_reduction().then_some(node) } else { None }
}

/// What stands for each node that has a reduction.
#[derive(Default)]
struct Copies(FxHashMap<*const Node, Substitute>);

#[derive(Default)]
struct Substitute {
    /// Those still to come.
    uses: usize,
    term: Option<Term>,
}

impl Copies {
    /// The last use lets go of the copy, and so of its arrays.
    fn take(&mut self, term: &Term) -> Term {
        let Some(copy) = reducing(term).and_then(|node| self.0.get_mut(&Arc::as_ptr(node))) else {
            return term.clone();
        };
        copy.uses -= 1;
        if copy.uses == 0 { copy.term.take() } else { copy.term.clone() }.expect("operands are copied first")
    }
}
