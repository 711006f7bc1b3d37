//! A run's backbone, as it was published.

use burn::tensor::Device;
use purr_models::{Backbone, BackboneConfig, BackboneName, Init, weights};
use purr_pictures::{Preparation, Watcher, check_memory};

use crate::features::Extractor;
use crate::pretrained::Pretrained;
use crate::{Processor, Recipe, Result};

pub struct Frozen {
    pub pretrained: Pretrained,
    /// In the recipe's precision.
    pub backbone: Backbone,
    /// A hash of its weights.
    pub checksum: u64,
}

impl Frozen {
    pub fn load(
        name: &BackboneName,
        recipe: &Recipe,
        device: &Device,
        watcher: Watcher,
    ) -> Result<Self> {
        let mut pretrained = Pretrained::fetch(name, recipe.weights.as_deref(), watcher)?;
        pretrained.config = recipe.backbone_config(pretrained.config)?;
        // Before the features, which may take minutes.
        if let Some(phase) = recipe.completed_for(name, &pretrained.config).fine_tune {
            let bytes = fine_tuning_bytes(&pretrained.config, phase.rank == Some(0));
            check_memory(bytes, &format!("fine-tuning {name} at {}", pretrained.config.shape()))?;
        }
        let (backbone, checksum) = pretrained.load(device)?;
        Ok(Self { backbone: pretrained.in_its_precision(backbone, device)?, pretrained, checksum })
    }

    pub fn extractor(&self, preparation: Preparation, processor: &Processor) -> Extractor {
        Extractor::new(self.backbone.clone(), Some(self.checksum), preparation, processor)
    }
}

/// A weight that learns has a gradient, two moments and a best copy, and a checkpoint is built in
/// memory. A frozen one is there as it was, transposed, and with its adapter merged in.
fn fine_tuning_bytes(config: &BackboneConfig, all_learn: bool) -> u64 {
    let sizes = weights::sizes(&Backbone::new(config, &mut Init::new(0, &Device::flex())));
    let parameters: u64 = sizes.into_iter().map(|(_, size)| size as u64).sum();
    let activations = crate::fit::held_at_once(config.footprint()) as u64;
    4 * (parameters * if all_learn { 10 } else { 3 } + activations)
}
