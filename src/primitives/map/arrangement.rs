//! Lays the threads of one elementwise launch over its positions.
//!
//! A thread computes *packs*: 16 bytes of neighbouring elements, each in a *lane* of its own. The flat kernel takes
//! them in the outputs' order. Where that would read only a part of each sector of an input, `tiles.rs` takes over.

use smallvec::SmallVec;

use super::tiles::Tiles;
use super::{Job, fused};
use crate::Result;
use crate::base::layout::{Axis, Walk};
use crate::launch::declare::Mode;
use crate::launch::fields::{Field, Settings};
use crate::launch::kernel::{Kernels, Taking};
use crate::launch::{Grid, Planner, SECTOR_BYTES, THREADS};
use crate::primitives::kernels::map::{FLAT, FlatParams, Group, MapParams, Pattern, Shared};

/// How far ahead of its loads the flat kernel prefetches.
const LOOKAHEAD_BYTES: usize = 2 << 20;
/// A row with fewer packs than this gains nothing from aligning them.
const MIN_ROW_PACKS: usize = 4;
/// In a row of fewer packs than this, the one that runs on into the next row takes much of the time.
const SHORT_ROW_PACKS: usize = 64;
/// Fewer positions do not repay finding each thread's places in a brick.
const MIN_IN_BRICKS: usize = 1 << 18;
/// Fewer narrow elements make too few oblong tiles to fill a card.
const MIN_NARROW_IN_OBLONGS: usize = 3 << 19;
/// Longer runs of an output are mostly whole packs.
const SHORT_RUN_BYTES: usize = 512;
/// A pack of this many lanes is simply loaded one by one.
const MISALIGNED_LANES: usize = 4;

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Prebuilt(Group),
    Compiled(&'a Job<'a>),
}

pub struct Arrangement<'a> {
    /// Its operands are the outputs, then the inputs.
    pub walk: Walk,
    pub widths: &'a [usize],
    pub outputs: usize,
    pub lanes: usize,
    pub modes: SmallVec<[Mode; 8]>,
    pattern: Pattern,
    tiles: Option<Tiles>,
    /// For a flat kernel whose packs follow the first output's alignment: the axes of a row.
    row_axes: usize,
}

/// How an operand lies along the walk's first axis. It is dense if its address is a multiple of the position.
pub fn mode_of(walk: &Walk, operand: usize, width: usize, lanes: usize) -> Mode {
    let is_dense = walk.starts[operand].is_multiple_of(width * lanes) && is_contiguous(&walk.axes, operand, width);
    match walk.axes.first() {
        _ if walk.bases[operand] == 0 => Mode::Scalar,
        _ if is_dense => Mode::Dense,
        row => row.map_or(Mode::Unit, |row| Mode::along(row.strides[operand], width)),
    }
}

pub fn is_contiguous<'a>(axes: impl IntoIterator<Item = &'a Axis>, operand: usize, width: usize) -> bool {
    let follow = |extent: isize, axis: &Axis| (axis.strides[operand] == extent).then(|| extent * axis.len as isize);
    axes.into_iter().try_fold(width as isize, follow).is_some()
}

impl<'a> Arrangement<'a> {
    pub fn new(walk: Walk, widths: &'a [usize], outputs: usize) -> Self {
        let lanes = Pattern::Flat.lanes(widths.iter().copied().fold(1, usize::max));
        let modes = (0..widths.len()).map(|operand| mode_of(&walk, operand, widths[operand], lanes)).collect();
        let mut it =
            Arrangement { walk, widths, outputs, lanes, modes, pattern: Pattern::Flat, tiles: None, row_axes: 0 };
        if let Some(tiles) = Tiles::new(&mut it) {
            (it.pattern, it.tiles) = (tiles.pattern(), Some(tiles));
        } else if it.modes[0] == Mode::Unit {
            // The output's rows start anywhere, so each gets packs of its own.
            it.forget_density();
            it.row_axes = match it.walk.axes.first().map_or(0, |row| row.len) {
                _ if it.walk.axes.len() >= 2 && it.try_join(2) => 2,
                row => usize::from(row >= MIN_ROW_PACKS * lanes),
            };
        }
        it
    }

    /// Whether an operand's packs are aligned at the start of every row, where a row has `row_axes` axes.
    fn has_aligned_rows(&self, operand: usize, row_axes: usize) -> bool {
        let strides = self.walk.axes.iter().skip(row_axes).map(|axis| axis.strides[operand] as usize);
        strides
            .fold(self.walk.starts[operand], |bits, stride| bits | stride)
            .is_multiple_of(self.widths[operand] * self.lanes)
    }

    /// How many elements before a row of the first output its first aligned pack may start.
    pub fn slack(&self, row_axes: usize) -> usize {
        let is_unit = self.walk.axes[0].strides[0] == self.widths[0] as isize;
        if is_unit && !self.has_aligned_rows(0, row_axes) { self.lanes - 1 } else { 0 }
    }

    /// For packs that do not start at multiples of the lanes.
    pub fn forget_density(&mut self) {
        self.modes.iter_mut().filter(|mode| **mode == Mode::Dense).for_each(|mode| *mode = Mode::Unit);
    }

    /// Marks the outputs as joined if all are contiguous over the first `axes` axes, and says whether they are.
    pub fn try_join(&mut self, axes: usize) -> bool {
        let joins = (0..self.outputs).all(|output| is_contiguous(&self.walk.axes[..axes], output, self.widths[output]));
        self.modes[..self.outputs].iter_mut().filter(|_| joins).for_each(|mode| *mode = Mode::Joined);
        joins
    }

    /// Whether a warp would write many sectors with each instruction, and each sector with many.
    pub fn scatters(&self) -> bool {
        self.pattern == Pattern::Flat && self.modes[0] == Mode::Strided && self.lanes > 2
    }

    /// Whether much of a prebuilt kernel's time would go on finding its elements.
    pub fn is_intricate(&self) -> bool {
        let writes_rows_apart = self.row_axes > 0;
        let gathers = self.pattern == Pattern::Flat && self.modes.contains(&Mode::Strided) && self.walk.axes.len() > 2;
        self.pattern == Pattern::Oblong || self.has_ragged_rows() || writes_rows_apart || gathers
    }

    /// Whether the first output lies in short runs that end inside sectors.
    pub fn splits_sectors(&self) -> bool {
        let Walk { axes, starts, .. } = &self.walk;
        let joined = (1..=axes.len()).take_while(|&end| is_contiguous(&axes[..end], 0, self.widths[0])).count();
        let run = axes[..joined].iter().map(|axis| axis.len).product::<usize>() * self.widths[0];
        let ends = axes[joined..].iter().fold(starts[0] | run, |bits, axis| bits | axis.strides[0] as usize);
        self.tiles.is_none() && joined < axes.len() && run < SHORT_RUN_BYTES && !ends.is_multiple_of(SECTOR_BYTES)
    }

    /// Whether the first output has wide gaps at short intervals, which a prefetch would bring in too.
    pub fn skips_sectors(&self) -> bool {
        let mut covered = self.widths[0];
        self.walk.axes.iter().any(|axis| {
            let apart = axis.strides[0].unsigned_abs();
            let skips = covered < SHORT_RUN_BYTES && apart >= covered + 2 * SECTOR_BYTES;
            covered += apart * (axis.len - 1);
            skips
        })
    }

    /// Whether many packs would be stored lane by lane, or oblong tiles would spend long on finding theirs.
    pub fn suits_bricks(&self) -> bool {
        let (count, width) = (self.walk.count(), self.widths[0]);
        let is_awkward = |tiles: &Tiles| match width {
            _ if self.widths.iter().any(|&other| other != width) => true,
            4.. => !tiles.is_affine(),
            // Only a long and simple copy of narrow elements gains from their packs.
            _ => !(tiles.is_simple() && self.widths.len() == 2 && count >= MIN_NARROW_IN_OBLONGS),
        };
        count >= MIN_IN_BRICKS
            && match &self.tiles {
                Some(tiles) => self.pattern == Pattern::Oblong && is_awkward(tiles),
                None => self.splits_sectors() && !(self.scatters() && self.skips_sectors()),
            }
    }

    fn has_ragged_rows(&self) -> bool {
        let is_ragged = |row: &Axis| !row.len.is_multiple_of(self.lanes) && row.len < SHORT_ROW_PACKS * self.lanes;
        self.pattern == Pattern::Flat && matches!(&self.walk.axes[..], [row, _, ..] if is_ragged(row))
    }

    pub fn for_compiled_code(self) -> Self {
        // A long pack of a misaligned row is put together in one of three ways, and every warp would meet them all.
        let is_misaligned = self.has_ragged_rows() && self.modes[0] == Mode::Dense && self.modes.contains(&Mode::Unit);
        if is_misaligned && self.walk.axes[0].len > 2 * self.lanes {
            return Arrangement { lanes: self.lanes.min(MISALIGNED_LANES), ..self };
        }
        if self.scatters() { Arrangement { pattern: Pattern::Scattered, lanes: 1, ..self } } else { self }
    }

    pub fn modes(&self) -> u64 {
        Mode::pack(self.modes.iter().copied())
    }

    /// The first operand that passes through shared memory.
    pub fn staged(&self) -> Option<usize> {
        self.modes.iter().position(|&mode| mode == Mode::Staged)
    }

    fn depth(&self) -> usize {
        self.pattern.depth(self.widths.len() - self.outputs)
    }

    pub fn kernel<P: Field>(&self, kernels: &'static Kernels<Shared, P>, code: Code) -> Taking<P> {
        let style = fused::Style {
            lanes: self.lanes,
            depth: self.depth(),
            rank: self.walk.axes.len().max(1),
            modes: self.modes(),
        };
        match code {
            Code::Prebuilt(group) => kernels.of(Shared(self.pattern, group)),
            Code::Compiled(job) => fused::kernel(kernels, None, job, style),
        }
    }

    pub fn launch(&self, planner: &Planner, code: Code, settings: Settings) -> Result<()> {
        let Arrangement { ref walk, widths, outputs, lanes, ref modes, row_axes, .. } = *self;
        let map = MapParams { settings, walk: walk.with_lines(&[]) };
        if let Some(tiles) = &self.tiles {
            return tiles.launch(planner, self, code, map);
        }
        let row_length: usize = walk.axes[..row_axes].iter().map(|axis| axis.len).product();
        let row_packs = if row_axes == 0 { 1 } else { (row_length + self.slack(row_axes)).div_ceil(lanes).max(2) };
        let packs = if row_axes == 0 { walk.count().div_ceil(lanes) } else { walk.count() / row_length * row_packs };
        let (inputs, blocks) = (outputs..widths.len(), packs.div_ceil(THREADS * self.depth()));

        let has_whole_packs = walk.axes.len() <= 1 || (walk.axes.len() <= 3 && walk.axes[0].len.is_multiple_of(lanes));
        let loads_plainly = |input: usize| match modes[input] {
            Mode::Unit => self.has_aligned_rows(input, 1),
            mode => matches!(mode, Mode::Dense | Mode::Constant | Mode::Scalar),
        };
        let is_plain = row_axes == 0 && has_whole_packs && inputs.clone().all(loads_plainly);
        // Two arrays have enough loads in flight, and prefetching only slows them.
        let mut dense = inputs.filter(|&input| modes[input] == Mode::Dense);
        let swept = dense.next().filter(|_| dense.next().is_none());
        let swept = swept.map(|input| (walk.pointer(input), walk.count() * widths[input]));
        let lookahead = planner.card.lookahead(swept, blocks, LOOKAHEAD_BYTES);
        planner.launch(
            self.kernel(&FLAT, code),
            Grid::of(blocks),
            FlatParams { row_packs, row_length, is_plain, lookahead, map },
        )
    }
}
