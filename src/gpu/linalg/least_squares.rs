//! Least squares by QR, with a test of the rank.

use std::sync::Arc;

use super::{Matrices, counting, householder, substitute, write_ones};
use crate::dynamic::Term;
use crate::gpu::balance::{Balanced, Verdict};
use crate::gpu::factor::{Task, factor};
use crate::linalg::{Scaling, Undo, conjugate, rank_tolerance};
use crate::runtime::{DeviceCheck, RawArray};
use crate::{DType, DynExpr, Op, Precision, Reduction, Result, Stream};

pub fn least_squares(stream: &Stream, a: &RawArray, b: &RawArray, check: &Arc<DeviceCheck>) -> Result<RawArray> {
    let (rows, columns, tolerance) = (a.shape()[0], a.shape()[1], rank_tolerance(a));
    let values = |array: RawArray| DynExpr::new(Term::array(array, stream));
    let (balanced, x, status);
    if rows >= columns {
        // Reflections that make `a` triangular are applied to the columns beside it too.
        let both = Matrices::new(stream, &[rows, columns + b.shape()[1]], a.dtype)?;
        let (left, right) = (both.array.narrowed(1, ..columns)?, both.array.narrowed(1, columns..)?);
        stream.backend().copy_each(stream, &[[left.clone(), a.clone()], [right.clone(), b.clone()]])?;
        balanced = Balanced::new(stream, Scaling::Columns, &left, Some(&right))?;
        let reflected = householder::of_balanced(stream, both, false)?[0].narrowed(0, ..columns)?;
        let (r, right) = (reflected.narrowed(1, ..columns)?, reflected.narrowed(1, columns..)?);
        (x, status) = solve_triangle(stream, Task::TriangleOfColumns, [&r, &right], tolerance, check)?;
    } else {
        // If the transpose is `q r`, then `x` is the conjugate of `q`, times the `y` with `rᵀ y = b`.
        let (turned, right) = (Matrices::copy(stream, &a.viewed(a.layout.t()))?, Matrices::copy(stream, b)?.array);
        balanced = Balanced::new(stream, Scaling::Rows, &turned.array.viewed(turned.array.layout.t()), Some(&right))?;
        let factors = householder::of_balanced(stream, turned, true)?;
        // Reversing both axes makes a lower triangle an upper one.
        let upper = factors[0].viewed(factors[0].layout.t().flip(0)?.flip(1)?);
        let flipped = right.viewed(right.layout.flip(0)?);
        let solved = solve_triangle(stream, Task::TriangleOfRows, [&upper, &flipped], tolerance, check)?;
        let (q, y) = (conjugate(values(factors[1].clone()))?, values(solved.0.viewed(solved.0.layout.flip(0)?)));
        (x, status) = (Precision::Full.scope(|| q.matmul(y))?.raw(), solved.1);
    }
    let verdict = Verdict { check, statuses: status.as_ref(), others: &[] };
    balanced.restore(stream, &x, Undo::Solution, Some(verdict)).map(|()| x)
}

/// The solution, and a status for the triangle's rank unless a check has that already. `has_dependent_line` in
/// `cuda/factor.cuh` explains the test.
fn solve_triangle(
    stream: &Stream,
    task: Task,
    [upper, b]: [&RawArray; 2],
    tolerance: f64,
    check: &Arc<DeviceCheck>,
) -> Result<(RawArray, Option<RawArray>)> {
    if let Some(x) = factor(stream, task, upper, Some(b), Some(tolerance), Some(&check.another()?))? {
        return Ok((x, None));
    }
    let (size, count) = (b.shape()[0], b.shape()[1]);
    let both = Matrices::new(stream, &[size, count + size], b.dtype)?;
    let (x, inverse) = (both.array.narrowed(1, ..count)?, both.array.narrowed(1, count..)?);
    stream.copy(&x, b)?;
    write_ones(stream, &inverse, &counting(stream, DType::I32, 0, 1, size)?)?;
    substitute(stream, &Matrices::copy(stream, upper)?, None, &both)?;

    let lengths = |array: &RawArray, axis: usize| {
        DynExpr::new(Term::array(array.clone(), stream)).reduce(Reduction::Norm, Some(&[axis]))
    };
    let along = usize::from(task == Task::TriangleOfRows);
    let nearness = Term::apply(Op::Mul, [Term::of(&lengths(upper, along)?), Term::of(&lengths(&inverse, 1 - along)?)]);
    let is_apart = Term::apply(Op::Less, [nearness, Term::constant(tolerance.recip(), b.dtype.real())]);
    let status = DynExpr::new(Term::apply(Op::BitNot, [is_apart]).cast(DType::I32)).reduce(Reduction::Max, None)?;
    // The copy lets the inverse's memory go.
    Ok((stream.copied(&x, x.dtype)?, Some(status.raw())))
}
