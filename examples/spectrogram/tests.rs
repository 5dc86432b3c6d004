//! WAV files as programs save them.

use crate::sound::Sound;

/// The tag, the bytes of a sample, its bits, and what follows those in the format's chunk.
type Kind<'a> = (u16, u16, u16, &'a [u8]);

const PLAIN: Kind = (1, 2, 16, &[]);
/// One half, and minus one.
const PLAIN_DATA: &[u8] = &[0, 0x40, 0, 0x80];

/// A mono file with a tag of odd length. Its header is that of an empty file, but for the data's `claimed` bytes.
fn read((tag, bytes, bits, extension): Kind, claimed: usize, data: &[u8]) -> std::io::Result<Vec<f32>> {
    let fields = [tag, 1, 8000, 0, 8000 * bytes, 0, bytes, bits].map(u16::to_le_bytes);
    let (format, size) = ([fields.as_flattened(), extension].concat(), |len: usize| (len as u32).to_le_bytes());
    let start = b"RIFF\x24\0\0\0WAVEJUNK\x01\0\0\0x\0fmt ";
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, [&start[..], &size(format.len()), &format, b"data", &size(claimed), data].concat())?;
    let mut sound = Sound::open(file.path())?;
    sound.read(sound.len + 1)
}

#[test]
fn every_encoding_gives_the_same_samples() {
    let of_24_valid_bits = &[&[22, 0, 24, 0, 0, 0, 0, 0, 1][..], &[0; 15]].concat();
    let cases: [(Kind, &[u8]); _] = [
        (PLAIN, PLAIN_DATA),
        ((1, 1, 8, &[]), &[192, 0]),
        ((1, 2, 12, &[]), PLAIN_DATA),
        ((1, 3, 24, &[]), &[0, 0, 0x40, 0, 0, 0x80]),
        ((1, 4, 24, &[]), &[0, 0, 0x40, 0, 0, 0, 0x80, 0]),
        ((1, 4, 32, &[0, 0]), &[0, 0, 0, 0x40, 0, 0, 0, 0x80]),
        ((0xfffe, 4, 32, of_24_valid_bits), &[0, 0, 0, 0x40, 0, 0, 0, 0x80]),
        ((3, 4, 32, &[]), &[0.5f32, -1.0].map(f32::to_le_bytes).concat()),
        ((3, 8, 64, &[]), &[0.5f64, -1.0].map(f64::to_le_bytes).concat()),
    ];
    for (kind, data) in cases {
        assert_eq!(read(kind, data.len(), data).unwrap(), [0.5, -1.0, 0.0], "{kind:?}");
    }
}

#[test]
fn an_unknown_length_reaches_to_the_last_whole_sample() {
    for claimed in [0, 0x7fff_f000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff] {
        assert_eq!(read(PLAIN, claimed, &[PLAIN_DATA, &[7]].concat()).unwrap(), [0.5, -1.0, 0.0], "{claimed}");
    }
}

#[test]
fn mistakes_name_their_cause() {
    let cases: [(Kind, usize, &[u8], &str); _] = [
        (PLAIN, 6, PLAIN_DATA, "truncated"),
        (PLAIN, 0, &[], "no samples"),
        ((7, 1, 8, &[]), 4, PLAIN_DATA, "compressed"),
        ((1, 0, 16, &[]), 4, PLAIN_DATA, "16 bits in 0 bytes"),
        ((3, 4, 32, &[]), 4, &f32::NAN.to_le_bytes(), "NaN"),
        ((3, 4, 32, &[]), 4, &f32::MAX.to_le_bytes(), "past full scale"),
    ];
    for (kind, claimed, data, cause) in cases {
        let message = read(kind, claimed, data).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
