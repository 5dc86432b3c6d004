//! The order in which a job's operands lie in memory, for kernels that are slow on any other.

use super::Job;
use crate::Result;
use crate::base::layout::Dims;
use crate::runtime::RawArray;

impl Job<'_> {
    /// The bytes between the largest array's elements along each axis; zero where they repeat.
    pub fn spacing(&self) -> Result<Dims> {
        let Some(array) = self.arrays.iter().rev().max_by_key(|array| array.layout.without_repeats().len()) else {
            return Ok(self.shape.iter().map(|_| 0).collect());
        };
        let bytes =
            |(len, stride): (usize, isize)| if len > 1 { stride.unsigned_abs() * array.dtype.size() } else { 0 };
        Ok(array.layout.broadcast(self.shape)?.axes().map(bytes).collect())
    }

    /// The shape and the arrays, with their axes in another order.
    pub fn permuted(&self, order: &[usize]) -> Result<(Dims, Vec<RawArray>)> {
        let permuted = |array: &&RawArray| Ok(array.viewed(array.layout.broadcast(self.shape)?.permute(order)?));
        let shape = order.iter().map(|&axis| self.shape[axis]).collect();
        Ok((shape, self.arrays.iter().map(permuted).collect::<Result<_>>()?))
    }
}

/// Sorts axes by their [`spacing`](Job::spacing), the slowest first.
pub fn sort_by_spacing(axes: &mut [usize], spacing: &[usize]) {
    axes.sort_by_key(|&axis| std::cmp::Reverse(spacing[axis].wrapping_sub(1)));
}
