//! Correlation and convolution through the FFT, by overlap-save.
//!
//! The input is cut into blocks that overlap by the filter's length less one. A block's circular convolution is right
//! but for its first so many results, which are dropped. The blocks go through the transforms a piece of the input at a
//! time, so that what lies between two passes stays in the cache. On a GPU, long rows in single precision have a kernel
//! that needs only one pass.

use std::slice::from_ref;

use super::fourier::{Domain, FftNorm, Fourier};
use super::zero_padded;
use crate::base::error::{ensure, error};
use crate::base::layout::{Dims, with_length};
use crate::expression::{Term, assign};
use crate::primitives::fft::convolve::{BLOCK_SAMPLES, BlockConvolution};
use crate::primitives::{Runner, check_type};
use crate::routines::filters::reversed;
use crate::routines::reduce::reduce;
use crate::runtime::RawArray;
use crate::{DType, Extent, Layout, Op, Reduction, Result, Stream, step};

const WHAT: &str = "fft_convolve";
/// A piece's blocks take this part of a GPU's L2 cache, and their spectra as much again.
const CACHE_PART: usize = 4;
/// Smaller pieces would be slower to launch than to compute. This is also the CPU's size.
const MIN_PIECE_BYTES: usize = 4 << 20;
/// Along a lone axis, a block is at least this many filters long, unless that makes it longer than `FAST_BLOCK`.
const FILTERS_IN_BLOCK: usize = 8;
const MIN_FILTERS_IN_BLOCK: usize = 3;
/// The longest transform that cuFFT is expected to do in one pass over memory.
const FAST_BLOCK: usize = 16384;
const MIN_BLOCK: usize = 64;
/// Blocks start at multiples of this many elements, so that they are as aligned as the input.
const ALIGNMENT: usize = 4;

fn check(input: &Term, weights: &Term) -> Result<()> {
    let (shape, taps, dtype) = (input.shape()?, weights.shape()?, input.dtype()?);
    ensure!(dtype.is_inexact(), DType, "{WHAT} has no meaning for {dtype}; cast it");
    check_type(WHAT, weights.dtype()?, dtype)?;
    ensure!(shape.len() == taps.len(), Shape, "{WHAT}: shapes {shape:?} and {taps:?} differ in rank");
    ensure!(!taps.contains(&0), Shape, "{WHAT}: the weights, of shape {taps:?}, are empty");
    Ok(())
}

pub fn fft_convolve(stream: &Stream, input: &Term, weights: &Term, extent: Extent) -> Result<RawArray> {
    check(input, weights)?;
    let (shape, taps) = (input.shape()?, weights.shape()?);
    let is_inside = shape != taps && !shape.contains(&0) && shape.iter().zip(taps).all(|(len, taps)| len <= taps);
    if extent == Extent::Valid && is_inside {
        return correlate_among_zeros(stream, weights, &vec![[0; 2]; shape.len()], &reversed(input)?);
    }
    let fits = shape.iter().zip(taps).all(|(len, &taps)| *len >= taps || taps == 1);
    ensure!(
        fits || extent != Extent::Valid,
        Shape,
        "{WHAT}: neither of shapes {shape:?} and {taps:?} fits inside the other"
    );
    let zeros = |&taps: &usize| match extent {
        Extent::Full => [taps - 1; 2],
        Extent::Same => [taps / 2, (taps - 1) / 2],
        Extent::Valid => [0; 2],
    };
    correlate_among_zeros(stream, input, &Vec::from_iter(taps.iter().map(zeros)), &reversed(weights)?)
}

/// `y[i] = Σ input[i + j] weights[j]`, wherever the weights lie inside the input, as a new row-major array.
/// The input has so many `zeros` before and after it along each axis, which can spare it a pass.
/// A NaN or an infinity spoils each block that holds it.
pub fn correlate_among_zeros(stream: &Stream, input: &Term, zeros: &[[usize; 2]], weights: &Term) -> Result<RawArray> {
    check(input, weights)?;
    let pad = |term: Term, (axis, &widths)| zero_padded(&term, axis, widths);
    let padded = zeros.iter().enumerate().try_rfold(input.clone(), pad)?;
    let (shape, taps, dtype) = (padded.shape()?, weights.shape()?, input.dtype()?);
    let kept = |(&len, &taps): (&usize, &usize)| (len + 1).checked_sub(taps);
    let kept: Option<Dims> = shape.iter().zip(taps).map(kept).collect();
    let kept = kept.ok_or_else(|| error!(Shape, "{WHAT}: weights of shape {taps:?} do not fit inside {shape:?}"))?;
    let filtered: Dims = (0..taps.len()).filter(|&axis| taps[axis] > 1).collect();
    if filtered.is_empty() {
        return (&padded * weights).evaluate(WHAT, stream);
    }
    let output = stream.array(&kept, dtype)?;
    if output.layout.is_empty() || input.shape()?.contains(&0) {
        return stream.fill(&output, 0.0).map(|()| output);
    }
    if let [axis] = filtered[..]
        && output.layout.strides()[axis] == 1
        && (0..zeros.len()).all(|other| other == axis || zeros[other] == [0; 2])
        && stream.card().is_some_and(|card| BlockConvolution::suits(&card, dtype, taps[axis], kept[axis]))
    {
        let array = input.to_array(WHAT, stream)?;
        let input = &if array.layout.strides()[axis] == 1 { array } else { stream.copied(&array, dtype)? };
        let Response { spectrum, scale } = &Response::of(stream, weights, Domain::Complex, &[BLOCK_SAMPLES])?;
        let (taps, zeros) = (taps[axis], zeros[axis][0]);
        BlockConvolution { axis, taps, zeros, input, spectrum, scale, output: &output }.perform(stream)?;
        return Ok(output);
    }
    let cuts: Vec<_> =
        filtered.iter().map(|&axis| Cut::new(axis, shape[axis], taps[axis], filtered.len() == 1)).collect();
    let response =
        Response::of(stream, weights, Domain::of(dtype), &Dims::from_iter(cuts.iter().map(|cut| cut.block)))?;
    OverlapSave { stream, cuts, response }.fill(&output, &cheap_to_slice(stream, &padded)?).map(|()| output)
}

/// What a block's spectrum is multiplied by.
struct Response {
    /// Of the flipped weights, divided by `scale` and by a block's elements. It has only the filtered axes.
    spectrum: RawArray,
    /// The largest weight's size, as a real scalar. Leaving it to the end keeps the spectra in range.
    scale: RawArray,
}

impl Response {
    fn of(stream: &Stream, weights: &Term, domain: Domain, block: &[usize]) -> Result<Response> {
        let (taps, dtype) =
            (Dims::from_iter(weights.shape()?.iter().copied().filter(|&len| len > 1)), weights.dtype()?.wide());
        let weights = reversed(weights)?.cast(dtype).viewed(|layout| layout.reshape(&taps))?;
        let least = if dtype.real() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        let sizes =
            Term::apply(Op::Maximum, [Term::apply(Op::Abs, [weights.clone()]), Term::constant(least, dtype.real())]);
        let scale = reduce(stream, &sizes, Reduction::Max, None)?;
        let axes: Dims = (0..taps.len()).collect();
        let fourier = Fourier { lengths: block, norm: FftNorm::Forward, ..Fourier::new(WHAT, stream, domain, &axes) };
        Ok(Response { spectrum: fourier.forward(&(weights / Term::array(&scale).cast(dtype)))?, scale })
    }
}

/// A border of joins costs nothing inside it. Any other stage would be computed again for each piece.
fn cheap_to_slice(stream: &Stream, input: &Term) -> Result<Term> {
    let narrow = |term: Term, (axis, len): (usize, &usize)| term.sliced(axis, (len / 2..len / 2 + 1).into());
    let middle = input.shape()?.iter().enumerate().try_fold(input.clone(), narrow)?;
    if middle.is_elementwise() { Ok(input.clone()) } else { Ok(Term::array(&input.to_array(WHAT, stream)?)) }
}

/// How one filtered axis is cut into blocks.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    taps: usize,
    block: usize,
    /// From one block to the next, which is the results that each gives.
    step: usize,
}

impl Cut {
    fn new(axis: usize, len: usize, taps: usize, is_alone: bool) -> Cut {
        let overlap = taps - 1;
        let ample = if is_alone { (FILTERS_IN_BLOCK * overlap).min(FAST_BLOCK) } else { 0 };
        let block = ample.max(MIN_FILTERS_IN_BLOCK * overlap).max(MIN_BLOCK).next_power_of_two();
        if len <= block {
            let block = smooth_length(len);
            return Cut { axis, taps, block, step: block - overlap };
        }
        Cut { axis, taps, block, step: (block - overlap) / ALIGNMENT * ALIGNMENT }
    }
}

/// The least length from `len` on that is a power of two, at least 2, times 1, 3, 5, 9 or 15. Those transform quickly.
fn smooth_length(len: usize) -> usize {
    [1, 3, 5, 9, 15]
        .map(|odd| odd * len.div_ceil(odd).max(2).next_power_of_two())
        .into_iter()
        .fold(usize::MAX, usize::min)
}

struct OverlapSave<'a> {
    stream: &'a Stream,
    cuts: Vec<Cut>,
    response: Response,
}

impl OverlapSave<'_> {
    fn cut_along(&self, axis: usize) -> Cut {
        self.cuts.iter().copied().find(|cut| cut.axis == axis).unwrap_or(Cut { axis, taps: 1, block: 1, step: 1 })
    }

    /// Cuts the work into pieces along the first axis that has several blocks.
    fn fill(&self, output: &RawArray, input: &Term) -> Result<()> {
        let shape = output.shape();
        let counts: Dims = (0..shape.len()).map(|axis| shape[axis].div_ceil(self.cut_along(axis).step)).collect();
        let factors = counts.iter().copied().chain(self.cuts.iter().map(|cut| cut.block));
        let bytes = factors.fold(output.dtype.wide().size(), usize::saturating_mul);
        let piece_bytes = self.stream.card().map_or(0, |card| card.l2_bytes / CACHE_PART).max(MIN_PIECE_BYTES);
        let Some(axis) = counts.iter().position(|&count| count > 1).filter(|_| bytes > piece_bytes) else {
            return self.fill_piece(output, input, &counts);
        };
        let cut = self.cut_along(axis);
        let piece_len = (piece_bytes / (bytes / counts[axis])).max(1) * cut.step;
        (0..shape[axis]).step_by(piece_len).try_for_each(|start| {
            let end = shape[axis].min(start + piece_len);
            self.fill(&output.narrowed(axis, start..end)?, &input.sliced(axis, (start..end + cut.taps - 1).into())?)
        })
    }

    /// `counts` has the blocks along each axis.
    fn fill_piece(&self, output: &RawArray, input: &Term, counts: &[usize]) -> Result<()> {
        let (stream, dtype, rank) = (self.stream, output.dtype.wide(), counts.len());
        let mut whole_blocks = input.clone().cast(dtype);
        for &Cut { axis, block, step, .. } in self.cuts.iter().rev() {
            let missing = (counts[axis] - 1) * step + block - input.shape()?[axis];
            whole_blocks = zero_padded(&whole_blocks, axis, [0, missing])?;
        }
        let mut blocks = whole_blocks.to_array(WHAT, stream)?;
        for cut in &self.cuts {
            blocks.layout =
                blocks.layout.windows(cut.axis, cut.block)?.slice_axis(cut.axis, step(.., cut.step as isize))?;
        }

        let (axes, lengths): (Dims, Dims) = (rank..).zip(self.cuts.iter().map(|cut| cut.block)).unzip();
        let fourier = Fourier { lengths: &lengths, ..Fourier::new(WHAT, stream, Domain::of(dtype), &axes) };
        let spectra = fourier.forward(&Term::array(&blocks))?;
        assign(WHAT, stream, from_ref(&spectra), &[Term::array(&spectra) * Term::array(&self.response.spectrum)])?;
        let circular = Fourier { norm: FftNorm::Forward, ..fourier }.inverse_consuming(spectra)?;
        self.save(output, &circular, 0)
    }

    /// Copies the right results of each block to their places. The axes of the first `done` cuts already match.
    fn save(&self, output: &RawArray, circular: &RawArray, done: usize) -> Result<()> {
        let Some(&Cut { axis, taps, step, .. }) = self.cuts.get(done) else {
            let results =
                (Term::array(circular) * Term::array(&self.response.scale).cast(circular.dtype)).cast(output.dtype);
            return assign(WHAT, self.stream, from_ref(output), &[results]);
        };
        let (len, in_block) = (output.shape()[axis], output.layout.rank());
        // The whole blocks, and then a last one that the output ends in.
        for (blocks, kept) in [(0..len / step, step), (len / step..len.div_ceil(step), len % step)] {
            if !blocks.is_empty() {
                let places = output.narrowed(axis, blocks.start * step..)?.layout;
                let shape = [&with_length(places.shape(), axis, blocks.len())[..], &[kept]].concat();
                let mut strides = [places.strides(), &[places.strides()[axis]]].concat();
                strides[axis] *= step as isize;
                let results = circular.narrowed(axis, blocks)?.narrowed(in_block, taps - 1..taps - 1 + kept)?;
                self.save(&output.viewed(Layout::new(&shape, &strides, places.offset())?), &results, done + 1)?;
            }
        }
        Ok(())
    }
}
