//! A reduction of a whole matrix as one of its rows' results, so that the matrix can be computed a few rows at a time.

use super::Term;
use super::graph::count;
use super::term::Node;
use crate::base::layout::AxisSet;
use crate::{Op, Reduction, Result};

/// For a node that reduces all of its operand, which has several long axes, and whose reduction can go in two steps.
pub fn goes_by_rows(node: &Node) -> bool {
    use Reduction::*;
    node.kind.fold().is_some_and(|fold| {
        let long_axes = fold.shape.iter().filter(|&&len| len > 1).count();
        let has_two_steps = matches!(fold.reduction, Sum | Mean | Min | Max | Any | All) && !fold.dtype.is_complex();
        has_two_steps && long_axes > 1 && count(&node.shape) == 1
    })
}

/// The same value as a node that [`goes_by_rows`].
pub fn by_rows(node: &Node) -> Result<Term> {
    let fold = node.kind.fold().expect("the node is a reduction");
    let rows = 1 << fold.shape.iter().take_while(|&&len| len == 1).count();
    let (operand, wide) = (node.operands[0].clone().cast(fold.dtype.wide()), node.dtype.wide());
    let in_two_steps =
        |reduction| operand.clone().reduced(reduction, AxisSet(fold.axes.0 & !rows))?.reduced(reduction, AxisSet(rows));
    let mut value = in_two_steps(fold.reduction)?;
    if fold.reduction == Reduction::Sum && wide.is_inexact() {
        // A row's sum may overflow although the total does not. No mean does.
        let elements = Term::constant(count(&fold.shape) as f64, wide);
        let from_mean = Term::apply(Op::Mul, [in_two_steps(Reduction::Mean)?, elements]);
        value = Term::apply(Op::Select, [Term::apply(Op::IsFinite, [value.clone()]), value, from_mean]);
    }
    Ok(value.cast(node.dtype))
}
