//! The kernels of GMRES's small problem. Each is one block.

use super::*;

fn fields() -> Vec<DType> {
    types(DType::is_field)
}

const HEADER: &str = "hessenberg/hessenberg.cuh";

declare! {
    structs {
        /// The first three are of `c64`.
        Hessenberg {
            triangle: *mut char,
            rotations: *mut char,
            side: *mut char,
            taken: *mut i64,
        }

        NextColumnParams {
            problem: Hessenberg,
            part: *const char,
            other_part: *const char,
            below: *const char,
            is_wanted: *const u8,
            residual: *mut f64,
            /// The column's number.
            step: u32,
        }

        WeightsParams {
            problem: Hessenberg,
            weights: *mut char,
            count: u32,
        }
    }
    kernels {
        TAKE_COLUMN<DType, NextColumnParams> = Kernels::new(HEADER, "hessenberg_take_column", fields);
        FIND_WEIGHTS<DType, WeightsParams> = Kernels::new(HEADER, "hessenberg_find_weights", fields);
    }
}
