//! Overlap-save along one axis as a single kernel, which only a GPU has.

use crate::base::layout::{Axis, Walk, with_length};
use crate::launch::{Card, Grid, Planner, WARP};
use crate::primitives::Runner;
pub use crate::primitives::kernels::fft::BLOCK_SAMPLES;
use crate::primitives::kernels::fft::{CONVOLVE, ConvolveParams, ROW_PITCH, ROWS, SIDE};
use crate::runtime::RawArray;
use crate::{DType, Result};

const SHARED_BYTES: usize = ROWS * ROW_PITCH * DType::C32.size();
/// A block must keep a quarter of its results to be quicker than cuFFT's several passes over longer ones.
const MAX_TAPS: usize = BLOCK_SAMPLES / 4 * 3 + 1;
const LOOKAHEAD_BYTES: usize = 4 << 20;

/// The input and the output have one type, differ only in their lengths along the axis, and are contiguous along it.
pub struct BlockConvolution<'a> {
    pub axis: usize,
    pub taps: usize,
    /// The first result's window starts this many zeros before the input. Zeros follow the input too.
    pub zeros: usize,
    pub input: &'a RawArray,
    /// A contiguous `c32` vector: the transform of the filter, padded to a block, divided by the block's length.
    pub spectrum: &'a RawArray,
    /// One `f32`, which multiplies the results.
    pub scale: &'a RawArray,
    pub output: &'a RawArray,
}

impl BlockConvolution<'_> {
    /// For lines with `len` results.
    pub fn suits(card: &Card, dtype: DType, taps: usize, len: usize) -> bool {
        let fits = taps <= MAX_TAPS && SHARED_BYTES <= card.dynamic_shared_bytes();
        fits && dtype.real() == DType::F32 && len >= BLOCK_SAMPLES
    }

    pub fn perform(&self, runner: &dyn Runner) -> Result<()> {
        let accesses = [self.input.read(), self.spectrum.read(), self.scale.read(), self.output.write()];
        runner.plan(&accesses, &[], &|planner| self.plan(planner))
    }

    fn plan(&self, planner: &Planner) -> Result<()> {
        let BlockConvolution { axis, taps, zeros, input, spectrum, scale, output } = *self;
        let by_digits = spectrum.viewed(spectrum.layout.reshape(&[SIDE, SIDE, ROWS])?);
        let spectrum = planner.copied(&by_digits.permuted(&[2, 0, 1])?, spectrum.dtype)?;
        // A warp's results then start a line of the cache.
        let overlap = (taps - 1).next_multiple_of(WARP);
        let ([input_length, output_length], width) = ([input, output].map(|it| it.shape()[axis]), input.dtype.size());
        let riders = DType::C32.size() / width;
        let blocks_in_line = output_length.div_ceil(riders * (BLOCK_SAMPLES - overlap));
        let walk = Walk::new(&with_length(output.shape(), axis, 1), [output.track(), input.track()]).merged();
        let lines = [(output_length, [width as isize, 0]), (input_length, [0, width as isize])]
            .map(|(len, strides)| Axis { len, strides: strides[..].into() });
        let blocks = walk.count() * blocks_in_line;
        let swept = input.layout.is_contiguous().then(|| (input.pointer(), input.bytes()));
        let params = ConvolveParams {
            spectrum: spectrum.pointer(),
            scale: scale.pointer(),
            input_length,
            output_length,
            zeros: zeros + overlap - (taps - 1),
            overlap,
            blocks_in_line,
            lookahead: planner.card.lookahead(swept, blocks, LOOKAHEAD_BYTES),
            walk: walk.with_lines(&lines.each_ref()),
        };
        planner.launch(CONVOLVE.of(input.dtype), Grid { shared_bytes: SHARED_BYTES, ..Grid::of(blocks) }, params)
    }
}
