//! Unpadded two-dimensional correlation.

mod cpu;
mod gpu;

use super::planned;
use crate::runtime::RawArray;

pub struct Correlate<'a> {
    pub image: &'a RawArray,
    pub filter: &'a RawArray,
    /// From one window to the next, down and across.
    pub steps: [usize; 2],
    pub dense: &'a RawArray,
}

planned!(Correlate, correlate, |it| [it.image.read(), it.filter.read(), it.dense.write()]);
