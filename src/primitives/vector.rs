//! Help for the compiler to vectorise plain loops.

/// Runs `work` compiled for the widest vectors that the processor has. It gives the same bits on each.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
#[inline]
pub fn vectorised<R, Work: FnOnce() -> R>(work: Work) -> R {
    work()
}

/// `exp(x)` for a result that is rounded to `f32`: within 10^-11 from -700 to 700, and without calls or branches.
#[inline(always)]
pub fn exp_for_f32(x: f64) -> f64 {
    // Adding this rounds to an integer, and leaves that in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let x = x.clamp(-700.0, 700.0);
    let twos = x * std::f64::consts::LOG2_E + ROUNDER;
    let rest = x - (twos - ROUNDER) * std::f64::consts::LN_2;
    let factorials = [362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let series = factorials.iter().fold(0.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f64::from_bits(twos.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_for_f32_is_near_the_library_s() {
        for x in (-70_000..70_000).map(|i| f64::from(i) / 100.3) {
            assert!((super::exp_for_f32(x) / x.exp() - 1.0).abs() < 1e-11, "{x}");
        }
        let [low, high, nan] = [f64::NEG_INFINITY, f64::INFINITY, f64::NAN].map(|x| super::exp_for_f32(x) as f32);
        assert!(low == 0.0 && high == f32::INFINITY && nan.is_nan());
    }
}
