//! Errors, each a complete message: the file, the cause and the mend.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused, or an archive did.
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
    /// The caller asked to stop.
    #[error("it was stopped")]
    Stopped,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn invalid(file: impl Display, problem: impl Into<String>) -> Self {
        Self::Invalid { file: file.to_string(), problem: problem.into() }
    }

    /// For `map_err`: names the path that an operation failed on.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

pub(crate) fn io_mend(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::NotFound => "; check the path",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "; check its permissions, or choose another place"
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "; free some disk space",
        _ => "",
    }
}

/// `3 MB`, or `1.5 GB`.
pub fn readable_size(bytes: u64) -> String {
    match bytes {
        ..1_000_000_000 => format!("{} MB", bytes.div_ceil(1_000_000)),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
