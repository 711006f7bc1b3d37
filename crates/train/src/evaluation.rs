//! A model's answers beside the right ones.

use purr_metrics::Score;
use purr_models::likeliest;
use purr_pictures::pixels::select_rows;

use crate::calibrate::softmax;

/// A model's answers beside the right ones.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    truths: Vec<u32>,
    /// A row for each example.
    probabilities: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome<'a> {
    pub truth: usize,
    pub guess: usize,
    pub probabilities: &'a [f32],
}

impl Outcome<'_> {
    pub fn is_right(&self) -> bool {
        self.guess == self.truth
    }

    /// The probability of the guess.
    pub fn confidence(&self) -> f32 {
        self.probabilities[self.guess]
    }

    /// The logarithms of the probabilities, which differ from the logits by a constant.
    pub fn logits(&self) -> Vec<f32> {
        // Adding the floor keeps a NaN, which `max` would hide.
        self.probabilities.iter().map(|share| (share + f32::MIN_POSITIVE).ln()).collect()
    }

    /// How far the logit of `class` is above that of the likeliest other one.
    pub fn lead_of(&self, class: usize) -> f32 {
        let mut logits = self.logits();
        let own = logits.swap_remove(class);
        own - logits[likeliest(&logits)]
    }
}

impl Evaluation {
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
        self.probabilities.len().checked_div(self.len()).unwrap_or(1)
    }

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = Outcome<'_>> {
        let rows = self.truths.iter().zip(self.probabilities.chunks(self.classes()));
        rows.map(|(&truth, probabilities)| Outcome {
            truth: truth as usize,
            guess: likeliest(probabilities),
            probabilities,
        })
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            truths: select_rows(&self.truths, 1, rows),
            probabilities: select_rows(&self.probabilities, self.classes(), rows),
        }
    }

    /// Sorted, given which example each row is of.
    pub(crate) fn in_order_of(&self, examples: &[usize]) -> Self {
        let mut rows: Vec<_> = (0..self.len()).collect();
        rows.sort_by_key(|&row| examples[row]);
        self.select(&rows)
    }

    /// The answers of a model whose logits are changed so.
    pub(crate) fn with_logits(&self, change: impl Fn(&mut [f32])) -> Self {
        let changed = |outcome: Outcome| {
            let mut logits = outcome.logits();
            change(&mut logits);
            softmax(&logits, 1.0)
        };
        Self {
            truths: self.truths.clone(),
            probabilities: self.outcomes().flat_map(changed).collect(),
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
        let cost = |one: Outcome| -f64::from(one.probabilities[one.truth] + f32::MIN_POSITIVE).ln();
        self.outcomes().map(cost).sum::<f64>() / self.len() as f64
    }

    pub(crate) fn score(&self, classes: &[String]) -> Score {
        Score::new(classes, self.outcomes().map(|outcome| (outcome.truth, outcome.guess)))
    }
}
