//! All that a run learns from, by way of the first two stages.

use std::time::Instant;

use purr_data::{Dataset, named_set};
use purr_models::{Architecture, BackboneConfig};
use purr_pictures::{Framing, Pictures, Preparation, Shape};

use super::Request;
use super::frozen::Frozen;
use super::labelled::{Labelled, check_classes, labelled_splits};
use super::read::{Part, Select, Unreadable, hold_out, read_splits};
use super::splits::Splits;
use super::warnings::Warnings;
use crate::features::{Extractor, Features};
use crate::{HeadKind, Observer, PictureFit, Recipe, Result, ScaledPixels, class_counts};

/// The share of the shorter side that a crop keeps: that on which most backbones are published.
const CROP: Framing = Framing::Crop { kept: 0.875 };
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
    Features(Splits<Part<Features>>, Frozen),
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
        let validates = recipe.validation > 0.0 || recipe.head == HeadKind::Ridge;
        let labelled = labelled_splits(name, &dataset, validates, &mut warnings)?;
        let mut reader = Reader { name, classes: &dataset.classes, labelled, recipe, warnings };

        let (seen, preparation, feature_seconds) =
            observer.watch(|watcher| match &recipe.model {
                Architecture::Backbone(name) => {
                    let frozen = Frozen::load(name, recipe, &request.processor.device, watcher)?;
                    let preparation =
                        frozen.backbone.config().preparation(framing(recipe, Framing::Stretch));
                    let mut extractor = Extractor::new(
                        frozen.backbone.clone(),
                        Some(frozen.checksum),
                        preparation,
                        &request.processor,
                    );
                    let parts = reader.read(|all| {
                        extractor.features(&all.pictures, all.fingerprints.clone(), watcher)
                    })?;
                    Result::Ok((Seen::Features(parts, frozen), preparation, extractor.seconds))
                }
                _ => {
                    let preparation =
                        preparation_for(name, &reader.labelled.train.pictures, recipe);
                    let parts = reader.read(|all| {
                        let prepared = all.pictures.prepare_or_stop(&preparation, watcher)?;
                        let divisor = preparation.scale.divisor();
                        Ok((ScaledPixels { pixels: prepared.pixels, divisor }, prepared.skipped))
                    })?;
                    Ok((Seen::Pixels(parts), preparation, 0.0))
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

    pub fn backbone_config(&self) -> Option<&BackboneConfig> {
        match &self.seen {
            Seen::Pixels(_) => None,
            Seen::Features(_, frozen) => Some(frozen.backbone.config()),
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
        let mut counts =
            self.classes.iter().zip(class_counts(&parts.train.labelled.labels, self.classes.len()));
        if self.recipe.head == HeadKind::Ridge
            && parts.validation.is_none()
            && let Some((class, _)) = counts.find(|&(_, count)| count == 1)
        {
            self.warnings.add(format!(
                "a class with one picture, such as \"{class}\", is always wrong when that is held out, which lowers the validation score; add more"
            ));
        }
        Ok(parts)
    }
}

fn preparation_for(data: &str, pictures: &Pictures, recipe: &Recipe) -> Preparation {
    let own = pictures.common_shape();
    let square =
        |side| Shape { height: side, width: side, channels: own.map_or(3, |shape| shape.channels) };
    let kept = own.filter(|shape| {
        pictures.shape().is_some() || shape.height.max(shape.width) <= LARGEST_KEPT_SIDE
    });
    let shape = recipe.picture_size.map(square).or(kept).unwrap_or(square(DEFAULT_SIDE));
    let whole = named_set(data).map_or(Framing::Stretch, |set| set.fit);
    Preparation::new(shape, framing(recipe, whole), pictures.scale())
}

fn framing(recipe: &Recipe, whole: Framing) -> Framing {
    if recipe.fit == PictureFit::Crop { CROP } else { whole }
}
