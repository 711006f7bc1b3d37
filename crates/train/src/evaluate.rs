//! Measuring a model on labelled examples.

use purr_data::{Pictures, Pixels, Preparation};
use purr_models::{Model, in_batches, likeliest, probabilities, read_all};
use purr_report::{Analysis, MISTAKES_SHOWN, Mistake, Picture, Score};

use crate::examples::class_counts;
use crate::{Examples, Result};

/// Batches whose answers are read back at once, since each reading makes a GPU stop.
const READ_TOGETHER: usize = 8;

/// A model's answers beside the right ones.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    answers: Vec<Answer>,
    summed_cost: f64,
}

#[derive(Clone, Copy, Debug)]
struct Answer {
    truth: u32,
    guess: u32,
    /// The probability of the guess.
    confidence: f32,
}

/// Runs the model on every example, in batches and without autodiff.
pub fn evaluate(model: &impl Model, examples: &Examples) -> Result<Evaluation> {
    let model = model.valid();
    let device = crate::fit::device_of(&model)?;
    let size = model.footprint().batch_size(examples.pixels.shape, &device);
    let mut evaluation = Evaluation::default();
    for batches in in_batches(examples.len(), size).collect::<Vec<_>>().chunks(READ_TOGETHER) {
        let answer = |rows| probabilities(model.logits(examples.batch(rows, &device)));
        let all = read_all(batches.iter().cloned().map(answer).collect())?;
        let rows = all.iter().flat_map(|batch| batch.chunks(examples.classes));
        let truths = &examples.labels[batches[0].start..];
        rows.zip(truths).for_each(|(row, &truth)| evaluation.add(row, truth));
    }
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

    /// `pictures` are those that were answered, in the same order.
    pub(crate) fn analysis(
        &self,
        split: &str,
        classes: &[String],
        pictures: &Pictures,
        how: &Preparation,
    ) -> Result<Analysis> {
        let mut confusion = vec![vec![0; classes.len()]; classes.len()];
        for answer in &self.answers {
            confusion[answer.truth as usize][answer.guess as usize] += 1;
        }
        let mut wrong: Vec<_> = self
            .answers
            .iter()
            .enumerate()
            .filter(|(_, answer)| answer.guess != answer.truth)
            .collect();
        wrong.sort_by(|(_, a), (_, b)| b.confidence.total_cmp(&a.confidence));

        let mut mistakes = Vec::new();
        for &(index, answer) in wrong.iter().take(MISTAKES_SHOWN) {
            let seen = pictures.select(&[index]).prepare(how, &|_, _, _| ())?.pixels;
            // The file may have gone since it was classified.
            if !seen.is_empty() {
                let (truth, predicted) = (answer.truth as usize, answer.guess as usize);
                let name = pictures.name(index);
                mistakes.push(Mistake {
                    picture: picture_of(&seen, 0),
                    name,
                    truth,
                    predicted,
                    probability: answer.confidence,
                });
            }
        }
        Ok(Analysis {
            split: split.into(),
            classes: classes.to_vec(),
            score: self.score(classes),
            confusion,
            mistakes,
        })
    }
}

/// One of `pixels`, in the form that reports take.
pub fn picture_of(pixels: &Pixels, index: usize) -> Picture {
    let shape = pixels.shape;
    Picture {
        width: shape.width,
        height: shape.height,
        channels: shape.channels,
        bytes: pixels.to_image(index).into_bytes(),
    }
}
