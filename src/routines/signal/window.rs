//! The usual windows.

use std::f64::consts::PI;

use crate::Result;
use crate::base::error::ensure;
use crate::primitives::map::i0;
use crate::primitives::scratch;

/// Beyond this, the Bessel function of a Kaiser window overflows.
const MAX_BETA: f64 = 700.0;

/// A taper for a piece of a signal, as in `scipy.signal.windows`. Below, `t` runs from -1 to 1 over its width.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Window {
    /// 1, which SciPy calls `boxcar`.
    Rectangular,
    /// `0.5 + 0.5 cos πt`
    Hann,
    /// `0.54 + 0.46 cos πt`
    Hamming,
    /// `0.42 + 0.5 cos πt + 0.08 cos 2πt`
    Blackman,
    /// Four cosines, with side lobes 92 dB down.
    BlackmanHarris,
    /// Five cosines, which give a tone's amplitude wherever it falls between two frequencies.
    FlatTop,
    /// `1 - |t|`
    Bartlett,
    /// `I₀(β √(1 - t²)) / I₀(β)`, for a β from 0 to 700.
    Kaiser(f64),
    /// A bell with this standard deviation, in samples.
    Gaussian(f64),
    /// Flat, but for this fraction of it, from 0 to 1, which is the two halves of a Hann window.
    Tukey(f64),
}

impl Window {
    /// One period of `len` samples, for spectra: the symmetric window of one more, without its last.
    pub(crate) fn periodic(self, what: &str, len: usize) -> Result<Vec<f64>> {
        self.sampled(what, len, len)
    }

    pub(crate) fn symmetric(self, what: &str, len: usize) -> Result<Vec<f64>> {
        self.sampled(what, len, len.saturating_sub(1))
    }

    fn sampled(self, what: &str, len: usize, width: usize) -> Result<Vec<f64>> {
        let is_valid = match self {
            Window::Kaiser(beta) => (0.0..=MAX_BETA).contains(&beta),
            Window::Gaussian(deviation) => deviation > 0.0,
            Window::Tukey(fraction) => (0.0..=1.0).contains(&fraction),
            _ => true,
        };
        ensure!(is_valid, Argument, "{what}: the parameter of {self:?} is out of range");
        let (mut values, half) = (scratch(len)?, width as f64 / 2.0);
        values.extend((0..len).map(|i| if len == 1 { 1.0 } else { self.at((i as f64 - half).abs() / half, half) }));
        Ok(values)
    }

    fn at(self, t: f64, half_width: f64) -> f64 {
        let cosines =
            |weights: &[f64]| (0..).zip(weights).map(|(k, weight)| weight * libm::cos(f64::from(k) * PI * t)).sum();
        match self {
            Window::Hann => cosines(&[0.5, 0.5]),
            Window::Hamming => cosines(&[0.54, 0.46]),
            Window::Blackman => cosines(&[0.42, 0.5, 0.08]),
            Window::BlackmanHarris => cosines(&[0.35875, 0.48829, 0.14128, 0.01168]),
            Window::FlatTop => cosines(&[0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368]),
            Window::Bartlett => 1.0 - t,
            Window::Kaiser(beta) => i0(beta * (1.0 - t * t).sqrt()) / i0(beta),
            Window::Gaussian(deviation) => libm::exp(-0.5 * (t * half_width / deviation).powi(2)),
            Window::Tukey(fraction) if 1.0 - t < fraction => 0.5 - 0.5 * libm::cos(PI * (1.0 - t) / fraction),
            Window::Tukey(_) | Window::Rectangular => 1.0,
        }
    }
}
