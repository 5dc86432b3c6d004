//! Chooses how a GPU multiplies.
//!
//! A few rows of halves times a matrix go to `skinny.rs`, and a large outer product to `mapped.rs`.
//! One that lasts a few microseconds goes to `staged.rs`, unless it is so slight that the thin kernel ends sooner.
//! A large matrix of narrow elements times a vector goes to `ragged.rs`, unless it lies in long runs of packs.
//! A small or thin product, which cuBLAS's large tiles would mostly waste, goes to `thin.rs`. Any other of integers
//! goes to our tiled kernel, as cuBLAS has none. A large one of `f32` goes to `split.rs` where that is quicker. The
//! rest go to `cublas.rs`; for `i8` into `i32`, by way of `bytes.rs`.

use super::staged::Staged;
use super::symmetric::Savings;
use super::{Product, bytes, cublas, mapped, ragged, skinny, split, thin};
use crate::launch::fields::Pointer;
use crate::launch::{Grid, MAX_POSITIONS, Planner};
use crate::primitives::kernels::matmul::{PRODUCT_TILE, ProductParams, TILED};
use crate::{DType, Result};

pub fn product(planner: &Planner, product: Product) -> Result<()> {
    let product = product.along_rows()?;
    if skinny::suits(&planner.card, &product) {
        return skinny::product(planner, &product);
    }
    if mapped::suits(&product) {
        return mapped::product(planner, &product);
    }
    if !thin::is_quickest(&product)
        && let Some(staged) = Staged::quickest(&planner.card, &product)
    {
        return staged.plan(planner, &product);
    }
    if ragged::suits(&product) {
        return product.with_gelu_after(planner, |product| ragged::product(planner, product));
    }
    if thin::suits(&product) {
        return product.with_gelu_after(planner, |product| thin::product(planner, product));
    }
    if product.widens() && product.a.dtype == DType::I8 {
        return bytes::product(planner, product);
    }
    if product.c.dtype.is_integer() {
        return tiled(planner, &product, Pointer::default());
    }
    if let Some(split) = split::Split::new(&planner.card, &product, Savings::default()) {
        return split.plan(planner, product);
    }
    cublas::product(planner, product)
}

/// `wanted` is null, or has a byte for each tile.
pub fn tiled(planner: &Planner, product: &Product, wanted: Pointer) -> Result<()> {
    let kernel = || TILED.of(product.c.dtype.unsigned());
    in_tiles(product, wanted, |tiles, params| planner.launch(kernel(), Grid::of(tiles), params))
}

/// Gives `launch` the count of tiles and the parameters, for each piece of the batch.
pub fn in_tiles(
    product: &Product,
    mut wanted: Pointer,
    launch: impl Fn(usize, ProductParams) -> Result<()>,
) -> Result<()> {
    let (dtype, axes) = (product.c.dtype, product.axes());
    let [tiles_down, tiles_across] = [0, 1].map(|side| axes[side].len.div_ceil(PRODUCT_TILE));
    for batch in product.batch().pieces((MAX_POSITIONS / (tiles_across * tiles_down)).max(1)) {
        let (blocks, batch) = (batch.count() * tiles_across * tiles_down, batch.with_lines(&axes.each_ref()));
        let [rows, columns, depth] = axes.clone();
        let params = ProductParams {
            epilogue: product.epilogue.params(thin::sum_type(dtype)),
            tiles_across,
            tiles_down,
            wanted: wanted.spanning(blocks),
            rows,
            columns,
            depth,
            batch,
        };
        launch(blocks, params)?;
        wanted = wanted.at(if wanted.base == 0 { 0 } else { blocks });
    }
    Ok(())
}
