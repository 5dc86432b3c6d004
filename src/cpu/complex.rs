//! Complex functions that avoid needless overflow and cancellation; the counterpart of `cuda/complex.cuh`.

use num_complex::Complex64 as C;

/// Zero stays zero, even against an infinite or undefined factor.
fn scaled(x: f64, factor: f64) -> f64 {
    if x == 0.0 { x } else { x * factor }
}

/// Smith's method, which does not square the divisor.
pub fn div(a: C, b: C) -> C {
    if b == C::ZERO {
        return a / 0.0;
    }
    let turn = |z: C| C::new(z.im, -z.re);
    let (a, b) = if b.re.abs() >= b.im.abs() { (a, b) } else { (turn(a), turn(b)) };
    let ratio = b.im / b.re;
    C::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
}

pub fn sign(z: C) -> C {
    if z == C::ZERO { C::ZERO } else { z / z.norm() }
}

pub fn sqrt(z: C) -> C {
    if z == C::ZERO {
        return C::new(0.0, z.im);
    }
    if z.im.is_infinite() {
        return C::new(f64::INFINITY, z.im);
    }
    // Scaling by an even power of two keeps the sum in range, and is exact.
    let root_of_scale = if z.re.abs().max(z.im.abs()) > 1.0 { 0.25 } else { 2f64.powi(30) };
    let within = z * (root_of_scale * root_of_scale);
    let larger = ((within.re.abs() + within.norm()) * 0.5).sqrt() / root_of_scale;
    let smaller = z.im.abs() / (2.0 * larger);
    if z.re >= 0.0 { C::new(larger, smaller.copysign(z.im)) } else { C::new(smaller, larger.copysign(z.im)) }
}

pub fn exp(z: C) -> C {
    let size = z.re.exp();
    if size == 0.0 { C::ZERO } else { C::new(size * z.im.cos(), scaled(z.im.sin(), size)) }
}

pub fn exp_m1(z: C) -> C {
    let half = (z.im * 0.5).sin();
    C::new(z.re.exp_m1() * z.im.cos() - 2.0 * half * half, scaled(z.im.sin(), z.re.exp()))
}

pub fn ln_1p(z: C) -> C {
    let direct = C::new(1.0 + z.re, z.im).ln();
    let is_small = z.re.abs() < 0.5 && z.im.abs() < 0.5;
    if is_small { C::new(0.5 * (z.re * (2.0 + z.re) + z.im * z.im).ln_1p(), direct.im) } else { direct }
}

pub fn powf(z: C, power: C) -> C {
    match (z == C::ZERO && power.re > 0.0, power == C::ZERO) {
        (_, true) => C::ONE,
        (true, _) => C::ZERO,
        _ => exp(power * z.ln()),
    }
}

pub fn sin(z: C) -> C {
    C::new(scaled(z.re.sin(), z.im.cosh()), scaled(z.im.sinh(), z.re.cos()))
}

pub fn cos(z: C) -> C {
    let growth = z.im.sinh();
    C::new(z.re.cos() * z.im.cosh(), -if growth == 0.0 { growth } else { scaled(z.re.sin(), growth) })
}

/// Kahan's formula.
pub fn tanh(z: C) -> C {
    if z.re.abs() > 300.0 {
        return C::new(z.re.signum(), 0.0);
    }
    let (t, s) = (z.im.tan(), z.re.sinh());
    let beta = 1.0 + t * t;
    C::new(beta * (1.0 + s * s).sqrt() * s, t) / (1.0 + beta * s * s)
}

pub fn tan(z: C) -> C {
    let turned = tanh(C::new(-z.im, z.re));
    C::new(turned.im, -turned.re)
}
