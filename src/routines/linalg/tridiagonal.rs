//! Tridiagonal systems.

use super::problem::describe;
use crate::base::error::error;
use crate::base::layout::with_length;
use crate::expression::Term;
use crate::primitives::solve::Tridiagonal;
use crate::primitives::{Runner, check_type};
use crate::routines::check_field;
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Result, Stream};

pub const WHAT: &str = "solve_tridiagonal";

/// The diagonals, from the lowest, broadcast to the systems of `b`, which lie along its last axis.
pub fn solve(stream: &Stream, [below, diagonal, above]: [&Term; 3], b: &Term) -> Result<RawArray> {
    let (dtype, shape) = (b.dtype()?, b.shape()?);
    check_field(WHAT, dtype)?;
    let &[.., size] = shape else { return Err(error!(Shape, "{WHAT}: the right side has no axis")) };
    let operand = |name: &str, term: &Term, len: usize| {
        check_type(WHAT, term.dtype()?, dtype)?;
        let (given, needed) = (term.shape()?, with_length(shape, shape.len() - 1, len));
        let misfit = |_| error!(Shape, "{WHAT}: {name} has shape {given:?}, which does not broadcast to {needed:?}");
        term.to_array(WHAT, stream)?.broadcast(&needed).map_err(misfit)
    };
    let (diagonal, b) = (&operand("the diagonal", diagonal, size)?, &operand("the right side", b, size)?);
    let below = &operand("the diagonal below", below, size.saturating_sub(1))?;
    let above = &operand("the diagonal above", above, size.saturating_sub(1))?;
    let x = stream.array(shape, dtype)?;
    if !x.layout.is_empty() {
        let check = &DeviceCheck::new(stream.device(), describe(WHAT, &[shape, &[size]].concat(), "is singular"))?;
        stream.apply(&Tridiagonal { below, above, diagonal, b, x: &x, check })?;
    }
    Ok(x)
}
