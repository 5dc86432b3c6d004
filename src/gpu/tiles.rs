//! Plans the kernels of `cuda/map_tiled.cuh` and `cuda/map_oblong.cuh`, for inputs that lie in another order than the outputs.

use super::launch::{Launches, THREADS};
use super::map_plan::{Operands, is_contiguous};
use super::source::{Mode, Pattern};
use crate::Result;
use crate::driver::Function;
use crate::layout::{Axis, Walk};

/// Below this, wasting most of each sector is quicker than a tile's two phases.
const MIN_POSITIONS: usize = 300_000;
const SHARED_LIMIT: usize = 48 << 10;
/// The bytes of an oblong tile, before padding.
const OBLONG_BYTES: usize = 16 << 10;

pub struct Tiles {
    /// Of the matrix that the walk's leading axes form, and of a tile.
    sizes: [usize; 2],
    tile: [usize; 2],
    slack: usize,
    shared_bytes: usize,
    oblong: Option<Oblong>,
}

/// See `OblongParams`.
struct Oblong {
    row_packs: usize,
    source_packs: usize,
    pitch: usize,
    tile_bytes: usize,
    is_affine: bool,
    is_one_row: bool,
    has_one_source: bool,
    source_stride: isize,
    swept: Option<(usize, usize)>,
}

fn count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.len).product()
}

/// The axis to read an input along, if the outputs' order would use only a part of each sector.
fn better_axis(walk: &Walk, input: usize, width: usize) -> Option<usize> {
    let apart = |axis: usize| walk.axes[axis].strides[input].unsigned_abs();
    let better = (1..walk.axes.len()).filter(|&axis| (1..=4 * width.max(8)).contains(&apart(axis)));
    let better = better.min_by_key(|&axis| apart(axis))?;
    let jump = (0..better).find(|&axis| apart(axis) > apart(better))?;
    let run: usize = walk.axes[..jump].iter().filter(|axis| axis.strides[input] != 0).map(|axis| axis.len).product();
    (run * width <= 32 && count(&walk.axes[..jump]) < 64).then_some(better)
}

impl Tiles {
    /// Reorders the walk for tiles and marks the staged inputs, unless the flat kernel will do.
    pub fn new(walk: &mut Walk, operands: &mut Operands) -> Option<Tiles> {
        let Operands { widths, outputs, lanes, .. } = *operands;
        let inputs = (outputs..widths.len()).filter(|_| walk.count() >= MIN_POSITIONS);
        let (leader, first_down) =
            inputs.clone().find_map(|input| Some((input, better_axis(walk, input, widths[input])?)))?;
        let edge = match lanes {
            16 => 128,
            4.. => 64,
            _ => 32,
        };

        // Each side takes further axes while it is short, and they carry on where it ends.
        let across = (1..first_down).find(|&axes| count(&walk.axes[..axes]) >= edge * 3 / 4).unwrap_or(first_down);
        let mut tiled = walk.clone();
        // Short rows are written together, which takes their own order.
        if tiled.axes[first_down].strides[leader] < 0 && count(&walk.axes[..across]) >= edge / 2 {
            tiled.reverse(first_down);
        }
        tiled.axes[across..=first_down].rotate_right(1);
        let (source_stride, mut end) = (tiled.axes[across].strides[leader], across + 1);
        while let down = count(&tiled.axes[across..end])
            && down < edge * 3 / 4
            && let Some(next) =
                (end..tiled.axes.len()).find(|&axis| tiled.axes[axis].strides[leader] == source_stride * down as isize)
        {
            tiled.axes[end..=next].rotate_right(1);
            end += 1;
        }
        let sizes = [count(&tiled.axes[..across]), count(&tiled.axes[across..end])];
        if sizes[0] * sizes[1] < 512 {
            return None;
        }
        *walk = tiled;
        operands.forget_density();

        let mut tiles =
            Tiles { sizes, tile: [edge; 2], slack: operands.slack(walk, across), shared_bytes: 0, oblong: None };
        let covered = (sizes[0] + tiles.slack).next_multiple_of(edge) * sizes[1].next_multiple_of(edge);
        if end > 2 || source_stride != widths[leader] as isize || 3 * sizes[0] * sizes[1] < 2 * covered {
            tiles.fit_oblong(walk, operands, leader, [across, end]);
        }
        for input in outputs..widths.len() {
            let width = widths[input];
            let is_like_leader = |axis: &Axis| axis.strides[input] == axis.strides[leader];
            let bytes = match &tiles.oblong {
                Some(oblong) if width == widths[leader] && walk.axes[..end].iter().all(is_like_leader) => {
                    oblong.tile_bytes
                }
                // `Square::BYTES` in cuda/map_tiled.cuh.
                None if operands.modes[input] == Mode::Strided && walk.axes[1].strides[input] == width as isize
                    || input == leader =>
                {
                    (edge + lanes) * (edge * width + width.max(4)) + (edge / lanes + 1) * width.max(4)
                }
                _ => continue,
            };
            let total = tiles.shared_bytes + bytes.next_multiple_of(16);
            if total <= SHARED_LIMIT {
                (operands.modes[input], tiles.shared_bytes) = (Mode::Staged, total);
            }
        }
        Some(tiles)
    }

    /// The axes before `across` run across the matrix, and those from there to `end` down it.
    fn fit_oblong(&mut self, walk: &Walk, operands: &mut Operands, leader: usize, [across, end]: [usize; 2]) {
        let ([columns, rows], edge, lanes, width) = (self.sizes, self.tile[0], operands.lanes, operands.widths[leader]);
        let (apart, source_stride) = (walk.axes[0].strides[leader], walk.axes[across].strides[leader]);
        // The short side is whole, or in equal pieces; the other fills the tile.
        let piece = |len: usize| len.div_ceil(len.div_ceil(edge)).next_multiple_of(lanes).min(len);
        let filling = |len: usize, most: usize| if len <= most { len } else { most / lanes * lanes };
        let height =
            if columns <= rows { filling(rows, (OBLONG_BYTES / piece(columns) - 32) / width) } else { piece(rows) };
        let has_one_source = across == 1
            && height == rows
            && source_stride == width as isize
            && (1..=(rows * width + 32) as isize).contains(&apart);
        // An odd number of packs spreads the columns over the banks.
        let pitch = if has_one_source { apart as usize } else { 16 * ((height * width).div_ceil(16) | 1) };
        let tile_width = if columns <= rows { piece(columns) } else { filling(columns, OBLONG_BYTES / pitch) };
        let bytes = (tile_width - 1) * pitch + height * width;

        let is_one_row = tile_width == columns && operands.try_join(&walk.axes[..end]);
        operands.try_join(&walk.axes[..across]);
        let sweep = walk.axes[across..end].iter().chain(&walk.axes[..across]).chain(&walk.axes[end..]);
        self.tile = [tile_width, height];
        self.oblong = Some(Oblong {
            row_packs: (tile_width * if is_one_row { height } else { 1 } + self.slack).div_ceil(lanes),
            source_packs: if has_one_source { bytes } else { height * width }.div_ceil(16),
            pitch,
            tile_bytes: (bytes + 32).div_ceil(128) * (128 + width.max(4)) / 16 * 16 + 16,
            is_affine: end == 2,
            is_one_row,
            has_one_source,
            source_stride,
            swept: (has_one_source && is_contiguous(sweep, leader, width))
                .then(|| (walk.starts[leader], walk.count() * width)),
        });
    }

    pub fn pattern(&self) -> Pattern {
        if self.oblong.is_some() { Pattern::Oblong } else { Pattern::Tiled }
    }

    /// Adds a launch, written up to its `MapParams`.
    pub fn begin(&self, launches: &mut Launches, function: Function, walk: &Walk) -> Result<()> {
        let ([columns, rows], [width, height]) = (self.sizes, self.tile);
        let margin = if self.oblong.is_none() { self.slack } else { 0 };
        let (across, down) = ((columns + margin).div_ceil(width), rows.div_ceil(height));
        let blocks = across * down * (walk.count() / (columns * rows));
        launches.add(function, blocks)?.block(THREADS, self.shared_bytes).divisor(across).divisor(down);
        let Some(oblong) = &self.oblong else {
            launches.word(margin as u64);
            return Ok(());
        };
        launches.divisor(columns).divisor(oblong.row_packs).divisor(oblong.source_packs);
        launches.pair(rows, width).pair(height, oblong.pitch).pair(oblong.tile_bytes, oblong.is_affine.into());
        launches
            .pair(oblong.is_one_row.into(), oblong.has_one_source.into())
            .pair(self.slack, oblong.source_stride as usize);
        launches.lookahead(oblong.swept, blocks, 4 << 20);
        Ok(())
    }
}
