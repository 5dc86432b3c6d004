//! All that differs between a plain solve and a captured one.
//!
//! Every decision is a `bool` scalar on the device. A plain call reads it now and then. A graph hands it to a loop.

use std::slice::from_ref;

use crate::expression::{Term, assign};
use crate::launch::condition;
use crate::primitives::Runner;
use crate::primitives::transfer::to_vec;
use crate::routines::verdict::verdict;
use crate::runtime::{RawArray, capture};
use crate::{DType, Element, Error, Result, Stream};

/// Waits for a scalar. In a capture it has no value yet.
pub fn known<T: Element>(stream: &Stream, scalar: &Term) -> Result<Option<T>> {
    let read = || Ok(to_vec(stream, &scalar.to_array("a solve", stream)?)?[0]);
    (!capture::is_active()).then(read).transpose()
}

pub fn may_be_set(stream: &Stream, flag: &Term) -> Result<bool> {
    Ok(known(stream, flag)?.unwrap_or(true))
}

/// Repeats a round while a flag is set. A plain call must know that it is at first, and goes on while `round` returns
/// `true`. The rounds pass values on only by assigning to arrays.
pub fn repeat_while(what: &str, stream: &Stream, flag: &Term, round: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
    if !capture::is_active() {
        while round()? {}
        return Ok(());
    }
    let setter = stream.queue().map(|queue| condition::setter(queue.context)).transpose()?.flatten();
    capture::loops::record_while(what, &flag.to_array(what, stream)?, setter, &mut || round().map(drop))
}

/// Does some work if a flag is set. Returns whether it may have been.
pub fn when(what: &str, stream: &Stream, flag: &Term, work: &mut dyn FnMut() -> Result<()>) -> Result<bool> {
    if let Some(is_set) = known(stream, flag)? {
        return if is_set { work().map(|()| true) } else { Ok(false) };
    }
    // Older drivers have conditional nodes only for loops.
    let is_due = flag.evaluate(what, stream)?;
    let mut once = || stream.fill(&is_due, 0.0).and_then(|()| work()).map(|()| false);
    repeat_while(what, stream, &Term::array(&is_due), &mut once).map(|()| true)
}

/// Fails if the `i64` scalar `code` is positive: at once, or in a graph by spoiling `result`.
pub fn report(
    what: &str,
    stream: &Stream,
    code: Term,
    result: &RawArray,
    describe: impl Fn(i64) -> Error + Send + Sync + 'static,
) -> Result<()> {
    if let Some(code) = known::<i64>(stream, &code)? {
        return if code > 0 { Err(describe(code)) } else { Ok(()) };
    }
    let is_zero = verdict(what, stream, code, describe)?.equal(&Term::constant(0.0, DType::I64));
    assign(what, stream, from_ref(result), &[is_zero.keep(Term::array(result))])
}
