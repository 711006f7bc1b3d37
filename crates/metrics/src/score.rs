//! How many pictures a model gets right, and how far that figure can be trusted.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// 95% of a normal distribution lies within this many standard deviations of its mean.
const Z_95: f64 = 1.959_963_984_540_054;

/// How many examples of a split a model gets right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub correct: usize,
    pub total: usize,
    pub accuracy: f64,
    #[serde(default = "Interval::unknown")]
    pub interval: Interval,
    /// The commonest class of this split.
    pub baseline_class: String,
    /// The accuracy of always answering `baseline_class`.
    pub baseline_accuracy: f64,
    #[serde(default)]
    pub per_class: IndexMap<String, ClassScore>,
    /// How many of the pictures the model was trained on copies of, where that was looked into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<usize>,
    /// Their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copied: Vec<String>,
    /// The score of the rest, if some pictures are copies and some are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_copies: Option<Box<Score>>,
    /// Only where a picture may have several labels. It is then `correct` if all of them are, and
    /// `baseline_class` is the commonest set of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_average_precision: Option<f64>,
    /// The classes that the data has and the model lacks. Their pictures are in no other figure.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub unknown_classes: IndexMap<String, UnknownClass>,
}

/// What a model makes of a class that it never learned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnknownClass {
    pub total: usize,
    pub unfamiliar: usize,
    /// How often it gives each answer to the rest.
    pub answers: IndexMap<String, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassScore {
    pub correct: usize,
    pub total: usize,
    /// The share of the class that is found. A class with no pictures has none.
    pub recall: Option<f64>,
    /// How often this answer is right. A class that is never answered has none.
    pub precision: Option<f64>,
    /// Of one of several labels: the mean precision at each of its pictures, taken from the likeliest down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_precision: Option<f64>,
}

impl ClassScore {
    fn new(correct: usize, total: usize, answered: usize) -> Self {
        let (recall, precision) = (share(correct, total), share(correct, answered));
        Self { correct, total, recall, precision, average_precision: None }
    }

    /// Of one of several labels. `answers` are each picture's probability and whether it has the label.
    pub fn of_label(mut answers: Vec<(f32, bool)>, threshold: f32) -> Self {
        answers.sort_by(|a, b| b.0.total_cmp(&a.0));
        let positives = |some: &[(f32, bool)]| some.iter().filter(|answer| answer.1).count();
        let (mut seen, mut found, mut sum) = (0, 0, 0.0);
        for equals in answers.chunk_by(|a, b| a.0 == b.0) {
            (seen, found) = (seen + equals.len(), found + positives(equals));
            sum += (positives(equals) * found) as f64 / seen as f64;
        }
        let answered = &answers[..answers.partition_point(|answer| answer.0 >= threshold)];
        let average_precision = (found > 0).then(|| sum / found as f64);
        Self { average_precision, ..Self::new(positives(answered), found, answered.len()) }
    }
}

/// The range that an accuracy on many more such pictures would likely fall in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 2]", into = "[f64; 2]")]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Score {
    /// Each of the `answers`, of which there must be some, is a true class and the model's guess.
    pub fn new(classes: &[String], answers: impl Iterator<Item = (usize, usize)>) -> Self {
        let [mut totals, mut guessed, mut right] = [(); 3].map(|()| vec![0; classes.len()]);
        for (truth, guess) in answers {
            totals[truth] += 1;
            guessed[guess] += 1;
            right[truth] += usize::from(truth == guess);
        }
        let of_class = |class: usize| ClassScore::new(right[class], totals[class], guessed[class]);
        let commonest = (0..classes.len()).rev().max_by_key(|&class| totals[class]).unwrap_or(0);
        Self::of_counts(
            [right.iter().sum(), totals.iter().sum()],
            (classes[commonest].clone(), totals[commonest]),
            classes.iter().cloned().zip((0..classes.len()).map(of_class)),
        )
    }

    /// `commonest` is the name and the count of the best constant answer.
    pub fn of_counts(
        [correct, total]: [usize; 2],
        commonest: (String, usize),
        per_class: impl Iterator<Item = (String, ClassScore)>,
    ) -> Self {
        let (accuracy, per_class) = (correct as f64 / total as f64, IndexMap::from_iter(per_class));
        let precisions: Vec<_> = per_class.values().filter_map(|of| of.average_precision).collect();
        Self {
            correct,
            total,
            accuracy,
            interval: Interval::wilson(accuracy, total as f64),
            baseline_class: commonest.0,
            baseline_accuracy: commonest.1 as f64 / total as f64,
            per_class,
            copies: None,
            copied: Vec::new(),
            without_copies: None,
            mean_average_precision: (!precisions.is_empty())
                .then(|| precisions.iter().sum::<f64>() / precisions.len() as f64),
            unknown_classes: IndexMap::new(),
        }
    }

    /// Copies tend to be right or wrong together, so pictures in groups of these `sizes` are worth
    /// fewer trials than their number (Kish's effective sample size), and the interval is wider.
    pub fn in_groups(self, sizes: impl Iterator<Item = usize>) -> Self {
        let squares: f64 = sizes.map(|size| (size as f64).powi(2)).sum();
        let trials = (self.total as f64).powi(2) / squares;
        Self { interval: Interval::wilson(self.accuracy, trials), ..self }
    }

    /// The classes that have pictures, from the lowest recall up, and the smaller of equals first.
    pub fn weakest_classes(&self) -> Vec<(&str, ClassScore)> {
        let present = self.per_class.iter().filter(|(_, class)| class.total > 0);
        let mut classes: Vec<_> = present.map(|(name, &class)| (name.as_str(), class)).collect();
        classes.sort_by(|(_, a), (_, b)| {
            (a.correct * b.total, a.total).cmp(&(b.correct * a.total, b.total))
        });
        classes
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Interval {
    /// Wilson's, at 95%, which stays sound for few trials and near 100%.
    fn wilson(accuracy: f64, trials: f64) -> Self {
        let z2 = Z_95 * Z_95;
        let centre = accuracy * trials + z2 / 2.0;
        let reach = Z_95 * (accuracy * (1.0 - accuracy) * trials + z2 / 4.0).sqrt();
        Self {
            low: ((centre - reach) / (trials + z2)).max(0.0),
            high: if accuracy == 1.0 { 1.0 } else { (centre + reach) / (trials + z2) },
        }
    }

    /// Versions 1 and 2 of `metrics.json` have none.
    fn unknown() -> Self {
        Self { low: 0.0, high: 1.0 }
    }
}

impl From<[f64; 2]> for Interval {
    fn from([low, high]: [f64; 2]) -> Self {
        Self { low, high }
    }
}

impl From<Interval> for [f64; 2] {
    fn from(interval: Interval) -> Self {
        [interval.low, interval.high]
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Of pictures of which 66% are cats.
    pub fn score(correct: usize, total: usize) -> Score {
        let answers = (0..total).map(|index| (0, usize::from(index >= correct)));
        Score { baseline_accuracy: 0.66, ..Score::new(&["cat", "dog"].map(String::from), answers) }
    }

    /// The values are SciPy's `binomtest(k, n).proportion_ci(method="wilson")`.
    #[test]
    fn intervals_match_scipy() {
        for (score, low, high) in [
            (score(35, 50), 0.562496, 0.808964),
            (score(9240, 10000), 0.918642, 0.929033),
            (score(0, 10), 0.0, 0.277533),
            (score(20, 20), 0.838875, 1.0),
            (score(350, 500).in_groups([10; 50].into_iter()), 0.562496, 0.808964),
        ] {
            assert!((score.interval.low - low).abs() < 1e-6, "{score:?}");
            assert!((score.interval.high - high).abs() < 1e-6, "{score:?}");
        }
    }

    /// scikit-learn's `average_precision_score` gives 0.7555555555555555 for these.
    #[test]
    fn average_precision_matches_scikit_learn() {
        let answers =
            vec![(0.1, false), (0.6, true), (0.9, true), (0.6, false), (0.3, true), (0.4, false)];
        let score = ClassScore::of_label(answers, 0.4);
        assert!((score.average_precision.unwrap() - 0.7555555555555555).abs() < 1e-12);
        assert_eq!((score.correct, score.total, score.precision), (2, 3, Some(0.5)));
    }

    #[test]
    fn recall_is_of_the_true_class_and_precision_of_the_answer() {
        let counts = [((0, 0), 3), ((0, 1), 1), ((1, 0), 3), ((1, 1), 7), ((2, 1), 2)];
        let answers = counts.into_iter().flat_map(|(pair, count)| vec![pair; count]);
        let score = Score::new(&["a", "b", "c", "d"].map(String::from), answers);
        let shares: Vec<_> = score.per_class.values().map(|of| (of.precision, of.recall)).collect();
        assert_eq!(
            shares,
            [(Some(0.5), Some(0.75)), (Some(0.7), Some(0.7)), (None, Some(0.0)), (None, None)]
        );
        let weakest: Vec<_> = score.weakest_classes().iter().map(|class| class.0).collect();
        assert_eq!((weakest, score.baseline_class.as_str()), (vec!["c", "b", "a"], "b"));
    }
}
