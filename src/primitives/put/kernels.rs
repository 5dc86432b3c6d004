//! The kernels that write at indices.

use super::*;

declare! {
    constants {
        /// The positions that a thread screens or writes.
        PUT_DEPTH = 4;
        PUT_OPERANDS = 5;
        /// The keys whose bits a warp's words have between them.
        SCREEN_TILE = 1024;
    }
    enums {
        /// The last two are numbers: the key of the line's index zero, and the position along the indexed axis.
        #[allow(dead_code, reason = "only the kernels name the last two")]
        PutOperand { Value, Index, Target, Line, Position }
    }
    structs {
        Election {
            table: *mut u64,
            /// Zero if the table has a word for every key.
            hash_bits: u32,
            is_screened: bool,
            has_duplicates: *mut u64,
        }

        ClearElectionParams { election: Election, words: u64 }

        PutParams {
            report: *mut Report,
            has_failed: *mut u64,
            /// The screen's bits.
            seen: *mut u64,
            election: Election,
            /// Whether they are `i32`, and not `i64`.
            has_short_indices: bool,
            /// Of the indexed axis, with the steps along it in the target and among the keys.
            length: u64,
            stride: Stride,
            key_stride: u64,
            /// The whole of the walk's first axis, with the steps to a thread's further positions.
            further: Line<PUT_OPERANDS>,
            walk: Walk<PUT_OPERANDS>,
        }

        PutFewParams {
            report: *mut Report,
            /// One vector serves every line.
            indices: *const char,
            count: Line<1>,
            has_short_indices: bool,
            /// Of the indexed axis in the target.
            length: u64,
            stride: Stride,
            walk: Walk<PUT_OPERANDS>,
        }
    }
    kernels {
        PUT_SCREEN<(), PutParams> = Kernels::one("put/put.cuh", "put_screen");
        PUT_CLEAR<(), ClearElectionParams> = Kernels::one("put/put.cuh", "put_clear");
        PUT_ELECT<(), PutParams> = Kernels::one("put/put.cuh", "put_elect");
        PUT_WRITE<Width, PutParams> = Kernels::new("put/put.cuh", "put_write", Width::all);
        PUT_FEW<Width, PutFewParams> = Kernels::new("put/put.cuh", "put_few", Width::all);
    }
}

/// The bytes that move together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width(pub usize);

impl Width {
    fn all() -> Vec<Width> {
        [1, 2, 4, 8, 16].map(Width).into()
    }
}

impl Variant for Width {
    fn arguments(self) -> String {
        self.0.to_string()
    }
}
