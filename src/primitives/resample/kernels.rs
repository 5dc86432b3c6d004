//! The kernels that resample whole axes, and that interpolate at points.

use super::window::{Extension, MAX_WINDOW_AXES};
use super::*;

declare! {
    constants {
        /// The packs of a row that a thread loads at once.
        RESAMPLE_DEPTH = 4;
        /// The rows that share a thread's weights, unless there are too few or they are too long.
        RESAMPLE_ROWS = 16;
        /// A coordinate beyond this power of two is taken to be there, so that its index fits 64 bits.
        FARTHEST_BITS = 60;
        /// The columns of the points that a block takes, if they lie in rows.
        SAMPLE_TILE_COLUMNS = 32;
    }
    structs {
        ResampledAxis {
            length: i64,
            outputs: i64,
            /// The inputs from one output to the next, those that its weights reach on each side, and one over that.
            scale: f64,
            support: f64,
            slope: f64,
            /// Of a polyphase filter, which has `2 * radius + 1` weights.
            radius: i64,
            down: i64,
            up: i32,
        }
        ResampleParams {
            input: *const char,
            output: *mut char,
            weights: *const char,
            down: ResampledAxis,
            across: ResampledAxis,
            /// Of the output's planes together.
            rows: i64,
            /// The elements of a pixel.
            channels: Divisor,
            tiles_across: Divisor,
            /// The outputs in a row of a tile, and their pixels.
            tile_columns: Divisor,
            tile_pixels: u32,
            tile_rows: u32,
            /// The columns of a group of rows in shared memory, with their gaps.
            pitch: u32,
            /// The logarithm of the threads that load one row.
            team_bits: u32,
            /// Whether the input's rows are whole packs.
            is_aligned: bool,
        }
        /// The last three are for an affine map.
        SampledAxis { length: i64, outputs: u64, offset: f64, factors: [f64; MAX_WINDOW_AXES] }
        SampleParams {
            input: *const char,
            output: *mut char,
            /// For each axis, that of each point. Null for an affine map.
            coordinates: *const char,
            are_double: bool,
            is_linear: bool,
            extension: Extension,
            rank: i32,
            fill: Pack,
            /// In a plane, and in all of them.
            points: u64,
            count: u64,
            /// The points lie in rows of this length: one row, unless blocks take tiles of several.
            width: u64,
            is_tiled: bool,
            tiles_across: Divisor,
            axes: [SampledAxis; MAX_WINDOW_AXES],
        }
    }
    kernels {
        RESAMPLE<Resampler, ResampleParams> =
            Kernels::new("resample/resample.cuh", "resample", Resampler::all).occupancy(Resampler::occupancy);
        SAMPLE<Sampler, SampleParams> = Kernels::new("resample/sample.cuh", "sample", Sampler::all);
    }
}

/// Whether a kernel takes the type as it is.
pub fn is_resampled(dtype: DType) -> bool {
    dtype.is_float() || dtype == DType::U8
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resampler {
    pub dtype: DType,
    /// Those that a thread computes at once.
    pub rows: usize,
    /// Otherwise the weights are triangles.
    pub is_polyphase: bool,
}

impl Resampler {
    fn all() -> Vec<Resampler> {
        let kinds = [(1, false), (1, true), (RESAMPLE_ROWS, false), (RESAMPLE_ROWS, true)];
        let of_type = |dtype| kinds.map(|(rows, is_polyphase)| Resampler { dtype, rows, is_polyphase });
        types(is_resampled).into_iter().flat_map(of_type).filter(|it| it.dtype.is_float() || !it.is_polyphase).collect()
    }

    /// Blocks take turns to load and to compute, so a multiprocessor needs several.
    fn occupancy(self) -> Occupancy {
        Occupancy::Blocks(if self.dtype == DType::F64 { 3 } else { 4 })
    }
}

impl Variant for Resampler {
    fn arguments(self) -> String {
        format!("{}, {}, {}", self.dtype, self.rows, self.is_polyphase)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub dtype: DType,
    /// Whether the points have just two coordinates.
    pub is_for_images: bool,
}

impl Sampler {
    fn all() -> Vec<Sampler> {
        let of_type = |dtype| [false, true].map(|is_for_images| Sampler { dtype, is_for_images });
        types(|dtype| dtype != DType::Bool).into_iter().flat_map(of_type).collect()
    }
}

impl Variant for Sampler {
    fn arguments(self) -> String {
        format!("{}, {}", self.dtype, if self.is_for_images { 2 } else { MAX_WINDOW_AXES })
    }
}
