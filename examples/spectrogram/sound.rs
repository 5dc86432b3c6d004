//! Reads a WAV file piece by piece, and writes one to try that on.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::{BufReader, Chain, Cursor, ErrorKind, Read, Seek};
use std::path::Path;

use hound::{Error, SampleFormat, WavReader, WavSpec, WavWriter};

/// A new header, and then the file's samples.
type Tidied = Chain<Cursor<Vec<u8>>, BufReader<File>>;

pub struct Sound {
    reader: WavReader<Tidied>,
    pub channels: usize,
    /// Samples in a second, and in all, of each channel.
    pub rate: f64,
    pub len: usize,
}

fn explained(error: Error) -> String {
    const READABLE: &str = "this reads WAV files of 8 to 32-bit PCM or of 32-bit floats";
    match error {
        // hound reports the end of a file as either of these.
        Error::IoError(cause) if matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::Other) => {
            "the file ends before its WAV data does; it is empty or truncated".into()
        }
        Error::IoError(cause) => cause.to_string(),
        Error::FormatError(cause) => format!("{cause}; {READABLE}"),
        _ => format!("the samples are compressed or of a rare size; {READABLE}"),
    }
}

/// Keeps only the format and the data. hound would lose its place after a tag of odd length, which has a byte of
/// padding, and refuse the unknown length of a file that was written to a pipe.
fn tidied(path: &Path) -> Result<Tidied, Error> {
    let mut file = BufReader::new(File::open(path)?);
    let (mut header, size) = (vec![0; 12], file.get_ref().metadata()?.len());
    file.read_exact(&mut header)?;
    hound::read_wave_header(&mut &header[..])?;
    loop {
        let (mut name, mut len) = ([0; 4], [0; 4]);
        file.read_exact(&mut name).and_then(|()| file.read_exact(&mut len))?;
        let mut len = u32::from_le_bytes(len);
        if &name == b"data" && len == u32::MAX {
            len = (size - file.stream_position()?).try_into().unwrap_or(len);
        }
        if [b"fmt ", b"data"].contains(&&name) {
            header.extend(name.into_iter().chain(len.to_le_bytes()));
        }
        match &name {
            b"data" => return Ok(Cursor::new(header).chain(file)),
            b"fmt " => _ = file.by_ref().take(len.into()).read_to_end(&mut header)?,
            _ => file.seek_relative(i64::from(len) + i64::from(len % 2))?,
        }
    }
}

impl Sound {
    pub fn open(path: &Path) -> Result<Sound, String> {
        let reader = tidied(path).and_then(WavReader::new).map_err(explained)?;
        let (spec, len) = (reader.spec(), reader.duration() as usize);
        if len == 0 {
            return Err("the file has no samples".into());
        }
        Ok(Sound { reader, channels: spec.channels.into(), rate: spec.sample_rate.into(), len })
    }

    /// The next `len` samples of each channel, interleaved, with full scale at 1. Silence follows the end.
    pub fn read(&mut self, len: usize) -> Result<Vec<f32>, String> {
        let (spec, count) = (self.reader.spec(), len * self.channels);
        let full_scale = (f32::from(spec.bits_per_sample) - 1.0).exp2();
        let samples: Result<Vec<f32>, _> = match spec.sample_format {
            SampleFormat::Float => self.reader.samples().take(count).collect(),
            SampleFormat::Int => {
                self.reader.samples::<i32>().take(count).map(|sample| Ok(sample? as f32 / full_scale)).collect()
            }
        };
        let mut samples = samples.map_err(explained)?;
        if !samples.iter().all(|sample| sample.is_finite()) {
            return Err("a sample is NaN or infinite".into());
        }
        samples.resize(count, 0.0);
        Ok(samples)
    }
}

/// A scale of plucked notes on the left and a wavering sweep on the right, both over a loud hum.
pub fn synthesise(path: &Path) -> Result<(), Error> {
    const RATE: u32 = 16_000;
    const SECONDS: u32 = 8;
    const SEMITONES: [f64; 8] = [0.0, 2.0, 4.0, 5.0, 7.0, 9.0, 11.0, 12.0];
    let spec = WavSpec { channels: 2, sample_rate: RATE, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let mut writer = WavWriter::create(path, spec)?;
    for time in (0..RATE * SECONDS).map(|sample| f64::from(sample) / f64::from(RATE)) {
        let (pitch, age) = (440.0 * (SEMITONES[time as usize] / 12.0).exp2(), time.fract());
        let harmonic = |number: f64| (TAU * number * pitch * age).sin() * (-age * (4.0 + number)).exp() / number;
        let note = (1..=6).map(|number| harmonic(number.into())).sum::<f64>() * (age * 200.0).min(1.0);
        let sweep = (TAU * (7500.0 * time - 35.0 * time.powi(3)) + 60.0 * (TAU * 2.0 * time).sin()).sin();
        let hum = (TAU * 50.0 * time).sin();
        for channel in [0.25 * note, 0.05 * sweep] {
            writer.write_sample(((channel + 0.4 * hum) * f64::from(i16::MAX)) as i16)?;
        }
    }
    writer.finalize()
}
