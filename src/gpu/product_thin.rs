//! Plans the kernels of `cuda/product_thin.cuh` and `cuda/product_even.cuh`, for the products that cuBLAS's large tiles would mostly waste.

use std::slice::from_ref;

use super::catalog::{Prebuilt, thin_columns};
use super::launch::{Launches, MAX_POSITIONS, THREADS, bits_for};
use super::{context, reduce};
use crate::backend::Product;
use crate::layout::{Axis, MAX_RANK};
use crate::ops::program::{Job, Value};
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Scalar, Stream};

/// The most steps that a thread takes through the depth.
const MAX_RUN: usize = 64;

pub fn suits(product: &Product) -> bool {
    let ([rows, columns, depth], dtype) = (product.sizes(), product.c.dtype);
    // Tensor cores, which only cuBLAS uses, take over sooner for the types that they serve.
    let thin = match dtype {
        DType::F16 | DType::BF16 | DType::C64 => 4,
        DType::F64 | DType::C32 => 8,
        _ => 16,
    };
    let is_small = product.c.layout.len().saturating_mul(depth) <= (1 << 23) / dtype.size().max(4);
    let is_thin = rows.min(columns) <= thin || rows.max(columns).max(depth) <= 2 * thin || depth <= thin / 2;
    // cuBLAS takes several times as long over a batch of these as over one of the next size.
    let is_tiny = dtype.size() == 2 && rows.max(columns).max(depth) <= 16 && (columns | depth).is_multiple_of(4);
    (is_small || is_thin || is_tiny) && rows * columns.div_ceil(thin_columns(dtype)) <= MAX_POSITIONS
}

/// The rows, the columns and the depth, each with the strides of `c`, `a` and `b` in bytes.
pub fn axes(product: &Product) -> [Axis; 3] {
    let ([rows, columns, depth], [c, a, b]) = (product.sizes(), product.strides());
    let widths = [&product.c, &product.a, &product.b].map(|matrices| matrices.dtype.size() as isize);
    [(rows, [c[0], a[0], 0]), (columns, [c[1], 0, b[1]]), (depth, [0, a[1], b[0]])]
        .map(|(len, strides)| Axis { len, strides: [0, 1, 2].map(|i| strides[i] * widths[i])[..].into() })
}

struct Plan {
    /// Those of a thread.
    rows: usize,
    tiles: [usize; 2],
    lane_bits: usize,
    chunk_length: usize,
}

impl Plan {
    fn new(stream: &Stream, product: &Product) -> Plan {
        let ([rows, columns, depth], lanes) = (product.sizes(), thin_columns(product.c.dtype));
        let (batch, steps) = (product.c.layout.len() / (rows * columns), depth.div_ceil(lanes));
        let wanted = context(stream).multiprocessors * 8 * THREADS;
        // Several rows save loads, but a thread that has a whole matrix would write only parts of sectors.
        let is_plenty = product.c.layout.len().saturating_mul(depth) >= wanted * lanes * lanes;
        let each = if rows >= lanes && is_plenty && (rows * columns > lanes * lanes || steps > 8) { lanes } else { 1 };
        let tiles = [columns.div_ceil(lanes), rows.div_ceil(each)];
        let items = tiles[0] * tiles[1] * batch;

        // Threads side by side read neighbouring packs: along the depth, if the larger operand lies that way.
        let [_, a, b] = product.strides();
        let follows_depth = if rows >= columns {
            a[1] == 1 && (columns <= lanes || b[0] == 1)
        } else {
            b[0] == 1 && (rows <= each || a[1] == 1)
        };
        let max_lanes = THREADS / if follows_depth { 1 } else { items.min(32).next_power_of_two() };
        let for_coalescing = if follows_depth { (steps / 4).min(THREADS) } else { 1 };
        let for_occupancy = (wanted / 8 / items).min(steps / 2).max(steps / 16 * usize::from(items < wanted));
        let lane_bits = bits_for(for_coalescing.max(for_occupancy).clamp(1, max_lanes));
        let run = steps.div_ceil(1 << lane_bits);
        // A short run is quicker than a second launch.
        let run = match (run.saturating_mul(items << lane_bits) / wanted).max(8) {
            _ if run <= 16 || (items << lane_bits >= wanted && run <= 1 << 16) => run,
            limit => run.div_ceil(run.div_ceil(limit.min(MAX_RUN))),
        };
        Plan { rows: each, tiles, lane_bits, chunk_length: (run * lanes) << lane_bits }
    }

    /// Whether `product_even` can do it.
    fn is_even(&self, product: &Product) -> bool {
        let ([rows, columns, depth], lanes) = (product.sizes(), thin_columns(product.c.dtype));
        let is_unscaled = product.alpha.bytes() == Scalar::of(1.0, product.c.dtype).bytes() && product.beta.is_zero();
        (self.lane_bits == 0 && is_unscaled && product.c.dtype.is_inexact() && lanes > 1)
            && (rows.is_multiple_of(self.rows) && (columns | depth).is_multiple_of(lanes))
            && [&product.c, &product.a, &product.b].iter().all(|matrices| lies_in_packs(matrices, 1))
            && product.batch().axes.len() <= 1
    }

    /// `whole` is `c`, or the sums of one chunk after another, `chunk_stride` bytes apart, of which `c` is the first.
    fn launch(&self, stream: &Stream, product: &Product, whole: &RawArray, chunk_stride: usize) -> Result<()> {
        let (dtype, [across, down], axes) = (product.a.dtype, self.tiles, axes(product));
        let [alpha, beta] = [product.alpha, product.beta].map(|factor| Some(factor.cast(sum_type(dtype))));
        let kernel = if chunk_stride == 0 && self.is_even(product) { Prebuilt::Even } else { Prebuilt::Thin };
        let (kernel, mut launches) = (kernel(dtype.unsigned(), self.rows), Launches::default());
        product.batch().try_for_each_piece(MAX_POSITIONS / (across * down), &mut |batch| {
            let items = across * down * batch.count();
            let groups = items.div_ceil(THREADS >> self.lane_bits);
            let blocks = groups.saturating_mul(axes[2].len.div_ceil(self.chunk_length));
            launches.prebuilt(stream, kernel, blocks)?;
            launches.pack(alpha).pack(beta).divisor(across).divisor(down).divisor(groups).pair(self.lane_bits, items);
            launches.sizes(&[self.chunk_length, chunk_stride]);
            for operand in [&product.a, &product.b] {
                let is_swept = chunk_stride == 0 && operand.layout.is_contiguous();
                launches.lookahead(is_swept.then(|| (operand.address(), operand.bytes())), blocks, 3 << 20);
            }
            launches.line(&axes[0]).line(&axes[1]).line(&axes[2]).walk(batch);
            Ok(())
        })?;
        let result = if product.beta.is_zero() { whole.write() } else { whole.update() };
        // SAFETY: the parameters are a `ThinParams` over these operands, and `whole` has room for every chunk.
        unsafe { launches.submit(stream, &[product.a.read(), product.b.read(), result], &[]) }
    }
}

/// Whether the matrices are contiguous along an axis, counted from the end, and all their lines start aligned.
fn lies_in_packs(matrices: &RawArray, from_end: usize) -> bool {
    let (lanes, along) = (thin_columns(matrices.dtype), matrices.layout.rank() - from_end);
    let suits = |(axis, (len, stride)): (usize, (usize, isize))| match axis == along {
        true => stride == 1,
        false => len == 1 || stride.unsigned_abs().is_multiple_of(lanes),
    };
    matrices.address().is_multiple_of(lanes * matrices.dtype.size()) && matrices.layout.axes().enumerate().all(suits)
}

/// For a few long columns times a few others. Returns false, having done nothing, for any other product.
fn of_long_columns(stream: &Stream, product: &Product) -> Result<bool> {
    let (Product { a, b, c, .. }, [rows, columns, depth]) = (product, product.sizes());
    let lanes = thin_columns(c.dtype);
    let [down, across] = [rows, columns].map(|len| len.div_ceil(2 * lanes));
    let suits = (c.dtype.is_field() && lanes > 1 && c.layout.len() == rows * columns)
        && (down * across <= 32 && rows.min(columns) > lanes && (rows | columns).is_multiple_of(lanes))
        && (1 << 18..1 << 40).contains(&(depth * down * across))
        && (lies_in_packs(a, 2) && lies_in_packs(b, 1));
    if !suits {
        return Ok(false);
    }
    let blocks = 2 * context(stream).multiprocessors;
    let sums = RawArray::new(stream, &[blocks * THREADS / 32, rows * columns], c.dtype)?;
    let ([_, _, along], mut launches) = (axes(product), Launches::default());
    launches
        .prebuilt(stream, Prebuilt::Deep(c.dtype), blocks)?
        .addresses(&[sums.address(), a.address(), b.address()])
        .sizes(&[along.strides[1] as usize, along.strides[2] as usize, depth])
        .pair(rows, columns)
        .pair(bits_for(down * across), across);
    // SAFETY: the parameters are a `DeepParams` over these operands, with a matrix of sums for each warp.
    unsafe { launches.submit(stream, &[a.read(), b.read(), sums.write()], &[]) }?;
    sum_into(stream, product, &Job::of(&sums), 0).map(|()| true)
}

/// `ProductSum` in `cuda/product_sum.cuh`.
fn sum_type(dtype: DType) -> DType {
    if dtype.is_integer() && dtype.size() < 4 { DType::U32 } else { dtype.wide() }
}

/// Packs run along the result's rows.
pub fn product(stream: &Stream, product: Product) -> Result<()> {
    let ([rows, columns, depth], last) = (product.sizes(), product.c.layout.rank() - 1);
    if rows.min(columns) == 1
        && product.c.layout.len().saturating_mul(depth) >= 1 << 21
        && depth > 1
        && last + 1 < MAX_RANK
    {
        return as_reduction(stream, &product);
    }
    if of_long_columns(stream, &product)? {
        return Ok(());
    }
    let plan = Plan::new(stream, &product);
    if plan.chunk_length >= depth {
        return plan.launch(stream, &product, &product.c, 0);
    }

    let (c, wide, count) = (&product.c, sum_type(product.c.dtype), product.c.layout.len());
    let parts = RawArray::new(stream, &[depth.div_ceil(plan.chunk_length), count], wide)?;
    let first = parts.viewed(parts.layout.index(0, 0)?.reshape(c.shape())?);
    let unscaled = Product::plain(product.a.clone(), product.b.clone(), first);
    plan.launch(stream, &unscaled, &parts, count * wide.size())?;
    sum_into(stream, &product, &Job::of(&parts), 0)
}

/// A large matrix times a vector reads each element once, as a sum does.
fn as_reduction(stream: &Stream, product: &Product) -> Result<()> {
    let (last, wide) = (product.c.layout.rank() - 1, product.c.dtype.wide());
    let a = product.a.viewed(product.a.layout.insert_axis(last + 1)?);
    let b = product.b.viewed(product.b.layout.insert_axis(last - 1)?);
    let shape = [product.a.shape(), &product.c.shape()[last..]].concat();
    let mut job = Job { arrays: [&a, &b][..].into(), ..Job::new(&shape) };
    let factors = [0, 1].map(|array| match wide == a.dtype {
        true => Value::Array(array),
        false => job.push_cast(Value::Array(array), wide),
    });
    let terms = job.push(Op::Mul, &factors);
    job.results.push(terms);
    sum_into(stream, product, &job, last)
}

/// Sets `c` to `alpha` times the sums of a job along an axis, plus `beta` times itself.
pub fn sum_into(stream: &Stream, Product { alpha, beta, c, .. }: &Product, terms: &Job, axis: usize) -> Result<()> {
    let sum = |total: &RawArray| reduce::reduce(stream, Reduction::Sum, terms, AxisSet(1 << axis), total);
    let (dtype, is_scaled) = (terms.dtype(terms.results[0]).sum(), alpha.bytes() != Scalar::of(1.0, c.dtype).bytes());
    if c.dtype == dtype && !is_scaled && beta.is_zero() && c.layout.is_contiguous() {
        return sum(c);
    }
    let total = RawArray::new(stream, c.shape(), dtype)?;
    sum(&total)?;
    let mut job = Job { scalars: [alpha.cast(dtype), beta.cast(dtype)][..].into(), ..Job::of(&total) };
    if is_scaled {
        job.results[0] = job.push(Op::Mul, &[Value::Scalar(0), Value::Array(0)]);
    }
    if !beta.is_zero() {
        job.arrays.push(c);
        let old = job.push_cast(Value::Array(1), dtype);
        job.results[0] = job.push(Op::MulAdd, &[Value::Scalar(1), old, job.results[0]]);
    }
    stream.compute(&job.cast(c.dtype), from_ref(c))
}
