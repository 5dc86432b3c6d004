//! Softmax and layer normalisation: in one pass where the device can, or else from reductions and expressions.

use crate::base::error::ensure;
use crate::base::layout::{AxisSet, check_axis};
use crate::expression::cache::{self, Call};
use crate::expression::{Term, assign, in_one_pass, without_stages};
use crate::primitives::map::Job;
use crate::primitives::normalize::{Normalization, Normalize};
use crate::primitives::reduce::{MOMENTS, Reduce, Statistic};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Op, Reduction, Result};

/// From this many elements on, lines that lie side by side repay a copy of their statistics that loads in packs.
const WORTH_A_COPY: usize = 1 << 24;

/// A softmax's upstream gradient is divided by this, so that its distance from its expected value cannot overflow.
const HEADROOM: f64 = 4.0;

/// An operand of one of these operations, and the axis along which its lines run.
struct Input<'a> {
    what: &'a str,
    runner: &'a dyn Runner,
    input: RawArray,
    axis: usize,
}

impl<'a> Input<'a> {
    fn new(what: &'a str, runner: &'a dyn Runner, term: &'a Term, axis: usize) -> Result<Self> {
        let dtype = term.dtype()?;
        ensure!(dtype.is_float(), DType, "{what} has no meaning for {dtype}");
        check_axis(what, term.shape()?, axis)?;
        Ok(Input { what, runner, input: term.to_array(what, runner)?, axis })
    }

    /// Another operand, in the input's shape.
    fn operand(&self, term: &Term) -> Result<RawArray> {
        check_type(self.what, term.dtype()?, self.input.dtype)?;
        term.to_array(self.what, self.runner)?.broadcast(self.input.shape())
    }

    /// In the type that arithmetic is done in, so that the result is rounded once.
    fn wide(&self, array: &RawArray) -> Term {
        Term::array(array).cast(array.dtype.wide())
    }

    fn constant(&self, value: f64) -> Term {
        Term::constant(value, self.input.dtype.wide())
    }

    fn evaluated(&self, term: Term) -> Result<Term> {
        Ok(Term::array(&term.evaluate(self.what, self.runner)?))
    }

    fn reduce(&self, term: &Term, reduction: Reduction) -> Result<Term> {
        self.evaluated(term.clone().reduced(reduction, AxisSet(1 << self.axis))?)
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
        let Input { runner, ref input, axis, .. } = *self;
        let (statistic, axes) = (Statistic::SoftmaxLine { takes_logarithm }, AxisSet(1 << axis));
        let pairs = runner.array(&axes.complement().mask(input.shape()), input.dtype.pair())?;
        runner.apply(&Reduce { statistic, job: &Job::of(input), axes, dense: &pairs })?;
        let part = |part| {
            let values = RawArray { dtype: pairs.dtype.real(), ..pairs.viewed(pairs.layout.part(part)?) };
            let is_worth_a_copy = axis + 1 < input.layout.rank() && input.layout.len() >= WORTH_A_COPY;
            if is_worth_a_copy { runner.contiguous(&values) } else { Ok(values) }.map(|values| Term::array(&values))
        };
        let (shifted, total) = (Term::apply(Op::Sub, [self.wide(input), part(0)?]), part(1)?);
        Ok(match takes_logarithm {
            true => Term::apply(Op::Sub, [shifted, total]),
            false => Term::apply(Op::Mul, [Term::apply(Op::Exp, [shifted]), total]),
        })
    }

    /// `(x - mean) / sqrt(variance + epsilon)`, for a GPU's lines that do not suit a single pass.
    fn standardized(&self, epsilon: f64) -> Result<Term> {
        let Input { runner, ref input, axis, .. } = *self;
        let wide = input.dtype.wide();
        let moments = runner.array(&[&input.shape()[..axis], &[MOMENTS]].concat(), wide)?;
        runner.apply(&Reduce {
            statistic: Statistic::Moments,
            job: &Job::of(input),
            axes: AxisSet(1 << axis),
            dense: &moments,
        })?;
        let field = |place: usize| moments.narrowed(axis, place..place + 1).map(|field| Term::array(&field));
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

    fn compute(&self, how: &Normalization, composed: impl FnOnce() -> Result<Term>) -> Result<RawArray> {
        let Input { what, runner, ref input, axis } = *self;
        let output = runner.array(input.shape(), input.dtype)?;
        let in_one_pass = Normalize { how, input, axis, dense: &output };
        match input.layout.is_empty() {
            true => Ok(()),
            false if in_one_pass.suits(runner.card()) => runner.apply(&in_one_pass),
            false => assign(what, runner, std::slice::from_ref(&output), &[composed()?.cast(input.dtype)]),
        }?;
        Ok(output)
    }
}

pub fn softmax(what: &str, runner: &dyn Runner, term: &Term, axis: usize, takes_logarithm: bool) -> Result<RawArray> {
    cache::make(runner, Call::Softmax { axis, takes_logarithm }, &[term], |runner, terms| {
        if !takes_logarithm && let Some(made) = softmax_with_its_operand(what, runner, terms[0], axis)? {
            return Ok(made);
        }
        let lines = Input::new(what, runner, terms[0], axis)?;
        lines.compute(&Normalization::Softmax { takes_logarithm }, || match runner.card() {
            Some(_) => lines.softmax_in_two_passes(takes_logarithm),
            None => lines.softmax_by_definition(takes_logarithm),
        })
    })
}

/// The softmax of an expression that is never stored, if one kernel can compute both.
fn softmax_with_its_operand(what: &str, runner: &dyn Runner, term: &Term, axis: usize) -> Result<Option<RawArray>> {
    let (dtype, shape) = (term.dtype()?, term.shape()?);
    if !(runner.card().is_some()
        && matches!(term, Term::Node(_))
        && dtype.is_float()
        && axis < shape.len()
        && shape[axis] > 0)
    {
        return Ok(None);
    }
    let (x, axes) = (without_stages(what, runner, term)?.cast(dtype.wide()), AxisSet(1 << axis));
    let weights = Term::apply(Op::Exp, [Term::apply(Op::Sub, [x.clone(), x.reduced(Reduction::Max, axes)?])]);
    let scale = Term::apply(Op::Recip, [weights.clone().reduced(Reduction::Sum, axes)?]);
    let (shares, output) = (Term::apply(Op::Mul, [weights, scale]).cast(dtype), runner.array(shape, dtype)?);
    let mut job = Job::new(shape);
    job.lower(what, runner, [&shares])?;
    Ok(in_one_pass(runner, &job, std::slice::from_ref(&output))?.then_some(output))
}

/// The terms are a softmax's output and the upstream gradient.
pub fn softmax_grad(runner: &dyn Runner, terms: [&Term; 2], axis: usize) -> Result<RawArray> {
    cache::make(runner, Call::SoftmaxGrad { axis }, &terms, |runner, terms| {
        let lines = Input::new("softmax_grad", runner, terms[0], axis)?;
        let upstream = lines.operand(terms[1])?;
        lines.compute(&Normalization::Gradient { upstream: upstream.clone() }, || {
            let times = |term: Term, factor: f64| Term::apply(Op::Mul, [term, lines.constant(factor)]);
            let (y, g) = (lines.wide(&lines.input), times(lines.wide(&upstream), HEADROOM.recip()));
            let expected = lines.reduce(&Term::apply(Op::Mul, [y.clone(), g.clone()]), Reduction::Sum)?;
            Ok(Term::apply(Op::Mul, [times(y, HEADROOM), Term::apply(Op::Sub, [g, expected])]))
        })
    })
}

/// The terms are the input, the gain and the bias.
pub fn layer_norm(runner: &dyn Runner, terms: [&Term; 3], epsilon: f64) -> Result<RawArray> {
    ensure!(epsilon >= 0.0, Argument, "layer_norm: epsilon is {epsilon}");
    cache::make(runner, Call::LayerNorm { epsilon_bits: epsilon.to_bits() }, &terms, |runner, terms| {
        let lines = Input::new("layer_norm", runner, terms[0], terms[0].shape()?.len().saturating_sub(1))?;
        let (gain, bias) = (lines.operand(terms[1])?, lines.operand(terms[2])?);
        lines.compute(&Normalization::Layer { gain: gain.clone(), bias: bias.clone(), epsilon }, || {
            Ok(Term::apply(Op::MulAdd, [lines.standardized(epsilon)?, lines.wide(&gain), lines.wide(&bias)]))
        })
    })
}
