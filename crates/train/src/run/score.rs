//! Scoring a saved model on any labelled data.

use purr_data::Pictures;
use purr_models::Classifier;
use purr_report::{Analysis, Score};

use super::warnings::Warnings;
use super::{SeenPictures, Source};
use crate::examples::labels_of;
use crate::{DataProblem, Error, Evaluation, Observer, Result};

/// The result of [`score`].
pub struct Scored {
    /// Which of the data's splits was scored.
    pub split: &'static str,
    pub score: Score,
    pub warnings: Vec<String>,
    evaluation: Evaluation,
    pictures: Pictures,
}

/// Scores the data's test split, or else its validation split, or else all of it. Classes match by name.
///
/// Given the pictures that the model has `seen`, it says which of these are among them.
pub fn score(
    classifier: &Classifier,
    seen: Option<&SeenPictures>,
    data: &Source,
    observer: &dyn Observer,
) -> Result<Scored> {
    let mut dataset = data.open(observer)?;
    let mut warnings = Warnings::new(observer);
    dataset.warnings.iter().for_each(|warning| warnings.add(warning));
    dataset.align_classes(classifier.classes())?;
    let splits =
        [("test", dataset.test), ("validation", dataset.validation), ("training", dataset.train)];
    let mut splits: Vec<_> =
        splits.into_iter().filter_map(|(name, split)| Some((name, split?))).collect();
    // Competition data often has a test split with no labels.
    splits.sort_by_key(|(_, split)| split.labels.is_none());
    let nothing = || Error::unusable(&data.name, DataProblem::NothingToScore);
    let (name, split) = splits.first().ok_or_else(nothing)?;

    let (labels, mut evaluation, mut readable) =
        (labels_of(split)?, Evaluation::default(), Vec::new());
    classifier.classify_all(&split.pictures, &observer.progress(), |index, answer| {
        match answer {
            Ok(answer) => {
                evaluation.add(&answer.probabilities, labels[index]);
                readable.push(index);
            }
            Err(unreadable) => warnings.add(unreadable),
        }
        Result::Ok(())
    })?;
    if readable.is_empty() {
        return Err(nothing());
    }
    warnings.left_out(labels.len() - readable.len(), &split.pictures);

    let (pictures, classes) = (split.pictures.select(&readable), classifier.classes());
    let score = match seen {
        Some(seen) => {
            let is_seen: Vec<_> =
                pictures.fingerprints().into_iter().map(|own| seen.has(own)).collect();
            evaluation.score_with_copies(classes, &pictures, &is_seen)
        }
        None => evaluation.score(classes),
    };
    if let Some(copies @ 1..) = score.copies {
        warnings.add(format!(
            "the model was trained on {copies} of these {} pictures, or on copies of them, so they do not show how it does on new ones",
            score.total
        ));
    }
    // A lone split is only called the training split for want of a name, unless the model knows it.
    let is_known = 2 * score.copies.unwrap_or(0) > score.total;
    let name = if splits.len() == 1 && *name == "training" && !is_known { "test" } else { name };
    Ok(Scored { split: name, score, warnings: warnings.all, evaluation, pictures })
}

impl Scored {
    /// The confusion matrix and the mistakes, for a report.
    pub fn analysis(&self, classifier: &Classifier) -> Result<Analysis> {
        self.evaluation.analysis((self.split, &self.score), &self.pictures, classifier)
    }
}
