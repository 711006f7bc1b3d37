//! A model's answers beside the right ones.

use purr_metrics::{ClassScore, Score};
use purr_models::{Answer, likeliest};
use purr_pictures::pixels::select_rows;

use crate::calibrate::softmax;
use crate::class_counts;
use crate::examples::{Labelling, name_of};

/// A model's answers beside the right ones.
#[derive(Clone, Debug)]
pub struct Evaluation {
    labelling: Labelling,
    truths: Vec<u32>,
    /// A row for each example.
    probabilities: Vec<f32>,
    /// One for each class. They count only where a picture may have several.
    pub(crate) thresholds: Vec<f32>,
}

/// One example's answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome<'a> {
    pub truth: &'a [u32],
    pub probabilities: &'a [f32],
    /// Where a picture may have several classes.
    thresholds: Option<&'a [f32]>,
}

impl Outcome<'_> {
    /// The classes that the model gives.
    pub fn guess(&self) -> Vec<u32> {
        match self.thresholds {
            Some(thresholds) => Answer::labels_of(self.probabilities, thresholds),
            None => vec![likeliest(self.probabilities) as u32],
        }
    }

    pub fn is_right(&self) -> bool {
        self.guess() == self.truth
    }

    pub fn has(&self, class: usize) -> bool {
        self.truth.contains(&(class as u32))
    }

    /// The class that most decides the answer, and the probability of what is said about it. Among
    /// several labels, that is the one about which the model is most wrong.
    pub fn verdict(&self) -> (usize, f32) {
        let error = |(class, share): (usize, &f32)| (f32::from(self.has(class)) - share).abs();
        let shares = match self.thresholds {
            Some(_) => &self.probabilities.iter().enumerate().map(error).collect::<Vec<_>>(),
            None => self.probabilities,
        };
        (likeliest(shares), shares[likeliest(shares)])
    }

    /// The probability of the truth. Among several labels, that of the truth about the verdict's class.
    pub fn belief_in_truth(&self) -> f32 {
        match self.thresholds {
            Some(_) => 1.0 - self.verdict().1,
            None => self.probabilities[self.truth[0] as usize],
        }
    }

    /// How many times likelier the model finds its verdict than the truth.
    pub fn odds_against_truth(&self) -> f32 {
        self.verdict().1 / self.belief_in_truth()
    }

    /// The logarithms of one-of-many probabilities, which differ from the logits by a constant.
    pub fn logits(&self) -> Vec<f32> {
        self.probabilities.iter().map(|&share| ln(share)).collect()
    }

    /// How far the logit of `class` is above what would just make it an answer.
    pub fn lead_of(&self, class: usize) -> f32 {
        if let Some(thresholds) = self.thresholds {
            return logit(self.probabilities[class]) - logit(thresholds[class]);
        }
        let mut logits = self.logits();
        let own = logits.swap_remove(class);
        own - logits[likeliest(&logits)]
    }

    fn cost(&self) -> f32 {
        let of_label =
            |(class, &share): (usize, &f32)| -ln(if self.has(class) { share } else { 1.0 - share });
        match self.thresholds {
            Some(_) => self.probabilities.iter().enumerate().map(of_label).sum(),
            None => -ln(self.probabilities[self.truth[0] as usize]),
        }
    }
}

/// Adding the floor keeps a NaN, which `max` would hide.
fn ln(share: f32) -> f32 {
    f64::from(share + f32::MIN_POSITIVE).ln() as f32
}

pub(crate) fn logit(share: f32) -> f32 {
    ln(share) - ln(1.0 - share)
}

impl Evaluation {
    pub(crate) fn new(labelling: Labelling, classes: usize) -> Self {
        Self {
            labelling,
            truths: Vec::new(),
            probabilities: Vec::new(),
            thresholds: vec![0.5; classes],
        }
    }

    pub(crate) fn add(&mut self, probabilities: &[f32], truth: u32) {
        self.truths.push(truth);
        self.probabilities.extend(probabilities);
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.truths.extend(more.truths);
        self.probabilities.extend(more.probabilities);
    }

    pub(crate) fn len(&self) -> usize {
        self.truths.len()
    }

    pub(crate) fn classes(&self) -> usize {
        self.thresholds.len()
    }

    pub(crate) fn is_multi_label(&self) -> bool {
        self.labelling.is_multi_label()
    }

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = Outcome<'_>> {
        let rows = self.truths.iter().zip(self.probabilities.chunks(self.classes()));
        rows.map(|(truth, probabilities)| Outcome {
            truth: self.labelling.classes_of(truth),
            probabilities,
            thresholds: self.is_multi_label().then_some(&self.thresholds),
        })
    }

    /// Each example's probability for one `class`, and whether it has that.
    pub(crate) fn of_class(&self, class: usize) -> Vec<(f32, bool)> {
        self.outcomes().map(|one| (one.probabilities[class], one.has(class))).collect()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let probabilities = select_rows(&self.probabilities, self.classes(), rows);
        self.with(select_rows(&self.truths, 1, rows), probabilities)
    }

    /// Sorted, given which example each row is of.
    pub(crate) fn in_order_of(&self, examples: &[usize]) -> Self {
        let mut rows: Vec<_> = (0..self.len()).collect();
        rows.sort_by_key(|&row| examples[row]);
        self.select(&rows)
    }

    /// The answers of a one-of-many model whose logits are changed so.
    pub(crate) fn with_logits(&self, change: impl Fn(&mut [f32])) -> Self {
        let changed = |outcome: Outcome| {
            let mut logits = outcome.logits();
            change(&mut logits);
            softmax(&logits, 1.0)
        };
        self.with(self.truths.clone(), self.outcomes().flat_map(changed).collect())
    }

    fn with(&self, truths: Vec<u32>, probabilities: Vec<f32>) -> Self {
        Self {
            labelling: self.labelling.clone(),
            truths,
            probabilities,
            thresholds: self.thresholds.clone(),
        }
    }

    pub fn correct(&self) -> usize {
        self.outcomes().filter(Outcome::is_right).count()
    }

    pub fn accuracy(&self) -> f64 {
        self.correct() as f64 / self.len() as f64
    }

    /// The mean cross-entropy.
    pub fn cost(&self) -> f64 {
        self.outcomes().map(|outcome| f64::from(outcome.cost())).sum::<f64>() / self.len() as f64
    }

    pub(crate) fn score(&self, classes: &[String]) -> Score {
        if !self.is_multi_label() {
            let pair = |one: Outcome| (one.truth[0] as usize, likeliest(one.probabilities));
            return Score::new(classes, self.outcomes().map(pair));
        }
        let counts = class_counts(&self.truths, self.labelling.count(classes.len()));
        let (commonest, count) =
            (0..).zip(counts).max_by_key(|&(_, count)| count).unwrap_or_default();
        let of_label = |class| ClassScore::of_label(self.of_class(class), self.thresholds[class]);
        Score::of_counts(
            [self.correct(), self.len()],
            (name_of(self.labelling.classes_of(&commonest), classes), count),
            classes.iter().cloned().zip((0..classes.len()).map(of_label)),
        )
    }
}
