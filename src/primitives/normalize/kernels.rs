//! The kernels that normalise lines in one pass.

use crate::base::dtype::DType;
use crate::launch::declare::{USUAL_RANK, declare};
use crate::launch::fields::*;
use crate::launch::kernel::{Kernels, types};

declare! {
    constants {
        NORMALIZE_THREADS = 512;
        /// The blocks of a cluster that shares one line, and the shared memory through which each gets the others' values.
        LINE_BLOCKS = 8;
        EXCHANGE_BYTES = 768;
    }
    enums {
        Variant { Usual, Logarithm, Gradient }
    }
    structs {
        /// The operands are the output, the input, and then the gain and the bias, or the upstream gradient.
        NormalizeParams {
            epsilon: f64,
            /// 2^lane_bits threads share a line.
            lane_bits: u32,
            variant: Variant,
            /// Whether every operand is contiguous along the line, in whole and aligned packs.
            is_plain: bool,
            lookahead: Lookahead,
            line: Line<4>,
            walk: Walk<4, USUAL_RANK>,
        }
    }
    kernels {
        SOFTMAX<DType, NormalizeParams> = of_floats("softmax");
        SOFTMAX_GRAD<DType, NormalizeParams> = of_floats("softmax_grad");
        /// Either of those, for lines that lie side by side.
        SOFTMAX_ACROSS<DType, NormalizeParams> = of_floats("softmax_across");
        LAYER_NORM<DType, NormalizeParams> = of_floats("layer_norm");
        /// With a cluster for each line.
        SOFTMAX_SPREAD<DType, NormalizeParams> = of_floats("softmax_spread");
        LAYER_NORM_SPREAD<DType, NormalizeParams> = of_floats("layer_norm_spread");
    }
}

const fn of_floats(function: &'static str) -> Kernels<DType, NormalizeParams> {
    Kernels::new("normalize/normalize.cuh", function, || types(DType::is_float)).threads(NORMALIZE_THREADS).taking_all_shared_memory()
}
