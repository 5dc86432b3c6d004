//! Matrix products inside expressions.

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::smallvec;

use super::epilogue::Fused;
use super::graph::count;
use super::term::{Kind, Node};
use super::{Term, assign};
use crate::base::error::{ensure, error};
use crate::base::layout::{AxisSet, Dims, broadcast_pair, broadcast_shapes};
use crate::base::operations::Builtin;
use crate::primitives::map::Function;
use crate::primitives::matmul::{DeviceFactor, Epilogue, Product, ScaledProduct, widens_to};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, MAX_RANK, Op, Precision, Reduction, Result};

/// The depths of a shallow product.
const SHALLOW: RangeInclusive<usize> = 1..=64;
/// Tensor cores multiply halves, and cuBLAS has fused multiply-adds for complex numbers.
const MAX_PLAIN_HALF_DEPTH: usize = 32;
const MAX_PLAIN_COMPLEX_DEPTH: usize = 16;

/// The operands' common type, which must be a number's.
pub fn number_type(what: &str, [a, b]: [&Term; 2]) -> Result<DType> {
    let dtype = a.dtype()?;
    ensure!(dtype != DType::Bool, DType, "{what} has no meaning for {dtype}");
    check_type(what, b.dtype()?, dtype).map(|()| dtype)
}

impl Term {
    /// The matrix product, as precise as this thread's products are now.
    pub(crate) fn product(what: &str, a: Term, b: Term) -> Result<Term> {
        let (dtype, left, right) = (number_type(what, [&a, &b])?, a.shape()?, b.shape()?);
        let misfit = || error!(Shape, "{what}: shapes {left:?} and {right:?} do not multiply");
        let [(left_batch, left_matrix), (right_batch, right_matrix)] =
            [left, right].map(|shape| shape.split_at(shape.len().saturating_sub(2)));
        let agree = !left.is_empty() && left_matrix.last() == right_matrix.first();
        let mut shape = broadcast_shapes(left_batch, right_batch).filter(|_| agree).ok_or_else(misfit)?;
        shape.extend(left_matrix[..left_matrix.len() - 1].iter().chain(&right_matrix[1..]).copied());
        Ok(Term::node(Kind::Product(Precision::current()), smallvec![a, b], shape, dtype))
    }

    /// The operand, if this is a cast that a product can make as it multiplies.
    #[inline]
    pub(crate) fn before_widening(&self) -> Option<&Term> {
        let node = self.as_node()?;
        let Kind::Step(Function::Builtin(Builtin::Cast { from, to })) = node.kind else { return None };
        widens_to(from, to).then(|| &node.operands[0])
    }
}

/// `c = epilogue(a b)`, where a vector is a row on the left and a column on the right. The depth is not zero.
pub(super) fn multiply(
    runner: &dyn Runner,
    [mut a, mut b]: [RawArray; 2],
    factor: Option<DeviceFactor>,
    mut epilogue: Epilogue,
    c: &RawArray,
    precision: Precision,
) -> Result<()> {
    if c.layout.is_empty() {
        return runner.device().check_health();
    }
    let in_place = epilogue.addends.iter().position(|addend| addend.is_in(c));
    for (_, addend) in epilogue.addends.iter_mut().enumerate().filter(|(place, _)| Some(*place) != in_place) {
        addend.array = runner.apart_from(addend.array.clone(), c)?;
    }
    for (array, missing) in [(&mut a, 0), (&mut b, 1)] {
        *array = runner.apart_from(array.clone(), c)?;
        if array.layout.rank() == 1 {
            array.layout = array.layout.insert_axis(missing)?;
        }
    }
    [a.layout, b.layout] = broadcast_pair("matmul", [&a.layout, &b.layout], 2)?;
    let batch_rank = a.layout.rank() - 2;
    let mut shape = Dims::from_slice(a.shape());
    shape[batch_rank + 1] = b.shape()[batch_rank + 1];
    let reshaped = |array: &RawArray, shape: &[usize]| Ok(array.viewed(array.layout.reshape(shape)?));
    let product = Product { a: a.clone(), b: b.clone(), c: c.clone(), epilogue, precision };

    // A batch that shares its right factor is one tall product.
    let height = count(&shape[..=batch_rank]);
    let tall = || {
        let shared = (0..batch_rank).try_fold(b.layout, |layout, _| layout.index(0, 0))?;
        let operands = [reshaped(&a, &[height, a.layout.len() / height])?, b.viewed(shared)];
        product.viewed(operands, |array| reshaped(array, &[height, shape[batch_rank + 1]]))
    };
    let is_shared = batch_rank > 0 && b.layout.axes().take(batch_rank).all(|(len, stride)| len == 1 || stride == 0);
    let product = match is_shared.then(tall) {
        Some(Ok(tall)) => tall,
        _ => product.viewed([a, b], |array| reshaped(array, &shape))?,
    };
    let Some(mut factor) = factor else { return runner.apply(&product) };
    factor.value = runner.apart_from(factor.value, c)?;
    runner.apply(&ScaledProduct { product, factor: &factor })
}

/// Computes a term that is a product into `c`.
pub(super) fn store(what: &str, runner: &dyn Runner, product: &Term, c: &RawArray) -> Result<()> {
    match Fused::of(product, &|_| false) {
        Some(fused) => fused.store(what, runner, c),
        None => runner.fill(c, 0.0),
    }
}

/// The sums of a product in the wide type, as a reduction along a new last axis. The operands are no vectors.
pub(super) fn as_sums([a, b]: [&Term; 2]) -> Result<Term> {
    let rows = a.viewed(|layout| layout.insert_axis(layout.rank() - 1))?;
    let columns = b.viewed(|layout| {
        let last = layout.rank() - 1;
        layout.swap_axes(last - 1, last)?.insert_axis(last - 1)
    })?;
    let wide = a.dtype()?.wide();
    let terms = Term::apply(Op::Mul, [rows.cast(wide), columns.cast(wide)]);
    let last = terms.shape()?.len() - 1;
    terms.reduced(Reduction::Sum, AxisSet(1 << last))
}

/// `c = epilogue(a b)` as a reduction, which computes an operand's steps as it reads them. The depth is not zero.
pub(super) fn multiply_by_reducing(
    what: &str,
    runner: &dyn Runner,
    [a, b]: [&Term; 2],
    mut epilogue: Epilogue,
    c: &RawArray,
) -> Result<()> {
    let matrix =
        |term: &Term, missing| if term.shape()?.len() == 1 { term.with_new_axis(missing) } else { Ok(term.clone()) };
    let sums = as_sums([&matrix(a, 0)?, &matrix(b, 1)?])?;
    if epilogue.is_empty() && sums.dtype()? == c.dtype {
        return assign(what, runner, &[c.viewed(c.layout.reshape(sums.shape()?)?)], &[sums]);
    }
    for addend in epilogue.addends.iter_mut().filter(|addend| !addend.is_in(c)) {
        addend.array = runner.apart_from(addend.array.clone(), c)?;
    }
    let sums = sums.evaluate(what, runner)?;
    epilogue.apply(runner, &sums.viewed(sums.layout.reshape(c.shape())?), c)
}

/// Computes products that each have a [`Node::streamed_matrix`] of one shape as sums, which can share a pass.
pub(super) fn with_vectors_together(what: &str, runner: &dyn Runner, products: &[Term]) -> Result<Vec<RawArray>> {
    let nodes: Vec<_> = products.iter().filter_map(Term::as_node).collect();
    // A view of the matrices would copy the steps that they share.
    let sums = |node: &&Arc<Node>| {
        let (matrix, vector, wide) = (&node.operands[0], &node.operands[1], node.dtype.wide());
        let row = match vector.shape()?.len() {
            1 => vector.clone(),
            rank => vector.viewed(|layout| layout.swap_axes(rank - 2, rank - 1))?,
        };
        let terms = Term::apply(Op::Mul, [matrix.clone().cast(wide), row.cast(wide)]);
        let last = terms.shape()?.len() - 1;
        Ok(terms.reduced(Reduction::Sum, AxisSet(1 << last))?.cast(node.dtype))
    };
    let arrays = Term::evaluate_all(what, runner, &nodes.iter().map(sums).collect::<Result<Vec<_>>>()?)?;
    arrays.iter().zip(nodes).map(|(array, node)| Ok(array.viewed(array.layout.reshape(&node.shape)?))).collect()
}

impl Node {
    /// The left operand, if this is the product of an expression's matrix, which is not empty, and a vector or a column.
    pub(super) fn streamed_matrix(&self) -> Option<&Term> {
        let (Kind::Product(_), [matrix, _]) = (&self.kind, &self.operands[..]) else { return None };
        let is_matrix = matrix.shape().is_ok_and(|shape| shape.len() > 1 && count(shape) > 0);
        (is_matrix && self.reads_once(0)).then_some(matrix)
    }

    /// The depth, if this is a product of matrices.
    fn depth_of_product(&self) -> Option<usize> {
        let (Kind::Product(_), [a, b]) = (&self.kind, &self.operands[..]) else { return None };
        if let (Ok(&[.., _, depth]), Ok([.., _, _])) = (a.shape(), b.shape()) { Some(depth) } else { None }
    }

    /// Whether this is a product of matrices that costs about as little to compute as to store and read again.
    pub(super) fn is_shallow_product(&self) -> bool {
        self.depth_of_product().is_some_and(|depth| SHALLOW.contains(&depth))
    }

    /// Whether such a product is quicker by cuBLAS, a few rows at a time, than by plain multiplications.
    pub(super) fn suits_cublas(&self) -> bool {
        self.depth_of_product().is_some_and(|depth| match self.dtype {
            DType::F16 | DType::BF16 => depth > MAX_PLAIN_HALF_DEPTH,
            dtype => dtype.is_complex() && depth > MAX_PLAIN_COMPLEX_DEPTH,
        })
    }

    /// Whether the product uses each element of this operand once, as a matrix times a vector does the matrix's.
    pub(super) fn reads_once(&self, side: usize) -> bool {
        let own = self.operands[side].shape().unwrap_or_default();
        let depth = self.operands[0].shape().ok().and_then(|shape| shape.last().copied()).unwrap_or(0);
        count(own) == count(&self.shape).saturating_mul(depth) && self.shape.len() + 3 <= MAX_RANK
    }
}
