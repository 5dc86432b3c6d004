//! Products of which an operand is multiplied or divided by a number on the device.
//!
//! A GPU folds the number into the epilogue, as it would one of the host's. The host cannot see whether that is safe.
//! So a last kernel looks, and for an extreme number computes the product again, with the step where it is written.
//! The CPU looks first, when the product runs, and stores the scaled operand only for an extreme number.

use std::slice::from_ref;

use num_complex::Complex64;

use super::{Epilogue, Product, gpu, or_one, thin};
use crate::launch::fields::Pointer;
use crate::launch::{Grid, Planner};
use crate::primitives::kernels::matmul::{self as kernels, FOLD, FoldParams, PRODUCT_TILE, SCALED, ScaledParams};
use crate::primitives::map::{Job, Value};
use crate::primitives::transfer::to_vec;
use crate::primitives::{Accesses, Planned, Runner};
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Scalar, Stream};

/// Up to this depth, one wave of the last kernel takes less time than the launches before it.
const MAX_DIRECT_DEPTH: usize = 32;
const BLOCKS_FOR_EACH_MULTIPROCESSOR: usize = 2;

/// A factor above this, or below one over it, may be there to keep the sums in range.
pub fn moderate_limit(dtype: DType) -> f64 {
    if dtype.real() == DType::F64 { 1e75 } else { 1e9 }
}

pub struct DeviceFactor {
    /// It has no axes, and the operands' type.
    pub value: RawArray,
    /// Only for floats.
    pub divides: bool,
    /// 0 for `a`, and 1 for `b`.
    pub side: usize,
}

pub struct ScaledProduct<'a> {
    /// It does not widen. No addend has a factor, or is in `c`.
    pub product: Product,
    pub factor: &'a DeviceFactor,
}

impl DeviceFactor {
    fn params(&self) -> kernels::DeviceFactor {
        kernels::DeviceFactor { value: self.value.pointer(), divides: self.divides, operand: 1 + self.side }
    }

    /// An epilogue's `alpha` with this factor in it, in the type that sums are kept in. `None` unless it is moderate.
    fn read_folded(&self, stream: &Stream, alpha: Option<Scalar>) -> Result<Option<Scalar>> {
        let dtype = self.value.dtype;
        let (alpha, factor) = (or_one(alpha, dtype.wide()), Scalar::from_bytes(dtype, &to_vec(stream, &self.value)?)?);
        let (size, limit) = (factor.to::<Complex64>().l1_norm(), moderate_limit(dtype));
        let folded: Scalar = match self.divides {
            _ if dtype.is_integer() => alpha.to::<i64>().wrapping_mul(factor.to()).into(),
            _ if !(1.0 / limit..=limit).contains(&size) => return Ok(None),
            true => (alpha.to::<f64>() / factor.to::<f64>()).into(),
            false => (alpha.to::<Complex64>() * factor.to::<Complex64>()).into(),
        };
        Ok(Some(folded.cast(dtype.wide())))
    }

    /// Replaces an operand by a scaled copy.
    fn scale(&self, stream: &Stream, operand: &mut RawArray) -> Result<()> {
        let distinct = operand.viewed(operand.layout.without_repeats());
        let factors = self.value.broadcast(distinct.shape())?;
        let (mut job, scaled) = (Job::of(&distinct), stream.array(distinct.shape(), factors.dtype)?);
        job.arrays.push(&factors);
        job.results[0] = job.push(if self.divides { Op::Div } else { Op::Mul }, &[Value::Array(0), Value::Array(1)]);
        stream.compute(&job, from_ref(&scaled))?;
        scaled.broadcast(operand.shape()).map(|scaled| *operand = scaled)
    }
}

impl ScaledProduct<'_> {
    fn folded(&self, planner: &Planner) -> Result<()> {
        let (Product { c, epilogue, .. }, sums) = (&self.product, thin::sum_type(self.product.c.dtype));
        let on_device = planner.array(&[Epilogue::ONE + 1], sums)?;
        let params = FoldParams {
            on_device: on_device.pointer(),
            epilogue: epilogue.params(sums),
            factor: self.factor.params(),
        };
        planner.launch(FOLD.of(c.dtype.unsigned()), Grid { threads: 1, ..Grid::of(1) }, params)?;
        let epilogue = Epilogue { alpha: None, on_device: Some(on_device), ..epilogue.clone() };
        Product { epilogue, ..self.product.clone() }.plan(planner)
    }

    /// With a limit of zero, no factor is moderate.
    fn as_written(&self, planner: &Planner, moderate_limit: f64) -> Result<()> {
        gpu::in_tiles(&self.product, Pointer::default(), |tiles, product| {
            let grid = Grid::of(tiles.min(BLOCKS_FOR_EACH_MULTIPROCESSOR * planner.card.multiprocessors));
            let params = ScaledParams { product, factor: self.factor.params(), moderate_limit, tiles };
            planner.launch(SCALED.of(self.product.c.dtype), grid, params)
        })
    }
}

impl Planned for ScaledProduct<'_> {
    fn accesses(&self) -> Accesses<'_> {
        [self.factor.value.read()].into_iter().chain(self.product.accesses()).collect()
    }

    /// One step, as a graph must choose anew at each replay.
    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        // SAFETY: only the step has the aliases, and it declares the arrays that they stand for.
        let alias = |array: &RawArray| unsafe { array.unordered_alias() };
        let operands = [&self.product.a, &self.product.b].map(alias);
        let product = self.product.viewed(operands, |array| Ok(alias(array)))?;
        let factor = DeviceFactor { value: alias(&self.factor.value), ..*self.factor };
        stream.submit(&self.accesses(), move |stream| {
            let mut product = product.clone();
            match factor.read_folded(stream, product.epilogue.alpha)? {
                Some(alpha) => product.epilogue.alpha = Some(alpha),
                None => factor.scale(stream, if factor.side == 0 { &mut product.a } else { &mut product.b })?,
            }
            product.on_cpu(stream)
        })
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let (dtype, [rows, columns, depth]) = (self.product.c.dtype, self.product.sizes());
        let tiles = self.product.batch().count() * rows.div_ceil(PRODUCT_TILE) * columns.div_ceil(PRODUCT_TILE);
        if dtype.is_integer() {
            self.folded(planner)
        } else if tiles <= planner.card.multiprocessors && depth <= MAX_DIRECT_DEPTH {
            self.as_written(planner, 0.0)
        } else {
            self.folded(planner).and_then(|()| self.as_written(planner, moderate_limit(dtype)))
        }
    }
}
