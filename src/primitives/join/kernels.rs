//! The kernel that makes several copies in one launch.

use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        MAX_PARTS = 8;
        PART_RANK = 4;
        /// The elements that a thread copies.
        LOADS = 4;
    }
    structs {
        /// The operands are the destination and the source.
        JoinPart {
            /// The bytes that move together, and the positions of a block.
            width: u32,
            share: u32,
            walk: Walk<2, PART_RANK>,
        }

        JoinParams { count: Divisor, parts: [JoinPart; MAX_PARTS] }
    }
    kernels {
        JOIN<(), JoinParams> = Kernels::one("join/join.cuh", "join");
    }
}
