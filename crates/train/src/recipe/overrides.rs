//! Settings given beside a recipe, which win over it.

use std::path::PathBuf;

use purr_models::Architecture;

use super::{Augment, BatchSize, OptimizerKind, Recipe, Schedule};
use crate::Result;

/// Each is the field of [`Recipe`] of the same name.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub model: Option<Architecture>,
    pub intercept: Option<bool>,
    pub picture_size: Option<usize>,
    pub weights: Option<PathBuf>,
    pub optimizer: Option<OptimizerKind>,
    pub learning_rate: Option<f64>,
    pub momentum: Option<f64>,
    pub weight_decay: Option<f64>,
    pub schedule: Option<Schedule>,
    pub warmup: Option<f64>,
    pub iterations: Option<usize>,
    pub epochs: Option<usize>,
    pub batch_size: Option<BatchSize>,
    pub label_smoothing: Option<f64>,
    pub balance_classes: Option<bool>,
    pub validation: Option<f64>,
    pub patience: Option<usize>,
    pub report_every: Option<usize>,
    pub seed: Option<u64>,
    pub augment: Option<Augment>,
    /// Adds the default second stage, unless the recipe has one.
    pub fine_tune: bool,
}

impl Overrides {
    pub fn apply(&self, mut base: Recipe) -> Result<Recipe> {
        // A recipe's rate and momentum belong to its optimizer.
        if let Some(optimizer) = self.optimizer.filter(|&optimizer| optimizer != base.optimizer) {
            base.momentum = None;
            base.learning_rate.take_if(|_| optimizer.is_adaptive() != base.optimizer.is_adaptive());
        }
        if self.iterations.is_some() || self.epochs.is_some() {
            (base.iterations, base.epochs) = (self.iterations, self.epochs);
        }
        let given = self.clone();
        let recipe = Recipe {
            model: given.model.unwrap_or(base.model),
            intercept: given.intercept.unwrap_or(base.intercept),
            picture_size: given.picture_size.or(base.picture_size),
            weights: given.weights.or(base.weights),
            optimizer: given.optimizer.unwrap_or(base.optimizer),
            learning_rate: given.learning_rate.or(base.learning_rate),
            momentum: given.momentum.or(base.momentum),
            weight_decay: given.weight_decay.unwrap_or(base.weight_decay),
            schedule: given.schedule.unwrap_or(base.schedule),
            warmup: given.warmup.unwrap_or(base.warmup),
            batch_size: given.batch_size.unwrap_or(base.batch_size),
            label_smoothing: given.label_smoothing.unwrap_or(base.label_smoothing),
            balance_classes: given.balance_classes.unwrap_or(base.balance_classes),
            validation: given.validation.unwrap_or(base.validation),
            patience: given.patience.unwrap_or(base.patience),
            report_every: given.report_every.unwrap_or(base.report_every),
            seed: given.seed.unwrap_or(base.seed),
            augment: given.augment.unwrap_or(base.augment),
            fine_tune: base.fine_tune.or(given.fine_tune.then(Default::default)),
            ..base
        };
        recipe.check().map(|()| recipe)
    }
}
