//! A frozen backbone outside a run, set up as a run would, so that both share cached features.

use purr_models::{Architecture, Backbone, Blueprint, Classifier, FeatureSet};
use purr_pictures::{Framing, Pictures, Preparation, Watcher};

use crate::familiar::blank_features;
use crate::features::Extractor;
use crate::linear_head::linear_head;
use crate::run::frozen::Frozen;
use crate::{Error, Overrides, Processor, Recipe, Result};

/// The recipe for pictures of any kind.
pub const RECIPE: &str = "photos";

pub struct Lens {
    pub recipe: Recipe,
    pub backbone: Backbone,
    pub processor: Processor,
    /// See [`blank_features`].
    pub blank: Vec<f32>,
    preparation: Preparation,
    checksum: u64,
}

impl Lens {
    /// The recipe, once it is known to have a backbone.
    pub fn recipe(overrides: &Overrides) -> Result<Recipe> {
        let recipe = overrides.apply(Recipe::load(RECIPE)?)?;
        match recipe.model {
            Architecture::Backbone(_) => Ok(recipe),
            other => Err(Error::Setting(format!(
                "{other} finds no features. Name a backbone as the model, such as siglip2"
            ))),
        }
    }

    /// `pictures` decide how deep and transparent ones are rendered.
    pub fn load(
        recipe: Recipe,
        pictures: &Pictures,
        processor: &Processor,
        watcher: Watcher,
    ) -> Result<Self> {
        let Architecture::Backbone(name) = &recipe.model else { unreachable!("it was checked") };
        let Frozen { backbone, checksum, .. } =
            Frozen::load(name, &recipe, &processor.device, watcher)?;
        let rendering = Some(pictures.survey(watcher)?);
        let preparation =
            Preparation { rendering, ..backbone.config().preparation(Framing::Stretch) };
        let blank = blank_features(&backbone, &processor.device)?;
        Ok(Self { recipe, backbone, blank, processor: processor.clone(), preparation, checksum })
    }

    pub fn extractor(&self) -> Extractor {
        let backbone = self.backbone.clone();
        Extractor::new(backbone, Some(self.checksum), self.preparation, &self.processor)
    }

    /// The backbone with a linear head on these `features`.
    pub fn classifier(
        &self,
        classes: &[String],
        features: FeatureSet,
        (weight, bias): (&[f32], &[f32]),
    ) -> Result<Classifier> {
        let blueprint = Blueprint {
            architecture: self.recipe.model.clone(),
            input: self.preparation.shape,
            classes: classes.len(),
            intercept: true,
            is_multi_label: false,
        };
        let network = linear_head(&blueprint, weight, bias, &self.processor.device)?
            .on_top_of(self.backbone.clone().giving(features));
        Ok(Classifier::new(blueprint.architecture, &network, classes.to_vec(), self.preparation))
    }
}
