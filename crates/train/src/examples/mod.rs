//! Inputs with their labels, ready for a model.

mod inputs;
mod labelling;
mod pixels;
mod table;
mod vectors;

use std::ops::Range;

use burn::tensor::Device;
use purr_data::Split;
use purr_models::{Batch, in_batches};
use purr_pictures::{Framing, Pixels, Preparation, Values, Watcher};

pub use self::inputs::{InputShape, Inputs};
pub use self::labelling::Labelling;
pub(crate) use self::labelling::name_of;
pub use self::pixels::{ScaledPixels, StoredPixels, StreamedPictures};
pub use self::table::{Table, TableDraft};
pub use self::vectors::Vectors;
use crate::{DataProblem, Error, Result};

/// What the loop learns from. It takes any kind of [`Inputs`], as `&Examples<dyn Inputs>`.
#[derive(Clone, Debug)]
pub struct Examples<I: ?Sized = ScaledPixels> {
    /// One for each input.
    pub labels: Vec<u32>,
    pub classes: usize,
    pub labelling: Labelling,
    pub inputs: I,
}

impl Examples {
    /// A split whose pictures all have one size, at that size.
    pub fn new(split: &Split, classes: usize) -> Result<Self> {
        let mixed = || Error::unusable(&split.pictures.origin(), DataProblem::MixedSizes);
        let shape = split.pictures.common_shape().ok_or_else(mixed)?;
        let labelling = labelling_of([split]);
        let labels = labels_of(split, &labelling)?;
        let how = Preparation::new(shape, Framing::Stretch, split.pictures.scale());
        let how = Preparation { rendering: Some(split.pictures.survey(Watcher::NONE)?), ..how };
        let pixels = split.pictures.prepare(&how, &|_, _, _| ())?.whole()?;
        Ok(Self {
            labels,
            classes,
            labelling,
            inputs: ScaledPixels { pixels, divisor: how.scale.divisor() },
        })
    }
}

impl<I: Inputs + ?Sized> Examples<I> {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The same examples, at another stage.
    pub fn with_inputs<J>(&self, inputs: J) -> Examples<J> {
        Examples {
            labels: self.labels.clone(),
            classes: self.classes,
            labelling: self.labelling.clone(),
            inputs,
        }
    }

    /// Some neighbouring examples' inputs.
    pub fn batch(&self, rows: Range<usize>, device: &Device) -> Result<Batch> {
        let (values, rows) = self.values(rows)?;
        Ok(self.batch_of(values, rows, device))
    }

    /// Some `rows` of `values` that were read from these inputs.
    pub(crate) fn batch_of(&self, values: Values, rows: Range<usize>, device: &Device) -> Batch {
        let divisor = self.inputs.divisor();
        match self.inputs.shape() {
            InputShape::Picture(shape) => {
                Batch::new(&Pixels { shape, values }, rows, divisor, device)
            }
            InputShape::Vector(size) => Batch::of_vectors(&values, size, rows, divisor, device),
        }
    }

    /// Shows `visit` all the values in order, some inputs at a time.
    pub(crate) fn visit_values(&self, mut visit: impl FnMut(&Values)) -> Result<()> {
        let at_once = if self.inputs.in_memory().is_some() { usize::MAX } else { 256 };
        in_batches(self.len(), at_once)
            .try_for_each(|rows| self.values(rows).map(|(values, _)| visit(&values)))
    }

    /// The mean squared length of an input, as the model sees it.
    pub(crate) fn mean_square_length(&self) -> Result<f64> {
        let mut sum = 0.0;
        self.visit_values(|values| {
            sum += match values {
                Values::Bytes(bytes) => {
                    bytes.iter().map(|&byte| u64::from(byte).pow(2)).sum::<u64>() as f64
                }
                Values::Floats(floats) => {
                    floats.iter().map(|&value| f64::from(value).powi(2)).sum()
                }
            }
        })?;
        Ok(sum / f64::from(self.inputs.divisor()).powi(2) / self.len() as f64)
    }

    /// Values that hold these `rows`, and where.
    fn values(&self, rows: Range<usize>) -> Result<(Values, Range<usize>)> {
        match self.inputs.in_memory() {
            Some(all) => Ok((all.clone(), rows)),
            None => Ok((self.inputs.read(&rows.clone().collect::<Vec<_>>())?, 0..rows.len())),
        }
    }
}

/// One for all of these `splits`, with several labels a picture if the first has those.
pub(crate) fn labelling_of<'a>(splits: impl IntoIterator<Item = &'a Split>) -> Labelling {
    let mut splits = splits.into_iter().peekable();
    match splits.peek().is_some_and(|first| first.tags.is_some()) {
        true => Labelling::of_sets(splits.flat_map(classes_of_each)),
        false => Labelling::default(),
    }
}

/// The classes of each picture, however they are given.
pub(crate) fn classes_of_each(split: &Split) -> impl Iterator<Item = &[u32]> {
    let single = split.labels.iter().flatten().map(std::slice::from_ref);
    single.chain(split.tags.iter().flatten().map(Vec::as_slice))
}

pub(crate) fn labels_of(split: &Split, labelling: &Labelling) -> Result<Vec<u32>> {
    let problem = match split.tags {
        _ if !split.is_labelled() => DataProblem::NoLabels,
        Some(_) if !labelling.is_multi_label() => DataProblem::SeveralLabels,
        _ => {
            return Ok(classes_of_each(split).map(|classes| labelling.label_of(classes)).collect());
        }
    };
    Err(Error::unusable(&split.pictures.origin(), problem))
}

/// How many of `labels` each class has.
pub fn class_counts(labels: &[u32], classes: usize) -> Vec<usize> {
    let mut counts = vec![0; classes];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    counts
}

/// A weight for each class that gives all those present the same total, and averages 1 over the examples.
pub(crate) fn balanced_weights(labels: &[u32], classes: usize) -> Vec<f32> {
    let counts = class_counts(labels, classes);
    let per_class = labels.len() as f32 / counts.iter().filter(|&&count| count > 0).count() as f32;
    counts.iter().map(|&count| per_class / count.max(1) as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn balancing_gives_each_class_the_same_total() {
        assert_eq!(balanced_weights(&[0, 0, 1, 0], 3)[..2], [2.0 / 3.0, 2.0]);
    }
}
