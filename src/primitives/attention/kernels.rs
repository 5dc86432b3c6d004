//! The kernels of scaled dot-product attention.

use super::*;

declare! {
    constants {
        /// A block of the tiled kernel has this many queries, and as many keys and columns as fill these packs.
        TILED_QUERIES = 64;
        TILED_PACKS = 16;
        TILED_THREADS = 128;
        /// The keys that each team of the decoding kernel loads at once.
        DECODE_DEPTH = 4;
        /// A *part* is the result over some of the keys: the two numbers of their softmax, and then their mean.
        PART_HEADER = 2;
        FLASH_THREADS = 128;
        FLASH_KEYS = 64;
        /// The results of one block: its queries times its head size.
        FLASH_RESULTS = 8192;
        /// On Hopper a block has two warpgroups, each with 64 queries.
        GROUPS_THREADS = 256;
        GROUPS_QUERIES = 128;
    }
    structs {
        /// An array of four axes, with its strides in bytes. One that is not given starts at null.
        Heads {
            start: *mut char,
            batch: Stride,
            head: Stride,
            row: Stride,
            column: Stride,
        }
        AttentionParams {
            output: Heads,
            queries: Heads,
            keys: Heads,
            values: Heads,
            mask: Heads,
            bias: Heads,
            /// Null, or an `i64` for each of the batch.
            lengths: *const char,
            length_stride: Stride,
            report: *mut Report,
            /// Null, or a byte for each query of each head, which the flash kernel sets for the tiled one.
            redo: *mut u8,
            /// For each query and split, what the decoding kernel leaves to be merged. Null if the splits are a cluster.
            parts: *mut char,
            scale: f64,
            /// The bits of an `f32`: the scale over ln 2.
            scale_in_bits: u32,
            /// Those of the tiled kernel, which a smaller grid may share out.
            tiles: u32,
            head_count: u32,
            /// The heads of queries that share one of keys.
            group: u32,
            query_count: i32,
            key_count: i32,
            size: i32,
            value_size: i32,
            is_causal: bool,
            /// Whether the rows of the queries, keys, values and output are whole and aligned packs.
            is_packed: bool,
            /// In decoding, the blocks that share a query's keys, and the threads that share one key.
            splits: u32,
            team: u32,
        }
    }
    kernels {
        TILED<DType, AttentionParams> =
            Kernels::new("attention/tiled.cuh", "attend_tiled", || types(DType::is_float))
                .threads(TILED_THREADS)
                .occupancy(|dtype| Occupancy::Blocks(tiled_blocks(dtype)))
                .taking_all_shared_memory()
                .assuming(|dtype| format!("sizeof(Tiles<{}>) == {}", dtype.wide(), tiled_shared_bytes(dtype)));
        DECODE<DType, AttentionParams> =
            Kernels::new("attention/decode.cuh", "attend_decode", || types(DType::is_float));
        MERGE<DType, AttentionParams> = Kernels::new("attention/decode.cuh", "attend_merge", || types(DType::is_float));
        FLASH<Flash, AttentionParams> = Kernels::new("attention/flash.cuh", "attend_flash", Flash::all)
            .threads(FLASH_THREADS)
            .occupancy(|_| Occupancy::Blocks(2))
            .taking_all_shared_memory()
            .assuming(|flash| format!("sizeof(FlashTiles<{}>) == {}", flash.arguments(), flash.shared_bytes(true)));
        GROUPS<Groups, AttentionParams> = Kernels::new("attention/warpgroups.cuh", "attend_warpgroups", Groups::all)
            .threads(GROUPS_THREADS)
            .occupancy(|Groups { dtype, size }| Occupancy::Blocks(if dtype.size() * size == 128 { 2 } else { 1 }))
            .taking_all_shared_memory()
            .hopper_only()
            .assuming(|own| format!("sizeof(GroupTiles<{}>) == {}", own.arguments(), own.shared_bytes(true)));
    }
}

/// Those of the tiled kernel that share a multiprocessor.
pub fn tiled_blocks(dtype: DType) -> usize {
    if dtype == DType::F64 { 2 } else { 3 }
}

/// The keys, and the columns of the queries or the values, in a tile of the tiled kernel.
pub fn tiled_columns(dtype: DType) -> usize {
    TILED_PACKS * 16 / dtype.wide().size()
}

/// Rows of queries, of weights, and of keys or values, each with a pack of padding.
pub fn tiled_shared_bytes(dtype: DType) -> usize {
    (2 * TILED_QUERIES + tiled_columns(dtype)) * (TILED_PACKS + 1) * 16
}

/// A flash kernel, for heads of up to `size`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flash {
    pub dtype: DType,
    pub size: usize,
}

impl Flash {
    /// The smallest heads come first.
    pub fn all() -> Vec<Flash> {
        [64, 128].into_iter().flat_map(|size| [DType::F16, DType::BF16].map(|dtype| Flash { dtype, size })).collect()
    }

    /// Those of a block.
    pub fn queries(self) -> usize {
        FLASH_RESULTS / self.size
    }

    /// Rows of queries, keys and values, and last of what masks add to the scores. Each has a pack of padding.
    pub fn shared_bytes(self, has_masks: bool) -> usize {
        let row_bytes = |columns: usize| columns * self.dtype.size() + 16;
        let addends = if has_masks { self.queries() * row_bytes(FLASH_KEYS) } else { 0 };
        (self.queries() + 2 * FLASH_KEYS) * row_bytes(self.size) + addends
    }
}

impl Variant for Flash {
    fn arguments(self) -> String {
        format!("{}, {}", self.dtype, self.size)
    }
}

/// Hopper's flash kernel, for heads of up to `size`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Groups {
    pub dtype: DType,
    pub size: usize,
}

impl Groups {
    /// The smallest heads come first. The parts of a larger one of `f32` would not fit in registers.
    pub fn all() -> Vec<Groups> {
        let halves = Flash::all().into_iter().map(|Flash { dtype, size }| Groups { dtype, size });
        halves.chain([Groups { dtype: DType::F32, size: 64 }]).collect()
    }

    /// The stages' keys and values, the queries of halves, and last what masks add to the scores.
    pub fn shared_bytes(self, has_masks: bool) -> usize {
        let (stages, parts, queries) = if self.dtype == DType::F32 { (2, 3, 0) } else { (4, 1, GROUPS_QUERIES) };
        let addends = if has_masks { GROUPS_QUERIES * (FLASH_KEYS + 8) * self.dtype.size() } else { 0 };
        (queries + stages * 2 * parts * FLASH_KEYS) * self.size * 2 + addends
    }
}

impl Variant for Groups {
    fn arguments(self) -> String {
        format!("{}, {}", self.dtype, self.size)
    }
}
