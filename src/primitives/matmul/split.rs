//! Plans `f32` products on Hopper's tensor cores.
//!
//! One kernel splits each operand into slabs of three `bf16` parts, and another multiplies the slabs. The tiled kernel
//! then redoes the tiles whose numbers could not be split. With few tiles, the depth is cut into parts too.
//! Where the rows of `a` are packs, the multiplying kernel splits them itself, which saves their slabs.

use super::symmetric::{self, Savings};
use super::{Addend, Product, chunks, gpu, has_packs_along, matrix_strides};
use crate::base::layout::{Axis, MAX_RANK, Walk};
use crate::launch::{Card, Grid, Planner};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::*;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result};

/// The slabs of `a` and of `b` that a tile takes side by side.
const PANELS: [usize; 2] = [1, 2];
const WORKSPACE_LIMIT: usize = 1 << 30;
/// In shorter sums of very unlike terms, the tensor cores' truncation can outweigh cuBLAS's rounding.
const MIN_DEPTH: usize = 256;
const MAX_PARTS: usize = 64;
const PACK: usize = 4;

pub struct Split {
    /// The rows, the columns and the depth of the real product.
    sizes: [usize; 3],
    is_complex: bool,
    matrices: usize,
    /// The matrices of `a` and of `b` that are split.
    distinct: [usize; 2],
    /// Of the depth; several give the card more tiles to share out.
    parts: usize,
    savings: Savings,
}

impl Split {
    /// `None` where cuBLAS is the better choice.
    pub fn new(card: &Card, product: &Product, savings: Savings) -> Option<Split> {
        let (dtype, [rows, columns, depth]) = (product.a.dtype, product.sizes());
        if !card.has_hopper_kernels
            || dtype.real() != DType::F32
            || depth < MIN_DEPTH
            || product.precision != Precision::Full
        {
            return None;
        }
        let (reals, batch) = (dtype.size() / 4, product.batch());
        let mut distinct =
            [1, 2].map(|i| batch.axes.iter().filter(|axis| axis.strides[i] != 0).map(|axis| axis.len).product());
        if shares_slabs(product) || leaves_a_unsplit(product) {
            distinct[0] = 0;
        }
        let whole = Split {
            sizes: [rows, columns * reals, depth * reals],
            is_complex: dtype.is_complex(),
            matrices: batch.count(),
            distinct,
            parts: 1,
            savings,
        };
        let most_parts = if product.c.layout.rank() < MAX_RANK { (depth / MIN_DEPTH).min(MAX_PARTS) } else { 1 };
        let time = |split: &Split| split.microseconds(card.multiprocessors);
        let best = (1..=most_parts).map(|parts| Split { parts, ..whole }).min_by(|a, b| time(a).total_cmp(&time(b)))?;
        // cuBLAS at its best makes 200,000 multiplications in a multiprocessor's microsecond, after 12 to start.
        let products = whole.sizes.iter().fold(whole.matrices as f64, |product, &size| product * size as f64);
        (time(&best) < 0.95 * (12.0 + products / (2e5 * card.multiprocessors as f64))).then_some(best)
    }

    fn tiles(&self) -> [usize; 2] {
        [0, 1].map(|side| self.sizes[side].div_ceil(PANELS[side] * SLAB_LINES))
    }

    /// Those of one matrix that have a wanted element.
    fn wanted_tiles(&self) -> usize {
        let ([down, across], aspect) = (self.tiles(), if self.is_complex { 1 } else { 2 });
        match self.savings.is_upper {
            false => down * across,
            true => (1..=across).map(|columns| down.min(columns * aspect)).sum(),
        }
    }

    fn slabs(&self) -> usize {
        self.sizes[2].div_ceil(self.parts * SLAB_DEPTH)
    }

    /// In bytes: the slabs, and the parts' sums.
    fn workspace(&self) -> [f64; 2] {
        let panels = [0, 1].map(|side| (self.distinct[side] * PANELS[side]) as f64 * self.tiles()[side] as f64);
        let sums = if self.parts > 1 { (self.matrices * self.sizes[0] * self.sizes[1]) as f64 * 4.0 } else { 0.0 };
        [(panels[0] + panels[1]) * self.slabs() as f64 * SLAB_BYTES as f64, sums].map(|bytes| bytes * self.parts as f64)
    }

    /// Fitted to an H100's clock and memory.
    fn microseconds(&self, multiprocessors: usize) -> f64 {
        let [slabs, sums] = self.workspace();
        let waves = ((self.wanted_tiles() * self.matrices) as f64 * self.parts as f64 / multiprocessors as f64).ceil();
        let launches = if self.parts > 1 { 16.0 } else { 12.0 };
        waves * (2.1 * self.slabs() as f64 + 4.0) + (slabs * 10.0 / 6.0 + 2.0 * sums) / 3e6 + launches
    }

    pub fn plan(self, planner: &Planner, product: Product) -> Result<()> {
        if self.workspace().iter().sum::<f64>() > WORKSPACE_LIMIT as f64 {
            return halves(&product, self.savings)?.into_iter().try_for_each(|half| match self.savings.is_upper {
                false => gpu::product(planner, half),
                true => symmetric::with_savings(planner, half, self.savings),
            });
        }
        if self.parts == 1 {
            // The tensor cores idle while the kernel reads a residual, which takes longer than a map does.
            let is_residual =
                |addend: &Addend| !matrix_strides(&addend.array).contains(&0) && !addend.is_in(&product.c);
            return match product.epilogue.addends.iter().any(is_residual) {
                true => product.with_map_after(planner, |product| self.launch(planner, &product)),
                false => self.launch(planner, &product),
            };
        }
        let (depth, last) = (product.sizes()[2], product.c.layout.rank() - 1);
        let (unit, c) = (if leaves_a_unsplit(&product) { PACK } else { 1 }, &product.c);
        let each = depth / self.parts / unit * unit;
        let sums = planner.array(&[&[self.parts], c.shape()].concat(), c.dtype)?;
        // The parts of the depth, as a new first axis.
        let in_parts = |array: &RawArray, axis: usize| {
            let mut shape = array.shape().to_vec();
            shape.splice(axis..=axis, [self.parts, each]);
            let order: Vec<_> = [axis].into_iter().chain((0..shape.len()).filter(|&other| other != axis)).collect();
            Ok(array.viewed(array.layout.slice_axis(axis, ..self.parts * each)?.reshape(&shape)?.permute(order)?))
        };
        let partial = product.bare(in_parts(&product.a, last)?, in_parts(&product.b, last - 1)?, sums.clone());
        let sizes = [self.sizes[0], self.sizes[1], self.sizes[2] / depth * each];
        let (matrices, distinct) = (self.matrices * self.parts, self.distinct.map(|count| count * self.parts));
        Split { sizes, matrices, distinct, parts: 1, ..self }.launch(planner, &partial)?;
        if depth == self.parts * each {
            return chunks::add_up(planner, &product, &sums);
        }
        let [most, rest] = product.cut_depth(self.parts * each)?;
        chunks::add_up(planner, &most, &sums).and_then(|()| gpu::product(planner, rest))
    }

    /// Splits `a` (side 0) or `b` (side 1), and returns its slabs for each matrix of the batch.
    fn split(&self, planner: &Planner, product: &Product, side: usize) -> Result<RawArray> {
        let (operand, batch_rank) = ([&product.a, &product.b][side], product.c.layout.rank() - 2);
        let distinct = operand.layout.without_repeats();
        let (batch, panels) = (&distinct.shape()[..batch_rank], self.tiles()[side] * PANELS[side]);
        let all = planner.array(&[batch, &[panels * self.slabs() * SLAB_BYTES]].concat(), DType::U8)?;

        let [lines, depth] = [side, 2].map(|axis| product.axes()[axis].of_operands(&[1 + side]));
        let reaches = [&lines, &depth].map(|axis| Axis { len: axis.len, strides: [0, axis.strides[0]][..].into() });
        let batch = Walk::new(batch, [all.track(), operand.track()]).merged().with_lines(&reaches.each_ref());
        let (slabs, side) = (self.slabs(), if operand.dtype.is_complex() { 1 + side } else { 0 });
        planner.launch(
            SPLIT.of(()),
            Grid::of(all.bytes() / SLAB_BYTES),
            SplitParams { slabs, panels, side, lines, depth, batch },
        )?;
        Ok(all)
    }

    fn launch(&self, planner: &Planner, product: &Product) -> Result<()> {
        let (c, [tiles_down, tiles_across]) = (&product.c, self.tiles());
        let b = self.split(planner, product, 1)?;
        let ([mut rows, mut columns, mut depth], is_unsplit) = (product.axes(), leaves_a_unsplit(product));
        // The kernel finds its slabs by their numbers.
        (columns.strides[2], depth.strides[2]) = (0, 0);
        let a = if is_unsplit {
            product.a.clone()
        } else {
            (rows.strides[1], depth.strides[1]) = (0, 0);
            if shares_slabs(product) { b.clone() } else { self.split(planner, product, 0)? }
        };
        let redo = planner
            .array(&[self.matrices, rows.len.div_ceil(PRODUCT_TILE), columns.len.div_ceil(PRODUCT_TILE)], DType::U8)?;
        if self.savings.is_upper {
            planner.fill(&redo, 0.0)?;
        }
        let operands = [c, &a, &b].into_iter().chain(product.operands().skip(FIRST_ADDEND));
        let batch = Walk::new(&c.shape()[..c.layout.rank() - 2], operands.map(RawArray::track))
            .merged()
            .with_lines(&[&rows, &columns, &depth]);

        let (tiles, redo) = (self.wanted_tiles() * self.matrices, redo.pointer());
        let grid = Grid {
            blocks: tiles.min(planner.card.multiprocessors),
            threads: SPLIT_THREADS,
            shared_bytes: PIPELINE_BYTES,
        };
        let params = SplitProductParams {
            epilogue: product.epilogue.params(c.dtype),
            tiles_across,
            tiles_down,
            tiles_each: self.wanted_tiles(),
            tiles,
            slabs: self.slabs(),
            redo,
            is_complex: self.is_complex,
            is_upper: self.savings.is_upper,
            neglects_tiny_sums: self.savings.neglects_tiny_sums,
            unsplit_depth: if is_unsplit { depth.len } else { 0 },
            rows,
            columns,
            batch,
        };
        planner.launch(SPLIT_PRODUCT.of(()), grid, params)?;
        gpu::tiled(planner, product, redo)
    }
}

/// Whether the slabs of `b` serve for `a` too. Complex numbers are split differently on the two sides.
fn shares_slabs(product: &Product) -> bool {
    product.has_one_operand() && !product.a.dtype.is_complex()
}

fn leaves_a_unsplit(product: &Product) -> bool {
    product.a.dtype == DType::F32 && has_packs_along(&product.a, 1) && !shares_slabs(product)
}

/// Two products that need less workspace, and together make this one.
fn halves(product: &Product, savings: Savings) -> Result<[Product; 2]> {
    let ([rows, columns, depth], last) = (product.sizes(), product.c.layout.rank() - 1);
    let middle = |len: usize| (len / 2).next_multiple_of(if len > 4 * SLAB_LINES { 2 * SLAB_LINES } else { 1 });
    // A cut depth costs a pass over the result; cut rows or columns, splitting the other operand twice.
    let axis = match product.c.shape()[..last - 1].iter().position(|&len| len > 1) {
        Some(batch_axis) => batch_axis,
        None if savings.is_upper || depth > 8192 || depth > rows.max(columns) => {
            return product.cut_depth(middle(depth));
        }
        None => last - usize::from(rows > columns),
    };
    product.cut(axis, middle(product.c.shape()[axis]))
}
