//! What a run measured: the contents of `metrics.json`.

use serde::{Deserialize, Serialize};

/// The version of `metrics.json` that this release writes.
pub const METRICS_VERSION: u32 = 2;

/// The record of one finished run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub format_version: u32,
    /// The data set, as the user named it.
    pub data: String,
    /// The model, as a recipe spells it.
    pub model: String,
    pub device: String,
    /// The run folder.
    pub folder: String,
    /// A shell command that repeats the run, if a command made it.
    pub command: String,
    pub classes: Vec<String>,
    pub layers: Vec<LayerSummary>,
    pub learning_rate: f64,
    /// Updates made.
    pub steps: usize,
    /// Updates that the saved model has had: fewer than `steps` if an earlier one validated best.
    pub kept_step: usize,
    pub costs: Vec<Cost>,
    pub history: Vec<Epoch>,
    /// The coordinates in the span of the examples that the first layer trained on, if not on pixels.
    pub span: Option<usize>,
    pub head: Option<SolvedHead>,
    pub fine_tuning: Option<FineTuning>,
    pub weights: Option<WeightsCredit>,
    pub train: Score,
    pub validation: Option<Score>,
    pub test: Option<Score>,
    /// What was left out of the data, or looks wrong in it.
    pub warnings: Vec<String>,
    pub seconds: Seconds,
}

/// A head on a frozen backbone that was solved, and took no steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SolvedHead {
    pub features: String,
    pub penalty: f64,
    /// Whether the validation score is of every training picture, each held out in turn.
    pub is_cross_validated: bool,
    pub learning_curve: Vec<CurvePoint>,
}

/// How a head that has so many training pictures does on held-out ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub pictures: usize,
    pub cost: f64,
    pub accuracy: f64,
}

/// What came of fine-tuning. The accuracies are on the same held-out pictures, if there were any.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FineTuning {
    /// Whether the saved model is the tuned one.
    pub is_kept: bool,
    pub frozen_accuracy: Option<f64>,
    pub tuned_accuracy: Option<f64>,
}

/// Whose the backbone's pretrained weights are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WeightsCredit {
    pub source: String,
    pub licence: Option<String>,
}

/// One row of the table of layers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerSummary {
    pub name: String,
    /// The shape of one example after the layer, such as `14x14x32`.
    pub output: String,
    pub parameters: usize,
}

/// The mean cost per example of one step's batch, before that step's update.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub step: usize,
    pub cost: f64,
}

/// How training stood at the end of an epoch. Full-batch runs record only some of their epochs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// Updates made so far.
    pub step: usize,
    /// The mean over the epoch's batches, as they were trained on.
    pub train_cost: f64,
    pub train_accuracy: f64,
    pub validation_cost: Option<f64>,
    pub validation_accuracy: Option<f64>,
}

/// How many examples of a split a model gets right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub correct: usize,
    pub total: usize,
    pub accuracy: f64,
    /// The commonest class of this split.
    pub baseline_class: String,
    /// The accuracy of always answering `baseline_class`.
    pub baseline_accuracy: f64,
}

/// Where the time went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Reading the data and preparing its pictures.
    pub load: f64,
    /// Passing pictures through a frozen backbone.
    pub features: f64,
    /// The whole fit, with its set-up, validation and checkpoints.
    pub train: f64,
    /// The part of `train` spent in steps: batch, forward, backward and update.
    pub steps: f64,
}
