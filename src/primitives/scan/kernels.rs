//! The kernel of running sums.

use super::*;
use crate::base::reductions::Reducer;

declare! {
    structs {
        /// The operands are the output and the input.
        ScanParams {
            /// Zeroed, and laid out `[chunk][word][line]`. Each holds 32 bits of a node, and above them a `WordState`.
            nodes: *mut VolatileWord,
            /// The blocks that share out the lines, for each chunk.
            groups: Divisor,
            /// 2^lane_bits threads share a chunk of a line, and each sums `run` consecutive elements.
            lane_bits: u32,
            run: u32,
            /// Between the threads of a line.
            distance: u32,
            chunks: u32,
            /// Whether each thread has a line, and the lines follow one another in both operands.
            is_packed: bool,
            lookahead: Lookahead,
            line: Line<2>,
            walk: Walk<2>,
        }
    }
    kernels {
        SCAN<DType, ScanParams> = Kernels::new("scan/scan.cuh", "scan", || types(|dtype| Reducer::Sum.canonical(dtype) == Some(dtype)))
            .occupancy(|dtype| if dtype.wide() == DType::F32 { Occupancy::Full } else { Occupancy::Blocks(4) })
            .assuming(|dtype| format!("MAX_RUN<{dtype}> == {}", max_run(dtype)));
    }
}

/// Of a running sum.
pub fn total_bytes(dtype: DType) -> usize {
    dtype.wide().sum().size()
}

/// The elements that a thread has registers for.
pub fn max_run(dtype: DType) -> usize {
    if total_bytes(dtype) == 16 { 8 } else { 16 }
}
