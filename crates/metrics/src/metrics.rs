//! What a run measured: the contents of `metrics.json`.

use serde::{Deserialize, Serialize};

use crate::{Doubts, Score};

/// The version of `metrics.json` that this release writes.
pub const METRICS_VERSION: u32 = 3;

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
    /// The share of each label that the training cost, but not the validation cost, spreads over all classes.
    #[serde(default)]
    pub label_smoothing: f64,
    /// The coordinates in the span of the examples that the first layer trained on, if not on pixels.
    pub span: Option<usize>,
    pub head: Option<HeadSummary>,
    pub fine_tuning: Option<FineTuning>,
    pub weights: Option<WeightsCredit>,
    pub recall: Option<RecallThreshold>,
    /// Where a picture may have several labels: the probability from which each is given.
    pub thresholds: Option<Vec<f32>>,
    pub doubts: Option<Doubts>,
    pub train: Score,
    pub validation: Option<Score>,
    pub test: Option<Score>,
    /// What was left out of the data, or looks wrong in it.
    pub warnings: Vec<String>,
    pub seconds: Seconds,
}

impl Metrics {
    /// The training cost at the end.
    pub fn last_cost(&self) -> Option<f64> {
        self.history.last().map(|entry| entry.train_cost)
    }

    /// The splits that the run has, the one that tells the most about new pictures last.
    pub fn scores(&self) -> impl Iterator<Item = (&'static str, &Score)> {
        let all = [Some(&self.train), self.validation.as_ref(), self.test.as_ref()];
        let named = ["training", "validation", "test"].into_iter().zip(all);
        named.filter_map(|(split, score)| Some((split, score?)))
    }
}

/// A head on a frozen backbone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeadSummary {
    pub features: String,
    /// A ridge head's. One that descends has none.
    pub penalty: Option<f64>,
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

/// How a model was made to find more of one class. The counts are of the validation pictures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecallThreshold {
    pub class: String,
    /// The recall that was asked for.
    pub wanted: f64,
    /// The class is answered from this probability up, against the likeliest other class alone.
    pub threshold: f64,
    pub pictures: usize,
    pub found: usize,
    pub found_before: usize,
    /// The pictures of other classes, and how many of them are taken for this one.
    pub others: usize,
    pub false_alarms: usize,
    pub false_alarms_before: usize,
}

/// A run of a sweep whose cost became infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Divergence {
    pub learning_rate: f64,
    pub step: usize,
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

impl Seconds {
    pub fn total(&self) -> f64 {
        self.load + self.features + self.train
    }
}
