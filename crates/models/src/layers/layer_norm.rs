//! Layer normalization.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use purr_kernels::layer_norm;

use crate::Init;

#[derive(Module, Debug)]
pub struct LayerNorm {
    weight: Param<Tensor<1>>,
    bias: Param<Tensor<1>>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn new(width: usize, epsilon: f32, init: &mut Init) -> Self {
        Self { weight: init.filled([width], 1.0), bias: init.filled([width], 0.0), epsilon }
    }

    /// Over the last dimension.
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        layer_norm(input, self.weight.val(), self.bias.val(), self.epsilon)
    }
}
