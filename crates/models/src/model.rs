//! What the training loop and the classifier need from a Burn module.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::activation::{sigmoid, softmax};
use burn::tensor::{Device, Tensor};
use purr_kernels::{autocast, is_gpu, is_tuned, runs_int8};
use rayon::prelude::*;

use crate::{Batch, Result, read_all};

/// A Burn module that classifies pictures.
pub trait Model: Module {
    /// A score for each class, `[batch, classes]`; or, for two classes, `[batch, 1]` for the second.
    fn logits(&self, batch: Batch) -> Tensor<2>;

    /// Lets the caller size batches to fit. Unless a model says, only its input is counted.
    fn footprint(&self) -> Footprint {
        Footprint::default()
    }

    /// Whether a GPU may record one training step and replay it, which is much quicker for a small model.
    ///
    /// A replay does not call [`Self::logits`]. So say yes only if that changes nothing, and depends on
    /// nothing but the weights and the pictures: Burn's own dropout and batch norm both rule it out.
    fn is_replayable(&self) -> bool {
        false
    }
}

/// The memory that one picture takes in a model, in values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The output of the largest layer.
    pub widest: usize,
    /// Roughly all that is held for the backward pass.
    pub held: usize,
    /// Whether its weights were packed once, so that a larger batch would spare no work.
    pub is_packed: bool,
}

impl Footprint {
    /// How many pictures to classify at once: enough to keep the device busy, few enough to stay in its cache.
    pub fn batch_size(self, input_values: usize, device: &Device) -> usize {
        let values_at_once = match is_gpu(device) {
            true => 13_200_000,
            false if self.is_packed && runs_int8(device) => 700_000,
            false => 3_300_000,
        };
        (values_at_once / self.widest.max(input_values)).clamp(1, 4096)
    }
}

/// `[batch, classes]`, from either form of [`Model::logits`].
pub fn probabilities(logits: Tensor<2>) -> Tensor<2> {
    match logits.dims() {
        [_, 1] => sigmoid(Tensor::cat(vec![-logits.clone(), logits], 1)),
        _ => softmax(logits, 1),
    }
}

/// Cuts `0..count` into batches of `size`, the last one smaller.
pub fn in_batches(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |start| start..count.min(start.saturating_add(size)))
}

/// Runs `forward` on every batch of `0..count`, and joins the results' values.
///
/// On the CPU each thread takes whole batches, so that the small steps between kernels run side by side too.
pub fn forward_in_batches(
    count: usize,
    size: usize,
    device: &Device,
    forward: impl Fn(Range<usize>) -> Tensor<2> + Sync,
) -> Result<Vec<f32>> {
    let batches = in_batches(count, size);
    // A thread may take up a batch while it waits inside another model's.
    let forward = |rows| autocast(false, || forward(rows));
    let results = match is_tuned(device) && count > size {
        true => batches.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(&forward).collect(),
        false => batches.map(forward).collect(),
    };
    Ok(read_all(results)?.concat())
}
