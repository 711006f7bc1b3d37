//! From labels to the tensors that the cost takes, with class weights and label smoothing.

use burn::tensor::{Device, Tensor, TensorData};

use super::loss::Targets;
use crate::examples::{Labelling, balanced_weights};
use crate::{Examples, Inputs, Recipe};

impl Targets {
    /// For a model with this many `outputs`. An example of class `c` counts `class_weights[c]` times.
    pub fn new(
        labels: &[u32],
        class_weights: &[f32],
        smoothing: f32,
        outputs: usize,
        device: &Device,
    ) -> Self {
        let weight = |label: u32, class: u32| {
            let share = smoothing / class_weights.len() as f32
                + if class == label { 1.0 - smoothing } else { 0.0 };
            class_weights[label as usize] * share
        };
        let columns_from = |first: u32| {
            let mut values = Vec::with_capacity(labels.len() * outputs);
            for &label in labels {
                values.extend((first..first + outputs as u32).map(|class| weight(label, class)));
            }
            Tensor::from_data(TensorData::new(values, [labels.len(), outputs]), device)
        };
        match outputs {
            1 => Self::Binary { y: columns_from(1), not_y: columns_from(0) },
            _ => Self::OneHot { y: columns_from(0) },
        }
    }
}

/// Makes the targets of a run's micro-batches.
#[derive(Clone)]
pub struct TargetEncoder {
    class_weights: Vec<f32>,
    smoothing: f32,
    outputs: usize,
    labelling: Labelling,
}

impl TargetEncoder {
    pub fn new(recipe: &Recipe, train: &Examples<dyn Inputs>, outputs: usize) -> Self {
        let class_weights = match recipe.balance_classes && !train.labelling.is_multi_label() {
            true => balanced_weights(&train.labels, train.classes),
            false => vec![1.0; train.classes],
        };
        Self {
            class_weights,
            smoothing: recipe.label_smoothing as f32,
            outputs,
            labelling: train.labelling.clone(),
        }
    }

    /// For some `labels` of a batch of `batch_size`. The costs of its parts add up to its mean cost.
    pub fn encode(&self, labels: &[u32], batch_size: usize, device: &Device) -> Targets {
        if self.labelling.is_multi_label() {
            let [y, not_y] = [true, false].map(|has| self.marks(labels, has, batch_size, device));
            return Targets::Binary { y, not_y };
        }
        let weights: Vec<_> =
            self.class_weights.iter().map(|weight| weight / batch_size as f32).collect();
        Targets::new(labels, &weights, self.smoothing, self.outputs, device)
    }

    /// Where each example `has` each of several classes, or else where it has not.
    fn marks(&self, labels: &[u32], has: bool, batch_size: usize, device: &Device) -> Tensor<2> {
        let mark = |label, class| {
            let is_marked = f32::from(self.labelling.has(label, class) == has);
            (is_marked * (1.0 - self.smoothing) + self.smoothing / 2.0) / batch_size as f32
        };
        let rows =
            labels.iter().flat_map(|&label| (0..self.outputs).map(move |class| mark(label, class)));
        Tensor::from_data(TensorData::new(rows.collect(), [labels.len(), self.outputs]), device)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cross_entropy;

    fn cost<const N: usize>(logits: [[f32; N]; 2], class_weights: &[f32], smoothing: f32) -> f32 {
        let targets = Targets::new(&[0, 1], class_weights, smoothing, N, &Device::flex());
        cross_entropy(Tensor::from_data(logits, &Device::flex()), &targets).into_scalar()
    }

    #[test]
    fn weighs_and_smooths_as_worked_out_by_hand() {
        // The probabilities are (1/4, 3/4) and (1/2, 1/2), and the smoothed labels (0.9, 0.1) and (0.1, 0.9).
        let expected = 3.0 * -(0.9 * 0.25f32.ln() + 0.1 * 0.75f32.ln()) + 0.5 * 2f32.ln();
        let three = 3f32.ln();
        assert!((cost([[three], [0.0]], &[3.0, 0.5], 0.2) - expected).abs() < 1e-5);
        assert!((cost([[0.0, three], [7.0, 7.0]], &[3.0, 0.5], 0.2) - expected).abs() < 1e-5);
    }

    #[test]
    fn stays_finite_when_probabilities_round_to_zero() {
        assert_eq!(cost([[1000.0], [-3000.0]], &[0.5, 0.5], 0.0), 2000.0);
        assert_eq!(cost([[0.0, 1000.0], [3000.0, 0.0]], &[0.5, 0.5], 0.0), 2000.0);
    }
}
