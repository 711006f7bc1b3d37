//! Training a head on features less their mean.
//!
//! Features share a large mean, along which a weight and the bias do nearly the same job. Descent
//! then needs millions of steps to hand that job to the bias, where weight decay wants it, and a
//! head stopped sooner misjudges pictures unlike those it saw. Centring reaches the same optimum
//! in hundreds.

use purr_data::Values;
use purr_models::{Dense, read_values};

use crate::{Examples, Result};

/// The mean of the training examples.
pub struct Centre(Vec<f32>);

impl Centre {
    pub fn of(train: &Examples) -> Self {
        let mut sums = vec![0.0; train.pixels.shape.len()];
        for row in features_of(train).chunks(sums.len()) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        Self(sums.into_iter().map(|sum| (sum / train.len() as f64) as f32).collect())
    }

    pub fn subtract_from(&self, examples: &Examples) -> Examples {
        let centred = features_of(examples)
            .iter()
            .zip(self.0.iter().cycle())
            .map(|(value, mean)| value - mean);
        let mut examples = examples.clone();
        examples.pixels.values = Values::Floats(centred.collect::<Vec<_>>().into());
        examples
    }

    /// Makes a layer that learned on centred features give the same on plain ones.
    pub fn fold_into(&self, layer: &mut Dense) -> Result<()> {
        let at_centre =
            |row: &[f32]| row.iter().zip(&self.0).map(|(weight, mean)| weight * mean).sum::<f32>();
        let offsets: Vec<_> =
            read_values(layer.weight.val())?.chunks(self.0.len()).map(at_centre).collect();
        let offsets = burn::tensor::Tensor::from_data(&offsets[..], &layer.weight.lazy_device());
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
