//! The kernel of scans.

use super::reduce::ReduceOptions;
use super::*;
use crate::base::reductions::Reducer;
use crate::launch::declare::{MAX_RANK, Mode};
use crate::launch::kernel::Body;

declare! {
    structs {
        /// The operands are the output, the inputs, and the output of indices.
        ScanParams<B> {
            /// See `Tree` in `look_back.cuh`.
            nodes: *mut VolatileWord,
            /// The blocks that share out the lines, for each chunk.
            groups: Divisor,
            /// 2^lane_bits threads share a chunk of a line, and each combines `run` consecutive elements.
            lane_bits: u32,
            run: u32,
            /// Between the threads of a line.
            distance: u32,
            chunks: u32,
            /// Whether each thread has a line, and the lines follow one another in all operands.
            is_packed: bool,
            /// Of a user's operator.
            identity: Pack,
            options: ReduceOptions,
            lookahead: Lookahead,
            settings: Settings,
            line: BodyLine<1>,
            walk: BodyWalk<1>,
        }
    }
    kernels {
        SCAN<Scanning, ScanParams> = Kernels::new("scan/scan.cuh", "scan", Scanning::all)
            .occupancy(Scanning::occupancy)
            .assuming(|scanning| scanning.sizes().condition(&scanning.operator()));
        SCAN_COLUMNS<(), ScanParams> = Kernels::new("scan/columns.cuh", "scan_columns", Vec::new);
    }
}

/// What a planner must know of an operator.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The elements that a thread takes.
    pub max_run: usize,
    pub node_words: usize,
}

impl Sizes {
    /// For an operator whose `Total` and `Node` have these bytes.
    pub fn of(total: usize, node: usize) -> Sizes {
        Sizes { max_run: 128 / total, node_words: node / 4 }
    }

    /// That an operator has these, in C++.
    pub fn condition(self, operator: &str) -> String {
        format!("{operator}::MAX_RUN == {} && {operator}::Node::WORDS == {}", self.max_run, self.node_words)
    }
}

/// The operator that is named after a reducer, and the reducer's canonical type of the elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scanning(pub Reducer, pub DType);

impl Scanning {
    fn all() -> Vec<Scanning> {
        let of_type = |dtype| Reducer::ALL.iter().map(move |&reducer| Scanning(reducer, dtype));
        DType::ALL.into_iter().flat_map(of_type).filter(|scanning| scanning.is_prebuilt()).collect()
    }

    /// Any type can be widened to one that is.
    pub fn is_prebuilt(self) -> bool {
        let Scanning(reducer, dtype) = self;
        let is_wanted = match reducer {
            Reducer::Sum => true,
            Reducer::Product | Reducer::Extreme | Reducer::ArgExtreme => dtype == DType::F32 || dtype.widest() == dtype,
            _ => false,
        };
        is_wanted && reducer.canonical(dtype) == Some(dtype)
    }

    /// Whether the prebuilt kernel has the code for whole chunks, which takes long to compile.
    pub fn is_tuned(self) -> bool {
        self.0 == Reducer::Sum
    }

    pub fn operator(self) -> String {
        format!("scans::{:?}<{}>", self.0, self.1)
    }

    pub fn sizes(self) -> Sizes {
        let Scanning(reducer, dtype) = self;
        let (summed, word) = (dtype.wide().sum().size(), dtype.size().max(4));
        match reducer {
            Reducer::Sum => Sizes { max_run: if summed == 16 { 8 } else { 16 }, ..Sizes::of(summed, summed) },
            Reducer::Product => Sizes::of(summed, dtype.widest().size()),
            Reducer::Extreme => Sizes::of(word, word),
            _ => Sizes::of(2 * word, 2 * word),
        }
    }

    pub fn occupancy(self) -> Occupancy {
        if self.0 == Reducer::Sum && self.1.wide() == DType::F32 { Occupancy::Full } else { Occupancy::Blocks(4) }
    }
}

impl Variant for Scanning {
    fn arguments(self) -> String {
        format!("{}, false", self.operator())
    }

    fn body(self) -> Option<Body> {
        let (widths, modes) = (vec![self.1.size(); 2], Some(Mode::pack([Mode::Dense, Mode::Unit])));
        Some(Body { outputs: 1, widths, scalars: 1, rank: MAX_RANK, lanes: 1, depth: 1 + usize::from(self.is_tuned()), modes })
    }

    fn statements(self) -> String {
        "packs[0] = packs[1];".to_owned()
    }
}
