//! Every setting of a run. The comment on each is also its help on the command line.

use std::path::PathBuf;

use purr_models::{Architecture, FeatureSet};
use serde::{Deserialize, Serialize};

use super::declare::{Setting, choice, settings};
use super::{BatchSize, Recall};

pub(super) const FORMAT_VERSION: u64 = 3;

settings! {
    "Model" {
        /// logistic, softmax; a backbone: siglip2, dinov2, dinov2-base, convnext, mobilenetv3, resnet18,
        /// hf:OWNER/NAME or a folder; or a list of layers: dense:N, conv:N, convbn:N, res:N, pool, gap,
        /// dropout:P
        model: Architecture = Architecture::Softmax, given as Architecture, "SPEC";
        /// Whether the output layer has a bias
        intercept: bool = true, given as bool, "true|false";
        /// Resize pictures to N by N
        picture_size: Option<usize> = None, given as usize, "N",
            must |side| (2..=1024).contains(&side) => "the picture size must be from 2 to 1024";
        /// What the model sees of a picture: the whole of it, or a crop of its centre
        fit: PictureFit = PictureFit::Whole, given as PictureFit, "whole|crop";
        /// Follow colour profiles, and fit the range of deep pictures and the background of transparent ones to the data
        survey: bool = true, given as bool, "true|false";
    }
    "Backbone" {
        /// A backbone's safetensors file, instead of downloading it
        weights: Option<PathBuf> = None, given as PathBuf, "FILE";
        /// Of a backbone, or of training from scratch [default: int8 for a backbone that has it, else f32]
        precision: Option<Precision> = None, given as Precision, "int8|bf16|f32";
        /// Whether the head is solved by ridge regression, or trained by descent
        head: HeadKind = HeadKind::Descent, given as HeadKind, "ridge|descent";
        /// What the head sees, such as pooled or pooled+6+9 [default: a ridge head chooses]
        features: Option<FeatureSet> = None, given as FeatureSet, "SET";
        /// A ridge head's [default: it chooses]
        penalty: Option<f64> = None, given as f64, "X",
            must is_positive => "the penalty must be above 0";
    }
    "Learning" {
        /// sgd, nesterov, adam or adamw
        optimizer: OptimizerKind = OptimizerKind::Adam, given as OptimizerKind, "NAME";
        /// The learning rate
        learning_rate: Option<f64> = None, given as f64, "X",
            must is_positive => "the learning rate must be above 0";
        /// For sgd and nesterov
        momentum: Option<f64> = None, given as f64, "X",
            must is_share => "momentum must be from 0 to below 1";
        /// How hard weights are drawn towards zero
        weight_decay: f64 = 0.0, given as f64, "X",
            must |decay| decay == 0.0 || is_positive(decay) => "weight decay must be 0 or more";
        /// How the rate changes: constant or cosine
        schedule: Schedule = Schedule::Constant, given as Schedule, "NAME";
        /// The share of the steps over which the rate rises from zero
        warmup: f64 = 0.0, given as f64, "FRACTION",
            must is_share => "warmup must be from 0 to below 1";
        /// Descend the sum of a batch's costs, not their mean: the rate times the batch size
        summed_cost: bool = false, given as bool, "true|false";
        /// Train a dense first layer in the span of the examples, where that makes the same steps sooner
        span: bool = true, given as bool, "true|false";
        /// Steps to make
        iterations: Option<usize> = None, given as usize, "N",
            must |steps| steps > 0 => "iterations must be 1 or more";
        /// Passes over the training data
        epochs: Option<usize> = None, given as usize, "N",
            must |epochs| epochs > 0 => "epochs must be 1 or more";
        /// Examples in each step
        batch_size: BatchSize = BatchSize::Of(64), given as BatchSize, "N|full",
            must |size| size != BatchSize::Of(0) => "the batch size must be 1 or more";
        /// The share of each label that is spread over all classes
        label_smoothing: f64 = 0.0, given as f64, "FRACTION",
            must is_share => "label smoothing must be from 0 to below 1";
        /// Make every class count the same, however many examples it has
        balance_classes: bool = false, given as bool, "true|false";
        /// Stop after N validations with no new best; 0 never stops early
        patience: usize = 0, given as usize, "N";
        /// Steps between recorded costs and, with full batches, between validations
        report_every: usize = 100, given as usize, "N",
            must |steps| steps > 0 => "report_every must be 1 or more";
        /// Decides the initial weights, the validation split, the order, dropout and augmentation
        seed: u64 = 0, given as u64, "N",
            must |seed| i64::try_from(seed).is_ok() => "the seed must be below 2^63";
    }
    "Held-out pictures" {
        /// The share to hold out, unless the data has a validation split; 0 uses none
        validation: f64 = 0.0, given as f64, "FRACTION",
            must is_share => "validation must be from 0 to below 1";
        /// Keep near-copies on one side of every split, and not only identical pictures
        near_copies: bool = true, given as bool, "true|false";
        /// Score a head that descends on every training picture, as a ridge head always is
        cross_validate: bool = false, given as bool, "true|false";
        /// Fit a descended model's probabilities to its held-out answers, as a ridge head's always are
        calibrate: bool = false, given as bool, "true|false";
        /// Find at least this share of a class, at the cost of false alarms
        recall: Option<Recall> = None, given as Recall, "CLASS=SHARE";
    }
}

pub(super) fn is_positive(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}

pub(super) fn is_share(value: f64) -> bool {
    (0.0..1.0).contains(&value)
}

choice! {
    PictureFit {
        Whole = "whole",
        Crop = "crop",
    }
}

choice! {
    Precision {
        Int8 = "int8",
        Bf16 = "bf16",
        F32 = "f32",
        /// What repeats a run of format version 2: only dense layers are rounded, in larger groups.
        Int8V2 = "int8-v2",
    }
}

choice! {
    HeadKind {
        Ridge = "ridge",
        Descent = "descent",
    }
}

choice! {
    OptimizerKind {
        Sgd = "sgd",
        Nesterov = "nesterov",
        Adam = "adam",
        AdamW = "adamw",
    }
}

choice! {
    Schedule {
        Constant = "constant",
        /// Falls to zero along half a cosine wave.
        Cosine = "cosine",
    }
}

/// Random changes to each training picture. Each number is the most, in either direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Augment {
    /// As a share of the side.
    pub shift: f64,
    /// Left to right, half of the time.
    pub flip: bool,
    /// In degrees.
    pub rotate: f64,
    /// As a share of the size.
    pub scale: f64,
}

/// A second phase, after the head has learned, in which the backbone learns too. What is `None`
/// is decided to suit the backbone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FineTune {
    /// Of the adapters that learn beside the frozen weights. With 0, all the weights learn instead.
    pub rank: Option<usize>,
    /// Only so many last blocks get adapters.
    pub blocks: Option<usize>,
    pub epochs: Option<usize>,
    pub learning_rate: Option<f64>,
    pub batch_size: Option<usize>,
}

impl FineTune {
    /// The share of the pictures that judges it, where the run has no validation split.
    pub(crate) const JUDGING_SHARE: f64 = 0.15;
}

impl Overrides {
    /// Whether any is given that means nothing to a ridge head.
    pub(crate) fn asks_for_descent(&self) -> bool {
        let rates = [
            self.learning_rate,
            self.momentum,
            self.weight_decay,
            self.warmup,
            self.label_smoothing,
        ];
        let any_is_given = rates.iter().any(Option::is_some)
            || [self.iterations, self.epochs, self.patience].iter().any(Option::is_some)
            || self.optimizer.is_some()
            || self.schedule.is_some()
            || self.batch_size.is_some()
            || self.summed_cost.is_some()
            || self.intercept == Some(false);
        self.head.map_or(any_is_given, |head| head == HeadKind::Descent)
    }
}

impl Precision {
    pub fn is_int8(self) -> bool {
        matches!(self, Self::Int8 | Self::Int8V2)
    }
}

impl OptimizerKind {
    /// Adam and AdamW scale each weight's step by its own gradients.
    pub fn is_adaptive(self) -> bool {
        matches!(self, Self::Adam | Self::AdamW)
    }
}

impl Augment {
    pub fn is_on(self) -> bool {
        self != Self::default()
    }
}
