//! A recipe: every setting of a run, as a short TOML file.

mod batch_size;
mod built_in;
mod check;
mod overrides;

use std::path::{Path, PathBuf};

use purr_models::Architecture;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::batch_size::BatchSize;
pub use self::built_in::built_in_names;
pub use self::overrides::Overrides;
use crate::{Error, Examples, Result};

const FORMAT_VERSION: u64 = 1;
const LARGEST_FILE: u64 = 1 << 20;

/// A setting that is `None` is worked out from the data; see [`Recipe::completed`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub format_version: u64,
    pub model: Architecture,
    /// Whether the output layer has a bias.
    pub intercept: bool,
    /// The side to which pictures are resized, for a model with no backbone.
    pub picture_size: Option<usize>,
    /// A backbone's weights, instead of the published ones.
    pub weights: Option<PathBuf>,

    #[serde(deserialize_with = "in_any_case")]
    pub optimizer: OptimizerKind,
    pub learning_rate: Option<f64>,
    /// For `sgd` and `nesterov`.
    pub momentum: Option<f64>,
    pub weight_decay: f64,
    #[serde(deserialize_with = "in_any_case")]
    pub schedule: Schedule,
    /// The share of the steps over which the rate rises from zero.
    pub warmup: f64,
    /// Descend the sum of a batch's costs rather than their mean: the rate times the batch size.
    pub summed_cost: bool,

    pub iterations: Option<usize>,
    pub epochs: Option<usize>,
    pub batch_size: BatchSize,
    pub label_smoothing: f64,
    /// Weigh examples so that every class counts the same.
    pub balance_classes: bool,

    /// The share of the training data to hold out, unless the data has a validation split. 0 uses none.
    pub validation: f64,
    /// Stop after this many validations with no new best. 0 never stops early.
    pub patience: usize,
    /// Steps between recorded costs and, with full batches, between validations.
    pub report_every: usize,
    pub seed: u64,

    pub augment: Augment,
    pub fine_tune: Option<FineTune>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimizerKind {
    Sgd,
    Nesterov,
    Adam,
    AdamW,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    Constant,
    /// Falls to zero along half a cosine wave.
    Cosine,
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

/// A second stage, after the head has learned, in which the backbone learns too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FineTune {
    pub epochs: usize,
    pub learning_rate: f64,
    pub batch_size: usize,
}

impl Default for FineTune {
    fn default() -> Self {
        Self { epochs: 3, learning_rate: 1e-5, batch_size: 16 }
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            model: Architecture::Softmax,
            intercept: true,
            picture_size: None,
            weights: None,
            optimizer: OptimizerKind::Adam,
            learning_rate: None,
            momentum: None,
            weight_decay: 0.0,
            schedule: Schedule::Constant,
            warmup: 0.0,
            summed_cost: false,
            iterations: None,
            epochs: None,
            batch_size: BatchSize::Of(64),
            label_smoothing: 0.0,
            balance_classes: false,
            validation: 0.0,
            patience: 0,
            report_every: 100,
            seed: 0,
            augment: Augment::default(),
            fine_tune: None,
        }
    }
}

/// People write `AdamW` as often as `adamw`.
fn in_any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> std::result::Result<T, D::Error> {
    T::deserialize(String::deserialize(deserializer)?.to_lowercase().into_deserializer())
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

impl Recipe {
    /// A built-in recipe by its name, or else a TOML file.
    pub fn load(name: &str) -> Result<Self> {
        match built_in::text(name) {
            Some(text) => Self::parse(name, text),
            None => Self::read(Path::new(name)),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let wrong = |problem| Error::Recipe { name: name.clone(), problem };
        let unreadable = |cause| {
            wrong(format!("{cause}. Name a TOML file, or one of: {}", built_in_names().join(", ")))
        };
        if path.metadata().map_err(unreadable)?.len() > LARGEST_FILE {
            return Err(wrong("it is over 1 MiB, so it is no recipe. Name a TOML file".into()));
        }
        Self::parse(&name, &std::fs::read_to_string(path).map_err(unreadable)?)
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let wrong = |problem: String| Error::Recipe { name: name.into(), problem };
        let table: toml::Table = toml::from_str(text).map_err(|error| wrong(error.to_string()))?;
        if table.is_empty() {
            return Err(wrong("it holds no settings. Save it again, or leave out --recipe".into()));
        }
        // Asked first, since a newer recipe's unknown keys would hide the real cause.
        let version = table.get("format_version").and_then(toml::Value::as_integer);
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION as i64) {
            return Err(wrong(format!(
                "it has format version {version}, from a newer purr. Upgrade purr"
            )));
        }
        let recipe: Self = toml::from_str(text).map_err(|error| wrong(error.to_string()))?;
        recipe.check().map_err(|error| wrong(error.to_string()))?;
        Ok(recipe)
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(|error| {
            Error::Setting(format!("the recipe cannot be written as TOML: {error}"))
        })
    }

    /// This recipe with its rate, momentum and length decided.
    pub fn completed(&self, examples: &Examples) -> Self {
        let mut recipe = self.clone();
        recipe.learning_rate.get_or_insert_with(|| self.rate_for(examples));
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
        recipe
    }

    fn rate_for(&self, examples: &Examples) -> f64 {
        match self.model {
            _ if self.optimizer.is_adaptive() => 0.001,
            Architecture::Layers(_) => 0.01,
            // A linear model's cost curves as the squared length of its inputs, which bounds a safe step.
            _ => {
                let rate = 4.0 / (examples.mean_square_length() + 1.0);
                format!("{rate:.1e}").parse().unwrap_or(rate)
            }
        }
    }

    /// The steps of a completed recipe.
    pub(crate) fn steps(&self, examples: usize) -> usize {
        self.iterations.unwrap_or(
            self.epochs.unwrap_or(0).saturating_mul(self.batch_size.batches_in(examples)),
        )
    }

    /// The recipe of the second stage, if there is one.
    pub(crate) fn fine_tuning(&self) -> Option<Self> {
        self.fine_tune.map(|stage| Self {
            optimizer: OptimizerKind::AdamW,
            learning_rate: Some(stage.learning_rate),
            weight_decay: 0.01,
            schedule: Schedule::Cosine,
            warmup: 0.1,
            summed_cost: false,
            iterations: None,
            epochs: Some(stage.epochs),
            batch_size: BatchSize::Of(stage.batch_size),
            ..self.clone()
        })
    }
}
