//! What the studio refuses.

use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Training(#[from] crate::Error),
    #[error(transparent)]
    File(#[from] purr_pictures::Error),
    #[error("{0} is not a folder. Name the folder that holds the pictures")]
    NoFolder(PathBuf),
    #[error(
        "{path} is not as the studio writes it: {problem}. Mend it, or rename it to start anew"
    )]
    ForeignFile { path: PathBuf, problem: String },
    #[error("{0} was changed by another program, and is left as it is. Start the studio again")]
    ChangedMeanwhile(PathBuf),
    #[error("{0} leads out of the folder. Put the file itself there")]
    Outside(PathBuf),
    #[error("there is no picture {0}")]
    NoSuchPicture(usize),
    #[error("there is no class \"{0}\" any more")]
    NoSuchClass(String),
    #[error("a table of labels would misread the name \"{0}\". Use a word in it")]
    UnfitName(String),
    #[error("there is nothing to undo")]
    NothingToUndo,
    #[error("there is no model yet. Label pictures of two classes first")]
    NothingLearned,
}
