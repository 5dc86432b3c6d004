//! The reducing kernels.

use crate::base::dtype::DType;
use crate::base::reductions::Reducer;
use crate::launch::declare::{MAX_RANK, USUAL_RANK, declare};
use crate::launch::fields::*;
use crate::launch::kernel::{Body, Kernels, Occupancy, Variant};

use super::map::MapParams;

declare! {
    constants {
        /// The loads that a thread has in flight.
        BATCH = 4;
        /// The packs that a thread of the short kernel stages.
        SHORT_PACKS = 4;
        /// The numbers in a variance's partial result.
        MOMENTS = 5;
        /// The most reductions in one launch. More would leave too few threads on the card.
        MAX_TOGETHER = 4;
    }
    enums {
        /// The sum that `PowerSums` makes its result from: a mean, a norm or a variance.
        Moment { PlainSum, SumOfSquares, SquaredDeviations }
    }
    structs {
        ReduceOptions {
            /// Turns the largest into the smallest, and a signed order into an unsigned one.
            flip: Bits,
            /// What a sum, or a sum of squared deviations, is divided by.
            divisor: f64,
            reciprocal: f64,
            /// Only `PowerSums` reads these two: a line's length, and which result to make.
            length: u32,
            moment: Moment,
            /// Makes a variance a deviation, and a softmax a log-softmax.
            is_variant: bool,
        }

        ReduceOutput {
            options: ReduceOptions,
            /// The bytes between the partial results of neighbouring chunks; zero if the results are final.
            chunk_stride: i64,
            /// Of one result.
            bytes: u32,
            /// Whether partial results go to the relay, where each has twice its size.
            is_relayed: bool,
        }

        /// For a launch whose last blocks merge the others' partial results, which reach them through the relay.
        Collecting {
            /// The blocks before those.
            workers: u32,
            /// 2^lane_bits threads share the parts of a line.
            lane_bits: u32,
            parts: u32,
            lines: u32,
            /// Whether the merged results are left unfinished.
            stays_partial: bool,
            /// For each output: a dense `[parts][lines]` array in the relay, and the lines' results.
            relays: [*mut VolatileWord; MAX_TOGETHER],
            results: [*mut char; MAX_TOGETHER],
        }

        ReduceGeometry {
            /// The blocks that share out the lines, for each chunk.
            groups: Divisor,
            chunk_length: i64,
            /// 2^lane_bits threads share a chunk of a line.
            lane_bits: u32,
            /// The elements along the walk's first axis, where that counts packs.
            columns: u32,
            /// The columns of a partial row that follows the last whole one.
            tail_columns: u32,
        }

        /// The operands are the results and the inputs; and last, not an address, each element's index.
        ReduceParams<B> {
            outputs: [ReduceOutput; MAX_TOGETHER],
            geometry: ReduceGeometry,
            collecting: Collecting,
            settings: Settings,
            line: BodyLine<1>,
            /// The line is reduced at each position along this axis too.
            outer: BodyLine<1>,
            /// In place of a stride: the farthest from its start that an operand's pack may begin, if the bytes around
            /// it are to be read too.
            inside: BodyLine<0>,
            /// The columns, with the number of each one's result, and what it adds to an index.
            row: Walk<2, USUAL_RANK>,
            walk: BodyWalk<1>,
        }

        /// The line is the walk's first axis, and a chunk is a block's positions.
        ShortParams<B> { output: ReduceOutput, geometry: ReduceGeometry, first_index: i64, index_step: Stride, map: MapParams }

        /// Merges a dense `[parts][count]` array of partial results along its first axis.
        PartialsParams {
            output: ReduceOutput,
            geometry: ReduceGeometry,
            results: *mut char,
            partials: *const char,
            parts: i64,
            count: i64,
        }
    }
    kernels {
        ROWS<Folding, ReduceParams> = Kernels::new("reduce/reduce.cuh", "reduce_rows", || Folding::all(Pattern::Rows))
            // Left to itself, the compiler spills these for the sake of a fifth block.
            .occupancy(|folding| if folding.1 == Reducer::PowerSums { Occupancy::Blocks(4) } else { Occupancy::Any });
        COLUMNS<Folding, ReduceParams> = Kernels::new("reduce/reduce.cuh", "reduce_columns", || Folding::all(Pattern::Columns));
        SHORT<Folding, ShortParams> = Kernels::new("reduce/short.cuh", "reduce_short", || Folding::all(Pattern::Short));
        PARTIALS<Folding, PartialsParams> = Kernels::new("reduce/reduce.cuh", "reduce_partials", || Folding::all(Pattern::Partials))
            .assuming(|folding| {
                let (reducer, partial, result) = (folding.arguments(), folding.partial_bytes(), folding.result_bytes());
                format!("sizeof({reducer}::Partial) == {partial} && sizeof({reducer}::Out) == {result}")
            });
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Rows,
    Columns,
    Short,
    Partials,
}

/// A kernel's pattern, its reducer, and the type of the elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Folding(pub Pattern, pub Reducer, pub DType);

impl Reducer {
    /// The element type whose kernel serves `dtype`, if one does.
    pub fn canonical(self, dtype: DType) -> Option<DType> {
        match self {
            Reducer::Sum | Reducer::Product => Some(if dtype == DType::I64 { DType::U64 } else { dtype }),
            Reducer::Extreme | Reducer::ArgExtreme => (!dtype.is_complex()).then_some(dtype.unsigned()),
            Reducer::Variance | Reducer::Norm => dtype.is_inexact().then_some(dtype),
            Reducer::SoftmaxLine => dtype.is_float().then_some(dtype),
            Reducer::PowerSums => (!dtype.is_inexact() && dtype.size() <= 2).then_some(dtype),
        }
    }
}

impl Folding {
    fn all(pattern: Pattern) -> Vec<Folding> {
        let of_type = |dtype| Reducer::ALL.iter().map(move |&reducer| Folding(pattern, reducer, dtype));
        let is_canonical = |&Folding(_, reducer, dtype): &Folding| reducer.canonical(dtype) == Some(dtype);
        DType::ALL.into_iter().flat_map(of_type).filter(is_canonical).collect()
    }

    /// The elements in a pack, for operands of at most `width` bytes. Some kernels have registers for only a few.
    pub fn lanes(all: &[Folding], width: usize) -> usize {
        let partial_bytes: usize = all.iter().map(|folding| folding.partial_bytes()).sum();
        let most = |folding: &Folding| match folding {
            Folding(Pattern::Columns, ..) if partial_bytes > 16 => 4,
            Folding(Pattern::Columns, ..) | Folding(Pattern::Rows, Reducer::ArgExtreme, _) => 8,
            _ => 16,
        };
        all.iter().map(most).fold(16 / width, usize::min)
    }

    /// The size of the reducer's `Out`.
    pub fn result_bytes(self) -> usize {
        match self.1 {
            Reducer::Sum | Reducer::Product => self.2.sum().size(),
            Reducer::Extreme => self.2.size(),
            Reducer::ArgExtreme | Reducer::PowerSums => 8,
            Reducer::Variance | Reducer::Norm => self.2.real().size(),
            Reducer::SoftmaxLine => self.partial_bytes(),
        }
    }

    /// The size of the reducer's `Partial`.
    pub fn partial_bytes(self) -> usize {
        let wide = self.2.wide();
        match self.1 {
            Reducer::Sum | Reducer::Product if !wide.is_inexact() => 8,
            Reducer::Sum => 2 * wide.size(),
            Reducer::Product => 2 * wide.size().max(8),
            Reducer::Extreme => wide.size().max(4),
            Reducer::ArgExtreme | Reducer::PowerSums => 16,
            Reducer::Variance => MOMENTS * wide.size(),
            Reducer::Norm => 3 * wide.real().size(),
            Reducer::SoftmaxLine => 2 * wide.size(),
        }
    }
}

impl Variant for Folding {
    fn arguments(self) -> String {
        format!("reducers::{:?}<{}>", self.1, self.2)
    }

    fn body(self) -> Option<Body> {
        let (widths, lanes) = (vec![self.2.size(); 2], Folding::lanes(&[self], self.2.size()));
        (self.0 != Pattern::Partials).then_some(Body { outputs: 1, widths, scalars: 1, rank: MAX_RANK, lanes, depth: 1, modes: None })
    }

    fn statements(self) -> String {
        "packs[0] = packs[1];".to_owned()
    }
}
