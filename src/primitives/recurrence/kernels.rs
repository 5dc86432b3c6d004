//! The kernels of recursive filters.

use super::*;
use crate::launch::declare::{MAX_RANK, Mode, WARP};
use crate::launch::kernel::Body;

/// The most values that the sections of one scan keep between two samples.
pub const MAX_STATES: usize = 16;
/// A biquad has five for its two states, and no longer section has more for each.
const MAX_COEFFICIENTS: usize = MAX_STATES / 2 * 5;
pub const CONSTANTS_PER_LAUNCH: usize = 256;

declare! {
    structs {
        /// The operands are the output and the inputs.
        RecurrenceParams<B> {
            /// Each section's `b`, and then its `a` but for the leading one.
            coefficients: [f64; MAX_COEFFICIENTS],
            /// See `Matrices` in `recurrence.cuh`.
            matrices: *const f64,
            /// See `Tree` in `scan/look_back.cuh`.
            nodes: *mut VolatileWord,
            /// Either may be null. Dense, and of shape `[sections, lines / columns, order, columns]`.
            initial: *const f64,
            last: *mut f64,
            lines: i64,
            columns: i64,
            /// The number of this launch's first line.
            first_line: i64,
            /// The blocks that share out the lines, for each chunk.
            groups: Divisor,
            /// 2^lane_bits threads share a chunk of a line, and each filters 2^run_bits consecutive samples.
            lane_bits: u32,
            run_bits: u32,
            /// The threads of a line are 2^distance_bits apart.
            distance_bits: u32,
            chunks: u32,
            lookahead: Lookahead,
            settings: Settings,
            line: BodyLine<0>,
            walk: BodyWalk<0>,
        }
        SequentialParams {
            /// As those of `RecurrenceParams`.
            coefficients: *const f64,
            /// Of shape `[lines, length]`, and filtered in place.
            rows: *mut f64,
            /// Both of shape `[lines, sections, order]`. The states are updated, and the rings are scratch memory.
            states: *mut f64,
            rings: *mut f64,
            lines: i64,
            length: i64,
            sections: i64,
            order: i64,
        }
        ConstantsParams {
            to: *mut f64,
            count: u32,
            values: [f64; CONSTANTS_PER_LAUNCH],
        }
    }
    kernels {
        RECURRENCE<Filtering, RecurrenceParams> =
            Kernels::new("recurrence/recurrence.cuh", "recurrence", || Filtering::PREBUILT.into())
                .attributes("RECURRENCE_BOUNDS");
        SEQUENTIAL<(), SequentialParams> =
            Kernels::one("recurrence/sequential.cuh", "sequential_recurrence").threads(WARP);
        CONSTANTS<(), ConstantsParams> = Kernels::one("recurrence/constants.cuh", "write_constants");
    }
}

/// What a scan is compiled for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filtering {
    pub input: DType,
    pub output: DType,
    pub order: usize,
    pub sections: usize,
}

impl Filtering {
    pub const PREBUILT: [Filtering; 2] = [Filtering::biquad(DType::F32), Filtering::biquad(DType::F64)];

    const fn biquad(dtype: DType) -> Filtering {
        Filtering { input: dtype, output: dtype, order: 2, sections: 1 }
    }
}

impl Variant for Filtering {
    fn arguments(self) -> String {
        format!("{}, {}, {}, {}", self.input, self.output, self.order, self.sections)
    }

    fn body(self) -> Option<Body> {
        let (widths, modes) = (vec![self.input.size(); 2], Some(Mode::pack([Mode::Strided; 2])));
        Some(Body { outputs: 1, widths, scalars: 1, rank: MAX_RANK, lanes: 1, depth: 1, modes })
    }

    fn statements(self) -> String {
        "packs[0] = packs[1];".to_owned()
    }
}
