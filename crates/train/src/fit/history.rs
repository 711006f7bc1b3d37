//! The record of a fit: its costs, its epochs, and which of those was best.

use purr_metrics::{Cost, Epoch};
use serde::{Deserialize, Serialize};

use crate::Evaluation;

/// A cost this many times the first has diverged, though it is still finite.
const DIVERGED: f64 = 1e6;

/// A trained model, with the record of its training.
pub struct Fitted<M> {
    /// The best one on the validation examples, if there were any, else the last.
    pub model: M,
    pub steps: usize,
    /// The steps that `model` has had.
    pub kept_step: usize,
    pub costs: Vec<Cost>,
    pub history: Vec<Epoch>,
    /// The time in steps alone, without validation and checkpoints.
    pub step_seconds: f64,
}

impl<M> Fitted<M> {
    /// The same record, of the model in another form.
    pub(crate) fn map<N>(self, map: impl FnOnce(M) -> N) -> Fitted<N> {
        let Self { model, steps, kept_step, costs, history, step_seconds } = self;
        Fitted { model: map(model), steps, kept_step, costs, history, step_seconds }
    }
}

/// The record so far. A checkpoint holds it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// Steps made.
    pub step: usize,
    pub costs: Vec<Cost>,
    #[serde(rename = "history")]
    epochs: Vec<Epoch>,
    /// The entry of `epochs` that validated best.
    best: Option<usize>,
    epoch_so_far: Tally,
    pub step_seconds: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Tally {
    summed_cost: f64,
    correct: usize,
    examples: usize,
}

impl History {
    pub fn has_diverged(&self, cost: f64) -> bool {
        let first = self.costs.first().map_or(cost, |first| first.cost);
        !cost.is_finite() || cost > DIVERGED * first.max(1.0)
    }

    pub fn add_batch(&mut self, cost: f64, correct: usize, examples: usize) {
        self.epoch_so_far.summed_cost += cost * examples as f64;
        self.epoch_so_far.correct += correct;
        self.epoch_so_far.examples += examples;
    }

    /// Sums up the batches since the last entry, and says whether this one is the best so far.
    pub fn end_epoch(&mut self, epoch: usize, validation: Option<&Evaluation>) -> (Epoch, bool) {
        let tally = std::mem::take(&mut self.epoch_so_far);
        let entry = Epoch {
            epoch,
            step: self.step,
            train_cost: tally.summed_cost / tally.examples as f64,
            train_accuracy: tally.correct as f64 / tally.examples as f64,
            validation_cost: validation.map(Evaluation::cost),
            validation_accuracy: validation.map(Evaluation::accuracy),
        };
        let merit =
            |entry: &Epoch| (entry.validation_accuracy, entry.validation_cost.map(|cost| -cost));
        let is_best = validation.is_some()
            && self.best_epoch().is_none_or(|best| merit(&entry) > merit(best));
        if is_best {
            self.best = Some(self.epochs.len());
        }
        self.epochs.push(entry);
        (entry, is_best)
    }

    pub fn epochs_since_best(&self) -> usize {
        self.best.map_or(0, |best| self.epochs.len().saturating_sub(best).saturating_sub(1))
    }

    pub fn into_fitted<M>(self, model: M) -> Fitted<M> {
        let kept_step = self.best_epoch().map_or(self.step, |entry| entry.step);
        let Self { step, costs, epochs, step_seconds, .. } = self;
        Fitted { model, steps: step, kept_step, costs, history: epochs, step_seconds }
    }

    fn best_epoch(&self) -> Option<&Epoch> {
        self.epochs.get(self.best?)
    }
}
