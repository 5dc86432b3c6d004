//! Windows, frequencies, short-time spectra and convolution through the FFT.

use cuarray::{CuVector, DynExpr, DynTensor, Error, ErrorKind, Frames, Result, Window};

use crate::array::{cuarray_array, cuarray_dtype, dtype_of, new_array};
use crate::device::{cuarray_stream, stream_of};
use crate::expr::{cuarray_expr, take};
use crate::filters::{cuarray_extent, extent_of};
use crate::status::*;

/// A taper, as in `scipy.signal.windows`.
pub type cuarray_window_kind = i32;

/// All ones.
pub const CUARRAY_WINDOW_RECTANGULAR: cuarray_window_kind = 0;
/// A raised cosine.
pub const CUARRAY_WINDOW_HANN: cuarray_window_kind = 1;
/// A raised cosine that ends at 0.08.
pub const CUARRAY_WINDOW_HAMMING: cuarray_window_kind = 2;
/// Three cosines.
pub const CUARRAY_WINDOW_BLACKMAN: cuarray_window_kind = 3;
/// Four cosines.
pub const CUARRAY_WINDOW_BLACKMAN_HARRIS: cuarray_window_kind = 4;
/// Five cosines.
pub const CUARRAY_WINDOW_FLAT_TOP: cuarray_window_kind = 5;
/// A triangle.
pub const CUARRAY_WINDOW_BARTLETT: cuarray_window_kind = 6;
/// Its parameter is beta, from 0 to 700.
pub const CUARRAY_WINDOW_KAISER: cuarray_window_kind = 7;
/// Its parameter is the standard deviation, in samples.
pub const CUARRAY_WINDOW_GAUSSIAN: cuarray_window_kind = 8;
/// Its parameter is the fraction that tapers, from 0 to 1.
pub const CUARRAY_WINDOW_TUKEY: cuarray_window_kind = 9;

/// How a signal is cut into frames.
#[repr(C)]
pub struct cuarray_frames {
    /// The samples in a frame.
    pub len: usize,
    /// Those that it shares with the next.
    pub overlap: usize,
    /// The length that it is padded to with zeros, at least `len`.
    pub fft_len: usize,
    /// It is periodic.
    pub window: cuarray_window_kind,
    /// For a window that has one.
    pub parameter: f64,
}

fn window_of(kind: cuarray_window_kind, parameter: f64) -> Result<Window> {
    Ok(match kind {
        CUARRAY_WINDOW_RECTANGULAR => Window::Rectangular,
        CUARRAY_WINDOW_HANN => Window::Hann,
        CUARRAY_WINDOW_HAMMING => Window::Hamming,
        CUARRAY_WINDOW_BLACKMAN => Window::Blackman,
        CUARRAY_WINDOW_BLACKMAN_HARRIS => Window::BlackmanHarris,
        CUARRAY_WINDOW_FLAT_TOP => Window::FlatTop,
        CUARRAY_WINDOW_BARTLETT => Window::Bartlett,
        CUARRAY_WINDOW_KAISER => Window::Kaiser(parameter),
        CUARRAY_WINDOW_GAUSSIAN => Window::Gaussian(parameter),
        CUARRAY_WINDOW_TUKEY => Window::Tukey(parameter),
        _ => return Err(bad_argument(format!("{kind} is no window"))),
    })
}

fn frames_of(cuarray_frames { len, overlap, fft_len, window, parameter }: cuarray_frames) -> Result<Frames> {
    Ok(Frames { len, overlap, fft_len, window: window_of(window, parameter)? })
}

fn rounded(values: CuVector<f64>, dtype: cuarray_dtype) -> Result<DynTensor> {
    match dtype_of(dtype)? {
        dtype if dtype.is_float() => DynExpr::from(values).cast(dtype).eval(),
        dtype => Err(Error::new(ErrorKind::DType, format!("{dtype} is not a real floating-point type"))),
    }
}

/// A vector of a window: periodic, for spectra, or else symmetric. Most kinds ignore the parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_window(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    kind: cuarray_window_kind,
    parameter: f64,
    len: usize,
    is_symmetric: bool,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let make = if is_symmetric { CuVector::symmetric_window } else { CuVector::window };
    new_array(out, || rounded(make(stream_of(stream)?, window_of(kind, parameter)?, len)?, dtype))
}

/// The frequencies of `cuarray_fft` for `len` samples that are `spacing` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_fftfreq(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    len: usize,
    spacing: f64,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || rounded(CuVector::fftfreq(stream_of(stream)?, len, spacing)?, dtype))
}

/// The same for `cuarray_rfft`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_rfftfreq(
    stream: *const cuarray_stream,
    dtype: cuarray_dtype,
    len: usize,
    spacing: f64,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    new_array(out, || rounded(CuVector::rfftfreq(stream_of(stream)?, len, spacing)?, dtype))
}

/// The analytic signal of a real one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_hilbert(
    x: *mut cuarray_expr,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.hilbert(signed(axis)))
}

/// The short-time Fourier transform, padded and scaled as SciPy's `stft`. The frequencies take the place of the axis,
/// and a new last one has the frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stft(
    x: *mut cuarray_expr,
    frames: cuarray_frames,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.stft(frames_of(frames)?, signed(axis)))
}

/// The same for only the frames that lie inside the signal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_stft_unpadded(
    x: *mut cuarray_expr,
    frames: cuarray_frames,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.stft_unpadded(frames_of(frames)?, signed(axis)))
}

/// The inverse of `cuarray_stft` for a real signal. The axis is that of the frequencies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_istft(
    x: *mut cuarray_expr,
    frames: cuarray_frames,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.istft(frames_of(frames)?, signed(axis)))
}

/// The same for a complex signal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_istft_complex(
    x: *mut cuarray_expr,
    frames: cuarray_frames,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.istft_complex(frames_of(frames)?, signed(axis)))
}

/// Welch's estimate of the power spectral density, for `rate` samples in a unit of time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_welch(
    x: *mut cuarray_expr,
    frames: cuarray_frames,
    rate: f64,
    axis: usize,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x] = take([x]);
    new_array(out, || x?.welch(frames_of(frames)?, rate, signed(axis)))
}

/// The convolution with weights of the same rank, through the FFT. Their axes of length one are a batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuarray_fft_convolve(
    x: *mut cuarray_expr,
    weights: *mut cuarray_expr,
    extent: cuarray_extent,
    out: *mut *mut cuarray_array,
) -> cuarray_status {
    let [x, weights] = take([x, weights]);
    new_array(out, || x?.fft_convolve(weights?, extent_of(extent)?))
}
