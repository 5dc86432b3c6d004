//! Plans the kernels of `cuda/put`.
//!
//! Along an axis on which the indices repeat, all elements have the same winners. So the election leaves such axes out,
//! and a *key* numbers what remains of the target.

use super::Put;
use crate::base::layout::{Axis, Dims, Track, Walk, with_length};
use crate::launch::kernel::Taking;
use crate::launch::{Grid, MAX_POSITIONS, Planner, THREADS, WARP, bits_for};
use crate::primitives::Runner;
use crate::primitives::kernels::put::*;
use crate::{DType, Layout, Result};

/// An election among fewer positions takes less time than a screen's further launches.
const MIN_SCREENED: usize = 1 << 17;
/// Beyond this, a screen's bits take longer to clear than a hash table.
const MAX_SCREENED_KEYS_PER_POSITION: usize = 256;

pub fn put(planner: &Planner, put: &Put) -> Result<()> {
    let (axis, shape) = (put.axis, put.values.shape());
    let varying: Dims = put.indices.layout.without_repeats().shape().into();
    let voters = with_length(&varying, axis, shape[axis]);
    let numbering = Layout::row_major(&with_length(&varying, axis, put.length()))?;
    let (count, keys) = (voters.iter().product::<usize>(), numbering.len());

    let (line_strides, mut first_keys, mut along) = (put.line_strides(), vec![0; shape.len()], vec![0; shape.len()]);
    for other in (0..shape.len()).filter(|&other| other != axis && varying[other] > 1) {
        first_keys[other] = numbering.strides()[other];
    }
    along[axis] = 1;
    let numbers = [Track::counting(1, &first_keys), Track::counting(1, &along)];
    let walk_over = |shape: &[usize]| Walk::new(shape, put.tracks(&line_strides).into_iter().chain(numbers)).merged();

    // Where whole rows are indexed, neighbouring elements move together, up to 16 bytes of them.
    let (mut writing, mut width) = (walk_over(shape), put.values.dtype.size());
    if writing.axes.first().is_some_and(|row| row.strides[PutOperand::Index as usize] == 0) {
        width = writing.widen([PutOperand::Value as usize, PutOperand::Target as usize], width, put.stride() as usize);
    }
    if count == shape[axis] && count <= WARP && writing.count() <= planner.card.resident_threads() {
        return at_few_indices(planner, put, writing, Width(width));
    }

    // A hash table has two entries, of two words, for each position.
    let hash_bits = if keys <= 4 << bits_for(count) { 0 } else { bits_for(count) + 1 };
    let table_words = if hash_bits == 0 { keys } else { 2 << hash_bits };
    let is_screened = count >= MIN_SCREENED && (count..=count * MAX_SCREENED_KEYS_PER_POSITION).contains(&keys);
    // One fill clears the screen or else the table, and two flags after it.
    let cleared_words = if is_screened { keys.next_multiple_of(SCREEN_TILE) / 64 } else { table_words };
    let cleared = planner.array(&[cleared_words + 2], DType::U64)?;
    let table = if is_screened { planner.array(&[table_words], DType::U64)? } else { cleared.clone() };
    let [has_failed, has_duplicates] = [0, 1].map(|flag| cleared.pointer().at(8 * (cleared_words + flag)).spanning(8));
    planner.fill(&cleared, 0.0)?;

    let election = || Election { table: table.pointer(), hash_bits, is_screened, has_duplicates };
    let launch = |kernel: &dyn Fn() -> Taking<PutParams>, walk: &Walk, depth: usize, most_blocks: usize| {
        walk.clone().pieces(MAX_POSITIONS).into_iter().try_for_each(|mut walk| {
            let further = spread(&mut walk, depth);
            let params = PutParams {
                report: put.check.pointer(),
                has_failed,
                seen: cleared.pointer(),
                election: election(),
                has_short_indices: put.indices.dtype.size() == 4,
                length: put.length(),
                stride: put.stride(),
                key_stride: numbering.strides()[axis].unsigned_abs(),
                further,
                walk: walk.with_lines(&[&put.indexed_axis()]),
            };
            planner.launch(kernel(), Grid::of(walk.count().div_ceil(THREADS).min(most_blocks)), params)
        })
    };
    // The election's grids only fill the card, so that they end quickly if they are not needed.
    let (voting, filling) = (walk_over(&voters), planner.card.resident_threads() / THREADS);
    if is_screened {
        launch(&|| PUT_SCREEN.of(()), &voting, PUT_DEPTH, usize::MAX)?;
        let params = ClearElectionParams { election: election(), words: table_words };
        planner.launch(PUT_CLEAR.of(()), Grid::of(filling), params)?;
    }
    launch(&|| PUT_ELECT.of(()), &voting, 1, filling)?;

    let depth = if writing.count() > planner.card.resident_threads() { PUT_DEPTH } else { 1 };
    launch(&|| PUT_WRITE.of(Width(width)), &writing, depth, usize::MAX)
}

/// One launch, in which each warp holds an election of its own.
fn at_few_indices(planner: &Planner, put: &Put, writing: Walk, width: Width) -> Result<()> {
    let (len, index_bytes) = (put.values.shape()[put.axis], put.indices.dtype.size());
    let step = if len > 1 { put.indices.layout.strides()[put.axis] * index_bytes as isize } else { 0 };
    let grid = Grid::of(writing.count().div_ceil(THREADS));
    let params = PutFewParams {
        report: put.check.pointer(),
        indices: put.indices.pointer(),
        count: Axis { len, strides: [step][..].into() },
        has_short_indices: index_bytes == 4,
        length: put.length(),
        stride: put.stride(),
        walk: writing.with_lines(&[&put.indexed_axis()]),
    };
    planner.launch(PUT_FEW.of(width), grid, params)
}

impl Put<'_> {
    /// What a kernel may reach of the target, beyond its walk.
    fn indexed_axis(&self) -> Axis {
        Axis { len: self.length(), strides: [0, 0, self.stride()][..].into() }
    }
}

/// Shortens a walk's first axis so that each thread takes `depth` positions of it, far apart, and a warp's accesses
/// still coalesce. Returns the whole axis, with the steps between a thread's positions.
fn spread(walk: &mut Walk, depth: usize) -> Axis {
    let Some(row) = walk.axes.first_mut() else { return walk.unit_axis() };
    let (len, apart) = (row.len, row.len.div_ceil(depth));
    // A warp's accesses start on a cache line if the row's do.
    row.len = if apart > THREADS { apart.next_multiple_of(THREADS).min(len) } else { apart };
    Axis { len, strides: row.strides.iter().map(|stride| stride * row.len as isize).collect() }
}
