//! The kernels that keep lines in registers. NVRTC compiles them for each job, so none is built ahead of time.

use super::reduce::ReduceOptions;
use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// More threads would each have too few registers.
        MAX_BLOCK = 512;
        MAX_REDUCTIONS = 8;
        /// Those of a block whose threads have whole lines.
        SHORT_THREADS = 128;
    }
    enums {
        /// How a line's elements are dealt to its team.
        Dealing {
            /// Neighbouring threads have neighbouring packs, which are whole and aligned in every operand.
            Aligned,
            /// The same for the packs that are aligned in the dense operands. The elements before and after those go
            /// to the first threads, one to each.
            Peeled,
            /// Neighbouring threads have neighbouring elements, so a pack's lanes lie a team apart.
            Interleaved,
        }
    }
    structs {
        /// The operands are the outputs, then the inputs.
        LinesParams<B> {
            options: [ReduceOptions; MAX_REDUCTIONS],
            lookahead: Lookahead,
            settings: Settings,
            line: BodyLine<0>,
            walk: BodyWalk<0>,
        }
    }
    kernels {
        LINES<(), LinesParams> = Kernels::new("lines/lines.cuh", "lines", Vec::new).threads(MAX_BLOCK).attributes("ATTRIBUTES");
        SHORT_LINES<(), LinesParams> = Kernels::new("lines/short.cuh", "short_lines", Vec::new).threads(SHORT_THREADS);
    }
}
