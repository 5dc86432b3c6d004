//! Checks the operands of a solver or a factorisation, and has the primitive work on them.

use super::factors::{Factors, Method};
use super::steps::{Steps, as_columns};
use crate::base::error::{ensure, error};
use crate::base::layout::broadcast_pair;
use crate::expression::Term;
use crate::expression::product::number_type;
use crate::primitives::solve::{Goal, Solve, batch, conjugated, count, sizes, stacked, transposed};
use crate::primitives::{Primitive, Runner, check_type};
use crate::routines::check_field;
use crate::runtime::{DeviceCheck, RawArray, capture};
use crate::{DType, Error, Result, Stream};

/// An operation and its checked first operand.
pub struct Problem {
    pub steps: Steps,
    pub a: RawArray,
}

/// The error for the matrix of some row-major number among those of `shape`.
pub(super) fn describe(
    what: &'static str,
    shape: &[usize],
    fault: &'static str,
) -> impl Fn(i64) -> Error + Send + Sync + use<> {
    let shape = shape.to_vec();
    move |number| {
        let batch = &shape[..shape.len() - 2];
        let index = |axis: usize| number as usize / batch[axis + 1..].iter().product::<usize>() % batch[axis];
        match (0..batch.len()).map(index).collect::<Vec<_>>() {
            place if place.is_empty() => error!(Numerical, "{what}: the matrix of shape {shape:?} {fault}"),
            place => error!(Numerical, "{what}: matrix {place:?} of shape {shape:?} {fault}"),
        }
    }
}

/// Checks the right side of matrices of a shape and type. `solve` gets it as matrices, and a vector's axis is taken
/// back from the result.
pub(super) fn with_right(
    Steps { what, stream }: &Steps,
    (left, dtype): (&[usize], DType),
    b: &Term,
    solve: impl FnOnce(RawArray) -> Result<RawArray>,
) -> Result<RawArray> {
    let shape = b.shape()?;
    check_type(what, b.dtype()?, dtype)?;
    let fits = shape.get(shape.len().saturating_sub(2)) == Some(&left[left.len() - 2]);
    ensure!(fits, Shape, "{what}: shapes {left:?} and {shape:?} are not the sides of a system");
    let b = b.to_array(what, stream)?;
    if shape.len() > 1 {
        return solve(b);
    }
    let x = solve(as_columns(&b)?)?;
    Ok(x.viewed(x.layout.remove_axis(x.layout.rank() - 1)?))
}

impl Problem {
    /// For an operation that cannot be captured.
    pub fn new(what: &'static str, matrices: &Term) -> Result<Problem> {
        capture::forbid(what)?;
        Problem::capturable(what, matrices)
    }

    pub fn capturable(what: &'static str, matrices: &Term) -> Result<Problem> {
        Problem::on_stream(what, matrices.stream(what)?, matrices)
    }

    /// For an operation that only adds and multiplies. It can be captured.
    pub fn of_numbers(what: &'static str, matrices: &Term) -> Result<Problem> {
        number_type(what, [matrices; 2])?;
        Problem::of_any_type(what, matrices.stream(what)?, matrices)
    }

    pub(super) fn on_stream(what: &'static str, stream: &Stream, matrices: &Term) -> Result<Problem> {
        check_field(what, matrices.dtype()?)?;
        Problem::of_any_type(what, stream, matrices)
    }

    fn of_any_type(what: &'static str, stream: &Stream, matrices: &Term) -> Result<Problem> {
        let shape = matrices.shape()?;
        ensure!(shape.len() >= 2, Shape, "{what}: shape {shape:?} is not that of a matrix, or a batch of them");
        Ok(Problem { a: matrices.to_array(what, stream)?, steps: Steps { what, stream: stream.clone() } })
    }

    /// Fails unless the matrices are square.
    pub fn square(&self) -> Result<&Problem> {
        let (what, shape, [rows, columns]) = (self.steps.what, self.a.shape(), sizes(&self.a));
        ensure!(rows == columns, Shape, "{what}: shape {shape:?} is not that of square matrices");
        Ok(self)
    }

    /// The same operation on other matrices.
    pub(super) fn on(&self, a: RawArray) -> Problem {
        Problem { steps: self.steps.clone(), a }
    }

    /// `a` is the first operand, or its transpose.
    fn run(&self, goal: Goal, a: &RawArray, b: Option<&RawArray>) -> Result<Vec<RawArray>> {
        let (Steps { what, stream }, solve) = (&self.steps, Solve { goal, a, b, check: None });
        if a.layout.is_empty() || b.is_some_and(|b| b.layout.is_empty()) {
            // The determinant of nothing is one.
            let value = f64::from(goal == Goal::Determinant);
            return solve.results().iter().map(|(shape, dtype)| self.steps.filled(shape, *dtype, value)).collect();
        }
        let from_matrix = |first: usize, a: &RawArray| {
            let describe = goal.fault().map(|fault| describe(what, self.a.shape(), fault));
            let check = describe.map(|it| DeviceCheck::new(stream.device(), move |number| it(first as i64 + number)));
            Solve { goal, a, b, check: check.transpose()?.as_ref() }.perform(stream)
        };
        if !solve.goes_one_by_one(stream) {
            return from_matrix(0, a);
        }
        let results = solve.results().into_iter().map(|(shape, dtype)| stream.array(&shape, dtype));
        let (results, all) = (results.collect::<Result<Vec<_>>>()?, stacked(stream, a)?);
        for number in 0..count(a) {
            for (part, result) in from_matrix(number, &all.viewed(all.layout.index(0, number)?))?.iter().zip(&results) {
                let place = result.layout.reshape(&[&[count(a)], part.shape()].concat())?.index(0, number)?;
                stream.copy(&result.viewed(place), part)?;
            }
        }
        Ok(results)
    }

    /// For a goal that has no `b`, and `N` results.
    pub fn results<const N: usize>(&self, goal: Goal) -> Result<[RawArray; N]> {
        self.run(goal, &self.a, None).map(|parts| std::array::from_fn(|place| parts[place].clone()))
    }

    pub fn solve(&self, b: &Term) -> Result<RawArray> {
        with_right(&self.square()?.steps, (self.a.shape(), self.a.dtype), b, |b| self.solve_matrices(b))
    }

    fn solve_matrices(&self, b: RawArray) -> Result<RawArray> {
        let (Problem { steps: Steps { what, stream }, a }, rank) = (self, b.layout.rank());
        if a.layout.rank() == 2 && rank > 2 && !b.layout.is_empty() {
            // A batch that shares its matrix is one system with many columns.
            let mut order: Vec<_> = (0..rank).collect();
            order.swap(0, rank - 2);
            let columns = stream.contiguous(&b.permuted(&order)?)?;
            let flat = columns.layout.reshape(&[a.shape()[0], b.layout.len() / a.shape()[0]])?;
            let x = self.solve_matrices(columns.viewed(flat))?;
            return x.viewed(x.layout.reshape(columns.shape())?).permuted(&order);
        }
        let [left, right] = broadcast_pair(what, [&a.layout, &b.layout], 2)?;
        let widened = self.on(a.viewed(left));
        Ok(widened.run(Goal::Solution, &widened.a, Some(&b.viewed(right)))?.remove(0))
    }

    pub fn least_squares(&self, b: &Term) -> Result<RawArray> {
        let Problem { steps, a } = self;
        with_right(steps, (a.shape(), a.dtype), b, |b| match (batch(a), batch(&b)) {
            ([], []) => Ok(self.run(Goal::LeastSquares, a, Some(&b))?.remove(0)),
            _ => Factors::new(self, Method::Qr)?.solve(steps.what, &Term::array(&b)),
        })
    }

    /// The values, and then `u` and `vh` if `N` is 3.
    pub fn svd<const N: usize>(&self) -> Result<[RawArray; N]> {
        let [rows, columns] = sizes(&self.a);
        let tall = if rows < columns { transposed(&self.a)? } else { self.a.clone() };
        let mut parts = self.run(Goal::Svd { wants_vectors: N > 1 }, &tall, None)?;
        if let [_, u, v] = &mut parts[..] {
            *v = conjugated(&self.steps.stream, v)?;
            if rows < columns {
                std::mem::swap(u, v);
            }
            *v = transposed(v)?;
        }
        Ok(std::array::from_fn(|place| parts[place].clone()))
    }
}
