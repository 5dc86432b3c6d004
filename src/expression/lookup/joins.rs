//! Joins as elementwise steps, for a small result: every part is computed at every position, and one is selected.

use super::{Lookup, compute_with};
use crate::expression::Term;
use crate::expression::graph::Graph;
use crate::expression::term::Kind;
use crate::primitives::Runner;
use crate::primitives::kernels::lookup::MAX_INDICES;
use crate::primitives::lookup::{Clamp, Source};
use crate::runtime::{Buffer, RawArray};
use crate::{DType, Op, Result};

/// For each of the result's last axes, where a term starts along it; `None` if no join has placed the term there.
type Starts = [Option<usize>; MAX_INDICES];

/// Returns `false` if no kernel suits. The terms must be brief, as they are walked recursively, and the outputs small.
pub fn compute(what: &str, runner: &dyn Runner, terms: &[&Term], outputs: &[RawArray]) -> Result<bool> {
    let mut flattening =
        Flattening { runner, shape: outputs[0].shape(), positions: Default::default(), lookups: Vec::new() };
    let flat = terms.iter().map(|term| flattening.flat(term, Starts::default())).collect::<Option<Vec<_>>>();
    let Some(flat) = flat else { return Ok(false) };
    compute_with(what, runner, &Graph::new(&Vec::from_iter(&flat)), outputs, flattening.lookups)
}

struct Flattening<'a> {
    runner: &'a dyn Runner,
    shape: &'a [usize],
    /// Along each of the result's last axes.
    positions: [Option<Term>; MAX_INDICES],
    lookups: Vec<Lookup>,
}

impl Flattening<'_> {
    /// `None` if the term has a reduction, another stage, or a join along an early axis.
    fn flat(&mut self, term: &Term, starts: Starts) -> Option<Term> {
        let node = match term {
            _ if term.is_elementwise() && starts == Starts::default() => return Some(term.clone()),
            Term::Array(leaf) => return self.clamped(&leaf.array, starts),
            Term::Node(node) => node,
            _ => return Some(term.clone()),
        };
        match &node.kind {
            Kind::Broadcast => self.flat(&node.operands[0], starts),
            Kind::Step(function) if function.fold().is_none() => {
                let operands = node.operands.iter().map(|operand| self.flat(operand, starts));
                Some(Term::call(function.clone(), operands.collect::<Option<_>>()?))
            }
            &Kind::Join(axis) if node.shape[axis] > 1 => {
                let (behind, mut chosen) = (node.shape.len() - 1 - axis, None);
                let origin = starts.get(behind)?.unwrap_or(0);
                for (part, span) in node.operands.iter().zip(node.spans(axis)).filter(|(_, span)| !span.is_empty()) {
                    let (start, mut own) = (origin + span.start, starts);
                    own[behind] = Some(start);
                    let values = self.flat(part, own)?;
                    let is_before =
                        Term::apply(Op::Less, [self.position(behind), Term::constant(start as f64, DType::I32)]);
                    chosen = Some(
                        chosen.map_or(values.clone(), |earlier| Term::apply(Op::Select, [is_before, earlier, values])),
                    );
                }
                chosen
            }
            _ => None,
        }
    }

    fn position(&mut self, behind: usize) -> Term {
        let indices = || Term::indices(self.shape, self.shape.len() - 1 - behind, DType::I32).into();
        self.positions[behind].get_or_insert_with(indices).clone()
    }

    /// What stands for an array of a part. Outside that part it repeats its nearest element.
    fn clamped(&mut self, whole: &RawArray, starts: Starts) -> Option<Term> {
        let (mut first, mut clamps, shape) = (whole.clone(), Vec::new(), whole.shape());
        for (behind, (axis, start)) in (0..shape.len()).rev().zip(starts).enumerate() {
            if let Some(start) = start.filter(|_| shape[axis] > 1) {
                first = first.narrowed(axis, ..1).ok()?;
                clamps.push(Clamp { behind, start });
            }
        }
        if clamps.is_empty() {
            return Some(Term::array(whole));
        }
        let token = RawArray { buffer: Buffer::token(self.runner.device()), ..first };
        let stand_in = Term::array(&token);
        self.lookups.push(Lookup::plain(token, first, Source::Clamped { whole: whole.clone(), clamps }));
        Some(stand_in)
    }
}
