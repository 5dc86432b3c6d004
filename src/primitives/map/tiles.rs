//! Plans the tiled kernels, for an input that lies in another order than the outputs, as a transpose does.
//!
//! The walk's leading axes are made into a matrix. The outputs are contiguous *across* it, and the *leader*, the first
//! such input, *down* it. A block reads a tile of the leader down its columns into shared memory (*stages* it), and then
//! computes along the tile's rows. So both sides move whole sectors. Other inputs that lie like the leader are staged
//! too, while there is room; the rest are read directly.
//!
//! A *square* tile serves a matrix of two axes whose sides mostly fill it, and finds its elements with little
//! arithmetic. An *oblong* one is cut to fit any other: a short side, such as an image's three channels, is taken
//! whole, and the other side is as long as the shared memory allows.

use super::arrangement::{Arrangement, Code, is_contiguous};
use crate::Result;
use crate::base::layout::{Axis, Walk};
use crate::launch::declare::Mode;
use crate::launch::fields::Pointer;
use crate::launch::{Grid, Planner, SECTOR_BYTES};
use crate::primitives::kernels::map::*;

/// Below this, wasting most of each sector is quicker than a tile's two phases.
const MIN_POSITIONS: usize = 300_000;
/// A smaller matrix would leave most of a block idle.
const MIN_MATRIX: usize = 512;
const MAX_SHARED_BYTES: usize = 48 << 10;
/// The bytes of an oblong tile, before padding.
const OBLONG_BYTES: usize = 16 << 10;
const LOOKAHEAD_BYTES: usize = 4 << 20;

pub struct Tiles {
    /// Of the matrix.
    columns: usize,
    rows: usize,
    /// Of a tile.
    width: usize,
    height: usize,
    /// See [`Arrangement::slack`].
    slack: usize,
    shared_bytes: usize,
    /// All but what [`Tiles::launch`] adds.
    oblong: Option<OblongParams>,
    /// The leader and its bytes, if the blocks read it from front to back.
    swept: Option<(Pointer, usize)>,
}

/// The walk's first `across` axes run across the matrix, and those from there to `end` down it.
#[derive(Clone, Copy)]
struct Sides {
    across: usize,
    end: usize,
}

fn count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.len).product()
}

/// The axis to read an input along, if the outputs' order would use only a part of each of its sectors.
fn better_axis(walk: &Walk, input: usize, width: usize) -> Option<usize> {
    /// A jump after this many positions is rare enough for the cache to keep the sectors.
    const RARE_JUMP: usize = 64;
    let apart = |axis: usize| walk.axes[axis].strides[input].unsigned_abs();
    // Within a sector, or a few wide elements, neighbours along an axis share their loads.
    let close = (1..walk.axes.len()).filter(|&axis| (1..=SECTOR_BYTES.max(4 * width)).contains(&apart(axis)));
    let better = close.min_by_key(|&axis| apart(axis))?;
    // In the outputs' order the input is read in runs, which end at the first axis that takes longer strides.
    let jump = (0..better).find(|&axis| apart(axis) > apart(better))?;
    let run: usize = walk.axes[..jump].iter().filter(|axis| axis.strides[input] != 0).map(|axis| axis.len).product();
    (run * width <= SECTOR_BYTES && count(&walk.axes[..jump]) < RARE_JUMP).then_some(better)
}

/// Whether an input of elements of `width` bytes should pass through tiles. The walk is in the outputs' order.
pub fn is_transposed(walk: &Walk, input: usize, width: usize) -> bool {
    walk.count() >= MIN_POSITIONS && better_axis(walk, input, width).is_some()
}

/// Moves the axes that run down the matrix up behind those that run across it. The first of them is `first_down`.
fn make_matrix(walk: &mut Walk, leader: usize, first_down: usize, edge: usize) -> Sides {
    // A side takes further axes while it would fill less than three quarters of a square tile.
    let is_long = |axes: &[Axis]| count(axes) >= edge * 3 / 4;
    let across = (1..first_down).find(|&axes| is_long(&walk.axes[..axes])).unwrap_or(first_down);
    // A flipped leader is read forwards, which writes the rows last to first. Short rows share
    // sectors with their neighbours, and so keep their own order.
    if walk.axes[first_down].strides[leader] < 0 && count(&walk.axes[..across]) >= edge / 2 {
        walk.reverse(first_down);
    }
    walk.axes[across..=first_down].rotate_right(1);
    let (stride, mut end) = (walk.axes[across].strides[leader], across + 1);
    // A further axis must carry on in the leader where the side ends.
    while let side = &walk.axes[across..end]
        && !is_long(side)
        && let Some(next) =
            (end..walk.axes.len()).find(|&axis| walk.axes[axis].strides[leader] == stride * count(side) as isize)
    {
        walk.axes[end..=next].rotate_right(1);
        end += 1;
    }
    Sides { across, end }
}

impl Tiles {
    /// Reorders the walk for tiles and marks the staged inputs, unless the flat kernel will do.
    pub fn new(it: &mut Arrangement) -> Option<Tiles> {
        let (widths, edge) = (it.widths, tile_edge(it.lanes));
        let inputs = (it.outputs..widths.len()).filter(|_| it.walk.count() >= MIN_POSITIONS);
        let (leader, first_down) =
            inputs.clone().find_map(|input| Some((input, better_axis(&it.walk, input, widths[input])?)))?;
        // A narrow input with few channels costs less to read for each of them than its wide output costs to write.
        let apart = it.walk.axes[0].strides[leader].unsigned_abs();
        if (1..=widths[0]).contains(&apart) && widths[leader] < widths[0] && it.walk.axes[0].len >= edge {
            return None;
        }
        let mut walk = it.walk.clone();
        let sides @ Sides { across, end } = make_matrix(&mut walk, leader, first_down, edge);
        let (columns, rows) = (count(&walk.axes[..across]), count(&walk.axes[across..end]));
        if columns * rows < MIN_MATRIX {
            return None;
        }
        it.walk = walk;
        it.forget_density();

        let slack = it.slack(across);
        let mut tiles =
            Tiles { columns, rows, width: edge, height: edge, slack, shared_bytes: 0, oblong: None, swept: None };
        let fills_squares =
            3 * columns * rows >= 2 * (columns + slack).next_multiple_of(edge) * rows.next_multiple_of(edge);
        if end > 2 || it.walk.axes[across].strides[leader] != widths[leader] as isize || !fills_squares {
            tiles.make_oblong(it, leader, sides);
        }
        // An input that finds no room is read directly, even the leader.
        for (input, &width) in widths.iter().enumerate().skip(it.outputs) {
            let lies_like_leader = it.walk.axes[..end].iter().all(|axis| axis.strides[input] == axis.strides[leader]);
            let runs_down = it.modes[input] == Mode::Strided && it.walk.axes[1].strides[input] == width as isize;
            let bytes = match &tiles.oblong {
                Some(oblong) if width == widths[leader] && lies_like_leader => oblong.tile_bytes,
                None if runs_down || input == leader => square_bytes(width, it.lanes),
                _ => continue,
            };
            if tiles.shared_bytes + bytes <= MAX_SHARED_BYTES {
                (it.modes[input], tiles.shared_bytes) = (Mode::Staged, tiles.shared_bytes + bytes);
            }
        }
        Some(tiles)
    }

    fn make_oblong(&mut self, it: &mut Arrangement, leader: usize, Sides { across, end }: Sides) {
        let (&mut Tiles { columns, rows, width: edge, .. }, lanes, element) = (&mut *self, it.lanes, it.widths[leader]);
        let (column_stride, source_stride) = (it.walk.axes[0].strides[leader], it.walk.axes[across].strides[leader]);
        // The shorter side is taken whole, or in equal pieces of up to a square's edge. The other fills the tile.
        let piece = |len: usize| len.div_ceil(len.div_ceil(edge)).next_multiple_of(lanes).min(len);
        let filling = |len: usize, most: usize| if len <= most { len } else { most / lanes * lanes };
        // Each column is allowed a sector of padding.
        let is_tall = columns <= rows;
        let height =
            if is_tall { filling(rows, (OBLONG_BYTES / piece(columns) - SECTOR_BYTES) / element) } else { piece(rows) };
        // Whole columns that lie less than a sector apart are staged as one run, gaps and all.
        let are_close = (1..=(rows * element + SECTOR_BYTES) as isize).contains(&column_stride);
        let has_one_source = across == 1 && height == rows && source_stride == element as isize && are_close;
        // Otherwise a column takes an odd number of packs, which spreads the columns over the banks.
        let pitch = if has_one_source { column_stride as usize } else { 16 * ((height * element).div_ceil(16) | 1) };
        let width = if is_tall { piece(columns) } else { filling(columns, OBLONG_BYTES / pitch) };
        let bytes = (width - 1) * pitch + height * element;

        // Outputs that are contiguous over the whole tile, or else over a row, need no index for each element.
        let is_one_row = width == columns && it.try_join(end);
        it.try_join(across);
        let axes = &it.walk.axes;
        let is_swept = has_one_source
            && is_contiguous(axes[across..end].iter().chain(&axes[..across]).chain(&axes[end..]), leader, element);
        self.swept = is_swept.then(|| (it.walk.pointer(leader), it.walk.count() * element));
        (self.width, self.height) = (width, height);
        self.oblong = Some(OblongParams {
            across: columns,
            down: rows,
            width,
            height,
            row_packs: (width * if is_one_row { height } else { 1 } + self.slack).div_ceil(lanes),
            source_packs: if has_one_source { bytes } else { height * element }.div_ceil(16),
            pitch,
            // A word of padding follows each 128 bytes, and a pack may run over either end. Tiles start at whole packs.
            tile_bytes: (bytes + 32).div_ceil(128) * (128 + element.max(4)) / 16 * 16 + 16,
            is_affine: end == 2,
            is_one_row,
            has_one_source,
            source_stride,
            is_skewed: self.slack > 0,
            ..OblongParams::default()
        });
    }

    /// Whether each side of the matrix is one axis.
    pub fn is_affine(&self) -> bool {
        self.oblong.as_ref().is_none_or(|oblong| oblong.is_affine)
    }

    /// Whether few packs are cut short too: a tile is one run of the leader or of the outputs, or has aligned rows.
    pub fn is_simple(&self) -> bool {
        /// A shorter column of narrow elements is mostly its ends.
        const MIN_COLUMN: usize = 32;
        self.oblong.as_ref().is_none_or(|oblong| {
            let has_long_runs = self.height >= MIN_COLUMN && (oblong.is_one_row || !oblong.is_skewed);
            oblong.is_affine && (oblong.has_one_source || has_long_runs)
        })
    }

    pub fn pattern(&self) -> Pattern {
        if self.oblong.is_some() { Pattern::Oblong } else { Pattern::Tiled }
    }

    pub fn launch(&self, planner: &Planner, it: &Arrangement, code: Code, map: MapParams) -> Result<()> {
        let Tiles { columns, rows, width, height, slack, shared_bytes, .. } = *self;
        // Packs follow the outputs' alignment. Squares start early for that; oblong tiles have it in `row_packs`.
        let margin = if self.oblong.is_none() { slack } else { 0 };
        let (tiles_across, tiles_down) = ((columns + margin).div_ceil(width), rows.div_ceil(height));
        let grid = Grid { shared_bytes, ..Grid::of(tiles_across * tiles_down * (it.walk.count() / (columns * rows))) };
        let Some(oblong) = &self.oblong else {
            let params = TiledParams { tiles_across, tiles_down, margin, map };
            return planner.launch(it.kernel(&TILED, code), grid, params);
        };
        let lookahead = planner.card.lookahead(self.swept, grid.blocks, LOOKAHEAD_BYTES);
        let params = OblongParams { tiles_across, tiles_down, lookahead, map, ..*oblong };
        planner.launch(it.kernel(&OBLONG, code), grid, params)
    }
}
