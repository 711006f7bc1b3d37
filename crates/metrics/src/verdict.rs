//! What the scores allow one to say.

use serde::Serialize;

use crate::{CurvePoint, Score};

/// Training accuracy this far above held-out accuracy is worth acting on.
const WIDE_GAP: f64 = 0.05;
/// A gap under this is not worth a mention, however many pictures prove it.
const NARROW_GAP: f64 = 0.02;
/// Fewer mistakes than this prove nothing.
const TELLING_MISTAKES: usize = 3;
/// A gain in accuracy that is worth twice the pictures.
const WORTHWHILE_GAIN: f64 = 0.01;

/// How a score compares with always answering the commonest class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Better,
    Unclear,
    Worse,
    /// The pictures are all of one class, so that answer is no guess.
    OneClass,
}

impl Standing {
    pub fn of(score: &Score) -> Self {
        match score.baseline_accuracy {
            1.0.. => Self::OneClass,
            baseline if baseline < score.interval.low => Self::Better,
            baseline if baseline > score.interval.high => Self::Worse,
            _ => Self::Unclear,
        }
    }
}

/// How a model does on its training pictures, against pictures that it has not seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generalization {
    /// It makes mistakes on its training pictures, and does not clearly beat the baseline there.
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
        if Standing::of(train) != Standing::Better && train.correct < train.total {
            return Self::Underfits;
        }
        let Some(held_out) = held_out else {
            return Self::Unknown;
        };
        let proven_gap = match held_out.total - held_out.correct {
            ..TELLING_MISTAKES => 0.0,
            _ => train.accuracy - held_out.interval.high,
        };
        match train.accuracy - held_out.accuracy {
            WIDE_GAP.. if proven_gap > NARROW_GAP => Self::Overfits,
            WIDE_GAP.. => Self::MayOverfit,
            NARROW_GAP.. if proven_gap > 0.0 => Self::OverfitsSlightly,
            _ => Self::Generalizes,
        }
    }
}

/// Whether more training pictures would help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlook {
    /// There are too few to leave any out and see.
    TooFew,
    LittleToGain,
    /// The second half of the pictures raised the accuracy by this much.
    Rising(f64),
    Level,
}

impl Outlook {
    /// Each point of the `curve` has about twice the pictures of the one before.
    pub fn of(curve: &[CurvePoint]) -> Self {
        let [.., half, all] = curve else {
            return Self::TooFew;
        };
        match all.accuracy - half.accuracy {
            _ if all.accuracy > 1.0 - NARROW_GAP => Self::LittleToGain,
            gain @ WORTHWHILE_GAIN.. => Self::Rising(gain),
            _ => Self::Level,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::score::tests::score;

    #[test]
    fn the_baseline_is_beaten_only_beyond_the_interval() {
        assert_eq!(Standing::of(&score(35, 50)), Standing::Unclear);
        assert_eq!(Standing::of(&score(3500, 5000)), Standing::Better);
        assert_eq!(Standing::of(&score(20, 50)), Standing::Worse);
        let only_cats = Score { baseline_accuracy: 1.0, ..score(19, 20) };
        assert_eq!(Standing::of(&only_cats), Standing::OneClass);
    }

    #[test]
    fn overfitting_needs_a_gap_that_chance_does_not_explain() {
        let fit = |train, held_out| Generalization::of(&score(train, 209), Some(&held_out));
        assert_eq!(fit(207, score(35, 50)), Generalization::Overfits);
        assert_eq!(fit(184, score(8, 10)), Generalization::MayOverfit);
        assert_eq!(fit(209, score(8, 9)), Generalization::MayOverfit);
        assert_eq!(fit(199, score(9200, 10_000)), Generalization::OverfitsSlightly);
        assert_eq!(fit(194, score(9240, 10_000)), Generalization::Generalizes);
        assert_eq!(fit(143, score(18, 50)), Generalization::Underfits);
        assert_eq!(Generalization::of(&score(99, 100), None), Generalization::Unknown);
    }

    #[test]
    fn more_pictures_help_while_the_curve_rises() {
        let of = |accuracies: &[f64]| {
            let point = |&accuracy| CurvePoint { pictures: 0, cost: 0.0, accuracy };
            Outlook::of(&accuracies.iter().map(point).collect::<Vec<_>>())
        };
        assert_eq!(of(&[0.5, 0.625, 0.75]), Outlook::Rising(0.125));
        assert_eq!(of(&[0.5, 0.75, 0.75]), Outlook::Level);
        assert_eq!([of(&[0.9, 0.99]), of(&[0.9])], [Outlook::LittleToGain, Outlook::TooFew]);
    }
}
