//! Recursive filters, convolution through the FFT, and short-time spectra. `irregular_signals.py` has the peers' side.

use cuarray::Result;
use cuarray::prelude::*;

use crate::harness::{Bench, cases};

const B: [f64; 3] = [0.0675, 0.1349, 0.0675];
const A: [f64; 3] = [1.0, -1.143, 0.4128];
const SECTIONS: [[f64; 6]; 4] = [[B[0], B[1], B[2], A[0], A[1], A[2]]; 4];
/// A Butterworth filter of order four.
const LONG_B: [f64; 5] = [0.004824, 0.019297, 0.028946, 0.019297, 0.004824];
const LONG_A: [f64; 5] = [1.0, -2.369513, 2.313988, -1.054665, 0.187379];

pub fn run(bench: &Bench) -> Result<()> {
    cases! { bench;
        "lfilter biquad (16384, 4096) f32": f32, x = [16384, 4096] => x.lfilter(&B, &A, 1);
        "lfilter biquad (1, 16777216) f32": f32, x = [1, 1 << 24] => x.lfilter(&B, &A, 1);
        "lfilter biquad (8192, 8192) f32, axis 0": f32, x = [8192, 8192] => x.lfilter(&B, &A, 0);
        "lfilter biquad (1048576, 50) f32": f32, x = [1 << 20, 50] => x.lfilter(&B, &A, 1);
        "lfilter biquad (4096,) f32": f32, x = [4096] => x.lfilter(&B, &A, 0);
        "lfilter order 4 (64, 500000) f64": f64, x = [64, 500_000] => x.lfilter(&LONG_B, &LONG_A, 1);
        "sosfilt 4 sections (16777216, 2) f32, axis 0": f32, x = [1 << 24, 2] => x.sosfilt(&SECTIONS, 0);
    }
    #[cfg(feature = "fft")]
    cases! { bench;
        "FFT convolution 64M f32, 1025 taps": f32, x = [(1 << 26) - 1024], h = [1025]
            => x.fft_convolve(h, Extent::Full);
        "FFT convolution 64M f32, 4097 taps": f32, x = [(1 << 26) - 4096], h = [4097]
            => x.fft_convolve(h, Extent::Full);
        "FFT convolution 32M f64, 1025 taps": f64, x = [1 << 25], h = [1025] => x.fft_convolve(h, Extent::Full);
        "FFT convolution 4096^2 f32, 65x65 taps": f32, x = [4096, 4096], h = [65, 65]
            => x.fft_convolve(h, Extent::Same);
        "stft magnitude 16M f32, frames of 1024": f32, x = [1 << 24]
            => x.stft(Frames::new(1024), 0)?.abs().eval_keeping_order();
        "welch 16M f32, frames of 1024": f32, x = [1 << 24] => x.welch(Frames::new(1024), 1.0, 0);
    }
    Ok(())
}
