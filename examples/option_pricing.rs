//! Prices a European call by Monte Carlo. The payoff is computed inside each reduction, and never stored.

use std::time::Instant;

use cuarray::Result;
use cuarray::prelude::*;

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.5;

fn black_scholes() -> f64 {
    let spread = VOLATILITY * YEARS.sqrt();
    let upper = ((SPOT / STRIKE).ln() + RATE * YEARS) / spread + spread / 2.0;
    let normal_cdf = |x: f64| 0.5 * libm::erfc(-x / 2f64.sqrt());
    SPOT * normal_cdf(upper) - STRIKE * (-RATE * YEARS).exp() * normal_cdf(upper - spread)
}

/// The price and its standard error.
fn simulate(rng: &mut Rng, growth: &mut CuVector<f64>) -> Result<(f64, f64)> {
    rng.fill_normal(growth, (RATE - VOLATILITY * VOLATILITY / 2.0) * YEARS, VOLATILITY * YEARS.sqrt())?;
    let payoff = (growth.exp() * SPOT - STRIKE).relu() * (-RATE * YEARS).exp();
    let (price, deviation) = ((&payoff).mean()?, payoff.std(1)?);
    Ok((price.item()?, deviation.item()? / (growth.len() as f64).sqrt()))
}

fn main() -> Result<()> {
    let device = Device::best();
    println!("device: {device}");
    let paths = if device.is_gpu() { 1 << 26 } else { 1 << 21 };
    let (mut rng, mut growth) = (Rng::new(7), CuVector::zeros(&device.stream(), paths)?);
    for _ in 0..2 {
        let start = Instant::now();
        let (price, error) = simulate(&mut rng, &mut growth)?;
        println!("{paths} paths in {:.1?}: {price:.4} ± {error:.4}; exactly {:.4}", start.elapsed(), black_scholes());
        assert!((price - black_scholes()).abs() < 5.0 * error, "the price is wrong");
        device.finish_compiling()?;
    }
    Ok(())
}
