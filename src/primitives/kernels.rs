//! Every primitive's declarations. The build script shares this file and those, and compiles what they list.

// What a declaration needs, for its `use super::*`.
use crate::base::dtype::DType;
use crate::launch::declare::{Declared, declare};
use crate::launch::fields::*;
use crate::launch::kernel::{Kernels, Occupancy, Variant, types};

macro_rules! primitives {
    ($($(#[$wanted:meta])? $name:ident = $path:literal;)*) => {
        $($(#[$wanted])? #[path = $path] pub mod $name;)*

        /// Each with its folder in `cuda`.
        #[allow(dead_code, reason = "only the build script needs the list")]
        pub static ALL: &[(&str, &Declared)] =
            &[("", &crate::launch::declare::DECLARED), $($(#[$wanted])? (stringify!($name), &$name::DECLARED)),*];
    };
}

primitives! {
    #[cfg(feature = "nn")]
    attention = "attention/kernels.rs";
    bricks = "bricks/kernels.rs";
    compact = "compact/kernels.rs";
    #[cfg(feature = "nn")]
    conv = "conv/kernels.rs";
    distance = "distance/kernels.rs";
    #[cfg(feature = "fft")]
    fft = "fft/kernels.rs";
    group = "group/kernels.rs";
    #[cfg(feature = "sparse")]
    hessenberg = "hessenberg/kernels.rs";
    index = "index/kernels.rs";
    join = "join/kernels.rs";
    lines = "lines/kernels.rs";
    lookup = "lookup/kernels.rs";
    map = "map/kernels.rs";
    matmul = "matmul/kernels.rs";
    normalize = "normalize/kernels.rs";
    pairs = "pairs/kernels.rs";
    put = "put/kernels.rs";
    random = "random/kernels.rs";
    recurrence = "recurrence/kernels.rs";
    reduce = "reduce/kernels.rs";
    resample = "resample/kernels.rs";
    scan = "scan/kernels.rs";
    search = "search/kernels.rs";
    sequence = "sequence/kernels.rs";
    #[cfg(feature = "linalg")]
    solve = "solve/kernels.rs";
    sort = "sort/kernels.rs";
    #[cfg(feature = "sparse")]
    sparse = "sparse/kernels.rs";
    transfer = "transfer/kernels.rs";
    window = "window/kernels.rs";
}
