//! Plans correlations.

use super::Correlate;
use crate::Result;
use crate::base::layout::{Axis, Walk, step};
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP};
use crate::primitives::kernels::correlate::*;

pub fn correlate(planner: &Planner, &Correlate { image, filter, steps, dense }: &Correlate) -> Result<()> {
    let corners = image.viewed(image.layout.slice((step(.., steps[0] as isize), step(.., steps[1] as isize)))?);
    let window = [0, 1].map(|axis| Walk::around_line(filter.shape(), axis, [image.track(), filter.track()]).0);
    let [down, across] = window.each_ref().map(|axis| Axis { len: axis.len, strides: [0, axis.strides[0]][..].into() });
    let pieces = Walk::new(dense.shape(), [dense.track(), corners.track()]).pieces(MAX_POSITIONS);
    pieces.into_iter().try_for_each(|mut walk| {
        walk.axes.resize(2, walk.unit_axis());
        // Small blocks spread a small image over the card.
        let spread = walk.count().div_ceil(CORRELATE_DEPTH * planner.card.multiprocessors);
        let threads = spread.next_multiple_of(WARP).min(THREADS);
        let grid = Grid { threads, ..Grid::of(walk.count().div_ceil(CORRELATE_DEPTH * threads)) };
        let ([window_rows, window_columns], walk) = (window.clone(), walk.with_lines(&[&down, &across]));
        let params = CorrelateParams { filter: filter.pointer(), window_rows, window_columns, walk };
        planner.launch(CORRELATE.of(dense.dtype.unsigned()), grid, params)
    })
}
