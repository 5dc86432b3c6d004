//! Finds the steps around a matrix product that it can take as its epilogue: host scalars that multiply an operand or
//! the result, then up to two addends, then an activation. A term is taken whole or not at all: a map that followed would do
//! those steps for nothing.

use smallvec::SmallVec;

use super::Term;
use super::graph::count;
use super::product::{multiply, multiply_by_reducing};
use super::term::{Kind, Node};
use crate::primitives::Runner;
use crate::primitives::kernels::matmul::MAX_ADDENDS;
use crate::primitives::matmul::{Activation, Addend, DeviceFactor, Epilogue, moderate_limit};
use crate::runtime::RawArray;
use crate::{Complex, DType, Op, Precision, Result, Scalar};

/// The scalars that may be multiplied into one factor.
const MAX_SCALARS: usize = 4;

/// All that matching looks at in a scalar, and so a part of a cached plan's key.
#[derive(Clone, Copy, PartialEq)]
pub enum Magnitude {
    /// Never folded: BLAS would skip the product, and lose its NaNs.
    Zero,
    NegativeZero,
    /// `MAX_SCALARS` of these have a product that is a normal number. All integers count.
    Moderate,
    /// It may be there to keep the sums in range, so it stays where it is written.
    Extreme,
}

impl Magnitude {
    pub fn of(scalar: Scalar) -> Magnitude {
        let (value, dtype) = (scalar.to::<Complex<f64>>(), scalar.dtype());
        let limit = moderate_limit(dtype);
        match value.l1_norm() {
            _ if !dtype.is_inexact() => Magnitude::Moderate,
            0.0 if value.re.is_sign_negative() => Magnitude::NegativeZero,
            0.0 => Magnitude::Zero,
            size if (1.0 / limit..=limit).contains(&size) => Magnitude::Moderate,
            _ => Magnitude::Extreme,
        }
    }
}

/// What a factor multiplies, which decides the steps that fold into it without changing more than the rounding.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Operand,
    Sums,
    Addend,
}

/// A product of host scalars.
#[derive(Clone, Default)]
struct Factor {
    is_negated: bool,
    multipliers: SmallVec<[Scalar; 2]>,
    divisors: SmallVec<[Scalar; 1]>,
}

impl Factor {
    fn scalars(&self) -> impl Iterator<Item = Scalar> {
        self.multipliers.iter().chain(&self.divisors).copied()
    }

    /// `None` if the term is no scalar, or one that does not fold. An extreme one would also scale a product's partial
    /// sums, so only an addend may have it, and alone.
    fn admit(&self, term: &Term, role: Role) -> Option<Scalar> {
        let (&Term::Scalar(scalar), count) = (term, self.scalars().count()) else { return None };
        let are_moderate = self.scalars().chain([scalar]).all(|scalar| Magnitude::of(scalar) == Magnitude::Moderate);
        let is_alone = role == Role::Addend && count == 0 && Magnitude::of(scalar) == Magnitude::Extreme;
        (are_moderate && count < MAX_SCALARS || is_alone).then_some(scalar)
    }

    /// In the type that sums of `dtype` are kept in; `None` for one.
    fn value(&self, runner: &dyn Runner, dtype: DType) -> Option<Scalar> {
        let (sign, multipliers, dtype) = (if self.is_negated { -1 } else { 1 }, self.multipliers.len(), dtype.wide());
        match (self.is_negated, &self.multipliers[..], &self.divisors[..]) {
            (false, [], []) => return None,
            (false, &[alone], []) => return Some(alone),
            _ => {}
        }
        let product = move |scalars: &[Scalar]| {
            let (above, below) = scalars.split_at(multipliers);
            let real = |scalars: &[Scalar]| scalars.iter().map(|scalar| scalar.to::<f64>()).product::<f64>();
            let value: Scalar = match dtype {
                _ if dtype.is_integer() => above.iter().map(|scalar| scalar.to()).fold(sign, i64::wrapping_mul).into(),
                _ if dtype.is_float() => (sign as f64 * real(above) / real(below)).into(),
                _ => above.iter().map(|scalar| scalar.to::<Complex<f64>>()).product::<Complex<f64>>().into(),
            };
            value.cast(dtype)
        };
        Some(runner.derived_scalar(self.scalars().collect(), Box::new(product)))
    }
}

/// A term times a factor.
#[derive(Clone)]
struct Scaled<'a> {
    term: &'a Term,
    factor: Factor,
}

/// A complex product by −1 would make NaN of an infinity.
fn has_plain_signs(dtype: DType) -> bool {
    !dtype.is_complex()
}

impl<'a> Scaled<'a> {
    fn negated(mut self) -> Self {
        self.factor.is_negated ^= true;
        self
    }

    /// One of two terms times the other, if that folds.
    fn of_pair(mut factor: Factor, [x, y]: [&'a Term; 2], role: Role) -> Option<Self> {
        let order = |(scalar, term)| Some((factor.admit(scalar, role)?, term));
        let (scalar, term) = [(x, y), (y, x)].into_iter().find_map(order)?;
        factor.multipliers.push(scalar);
        Some(Scaled { term, factor })
    }

    /// With one more of the term's steps in the factor.
    fn peeled_once(&self, role: Role) -> Option<Self> {
        let mut factor = self.factor.clone();
        let dtype = self.term.dtype().ok()?;
        match self.term.as_operation()? {
            (Op::Neg, [term]) if has_plain_signs(dtype) => Some(Scaled { term, factor }.negated()),
            (Op::Mul, [x, y]) => Scaled::of_pair(factor, [x, y], role),
            // A rounded reciprocal would spoil an exact quotient, unless the result is rounded further anyway.
            (Op::Div, [term, divisor]) if dtype.is_float() && (role == Role::Operand || dtype.wide() != dtype) => {
                factor.divisors.push(factor.admit(divisor, Role::Sums)?);
                Some(Scaled { term, factor })
            }
            _ => None,
        }
    }

    /// With all the steps that fold, of those that `may_take` allows.
    fn peeled(mut self, role: Role, may_take: &dyn Fn(&Term) -> bool) -> Self {
        while let Some(next) = self.peeled_once(role).filter(|_| may_take(self.term)) {
            self = next;
        }
        self
    }
}

/// A product's operand as an array times, or over, a number on the device.
struct OnDevice<'a> {
    side: usize,
    array: Scaled<'a>,
    number: &'a Term,
    divides: bool,
}

impl<'a> OnDevice<'a> {
    /// The host's scalars may be inside that step or around it.
    fn of(side: usize, operand: Scaled<'a>) -> Option<Self> {
        let Scaled { term, factor } = operand.peeled(Role::Operand, &|_| true);
        let is_number = |term: &Term| match term {
            Term::Array(leaf) => leaf.array.layout.without_repeats().len() == 1,
            _ => term.as_node().is_some_and(|node| count(&node.shape) == 1),
        };
        let (rest, number, divides) = match term.as_operation()? {
            (Op::Mul, [x, y]) if is_number(x) => (y, x, false),
            (Op::Mul, [x, y]) if is_number(y) => (x, y, false),
            (Op::Div, [x, y]) if is_number(y) && term.dtype().ok()?.is_float() => (x, y, true),
            _ => return None,
        };
        let array = Scaled { term: rest, factor }.peeled(Role::Operand, &|_| true);
        let is_whole = matches!(array.term, Term::Array(_)) && array.term.shape().ok()? == term.shape().ok()?;
        (is_whole && array.factor.scalars().count() < MAX_SCALARS).then_some(OnDevice { side, array, number, divides })
    }

    fn factor(&self, what: &str, runner: &dyn Runner) -> Result<DeviceFactor> {
        let number = self.number.to_array(what, runner)?;
        let value = number.viewed(number.layout.without_repeats().reshape(&[])?);
        Ok(DeviceFactor { value, divides: self.divides, side: self.side })
    }
}

/// A term as a product and its epilogue.
pub(super) struct Fused<'a> {
    pub product: &'a Term,
    precision: Precision,
    alpha: Factor,
    addends: Vec<Scaled<'a>>,
    activation: Activation,
}

impl<'a> Fused<'a> {
    /// `is_used_once` tells the nodes below the root that nothing else needs.
    pub fn of(root: &'a Term, is_used_once: &dyn Fn(&Term) -> bool) -> Option<Self> {
        let may_take = |term: &Term| std::ptr::eq(term, root) || is_used_once(term);
        let is_zero = |term: &Term| matches!(*term, Term::Scalar(value) if Magnitude::of(value) == Magnitude::Zero);
        let (activation, sum) = match root.as_operation() {
            Some((Op::Relu, [sum])) => (Activation::Relu, sum),
            Some((Op::Maximum, [sum, zero] | [zero, sum])) if is_zero(zero) => (Activation::Relu, sum),
            Some((Op::GeluTanh, [sum])) if sum.dtype().ok()?.size() == 2 => (Activation::GeluTanh, sum),
            _ => (Activation::None, root),
        };
        let sum = Scaled { term: sum, factor: Factor::default() };
        let fused = Fused { activation, ..Fused::of_sum(sum, MAX_ADDENDS, &may_take)? };
        // Sums of nothing are just zeros.
        let has_depth = fused.node().operands[0].shape().ok()?.last() != Some(&0);
        (fused.product.shape().ok()? == root.shape().ok()? && has_depth).then_some(fused)
    }

    /// Of at most `room` additions.
    fn of_sum(sum: Scaled<'a>, room: usize, may_take: &dyn Fn(&Term) -> bool) -> Option<Self> {
        let Scaled { term, factor } = sum.peeled(Role::Sums, may_take);
        if let Kind::Product(precision) = term.as_node().filter(|_| may_take(term))?.kind {
            return Some(Fused {
                product: term,
                precision,
                alpha: factor,
                addends: Vec::new(),
                activation: Activation::None,
            });
        }
        // Only a sign passes into a sum, as scaled parts might overflow where their sum does not.
        let signed = |term| Scaled { term, factor: factor.clone() };
        let [x, y] = match term.as_operation().filter(|_| room > 0 && factor.scalars().count() == 0)? {
            (Op::Add, [x, y]) => [signed(x), signed(y)],
            (Op::Sub, [x, y]) if term.dtype().is_ok_and(has_plain_signs) => [signed(x), signed(y).negated()],
            (Op::MulAdd, [x, y, z]) => [Scaled::of_pair(factor.clone(), [x, y], Role::Sums)?, signed(z)],
            _ => return None,
        };
        [(x.clone(), y.clone()), (y, x)].into_iter().find_map(|(rest, addend)| {
            let mut fused = Fused::of_sum(rest, room - 1, may_take)?;
            let addend = addend.peeled(Role::Addend, may_take);
            // A map in place computes this without storing it.
            let is_own_step = addend.term.as_node().is_some_and(|node| !node.kind.is_stage()) && may_take(addend.term);
            (!is_own_step || addend.term.shape().ok()? != fused.product.shape().ok()?).then_some(())?;
            fused.addends.push(addend);
            Some(fused)
        })
    }

    fn node(&self) -> &'a Node {
        self.product.as_node().expect("a product is a node")
    }

    /// Of the larger operand, if both have one. A matrix that meets a vector takes its steps as it is read anyway.
    fn on_device(&self, operands: [&'a Term; 2]) -> Option<OnDevice<'a>> {
        let of_side = |side: usize| OnDevice::of(side, Scaled { term: operands[side], factor: self.alpha.clone() });
        let largest = (0..2).filter_map(of_side).max_by_key(|it| it.array.term.shape().map_or(0, count));
        largest.filter(|_| !(0..2).any(|side| self.node().reads_once(side)))
    }

    /// `c` has the product's shape, and may overlap anything.
    pub fn store(mut self, what: &str, runner: &dyn Runner, c: &RawArray) -> Result<()> {
        let node = self.node();
        let mut operands = [0, 1].map(|side| {
            let term = &node.operands[side];
            // Other steps are computed anyway, and the scalars then stay with them.
            let peeled = Scaled { term, factor: self.alpha.clone() }.peeled(Role::Operand, &|_| true);
            if !matches!(peeled.term, Term::Array(_)) {
                return term;
            }
            self.alpha = peeled.factor;
            peeled.term
        });
        let addend = |Scaled { term, factor }: &Scaled| {
            let array = term.to_array(what, runner)?.broadcast(c.shape())?;
            Ok(Addend { factor: factor.value(runner, c.dtype), array })
        };
        let addends: Vec<_> = self.addends.iter().map(addend).collect::<Result<_>>()?;
        let are_plain = addends.iter().all(|addend| addend.factor.is_none() && !addend.is_in(c));
        // The kernel for an extreme factor has no gelu.
        let on_device = self.on_device(operands).filter(|_| are_plain && self.activation != Activation::GeluTanh);
        if let Some(OnDevice { side, array, .. }) = &on_device {
            (operands[*side], self.alpha) = (array.term, array.factor.clone());
        }
        let epilogue = Epilogue {
            alpha: self.alpha.value(runner, c.dtype),
            on_device: None,
            addends,
            activation: self.activation,
        };
        let is_streamed = |side: usize| {
            operands[side].as_node().is_some() && operands[side].takes_any_view() && node.reads_once(side)
        };
        let narrow = match operands.map(Term::before_widening) {
            [Some(a), Some(b)] if a.dtype()? == b.dtype()? && self.precision != Precision::Plain => Some([a, b]),
            _ => None,
        };
        // The products' kernels read arrays of halves as they are, and sooner.
        let are_arrays = narrow.is_some_and(|both| both.iter().all(|term| matches!(term, Term::Array(_))));
        if (0..2).any(is_streamed) && !(are_arrays && c.dtype.is_float()) {
            return multiply_by_reducing(what, runner, operands, epilogue, c);
        }
        let operands = narrow.unwrap_or(operands);
        let arrays = [operands[0].to_array(what, runner)?, operands[1].to_array(what, runner)?];
        let factor = on_device.map(|it| it.factor(what, runner)).transpose()?;
        multiply(runner, arrays, factor, epilogue, c, self.precision)
    }
}
