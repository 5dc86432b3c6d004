//! Running sums along an axis.

pub(super) mod cpu;
mod gpu;

use super::planned;
use crate::runtime::RawArray;

pub struct Cumsum<'a> {
    pub input: &'a RawArray,
    pub axis: usize,
    pub dense: &'a RawArray,
}

planned!(Cumsum, cumsum, |it| [it.input.read(), it.dense.write()]);
