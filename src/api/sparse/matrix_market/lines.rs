//! A file's lines, out of any compression and with their numbers.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::str::FromStr;

use arrayvec::ArrayVec;
use flate2::read::MultiGzDecoder;

use crate::api::npy::damaged;
use crate::base::error::error;
use crate::{Error, Result};

/// The format allows 1024. A file with no line breaks must not fill the memory.
const MAX_LINE_BYTES: usize = 1 << 20;
/// The characters of a bad word that a message shows.
const MAX_QUOTED: usize = 40;
const GZIP: &[u8] = b"\x1f\x8b";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Files that are mistaken for these: where each has its mark, the mark, and what to say.
const OTHER_FORMATS: [(usize, &[u8], &str); 7] = [
    (257, b"ustar", "a tar archive; unpack it, and read the .mtx file inside"),
    (0, b"PK\x03\x04", "a zip archive; unpack it"),
    (0, b"BZh", "compressed with bzip2; unpack it, or use gzip"),
    (0, b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard; unpack it, or use gzip"),
    (0, b"\xff\xfe", "UTF-16 text; save it as UTF-8"),
    (0, b"\xfe\xff", "UTF-16 text; save it as UTF-8"),
];
/// Enough for any of those marks.
const START_BYTES: u64 = 512;

pub struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    line: Vec<u8>,
    number: usize,
}

fn read_start(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(START_BYTES).read_to_end(&mut start).map_err(damaged)?;
    Ok(start)
}

/// The start of a word, for a message.
pub fn quoted(word: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(word).chars().take(MAX_QUOTED).collect::<String>())
}

impl<'a> Lines<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Result<Self> {
        let mut start = read_start(reader)?;
        let mut rest: Box<dyn Read> = Box::new(reader);
        if start.starts_with(GZIP) {
            rest = Box::new(MultiGzDecoder::new(Cursor::new(start).chain(rest)));
            start = read_start(&mut rest).map_err(|cause| error!(Io, "the gzip data is damaged: {cause}"))?;
        }
        if start.starts_with(BYTE_ORDER_MARK) {
            start.drain(..BYTE_ORDER_MARK.len());
        }
        let has_mark = |place: usize, mark| start.get(place..).is_some_and(|rest| rest.starts_with(mark));
        if !start.starts_with(b"%")
            && let Some((_, _, format)) = OTHER_FORMATS.iter().find(|(place, mark, _)| has_mark(*place, mark))
        {
            return Err(error!(Io, "this is {format}"));
        }
        Ok(Lines { reader: BufReader::new(Box::new(Cursor::new(start).chain(rest))), line: Vec::new(), number: 0 })
    }

    /// An error in the current line.
    pub fn error(&self, cause: impl Display) -> Error {
        error!(Io, "line {}: {cause}", self.number.max(1))
    }

    /// Moves to the next line that is not blank. Returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            let read = (&mut self.reader).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.line);
            if let Ok(0) = read {
                return Ok(false);
            }
            self.number += 1;
            let len = read.map_err(|cause| self.error(format!("the file cannot be read on: {cause}")))?;
            if self.number == 1 && self.line.trim_ascii().contains(&b'\r') {
                return Err(self.error("the lines end in CR alone; save the file with LF or CRLF"));
            }
            if len == MAX_LINE_BYTES {
                return Err(self.error("the line is a megabyte or longer"));
            }
            if self.words().next().is_some() {
                return Ok(true);
            }
        }
    }

    /// The same, past comments too.
    pub fn advance_to_data(&mut self) -> Result<bool> {
        while self.advance()? {
            if !self.line.trim_ascii_start().starts_with(b"%") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
    }

    /// The line's words, which must be one for each of the `roles`. A comment may follow them.
    pub fn fields(&self, roles: &[&str]) -> Result<Fields<'_>> {
        let mut words: ArrayVec<_, MAX_FIELDS> = self.words().take(MAX_FIELDS).collect();
        if words.get(roles.len()).is_some_and(|next| next.starts_with(b"%")) {
            words.truncate(roles.len());
        }
        if words.len() != roles.len() {
            let (roles, line) = (roles.join(", "), quoted(self.line.trim_ascii()));
            return Err(self.error(format!("the line should have these and no more: {roles}; but it is {line}")));
        }
        Ok(Fields { lines: self, words })
    }
}

/// More than any line should have.
const MAX_FIELDS: usize = 6;

pub struct Fields<'a> {
    lines: &'a Lines<'a>,
    pub words: ArrayVec<&'a [u8], MAX_FIELDS>,
}

impl Fields<'_> {
    /// `kind` says what the word should be.
    pub fn parse<T: FromStr>(&self, place: usize, kind: &str) -> Result<T> {
        self.parse_with(place, kind, |word| word.parse().ok())
    }

    pub fn parse_with<T>(&self, place: usize, kind: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let word = self.words[place];
        let number = str::from_utf8(word).ok().and_then(parse);
        number.ok_or_else(|| self.lines.error(format!("{} is not {kind}", quoted(word))))
    }
}
