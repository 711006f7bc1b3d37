//! Flags that several commands share, and the library values that they become.

use std::path::PathBuf;

use clap::Args;
use purr_data::OpenOptions;
use purr_models::Architecture;
use purr_train::{Augment, BatchSize, OptimizerKind, Overrides, Request, Schedule, Source};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::Common;

#[derive(Args)]
#[command(next_help_heading = "Ambiguous files")]
pub struct ArrayFlags {
    /// The array that holds the pictures
    #[arg(long, value_name = "ARRAY")]
    pixels: Option<String>,
    /// The array that holds the labels, or a table's column by name or number
    #[arg(long, value_name = "ARRAY")]
    labels: Option<String>,
}

impl ArrayFlags {
    pub fn source(&self, name: impl Into<String>) -> Source {
        Source {
            name: name.into(),
            options: OpenOptions { pixels: self.pixels.clone(), labels: self.labels.clone() },
        }
    }
}

/// The flags of `train` and `sweep`, but for the rate.
#[derive(Args)]
pub struct TrainFlags {
    /// cat, mnist, fashion-mnist, cifar10, a data file, or a folder with a subfolder per class
    data: String,
    #[arg(long, value_name = "NAME|FILE", help = format!("The settings to start from: a TOML file, or {}", purr_train::built_in_names().join(", ")))]
    recipe: Option<String>,
    /// Test data, instead of the data's own
    #[arg(long, value_name = "DATA")]
    test: Option<String>,
    /// The run folder [default: runs/<name>-<n>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the interrupted run in --out, or else the latest one on this data
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    learning: LearningFlags,
    #[command(flatten)]
    augment: AugmentFlags,
    #[command(flatten)]
    arrays: ArrayFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// logistic, softmax, dinov2, mobilenetv3, resnet18, or a list of layers: dense:N, conv:N,
    /// convbn:N, res:N, pool, gap, dropout:P
    #[arg(long, value_name = "SPEC")]
    model: Option<Architecture>,
    /// Give the output layer no bias
    #[arg(long)]
    no_intercept: bool,
    /// Resize pictures to N by N, for a model with no backbone
    #[arg(long, value_name = "N")]
    picture_size: Option<usize>,
    /// A backbone's safetensors file, instead of downloading it
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// After the head, train the backbone too
    #[arg(long)]
    fine_tune: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Learning", allow_negative_numbers = true)]
struct LearningFlags {
    /// Steps to make
    #[arg(long, value_name = "N", conflicts_with = "epochs")]
    iterations: Option<usize>,
    /// Passes over the training data
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Examples in each step
    #[arg(long, value_name = "N|full")]
    batch_size: Option<BatchSize>,
    /// sgd, nesterov, adam or adamw
    #[arg(long, value_name = "NAME", value_parser = as_in_recipes::<OptimizerKind>)]
    optimizer: Option<OptimizerKind>,
    /// For sgd and nesterov
    #[arg(long, value_name = "X")]
    momentum: Option<f64>,
    /// How hard weights are drawn towards zero
    #[arg(long, value_name = "X")]
    weight_decay: Option<f64>,
    /// How the rate changes: constant or cosine
    #[arg(long, value_name = "NAME", value_parser = as_in_recipes::<Schedule>)]
    schedule: Option<Schedule>,
    /// The share of the steps over which the rate rises from zero
    #[arg(long, value_name = "FRACTION")]
    warmup: Option<f64>,
    /// The share of each label that is spread over all classes
    #[arg(long, value_name = "FRACTION")]
    label_smoothing: Option<f64>,
    /// Make every class count the same, however many examples it has
    #[arg(long, value_name = "true|false", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    balance_classes: Option<bool>,
    /// The share to hold out, unless the data has a validation split; 0 uses none
    #[arg(long, value_name = "FRACTION")]
    validation: Option<f64>,
    /// Stop after N validations with no new best
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Steps between recorded costs
    #[arg(long, value_name = "N")]
    report_every: Option<usize>,
    /// Decides the initial weights, the validation split, the order, dropout and augmentation
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Augmentation (any of these replaces all of the recipe's)")]
struct AugmentFlags {
    /// Move pictures by up to this share of their side
    #[arg(long, value_name = "FRACTION")]
    shift: Option<f64>,
    /// Mirror half of the pictures
    #[arg(long)]
    flip: bool,
    /// Turn pictures by up to this much
    #[arg(long, value_name = "DEGREES")]
    rotate: Option<f64>,
    /// Grow or shrink pictures by up to this share
    #[arg(long, value_name = "FRACTION")]
    scale: Option<f64>,
    /// Leave pictures as they are
    #[arg(long, conflicts_with_all = ["shift", "flip", "rotate", "scale"])]
    no_augment: bool,
}

/// Flags and recipes spell a choice the same way.
fn as_in_recipes<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.to_lowercase().into_deserializer())
}

impl TrainFlags {
    pub fn into_request(
        self,
        learning_rate: Option<f64>,
        common: &Common,
    ) -> purr_train::Result<Request> {
        let Self { data, recipe, test, out, resume, model, learning, augment, arrays } = self;
        let overrides = Overrides {
            model: model.model,
            intercept: model.no_intercept.then_some(false),
            picture_size: model.picture_size,
            weights: model.weights,
            fine_tune: model.fine_tune,
            learning_rate,
            iterations: learning.iterations,
            epochs: learning.epochs,
            batch_size: learning.batch_size,
            optimizer: learning.optimizer,
            momentum: learning.momentum,
            weight_decay: learning.weight_decay,
            schedule: learning.schedule,
            warmup: learning.warmup,
            label_smoothing: learning.label_smoothing,
            balance_classes: learning.balance_classes,
            validation: learning.validation,
            patience: learning.patience,
            report_every: learning.report_every,
            seed: learning.seed,
            augment: augment.given(),
        };
        Ok(Request {
            data: arrays.source(data),
            test,
            recipe,
            overrides,
            out,
            resume,
            processor: common.processor()?,
        })
    }
}

impl AugmentFlags {
    fn given(self) -> Option<Augment> {
        let amounts = [self.shift, self.rotate, self.scale];
        let [shift, rotate, scale] = amounts.map(Option::unwrap_or_default);
        (self.no_augment || self.flip || amounts.iter().any(Option::is_some)).then_some(Augment {
            shift,
            flip: self.flip,
            rotate,
            scale,
        })
    }
}
