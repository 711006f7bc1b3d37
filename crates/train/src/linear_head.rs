//! A head whose weights were worked out, not descended, as an ordinary linear layer.

use burn::module::{Module, Param, ParamId};
use burn::tensor::{Device, Tensor, TensorData};
use purr_models::{Blueprint, Network};

use crate::Result;

/// `weight` has a row for each class, and `bias` a value.
pub fn linear_head(
    blueprint: &Blueprint,
    weight: &[f32],
    bias: &[f32],
    device: &Device,
) -> Result<Network> {
    let (classes, width) = (bias.len(), weight.len() / bias.len());
    let mut network = blueprint.build_head(width, device)?;
    let mut weight = Tensor::from_data(TensorData::new(weight.to_vec(), [classes, width]), device);
    let mut bias = Tensor::from_data(bias, device);
    if let [1, _] = network.head.linear().weight.dims() {
        (weight, bias) = (second_less_first(weight), second_less_first(bias));
    }
    let linear = network.head.linear_mut();
    (linear.weight, linear.bias) = (parameter(weight), Some(parameter(bias)));
    Ok(network.valid())
}

/// The one neuron that answers as a softmax over two would.
fn second_less_first<const D: usize>(rows: Tensor<D>) -> Tensor<D> {
    rows.clone().narrow(0, 1, 1) - rows.narrow(0, 0, 1)
}

fn parameter<const D: usize>(tensor: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(ParamId::new(), tensor).set_require_grad(true)
}
