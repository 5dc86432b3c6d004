//! Joins inside expressions: concatenating, stacking, padding and rolling.

use std::ops::Range;
use std::slice::from_ref;

use super::term::{Kind, Node};
use super::{Term, assign};
use crate::Result;
use crate::base::error::{ensure, error};
use crate::base::layout::{check_axis, check_size, with_length};
use crate::primitives::join::Copies;
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;

impl Term {
    /// The parts end to end along an axis that they all have.
    pub(crate) fn join(what: &str, axis: usize, mut parts: Vec<Term>) -> Result<Term> {
        let first = parts.first().ok_or_else(|| error!(Argument, "{what}: there is no array to join"))?;
        let (dtype, first, mut len) = (first.dtype()?, first.shape()?, 0usize);
        check_axis(what, first, axis)?;
        for part in &parts {
            let own = part.shape()?;
            let fits = own.len() == first.len() && with_length(own, axis, first[axis])[..] == *first;
            ensure!(fits, Shape, "{what}: shapes {first:?} and {own:?} do not join along axis {axis}");
            check_type(what, part.dtype()?, dtype)?;
            len = len.saturating_add(own[axis]);
        }
        let shape = with_length(first, axis, len);
        check_size(&shape, dtype.size())?;
        // An empty part may be the one that has the stream.
        let is_idle = |part: &Term| part.shape().is_ok_and(|own| own[axis] == 0);
        let keeps_stream = Term::first_stream(what, parts.iter().filter(|part| !is_idle(part))).is_ok();
        parts.retain(|part| !(keeps_stream && is_idle(part)));
        Ok(if parts.len() == 1 { parts.remove(0) } else { Term::node(Kind::Join(axis), parts.into(), shape, dtype) })
    }
}

impl Node {
    /// Where each part of a join lies along its axis.
    pub(super) fn spans(&self, axis: usize) -> impl Iterator<Item = Range<usize>> {
        self.operands.iter().scan(0, move |end, part| {
            let start = *end;
            *end += part.shape().ok()?[axis];
            Some(start..*end)
        })
    }
}

/// Computes each part of a join into its place in `joined`.
pub(super) fn store(what: &str, runner: &dyn Runner, node: &Node, axis: usize, joined: &RawArray) -> Result<()> {
    let mut copies = Vec::new();
    for (part, span) in node.operands.iter().zip(node.spans(axis)) {
        let place = joined.narrowed(axis, span)?;
        // Arrays share a launch, unless that would give one's errors to the others.
        if part.is_sound_array() && !place.layout.is_empty() {
            copies.push([place, part.to_array(what, runner)?]);
        } else {
            assign(what, runner, &[place], from_ref(part))?;
        }
    }
    if copies.is_empty() { Ok(()) } else { runner.apply(&Copies(&copies)) }
}
