//! A residual block: two convolutions that learn what to add to their input.

use burn::module::Module;
use burn::tensor::Tensor;
use purr_kernels::{Activation::Relu, Epilogue, InPlace};

use super::ConvNorm;
use crate::Init;

#[derive(Module, Debug)]
pub struct Residual {
    first: ConvNorm,
    second: ConvNorm,
    /// Brings the input to the output's width, where they differ.
    shortcut: Option<ConvNorm>,
}

impl Residual {
    pub fn new(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self {
            first: ConvNorm::new(inputs, outputs, 3, init),
            second: ConvNorm::new(outputs, outputs, 3, init),
            shortcut: (inputs != outputs).then(|| ConvNorm::new(inputs, outputs, 1, init)),
        }
    }

    /// `[batch, height, width, inputs]` to `[batch, height, width, outputs]`
    pub fn forward(&self, pictures: Tensor<4>, in_place: &InPlace) -> Tensor<4> {
        let halfway = self.first.forward(pictures.clone(), Relu.into(), in_place);
        let shortcut = match &self.shortcut {
            Some(widen) => widen.forward(pictures, Epilogue::default(), in_place),
            None => pictures,
        };
        self.second.forward(halfway, Epilogue { shortcut: Some(shortcut), ..Relu.into() }, in_place)
    }
}
