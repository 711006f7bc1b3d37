//! Errors, each a complete message: the file, the cause and the mend.

use std::fmt::Display;
use std::io;
use std::path::Path;

use purr_pictures::flaw;
pub(crate) use purr_pictures::flaw::guarded;
pub(crate) use purr_pictures::refuse;

/// Why data could not be read or fetched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] purr_pictures::Error),
    /// The file was read, and what it holds cannot be used, unless `option` says how.
    #[error("{file}: {problem}")]
    Invalid { file: String, problem: String, option: Option<OpenOption> },
    /// Something that is fetched or looked up could not be had.
    #[error("{0}")]
    Unavailable(String),
}

/// A field of [`crate::OpenOptions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenOption {
    Pixels,
    Labels,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn invalid(file: impl Display, problem: impl Into<String>) -> Self {
        Flaw::new(problem).in_file(file)
    }

    /// For `map_err`: names the path that an operation failed on.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| purr_pictures::Error::io(path)(cause).into()
    }
}

/// A picture file's kind of flaw, with the option that would mend it.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub problem: String,
    pub option: Option<OpenOption>,
}

pub(crate) type Parsed<T> = std::result::Result<T, Flaw>;

impl Flaw {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), option: None }
    }

    pub fn needs(option: OpenOption, problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), option: Some(option) }
    }

    /// For a table of file names, such as `example`, that has no pictures to go with it.
    pub fn lists_files(example: &str) -> Self {
        Self::new(format!(
            "lists picture files, such as {example:?}, rather than pixels, and none of them is found; put the pictures, unpacked, in the table's folder or below it"
        ))
    }

    pub fn truncated() -> Self {
        flaw::Flaw::truncated().into()
    }

    pub fn damaged(detail: impl Display) -> Self {
        flaw::Flaw::damaged(detail).into()
    }

    pub fn on_line(&self, line: u64) -> Self {
        Self { problem: format!("line {line} {}", self.problem), option: self.option }
    }

    pub fn in_file(self, file: impl Display) -> Error {
        Error::Invalid { file: file.to_string(), problem: self.problem, option: self.option }
    }
}

impl From<flaw::Flaw> for Flaw {
    fn from(flaw: flaw::Flaw) -> Self {
        Self::new(flaw.0)
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        flaw::Flaw::from(error).into()
    }
}

impl From<purr_pictures::Error> for Flaw {
    fn from(error: purr_pictures::Error) -> Self {
        Self::new(error.to_string())
    }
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

/// A warning that counts and names what is left out, if anything is.
pub(crate) fn counted(
    place: impl Display,
    what: &str,
    items: impl IntoIterator<Item: Display>,
) -> Option<String> {
    let items: Vec<_> = items.into_iter().collect();
    (!items.is_empty())
        .then(|| format!("{place}: {what} are left out ({}): {}", items.len(), some_of(&items)))
}
