//! Reads a WAV file piece by piece, and writes one to try that on.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;

use hound::{SampleFormat, WavSpec, WavWriter};

const PCM: u64 = 1;
const FLOAT: u64 = 3;
/// The format's real tag comes later in its chunk.
const EXTENSIBLE: u64 = 0xfffe;
/// A program that writes to a pipe cannot go back to give the data's length, and claims this much or more.
const LEAST_PLACEHOLDER: u64 = 0x7fff_0000;
/// Filtering larger samples could overflow.
const MAX_SAMPLE: f32 = 1e30;

#[derive(Clone, Copy)]
enum Encoding {
    /// Eight bits, with silence at 128.
    Unsigned,
    /// With so many bytes of padding above it.
    Signed {
        padding: usize,
    },
    Single,
    Double,
}

#[derive(Clone, Copy)]
struct Format {
    channels: usize,
    rate: f64,
    sample_bytes: usize,
    encoding: Encoding,
}

pub struct Sound {
    data: io::Take<BufReader<File>>,
    format: Format,
    pub channels: usize,
    /// Samples in a second, and in all, of each channel.
    pub rate: f64,
    pub len: usize,
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The length may be a lie, so memory grows only with what is there.
fn next_bytes(file: &mut impl Read, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file.take(len).read_to_end(&mut bytes)? as u64 == len {
        true => Ok(bytes),
        false => Err(io::Error::new(ErrorKind::UnexpectedEof, "the file is empty or truncated")),
    }
}

impl Format {
    fn parse(chunk: &[u8]) -> io::Result<Format> {
        let field = |place: usize, len: usize| chunk.get(place..place + len).map_or(0, little_endian);
        let (channels, rate, frame_bytes, bits) = (field(2, 2), field(4, 4), field(12, 2), field(14, 2));
        let (tag, used_bytes) = (if field(0, 2) == EXTENSIBLE { field(24, 2) } else { field(0, 2) }, bits.div_ceil(8));
        let sample_bytes = frame_bytes.checked_div(channels).filter(|bytes| bytes * channels == frame_bytes);
        let sample_bytes = sample_bytes.ok_or_else(|| io::Error::other("the WAV header is damaged"))?;
        let encoding = match (tag, sample_bytes, used_bytes) {
            (PCM, 1, 1) => Encoding::Unsigned,
            (PCM, 2..=8, 2..) if used_bytes <= sample_bytes => {
                Encoding::Signed { padding: (sample_bytes - used_bytes) as usize }
            }
            (FLOAT, 4, 4) => Encoding::Single,
            (FLOAT, 8, 8) => Encoding::Double,
            (PCM | FLOAT, ..) => {
                return Err(io::Error::other(format!("{bits} bits in {sample_bytes} bytes are no sample")));
            }
            _ => {
                return Err(io::Error::other(format!("the samples are compressed, in format {tag}; save them as PCM")));
            }
        };
        Ok(Format { channels: channels as usize, rate: rate as f64, sample_bytes: sample_bytes as usize, encoding })
    }

    /// With full scale at 1.
    fn decode(self, bytes: &[u8]) -> f32 {
        let bits = little_endian(bytes);
        match self.encoding {
            Encoding::Unsigned => bits as f32 / 128.0 - 1.0,
            Encoding::Signed { padding } => {
                (bits << (64 - 8 * (bytes.len() - padding))) as i64 as f32 / i64::MAX as f32
            }
            Encoding::Single => f32::from_bits(bits as u32),
            Encoding::Double => f64::from_bits(bits) as f32,
        }
    }
}

impl Sound {
    pub fn open(path: &Path) -> io::Result<Sound> {
        let mut file = BufReader::new(File::open(path)?);
        let (start, metadata) = (next_bytes(&mut file, 12)?, file.get_ref().metadata()?);
        if (&start[..4], &start[8..]) != (b"RIFF", b"WAVE") {
            return Err(io::Error::other("this is not a WAV file of the usual kind, which starts with RIFF"));
        }
        let (mut format, mut position) = (None, start.len() as u64);
        let claimed = loop {
            let head = next_bytes(&mut file, 8)?;
            let (name, len) = (&head[..4], little_endian(&head[4..]));
            position += head.len() as u64;
            if name == b"data" {
                break len;
            }
            let chunk = next_bytes(&mut file, len.next_multiple_of(2))?;
            position += chunk.len() as u64;
            if name == b"fmt " {
                format = Some(Format::parse(&chunk)?);
            }
        };
        let format @ Format { channels, rate, sample_bytes, .. } =
            format.ok_or_else(|| io::Error::other("the WAV data has no format before it"))?;

        // A recorder that was interrupted leaves the header of an empty file.
        let is_unfinished = claimed == 0 && little_endian(&start[4..8]) + 8 <= position;
        let rest = metadata.len().saturating_sub(position);
        let is_unknown = is_unfinished || claimed == u64::from(u32::MAX) || claimed >= LEAST_PLACEHOLDER.max(rest);
        if is_unknown && !metadata.is_file() {
            return Err(io::Error::other("the WAV header does not give the length; save the sound to a file first"));
        }
        let len = if is_unknown { rest } else { claimed } as usize / (channels * sample_bytes);
        if len == 0 {
            return Err(io::Error::other("the file has no samples"));
        }
        Ok(Sound { data: file.take((len * channels * sample_bytes) as u64), format, channels, rate, len })
    }

    /// The next `len` samples of each channel, interleaved, with full scale at 1. Silence follows the end.
    pub fn read(&mut self, len: usize) -> io::Result<Vec<f32>> {
        let (count, width) = (len * self.channels, self.format.sample_bytes);
        let wanted = self.data.limit().min((count * width) as u64);
        let bytes = next_bytes(&mut self.data, wanted)?;
        let mut samples = Vec::from_iter(bytes.chunks(width).map(|sample| self.format.decode(sample)));
        if !samples.iter().all(|sample| sample.abs() <= MAX_SAMPLE) {
            return Err(io::Error::other("a sample is NaN, infinite or far past full scale"));
        }
        samples.resize(count, 0.0);
        Ok(samples)
    }
}

/// A scale of plucked notes on the left and a wavering sweep on the right, both over a loud hum.
pub fn synthesise(path: &Path) -> hound::Result<()> {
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
