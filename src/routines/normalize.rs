//! Softmax and the normalisations: their formulas, and for those that are not lazy the choice of passes.
//!
//! The CPU takes a few lines at a time, so that what it stores stays in its cache. For those, or on a GPU for all the
//! lines, the first of these that applies is taken:
//! 1. Arrays whose lines fit in shared memory have a prebuilt kernel, with the formula built in. Many short lines
//!    try the next way first.
//! 2. Where lines fit in registers, one kernel computes the formula and its operands. A few long lines of arrays
//!    skip this, as two passes use the whole card.
//! 3. An operand that costs more to compute twice than to store is stored, and the choice is made again.
//! 4. So is a large array that lies in another order than the output, if its copy would take the first way or has
//!    short lines.
//! 5. One pass reduces the lines, and another writes the results.

use std::ops::Range;
use std::slice::from_ref;

use crate::base::error::ensure;
use crate::base::layout::{AxisSet, check_axis};
use crate::base::operations::Cost;
use crate::expression::cache::{self, Call};
use crate::expression::{Term, assign, in_one_pass, without_stages};
use crate::primitives::map::Job;
use crate::primitives::normalize::{Normalization, Normalize};
use crate::primitives::reduce::{MOMENTS, Reduce, Statistic};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Reduction, Result};

/// From this many elements on, lines that lie side by side repay a copy of their statistics that loads in packs.
const WORTH_A_COPY: usize = 1 << 22;
/// Fewer lines side by side have their statistics in a sector or two anyway.
const MIN_ABREAST: isize = 64;
/// From this many on, a further launch costs less than reading across the grain, or a line's factor for each pack.
const WORTH_A_LAUNCH: usize = 1 << 20;
/// An operand is computed in each pass if it has at most this many steps. Its lines must be this long, or their
/// statistics would be as much traffic as the operand.
const MAX_RECOMPUTED_STEPS: usize = 8;
const MIN_RECOMPUTED_LINE: usize = 32;
/// The statistics of lines up to this long would be much of the traffic.
const MAX_SHORT_LINE: usize = 32;
/// In a longer line, the five reductions of [`Moments::lazy`] take longer than a further pass over memory.
const MAX_LAZY_MOMENTS: usize = 1 << 14;
/// The elements that the CPU takes at a time, and the fewest of them that lie side by side.
const CPU_PIECE: usize = 1 << 19;
const MIN_CPU_RUN: usize = 1 << 8;

/// A softmax's upstream gradient is divided by this, so that its distance from its expected value cannot overflow.
const HEADROOM: f64 = 4.0;

/// A function of the exponentials along some axes.
#[derive(Clone, Copy, PartialEq)]
pub enum Exponential {
    Softmax,
    LogSoftmax,
    LogSumExp,
}

impl Exponential {
    pub fn name(self) -> &'static str {
        match self {
            Exponential::Softmax => "softmax",
            Exponential::LogSoftmax => "log_softmax",
            Exponential::LogSumExp => "logsumexp",
        }
    }

    /// As a part of an expression.
    pub fn lazy(self, x: &Term, axes: AxisSet) -> Result<Term> {
        let dtype = float_type(self.name(), x)?;
        if self != Exponential::LogSumExp && x.shape()?.contains(&0) {
            return Ok(x.clone());
        }
        // Empty lines have no largest element to shift by. Their sum is 0.
        if axes.mask(x.shape()?).contains(&0) {
            return Ok(apply(Op::Ln, [&x.clone().reduced(Reduction::Sum, axes)?]));
        }
        Ok(self.formula(&wide(x)?, axes, &Ok)?.cast(dtype))
    }

    /// `keep` gets each costly value that is used more than once, and may store it.
    fn formula(self, x: &Term, axes: AxisSet, keep: &dyn Fn(Term) -> Result<Term>) -> Result<Term> {
        let reduce = |term: &Term, reduction| keep(term.clone().reduced(reduction, axes)?);
        let largest = reduce(x, Reduction::Max)?;
        let shifted = apply(Op::Sub, [x, &largest]);
        let weights = apply(Op::Exp, [&shifted]);
        if self == Exponential::Softmax {
            let weights = keep(weights)?;
            return Ok(apply(Op::Mul, [&weights, &apply(Op::Recip, [&reduce(&weights, Reduction::Sum)?])]));
        }
        // The largest element's weight of 1 would round away a small sum, and with it the logarithm.
        let (dtype, is_largest) = (x.dtype()?, apply(Op::Equal, [x, &largest]));
        let smaller = reduce(&apply(Op::Select, [&is_largest, &Term::constant(0.0, dtype), &weights]), Reduction::Sum)?;
        let ties = apply(Op::Sub, [&reduce(&is_largest.cast(dtype), Reduction::Sum)?, &Term::constant(1.0, dtype)]);
        let logarithm = apply(Op::Ln1p, [&apply(Op::Add, [&smaller, &ties])]);
        if self == Exponential::LogSumExp {
            return Ok(apply(Op::Add, [&largest, &logarithm]));
        }
        // An infinite element leaves its whole line undefined.
        let logarithm = apply(Op::Add, [&logarithm, &apply(Op::Sub, [&largest, &largest])]);
        Ok(apply(Op::Sub, [&shifted, &keep(logarithm)?]))
    }
}

fn gradient_formula(y: &Term, upstream: &Term, axes: AxisSet) -> Result<Term> {
    let times = |term: &Term, factor| Ok(apply(Op::Mul, [term, &Term::constant(factor, term.dtype()?)]));
    let lowered = times(upstream, HEADROOM.recip())?;
    let expected = apply(Op::Mul, [y, &lowered]).reduced(Reduction::Sum, axes)?;
    times(y, HEADROOM).map(|y| apply(Op::Mul, [&y, &apply(Op::Sub, [&lowered, &expected])]))
}

/// Of lines that are multiplied by `scale`, a power of two. The mean is `pivot + offset`: rounded to one number, it
/// would blur data far from zero.
struct Moments {
    scale: Term,
    pivot: Term,
    offset: Term,
    /// In `f64`.
    variance: Term,
}

impl Moments {
    /// The scale for lines whose largest magnitudes are `size`.
    fn scale_for(size: &Term, epsilon: f64) -> Result<Term> {
        let dtype = size.dtype()?;
        // The exponents are those for `f32`.
        let power = |exponent: i32| libm::ldexp(1.0, exponent * if dtype == DType::F64 { 8 } else { 1 });
        let number = |value: f64| Term::constant(value, dtype);
        // The scale must not make epsilon overflow.
        let size = apply(Op::Maximum, [size, &number(epsilon.sqrt() * power(-32))]);
        // Any size comes to between 2^-24 and 2^56, where even the squares of its last bits are in range.
        Ok([(56, 0), (-24, 76), (-100, 126)].into_iter().fold(number(power(-76)), |other, (below, scale)| {
            apply(Op::Select, [&apply(Op::Less, [&size, &number(power(below))]), &number(power(scale)), &other])
        }))
    }

    /// By several plain reductions, for lines that stay in registers.
    fn lazy(x: &Term, axes: AxisSet, epsilon: f64) -> Result<Moments> {
        let reduce = |term: &Term, reduction| term.clone().reduced(reduction, axes);
        let (largest, smallest) = (reduce(x, Reduction::Max)?, reduce(x, Reduction::Min)?);
        let scale = Moments::scale_for(&apply(Op::Maximum, [&largest, &apply(Op::Neg, [&smallest])]), epsilon)?;
        let scaled = apply(Op::Mul, [x, &scale]);
        let mean_from = |origin: &Term| reduce(&apply(Op::Sub, [&scaled, origin]), Reduction::Mean);
        // Measured from one of the elements, the pivot of data far from zero is the float nearest to the mean.
        let origin = apply(Op::Mul, [&largest, &scale]);
        let pivot = apply(Op::Add, [&origin, &mean_from(&origin)?]);
        let offset = mean_from(&pivot)?;
        let centred = apply(Op::Sub, [&apply(Op::Sub, [&scaled, &pivot]), &offset]);
        let variance = reduce(&apply(Op::Square, [&centred]), Reduction::Mean)?.cast(DType::F64);
        Ok(Moments { scale, pivot, offset, variance })
    }

    /// The same as if the mean were zero.
    #[cfg(feature = "nn")]
    fn about_zero(x: &Term, axes: AxisSet, epsilon: f64) -> Result<Moments> {
        let scale = Moments::scale_for(&apply(Op::Abs, [x]).reduced(Reduction::Max, axes)?, epsilon)?;
        let variance = apply(Op::Square, [&(x * &scale)]).reduced(Reduction::Mean, axes)?.cast(DType::F64);
        let zero = Term::constant(0.0, x.dtype()?);
        Ok(Moments { scale, pivot: zero.clone(), offset: zero, variance })
    }

    /// `(x - mean) / sqrt(variance + epsilon)`. `keep` may store each line's factor.
    fn standardize(&self, x: &Term, epsilon: f64, keep: &dyn Fn(Term) -> Result<Term>) -> Result<Term> {
        let (Moments { scale, pivot, offset, variance }, dtype) = (self, x.dtype()?);
        let padding = apply(Op::Mul, [&scale.clone().cast(DType::F64), &Term::constant(epsilon.sqrt(), DType::F64)]);
        let padded = apply(Op::MulAdd, [&padding, &padding, variance]);
        let mut factor = apply(Op::Rsqrt, [&padded]).cast(dtype);
        // Where the padding's square overflows, the variance is nothing beside it. Only an `f64` can hold that factor.
        if dtype == DType::F64 {
            let overflows = apply(Op::Less, [&Term::constant(libm::ldexp(1.0, 511), dtype), &padding]);
            factor = apply(Op::Select, [&overflows, &apply(Op::Recip, [&padding]), &factor]);
        }
        if epsilon > 0.0 {
            // A constant line's epsilon may have vanished, and its zeros must not meet an infinity.
            let largest = if dtype == DType::F64 { f64::MAX } else { f32::MAX.into() };
            factor = apply(Op::Minimum, [&factor, &Term::constant(largest, dtype)]);
        }
        let shifted = apply(Op::Sub, [&apply(Op::Mul, [x, scale]), pivot]);
        Ok(apply(Op::Mul, [&apply(Op::Sub, [&shifted, offset]), &keep(factor)?]))
    }
}

fn apply<const N: usize>(op: Op, operands: [&Term; N]) -> Term {
    Term::apply(op, operands.map(Term::clone))
}

/// In the type that arithmetic is done in, so that the result is rounded once.
fn wide(term: &Term) -> Result<Term> {
    Ok(term.clone().cast(term.dtype()?.wide()))
}

pub(super) fn float_type(what: &str, term: &Term) -> Result<DType> {
    let dtype = term.dtype()?;
    ensure!(dtype.is_float(), DType, "{what} has no meaning for {dtype}");
    Ok(dtype)
}

fn fastest(layout: &Layout) -> Option<usize> {
    let long = (0..layout.rank()).filter(|&axis| layout.shape()[axis] > 1);
    long.min_by_key(|&axis| layout.strides()[axis].unsigned_abs())
}

/// One call of a normalisation. Its operands have the output's shape and type.
struct Normalizing<'a> {
    what: &'a str,
    runner: &'a dyn Runner,
    axis: usize,
    output: RawArray,
}

/// Gives a formula's results, in the wide type, from its operands.
type Formula<'a, const N: usize> = &'a dyn Fn(&[Term; N]) -> Result<Term>;

impl<'a> Normalizing<'a> {
    fn new(what: &'a str, runner: &'a dyn Runner, input: &Term, axis: usize) -> Result<Self> {
        let dtype = float_type(what, input)?;
        check_axis(what, input.shape()?, axis)?;
        Ok(Normalizing { what, runner, axis, output: runner.array(input.shape()?, dtype)? })
    }

    fn axes(&self) -> AxisSet {
        AxisSet(1 << self.axis)
    }

    /// An operand's values, in the output's shape.
    fn array(&self, term: &Term) -> Result<RawArray> {
        check_type(self.what, term.dtype()?, self.output.dtype)?;
        term.to_array(self.what, self.runner)?.broadcast(self.output.shape())
    }

    fn stored(&self, term: Term) -> Result<Term> {
        Ok(Term::array(&term.evaluate(self.what, self.runner)?))
    }

    /// The fastest axis of a term that is an array of the output's size.
    fn grain(&self, term: &Term) -> Option<usize> {
        let Term::Array(_) = term else { return None };
        let layout = term.to_array(self.what, self.runner).ok()?.layout;
        fastest(&layout).filter(|_| layout.without_repeats().shape() == self.output.shape())
    }

    /// A GPU reads two large arrays in one order. Where theirs differ, one that does not lie like the output is copied.
    fn in_one_order(&self, terms: [&Term; 2]) -> Result<[Term; 2]> {
        let is_large = self.runner.card().is_some() && self.output.layout.len() >= WORTH_A_LAUNCH;
        let differ = matches!(terms.map(|term| self.grain(term)), [Some(first), Some(second)] if first != second);
        let [first, second] =
            terms.map(|term| match is_large && differ && self.grain(term) != fastest(&self.output.layout) {
                true => self.stored(term.clone()),
                false => Ok(term.clone()),
            });
        Ok([first?, second?])
    }

    /// Only an expression that has the output's size stays one, and only where it can be fused.
    fn operand(&self, term: &Term) -> Result<Term> {
        check_type(self.what, term.dtype()?, self.output.dtype)?;
        let fuses = self.runner.card().is_some_and(|card| card.fuses) && !self.output.layout.is_empty();
        match term {
            Term::Node(_) if fuses && term.shape()? == self.output.shape() => {
                without_stages(self.what, self.runner, term)
            }
            _ => Ok(Term::array(&self.array(term)?)),
        }
    }

    fn job<'b>(&'b self, terms: impl IntoIterator<Item = &'b Term>) -> Result<Job<'b>> {
        let mut job = Job::new(self.output.shape());
        job.lower(self.what, self.runner, terms).map(|()| job)
    }

    /// Whether reading an expression's arrays a second time is quicker than writing and reading its values.
    fn is_worth_recomputing(&self, term: &Term) -> Result<bool> {
        let job = self.job([term])?;
        let bytes: usize =
            job.arrays.iter().map(|array| array.layout.without_repeats().len() * array.dtype.size()).sum();
        let is_light = job.steps.len() <= MAX_RECOMPUTED_STEPS
            && job.steps.iter().all(|step| step.function.costs_at_most(Cost::Medium));
        let is_long = self.output.shape()[self.axis] >= MIN_RECOMPUTED_LINE;
        Ok(is_light && is_long && job.fits_one_kernel() && (1..2 * self.output.bytes()).contains(&bytes))
    }

    /// `prebuilt` describes the work on the operands' arrays. The formulas are for one pass, if that may be
    /// tried, and for several.
    fn run<const N: usize>(
        &self,
        terms: [&Term; N],
        prebuilt: &dyn Fn(&[RawArray]) -> Normalization,
        in_registers: Option<Formula<N>>,
        in_passes: Formula<N>,
    ) -> Result<RawArray> {
        for piece in self.pieces(&terms) {
            let (output, mut operands) = match piece {
                Some((axis, range)) => {
                    let part = |term: &Term| {
                        Layout::row_major(term.shape()?)?.broadcast(self.output.shape())?;
                        term.narrowed(self.output.layout.rank() - axis, range.clone().into())
                    };
                    (self.output.narrowed(axis, range.clone())?, terms.map(|term| part(term).into()))
                }
                None => (self.output.clone(), terms.map(Term::clone)),
            };
            let call = Normalizing { output, ..*self };
            for operand in &mut operands {
                *operand = call.operand(operand)?;
            }
            if !call.output.layout.is_empty() {
                call.compute(operands, prebuilt, in_registers, in_passes)?;
            }
        }
        Ok(self.output.clone())
    }

    /// An axis with a range of it for each piece, or just `None` for the whole.
    fn pieces(&self, terms: &[&Term]) -> Vec<Option<(usize, Range<usize>)>> {
        let (layout, are_cut_freely) = (&self.output.layout, terms.iter().all(|term| term.takes_any_view()));
        let outermost = (0..layout.rank()).find(|&axis| axis != self.axis && layout.shape()[axis] > 1);
        let is_cut = self.runner.card().is_none() && layout.len() > CPU_PIECE && are_cut_freely;
        let Some(axis) = outermost.filter(|_| is_cut) else { return vec![None] };
        let (len, stride) = (layout.shape()[axis], layout.strides()[axis].unsigned_abs());
        let step = (CPU_PIECE / (layout.len() / len)).max(MIN_CPU_RUN.div_ceil(stride));
        (0..len).step_by(step).map(|start| Some((axis, start..len.min(start + step)))).collect()
    }

    fn compute<const N: usize>(
        &self,
        mut operands: [Term; N],
        prebuilt: &dyn Fn(&[RawArray]) -> Normalization,
        in_registers: Option<Formula<N>>,
        in_passes: Formula<N>,
    ) -> Result<()> {
        let Normalizing { what, runner, axis, ref output } = *self;
        let is_array = |term: &Term| matches!(term, Term::Array(_));
        let in_one_kernel = |operands: &[Term; N]| match in_registers.filter(|_| runner.card().is_some()) {
            Some(formula) => {
                in_one_pass(runner, &self.job([&formula(operands)?.cast(output.dtype)])?, from_ref(output))
            }
            None => Ok(false),
        };
        let (mut to_reorder, mut are_few) = (None, false);
        if operands.iter().all(is_array) {
            let mut arrays = operands.iter().map(|operand| self.array(operand)).collect::<Result<Vec<_>>>()?;
            let task = Normalize { how: &prebuilt(&arrays), input: &arrays[0], axis, dense: output };
            if task.suits(runner.card()) {
                let is_done = task.wastes_lanes(runner.card()) && in_one_kernel(&operands)?;
                return if is_done { Ok(()) } else { runner.apply(&task) };
            }
            are_few = task.leaves_idle(runner.card());
            let lies_across = |&number: &usize| {
                self.grain(&operands[number]).is_some_and(|grain| Some(grain) != fastest(&output.layout))
            };
            if runner.card().is_some()
                && let [number] = (0..N).filter(lies_across).collect::<Vec<_>>()[..]
            {
                // A copy would lie as the output does.
                arrays[number] = output.clone();
                let task = Normalize { how: &prebuilt(&arrays), input: &arrays[0], axis, dense: output };
                to_reorder = (output.shape()[axis] <= MAX_SHORT_LINE || task.suits(runner.card())).then_some(number);
            }
        }
        if !are_few && in_one_kernel(&operands)? {
            return Ok(());
        }
        for number in 0..N {
            let is_costly = !is_array(&operands[number]) && !self.is_worth_recomputing(&operands[number])?;
            if is_costly || to_reorder == Some(number) {
                operands[number] = self.stored(operands[number].clone())?;
                return self.compute(operands, prebuilt, in_registers, in_passes);
            }
        }
        assign(what, runner, from_ref(output), &[in_passes(&operands)?.cast(output.dtype)])
    }

    fn reduce(&self, statistic: Statistic, x: &Term, shape: &[usize], dtype: DType) -> Result<RawArray> {
        let dense = self.runner.array(shape, dtype)?;
        self.runner.apply(&Reduce { statistic, job: &self.job([x])?, axes: self.axes(), dense: &dense }).map(|()| dense)
    }

    /// A GPU finds a line's largest element and the sum of its weights in one pass.
    fn softmax_in_two_passes(&self, x: &Term, takes_logarithm: bool) -> Result<Term> {
        let Normalizing { runner, axis, ref output, .. } = *self;
        let shape = self.axes().complement().mask(output.shape());
        let pairs = self.reduce(Statistic::SoftmaxLine { takes_logarithm }, x, &shape, output.dtype.pair())?;
        let count = pairs.layout.len();
        let mut parts = RawArray { dtype: pairs.dtype.real(), ..pairs.viewed(Layout::new(&[2, count], &[1, 2], 0)?) };
        if output.layout.strides()[axis] >= MIN_ABREAST && output.layout.len() >= WORTH_A_COPY {
            parts = runner.contiguous(&parts)?;
        }
        let part = |part: usize| {
            let (first, step) = (part * parts.layout.strides()[0].unsigned_abs(), parts.layout.strides()[1]);
            let strides: Vec<_> = pairs.layout.strides().iter().map(|stride| stride * step).collect();
            Layout::new(&shape, &strides, first).map(|layout| Term::array(&parts.viewed(layout)))
        };
        let (shifted, total) = (apply(Op::Sub, [&wide(x)?, &part(0)?]), part(1)?);
        Ok(match takes_logarithm {
            true => apply(Op::Sub, [&shifted, &total]),
            false => apply(Op::Mul, [&apply(Op::Exp, [&shifted]), &total]),
        })
    }

    /// In one pass of a GPU, along the last axis.
    fn moments(&self, x: &Term) -> Result<Moments> {
        let (axis, shape) = (self.axis, self.output.shape());
        let all =
            self.reduce(Statistic::Moments, x, &[&shape[..axis], &[MOMENTS]].concat(), self.output.dtype.wide())?;
        let field = |place: usize| all.narrowed(axis, place..place + 1).map(|field| Term::array(&field));
        let variance = apply(Op::Div, [&field(3)?.cast(DType::F64), &Term::constant(shape[axis] as f64, DType::F64)]);
        Ok(Moments { scale: field(0)?, pivot: field(1)?, offset: field(2)?, variance })
    }
}

pub fn softmax(what: &str, runner: &dyn Runner, term: &Term, axis: usize, takes_logarithm: bool) -> Result<RawArray> {
    cache::make(runner, Call::Softmax { axis, takes_logarithm }, &[term], |runner, terms| {
        let call = Normalizing::new(what, runner, terms[0], axis)?;
        let kind = if takes_logarithm { Exponential::LogSoftmax } else { Exponential::Softmax };
        let in_passes = |[x]: &[Term; 1]| match runner.card() {
            Some(_) => call.softmax_in_two_passes(x, takes_logarithm),
            // To the CPU an exponential costs more than a pass over memory.
            None => kind.formula(&wide(x)?, call.axes(), &|term| call.stored(term)),
        };
        let in_registers = |[x]: &[Term; 1]| kind.formula(&wide(x)?, call.axes(), &Ok);
        call.run([terms[0]], &|_| Normalization::Softmax { takes_logarithm }, Some(&in_registers), &in_passes)
    })
}

/// The terms are a softmax's output and the upstream gradient.
pub fn softmax_grad(runner: &dyn Runner, terms: [&Term; 2], axis: usize) -> Result<RawArray> {
    cache::make(runner, Call::SoftmaxGrad { axis }, &terms, |runner, terms| {
        let call = Normalizing::new("softmax_grad", runner, terms[0], axis)?;
        let formula = |[y, upstream]: &[Term; 2]| gradient_formula(&wide(y)?, &wide(upstream)?, call.axes());
        let prebuilt = |arrays: &[RawArray]| Normalization::Gradient { upstream: arrays[1].clone() };
        let [y, upstream] = call.in_one_order([terms[0], terms[1]])?;
        call.run([&y, &upstream], &prebuilt, Some(&formula), &formula)
    })
}

/// The terms are the input, the gain and the bias.
pub fn layer_norm(runner: &dyn Runner, terms: [&Term; 3], epsilon: f64) -> Result<RawArray> {
    ensure!(epsilon >= 0.0, Argument, "layer_norm: epsilon is {epsilon}");
    cache::make(runner, Call::LayerNorm { epsilon_bits: epsilon.to_bits() }, &terms, |runner, terms| {
        let call = Normalizing::new("layer_norm", runner, terms[0], terms[0].shape()?.len().saturating_sub(1))?;
        let formula = |[x, gain, bias]: &[Term; 3], moments: Moments, keep: &dyn Fn(Term) -> Result<Term>| {
            Ok(apply(Op::MulAdd, [&moments.standardize(&wide(x)?, epsilon, keep)?, &wide(gain)?, &wide(bias)?]))
        };
        let in_registers =
            |terms: &[Term; 3]| formula(terms, Moments::lazy(&wide(&terms[0])?, call.axes(), epsilon)?, &Ok);
        let is_small = runner.card().is_some_and(|card| card.fuses) && call.output.layout.len() < WORTH_A_LAUNCH;
        let keep = |factor| if is_small { Ok(factor) } else { call.stored(factor) };
        let in_passes = |terms: &[Term; 3]| formula(terms, call.moments(&terms[0])?, &keep);
        let prebuilt =
            |arrays: &[RawArray]| Normalization::Layer { gain: arrays[1].clone(), bias: arrays[2].clone(), epsilon };
        let is_short = call.output.shape()[call.axis] <= MAX_LAZY_MOMENTS;
        call.run([terms[0], terms[1], terms[2]], &prebuilt, is_short.then_some(&in_registers), &in_passes)
    })
}

/// `x / sqrt(mean(x²) + epsilon) * gain` along the last axis, as a part of an expression.
#[cfg(feature = "nn")]
pub fn rms_norm(x: &Term, gain: &Term, epsilon: f64) -> Result<Term> {
    let (what, shape, gains) = ("rms_norm", x.shape()?, gain.shape()?);
    let (dtype, axis) = (float_type(what, x)?, shape.len().saturating_sub(1));
    check_type(what, gain.dtype()?, dtype)?;
    ensure!(epsilon >= 0.0, Argument, "{what}: epsilon is {epsilon}");
    let fits = Layout::row_major(gains)?.broadcast(shape).is_ok();
    ensure!(fits, Shape, "{what}: a gain of shape {gains:?} does not broadcast to {shape:?}");
    if check_axis(what, shape, axis)? == 0 {
        return Ok(x.clone());
    }
    let x = wide(x)?;
    let normalized = Moments::about_zero(&x, AxisSet(1 << axis), epsilon)?.standardize(&x, epsilon, &Ok)?;
    Ok((normalized * wide(gain)?).cast(dtype))
}

/// `(x - mean) / sqrt(variance + epsilon) * gain + bias`, as a part of an expression. `channels` has those four vectors,
/// which lie along axis 1.
#[cfg(feature = "nn")]
pub fn batch_norm(x: &Term, channels: [&Term; 4], epsilon: f64) -> Result<Term> {
    let (what, shape) = ("batch_norm", x.shape()?);
    let (dtype, count) = (float_type(what, x)?, check_axis(what, shape, 1)?);
    ensure!(epsilon >= 0.0, Argument, "{what}: epsilon is {epsilon}");
    let [mean, variance, gain, bias] = channels.map(|term| {
        let own = term.shape()?;
        check_type(what, term.dtype()?, dtype)?;
        ensure!(own.is_empty() || own == [count], Shape, "{what}: shape {own:?} does not fit {count} channels");
        (2..shape.len()).try_fold(wide(term)?, |term, _| term.with_new_axis(own.len()))
    });
    let deviation = apply(Op::Sqrt, [&(variance? + Term::constant(epsilon, dtype.wide()))]);
    Ok(apply(Op::MulAdd, [&(wide(x)? - mean?), &(gain? / deviation), &bias?]).cast(dtype))
}
