//! Labelled pictures, ready for a model.

use std::ops::Range;

use burn::tensor::Device;
use purr_data::{Fit, Pixels, Preparation, Split, Values};
use purr_models::Batch;

use crate::{Error, Result};

/// What the loop learns from. The "pixels" may also be features that stand for pictures.
#[derive(Clone, Debug)]
pub struct Examples {
    pub pixels: Pixels,
    /// A model sees each value over this.
    pub divisor: f32,
    /// One for each picture, each below `classes`.
    pub labels: Vec<u32>,
    pub classes: usize,
}

impl Examples {
    /// A split whose pictures all have one size, at that size.
    pub fn new(split: &Split, classes: usize) -> Result<Self> {
        let origin = split.pictures.origin();
        let shape = split.pictures.common_shape();
        let shape = shape.ok_or_else(|| {
            Error::unusable(
                &origin,
                "has pictures of several sizes. Prepare them to one size first",
            )
        })?;
        let labels = labels_of(split)?.to_vec();
        let how = Preparation { shape, fit: Fit::Stretch, scale: split.pictures.scale() };
        let pixels = split.pictures.prepare(&how, &|_, _, _| ())?.whole()?;
        Ok(Self { pixels, divisor: how.scale.divisor(), labels, classes })
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// A copy of the examples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        let labels = indices.iter().map(|&index| self.labels[index]).collect();
        Self { pixels: self.pixels.select(indices), labels, ..*self }
    }

    pub fn batch(&self, rows: Range<usize>, device: &Device) -> Batch {
        Batch::new(&self.pixels, rows, self.divisor, device)
    }

    /// The mean squared length of an example, as the model sees it.
    pub(crate) fn mean_square_length(&self) -> f64 {
        let sum = match &self.pixels.values {
            Values::Bytes(bytes) => {
                bytes.iter().map(|&byte| u64::from(byte).pow(2)).sum::<u64>() as f64
            }
            Values::Floats(floats) => floats.iter().map(|&value| f64::from(value).powi(2)).sum(),
        };
        sum / f64::from(self.divisor).powi(2) / self.len() as f64
    }
}

pub(crate) fn labels_of(split: &Split) -> Result<&[u32]> {
    let mend = "has no labels. Put each class's pictures in a folder of its own, or name the labels with --labels";
    split.labels.as_deref().ok_or_else(|| Error::unusable(&split.pictures.origin(), mend))
}

/// How many of `labels` each class has.
pub fn class_counts(labels: &[u32], classes: usize) -> Vec<usize> {
    let mut counts = vec![0; classes];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    counts
}
