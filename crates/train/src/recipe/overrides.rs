//! Putting the user's own settings over a recipe.

use purr_models::Architecture;

use super::built_in::general_name;
use super::{Augment, FineTune, HeadKind, Overrides, Recipe};
use crate::Result;

/// What fine-tuning varies by default. There is no flip, which would turn a left arrow into a right one.
const VIEWS: Augment = Augment { shift: 0.08, flip: false, rotate: 8.0, scale: 0.15 };

impl Overrides {
    pub fn apply(&self, mut recipe: Recipe) -> Result<Recipe> {
        if let Some(model) = self.model.as_ref().filter(|model| !is_same_kind(model, &recipe.model))
        {
            recipe = recipe.learning_as(Recipe::load(general_name(model))?);
        }
        // What was chosen for one backbone does not hold for another.
        if self.model.as_ref().is_some_and(|model| *model != recipe.model) {
            recipe.penalty = None;
            recipe.features.take_if(|features| !features.blocks().is_empty());
            recipe.precision.take_if(|precision| precision.is_int8());
        }
        if recipe.head == HeadKind::Ridge && self.asks_for_descent() {
            recipe = recipe.learning_as(Recipe::load("photos-descent")?);
        }
        // Stopping early, and judging fine-tuning, need pictures that the head itself never sees.
        let needs_judges = self.fine_tune || self.patience > Some(0);
        if recipe.cross_validate && recipe.validation == 0.0 && needs_judges {
            recipe.validation = FineTune::JUDGING_SHARE;
        }
        // A recipe's rate and momentum belong to its optimizer.
        if let Some(optimizer) = self.optimizer.filter(|&optimizer| optimizer != recipe.optimizer) {
            recipe.momentum = None;
            recipe
                .learning_rate
                .take_if(|_| optimizer.is_adaptive() != recipe.optimizer.is_adaptive());
        }
        if self.iterations.is_some() || self.epochs.is_some() {
            (recipe.iterations, recipe.epochs) = (None, None);
        }
        self.copy_into(&mut recipe);
        if self.fine_tune && recipe.fine_tune.is_none() {
            recipe.fine_tune = Some(Default::default());
            if recipe.head == HeadKind::Ridge {
                recipe.augment = VIEWS;
            }
        }
        recipe.augment = self.augment.unwrap_or(recipe.augment);
        recipe.check().map(|()| recipe)
    }
}

/// The kinds are linear models, lists of layers, and backbones.
fn is_same_kind(one: &Architecture, other: &Architecture) -> bool {
    use Architecture::{Backbone, Layers, Logistic, Softmax};
    matches!(
        (one, other),
        (Logistic | Softmax, Logistic | Softmax)
            | (Layers(_), Layers(_))
            | (Backbone(_), Backbone(_))
    )
}

impl Recipe {
    /// With all that `other` says about learning, since what suits one kind of model fails another.
    fn learning_as(self, other: Self) -> Self {
        Self {
            optimizer: other.optimizer,
            learning_rate: other.learning_rate,
            momentum: other.momentum,
            weight_decay: other.weight_decay,
            schedule: other.schedule,
            warmup: other.warmup,
            summed_cost: other.summed_cost,
            iterations: other.iterations,
            epochs: other.epochs,
            batch_size: other.batch_size,
            balance_classes: other.balance_classes,
            head: other.head,
            cross_validate: other.cross_validate,
            calibrate: other.calibrate,
            features: self.features.filter(|_| matches!(other.model, Architecture::Backbone(_))),
            penalty: None,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{OptimizerKind, SETTINGS};

    fn with(recipe: &str, settings: &[(&str, &str)]) -> Recipe {
        let mut overrides = Overrides::default();
        settings.iter().for_each(|(key, text)| overrides.set(key, text).unwrap());
        overrides.apply(Recipe::load(recipe).unwrap()).unwrap()
    }

    #[test]
    fn a_model_of_another_kind_resets_the_optimizer_and_one_of_the_same_kind_does_not() {
        let layers = with("cat-logistic", &[("model", "conv:8"), ("weight_decay", "0.5")]);
        assert_eq!(
            (layers.optimizer, layers.learning_rate, layers.iterations, layers.weight_decay),
            (OptimizerKind::AdamW, None, None, 0.5)
        );
        assert_eq!(with("cat-logistic", &[("model", "softmax")]).learning_rate, Some(0.005));
        assert_eq!(with("cat-2-layer", &[("model", "dense:9")]).learning_rate, Some(0.0075));
    }

    #[test]
    fn a_setting_of_descent_asks_for_a_head_that_descends() {
        assert_eq!(with("photos", &[("seed", "1"), ("validation", "0.2")]).head, HeadKind::Ridge);
        let recipe = with("photos", &[("epochs", "5")]);
        assert_eq!(
            (recipe.head, recipe.optimizer, recipe.cross_validate),
            (HeadKind::Descent, OptimizerKind::Nesterov, true)
        );
        assert_eq!(with("photos", &[("patience", "5")]).validation, 0.15);
    }

    #[test]
    fn the_manual_has_every_setting() {
        let manual = include_str!("../../../../docs/recipes.md");
        for setting in SETTINGS {
            assert!(manual.contains(&format!("`{}`", setting.key)), "{}", setting.key);
        }
    }
}
