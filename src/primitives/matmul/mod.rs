//! Matrix products.

mod cpu;
mod gpu;
mod split;
mod thin;

use super::{Accesses, Planned, Runner};
use crate::base::layout::{Axis, Walk};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Scalar, Slice, Stream};

/// `c = alpha a b + beta c` over the last two axes. The axes before them are equal in all three.
/// A plan may depend on whether `alpha` is one and `beta` zero, but on no more of their values.
#[derive(Clone)]
pub struct Product {
    pub alpha: Scalar,
    pub a: RawArray,
    pub b: RawArray,
    /// If zero, the old contents of `c` are not read.
    pub beta: Scalar,
    pub c: RawArray,
    pub precision: Precision,
}

impl Product {
    /// `c = a b`, as precisely as this product.
    fn unscaled(&self, a: RawArray, b: RawArray, c: RawArray) -> Product {
        Product { alpha: Scalar::of(1.0, a.dtype), beta: Scalar::of(0.0, a.dtype), a, b, c, ..*self }
    }

    /// The same product, as that of the transposes.
    fn transposed(self) -> Result<Product> {
        let last = self.c.layout.rank() - 1;
        let turned = |matrices: &RawArray| Ok(matrices.viewed(matrices.layout.swap_axes(last - 1, last)?));
        Ok(Product { a: turned(&self.b)?, b: turned(&self.a)?, c: turned(&self.c)?, ..self })
    }

    /// The products over the depth before `index` and from it, of which the second adds to the first.
    fn cut_depth(&self, index: usize) -> Result<[Product; 2]> {
        let last = self.c.layout.rank() - 1;
        let part = |range: Slice, beta| {
            let (a, b) = (self.a.narrowed(last, range)?, self.b.narrowed(last - 1, range)?);
            Ok(Product { a, b, beta, c: self.c.clone(), ..*self })
        };
        Ok([part((..index).into(), self.beta)?, part((index..).into(), Scalar::of(1.0, self.c.dtype))?])
    }

    /// The rows, the columns and the depth.
    fn sizes(&self) -> [usize; 3] {
        let rank = self.c.layout.rank();
        [self.c.shape()[rank - 2], self.c.shape()[rank - 1], self.a.shape()[rank - 1]]
    }

    /// The matrices of `c`, `a` and `b`.
    fn batch(&self) -> Walk {
        let shape = &self.c.shape()[..self.c.layout.rank() - 2];
        Walk::new(shape, [&self.c, &self.a, &self.b].map(RawArray::track)).merged()
    }

    /// The strides, in elements, between the rows and between the columns of `c`, `a` and `b`.
    fn strides(&self) -> [[isize; 2]; 3] {
        [&self.c, &self.a, &self.b].map(|matrix| {
            let mut strides = matrix.layout.axes().rev().map(|(len, stride)| if len > 1 { stride } else { 1 });
            let across = strides.next().unwrap_or(1);
            [strides.next().unwrap_or(1), across]
        })
    }

    /// The rows, the columns and the depth, each with the strides of `c`, `a` and `b` in bytes.
    fn axes(&self) -> [Axis; 3] {
        let ([rows, columns, depth], [c, a, b]) = (self.sizes(), self.strides());
        let widths = [&self.c, &self.a, &self.b].map(|matrices| matrices.dtype.size() as isize);
        [(rows, [c[0], a[0], 0]), (columns, [c[1], 0, b[1]]), (depth, [0, a[1], b[0]])]
            .map(|(len, strides)| Axis { len, strides: [0, 1, 2].map(|i| strides[i] * widths[i])[..].into() })
    }

    /// Has `multiply` compute into a row-major stand-in for `c`, of type `dtype`.
    fn through_temporary(
        self,
        runner: &dyn Runner,
        dtype: DType,
        multiply: impl FnOnce(Product) -> Result<()>,
    ) -> Result<()> {
        let c = if self.beta.is_zero() { runner.array(self.c.shape(), dtype) } else { runner.copied(&self.c, dtype) }?;
        multiply(Product { c: c.clone(), ..self })?;
        runner.copy(&self.c, &c)
    }
}

impl Planned for Product {
    fn accesses(&self) -> Accesses<'_> {
        [self.a.read(), self.b.read(), if self.beta.is_zero() { self.c.write() } else { self.c.update() }][..].into()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::product(stream, self.clone())
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        gpu::product(planner, self.clone())
    }
}
