//! How an operand of the staged kernel lies in shared memory. See `cuda/matmul/strip.cuh`.

use super::matrix_strides;
use crate::launch::{PACK_BYTES, THREADS};
use crate::primitives::kernels::matmul::StripParams;
use crate::runtime::RawArray;

const CACHE_LINE_BYTES: usize = 128;

/// The rows of `a` or the columns of `b` that a block copies.
#[derive(Clone, Copy)]
pub struct Strip {
    /// Of a block, and of the operand.
    pub lines: usize,
    all_lines: usize,
    width: usize,
    follows_depth: bool,
    /// The bytes between runs.
    run_stride: isize,
    is_aligned: bool,
}

impl Strip {
    /// `None` unless the lines, which `axis` numbers, or their terms are contiguous.
    pub fn new(matrix: &RawArray, axis: usize, most_lines: usize) -> Option<Strip> {
        let (sizes, strides) = (&matrix.shape()[matrix.layout.rank() - 2..], matrix_strides(matrix));
        let follows_depth = strides[1 - axis] == 1 && (strides[axis] != 1 || sizes[axis] <= sizes[1 - axis]);
        let (width, across_runs) = (matrix.dtype.size(), if follows_depth { axis } else { 1 - axis });
        let run_stride = if sizes[across_runs] > 1 { strides[across_runs] * width as isize } else { 0 };
        let is_aligned = (matrix.address() | run_stride as usize).is_multiple_of(PACK_BYTES);
        let (lines, all_lines) = (sizes[axis].min(most_lines), sizes[axis]);
        (strides[1 - across_runs] == 1).then_some(Strip {
            lines,
            all_lines,
            width,
            follows_depth,
            run_stride,
            is_aligned,
        })
    }

    fn runs(&self, step: usize) -> usize {
        if self.follows_depth { self.lines } else { step }
    }

    /// Those that cover a run.
    fn packs(&self, step: usize) -> usize {
        let lead = if self.is_aligned { 0 } else { PACK_BYTES - self.width };
        (lead + self.width * if self.follows_depth { step } else { self.lines }).div_ceil(PACK_BYTES)
    }

    /// Those that a block's threads copy side by side. Zero if the runs are too long for that.
    pub fn runs_at_once(&self, step: usize) -> usize {
        let most = THREADS / self.packs(step);
        // Runs that are this far apart are aligned alike.
        let period = PACK_BYTES >> (self.run_stride as usize | PACK_BYTES).trailing_zeros();
        if most >= self.runs(step) { most } else { most / period * period }
    }

    /// The copies that a thread makes in a step.
    pub fn copies(&self, step: usize) -> usize {
        self.runs(step).div_ceil(self.runs_at_once(step))
    }

    /// An odd count of packs spreads the runs over the banks.
    fn pitch(&self, step: usize) -> usize {
        (self.packs(step) | 1) * PACK_BYTES + self.run_stride as usize % PACK_BYTES
    }

    pub fn bytes(&self, step: usize) -> usize {
        (self.runs(step) * self.pitch(step)).next_multiple_of(PACK_BYTES) + PACK_BYTES
    }

    /// Whether a warp can load the tensor cores' operands as 8 by 8 matrices. Only those of halves can be transposed.
    pub fn lies_in_matrices(&self) -> bool {
        self.is_aligned && (self.follows_depth || self.width == 2)
    }

    pub fn params(&self, step: usize, place: usize) -> StripParams {
        let (&Strip { follows_depth, run_stride, width, .. }, pitch) = (self, self.pitch(step));
        let [line_stride, term_stride] =
            if follows_depth { [run_stride, width as isize] } else { [width as isize, run_stride] };
        let [between_lines, between_terms] = if follows_depth { [pitch, width] } else { [width, pitch] };
        let runs_at_once = self.runs_at_once(step);
        #[rustfmt::skip]
        let params = StripParams {
            packs: self.packs(step),
            step_stride: term_stride.wrapping_mul(step as isize),
            global_advance: run_stride.wrapping_mul(runs_at_once as isize),
            shared_advance: pitch * runs_at_once,
            lines: self.all_lines,
            has_close_runs: run_stride.unsigned_abs() < CACHE_LINE_BYTES,
            lies_in_matrices: self.lies_in_matrices(),
            line_stride, term_stride, run_stride, between_lines, between_terms, pitch, runs_at_once, place, follows_depth,
        };
        params
    }
}
