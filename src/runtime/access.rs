//! What a piece of work declares that it touches.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Buffer, RawArray};
use crate::base::layout::{Footprint, Lattice, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    Read,
    /// May use any of the old values.
    Modify,
    /// Each new value depends on no old one but its own.
    Update,
    /// Replaces all of the values in a view, which is only a part of its buffer.
    Write,
    /// Replaces all of the buffer's values.
    Overwrite,
}

impl Intent {
    #[inline]
    pub(super) fn writes(self) -> bool {
        self != Intent::Read
    }

    pub(super) fn replaces(self) -> bool {
        matches!(self, Intent::Write | Intent::Overwrite)
    }

    /// The intent of work that does both, in no particular order.
    pub(super) fn and(self, other: Intent) -> Intent {
        if self == other { self } else { Intent::Modify }
    }
}

#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub buffer: &'a Arc<Buffer>,
    pub intent: Intent,
    /// `None` for all of the buffer.
    view: Option<&'a RawArray>,
    /// Whether the values are of no use after the work.
    pub(super) is_scratch: bool,
}

impl<'a> Access<'a> {
    #[inline]
    pub fn whole(buffer: &'a Arc<Buffer>, intent: Intent) -> Self {
        Access { buffer, intent, view: None, is_scratch: false }
    }

    #[inline]
    pub fn scratch(buffer: &'a Arc<Buffer>) -> Self {
        Access { is_scratch: true, ..Access::whole(buffer, Intent::Overwrite) }
    }

    /// The work needs a relay's zeros, and leaves them as they were.
    #[inline]
    pub fn relay(buffer: &'a Arc<Buffer>) -> Self {
        Access { intent: Intent::Modify, ..Access::scratch(buffer) }
    }

    #[inline]
    pub fn of(view: &'a RawArray, intent: Intent) -> Self {
        Access { buffer: &view.buffer, intent, view: Some(view), is_scratch: false }
    }

    /// Of the distinct elements.
    pub fn bytes(&self) -> usize {
        self.view.map_or(self.buffer.bytes, |view| view.viewed(view.layout.without_repeats()).bytes())
    }

    pub fn may_overlap(&self, other: &Access) -> bool {
        let footprints = self.footprint().zip(other.footprint());
        Arc::ptr_eq(self.buffer, other.buffer) && footprints.is_none_or(|(ours, theirs)| ours.may_overlap(&theirs))
    }

    pub(super) fn hash_but_for_buffer(&self, hasher: &mut impl Hasher) {
        match self.view {
            Some(RawArray { layout, dtype, .. }) => {
                (layout.shape(), layout.strides(), layout.offset(), dtype).hash(hasher)
            }
            None => self.buffer.bytes.hash(hasher),
        }
        (self.intent, self.is_scratch).hash(hasher);
    }

    pub(super) fn footprint(&self) -> Option<Footprint<'a>> {
        self.view.map(RawArray::footprint)
    }

    pub(super) fn region(&self) -> Region {
        self.footprint().map_or_else(|| self.buffer.region(), Region::of)
    }
}
