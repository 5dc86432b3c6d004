//! QR from faer's reflections. Its own QR drops what is left of a nearly dependent column, up to 16ε for each row.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply_all,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_adjoint, make_householder_in_place,
    upgrade_householder_factor,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::temp_mat_scratch;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, Mat, MatMut, MatRef, Par};

use super::Value;

pub struct Qr<T> {
    /// `r`, and below it the reflections' vectors.
    packed: Mat<T>,
    /// A triangle for each block of reflections.
    factors: Mat<T>,
}

/// Finds a block of reflections by halves, and applies it to the columns that are left.
fn reflect<T: Value>(a: MatMut<T>, mut factor: MatMut<T>, stack: &mut MemStack) {
    let (count, half) = (factor.ncols(), factor.ncols() / 2);
    let (mut panel, rest) = a.split_at_col_mut(count);
    if count == 1 {
        let (mut head, tail) = panel.rb_mut().col_mut(0).split_at_row_mut(1);
        factor[(0, 0)] = T::from_real_impl(&make_householder_in_place(&mut head[0], tail).tau);
    } else {
        reflect(panel.rb_mut(), factor.rb_mut().get_mut(..half, ..half), stack);
        reflect(panel.rb_mut().get_mut(half.., half..), factor.rb_mut().get_mut(half.., half..), stack);
        upgrade_householder_factor(factor.rb_mut(), panel.rb(), count, 1, Par::Seq);
    }
    if rest.ncols() > 0 {
        apply_adjoint(panel.rb(), factor.rb(), Conj::Yes, rest, Par::Seq, stack);
    }
}

impl<T: Value> Qr<T> {
    /// Of the first `steps` columns. The others are multiplied by the adjoint of `q`.
    pub fn new(mut packed: Mat<T>, steps: usize) -> Qr<T> {
        let block = recommended_block_size::<T>(packed.nrows(), steps);
        let mut factors = Mat::zeros(block, steps);
        let mut memory = MemBuffer::new(temp_mat_scratch::<T>(block, packed.ncols()));
        for first in (0..steps).step_by(block) {
            let count = block.min(steps - first);
            let factor = factors.get_mut(..count, first..first + count);
            reflect(packed.get_mut(first.., first..), factor, MemStack::new(&mut memory));
        }
        Qr { packed, factors }
    }

    pub fn r(&self) -> Mat<T> {
        let element = |i, j| if i <= j { self.packed[(i, j)] } else { T::default() };
        Mat::from_fn(self.factors.ncols(), self.packed.ncols(), element)
    }

    pub fn q_times(&self, x: MatRef<T>) -> Mat<T> {
        let mut product = Mat::zeros(self.packed.nrows(), x.ncols());
        product.get_mut(..x.nrows(), ..).copy_from(x);
        let mut memory = MemBuffer::new(temp_mat_scratch::<T>(self.factors.nrows(), x.ncols()));
        let (vectors, stack) = (self.packed.get(.., ..self.factors.ncols()), MemStack::new(&mut memory));
        apply_all(vectors, self.factors.as_ref(), Conj::No, product.as_mut(), Par::Seq, stack);
        product
    }
}
