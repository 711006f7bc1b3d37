//! Recipes, the training loop, evaluation, checkpoints and run folders. The crate never prints: it
//! tells an [`Observer`].
//!
//! [`train`] does all that `purr train` does. [`fit`] is the loop alone, for any Burn module that
//! implements [`purr_models::Model`]; `examples/own_model.rs` shows it.

mod adapters;
mod backend;
mod device;
mod error;
mod evaluate;
mod events;
mod examples;
mod features;
mod fit;
pub mod pretrained;
mod recipe;
mod ridge;
mod run;
mod span;

pub use adapters::{Adapter, adapters};
pub use backend::Backend;
pub use device::Processor;
pub use error::{DataProblem, DeviceProblem, Error, FolderProblem, Phase, Result};
pub use evaluate::{Evaluation, evaluate};
pub use events::{Event, Observer};
pub use examples::{Examples, InputShape, Inputs, ScaledPixels, StreamedPictures, class_counts};
pub use fit::{CheckpointFile, Fitted, Lesson, Targets, cross_entropy, fit};
pub use recipe::{
    Augment, BatchSize, FineTune, HeadKind, OptimizerKind, Overrides, PictureFit, Precision,
    Recipe, SETTINGS, Schedule, Setting, built_in_names,
};
pub use run::{Request, Run, Scored, Source, picture_of, score, sweep, train};
