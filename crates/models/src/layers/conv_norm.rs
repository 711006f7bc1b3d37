//! A convolution with batch normalization.

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::{Epilogue, InPlace, Window};

use super::{BatchNorm, Conv};
use crate::Init;

#[derive(Module, Debug)]
pub struct ConvNorm {
    pub conv: Conv,
    pub norm: BatchNorm,
}

impl ConvNorm {
    pub fn new(inputs: usize, outputs: usize, size: usize, init: &mut Init) -> Self {
        Self {
            conv: Conv::new(inputs, outputs, Window::same(size, 1), init),
            norm: BatchNorm::new(outputs, init),
        }
    }

    /// `[batch, height, width, inputs]` to `[batch, height, width, outputs]`
    pub fn forward(&self, pictures: Tensor<4>, then: Epilogue<4>, in_place: &InPlace) -> Tensor<4> {
        match self.norm.weight.val().is_require_grad() {
            true => self.norm.forward_learning(
                self.conv.forward(pictures, Epilogue::default()),
                then,
                in_place,
            ),
            false => self.conv.forward(pictures, self.norm.folded(then)),
        }
    }
}
