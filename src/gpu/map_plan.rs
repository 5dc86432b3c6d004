//! Chooses between the kernels of `cuda/map.cuh` and `cuda/map_tiled.cuh`, and lays a launch over its positions.

use smallvec::SmallVec;

use super::launch::{Launches, THREADS};
use super::source::{Mode, Pattern};
use crate::Result;
use crate::driver::Function;
use crate::layout::{Axis, Walk};

const SHARED_LIMIT: usize = 48 << 10;

/// Of the outputs, then the inputs.
pub type Widths = SmallVec<[usize; 8]>;

/// The bytes of an oblong tile, before padding.
const OBLONG_BYTES: usize = 16 << 10;

pub struct Plan {
    pub pattern: Pattern,
    /// Three bits for each operand.
    pub modes: u64,
    lanes: usize,
    /// The packs of a flat kernel's block, and the length of a row that has packs of its own; or a tile's width and height.
    sizes: [usize; 2],
    /// How far before a row of the first output its first aligned pack may start.
    slack: usize,
    is_plain: bool,
    /// The address and bytes of the one input that is read from front to back, if there is one.
    swept: Option<(usize, usize)>,
    staging: Staging,
}

/// How the transposed inputs lie in shared memory; `OblongParams` in `cuda/map_tiled.cuh`.
#[derive(Default)]
struct Staging {
    source_packs: usize,
    pitch: usize,
    has_one_source: bool,
    tile_bytes: usize,
    shared_bytes: usize,
}

/// How an operand lies along the walk's first axis. It is dense if its address is a multiple of the position.
#[inline]
pub fn mode_of(walk: &Walk, operand: usize, width: usize, lanes: usize) -> Mode {
    let follows = |pair: &[Axis]| pair[1].strides[operand] == pair[0].strides[operand] * pair[0].len as isize;
    match walk.axes.first().map_or(Mode::Unit, |axis| Mode::along(axis.strides[operand], width)) {
        Mode::Unit if walk.starts[operand] & (width * lanes - 1) == 0 && walk.axes.windows(2).all(follows) => {
            Mode::Dense
        }
        mode => mode,
    }
}

/// The length of equal pieces of at most `limit`.
fn even_piece(len: usize, limit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit))
}

impl Plan {
    /// Tiles may reorder the walk.
    pub fn new(walk: &mut Walk, widths: &[usize], outputs: usize, is_scalar: impl Fn(usize) -> bool) -> Plan {
        let lanes = Pattern::Flat.lanes(widths.iter().copied().fold(1, usize::max));
        let mode = |operand| match operand >= outputs && is_scalar(operand) {
            true => Mode::Scalar,
            false => mode_of(walk, operand, widths[operand], lanes),
        };
        let mut plan = Plan {
            pattern: Pattern::Flat,
            modes: Mode::pack((0..widths.len()).map(mode)),
            lanes,
            sizes: [THREADS * Pattern::Flat.depth(widths.len() - outputs), 0],
            slack: 0,
            is_plain: false,
            swept: None,
            staging: Staging::default(),
        };
        let is_tiled = walk.axes.len() > 1 && plan.stage_transposed(walk, widths, outputs);
        if is_tiled || plan.mode(0) == Mode::Unit {
            plan.follow_the_output(walk, widths, outputs);
        } else {
            plan.look_for_shortcuts(walk, widths, outputs);
        }
        plan
    }

    fn look_for_shortcuts(&mut self, walk: &Walk, widths: &[usize], outputs: usize) {
        let (row, others) = walk.axes.split_first().map_or((1, &[][..]), |(row, others)| (row.len, others));
        let (mut dense, mut last_dense) = (0, 0);
        self.is_plain = others.is_empty() || (others.len() <= 2 && row & (self.lanes - 1) == 0);
        for input in outputs..widths.len() {
            let offsets = || others.iter().fold(walk.starts[input], |bits, axis| bits | axis.strides[input] as usize);
            match self.mode(input) {
                Mode::Dense => (dense, last_dense) = (dense + 1, input),
                Mode::Unit => self.is_plain &= offsets() & (widths[input] * self.lanes - 1) == 0,
                mode => self.is_plain &= matches!(mode, Mode::Constant | Mode::Scalar),
            }
        }
        // Two arrays have enough loads in flight, and fetching ahead only slows them.
        self.swept = (dense == 1).then(|| (walk.starts[last_dense], walk.count() * widths[last_dense]));
    }

    /// Lets packs start where the first output is aligned, and not at multiples of the lanes.
    fn follow_the_output(&mut self, walk: &Walk, widths: &[usize], outputs: usize) {
        (0..widths.len()).for_each(|operand| self.replace(operand, Mode::Dense, Mode::Unit));
        let Some(row) = walk.axes.first() else { return };
        let is_joined = |output: usize| {
            let next = walk.axes.get(1).map(|next| next.strides[output]);
            self.mode(output) == Mode::Unit && next == Some((row.len * widths[output]) as isize)
        };
        let has_whole_rows =
            self.pattern == Pattern::Flat || (self.pattern == Pattern::Oblong && self.sizes[0] == row.len);
        let joins = has_whole_rows && (0..outputs).all(is_joined);
        (0..outputs).filter(|_| joins).for_each(|output| self.replace(output, Mode::Unit, Mode::Joined));
        match self.pattern {
            Pattern::Flat if joins || row.len >= 4 * self.lanes => {
                self.sizes[1] = row.len * if joins { walk.axes[1].len } else { 1 };
                self.slack = self.slack(walk, widths[0]);
            }
            Pattern::Oblong => self.slack = self.slack(walk, widths[0]),
            _ => {}
        }
    }

    fn mode(&self, operand: usize) -> Mode {
        use Mode::*;
        [Dense, Unit, Reversed, Constant, Strided, Scalar, Staged, Joined][(self.modes >> (3 * operand) & 7) as usize]
    }

    fn replace(&mut self, operand: usize, old: Mode, new: Mode) {
        if self.mode(operand) == old {
            self.modes ^= (old as u64 ^ new as u64) << (3 * operand);
        }
    }

    /// The first operand that passes through shared memory.
    pub fn staged(&self) -> Option<usize> {
        (0..21).find(|&operand| self.mode(operand) == Mode::Staged)
    }

    fn slack(&self, walk: &Walk, width: usize) -> usize {
        let offsets = walk.axes[1..].iter().fold(walk.starts[0], |bits, axis| bits | axis.strides[0] as usize);
        let is_aligned = offsets.is_multiple_of(width * self.lanes);
        if is_aligned || walk.axes[0].strides[0] != width as isize { 0 } else { self.lanes - 1 }
    }

    /// Switches to tiles if an input is contiguous along another axis than the outputs, unless the cache will do.
    fn stage_transposed(&mut self, walk: &mut Walk, widths: &[usize], outputs: usize) -> bool {
        let is_unit = |axis: &usize, input: usize| walk.axes[*axis].strides[input].unsigned_abs() == widths[input];
        let mut strided = (outputs..widths.len()).filter(|&input| self.mode(input) == Mode::Strided);
        let found = strided.find_map(|input| Some((input, (1..walk.axes.len()).find(|axis| is_unit(axis, input))?)));
        let Some((leader, axis)) = found else { return false };
        let (across, down) = (walk.axes[0].len, walk.axes[axis].len);
        if walk.count() < 4096 || across * down < 512 {
            return false;
        }
        if walk.axes[axis].strides[leader] < 0 {
            walk.reverse(axis);
        }
        walk.axes[1..=axis].rotate_right(1);

        let (lanes, slack, apart) = (self.lanes, self.slack(walk, widths[0]), walk.axes[0].strides[leader]);
        let edge = match lanes {
            16 => 128,
            4.. => 64,
            _ => 32,
        };
        let covered = (across + slack).next_multiple_of(edge) * down.next_multiple_of(edge);
        if 3 * across * down >= 2 * covered {
            (self.pattern, self.sizes, self.slack) = (Pattern::Tiled, [edge; 2], slack);
        } else {
            self.fit_oblong([across, down], edge, widths[leader], apart);
        }
        let mut extent = down * widths[leader];
        let mut sweep = [&walk.axes[0]].into_iter().chain(&walk.axes[2..]);
        if self.staging.has_one_source
            && sweep.all(|axis| {
                axis.strides[leader] == extent as isize && {
                    extent *= axis.len;
                    true
                }
            })
        {
            self.swept = Some((walk.starts[leader], extent));
        }
        for (input, &width) in widths.iter().enumerate().skip(outputs) {
            let bytes = match self.pattern {
                // `Square::BYTES` in cuda/map_tiled.cuh.
                Pattern::Tiled => (edge + lanes) * (edge * width + width.max(4)) + (edge / lanes + 1) * width.max(4),
                _ if width == widths[leader] && walk.axes[0].strides[input] == apart => self.staging.tile_bytes,
                _ => continue,
            };
            let total = self.staging.shared_bytes + bytes.next_multiple_of(16);
            let is_transposed = self.mode(input) == Mode::Strided && walk.axes[1].strides[input] == width as isize;
            if is_transposed && total <= SHARED_LIMIT {
                self.replace(input, Mode::Strided, Mode::Staged);
                self.staging.shared_bytes = total;
            }
        }
        true
    }

    /// For a staged input of `width` bytes, whose neighbours along the first axis are `apart` bytes apart.
    fn fit_oblong(&mut self, [across, down]: [usize; 2], edge: usize, width: usize, apart: isize) {
        // The short side is whole, or in equal pieces; the other fills the tile.
        let filling = |len: usize, most: usize| if len <= most { len } else { most / self.lanes * self.lanes };
        let columns = even_piece(across, edge).next_multiple_of(self.lanes).min(across);
        let rows =
            if across <= down { filling(down, (OBLONG_BYTES / columns - 32) / width) } else { even_piece(down, edge) };
        let has_one_source = rows == down && (0..=(down * width + 32) as isize).contains(&apart);
        // An odd number of packs spreads the rows over the banks.
        let pitch = if has_one_source { apart as usize } else { 16 * ((rows * width).div_ceil(16) | 1) };
        let columns = if across <= down { columns } else { filling(across, OBLONG_BYTES / pitch) };
        let bytes = (columns - 1) * pitch + rows * width;
        let source_packs = if has_one_source { bytes } else { rows * width }.div_ceil(16);
        let tile_bytes = ((bytes + 32).next_multiple_of(128) / 128 * (128 + width.max(4))).next_multiple_of(16);
        (self.pattern, self.sizes) = (Pattern::Oblong, [columns, rows]);
        self.staging = Staging { source_packs, pitch, has_one_source, tile_bytes, shared_bytes: 0 };
    }

    /// Adds a launch, written up to its `MapParams`.
    #[inline]
    pub fn begin(&self, launches: &mut Launches, function: Function, walk: &Walk) -> Result<()> {
        let packs_of = |len: usize| (len + self.slack).div_ceil(self.lanes);
        if let (Pattern::Flat, [block, row]) = (self.pattern, self.sizes) {
            let row_packs = if row > 0 { packs_of(row).max(2) } else { 1 };
            let packs = walk.count().checked_div(row).map_or_else(|| packs_of(walk.count()), |rows| rows * row_packs);
            let blocks = packs.div_ceil(block);
            launches.add(function, blocks)?.divisor(row_packs).pair(row, self.is_plain.into());
            launches.lookahead(self.swept, blocks, 2 << 20);
            return Ok(());
        }
        let ([width, height], staging) = (self.sizes, &self.staging);
        let margin = if self.pattern == Pattern::Tiled { self.slack } else { 0 };
        let (across, down) = ((walk.axes[0].len + margin).div_ceil(width), walk.axes[1].len.div_ceil(height));
        let batch: usize = walk.axes[2..].iter().map(|axis| axis.len).product();
        launches.add(function, across * down * batch)?.block(THREADS, staging.shared_bytes);
        if self.pattern == Pattern::Oblong {
            launches.divisor(packs_of(if across == 1 { width * height } else { width })).divisor(staging.source_packs);
            launches.pair(staging.pitch, staging.tile_bytes).word(staging.has_one_source.into());
            launches.lookahead(self.swept, across * down * batch, 8 << 20);
        }
        launches.divisor(across).divisor(down).divisor(width).divisor(height).word(self.slack as u64);
        Ok(())
    }
}
