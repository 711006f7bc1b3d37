//! What the training loop and the classifier need from a Burn module.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use purr_data::Shape;
use purr_kernels::is_tuned;
use purr_kernels::stand_in::softmax;
use rayon::prelude::*;

use crate::{Batch, Error, Result};

/// A Burn module that classifies pictures.
pub trait Model: Module {
    /// A score for each class, `[batch, classes]`; or, for two classes, `[batch, 1]` for the second.
    fn logits(&self, batch: Batch) -> Tensor<2>;

    /// Lets the caller size batches to fit. Unless a model says, only its input is counted.
    fn footprint(&self) -> Footprint {
        Footprint::default()
    }
}

/// The memory that one picture takes in a model, in values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The output of the largest layer.
    pub widest: usize,
    /// Roughly all that is held for the backward pass.
    pub held: usize,
}

impl Footprint {
    /// How many pictures to classify at once: enough to keep the CPU busy, few enough to stay in cache.
    pub fn batch_size(self, input: Shape) -> usize {
        const VALUES_AT_ONCE: usize = 3_300_000;
        (VALUES_AT_ONCE / self.widest.max(input.len())).clamp(1, 4096)
    }
}

/// `[batch, classes]`, from either form of [`Model::logits`].
pub fn probabilities(logits: Tensor<2>) -> Tensor<2> {
    match logits.dims() {
        [_, 1] => sigmoid(Tensor::cat(vec![-logits.clone(), logits], 1)),
        _ => softmax(logits),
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
    let (batches, run) = (in_batches(count, size), |batch| read_values(forward(batch)));
    let results: Result<Vec<_>> = match is_tuned(device) && count > size {
        true => batches.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(run).collect(),
        false => batches.map(run).collect(),
    };
    Ok(results?.concat())
}

/// Brings a tensor's values back from its device, which is also when a device reports failure.
pub fn read_values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_into_vec_as().map_err(|error| Error::Device(error.to_string()))
}
