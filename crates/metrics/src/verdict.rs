//! What the scores allow one to say.

use serde::Serialize;

use crate::{Metrics, Score};

/// 95% of a normal distribution lies within this many standard deviations of its mean.
const Z_95: f64 = 1.959_963_984_540_054;
/// Training accuracy this far above held-out accuracy is worth acting on.
const WIDE_GAP: f64 = 0.05;
/// A gap under this is not worth a mention, however many pictures prove it.
const NARROW_GAP: f64 = 0.02;

/// The range that an accuracy on many more such pictures would likely fall in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Score {
    /// The 95% Wilson interval of the accuracy, which stays sound for few pictures and near 100%.
    pub fn interval(&self) -> Interval {
        let z2 = Z_95 * Z_95;
        let (right, total) = (self.correct as f64, self.total as f64);
        let centre = right + z2 / 2.0;
        let reach = Z_95 * (right * (total - right) / total.max(1.0) + z2 / 4.0).sqrt();
        Interval {
            low: ((centre - reach) / (total + z2)).max(0.0),
            high: if self.correct == self.total { 1.0 } else { (centre + reach) / (total + z2) },
        }
    }
}

/// How a score compares with always answering the commonest class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Better,
    Unclear,
    Worse,
}

impl Standing {
    pub fn of(score: &Score) -> Self {
        let interval = score.interval();
        if score.baseline_accuracy < interval.low {
            Self::Better
        } else if score.baseline_accuracy > interval.high {
            Self::Worse
        } else {
            Self::Unclear
        }
    }
}

/// How a model does on its training pictures, against pictures that it has not seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Generalization {
    /// No better than the baseline even on the training pictures.
    Underfits,
    /// Nothing was held out.
    Unknown,
    Overfits,
    /// The gap is wide, but so is the interval.
    MayOverfit,
    OverfitsSlightly,
    Generalizes,
}

impl Generalization {
    pub fn of(train: &Score, held_out: Option<&Score>) -> Self {
        if train.accuracy <= train.baseline_accuracy {
            return Self::Underfits;
        }
        let Some(held_out) = held_out else {
            return Self::Unknown;
        };
        let beyond_chance = train.accuracy > held_out.interval().high;
        match (train.accuracy - held_out.accuracy, beyond_chance) {
            (WIDE_GAP.., true) => Self::Overfits,
            (WIDE_GAP.., false) => Self::MayOverfit,
            (NARROW_GAP.., true) => Self::OverfitsSlightly,
            _ => Self::Generalizes,
        }
    }
}

/// The index of the run with the best validation accuracy, the first of equals.
///
/// `None` if no run had a validation split: choosing by the test score would spoil that score.
pub fn best_run(runs: &[Metrics]) -> Option<usize> {
    let validated =
        |(index, run): (usize, &Metrics)| Some((index, run.validation.as_ref()?.accuracy));
    let accuracies = runs.iter().enumerate().filter_map(validated);
    let (index, _) = accuracies.min_by(|(_, a), (_, b)| b.total_cmp(a))?;
    Some(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(correct: usize, total: usize) -> Score {
        Score {
            correct,
            total,
            accuracy: correct as f64 / total as f64,
            baseline_class: "cat".into(),
            baseline_accuracy: 0.66,
        }
    }

    /// The values are SciPy's `binomtest(k, n).proportion_ci(method="wilson")`.
    #[test]
    fn intervals_match_scipy() {
        for (correct, total, low, high) in [
            (35, 50, 0.562496, 0.808964),
            (9240, 10000, 0.918642, 0.929033),
            (0, 10, 0.0, 0.277533),
            (20, 20, 0.838875, 1.0),
        ] {
            let interval = score(correct, total).interval();
            assert!((interval.low - low).abs() < 1e-6, "{interval:?}");
            assert!((interval.high - high).abs() < 1e-6, "{interval:?}");
        }
    }

    #[test]
    fn the_baseline_is_beaten_only_beyond_the_interval() {
        assert_eq!(Standing::of(&score(35, 50)), Standing::Unclear);
        assert_eq!(Standing::of(&score(3500, 5000)), Standing::Better);
        assert_eq!(Standing::of(&score(20, 50)), Standing::Worse);
    }

    #[test]
    fn overfitting_needs_a_gap_that_chance_does_not_explain() {
        let fit = |train, held_out| Generalization::of(&score(train, 100), Some(&held_out));
        assert_eq!(fit(99, score(35, 50)), Generalization::Overfits);
        assert_eq!(fit(88, score(8, 10)), Generalization::MayOverfit);
        assert_eq!(fit(95, score(9200, 10_000)), Generalization::OverfitsSlightly);
        assert_eq!(fit(93, score(9240, 10_000)), Generalization::Generalizes);
        assert_eq!(fit(66, score(17, 50)), Generalization::Underfits);
        assert_eq!(Generalization::of(&score(99, 100), None), Generalization::Unknown);
    }
}
