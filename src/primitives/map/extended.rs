//! Floats with more digits or more range than `f64`; the counterpart of `cuda/extended.cuh`.

use std::ops::{Add, Div, Mul, Neg};

pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The arithmetic that all of these numbers have.
pub trait Ring: Copy + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {}

impl<N: Copy + Add<Output = N> + Mul<Output = N> + Neg<Output = N>> Ring for N {}

/// The unevaluated sum of two floats, which has twice their digits. `high` is the sum, rounded.
#[derive(Clone, Copy)]
pub struct DoubleWord<R = f64> {
    pub high: R,
    pub low: R,
}

/// Knuth's TwoSum.
#[inline(always)]
pub fn exact_sum<R: num_traits::Float>(a: R, b: R) -> DoubleWord<R> {
    let (high, from_b) = (a + b, (a + b) - a);
    DoubleWord { high, low: (a - (high - from_b)) + (b - from_b) }
}

#[inline(always)]
pub fn exact_product(a: f64, b: f64) -> DoubleWord {
    DoubleWord { high: a * b, low: a.mul_add(b, -(a * b)) }
}

/// Dekker's FastTwoSum, for a `small` that is no larger than `large`.
#[inline(always)]
fn renormalized(large: f64, small: f64) -> DoubleWord {
    DoubleWord { high: large + small, low: small - ((large + small) - large) }
}

impl From<f64> for DoubleWord {
    fn from(high: f64) -> Self {
        DoubleWord { high, low: 0.0 }
    }
}

impl Neg for DoubleWord {
    type Output = Self;

    fn neg(self) -> Self {
        DoubleWord { high: -self.high, low: -self.low }
    }
}

impl Add for DoubleWord {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (highs, lows) = (exact_sum(self.high, other.high), exact_sum(self.low, other.low));
        let sum = renormalized(highs.high, highs.low + lows.high);
        renormalized(sum.high, sum.low + lows.low)
    }
}

/// The product, not yet renormalized.
#[inline(always)]
fn loose_product(a: DoubleWord, b: DoubleWord) -> DoubleWord {
    let DoubleWord { high, low } = exact_product(a.high, b.high);
    DoubleWord { high, low: a.high.mul_add(b.low, a.low.mul_add(b.high, low)) }
}

impl Mul for DoubleWord {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = loose_product(self, other);
        renormalized(product.high, product.low)
    }
}

/// `a * b + c * d` in half the steps, with an error relative to the terms rather than their sum.
#[inline(always)]
pub fn sum_of_products(a: DoubleWord, b: DoubleWord, c: DoubleWord, d: DoubleWord) -> DoubleWord {
    let (first, second) = (loose_product(a, b), loose_product(c, d));
    let sum = exact_sum(first.high, second.high);
    renormalized(sum.high, sum.low + (first.low + second.low))
}

/// Whether a size is so far inside the range that no digit of its double words was lost on the way.
#[inline(always)]
pub fn is_intact(size: f64) -> bool {
    (two_to(-960)..two_to(960)).contains(&size)
}

pub trait Mantissa: Ring {
    fn rounded(self) -> f64;
    /// Times a power of two.
    fn shifted(self, exponent: i64) -> Self;
}

impl Mantissa for f64 {
    fn rounded(self) -> f64 {
        self
    }

    fn shifted(self, exponent: i64) -> f64 {
        const PAST_ANY_RANGE: i64 = 4096;
        libm::scalbn(self, exponent.clamp(-PAST_ANY_RANGE, PAST_ANY_RANGE) as i32)
    }
}

impl Mantissa for DoubleWord {
    fn rounded(self) -> f64 {
        self.high
    }

    fn shifted(self, exponent: i64) -> Self {
        DoubleWord { high: self.high.shifted(exponent), low: self.low.shifted(exponent) }
    }
}

/// A finite float or double word that keeps its exponent apart, so that it rounds as ever but cannot overflow or
/// underflow.
#[derive(Clone, Copy)]
pub struct Unbounded<M = f64> {
    mantissa: M,
    exponent: i64,
}

impl<M: Mantissa> Unbounded<M> {
    pub fn new(x: M, exponent: i64) -> Self {
        // Zero has the least exponent, so that it never sets the scale of a sum.
        if x.rounded() == 0.0 {
            return Unbounded { mantissa: x, exponent: -(1 << 60) };
        }
        let own = i64::from(libm::frexp(x.rounded()).1);
        Unbounded { mantissa: x.shifted(-own), exponent: exponent + own }
    }

    fn mantissa_at(self, exponent: i64) -> M {
        self.mantissa.shifted(self.exponent - exponent)
    }

    pub fn in_one_word(self) -> Unbounded {
        Unbounded { mantissa: self.mantissa.rounded(), exponent: self.exponent }
    }

    pub fn rounded(self) -> f64 {
        self.mantissa_at(0).rounded()
    }
}

impl<M: Mantissa> Neg for Unbounded<M> {
    type Output = Self;

    fn neg(self) -> Self {
        Unbounded { mantissa: -self.mantissa, ..self }
    }
}

impl<M: Mantissa> Add for Unbounded<M> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        Self::new(self.mantissa_at(exponent) + other.mantissa_at(exponent), exponent)
    }
}

impl<M: Mantissa> Mul for Unbounded<M> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}

impl Div for Unbounded {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self::new(self.mantissa / other.mantissa, self.exponent - other.exponent)
    }
}
