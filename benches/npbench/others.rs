//! NPBench's formulas and simulations, and a convolution by FFT.

use std::f64::consts::PI;

use cuarray::{R0, R2};

use crate::*;

pub fn arc_distance(theta1: &Vector, phi1: &Vector, theta2: &Vector, phi2: &Vector) -> Result<Vector> {
    let temp =
        ((theta2 - theta1) / 2).sin().square() + theta1.cos() * theta2.cos() * ((phi2 - phi1) / 2).sin().square();
    (2 * (&temp).sqrt().atan2((1 - temp).sqrt())).eval()
}

pub fn compute(x: &CuMatrix<i64>, y: &CuMatrix<i64>, a: i64, b: i64, c: i64) -> Result<CuMatrix<i64>> {
    (x.clip(2, 10) * a + y * b + c).eval()
}

pub fn go_fast(a: &Matrix) -> Result<Matrix> {
    (a + a.diagonal(0)?.tanh().sum()?).eval()
}

pub fn azimint_naive(data: &Vector, radius: &Vector, npt: usize) -> Result<Vector> {
    let (rmax, mut res) = (radius.max()?, Vector::zeros(data.stream(), npt)?);
    for i in 0..npt {
        let (r1, r2) = (&rmax * i as f64 / npt as f64, &rmax * (i + 1) as f64 / npt as f64);
        let mask = r1.less_equal(radius) & radius.less(r2);
        res.slice_mut(i)?.assign((&mask).select(data, 0).sum()? / mask.sum()?.cast::<f64>())?;
    }
    Ok(res)
}

pub fn plane(stream: &Stream, xn: usize, yn: usize) -> Result<CuMatrix<C>> {
    let (x, y) = (Vector::linspace(stream, -2.25, 0.75, xn)?, Vector::linspace(stream, -1.25, 1.25, yn)?);
    (x.cast::<C>() + y.insert_axis(1)?.cast::<C>() * C::I).eval()
}

pub fn mandelbrot1(stream: &Stream, xn: usize, yn: usize, maxiter: i64) -> Result<(CuMatrix<C>, CuMatrix<i64>)> {
    let c = plane(stream, xn, yn)?;
    let (mut z, mut count) = (c.zeros_like()?, CuMatrix::<i64>::zeros(stream, c.shape())?);
    for n in 0..maxiter {
        (&mut z, &mut count).update(|z, count| {
            let inside = &z.abs().less(2);
            (inside.select(z.square() + &c, z), inside.select(n, count))
        })?;
    }
    count.update(|count| count.equal(maxiter - 1).select(0, count))?;
    Ok((z, count))
}

const G: f64 = 1.0;
const SOFTENING: f64 = 0.1;

fn gaps(pos: &Matrix) -> [Expr<'_, f64, R2>; 3] {
    [0, 1, 2].map(|axis| pos.expr().col(axis) - pos.expr().slice((.., axis, NewAxis)))
}

pub fn acceleration(mass: &Matrix, pos: &Matrix) -> Result<Matrix> {
    let [dx, dy, dz] = &gaps(pos);
    let r2 = &(dx.square() + dy.square() + dz.square() + SOFTENING * SOFTENING);
    let inv_r3 = r2.greater(0).select(r2.powf(-1.5), r2);
    concat(1, [dx, dy, dz].map(|gap| (G * (gap * &inv_r3)).matmul_expr(mass)))
}

pub fn kinetic_energy(mass: &Matrix, vel: &Matrix) -> Result<Expr<'static, f64, R0>> {
    Ok(0.5 * (mass * vel.square()).sum()?)
}

pub fn potential_energy(mass: &Matrix, pos: &Matrix) -> Result<Expr<'static, f64, R0>> {
    let [dx, dy, dz] = gaps(pos);
    let r = &(dx.square() + dy.square() + dz.square()).sqrt();
    let inv_r = r.greater(0).select(1 / r, r);
    Ok(G * (-(mass * mass.t()) * inv_r).triu(1).sum()?)
}

pub fn nbody(mass: &Matrix, pos: &mut Matrix, vel: &mut Matrix, steps: usize, dt: f64) -> Result<(Vector, Vector)> {
    let (mut kinetic, mut potential) =
        (Vector::zeros(mass.stream(), steps + 1)?, Vector::zeros(mass.stream(), steps + 1)?);
    let mut record = |i: usize, pos: &Matrix, vel: &Matrix| {
        kinetic.slice_mut(i)?.assign(kinetic_energy(mass, vel)?)?;
        potential.slice_mut(i)?.assign(potential_energy(mass, pos)?)
    };
    *vel -= (mass * &vel).mean_axis(0)? / mass.mean()?;
    let mut acc = acceleration(mass, pos)?;
    record(0, pos, vel)?;
    for i in 0..steps {
        *vel += &acc * dt / 2;
        *pos += &vel * dt;
        acc = acceleration(mass, pos)?;
        *vel += &acc * dt / 2;
        record(i + 1, pos, vel)?;
    }
    Ok((kinetic, potential))
}

pub fn stockham_fft(r: usize, k: u32, x: &CuVector<C>) -> Result<CuVector<C>> {
    let roots = |columns: usize, period: usize| {
        let [row, column] = [0, 1].map(|axis| indices::<f64, _>([r, columns], axis));
        ((row * column).cast::<C>() * C::new(0.0, -2.0 * PI / period as f64)).exp().eval_on(x.stream())
    };
    let (dft, mut y) = (roots(r, r)?, x.clone());
    for i in 0..k {
        let before = r.pow(i);
        let twiddled =
            y.reshape((before, r, -1))?.permute([1, 0, 2])? * roots(before, before * r)?.into_insert_axis(-1)?;
        y = dft.matmul(twiddled.eval()?.reshape((r, -1))?)?.into_reshape(-1)?;
    }
    Ok(y)
}

/// Serial bit work; on the device it is one expression for each byte.
pub fn crc16(data: &CuVector<i64>) -> Result<CuScalar<i64>> {
    let mut crc = CuScalar::new(data.stream(), 0xFFFFi64)?;
    for i in 0..data.len() {
        let byte = data.slice(i)?;
        crc.update(|crc| {
            (0..8).fold(crc.expr(), |crc, bit| {
                ((&crc ^ (byte >> bit)) & 1).equal(1).select((&crc >> 1) ^ 0x8408, &crc >> 1)
            })
        })?;
    }
    let crc = !&crc & 0xFFFF;
    (((&crc << 8) | ((&crc >> 8) & 0xFF)) & 0xFFFF).eval()
}

/// The full convolution.
pub fn fft_convolve(image: &Matrix, filter: &Matrix) -> Result<Matrix> {
    let size = [0, 1].map(|axis| image.shape()[axis] + filter.shape()[axis] - 1);
    let spectrum = |a: &Matrix| a.pad([0, 1].map(|axis| [0, size[axis] - a.shape()[axis]]), 0.0).rfft([0, 1]);
    (spectrum(image)? * spectrum(filter)?).irfft([0, 1], size[1])
}
