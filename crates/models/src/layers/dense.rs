//! A fully connected layer.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use purr_kernels::{Activation, Epilogue, byte_linear, linear};

use crate::batch::Form;
use crate::{Batch, Init};

#[derive(Module, Debug)]
pub struct Dense {
    /// `[outputs, inputs]`
    pub weight: Param<Tensor<2>>,
    /// `[outputs]`
    pub bias: Option<Param<Tensor<1>>>,
}

impl Dense {
    /// With random weights; see [`Init::normal`] for `gain`.
    pub fn new(inputs: usize, outputs: usize, gain: f32, init: &mut Init) -> Self {
        Self {
            weight: init.normal([outputs, inputs], gain),
            bias: Some(init.filled([outputs], 0.0)),
        }
    }

    /// With all weights zero, which suits a model with no hidden layer.
    pub fn zeros(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self {
            weight: init.filled([outputs, inputs], 0.0),
            bias: Some(init.filled([outputs], 0.0)),
        }
    }

    /// Flattens each picture in height, width, channel order, and gives `[batch, outputs]`.
    pub fn forward(&self, batch: Batch, activation: Activation) -> Tensor<2> {
        match &batch.form {
            Form::Bytes(bytes, _) => {
                byte_linear(bytes, self.weight.val(), with_bias(&self.bias, activation.into()))
            }
            _ => self.apply(batch.rows(), activation.into()),
        }
    }

    /// `[.., inputs]` to `[.., outputs]`. The bias is scaled along with the sum.
    pub fn apply<const D: usize>(&self, input: Tensor<D>, epilogue: Epilogue<D>) -> Tensor<D> {
        linear(input, self.weight.val(), with_bias(&self.bias, epilogue))
    }
}

pub(super) fn with_bias<const D: usize>(
    bias: &Option<Param<Tensor<1>>>,
    epilogue: Epilogue<D>,
) -> Epilogue<D> {
    let bias = bias.as_ref().map(|bias| match &epilogue.scale {
        Some(scale) => bias.val() * scale.clone(),
        None => bias.val(),
    });
    Epilogue { bias, ..epilogue }
}
