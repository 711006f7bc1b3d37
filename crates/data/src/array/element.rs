//! The types that files store elements in, and reading them from a stream.

use std::io::Read;

use half::f16;

use super::numbers::{BLOCK, WHAT};
use super::parallel::read_parallel;
use super::{Data, Numbers};
use crate::error::{Flaw, Parsed, refuse};
use crate::memory::zeros;
use crate::{check_memory, limits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
    /// Text padded with zeros, as NumPy's `S`.
    Utf8,
    /// The same in four bytes a character, as NumPy's `U`.
    Utf32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Element {
    pub kind: Kind,
    pub bytes: usize,
    pub big_endian: bool,
}

impl Element {
    /// Parses a NumPy type such as `<f4`, `|u1` or `<U7`.
    pub fn from_numpy(code: &str) -> Parsed<Self> {
        let bare = code.trim_start_matches(['<', '>', '|', '=']);
        let parsed = bare
            .split_at_checked(1)
            .and_then(|(letter, size)| Some((letter, size.parse::<u16>().ok()?)));
        let (kind, bytes) = match parsed.map(|(letter, size)| (letter, usize::from(size))) {
            Some(("u" | "b", size)) => (Kind::Unsigned, size),
            Some(("i", size)) => (Kind::Signed, size),
            Some(("f", size)) => (Kind::Float, size),
            Some(("S", size @ 1..)) => (Kind::Utf8, size),
            Some(("U", size @ 1..)) => (Kind::Utf32, size * 4),
            _ => return Err(Self::unsupported(code)),
        };
        Ok(Self { kind, bytes, big_endian: code.starts_with('>') })
    }

    pub fn unsupported(name: impl std::fmt::Display) -> Flaw {
        Flaw(format!(
            "holds elements of type {name}; save pixels as integers or floats, and labels as integers or text"
        ))
    }

    pub fn is_text(self) -> bool {
        matches!(self.kind, Kind::Utf8 | Kind::Utf32)
    }

    pub fn is_byte(self) -> bool {
        (self.kind, self.bytes) == (Kind::Unsigned, 1)
    }

    /// Reads an array of `shape`, converting as it goes.
    pub fn read(self, shape: &[usize], mut stream: impl Read) -> Parsed<Data> {
        let count = limits::element_count(shape, self.bytes)?;
        if self.is_byte() {
            return Ok(Data::Numbers(Numbers::whole(read_bytes(stream, count)?)));
        }
        if self.is_text() {
            let raw = read_bytes(stream, count * self.bytes)?;
            check_text_memory(count, self.bytes)?;
            return raw
                .chunks_exact(self.bytes.max(1))
                .map(|text| self.text(text))
                .collect::<Parsed<_>>()
                .map(Data::Texts);
        }

        let widen = self.widener()?;
        let mut numbers = Numbers::default();
        let mut raw = vec![0; count.min(BLOCK) * self.bytes];
        let mut block = vec![0.0; count.min(BLOCK)];
        for start in (0..count).step_by(BLOCK) {
            let length = BLOCK.min(count - start);
            let raw = &mut raw[..length * self.bytes];
            stream.read_exact(raw)?;
            widen(raw, self.big_endian, &mut block[..length]);
            numbers.push(&block[..length], count)?;
        }
        Ok(Data::Numbers(numbers))
    }

    /// Like [`Self::read`], for elements in memory: on every core, and with no copy of bytes.
    pub fn convert(self, raw: Vec<u8>) -> Parsed<Data> {
        let count = raw.len() / self.bytes.max(1);
        if self.is_byte() {
            Ok(Data::Numbers(Numbers::whole(raw)))
        } else if count <= BLOCK || self.is_text() {
            self.read(&[count], &raw[..])
        } else {
            read_parallel(self, count, |start| Ok(&raw[start as usize..])).map(Data::Numbers)
        }
    }

    pub(super) fn widener(self) -> Parsed<Widener> {
        macro_rules! widener {
            ($type:ty, $to_f32:expr) => {
                |raw, big_endian, out| {
                    let pairs = out.iter_mut().zip(raw.as_chunks().0);
                    match big_endian {
                        true => pairs
                            .for_each(|(out, raw)| *out = $to_f32(<$type>::from_be_bytes(*raw))),
                        false => pairs
                            .for_each(|(out, raw)| *out = $to_f32(<$type>::from_le_bytes(*raw))),
                    }
                }
            };
        }
        Ok(match (self.kind, self.bytes) {
            (Kind::Unsigned, 2) => widener!(u16, f32::from),
            (Kind::Unsigned, 4) => widener!(u32, |value| value as f32),
            (Kind::Unsigned, 8) => widener!(u64, |value| value as f32),
            (Kind::Signed, 1) => widener!(i8, f32::from),
            (Kind::Signed, 2) => widener!(i16, f32::from),
            (Kind::Signed, 4) => widener!(i32, |value| value as f32),
            (Kind::Signed, 8) => widener!(i64, |value| value as f32),
            (Kind::Float, 2) => widener!(f16, f32::from),
            (Kind::Float, 4) => widener!(f32, f32::from),
            (Kind::Float, 8) => widener!(f64, |value| value as f32),
            (kind, bytes) => {
                return Err(Self::unsupported(format_args!("{kind:?} of {bytes} bytes")));
            }
        })
    }

    fn text(self, raw: &[u8]) -> Parsed<String> {
        if self.kind != Kind::Utf32 {
            return Self::utf8(raw);
        }
        let code = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let codes = raw.as_chunks().0.iter().map(|raw| code(*raw)).take_while(|&code| code != 0);
        codes
            .map(char::from_u32)
            .collect::<Option<_>>()
            .ok_or_else(|| Flaw::damaged("its text is not Unicode"))
    }

    /// Text, without the zeros that pad it.
    pub fn utf8(raw: &[u8]) -> Parsed<String> {
        match str::from_utf8(raw) {
            Ok(text) => Ok(text.trim_end_matches('\0').into()),
            Err(_) => refuse!(
                "holds the text \"{}\", which is not UTF-8; save it as UTF-8",
                String::from_utf8_lossy(raw)
            ),
        }
    }
}

/// Turns raw elements, big-endian or not, into floats.
pub(super) type Widener = fn(&[u8], bool, &mut [f32]);

/// Checks that `count` strings of `bytes` each would fit.
pub(crate) fn check_text_memory(count: usize, bytes: usize) -> Parsed<()> {
    Ok(check_memory((count * (bytes + 2 * size_of::<String>())) as u64, "its text")?)
}

/// Reads exactly `count` bytes. Zeroed memory is only promised until it is written, so a damaged
/// length costs no more than the stream really has.
pub(crate) fn read_bytes(mut stream: impl Read, count: usize) -> Parsed<Vec<u8>> {
    let mut bytes = zeros(limits::element_count(&[count], 1)?, WHAT)?;
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}
