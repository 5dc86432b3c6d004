//! Factors that are kept, and solving with them.
//!
//! Each method comes to some of the same steps: exchange the right side's rows, multiply it by a matrix, solve with a
//! lower triangle and with an upper one, and multiply again. The factors are those of a matrix whose rows and columns
//! were scaled by powers of two, so the right side is scaled on the way in and the solution on the way out.

use std::sync::Arc;

use super::problem::{Problem, describe, with_right};
use super::steps::{Input, Over, Steps, diagonals};
use crate::base::error::ensure;
use crate::base::layout::broadcast_pair;
use crate::expression::Term;
use crate::primitives::solve::{
    Entry, Exit, Goal, Scaling, Substitution, batch, conjugated, count, rank_tolerance, sizes, transposed,
};
use crate::primitives::{Runner, check_type};
use crate::routines::patterns::{Triangle, triangle};
use crate::routines::product::gemm;
use crate::routines::reduce::reduce;
use crate::routines::verdict::verdict;
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Precision, Reduction, Result, Scalar, Slice, Stream};

/// A larger triangle is halved, which turns most of its work into matrix products.
const MAX_WHOLE_TRIANGLE: usize = 128;

#[derive(Clone, Copy)]
pub enum Method {
    Lu,
    Cholesky,
    Qr,
    /// The matrix is its own factor.
    Triangle {
        triangle: Triangle,
        has_unit_diagonal: bool,
    },
}

/// The steps that a method has, in their order.
#[derive(Default)]
struct Parts {
    origins: Option<RawArray>,
    before: Option<RawArray>,
    lower: Option<RawArray>,
    upper: Option<RawArray>,
    after: Option<RawArray>,
}

/// The exponents that were taken out of the matrices.
struct Exponents {
    rows: RawArray,
    /// These also carry the failure of a matrix, as every solve reads them.
    columns: RawArray,
}

pub struct Factors {
    steps: Steps,
    method: Method,
    pub shape: Vec<usize>,
    pub dtype: DType,
    exponents: Exponents,
    parts: Parts,
}

/// The type that factors are kept in. The CPU computes in double precision, and rounds once.
fn working_type(stream: &Stream, dtype: DType) -> DType {
    if stream.card().is_some() { dtype.wide() } else { dtype.widest() }
}

impl Problem {
    /// The same problem in the type that factors are kept in.
    pub(super) fn working(&self) -> Result<Problem> {
        Ok(self.on(self.steps.cast(&self.a, working_type(&self.steps.stream, self.a.dtype))?))
    }

    /// Exponents that are spoilt if any of the matrices `fails`.
    fn spoilt_if(&self, exponents: Exponents, fails: &RawArray, fault: &'static str) -> Result<Exponents> {
        let (steps @ Steps { what, stream }, shape) = (&self.steps, [count(&self.a)]);
        if shape == [0] {
            return Ok(exponents);
        }
        // The code is one more than the number of the last matrix that fails.
        let numbers = steps.with(Op::Add, &steps.stored(Term::indices(&shape, 0, DType::I64)?)?, 1.0)?;
        let codes =
            steps.apply(Op::Mul, [&numbers, &steps.cast(&fails.viewed(fails.layout.reshape(&shape)?), DType::I64)?])?;
        let (code, describe) =
            (reduce(stream, &codes.term(), Reduction::Max, None)?, describe(what, self.a.shape(), fault));
        let zero = steps.cast(&verdict(what, stream, code.term(), move |code| describe(code - 1))?, DType::I32)?;
        Ok(Exponents { columns: steps.apply(Op::Add, [&exponents.columns, &zero])?, ..exponents })
    }

    fn balanced(&self, scaling: Scaling) -> Result<(RawArray, Exponents)> {
        self.results(Goal::Balanced(scaling)).map(|[scaled, rows, columns]| (scaled, Exponents { rows, columns }))
    }

    /// Whether each triangle has a zero on its diagonal.
    pub(super) fn is_singular(&self, triangles: &RawArray) -> Result<RawArray> {
        let is_zero = self.steps.with(Op::Equal, &diagonals(triangles)?, 0.0)?;
        self.steps.reduce(Reduction::Any, &is_zero, Over::Both)
    }

    fn lu_parts(&self) -> Result<(Exponents, Parts)> {
        let [both, rows, columns, origins] = self.square()?.results(Goal::Lu)?;
        let exponents = self.spoilt_if(Exponents { rows, columns }, &self.is_singular(&both)?, "is singular")?;
        Ok((
            exponents,
            Parts { origins: Some(origins), lower: Some(both.clone()), upper: Some(both), ..Parts::default() },
        ))
    }

    fn cholesky_parts(&self) -> Result<(Exponents, Parts)> {
        // The factor has the roots of the matrix's sizes, so it is in range before it is scaled.
        let [factor] = self.square()?.results(Goal::Cholesky)?;
        let (lower, Exponents { rows, .. }) = self.on(factor).balanced(Scaling::Rows)?;
        let upper = transposed(&conjugated(&self.steps.stream, &lower)?)?;
        Ok((
            Exponents { columns: rows.clone(), rows },
            Parts { lower: Some(lower), upper: Some(upper), ..Parts::default() },
        ))
    }

    fn qr_parts(&self, tolerance: f64) -> Result<(Exponents, Parts)> {
        let [rows, columns] = sizes(&self.a);
        let is_wide = rows < columns;
        let (scaled, exponents) = self.balanced(if is_wide { Scaling::Rows } else { Scaling::Columns })?;
        let [r, q] = self.on(if is_wide { transposed(&scaled)? } else { scaled }).results(Goal::Qr)?;
        let exponents = self.spoilt_if(exponents, &self.has_dependent_column(&r, tolerance)?, "is not of full rank")?;
        let q = conjugated(&self.steps.stream, &q)?;
        // If a wide matrix's transpose is `q r`, then `x` is the conjugate of `q`, times the `y` with `rᵀ y = b`.
        let parts = match is_wide {
            true => Parts { lower: Some(transposed(&r)?), after: Some(q), ..Parts::default() },
            false => Parts { before: Some(transposed(&q)?), upper: Some(r), ..Parts::default() },
        };
        Ok((exponents, parts))
    }

    /// A column's distance from the others' span is one over the length of the inverse's row of that number.
    fn has_dependent_column(&self, r: &RawArray, tolerance: f64) -> Result<RawArray> {
        let steps @ Steps { stream, .. } = &self.steps;
        let inverse = stream.copied(&steps.identity(sizes(r)[0], r.dtype)?.broadcast(r.shape())?, r.dtype)?;
        if !r.layout.is_empty() {
            substitute(stream, Substitution { upper: Some(r), ..Substitution::of(&inverse) })?;
        }
        let lengths = steps.reduce(Reduction::Norm, &transposed(r)?, Over::EachRow)?;
        let nearness = steps.apply(Op::Mul, [&lengths, &steps.reduce(Reduction::Norm, &inverse, Over::EachRow)?])?;
        let is_apart = steps.with(Op::Less, &nearness, tolerance.recip())?;
        // A matrix that is not finite gives NaN, and no error.
        let is_allowed = steps.apply(Op::BitOr, [&is_apart, &steps.apply(Op::IsNan, [&lengths])?])?;
        steps.apply(Op::BitNot, [&steps.reduce(Reduction::All, &is_allowed, Over::Both)?])
    }

    fn triangle_parts(&self, side: Triangle, has_unit_diagonal: bool) -> Result<(Exponents, Parts)> {
        let steps = &self.square()?.steps;
        let read = steps.stored(triangle(steps.what, &self.a.term(), side, 0)?)?;
        if has_unit_diagonal {
            steps.stream.fill(&diagonals(&read)?, 1.0)?;
        }
        let (scaled, exponents) = self.on(read).balanced(Scaling::RowsAndColumns)?;
        let exponents = self.spoilt_if(exponents, &self.is_singular(&scaled)?, "is singular")?;
        let (lower, upper) = if side == Triangle::Lower { (Some(scaled), None) } else { (None, Some(scaled)) };
        Ok((exponents, Parts { lower, upper, ..Parts::default() }))
    }
}

impl Factors {
    pub fn new(problem: &Problem, method: Method) -> Result<Factors> {
        let (Problem { steps, a }, working) = (problem, problem.working()?);
        let (exponents, parts) = match method {
            Method::Lu => working.lu_parts(),
            Method::Cholesky => working.cholesky_parts(),
            Method::Qr => working.qr_parts(rank_tolerance(sizes(a), a.dtype)),
            Method::Triangle { triangle, has_unit_diagonal } => working.triangle_parts(triangle, has_unit_diagonal),
        }?;
        Ok(Factors { steps: steps.clone(), method, shape: a.shape().to_vec(), dtype: a.dtype, exponents, parts })
    }

    pub fn stream(&self) -> &Stream {
        &self.steps.stream
    }

    /// One view of each buffer.
    fn arrays(&self) -> Vec<&RawArray> {
        let Factors { exponents, parts: Parts { origins, before, lower, upper, after }, .. } = self;
        let parts = [origins, before, lower, upper, after].into_iter().flatten();
        let mut arrays = Vec::from_iter([&exponents.rows, &exponents.columns].into_iter().chain(parts));
        arrays.dedup_by(|a, b| Arc::ptr_eq(&a.buffer, &b.buffer));
        arrays
    }

    /// Writes other matrices' factors over these, where a graph will find them.
    pub fn refactor(&mut self, matrices: &Term) -> Result<()> {
        let (what, stream, (ours, theirs)) = ("refactor", self.stream(), (&self.shape, matrices.shape()?));
        ensure!(ours == theirs, Shape, "{what}: the factors are for shape {ours:?}, not {theirs:?}");
        check_type(what, matrices.dtype()?, self.dtype)?;
        let new = Factors::new(&Problem::on_stream(what, stream, matrices)?, self.method)?;
        self.arrays().into_iter().zip(new.arrays()).try_for_each(|(old, new)| stream.copy(old, new))
    }

    pub fn solve(&self, what: &'static str, b: &Term) -> Result<RawArray> {
        let steps = Steps { what, ..self.steps.clone() };
        with_right(&steps, (&self.shape, self.dtype), b, |b| {
            let b = steps.cast(&b, working_type(&steps.stream, self.dtype))?;
            steps.cast(&self.solve_matrices(&steps, &b)?, self.dtype)
        })
    }

    fn solve_matrices(&self, steps: &Steps, b: &RawArray) -> Result<RawArray> {
        let Factors { exponents, parts: Parts { origins, before, lower, upper, after }, .. } = self;
        let (stream, left) = (&steps.stream, Layout::row_major(&self.shape)?);
        let b = &b.viewed(broadcast_pair(steps.what, [&left, &b.layout], 2)?[1]);
        let with_rows = |rows: usize| [batch(b), &[rows, sizes(b)[1]]].concat();
        let unknowns = self.shape[self.shape.len() - 1];
        if unknowns == 0 || b.layout.is_empty() {
            return steps.filled(&with_rows(unknowns), b.dtype, 0.0);
        }
        let (entered, shifts) = (stream.array(b.shape(), b.dtype)?, &stream.array(&with_rows(1), DType::I32)?);
        let entry = Some(Entry { b, origins: origins.as_ref(), exponents: &exponents.rows, shifts });
        let exit = Some(Exit { exponents: &exponents.columns, shifts });
        let (lower, upper, has_unit_diagonal) = (lower.as_ref(), upper.as_ref(), matches!(self.method, Method::Lu));
        let all = Substitution { x: &entered, entry, lower, has_unit_diagonal, upper, exit };
        if let Some(before) = before {
            stream.apply(&Substitution { entry, ..Substitution::of(&entered) })?;
            let x = steps.product(before, &entered)?;
            substitute(stream, Substitution { x: &x, entry: None, ..all }).map(|()| x)
        } else if let Some(after) = after {
            substitute(stream, Substitution { exit: None, ..all })?;
            let x = steps.product(after, &entered)?;
            stream.apply(&Substitution { exit, ..Substitution::of(&x) }).map(|()| x)
        } else {
            substitute(stream, all).map(|()| entered)
        }
    }
}

/// Applies a substitution whose triangles may have any size.
fn substitute(stream: &Stream, all: Substitution) -> Result<()> {
    let (Substitution { x, entry, lower, has_unit_diagonal, upper, exit }, none) = (all, Substitution::of(all.x));
    if sizes(x)[0] <= MAX_WHOLE_TRIANGLE {
        return stream.apply(&all);
    }
    entry.map_or(Ok(()), |_| stream.apply(&Substitution { entry, ..none }))?;
    lower.map_or(Ok(()), |lower| by_halves(stream, lower, Triangle::Lower, has_unit_diagonal, x))?;
    upper.map_or(Ok(()), |upper| by_halves(stream, upper, Triangle::Upper, false, x))?;
    exit.map_or(Ok(()), |_| stream.apply(&Substitution { exit, ..none }))
}

/// Solves for half of the unknowns, takes those out of the other equations, and solves these.
fn by_halves(
    stream: &Stream,
    matrices: &RawArray,
    side: Triangle,
    has_unit_diagonal: bool,
    x: &RawArray,
) -> Result<()> {
    let rows = |of: &RawArray, range: Slice| of.narrowed(of.layout.rank() - 2, range);
    let block = |down: Slice, across: Slice| rows(matrices, down)?.narrowed(matrices.layout.rank() - 1, across);
    let middle = sizes(x)[0].next_power_of_two() / 2;
    let (top, bottom) = ((..middle).into(), (middle..).into());
    let (first, second) = if side == Triangle::Lower { (top, bottom) } else { (bottom, top) };
    let solve = |half: Slice| {
        let (corner, x) = (&block(half, half)?, &rows(x, half)?);
        let (lower, upper) = if side == Triangle::Lower { (Some(corner), None) } else { (None, Some(corner)) };
        substitute(stream, Substitution { lower, has_unit_diagonal, upper, ..Substitution::of(x) })
    };
    solve(first)?;
    let (rest, factors) = (rows(x, second)?, [block(second, first)?.term(), rows(x, first)?.term()]);
    Precision::Full.scope(|| gemm(stream, &rest, [-1.0, 1.0].map(|it| Scalar::of(it, x.dtype)), factors))?;
    solve(second)
}
