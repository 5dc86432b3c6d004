//! Products of which an operand is multiplied or divided by a number on the device.
//!
//! A GPU folds the number into the epilogue, as it would one of the host's. The host cannot see whether that is safe.
//! So a last kernel looks, and for an extreme number computes the product again, with the step where it is written.

use std::slice::from_ref;

use super::{Epilogue, Product, gpu, thin};
use crate::launch::fields::Pointer;
use crate::launch::{Grid, Planner};
use crate::primitives::kernels::matmul::{self as kernels, FOLD, FoldParams, PRODUCT_TILE, SCALED, ScaledParams};
use crate::primitives::map::{Job, Value};
use crate::primitives::{Accesses, Planned, Runner};
use crate::runtime::RawArray;
use crate::{DType, Op, Result, Stream};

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

    fn on_cpu(&self, stream: &Stream) -> Result<()> {
        let (DeviceFactor { value, divides, side }, mut product) = (self.factor, self.product.clone());
        let operand = if *side == 0 { &mut product.a } else { &mut product.b };
        let distinct = operand.viewed(operand.layout.without_repeats());
        let (factors, scaled) = (value.broadcast(distinct.shape())?, stream.array(distinct.shape(), value.dtype)?);
        let mut job = Job::of(&distinct);
        job.arrays.push(&factors);
        job.results[0] = job.push(if *divides { Op::Div } else { Op::Mul }, &[Value::Array(0), Value::Array(1)]);
        stream.compute(&job, from_ref(&scaled))?;
        *operand = scaled.broadcast(operand.shape())?;
        product.on_cpu(stream)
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
