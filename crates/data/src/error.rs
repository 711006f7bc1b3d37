//! Errors, each a complete message: the file, the cause and the mend.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::memory::readable_size;

/// Why data could not be read, fetched or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}{}", path.display(), io_mend(cause))]
    Io { path: PathBuf, cause: io::Error },
    /// The file was read, and what it holds cannot be used.
    #[error("{file}: {problem}")]
    Invalid { file: String, problem: String },
    /// The work would not fit in memory.
    #[error(
        "not enough memory for {what}: it needs {}; use fewer or smaller pictures, or a machine \
         with more memory",
        readable_size(*needed)
    )]
    Memory { what: String, needed: u64 },
    /// Something that is fetched or looked up could not be had.
    #[error("{0}")]
    Unavailable(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn invalid(file: impl Display, problem: impl Into<String>) -> Self {
        Self::Invalid { file: file.to_string(), problem: problem.into() }
    }

    /// For `map_err`: names the path that an operation failed on.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

fn io_mend(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::NotFound => "; check the path",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "; check its permissions, or choose another place"
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "; free some disk space",
        _ => "",
    }
}

/// A cause and its mend, from code that does not know which file it is reading.
#[derive(Debug)]
pub(crate) struct Flaw(pub String);

pub(crate) type Parsed<T> = std::result::Result<T, Flaw>;

/// Returns a [`Flaw`], formatted like `format!`.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Flaw(format!($($message)*)))
    };
}
pub(crate) use refuse;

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
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::truncated(),
            // Our own readers report a limit this way, with the whole message.
            ErrorKind::FileTooLarge => Self(error.to_string()),
            _ if error.raw_os_error().is_some() => Self(format!("{error}{}", io_mend(&error))),
            _ => Self::damaged(error),
        }
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

/// Runs another library's parser, so that its panic on a bad file becomes a message.
pub(crate) fn guarded<T>(parse: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(Flaw::damaged("its decoder gave up")))
}

/// The first few items with commas between, and how many more there are.
pub(crate) fn some_of<T: Display>(items: &[T]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<String> = items.iter().take(SHOWN).map(T::to_string).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
