//! Reductions over small windows, as in pooling, written out as elementwise steps.
//!
//! The reducing kernels take one axis at a time, and would store a partial result for each row of each window.

use super::Term;
use super::graph::count;
use super::term::Node;
use super::view::MAX_SUNK;
use crate::{Op, Reduction, Result};

/// Each element of a window is an array of its own to the kernel.
const MAX_ELEMENTS: usize = 9;
/// Below this many elements, the partial results cost less than compiling a kernel.
const LARGE: usize = 1 << 20;
/// A power of two that keeps the sum of any window's elements in range.
const SHRINK: f64 = 1.0 / 16.0;

/// Whether a node reduces a few elements, along axes that are apart.
pub fn is_window(node: &Node) -> bool {
    let Some(fold) = node.kind.fold() else { return false };
    let (operand, elements) = (&node.operands[0], count(&fold.axes.mask(&fold.shape)));
    let long_axes = (0..fold.shape.len()).filter(|&axis| fold.shape[axis] > 1);
    let from_first = long_axes.map(|axis| fold.axes.contains(axis)).skip_while(|&is_reduced| !is_reduced);
    let are_apart = from_first.skip_while(|&is_reduced| is_reduced).any(|is_reduced| is_reduced);
    let is_simple = matches!(fold.reduction, Reduction::Sum | Reduction::Mean | Reduction::Min | Reduction::Max);
    let is_brief = operand.is_elementwise() && elements <= MAX_ELEMENTS && operand.size() <= MAX_SUNK / MAX_ELEMENTS;
    are_apart && is_simple && is_brief && !fold.dtype.is_complex() && count(&fold.shape) >= LARGE
}

/// The same values as a node that [`is_window`].
pub fn unrolled(node: &Node) -> Result<Term> {
    let fold = node.kind.fold().expect("a window is reduced");
    let mut elements = vec![node.operands[0].clone()];
    for (axis, &len) in fold.shape.iter().enumerate().filter(|(axis, _)| fold.axes.contains(*axis)) {
        let slices =
            elements.iter().flat_map(|term| (0..len).map(move |index| term.sliced(axis, (index..=index).into())));
        elements = slices.collect::<Result<_>>()?;
    }
    let merged = |op, each: &dyn Fn(Term) -> Term| {
        elements.iter().cloned().map(each).reduce(|a, b| Term::apply(op, [a, b])).expect("the window is not empty")
    };
    Ok(match fold.reduction {
        Reduction::Min => merged(Op::Minimum, &|x| x),
        Reduction::Max => merged(Op::Maximum, &|x| x),
        _ if !fold.dtype.is_float() => merged(Op::Add, &|x| x.cast(node.dtype)),
        reduction => {
            let (wide, divisor) = (fold.dtype.wide(), reduction.divisor(elements.len()));
            let by = |op, x: Term, number: f64| Term::apply(op, [x, Term::constant(number, wide)]);
            let (plain, shrunk) =
                (merged(Op::Add, &|x| x.cast(wide)), merged(Op::Add, &|x| by(Op::Mul, x.cast(wide), SHRINK)));
            // The plain sum may overflow although the result is in range.
            let is_finite = Term::apply(Op::IsFinite, [plain.clone()]);
            let scale = Term::apply(
                Op::Select,
                [is_finite.clone(), Term::constant(divisor, wide), Term::constant(divisor * SHRINK, wide)],
            );
            Term::apply(Op::Div, [Term::apply(Op::Select, [is_finite, plain, shrunk]), scale]).cast(node.dtype)
        }
    })
}
