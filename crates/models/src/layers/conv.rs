//! A convolution.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use purr_kernels::{Activation, Epilogue, PackedFilters, Window, depthwise_conv, max_pool};

use super::RELU_GAIN;
use crate::Init;

#[derive(Module, Debug)]
pub struct Conv {
    /// `[outputs, size, size, inputs]`, with one input if it is depthwise.
    pub weight: Param<Tensor<4>>,
    pub bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    window: Window,
    #[module(skip)]
    depthwise: bool,
    #[module(skip)]
    packed: PackedFilters,
}

impl Conv {
    /// With no bias, as before a batch norm.
    pub fn new(inputs: usize, outputs: usize, window: Window, init: &mut Init) -> Self {
        let weight = init.normal([outputs, window.size, window.size, inputs], RELU_GAIN);
        Self { weight, bias: None, window, depthwise: false, packed: PackedFilters::default() }
    }

    /// One filter for each channel, which sees that channel alone.
    pub fn depthwise(channels: usize, window: Window, init: &mut Init) -> Self {
        Self { depthwise: true, ..Self::new(1, channels, window, init) }
    }

    pub fn with_bias(self, init: &mut Init) -> Self {
        let outputs = self.weight.lazy_shape()[0];
        Self { bias: Some(init.filled([outputs], 0.0)), ..self }
    }

    /// `[batch, height, width, inputs]` to `[batch, height, width, outputs]`, less what the stride skips.
    pub fn forward(&self, pictures: Tensor<4>, epilogue: Epilogue<4>) -> Tensor<4> {
        let epilogue =
            Epilogue { bias: self.bias.as_ref().map(Param::val).or(epilogue.bias), ..epilogue };
        self.convolve(pictures, epilogue)
    }

    /// Followed by max pooling, which goes before the bias and a rising `activation` to spare them work.
    pub fn forward_pooled(
        &self,
        pictures: Tensor<4>,
        pool: Window,
        activation: Activation,
    ) -> Tensor<4> {
        max_pool(
            self.convolve(pictures, Epilogue::default()),
            pool,
            self.bias.as_ref().map(Param::val),
            activation,
        )
    }

    fn convolve(&self, pictures: Tensor<4>, epilogue: Epilogue<4>) -> Tensor<4> {
        match self.depthwise {
            true => depthwise_conv(pictures, self.weight.val(), self.window, epilogue),
            false => self.packed.conv(pictures, self.weight.val(), self.window, epilogue),
        }
    }
}
