//! The settings that are worked out from the data, or from other settings.

use purr_models::{Architecture, BackboneConfig, BackboneName};

use super::{BatchSize, FineTune, HeadKind, OptimizerKind, Precision, Recipe, Schedule};
use crate::{Error, Examples, Inputs, Result};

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

    /// The backbone that is `published` so, as this recipe first runs it. A ridge head is shown all
    /// the features that it may choose from, so that every choice finds them in the cache.
    pub(crate) fn backbone_config(&self, published: BackboneConfig) -> Result<BackboneConfig> {
        let (asked, candidates) =
            (self.features.clone().unwrap_or_default(), published.candidate_features());
        let is_candidate = asked.blocks().iter().all(|block| candidates.blocks().contains(block));
        let precision = self.precision_for(&published);
        let is_of_version_2 = precision == Precision::Int8V2;
        let config = BackboneConfig {
            side: self.picture_size.unwrap_or(published.side),
            features: if self.head == HeadKind::Ridge && is_candidate { candidates } else { asked },
            int8: precision == Precision::Int8 || (is_of_version_2 && published.has_projections()),
            bf16: matches!(precision, Precision::Int8 | Precision::Bf16),
            group_size: if is_of_version_2 {
                BackboneConfig::GROUP_SIZE_OF_VERSION_2
            } else {
                published.group_size
            },
            ..published
        };
        let wants_adapters =
            self.fine_tune.is_some_and(|phase| phase.rank > Some(0) || phase.blocks.is_some());
        if wants_adapters && !config.has_projections() {
            return Err(Error::Setting(
                "this backbone has no dense layers to take adapters: fine-tune it with `rank = 0`"
                    .into(),
            ));
        }
        config.check().map(|()| config).map_err(Error::Setting)
    }

    fn precision_for(&self, backbone: &BackboneConfig) -> Precision {
        self.precision.unwrap_or(if backbone.is_roundable() {
            Precision::Int8
        } else {
            Precision::F32
        })
    }

    /// Whether the loop asks for bf16. A backbone asks for itself, and its head stays in f32.
    pub(crate) fn trains_in_bf16(&self) -> bool {
        self.precision == Some(Precision::Bf16) && !matches!(self.model, Architecture::Backbone(_))
    }

    /// This recipe with all that depends on its backbone decided.
    pub(crate) fn completed_for(&self, name: &BackboneName, config: &BackboneConfig) -> Self {
        let complete = |given: FineTune| {
            let rank = given.rank.unwrap_or(if config.has_projections() { 16 } else { 0 });
            let (epochs, learning_rate, batch_size) =
                if rank > 0 { (4, 4e-4, 8) } else { (3, 1e-5, 16) };
            FineTune {
                rank: Some(rank),
                blocks: given.blocks,
                epochs: given.epochs.or(Some(epochs)),
                learning_rate: given.learning_rate.or(Some(learning_rate)),
                batch_size: given.batch_size.or(Some(batch_size)),
            }
        };
        Self {
            model: Architecture::Backbone(name.clone()),
            precision: Some(self.precision_for(config)),
            fine_tune: self.fine_tune.map(complete),
            span: false,
            ..self.clone()
        }
    }

    /// The recipe of the second phase, if a completed recipe has one.
    pub(crate) fn fine_tuning(&self) -> Option<Self> {
        let phase = self.fine_tune?;
        Some(Self {
            optimizer: OptimizerKind::AdamW,
            learning_rate: phase.learning_rate,
            weight_decay: 0.01,
            schedule: Schedule::Cosine,
            warmup: 0.1,
            summed_cost: false,
            iterations: None,
            epochs: phase.epochs,
            batch_size: BatchSize::Of(phase.batch_size?),
            ..self.clone()
        })
    }
}
