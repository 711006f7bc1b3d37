//! Recipes, the training loop, evaluation, checkpoints and run folders. The crate never prints: it
//! tells an [`Observer`].
//!
//! [`train`] does all that `purr train` does. [`fit`] is the loop alone, for any Burn module that
//! implements [`purr_models::Model`]; `examples/own_model.rs` shows it.

mod adapters;
mod backend;
mod calibrate;
mod copies;
mod cross_validate;
mod device;
mod embed;
mod error;
mod evaluate;
mod evaluation;
mod events;
mod examples;
mod familiar;
mod features;
mod fit;
mod groups;
mod lens;
mod linear_head;
mod names;
mod new_file;
mod predict;
pub mod pretrained;
mod recipe;
mod ridge;
mod run;
mod sort;
mod span;
pub mod studio;

pub use adapters::{Adapter, adapters};
pub use backend::Backend;
pub use device::Processor;
pub use embed::{EMBEDDING_MARK, Embedding, embed};
pub use error::{DataProblem, DeviceProblem, Error, FolderProblem, Phase, Result};
pub use evaluate::evaluate;
pub use evaluation::Evaluation;
pub use events::{Event, Observer};
pub use examples::{Examples, InputShape, Inputs, ScaledPixels, StreamedPictures, class_counts};
pub use fit::{CheckpointFile, Fitted, Lesson, Targets, cross_entropy, fit};
pub use names::{NamedModel, embed_names, train_from_names};
pub use predict::classify_all;
pub use purr_kernels::ReportingAllocator;
pub use recipe::{
    Augment, BatchSize, FineTune, HeadKind, OptimizerKind, Overrides, PictureFit, Precision,
    Recall, Recipe, SETTINGS, Schedule, Setting, built_in_names,
};
pub use run::{
    Checked, FeatureFinder, FeaturePlan, Request, Run, Scored, SeenPictures, Source, Sweep, check,
    picture_of, score, sweep, train,
};
pub use sort::Sorter;
