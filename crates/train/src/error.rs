//! What can go wrong in training.

use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and the mend.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Data(#[from] purr_data::Error),
    #[error(transparent)]
    Model(#[from] purr_models::Error),
    #[error(transparent)]
    Report(#[from] purr_report::Error),
    /// A setting is out of range, or contradicts another.
    #[error("{0}")]
    Setting(String),
    #[error("recipe {name}: {problem}")]
    Recipe { name: String, problem: String },
    /// The data can be read, but not used for this.
    #[error("{data} {problem}")]
    Unusable { data: String, problem: String },
    #[error("{0}")]
    Backend(String),
    #[error("cannot use {path} for this run: {problem}")]
    Folder { path: PathBuf, problem: String },
    #[error("training diverged by step {step} at learning rate {rate:?}. Try a lower rate, such as --lr {:.0e}", rate / 10.0)]
    Diverged { step: usize, rate: f64 },
    #[error("the GPU ran out of memory with {batch} examples at once. Try --batch-size {}, close other programs that use it, or use --backend cpu", batch / 2)]
    GpuMemory { batch: usize },
    #[error("it was interrupted at step {step}")]
    Interrupted { step: usize },
}

impl Error {
    /// Adds what a smaller batch could mend.
    pub(crate) fn with_batch_of(self, batch: usize) -> Self {
        match self {
            Self::Model(purr_models::Error::GpuMemory) if batch > 1 => Self::GpuMemory { batch },
            other => other,
        }
    }

    pub(crate) fn unusable(data: &str, problem: impl Into<String>) -> Self {
        Self::Unusable { data: data.into(), problem: problem.into() }
    }

    pub(crate) fn folder(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::Folder { path: path.into(), problem: problem.to_string() }
    }
}
