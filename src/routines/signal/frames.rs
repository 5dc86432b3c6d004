//! Spectra of a signal's overlapping frames: the short-time Fourier transform, its inverse, and Welch's average.

use super::fourier::{Domain, Fourier};
use super::window::Window;
use super::zero_padded;
use crate::base::error::ensure;
use crate::base::layout::{AxisSet, with_length};
use crate::expression::{Term, assign};
use crate::routines::check_field;
use crate::routines::filters::uploaded;
use crate::runtime::RawArray;
use crate::{Layout, Op, Reduction, Result, Stream, step};

/// A sample is lost if the squares of the windows over it add up to no more than this, as in SciPy.
const NEGLIGIBLE_WEIGHT: f64 = 1e-10;

/// How a signal is cut into frames for [`stft`](crate::Spectral::stft) and [`welch`](crate::Spectral::welch).
///
/// ```
/// use cuarray::{Frames, Window};
///
/// let finer = Frames { overlap: 768, window: Window::Blackman, ..Frames::new(1024) };
/// assert_eq!(finer.fft_len, 1024);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frames {
    /// The samples in a frame: SciPy's `nperseg`.
    pub len: usize,
    /// Those that it shares with the next, fewer than `len`: SciPy's `noverlap`.
    pub overlap: usize,
    /// The length that a frame is padded to with zeros, at least `len`: SciPy's `nfft`.
    pub fft_len: usize,
    /// It is periodic.
    pub window: Window,
}

impl Frames {
    /// With a Hann window, half a frame of overlap and no padding, as in SciPy.
    pub const fn new(len: usize) -> Frames {
        Frames { len, overlap: len / 2, fft_len: len, window: Window::Hann }
    }
}

/// Checked frames along an axis. In the arrays here that axis counts the frames, and a new last one runs along each.
pub struct Framing<'a> {
    what: &'a str,
    stream: &'a Stream,
    axis: usize,
    hop: usize,
    fft_len: usize,
    window: Vec<f64>,
}

impl<'a> Framing<'a> {
    pub fn new(what: &'a str, stream: &'a Stream, frames: Frames, axis: usize) -> Result<Self> {
        let Frames { len, overlap, fft_len, window } = frames;
        ensure!(overlap < len, Argument, "{what}: frames of {len} samples cannot overlap by {overlap}");
        ensure!(fft_len >= len, Argument, "{what}: a transform of {fft_len} is shorter than the frames of {len}");
        let values = window.periodic(what, len)?;
        ensure!(values.iter().sum::<f64>().is_normal(), Argument, "{what}: {window:?} is zero over {len} samples");
        Ok(Framing { what, stream, axis, hop: len - overlap, fft_len, window: values })
    }

    /// For the signal's type: the window, with each value changed.
    fn weights(&self, signal: &Term, change: impl Fn(f64) -> f64) -> Result<Term> {
        let values: Vec<_> = self.window.iter().copied().map(change).collect();
        uploaded(self.stream, &values, signal.dtype()?)
    }

    /// The frames that fit.
    fn cut(&self, signal: &Term) -> Result<Term> {
        let (&Framing { what, stream, axis, hop, .. }, len) = (self, self.window.len());
        let (shape, dtype) = (signal.shape()?, signal.dtype()?);
        check_field(what, dtype)?;
        ensure!(shape[axis] >= len, Shape, "{what}: axis {axis} of {shape:?} is shorter than a frame of {len}");
        let samples = signal.to_array(what, stream)?;
        Ok(Term::array(&samples.viewed(samples.layout.windows(axis, len)?.slice_axis(axis, step(.., hop as isize))?)))
    }

    fn spectra(&self, frames: &Term) -> Result<RawArray> {
        let (domain, last) = (Domain::of(frames.dtype()?), frames.shape()?.len() - 1);
        Fourier { lengths: &[self.fft_len], ..Fourier::new(self.what, self.stream, domain, &[last]) }.forward(frames)
    }

    /// With zeros around it, so that frames are centred on its first sample and reach its last.
    pub fn padded(&self, signal: &Term) -> Result<Term> {
        let (own, len) = (signal.shape()?[self.axis], self.window.len());
        let covered = (own + len / 2 * 2).saturating_sub(len).next_multiple_of(self.hop) + len;
        zero_padded(signal, self.axis, [len / 2, covered - own - len / 2])
    }

    /// The frequencies are along the axis, and the frames along a new last one.
    pub fn stft(&self, signal: &Term) -> Result<RawArray> {
        let (frames, gain) = (self.cut(signal)?, self.window.iter().sum::<f64>());
        let spectra = self.spectra(&(frames * self.weights(signal, |weight| weight / gain)?))?;
        Ok(spectra.viewed(spectra.layout.swap_axes(self.axis, spectra.layout.rank() - 1)?))
    }

    /// The signal whose padded transform is nearest to `spectra`.
    pub fn istft(&self, spectra: &Term, domain: Domain) -> Result<RawArray> {
        let (&Framing { what, stream, axis, hop, fft_len, .. }, len) = (self, self.window.len());
        let (shape, last) = (spectra.shape()?, spectra.shape()?.len() - 1);
        let frequencies = if domain == Domain::Real { fft_len / 2 + 1 } else { fft_len };
        ensure!(axis < last, Index, "{what}: the last axis of {shape:?} has the frames, and not the frequencies");
        ensure!(shape[axis] == frequencies, Shape, "{what}: axis {axis} of {shape:?} needs {frequencies} frequencies");
        ensure!(shape[last] > 0, Shape, "{what}: shape {shape:?} has no frames");
        let weight_at = |first: usize| self.window[first..].iter().step_by(hop).map(|it| it * it).sum::<f64>();
        let covers = (0..hop).all(|first| weight_at(first) > NEGLIGIBLE_WEIGHT);
        ensure!(covers, Argument, "{what}: the windows leave some samples out; the frames must overlap more");

        let by_frame = spectra.viewed(|layout| layout.swap_axes(axis, last))?;
        let frames =
            Fourier { lengths: &[fft_len], ..Fourier::new(what, stream, domain, &[last]) }.inverse(&by_frame)?;
        let (frames, gain) = (Term::array(&frames.narrowed(last, ..len)?), self.window.iter().sum::<f64>());
        let sums = self.overlap_add(&(&frames * self.weights(&frames, |weight| weight * gain)?))?;
        let real = frames.clone().cast(frames.dtype()?.real());
        let one_line = with_length(&with_length(&vec![1; last + 1], axis, shape[last]), last, len);
        let weights = self.overlap_add(&self.weights(&real, |weight| weight * weight)?.broadcast(&one_line)?)?;
        let [least, one] = [NEGLIGIBLE_WEIGHT, 1.0].map(|value| Term::constant(value, weights.dtype));
        let weights = Term::array(&weights);
        let divisors = Term::apply(Op::Select, [least.less(&weights), weights, one]);
        (Term::array(&sums) * Term::apply(Op::Recip, [divisors]).cast(sums.dtype)).evaluate(what, stream)
    }

    /// Adds the frames up in their places, and drops half a frame at each end.
    fn overlap_add(&self, frames: &Term) -> Result<RawArray> {
        let (&Framing { what, stream, axis, hop, .. }, len) = (self, self.window.len());
        let (shape, last) = (frames.shape()?, frames.shape()?.len() - 1);
        // Hop t of the signal is the sum over k of hop k of frame t - k, which is a diagonal of the padded frames.
        let depth = len.div_ceil(hop);
        let padded = zero_padded(&zero_padded(frames, last, [0, depth * hop - len])?, axis, [depth - 1; 2])?;
        let (padded, hops) = (padded.evaluate(what, stream)?, shape[axis] + depth - 1);
        let (mut lengths, mut strides) = (with_length(shape, axis, hops), padded.layout.strides().to_vec());
        let frame_stride = strides[axis];
        (lengths[last], strides[last]) = (depth, hop as isize - frame_stride);
        lengths.insert(axis + 1, hop);
        strides.insert(axis + 1, 1);
        let diagonals = padded.viewed(Layout::new(&lengths, &strides, (depth - 1) * frame_stride as usize)?);
        let sums = Term::array(&diagonals).reduced(Reduction::Sum, AxisSet(1 << (last + 1)))?.evaluate(what, stream)?;
        let signal = sums.viewed(Layout::row_major(&with_length(&shape[..last], axis, hops * hop))?);
        signal.narrowed(axis, len / 2..(shape[axis] - 1) * hop + len.div_ceil(2))
    }

    /// The power spectral density, with the frequencies along the axis.
    pub fn welch(&self, signal: &Term, rate: f64) -> Result<RawArray> {
        let Framing { what, stream, axis, fft_len, .. } = *self;
        ensure!(rate.is_normal() && rate > 0.0, Argument, "{what}: {rate} is no sampling rate");
        let (frames, last, dtype) = (self.cut(signal)?, signal.shape()?.len(), signal.dtype()?);
        let centred = &frames - frames.clone().reduced(Reduction::Mean, AxisSet(1 << last))?;
        // Scaling first keeps the squares in range whenever the density is.
        let scale = (rate * self.window.iter().map(|it| it * it).sum::<f64>()).sqrt().recip();
        let spectra = Term::array(&self.spectra(&(centred * self.weights(signal, |weight| weight * scale)?))?);
        let [re, im] = [spectra.clone().cast(dtype.real()), Term::apply(Op::Im, [spectra])];
        let power = (&re * &re + &im * &im).reduced(Reduction::Mean, AxisSet(1 << axis))?.evaluate(what, stream)?;
        if !dtype.is_complex() {
            // These stand for their negatives too.
            let paired = power.narrowed(last, 1..fft_len.div_ceil(2))?;
            let doubled = Term::array(&paired) + Term::array(&paired);
            assign(what, stream, &[paired], &[doubled])?;
        }
        Ok(power.viewed(power.layout.swap_axes(axis, last)?.remove_axis(last)?))
    }
}
