//! The kernel of evenly spaced values.

use crate::base::dtype::DType;
use crate::launch::declare::declare;
use crate::launch::fields::*;
use crate::launch::kernel::{Kernels, types};

declare! {
    structs {
        SequenceParams { out: *mut char, count: i64, start: Pack, step: Pack }
    }
    kernels {
        SEQUENCE<DType, SequenceParams> =
            Kernels::new("sequence/sequence.cuh", "sequence", || types(|dtype| dtype != DType::Bool && !dtype.is_signed()));
    }
}
