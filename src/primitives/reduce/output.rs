//! Where a GPU's reduction writes its results, and the launches that merge partial ones.

use super::sharing::{Load, Sharing};
use super::{Statistic, narrow};
use crate::base::reductions::Reducer;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP};
use crate::primitives::Runner;
use crate::primitives::kernels::reduce::*;
use crate::runtime::RawArray;
use crate::{DType, Reduction, Result};

/// For lines of `length` elements of `dtype`.
pub fn options(statistic: Statistic, dtype: DType, length: usize) -> ReduceOptions {
    let (divisor, seeks_smallest, is_variant) = match statistic {
        Statistic::Of(reduction) => {
            (reduction.divisor(length), reduction.seeks_smallest(), matches!(reduction, Reduction::Std { .. }))
        }
        Statistic::SoftmaxLine { takes_logarithm } => (1.0, false, takes_logarithm),
        Statistic::Moments => (1.0, false, false),
    };
    let all_bits = if dtype.is_integer() { u64::MAX >> (64 - 8 * dtype.size()) } else { 1 };
    let sign_bit = if dtype.is_signed() { all_bits / 2 + 1 } else { 0 };
    let flip = sign_bit ^ if seeks_smallest { all_bits } else { 0 };
    let moment = match statistic {
        Statistic::Of(Reduction::Mean) => Moment::PlainSum,
        Statistic::Of(Reduction::Norm) => Moment::SumOfSquares,
        _ => Moment::SquaredDeviations,
    };
    // `PowerSums` finds the squared deviations times the length.
    let is_spread = moment == Moment::SquaredDeviations
        && matches!(statistic, Statistic::Of(reduction) if reduction.reducer(dtype) == Reducer::PowerSums);
    let (divisor, length) = (divisor * if is_spread { length as f64 } else { 1.0 }, length.min(narrow::MAX_LENGTH));
    ReduceOptions { flip, divisor, reciprocal: divisor.recip(), length, moment, is_variant }
}

/// One reduction, and the array that it fills.
pub struct Output {
    pub statistic: Statistic,
    pub reducer: Reducer,
    /// That of the kernel, which may serve several.
    pub dtype: DType,
    options: ReduceOptions,
    /// It has an element for each line.
    pub dense: RawArray,
}

/// Where a launch writes: final results, or partial ones for a later launch to merge.
pub struct Target {
    pub array: RawArray,
    /// Of one result.
    pub bytes: usize,
    pub is_partial: bool,
    pub is_relayed: bool,
}

impl Output {
    /// For lines of `length` elements.
    pub fn new(statistic: Statistic, dtype: DType, length: usize, dense: &RawArray) -> Result<Self> {
        let (reducer, dense) = match statistic {
            Statistic::Of(reduction) => (reduction.reducer(dtype), dense.clone()),
            Statistic::SoftmaxLine { .. } => (Reducer::SoftmaxLine, dense.clone()),
            Statistic::Moments => (Reducer::Variance, dense.narrowed(dense.layout.rank() - 1, 0..1)?),
        };
        let options = options(statistic, dtype, length);
        Ok(Output { statistic, reducer, dtype: reducer.canonical(dtype).unwrap_or(dtype), options, dense })
    }

    pub fn is_index(&self) -> bool {
        self.reducer == Reducer::ArgExtreme
    }

    /// Integers and extremes are the same in any order.
    pub fn is_exact(&self) -> bool {
        !self.dtype.is_inexact() || matches!(self.reducer, Reducer::Extreme | Reducer::ArgExtreme)
    }

    pub fn folding(&self, pattern: Pattern) -> Folding {
        Folding(pattern, self.reducer, self.dtype)
    }

    /// Room for `parts` partial results for each line. One part goes straight to the output.
    pub fn target(&self, planner: &Planner, parts: usize) -> Result<Target> {
        let folding = self.folding(Pattern::Partials);
        let is_partial = parts > 1 || self.statistic == Statistic::Moments;
        let bytes = if is_partial { folding.partial_bytes() } else { folding.result_bytes() };
        assert!(is_partial || bytes == self.dense.dtype.size(), "the reducer's result differs from the table's");
        let array = match parts {
            1 => self.dense.clone(),
            _ => planner.array(&[parts, self.dense.layout.len(), bytes], DType::U8)?,
        };
        Ok(Target { array, bytes, is_partial, is_relayed: false })
    }

    /// Those of one partial result in the relay.
    pub fn relayed_bytes(&self) -> usize {
        2 * self.folding(Pattern::Partials).partial_bytes()
    }

    /// For a launch whose chunks each leave `count` results.
    pub fn parameters(&self, target: &Target, count: usize) -> ReduceOutput {
        let chunk_stride = if target.is_partial { count * target.bytes } else { 0 };
        let (options, &Target { bytes, is_relayed, .. }) = (ReduceOptions { ..self.options }, target);
        ReduceOutput { options, chunk_stride, bytes, is_relayed }
    }

    /// Merges what a [`target`](Self::target) of so many `parts` holds into the output.
    pub fn merge(&self, planner: &Planner, from: &Target, parts: usize) -> Result<()> {
        if parts == 1 || from.is_relayed {
            return Ok(());
        }
        let count = self.dense.layout.len();
        let sharing = Sharing::across(&planner.card, Load::of(count, parts), WARP);
        let to = self.target(planner, sharing.chunks)?;
        for first in (0..count).step_by(MAX_POSITIONS) {
            let (lines, output) = (MAX_POSITIONS.min(count - first), self.parameters(&to, count));
            let (grid, geometry) = geometry(sharing, lines, lines);
            let reach = |target: &Target, parts: usize| {
                let row = target.array.pointer().at(first * target.bytes).spanning(lines * target.bytes);
                row.along(parts, (count * target.bytes) as isize)
            };
            let (results, partials) = (reach(&to, sharing.chunks), reach(from, parts));
            let parameters = PartialsParams { output, geometry, results, partials, parts, count };
            planner.launch(PARTIALS.of(self.folding(Pattern::Partials)), grid, parameters)?;
        }
        self.merge(planner, &to, sharing.chunks)
    }
}

/// For a launch over `lines`. See [`ReduceGeometry`] for the rest.
pub fn geometry(sharing: Sharing, lines: usize, columns: usize) -> (Grid, ReduceGeometry) {
    let Sharing { lane_bits, chunk_length, chunks } = sharing;
    let groups = lines.div_ceil(THREADS >> lane_bits);
    let geometry = ReduceGeometry { groups, chunk_length, lane_bits, columns, tail_columns: 0 };
    (Grid::of(groups.saturating_mul(chunks)), geometry)
}

impl ReduceOutput {
    pub fn copied(&self) -> Self {
        ReduceOutput { options: ReduceOptions { ..self.options }, ..*self }
    }
}
