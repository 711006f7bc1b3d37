//! Batch normalization.

use burn::module::{Module, Param, RunningState};
use burn::tensor::Tensor;
use purr_kernels::{Epilogue, InPlace, Memo, batch_norm, update_average};

use crate::Init;

const EPSILON: f32 = 1e-5;
/// The share of each batch in the running statistics.
const MOMENTUM: f32 = 0.1;

/// Every tensor is `[channels]`.
#[derive(Module, Debug)]
pub struct BatchNorm {
    pub weight: Param<Tensor<1>>,
    pub bias: Param<Tensor<1>>,
    pub running_mean: RunningState<Tensor<1>>,
    pub running_var: RunningState<Tensor<1>>,
    #[module(skip)]
    scale_and_bias: Memo<[Tensor<1>; 2]>,
}

impl BatchNorm {
    pub fn new(channels: usize, init: &mut Init) -> Self {
        Self {
            weight: init.filled([channels], 1.0),
            bias: init.filled([channels], 0.0),
            running_mean: RunningState::new(Tensor::zeros([channels], init.device())),
            running_var: RunningState::new(Tensor::ones([channels], init.device())),
            scale_and_bias: Memo::default(),
        }
    }

    /// Normalizes by the batch's own statistics, and remembers them.
    pub fn forward_learning(
        &self,
        pictures: Tensor<4>,
        then: Epilogue<4>,
        in_place: &InPlace,
    ) -> Tensor<4> {
        let count = pictures.dims()[..3].iter().product::<usize>() as f32;
        let epilogue =
            Epilogue { scale: Some(self.weight.val()), bias: Some(self.bias.val()), ..then };
        let normalized = batch_norm(pictures, EPSILON, epilogue);
        let unbias = count / (count - 1.0).max(1.0);
        update_average(&self.running_mean, normalized.mean, [1.0, MOMENTUM], in_place);
        update_average(&self.running_var, normalized.variance, [unbias, MOMENTUM], in_place);
        normalized.output
    }

    /// With its statistics fixed, batch norm is only a scale and a bias for the convolution before it.
    pub fn folded(&self, then: impl Into<Epilogue<4>>) -> Epilogue<4> {
        let all = [
            self.weight.val(),
            self.bias.val(),
            self.running_mean.value(),
            self.running_var.value(),
        ];
        let [scale, bias] = self.scale_and_bias.of(all, |[weight, bias, mean, variance]| {
            let scale = weight / (variance + EPSILON).sqrt();
            [scale.clone(), bias - mean * scale]
        });
        Epilogue { scale: Some(scale), bias: Some(bias), ..then.into() }
    }
}
