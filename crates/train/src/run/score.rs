//! Scoring a saved model on any labelled data.

use purr_data::Pictures;
use purr_models::Classifier;
use purr_report::{Analysis, Score};

use super::Source;
use super::warnings::Warnings;
use crate::examples::labels_of;
use crate::{DataProblem, Error, Evaluation, Observer, Result};

/// The result of [`score`].
pub struct Scored {
    /// Which of the data's splits was scored.
    pub split: &'static str,
    pub score: Score,
    evaluation: Evaluation,
    pictures: Pictures,
}

/// Scores the data's test split, or else its validation split, or else all of it. Classes match by name.
pub fn score(classifier: &Classifier, data: &Source, observer: &dyn Observer) -> Result<Scored> {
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
    classifier.classify_all(&split.pictures, &observer.progress(), |index, probabilities| {
        match probabilities {
            Ok(probabilities) => {
                evaluation.add(probabilities, labels[index]);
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
    // A lone split is only called the training split for want of a name.
    let name = if splits.len() == 1 && *name == "training" { "test" } else { name };
    Ok(Scored {
        split: name,
        score: evaluation.score(classifier.classes()),
        evaluation,
        pictures: split.pictures.select(&readable),
    })
}

impl Scored {
    /// The confusion matrix and the worst mistakes, for a report.
    pub fn analysis(&self, classifier: &Classifier) -> Result<Analysis> {
        self.evaluation.analysis(
            self.split,
            classifier.classes(),
            &self.pictures,
            classifier.preparation(),
        )
    }
}
