//! The sorting kernels.

use super::*;

declare! {
    structs {
        /// An element type, as far as its order goes, and what a sort of it gives.
        SortKind {
            /// The bits of an element; its sign bit if it has one; and its infinity if it is a float.
            bits: u64,
            sign: Bits,
            infinity: Bits,
            gives_indices: bool,
        }

        /// The operands are the output and the input.
        SortLinesParams {
            kind: SortKind,
            /// A block has 2^tile_bits slots, and a line 2^line_bits of them.
            tile_bits: u32,
            line_bits: u32,
            /// For each operand, whether neighbouring lines are closer than a line's neighbouring elements.
            is_across: [bool; 2],
            line: Line<2>,
            walk: Walk<2>,
        }

        SortWordsParams {
            kind: SortKind,
            words: *mut u64,
            values: *const char,
            results: *mut char,
            count: u32,
            row_length: u32,
            /// The bits of a position, and those that earlier rounds have sorted by.
            position_bits: u32,
            sorted_bits: u32,
        }
    }
    kernels {
        /// For each type of key.
        SORT_LINES<DType, SortLinesParams> = Kernels::new("sort/sort.cuh", "sort_lines", || vec![DType::U16, DType::U32, DType::U64])
            .taking_all_shared_memory();
        SORT_WORDS<(), SortWordsParams> = Kernels::one("sort/sort.cuh", "sort_words");
        SORT_RESULTS<(), SortWordsParams> = Kernels::one("sort/sort.cuh", "sort_results");
    }
}
