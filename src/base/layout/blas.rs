//! Layouts that BLAS can read in place.

use super::{Layout, Track, Walk};

/// How to pass a matrix, or a batch of them, to BLAS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlasForm {
    /// Whether the rows are contiguous, so that column-major BLAS sees the transpose.
    pub transposed: bool,
    /// The distance between contiguous rows or columns.
    pub leading_dimension: usize,
    /// The distance between the matrices of a batch; zero if there is one matrix.
    pub batch_stride: usize,
}

impl Layout {
    /// How BLAS can read the last two axes in place, with the axes before them as one batch; `None` if it cannot.
    pub fn blas_form(&self) -> Option<BlasForm> {
        let batch_rank = self.rank.checked_sub(2)?;
        let track = Track::counting(1, &self.strides()[..batch_rank]);
        let batch_stride = match &Walk::new(&self.shape()[..batch_rank], [track]).merged().axes[..] {
            [] => 0,
            [batch] => batch.strides[0].try_into().ok()?,
            _ => return None,
        };
        Some(BlasForm { batch_stride, ..self.matrix_form()? })
    }

    /// The form of the last two axes alone.
    pub(crate) fn matrix_form(&self) -> Option<BlasForm> {
        let mut axes = self.axes().rev();
        let (columns, rows) = (axes.next()?, axes.next()?);
        let form = |transposed, (inner, inner_stride): (usize, isize), (outer, outer_stride): (usize, isize)| {
            let leading_dimension = if outer > 1 { usize::try_from(outer_stride).ok()? } else { inner.max(1) };
            let fits = (inner <= 1 || inner_stride == 1) && leading_dimension >= inner.max(1);
            fits.then_some(BlasForm { transposed, leading_dimension, batch_stride: 0 })
        };
        form(true, columns, rows).or_else(|| form(false, rows, columns))
    }
}
