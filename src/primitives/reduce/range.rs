//! Keeps intermediate results inside the range of `f64`, by scaling with powers of two, which is exact.

use num_complex::Complex64;

use crate::primitives::cpu::Widest;

/// For an exponent of a normal number.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// No sum of finite numbers overflows once they are multiplied by this.
pub const SHRINK: f64 = power_of_two(-64);

/// A sum of squares below this may have lost terms that matter to underflow.
pub const LEAST_SQUARES: f64 = power_of_two(-900);

/// A sum over a divisor; or, if the sum overflowed on the way, the same from the sum of the shrunk terms.
#[inline(always)]
pub fn quotient(plain: f64, shrunk: impl FnOnce() -> f64, divisor: f64) -> f64 {
    if plain.is_finite() { plain / divisor } else { shrunk() / divisor / SHRINK }
}

/// `f64` and its complex numbers.
pub trait Parts: Widest + crate::Inexact + std::ops::Mul<f64, Output = Self> {
    /// Applies a function to each pair of real parts.
    fn zip_parts(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self;
    /// The magnitude of the larger part; NaN if either is.
    fn size(self) -> f64;
    fn squared_magnitude(self) -> f64;

    fn times_power_of_two(self, exponent: i32) -> Self {
        self.zip_parts(self, |part, _| libm::ldexp(part, exponent))
    }
}

impl Parts for f64 {
    #[inline(always)]
    fn zip_parts(self, other: f64, function: impl Fn(f64, f64) -> f64) -> f64 {
        function(self, other)
    }
    #[inline(always)]
    fn size(self) -> f64 {
        self.abs()
    }
    #[inline(always)]
    fn squared_magnitude(self) -> f64 {
        self * self
    }
}

impl Parts for Complex64 {
    #[inline(always)]
    fn zip_parts(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Complex64::new(function(self.re, other.re), function(self.im, other.im))
    }
    #[inline(always)]
    fn size(self) -> f64 {
        if self.re.abs() > self.im.abs() || self.re.is_nan() { self.re.abs() } else { self.im.abs() }
    }
    #[inline(always)]
    fn squared_magnitude(self) -> f64 {
        self.norm_sqr()
    }
}

/// `fraction * 2^exponent`, for products of any size.
#[derive(Clone, Copy)]
pub struct Unbounded<T> {
    fraction: T,
    exponent: i64,
}

impl<T: Parts> Unbounded<T> {
    pub fn new(value: T) -> Self {
        let exponent = libm::frexp(value.size()).1;
        Unbounded { fraction: value.times_power_of_two(-exponent), exponent: exponent.into() }
    }

    pub fn times(self, other: Self) -> Self {
        let product = Unbounded::new(self.fraction.times(other.fraction));
        Unbounded { exponent: product.exponent + self.exponent + other.exponent, ..product }
    }

    pub fn value(self) -> T {
        self.fraction.times_power_of_two(self.exponent.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }
}
