//! What can go wrong in training.

use std::fmt::Display;
use std::path::PathBuf;

use crate::Recipe;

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
    #[error("training diverged by step {step} at learning rate {rate:?}. Try a lower rate, such as {}", stage.advice("--lr", "learning_rate", format!("{:.0e}", rate / 10.0)))]
    Diverged { step: usize, rate: f64, stage: Stage },
    #[error("the GPU ran out of memory with {batch} examples at once. Try {}, close other programs that use it, or use --backend cpu", stage.advice("--batch-size", "batch_size", batch / 2))]
    GpuMemory { batch: usize, stage: Stage },
    #[error("it was interrupted at step {step}")]
    Interrupted { step: usize },
}

/// Which part of a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Main,
    FineTuning,
}

impl Stage {
    /// The flags do not reach fine-tuning, whose settings are in a recipe alone.
    fn advice(self, flag: &str, key: &str, value: impl Display) -> String {
        match self {
            Self::Main => format!("{flag} {value}"),
            Self::FineTuning => format!("`{key} = {value}` under [fine_tune] in a recipe"),
        }
    }
}

impl Error {
    pub(crate) fn diverged(step: usize, recipe: &Recipe) -> Self {
        Self::Diverged { step, rate: recipe.learning_rate.unwrap_or_default(), stage: Stage::Main }
    }

    pub(crate) fn while_fine_tuning(mut self) -> Self {
        if let Self::Diverged { stage, .. } | Self::GpuMemory { stage, .. } = &mut self {
            *stage = Stage::FineTuning;
        }
        self
    }

    /// Adds what a smaller batch could mend.
    pub(crate) fn with_batch_of(self, batch: usize) -> Self {
        match self {
            Self::Model(purr_models::Error::GpuMemory) if batch > 1 => {
                Self::GpuMemory { batch, stage: Stage::Main }
            }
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
