//! The functions for the `Rare` rows of the operation table. The counterpart of `cuda/rare_functors.cuh`.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, TAU};

use bytemuck::Pod;
use num_complex::Complex64;
use num_traits::{Float, Zero};

use super::complex;
use super::extended::two_to;
use super::functions::maximum;
use super::inverses::{self, over_i, times_i};
use crate::{DType, Element, Op};

pub fn real_unary(op: Op) -> Option<fn(f64) -> f64> {
    Some(match op {
        Op::Asin => f64::asin,
        Op::Acos => f64::acos,
        Op::Atan => f64::atan,
        Op::Sinh => f64::sinh,
        Op::Cosh => f64::cosh,
        // The standard library's formulas for these three lose digits.
        Op::Asinh => libm::asinh,
        Op::Acosh => |x| if x >= 1.0 { libm::acosh(x) } else { f64::NAN },
        Op::Atanh => libm::atanh,
        Op::Exp2 => f64::exp2,
        Op::Log2 => f64::log2,
        Op::Log10 => f64::log10,
        Op::Cbrt => libm::cbrt,
        Op::Rsqrt => |x| x.sqrt().recip(),
        Op::Erfc => libm::erfc,
        Op::Erfinv => erfinv,
        Op::Gamma => libm::tgamma,
        Op::LnGamma => libm::lgamma,
        // Near zero the quotient rounds to 1, and its terms may be subnormal.
        Op::Sinc => |x| if x.abs() < two_to(-30) { 1.0 } else { complex::cis_pi(x).im * FRAC_1_PI / x },
        Op::I0 => i0,
        Op::Silu => silu,
        Op::Softplus => |x| logaddexp(x, 0.0),
        // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel.
        Op::GeluTanh => |x| maximum(x, -40.0) / (1.0 + (-2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)).exp()),
        _ => return None,
    })
}

pub fn complex_unary(op: Op) -> Option<fn(Complex64) -> Complex64> {
    Some(match op {
        Op::Asin => inverses::asin,
        Op::Acos => inverses::acos,
        Op::Atan => |z| over_i(inverses::atanh(times_i(z))),
        Op::Sinh => |z| over_i(complex::sin(times_i(z))),
        Op::Cosh => |z| complex::cos(times_i(z)),
        Op::Asinh => |z| over_i(inverses::asin(times_i(z))),
        Op::Acosh => inverses::acosh,
        Op::Atanh => inverses::atanh,
        Op::Exp2 => |z| complex::exp(z * LN_2),
        Op::Log2 => |z| complex::ln(z) * LOG2_E,
        Op::Log10 => |z| complex::ln(z) * LOG10_E,
        _ => return None,
    })
}

pub fn logaddexp(a: f64, b: f64) -> f64 {
    // Equal infinities have no difference.
    maximum(a, b) + if a == b { LN_2 } else { (-(a - b).abs()).exp().ln_1p() }
}

fn silu(x: f64) -> f64 {
    // The product is still in range where the exponential has underflowed, so that is applied in two steps.
    let root = (-x.abs() / 2.0).exp();
    // Below -2000 the result is zero; clamping keeps an infinity from multiplying that.
    (if x >= 0.0 { x } else { maximum(x, -2000.0) * root * root }) / (1.0 + root * root)
}

/// Winitzki's estimate has three digits, and each of Halley's steps about triples them.
fn erfinv(y: f64) -> f64 {
    const WINITZKI: f64 = 0.147;
    let size = y.abs();
    if size == 1.0 {
        return y * f64::INFINITY;
    }
    let logarithm = ((1.0 - size) * (1.0 + size)).ln().min(0.0);
    let middle = FRAC_2_PI / WINITZKI + logarithm / 2.0;
    let estimate = ((middle * middle - logarithm / WINITZKI).sqrt() - middle).max(0.0).sqrt();
    let refined = (0..3).fold(estimate, |x, _| {
        // Near 1, only the complement has the digits.
        let excess = if size < 0.5 { libm::erf(x) - size } else { (1.0 - size) - libm::erfc(x) };
        let newton = excess / (FRAC_2_SQRT_PI * (-x * x).exp());
        x - newton / (1.0 + x * newton)
    });
    if size < 1.0 { refined.copysign(y) } else { f64::NAN }
}

pub fn i0(x: f64) -> f64 {
    // From here on, the asymptotic series reaches full precision.
    const LARGE: f64 = 20.0;
    const TERMS: u32 = 36;
    let (x, terms) = (x.abs(), (1..=TERMS).rev().map(f64::from));
    if x < LARGE {
        return terms.fold(1.0, |rest, k| (x / (2.0 * k)).powi(2).mul_add(rest, 1.0));
    }
    let series = terms.fold(1.0, |rest, k| 1.0 + (2.0 * k - 1.0).powi(2) / (8.0 * k * x) * rest);
    // The exponential overflows before the result does.
    let root = (x / 2.0).exp();
    if root.is_infinite() { root } else { root * (series / (TAU * x).sqrt()) * root }
}

/// Whether a quotient's floor lies below the truncated quotient, which leaves `rest`.
#[inline(always)]
pub fn is_rounded_up<T: Zero + PartialOrd>(rest: T, divisor: T) -> bool {
    !rest.is_zero() && (rest < T::zero()) != (divisor < T::zero())
}

pub fn rem_floor<W: Float>(a: W, b: W) -> W {
    match a % b {
        rest if rest.is_zero() => rest.copysign(b),
        rest if is_rounded_up(rest, b) => rest + b,
        rest => rest,
    }
}

/// NumPy's steps. The floor of the rounded quotient would not agree with the remainder.
pub fn div_floor<W: Element + Float>(a: W, b: W) -> W {
    let rest = a % b;
    match (a - rest) / b - is_rounded_up(rest, b).cast() {
        _ if b.is_zero() => a / b,
        near_whole if near_whole.is_zero() => near_whole.copysign(a / b),
        near_whole if near_whole - near_whole.floor() > W::from_f64(0.5) => near_whole.ceil(),
        near_whole => near_whole.floor(),
    }
}

/// The low bits are those of any narrower integer's power.
pub fn wrapping_power(mut base: u64, mut count: u64) -> u64 {
    let mut product = 1u64;
    while count != 0 {
        product = product.wrapping_mul(if count & 1 == 1 { base } else { 1 });
        (base, count) = (base.wrapping_mul(base), count >> 1);
    }
    product
}

pub fn nextafter<W: Element>(a: W, toward: W) -> W {
    match W::DTYPE {
        DType::F32 => libm::nextafterf(a.cast(), toward.cast()).cast(),
        _ => libm::nextafter(a.cast(), toward.cast()).cast(),
    }
}

/// The halves of one sign lie in the order of their bits.
pub fn next_half<H: Element + Pod>(a: H, toward: H) -> H {
    let (from, to, bits) = (a.cast::<f32>(), toward.cast::<f32>(), bytemuck::cast::<H, u16>(a));
    match from {
        _ if from.is_nan() => a,
        _ if to.is_nan() || from == to => toward,
        0.0 => bytemuck::cast(u16::from(to < 0.0) << 15 | 1),
        _ => bytemuck::cast(if (from < to) == (from > 0.0) { bits + 1 } else { bits - 1 }),
    }
}
