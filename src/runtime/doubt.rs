//! Which parts of a buffer depend on which checks, and how that follows the data through a piece of work.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::check::{Checks, FEW_CHECKS};
use super::{Access, Intent};
use crate::Error;
use crate::base::layout::{Region, Remainder};

/// Values that are spoilt if one of their checks fails.
struct Doubt {
    /// What was written, less what has been rewritten since.
    part: Remainder,
    checks: Checks,
}

/// Oldest first.
#[derive(Default)]
pub struct Doubts(Vec<Doubt>);

impl Doubts {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|doubt| doubt.checks.have_passed())
    }

    /// Adds the checks that the values in a region depend on.
    pub fn gather(&self, region: &Region, checks: &mut Checks) {
        let relevant = self.0.iter().filter(|doubt| !doubt.checks.have_passed() && doubt.part.overlaps(region));
        relevant.for_each(|doubt| checks.extend(&doubt.checks));
    }

    /// Notes that a region's values now depend on `checks`: on those alone if it `replaces` them.
    pub fn write(&mut self, region: &Region, checks: &Checks, replaces: bool) {
        if self.0.len() > FEW_CHECKS {
            let _all_have_ended = self.0.iter().all(|doubt| doubt.checks.poll());
            self.drop_repeated_failures();
        }
        self.0.retain_mut(|doubt| !doubt.checks.have_passed() && (!replaces || doubt.part.remove(region)));
        if checks.is_empty() {
            return;
        }
        match self.0.iter_mut().find(|doubt| doubt.part.is_all_of(region)) {
            Some(known) => (known.checks.extend(checks), known.checks.shorten()).1,
            None => self.0.push(Doubt { part: Remainder::new(region.clone()), checks: checks.clone() }),
        }
    }

    /// A failed write spoils all that is left of an older one to the same region, whose error is then of no use.
    fn drop_repeated_failures(&mut self) {
        let mut spoilt = FxHashSet::default();
        self.0.reverse();
        self.0.retain(|doubt| !doubt.checks.has_failure() || spoilt.insert(doubt.part.whole.clone()));
        self.0.reverse();
    }

    /// The first known failure in a region, which then no longer counts as spoilt.
    pub fn take_failure(&mut self, region: &Region) -> Option<Error> {
        let mut first = None;
        self.0.retain_mut(|doubt| {
            if !(doubt.checks.has_failure() && doubt.part.overlaps(region)) {
                return true;
            }
            first = first.take().or(doubt.checks.failure());
            doubt.part.remove(region)
        });
        first
    }
}

/// What one piece of work does to one region.
#[derive(Clone)]
pub struct Touch {
    /// The address of the `Buffer`.
    pub buffer: usize,
    pub region: Region,
    /// Whether all that the work writes may depend on the region's old values.
    pub is_source: bool,
    pub is_written: bool,
    /// Whether none of the old values are left.
    pub is_replaced: bool,
}

pub type Touches = SmallVec<[Touch; 4]>;

pub fn touches(accesses: &[Access]) -> Touches {
    let kept = || accesses.iter().filter(|access| !access.is_scratch);
    // In elementwise work in place each new value depends on its own old one, so the doubts stay where they are.
    let mut outputs = kept().filter(|access| access.intent.writes());
    let only_output = outputs.next().filter(|output| output.intent.replaces() && outputs.next().is_none());
    let is_updated = |access: &Access| {
        let footprints = only_output.and_then(Access::footprint).zip(access.footprint());
        access.intent == Intent::Read && footprints.is_some_and(|(output, input)| input.coincides_with(&output))
    };
    let is_in_place = accesses.iter().any(is_updated);
    let touch = |access: &Access| Touch {
        buffer: Arc::as_ptr(access.buffer) as usize,
        region: access.region(),
        is_source: matches!(access.intent, Intent::Read | Intent::Modify) && !is_updated(access),
        is_written: access.intent.writes(),
        is_replaced: access.intent.replaces() && !is_in_place,
    };
    kept().map(touch).collect()
}
