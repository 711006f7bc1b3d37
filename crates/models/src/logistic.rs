//! Logistic regression: one neuron that tells two classes apart.

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::Activation;

use crate::{Batch, Dense, Model};

/// `z = w . x + b`. The probability of the second class is `sigmoid(z)`.
#[derive(Module, Debug)]
pub struct Logistic {
    /// A layer with one output, or with one for each label where a picture may have several.
    pub linear: Dense,
}

impl Model for Logistic {
    /// `[batch, 1]`
    fn logits(&self, batch: Batch) -> Tensor<2> {
        self.linear.forward(batch, Activation::None)
    }
}
