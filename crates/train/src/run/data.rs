//! All that a run learns from, by way of the first two stages.

use std::time::Instant;

use purr_data::{Dataset, groups_of_copies, named_set};
use purr_metrics::Doubts;
use purr_models::{Architecture, BackboneConfig};
use purr_pictures::{Framing, Pictures, Preparation, Rendering, Shape, Watcher, check_memory};

use super::Request;
use super::frozen::Frozen;
use super::grouping::{Recognisable, conflicts, find_copies};
use super::labelled::{Labelled, check_classes, labelled_splits};
use super::read::{Part, Select, Unreadable, hold_out, read_splits, store};
use super::recall::class_of;
use super::splits::Splits;
use super::warnings::{Warnings, some_of};
use crate::examples::{Labelling, StoredPixels};
use crate::features::Features;
use crate::{Event, Observer, PictureFit, Recipe, Result, ScaledPixels};

/// The share of the shorter side that a crop keeps: that on which most backbones are published.
const CROP: Framing = Framing::Crop { kept: 0.875 };
/// Picture files of mixed sizes, or larger than [`LARGEST_KEPT_SIDE`], become the cat tutorial's size.
const DEFAULT_SIDE: usize = 64;
const LARGEST_KEPT_SIDE: usize = 128;

pub struct RunData {
    pub classes: Vec<String>,
    pub labelling: Labelling,
    pub preparation: Preparation,
    pub seen: Seen,
    pub warnings: Vec<String>,
    pub unreadable: Vec<String>,
    /// Without what only a trained head can tell.
    pub doubts: Doubts,
    pub load_seconds: f64,
    pub feature_seconds: f64,
}

/// The pictures, as the part of the model that learns will see them.
#[allow(clippy::large_enum_variant)]
pub enum Seen {
    Pixels(Splits<Part<ScaledPixels>>),
    Stored(Splits<Part<StoredPixels>>),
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
        observer.on(Event::Working { what: "Reading the files", done: 0, total: 0 });
        let labelled =
            labelled_splits(name, &dataset, recipe.has_held_out_answers(), &mut warnings)?;
        observer.on(Event::Working { what: "Reading the files", done: 1, total: 1 });
        // Before the features, which may take minutes.
        if let Some(recall) = &recipe.recall {
            class_of(recall, name, &dataset.classes)?;
        }
        let survey = || observer.watch(|watcher| labelled.train.pictures.survey(watcher));
        let rendering = recipe.survey.then(survey).transpose()?;
        if let Some(description) = rendering.and_then(|rendering| rendering.description()) {
            observer.on(Event::Surveyed(&description));
        }
        let labelling = labelled.train.labelling.clone();
        let (classes, doubts) = (&dataset.classes, Doubts::default());
        let mut reader = Reader { name, classes, labelled, recipe, warnings, doubts };

        let (seen, preparation, feature_seconds) =
            observer.watch(|watcher| match &recipe.model {
                Architecture::Backbone(name) => {
                    let frozen = Frozen::load(name, recipe, &request.processor.device, watcher)?;
                    let preparation = backbone_preparation(&frozen, recipe, rendering);
                    let mut extractor = frozen.extractor(preparation, &request.processor);
                    let parts = reader.read(watcher, |all| {
                        extractor.features(&all.pictures, all.fingerprints.clone(), watcher)
                    })?;
                    Result::Ok((Seen::Features(parts, frozen), preparation, extractor.seconds))
                }
                _ => {
                    let own = preparation_for(name, &reader.labelled.train.pictures, recipe);
                    let preparation = Preparation { rendering, ..own };
                    if !fits_in_memory(&reader.labelled, &preparation) {
                        let parts = reader
                            .read(watcher, |all| store(&all.pictures, preparation, watcher))?;
                        return Ok((Seen::Stored(parts), preparation, 0.0));
                    }
                    let parts = reader.read(watcher, |all| {
                        let prepared = all.pictures.prepare_or_stop(&preparation, watcher)?;
                        let divisor = preparation.scale.divisor();
                        Ok((ScaledPixels { pixels: prepared.pixels, divisor }, prepared.skipped))
                    })?;
                    Ok((Seen::Pixels(parts), preparation, 0.0))
                }
            })?;
        let Reader { warnings: Warnings { all: warnings, unreadable, .. }, doubts, .. } = reader;
        let load_seconds = started.elapsed().as_secs_f64() - feature_seconds;
        Ok(Self {
            classes: dataset.classes,
            labelling,
            preparation,
            seen,
            warnings,
            unreadable,
            doubts,
            load_seconds,
            feature_seconds,
        })
    }

    pub fn backbone_config(&self) -> Option<&BackboneConfig> {
        self.frozen().map(|frozen| frozen.backbone.config())
    }

    pub fn published_checksum(&self) -> Option<u64> {
        self.frozen().map(|frozen| frozen.checksum)
    }

    fn frozen(&self) -> Option<&Frozen> {
        match &self.seen {
            Seen::Pixels(_) | Seen::Stored(_) => None,
            Seen::Features(_, frozen) => Some(frozen),
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    classes: &'a [String],
    labelled: Splits<Labelled>,
    recipe: &'a Recipe,
    warnings: Warnings<'a>,
    doubts: Doubts,
}

impl Reader<'_> {
    fn read<I: Select + Recognisable>(
        &mut self,
        watcher: Watcher,
        read: impl FnMut(&Labelled) -> Result<(I, Unreadable)>,
    ) -> Result<Splits<Part<I>>> {
        let Self { classes, recipe, .. } = *self;
        let mut parts = read_splits(&self.labelled, &mut self.warnings, read)?;
        check_classes(self.name, &parts.train.labelled, classes)?;
        self.warn_of_small_classes(&parts.train.labelled, parts.validation.is_none());
        find_copies(&mut parts, classes, recipe.near_copies, &mut self.warnings, watcher)?;
        let Labelled { labels, group_keys, .. } = &parts.train.labelled;
        self.doubts = Doubts {
            pictures: labels.len(),
            distinct: groups_of_copies(group_keys).len(),
            conflicts: conflicts(group_keys, labels).len(),
            unreadable: self.warnings.unreadable.len(),
            ..Doubts::default()
        };
        hold_out(&mut parts, recipe.validation, recipe.seed, &mut self.warnings);
        Ok(parts)
    }

    fn warn_of_small_classes(&mut self, train: &Labelled, lacks_validation: bool) {
        let counts = train.class_counts(self.classes.len());
        let [empty, lone] = [0, 1].map(|size| {
            let classes = self.classes.iter().zip(&counts).filter(|&(_, &count)| count == size);
            some_of(&classes.map(|(class, _)| format!("\"{class}\"")).collect::<Vec<_>>())
        });
        if !empty.is_empty() {
            self.warnings.add(format!(
                "there is no readable training picture of {empty}, so the model cannot learn that; add some"
            ));
        }
        let holds_each_out = self.recipe.has_held_out_answers() && self.recipe.validation == 0.0;
        if !lone.is_empty() && lacks_validation && holds_each_out {
            self.warnings.add(format!(
                "a class with one picture ({lone}) is always wrong when that is held out, which lowers the validation score; add more"
            ));
        }
    }
}

/// Holding some out copies the prepared pictures, and training needs room too. Arrays are there already.
fn fits_in_memory(splits: &Splits<Labelled>, how: &Preparation) -> bool {
    let all = splits.map(|split| split.pictures.clone());
    let has_array = all.clone().into_all().any(|pictures| pictures.shape().is_some());
    let bytes: usize = all.into_all().map(|pictures| pictures.len() * how.shape.len()).sum();
    has_array || check_memory(3 * bytes as u64, "").is_ok()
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

pub fn backbone_preparation(
    frozen: &Frozen,
    recipe: &Recipe,
    rendering: Option<Rendering>,
) -> Preparation {
    let own = frozen.backbone.config().preparation(framing(recipe, Framing::Stretch));
    Preparation { rendering, ..own }
}

fn framing(recipe: &Recipe, whole: Framing) -> Framing {
    if recipe.fit == PictureFit::Crop { CROP } else { whole }
}
