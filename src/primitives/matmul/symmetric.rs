//! Plans the products of which only a triangle needs computing: a matrix times its transpose, and a factorisation's
//! update.

use super::{Product, gpu, matrix_strides, split};
use crate::Result;
use crate::base::layout::Walk;
use crate::launch::{Card, Grid, MAX_POSITIONS, Planner};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::{BY_WIDTH, MIRROR, MIRROR_TILE, MirrorParams};

/// Products are cut at multiples of this, so that the parts are whole tiles of cuBLAS's.
const CUT_UNIT: usize = 128;
/// Tensor cores multiply the narrow types so fast that smaller parts would wait for memory.
const MIN_NARROW_ROWS: usize = 4096;
/// For each multiprocessor, the multiplications from which a quarter that is left out pays for two launches.
const MIN_WORK: usize = 1 << 25;

/// What a product may leave undone.
#[derive(Clone, Copy, Default)]
pub struct Savings {
    /// Only what lies on and above the diagonal of a row-major `c` is wanted. The rest may be given any values.
    pub is_upper: bool,
    /// Sums need not be accurate where they are far below the operands' largest elements, and near underflow.
    pub neglects_tiny_sums: bool,
}

impl Product {
    /// Whether `a` is the transpose of the first columns of `b`.
    pub(super) fn has_one_operand(&self) -> bool {
        let ([rows, columns, _], [down, across]) = (self.sizes(), matrix_strides(&self.a));
        self.a.address() == self.b.address()
            && std::sync::Arc::ptr_eq(&self.a.buffer, &self.b.buffer)
            && (rows <= columns && matrix_strides(&self.b) == [across, down])
            && self.batch().axes.iter().all(|axis| axis.strides[1] == axis.strides[2])
    }
}

/// Whether this is a matrix times its transpose, and large enough to gain by that.
pub fn suits(card: &Card, product: &Product) -> bool {
    let [rows, columns, _] = product.sizes();
    rows == columns && product.has_one_operand() && is_worth_cutting(card, product)
}

fn is_worth_cutting(card: &Card, product: &Product) -> bool {
    let ([rows, columns, depth], dtype) = (product.sizes(), product.a.dtype);
    let squares = product.c.layout.len() / columns * rows;
    let work = squares.saturating_mul(depth).saturating_mul(if dtype.is_complex() { 4 } else { 1 });
    let min_rows = if dtype.size() <= 2 && product.c.dtype.size() >= 2 { MIN_NARROW_ROWS } else { 2 * CUT_UNIT };
    rows >= min_rows && depth >= (min_rows / 2).max(2 * CUT_UNIT) && work >= MIN_WORK * card.multiprocessors
}

/// Computes the upper triangle, and mirrors it.
pub fn product(planner: &Planner, product: Product) -> Result<()> {
    let Product { a, b, c, epilogue, .. } = &product;
    if !epilogue.addends.is_empty() {
        let sums = planner.array(c.shape(), c.dtype.wide())?;
        self::product(planner, product.bare(a.clone(), b.clone(), sums.clone()))?;
        return epilogue.apply(planner, &sums, c);
    }
    with_savings(planner, product.clone(), Savings { is_upper: true, neglects_tiny_sums: false })?;

    let [rows, columns] = [0, 1].map(|axis| product.axes()[axis].of_operands(&[0]));
    let tiles = rows.len.div_ceil(MIRROR_TILE);
    let batch = Walk::new(&c.shape()[..c.layout.rank() - 2], [c.track()]).merged();
    batch.pieces((MAX_POSITIONS / (tiles * tiles)).max(1)).into_iter().try_for_each(|batch| {
        let (grid, batch) = (Grid::of(batch.count() * tiles * tiles), batch.with_lines(&[&rows, &columns]));
        let params = MirrorParams { tiles, rows: rows.clone(), columns: columns.clone(), batch };
        planner.launch(MIRROR.of(BY_WIDTH[c.dtype.size().ilog2() as usize]), grid, params)
    })
}

/// The split kernel can skip tiles. Any other is given the square's upper right quarter, and its two triangles alike.
pub fn with_savings(planner: &Planner, product: Product, savings: Savings) -> Result<()> {
    if let Some(split) = split::Split::new(&planner.card, &product, savings) {
        return split.plan(planner, product);
    }
    if !savings.is_upper || !is_worth_cutting(&planner.card, &product) {
        return gpu::product(planner, product);
    }
    let (half, last) = ((product.sizes()[0] / 2).next_multiple_of(CUT_UNIT), product.c.layout.rank() - 1);
    let [top, bottom] = product.cut(last - 1, half)?;
    let ([first, rectangle], [_, second]) = (top.cut(last, half)?, bottom.cut(last, half)?);
    gpu::product(planner, rectangle)?;
    [first, second].into_iter().try_for_each(|triangle| with_savings(planner, triangle, savings))
}
