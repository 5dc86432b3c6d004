//! The seam between the checked API and the two back ends.

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::layout::{Track, Walk};
use crate::ops::program::Job;
use crate::ops::{AxisSet, Distribution, Reduction};
use crate::runtime::{Access, Buffer, DeviceCheck, RawArray};
use crate::{DType, Layout, Result, Scalar, Slice, Stream, cpu, gpu};

/// `c = alpha a b + beta c` over the last two axes. The axes before them are equal in all three.
pub struct Product {
    pub alpha: Scalar,
    pub a: RawArray,
    pub b: RawArray,
    /// If zero, the old contents of `c` are not read.
    pub beta: Scalar,
    pub c: RawArray,
}

/// Each of `values` paired with the element of `array` that is at the same place but for its index along `axis`.
pub struct Indexing {
    pub array: RawArray,
    pub axis: usize,
    /// `i64`, in the shape of `values`.
    pub indices: RawArray,
    pub values: RawArray,
    pub check: Arc<DeviceCheck>,
}

#[allow(clippy::large_enum_variant, reason = "it is made once for a call, and lent")]
pub enum Normalization {
    Softmax {
        takes_logarithm: bool,
    },
    /// The gain and the bias have the input's shape.
    Layer {
        gain: RawArray,
        bias: RawArray,
        epsilon: f64,
    },
    /// The input is a softmax's output, and the upstream gradient has its shape.
    Gradient {
        upstream: RawArray,
    },
}

/// What a sort gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sorted {
    Values,
    Indices,
}

/// Samples from the counters `first + *base` on.
pub struct Sampling {
    pub distribution: Distribution,
    pub key: u64,
    pub first: u64,
    pub base: Option<Arc<Buffer>>,
}

/// The operations that a back end provides.
///
/// The caller has checked devices, shapes and types. Nothing is empty, outputs are writable, and they
/// overlap no input unless a method allows it. An output called `dense` is contiguous.
pub trait Backend: Sync {
    /// An output may coincide with an input.
    fn map(&self, stream: &Stream, job: &Job, outputs: &[RawArray]) -> Result<()>;
    /// Each is a destination and its source, of one shape and type.
    fn copy_each(&self, stream: &Stream, copies: &[[RawArray; 2]]) -> Result<()>;
    /// The job fits one kernel, and its one result has the reduction's operand type.
    fn reduce(&self, stream: &Stream, reduction: Reduction, job: &Job, axes: AxisSet, dense: &RawArray) -> Result<()>;
    /// Returns false, having done nothing, if the lines do not suit a single pass.
    fn normalize(
        &self,
        stream: &Stream,
        how: &Normalization,
        input: &RawArray,
        axis: usize,
        dense: &RawArray,
    ) -> Result<bool>;
    fn cumsum(&self, stream: &Stream, input: &RawArray, axis: usize, dense: &RawArray) -> Result<()>;
    /// Along the last axis. A `bool` is 0 or 1.
    fn sort(&self, stream: &Stream, gives: Sorted, input: &RawArray, output: &RawArray) -> Result<()>;
    /// Writes `values`; zero for a bad index. The indexed axis may be empty.
    fn take(&self, stream: &Stream, indexing: &Indexing) -> Result<()>;
    /// Writes `array`; nothing if any index is bad. The indexed axis may be empty.
    fn put(&self, stream: &Stream, indexing: &Indexing) -> Result<()>;
    fn product(&self, stream: &Stream, product: Product) -> Result<()>;
    fn correlate(
        &self,
        stream: &Stream,
        image: &RawArray,
        filter: &RawArray,
        steps: [usize; 2],
        dense: &RawArray,
    ) -> Result<()>;
    fn sample(&self, stream: &Stream, sampling: Sampling, dense: &RawArray) -> Result<()>;
    /// `start` and `step` have the widest type of the output's kind.
    fn sequence(&self, stream: &Stream, start: Scalar, step: Scalar, dense: &RawArray) -> Result<()>;
    /// A copy of equal shapes and types, one side of which is contiguous: pinned memory, or another GPU's.
    fn transfer(&self, stream: &Stream, to: &RawArray, from: &RawArray) -> Result<()>;
    /// From ordinary host memory, which is free again on return.
    fn upload(&self, stream: &Stream, dense: &RawArray, from: &[u8]) -> Result<()>;
    /// To ordinary host memory, all of which is written on success.
    fn download(&self, stream: &Stream, to: &mut [MaybeUninit<u8>], dense: &RawArray) -> Result<()>;
}

impl Stream {
    #[inline]
    pub(crate) fn backend(&self) -> &'static dyn Backend {
        if self.queue().is_some() { &gpu::Gpu } else { &cpu::Cpu }
    }

    /// Copies or casts between arrays of one shape that do not overlap.
    pub(crate) fn copy(&self, to: &RawArray, from: &RawArray) -> Result<()> {
        self.compute(&Job::of(from).cast(to.dtype), std::slice::from_ref(to))
    }

    pub(crate) fn fill(&self, to: &RawArray, value: f64) -> Result<()> {
        self.compute(&Job::fill(to.shape(), Scalar::of(value, to.dtype)), std::slice::from_ref(to))
    }

    /// [`Backend::map`], of a job that may be empty.
    #[inline]
    pub(crate) fn compute(&self, job: &Job, outputs: &[RawArray]) -> Result<()> {
        if job.shape.contains(&0) { self.device().check_health() } else { self.backend().map(self, job, outputs) }
    }

    /// A new row-major array of the same values.
    pub(crate) fn copied(&self, from: &RawArray, dtype: DType) -> Result<RawArray> {
        let copy = RawArray::new(self, from.shape(), dtype)?;
        self.copy(&copy, from).map(|()| copy)
    }

    /// A dense copy whose axes lie in memory in the same order as `model`'s.
    pub(crate) fn copied_in_order(&self, from: &RawArray, model: &Layout) -> Result<RawArray> {
        let mut order: Vec<usize> = (0..model.rank()).collect();
        let mut back = order.clone();
        order.sort_by_key(|&axis| std::cmp::Reverse(model.strides()[axis].unsigned_abs()));
        back.sort_by_key(|&place| order[place]);
        let copy = self.copied(&from.permuted(&order)?, from.dtype)?;
        copy.permuted(&back)
    }

    /// A row-major copy that repeats what the array repeats, without storing it twice.
    pub(crate) fn compacted(&self, from: &RawArray, dtype: DType) -> Result<RawArray> {
        self.copied(&from.viewed(from.layout.without_repeats()), dtype)?.broadcast(from.shape())
    }

    /// The array itself if it is contiguous, or else a copy that is.
    pub(crate) fn contiguous(&self, array: &RawArray) -> Result<RawArray> {
        if array.layout.is_contiguous() { Ok(array.clone()) } else { self.copied(array, array.dtype) }
    }

    /// Has `write` fill a contiguous array, which is `to` itself if that is contiguous.
    pub(crate) fn write_dense(&self, to: &RawArray, write: impl FnOnce(&RawArray) -> Result<()>) -> Result<()> {
        if to.layout.is_empty() {
            return Ok(());
        }
        if to.layout.is_contiguous() {
            return write(to);
        }
        let dense = RawArray::new(self, to.shape(), to.dtype)?;
        write(&dense).and_then(|()| self.copy(to, &dense))
    }
}

impl Indexing {
    /// The positions of `values`, with the values, the indices, the array at index zero, and the position's number.
    pub fn walk(&self) -> Result<Walk> {
        let mut strides = self.array.layout.strides().to_vec();
        strides[self.axis] = 0;
        let numbering = Layout::row_major(self.values.shape())?;
        let array = Track { strides: &strides, ..self.array.track() };
        let numbers = Track::counting(1, numbering.strides());
        Ok(Walk::new(self.values.shape(), [self.values.track(), self.indices.track(), array, numbers]).merged())
    }

    /// The indexed axis's length, and its stride in bytes.
    pub fn line(&self) -> (usize, isize) {
        let layout = &self.array.layout;
        (layout.shape()[self.axis], layout.strides()[self.axis].wrapping_mul(self.array.dtype.size() as isize))
    }
}

impl Product {
    /// `c = a b`.
    pub fn plain(a: RawArray, b: RawArray, c: RawArray) -> Product {
        Product { alpha: Scalar::of(1.0, a.dtype), beta: Scalar::of(0.0, a.dtype), a, b, c }
    }

    /// The same product, as that of the transposes.
    pub fn transposed(self) -> Result<Product> {
        let last = self.c.layout.rank() - 1;
        let turned = |matrices: &RawArray| Ok(matrices.viewed(matrices.layout.swap_axes(last - 1, last)?));
        Ok(Product { a: turned(&self.b)?, b: turned(&self.a)?, c: turned(&self.c)?, ..self })
    }

    /// The products over the depth before `index` and from it, of which the second adds to the first.
    pub fn cut_depth(&self, index: usize) -> Result<[Product; 2]> {
        let last = self.c.layout.rank() - 1;
        let part = |range: Slice, beta| {
            let (a, b) = (self.a.narrowed(last, range)?, self.b.narrowed(last - 1, range)?);
            Ok(Product { alpha: self.alpha, a, b, beta, c: self.c.clone() })
        };
        Ok([part((..index).into(), self.beta)?, part((index..).into(), Scalar::of(1.0, self.c.dtype))?])
    }

    /// The rows, the columns and the depth.
    pub fn sizes(&self) -> [usize; 3] {
        let rank = self.c.layout.rank();
        [self.c.shape()[rank - 2], self.c.shape()[rank - 1], self.a.shape()[rank - 1]]
    }

    /// The matrices of `c`, `a` and `b`.
    pub fn batch(&self) -> Walk {
        let shape = &self.c.shape()[..self.c.layout.rank() - 2];
        Walk::new(shape, [&self.c, &self.a, &self.b].map(RawArray::track)).merged()
    }

    /// The strides, in elements, between the rows and between the columns of `c`, `a` and `b`.
    pub fn strides(&self) -> [[isize; 2]; 3] {
        [&self.c, &self.a, &self.b].map(|matrix| {
            let mut strides = matrix.layout.axes().rev().map(|(len, stride)| if len > 1 { stride } else { 1 });
            let across = strides.next().unwrap_or(1);
            [strides.next().unwrap_or(1), across]
        })
    }

    pub fn accesses(&self) -> [Access<'_>; 3] {
        [self.a.read(), self.b.read(), if self.beta.is_zero() { self.c.write() } else { self.c.update() }]
    }

    /// Has `multiply` compute into a row-major stand-in for `c`, of type `dtype`.
    pub fn through_temporary(
        self,
        stream: &Stream,
        dtype: DType,
        multiply: impl FnOnce(Product) -> Result<()>,
    ) -> Result<()> {
        let c = if self.beta.is_zero() {
            RawArray::new(stream, self.c.shape(), dtype)
        } else {
            stream.copied(&self.c, dtype)
        }?;
        multiply(Product { c: c.clone(), ..self })?;
        stream.copy(&self.c, &c)
    }
}
