//! Einstein's notation, and the products that are short for it.

use super::contract::{Labels, contract};
use super::contraction_order::MAX_LABELS;
use crate::base::error::{ensure, error};
use crate::base::layout::{AxisSet, Dims};
use crate::expression::Term;
use crate::expression::product::number_type;
use crate::{MAX_RANK, Op, Reduction, Result};

/// The search for an order takes time with the cube of the operands.
const MAX_OPERANDS: usize = 64;
/// A letter's label is its ASCII code. The axes of an ellipsis have those below this, counted from its end.
const ELLIPSIS_LABELS: usize = MAX_RANK;
const _: () = assert!(ELLIPSIS_LABELS <= b'A' as usize && (b'z' as usize) < MAX_LABELS);

/// One operand's or the output's letters, before and after any ellipsis.
struct Subscripts<'a> {
    before: &'a str,
    after: Option<&'a str>,
}

impl<'a> Subscripts<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let (before, after) = text.split_once("...").map_or((text, None), |(before, after)| (before, Some(after)));
        match before.chars().chain(after.unwrap_or_default().chars()).find(|letter| !letter.is_ascii_alphabetic()) {
            Some(stray) => {
                Err(error!(Argument, "einsum: {stray:?} in {text:?} is no letter, nor a part of one \"...\""))
            }
            None => Ok(Subscripts { before, after }),
        }
    }

    fn letters(&self) -> usize {
        self.before.len() + self.after.map_or(0, str::len)
    }

    /// With `unnamed` axes for the ellipsis.
    fn labels(&self, unnamed: usize) -> Labels {
        let [before, after] = [self.before, self.after.unwrap_or_default()].map(|part| part.bytes().map(usize::from));
        before.chain((0..unnamed).rev()).chain(after).collect()
    }
}

pub fn einsum(subscripts: &str, operands: Vec<Term>) -> Result<Term> {
    let text = subscripts.replace(char::is_whitespace, "");
    let (inputs, output) = text.split_once("->").map_or((&text[..], None), |(inputs, output)| (inputs, Some(output)));
    let (named, given) = (inputs.split(',').count(), operands.len());
    ensure!(named == given, Argument, "einsum: {subscripts:?} is for {named} operands, not {given}");
    ensure!(given <= MAX_OPERANDS, Argument, "einsum: {given} operands are more than {MAX_OPERANDS}");

    let (mut labelled, mut most_unnamed, mut uses) = (Vec::new(), 0, [0usize; MAX_LABELS]);
    for (text, term) in inputs.split(',').zip(operands) {
        let (own, shape) = (Subscripts::parse(text)?, term.shape()?);
        let unnamed = shape.len().checked_sub(own.letters()).filter(|&unnamed| unnamed == 0 || own.after.is_some());
        let unnamed =
            unnamed.ok_or_else(|| error!(Shape, "einsum: {text:?} does not name the axes of shape {shape:?}"))?;
        let labels = own.labels(unnamed);
        labels.iter().for_each(|&label| uses[label] += 1);
        most_unnamed = most_unnamed.max(unnamed);
        labelled.push((term, labels));
    }
    let output = match output.map(Subscripts::parse).transpose()? {
        Some(output) => {
            let has_room = output.after.is_some() || most_unnamed == 0;
            ensure!(has_room, Argument, "einsum: the output of {subscripts:?} needs a \"...\" for the unnamed axes");
            output.labels(most_unnamed)
        }
        None => {
            (0..most_unnamed).rev().chain((ELLIPSIS_LABELS..MAX_LABELS).filter(|&label| uses[label] == 1)).collect()
        }
    };
    for (axis, &label) in output.iter().enumerate() {
        let letter = label as u8 as char;
        ensure!(uses[label] > 0, Argument, "einsum: no operand of {subscripts:?} has the output's {letter:?}");
        ensure!(
            !output[..axis].contains(&label),
            Argument,
            "einsum: the output of {subscripts:?} has {letter:?} twice"
        );
    }
    contract("einsum", labelled, &output)
}

/// Each pair is an axis of `a` and one of `b`.
pub fn tensordot([a, b]: [Term; 2], pairs: &[[usize; 2]]) -> Result<Term> {
    let (left, right) = (a.shape()?, b.shape()?);
    for (side, term) in [&a, &b].into_iter().enumerate() {
        term.axes("tensordot", Some(&pairs.iter().map(|pair| pair[side]).collect::<Dims>()))?;
    }
    let agree = pairs.iter().all(|&[own, other]| left[own] == right[other]);
    ensure!(agree, Shape, "tensordot: shapes {left:?} and {right:?} differ along the pairs of axes {pairs:?}");
    let label = |axis: usize| pairs.iter().find(|pair| pair[1] == axis).map_or(MAX_RANK + axis, |pair| pair[0]);
    let (first, second): (Labels, Labels) = ((0..left.len()).collect(), (0..right.len()).map(label).collect());
    let output: Labels =
        first.iter().chain(&second).copied().filter(|&own| pairs.iter().all(|pair| pair[0] != own)).collect();
    contract("tensordot", vec![(a, first), (b, second)], &output)
}

/// Along an axis of `a` and one of `b`.
pub fn vecdot([a, b]: [Term; 2], [own, other]: [usize; 2]) -> Result<Term> {
    let (dtype, left, right) = (number_type("vecdot", [&a, &b])?, a.shape()?, b.shape()?);
    let agree = left[own] == right[other];
    ensure!(agree, Shape, "vecdot: axis {own} of shape {left:?} and axis {other} of {right:?} differ in length");
    // Broadcasting lines axes up from the end, so both go as far from it as the nearer one is.
    let back = (left.len() - own).min(right.len() - other);
    let lined_up = |term: &Term, axis: usize| {
        term.viewed_if_changed(|layout| layout.with_moved_axis(axis, layout.shape().len() - back))
    };
    let (a, b) = (lined_up(&a, own)?, lined_up(&b, other)?);
    let a = a.conjugate();
    let products = Term::apply(Op::Mul, [a, b].map(|term| term.cast(dtype.wide())));
    let axis = products.shape()?.len() - back;
    products.reduced(Reduction::Sum, AxisSet(1 << axis))?.cast(dtype).viewed(|layout| layout.remove_axis(axis))
}

pub fn trace(matrices: &Term, above: isize) -> Result<Term> {
    let diagonals = matrices.viewed(|layout| layout.diagonal(above))?;
    let last = diagonals.shape()?.len() - 1;
    diagonals.reduced(Reduction::Sum, AxisSet(1 << last))?.viewed(|layout| layout.remove_axis(last))
}

pub fn kron([a, b]: [Term; 2]) -> Result<Term> {
    number_type("kron", [&a, &b])?;
    let (left, right) = (a.shape()?, b.shape()?);
    let length = |shape: &[usize], back: usize| shape.len().checked_sub(back).map_or(1, |axis| shape[axis]);
    let backs = || (1..=left.len().max(right.len())).rev();
    // Each axis of the result is one of `a`'s, and inside it one of `b`'s.
    let both: Vec<_> = backs()
        .flat_map(|back| [[length(left, back), 1], [1, length(right, back)]])
        .filter(|pair| *pair != [1, 1])
        .collect();
    let spread = |term: &Term, side: usize| {
        let shape: Dims = both.iter().map(|pair| pair[side]).collect();
        term.viewed(|layout| layout.reshape(&shape))
    };
    let shape: Dims = backs().map(|back| length(left, back).saturating_mul(length(right, back))).collect();
    Term::apply(Op::Mul, [spread(&a, 0)?, spread(&b, 1)?]).viewed(|layout| layout.reshape(&shape))
}

/// Along the last axes.
pub fn cross([a, b]: [Term; 2]) -> Result<Term> {
    number_type("cross", [&a, &b])?;
    let (left, right) = (a.shape()?, b.shape()?);
    let are_spatial = left.ends_with(&[3]) && right.ends_with(&[3]);
    ensure!(are_spatial, Shape, "cross: shapes {left:?} and {right:?} do not both end in 3");
    let component = |term: &Term, index: usize| term.sliced(term.shape()?.len() - 1, (index % 3..=index % 3).into());
    let products = |[own, other]: [usize; 2]| {
        let each =
            (0..3).map(|index| Ok(Term::apply(Op::Mul, [component(&a, index + own)?, component(&b, index + other)?])));
        Term::join("cross", left.len().max(right.len()) - 1, each.collect::<Result<_>>()?)
    };
    Ok(Term::apply(Op::Sub, [products([1, 2])?, products([2, 1])?]))
}

/// From each row of `a`'s matrices to each of `b`'s.
pub fn cdist([a, b]: [Term; 2]) -> Result<Term> {
    let (dtype, left, right) = (number_type("cdist", [&a, &b])?, a.shape()?, b.shape()?);
    ensure!(dtype.is_float(), DType, "cdist has no meaning for {dtype}; cast it");
    let agree = left.len() >= 2 && right.len() >= 2 && left.last() == right.last();
    ensure!(agree, Shape, "cdist: shapes {left:?} and {right:?} are not those of points with equally many coordinates");
    let sides = [a.with_new_axis(left.len() - 1)?, b.with_new_axis(right.len() - 2)?];
    let gaps = Term::apply(Op::Sub, sides.map(|term| term.cast(dtype.wide())));
    let depth = gaps.shape()?.len() - 1;
    gaps.reduced(Reduction::Norm, AxisSet(1 << depth))?.cast(dtype).viewed(|layout| layout.remove_axis(depth))
}
