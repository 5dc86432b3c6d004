//! Expressions whose types are known at run time. The typed methods call these.

use std::marker::PhantomData;

use super::axis::{each_from_front, from_front, new_place};
use crate::base::error::error;
use crate::base::layout::Positions;
use crate::expression::{Explanation, IndexedAxis, Term, explain};
use crate::primitives::sort::{Direction, Sorted};
use crate::routines::{compare, filters, normalize, product, rearrange, reduce, scan};
use crate::runtime::RawArray;
use crate::{Array, Axis, CuScalar, DType, DynTensor, Op, Reduction, Result, Scalar, Storage, Stream};

/// An expression whose types are known at run time: what [`Expr`](crate::Expr) is to the typed arrays,
/// this is to [`DynTensor`]. Building one cannot fail; running it reports any mistake.
///
/// ```
/// use cuarray::{DType, Device, DynExpr, DynTensor, Op, Reduction, Scalar};
///
/// let threes = DynTensor::filled(&Device::best().stream(), &[2, 5], Scalar::from(3u8))?;
/// let halves = DynExpr::apply(Op::Mul, [DynExpr::from(&threes).cast(DType::F32), Scalar::from(0.5f32).into()]);
/// let sums: cuarray::CuVector<f32> = halves.reduce(Reduction::Sum, Some(&[1]))?.into_typed()?;
/// assert_eq!(sums.to_vec()?, [7.5, 7.5]);
/// # Ok::<(), cuarray::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct DynExpr<'a> {
    pub(crate) term: Term,
    borrow: PhantomData<&'a ()>,
}

impl<'a> DynExpr<'a> {
    #[inline]
    pub(crate) fn new(term: Term) -> Self {
        DynExpr { term, borrow: PhantomData }
    }

    /// An operation of the table, on operands that broadcast together.
    pub fn apply(op: Op, operands: impl IntoIterator<Item = DynExpr<'a>>) -> Self {
        DynExpr::new(Term::apply(op, operands.into_iter().map(|operand| operand.term)))
    }

    /// Each element converted to another type.
    pub fn cast(self, dtype: DType) -> Self {
        DynExpr::new(self.term.cast(dtype))
    }

    /// The type of the values, or the first mistake in the expression.
    pub fn dtype(&self) -> Result<DType> {
        self.term.dtype()
    }

    /// The shape of the values, or the first mistake in the expression.
    pub fn shape(&self) -> Result<&[usize]> {
        self.term.shape()
    }

    /// Some axes counted from the front, as [`reduce`](Self::reduce) and the like take them.
    pub fn axes<Kind>(&self, axes: impl Positions<Kind>) -> Result<Vec<usize>> {
        each_from_front("axes", self.shape()?, axes).map(|axes| axes.into_vec())
    }

    /// The same for one.
    #[inline]
    pub(crate) fn axis(&self, what: &str, axis: impl Axis) -> Result<usize> {
        from_front(what, self.shape()?, axis)
    }

    /// Computes a new row-major array, on the first operand's stream.
    #[inline]
    pub fn eval(self) -> Result<DynTensor> {
        self.run("eval", |stream, term| term.evaluate("eval", stream))
    }

    /// See [`Expr::eval_keeping_order`](crate::Expr::eval_keeping_order).
    pub fn eval_keeping_order(self) -> Result<DynTensor> {
        self.run("eval", |stream, term| term.evaluate_keeping_order("eval", stream))
    }

    /// Computes a new row-major array on `stream`.
    pub fn eval_on(self, stream: &Stream) -> Result<DynTensor> {
        Ok(Array::from_raw(self.term.evaluate("eval_on", stream)?, stream))
    }

    /// Runs a routine on the first operand's stream.
    #[inline]
    pub(super) fn run(
        &self,
        what: &str,
        routine: impl FnOnce(&Stream, &Term) -> Result<RawArray>,
    ) -> Result<DynTensor> {
        let stream = self.term.stream(what)?;
        Ok(Array::from_raw(routine(stream, &self.term)?, stream))
    }

    /// Computes several new arrays, in one pass if they have one shape.
    pub fn eval_all(expressions: impl IntoIterator<Item = DynExpr<'a>>) -> Result<Vec<DynTensor>> {
        let terms: Vec<_> = expressions.into_iter().map(|expression| expression.term).collect();
        let stream = Term::first_stream("eval", &terms)?;
        let outputs = Term::evaluate_all("eval", stream, &terms)?;
        Ok(outputs.into_iter().map(|output| Array::from_raw(output, stream)).collect())
    }

    /// See [`Expr::explain`](crate::Expr::explain).
    pub fn explain(&self) -> Result<Explanation> {
        DynExpr::explain_all([self.clone()])
    }

    /// The same for [`eval_all`](Self::eval_all).
    pub fn explain_all(expressions: impl IntoIterator<Item = DynExpr<'a>>) -> Result<Explanation> {
        let terms: Vec<_> = expressions.into_iter().map(|expression| expression.term).collect();
        explain(Term::first_stream("explain", &terms)?, &terms)
    }

    /// Reduces along some axes, which the result drops; along all for `None`. An index counts the
    /// reduced elements in row-major order.
    pub fn reduce(self, reduction: Reduction, axes: Option<&[usize]>) -> Result<DynTensor> {
        self.run(reduction.row().name, |stream, term| reduce::reduce(stream, term, reduction, axes))
    }

    /// The same as a part of an expression, which keeps the axes with length one. See [`Reduce::along`](crate::Reduce::along).
    pub fn reduced(self, reduction: Reduction, axes: Option<&[usize]>) -> Self {
        let axes = self.term.axes(reduction.row().name, axes);
        DynExpr::new(axes.and_then(|axes| self.term.reduced(reduction, axes)).into())
    }

    /// See [`Along::softmax`](crate::Along::softmax). `None` stands for all axes, here and in the next two.
    pub fn softmax_along(self, axes: Option<&[usize]>) -> Self {
        self.exponential(normalize::Exponential::Softmax, axes)
    }

    /// See [`Along::log_softmax`](crate::Along::log_softmax).
    pub fn log_softmax_along(self, axes: Option<&[usize]>) -> Self {
        self.exponential(normalize::Exponential::LogSoftmax, axes)
    }

    /// See [`Along::logsumexp`](crate::Along::logsumexp).
    pub fn logsumexp_along(self, axes: Option<&[usize]>) -> Self {
        self.exponential(normalize::Exponential::LogSumExp, axes)
    }

    fn exponential(self, kind: normalize::Exponential, axes: Option<&[usize]>) -> Self {
        let axes = self.term.axes(kind.name(), axes);
        DynExpr::new(axes.and_then(|axes| kind.lazy(&self.term, axes)).into())
    }

    /// See [`Reduce::cumsum`](crate::Reduce::cumsum).
    pub fn cumsum(self, axis: impl Axis) -> Result<DynTensor> {
        let axis = self.axis("cumsum", axis)?;
        self.run("cumsum", |stream, term| scan::running("cumsum", stream, term, Reduction::Sum, axis))
    }

    /// See [`Reduce::softmax`](crate::Reduce::softmax).
    pub fn softmax(self, axis: impl Axis) -> Result<DynTensor> {
        let axis = self.axis("softmax", axis)?;
        self.run("softmax", |stream, term| normalize::softmax("softmax", stream, term, axis, false))
    }

    /// See [`Reduce::log_softmax`](crate::Reduce::log_softmax).
    pub fn log_softmax(self, axis: impl Axis) -> Result<DynTensor> {
        let axis = self.axis("log_softmax", axis)?;
        self.run("log_softmax", |stream, term| normalize::softmax("log_softmax", stream, term, axis, true))
    }

    /// See [`Reduce::softmax_grad`](crate::Reduce::softmax_grad).
    pub fn softmax_grad(self, upstream: DynExpr, axis: impl Axis) -> Result<DynTensor> {
        let axis = self.axis("softmax_grad", axis)?;
        self.run("softmax_grad", |stream, term| normalize::softmax_grad(stream, [term, &upstream.term], axis))
    }

    /// See [`Reduce::layer_norm`](crate::Reduce::layer_norm).
    pub fn layer_norm(self, gain: DynExpr, bias: DynExpr, epsilon: f64) -> Result<DynTensor> {
        self.run("layer_norm", |stream, term| normalize::layer_norm(stream, [term, &gain.term, &bias.term], epsilon))
    }

    /// See [`Reduce::equals`](crate::Reduce::equals).
    pub fn equals(self, other: DynExpr) -> Result<bool> {
        Ok(self.term.shape()? == other.term.shape()?
            && holds_everywhere(Term::apply(Op::Equal, [self.term, other.term]))?)
    }

    /// See [`Reduce::allclose`](crate::Reduce::allclose).
    pub fn allclose(self, other: DynExpr, relative: f64, absolute: f64) -> Result<bool> {
        holds_everywhere(compare::is_close("allclose", self.term, other.term, relative, absolute)?)
    }

    /// See [`Products::matmul`](crate::Products::matmul).
    pub fn matmul(self, other: DynExpr) -> Result<DynTensor> {
        if matches!((self.shape()?, other.shape()?), ([left], [right]) if left == right) {
            return self.dot(other);
        }
        let stream = Term::first_stream("matmul", [&self.term, &other.term])?;
        Ok(Array::from_raw(product::matmul(stream, [&self.term, &other.term])?, stream))
    }

    /// See [`Products::matmul_expr`](crate::Products::matmul_expr).
    pub fn matmul_expr(self, other: DynExpr<'a>) -> Self {
        DynExpr::new(Term::product("matmul", self.term, other.term).into())
    }

    /// See [`Products::dot`](crate::Products::dot).
    pub fn dot(self, other: DynExpr) -> Result<DynTensor> {
        self.run("dot", |stream, term| product::dot(stream, [term, &other.term]))
    }

    /// See [`Products::outer`](crate::Products::outer).
    pub fn outer(self, other: DynExpr) -> Result<DynTensor> {
        DynExpr::new(self.term).outer_expr(other).eval()
    }

    /// See [`Products::outer_expr`](crate::Products::outer_expr).
    pub fn outer_expr(self, other: DynExpr<'a>) -> Self {
        let factors = product::outer_factors("outer", [&self.term, &other.term]);
        DynExpr::new(factors.map(|factors| Term::apply(Op::Mul, factors)).into())
    }

    /// See [`Products::correlate`](crate::Products::correlate).
    pub fn correlate(self, filter: DynExpr, steps: [usize; 2]) -> Result<DynTensor> {
        self.run("correlate", |stream, term| filters::correlate_in_steps(stream, [term, &filter.term], steps))
    }

    /// See [`Rearrange::take`](crate::Rearrange::take).
    pub fn take(self, axis: impl Axis, indices: DynExpr) -> Result<DynTensor> {
        let axis = self.axis("take", axis)?;
        self.run("take", |stream, term| IndexedAxis::by_vector("take", axis).store(stream, [term, &indices.term]))
    }

    /// See [`Rearrange::take_along_axis`](crate::Rearrange::take_along_axis).
    pub fn take_along_axis(self, axis: impl Axis, indices: DynExpr) -> Result<DynTensor> {
        let along = IndexedAxis::by_element("take_along_axis", self.axis("take_along_axis", axis)?);
        self.run(along.what, |stream, term| along.store(stream, [term, &indices.term]))
    }

    /// See [`Rearrange::take_expr`](crate::Rearrange::take_expr).
    pub fn take_expr(self, axis: impl Axis, indices: DynExpr<'a>) -> Self {
        let along = self.axis("take", axis).map(|axis| IndexedAxis::by_vector("take", axis));
        DynExpr::new(along.and_then(|along| along.take(self.term, indices.term)).into())
    }

    /// See [`Rearrange::take_along_axis_expr`](crate::Rearrange::take_along_axis_expr).
    pub fn take_along_axis_expr(self, axis: impl Axis, indices: DynExpr<'a>) -> Self {
        let along = self.axis("take_along_axis", axis).map(|axis| IndexedAxis::by_element("take_along_axis", axis));
        DynExpr::new(along.and_then(|along| along.take(self.term, indices.term)).into())
    }

    /// See [`Rearrange::roll`](crate::Rearrange::roll).
    pub fn roll(self, axis: impl Axis, shift: isize) -> Self {
        DynExpr::new(self.axis("roll", axis).and_then(|axis| rearrange::roll(&self.term, axis, shift)).into())
    }

    /// See [`Rearrange::pad`](crate::Rearrange::pad).
    pub fn pad(self, widths: &[[usize; 2]], value: Scalar) -> Self {
        DynExpr::new(rearrange::pad(&self.term, widths, value).into())
    }

    /// See [`concat_expr`](crate::concat_expr).
    pub fn concat(axis: impl Axis, parts: impl IntoIterator<Item = DynExpr<'a>>) -> Self {
        let parts: Vec<_> = parts.into_iter().map(|part| part.term).collect();
        let axis = first_shape("concat", &parts).and_then(|shape| from_front("concat", shape, axis));
        DynExpr::new(axis.and_then(|axis| Term::join("concat", axis, parts)).into())
    }

    /// See [`stack_expr`](crate::stack_expr).
    pub fn stack(axis: impl Axis, parts: impl IntoIterator<Item = DynExpr<'a>>) -> Self {
        let parts: Vec<_> = parts.into_iter().map(|part| part.term).collect();
        let axis = first_shape("stack", &parts).and_then(|shape| new_place("stack", shape, axis));
        DynExpr::new(axis.and_then(|axis| rearrange::stack(axis, parts)).into())
    }

    /// See [`indices`](crate::indices).
    pub fn indices(shape: &[usize], axis: impl Axis, dtype: DType) -> Self {
        DynExpr::new(from_front("indices", shape, axis).and_then(|axis| Term::indices(shape, axis, dtype)).into())
    }

    /// See [`Rearrange::argsort`](crate::Rearrange::argsort).
    pub fn argsort(self, axis: impl Axis) -> Result<DynTensor> {
        self.sorted("argsort", axis, Sorted::Indices, Direction::Ascending)
    }

    /// See [`Rearrange::sort`](crate::Rearrange::sort).
    pub fn sort(self, axis: impl Axis) -> Result<DynTensor> {
        self.sorted("sort", axis, Sorted::Values, Direction::Ascending)
    }
}

fn first_shape<'a>(what: &str, parts: &'a [Term]) -> Result<&'a [usize]> {
    parts.first().ok_or_else(|| error!(Argument, "{what}: there is no array to join"))?.shape()
}

fn holds_everywhere(condition: Term) -> Result<bool> {
    let all: CuScalar<bool> = DynExpr::new(condition).reduce(Reduction::All, None)?.retag();
    all.item()
}

impl Term {
    #[inline]
    pub(crate) fn of<T, R, S: Storage>(array: &Array<T, R, S>) -> Term {
        Term::on(|| array.raw(), array.stream())
    }
}

impl<'a, T, R, S: Storage> From<&'a Array<T, R, S>> for DynExpr<'a> {
    fn from(array: &'a Array<T, R, S>) -> Self {
        DynExpr::new(Term::of(array))
    }
}

impl<T, R> From<Array<T, R>> for DynExpr<'_> {
    fn from(array: Array<T, R>) -> Self {
        DynExpr::new(Term::of(&array))
    }
}

impl From<Scalar> for DynExpr<'_> {
    fn from(value: Scalar) -> Self {
        DynExpr::new(Term::Scalar(value))
    }
}
