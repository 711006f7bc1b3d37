//! Measuring a model on labelled examples.

use purr_metrics::Score;
use purr_models::{Model, in_batches, likeliest, probabilities, read_all};
use purr_pictures::Watcher;

use crate::device::device_of;
use crate::{Examples, Inputs, Result, class_counts};

/// Batches whose answers are read back at once, since each reading makes a GPU stop.
const READ_TOGETHER: usize = 8;

/// A model's answers beside the right ones.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    pub(crate) answers: Vec<Answer>,
    summed_cost: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer {
    pub truth: u32,
    pub guess: u32,
    /// The probability of the guess.
    pub confidence: f32,
}

/// Runs the model on every example, in batches and without autodiff.
pub fn evaluate(model: &impl Model, examples: &Examples<dyn Inputs>) -> Result<Evaluation> {
    evaluate_or_stop(model, examples, Watcher::NONE)
}

pub(crate) fn evaluate_or_stop(
    model: &impl Model,
    examples: &Examples<dyn Inputs>,
    watcher: Watcher,
) -> Result<Evaluation> {
    let model = model.valid();
    let device = device_of(&model)?;
    let size = model.footprint().batch_size(examples.inputs.shape().size(), &device);
    let mut evaluation = Evaluation::default();
    for batches in in_batches(examples.len(), size).collect::<Vec<_>>().chunks(READ_TOGETHER) {
        watcher.check()?;
        (watcher.progress)("Scoring", batches[0].start as u64, examples.len() as u64);
        let answer = |rows| Ok(probabilities(model.logits(examples.batch(rows, &device)?)));
        let all = read_all(batches.iter().cloned().map(answer).collect::<Result<_>>()?)?;
        let rows = all.iter().flat_map(|batch| batch.chunks(examples.classes));
        let truths = &examples.labels[batches[0].start..];
        rows.zip(truths).for_each(|(row, &truth)| evaluation.add(row, truth));
    }
    (watcher.progress)("Scoring", 1, 1);
    Ok(evaluation)
}

impl Evaluation {
    pub(crate) fn add(&mut self, probabilities: &[f32], truth: u32) {
        let guess = likeliest(probabilities);
        self.answers.push(Answer { truth, guess: guess as u32, confidence: probabilities[guess] });
        // Adding the floor keeps a NaN, which `max` would hide.
        self.summed_cost -= f64::from(probabilities[truth as usize] + f32::MIN_POSITIVE).ln();
    }

    pub fn correct(&self) -> usize {
        self.answers.iter().filter(|answer| answer.guess == answer.truth).count()
    }

    pub fn accuracy(&self) -> f64 {
        self.correct() as f64 / self.answers.len() as f64
    }

    /// The mean cross-entropy.
    pub fn cost(&self) -> f64 {
        self.summed_cost / self.answers.len() as f64
    }

    pub(crate) fn score(&self, classes: &[String]) -> Score {
        let truths: Vec<_> = self.answers.iter().map(|answer| answer.truth).collect();
        let counts = class_counts(&truths, classes.len());
        let commonest = (0..classes.len()).rev().max_by_key(|&class| counts[class]).unwrap_or(0);
        Score {
            correct: self.correct(),
            total: truths.len(),
            accuracy: self.accuracy(),
            baseline_class: classes[commonest].clone(),
            baseline_accuracy: counts[commonest] as f64 / truths.len() as f64,
        }
    }
}
