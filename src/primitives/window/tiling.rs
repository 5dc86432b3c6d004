//! Sees an array as planes of rows and columns, and chooses the tiles of `cuda/window/tiled.cuh`.

use super::{Span, Statistic, Window};
use crate::base::layout::{Axis, Walk};
use crate::launch::{Card, SECTOR_BYTES, THREADS, WARP};
use crate::primitives::kernels::window::COLUMN_RUN;
use crate::{DType, Result};

/// A last axis that is no longer, such as an image's colours, becomes part of the rows.
pub const MAX_CHANNELS: usize = 4;
/// With longer steps, most of a tile would go unused.
const MAX_STEP: usize = 4;
/// A larger median's network takes too long to compile.
const MAX_MEDIAN_TAPS: usize = 81;

/// A tile grows until its inputs have this many bytes, and then only while its halo is large.
const USUAL_TILE_BYTES: usize = 16 << 10;
/// The most inputs that a tile stages for each that is its own, unless it has no room to grow.
const USUAL_OVERHEAD: f64 = 1.5;
/// An H100's multiprocessor holds three such blocks.
const MAX_SHARED_BYTES: usize = 74 << 10;
/// What starting a row of a tile costs, as so many bytes more of it.
const ROW_COST_BYTES: usize = 64;
/// A smaller plane leaves too much of a block idle.
const MIN_TILE_OUTPUTS: usize = 64;

/// The rows of a patch, where windows have several; and where they are columns of more than that many taps.
const PATCH_ROWS: usize = 4;
const TALL_PATCH_ROWS: usize = 8;
/// A median's patch has fewer rows, so that it has about this many taps for each column.
const MEDIAN_PATCH_TAPS: usize = 50;
/// A window that is one row of more taps has patches of several packs, or shared memory would hold it up.
const MAX_SHORT_TAPS: usize = 40;
/// An odd number, so that neighbouring threads read different banks.
const LONG_PATCH_PACKS: usize = 3;

/// For two passes: the bytes in a row of the tile with its halo, the rows of outputs, and the most taps down.
const TWO_PASS_ROW_BYTES: usize = 1 << 10;
const TWO_PASS_ROWS: usize = 2 * COLUMN_RUN;
const MAX_TWO_PASS_TAPS: usize = 65;
/// Rows of the second pass share no loads, but they do share the work of finding the patch.
const TWO_PASS_PATCH_ROWS: usize = 2;
/// A minimum or maximum of no more taps is quicker in one pass.
const MAX_ONE_PASS_TAPS: usize = 25;

/// One axis of the input. Its operands are the output, and then the job's arrays.
pub struct Dimension {
    pub axis: Axis,
    pub span: Span,
    has_window: bool,
}

impl Dimension {
    fn plain(axis: Axis) -> Dimension {
        Dimension { span: Span::centred(0, 1, axis.len), axis, has_window: false }
    }

    /// Whether it has no window, and ends where the next element of `outer` starts.
    fn leads_into(&self, outer: &Dimension) -> bool {
        let ends = self.axis.strides.iter().map(|stride| stride.checked_mul(self.axis.len as isize));
        !self.has_window && ends.eq(outer.axis.strides.iter().copied().map(Some))
    }
}

pub struct Planes {
    pub rows: Dimension,
    /// Its axis counts each channel, and its span counts pixels.
    pub columns: Dimension,
    pub channels: usize,
    pub walk: Walk,
}

impl Planes {
    /// `None` unless the windows lie along the last axis, or the last before some channels, and at most one more.
    pub fn of(Window { job, spans, dense, .. }: &Window) -> Result<Option<Planes>> {
        let inputs = job.arrays.iter().map(|array| array.broadcast(job.shape));
        let operands = [Ok((*dense).clone())].into_iter().chain(inputs).collect::<Result<Vec<_>>>()?;
        let mut dimensions: Vec<Dimension> = Vec::new();
        for (axis, &len) in job.shape.iter().enumerate().rev() {
            let strides = operands.iter().map(|array| array.layout.strides()[axis] * array.dtype.size() as isize);
            let own = Dimension::plain(Axis { len, strides: strides.collect() });
            match (spans.iter().find(|span| span.axis == axis), dimensions.last_mut()) {
                (Some(&span), _) => dimensions.push(Dimension { span, has_window: true, ..own }),
                _ if len == 1 => {}
                (_, Some(inner)) if inner.leads_into(&own) => {
                    *inner = Dimension::plain(Axis { len: inner.axis.len * len, ..inner.axis.clone() })
                }
                _ => dimensions.push(own),
            }
        }
        let (mut columns, mut channels) = (dimensions.remove(0), 1);
        let has_pixels = dimensions.first().is_some_and(|next| columns.leads_into(next) && next.span.step == 1);
        if has_pixels && columns.axis.len <= MAX_CHANNELS {
            let pixels = dimensions.remove(0);
            channels = columns.axis.len;
            columns = Dimension { axis: Axis { len: pixels.axis.len * channels, ..columns.axis }, ..pixels };
        }
        let mut walk = Walk::new(&[], operands.iter().map(|array| array.track()));
        let rows = match dimensions.iter().position(|dimension| dimension.has_window) {
            None if dimensions.is_empty() => Dimension::plain(walk.unit_axis()),
            place => dimensions.remove(place.unwrap_or(0)),
        };
        let fits = !dimensions.iter().any(|dimension| dimension.has_window);
        walk.axes.extend(dimensions.into_iter().map(|dimension| dimension.axis));
        Ok(fits.then_some(Planes { rows, columns, channels, walk }))
    }

    /// Whether each row of an operand is contiguous, and starts with a pack of `lanes` elements.
    pub fn is_aligned(&self, operand: usize, width: usize, lanes: usize) -> bool {
        let strides = self.walk.axes.iter().chain([&self.rows.axis]).map(|axis| axis.strides[operand] as usize);
        let offsets = strides.fold(self.walk.starts[operand], |bits, stride| bits | stride);
        self.columns.axis.strides[operand] == width as isize && offsets.is_multiple_of(width * lanes)
    }
}

/// One axis of a tile.
#[derive(Clone, Copy)]
pub struct Side {
    taps: usize,
    step: usize,
    /// The outputs that a thread computes at once, and those of a block.
    patch: usize,
    pub tile: usize,
}

impl Side {
    fn doubled(self) -> Side {
        Side { tile: 2 * self.tile, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Tiling {
    statistic: Statistic,
    /// Of the elements in shared memory.
    pub dtype: DType,
    output: DType,
    pub down: Side,
    pub across: Side,
    /// From one tap of a row to the next.
    channels: usize,
    /// The unused columns in front of a tile, with which it starts where a pack of the input does.
    shift: usize,
    /// Whether the columns are filtered first, and then the rows.
    has_two_passes: bool,
    /// Whether the output's rows are aligned. Otherwise it passes through shared memory, to be stored in order.
    stores_packs: bool,
}

impl Tiling {
    /// `None` if the kernel cannot take the windows, or would be slow.
    pub fn new(card: &Card, window: &Window, planes: &Planes) -> Option<Tiling> {
        let (statistic, dtype, output) =
            (window.statistic, window.job.dtype(window.job.results[0]), window.dense.dtype);
        let (rows, columns, channels, lanes) =
            (planes.rows.span, planes.columns.span, planes.channels, 16 / dtype.size());
        let is_median = statistic == Statistic::Median;
        if rows.step.max(columns.step) > MAX_STEP || (is_median && window.taps() > MAX_MEDIAN_TAPS) {
            return None;
        }
        let has_two_passes = window.has_passes() && (window.weights.is_some() || window.taps() > MAX_ONE_PASS_TAPS);
        let patch_rows = match rows.size {
            1 => 1,
            _ if has_two_passes => TWO_PASS_PATCH_ROWS,
            _ if is_median => (MEDIAN_PATCH_TAPS / window.taps()).clamp(1, PATCH_ROWS),
            taps if columns.size == 1 && taps > TALL_PATCH_ROWS => TALL_PATCH_ROWS,
            _ => PATCH_ROWS,
        };
        let is_long = rows.size == 1 && columns.size > MAX_SHORT_TAPS && !is_median;
        let side = |span: Span, patch: usize| Side { taps: span.size, step: span.step, patch, tile: patch };
        let smallest = Tiling {
            statistic,
            dtype,
            output,
            down: side(rows, patch_rows),
            across: side(columns, if is_long { LONG_PATCH_PACKS * lanes } else { lanes }),
            channels,
            shift: (columns.before * channels).wrapping_neg() % lanes,
            has_two_passes,
            stores_packs: planes.is_aligned(0, output.size(), lanes),
        };
        let (outputs, room) =
            ([rows.outputs, columns.outputs * channels], MAX_SHARED_BYTES.min(card.dynamic_shared_bytes()));
        let tiling =
            if has_two_passes { smallest.for_two_passes(outputs, room)? } else { smallest.grown(outputs, room) };
        let used = tiling.down.tile.min(outputs[0]) * tiling.across.tile.min(outputs[1]);
        (tiling.shared_bytes() <= room && used >= MIN_TILE_OUTPUTS).then_some(tiling)
    }

    /// Doubles whichever side saves more loads. Tiles have few sizes, so a new image seldom needs a new kernel.
    fn grown(mut self, [rows, columns]: [usize; 2], room: usize) -> Tiling {
        let width = self.dtype.size();
        let overhead = |tiling: &Tiling, row_cost: usize| {
            let Tiling { down, across, .. } = tiling;
            let staged = tiling.staged_rows() * (tiling.pitch() + row_cost / width);
            staged as f64 / (down.tile * down.step * across.tile * across.step) as f64
        };
        while self.staged_rows() * self.pitch() * width < USUAL_TILE_BYTES
            || self.patches() < THREADS
            || overhead(&self, 0) > USUAL_OVERHEAD
        {
            let wider = (self.across.tile < columns).then(|| Tiling { across: self.across.doubled(), ..self });
            let taller = (self.down.tile < rows).then(|| Tiling { down: self.down.doubled(), ..self });
            let fitting = wider.into_iter().chain(taller).filter(|tiling| tiling.shared_bytes() <= room);
            match fitting.min_by(|a, b| overhead(a, ROW_COST_BYTES).total_cmp(&overhead(b, ROW_COST_BYTES))) {
                Some(larger) => self = larger,
                None => break,
            }
        }
        self
    }

    /// The first pass needs a thread for each staged column.
    fn for_two_passes(mut self, [rows, columns]: [usize; 2], room: usize) -> Option<Tiling> {
        let (width, halo) = (self.dtype.size(), self.pitch() - self.across.tile);
        // Two tiles should not both write to one sector.
        let (pitch, sector) = (THREADS.min(TWO_PASS_ROW_BYTES / width), SECTOR_BYTES / width);
        if 2 * halo > pitch || self.down.taps > MAX_TWO_PASS_TAPS {
            return None;
        }
        self.across.tile = ((pitch - halo) / sector * sector).min(columns.next_power_of_two().max(sector));
        self.down.tile = TWO_PASS_ROWS;
        if rows <= COLUMN_RUN || self.shared_bytes() > room {
            self.down.tile = COLUMN_RUN;
        }
        Some(self)
    }

    fn staged_rows(&self) -> usize {
        (self.down.tile - 1) * self.down.step + self.down.taps
    }

    /// The elements in a staged row.
    fn pitch(&self) -> usize {
        let Side { taps, step, tile, .. } = self.across;
        (self.shift + (tile - 1) * step + (taps - 1) * self.channels + 1).next_multiple_of(16 / self.dtype.size())
    }

    fn patches(&self) -> usize {
        self.down.tile / self.down.patch * (self.across.tile / self.across.patch)
    }

    pub fn threads(&self) -> usize {
        (if self.has_two_passes { self.pitch() } else { self.patches() }).next_multiple_of(WARP).min(THREADS)
    }

    /// The kernel does not compile unless it agrees.
    pub fn shared_bytes(&self) -> usize {
        let Tiling { down, across, .. } = self;
        let weights = match self.statistic {
            Statistic::SeparableSum if self.has_two_passes => down.taps + across.taps,
            Statistic::Sum | Statistic::SeparableSum => down.taps * across.taps,
            _ => 0,
        };
        let outputs = if self.stores_packs { 0 } else { down.tile * across.tile * self.output.size() };
        ((self.staged_rows() * self.pitch() + weights) * self.dtype.size()).next_multiple_of(16) + outputs
    }

    /// The kernel's template argument. An input that `is_copy` is a bare array with aligned rows.
    pub fn arguments(&self, is_copy: bool) -> String {
        let Tiling { dtype, output, channels, shift, has_two_passes, stores_packs, .. } = self;
        let statistic = match self.statistic {
            Statistic::Sum | Statistic::MendedSum | Statistic::SeparableSum => "WeightedSum",
            Statistic::Minimum => "Extreme<true>",
            Statistic::Maximum => "Extreme<false>",
            Statistic::Median => "Middle",
        };
        let [down, across] = [self.down, self.across]
            .map(|Side { taps, step, patch, tile }| format!("filters::Side<{taps}, {step}, {patch}, {tile}>"));
        let (threads, shared_bytes) = (self.threads(), self.shared_bytes());
        format!(
            "filters::Tiling<filters::{statistic}, {dtype}, {output}, {down}, {across}, {channels}, {shift}, {threads}, \
             {has_two_passes}, {is_copy}, {stores_packs}, {shared_bytes}>"
        )
    }
}
