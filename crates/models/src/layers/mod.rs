//! The layers that networks are made of, one a file.

mod batch_norm;
mod conv;
mod conv_norm;
mod dense;
mod dropout;
mod layer;
mod residual;

pub use batch_norm::BatchNorm;
pub use conv::Conv;
pub use conv_norm::ConvNorm;
pub use dense::Dense;
pub use layer::Layer;

use burn::tensor::Tensor;

/// The gain of the initial weights of a layer that ends in ReLU.
pub const RELU_GAIN: f32 = 2.0;

/// The mean of each channel: `[batch, height, width, channels]` to `[batch, 1, 1, channels]`.
pub fn global_average(pictures: Tensor<4>) -> Tensor<4> {
    let [batch, height, width, channels] = pictures.dims();
    let sums = pictures.reshape([batch, height * width, channels]).sum_dim(1);
    (sums / (height * width) as f32).reshape([batch, 1, 1, channels])
}
