//! Givens rotations and back substitution.

use std::ops::Range;

use num_complex::Complex64;

use super::{Hessenberg, NextColumn, Weights};
use crate::primitives::Planned;
use crate::primitives::cpu::{run, run_mut};
use crate::primitives::map::functions;
use crate::runtime::RawArray;
use crate::{DType, Result, Stream};

fn addresses(Hessenberg { triangle, rotations, side, taken }: &Hessenberg) -> [usize; 4] {
    [triangle, rotations, side, taken].map(RawArray::address)
}

/// Where a column lies in the triangle.
fn places(step: usize) -> Range<usize> {
    step * (step + 1) / 2..(step + 1) * (step + 2) / 2
}

fn rotated([cosine, sine]: [Complex64; 2], [upper, lower]: [Complex64; 2]) -> [Complex64; 2] {
    [cosine.conj() * upper + sine.conj() * lower, cosine * lower - sine * upper]
}

/// Reads a dense array, which must be locked by then, as complex numbers.
fn reader(array: &RawArray) -> impl Fn() -> Vec<Complex64> + use<> {
    let (cast, address, len) = (functions::cast(array.dtype, DType::C64), array.address(), array.layout.len());
    move || {
        let mut values = vec![Complex64::ZERO; len];
        cast(values.as_mut_ptr().cast(), &[address as _], len);
        values
    }
}

pub fn take_column(stream: &Stream, next: &NextColumn) -> Result<()> {
    let ([triangle, rotations, side, taken], step) = (addresses(next.problem), next.parts[0].layout.len() - 1);
    let [part, other_part, below] = [next.parts[0], next.parts[1], next.below].map(reader);
    let (is_wanted, residual) = (next.is_wanted.address(), next.residual.address());
    stream.submit(&next.accesses(), move |_| {
        // SAFETY: the arrays are locked, apart and of these types, and have room for this column.
        let (column, rotations, side, taken, residual, is_wanted) = unsafe {
            (
                run_mut::<Complex64>(triangle, places(step)),
                run_mut::<[Complex64; 2]>(rotations, 0..step + 1),
                run_mut::<Complex64>(side, step..step + 2),
                &mut *(taken as *mut i64),
                &mut *(residual as *mut f64),
                *(is_wanted as *const u8) != 0,
            )
        };
        *residual = f64::NAN;
        if !is_wanted {
            return Ok(());
        }
        column.iter_mut().zip(part()).zip(other_part()).for_each(|((element, one), other)| *element = one + other);
        for (row, &rotation) in rotations[..step].iter().enumerate() {
            [column[row], column[row + 1]] = rotated(rotation, [column[row], column[row + 1]]);
        }
        let (last, below) = (column[step], below()[0]);
        let diagonal = last.norm().hypot(below.re);
        if diagonal > 0.0 && diagonal.is_finite() {
            (column[step], rotations[step]) = (diagonal.into(), [last / diagonal, below / diagonal]);
            [side[0], side[1]] = rotated(rotations[step], [side[0], Complex64::ZERO]);
            (*taken, *residual) = (step as i64 + 1, side[1].norm());
        }
        Ok(())
    })
}

pub fn find_weights(stream: &Stream, weights: &Weights) -> Result<()> {
    let ([triangle, _, side, taken], dense) = (addresses(weights.problem), weights.dense);
    let (cast, out, count) = (functions::cast(DType::C64, dense.dtype), dense.address(), dense.layout.len());
    stream.submit(&weights.accesses(), move |_| {
        // SAFETY: the arrays are locked and of these types, and have room for as many columns as there are weights.
        let (side, taken) = unsafe { (run_mut::<Complex64>(side, 0..count), run::<i64>(taken, 0..1)[0] as usize) };
        side[taken..].fill(Complex64::ZERO);
        for step in (0..taken).rev() {
            // SAFETY: as above.
            let column = unsafe { run::<Complex64>(triangle, places(step)) };
            side[step] /= column[step].re;
            let weight = side[step];
            side[..step].iter_mut().zip(column).for_each(|(other, element)| *other -= element * weight);
        }
        cast(out as _, &[side.as_ptr().cast()], count);
        Ok(())
    })
}
