//! Scaled dot-product attention, which never stores all of its scores.

mod cpu;
mod gpu;

use std::sync::Arc;

use super::{Accesses, Planned};
use crate::launch::Planner;
use crate::runtime::{DeviceCheck, RawArray};
use crate::{Result, Stream};

/// The `i64` number of keys in use for each of the batch. One that is out of range is reported, and taken as zero.
pub struct KeyLengths {
    pub counts: RawArray,
    pub check: Arc<DeviceCheck>,
}

/// `softmax(scale · queries · keysᵀ + bias) · values`, over the keys that each query sees. Each array is
/// `[batch, heads, rows, columns]`, and no axis is longer than `MAX_POSITIONS`.
pub struct Attend {
    pub queries: RawArray,
    /// Neighbouring heads of the queries may share one of these two.
    pub keys: RawArray,
    pub values: RawArray,
    /// These two have a row for each query and a column for each key. False hides a key, as does minus infinity.
    pub mask: Option<RawArray>,
    pub bias: Option<RawArray>,
    pub lengths: Option<KeyLengths>,
    /// Whether the last query sees all the keys in use, and each one before it one fewer.
    pub is_causal: bool,
    pub scale: f64,
    /// Its rows are contiguous.
    pub output: RawArray,
}

#[derive(Clone, Copy)]
struct Sizes {
    batch: usize,
    heads: usize,
    /// The heads of queries that share one of keys.
    group: usize,
    queries: usize,
    keys: usize,
    size: usize,
    value_size: usize,
}

impl Attend {
    fn sizes(&self) -> Sizes {
        let (&[batch, heads, queries, size], &[_, key_heads, keys, value_size]) =
            (self.queries.shape(), self.values.shape())
        else {
            unreachable!("the operands have four axes")
        };
        Sizes { batch, heads, group: heads / key_heads, queries, keys, size, value_size }
    }
}

/// In bytes, and zero for an axis of length one, whose own may be anything.
fn byte_strides<const RANK: usize>(array: &RawArray) -> [isize; RANK] {
    let (shape, strides, width) = (array.shape(), array.layout.strides(), array.dtype.size() as isize);
    std::array::from_fn(|axis| if shape[axis] == 1 { 0 } else { strides[axis] * width })
}

impl Planned for Attend {
    fn accesses(&self) -> Accesses<'_> {
        let options = [self.mask.as_ref(), self.bias.as_ref(), self.lengths.as_ref().map(|lengths| &lengths.counts)];
        let inputs = [&self.queries, &self.keys, &self.values].into_iter().chain(options.into_iter().flatten());
        inputs.map(RawArray::read).chain([self.output.write()]).collect()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::attend(stream, self)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::attend(planner, self)
    }

    fn checks(&self) -> &[Arc<DeviceCheck>] {
        self.lengths.as_ref().map_or(&[], |lengths| std::slice::from_ref(&lengths.check))
    }
}
