//! The layers that networks are made of, one a file.

mod adapter;
mod batch_norm;
mod conv;
mod conv_norm;
mod dense;
mod dropout;
mod layer;
mod layer_norm;
mod pooling;
mod projection;
mod residual;
mod roundable;
mod roundable_conv;

pub use adapter::Adapter;
pub use batch_norm::BatchNorm;
pub use conv::Conv;
pub use conv_norm::ConvNorm;
pub use dense::Dense;
pub use layer::Layer;
pub use layer_norm::LayerNorm;
pub use pooling::token_statistics;
pub use projection::Projection;
pub use purr_kernels::global_average;
pub use roundable::Roundable;
pub use roundable_conv::RoundableConv;

use burn::tensor::Tensor;
use purr_kernels::is_tuned;

/// The gain of the initial weights of a layer that ends in ReLU.
pub const RELU_GAIN: f32 = 2.0;

/// Runs `layers` on one picture at a time if that is quicker: on the CPU, where a whole batch of
/// large pictures would not stay in cache. They must treat each picture by itself.
pub fn one_by_one(pictures: Tensor<4>, layers: impl Fn(Tensor<4>) -> Tensor<4>) -> Tensor<4> {
    match is_tuned(&pictures.device()) && !pictures.is_autodiff() && pictures.dims()[0] > 1 {
        true => Tensor::cat(pictures.iter_dim(0).map(layers).collect(), 0),
        false => layers(pictures),
    }
}
