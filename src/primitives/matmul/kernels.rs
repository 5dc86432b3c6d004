//! Our own kernels of matrix products. Their operands are `c`, `a`, `b` and the epilogue's addends.

use crate::base::dtype::DType;
use crate::launch::declare::{USUAL_RANK, declare};
use crate::launch::fields::*;
use crate::launch::kernel::{Kernels, Occupancy, Variant, types};

declare! {
    constants {
        /// Enough for a bias and a residual.
        MAX_ADDENDS = 2;
        FIRST_ADDEND = 3;
        PRODUCT_OPERANDS = FIRST_ADDEND + MAX_ADDENDS;
        /// The side of a block's tile in the tiled kernel.
        PRODUCT_TILE = 64;
        MIRROR_TILE = 32;
        /// Those of a thread in the ragged kernel.
        RAGGED_ROWS = 4;
        /// A cluster of the skinny kernel has this many columns, and a warp takes this much of the depth at once.
        SKINNY_COLUMNS = 64;
        SKINNY_STEP = 32;
        SKINNY_THREADS = 384;
        /// The steps of the depth that a block of the staged kernel holds at once.
        STAGED_STAGES = 3;
        /// A slab is the split form of this many rows or columns, over this much of the depth.
        SLAB_LINES = 128;
        SLAB_DEPTH = 32;
        /// One warpgroup loads, and two multiply.
        SPLIT_THREADS = 384;
        /// Three stages of three slabs, and their barriers.
        PIPELINE_BYTES = 9 * SLAB_BYTES + 128;
    }
    structs {
        /// The scalars have the type that the sums are kept in.
        EpilogueParams {
            /// Unless null, it stands for `alpha`.
            device_alpha: *const char,
            alpha: Pack,
            factors: [Pack; MAX_ADDENDS],
            addends: i32,
            has_relu: bool,
            /// Whether it would change nothing.
            is_empty: bool,
        }

        ProductParams {
            epilogue: EpilogueParams,
            tiles_across: Divisor,
            tiles_down: Divisor,
            /// Unless null, a byte for each block: whether to compute its tile.
            wanted: *const u8,
            rows: Line<PRODUCT_OPERANDS>,
            columns: Line<PRODUCT_OPERANDS>,
            depth: Line<PRODUCT_OPERANDS>,
            batch: Walk<PRODUCT_OPERANDS>,
        }

        /// One element, which multiplies or divides an operand.
        DeviceFactor {
            value: *const char,
            divides: bool,
            /// 1 for `a`, and 2 for `b`.
            operand: i32,
        }

        /// Of `Epilogue::on_device`, which gets the product of the two factors.
        FoldParams {
            on_device: *mut char,
            epilogue: EpilogueParams,
            factor: DeviceFactor,
        }

        ScaledParams {
            product: ProductParams,
            factor: DeviceFactor,
            /// Nothing is done if the factor's size is between one over this and this.
            moderate_limit: f64,
            tiles: u32,
        }

        ThinParams {
            epilogue: EpilogueParams,
            tiles_across: Divisor,
            tiles_down: Divisor,
            /// The blocks that share out the tiles, for each chunk of the depth.
            groups: Divisor,
            /// 2^lane_bits threads share a tile's chunk.
            lane_bits: u32,
            /// The tiles of the whole batch.
            items: u32,
            chunk_length: i64,
            /// The bytes between the sums of neighbouring chunks, which are not rounded; zero if there is one chunk.
            chunk_stride: i64,
            /// For `a` and for `b`.
            lookahead: [Lookahead; 2],
            rows: Line<PRODUCT_OPERANDS>,
            columns: Line<PRODUCT_OPERANDS>,
            depth: Line<PRODUCT_OPERANDS>,
            batch: Walk<PRODUCT_OPERANDS, USUAL_RANK>,
        }

        SkinnyParams {
            epilogue: EpilogueParams,
            has_gelu: bool,
            /// A cluster has 2^split_bits blocks.
            split_bits: u32,
            /// For `b`.
            lookahead: Lookahead,
            operands: [*mut char; PRODUCT_OPERANDS],
            rows: Line<PRODUCT_OPERANDS>,
            columns: Line<PRODUCT_OPERANDS>,
            depth: Line<PRODUCT_OPERANDS>,
        }

        /// How an operand of the staged kernel lies in a stage. See `cuda/matmul/strip.cuh`.
        StripParams {
            /// The packs that cover a run.
            packs: Divisor,
            /// In global memory, the bytes between lines, terms, runs, steps, and the runs that one thread copies.
            line_stride: Stride,
            term_stride: Stride,
            run_stride: Stride,
            step_stride: Stride,
            global_advance: Stride,
            /// The same in a stage.
            between_lines: u32,
            between_terms: u32,
            pitch: u32,
            shared_advance: u32,
            runs_at_once: u32,
            /// Of the whole operand.
            lines: i32,
            /// Its first pack's offset in a stage.
            place: u32,
            follows_depth: bool,
            /// Whether neighbouring runs share lines of the cache.
            has_close_runs: bool,
            /// Whether a warp can load it as the tensor cores' 8 by 8 matrices.
            lies_in_matrices: bool,
        }

        StagedParams {
            epilogue: EpilogueParams,
            strips: [StripParams; 2],
            tiles_across: Divisor,
            has_gelu: bool,
            /// Whether `c` has a wider type than the operands, and whether its columns are the closer in memory.
            widens: bool,
            is_column_major: bool,
            /// The logarithms of a tile's rows and columns, of a warp's rows, and of the chunks of the depth.
            row_bits: u32,
            column_bits: u32,
            warp_row_bits: u32,
            chunk_bits: u32,
            /// Unless it is zero, the chunks' blocks are no cluster, and each one's sums lie this far from the last one's.
            chunk_stride: i64,
            /// The terms of the product, of a block, of a stage, and of one turn for each part.
            depth: i32,
            chunk_length: i32,
            step: i32,
            round: i32,
            parts: u32,
            stage_bytes: u32,
            /// The sums between the runs of a part's tile in shared memory, and between the parts.
            sum_pitch: u32,
            part_pitch: u32,
            /// The offset of what the cluster's blocks send.
            received_place: u32,
            operands: [*mut char; PRODUCT_OPERANDS],
            /// The result's closer axis in memory, and its other one.
            along: Line<PRODUCT_OPERANDS>,
            across: Line<PRODUCT_OPERANDS>,
        }

        ChunksParams {
            epilogue: EpilogueParams,
            /// A row-major `c` for each chunk.
            sums: *const f32,
            has_gelu: bool,
            chunks: u32,
            /// 2^lane_bits threads share a result.
            lane_bits: u32,
            /// The operands are `c` and the addends.
            results: Walk<{ 1 + MAX_ADDENDS }>,
        }

        /// Of the partial sums of `a b`, where `a` is column-major and `b` row-major, and both are long and narrow.
        DeepParams {
            /// One row-major matrix for each warp.
            sums: *mut char,
            a: *const char,
            b: *const char,
            a_stride: Stride,
            b_stride: Stride,
            depth: i64,
            rows: u32,
            columns: u32,
            /// 2^tile_bits neighbouring threads cover the result; the others take the next steps of the depth.
            tile_bits: u32,
            tiles_across: u32,
        }

        /// The operands are `c`, the matrix and the vector.
        RaggedParams {
            chunks: Divisor,
            /// The blocks that share out a matrix's rows, for each chunk of the depth.
            groups: Divisor,
            /// `lanes` if neighbouring threads follow the depth, and else `abreast`.
            neighbours: Divisor,
            follows_depth: bool,
            abreast: u32,
            lanes: u32,
            /// Whether `c` has the type that sums are kept in.
            is_wide: bool,
            chunk_length: i64,
            /// The bytes between the sums of neighbouring chunks.
            chunk_stride: i64,
            lookahead: Lookahead,
            rows: Line<3>,
            depth: Line<3>,
            batch: Walk<3>,
        }

        /// The operands of the batch are the slabs, laid out `[panel of lines][depth]`, and the matrices.
        SplitParams {
            slabs: Divisor,
            panels: Divisor,
            /// For complex matrices: 1 on the left and 2 on the right.
            side: u64,
            lines: Line<1>,
            depth: Line<1>,
            batch: Walk<2>,
        }

        /// Here `a` and `b` are slabs.
        SplitProductParams {
            epilogue: EpilogueParams,
            tiles_across: u32,
            tiles_down: u32,
            /// Those that are computed, of one matrix and of all.
            tiles_each: Divisor,
            tiles: u32,
            /// Along the depth.
            slabs: u32,
            /// A byte for each block of the tiled kernel: whether it must compute its tile, as parts would not do.
            redo: *mut u8,
            is_complex: bool,
            /// Whether to leave out the tiles that lie wholly below the diagonal.
            is_upper: bool,
            /// Whether sums stand that may have lost bits to underflow.
            neglects_tiny_sums: bool,
            /// If this is not zero, `a` is no slabs but a real matrix whose rows are this long, in whole packs.
            unsplit_depth: u32,
            rows: Line<PRODUCT_OPERANDS>,
            columns: Line<PRODUCT_OPERANDS>,
            batch: Walk<PRODUCT_OPERANDS>,
        }

        MirrorParams {
            /// Along each side.
            tiles: Divisor,
            rows: Line<1>,
            columns: Line<1>,
            batch: Walk<1>,
        }
    }
    kernels {
        MIRROR<DType, MirrorParams> = Kernels::new("matmul/mirror.cuh", "mirror", || BY_WIDTH.into());
        TILED<DType, ProductParams> = Kernels::new("matmul/tiled.cuh", "product", || {
            types(|dtype| dtype.real() == DType::F32 || (dtype.is_integer() && !dtype.is_signed()))
        });
        FOLD<DType, FoldParams> =
            Kernels::new("matmul/scaled.cuh", "fold_factor", || types(|dtype| dtype != DType::Bool && !dtype.is_signed()));
        SCALED<DType, ScaledParams> = Kernels::new("matmul/scaled.cuh", "product_scaled", || types(DType::is_inexact));
        THIN<Share, ThinParams> = Kernels::new("matmul/thin.cuh", "product_thin", || Share::all(|dtype| dtype == DType::I8 || !dtype.is_signed()))
            .occupancy(|Share(dtype, rows)| Occupancy::Blocks(if rows == 1 && thin_columns(dtype) == 4 { 4 } else { 2 }));
        EVEN<Share, ThinParams> = Kernels::new("matmul/even.cuh", "product_even", Share::even);
        EVEN_WITH_EPILOGUE<Share, ThinParams> = Kernels::new("matmul/even.cuh", "product_even_epilogue", Share::even);
        DEEP<DType, DeepParams> = Kernels::new("matmul/even.cuh", "product_deep", || types(|dtype| dtype.is_field() && thin_columns(dtype) > 1))
            .occupancy(|_| Occupancy::Blocks(2));
        RAGGED<DType, RaggedParams> =
            Kernels::new("matmul/ragged.cuh", "product_ragged", || vec![DType::I8, DType::U16, DType::U32, DType::F16, DType::BF16])
                .occupancy(|_| Occupancy::Blocks(4));
        SKINNY<Skinny, SkinnyParams> = Kernels::new("matmul/skinny.cuh", "product_skinny", Skinny::all)
            .threads(SKINNY_THREADS)
            .taking_all_shared_memory()
            .hopper_only();
        STAGED<DType, StagedParams> =
            Kernels::new("matmul/staged.cuh", "product_staged", || types(|dtype| dtype.is_inexact() || dtype == DType::I8))
                .occupancy(|_| Occupancy::Blocks(2))
                .taking_all_shared_memory()
                .hopper_only();
        ADD_CHUNKS<DType, ChunksParams> = Kernels::new("matmul/chunks.cuh", "add_chunks", || vec![DType::F16, DType::BF16]);
        SPLIT<(), SplitParams> = Kernels::one("matmul/split.cuh", "split").assuming(|()| format!("sizeof(Slab) == {SLAB_BYTES}"));
        SPLIT_PRODUCT<(), SplitProductParams> = Kernels::one("matmul/split_product.cuh", "product_split")
            .threads(SPLIT_THREADS)
            .occupancy(|()| Occupancy::Blocks(1))
            .taking_all_shared_memory()
            .hopper_only();
    }
}

/// A type of each size, by its logarithm.
pub const BY_WIDTH: [DType; 5] = [DType::U8, DType::U16, DType::U32, DType::U64, DType::C64];

/// Three `bf16` parts of each number, and the range of their sizes.
pub const SLAB_BYTES: usize = 6 * SLAB_LINES * SLAB_DEPTH + 128;

/// The columns that a thread of the thin product takes.
pub fn thin_columns(dtype: DType) -> usize {
    (16 / dtype.size()).min(4)
}

/// An element type, and the rows that a thread takes: as many as the columns, or one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(pub DType, pub usize);

impl Share {
    fn all(is_wanted: fn(DType) -> bool) -> Vec<Share> {
        let numbers = types(is_wanted).into_iter().filter(|&dtype| dtype != DType::Bool);
        let mut all: Vec<_> = numbers.flat_map(|dtype| [Share(dtype, 1), Share(dtype, thin_columns(dtype))]).collect();
        all.dedup();
        all
    }

    fn even() -> Vec<Share> {
        Share::all(|dtype| dtype.is_inexact() && thin_columns(dtype) > 1)
    }
}

impl Variant for Share {
    fn arguments(self) -> String {
        format!("{}, {}, {}", self.0, self.1, thin_columns(self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skinny {
    pub dtype: DType,
    /// Whether `b` is. It is column-major otherwise.
    pub is_row_major: bool,
}

impl Skinny {
    fn all() -> Vec<Skinny> {
        [DType::F16, DType::BF16].map(|dtype| [false, true].map(|is_row_major| Skinny { dtype, is_row_major })).concat()
    }
}

impl Variant for Skinny {
    fn arguments(self) -> String {
        format!("{}, {}", self.dtype, self.is_row_major)
    }
}
