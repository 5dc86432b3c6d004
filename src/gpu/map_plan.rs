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

pub struct Plan {
    pub pattern: Pattern,
    /// Three bits for each operand.
    pub modes: u64,
    lanes: usize,
    /// The packs of a flat kernel's block, and of a row that has its own; or a tile's width and height.
    sizes: [usize; 2],
    margin: usize,
    shared_bytes: usize,
}

/// How an operand lies along the walk's first axis. It is dense if its address is a multiple of the position.
#[inline]
pub fn mode_of(walk: &Walk, operand: usize, width: usize, lanes: usize) -> Mode {
    let follows = |pair: &[Axis]| pair[1].strides[operand] == pair[0].strides[operand] * pair[0].len as isize;
    match walk.axes.first().map_or(Mode::Unit, |axis| Mode::along(axis.strides[operand], width)) {
        Mode::Unit if walk.starts[operand] & (width * lanes - 1) == 0 && walk.axes.windows(2).all(follows) => Mode::Dense,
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
            sizes: [THREADS * Pattern::Flat.depth(widths.len() - outputs), 1],
            margin: 0,
            shared_bytes: 0,
        };
        let is_tiled = walk.axes.len() > 1 && plan.stage_transposed(walk, widths, outputs);
        if is_tiled || plan.mode(0) == Mode::Unit {
            // Packs then start elsewhere than at multiples of the lanes.
            (0..widths.len()).for_each(|operand| plan.replace(operand, Mode::Dense, Mode::Unit));
        }
        if !is_tiled && plan.mode(0) == Mode::Unit && walk.axes.first().is_some_and(|row| row.len >= 4 * lanes) {
            plan.sizes[1] = (walk.axes[0].len + plan.slack(walk, widths[0])).div_ceil(lanes);
        }
        plan
    }

    fn mode(&self, operand: usize) -> Mode {
        use Mode::*;
        [Dense, Unit, Reversed, Constant, Strided, Scalar, Staged, Staged][(self.modes >> (3 * operand) & 7) as usize]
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

    /// How far before a row of the first output its first aligned pack may start.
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
        if walk.count() < 4096 || across * down < 512 || (across <= 4 && axis == 1) {
            return false;
        }
        if walk.axes[axis].strides[leader] < 0 {
            walk.reverse(axis);
        }
        walk.axes[1..=axis].rotate_right(1);

        let (lanes, slack) = (self.lanes, self.slack(walk, widths[0]));
        let edge = match lanes {
            16 => 128,
            4.. => 64,
            _ => 32,
        };
        let covered = (across + slack).next_multiple_of(edge) * down.next_multiple_of(edge);
        if 3 * across * down >= 2 * covered {
            (self.pattern, self.sizes, self.margin) = (Pattern::Tiled, [edge; 2], slack);
        } else {
            let capacity = 4 * lanes.min(4) * THREADS;
            let [width, height] = [across, down].map(|len| even_piece(len, capacity.isqrt()));
            // The longer side grows by whole warps.
            let grown = |len: usize, other: usize| if len * other <= capacity { len } else { capacity / other / 32 * 32 };
            self.pattern = Pattern::Oblong;
            self.sizes = if down <= across { [grown(across, height), height] } else { [width, grown(down, width)] };
        }
        for (input, &width) in widths.iter().enumerate().skip(outputs) {
            let bytes = match self.pattern {
                // `Square::BYTES` in cuda/map_tiled.cuh.
                Pattern::Tiled => (edge + lanes) * (edge * width + width.max(4)) + (edge / lanes + 1) * width.max(4),
                _ => self.sizes[0] * (self.sizes[1] | 1) * width,
            };
            let total = self.shared_bytes + bytes.next_multiple_of(16);
            let is_transposed = self.mode(input) == Mode::Strided && walk.axes[1].strides[input] == width as isize;
            if is_transposed && total <= SHARED_LIMIT {
                self.replace(input, Mode::Strided, Mode::Staged);
                self.shared_bytes = total;
            }
        }
        true
    }

    /// Adds a launch, written up to its `MapParams`.
    #[inline]
    pub fn begin(&self, launches: &mut Launches, function: Function, walk: &Walk) -> Result<()> {
        if let (Pattern::Flat, [block, row]) = (self.pattern, self.sizes) {
            let packs = if row > 1 { walk.count() / walk.axes[0].len * row } else { walk.count().div_ceil(self.lanes) };
            launches.add(function, packs.div_ceil(block))?.divisor(row);
            return Ok(());
        }
        let [width, height] = self.sizes;
        let (across, down) = ((walk.axes[0].len + self.margin).div_ceil(width), walk.axes[1].len.div_ceil(height));
        let batch: usize = walk.axes[2..].iter().map(|axis| axis.len).product();
        launches.add(function, across * down * batch)?.block(THREADS, self.shared_bytes);
        launches.divisor(across).divisor(down).divisor(width).divisor(height).word(self.margin as u64);
        Ok(())
    }
}
