//! What can go wrong in training.

use std::path::PathBuf;

use crate::{Backend, OptimizerKind, Recipe};

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and the mend. An interface may add the mend in its own terms.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Pictures(purr_pictures::Error),
    #[error(transparent)]
    Data(purr_data::Error),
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
    Unusable { data: String, problem: DataProblem },
    #[error(transparent)]
    Device(#[from] DeviceProblem),
    #[error("cannot use {path} for this run: {problem}")]
    Folder { path: PathBuf, problem: FolderProblem },
    /// It has the weight `decay` if that is to blame.
    #[error("training diverged by step {step} at learning rate {rate:?}. {}", match decay {
        Some(decay) => format!("A weight decay of {decay:?} throws each weight past zero: try a lower decay"),
        None => "Try a lower rate".into(),
    })]
    Diverged { step: usize, rate: f64, decay: Option<f64>, phase: Phase },
    #[error(
        "the GPU ran out of memory with {batch} examples at once. Try a smaller batch, close other programs that use it, or use the CPU"
    )]
    GpuMemory { batch: usize, phase: Phase },
    #[error(
        "the head cannot be solved at the penalty {penalty:?}. Try a higher one, and check that the backbone's weights are finite"
    )]
    Unsolvable { penalty: f64 },
    #[error(
        "the pictures are too many for memory, and a temporary file in the cache folder failed: {0}. Free some disk space, or move the cache with PURR_CACHE"
    )]
    Spill(std::io::Error),
    /// The observer asked to stop, in the loop or, with no `step`, in another stage.
    #[error("it was interrupted{}", step.map(|step| format!(" at step {step}")).unwrap_or_default())]
    Interrupted { step: Option<usize> },
}

/// Whose settings were in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Main,
    FineTuning,
}

#[derive(Debug, thiserror::Error)]
pub enum DataProblem {
    #[error("has no labels. Put each class's pictures in a folder of its own, or name the labels")]
    NoLabels,
    #[error(
        "gives some pictures several labels or none, but the model gives each one. Name one column of labels"
    )]
    SeveralLabels,
    #[error(
        "holds only test or validation data. Name the training data, and give this as its test data"
    )]
    OnlyHeldOut,
    #[error("has no training examples. Add some for each class")]
    NoExamples,
    #[error(
        "has training examples of only one class, \"{0}\". A classifier needs two or more: add another"
    )]
    OneClass(String),
    #[error("has {count} classes, and the limit is {limit}. Check that those are the labels")]
    TooManyClasses { count: usize, limit: usize },
    #[error("has pictures of several sizes. Prepare them to one size first")]
    MixedSizes,
    #[error("has no picture that can be scored. Check the path")]
    NothingToScore,
    #[error("has only unknown classes. Name its folders or labels as the model's are: {0}")]
    OnlyUnknownClasses(String),
    #[error("has no class \"{class}\" to set a recall for. Name one of: {known}")]
    NoSuchClass { class: String, known: String },
    #[error("has no held-out picture of \"{0}\" to set a recall by. Add more of that class")]
    NoneHeldOut(String),
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceProblem {
    #[error(
        "this purr was built without the {0} backend. Build it with that feature, or use the CPU"
    )]
    NotBuilt(Backend),
    #[error(
        "no usable GPU was found.{} Install your GPU's driver, or use the CPU",
        software.as_ref().map(|name| format!(" There is only {name}, which is slow software.")).unwrap_or_default()
    )]
    NoGpu { software: Option<String> },
    #[error("there is no device {0:?}. Name one of those there are")]
    Unknown(String),
    #[error("cannot open device {index}, {name}: {cause}. Check its driver, or use the CPU")]
    Unopened { index: usize, name: String, cause: String },
}

#[derive(Debug, thiserror::Error)]
pub enum FolderProblem {
    #[error("it already holds files, which are never overwritten. Name a new folder")]
    Occupied { is_unfinished: bool },
    #[error("that run has already finished. Name an unfinished one, or start a new run")]
    Finished,
    #[error("there is no unfinished run there. Name one, or start a new run")]
    NothingToResume,
    #[error("another purr is training there. Wait for it, or name another folder")]
    Locked,
    #[error(
        "it needs {} MB and the disk has {} MB free. Free some space, or name another folder",
        needed.div_ceil(1 << 20), free >> 20
    )]
    DiskFull { needed: u64, free: u64 },
    #[error("{0}. Name a folder that you can write to")]
    Unwritable(std::io::Error),
    #[error(
        "its recipe.toml does not have `{0}`. Resume with the same settings or none, or start a new run"
    )]
    OtherSettings(String),
    #[error(
        "its recipe.toml was edited after it was trained with {0}. Undo that, or start a new run"
    )]
    EditedRecipe(String),
    #[error("it was trained on other data. Resume with the same data, or start a new run")]
    OtherData,
}

impl From<purr_pictures::Error> for Error {
    fn from(error: purr_pictures::Error) -> Self {
        match error {
            purr_pictures::Error::Stopped => Self::Interrupted { step: None },
            other => Self::Pictures(other),
        }
    }
}

impl From<purr_data::Error> for Error {
    fn from(error: purr_data::Error) -> Self {
        match error {
            purr_data::Error::File(error) => error.into(),
            other => Self::Data(other),
        }
    }
}

impl Error {
    pub(crate) fn diverged(step: usize, recipe: &Recipe) -> Self {
        let rate = recipe.learning_rate.unwrap_or_default();
        // Each step takes this share off every weight. Adam's is part of a gradient that it scales.
        let overshoots =
            rate * recipe.weight_decay > 1.0 && recipe.optimizer != OptimizerKind::Adam;
        let decay = (overshoots && recipe.weight_decay > rate).then_some(recipe.weight_decay);
        Self::Diverged { step, rate, decay, phase: Phase::Main }
    }

    pub(crate) fn while_fine_tuning(mut self) -> Self {
        if let Self::Diverged { phase, .. } | Self::GpuMemory { phase, .. } = &mut self {
            *phase = Phase::FineTuning;
        }
        self
    }

    /// Adds what a smaller batch could mend.
    pub(crate) fn with_batch_of(self, batch: usize) -> Self {
        match self {
            Self::Model(purr_models::Error::GpuMemory) if batch > 1 => {
                Self::GpuMemory { batch, phase: Phase::Main }
            }
            other => other,
        }
    }

    pub(crate) fn unusable(data: &str, problem: DataProblem) -> Self {
        Self::Unusable { data: data.into(), problem }
    }

    pub(crate) fn folder(path: impl Into<PathBuf>, problem: FolderProblem) -> Self {
        Self::Folder { path: path.into(), problem }
    }
}
