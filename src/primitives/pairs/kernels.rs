//! The kernel for pairwise formulas. NVRTC compiles it for each job, so none is built ahead of time.

use super::reduce::ReduceOptions;
use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// A block's. Its threads have many registers, and several blocks should still share a multiprocessor.
        PAIR_THREADS = 128;
        /// A tile's shared memory also holds a partial result for each thread.
        MIN_TILE_PACKS = 640;
        MAX_FOLDS = 8;
        /// See `Cascade` in `cuda/pairs/outer.cuh` for these three.
        RUN = 8;
        RADIX = 4;
        LEVELS = 6;
    }
    structs {
        /// The operands are the outputs, then the inputs.
        PairsParams<B> {
            options: [ReduceOptions; MAX_FOLDS],
            /// The partial results of a split line.
            records: *mut char,
            /// The records that make one result.
            parts: u32,
            /// Whether this launch merges those, in place of a sweep.
            merges_parts: bool,
            /// The rows of one matrix, which are the walk's fastest positions.
            rows: u32,
            /// 2^across_bits neighbouring threads have different rows.
            across_bits: u32,
            /// The blocks that share out a matrix's rows, and those that share out its line.
            groups: Divisor,
            chunks: Divisor,
            chunk_length: u32,
            settings: Settings,
            /// Only its strides count. The program knows each operand's length.
            depth: BodyLine<0>,
            line: BodyLine<0>,
            walk: BodyWalk<0>,
        }
    }
    kernels {
        PAIRS<(), PairsParams> = Kernels::new("pairs/pairs.cuh", "pairs", Vec::new).threads(PAIR_THREADS);
    }
}
