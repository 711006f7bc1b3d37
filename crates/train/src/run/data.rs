//! All that a run learns from, by way of the first two stages.

use std::time::Instant;

use purr_data::{Dataset, named_set};
use purr_models::{Architecture, Backbone};
use purr_pictures::{Framing, Pictures, Preparation, Shape};

use super::Request;
use super::labelled::{Labelled, check_classes, labelled_splits};
use super::read::{Part, Select, Unreadable, hold_out, read_splits};
use super::splits::Splits;
use super::warnings::Warnings;
use crate::features::{Extractor, Features};
use crate::pretrained::load_backbone;
use crate::{Observer, Recipe, Result, ScaledPixels};

/// Picture files of mixed sizes, or larger than [`LARGEST_KEPT_SIDE`], become the cat tutorial's size.
const DEFAULT_SIDE: usize = 64;
const LARGEST_KEPT_SIDE: usize = 128;

pub struct RunData {
    pub classes: Vec<String>,
    pub preparation: Preparation,
    pub seen: Seen,
    pub warnings: Vec<String>,
    pub load_seconds: f64,
    pub feature_seconds: f64,
}

/// The pictures, as the part of the model that learns will see them.
#[allow(clippy::large_enum_variant)]
pub enum Seen {
    Pixels(Splits<Part<ScaledPixels>>),
    Features(Splits<Part<Features>>, Backbone),
}

impl RunData {
    /// `dataset` is that of the `request`, which was made at the time `started`.
    pub fn read(
        request: &Request,
        dataset: Dataset,
        recipe: &Recipe,
        observer: &dyn Observer,
        started: Instant,
    ) -> Result<Self> {
        let (name, mut warnings) = (&request.data.name, Warnings::new(observer));
        dataset.warnings.iter().for_each(|warning| warnings.add(warning));
        let labelled = labelled_splits(name, &dataset, recipe.validation > 0.0, &mut warnings)?;
        let preparation = preparation_for(name, &labelled.train.pictures, recipe);
        let mut reader = Reader { name, classes: &dataset.classes, labelled, recipe, warnings };

        let (seen, feature_seconds) = observer.watch(|watcher| match recipe.model {
            Architecture::Backbone(kind) => {
                let backbone = load_backbone(
                    kind,
                    recipe.weights.as_deref(),
                    &request.processor.device,
                    watcher,
                )?;
                let mut extractor = Extractor::new(backbone, preparation, &request.processor);
                let parts = reader.read(|all| {
                    extractor.features(&all.pictures, all.fingerprints.clone(), watcher)
                })?;
                Result::Ok((Seen::Features(parts, extractor.backbone), extractor.seconds))
            }
            _ => {
                let parts = reader.read(|all| {
                    let prepared = all.pictures.prepare_or_stop(&preparation, watcher)?;
                    let divisor = preparation.scale.divisor();
                    Ok((ScaledPixels { pixels: prepared.pixels, divisor }, prepared.skipped))
                })?;
                Ok((Seen::Pixels(parts), 0.0))
            }
        })?;
        let (warnings, load_seconds) =
            (reader.warnings.all, started.elapsed().as_secs_f64() - feature_seconds);
        Ok(Self {
            classes: dataset.classes,
            preparation,
            seen,
            warnings,
            load_seconds,
            feature_seconds,
        })
    }

    pub fn pictures(&self) -> Splits<Pictures> {
        match &self.seen {
            Seen::Pixels(parts) => parts.map(|part| part.labelled.pictures.clone()),
            Seen::Features(parts, _) => parts.map(|part| part.labelled.pictures.clone()),
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    classes: &'a [String],
    labelled: Splits<Labelled>,
    recipe: &'a Recipe,
    warnings: Warnings<'a>,
}

impl Reader<'_> {
    fn read<I: Select>(
        &mut self,
        read: impl FnMut(&Labelled) -> Result<(I, Unreadable)>,
    ) -> Result<Splits<Part<I>>> {
        let mut parts = read_splits(&self.labelled, &mut self.warnings, read)?;
        check_classes(self.name, &parts.train.labelled.labels, self.classes)?;
        hold_out(&mut parts, self.recipe.validation, self.recipe.seed, &mut self.warnings);
        Ok(parts)
    }
}

fn preparation_for(data: &str, pictures: &Pictures, recipe: &Recipe) -> Preparation {
    if let Architecture::Backbone(kind) = recipe.model {
        return kind.preparation();
    }
    let own = pictures.common_shape();
    let square =
        |side| Shape { height: side, width: side, channels: own.map_or(3, |shape| shape.channels) };
    let kept = own.filter(|shape| {
        pictures.shape().is_some() || shape.height.max(shape.width) <= LARGEST_KEPT_SIDE
    });
    let shape = recipe.picture_size.map(square).or(kept).unwrap_or(square(DEFAULT_SIDE));
    Preparation::new(
        shape,
        named_set(data).map_or(Framing::Stretch, |set| set.fit),
        pictures.scale(),
    )
}
