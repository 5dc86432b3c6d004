//! Correlation and convolution through the FFT, by overlap-save.
//!
//! The input is cut into blocks that overlap by the filter's length less one. A block's circular convolution is right
//! but for its first so many results, which are dropped. The blocks go through the transforms a piece of the input at a
//! time, so that what lies between two passes stays in the cache.

use std::slice::from_ref;

use super::fourier::{Domain, FftNorm, Fourier};
use super::zero_padded;
use crate::base::error::{ensure, error};
use crate::base::layout::{AxisSet, Dims, with_length};
use crate::expression::{Term, assign};
use crate::primitives::{Runner, check_type};
use crate::runtime::RawArray;
use crate::{DType, Layout, Op, Reduction, Result, Stream, step};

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

/// Which results of a convolution are kept, as SciPy's `mode` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Every one for which the operands overlap: `n + k - 1` along an axis.
    Full,
    /// The `n` in the middle of those.
    Same,
    /// The `n - k + 1` for which one operand lies inside the other.
    Valid,
}

fn check(input: &Term, weights: &Term) -> Result<()> {
    let (shape, taps, dtype) = (input.shape()?, weights.shape()?, input.dtype()?);
    ensure!(dtype.is_inexact(), DType, "{WHAT} has no meaning for {dtype}; cast it");
    check_type(WHAT, weights.dtype()?, dtype)?;
    ensure!(shape.len() == taps.len(), Shape, "{WHAT}: shapes {shape:?} and {taps:?} differ in rank");
    ensure!(!taps.contains(&0), Shape, "{WHAT}: the weights, of shape {taps:?}, are empty");
    Ok(())
}

fn flipped(term: &Term) -> Result<Term> {
    term.viewed(|layout| (0..layout.rank()).try_fold(layout, Layout::flip))
}

pub fn fft_convolve(stream: &Stream, input: &Term, weights: &Term, extent: Extent) -> Result<RawArray> {
    check(input, weights)?;
    let (shape, taps) = (input.shape()?, weights.shape()?);
    let is_inside = shape != taps && !shape.contains(&0) && shape.iter().zip(taps).all(|(len, taps)| len <= taps);
    if extent == Extent::Valid && is_inside {
        return correlate_by_fft(stream, weights, &flipped(input)?);
    }
    let fits = shape.iter().zip(taps).all(|(len, &taps)| *len >= taps || taps == 1);
    ensure!(fits || extent != Extent::Valid, Shape, "{WHAT}: neither of shapes {shape:?} and {taps:?} fits inside the other");
    let padded = taps.iter().enumerate().try_rfold(input.clone(), |term, (axis, &taps)| match extent {
        Extent::Full => zero_padded(&term, axis, [taps - 1; 2]),
        Extent::Same => zero_padded(&term, axis, [taps / 2, (taps - 1) / 2]),
        Extent::Valid => Ok(term),
    })?;
    correlate_by_fft(stream, &padded, &flipped(weights)?)
}

/// `y[i] = Σ input[i + j] weights[j]`, wherever the weights lie inside the input, as a new row-major array.
///
/// The runner must be a stream, as transforms are not planned. A NaN or an infinity spoils each block that holds it.
pub fn correlate_by_fft(runner: &dyn Runner, input: &Term, weights: &Term) -> Result<RawArray> {
    let stream = runner.as_stream().ok_or_else(|| error!(Cuda, "a bug in cuarray: an FFT cannot be part of a plan"))?;
    check(input, weights)?;
    let (shape, taps, dtype) = (input.shape()?, weights.shape()?, input.dtype()?);
    let kept = |(&len, &taps): (&usize, &usize)| (len + 1).checked_sub(taps);
    let kept: Option<Dims> = shape.iter().zip(taps).map(kept).collect();
    let kept = kept.ok_or_else(|| error!(Shape, "{WHAT}: weights of shape {taps:?} do not fit inside {shape:?}"))?;
    let filtered: Dims = (0..taps.len()).filter(|&axis| taps[axis] > 1).collect();
    if filtered.is_empty() {
        return (input * weights).evaluate(WHAT, stream);
    }
    let output = stream.array(&kept, dtype)?;
    if output.layout.is_empty() {
        return Ok(output);
    }
    let cuts = filtered.iter().map(|&axis| Cut::new(axis, shape[axis], taps[axis], filtered.len() == 1)).collect();
    OverlapSave::new(stream, cuts, weights)?.fill(&output, &cheap_to_slice(stream, input)?).map(|()| output)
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
    /// Of the flipped weights, divided by their `size` and a block's elements. It has the cuts' axes.
    spectrum: Term,
    /// The largest weight's. Leaving it to the end keeps the spectra in range.
    size: Term,
}

impl<'a> OverlapSave<'a> {
    fn new(stream: &'a Stream, cuts: Vec<Cut>, weights: &Term) -> Result<Self> {
        let weights = flipped(weights)?.cast(weights.dtype()?.wide()).evaluate(WHAT, stream)?;
        let (taps, blocks): (Dims, Dims) = cuts.iter().map(|cut| (cut.taps, cut.block)).unzip();
        let (dtype, weights) = (weights.dtype, Term::array(&weights.viewed(Layout::row_major(&taps)?)));
        let least = if dtype.real() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        let sizes =
            Term::apply(Op::Maximum, [Term::apply(Op::Abs, [weights.clone()]), Term::constant(least, dtype.real())]);
        let size = sizes.reduced(Reduction::Max, AxisSet((1 << taps.len()) - 1))?.evaluate(WHAT, stream)?;
        let size = Term::array(&size.viewed(Layout::row_major(&[])?)).cast(dtype);
        let axes: Dims = (0..taps.len()).collect();
        let fourier = Fourier::new(WHAT, stream, Domain::of(dtype), &axes);
        let spectrum = Fourier { lengths: &blocks, norm: FftNorm::Forward, ..fourier }.forward(&(weights / &size))?;
        Ok(OverlapSave { stream, cuts, spectrum: Term::array(&spectrum), size })
    }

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
        assign(WHAT, stream, from_ref(&spectra), &[Term::array(&spectra) * &self.spectrum])?;
        let circular = Fourier { norm: FftNorm::Forward, ..fourier }.inverse_consuming(spectra)?;
        self.save(output, &circular, 0)
    }

    /// Copies the right results of each block to their places. The axes of the first `done` cuts already match.
    fn save(&self, output: &RawArray, circular: &RawArray, done: usize) -> Result<()> {
        let Some(&Cut { axis, taps, step, .. }) = self.cuts.get(done) else {
            let results = (Term::array(circular) * &self.size).cast(output.dtype);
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
