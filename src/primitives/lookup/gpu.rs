//! Plans the kernel of `cuda/lookup`. A thread moves the widest packs that every operand has whole and aligned.

use super::{Lookups, Source};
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

pub fn map_with_lookups(planner: &Planner, &Lookups { job, sources, checks, outputs }: &Lookups) -> Result<()> {
    let numbered = || (job.results.len()..).zip(sources);
    let taken: Vec<_> = numbered()
        .filter_map(|(operand, source)| match source {
            Source::Taken { whole, axis, indices } => Some(Taken::new(operand, whole, *axis, indices.as_ref())),
            _ => None,
        })
        .collect();
    let counted: u32 =
        numbered().map(|(operand, source)| u32::from(matches!(source, Source::Positions)) << operand).sum();
    let types = job.results.iter().map(|&result| job.dtype(result)).chain(job.arrays.iter().map(|array| array.dtype));
    let widths: Vec<_> = types.map(|dtype| dtype.size()).collect();
    let results = (0..job.results.len()).map(|result| outputs.get(result).map_or(Track::NONE, RawArray::track));
    let indices = (0..MAX_TAKEN).map(|number| taken.get(number).and_then(|own| own.indices));
    let indices = indices.map(|indices| indices.map_or(Track::NONE, |indices| indices.track_in(job.shape)));
    let mut walk = Walk::new(job.shape, results.chain(job.tracks()).chain(indices));
    walk.order_by(|axis| axis.strides[0]);

    let row = walk.axes.first().cloned().unwrap_or_else(|| walk.unit_axis());
    let is_constant = |operand: usize| row.strides[operand] == 0;
    let has_packs = |operand: usize, lanes: usize| {
        let steps = walk.axes.iter().skip(1).map(|axis| axis.strides[operand]);
        let lookup = taken.iter().find(|own| own.operand == operand).map(|own| own.stride);
        let offsets = steps.chain(lookup).fold(walk.starts[operand], |bits, stride| bits | stride as usize);
        let is_dense =
            row.strides[operand] == widths[operand] as isize && offsets.is_multiple_of(widths[operand] * lanes);
        is_dense || is_constant(operand) || counted >> operand & 1 == 1
    };
    let suit = |&lanes: &usize| {
        let shares_indices = job.results.len() == outputs.len() && (widths.len()..walk.starts.len()).all(is_constant);
        row.len.is_multiple_of(lanes) && shares_indices && (0..widths.len()).all(|operand| has_packs(operand, lanes))
    };
    let widest = widths.iter().copied().fold(1, usize::max);
    let lanes = [16, 8, 4, 2].into_iter().filter(|lanes| lanes * widest <= 16).find(suit).unwrap_or(1);
    let modes =
        Mode::pack((0..widths.len()).map(|operand| if is_constant(operand) { Mode::Constant } else { Mode::Dense }));
    walk.axes.iter_mut().take(1).for_each(|row| row.count_packs(lanes));

    let is_large = walk.count() >= 2 * planner.card.resident_threads();
    let depth = if is_large { (16 / (lanes * widest)).min(MAX_DEPTH) } else { 1 };
    let mask =
        |is_wanted: fn(&&Taken) -> bool| taken.iter().filter(is_wanted).map(|own| 1u32 << own.operand).sum::<u32>();
    let arguments = format!("{}, {}, {counted}", mask(|_| true), mask(|own| own.indices.is_none()));
    let reaches: Vec<_> = taken.iter().map(Taken::reach).collect();
    walk.pieces(MAX_POSITIONS).into_iter().try_for_each(|walk| {
        let style = Style { lanes, depth, rank: walk.axes.len().max(1), modes };
        let kernel = fused::elementwise(&LOOKUP, arguments.clone(), job, style);
        let axes = taken.iter().zip(checks).map(|(&Taken { length, stride, .. }, check)| TakenAxis {
            report: check.pointer(),
            length,
            stride,
        });
        let grid = Grid::of(walk.count().div_ceil(THREADS * depth));
        // A computed index waits for its inputs before its element is asked for, so memory would idle without a prefetch.
        let is_swept = |&operand: &usize| lanes == 1 && is_contiguous(&walk.axes, operand, widths[operand]);
        let mut from_memory =
            numbered().filter(|(_, source)| matches!(source, Source::Memory)).map(|(operand, _)| operand);
        let swept = from_memory.find(is_swept).map(|operand| (walk.pointer(operand), walk.count() * widths[operand]));
        let lookahead = planner.card.lookahead(swept, grid.blocks, LOOKAHEAD_BYTES);
        let (settings, walk) = (job.settings(modes), walk.with_lines(&Vec::from_iter(&reaches)));
        planner.launch(kernel, grid, LookupParams { taken: axes.collect(), lookahead, settings, walk })
    })
}

/// An operand that is taken along an axis of `length` elements, which lie `stride` bytes apart.
struct Taken<'a> {
    operand: usize,
    length: usize,
    stride: isize,
    indices: Option<&'a RawArray>,
}

impl<'a> Taken<'a> {
    fn new(operand: usize, whole: &RawArray, axis: usize, indices: Option<&'a RawArray>) -> Self {
        let length = whole.shape()[axis];
        let stride = if length > 1 { whole.layout.strides()[axis] * whole.dtype.size() as isize } else { 0 };
        Taken { operand, length, stride, indices }
    }

    /// So that any index counts when the bounds are checked.
    fn reach(&self) -> Axis {
        Axis { len: self.length, strides: (0..self.operand).map(|_| 0).chain([self.stride]).collect() }
    }
}
