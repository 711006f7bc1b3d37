//! What is wrong with a file, in the words of the code that reads it.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, io_mend};

/// A cause and its mend, from code that does not know which file it is reading.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Flaw(pub String);

pub type Parsed<T> = Result<T, Flaw>;

/// Returns a [`Flaw`], formatted like `format!`.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::flaw::Flaw(format!($($message)*)).into())
    };
}

impl Flaw {
    pub fn truncated() -> Self {
        Self("is truncated: it ends early, as a half-downloaded file does; download or copy it again".into())
    }

    pub fn damaged(detail: impl Display) -> Self {
        Self(format!("is damaged ({detail}); download or save it again"))
    }

    pub fn in_file(self, file: impl Display) -> Error {
        Error::invalid(file, self.0)
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(flaw) => flaw,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Self::truncated(),
            Err(error) if error.raw_os_error().is_some() => {
                Self(format!("{error}{}", io_mend(&error)))
            }
            Err(error) => Self::damaged(error),
        }
    }
}

/// A reader passes a flaw on this way, and its message reaches the user as it is.
impl From<Flaw> for io::Error {
    fn from(flaw: Flaw) -> Self {
        Self::other(flaw)
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

/// Runs another library's parser, so that its panic on a bad file becomes a message.
pub fn guarded<T, E: From<Flaw>>(parse: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(Flaw::damaged("its decoder gave up").into()))
}

/// Formats that people bring and that are not read, with what to do instead.
const OTHERS: [(&[u8], &str); 9] = [
    (b"BZh9", "a bzip2 archive; unpack it"),
    (b"\xfd7zXZ", "an xz archive; unpack it"),
    (b"7z\xbc\xaf", "a 7z archive; unpack it"),
    (b"Rar!", "a RAR archive; unpack it"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it"),
    (b"PAR1", "a Parquet file; save it as CSV or npz"),
    (b"MATLAB 5", "a MATLAB file; save its arrays as npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"),
    (b"%PDF", "a PDF document; save its pictures as PNG or JPEG"),
];

/// Recognises what people get in place of the file that they wanted.
pub fn impostor(head: &[u8]) -> Option<Flaw> {
    let text = String::from_utf8_lossy(head).to_lowercase();
    let text =
        text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let problem = if head.is_empty() {
        "is empty; download or save it again".into()
    } else if head.iter().all(|&byte| byte == 0) {
        "begins with nothing but zeros, as a half-downloaded file does; download it again".into()
    } else if text.starts_with("version https://git-lfs") {
        "is a Git LFS pointer, not the file itself; run `git lfs pull`, or download the file".into()
    } else if text.starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| text.contains(tag))
    {
        "is an HTML page, not the file itself; download the raw file rather than the page that shows it".into()
    } else {
        format!("is {}", OTHERS.iter().find(|(signature, _)| head.starts_with(signature))?.1)
    };
    Some(Flaw(problem))
}
