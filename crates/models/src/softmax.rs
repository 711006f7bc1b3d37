//! Softmax regression: one neuron for each class.

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::Activation;

use crate::{Batch, Dense, Model};

/// `z = W x + b`. The probabilities of the classes are `softmax(z)`.
#[derive(Module, Debug)]
pub struct Softmax {
    /// A layer with one output for each class.
    pub linear: Dense,
}

impl Model for Softmax {
    /// `[batch, classes]`
    fn logits(&self, batch: Batch) -> Tensor<2> {
        self.linear.forward(batch, Activation::None)
    }
}
