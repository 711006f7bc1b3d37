//! The settings that are worked out from the data, or from other settings.

use purr_models::Architecture;

use super::{BatchSize, OptimizerKind, Recipe, Schedule};
use crate::{Examples, Inputs, Result};

impl Recipe {
    /// This recipe with its rate, momentum and length decided.
    pub fn completed(&self, examples: &Examples<dyn Inputs>) -> Result<Self> {
        let mut recipe = self.clone();
        if self.learning_rate.is_none() {
            recipe.learning_rate = Some(self.rate_for(examples)?);
        }
        if !self.optimizer.is_adaptive() {
            recipe.momentum.get_or_insert(if self.optimizer == OptimizerKind::Nesterov {
                0.9
            } else {
                0.0
            });
        }
        if self.iterations.is_none() {
            // Ten epochs, or more where those would be too few steps to learn in.
            recipe.epochs.get_or_insert(
                500usize.div_ceil(self.batch_size.batches_in(examples.len())).max(10),
            );
        }
        Ok(recipe)
    }

    fn rate_for(&self, examples: &Examples<dyn Inputs>) -> Result<f64> {
        Ok(match self.model {
            _ if self.optimizer.is_adaptive() => 0.001,
            Architecture::Layers(_) => 0.01,
            // A linear model's cost curves as the squared length of its inputs, which bounds a safe step.
            _ => {
                let rate = 4.0 / (examples.mean_square_length()? + 1.0);
                format!("{rate:.1e}").parse().unwrap_or(rate)
            }
        })
    }

    /// The steps of a completed recipe.
    pub(crate) fn steps(&self, examples: usize) -> usize {
        self.iterations.unwrap_or(
            self.epochs.unwrap_or(0).saturating_mul(self.batch_size.batches_in(examples)),
        )
    }

    /// The recipe of the second phase, if there is one.
    pub(crate) fn fine_tuning(&self) -> Option<Self> {
        self.fine_tune.map(|phase| Self {
            optimizer: OptimizerKind::AdamW,
            learning_rate: Some(phase.learning_rate),
            weight_decay: 0.01,
            schedule: Schedule::Cosine,
            warmup: 0.1,
            summed_cost: false,
            iterations: None,
            epochs: Some(phase.epochs),
            batch_size: BatchSize::Of(phase.batch_size),
            ..self.clone()
        })
    }
}
