//! Softmax, its gradient and layer normalisation, of lines that stay on chip between their passes.

mod cpu;
mod gpu;

use super::{Accesses, Planned};
use crate::launch::{Card, Planner};
use crate::runtime::RawArray;
use crate::{Result, Stream};

#[allow(clippy::large_enum_variant, reason = "it is made once for a call, and lent")]
pub enum Normalization {
    Softmax {
        takes_logarithm: bool,
    },
    /// The gain and the bias have the input's shape.
    Layer {
        gain: RawArray,
        bias: RawArray,
        epsilon: f64,
    },
    /// The input is a softmax's output, and the upstream gradient has its shape.
    Gradient {
        upstream: RawArray,
    },
}

pub struct Normalize<'a> {
    pub how: &'a Normalization,
    pub input: &'a RawArray,
    pub axis: usize,
    pub dense: &'a RawArray,
}

impl Normalize<'_> {
    /// Whether the lines suit a card, or else the CPU. Those that do not are a routine's to compose.
    pub fn suits(&self, card: Option<Card>) -> bool {
        card.map_or(matches!(self.how, Normalization::Layer { .. }), |card| gpu::suits(&card, self))
    }

    /// Whether the lines are many, and so short that much of the kernel's packs would be empty.
    pub fn wastes_lanes(&self, card: Option<Card>) -> bool {
        card.is_some_and(|card| gpu::wastes_lanes(&card, self))
    }

    /// Whether the lines are too few for one pass to keep a card busy.
    pub fn leaves_idle(&self, card: Option<Card>) -> bool {
        card.is_some_and(|card| gpu::leave_idle(&card, self.input.layout.len() / self.input.shape()[self.axis]))
    }

    /// The output, the input, and the others that there are.
    fn operands(&self) -> [Option<&RawArray>; 4] {
        let [first, second] = match self.how {
            Normalization::Softmax { .. } => [None, None],
            Normalization::Gradient { upstream } => [Some(upstream), None],
            Normalization::Layer { gain, bias, .. } => [Some(gain), Some(bias)],
        };
        [Some(self.dense), Some(self.input), first, second]
    }
}

impl Planned for Normalize<'_> {
    fn accesses(&self) -> Accesses<'_> {
        self.operands().into_iter().skip(1).flatten().map(RawArray::read).chain([self.dense.write()]).collect()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::layer_norm(stream, self)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::normalize(planner, self)
    }
}
