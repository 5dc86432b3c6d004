//! Plans the kernel of `cuda/lookup`. A thread moves the widest packs that every operand has whole and aligned.

use super::{Clamp, Lookups, Source};
use crate::Result;
use crate::base::layout::{Axis, Track, Walk};
use crate::launch::declare::Mode;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS};
use crate::primitives::kernels::lookup::*;
use crate::primitives::map::fused::{self, Style};
use crate::primitives::map::is_contiguous;
use crate::runtime::RawArray;

/// The most packs that a thread takes to have 16 bytes of an operand in flight.
const MAX_DEPTH: usize = 4;
const LOOKAHEAD_BYTES: usize = 2 << 20;

/// An axis that the kernel finds its own way along in one operand: `length` elements that lie `stride` bytes apart.
struct Search<'a> {
    operand: usize,
    length: usize,
    stride: isize,
    by: Guide<'a>,
}

#[derive(Clone, Copy)]
enum Guide<'a> {
    Indices(&'a RawArray),
    ComputedIndices,
    Position(Clamp),
}

impl<'a> Search<'a> {
    fn all_of((operand, source): (usize, &'a Source)) -> Vec<Self> {
        let along = |whole: &RawArray, axis: usize, by| {
            let length = whole.shape()[axis];
            let stride = if length > 1 { whole.layout.strides()[axis] * whole.dtype.size() as isize } else { 0 };
            Search { operand, length, stride, by }
        };
        match source {
            Source::Memory | Source::Positions => Vec::new(),
            Source::Taken { whole, axis, indices } => {
                vec![along(whole, *axis, indices.as_ref().map_or(Guide::ComputedIndices, Guide::Indices))]
            }
            Source::Clamped { whole, clamps } => {
                let last = whole.layout.rank() - 1;
                clamps.iter().map(|&clamp| along(whole, last - clamp.behind, Guide::Position(clamp))).collect()
            }
        }
    }

    fn clamp(&self) -> Option<Clamp> {
        if let Guide::Position(clamp) = self.by { Some(clamp) } else { None }
    }

    /// So that any element counts when the bounds are checked.
    fn reach(&self) -> Axis {
        Axis { len: self.length, strides: (0..self.operand).map(|_| 0).chain([self.stride]).collect() }
    }
}

struct Planning<'a> {
    lookups: &'a Lookups<'a>,
    /// Those of taken operands by operand, or else those of clamped ones by axis.
    searches: Vec<Search<'a>>,
    /// Of the results, then the arrays.
    widths: Vec<usize>,
}

pub fn map_with_lookups(planner: &Planner, lookups: &Lookups) -> Result<()> {
    let (planning, job) = (Planning::new(lookups), lookups.job);
    let (mut walk, widths) = (planning.walk(), &planning.widths);
    let row = walk.axes.first().cloned().unwrap_or_else(|| walk.unit_axis());
    let widest = widths.iter().copied().fold(1, usize::max);
    let suit = |&lanes: &usize| lanes * widest <= 16 && planning.has_packs(&walk, &row, lanes);
    let lanes = [16, 8, 4, 2].into_iter().find(suit).unwrap_or(1);
    let mode = |&stride: &isize| if stride == 0 { Mode::Constant } else { Mode::Dense };
    let modes = Mode::pack(row.strides[..widths.len()].iter().map(mode));
    walk.axes.iter_mut().take(1).for_each(|row| row.count_packs(lanes));

    let is_large = walk.count() >= 2 * planner.card.resident_threads();
    // Computed indices are never in memory.
    let moved = widths[..lookups.outputs.len()].iter().chain(&widths[job.results.len()..]).copied().fold(1, usize::max);
    let depth = if is_large { (16 / (lanes * moved)).min(MAX_DEPTH) } else { 1 };
    let reaches: Vec<_> = planning.searches.iter().map(Search::reach).collect();
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let style = Style { lanes, depth, rank: walk.axes.len().max(1), modes };
        let kernel = fused::elementwise(&LOOKUP, planning.arguments(&walk, lanes), job, style);
        let grid = Grid::of(walk.count().div_ceil(THREADS * depth));
        // An element is asked for only once its index has come, so memory would idle without a prefetch.
        let is_swept = |&operand: &usize| lanes == 1 && is_contiguous(&walk.axes, operand, widths[operand]);
        let swept = planning.operands(|source| matches!(source, Source::Memory)).find(is_swept);
        let swept = swept.map(|operand| (walk.pointer(operand), walk.count() * widths[operand]));
        let lookahead = planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES);
        let (settings, walk) = (job.settings(modes), walk.with_lines(&Vec::from_iter(&reaches)));
        planner.launch(
            kernel,
            grid,
            LookupParams { taken: planning.taken(), clamps: planning.clamps(), lookahead, settings, walk },
        )
    })
}

impl<'a> Planning<'a> {
    fn new(lookups: &'a Lookups<'a>) -> Self {
        let Lookups { job, sources, .. } = *lookups;
        let mut searches: Vec<_> = (job.results.len()..).zip(sources).flat_map(Search::all_of).collect();
        searches.sort_by_key(|search| search.clamp().map(|clamp| clamp.behind));
        let types =
            job.results.iter().map(|&result| job.dtype(result)).chain(job.arrays.iter().map(|array| array.dtype));
        Planning { lookups, searches, widths: types.map(|dtype| dtype.size()).collect() }
    }

    fn operands(&self, is_wanted: fn(&Source) -> bool) -> impl Iterator<Item = usize> {
        let numbered = (self.lookups.job.results.len()..).zip(self.lookups.sources);
        numbered.filter(move |(_, source)| is_wanted(source)).map(|(operand, _)| operand)
    }

    fn clamped_along(&self, behind: usize) -> impl Iterator<Item = &Search<'a>> {
        self.searches.iter().filter(move |search| search.clamp().is_some_and(|clamp| clamp.behind == behind))
    }

    /// In the first output's order.
    fn walk(&self) -> Walk {
        let Lookups { job, outputs, .. } = *self.lookups;
        let results = (0..job.results.len()).map(|result| outputs.get(result).map_or(Track::NONE, RawArray::track));
        let guide = |number: usize| match self.searches.get(number).map(|search| search.by) {
            Some(Guide::Indices(indices)) => indices.track_in(job.shape),
            _ if self.clamped_along(number).next().is_none() => Track::NONE,
            _ => Track { added_axes: job.shape.len() - 1 - number, ..Track::counting(1, &[1]) },
        };
        let mut walk = Walk::new(job.shape, results.chain(job.tracks()).chain((0..MAX_INDICES).map(guide)));
        walk.order_by(|axis| axis.strides[0]);
        walk
    }

    /// Whether every operand has whole and aligned packs along `row`, or one value for each, and so has every index.
    fn has_packs(&self, walk: &Walk, row: &Axis, lanes: usize) -> bool {
        let suits = |operand: usize| {
            let steps = walk.axes.iter().skip(1).map(|axis| axis.strides[operand]);
            let jumps = self.searches.iter().filter(|search| search.operand == operand).map(|search| search.stride);
            let offsets = steps.chain(jumps).fold(walk.starts[operand], |bits, stride| bits | stride as usize);
            let (stride, width) = (row.strides[operand], self.widths[operand]);
            stride == 0 || (stride == width as isize && offsets.is_multiple_of(width * lanes))
        };
        let mut operands =
            (0..self.lookups.outputs.len()).chain(self.operands(|source| !matches!(source, Source::Positions)));
        let computes_indices = self.searches.iter().any(|search| matches!(search.by, Guide::ComputedIndices));
        let shares_indices = !computes_indices && row.strides[self.widths.len()..].iter().all(|&stride| stride == 0);
        row.len.is_multiple_of(lanes) && shares_indices && operands.all(suits)
    }

    /// The kernel's shortcuts, and its masks of operands.
    fn arguments(&self, walk: &Walk, lanes: usize) -> String {
        fn mask(operands: impl Iterator<Item = usize>) -> String {
            operands.map(|operand| 1u32 << operand).sum::<u32>().to_string()
        }
        let computed = self.searches.iter().filter(|search| matches!(search.by, Guide::ComputedIndices));
        let kinds = [
            mask(self.operands(|source| matches!(source, Source::Taken { .. }))),
            mask(computed.map(|search| search.operand)),
            mask(self.operands(|source| matches!(source, Source::Positions))),
        ];
        let clamped = (0..MAX_INDICES).map(|behind| mask(self.clamped_along(behind).map(|search| search.operand)));
        let is_flat = |row: &Axis| {
            self.widths.iter().zip(&row.strides).all(|(width, &stride)| [0, (width * lanes) as isize].contains(&stride))
        };
        let is_near =
            |search: &Search| i32::try_from(search.length.saturating_mul(search.stride.unsigned_abs().max(1))).is_ok();
        let shortcuts = [matches!(&walk.axes[..], [row] if is_flat(row)), self.searches.iter().all(is_near)];
        shortcuts.map(|holds| holds.to_string()).into_iter().chain(kinds).chain(clamped).collect::<Vec<_>>().join(", ")
    }

    fn taken(&self) -> Vec<TakenAxis> {
        let axes = self.searches.iter().zip(self.lookups.checks);
        axes.map(|(&Search { length, stride, .. }, check)| TakenAxis { report: check.pointer(), length, stride })
            .collect()
    }

    fn clamps(&self) -> Vec<ClampedAxis> {
        let axis = |search: &Search| {
            let first = search.clamp()?.start;
            Some(ClampedAxis { first, last: first + search.length - 1, stride: search.stride })
        };
        self.searches.iter().filter_map(axis).collect()
    }
}
