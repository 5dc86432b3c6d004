//! The loops of small steps, with `repeat` and `repeat_until`. Each is the case `NAME+repeat`.

use crate::stencils::Flow;
use crate::*;

pub fn jacobi_1d(stream: &Stream, steps: usize, a: &mut Vector, b: &mut Vector) -> Result<()> {
    stream.repeat(steps - 1, |_| stencils::jacobi_1d(2, a, b))
}

pub fn cavity_flow(stream: &Stream, nt: usize, nit: usize, f: &Flow, [u, v, p]: [&mut Matrix; 3]) -> Result<()> {
    stream.repeat(nt, |_| stencils::cavity_flow(1, nit, f, u, v, p))
}

pub fn floyd_warshall(stream: &Stream, path: &mut CuMatrix<i32>) -> Result<()> {
    stream.repeat(path.shape()[0], |k| {
        let (column, row) = (path.take(1, k)?, path.take(0, k)?);
        path.update(|path| path.minimum(&column + &row))
    })
}

pub fn azimint_naive(stream: &Stream, data: &Vector, radius: &Vector, npt: usize) -> Result<Vector> {
    let (rmax, mut res) = (radius.max()?, Vector::zeros(stream, npt)?);
    stream.repeat(npt, |i| {
        let (r1, r2) = (&rmax * i.cast::<f64>() / npt as f64, &rmax * (i + 1).cast::<f64>() / npt as f64);
        let mask = r1.less_equal(radius) & radius.less(r2);
        res.put(0, i, (&mask).select(data, 0).sum()? / mask.sum()?.cast::<f64>())
    })?;
    Ok(res)
}

pub fn nbody(mass: &Matrix, pos: &mut Matrix, vel: &mut Matrix, steps: usize, dt: f64) -> Result<(Vector, Vector)> {
    let stream = mass.stream();
    let (mut kinetic, mut potential) = (Vector::zeros(stream, steps + 1)?, Vector::zeros(stream, steps + 1)?);
    *vel -= (mass * &vel).mean_axis(0)? / mass.mean()?;
    let mut acc = others::acceleration(mass, pos)?;
    kinetic.slice_mut(0)?.assign(others::kinetic_energy(mass, vel)?)?;
    potential.slice_mut(0)?.assign(others::potential_energy(mass, pos)?)?;
    stream.repeat(steps, |i| {
        *vel += &acc * dt / 2;
        *pos += &vel * dt;
        acc = others::acceleration(mass, pos)?;
        *vel += &acc * dt / 2;
        kinetic.slice_mut(1..)?.put(0, i, others::kinetic_energy(mass, vel)?)?;
        potential.slice_mut(1..)?.put(0, i, others::potential_energy(mass, pos)?)
    })?;
    Ok((kinetic, potential))
}

/// A loop's arrays cannot shrink, so the points that have escaped are masked, as they are for JAX.
pub fn mandelbrot2(stream: &Stream, xn: usize, yn: usize, maxiter: usize) -> Result<(CuMatrix<C>, CuMatrix<i64>)> {
    let c = others::plane(stream, xn, yn)?;
    let (mut z, mut count) = (c.zeros_like()?, CuMatrix::<i64>::zeros(stream, c.shape())?);
    stream.repeat_until(maxiter, |i| {
        (&mut z, &mut count).update(|z, count| {
            let (is_inside, next) = (&count.equal(0), &(z * z + &c));
            (is_inside.select(next, z), (is_inside & next.abs().greater(2)).select(i + 1, count))
        })?;
        count.not_equal(0).all()
    })?;
    z.update(|z| count.equal(0).select(C::ZERO, z))?;
    Ok((z, count))
}
