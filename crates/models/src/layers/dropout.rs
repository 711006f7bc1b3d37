//! Dropout, which keeps a network from leaning on any one unit.

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::{Seed, dropout};

#[derive(Module, Debug)]
pub struct Dropout {
    pub probability: f32,
}

impl Dropout {
    /// Zeroes values at random, and scales the rest to keep the mean. `layer` tells this one from the others.
    pub fn forward<const D: usize>(
        &self,
        input: Tensor<D>,
        seed: &Seed,
        layer: usize,
    ) -> Tensor<D> {
        dropout(input, self.probability, seed, layer as u32)
    }
}
