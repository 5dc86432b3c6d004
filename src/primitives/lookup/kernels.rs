//! The elementwise kernel that looks some of its inputs up. NVRTC compiles it for each job.

use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// The inputs that one kernel can take at indices, or else the last axes along which it can clamp.
        MAX_INDICES = 4;
        /// A padded stencil in two dimensions has up to two for each of its points.
        MAX_CLAMPS = 16;
    }
    structs {
        TakenAxis { report: *mut Report, length: i64, stride: Stride }

        /// An operand's elements lie at the positions from `first` to `last`.
        ClampedAxis { first: i32, last: i32, stride: Stride }

        /// The operands are the outputs, the inputs, and the indices of the taken ones or else the positions along the
        /// last axes. Taken and clamped inputs start at index zero. The clamps are by axis, and then by operand.
        LookupParams<B> {
            taken: [TakenAxis; MAX_INDICES],
            clamps: [ClampedAxis; MAX_CLAMPS],
            lookahead: Lookahead,
            settings: Settings,
            walk: BodyWalk<MAX_INDICES>,
        }
    }
    kernels {
        LOOKUP<(), LookupParams> = Kernels::new("lookup/lookup.cuh", "map_with_lookups", Vec::new);
    }
}
