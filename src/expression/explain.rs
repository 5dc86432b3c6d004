//! What a GPU would do for some terms, found by a runner that only takes notes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::Term;
use crate::launch::{Card, Planner};
use crate::primitives::{Planned, Planning, Runner};
use crate::runtime::{Access, Buffer, DeviceCheck, Intent, RawArray};
use crate::{DType, Device, Result, Stream};

/// Where the arrays that are only imagined have their addresses: far from any memory, and from a planner's own.
const IMAGINED_MEMORY: usize = 1 << 61;

/// How a GPU computes an expression, from [`Expr::explain`](crate::Expr::explain). It prints as a line for each pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// In the order in which they run.
    pub passes: Vec<Pass>,
    /// The bytes of each array that one pass stores for a later one.
    pub temporaries: Vec<usize>,
}

/// One sweep over some arrays.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// The names that a profiler shows. Those after the first usually merge partial results.
    pub kernels: Vec<String>,
    /// The bytes of the distinct elements that it may read.
    pub bytes_read: usize,
    /// The bytes of its results.
    pub bytes_written: usize,
    /// The memory that only its own kernels use.
    pub scratch_bytes: usize,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, Pass { kernels, bytes_read, bytes_written, scratch_bytes }) in (1..).zip(&self.passes) {
            let bytes = format!("reads {bytes_read} bytes, writes {bytes_written}, scratch {scratch_bytes}");
            writeln!(f, "pass {number}: {} ({bytes})", kernels.join(", "))?;
        }
        write!(f, "temporaries: {:?} bytes", self.temporaries)
    }
}

/// For the card of the terms' stream. The oldest supported card stands in for a CPU.
pub fn explain(stream: &Stream, terms: &[Term]) -> Result<Explanation> {
    let card = stream.card().unwrap_or(Card { memory_bytes: usize::MAX, ..Card::T4 });
    let runner = Explainer {
        card,
        device: stream.device(),
        notes: RefCell::new(Notes { next_address: IMAGINED_MEMORY, ..Notes::default() }),
    };
    let results = match terms {
        [alone] => vec![alone.evaluate("explain", &runner)?],
        several => Term::evaluate_all("explain", &runner, several)?,
    };
    let Notes { passes, mut written, .. } = runner.notes.into_inner();
    written.retain(|address, _| results.iter().all(|result| result.buffer.address != *address));
    Ok(Explanation { passes, temporaries: written.into_values().collect() })
}

struct Explainer {
    card: Card,
    device: Device,
    notes: RefCell<Notes>,
}

#[derive(Default)]
struct Notes {
    next_address: usize,
    passes: Vec<Pass>,
    /// Each buffer's bytes, by its address.
    written: BTreeMap<usize, usize>,
}

impl Runner for Explainer {
    fn device(&self) -> Device {
        self.device
    }

    fn as_stream(&self) -> Option<&Stream> {
        None
    }

    fn card(&self) -> Option<Card> {
        Some(self.card)
    }

    fn array(&self, shape: &[usize], dtype: DType) -> Result<RawArray> {
        RawArray::imagined(self.device, &mut self.notes.borrow_mut().next_address, shape, dtype)
    }

    fn apply(&self, primitive: &dyn Planned) -> Result<()> {
        self.plan(&primitive.accesses(), primitive.checks(), &|planner| primitive.plan(planner))
    }

    fn plan(&self, accesses: &[Access], checks: &[Arc<DeviceCheck>], plan: Planning) -> Result<()> {
        let buffers = accesses.iter().map(|access| &**access.buffer).chain(checks.iter().map(|check| &*check.report));
        let planner = Planner::new(self.card, self.device, buffers.map(|buffer: &Buffer| (buffer, buffer.address)));
        plan(&planner)?;
        let (plan, notes) = (planner.finish(None), &mut *self.notes.borrow_mut());
        let (reads, writes): (Vec<&Access>, Vec<_>) = accesses.iter().partition(|access| access.intent == Intent::Read);
        notes.written.extend(writes.iter().map(|access| (access.buffer.address, access.buffer.bytes)));
        let [bytes_read, bytes_written] = [reads, writes].map(|accesses| accesses.into_iter().map(Access::bytes).sum());
        let (kernels, scratch_bytes) = (plan.names().map(str::to_owned).collect(), plan.scratch_bytes);
        notes.passes.push(Pass { kernels, bytes_read, bytes_written, scratch_bytes });
        Ok(())
    }
}
