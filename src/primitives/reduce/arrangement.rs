//! Chooses how one launch goes through a reduction's walk.
//!
//! It reduces along one axis, the *line*, in one of three patterns. *Rows* is for a line along the inputs' fastest axis:
//! packs and neighbouring threads follow it. *Columns* is for any other: a pack holds an element from each of several
//! neighbouring lines. *Short* is for many rows that are too short to share, and stages them in shared memory.
//!
//! A thread with a short line also goes along an *outer* reduced axis. Columns *join* the first axes into one row where
//! the inputs allow it, and *fold* a long line, so that several of a narrow matrix's rows are joined too.

use std::ops::Range;

use crate::base::layout::{Axis, Walk};
use crate::launch::declare::USUAL_RANK;
use crate::launch::{Card, MAX_POSITIONS, PACK_BYTES, WARP};
use crate::primitives::kernels::reduce::Pattern;

/// The longest line that one thread takes from shared memory.
const MAX_SHORT: usize = 48;
/// A row of up to this many bytes is too short to leave a partial result for each position along a longer axis.
const SHORT_ROW_BYTES: usize = 192;
/// The elements from which a layout is worth a special kernel or another launch.
const LARGE: usize = 1 << 16;
/// A line is short unless it has this many times the bytes of its partial result.
const LONG_LINE: usize = 16;
/// The most elements that a thread takes along its line and an outer axis, where sums round; and where they do not.
const MAX_ROUNDED_RUN: usize = 64;
const MAX_EXACT_RUN: usize = 1 << 13;
/// The elements from which rows of less than two packs are folded. Wider ones waste little, and need more.
const MIN_FOLDED: usize = 1 << 20;
const MIN_WIDE_FOLDED: usize = 8 << 20;
/// The longest that joined rows are made for the sake of filling a warp.
const MAX_JOINED: usize = 4096;
/// The results of joined rows are written one by one, which a line of this length repays.
const MIN_JOINED_LINE: usize = 32;
/// A shorter folded line would have too many partial results for its elements.
const MIN_FOLDED_LINE: usize = 256;
/// In a batch of narrow matrices, a column of this length is read as a strided row.
const MIN_STRIDED_ROW: usize = 64;
/// From this length it no longer is, if the matrix's rows fill half a pack.
const MAX_STRIDED_ROW: usize = 1024;

/// What the choice depends on, beside the walk.
pub struct Reducers {
    /// The bytes of the widest element that is reduced, and of all the partial results of one line.
    pub width: usize,
    pub partial_bytes: usize,
    pub has_index: bool,
    /// Whether the order of the elements can show in a result.
    pub rounds: bool,
    /// Of a pack of columns.
    pub lanes: usize,
}

/// Axes are given by their places in the walk.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub pattern: Pattern,
    line: Option<usize>,
    outer: Option<usize>,
    /// The rows that are folded into one.
    folded: usize,
}

/// A walk, and what is reduced at each of its positions.
pub struct Lines {
    pub walk: Walk,
    pub line: Axis,
    pub outer: Axis,
    /// Those of a folded line's last row, if that is not whole. The line's length does not count it.
    pub tail_columns: usize,
    /// For a batch of long lines, the columns that lie nearer to one another than a line's elements do.
    pub nearest_columns: Option<usize>,
}

/// The walk's operands are a result, the inputs and an index.
pub fn is_reduced(axis: &Axis) -> bool {
    axis.strides[0] == 0
}

/// Whether each of the `inputs` goes on along `next` where it ends along `axis`.
fn continues(axis: &Axis, next: &Axis, mut inputs: Range<usize>) -> bool {
    inputs.all(|input| axis.strides[input].checked_mul(axis.len as isize) == Some(next.strides[input]))
}

impl Arrangement {
    pub fn new(card: &Card, walk: &Walk, reducers: &Reducers) -> Arrangement {
        let (axes, is_large, width) = (&walk.axes[..], walk.count() >= LARGE, reducers.width);
        let reduced = || (0..axes.len()).filter(|&axis| is_reduced(&axes[axis]));
        let longest = reduced().max_by_key(|&axis| axes[axis].len);
        let along = |pattern: Pattern, line: Option<usize>| {
            let folded = line.filter(|_| pattern == Pattern::Columns).map_or(1, |line| folded(walk, line, reducers));
            let outer = line.filter(|_| is_large && folded == 1).and_then(|line| outer(card, walk, line, reducers));
            Arrangement { pattern, line, outer, folded }
        };
        let Some(row) = axes.first() else { return along(Pattern::Rows, None) };
        let is_narrow = row.len * width < PACK_BYTES;
        if !is_reduced(row) {
            let columns = along(Pattern::Columns, longest);
            // A batch of matrices whose rows stay less than a pack is better read down each column.
            let is_batch = axes.len() > 2 && longest == Some(1);
            let most = if 2 * row.len >= reducers.lanes { MAX_STRIDED_ROW } else { usize::MAX };
            let is_strided_row =
                is_batch && is_narrow && columns.folded == 1 && (MIN_STRIDED_ROW..most).contains(&axes[1].len);
            return if is_strided_row { along(Pattern::Rows, longest) } else { columns };
        }
        let is_short = is_large && row.len <= MAX_SHORT;
        let has_longer = longest.is_some_and(|longest| axes[longest].len >= 2 * row.len);
        if has_longer && (is_short || (is_large && row.len * width <= SHORT_ROW_BYTES)) {
            return along(Pattern::Columns, longest);
        }
        // A line of a few bytes is too little for a thread, which then takes a pack of lines.
        if is_large && is_narrow && axes.get(1).is_some_and(|next| !is_reduced(next) && next.len >= 8) {
            return along(Pattern::Columns, Some(0));
        }
        let rows = along(Pattern::Rows, Some(0));
        // The short kernel counts an index along its one line only, and is slow to stage a view of narrow elements.
        let is_staged = is_short
            && (is_narrow || width > 2 || axes.len() <= 2)
            && rows.outer.is_none()
            && (!reducers.has_index || reduced().count() == 1);
        if is_staged { Arrangement { pattern: Pattern::Short, ..rows } } else { rows }
    }

    /// Takes the line and the outer axis out of a walk with the same lengths as the one that this was made for.
    pub fn lines(&self, mut walk: Walk) -> Lines {
        let axis = |place: Option<usize>| place.map_or_else(|| walk.unit_axis(), |place| walk.axes[place].clone());
        let (mut line, outer, mut tail_columns) = (axis(self.line), axis(self.outer), 0);
        let columns: usize = walk.axes[..self.line.unwrap_or(0)].iter().map(|axis| axis.len).product();
        let is_batch = self.line.is_some_and(|place| (1..walk.axes.len() - 1).contains(&place));
        let nearest_columns = (is_batch && line.len / self.folded >= MIN_FOLDED_LINE).then_some(columns * self.folded);
        if let Some(place) = self.line.filter(|_| self.folded > 1) {
            tail_columns = columns * (line.len % self.folded);
            walk.axes[place].len = self.folded;
            line.len /= self.folded;
            line.strides.iter_mut().for_each(|stride| *stride *= self.folded as isize);
        } else {
            for place in [self.line.max(self.outer), self.line.min(self.outer)] {
                walk.remove(place);
            }
        }
        Lines { walk, line, outer, tail_columns, nearest_columns }
    }
}

/// The axis that spares a short line its partial results, if enough lines are left to fill the card.
fn outer(card: &Card, walk: &Walk, line: usize, reducers: &Reducers) -> Option<usize> {
    let (length, most) = (walk.axes[line].len, if reducers.rounds { MAX_ROUNDED_RUN } else { MAX_EXACT_RUN });
    (length.saturating_mul(reducers.width) < LONG_LINE * reducers.partial_bytes).then_some(())?;
    let suits = |&place: &usize| {
        let run = length.saturating_mul(walk.axes[place].len);
        place != line
            && is_reduced(&walk.axes[place])
            && run <= most
            && walk.count() / run >= card.resident_threads() / 2
    };
    (1..walk.axes.len()).filter(suits).max_by_key(|&place| walk.axes[place].len)
}

/// How many of the rows that lie before the line fill whole packs and warps, side by side.
fn folded(walk: &Walk, line: usize, &Reducers { lanes, .. }: &Reducers) -> usize {
    let (count, length, inputs) = (walk.count(), walk.axes[line].len, 1..walk.starts.len() - 1);
    let columns: usize = walk.axes[..line].iter().map(|axis| axis.len).product();
    let is_joined = walk.axes[..=line].windows(2).all(|pair| continues(&pair[0], &pair[1], inputs.clone()));
    let (is_batch, is_huge) = (line + 1 < walk.axes.len(), count >= MIN_WIDE_FOLDED);
    let widest = if is_batch {
        4 * lanes
    } else if is_huge {
        MAX_JOINED
    } else {
        2 * lanes
    };
    if !(is_joined && (1..USUAL_RANK).contains(&line) && count >= MIN_FOLDED && columns < widest) {
        return 1;
    }
    let to_fill = |elements: usize| (elements >> columns.trailing_zeros().min(elements.ilog2())).max(1);
    let within = |most: usize| 1 << most.max(1).ilog2();
    // Threads beside one another should share sectors, and one launch can collect only a few parts of a line.
    let wanted = to_fill(
        lanes
            * if is_batch {
                WARP / 4
            } else if is_huge {
                WARP
            } else {
                1
            },
    );
    let rows = wanted.min(within(MAX_JOINED / columns).max(to_fill(lanes))).min(within(length / MIN_FOLDED_LINE));
    // The tail is counted from the start of a joined row, so that must be whole and must end with these.
    let own = Axis { len: rows, ..walk.axes[line].clone() };
    let ends_row = walk.axes.get(line + 1).is_none_or(|next| !continues(&own, next, inputs));
    if ends_row && (count / length).saturating_mul(rows) <= MAX_POSITIONS { rows } else { 1 }
}

/// Joins the first axes into one, along which only the `inputs` move. Returns those axes.
pub fn join_row(walk: &mut Walk, line: &Axis, inputs: Range<usize>, lanes: usize) -> Vec<Axis> {
    let (mut count, mut row) = (1, walk.axes.first().cloned().unwrap_or_else(|| walk.unit_axis()));
    let longest = if line.len >= MIN_JOINED_LINE { MAX_JOINED } else { 4 * lanes };
    while let Some(next) = walk.axes.get(count).filter(|_| count < USUAL_RANK && row.len < longest)
        && continues(&row, next, inputs.clone())
    {
        (count, row.len) = (count + 1, row.len * next.len);
    }
    let joined = walk.axes.drain(..count.min(walk.axes.len())).collect();
    row.strides.iter_mut().enumerate().filter(|(operand, _)| !inputs.contains(operand)).for_each(|(_, it)| *it = 0);
    walk.axes.insert(0, row);
    joined
}
