//! The types that files store elements in.

use half::f16;

use crate::error::{Flaw, Parsed, refuse};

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
        Flaw::new(format!(
            "holds elements of type {name}; save pixels as integers or floats, and labels as integers or text"
        ))
    }

    pub fn is_text(self) -> bool {
        matches!(self.kind, Kind::Utf8 | Kind::Utf32)
    }

    pub fn is_byte(self) -> bool {
        (self.kind, self.bytes) == (Kind::Unsigned, 1)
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

    pub(super) fn text(self, raw: &[u8]) -> Parsed<String> {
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
