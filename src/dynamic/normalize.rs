//! Softmax and layer normalisation: in one pass where the back end can, or else from reductions and expressions.

use super::memo::{self, Call};
use super::{DynExpr, Term, assign, check_type};
use crate::backend::Normalization;
use crate::error::ensure;
use crate::layout::check_axis;
use crate::ops::program::Job;
use crate::ops::{AxisSet, Reduction};
use crate::runtime::RawArray;
use crate::{Array, DType, DynTensor, Op, Result, Stream};

/// A softmax's upstream gradient is divided by this, so that its distance from its expected value cannot overflow.
const HEADROOM: f64 = 4.0;

/// An operand of one of these operations, and the axis along which its lines run.
struct Lines<'a> {
    what: &'a str,
    stream: &'a Stream,
    input: RawArray,
    axis: usize,
}

impl<'a> Lines<'a> {
    fn new(what: &'a str, term: &'a Term, axis: usize) -> Result<Self> {
        let dtype = term.dtype()?;
        ensure!(dtype.is_float(), DType, "{what} has no meaning for {dtype}");
        check_axis(what, term.shape()?, axis)?;
        let stream = term.stream(what)?;
        Ok(Lines { what, stream, input: term.to_array(what, stream)?, axis })
    }

    /// Another operand, in the input's shape.
    fn operand(&self, term: &Term) -> Result<RawArray> {
        check_type(self.what, term.dtype()?, self.input.dtype)?;
        term.to_array(self.what, self.stream)?.broadcast(self.input.shape())
    }

    fn term(&self, array: &RawArray) -> Term {
        Term::array(array.clone(), self.stream)
    }

    /// In the type that arithmetic is done in, so that the result is rounded once.
    fn wide(&self, array: &RawArray) -> Term {
        self.term(array).cast(array.dtype.wide())
    }

    fn constant(&self, value: f64) -> Term {
        Term::constant(value, self.input.dtype.wide())
    }

    fn evaluated(&self, term: Term) -> Result<Term> {
        Ok(self.term(&term.evaluate(self.what, self.stream)?))
    }

    fn reduce(&self, term: &Term, reduction: Reduction) -> Result<Term> {
        Ok(self.term(&term.reduce(self.stream, reduction, AxisSet(1 << self.axis))?))
    }

    /// For the CPU, to which an exponential costs more than a pass over memory.
    fn softmax_by_definition(&self, takes_logarithm: bool) -> Result<Term> {
        let x = self.wide(&self.input);
        let shifted = Term::apply(Op::Sub, [x.clone(), self.reduce(&x, Reduction::Max)?]);
        let weights = Term::apply(Op::Exp, [shifted.clone()]);
        if takes_logarithm {
            // The largest element's weight of 1 would round away a small sum, and with it the logarithm.
            let is_largest = Term::apply(Op::Equal, [shifted.clone(), self.constant(0.0)]);
            let smaller = Term::apply(Op::Select, [is_largest.clone(), self.constant(0.0), weights]);
            let largest = self.reduce(&is_largest.cast(x.dtype()?), Reduction::Sum)?;
            let ties = Term::apply(Op::Sub, [largest, self.constant(1.0)]);
            let others = Term::apply(Op::Add, [self.reduce(&smaller, Reduction::Sum)?, ties]);
            return Ok(Term::apply(Op::Sub, [shifted, self.evaluated(Term::apply(Op::Ln1p, [others]))?]));
        }
        let weights = self.evaluated(weights)?;
        Ok(Term::apply(Op::Div, [weights.clone(), self.reduce(&weights, Reduction::Sum)?]))
    }

    fn softmax_in_two_passes(&self, takes_logarithm: bool) -> Result<Term> {
        let Lines { stream, ref input, axis, .. } = *self;
        let pairs = self.term(input).reduce(stream, Reduction::SoftmaxLine { takes_logarithm }, AxisSet(1 << axis))?;
        let part = |part| {
            let values = RawArray { dtype: pairs.dtype.real(), ..pairs.viewed(pairs.layout.part(part)?) };
            // Many lines side by side repay a copy that loads in packs.
            let is_worth_a_copy = axis + 1 < input.layout.rank() && input.layout.len() >= 1 << 24;
            if is_worth_a_copy { stream.contiguous(&values) } else { Ok(values) }.map(|values| self.term(&values))
        };
        let (shifted, total) = (Term::apply(Op::Sub, [self.wide(input), part(0)?]), part(1)?);
        Ok(match takes_logarithm {
            true => Term::apply(Op::Sub, [shifted, total]),
            false => Term::apply(Op::Mul, [Term::apply(Op::Exp, [shifted]), total]),
        })
    }

    /// `(x - mean) / sqrt(variance + epsilon)`, for a GPU's lines that do not suit a single pass.
    fn standardized(&self, epsilon: f64) -> Result<Term> {
        let Lines { stream, ref input, axis, .. } = *self;
        let wide = input.dtype.wide();
        let moments = RawArray::new(stream, &[&input.shape()[..axis], &[Reduction::MOMENTS]].concat(), wide)?;
        stream.backend().reduce(stream, Reduction::Moments, &Job::of(input), AxisSet(1 << axis), &moments)?;
        let field = |place: usize| moments.narrowed(axis, place..place + 1).map(|field| self.term(&field));
        let [scale, pivot, offset, deviations] = [field(0)?, field(1)?, field(2)?, field(3)?];

        let number = |value: f64| Term::constant(value, DType::F64);
        let variance = Term::apply(Op::Div, [deviations.cast(DType::F64), number(input.shape()[axis] as f64)]);
        let padding = Term::apply(Op::Mul, [scale.clone().cast(DType::F64), number(epsilon.sqrt())]);
        let padded = Term::apply(Op::MulAdd, [padding.clone(), padding.clone(), variance.clone()]);
        // The sum of the roots takes over where the padding's square overflows.
        let sum_of_roots = Term::apply(Op::Add, [Term::apply(Op::Sqrt, [variance]), padding]);
        let deviation = Term::apply(Op::Minimum, [Term::apply(Op::Sqrt, [padded]), sum_of_roots]);
        let mut factor = Term::apply(Op::Recip, [deviation]).cast(wide);
        if epsilon > 0.0 {
            // A constant line's epsilon may have vanished, and its zeros must not meet an infinity.
            let largest = if wide == DType::F64 { f64::MAX } else { f32::MAX.into() };
            factor = Term::apply(Op::Minimum, [factor, self.constant(largest)]);
        }
        let shifted = Term::apply(Op::Sub, [Term::apply(Op::Mul, [self.wide(input), scale]), pivot]);
        Ok(Term::apply(Op::Mul, [Term::apply(Op::Sub, [shifted, offset]), self.evaluated(factor)?]))
    }

    fn compute(&self, how: &Normalization, composed: impl FnOnce() -> Result<Term>) -> Result<DynTensor> {
        let Lines { what, stream, ref input, axis } = *self;
        let output = RawArray::new(stream, input.shape(), input.dtype)?;
        if !input.layout.is_empty() && !stream.backend().normalize(stream, how, input, axis, &output)? {
            assign(what, stream, std::slice::from_ref(&output), &[composed()?.cast(input.dtype)])?;
        }
        Ok(Array::from_raw(output, stream))
    }
}

impl DynExpr<'_> {
    /// See [`Reduce::softmax`](crate::Reduce::softmax).
    pub fn softmax(self, axis: usize) -> Result<DynTensor> {
        self.exponential("softmax", axis, false)
    }

    /// See [`Reduce::log_softmax`](crate::Reduce::log_softmax).
    pub fn log_softmax(self, axis: usize) -> Result<DynTensor> {
        self.exponential("log_softmax", axis, true)
    }

    fn exponential(self, what: &str, axis: usize, takes_logarithm: bool) -> Result<DynTensor> {
        let compute = || self.compute_softmax(what, axis, takes_logarithm);
        memo::make(self.term.stream(what)?, Call::Softmax(axis, takes_logarithm), &[&self.term], compute)
    }

    fn compute_softmax(&self, what: &str, axis: usize, takes_logarithm: bool) -> Result<DynTensor> {
        let lines = Lines::new(what, &self.term, axis)?;
        lines.compute(&Normalization::Softmax { takes_logarithm }, || match lines.stream.device().is_gpu() {
            true => lines.softmax_in_two_passes(takes_logarithm),
            false => lines.softmax_by_definition(takes_logarithm),
        })
    }

    /// See [`Reduce::softmax_grad`](crate::Reduce::softmax_grad).
    pub fn softmax_grad(self, upstream: DynExpr, axis: usize) -> Result<DynTensor> {
        memo::make(self.term.stream("softmax_grad")?, Call::SoftmaxGrad(axis), &[&self.term, &upstream.term], || {
            let lines = Lines::new("softmax_grad", &self.term, axis)?;
            let upstream = lines.operand(&upstream.term)?;
            lines.compute(&Normalization::Gradient { upstream: upstream.clone() }, || {
                let times = |term: Term, factor: f64| Term::apply(Op::Mul, [term, lines.constant(factor)]);
                let (y, g) = (lines.wide(&lines.input), times(lines.wide(&upstream), HEADROOM.recip()));
                let expected = lines.reduce(&Term::apply(Op::Mul, [y.clone(), g.clone()]), Reduction::Sum)?;
                Ok(Term::apply(Op::Mul, [times(y, HEADROOM), Term::apply(Op::Sub, [g, expected])]))
            })
        })
    }

    /// See [`Reduce::layer_norm`](crate::Reduce::layer_norm).
    pub fn layer_norm(self, gain: DynExpr, bias: DynExpr, epsilon: f64) -> Result<DynTensor> {
        ensure!(epsilon >= 0.0, Argument, "layer_norm: epsilon is {epsilon}");
        let (stream, terms) = (self.term.stream("layer_norm")?, [&self.term, &gain.term, &bias.term]);
        memo::make(stream, Call::LayerNorm(epsilon.to_bits()), &terms, || {
            self.compute_layer_norm(&gain, &bias, epsilon)
        })
    }

    fn compute_layer_norm(&self, gain: &DynExpr, bias: &DynExpr, epsilon: f64) -> Result<DynTensor> {
        let lines = Lines::new("layer_norm", &self.term, self.term.shape()?.len().saturating_sub(1))?;
        let (gain, bias) = (lines.operand(&gain.term)?, lines.operand(&bias.term)?);
        lines.compute(&Normalization::Layer { gain: gain.clone(), bias: bias.clone(), epsilon }, || {
            Ok(Term::apply(Op::MulAdd, [lines.standardized(epsilon)?, lines.wide(&gain), lines.wide(&bias)]))
        })
    }
}
