//! The kernel of two-dimensional correlation.

use super::*;

declare! {
    constants {
        /// The results that a thread computes.
        CORRELATE_DEPTH = 4;
    }
    structs {
        /// The operands of the window are the image and the filter; those of the walk, the output and the image.
        CorrelateParams { filter: *const char, window_rows: Line<2>, window_columns: Line<2>, walk: Walk<2, 2> }
    }
    kernels {
        CORRELATE<DType, CorrelateParams> =
            Kernels::new("correlate/correlate.cuh", "correlate", || types(|dtype| dtype != DType::Bool && !dtype.is_signed()));
    }
}
