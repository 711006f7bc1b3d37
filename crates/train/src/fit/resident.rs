//! Examples that stay on a GPU, which gathers and augments its own batches.
//!
//! For each step the CPU sends only what it drew: indices, transforms, a seed and the targets.

use std::collections::HashMap;
use std::ops::Range;

use burn::tensor::{Device, Tensor};
use purr_kernels::gpu::{DevicePictures, Picks, overwrite};
use purr_kernels::{is_gpu, largest_tensor};
use purr_models::Batch;
use purr_pictures::{Shape, Values};

use super::Targets;
use super::loader::Loader;
use super::sampler::{MicroBatch, SampledBatch};
use super::targets::TargetEncoder;
use crate::{Examples, InputShape, Inputs, Result};

/// WebGPU does not say how much memory a card has, and this leaves room for training on one of 2 GB.
const MOST_BYTES: u64 = 512 << 20;

pub struct Resident {
    inputs: DevicePictures,
    shape: Shape,
    encoder: TargetEncoder,
    device: Device,
    /// By a micro-batch's places in its batch. A replayed step reads the same memory again.
    sent: HashMap<Range<usize>, (Picks, Targets)>,
}

impl Resident {
    pub fn if_it_fits(
        examples: &Examples<dyn Inputs>,
        encoder: &TargetEncoder,
        device: &Device,
    ) -> Option<Self> {
        let most = largest_tensor(device).filter(|_| is_gpu(device))?.min(MOST_BYTES) as usize;
        let values =
            examples.inputs.in_memory().filter(|values| values.as_bytes().len() <= most)?;
        let shape = match examples.inputs.shape() {
            InputShape::Picture(shape) => shape,
            InputShape::Vector(size) => Shape::flat(size),
        };
        let divisor = examples.inputs.divisor();
        let inputs = match values {
            Values::Bytes(bytes) => DevicePictures::bytes(bytes, shape.len(), divisor, device),
            Values::Floats(floats) => DevicePictures::floats(floats, shape.len(), divisor, device),
        };
        Some(Self {
            inputs,
            shape,
            encoder: encoder.clone(),
            device: device.clone(),
            sent: HashMap::new(),
        })
    }
}

impl Loader for Resident {
    fn is_on_device(&self) -> bool {
        true
    }

    fn send(&mut self, batch: &SampledBatch) {
        for MicroBatch { rows, transforms, seed } in &batch.micro_batches {
            let encode = |device| {
                self.encoder.encode(&batch.labels[rows.clone()], batch.labels.len(), device)
            };
            let (picks, targets) = self
                .sent
                .entry(rows.clone())
                .or_insert_with(|| (Picks::new(rows.len(), &self.device), encode(&self.device)));
            picks.set(*seed, &batch.indices[rows.clone()], transforms);
            let cpu = Device::flex();
            for (tensor, values) in tensors(targets).into_iter().zip(tensors(&encode(&cpu))) {
                overwrite(tensor, &values.to_data().iter().collect::<Vec<_>>());
            }
        }
    }

    fn load(&self, _: &SampledBatch, micro_batch: &MicroBatch) -> Result<(Batch, Targets)> {
        let (picks, targets) = &self.sent[&micro_batch.rows];
        let Shape { height, width, channels } = self.shape;
        let rows = self.inputs.picked(picks, [height, width, channels], &self.device);
        let mut inputs =
            Batch::from(rows.reshape([micro_batch.rows.len(), height, width, channels]));
        inputs.step.seed.on_device = Some(picks.seed());
        Ok((inputs, targets.clone()))
    }
}

fn tensors(targets: &Targets) -> Vec<&Tensor<2>> {
    match targets {
        Targets::Binary { y, not_y } => vec![y, not_y],
        Targets::OneHot { y } => vec![y],
    }
}
