//! A backbone's convolution with no bias, which may be held in 8 bits.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use purr_kernels::{Epilogue, Int8Weight, Window, conv, int8_conv};

use super::RELU_GAIN;
use super::roundable::{Roundable, parameter};
use crate::{Init, Result, read_values};

#[derive(Module, Debug)]
pub struct RoundableConv {
    /// `[outputs, size, size, inputs]`. It has either this or `bytes`.
    weight: Option<Param<Tensor<4>>>,
    #[module(skip)]
    bytes: Option<Int8Weight>,
    #[module(skip)]
    shape: [usize; 4],
    #[module(skip)]
    window: Window,
}

impl RoundableConv {
    pub fn new(inputs: usize, outputs: usize, window: Window, init: &mut Init) -> Self {
        let shape = [outputs, window.size, window.size, inputs];
        Self { weight: Some(init.normal(shape, RELU_GAIN)), bytes: None, shape, window }
    }

    pub fn forward(&self, pictures: Tensor<4>, epilogue: Epilogue<4>) -> Tensor<4> {
        match &self.bytes {
            Some(bytes) => int8_conv(pictures, bytes, self.window, epilogue),
            None => conv(pictures, self.floats(), self.window, epilogue),
        }
    }

    fn floats(&self) -> Tensor<4> {
        self.weight.as_ref().expect("it has floats where it has no bytes").val()
    }
}

impl Roundable for RoundableConv {
    fn dims(&self) -> [usize; 2] {
        [self.shape[0], self.shape[1..].iter().product()]
    }

    fn int8_weight(&self, group: usize) -> Result<Int8Weight> {
        Ok(match &self.bytes {
            Some(bytes) => bytes.clone(),
            None => Int8Weight::rounded_filters(&read_values(self.floats())?, self.shape, group),
        })
    }

    fn set_int8_weight(&mut self, weight: Int8Weight) {
        (self.weight, self.bytes) = (None, Some(weight));
    }

    fn widen(&mut self, device: &Device) {
        if let Some(bytes) = self.bytes.take() {
            self.weight = Some(parameter(bytes.to_tensor(device).reshape(self.shape)));
        }
    }
}
