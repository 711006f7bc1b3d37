//! Scoring a saved model on any labelled data.

use std::collections::BTreeMap;

use purr_data::{Dataset, Pictures, Split};
use purr_metrics::UnknownClass;
use purr_models::{Classifier, likeliest};
use purr_report::{Analysis, Score};

use super::warnings::{Warnings, some_of};
use super::{SeenPictures, Source};
use crate::examples::{Labelling, classes_of_each, labels_of, name_of};
use crate::{DataProblem, Error, Evaluation, Observer, Result, classify_all};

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
    let classes = classifier.classes();
    let dataset =
        Dataset::open_for_model(&data.name, &data.options, classes, &observer.progress())?;
    let mut warnings = Warnings::new(observer);
    dataset.warnings.iter().for_each(|warning| warnings.add(warning));
    let splits =
        [("test", dataset.test), ("validation", dataset.validation), ("training", dataset.train)];
    let mut splits: Vec<_> =
        splits.into_iter().filter_map(|(name, split)| Some((name, split?))).collect();
    // Competition data often has a test split with no labels.
    splits.sort_by_key(|(_, split)| !split.is_labelled());
    let nothing = || Error::unusable(&data.name, DataProblem::NothingToScore);
    let (name, split) = splits.first().ok_or_else(nothing)?;

    let answered = Answered::of(classifier, split, &dataset.classes, &mut warnings, observer)?;
    let Answered { evaluation, scored, unknown } = answered;
    if scored.is_empty() {
        let only_unknown = DataProblem::OnlyUnknownClasses(some_of(classes));
        return Err(if unknown.is_empty() {
            nothing()
        } else {
            Error::unusable(&data.name, only_unknown)
        });
    }
    let pictures = split.pictures.select(&scored);
    let mut score = match seen {
        Some(seen) => {
            let is_seen: Vec<_> =
                pictures.fingerprints().into_iter().map(|own| seen.has(own)).collect();
            evaluation.score_with_copies(classes, &pictures, &is_seen)
        }
        None => evaluation.score(classes),
    };
    for (class, answers) in unknown {
        let name = &dataset.classes[class as usize];
        warnings.add(format!(
            "the model has no class \"{name}\", so that is left out of the score; it is on {} of the pictures",
            answers.total
        ));
        score.unknown_classes.insert(name.clone(), answers);
    }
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

/// What a model says of a split, whose classes begin with its own.
struct Answered {
    evaluation: Evaluation,
    /// The indices of the pictures in the evaluation.
    scored: Vec<usize>,
    unknown: BTreeMap<u32, UnknownClass>,
}

impl Answered {
    fn of(
        classifier: &Classifier,
        split: &Split,
        classes: &[String],
        warnings: &mut Warnings,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let known = classifier.classes().len();
        let cut =
            |all| <[u32]>::split_at(all, all.partition_point(|&class| (class as usize) < known));
        let truths: Vec<_> = classes_of_each(split).map(cut).collect();
        let labelling = match classifier.thresholds() {
            Some(_) => Labelling::of_sets(truths.iter().map(|(own, _)| *own)),
            None => Labelling::default(),
        };
        labels_of(split, &labelling)?;
        let mut all = Self {
            evaluation: Evaluation::new(labelling.clone(), known),
            scored: Vec::new(),
            unknown: BTreeMap::new(),
        };
        if let Some(thresholds) = classifier.thresholds() {
            all.evaluation.thresholds = thresholds.into();
        }

        classify_all(classifier, &split.pictures, &observer.progress(), |index, answer| {
            let (own, others) = truths[index];
            let Ok(answer) =
                answer.inspect_err(|cause| warnings.unreadable(split.pictures.name(index), cause))
            else {
                return Result::Ok(());
            };
            let said =
                answer.labels.unwrap_or_else(|| vec![likeliest(&answer.probabilities) as u32]);
            for &class in others {
                let tally = all.unknown.entry(class).or_default();
                tally.total += 1;
                match answer.is_unfamiliar {
                    true => tally.unfamiliar += 1,
                    false => *tally.answers.entry(name_of(&said, classes)).or_default() += 1,
                }
            }
            if labelling.is_multi_label() || others.is_empty() {
                all.evaluation.add(&answer.probabilities, labelling.label_of(own));
                all.scored.push(index);
            }
            Ok(())
        })?;
        warnings.left_out(warnings.unreadable.len(), &split.pictures);
        Ok(all)
    }
}

impl Scored {
    /// The confusion matrix and the mistakes, for a report.
    pub fn analysis(&self, classifier: &Classifier) -> Result<Analysis> {
        self.evaluation.analysis((self.split, &self.score), &self.pictures, classifier)
    }
}
