//! Training a head on features that are centred and about 1 long.
//!
//! A backbone's features are long and share a large mean. Descent must then take small steps, in
//! which the bias hardly moves, and a head whose bias has not settled misjudges pictures unlike
//! those it saw. In standard form, one recipe also suits every backbone.

use burn::tensor::Tensor;
use purr_models::{Dense, read_values};
use purr_pictures::Values;
use purr_pictures::memory::zeros;

use super::Features;
use crate::Result;
use crate::examples::Vectors;

/// The mean of the training features, and their typical distance from it.
pub struct Standardizer {
    mean: Vec<f32>,
    length: f32,
}

impl Standardizer {
    /// Only a head with a bias can make up for a mean, so `centre` says whether to remove it.
    pub fn of(train: &Features, centre: bool) -> Result<Self> {
        let (mut sums, count) = (vec![0.0; train.width], train.values.len() as f64);
        for row in train.rows().filter(|_| centre) {
            sums.iter_mut().zip(row?.iter()).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        let mean: Vec<_> = sums.into_iter().map(|sum| (sum / count) as f32).collect();
        let squares: f64 =
            centred(train, &mean)?.iter().map(|&value| f64::from(value).powi(2)).sum();
        Ok(Self { mean, length: ((squares / count).sqrt() as f32).max(1e-3) })
    }

    /// In memory, since descent reads them all at every step.
    pub fn apply(&self, features: &Features) -> Result<Vectors> {
        Ok(Vectors {
            values: Values::Floats(centred(features, &self.mean)?.into()),
            width: features.width,
            divisor: self.length,
            fingerprints: Some(features.fingerprints.to_vec()),
        })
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

fn centred(features: &Features, mean: &[f32]) -> Result<Vec<f32>> {
    let mut all =
        zeros(features.values.len() * mean.len(), "a head that descends on so many pictures")?;
    for (row, out) in features.rows().zip(all.chunks_mut(mean.len())) {
        out.iter_mut()
            .zip(row?.iter().zip(mean))
            .for_each(|(out, (value, mean))| *out = value - mean);
    }
    Ok(all)
}
