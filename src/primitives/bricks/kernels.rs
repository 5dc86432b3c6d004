//! The shape of bricks, and the elementwise kernel over them. NVRTC compiles that for each job.

use crate::launch::declare::{USUAL_RANK, declare};
use crate::launch::fields::*;
use crate::launch::kernel::Kernels;

declare! {
    constants {
        /// The blocks that share a multiprocessor.
        BRICK_BLOCKS = 3;
    }
    structs {
        BrickAxis {
            /// The bricks along it.
            count: Divisor,
            /// A brick's length, and the last one's.
            extent: Divisor,
            last_extent: u32,
            /// From one element to the next in shared memory, which holds them in the order of reading.
            pitch: u32,
        }

        /// Those of a walk. Only along its first two axes can the last brick be shorter.
        Bricks {
            axes: [BrickAxis; USUAL_RANK],
            /// The axes, fastest first, in which a brick's elements are read and written.
            read_order: [u32; USUAL_RANK],
            write_order: [u32; USUAL_RANK],
            count: u32,
            /// The elements of one.
            volume: u32,
        }

        /// The operands are the outputs, then the inputs.
        BrickParams<B> {
            bricks: Bricks,
            /// Whether the outputs' sectors are only partly written, and so must come from memory.
            fetches_outputs: bool,
            settings: Settings,
            walk: BodyWalk<0>,
        }
    }
    kernels {
        MAP_BRICKS<(), BrickParams> = Kernels::new("bricks/map.cuh", "map_bricks", Vec::new)
            .attributes("__launch_bounds__(THREADS, BRICK_BLOCKS)");
    }
}
