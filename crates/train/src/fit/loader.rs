//! Turning a sampled batch into tensors on the device.

use burn::tensor::Device;
use purr_models::{Batch, in_batches};

use super::Targets;
use super::augment::transformed;
use super::sampler::{MicroBatch, SampledBatch};
use super::targets::TargetEncoder;
use crate::{Examples, InputShape, Inputs, Result};

pub trait Loader {
    /// Whether [`Self::load`] takes nothing from the CPU, so that a step can be replayed.
    fn is_on_device(&self) -> bool;

    /// Before each step, be it a replay or not.
    fn send(&mut self, _: &SampledBatch) {}

    fn load(&self, batch: &SampledBatch, micro_batch: &MicroBatch) -> Result<(Batch, Targets)>;
}

/// A full batch with no augmentation, which is the same at every step.
pub struct FullBatch {
    micro_batch: usize,
    loaded: Vec<(Batch, Targets)>,
}

impl FullBatch {
    pub fn new(
        examples: &Examples<dyn Inputs>,
        micro_batch: usize,
        encoder: &TargetEncoder,
        device: &Device,
    ) -> Result<Self> {
        let loaded = in_batches(examples.len(), micro_batch).map(|rows| {
            let targets = encoder.encode(&examples.labels[rows.clone()], examples.len(), device);
            Ok((examples.batch(rows, device)?, targets))
        });
        Ok(Self { micro_batch, loaded: loaded.collect::<Result<_>>()? })
    }
}

impl Loader for FullBatch {
    fn is_on_device(&self) -> bool {
        true
    }

    fn load(&self, _: &SampledBatch, micro_batch: &MicroBatch) -> Result<(Batch, Targets)> {
        Ok(self.loaded[micro_batch.rows.start / self.micro_batch].clone())
    }
}

/// The CPU reads and augments each micro-batch when it is needed.
pub struct Gathering<'a> {
    pub examples: &'a Examples<dyn Inputs>,
    pub encoder: TargetEncoder,
    pub device: Device,
}

impl Loader for Gathering<'_> {
    fn is_on_device(&self) -> bool {
        false
    }

    fn load(&self, batch: &SampledBatch, micro_batch: &MicroBatch) -> Result<(Batch, Targets)> {
        let MicroBatch { rows, transforms, .. } = micro_batch;
        let mut values = self.examples.inputs.read(&batch.indices[rows.clone()])?;
        if let (InputShape::Picture(shape), [_, ..]) =
            (self.examples.inputs.shape(), &transforms[..])
        {
            values = transformed(&values, shape, transforms);
        }
        let targets =
            self.encoder.encode(&batch.labels[rows.clone()], batch.labels.len(), &self.device);
        Ok((self.examples.batch_of(values, 0..rows.len(), &self.device), targets))
    }
}

#[cfg(test)]
mod tests {
    use purr_models::{Dense, Init, Model, Softmax, read_values};
    use purr_pictures::Values;

    use super::*;
    use crate::fit::sampler::Sampler;
    use crate::{BatchSize, Lesson, Recipe, cross_entropy};

    /// Input `i` is the one number `i`, and is made only when it is asked for.
    struct Numbered;

    impl Inputs for Numbered {
        fn shape(&self) -> InputShape {
            InputShape::Vector(1)
        }

        fn read(&self, indices: &[usize]) -> Result<Values> {
            Ok(Values::Floats(indices.iter().map(|&index| index as f32).collect::<Vec<_>>().into()))
        }
    }

    /// The labels and the micro-batches of one step.
    fn load(
        batch_size: usize,
        micro_batch: usize,
        step: usize,
    ) -> (Vec<u32>, Vec<(Batch, Targets)>) {
        let examples = &Examples {
            labels: (0..50).map(|index| index % 3).collect(),
            classes: 3,
            labelling: Default::default(),
            inputs: Numbered,
        };
        let recipe = Recipe { batch_size: BatchSize::Of(batch_size), ..Recipe::default() };
        let encoder = TargetEncoder::new(&recipe, examples, 3);
        let loader = Gathering { examples, encoder, device: Device::flex() };
        let batch = Sampler::new(Lesson::new(&recipe, examples), micro_batch).sample(step);
        let loaded = batch.micro_batches.iter().map(|part| loader.load(&batch, part).unwrap());
        (batch.labels.to_vec(), loaded.collect())
    }

    #[test]
    fn each_epoch_has_every_example_once_with_its_label_in_a_new_order() {
        let [first, second] = [0..4, 4..8].map(|steps| {
            let mut seen = Vec::new();
            for (labels, loaded) in steps.map(|step| load(16, 16, step)) {
                let inputs =
                    loaded.into_iter().flat_map(|(inputs, _)| read_values(inputs.rows()).unwrap());
                let indices: Vec<_> = inputs.map(|input| input as u32).collect();
                assert!(indices.iter().map(|index| index % 3).eq(labels));
                seen.extend(indices);
            }
            assert!(
                (0..50).all(|index| seen.contains(&index)) && seen.len() == 50 && !seen.is_sorted()
            );
            seen
        });
        assert_ne!(first, second);
    }

    #[test]
    fn the_costs_of_the_micro_batches_add_up_to_that_of_the_batch() {
        let model = Softmax { linear: Dense::new(1, 3, 0.01, &mut Init::new(0, &Device::flex())) };
        let cost = |(inputs, targets)| cross_entropy(model.logits(inputs), &targets).into_scalar();
        let [whole, parts] =
            [20, 7].map(|size| load(20, size, 1).1.into_iter().map(cost).collect::<Vec<f32>>());
        assert_eq!((whole.len(), parts.len()), (1, 3));
        assert!((whole[0] - parts.iter().sum::<f32>()).abs() < 1e-5);
    }
}
