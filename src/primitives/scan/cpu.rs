//! Running sums, in the widest type of the elements' kind.

use super::Cumsum;
use crate::base::parallel;
use crate::primitives::Runner;
use crate::primitives::cpu::run_mut;
use crate::primitives::reduce::range::{SHRINK, quotient};
use crate::{DType, Result, Stream};

/// The neighbouring lines that are summed side by side.
const TILE: usize = 256;

pub fn cumsum(stream: &Stream, &Cumsum { input, axis, dense }: &Cumsum) -> Result<()> {
    let sums = stream.copied(input, input.dtype.widest())?;
    let (address, is_inexact, length) = (sums.address(), sums.dtype.is_inexact(), input.shape()[axis]);
    let may_overflow = input.dtype.real() == DType::F64;
    let outer: usize = input.shape()[..axis].iter().product();
    // In 8-byte words, so that a complex line is two real ones.
    let inner = sums.bytes() / 8 / outer / length;
    stream.submit(&[sums.modify()], move |_| {
        let tiles = inner.div_ceil(TILE);
        parallel::for_each_range(outer * tiles, length * inner.min(TILE), &|items| {
            for item in items {
                let first = item / tiles * length * inner + item % tiles * TILE;
                let width = TILE.min(inner - item % tiles * TILE);
                let rows = (0..length).map(|row| first + row * inner..first + row * inner + width);
                // SAFETY: the buffer is locked, and each tile is one thread's.
                unsafe {
                    if may_overflow {
                        scan(rows.map(|row| run_mut(address, row)), width, guarded);
                    } else if is_inexact {
                        scan(rows.map(|row| run_mut(address, row)), width, compensated);
                    } else {
                        scan(rows.map(|row| run_mut(address, row)), width, |total: &mut u64, x: u64| {
                            *total = total.wrapping_add(x);
                            *total
                        });
                    }
                }
            }
        });
        Ok(())
    })?;
    stream.copy(dense, &sums)
}

fn scan<'a, T: Copy + 'a, State: Default + Clone>(
    rows: impl Iterator<Item = &'a mut [T]>,
    width: usize,
    add: impl Fn(&mut State, T) -> T,
) {
    let mut states = smallvec::SmallVec::<[State; 4]>::from_elem(State::default(), width);
    for row in rows {
        row.iter_mut().zip(&mut states).for_each(|(x, state)| *x = add(state, *x));
    }
}

/// Adds to a total, and carries the exact rounding errors beside it.
pub fn compensated((total, lost): &mut (f64, f64), x: f64) -> f64 {
    let sum = *total + x;
    let taken = sum - *total;
    *lost += (*total - (sum - taken)) + (x - taken);
    *total = sum;
    if sum.is_finite() { sum + *lost } else { sum }
}

/// Keeps the sum of the shrunk terms too, which takes over if the plain one overflows.
fn guarded([plain, shrunk]: &mut [(f64, f64); 2], x: f64) -> f64 {
    let shrunk = compensated(shrunk, x * SHRINK);
    quotient(compensated(plain, x), || shrunk, 1.0)
}
