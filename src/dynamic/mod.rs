//! The untyped core: every operation is checked here, once, and then crosses the seam.

mod assign;
mod host;
mod lower;
mod memo;
mod normalize;
mod product;
mod rearrange;
mod reduce;
mod term;

use std::marker::PhantomData;

pub(crate) use assign::assign;
pub(crate) use host::{check_host_size, copy_to_device, download, transfer, upload};
pub(crate) use product::{gemm, outer_factors};
pub(crate) use rearrange::{indices_along, join, put};
pub use term::Term;

use self::memo::Call;
use crate::error::ensure;
use crate::layout::Lattice;
use crate::runtime::RawArray;
use crate::{Array, DType, DynTensor, Op, Result, Scalar, Storage, Stream};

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

    /// Computes a new row-major array, on the first operand's stream.
    #[inline]
    pub fn eval(self) -> Result<DynTensor> {
        self.evaluate("eval", self.term.stream("eval")?)
    }

    /// Computes a new row-major array on `stream`.
    pub fn eval_on(self, stream: &Stream) -> Result<DynTensor> {
        self.evaluate("eval_on", stream)
    }

    fn evaluate(&self, what: &str, stream: &Stream) -> Result<DynTensor> {
        memo::make(stream, Call::Eval, &[&self.term], || Ok(Array::from_raw(self.term.evaluate(what, stream)?, stream)))
    }

    /// Computes several new arrays, in one pass if they have one shape.
    pub fn eval_all(expressions: impl IntoIterator<Item = DynExpr<'a>>) -> Result<Vec<DynTensor>> {
        let terms: Vec<_> = expressions.into_iter().map(|expression| expression.term).collect();
        let stream = Term::first_stream("eval", &terms)?;
        let outputs =
            terms.iter().map(|term| RawArray::new(stream, term.shape()?, term.dtype()?)).collect::<Result<Vec<_>>>()?;
        assign("eval", stream, &outputs, &terms)?;
        Ok(outputs.into_iter().map(|output| Array::from_raw(output, stream)).collect())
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

#[inline]
pub(crate) fn check_device(what: &str, array: &RawArray, stream: &Stream) -> Result<()> {
    let (ours, theirs) = (stream.device(), array.buffer.device);
    ensure!(
        ours == theirs,
        DeviceMismatch,
        "{what}: the work runs on {ours}, but an array is on {theirs}; to_device moves it"
    );
    Ok(())
}

pub(crate) fn check_writable(what: &str, array: &RawArray, stream: &Stream) -> Result<()> {
    ensure!(!array.buffer.is_read_only(), Argument, "{what}: the destination is read-only");
    ensure!(
        !array.layout.may_overlap_itself(),
        Shape,
        "{what}: the destination, of {:?}, repeats elements",
        array.layout
    );
    check_device(what, array, stream)
}

#[inline]
pub(crate) fn check_type(what: &str, found: DType, expected: DType) -> Result<()> {
    ensure!(found == expected, DType, "{what}: {found} was given where {expected} is needed; cast it");
    Ok(())
}

/// A copy of an input, if it may share memory with the output.
fn apart_from(stream: &Stream, input: RawArray, output: &RawArray) -> Result<RawArray> {
    if input.footprint().may_overlap(&output.footprint()) { stream.compacted(&input, input.dtype) } else { Ok(input) }
}
