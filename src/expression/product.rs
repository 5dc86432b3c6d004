//! Matrix products inside expressions.

use std::ops::RangeInclusive;

use smallvec::smallvec;

use super::Term;
use super::epilogue::Fused;
use super::graph::count;
use super::term::{Kind, Node};
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, broadcast_pair, broadcast_shapes};
use crate::primitives::matmul::{Epilogue, Product};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Precision, Result};

/// The depths of a shallow product.
const SHALLOW: RangeInclusive<usize> = 1..=64;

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
}

/// `c = epilogue(a b)`, where a vector is a row on the left and a column on the right. The depth is not zero.
pub(super) fn multiply(
    runner: &dyn Runner,
    [mut a, mut b]: [RawArray; 2],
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
    match is_shared.then(tall) {
        Some(Ok(tall)) => runner.apply(&tall),
        _ => runner.apply(&product.viewed([a, b], |array| reshaped(array, &shape))?),
    }
}

/// Computes a term that is a product into `c`.
pub(super) fn store(what: &str, runner: &dyn Runner, product: &Term, c: &RawArray) -> Result<()> {
    match Fused::of(product, &|_| false) {
        Some(fused) => fused.store(what, runner, c),
        None => runner.fill(c, 0.0),
    }
}

impl Node {
    /// Whether this is a product of matrices that costs about as little to compute as to store and read again. Tensor
    /// cores are quicker for the halves.
    pub(super) fn is_shallow_product(&self) -> bool {
        let depth = |a: &Term, b: &Term| match (a.shape(), b.shape(), a.dtype()) {
            (Ok(&[.., _, depth]), Ok([.., _, _]), Ok(dtype)) if dtype.wide() == dtype && !dtype.is_complex() => depth,
            _ => 0,
        };
        matches!(self.kind, Kind::Product(_)) && SHALLOW.contains(&depth(&self.operands[0], &self.operands[1]))
    }
}
