//! The cost: cross-entropy, computed from logits so that it stays finite when a probability rounds to 0 or 1.

use burn::tensor::activation::log_sigmoid;
use burn::tensor::{Device, Tensor, TensorData};
use purr_kernels::{log_softmax, weighted_total};

/// How much each example's cost depends on each class: one-hot rows, smoothed, weighted and divided
/// by the batch size.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Targets {
    /// Each `[batch, 1]`: the weight of the first class, and of both together.
    OneNeuron { first: Tensor<2>, both: Tensor<2> },
    /// `[batch, classes]`
    OnePerClass(Tensor<2>),
}

/// The mean of `-log(probability of the right class)`.
pub fn cross_entropy(logits: Tensor<2>, targets: &Targets) -> Tensor<1> {
    match targets.clone() {
        // The second class has log p = log_sigmoid(z), and the first log (1 - p) = log_sigmoid(z) - z.
        Targets::OneNeuron { first, both } => {
            weighted_total(logits.clone(), first) - weighted_total(log_sigmoid(logits), both)
        }
        Targets::OnePerClass(weights) => -weighted_total(log_softmax(logits), weights),
    }
}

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
        let table = |value: &dyn Fn(u32, u32) -> f32| {
            let mut values = Vec::with_capacity(labels.len() * outputs);
            labels.iter().for_each(|&label| {
                values.extend((0..outputs as u32).map(|class| value(label, class)))
            });
            Tensor::from_data(TensorData::new(values, [labels.len(), outputs]), device)
        };
        match outputs {
            1 => Self::OneNeuron {
                first: table(&weight),
                both: table(&|label, _| class_weights[label as usize]),
            },
            _ => Self::OnePerClass(table(&weight)),
        }
    }

    #[cfg(feature = "wgpu")]
    pub(super) fn tables(&mut self) -> impl Iterator<Item = &mut Tensor<2>> {
        match self {
            Self::OneNeuron { first, both } => vec![first, both].into_iter(),
            Self::OnePerClass(weights) => vec![weights].into_iter(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
