//! Training a head on features that are centred and about 1 long.
//!
//! A backbone's features are long and share a large mean. Descent must then take small steps, in
//! which the bias hardly moves, and a head whose bias has not settled misjudges pictures unlike
//! those it saw. In standard form, one recipe also suits every backbone.

use burn::tensor::Tensor;
use purr_data::Values;
use purr_models::{Dense, read_values};

use crate::{Examples, Result};

/// The mean of the training examples, and their typical distance from it.
pub struct Standard {
    mean: Vec<f32>,
    length: f32,
}

impl Standard {
    /// Only a head with a bias can make up for a mean, so `centre` says whether to remove it.
    pub fn of(train: &Examples, centre: bool) -> Self {
        let mut sums = vec![0.0; train.pixels.shape.len()];
        for row in features_of(train).chunks(sums.len()).filter(|_| centre) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        let mean = sums.into_iter().map(|sum| (sum / train.len() as f64) as f32).collect();
        let (mut standard, mut centred) = (Self { mean, length: 1.0 }, train.clone());
        standard.apply(&mut centred);
        standard.length = (centred.mean_square_length().sqrt() as f32).max(1e-3);
        standard
    }

    pub fn apply(&self, examples: &mut Examples) {
        let centred = features_of(examples)
            .iter()
            .zip(self.mean.iter().cycle())
            .map(|(value, mean)| value - mean);
        examples.pixels.values = Values::Floats(centred.collect::<Vec<_>>().into());
        examples.divisor = self.length;
    }

    /// Makes a layer that learned on standard features give the same on the backbone's own.
    pub fn fold_into(&self, layer: &mut Dense) -> Result<()> {
        layer.weight = layer.weight.clone().map(|weight| weight / self.length);
        let at_mean = |row: &[f32]| {
            row.iter().zip(&self.mean).map(|(weight, mean)| weight * mean).sum::<f32>()
        };
        let offsets: Vec<_> =
            read_values(layer.weight.val())?.chunks(self.mean.len()).map(at_mean).collect();
        let offsets = Tensor::from_data(&offsets[..], &layer.weight.lazy_device());
        layer.bias = layer.bias.take().map(|bias| bias.map(|bias| bias - offsets));
        Ok(())
    }
}

fn features_of(examples: &Examples) -> &[f32] {
    match &examples.pixels.values {
        Values::Floats(features) => features,
        Values::Bytes(_) => unreachable!("a backbone's features are floats"),
    }
}
