//! The matrices of the regression: standardized features and one-hot labels, centred and weighted.

use std::ops::Range;

use faer::Mat;

use crate::Result;
use crate::examples::{Labelling, balanced_weights};
use crate::features::Features;

/// The inner blocks' share of a picture's squared length, where there are any. They also learn
/// sharpness and lighting, so the pooled output keeps the greater say.
const INNER_SHARE: f64 = 0.3;
/// A feature that hardly varies is magnified no more than one with this share of the usual variance.
const LEAST_VARIANCE: f64 = 0.01;

/// Some labelled pictures' features.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub features: &'a Features,
    pub labels: &'a [u32],
    pub classes: usize,
    pub labelling: &'a Labelling,
    /// The examples to use. The rows of every matrix are in this order.
    pub groups: &'a [Vec<usize>],
    /// Whether each class counts the same.
    pub is_balanced: bool,
}

pub struct Design<'a> {
    pub sample: Sample<'a>,
    /// Each row's example, and its label.
    pub examples: Vec<usize>,
    pub labels: Vec<u32>,
    /// Each row's. They average 1.
    pub weights: Vec<f64>,
    /// Each column's place among the features, its mean, and what it is then multiplied by.
    pub columns: Vec<(usize, f64, f64)>,
    /// The weighted share of each class.
    pub priors: Vec<f64>,
}

impl<'a> Design<'a> {
    /// `parts` are the features to use, the pooled output first. A row is then about 1 long.
    pub fn new(sample: Sample<'a>, parts: &[Range<usize>]) -> Result<Self> {
        let examples = sample.groups.concat();
        let labels: Vec<_> = examples.iter().map(|&index| sample.labels[index]).collect();
        let of_classes = (sample.is_balanced && !sample.labelling.is_multi_label())
            .then(|| balanced_weights(&labels, sample.classes));
        let weight =
            |&label: &u32| of_classes.as_ref().map_or(1.0, |all| all[label as usize].into());
        let weights: Vec<_> = labels.iter().map(weight).collect();
        let (mut priors, total) = (vec![0.0; sample.classes], weights.iter().sum::<f64>());
        for (label, weight) in labels.iter().zip(&weights) {
            let classes = sample.labelling.classes_of(label);
            classes.iter().for_each(|&class| priors[class as usize] += weight / total);
        }

        let end = parts.iter().map(|part| part.end).max().unwrap_or(0);
        let mean_of = |value: &dyn Fn(usize, f64) -> f64| {
            let mut means = vec![0.0; end];
            for (&example, weight) in examples.iter().zip(&weights).filter(|_| end > 0) {
                let row = sample.features.row(example)?;
                for at in parts.iter().cloned().flatten() {
                    means[at] += value(at, row[at].into()) * (weight / total);
                }
            }
            Result::Ok(means)
        };
        let means = mean_of(&|_, x| x)?;
        let variances = mean_of(&|at, x| (x - means[at]).powi(2))?;

        let mut columns = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let floor = LEAST_VARIANCE * variances[part.clone()].iter().sum::<f64>()
                / part.len() as f64
                + 1e-12;
            let share = match (index, parts.len() - 1) {
                (_, 0) => 1.0,
                (0, _) => 1.0 - INNER_SHARE,
                (_, inner) => INNER_SHARE / inner as f64,
            };
            let gain = |variance: f64| (share / part.len() as f64 / (variance + floor)).sqrt();
            columns.extend(part.clone().map(|at| (at, means[at], gain(variances[at]))));
        }
        Ok(Self { sample, examples, labels, weights, columns, priors })
    }

    /// The transpose of some `rows` of X, so that each example is a column.
    pub fn inputs(&self, rows: Range<usize>) -> Result<Mat<f64>> {
        let mut inputs = Mat::zeros(self.columns.len(), rows.len());
        for (row, column) in rows.zip(inputs.col_iter_mut()) {
            let (features, root) =
                (self.sample.features.row(self.examples[row])?, self.weights[row].sqrt());
            for (input, &(at, mean, gain)) in column.iter_mut().zip(&self.columns) {
                *input = (f64::from(features[at]) - mean) * gain * root;
            }
        }
        Ok(inputs)
    }

    /// The same for the intercept's column of ones, scaled to a length of 1.
    pub fn intercept(&self, rows: Range<usize>) -> Mat<f64> {
        let weights = &self.weights[rows];
        Mat::from_fn(1, weights.len(), |_, row| (weights[row] / self.weights.len() as f64).sqrt())
    }

    /// How much each class's share falls when these `rows` are held out. That tips their own answers
    /// against their own class, so much that with few groups a useless head would score 0, not chance.
    pub fn prior_lost_without(&self, rows: Range<usize>) -> Vec<f32> {
        let rest =
            (self.weights.len() as f64 - self.weights[rows.clone()].iter().sum::<f64>()).max(1e-9);
        let lost = |(class, prior): (usize, &f64)| {
            let excess =
                rows.clone().map(|row| self.weights[row] * (self.target(row, class) - prior));
            (excess.sum::<f64>() / rest) as f32
        };
        self.priors.iter().enumerate().map(lost).collect()
    }

    /// 1 if the row has the class, and else 0.
    pub fn target(&self, row: usize, class: usize) -> f64 {
        self.sample.labelling.has(self.labels[row], class).into()
    }

    /// Some `rows` of Y.
    pub fn targets(&self, rows: Range<usize>) -> Mat<f64> {
        Mat::from_fn(rows.len(), self.sample.classes, |row, class| {
            let row = rows.start + row;
            (self.target(row, class) - self.priors[class]) * self.weights[row].sqrt()
        })
    }
}
