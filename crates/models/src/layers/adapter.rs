//! A low-rank adapter (Hu et al., "LoRA: Low-Rank Adaptation of Large Language Models").

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::{Epilogue, linear};

use super::Dense;
use crate::Init;

/// A change to a frozen weight, as the product of two thin ones. It starts at zero.
#[derive(Module, Debug)]
pub struct Adapter {
    down: Dense,
    up: Dense,
}

impl Adapter {
    pub fn new([outputs, inputs]: [usize; 2], rank: usize, init: &mut Init) -> Self {
        Self {
            down: Dense { bias: None, ..Dense::new(inputs, rank, 1.0 / 3.0, init) },
            up: Dense { bias: None, ..Dense::zeros(rank, outputs, init) },
        }
    }

    pub fn apply<const D: usize>(&self, input: Tensor<D>, epilogue: Epilogue<D>) -> Tensor<D> {
        self.up.apply(self.down.apply(input, Epilogue::default()), epilogue)
    }

    /// `weight` with the change in it.
    pub fn added_to(&self, weight: Tensor<2>) -> Tensor<2> {
        let epilogue = Epilogue { shortcut: Some(weight), ..Epilogue::default() };
        linear(self.up.weight.val(), self.down.weight.val().transpose(), epilogue)
    }
}
