//! Filters and resampling. `irregular_images.py` has the peers' side.

use cuarray::Result;
use cuarray::prelude::*;

use crate::harness::{Bench, input, scaled};

const N: usize = 1 << 26;
const SQUARE: [usize; 2] = [1 << 13; 2];

fn time<T: Element, U: Element>(
    bench: &Bench,
    name: &str,
    shape: &[usize],
    call: impl Fn(&CuTensor<T>) -> Result<CuTensor<U>> + Copy,
) -> Result<()> {
    bench.run(name, |stream| {
        let x = input::<T, _>(&stream, &mut Rng::new(1), shape)?;
        Ok(move || call(&x))
    })
}

fn correlation(bench: &Bench, name: &str, shape: &[usize], sizes: &[usize]) -> Result<()> {
    bench.run(name, |stream| {
        let mut rng = Rng::new(1);
        let (x, weights) = (input::<f32, _>(&stream, &mut rng, shape)?, input(&stream, &mut rng, sizes)?);
        Ok(move || x.cross_correlate(&weights, Extent::Same, 0.0))
    })
}

pub fn run(bench: &Bench) -> Result<()> {
    for taps in [15, 127] {
        correlation(bench, &format!("FIR 64M f32, {taps} taps"), &[N], &[taps])?;
    }
    correlation(bench, "FIR 8192^2 f32 along axis 0, 31 taps", &SQUARE, &[31, 1])?;
    correlation(bench, "correlate 4095^2 f32 with 7x7", &[4095; 2], &[7, 7])?;

    for sigma in [1.0, 4.0] {
        let name = format!("Gaussian filter 8192^2 f32, sigma {sigma}");
        time::<f32, _>(bench, &name, &SQUARE, |x| x.gaussian_filter([sigma; 2], 0.0))?;
    }
    let name = "Gaussian filter 256^2 f32, sigma 1";
    time::<f32, _>(bench, name, &[256; 2], |x| x.gaussian_filter([1.0; 2], Border::Symmetric))?;
    let name = "Gaussian filter 256^3 f32, sigma 2";
    time::<f32, _>(bench, name, &[256; 3], |x| x.gaussian_filter([2.0; 3], Border::Symmetric))?;
    let name = "Gaussian filter (2160, 3840, 3) u8, sigma 2";
    time::<u8, _>(bench, name, &[2160, 3840, 3], |x| x.gaussian_filter([2.0, 2.0, 0.0], Border::Symmetric))?;

    time::<f32, _>(bench, "median filter 3x3 8192^2 float32", &SQUARE, |x| x.median_filter([3, 3], 0.0))?;
    time::<u8, _>(bench, "median filter 3x3 8192^2 uint8", &SQUARE, |x| x.median_filter([3, 3], 0))?;
    time::<u8, _>(bench, "median filter 5x5 (1080, 1920) u8", &[1080, 1920], |x| {
        x.median_filter([5, 5], Border::Edge)
    })?;
    time::<f32, _>(bench, "maximum filter 15x15 4096^2 f32", &[4096; 2], |x| x.maximum_filter([15, 15], Border::Edge))?;

    for ([n, c, h, w], [rows, columns], resizing) in [
        ([1, 1, 4096, 4096], SQUARE, Resizing::Bilinear),
        ([32, 3, 1080, 1920], [720, 1280], Resizing::Bilinear),
        ([32, 3, 1080, 1920], [224, 224], Resizing::Antialiased),
        ([4096, 3, 32, 32], [64, 64], Resizing::Bilinear),
        ([32, 3, 540, 960], [1080, 1920], Resizing::Nearest),
    ] {
        let how = match resizing {
            Resizing::Nearest => "nearest",
            Resizing::Bilinear => "bilinear",
            _ => "bilinear, antialiased",
        };
        let name = format!("resize ({n}, {c}, {h}, {w}) f32 to ({rows}, {columns}), {how}");
        // A shape of four axes is scaled along its first, which would leave no image of one.
        let shape = if n == 1 { &[h, w][..] } else { &[n, c, h, w] };
        time::<f32, _>(bench, &name, shape, |x| x.resize(scaled(&[rows, columns]), resizing))?;
    }
    time::<f32, _>(bench, "affine transform 4096^2 f32, order 1", &[4096; 2], |x| {
        x.affine_transform([[0.8, 0.6], [-0.6, 0.8]], [0.0; 2], [x.shape()[0]; 2], 1, 0.0)
    })?;
    time::<f32, _>(bench, "resample_poly (16, 1048576) f32, 160/147", &[16, 1 << 20], |x| x.resample_poly(1, 160, 147))
}
