//! Matrix products.

mod bytes;
mod chunks;
mod cpu;
mod cublas;
mod epilogue;
mod gpu;
mod mapped;
mod ragged;
mod scaled;
mod skinny;
mod split;
mod staged;
mod strip;
mod symmetric;
mod thin;

pub use epilogue::{Activation, Addend, Epilogue};
pub use scaled::{DeviceFactor, ScaledProduct, moderate_limit};

use super::kernels::matmul::{FIRST_ADDEND, PRODUCT_OPERANDS};
use super::{Accesses, Planned, Runner};
use crate::base::layout::{Axis, Walk};
use crate::launch::Planner;
use crate::runtime::RawArray;
use crate::{DType, Precision, Result, Scalar, Slice, Stream};

/// `c = epilogue(a b)` over the last two axes. The axes before them are equal in all three.
///
/// The operands have one type: that of `c`, or one that [`widens_to`] it.
#[derive(Clone)]
pub struct Product {
    pub a: RawArray,
    pub b: RawArray,
    pub c: RawArray,
    pub epilogue: Epilogue,
    pub precision: Precision,
}

/// Whether tensor cores multiply matrices of one type into sums of the other.
pub fn widens_to(operands: DType, sums: DType) -> bool {
    matches!((operands, sums), (DType::F16 | DType::BF16, DType::F32) | (DType::I8, DType::I32))
}

impl Product {
    fn widens(&self) -> bool {
        self.a.dtype != self.c.dtype
    }

    /// `c = a b`, as precisely as this product.
    fn bare(&self, a: RawArray, b: RawArray, c: RawArray) -> Product {
        Product { a, b, c, epilogue: Epilogue::default(), precision: self.precision }
    }

    /// The product of other operands, with the same view taken of `c` and of each addend.
    pub fn viewed(&self, [a, b]: [RawArray; 2], view: impl Fn(&RawArray) -> Result<RawArray>) -> Result<Product> {
        Ok(Product { a, b, c: view(&self.c)?, epilogue: self.epilogue.viewed(view)?, precision: self.precision })
    }

    /// The same product, as that of the transposes.
    fn transposed(self) -> Result<Product> {
        self.viewed([turned(&self.b)?, turned(&self.a)?], turned)
    }

    /// The same product, transposed if `c` is column-major: our kernels write along rows.
    fn along_rows(self) -> Result<Product> {
        let is_column_major = !self.sizes()[..2].contains(&1) && self.strides()[0][0] == 1;
        if is_column_major { self.transposed() } else { Ok(self) }
    }

    /// The products that give `c` before `index` on one of its axes, and from it.
    fn cut(&self, axis: usize, index: usize) -> Result<[Product; 2]> {
        let last = self.c.layout.rank() - 1;
        let part = |range: Slice| {
            let cut =
                |array: &RawArray, has_axis| if has_axis { array.narrowed(axis, range) } else { Ok(array.clone()) };
            self.viewed([cut(&self.a, axis != last)?, cut(&self.b, axis != last - 1)?], |array| cut(array, true))
        };
        Ok([part((..index).into())?, part((index..).into())?])
    }

    /// The products over the depth before `index` and from it, of which the second adds to the first.
    fn cut_depth(&self, index: usize) -> Result<[Product; 2]> {
        let last = self.c.layout.rank() - 1;
        let part = |range: Slice, epilogue| {
            let (a, b) = (self.a.narrowed(last, range)?, self.b.narrowed(last - 1, range)?);
            Ok(Product { epilogue, ..self.bare(a, b, self.c.clone()) })
        };
        let first = Epilogue { activation: Activation::None, ..self.epilogue.clone() };
        let second =
            Epilogue { addends: vec![Addend { factor: None, array: self.c.clone() }], ..self.epilogue.clone() };
        Ok([part((..index).into(), first)?, part((index..).into(), second)?])
    }

    /// `c`, `a`, `b` and the addends.
    fn operands(&self) -> impl Iterator<Item = &RawArray> {
        [&self.c, &self.a, &self.b].into_iter().chain(self.epilogue.addends.iter().map(|addend| &addend.array))
    }

    /// The rows, the columns and the depth.
    fn sizes(&self) -> [usize; 3] {
        let rank = self.c.layout.rank();
        [self.c.shape()[rank - 2], self.c.shape()[rank - 1], self.a.shape()[rank - 1]]
    }

    /// The matrices of the operands.
    fn batch(&self) -> Walk {
        let shape = &self.c.shape()[..self.c.layout.rank() - 2];
        Walk::new(shape, self.operands().map(RawArray::track)).merged()
    }

    /// The strides, in elements, between the rows and between the columns of `c`, `a` and `b`.
    fn strides(&self) -> [[isize; 2]; 3] {
        [&self.c, &self.a, &self.b].map(matrix_strides)
    }

    /// The rows, the columns and the depth, each with the operands' strides in bytes.
    fn axes(&self) -> [Axis; 3] {
        let mut axes = self.sizes().map(|len| Axis { len, strides: [0; PRODUCT_OPERANDS].into() });
        for (operand, matrices) in self.operands().enumerate() {
            let own_axes = if (1..FIRST_ADDEND).contains(&operand) { [[0, 2], [2, 1]][operand - 1] } else { [0, 1] };
            for (axis, stride) in own_axes.into_iter().zip(matrix_strides(matrices)) {
                axes[axis].strides[operand] = stride * matrices.dtype.size() as isize;
            }
        }
        axes
    }

    /// Has `multiply` compute into a row-major stand-in for `c`, of type `dtype`.
    fn through_temporary(
        self,
        runner: &dyn Runner,
        dtype: DType,
        multiply: impl FnOnce(Product) -> Result<()>,
    ) -> Result<()> {
        let (c, stand_in) = (self.c.clone(), runner.array(self.c.shape(), dtype)?);
        multiply(Product { c: stand_in.clone(), ..self })?;
        runner.copy(&c, &stand_in)
    }

    /// Has `multiply` do only what BLAS can, `c = alpha a b + beta c`. A map in place does the rest of the epilogue.
    fn with_map_after(mut self, runner: &dyn Runner, multiply: impl FnOnce(Product) -> Result<()>) -> Result<()> {
        let (c, mut rest) = (self.c.clone(), std::mem::take(&mut self.epilogue));
        (self.epilogue.alpha, self.epilogue.on_device) = (rest.alpha.take(), rest.on_device.take());
        if rest.addends.first().is_some_and(|addend| addend.is_in(&c)) {
            self.epilogue.addends.push(rest.addends.remove(0));
        } else if rest.addends.iter().any(|addend| addend.is_in(&c)) {
            // Adding that one first could overflow where the written order does not.
            self.c = runner.array(c.shape(), c.dtype)?;
        }
        let sums = self.c.clone();
        multiply(self)?;
        if rest.is_empty() { Ok(()) } else { rest.apply(runner, &sums, &c) }
    }

    /// For a `multiply` that has all of an epilogue but gelu, which a map in place then applies.
    fn with_gelu_after(mut self, runner: &dyn Runner, multiply: impl FnOnce(Product) -> Result<()>) -> Result<()> {
        if self.epilogue.activation != Activation::GeluTanh {
            return multiply(self);
        }
        let (c, activation) = (self.c.clone(), std::mem::take(&mut self.epilogue.activation));
        multiply(self).and_then(|()| Epilogue { activation, ..Epilogue::default() }.apply(runner, &c, &c))
    }

    /// `alpha` and `beta` as BLAS takes them, where `beta` is the factor of this operand, or zero if there is none.
    fn blas_factors(&self, residual: Option<usize>) -> [Scalar; 2] {
        let (dtype, addend) =
            (self.c.dtype.wide(), residual.and_then(|own| self.epilogue.addends.get(own - FIRST_ADDEND)));
        [
            or_one(self.epilogue.alpha, dtype),
            addend.map_or(Scalar::of(0.0, dtype), |addend| or_one(addend.factor, dtype)),
        ]
    }
}

fn turned(matrices: &RawArray) -> Result<RawArray> {
    let last = matrices.layout.rank() - 1;
    Ok(matrices.viewed(matrices.layout.swap_axes(last - 1, last)?))
}

/// In elements, between the rows and between the columns.
fn matrix_strides(matrices: &RawArray) -> [isize; 2] {
    let mut strides = matrices.layout.axes().rev().map(|(len, stride)| if len > 1 { stride } else { 1 });
    let across = strides.next().unwrap_or(1);
    [strides.next().unwrap_or(1), across]
}

/// Whether the columns (axis 0) or the rows (axis 1) of some matrices are whole and aligned packs.
fn has_packs_along(matrices: &RawArray, axis: usize) -> bool {
    let (pack, own) = (16 / matrices.dtype.size(), matrices.layout.rank() - 2 + axis);
    let suits = |(number, (len, stride)): (usize, (usize, isize))| match number == own {
        true => stride == 1 && len.is_multiple_of(pack),
        false => len == 1 || stride.unsigned_abs().is_multiple_of(pack),
    };
    matrices.address().is_multiple_of(16) && matrices.layout.axes().enumerate().all(suits)
}

/// A factor as a number of type `dtype`.
fn or_one(factor: Option<Scalar>, dtype: DType) -> Scalar {
    factor.map_or(Scalar::of(1.0, dtype), |factor| factor.cast(dtype))
}

impl Planned for Product {
    fn accesses(&self) -> Accesses<'_> {
        self.operands().skip(1).map(RawArray::read).chain([self.c.write()]).collect()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        cpu::product(stream, self.clone())
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        match symmetric::suits(&planner.card, self) {
            true => symmetric::product(planner, self.clone().along_rows()?),
            false => gpu::product(planner, self.clone()),
        }
    }
}

/// A product in the factorisation of a balanced matrix, beside whose elements a sum near underflow is nothing.
#[cfg(feature = "linalg")]
pub struct Update {
    /// Its `c` is row-major.
    pub product: Product,
    /// Whether the elements below the diagonal may be given any values.
    pub is_upper: bool,
}

#[cfg(feature = "linalg")]
impl Planned for Update {
    fn accesses(&self) -> Accesses<'_> {
        self.product.accesses()
    }

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        self.product.on_cpu(stream)
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let savings = symmetric::Savings { is_upper: self.is_upper, neglects_tiny_sums: true };
        symmetric::with_savings(planner, self.product.clone(), savings)
    }
}
