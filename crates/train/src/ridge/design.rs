//! The matrices of the regression: standardized features and one-hot labels, centred and weighted.

use std::ops::Range;

use faer::Mat;

use crate::examples::balanced_weights;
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
    pub fn new(sample: Sample<'a>, parts: &[Range<usize>]) -> Self {
        let examples = sample.groups.concat();
        let labels: Vec<_> = examples.iter().map(|&index| sample.labels[index]).collect();
        let of_classes = balanced_weights(&labels, sample.classes);
        let weight = |&label: &u32| {
            if sample.is_balanced { f64::from(of_classes[label as usize]) } else { 1.0 }
        };
        let weights: Vec<_> = labels.iter().map(weight).collect();
        let (mut priors, total) = (vec![0.0; sample.classes], weights.iter().sum::<f64>());
        labels
            .iter()
            .zip(&weights)
            .for_each(|(&label, weight)| priors[label as usize] += weight / total);

        let mut columns = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let mean_of = |value: &dyn Fn(usize, f64) -> f64| {
                let mut means = vec![0.0; part.len()];
                for (&example, weight) in examples.iter().zip(&weights) {
                    for (at, (mean, &x)) in means
                        .iter_mut()
                        .zip(&sample.features.row(example)[part.clone()])
                        .enumerate()
                    {
                        *mean += value(at, x.into()) * (weight / total);
                    }
                }
                means
            };
            let means = mean_of(&|_, x| x);
            let variances = mean_of(&|at, x| (x - means[at]).powi(2));
            let floor = LEAST_VARIANCE * variances.iter().sum::<f64>() / part.len() as f64 + 1e-12;
            let share = match (index, parts.len() - 1) {
                (_, 0) => 1.0,
                (0, _) => 1.0 - INNER_SHARE,
                (_, inner) => INNER_SHARE / inner as f64,
            };
            let gain = |variance: f64| (share / part.len() as f64 / (variance + floor)).sqrt();
            columns.extend(
                part.clone()
                    .zip(means)
                    .zip(variances)
                    .map(|((at, mean), variance)| (at, mean, gain(variance))),
            );
        }
        Self { sample, examples, labels, weights, columns, priors }
    }

    /// The transpose of some `rows` of X, so that each example is a column.
    pub fn inputs(&self, rows: Range<usize>) -> Mat<f64> {
        let roots: Vec<_> = self.weights[rows.clone()].iter().map(|weight| weight.sqrt()).collect();
        let features: Vec<_> =
            self.examples[rows].iter().map(|&example| self.sample.features.row(example)).collect();
        Mat::from_fn(self.columns.len(), features.len(), |column, row| {
            let (at, mean, gain) = self.columns[column];
            (f64::from(features[row][at]) - mean) * gain * roots[row]
        })
    }

    /// The same for the intercept's column of ones, scaled to a length of 1.
    pub fn intercept(&self, rows: Range<usize>) -> Mat<f64> {
        let weights = &self.weights[rows];
        Mat::from_fn(1, weights.len(), |_, row| (weights[row] / self.weights.len() as f64).sqrt())
    }

    /// Some `rows` of Y.
    pub fn targets(&self, rows: Range<usize>) -> Mat<f64> {
        Mat::from_fn(rows.len(), self.sample.classes, |row, class| {
            let row = rows.start + row;
            (f64::from(self.labels[row] as usize == class) - self.priors[class])
                * self.weights[row].sqrt()
        })
    }
}
