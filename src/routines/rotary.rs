//! Rotary position embedding.

use super::normalize::float_type;
use crate::base::error::{ensure, error};
use crate::base::layout::AxisSet;
use crate::expression::Term;
use crate::primitives::check_type;
use crate::{DType, Layout, Op, Result};

/// Which two elements of a head a [rotary embedding](crate::Nn::rotary) turns together.
///
/// Needs the feature `nn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pairing {
    /// Elements `i` and `i + size / 2`, as in GPT-NeoX, and in Llama as transformers stores it.
    Halves,
    /// Elements `2 * i` and `2 * i + 1`, as in GPT-J.
    Interleaved,
}

/// Turns pair `i` of the last axis by `position * base^(-2 i / size)`, as a part of an expression.
pub fn rotary(x: &Term, positions: &Term, base: f64, pairing: Pairing) -> Result<Term> {
    let (what, shape, given) = ("rotary", x.shape()?, positions.shape()?);
    let dtype = float_type(what, x)?;
    check_type(what, positions.dtype()?, DType::I64)?;
    ensure!(base > 0.0 && base.is_finite(), Argument, "{what}: the base is {base}");
    let even = shape.split_last().filter(|(size, _)| size.is_multiple_of(2));
    let (&size, rows) = even.ok_or_else(|| error!(Shape, "{what}: shape {shape:?} has no last axis of even length"))?;
    let fits = Layout::row_major(given)?.broadcast(rows).is_ok();
    ensure!(fits, Shape, "{what}: positions of shape {given:?} do not broadcast to the rows of {shape:?}");
    if shape.contains(&0) {
        return Ok(x.clone());
    }

    // The last axis becomes two: one that numbers the pairs, and one of their two members.
    let (split, numbers, members) =
        if pairing == Pairing::Halves { ([2, size / 2], 1, 0) } else { ([size / 2, 2], 0, 1) };
    let pairs = x.viewed(|layout| layout.reshape(&[rows, &split].concat()))?;
    let partners = pairs.viewed(|layout| layout.flip(rows.len() + members))?;
    let along = |axis: usize| Term::indices(&AxisSet(1 << axis).mask(&split), axis, DType::F64);

    // In `f32`, the angles of a long sequence would have few correct digits.
    let (number, wide) = (|value: f64| Term::constant(value, DType::F64), dtype.wide());
    let frequencies = Term::apply(Op::Powf, [number(base), along(numbers)? / number(size as f64 / -2.0)]);
    let angles = positions.with_new_axis(given.len())?.with_new_axis(given.len())?.cast(DType::F64) * frequencies;
    let [cosines, sines] = [Op::Cos, Op::Sin].map(|op| Term::apply(op, [angles.clone()]).cast(wide));
    let signs = (along(members)? * number(2.0) - number(1.0)).cast(wide);
    let turned = pairs.cast(wide) * cosines + partners.cast(wide) * (sines * signs);
    turned.cast(dtype).viewed(|layout| layout.reshape(shape))
}
