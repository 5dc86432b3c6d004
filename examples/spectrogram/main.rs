//! Streams a WAV file through a high-pass filter, and draws its spectrogram.
//!
//!     cargo run --release --features fft --example spectrogram [SOUND.wav [PICTURE.png]]
//!
//! With no file it makes up a sound. What it writes goes to the temporary folder, unless it is given a picture's path.

mod picture;
mod sound;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cuarray::prelude::*;

use crate::sound::Sound;

/// In hertz. Hum and rumble lie below it.
const CUTOFF: f64 = 200.0;
const FRAMES: Frames = Frames { overlap: 384, ..Frames::new(512) };
const HOP: usize = FRAMES.len - FRAMES.overlap;
/// A longer sound has several frames in each column.
const MAX_COLUMNS: usize = 800;
const FRAMES_IN_PIECE: usize = 256;
/// From the loudest colour down to black.
const DECIBELS: f32 = 70.0;

/// A Butterworth filter of order six.
fn high_pass(rate: f64) -> [[f64; 6]; 3] {
    let (sin, cos) = (TAU * CUTOFF / rate).sin_cos();
    [1.0, 3.0, 5.0].map(|pole: f64| {
        let (gain, damping) = ((1.0 + cos) / 2.0, sin * (pole * PI / 12.0).cos());
        [gain, -2.0 * gain, gain, 1.0 + damping, -2.0 * cos, 1.0 - damping]
    })
}

/// The amplitude at each frequency, from zero up, and time. Only one piece of the sound is in memory at once.
fn spectrogram(stream: &Stream, path: &Path) -> Result<CuTensor<f32>, Box<dyn Error>> {
    let mut sound = Sound::open(path)?;
    if sound.rate <= 2.0 * CUTOFF {
        return Err(format!("{} samples a second are too few for a filter at {CUTOFF} Hz", sound.rate).into());
    }
    let frames_in_column = sound.len.div_ceil(HOP * MAX_COLUMNS);
    let columns = sound.len.div_ceil(HOP * frames_in_column);
    let columns_in_piece = FRAMES_IN_PIECE.div_ceil(frames_in_column);
    let sections = high_pass(sound.rate);

    // Two things pass from piece to piece: the filter's state, and the samples that the next frame shares.
    let mut state = CuTensor::<f64>::zeros(stream, [sections.len(), 2, sound.channels])?;
    let mut shared = CuMatrix::<f32>::zeros(stream, [FRAMES.overlap, sound.channels])?;
    let mut strips = Vec::new();
    for done in (0..columns).step_by(columns_in_piece) {
        let columns = columns_in_piece.min(columns - done);
        let len = columns * frames_in_column * HOP;
        let piece = CuMatrix::from_shape(stream, [len, sound.channels], &sound.read(len)?)?;
        let filtered;
        (filtered, state) = piece.sosfilt_with_state(&sections, 0, &state)?;
        let samples = concat(0, [&shared, &filtered])?;
        shared.assign(samples.slice(len..)?)?;
        // The axes are the frequencies, the channels and the frames.
        let amplitudes = samples.stft_unpadded(FRAMES, 0)?.abs().mean_axis(1)?;
        strips.push(amplitudes.reshape([FRAMES.len / 2 + 1, columns, frames_in_column])?.mean_axis(2)?);
    }
    Ok(concat(1, &strips)?)
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let in_temporary = |name: &str| std::env::temp_dir().join(name);
    let about = |path: &Path, error: &dyn Error| format!("{}: {error}", path.display());
    let input = match paths.next() {
        Some(path) => path,
        None => {
            let path = in_temporary("cuarray-spectrogram.wav");
            sound::synthesise(&path).map_err(|error| about(&path, &error))?;
            path
        }
    };
    let output = paths.next().unwrap_or_else(|| in_temporary("cuarray-spectrogram.png"));
    if output.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(format!("{}: the picture's name must end with .png", output.display()).into());
    }

    let stream = Device::best().stream();
    let amplitudes: CuMatrix<f32> =
        spectrogram(&stream, &input).map_err(|error| about(&input, &*error))?.into_rank()?;
    let loudest = amplitudes.max()?.item()?.max(f32::MIN_POSITIVE);
    let levels =
        ((amplitudes.flip(0)? / loudest).log10() * (20.0 / DECIBELS) + 1).maximum(0.0) * f32::from(picture::LEVELS);
    picture::save(&output, &levels.round().cast().eval()?).map_err(|error| about(&output, &*error))?;
    println!("{}: drew {} as {}", stream.device(), input.display(), output.display());
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
