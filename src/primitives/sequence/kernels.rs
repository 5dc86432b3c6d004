//! The kernel of evenly spaced values.

use super::*;

declare! {
    structs {
        SequenceParams { out: *mut char, count: i64, start: Pack, step: Pack }
    }
    kernels {
        SEQUENCE<DType, SequenceParams> =
            Kernels::new("sequence/sequence.cuh", "sequence", || types(|dtype| dtype != DType::Bool && !dtype.is_signed()));
    }
}
