//! From a data set to the examples of a run: prepared, cleared of unreadable files, and split.

use std::collections::HashSet;
use std::time::Instant;

use purr_data::{Dataset, Fit, Pictures, Preparation, Shape, Split, named_set, stratified_split};
use purr_models::{Architecture, Backbone};

use super::features::Extractor;
use super::standard::Standard;
use crate::examples::{class_counts, labels_of};
use crate::{Error, Event, Examples, Observer, Processor, Recipe, Result};

/// Picture files of mixed sizes, or larger than [`LARGEST_KEPT_SIDE`], become the cat tutorial's size.
const DEFAULT_SIDE: usize = 64;
const LARGEST_KEPT_SIDE: usize = 128;
/// A report has a cell for every pair of classes.
const MOST_CLASSES: usize = 5000;

/// One split's examples, and the pictures that they came from.
pub struct Part {
    pub pictures: Pictures,
    pub examples: Examples,
    fingerprints: Vec<u128>,
}

pub struct Material {
    pub classes: Vec<String>,
    pub preparation: Preparation,
    /// If there is one, the examples are its features, in this standard form.
    pub backbone: Option<(Backbone, Standard)>,
    pub train: Part,
    pub validation: Option<Part>,
    pub test: Option<Part>,
    pub warnings: Vec<String>,
    pub load_seconds: f64,
    pub feature_seconds: f64,
}

impl Material {
    /// `data` is the user's name for `dataset`, which was opened at the time `started`.
    pub fn new(
        data: &str,
        dataset: Dataset,
        recipe: &Recipe,
        processor: &Processor,
        observer: &dyn Observer,
        started: Instant,
    ) -> Result<Self> {
        let train = training_split(data, &dataset)?;
        check_classes(data, labels_of(train)?, &dataset.classes)?;
        let preparation = preparation_for(data, &train.pictures, recipe);
        let extractor = match recipe.model {
            Architecture::Backbone(kind) => Some(Extractor::new(
                kind,
                recipe.weights.as_deref(),
                processor,
                &observer.progress(),
            )?),
            _ => None,
        };
        let mut reader = Reader {
            preparation,
            extractor,
            classes: dataset.classes.len(),
            observer,
            warnings: Vec::new(),
        };
        dataset.warnings.iter().for_each(|warning| reader.warn(warning.clone()));

        let mut train = reader.read(train)?;
        check_classes(data, &train.examples.labels, &dataset.classes)?;
        let mut validation = reader
            .read_held_out(dataset.validation.as_ref().filter(|_| recipe.validation > 0.0))?;
        let mut test = reader.read_held_out(dataset.test.as_ref())?;
        for (name, part) in [("validation", &validation), ("test", &test)] {
            part.iter().for_each(|part| reader.report_copies(&train, part, name));
        }
        if validation.is_none() && recipe.validation > 0.0 {
            let (kept, held_out) = stratified_split(
                &train.examples.labels,
                &train.fingerprints,
                recipe.validation,
                recipe.seed,
            );
            match held_out.is_empty() {
                true => {
                    reader.warn("there are too few examples to hold any out for validation".into())
                }
                false => (train, validation) = (train.select(&kept), Some(train.select(&held_out))),
            }
        }

        let feature_seconds = reader.extractor.as_ref().map_or(0.0, |extractor| extractor.seconds);
        let backbone = reader.extractor.map(|extractor| {
            let standard = Standard::of(&train.examples, recipe.intercept);
            let parts = [Some(&mut train), validation.as_mut(), test.as_mut()];
            parts.into_iter().flatten().for_each(|part| standard.apply(&mut part.examples));
            (extractor.backbone, standard)
        });
        Ok(Self {
            classes: dataset.classes,
            preparation,
            backbone,
            train,
            validation,
            test,
            warnings: reader.warnings,
            load_seconds: started.elapsed().as_secs_f64() - feature_seconds,
            feature_seconds,
        })
    }

    /// A part's examples as the whole model takes them, rather than as a backbone's features.
    pub fn pixels_of(&self, part: &Part, observer: &dyn Observer) -> Result<Examples> {
        let pixels = part.pictures.prepare(&self.preparation, &observer.progress())?.whole()?;
        Ok(Examples { pixels, divisor: self.preparation.scale.divisor(), ..part.examples.clone() })
    }
}

impl Part {
    fn select(&self, indices: &[usize]) -> Self {
        let fingerprints = indices.iter().map(|&index| self.fingerprints[index]).collect();
        Self {
            pictures: self.pictures.select(indices),
            examples: self.examples.select(indices),
            fingerprints,
        }
    }
}

pub fn training_split<'a>(data: &str, dataset: &'a Dataset) -> Result<&'a Split> {
    let problem =
        "holds only test or validation data. Name the training data, and give this with --test";
    dataset.train.as_ref().ok_or_else(|| Error::unusable(data, problem))
}

fn check_classes(data: &str, labels: &[u32], classes: &[String]) -> Result<()> {
    let counts = class_counts(labels, classes.len());
    let present: Vec<_> = classes.iter().zip(counts).filter(|&(_, count)| count > 0).collect();
    let problem = match present[..] {
        [] => "has no training examples. Add some for each class".into(),
        [(only, _)] => format!(
            "has training examples of only one class, \"{only}\". A classifier needs two or more: add another"
        ),
        _ if classes.len() > MOST_CLASSES => format!(
            "has {} classes, and the limit is {MOST_CLASSES}. Check --labels",
            classes.len()
        ),
        _ => return Ok(()),
    };
    Err(Error::unusable(data, problem))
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
    Preparation {
        shape: recipe.picture_size.map(square).or(kept).unwrap_or(square(DEFAULT_SIDE)),
        fit: named_set(data).map_or(Fit::Stretch, |set| set.fit),
        scale: pictures.scale(),
    }
}

struct Reader<'a> {
    preparation: Preparation,
    extractor: Option<Extractor>,
    classes: usize,
    observer: &'a dyn Observer,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn warn(&mut self, warning: String) {
        self.observer.on(Event::Warning(&warning));
        self.warnings.push(warning);
    }

    fn read(&mut self, split: &Split) -> Result<Part> {
        let (labels, pictures, progress) =
            (labels_of(split)?, &split.pictures, self.observer.progress());
        let fingerprints = pictures.fingerprints();
        let (prepared, divisor) = match &mut self.extractor {
            Some(extractor) => (extractor.features(pictures, &fingerprints, &progress)?, 1.0),
            None => {
                (pictures.prepare(&self.preparation, &progress)?, self.preparation.scale.divisor())
            }
        };
        let skipped = &prepared.skipped;
        skipped.iter().for_each(|(_, error)| self.warn(error.to_string()));
        if !skipped.is_empty() {
            self.warn(left_out(skipped.len(), pictures));
        }
        let labels = prepared.readable(labels.iter().copied());
        Ok(Part {
            pictures: pictures.select(&prepared.readable(0..pictures.len())),
            fingerprints: prepared.readable(fingerprints),
            examples: Examples { pixels: prepared.pixels, divisor, labels, classes: self.classes },
        })
    }

    fn read_held_out(&mut self, split: Option<&Split>) -> Result<Option<Part>> {
        if let Some(split) = split.filter(|split| split.labels.is_none()) {
            self.warn(format!(
                "{} has no labels, so it is not scored; `purr predict` can label it",
                split.pictures.origin()
            ));
            return Ok(None);
        }
        Ok(split
            .map(|split| self.read(split))
            .transpose()?
            .filter(|part| !part.examples.is_empty()))
    }

    fn report_copies(&mut self, train: &Part, held_out: &Part, name: &str) {
        let known: HashSet<_> = train.fingerprints.iter().collect();
        let mut copies = (0..held_out.examples.len())
            .filter(|&index| known.contains(&held_out.fingerprints[index]));
        if let Some(first) = copies.next() {
            self.warn(format!(
                "the training data has duplicates of {} of the {} {name} pictures (first: {}), which flatters the {name} score",
                copies.count() + 1,
                held_out.examples.len(),
                held_out.pictures.name(first),
            ));
        }
    }
}

pub fn left_out(count: usize, pictures: &Pictures) -> String {
    format!(
        "left out {count} of the {} pictures in {}, as unreadable",
        pictures.len(),
        pictures.origin()
    )
}
