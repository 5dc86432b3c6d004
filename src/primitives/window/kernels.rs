//! The kernels that compute a statistic of each window.

use super::*;
use crate::launch::declare::USUAL_RANK;

declare! {
    constants {
        /// The most axes that one window spans.
        MAX_WINDOW_AXES = 4;
        /// The outputs that a thread computes at once in the first pass of a separable filter.
        COLUMN_RUN = 16;
    }
    enums {
        /// What lies past the ends of an axis: a constant, or the `Border` of the same name.
        Extension { FillValue, EdgeValue, Reflection, Symmetry, Periodic }
    }
    structs {
        /// The length and the stride are the input's.
        WindowAxis { length: i64, stride: Stride, before: i64, size: i32 }
        DirectWindowParams {
            weights: *const char,
            fill: Pack,
            extension: Extension,
            /// The elements of a window, and how many of them are below the one that is wanted.
            taps: u32,
            rank: u32,
            /// Whether a sum leaves finite outputs as they are.
            mends: bool,
            /// Slowest first, after any that are unused.
            axes: [WindowAxis; MAX_WINDOW_AXES],
            /// Of the output, the input, and a count along each of `axes` to the window's start in the padded input.
            walk: Walk<{ 2 + MAX_WINDOW_AXES }, USUAL_RANK>,
        }
        TiledWindowParams<B> {
            weights: *const char,
            fill: Pack,
            extension: Extension,
            /// The lengths are the input's. Each channel of a pixel counts as a column.
            rows: BodyLine<0>,
            columns: BodyLine<0>,
            output_rows: i64,
            output_columns: i64,
            /// The border's rows and columns before the input's first.
            above: i64,
            before: i64,
            tiles_down: Divisor,
            tiles_across: Divisor,
            settings: Settings,
            planes: BodyWalk<0>,
        }
    }
    kernels {
        WINDOW_SUM<DType, DirectWindowParams> =
            Kernels::new("window/direct.cuh", "window_sum", || types(|dtype| dtype != DType::Bool && !dtype.is_signed()));
        WINDOW_RANK<DType, DirectWindowParams> =
            Kernels::new("window/direct.cuh", "window_rank", || types(|dtype| dtype.is_integer() || dtype.is_float()));
        WINDOW_TILED<(), TiledWindowParams> =
            Kernels::new("window/tiled.cuh", "window_tiled", Vec::new).taking_all_shared_memory();
    }
}
