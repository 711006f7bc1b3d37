//! The rules that a recipe's settings keep, one by one and together.

use purr_models::Architecture;

use super::settings::{is_positive, is_share};
use super::{HeadKind, Precision, Recipe};
use crate::{Error, Result};

impl Recipe {
    /// Whether the run is scored on pictures that are neither learned from nor for testing.
    pub(crate) fn has_held_out_answers(&self) -> bool {
        self.validation > 0.0 || self.head == HeadKind::Ridge || self.cross_validate
    }

    /// Names the first setting that is out of range or contradicts another.
    pub fn check(&self) -> Result<()> {
        let has_backbone = matches!(self.model, Architecture::Backbone(_));
        let is_ridge = self.head == HeadKind::Ridge;
        let (augment, fine_tune) = (self.augment, self.fine_tune.unwrap_or_default());
        let rules = [
            (
                self.iterations.is_none() || self.epochs.is_none(),
                "give iterations or epochs, not both",
            ),
            (
                is_share(augment.shift) && is_share(augment.scale),
                "shift and scale must be from 0 to below 1",
            ),
            ((0.0..=180.0).contains(&augment.rotate), "rotate must be from 0 to 180 degrees"),
            (
                !(self.summed_cost && self.optimizer.is_adaptive()),
                "summed_cost needs the optimizer sgd or nesterov",
            ),
            (
                self.patience == 0 || self.validation > 0.0,
                "patience needs validation data: set validation to a share such as 0.1",
            ),
            (
                fine_tune.learning_rate.is_none_or(is_positive)
                    && ![fine_tune.epochs, fine_tune.batch_size, fine_tune.blocks]
                        .contains(&Some(0)),
                "the epochs, learning rate, batch size and blocks of fine-tuning must be above 0",
            ),
            (
                fine_tune.rank.is_none_or(|rank| rank <= 256),
                "the rank of the adapters must be 256 or less",
            ),
            (
                fine_tune.blocks.is_none() || fine_tune.rank != Some(0),
                "fine-tuning some blocks alone needs adapters: a rank above 0",
            ),
            (
                has_backbone
                    || (self.fine_tune.is_none()
                        && self.weights.is_none()
                        && self.features.is_none()
                        && !is_ridge),
                "fine-tuning, pretrained weights, features and a ridge head need a backbone as the model, such as siglip2",
            ),
            (
                has_backbone || !self.precision.is_some_and(Precision::is_int8),
                "only a backbone runs in int8",
            ),
            (
                is_ridge || self.penalty.is_none(),
                "a penalty needs a ridge head; descent has weight decay",
            ),
            (
                self.recall.is_none() || self.has_held_out_answers(),
                "a recall is set from held-out pictures: set validation to a share such as 0.2",
            ),
            (self.recall.is_none() || self.intercept, "a recall needs an intercept"),
            (has_backbone || !self.cross_validate, "only a head on a backbone is cross-validated"),
            (!is_ridge || self.intercept, "a ridge head always has an intercept"),
            (
                !has_backbone || !augment.is_on() || self.fine_tune.is_some(),
                "a frozen backbone sees each picture once, so augmentation needs fine-tuning",
            ),
        ];
        let broken = rules.into_iter().find(|(holds, _)| !holds).map(|(_, rule)| rule);
        self.broken_range().or(broken).map_or(Ok(()), |rule| Err(Error::Setting(rule.into())))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;

    use super::*;

    #[test]
    fn a_wrong_recipe_is_refused_with_its_name_and_cause() {
        for (text, cause) in [
            ("learning_rate = -1", "above 0"),
            ("learning_rate = nan", "above 0"),
            ("learning_rat = 0.1", "unknown field `learning_rat`"),
            ("batch_size = 0", "from 1 up"),
            ("epochs = 1\niterations = 1", "not both"),
            ("model = 'dense'", "needs a width"),
            ("[fine_tune]", "need a backbone"),
            ("format_version = 4\nnew_setting = 1", "Upgrade purr"),
            ("model = ", "line 1"),
            ("", "no settings"),
        ] {
            let message = Recipe::parse("mine.toml", text).unwrap_err().to_string();
            assert!(message.contains("mine.toml") && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_recipe_saved_on_windows_reads_the_same() {
        let expected = Recipe { epochs: Some(3), learning_rate: Some(1.0), ..Recipe::default() };
        assert_eq!(
            Recipe::parse("", "\u{feff}epochs = 3\r\n\r\nlearning_rate = 1\r\noptimizer = 'Adam'")
                .unwrap(),
            expected
        );
    }

    #[test]
    fn any_settings_are_refused_or_read_back_the_same() {
        let keys = [
            "learning_rate",
            "momentum",
            "epochs",
            "iterations",
            "batch_size",
            "seed",
            "warmup",
            "augment.shift",
        ];
        let values =
            ["0", "1", "-1", "0.5", "1e300", "inf", "'full'", "9223372036854775807", "true", "[]"];
        let (mut rng, mut accepted) = (rand::rngs::ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..2000 {
            let lines = [(); 2].map(|()| {
                format!("{} = {}", keys.choose(&mut rng).unwrap(), values.choose(&mut rng).unwrap())
            });
            if let Ok(recipe) = Recipe::parse("", &lines.join("\n")) {
                assert_eq!(Recipe::parse("", &recipe.to_toml().unwrap()).unwrap(), recipe);
                accepted += 1;
            }
        }
        assert!(accepted > 50);
    }
}
