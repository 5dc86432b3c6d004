//! Plans the kernels of `cuda/split.cuh` and `cuda/product_split.cuh`: `f32` products on Hopper's tensor cores.

use super::catalog::Prebuilt;
use super::launch::Launches;
use super::{context, product, product_thin};
use crate::backend::Product;
use crate::layout::{Axis, MAX_RANK, Track, Walk};
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Stream};

/// Of a `Slab`.
const LINES: usize = 128;
const DEPTH: usize = 32;
const SLAB_BYTES: usize = 6 * LINES * DEPTH + 128;
/// The slabs of `a` and of `b` that a tile takes side by side.
const PANELS: [usize; 2] = [1, 2];
/// Of a `SplitPipeline`.
const SHARED_BYTES: usize = 9 * SLAB_BYTES + 128;
const WORKSPACE_LIMIT: usize = 1 << 30;
/// In shorter sums of very unlike terms, the tensor cores' truncation can outweigh cuBLAS's rounding.
const MIN_DEPTH: usize = 256;

pub struct Plan {
    /// The rows, the columns and the depth of the real product.
    sizes: [usize; 3],
    matrices: usize,
    /// The distinct matrices of `a` and of `b`.
    distinct: [usize; 2],
    /// Of the depth; several give the card more tiles to share out.
    parts: usize,
}

impl Plan {
    /// `None` where cuBLAS is the better choice.
    pub fn new(stream: &Stream, product: &Product) -> Option<Plan> {
        let (context, dtype, [rows, columns, depth]) = (context(stream), product.c.dtype, product.sizes());
        let is_possible = cfg!(has_hopper_kernels) && context.architecture == 90 && dtype.real() == DType::F32;
        if !is_possible || depth < MIN_DEPTH || Precision::current() != Precision::Full {
            return None;
        }
        let (reals, batch) = (dtype.size() / 4, product.batch());
        let distinct =
            [1, 2].map(|i| batch.axes.iter().filter(|axis| axis.strides[i] != 0).map(|axis| axis.len).product());
        let whole = Plan { sizes: [rows, columns * reals, depth * reals], matrices: batch.count(), distinct, parts: 1 };
        let most_parts = if product.c.layout.rank() < MAX_RANK { (depth / MIN_DEPTH).min(64) } else { 1 };
        let time = |plan: &Plan| plan.microseconds(context.multiprocessors);
        let best = (1..=most_parts).map(|parts| Plan { parts, ..whole }).min_by(|a, b| time(a).total_cmp(&time(b)))?;
        // cuBLAS at its best makes 200,000 multiplications in a multiprocessor's microsecond, after 12 to start.
        let products = whole.sizes.iter().fold(whole.matrices as f64, |product, &size| product * size as f64);
        (time(&best) < 0.95 * (12.0 + products / (2e5 * context.multiprocessors as f64))).then_some(best)
    }

    fn tiles(&self) -> [usize; 2] {
        [0, 1].map(|side| self.sizes[side].div_ceil(PANELS[side] * LINES))
    }

    fn slabs(&self) -> usize {
        self.sizes[2].div_ceil(self.parts * DEPTH)
    }

    /// In bytes: the slabs, and the parts' sums.
    fn workspace(&self) -> [f64; 2] {
        let panels = [0, 1].map(|side| (self.distinct[side] * PANELS[side]) as f64 * self.tiles()[side] as f64);
        let sums = if self.parts > 1 { (self.matrices * self.sizes[0] * self.sizes[1]) as f64 * 4.0 } else { 0.0 };
        [(panels[0] + panels[1]) * self.slabs() as f64 * SLAB_BYTES as f64, sums].map(|bytes| bytes * self.parts as f64)
    }

    /// Fitted to an H100's clock and memory.
    fn microseconds(&self, multiprocessors: usize) -> f64 {
        let ([down, across], [slabs, sums]) = (self.tiles(), self.workspace());
        let waves = ((down * across * self.matrices) as f64 * self.parts as f64 / multiprocessors as f64).ceil();
        let launches = if self.parts > 1 { 16.0 } else { 12.0 };
        waves * (2.1 * self.slabs() as f64 + 4.0) + (slabs * 10.0 / 6.0 + 2.0 * sums) / 3e6 + launches
    }

    pub fn run(self, stream: &Stream, product: Product) -> Result<()> {
        if self.workspace().iter().sum::<f64>() > WORKSPACE_LIMIT as f64 {
            return halves(&product)?.into_iter().try_for_each(|half| product::product(stream, half));
        }
        if self.parts == 1 {
            return self.launch(stream, &product);
        }
        let (depth, last) = (product.sizes()[2], product.c.layout.rank() - 1);
        let (each, c) = (depth / self.parts, &product.c);
        let sums = RawArray::new(stream, &[&[self.parts], c.shape()].concat(), c.dtype)?;
        // The parts of the depth, as a new first axis.
        let in_parts = |array: &RawArray, axis: usize| {
            let mut shape = array.shape().to_vec();
            shape.splice(axis..=axis, [self.parts, each]);
            let order: Vec<_> = [axis].into_iter().chain((0..shape.len()).filter(|&other| other != axis)).collect();
            Ok(array.viewed(array.layout.slice_axis(axis, ..self.parts * each)?.reshape(&shape)?.permute(order)?))
        };
        let partial = Product::plain(in_parts(&product.a, last)?, in_parts(&product.b, last - 1)?, sums.clone());
        let sizes = [self.sizes[0], self.sizes[1], self.sizes[2] / depth * each];
        let (matrices, distinct) = (self.matrices * self.parts, self.distinct.map(|count| count * self.parts));
        Plan { sizes, matrices, distinct, parts: 1 }.launch(stream, &partial)?;
        product_thin::sum_into(stream, &product, &crate::ops::program::Job::of(&sums), 0)?;
        match product.cut_depth(self.parts * each)? {
            [_, rest] if !rest.a.layout.is_empty() => product::product(stream, rest),
            _ => Ok(()),
        }
    }

    /// Adds the launch that splits `a` (side 0) or `b` (side 1), and returns its slabs for each matrix of the batch.
    fn split(&self, stream: &Stream, launches: &mut Launches, product: &Product, side: usize) -> Result<RawArray> {
        let (operand, batch_rank) = ([&product.a, &product.b][side], product.c.layout.rank() - 2);
        let distinct = operand.layout.without_repeats();
        let (batch, panels) = (&distinct.shape()[..batch_rank], self.tiles()[side] * PANELS[side]);
        let slabs = RawArray::new(stream, &[batch, &[panels * self.slabs() * SLAB_BYTES]].concat(), DType::U8)?;

        let axes =
            product_thin::axes(product).map(|axis| Axis { strides: [axis.strides[1 + side]][..].into(), ..axis });
        launches.prebuilt(stream, Prebuilt::Split, slabs.bytes() / SLAB_BYTES)?.divisor(self.slabs()).divisor(panels);
        launches.sizes(&[if operand.dtype.is_complex() { 1 + side } else { 0 }]).line(&axes[side]).line(&axes[2]);
        launches.walk(&Walk::new(batch, [slabs.track(), operand.track()]).merged());
        Ok(slabs)
    }

    fn launch(&self, stream: &Stream, product: &Product) -> Result<()> {
        let (mut launches, c, [down, across]) = (Launches::default(), &product.c, self.tiles());
        let [a, b] = [self.split(stream, &mut launches, product, 0)?, self.split(stream, &mut launches, product, 1)?];
        let [rows, columns, _] =
            product_thin::axes(product).map(|axis| Axis { strides: axis.strides[..1].into(), ..axis });
        let redo = [self.matrices, rows.len.div_ceil(product::TILE), columns.len.div_ceil(product::TILE)];
        let (redo, tiles) = (RawArray::new(stream, &redo, DType::U8)?, down * across * self.matrices);
        let tracks: [Track; 3] = [c, &a, &b].map(RawArray::track);

        launches.prebuilt(stream, Prebuilt::SplitProduct, tiles.min(context(stream).multiprocessors))?;
        launches.block(384, SHARED_BYTES);
        launches.pack(Some(product.alpha.cast(DType::C32))).pack(Some(product.beta.cast(DType::C32)));
        launches.divisor(across).divisor(down).pair(tiles, self.slabs());
        launches.sizes(&[redo.address(), c.dtype.is_complex().into()]).line(&rows).line(&columns);
        launches.walk(&Walk::new(&c.shape()[..c.layout.rank() - 2], tracks).merged());
        product::add_tiled(stream, &mut launches, product, redo.address())?;

        let accesses = [&product.accesses()[..], &[a.write(), b.write(), redo.write()]].concat();
        // SAFETY: the parameters are those of each kernel over these operands, and the slabs cover whole tiles.
        unsafe { launches.submit(stream, &accesses, &[]) }
    }
}

/// Two products that need less workspace, and together make this one.
fn halves(product: &Product) -> Result<[Product; 2]> {
    let ([rows, columns, depth], last) = (product.sizes(), product.c.layout.rank() - 1);
    let middle = |len: usize| (len / 2).next_multiple_of(if len > 4 * LINES { 2 * LINES } else { 1 });
    // A cut depth costs a pass over the result; cut rows or columns, splitting the other operand twice.
    let axis = match product.c.shape()[..last - 1].iter().position(|&len| len > 1) {
        Some(batch_axis) => batch_axis,
        None if depth > 8192 || depth > rows.max(columns) => return product.cut_depth(middle(depth)),
        None => last - usize::from(rows > columns),
    };
    let half = |range: std::ops::Range<usize>| {
        let cut = |array: &RawArray, has_axis: bool| {
            if has_axis { array.narrowed(axis, range.clone()) } else { Ok(array.clone()) }
        };
        let (a, b) = (cut(&product.a, axis != last)?, cut(&product.b, axis != last - 1)?);
        Ok(Product { a, b, c: cut(&product.c, true)?, ..*product })
    };
    let len = product.c.shape()[axis];
    Ok([half(0..middle(len))?, half(middle(len)..len)?])
}
