//! Recipes, the training loop, evaluation, checkpoints and run folders. The crate never prints: it
//! tells an [`Observer`].
//!
//! [`train`] does all that `purr train` does. [`fit`] is the loop alone, for any Burn module that
//! implements [`purr_models::Model`]; `examples/own_model.rs` shows it.

mod adapters;
mod device;
mod error;
mod evaluate;
mod events;
mod examples;
mod fit;
mod recipe;
mod run;

pub use adapters::{Adapter, adapters};
pub use device::{Backend, Processor};
pub use error::{Error, Result, Stage};
pub use evaluate::{Evaluation, evaluate, picture_of};
pub use events::{Event, Observer};
pub use examples::{Examples, class_counts};
pub use fit::loss::{Targets, cross_entropy};
pub use fit::{Fitted, Lesson, fit};
pub use recipe::{
    Augment, BatchSize, FineTune, OptimizerKind, Overrides, Recipe, Schedule, built_in_names,
};
pub use run::{Request, Run, Scored, Source, score, sweep, train};
