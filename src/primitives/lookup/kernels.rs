//! The elementwise kernel that looks some of its inputs up. NVRTC compiles it for each job.

use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// The inputs that one kernel can take at indices. Bilinear sampling has four.
        MAX_TAKEN = 4;
    }
    structs {
        TakenAxis { report: *mut Report, length: i64, stride: Stride }

        /// The operands are the outputs, the inputs, and the indices of the taken ones, which start at index zero.
        LookupParams<B> { taken: [TakenAxis; MAX_TAKEN], lookahead: Lookahead, settings: Settings, walk: BodyWalk<MAX_TAKEN> }
    }
    kernels {
        LOOKUP<(), LookupParams> = Kernels::new("lookup/lookup.cuh", "map_with_lookups", Vec::new);
    }
}
