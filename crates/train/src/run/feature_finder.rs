//! Finding a run's features ahead of it, in other processes or on other machines.
//!
//! The machine that will train makes a [`FeaturePlan`]. Each worker makes a [`FeatureFinder`] from
//! that, and sends back what it finds. The first machine keeps it in its cache, where the run looks.

use std::path::PathBuf;

use purr_models::Architecture;
use purr_pictures::{Pictures, Preparation, Rendering, Watcher};
use serde::{Deserialize, Serialize};

use super::Request;
use super::data::backbone_preparation;
use super::frozen::Frozen;
use super::labelled::labelled_splits;
use super::warnings::Warnings;
use crate::features::Extractor;
use crate::{Error, Observer, Processor, Recipe, Result};

const FINGERPRINT: usize = size_of::<u128>();

/// All that decides a picture's features.
#[derive(Clone, Serialize, Deserialize)]
pub struct FeaturePlan {
    recipe: Recipe,
    rendering: Option<Rendering>,
    cache_key: u64,
}

pub struct FeatureFinder {
    pub plan: FeaturePlan,
    preparation: Preparation,
    extractor: Extractor,
}

impl FeatureFinder {
    /// For the run that `request` asks for, with the files whose features are not yet in the cache.
    pub fn for_run(request: &Request, observer: &dyn Observer) -> Result<(Self, Vec<String>)> {
        let dataset = request.open(observer)?;
        let (recipe, _) = request.recipe_for(&dataset)?;
        let (validates, warnings) = (recipe.has_held_out_answers(), &mut Warnings::new(observer));
        let splits = labelled_splits(&request.data.name, &dataset, validates, warnings)?;
        let finder = observer.watch(|watcher| {
            let rendering = recipe.survey.then(|| splits.train.pictures.survey(watcher));
            Self::load(recipe, rendering.transpose()?, &request.processor, watcher)
        })?;

        let mut missing = Vec::new();
        for split in splits.into_all().filter(|split| split.pictures.shape().is_none()) {
            let mut is_cached = vec![false; split.fingerprints.len()];
            for (index, _) in finder.extractor.cache.find(&split.fingerprints) {
                is_cached[index] = true;
            }
            let uncached = (0..is_cached.len()).filter(|&index| !is_cached[index]);
            missing.extend(uncached.map(|index| split.pictures.name(index)));
        }
        Ok((finder, missing))
    }

    /// For a worker.
    pub fn following(
        plan: FeaturePlan,
        processor: &Processor,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let FeaturePlan { recipe, rendering, cache_key } = plan;
        let finder = observer.watch(|watcher| Self::load(recipe, rendering, processor, watcher))?;
        match finder.plan.cache_key == cache_key {
            true => Ok(finder),
            false => Err(Error::Setting(
                "this machine would find other features than the one that trains. Give both the same release of purr, the same weights and the same kind of processor".into(),
            )),
        }
    }

    fn load(
        recipe: Recipe,
        rendering: Option<Rendering>,
        processor: &Processor,
        watcher: Watcher,
    ) -> Result<Self> {
        let Architecture::Backbone(name) = &recipe.model else {
            return Err(Error::Setting(format!(
                "{} finds no features. Name a backbone as the model, such as siglip2",
                recipe.model
            )));
        };
        let frozen = Frozen::load(name, &recipe, &processor.device, watcher)?;
        let preparation = backbone_preparation(&frozen, &recipe, rendering);
        let extractor = frozen.extractor(preparation, processor);
        // A backbone from the hub is now pinned to its revision.
        let recipe = Recipe { model: Architecture::Backbone(frozen.pretrained.name), ..recipe };
        let plan = FeaturePlan { recipe, rendering, cache_key: extractor.cache.key };
        Ok(Self { plan, preparation, extractor })
    }

    /// What [`Self::keep`] takes. A file that cannot be read is left for the run to name.
    pub fn find(&mut self, files: Vec<PathBuf>) -> Result<Vec<u8>> {
        let prepared = Pictures::from_files(files).prepare(&self.preparation, &|_, _, _| ())?;
        let entries = prepared.decoded.iter().zip(self.extractor.entries(&prepared.pixels)?);
        Ok(entries
            .flat_map(|(picture, entry)| picture.to_le_bytes().into_iter().chain(entry))
            .collect())
    }

    /// Puts what a worker has `found` in the cache, and says of how many pictures that was.
    pub fn keep(&mut self, found: &[u8]) -> usize {
        let cache = &mut self.extractor.cache;
        let entries =
            found.chunks_exact(FINGERPRINT + cache.size).filter_map(<[u8]>::split_first_chunk);
        entries
            .map(|(&picture, entry)| cache.put(u128::from_le_bytes(picture), entry))
            .filter(|&is_kept| is_kept)
            .count()
    }
}
