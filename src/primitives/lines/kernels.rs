//! The kernel that keeps lines in registers. NVRTC compiles it for each job, so none is built ahead of time.

use super::reduce::ReduceOptions;
use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// The largest team. More threads would each have too few registers.
        MAX_TEAM = 512;
        MAX_REDUCTIONS = 6;
    }
    structs {
        /// The operands are the outputs, then the inputs.
        LinesParams<B> {
            options: [ReduceOptions; MAX_REDUCTIONS],
            /// A team has 2^lane_bits threads.
            lane_bits: u32,
            lookahead: Lookahead,
            settings: Settings,
            line: BodyLine<0>,
            walk: BodyWalk<0>,
        }
    }
    kernels {
        LINES<(), LinesParams> = Kernels::new("lines/lines.cuh", "lines", Vec::new).threads(MAX_TEAM);
    }
}
